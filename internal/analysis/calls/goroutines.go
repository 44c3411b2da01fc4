package calls

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// Detached reports whether site can run after the function that holds a declaration
// has returned: a goroutine that nothing awaits, or a stored closure, lies between them.
func (a *Analysis) Detached(site, declaration ast.Node) bool {
	for fn := a.FuncOf(site); fn != nil && fn.Decl == nil &&
		!index.Contains(fn.Node, declaration); fn = a.FuncOf(fn.Node) {
		if !a.literalRunsWithin(fn) {
			return true
		}
	}
	return false
}

// literalRunsWithin reports whether a function literal has finished when the function around it returns.
func (a *Analysis) literalRunsWithin(fn *index.Func) bool {
	if a.FuncOf(fn.Node) == nil {
		return false
	}
	callers := a.Callers(fn)
	elsewhere := func(n ast.Node) bool {
		return a.FuncOf(n) != a.FuncOf(fn.Node) && !index.Contains(fn.Node, n) &&
			(!index.Contains(a.FuncOf(fn.Node).Node, n) || a.Detached(n, fn.Node))
	}
	return index.Fixpoint(a.Index, "literal runs within", fn, true, func() bool {
		return !slices.ContainsFunc(callers.Calls, func(call *ast.CallExpr) bool {
			return a.HowRun(call) == control.InGoroutine && !a.Joined(call) || elsewhere(call)
		}) && !slices.ContainsFunc(callers.Values, func(value ast.Expr) bool {
			call, passed := a.Parent(value).(*ast.CallExpr)
			return !passed || !a.RunsWithin(call, value) || elsewhere(value)
		})
	})
}

// RunsWithin reports whether a function that is passed to call is sure to have finished when the caller returns.
func (a *Analysis) RunsWithin(call *ast.CallExpr, function ast.Expr) bool {
	if a.Spawns(call) {
		return a.Joined(call)
	}
	if a.HowRun(call) == control.InGoroutine && !a.Joined(call) {
		return false
	}
	callee := a.Called(call)
	if callee == nil {
		return library.CallsBack(a.Callee(call))
	}
	var param *types.Var
	for i := range callee.Sig.Params().Len() {
		if a.Argument(call, i) == function {
			param = callee.Sig.Params().At(i)
		}
	}
	if param == nil {
		return false
	}
	return index.Fixpoint(a.Index, "parameter runs within", param, true, func() bool {
		return !slices.ContainsFunc(a.Uses(param), func(use *ast.Ident) bool {
			if a.Detached(use, callee.Type) {
				return true
			}
			if inner := a.CallOf(use); inner != nil {
				return a.HowRun(inner) == control.InGoroutine && !a.Joined(inner)
			}
			_, compared := a.Parent(use).(*ast.BinaryExpr)
			onward, passed := a.Parent(use).(*ast.CallExpr)
			return !compared && (!passed || !a.RunsWithin(onward, use))
		})
	})
}

// Joined reports whether the function that starts a goroutine at call waits for it, with a group of its own,
// on every way to a return.
func (a *Analysis) Joined(call *ast.CallExpr) bool {
	fn := a.FuncOf(call)
	if fn == nil {
		return false
	}
	waits := index.Memo(a.Index, "waits", fn, func() []*ast.CallExpr {
		return slices.DeleteFunc(slices.Collect(index.OwnIn[*ast.CallExpr](fn)), func(wait *ast.CallExpr) bool {
			return !library.Joins(a.Callee(wait)) || a.HowRun(wait) == control.InGoroutine
		})
	})
	waits = slices.DeleteFunc(slices.Clone(waits), func(wait *ast.CallExpr) bool {
		group := a.ReceiverPath(wait).Root
		return group == nil || !index.IsLocal(group) || index.IsParameter(group) || !a.Mentions(call, group)
	})
	deferredBefore := func(wait *ast.CallExpr) bool {
		return a.HowRun(wait) == control.Deferred && a.Dominates(wait, call)
	}
	returns := func(m control.Move) bool { return m.Return() != nil }
	joins := func(m control.Move) bool {
		return slices.ContainsFunc(waits, func(wait *ast.CallExpr) bool { return m.Runs(wait) })
	}
	return slices.ContainsFunc(waits, deferredBefore) || a.Reaches(call, joins, nil) && !a.Reaches(call, returns, joins)
}
