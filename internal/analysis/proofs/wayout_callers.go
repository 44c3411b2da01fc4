package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// An unwinding follows a new return up through all the callers in sight.
type unwinding struct {
	*departure

	// couldFail says that the function could already give an error from the way out on, failedAnyway that cancellation
	// led to one in the end, and wasCancelled that it did so at once. hasFailures says that it can give one at all.
	couldFail, failedAnyway, wasCancelled, hasFailures bool

	seen map[*index.Func]bool
	// unwound has the functions that have been left on the way to the one at hand.
	unwound []*departure
}

// callersCope answers whether every caller, however far up, stops on the new error, or has nothing left to do.
func (d *departure) callersCope() index.Answer {
	u := &unwinding{departure: d, couldFail: d.canFailWithout(nil), seen: map[*index.Func]bool{}}
	if d.fn.ReturnsError() {
		u.hasFailures = len(d.errorReturns()) > 0
		u.failedAnyway = u.couldFail && d.isBound()
		u.wasCancelled = u.failedAnyway && !d.signal.comesBack(d.at, d.loop)
	}
	return u.returnFrom(d, false)
}

// returnFrom answers for the callers of a function that is being left.
// reported says that it has dealt with the error, if it has no error result.
func (u *unwinding) returnFrom(left *departure, reported bool) index.Answer {
	const maxFunctions = 200
	fn := left.fn
	switch {
	case u.seen[fn]:
		return index.Proved()
	case len(u.seen) >= maxFunctions:
		return index.Undecided(fn.Node, "the error goes through too many callers to follow")
	case reported && (fn.IsMain() || library.IsHTTPHandler(fn.Sig)):
		return index.Proved()
	case fn != u.fn && u.isNamedAsCleanup(fn) && u.signal.path.Root != nil && !u.isBound():
		return index.Refuted(fn.Decl.Name, "the loop is itself cleanup, as %s calls it", u.a.Describe(fn)).
			Advise(cleanupAdvice)
	}
	if answer := left.defersNoUndoing(); fn.ReturnsError() && !u.wasCancelled &&
		u.signal.path.Root != nil && !answer.Holds() {
		return answer
	}
	u.seen[fn], u.unwound = true, append(u.unwound, left)
	defer func() { u.unwound = u.unwound[:len(u.unwound)-1] }()
	calls, handovers, known := u.runnersOf(fn)
	if !fn.ReturnsError() {
		// An unseen caller cannot be counting on a return that never came.
		unseenMatter := u.canFinish() && !reported && fn.Obj != nil && len(u.a.Callers(fn).Values) == 0
		if len(calls)+len(handovers) == 0 && (!reported || !u.couldFail) ||
			unseenMatter && !u.a.NamedCallersKnown(fn).Holds() {
			return u.goesOn(fn, nil)
		}
	}
	return index.InTurn(func() index.Answer {
		return index.Every(slices.Values(calls), func(call *ast.CallExpr) index.Answer {
			return u.returnTo(call, fn, left.signal)
		})
	}, func() index.Answer {
		return index.Every(slices.Values(handovers), func(use values.Use) index.Answer {
			return u.returnToLibrary(use, fn, left.signal, reported)
		})
	}, func() index.Answer { return known })
}

// runnersOf is InvocationsOf, but takes the callers in other modules on trust.
func (u *unwinding) runnersOf(fn *index.Func) (calls []*ast.CallExpr, handovers []values.Use, known index.Answer) {
	found := u.a.InvocationsOf(fn)
	if known = found.Seen; known.Holds() || !fn.ReturnsError() {
		return found.Calls, found.Handovers, known
	}
	if known = index.Proved(); fn.Obj != nil {
		known = u.a.ModuleUsesKnown(fn.Obj)
	}
	for _, value := range u.a.Callers(fn).Values {
		for _, use := range u.a.UsesOf(value, values.Query{Everywhere: true}) {
			if use.Kind == values.Opaque {
				known = known.And(u.a.Unknown(use, u.a.Describe(fn)))
			}
		}
	}
	return found.Calls, found.Handovers, known
}

func (u *unwinding) goesOn(fn *index.Func, at ast.Node) index.Answer {
	if fn == u.fn {
		return looksLikeSuccess(at)
	}
	if at == nil {
		at = fn.Type
	}
	return index.Refuted(at, "its caller %s has no error result, so returning early would look like success",
		u.a.Describe(fn)).
		Advise("give that one, and return the context's error")
}

// signalAt returns the signal as the code around a call sees it.
func (u *unwinding) signalAt(call *ast.CallExpr, callee *index.Func, signal stopSignal) stopSignal {
	root := signal.path.Root
	for range 4 { // a context that is derived in the callee ends with its parent, at the latest
		definition, _ := u.a.Definition(root)
		derivation, _ := definition.Value.(*ast.CallExpr)
		if derivation == nil || len(derivation.Args) == 0 || !index.IsContext(u.a.TypeOf(derivation.Args[0])) ||
			u.mayTimeOut(derivation) {
			break
		}
		signal.path = u.a.SignalOf(derivation.Args[0])
		root = signal.path.Root
	}
	if root == nil || !index.IsParameter(root) || u.a.Owner(root) != callee {
		return signal
	}
	arg, embedded := u.a.Passed(call, callee, root)
	if slices.ContainsFunc(u.a.Assignments(root), func(each index.Assignment) bool { return u.mayTimeOut(each.Value) }) {
		arg = nil
	}
	if signal.path.Steps == "" {
		signal.path = u.a.SignalOf(arg)
	} else {
		signal.path = u.a.Unalias(u.a.PathOf(arg)).Extend(embedded + signal.path.Steps)
	}
	return signal
}

// mayTimeOut reports whether e makes a context that can end while its parent goes on.
func (u *unwinding) mayTimeOut(e ast.Expr) bool {
	return u.a.CallTo(e, "context.WithTimeout", "context.WithDeadline", "context.WithTimeoutCause",
		"context.WithDeadlineCause") != nil
}

func (u *unwinding) returnTo(call *ast.CallExpr, callee *index.Func, signal stopSignal) index.Answer {
	switch {
	case u.a.FuncOf(call) == nil:
		return index.Undecided(call, "%s runs while its package is initialised", u.a.Describe(callee))
	case u.a.HowRun(call) == control.InGoroutine:
		return u.endsUnnoticed()
	case u.a.IsDeferred(call) && u.signal.path.Root == nil:
		return index.Refuted(call, "a deferred call leads to it, which has no caller to tell")
	case u.a.IsDeferred(call):
		return index.Refuted(call, "the loop is itself cleanup, as a deferred call leads to it").Advise(cleanupAdvice)
	}
	caller := u.a.departureAt(WayOut{At: call, Signal: u.signalAt(call, callee, signal).path})
	if answer := u.followsNoMainWork(caller); !answer.Holds() {
		return answer
	}
	if callee.ReturnsError() {
		return u.stopsOnError(caller, call)
	}
	return u.hasNothingLeft(caller, callee)
}

// hasNothingLeft answers whether the caller of a function with no error result only ends its goroutine afterwards.
func (u *unwinding) hasNothingLeft(caller *departure, callee *index.Func) index.Answer {
	if caller.fn.Sig.Results().Len() > 0 || u.a.Repeats(caller.at) {
		return u.goesOn(callee, caller.at)
	}
	for _, s := range caller.steps() {
		if _, returns := s.node.(*ast.ReturnStmt); !returns &&
			(u.canFinish() || caller.kindsOf(s.node)&^(effects.Signals|effects.Closes) != 0) {
			return u.goesOn(callee, caller.at)
		}
	}
	if caller.fn.Decl != nil && len(u.a.Callers(caller.fn).Calls)+len(u.a.Callers(caller.fn).Values) == 0 {
		return u.goesOn(callee, caller.at)
	}
	return u.returnFrom(caller, false)
}

// endsUnnoticed answers whether the goroutine may end with its work undone, and no error to say so.
func (u *unwinding) endsUnnoticed() index.Answer {
	if answer := u.abandonsNoDelivery(); !answer.Holds() || !u.canFinish() || u.laterCheck() != nil {
		return answer
	}
	return index.Every(slices.Values(u.unwound), func(left *departure) index.Answer {
		defers, _ := u.a.DefersAt(left.at)
		return index.Every(slices.Values(defers), func(stmt *ast.DeferStmt) index.Answer {
			if left.isTidying(stmt) || u.couldFail && left.fn.ResultIndex(u.errorReadBy(stmt)) >= 0 {
				return index.Proved()
			}
			return awaited(stmt)
		})
	})
}

// errorReadBy returns an error variable that a deferred closure looks at, or nil.
func (u *unwinding) errorReadBy(stmt *ast.DeferStmt) *types.Var {
	for id := range index.All[*ast.Ident](stmt) {
		if v := u.a.LocalOf(id); v != nil && index.IsError(v.Type()) && !index.DeclaredIn(v, stmt) {
			return v
		}
	}
	return nil
}

// returnToLibrary answers for a call, whose body is out of sight, that fn is given to.
func (u *unwinding) returnToLibrary(use values.Use, fn *index.Func, signal stopSignal, reported bool) index.Answer {
	call := use.Node.(*ast.CallExpr)
	runner := u.a.Callee(call)
	switch {
	case fn.ReturnsError() && library.ReturnsCallbackError(runner):
		return u.returnTo(call, fn, stopSignal{a: u.a, path: u.signalGiven(call, fn, signal)})
	case fn.ReturnsError() && library.Spawns(runner):
		return u.groupStops(call, signal)
	case fn.ReturnsError() && library.CallsBack(runner):
		return index.Undecided(call, "%s would try again on the new error", u.a.CalleeText(call)).
			Advise("have it give up on cancellation first")
	case fn.ReturnsError():
		return index.Proved()
	case library.RepeatsUntilStopped(runner):
		if u.signalGiven(call, fn, signal).Root == nil && !reported {
			return index.Refuted(call, "the wait loop does not end with %s, and would run this again without its pause",
				u.signal.path).
				Advise("stop both on the same signal")
		}
		return u.endsUnnoticed()
	case library.Spawns(runner) && u.canFinish() && !reported:
		return awaited(call)
	case library.RetentionOf(runner) == library.RunsLater:
		return u.endsUnnoticed()
	case reported && !library.CallsBack(runner):
		return index.Proved()
	}
	return u.goesOn(fn, call)
}

// signalGiven returns the signal that a call which runs fn is given, if that is the one that fn leaves on.
func (u *unwinding) signalGiven(call *ast.CallExpr, fn *index.Func, signal stopSignal) index.Path {
	for _, arg := range call.Args {
		if signal.is(arg) || fn.ParamIndex(signal.path.Root) >= 0 && index.IsContext(u.a.TypeOf(arg)) {
			return u.a.SignalOf(arg)
		}
	}
	return index.Path{}
}

// groupStops answers whether those who wait for a group stop on the error of one of its goroutines.
func (u *unwinding) groupStops(spawn *ast.CallExpr, signal stopSignal) index.Answer {
	answer := index.Undecided(spawn, "who waits for the error of this goroutine cannot be seen")
	if group := u.a.ReceiverPath(spawn).Last(); group != nil {
		for _, use := range u.a.Uses(group) {
			if wait := u.a.MethodAt(u.a.Whole(use), "Wait"); wait != nil {
				if answer = u.stopsOnError(u.a.departureAt(WayOut{At: wait, Signal: signal.path}), wait); !answer.Holds() {
					return answer
				}
			}
		}
	}
	if !u.canFinish() {
		return index.Proved()
	}
	return answer
}

// stopsOnError answers whether a caller gives up when a call fails with the new error.
func (u *unwinding) stopsOnError(caller *departure, call *ast.CallExpr) index.Answer {
	if answer := u.dropsNoArgument(caller, call); !answer.Holds() {
		return answer
	}
	for other := range index.Own[*ast.CallExpr](u.a.Visited(call)) {
		if !index.Contains(other, call) && !index.Contains(call, other) && caller.acts(other) {
			return u.goesOnTo(other)
		}
	}
	switch parent := u.a.Parent(call).(type) {
	case *ast.ReturnStmt:
		if caller.fn.ReturnsError() && parent.Results[len(parent.Results)-1] == call {
			return u.returnFrom(caller, false)
		}
	case *ast.SendStmt:
		if !u.canFinish() {
			return u.hasNothingLeft(caller, u.fn) // whoever receives this has only ever got errors
		}
	}
	if u.isDropped(call) {
		if answer := u.hasNothingLeft(caller, u.fn); !answer.Holds() {
			return index.Refuted(call, "a caller drops the error, so returning early would look like success").
				Advise("handle it there first")
		}
		return index.Proved()
	}
	path, answer := u.followError(caller, call)
	return index.InTurn(
		func() index.Answer { return answer },
		func() index.Answer { return u.skipsNothingOwed(caller, path) },
		func() index.Answer {
			if !path.returns {
				return index.Proved()
			}
			return u.returnFrom(caller, true)
		},
	)
}

func (u *unwinding) isDropped(call *ast.CallExpr) bool {
	_, alone := u.a.Parent(call).(*ast.ExprStmt)
	target := u.a.AssignedTo(call, len(u.a.Results(call))-1)
	return alone || target != nil && index.IsBlank(target)
}

// dropsNoArgument answers whether the caller has not taken, for this call, work that the loop would still get done.
func (u *unwinding) dropsNoArgument(caller *departure, call *ast.CallExpr) index.Answer {
	if u.isBound() || !slices.ContainsFunc(u.steps(), func(s skippedStep) bool { return s.repeats() && u.acts(s.node) }) {
		return index.Proved()
	}
	for e := range index.All[ast.Expr](call) {
		inner, _ := e.(*ast.CallExpr)
		v := u.a.LocalOf(e)
		if v != nil && !index.DeclaredIn(v, call) && caller.isTaken(v) ||
			inner != nil && inner != call && u.a.FuncOf(inner) == caller.fn &&
				isWork(u.a.TypeOf(inner)) && caller.takes(inner) {
			return index.Refuted(call, "a caller has taken %s for this call, and leaving would drop it", u.a.Brief(e)).
				Advise("decide what becomes of it on cancellation")
		}
	}
	return index.Proved()
}
