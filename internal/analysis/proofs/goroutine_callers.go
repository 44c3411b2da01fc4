package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// CallersExpectReturn answers whether the callers of a function that has never returned with success can take it when
// that happens on cancellation: none calls it again at once, or treats any return as a crash.
func (a *Analysis) CallersExpectReturn(fn *index.Func) index.Answer {
	isValue := func(v *types.Var) bool { return !index.IsError(v.Type()) && !index.IsBool(v.Type()) }
	if index.Some(fn.Sig.Results().Variables(), isValue) {
		return index.Refuted(fn.Type, "the function would have to make up its results").
			Advise("choose them, and return when it is told to stop")
	}
	return index.Prove(a.Index, "callers expect return", fn, func() index.Answer {
		invocations := a.InvocationsOf(fn)
		for _, u := range invocations.Handovers {
			if call := u.Node.(*ast.CallExpr); !a.Spawns(call) && !library.CallsOnce(a.Callee(call)) {
				return index.Undecided(call, "it cannot be seen what %s does when the function returns",
					a.CalleeText(call)).
					Advise("check that, and return when it is told to stop")
			}
		}
		return index.Every(slices.Values(invocations.Calls), a.expectsReturn)
	})
}

func (a *Analysis) expectsReturn(call *ast.CallExpr) index.Answer {
	caller := a.FuncOf(call)
	if a.HowRun(call) == control.InGoroutine {
		return index.Proved()
	}
	if caller == nil || a.HowRun(call) != control.AtOnce {
		return index.Undecided(call, "it cannot be seen what follows the return of %s", a.CalleeText(call))
	}
	answer, returns := index.Proved(), false
	judge := func(m control.Move) bool {
		crashes := m.Node != nil && index.Some(index.Own[*ast.CallExpr](m.Node), a.Exits)
		switch {
		case crashes:
			answer = index.Refuted(m.Node, "a caller ends the process if %s ever returns", a.CalleeText(call)).
				Advise("tell cancellation apart there, and then let it return")
		case m.Return() != nil:
			returns = true
		}
		return answer.Holds()
	}
	judge(control.Move{Node: a.Visited(call)})
	if a.Repeats(call) && !a.NoticesCancellation(call) {
		return index.Refuted(call, "a caller would call %s again at once", a.CalleeText(call)).
			Advise("have that loop end on cancellation too")
	}
	control.Simulate(a.Control, call, a.Giving(call, index.No), func(m control.Move, _ control.Scenario) bool {
		return judge(m)
	})
	if !answer.Holds() || !returns || caller.IsMain() || a.hasOtherEnd(caller, call) {
		return answer
	}
	return a.CallersExpectReturn(caller)
}

// hasOtherEnd reports whether fn can already return with success, without making a call.
func (a *Analysis) hasOtherEnd(fn *index.Func, call *ast.CallExpr) bool {
	return a.Reaches(fn.Body,
		func(m control.Move) bool { return m.Return() != nil && !m.Runs(call) && !a.IsFailure(m.Return()) },
		func(m control.Move) bool { return m.Runs(call) })
}
