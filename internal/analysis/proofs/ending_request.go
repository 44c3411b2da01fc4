package proofs

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// maxReports is the number of error returns after which code need no longer be harmless, only neither crash nor spin.
const maxReports = 3

// RequestCanFail is proof 2 for one call, or one wait on Done: it answers whether that may be cut short when a signal
// ends. What follows, here and in callers, neither goes on as if it had worked, nor crashes, nor tries for ever.
func (a *Analysis) RequestCanFail(request ast.Expr, signal index.Path) index.Answer {
	call, isCall := request.(*ast.CallExpr)
	after := a.newAftermath(Ending{Signal: signal}, "the context ends", nil)
	after.startUp, after.cancelled, after.request = true, true, true
	r := resumption{from: request, failed: true, expected: true}
	if !isCall {
		return a.failsOnDone(request)
	}
	if a.HowRun(call) != control.AtOnce {
		return index.Undecided(call, "what becomes of a failure of %s cannot be told", a.CalleeText(call))
	}
	after.what = a.CalleeText(call) + " is cancelled"
	switch results := a.Results(call); {
	case len(results) == 1 && index.Method(results[0], "Err") != nil:
		return index.Proved() // the calls that take its error out are requests too
	case len(results) == 0 || len(results) > maxResults || !index.IsError(results[len(results)-1]):
		r.failed, r.expected = false, len(results) > 0
	case slices.ContainsFunc(a.Callees(call), a.succeedsOnDone):
		r.failed = false
	default:
		r.outcome[len(results)-1] = index.Yes
	}
	after.follow(r)
	return after.answer
}

// failsOnDone answers whether a function gives up with an error once a receive from Done is over.
func (a *Analysis) failsOnDone(receive ast.Expr) index.Answer {
	if !a.FuncOf(receive).ReturnsError() || a.returnBehind(end{node: receive, scenario: a.anyEnded()}) != returnsError {
		return index.Refuted(receive, "the code takes the end of this context for its own timeout, and goes on").
			Advise("make it tell cancellation apart, and run fixlife again")
	}
	return index.Proved()
}

// succeedsOnDone reports whether a function can return nil because its context has ended.
func (a *Analysis) succeedsOnDone(fn *index.Func) bool {
	return index.Some(index.OwnIn[*ast.UnaryExpr](fn), func(receive *ast.UnaryExpr) bool {
		return a.DoneOf(receive.X) != nil && a.returnBehind(end{node: receive, scenario: a.anyEnded()}) == returnsAsUsual
	})
}

func (a *Analysis) anyEnded() control.Scenario {
	return control.Scenario{Decide: func(e ast.Expr, _ control.Scenario) index.Truth {
		if a.CallTo(e, "context.Context.Err", "context.Cause") != nil {
			return index.Yes
		}
		return index.Unknown
	}}
}

// decideCancelled says what a test of an error's kind gives, where that error is a context's own.
func (a *Analysis) decideCancelled(e ast.Expr, s control.Scenario) index.Truth {
	isSentinel := func(e ast.Expr) bool {
		v := a.VarOf(e)
		return v != nil && !index.IsLocal(v) && !v.IsField() && index.IsError(v.Type()) && !library.IsCancellationError(v)
	}
	if x, y, equal := (control.Condition{Expr: e, Holds: true}).Comparison(); x != nil &&
		isSentinel(y) && a.LocalOf(x) != nil &&
		a.IsSet(x, s) == index.Yes {
		return index.TruthOf(!equal)
	}
	call, ok := e.(*ast.CallExpr)
	if !ok || len(call.Args) == 0 || !index.IsError(a.TypeOf(call.Args[0])) || a.IsSet(call.Args[0], s) != index.Yes {
		return index.Unknown
	}
	switch fn := a.Callee(call); {
	case library.PassesOnFailure(fn):
		return index.Yes
	case library.ClassifiesError(fn) && (len(call.Args) == 1 || isSentinel(call.Args[1])):
		return index.No
	}
	return index.Unknown
}

// cancelling returns the scenario in which a call has just failed because its context has ended.
func (a *Analysis) cancelling(call *ast.CallExpr) control.Scenario {
	failing := a.Failing(call)
	return control.Scenario{Known: failing.Known, Decide: func(e ast.Expr, s control.Scenario) index.Truth {
		if e == call {
			return failing.Decide(e, s)
		}
		return a.decideCancelled(e, s)
	}}
}

// copesAlready reports whether the callers of a function that has just failed need no look,
// since it can fail on the same signal as it is.
func (p *path) copesAlready(fn *index.Func) bool {
	return index.Some(index.OwnIn[*ast.CallExpr](fn), func(call *ast.CallExpr) bool {
		failure := p.a.FailureBranch(call)
		if call == p.from || failure == nil || len(failure.List) == 0 || !p.a.isTold(call, p.ending) {
			return false
		}
		stmt, returns := failure.List[len(failure.List)-1].(*ast.ReturnStmt)
		return returns && p.a.IsFailure(stmt) && p.a.conductOf(call).Waits
	})
}

// takesFromQueue reports whether a function handles one item of a work queue, which is retried or shut down with it.
func (a *Analysis) takesFromQueue(fn *index.Func) bool {
	return index.Some(index.Own[*ast.CallExpr](a.outermost(fn.Node)), func(call *ast.CallExpr) bool {
		return a.MethodCall(call, "Get") != nil && library.IsWorkQueue(a.TypeOf(a.Receiver(call)))
	})
}

// conductOf says what a call does with the context that it is given, if any.
func (a *Analysis) conductOf(call *ast.CallExpr) contexts.Conduct {
	if arg := a.StopArgument(call); arg != nil {
		return a.ConductOf(call, arg)
	}
	return contexts.Conduct{}
}

// RepeatsUntilEnd reports whether n is a step of a loop that goes round until a signal ends.
func (a *Analysis) RepeatsUntilEnd(n ast.Node, signal index.Path) bool {
	return a.loopUntil(n, Ending{Signal: signal}) != nil
}

func (a *Analysis) loopUntil(n ast.Node, e Ending) ast.Node {
	for loop := a.LoopOf(n); loop != nil; loop = a.LoopOf(loop) {
		if a.isBounded(loop) {
			continue
		}
		if index.Some(index.Own[*ast.SelectStmt](loop), func(choice *ast.SelectStmt) bool {
			return a.endedArm(choice, e) != nil
		}) ||
			index.Some(index.Own[*ast.CallExpr](loop), func(call *ast.CallExpr) bool {
				return a.tellsOfEnd(call, e) != index.Unknown
			}) {
			return loop
		}
	}
	if fn := a.FuncOf(n); fn != nil {
		if call, ok := a.Parent(fn.Node).(*ast.CallExpr); ok &&
			library.RepeatsUntilStopped(a.Callee(call)) && a.isTold(call, e) {
			return fn.Node
		}
	}
	return nil
}

// WorkCanEndWith is proof 2 for long-lived work that ends with a context already: it answers whether the work that a
// call starts may end with that context's child too.
func (a *Analysis) WorkCanEndWith(start *ast.CallExpr, child *contexts.Child) index.Answer {
	const harmless = effects.Quiet | effects.Writes | effects.Locks | effects.Unlocks | effects.Signals | effects.Closes | effects.Waits
	for _, cancel := range child.Cancels {
		for e := range a.Effects(a.DeclOf(cancel).Body) {
			if !e.Kind.Has(harmless) && (e.Deferred || a.CanFollow(cancel, e.Site())) {
				return index.Undecided(e.Site(), "%s runs after %s, and may still need the work",
					a.Brief(e.Site()), a.Brief(cancel))
			}
		}
	}
	if kind := library.WatchCallOf(a.Index, start, nil); kind == library.StartsInformer || kind == library.RunsInformer {
		signal := a.PathOf(child.Holder)
		return a.runsOnce(start, signal, a.informerOf(start))
	}
	if a.WorkOf(start) == nil {
		return index.Proved()
	}
	return index.Every(a.Effects(a.WorkOf(start).Body), func(e effects.Effect) index.Answer {
		if !e.Kind.Has(effects.Sends|effects.Receives) || e.Subject == nil ||
			index.IsLocal(e.Subject) && e.Frame != nil ||
			index.IsContext(e.Subject.Type()) || a.farEndCanLeave(e) {
			return index.Proved()
		}
		return index.Refuted(e.Node, "other code talks to it over %s, and would block once it had stopped",
			e.Subject.Name())
	})
}
