package contexts

import (
	"go/ast"
	"go/types"
	"slices"

	edit "github.com/fixlife/fixlife/internal/ast"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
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
	return len(callers.Calls) == 0 && len(callers.Values) > 0 &&
		!slices.ContainsFunc(callers.Values, func(value ast.Expr) bool {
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
	if index.TypeName(command.Type()) != library.CobraCommand || index.Method(command.Type(), "Context") == nil ||
		edit.Lookup(a.FileOf(site), site.Pos(), command.Name()) != command {
		return nil
	}
	if action.Obj != nil && len(a.TestUses(action.Obj)) > 0 || a.mayRunBare(action) {
		return nil
	}
	return command
}

// mayRunBare reports whether code may call an action through its field, as in cmd.RunE(cmd, args), with no context set.
func (a *Analysis) mayRunBare(action *index.Func) bool {
	return slices.ContainsFunc(a.bareRuns(), func(call *ast.CallExpr) bool {
		command := call.Fun.(*ast.SelectorExpr).X
		return slices.ContainsFunc(a.Origins(values.Value{Expr: command}), func(origin values.Edge) bool {
			literal, isLiteral := index.Unaddress(origin.From.Expr).(*ast.CompositeLit)
			if !isLiteral {
				return origin.Kind != values.Zero
			}
			set := a.FuncValue(a.ValueIn(literal, a.VarOf(call.Fun)))
			return set == nil || set == action
		})
	})
}

// bareRuns lists the calls of an action's field, in tests too, whose command has not surely been given a context.
func (a *Analysis) bareRuns() []*ast.CallExpr {
	looksLikeOne := func(call *ast.CallExpr) bool {
		selector, ok := call.Fun.(*ast.SelectorExpr)
		return ok && len(call.Args) == 2 && library.IsActionField(selector.Sel.Name) &&
			(selector.Sel.Name == "RunE" || types.ExprString(selector.X) == types.ExprString(call.Args[0]))
	}
	return index.Memo(a.Index, "bare runs", struct{}{}, func() (runs []*ast.CallExpr) {
		for _, name := range []string{"Run", "RunE"} {
			for _, file := range a.Program.Search(source.Search{Name: name, Tests: true, Keep: func(f *ast.File) bool {
				return index.Some(index.InSyntax[*ast.CallExpr](a.Index, f), looksLikeOne)
			}}).Files {
				for call := range index.All[*ast.CallExpr](file.Syntax) {
					if looksLikeOne(call) && a.VarOf(call.Fun) != nil && !a.hasContext(call.Args[0]) {
						runs = append(runs, call)
					}
				}
			}
		}
		return runs
	})
}

// hasContext reports whether a command is the one that an action is running for, or has just been given a context.
func (a *Analysis) hasContext(command ast.Expr) bool {
	v := a.LocalOf(command)
	if v == nil || !a.IsFixed(v) {
		return false
	}
	return index.IsParameter(v) && a.isAction(a.Owner(v)) && !a.FileOf(command).Test ||
		slices.ContainsFunc(a.Uses(v), func(use *ast.Ident) bool {
			set := a.MethodAt(use, "SetContext")
			return set != nil && a.Dominates(set, command)
		})
}

// commandChoice returns the context of the cobra command whose action site lies in, if something can end it.
func (a *Analysis) commandChoice(site ast.Node) Choice {
	command := a.CommandAt(site)
	if command == nil || a.IsDeferred(site) ||
		!slices.ContainsFunc(a.commandContexts(command.Type(), site), a.Cancellable) {
		return Choice{}
	}
	return Choice{Verdict: Usable, Code: command.Name() + ".Context()", Var: command, Signal: index.Path{
		Root: command, Steps: contextMethod,
	}}
}

// commandContexts lists the contexts that the module may give to the cobra command that site runs for.
// Another program's say nothing of it: one that executes its own commands, or that sets a context on one of them.
func (a *Analysis) commandContexts(command types.Type, site ast.Node) (given []ast.Expr) {
	home := a.FileOf(site).Pkg.Types
	execute := index.Method(command, "Execute")
	executesItself := execute != nil &&
		slices.ContainsFunc(a.Uses(execute), func(use *ast.Ident) bool { return a.FileOf(use).Pkg.Types == home })
	for _, name := range library.CobraContextSetters {
		setter := index.Method(command, name)
		if setter == nil {
			continue
		}
		for _, use := range a.Uses(setter) {
			call, pkg := a.CallOf(a.Whole(use)), a.FileOf(use).Pkg.Types
			related := pkg == home || !executesItself && (name != "SetContext" || imports(pkg, home))
			if related && call != nil && a.contextArgument(call) != nil {
				given = append(given, a.contextArgument(call))
			}
		}
	}
	return given
}

// callsMethod reports whether any file, tests aside, has a call of the form x.name(…).
func (a *Analysis) callsMethod(name string) bool {
	return index.Memo(a.Index, "calls method", name, func() (found bool) {
		// Syntax is enough, so no file is kept for checking.
		a.Program.Search(source.Search{Name: name, Keep: func(f *ast.File) bool {
			found = found || index.Some(index.All[*ast.CallExpr](f), func(call *ast.CallExpr) bool {
				selector, ok := call.Fun.(*ast.SelectorExpr)
				return ok && selector.Sel.Name == name
			})
			return false
		}})
		return found
	})
}

func imports(pkg, other *types.Package) bool {
	return slices.ContainsFunc(pkg.Imports(), func(imported *types.Package) bool {
		return imported.Path() == other.Path()
	})
}
