package sleepcontext

import (
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

// inspectHelper judges a sleep in a function that does little else, by the loops that call it:
//
//	func (c *client) backOff() {
//		c.delay *= 2
//		time.Sleep(c.delay)
//	}
func (s *site) inspectHelper() {
	const pacing = effects.Quiet | effects.Sleeps | effects.Writes | effects.Locks | effects.Unlocks
	if s.Parent(s.stmt) != s.fn.Body || s.fn.Sig.Results().Len() > 0 || !s.Only(s.fn.Body, pacing).Holds() {
		return
	}
	calls := s.Callers(s.fn).Calls
	for _, call := range calls {
		caller := s.callerSite(call)
		if caller == nil {
			continue
		}
		ignored, why := caller.ignoredStop()
		if why != "" {
			continue
		}
		name := ignored.name(caller)
		finding := rule.Finding{
			Node: s.sleep,
			Message: fmt.Sprintf("%s ignores %s, so the loop that calls %s (%s) sleeps on after cancellation",
				s.CalleeName(s.sleep), name, s.fn.Obj.Name(), s.Where(call)),
			Reason: fmt.Sprintf("the sleep is in a helper; have %s select on %s and say if that has ended, and leave the loop then",
				s.fn.Obj.Name(), name),
		}
		choice := s.ContextAt(s.sleep, contexts.Need{Channel: true})
		if choice.Verdict == contexts.Usable && s.CallersKnown(s.fn).Holds() &&
			!slices.ContainsFunc(calls, func(call *ast.CallExpr) bool { return !s.mayReturnEarly(call, choice) }) {
			finding.Fix, finding.Reason = s.NewFix(), ""
			finding.Plan = s.InterruptWait(finding.Fix, s.stmt,
				refactor.StopCase{Done: choice.Done(), Plan: "go on to the loop's own check"})
		}
		s.Report(finding)
		return
	}
}

// callerSite returns a call of the helper as if it were the sleep, or nil if no loop repeats it.
func (s *site) callerSite(call *ast.CallExpr) *site {
	stmt, alone := s.Parent(call).(*ast.ExprStmt)
	caller := &site{Pass: s.Pass, stmt: stmt, sleep: call, duration: s.duration, fn: s.FuncOf(call)}
	if v := s.LocalOf(s.duration); v != nil && s.fn.ParamIndex(v) >= 0 && s.IsFixed(v) {
		caller.duration = s.Argument(call, s.fn.ParamIndex(v))
	}
	if !alone || !caller.findLoop() {
		return nil
	}
	return caller
}

// mayReturnEarly reports whether a call is in a loop that checks the helper's signal, and loses
// nothing by getting there sooner.
func (s *site) mayReturnEarly(call *ast.CallExpr, choice contexts.Choice) bool {
	caller := s.callerSite(call)
	own, _ := s.StopChecksAround(call)
	if caller == nil || own == nil || choice.Var == nil || !index.IsParameter(choice.Var) {
		return false
	}
	arg, embedded := s.Passed(call, s.fn, choice.Var)
	return s.Unalias(s.PathOf(arg)).Extend(embedded+choice.Signal.Steps) == s.SignalOf(own.Signal) &&
		s.CanWake(proofs.WayOut{At: caller.stmt, Like: own}).Holds()
}
