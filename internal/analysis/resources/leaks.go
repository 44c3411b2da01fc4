package resources

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A Leak is a resource that some failures of its function leave running.
type Leak struct {
	*Resource

	// Exits are the error returns that abandon it, in source order.
	Exits []Exit
}

// Leaks lists what fn starts and then abandons on an error return, in source order.
func (a *Analysis) Leaks(fn *index.Func) []*Leak {
	return index.Memo(a.Index, "leaks", fn, func() (leaks []*Leak) {
		for _, r := range a.Resources(fn, a.precedesFailure) {
			gaveUp := func(n ast.Node) bool {
				stmt, ok := n.(*ast.ReturnStmt)
				return ok && !a.IsImplicit(stmt) && a.IsFailure(stmt) &&
					!a.reportsStart(r, stmt) && !a.isMeantToGoOn(r, stmt)
			}
			// Failures that cannot happen yet are mended too, but only beside one that can.
			if len(a.abandoning(r, gaveUp, true)) > 0 {
				leaks = append(leaks, &Leak{r, a.Abandoning(r, gaveUp)})
			}
		}
		return leaks
	})
}

// AbandonsOnFailure returns a Leak of the function that a call runs, or of one that
// this calls; or nil. Each retry of such a call leaks again.
func (a *Analysis) AbandonsOnFailure(call *ast.CallExpr) *Leak {
	seen := map[*index.Func]bool{}
	for queue := []*ast.CallExpr{call}; len(queue) > 0; queue = queue[1:] {
		if !slices.ContainsFunc(a.Results(queue[0]), index.IsError) {
			continue
		}
		if fn := a.Called(queue[0]); fn != nil && !seen[fn] {
			if seen[fn] = true; len(a.Leaks(fn)) > 0 {
				return a.Leaks(fn)[0]
			}
			queue = slices.AppendSeq(queue, index.OwnIn[*ast.CallExpr](fn))
		}
	}
	return nil
}

// RunningAt returns a call in n's function that started something which a return
// at n would abandon; or nil. What ends with the context done is left out.
func (a *Analysis) RunningAt(n ast.Node, done *types.Var) *ast.CallExpr {
	at := a.Visited(n)
	for _, r := range a.Resources(a.FuncOf(n), func(call *ast.CallExpr) bool { return a.CanFollow(call, n) }) {
		ends := done != nil && r.kind.Cancellable && slices.ContainsFunc(a.signalsOf(r.Start), func(e ast.Expr) bool {
			return a.EndsBy(e, index.Path{Root: done})
		})
		if ends && (!r.kind.NeedsReader || slices.ContainsFunc(r.Uses, isReadByGoroutine)) {
			continue
		}
		if len(a.Abandoning(r, func(n ast.Node) bool { return n == at })) > 0 {
			return r.Start
		}
	}
	return nil
}

// precedesFailure reports whether more than a call's own failure may make its function give up.
func (a *Analysis) precedesFailure(call *ast.CallExpr) bool {
	if _, returned := a.Statement(call).(*ast.ReturnStmt); returned {
		return false
	}
	fn, own := a.FuncOf(call), a.FailureBranch(call)
	failures := index.Memo(a.Index, "failure returns", fn, func() []*ast.ReturnStmt {
		returns := slices.Collect(index.OwnIn[*ast.ReturnStmt](fn))
		slices.Reverse(returns) // the last one is the likeliest to follow
		return slices.DeleteFunc(returns, func(stmt *ast.ReturnStmt) bool { return !a.IsFailure(stmt) })
	})
	return slices.ContainsFunc(failures, func(stmt *ast.ReturnStmt) bool {
		return (own == nil || !index.Contains(own, stmt) || a.Repeats(call)) && a.CanFollow(call, stmt)
	})
}

// reportsStart reports whether stmt gives up over an error that the started goroutine sent on a channel of this function.
func (a *Analysis) reportsStart(r *Resource, stmt *ast.ReturnStmt) bool {
	return index.Some(index.Own[*ast.Ident](stmt), func(id *ast.Ident) bool {
		definition, _ := a.Definition(a.LocalOf(id))
		receive, ok := definition.Value.(*ast.UnaryExpr)
		return ok && index.IsError(a.TypeOf(id)) && a.LocalOf(receive.X) != nil &&
			a.Mentions(r.Start, a.LocalOf(receive.X))
	})
}

// isMeantToGoOn reports whether a function with no error to return has given the value to a goroutine.
func (a *Analysis) isMeantToGoOn(r *Resource, stmt *ast.ReturnStmt) bool {
	return !r.Func.ReturnsError() && (r.Launched || slices.ContainsFunc(r.Uses, func(u Use) bool {
		return u.Kind == values.Spawned && a.CanFollow(u.At, stmt)
	}))
}

// SwallowsFailure reports whether call's function can go on, after call has failed, to a return that does not say so.
func (a *Analysis) SwallowsFailure(call *ast.CallExpr) (swallows bool) {
	if !slices.ContainsFunc(a.Results(call), index.IsError) {
		return false
	}
	control.SimulateAfter(a.Control, call, a.Giving(call, index.Yes), false, func(_ bool, m control.Move, s control.Scenario) (bool, bool) {
		swallows = swallows ||
			m.Return() != nil && (!a.FuncOf(call).ReturnsError() || a.Gives(m.Return(), s) != index.Yes)
		return false, !swallows && !m.Runs(call)
	})
	return swallows
}

// neverFails reports whether fn only ever returns a nil error. fn may be nil.
func (a *Analysis) neverFails(fn *index.Func) bool {
	// A lone return is a stub, for code that is yet to come or that another platform has.
	if fn == nil || !fn.ReturnsError() || len(fn.Body.List) < 2 {
		return false
	}
	last := fn.Sig.Results().Len() - 1
	// A deferred call can set a named result.
	return fn.Sig.Results().At(last).Name() == "" &&
		!index.Some(index.OwnIn[*ast.ReturnStmt](fn), func(stmt *ast.ReturnStmt) bool {
			return !a.IsNil(a.ReturnedAt(fn, stmt, last))
		})
}

// callersDropResult reports whether no caller looks at a result of fn when fn fails.
func (a *Analysis) callersDropResult(fn *index.Func, i int) bool {
	err := fn.Sig.Results().At(fn.Sig.Results().Len() - 1)
	forgiven := slices.ContainsFunc(a.Assignments(err), func(each index.Assignment) bool {
		stillFails := each.Value != nil &&
			a.IsSet(each.Value, control.Scenario{Known: control.Known{}.With(err, index.Yes)}) == index.Yes
		return !stillFails && (a.IsDeferred(each.Node) || a.IsVolatile(err))
	})
	return !forgiven && !slices.ContainsFunc(a.Callers(fn).Calls, func(call *ast.CallExpr) (looks bool) {
		target := a.AssignedTo(call, i)
		if target == nil || a.LocalOf(target) == nil {
			_, dropped := a.Parent(call).(*ast.ExprStmt)
			return !dropped && !index.IsBlank(target)
		}
		v := a.LocalOf(target)
		looks = index.Some(index.AllIn[*ast.DeferStmt](a.FuncOf(call)), func(stmt *ast.DeferStmt) bool {
			return a.Mentions(stmt, v) && a.Dominates(stmt, call)
		})
		control.Simulate(a.Control, call, a.Failing(call), func(m control.Move, _ control.Scenario) bool {
			looks = looks || m.Node != nil && !m.Runs(call) && a.Mentions(m.Node, v)
			return !looks
		})
		return looks
	})
}
