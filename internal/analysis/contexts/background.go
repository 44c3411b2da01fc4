package contexts

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// IsBackground reports whether e calls context.Background or context.TODO. e may be nil.
func (a *Analysis) IsBackground(e ast.Expr) bool {
	return a.CallTo(e, "context.Background", "context.TODO") != nil
}

// BackgroundDefinition returns the statement "v := context.Background()" that declares the local v, or nil. v may be nil.
func (a *Analysis) BackgroundDefinition(v *types.Var) ast.Stmt {
	if v == nil || !index.IsLocal(v) || index.IsParameter(v) || len(a.Assignments(v)) == 0 ||
		!a.IsBackground(a.Assignments(v)[0].Value) {
		return nil
	}
	return a.SoleDefinition(v)
}

// Decorated returns the context that the call e returns with a value or logger added, or nil. e may be nil.
func (a *Analysis) Decorated(e ast.Expr) ast.Expr {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok || !index.IsContext(a.TypeOf(call)) || a.CalleeName(call) == "context.WithoutCancel" {
		return nil
	}
	// A helper of the module may attach a cancel of its own.
	if callee := a.Called(call); callee != nil &&
		index.Some(index.AllIn[*ast.CallExpr](callee), func(inner *ast.CallExpr) bool {
			return slices.ContainsFunc(a.Results(inner), library.IsCanceller) ||
				a.CalleeName(inner) == "context.WithoutCancel"
		}) {
		return nil
	}
	return a.contextArgument(call)
}
