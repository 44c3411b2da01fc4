package flow

import (
	"go/ast"
	"go/types"
	"slices"

	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/source"
)

const cobraCommand = "github.com/spf13/cobra.Command"

var commandTypes = []string{cobraCommand, "github.com/urfave/cli.Context", "github.com/urfave/cli.Command"}

// IsProcessRoot reports whether n lies in main or in a command's action, where work may well be meant to last for ever.
func (g *Graph) IsProcessRoot(n ast.Node) bool {
	return g.DeclOf(n) != nil && g.DeclOf(n).IsMain() || g.actionAround(n) != nil
}

// isAction reports whether fn is only ever installed as what a command runs, and not as one of its hooks.
func (g *Graph) isAction(fn *Func) bool {
	if !Some(fn.Sig.Params().Variables(), func(v *types.Var) bool { return slices.Contains(commandTypes, TypeName(v.Type())) }) {
		return false
	}
	callers := g.Callers(fn)
	return len(callers.Calls) == 0 && len(callers.Values) > 0 && !slices.ContainsFunc(callers.Values, func(value ast.Expr) bool {
		if id, ok := value.(*ast.Ident); ok {
			value = g.Whole(id)
		}
		field := g.AssignedTo(value, 0)
		if pair, ok := g.Parent(value).(*ast.KeyValueExpr); ok {
			field = pair.Key
		}
		return g.VarOf(field) == nil || !slices.Contains([]string{"Run", "RunE", "Action"}, g.VarOf(field).Name())
	})
}

// actionAround returns the command's action that n lies in, or nil.
func (g *Graph) actionAround(n ast.Node) *Func {
	fn := g.FuncOf(n)
	for fn != nil && !g.isAction(fn) {
		fn = g.FuncOf(fn.Node)
	}
	return fn
}

// commandAt returns the cobra command whose Context can be called at site, or nil.
// A command that a test runs without Execute has a nil context.
func (g *Graph) commandAt(site ast.Node) *types.Var {
	action := g.actionAround(site)
	if action == nil {
		return nil
	}
	command := action.Sig.Params().At(0)
	if TypeName(command.Type()) != cobraCommand || Method(command.Type(), "Context") == nil || edit.Lookup(g.FileOf(site), site.Pos(), command.Name()) != command {
		return nil
	}
	if action.Obj != nil && len(g.TestUses(action.Obj)) > 0 || g.callsMethod("RunE", true) {
		return nil
	}
	return command
}

// commandsHaveContext reports whether the module hands its commands a context. Otherwise theirs never ends.
func (g *Graph) commandsHaveContext() bool {
	return g.callsMethod("ExecuteContext", false) || g.callsMethod("ExecuteContextC", false)
}

// callsMethod reports whether any file has a call of the form x.name(…).
func (g *Graph) callsMethod(name string, tests bool) bool {
	return Memo(g, "calls method", name, func() (found bool) {
		// Syntax is enough, so no file is kept for checking.
		g.Program.Search(source.Search{Name: name, Tests: tests, Keep: func(f *ast.File) bool {
			found = found || Some(All[*ast.CallExpr](f), func(call *ast.CallExpr) bool {
				selector, ok := call.Fun.(*ast.SelectorExpr)
				return ok && selector.Sel.Name == name
			})
			return false
		}})
		return found
	})
}
