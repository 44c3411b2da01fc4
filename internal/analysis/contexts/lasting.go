package contexts

import (
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// Lasts reports whether fn runs for as long as the component that it starts:
// it is main or a command's action, or it blocks and hands nothing back.
func (a *Analysis) Lasts(fn *index.Func) bool {
	if fn.IsMain() || a.isAction(fn) {
		return true
	}
	if literal, ok := fn.Node.(*ast.FuncLit); ok && a.HowRun(literal) == control.AtOnce && a.DeclOf(literal) != nil &&
		a.FuncOf(literal).IsMain() && a.endsFunction(literal) {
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
	return !a.Reaches(n, func(m control.Move) bool {
		stmt, _ := m.Node.(ast.Stmt)
		if call := index.CallStatement(stmt); call != nil && library.Joins(a.Callee(call)) {
			return false
		}
		return a.mayWait(m) || m.Node != nil && a.callsModule(m.Node)
	}, nil)
}

// mayWait reports whether a move looks as if it runs until it is told to stop.
func (a *Analysis) mayWait(m control.Move) bool {
	switch {
	case m.Select != nil:
		return a.MayWaitForEnd(m.Select)
	case m.Enter != nil:
		return a.MayWaitForEnd(m.Enter)
	}
	return m.Node != nil && index.Some(index.Own[ast.Node](m.Node), a.MayWaitForEnd)
}

// callsModule reports whether n calls a function of the main modules that returns.
func (a *Analysis) callsModule(n ast.Node) bool {
	return index.Some(index.Own[*ast.CallExpr](n), func(call *ast.CallExpr) bool {
		return a.Called(call) != nil && !a.Exits(call)
	})
}
