package contexts

import (
	"go/ast"
	"go/types"
	"slices"

	edit "github.com/fixlife/fixlife/internal/ast"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/source"
)

// IsProcessRoot reports whether n lies in main or in a command's action, where work may well be meant to last for ever.
func (a *Analysis) IsProcessRoot(n ast.Node) bool {
	return a.DeclOf(n) != nil && a.DeclOf(n).IsMain() || a.ActionAround(n) != nil
}

// isAction reports whether fn is only ever installed as what a command runs, and not as one of its hooks.
func (a *Analysis) isAction(fn *index.Func) bool {
	if !index.Some(fn.Sig.Params().Variables(), func(v *types.Var) bool { return library.IsCommand(v.Type()) }) {
		return false
	}
	callers := a.Callers(fn)
	return len(callers.Calls) == 0 && len(callers.Values) > 0 && !slices.ContainsFunc(callers.Values, func(value ast.Expr) bool {
		if id, ok := value.(*ast.Ident); ok {
			value = a.Whole(id)
		}
		field := a.AssignedTo(value, 0)
		if pair, ok := a.Parent(value).(*ast.KeyValueExpr); ok {
			field = pair.Key
		}
		return a.VarOf(field) == nil || !library.IsActionField(a.VarOf(field).Name())
	})
}

// ActionAround returns the command's action that n lies in, or nil.
func (a *Analysis) ActionAround(n ast.Node) *index.Func {
	fn := a.FuncOf(n)
	for fn != nil && !a.isAction(fn) {
		fn = a.FuncOf(fn.Node)
	}
	return fn
}

// CommandAt returns the cobra command whose Context can be called at site, or nil.
// A command that a test runs without Execute has a nil context.
func (a *Analysis) CommandAt(site ast.Node) *types.Var {
	action := a.ActionAround(site)
	if action == nil {
		return nil
	}
	command := action.Sig.Params().At(0)
	if index.TypeName(command.Type()) != library.CobraCommand || index.Method(command.Type(), "Context") == nil || edit.Lookup(a.FileOf(site), site.Pos(), command.Name()) != command {
		return nil
	}
	if action.Obj != nil && len(a.TestUses(action.Obj)) > 0 || a.callsMethod("RunE", true) {
		return nil
	}
	return command
}

// commandChoice returns the context of the cobra command whose action site lies in, if something can end it.
func (a *Analysis) commandChoice(site ast.Node) Choice {
	command := a.CommandAt(site)
	if command == nil || a.IsDeferred(site) || !slices.ContainsFunc(a.commandContexts(command.Type()), a.Cancellable) {
		return Choice{}
	}
	return Choice{Verdict: Usable, Code: command.Name() + ".Context()", Var: command, Signal: index.Path{Root: command, Steps: contextMethod}}
}

// commandContexts lists the contexts that the module gives to its cobra commands.
func (a *Analysis) commandContexts(command types.Type) (given []ast.Expr) {
	for _, name := range library.CobraContextSetters {
		if setter := index.Method(command, name); setter != nil {
			for _, use := range a.Uses(setter) {
				if call := a.CallOf(a.Whole(use)); call != nil && a.contextArgument(call) != nil {
					given = append(given, a.contextArgument(call))
				}
			}
		}
	}
	return given
}

// callsMethod reports whether any file has a call of the form x.name(…).
func (a *Analysis) callsMethod(name string, tests bool) bool {
	return index.Memo(a.Index, "calls method", name, func() (found bool) {
		// Syntax is enough, so no file is kept for checking.
		a.Program.Search(source.Search{Name: name, Tests: tests, Keep: func(f *ast.File) bool {
			found = found || index.Some(index.All[*ast.CallExpr](f), func(call *ast.CallExpr) bool {
				selector, ok := call.Fun.(*ast.SelectorExpr)
				return ok && selector.Sel.Name == name
			})
			return false
		}})
		return found
	})
}
