package contexts

import (
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// Lasts reports whether fn runs for as long as the component that it starts:
// it is main or a command's action, or it blocks and hands nothing back.
func (a *Analysis) Lasts(fn *index.Func) bool {
	if fn.IsMain() || a.isAction(fn) {
		return true
	}
	if literal, ok := fn.Node.(*ast.FuncLit); ok && a.HowRun(literal) == control.AtOnce && a.DeclOf(literal) != nil && a.FuncOf(literal).IsMain() && a.endsFunction(literal) {
		return true
	}
	handsBack := index.Some(fn.Sig.Results().Variables(), func(v *types.Var) bool {
		_, isBasic := v.Type().Underlying().(*types.Basic)
		return !isBasic && !index.IsError(v.Type())
	})
	return !handsBack && (a.Blocks(fn) || a.isMainBody(fn))
}

// isMainBody reports whether fn is all that main does, as in "if err := run(); err != nil { … }".
func (a *Analysis) isMainBody(fn *index.Func) bool {
	if fn.Obj == nil || fn.Obj.Pkg().Name() != "main" {
		return false
	}
	callers := a.Callers(fn)
	return len(callers.Calls) == 1 && len(callers.Values) == 0 && a.FuncOf(callers.Calls[0]) != nil &&
		a.FuncOf(callers.Calls[0]).IsMain() && a.endsFunction(callers.Calls[0])
}

// endsFunction reports whether nothing that waits, or that calls into the module, follows n in its function.
func (a *Analysis) endsFunction(n ast.Node) bool {
	return !index.Some(index.Own[ast.Node](a.FuncOf(n).Body), func(later ast.Node) bool {
		call, isCall := later.(*ast.CallExpr)
		if later.Pos() < n.End() {
			return false
		}
		return a.MayWaitForEnd(later) && (!isCall || a.MethodCall(call, "Wait") == nil) || isCall && a.Called(call) != nil && !a.Exits(call)
	})
}
