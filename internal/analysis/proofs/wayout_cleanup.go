package proofs

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

const cleanupAdvice = "bound it with a timeout or a number of attempts"

// isNoCleanup answers whether the code does not run because the signal has ended.
func (d *departure) isNoCleanup() index.Answer {
	if d.signal.path.Root == nil {
		return index.Proved()
	}
	const cleanup = "the loop is itself cleanup, which must go on after cancellation"
	if d.a.IsDeferred(d.at) || d.isNamedAsCleanup(d.fn) {
		return index.Refuted(nil, cleanup).Advise(cleanupAdvice)
	}
	ending, asked := Ending{Signal: d.signal.path}, d.at
	if index.Some(index.OwnIn[*ast.CommClause](d.fn), d.failsToStop) {
		asked = d.fn.Type
	}
	// Work that needs the signal alive cannot be meant to run after it, unless it says so in plain sight.
	if d.isBound() || d.isOnlyRepeated() && d.a.EndBefore(asked, ending) == nil {
		if end, ok := d.a.EndBefore(asked, ending).(*ast.UnaryExpr); ok {
			return index.Refuted(end, "%s: it can run after %s", cleanup, d.a.Brief(end)).Advise(cleanupAdvice)
		}
		return d.compensatesNothing(d)
	}
	if late := d.a.NotLate(asked, ending); !late.Holds() {
		return index.Refuted(late.At, "%s: %s", cleanup, late.Why).Advise(cleanupAdvice)
	}
	return d.followsNoMainWork(d)
}

// followsNoMainWork answers whether, in this function or a caller, a loop that works
// regardless of the signal does not come after something that may have ended with it.
func (d *departure) followsNoMainWork(in *departure) index.Answer {
	if answer := d.compensatesNothing(in); !answer.Holds() {
		return answer
	}
	if d.isBound() || !d.canFinish() ||
		!slices.ContainsFunc(d.steps(), func(s skippedStep) bool { return s.repeats() && d.acts(s.node) }) {
		return index.Proved()
	}
	for _, n := range in.earlier {
		if loop := d.a.LoopOf(n); in.cycle[n] || loop != nil && index.Contains(loop, in.at) && d.like == nil {
			continue
		}
		_, ranges := d.a.Parent(n).(*ast.RangeStmt)
		if ranges && !index.Contains(d.a.Parent(n), in.at) && in.kindsOf(n).Has(effects.Receives) ||
			index.Some(index.Own[*ast.CallExpr](n), in.mayEndWithSignal) {
			return index.Undecided(n,
				"the loop may be itself cleanup, as it follows %s, which may last until cancellation", d.a.Brief(n)).
				Advise("if it is not, select on the context")
		}
	}
	return index.Proved()
}

// compensatesNothing answers whether, in this function or a caller, the loop does not
// make good a call that cancellation can have failed, as a refund follows a failed delivery.
func (d *departure) compensatesNothing(in *departure) index.Answer {
	works := slices.ContainsFunc(d.steps(), func(s skippedStep) bool {
		return s.repeats() && d.acts(s.node) && (!d.isBound() || d.isNamedAsUndo(s.node))
	})
	if !works {
		return index.Proved()
	}
	for n := in.at; d.a.FuncOf(n) != nil; n = d.a.FuncOf(n).Node {
		for _, guard := range d.a.Guards(n) {
			failed := in.failedCall(guard)
			if failed != nil && !in.cycle[d.a.Visited(failed)] && !d.isRetried(failed) {
				return index.Undecided(failed,
					"the loop runs because %s has failed, which cancellation can cause, so it may be cleanup",
					d.a.CalleeText(failed)).Advise(cleanupAdvice)
			}
		}
	}
	return index.Proved()
}

// failedCall returns a call that heeds the signal and that, by a condition, may have failed; or nil.
func (d *departure) failedCall(c control.Condition) *ast.CallExpr {
	err, isNil := d.a.NilTest(c)
	if err == nil || isNil || !index.IsError(d.a.TypeOf(err)) {
		return nil
	}
	sources := []index.Assignment{{Value: err}}
	if v := d.a.LocalOf(err); v != nil {
		sources, _ = d.a.Reaching(v, err)
	}
	for _, source := range sources {
		if call, ok := ast.Unparen(source.Value).(*ast.CallExpr); ok && d.signal.isHeededBy(call) {
			return call
		}
	}
	return nil
}

// isRetried reports whether the loop calls the same function again.
func (d *departure) isRetried(first *ast.CallExpr) bool {
	return slices.ContainsFunc(d.steps(), func(s skippedStep) bool {
		return s.repeats() && index.Some(index.Own[*ast.CallExpr](s.node), func(call *ast.CallExpr) bool {
			return d.a.ObjectOf(call.Fun) != nil &&
				d.a.ObjectOf(call.Fun) == d.a.ObjectOf(first.Fun) && d.signal.isHeededBy(call)
		})
	})
}

func (d *departure) isNamedAsUndo(n ast.Node) bool {
	return index.Some(index.Own[*ast.CallExpr](n), func(call *ast.CallExpr) bool {
		return d.a.ObjectOf(call.Fun) != nil && library.IsUndoName(d.a.ObjectOf(call.Fun).Name())
	})
}

// mayEndWithSignal reports whether control may get to the way out because the signal has ended
// a call that is out of sight.
func (d *departure) mayEndWithSignal(call *ast.CallExpr) (leads bool) {
	if d.a.HowRun(call) != control.AtOnce || d.a.Spawns(call) || !d.signal.isHeededBy(call) {
		return false
	}
	if callee := d.a.Called(call); callee != nil {
		return d.a.callsBelow(callee.Body, func(inner *ast.CallExpr) bool {
			job := d.a.LocalOf(inner.Fun)
			return job != nil && index.IsParameter(job) && len(inner.Args) > 0 &&
				index.IsContext(d.a.TypeOf(inner.Args[0]))
		})
	}
	if d.a.Callee(call) == nil || library.IsRunName(d.a.Callee(call).Name()) {
		return true
	}
	control.Simulate(d.a.Control, call, d.a.Failing(call), func(m control.Move, _ control.Scenario) bool {
		leads = leads || d.isSite(m)
		return !leads
	})
	return leads && slices.ContainsFunc(d.a.Results(call), index.IsError)
}

// isOnlyRepeated reports whether nothing runs the function but wait.Until and its kin, which
// do not once they are stopped.
func (d *departure) isOnlyRepeated() bool {
	callers := d.a.Callers(d.fn)
	return len(callers.Calls) == 0 && len(callers.Values) > 0 &&
		!slices.ContainsFunc(callers.Values, func(value ast.Expr) bool {
			call, passed := d.a.Parent(value).(*ast.CallExpr)
			return !passed || !library.RepeatsUntilStopped(d.a.Callee(call))
		})
}

func (d *departure) isNamedAsCleanup(fn *index.Func) bool {
	return fn.Obj != nil && library.IsUndoName(fn.Obj.Name())
}

// failsToStop matches a case for the signal whose plain break is meant for the loop, but leaves only the select.
func (d *departure) failsToStop(clause *ast.CommClause) bool {
	if !d.cycle[clause.Comm] || len(clause.Body) == 0 || !d.signal.is(index.Received(clause.Comm)) {
		return false
	}
	jump, ok := clause.Body[len(clause.Body)-1].(*ast.BranchStmt)
	return ok && d.a.Target(jump) == index.Enclosing[*ast.SelectStmt](d.a.Index, clause) &&
		!slices.ContainsFunc(clause.Body, func(stmt ast.Stmt) bool { return d.acts(stmt) })
}
