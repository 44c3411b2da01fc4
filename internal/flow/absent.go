package flow

import (
	"go/ast"
	"slices"
)

// MayGiveNil reports whether a call's first result can be nil although it has not failed, as
// when it makes a part that is switched off.
func (g *Graph) MayGiveNil(call *ast.CallExpr) bool {
	return slices.ContainsFunc(g.Targets(call), func(fn *Func) bool {
		return Memo(g, "may give nil", fn, func() bool {
			return Some(Own[*ast.ReturnStmt](fn.Body), func(stmt *ast.ReturnStmt) bool {
				value := g.returnedAt(fn, stmt, 0)
				return value != nil && (!fn.ReturnsError() || !g.IsFailure(stmt)) && g.mayReturnNil(stmt, value)
			})
		})
	})
}

func (g *Graph) mayReturnNil(stmt *ast.ReturnStmt, value ast.Expr) bool {
	v := g.LocalOf(value)
	if v == nil {
		call, isCall := ast.Unparen(value).(*ast.CallExpr)
		return g.IsNil(value) || isCall && g.MayGiveNil(call)
	}
	reaching, fromEntry := g.Reaching(v, stmt)
	return fromEntry || slices.ContainsFunc(reaching, func(a Assignment) bool {
		call, isCall := a.Value.(*ast.CallExpr)
		return a.Value == nil || g.IsNil(a.Value) || isCall && (g.MayGiveNil(call) || g.swallowsFailure(stmt, call))
	})
}

// swallowsFailure reports whether stmt can be reached after call has failed, and then keeps quiet about it.
func (g *Graph) swallowsFailure(stmt *ast.ReturnStmt, call *ast.CallExpr) bool {
	if !slices.ContainsFunc(g.Results(call), IsError) {
		return false
	}
	if branch := g.FailureBranch(call); branch != nil && !Contains(branch, stmt) && g.Leaves(branch.List) {
		return false
	}
	fn := g.FuncOf(stmt)
	return !fn.ReturnsError() || g.IsNil(g.returnedAt(fn, stmt, fn.Sig.Results().Len()-1))
}
