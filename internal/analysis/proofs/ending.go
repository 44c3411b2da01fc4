package proofs

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// An Ending is a context or stop channel that a rewrite lets end some work.
//
// Any code may chance to run just after a context has ended. The questions here are about code that runs because
// it has: a drain, a deferred flush, a step of shutdown, the next term. Such code is called late.
type Ending struct {
	// Signal is what ends the work. With none, as for a parameter that is yet to be added, any signal may be the one.
	Signal index.Path
	// Start, if set, makes the value that the work serves. Code behind another run of it has another value.
	Start ast.Node
}

// NotLate answers whether n cannot run because of an ending, in its own function or through any caller in sight.
// A No is At the wait, test, cancel or call behind which the signal has ended.
func (a *Analysis) NotLate(n ast.Node, e Ending) index.Answer {
	if end := a.EndBefore(n, e); end != nil {
		return index.Refuted(end, "it can run after %s", a.Brief(end))
	}
	fn := a.FuncOf(n)
	if fn == nil || slices.ContainsFunc(a.startsIn(fn, e), func(start ast.Node) bool { return a.Dominates(start, n) }) {
		return index.Proved()
	}
	type subject struct {
		fn     *index.Func
		ending Ending
	}
	return index.Prove(a.Index, "not called late", subject{fn, e}, func() index.Answer { return a.notCalledLate(fn, e) })
}

func (a *Analysis) notCalledLate(fn *index.Func, e Ending) index.Answer {
	invocations := a.InvocationsOf(fn)
	var sites []ast.Node
	for _, call := range invocations.Calls {
		sites = append(sites, call)
	}
	for _, handover := range invocations.Handovers {
		if call := a.CallTo(handover.Node.(*ast.CallExpr), "context.AfterFunc"); call != nil &&
			a.mayEndWith(call.Args[0], e) {
			return index.Refuted(call, "it runs once %s has ended", a.Brief(call.Args[0]))
		}
		sites = append(sites, handover.Node)
	}
	if len(sites) == 0 && fn.Decl == nil {
		sites = append(sites, fn.Node)
	}
	return index.Every(slices.Values(sites), func(site ast.Node) index.Answer { return a.NotLate(site, e) })
}

// UnusedAfterEnd answers whether none of a value's uses is late. needs picks those that rely on the work; it is
// asked about every use, and whether one that Escapes matters is for the caller to judge. what names the value.
func (a *Analysis) UnusedAfterEnd(uses []values.Use, e Ending, what string, needs func(values.Use) bool) index.Answer {
	for _, u := range uses {
		if !needs(u) {
			continue
		}
		if answer := a.NotLate(u.Node, e); !answer.Holds() {
			return index.Refuted(u.Node, "%s is still used after %s", what, a.Brief(answer.At))
		}
	}
	return index.Proved()
}

// EndBefore returns the code of n's own function behind which n is late, or nil. Its callers are left to NotLate.
func (a *Analysis) EndBefore(n ast.Node, e Ending) ast.Node {
	fn := a.FuncOf(n)
	if fn == nil {
		return nil
	}
	call, _ := n.(*ast.CallExpr)
	if selector, ok := n.(*ast.SelectorExpr); ok {
		call = a.CallOf(selector)
	}
	deferred := call != nil && a.HowRun(call) == control.Deferred
	for candidate := range index.OwnIn[ast.Expr](fn) {
		if !mayBeEnd(candidate) || index.Contains(candidate, n) && !a.Repeats(n) {
			continue
		}
		// Order comes first, since judging a call means reading its callees.
		atReturn := deferred && a.CanFollow(call, candidate)
		if !atReturn && (a.isPutOff(candidate) || !a.CanFollow(candidate, n) || a.startsBetween(candidate, n, e)) {
			continue
		}
		if end, ok := a.endAt(candidate, e); ok && (atReturn || a.leadsTo(end, n, e)) {
			return candidate
		}
	}
	return nil
}

func (a *Analysis) isPutOff(e ast.Expr) bool {
	call, ok := e.(*ast.CallExpr)
	return ok && a.HowRun(call) != control.AtOnce
}

// startsBetween reports whether the value is made anew on the way to n, but not on the way to first.
func (a *Analysis) startsBetween(first, n ast.Node, e Ending) bool {
	return slices.ContainsFunc(a.startsIn(a.FuncOf(n), e), func(start ast.Node) bool {
		return !index.Contains(start, first) && a.Dominates(start, n) && !a.CanFollow(start, first)
	})
}

// leadsTo reports whether n can run behind an end, with the value that the work served.
func (a *Analysis) leadsTo(end end, n ast.Node, e Ending) (leads bool) {
	if loop := a.LoopOf(end.node); end.incidental && loop != nil && index.Contains(loop, n) || a.isNextStep(end, n, e) {
		return false
	}
	if a.Visited(n) == a.Visited(end.node) && !index.Contains(end.node, n) &&
		!index.Contains(n, end.node) && a.Dominates(end.node, n) {
		return true
	}
	starts := a.startsIn(a.FuncOf(n), e)
	control.Simulate(a.Control, end.node, end.scenario, func(m control.Move, _ control.Scenario) bool {
		if slices.ContainsFunc(starts, m.Runs) {
			return false
		}
		leads = leads || m.Runs(n) || m.Enter == n || m.Exhausted != nil && m.Exhausted == n ||
			m.Select != nil && m.Select == n
		return !leads
	})
	return leads
}

// isNextStep reports whether n is a call that follows another in the ordinary course of things, and is given
// the signal too. It does the same whether that has ended during the earlier step or just after it.
func (a *Analysis) isNextStep(end end, n ast.Node, e Ending) bool {
	call, ok := n.(*ast.CallExpr)
	earlier, _ := end.node.(*ast.CallExpr)
	if !ok || earlier == nil || !end.incidental && (len(a.Callees(earlier)) == 0 || a.WaitsForEnd(earlier)) {
		return false
	}
	return a.isTold(call, e) && !slices.ContainsFunc(a.Guards(n), func(guard control.Condition) bool {
		return a.Dominates(end.node, guard.Expr) && a.Holds(guard, end.scenario) == index.Yes
	})
}

// startsIn lists the ending's Start, and the calls that lead to it, in one function.
func (a *Analysis) startsIn(fn *index.Func, e Ending) []ast.Node {
	if e.Start == nil {
		return nil
	}
	if a.FuncOf(e.Start) == fn {
		return []ast.Node{e.Start}
	}
	if index.Contains(a.outermost(e.Start), fn.Node) && !index.Contains(fn.Node, e.Start) {
		return nil
	}
	return index.Memo(a.Index, "starts", e.Start, func() map[*index.Func][]ast.Node {
		const maxCalls = 3
		starts := map[*index.Func][]ast.Node{}
		level := []ast.Node{e.Start}
		for range maxCalls {
			var next []ast.Node
			for _, start := range level {
				if maker := a.FuncOf(start); maker != nil && a.FirstUse(start) == nil {
					for _, call := range a.Callers(maker).Calls {
						starts[a.FuncOf(call)], next = append(starts[a.FuncOf(call)], call), append(next, call)
					}
				}
			}
			level = next
		}
		return starts
	})[fn]
}

// outermost returns the declaration that n lies in.
func (a *Analysis) outermost(n ast.Node) ast.Node {
	for parent, child := range a.Ancestors(n) {
		if _, isFile := parent.(*ast.File); isFile {
			return child
		}
	}
	return n
}
