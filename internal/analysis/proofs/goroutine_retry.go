package proofs

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A Retry is a loop that repeats a call with a context, with no wait in between, however that call fails.
type Retry struct {
	Loop    *ast.ForStmt
	Call    *ast.CallExpr
	Context contexts.Choice
	// Ends are the last nodes of the passes in which the call has failed.
	Ends []ast.Node
}

// BlindRetry describes a loop that spins once its context has ended, or returns nil.
func (a *Analysis) BlindRetry(loop *ast.ForStmt) *Retry {
	if !a.Unconditional(loop) || index.Some(index.Own[*ast.CallExpr](loop), func(call *ast.CallExpr) bool {
		return a.CallTo(call, "context.Context.Err", "context.Context.Done", "context.Cause") != nil
	}) {
		return nil
	}
	for call := range index.Own[*ast.CallExpr](loop.Body) {
		i := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return index.IsContext(a.TypeOf(arg)) })
		if i < 0 || a.LoopOf(call) != loop || a.HowRun(call) != control.AtOnce {
			continue
		}
		if callee := a.Called(call); callee != nil && slices.ContainsFunc(callee.Body.List, func(top ast.Stmt) bool {
			return a.EndlessLoop(unlabelled(top)) != nil
		}) {
			return nil
		}
		var failed control.Scenario
		if slices.ContainsFunc(a.Results(call), index.IsError) {
			failed = a.Failing(call)
		} else if len(a.Results(call)) > 0 || len(a.WaysOut(loop, loop)) > 0 || !a.Blocks(a.Called(call)) {
			continue
		}
		r := &Retry{Loop: loop, Call: call, Ends: a.passEnds(loop, call, failed)}
		if len(r.Ends) == 0 || !a.spins(r, failed) {
			return nil
		}
		r.Context = a.ContextAt(loop, contexts.Need{Near: []ast.Node{loop}})
		if r.Context.Verdict == contexts.Dead || r.Context.Verdict == contexts.Cleanup ||
			!a.EndsBy(call.Args[i], r.Context.Signal) ||
			a.EndsOnlyOnReturn(r.Context.Var, loop) {
			return nil
		}
		return r
	}
	return nil
}

// passEnds lists the nodes after which a loop begins its next pass, on the paths from a call that a scenario allows.
func (a *Analysis) passEnds(loop ast.Stmt, call *ast.CallExpr, s control.Scenario) (ends []ast.Node) {
	control.SimulateWith(a.Control, call, s, a.Visited(call), func(last ast.Node, m control.Move,
		_ control.Scenario) (ast.Node, bool) {
		switch {
		case m.Enter == loop:
			if !slices.Contains(ends, last) {
				ends = append(ends, last)
			}
			return last, false
		case m.Node != nil && index.Contains(index.LoopBody(loop), m.Node):
			return m.Node, true
		}
		return last, !m.Outside(loop)
	})
	return ends
}

// spins reports whether no path from the failed call leaves the loop, or waits for anything, before it makes the call
// again.
func (a *Analysis) spins(r *Retry, failed control.Scenario) bool {
	spins := true
	control.Simulate(a.Control, r.Call, failed, func(m control.Move, _ control.Scenario) bool {
		if m.Node != nil && index.Contains(m.Node, r.Call) {
			return false
		}
		if m.Outside(r.Loop) || m.Return() != nil || m.Select != nil ||
			m.Enter != nil && a.waitsOnClockOrChannel(m.Enter) {
			spins = false
		} else if m.Node != nil {
			paces := effects.Sleeps | effects.Receives | effects.Sends | effects.Waits | effects.Exits
			// What comes first in a pass may be what the loop waits in, as Accept is.
			if a.Dominates(m.Node, r.Call) {
				paces |= effects.Unknown | effects.IO
			}
			_, waits := a.First(m.Node, paces)
			spins = spins && !waits
		}
		return spins
	})
	return spins
}

// CanLeaveRetry answers whether the loop may be left between any two passes once its context has ended.
func (a *Analysis) CanLeaveRetry(r *Retry) index.Answer {
	// However soon the context ends, a call that heeds it gets nothing done afterwards.
	if answer := r.Context.Answer(); !answer.Holds() && !(stopSignal{a: a, path: r.Context.Signal}).isHeededIn(r.Call) {
		return answer
	}
	ends := a.passEnds(r.Loop, r.Call, control.Scenario{})
	// A pass that does not make the call may end at a continue of its own.
	for jump := range index.Own[*ast.BranchStmt](r.Loop) {
		if a.Target(jump) == r.Loop && !slices.Contains(a.WaysOut(r.Loop, r.Loop), ast.Stmt(jump)) {
			ends = append(ends, jump)
		}
	}
	return index.Every(slices.Values(ends), func(end ast.Node) index.Answer {
		if _, isTest := end.(ast.Expr); isTest {
			// What is pending at a test is so at the end of its branch too, which is asked about in its turn.
			inBranch := func(other ast.Node) bool {
				_, tests := other.(ast.Expr)
				return !tests && index.Contains(a.Parent(end), other)
			}
			if slices.ContainsFunc(ends, inBranch) && len(a.WaysOut(r.Loop, a.Parent(end))) == 0 {
				return index.Proved()
			}
			if answer := a.onlyReturns(r.Loop); !answer.Holds() {
				return answer
			}
		}
		return a.CanLeave(WayOut{At: end, Signal: r.Context.Signal})
	})
}

// onlyReturns answers whether a loop is left only by returns that have nothing to finish first.
func (a *Analysis) onlyReturns(loop ast.Stmt) index.Answer {
	return index.Every(slices.Values(a.WaysOut(loop, loop)), func(way ast.Stmt) index.Answer {
		before, _ := a.Siblings(way)
		finishes := func(stmt ast.Stmt) bool { return !a.Only(stmt, effects.Quiet).Holds() }
		if _, returns := way.(*ast.ReturnStmt); !returns || finishes(way) || slices.ContainsFunc(before, finishes) {
			return index.Undecided(way, "leaving on cancellation would skip what follows success").
				Advise("test the context after each failure, and release there what is held")
		}
		return index.Proved()
	})
}
