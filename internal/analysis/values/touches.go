package values

import (
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// TouchesPath reports whether, from one use of a struct, code selects a field on the way that steps lead, at a place
// that passes the test. It looks in the functions that the struct is given to as well.
func (a *Analysis) TouchesPath(e ast.Expr, steps index.Steps, test func(selected ast.Expr) bool) bool {
	type visit struct {
		parameter *types.Var
		steps     index.Steps
	}
	seen := map[visit]bool{}
	var from func(e ast.Expr, steps index.Steps) bool
	into := func(call *ast.CallExpr, e ast.Expr, steps index.Steps) bool {
		callee := a.Called(call)
		if callee == nil {
			return false
		}
		enter := func(v *types.Var) bool {
			arg, embedded := a.Passed(call, callee, v)
			rest, leads := steps.After(embedded)
			if arg != e || !leads || seen[visit{v, rest}] {
				return false
			}
			seen[visit{v, rest}] = true
			for _, use := range a.Uses(v) {
				if from(use, rest) {
					return true
				}
			}
			return false
		}
		return callee.Sig.Recv() != nil && enter(callee.Sig.Recv()) || index.Some(callee.Sig.Params().Variables(), enter)
	}
	from = func(e ast.Expr, steps index.Steps) bool {
		switch parent := a.Parent(e).(type) {
		case *ast.UnaryExpr, *ast.ParenExpr, *ast.StarExpr:
			return from(parent.(ast.Expr), steps)
		case *ast.CallExpr:
			return steps != "" && into(parent, e, steps)
		case *ast.SelectorExpr:
			if call := a.CallOf(parent); call != nil && a.VarOf(parent) == nil {
				return steps != "" && into(call, e, steps)
			}
			rest, leads := steps.After(index.StepsOf(a.FieldsOf(parent)...))
			return a.VarOf(parent) != nil && leads && (test(parent) || from(parent, rest))
		}
		return false
	}
	return from(e, steps)
}
