package sleepcontext

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// endsOnStopFlag reports whether each pass tests a flag that is raised in order to stop the loop.
func (s *site) endsOnStopFlag() bool {
	return slices.ContainsFunc(s.bounds(), func(test control.Condition) bool {
		var flags []*types.Var
		for id := range index.Own[*ast.Ident](test.Expr) {
			if v := s.LocalOf(id); v != nil && s.Owner(v) != s.fn {
				flags = append(flags, v)
			}
		}
		for e := range s.Effects(test.Expr) {
			if !e.Kind.Has(effects.Quiet | effects.Locks | effects.Unlocks) {
				return false
			}
			flags = append(flags, e.Subject)
		}
		return slices.ContainsFunc(flags, s.isStopFlag)
	})
}

// isStopFlag reports whether v is a boolean that is set by a Stop method, beside a cancel, or as its starter returns.
func (s *site) isStopFlag(v *types.Var) bool {
	if v == nil || !index.IsBool(v.Type()) && !index.IsNamed(v.Type(), "sync/atomic.Bool") {
		return false
	}
	return slices.ContainsFunc(s.Uses(v), func(use *ast.Ident) bool {
		fn := s.FuncOf(use)
		if fn == nil || fn == s.fn || !s.IsTarget(s.Whole(use)) && s.MethodAt(s.Whole(use), "Store") == nil {
			return false
		}
		return fn.Obj != nil && library.IsStopMethod(fn.Obj.Name()) ||
			index.Enclosing[*ast.DeferStmt](s.Index, use) != nil && s.DeclOf(use) == s.DeclOf(s.sleep) ||
			index.Some(index.OwnIn[*ast.CallExpr](fn), func(call *ast.CallExpr) bool {
				return library.IsCancelFunc(s.TypeOf(call.Fun)) && s.HowRun(call) == control.AtOnce
			})
	})
}
