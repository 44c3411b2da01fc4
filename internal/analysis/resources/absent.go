package resources

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// MayGiveNil reports whether a call's first result can be nil although it has not failed, as
// when it makes a part that is switched off.
func (a *Analysis) MayGiveNil(call *ast.CallExpr) bool {
	return slices.ContainsFunc(a.Callees(call), func(fn *index.Func) bool {
		return index.Memo(a.Index, "may give nil", fn, func() bool {
			return index.Some(index.Own[*ast.ReturnStmt](fn.Body), func(stmt *ast.ReturnStmt) bool {
				value := a.ReturnedAt(fn, stmt, 0)
				return value != nil && (!fn.ReturnsError() || !a.IsFailure(stmt)) && a.mayReturnNil(stmt, value)
			})
		})
	})
}

func (a *Analysis) mayReturnNil(stmt *ast.ReturnStmt, value ast.Expr) bool {
	v := a.LocalOf(value)
	if v == nil {
		call, isCall := ast.Unparen(value).(*ast.CallExpr)
		return a.IsNil(value) || isCall && a.MayGiveNil(call)
	}
	reaching, fromEntry := a.Reaching(v, stmt)
	return fromEntry || slices.ContainsFunc(reaching, func(each index.Assignment) bool {
		call, isCall := each.Value.(*ast.CallExpr)
		return each.Value == nil || a.IsNil(each.Value) || isCall && (a.MayGiveNil(call) || a.swallowsFailure(stmt, call))
	})
}

// swallowsFailure reports whether stmt can be reached after call has failed, and then keeps quiet about it.
func (a *Analysis) swallowsFailure(stmt *ast.ReturnStmt, call *ast.CallExpr) bool {
	if !slices.ContainsFunc(a.Results(call), index.IsError) {
		return false
	}
	if branch := a.FailureBranch(call); branch != nil && !index.Contains(branch, stmt) && a.Leaves(branch.List) {
		return false
	}
	fn := a.FuncOf(stmt)
	return !fn.ReturnsError() || a.IsNil(a.ReturnedAt(fn, stmt, fn.Sig.Results().Len()-1))
}
