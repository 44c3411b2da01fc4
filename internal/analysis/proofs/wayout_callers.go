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

	// couldFail says that the function could already give an error from the way out on, and wasCancelled
	// that it already did so on cancellation. hasFailures says that it can give one at all.
	couldFail, wasCancelled, hasFailures bool
	seen                                 map[*index.Func]bool
}

// callersCope answers whether every caller, however far up, stops on the new error, or has nothing left to do.
func (d *departure) callersCope() index.Answer {
	u := &unwinding{departure: d, couldFail: d.canFailWithout(nil), seen: map[*index.Func]bool{}}
	if d.fn.ReturnsError() {
		u.hasFailures = len(d.errorReturns()) > 0
		u.wasCancelled = u.couldFail && d.isBound() && !d.signal.comesBack(d.at, d.loop)
	}
	return u.returnFrom(d.fn, d.signal, false)
}

// returnFrom answers for the callers of fn. reported says that fn, though it has no error result, has dealt with the error.
func (u *unwinding) returnFrom(fn *index.Func, signal stopSignal, reported bool) index.Answer {
	const maxFunctions = 200
	switch {
	case u.seen[fn]:
		return index.Proved()
	case len(u.seen) >= maxFunctions:
		return index.Undecided(fn.Node, "the error goes through too many callers to follow")
	case fn.IsMain() && reported:
		return index.Proved()
	case fn != u.fn && u.isNamedAsCleanup(fn) && u.signal.path.Root != nil && !u.isBound():
		return index.Refuted(fn.Decl.Name, "the loop is itself cleanup, as %s calls it", u.Describe(fn)).Advise(cleanupAdvice)
	}
	u.seen[fn] = true
	calls, handovers, known := u.runnersOf(fn)
	if !fn.ReturnsError() {
		// An unseen caller cannot be counting on a return that never came.
		unseenMatter := u.canFinish() && !reported && fn.Obj != nil && len(u.Callers(fn).Values) == 0
		if len(calls)+len(handovers) == 0 && !(reported && u.couldFail) || unseenMatter && !u.NamedCallersKnown(fn).Holds() {
			return u.goesOn(fn, nil)
		}
	}
	return index.InTurn(func() index.Answer {
		return index.Every(slices.Values(calls), func(call *ast.CallExpr) index.Answer { return u.returnTo(call, fn, signal) })
	}, func() index.Answer {
		return index.Every(slices.Values(handovers), func(use values.Use) index.Answer { return u.returnToLibrary(use, fn, signal, reported) })
	}, func() index.Answer { return known })
}

// runnersOf is InvocationsOf, but takes the callers in other modules on trust.
func (u *unwinding) runnersOf(fn *index.Func) (calls []*ast.CallExpr, handovers []values.Use, known index.Answer) {
	found := u.InvocationsOf(fn)
	if known = found.Seen; known.Holds() || !fn.ReturnsError() {
		return found.Calls, found.Handovers, known
	}
	if known = index.Proved(); fn.Obj != nil {
		known = u.ModuleUsesKnown(fn.Obj)
	}
	for _, value := range u.Callers(fn).Values {
		for _, use := range u.UsesOf(value, values.Query{Everywhere: true}) {
			if use.Kind == values.Opaque {
				known = known.And(u.Unknown(use, u.Describe(fn)))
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
	return index.Refuted(at, "its caller %s has no error result, so returning on cancellation would look like success", u.Describe(fn)).
		Advise("give that one, and return the context's error")
}

// signalAt returns the signal as the code around a call sees it.
func (u *unwinding) signalAt(call *ast.CallExpr, callee *index.Func, signal stopSignal) stopSignal {
	root := signal.path.Root
	for range 4 { // a context that is derived in the callee ends with its parent, at the latest
		definition, _ := u.Definition(root)
		derivation, _ := definition.Value.(*ast.CallExpr)
		if derivation == nil || len(derivation.Args) == 0 || !index.IsContext(u.TypeOf(derivation.Args[0])) || u.mayTimeOut(derivation) {
			break
		}
		signal.path = u.SignalOf(derivation.Args[0])
		root = signal.path.Root
	}
	if root == nil || !index.IsParameter(root) || u.Owner(root) != callee {
		return signal
	}
	arg, embedded := u.Passed(call, callee, root)
	if slices.ContainsFunc(u.Assignments(root), func(each index.Assignment) bool { return u.mayTimeOut(each.Value) }) {
		arg = nil
	}
	if signal.path.Steps == "" {
		signal.path = u.SignalOf(arg)
	} else {
		signal.path = u.Unalias(u.PathOf(arg)).Extend(embedded + signal.path.Steps)
	}
	return signal
}

// mayTimeOut reports whether e makes a context that can end while its parent goes on.
func (u *unwinding) mayTimeOut(e ast.Expr) bool {
	return u.CallTo(e, "context.WithTimeout", "context.WithDeadline", "context.WithTimeoutCause", "context.WithDeadlineCause") != nil
}

func (u *unwinding) returnTo(call *ast.CallExpr, callee *index.Func, signal stopSignal) index.Answer {
	switch {
	case u.FuncOf(call) == nil:
		return index.Undecided(call, "%s runs while its package is initialised", u.Describe(callee))
	case u.HowRun(call) == control.InGoroutine:
		return u.abandonsNoDelivery()
	case u.IsDeferred(call):
		return index.Refuted(call, "the loop is itself cleanup, as a deferred call leads to it").Advise(cleanupAdvice)
	}
	caller := u.departureAt(WayOut{At: call, Signal: u.signalAt(call, callee, signal).path})
	if callee.ReturnsError() {
		return u.stopsOnError(caller, call)
	}
	return u.hasNothingLeft(caller, callee)
}

// hasNothingLeft answers whether the caller of a function with no error result only ends its goroutine afterwards.
func (u *unwinding) hasNothingLeft(caller *departure, callee *index.Func) index.Answer {
	if caller.fn.Sig.Results().Len() > 0 || u.Repeats(caller.at) {
		return u.goesOn(callee, caller.at)
	}
	for _, s := range caller.steps() {
		if _, returns := s.node.(*ast.ReturnStmt); !returns && (u.canFinish() || caller.kindsOf(s.node)&^(effects.Signals|effects.Closes) != 0) {
			return u.goesOn(callee, caller.at)
		}
	}
	return index.InTurn(func() index.Answer { return u.announcesNothing(caller) }, func() index.Answer {
		if answer := u.returnFrom(caller.fn, caller.signal, false); answer.Holds() || len(u.Callers(caller.fn).Calls) > 0 || caller.fn.Decl == nil {
			return answer
		}
		return u.goesOn(callee, caller.at)
	})
}

// announcesNothing answers whether a caller's deferred code tells nobody that work is done, which it may not be.
func (u *unwinding) announcesNothing(caller *departure) index.Answer {
	defers, _ := u.DefersAt(caller.at)
	for _, stmt := range defers {
		for _, e := range caller.effectsOf(stmt) {
			cancels := e.Subject != nil && library.IsCancelFunc(e.Subject.Type())
			if e.Kind.Has(effects.Closes|effects.Sends|effects.Signals) && !cancels && u.canFinish() {
				return awaited(e.Node)
			}
		}
	}
	return index.Proved()
}

// returnToLibrary answers for a call, whose body is out of sight, that fn is given to.
func (u *unwinding) returnToLibrary(use values.Use, fn *index.Func, signal stopSignal, reported bool) index.Answer {
	call := use.Node.(*ast.CallExpr)
	runner := u.Callee(call)
	switch {
	case fn.ReturnsError() && library.ReturnsCallbackError(runner):
		return u.returnTo(call, fn, stopSignal{Analysis: u.Analysis, path: u.signalGiven(call, fn, signal)})
	case fn.ReturnsError() && library.Spawns(runner):
		return u.groupStops(call, signal)
	case fn.ReturnsError() && library.CallsBack(runner):
		return index.Undecided(call, "%s would try again on the context's error", u.CalleeText(call)).
			Advise("have it give up on cancellation first")
	case fn.ReturnsError():
		return index.Proved()
	case library.RepeatsUntilStopped(runner):
		if u.signalGiven(call, fn, signal).Root == nil && !reported {
			return index.Refuted(call, "the wait loop does not end with %s, and would run this again without its pause", u.signal.path).
				Advise("stop both on the same signal")
		}
		return u.abandonsNoDelivery()
	case library.Spawns(runner) && u.canFinish() && !reported:
		return awaited(call)
	case library.RetentionOf(runner) == library.RunsLater:
		return u.abandonsNoDelivery()
	case reported && !library.CallsBack(runner):
		return index.Proved()
	}
	return u.goesOn(fn, call)
}

// signalGiven returns the signal that a call which runs fn is given, if that is the one that fn leaves on.
func (u *unwinding) signalGiven(call *ast.CallExpr, fn *index.Func, signal stopSignal) index.Path {
	for _, arg := range call.Args {
		if signal.is(arg) || fn.ParamIndex(signal.path.Root) >= 0 && index.IsContext(u.TypeOf(arg)) {
			return u.SignalOf(arg)
		}
	}
	return index.Path{}
}

// groupStops answers whether those who wait for a group stop on the error of one of its goroutines.
func (u *unwinding) groupStops(spawn *ast.CallExpr, signal stopSignal) index.Answer {
	answer := index.Undecided(spawn, "who waits for the error of this goroutine cannot be seen")
	if group := u.ReceiverPath(spawn).Last(); group != nil {
		for _, use := range u.Uses(group) {
			if wait := u.MethodAt(u.Whole(use), "Wait"); wait != nil {
				if answer = u.stopsOnError(u.departureAt(WayOut{At: wait, Signal: signal.path}), wait); !answer.Holds() {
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
	switch parent := u.Parent(call).(type) {
	case *ast.ReturnStmt:
		if caller.fn.ReturnsError() && parent.Results[len(parent.Results)-1] == call {
			return u.returnFrom(caller.fn, caller.signal, false)
		}
	case *ast.SendStmt:
		if !u.canFinish() {
			return u.hasNothingLeft(caller, u.fn) // whoever receives this has only ever got errors
		}
	}
	if u.isDropped(call) {
		if answer := u.hasNothingLeft(caller, u.fn); !answer.Holds() {
			return index.Refuted(call, "a caller drops the error, so returning on cancellation would look like success").
				Advise("handle it there first")
		}
		return index.Proved()
	}
	path, answer := u.followError(caller, call)
	return index.InTurn(func() index.Answer { return answer }, func() index.Answer { return u.skipsNothingOwed(caller, path) }, func() index.Answer {
		switch {
		case !path.returns:
			return index.Proved()
		case !caller.fn.ReturnsError() && u.canFinish() && !u.couldFail:
			return u.announcesNothing(caller).And(u.returnFrom(caller.fn, caller.signal, true))
		}
		return u.returnFrom(caller.fn, caller.signal, true)
	})
}

func (u *unwinding) isDropped(call *ast.CallExpr) bool {
	_, alone := u.Parent(call).(*ast.ExprStmt)
	target := u.AssignedTo(call, len(u.Results(call))-1)
	return alone || target != nil && index.IsBlank(target)
}

// dropsNoArgument answers whether the caller has not taken, for this call, work that the loop would still get done.
func (u *unwinding) dropsNoArgument(caller *departure, call *ast.CallExpr) index.Answer {
	if u.isBound() || !slices.ContainsFunc(u.steps(), func(s skippedStep) bool { return s.repeats() && u.acts(s.node) }) {
		return index.Proved()
	}
	for _, arg := range call.Args {
		if v := u.PathOf(arg).Root; v != nil && index.IsLocal(v) && caller.isReceived(v) {
			return index.Refuted(call, "a caller has taken %s for this call, and leaving would drop it", v.Name()).
				Advise("decide what becomes of it on cancellation")
		}
	}
	return index.Proved()
}

// An errorPath is what a caller does once a call has failed.
type errorPath struct {
	nodes   []ast.Node
	returns bool
}

// failing returns the scenario in which a call has failed with the signal's error.
func (u *unwinding) failing(caller *departure, call *ast.CallExpr) control.Scenario {
	failing, ended := u.Failing(call), caller.signal.ended()
	return control.Scenario{Known: failing.Known, Decide: func(e ast.Expr, s control.Scenario) index.Truth {
		if err, isCancellation, matches := caller.signal.classification(e); err != nil && !isCancellation && u.signal.path.Root != nil {
			if u.LocalOf(err) != nil && u.LocalOf(err) == u.ErrorOf(call) && u.IsSet(err, s) == index.Yes {
				return index.TruthOf(!matches)
			}
		}
		// Whether other calls fail too is left open, since the caller must not count on that.
		if caller.signal.isErr(e) {
			return ended.Decide(e, s)
		}
		return failing.Decide(e, s)
	}}
}

// followError walks all that a caller does with the error, and answers whether that is only to give up.
func (u *unwinding) followError(caller *departure, call *ast.CallExpr) (path errorPath, answer index.Answer) {
	answer = index.Proved()
	scenario, ignores := u.failing(caller, call), index.Proved()
	if stmt, ok := u.Visited(call).(*ast.ReturnStmt); ok {
		return errorPath{returns: true}, u.passesErrorOn(caller, stmt, scenario)
	}
	caller.signal.simulate(call, scenario, func(m control.Move, s control.Scenario) bool {
		switch n := caller.nodeOf(m); {
		case !answer.Holds(), u.handlesCancellation(caller, m):
			return false
		case m.Runs(call):
			answer = index.Refuted(call, "a caller tries again, and would spin on the context's error").
				Advise("end that loop on cancellation first")
		case m.Return() != nil:
			path.returns = true
			ignores = ignores.And(u.passesErrorOn(caller, m.Return(), s))
			fallthrough
		case n != nil:
			path.nodes = append(path.nodes, n)
			ignores = ignores.And(u.fitsFailure(caller, call, n))
		}
		return answer.Holds()
	})
	return path, answer.And(ignores)
}

// handlesCancellation reports whether a move leads into the caller's own branch for cancellation.
func (u *unwinding) handlesCancellation(caller *departure, m control.Move) bool {
	if clause := caller.signal.caseIn(m.Select); clause != nil && u.LoopOf(clause) != nil {
		return u.LeavesLoop(clause.Body, u.LoopOf(clause))
	}
	if !m.Taken.Holds {
		return false
	}
	branch, _ := u.Parent(m.Taken.Expr).(*ast.IfStmt)
	if branch == nil || !u.Leaves(branch.Body.List) {
		return false
	}
	if loop := u.LoopOf(branch); loop != nil && !u.LeavesLoop(branch.Body.List, loop) {
		return false
	}
	return index.Some(index.Own[ast.Expr](m.Taken.Expr), func(e ast.Expr) bool {
		err, isCancellation, matches := caller.signal.classification(e)
		_, negated := u.Parent(e).(*ast.UnaryExpr)
		return caller.signal.isErr(e) && err == nil && u.Holds(m.Taken, caller.signal.ended()) == index.Yes ||
			isCancellation && matches && !negated
	})
}

// passesErrorOn answers whether a return on the error's path does not report success.
func (u *unwinding) passesErrorOn(caller *departure, stmt *ast.ReturnStmt, s control.Scenario) index.Answer {
	switch {
	case caller.fn.Sig.Results().Len() == 0, u.Fails(stmt, s) == index.Yes:
	case caller.fn.ReturnsError() && u.wrapsError(stmt, s):
	case !u.canFinish() && u.couldFail:
		// The call has never succeeded, so this is how the caller has always ended.
	default:
		return index.Refuted(stmt, "a caller returns without the error, so cancellation would look like success").
			Advise("handle it there first")
	}
	return index.Proved()
}

// wrapsError matches "return wrap(err)" in the branch for a failure, for any function that cannot be shown to give nil.
func (u *unwinding) wrapsError(stmt *ast.ReturnStmt, s control.Scenario) bool {
	if len(stmt.Results) == 0 {
		return false
	}
	wrapper, ok := stmt.Results[len(stmt.Results)-1].(*ast.CallExpr)
	return ok && u.Called(wrapper) == nil && u.Fails(stmt, s) != index.No &&
		slices.ContainsFunc(wrapper.Args, func(arg ast.Expr) bool { return index.IsError(u.TypeOf(arg)) && u.IsSet(arg, s) == index.Yes })
}

// fitsFailure answers whether it is right for a caller to run n when the call has failed because of cancellation.
func (u *unwinding) fitsFailure(caller *departure, call *ast.CallExpr, n ast.Node) index.Answer {
	onSuccess := u.runsOnSuccess(call, n)
	const releases = effects.Signals | effects.Closes | effects.Waits | effects.Receives
	switch kinds := caller.kindsOf(n); {
	case kinds == 0 && (!onSuccess || !caller.fn.IsMain() || u.IsImplicit(n) || !u.canFinish()):
	case kinds == 0:
		return index.Refuted(n, "a caller goes on to %s in spite of the error", u.Brief(n)).Advise("have it stop on cancellation first")
	case u.wasCancelled && !onSuccess, u.onlyCloses(n), !u.canFinish() && u.couldFail && !u.Repeats(n):
	case !onSuccess && (kinds&^releases == 0 || u.answersRequest(n)):
	case !onSuccess && kinds == effects.Sends && !u.canFinish():
	case onSuccess && caller.fn.ReturnsError() && (kinds&^releases == 0 || kinds == effects.Writes || u.couldFail && u.isOptIn(call, n)):
	case onSuccess:
		return index.Refuted(n, "a caller goes on to %s in spite of the error", u.Brief(n)).Advise("have it stop on cancellation first")
	default:
		return index.Undecided(n, "a caller would take cancellation for a failure, and run %s", u.Brief(n)).
			Advise("have it tell the two apart first")
	}
	return index.Proved()
}

func (u *unwinding) runsOnSuccess(call *ast.CallExpr, n ast.Node) (runs bool) {
	succeeded := control.Scenario{Known: control.Known{}.With(u.ErrorOf(call), index.No)}
	succeeded.Decide = func(e ast.Expr, _ control.Scenario) index.Truth {
		if e == call {
			return index.No
		}
		return index.Unknown
	}
	control.Simulate(u.Control, call, succeeded, func(m control.Move, _ control.Scenario) bool {
		runs = runs || m.Runs(n) || m.Enter != nil && u.nodeOf(m) == n
		return !runs && !m.Runs(call)
	})
	return runs
}

// isOptIn reports whether n runs only if another result of the call asks for it, as in "if modified { save() }".
func (u *unwinding) isOptIn(call *ast.CallExpr, n ast.Node) bool {
	return slices.ContainsFunc(u.Guards(n), func(c control.Condition) bool {
		for i := range len(u.Results(call)) - 1 {
			if v := u.LocalOf(u.AssignedTo(call, i)); v != nil && c.Holds && u.Mentions(c.Expr, v) {
				return true
			}
		}
		return false
	})
}

// onlyCloses reports whether all that n does is to call a value's Close or Stop method.
func (u *unwinding) onlyCloses(n ast.Node) bool {
	return u.actsOnlyBy(n, func(fn *types.Func) bool {
		return fn != nil && fn.Signature().Recv() != nil && library.IsStopMethod(fn.Name())
	})
}

func (u *unwinding) answersRequest(n ast.Node) bool { return u.actsOnlyBy(n, library.AnswersRequest) }

func (u *unwinding) actsOnlyBy(n ast.Node, allowed func(*types.Func) bool) bool {
	return !slices.ContainsFunc(u.effectsOf(n), func(e effects.Effect) bool {
		call, _ := e.Site().(*ast.CallExpr)
		return !e.Kind.Has(harmlessEffects) && (call == nil || !allowed(u.Callee(call)))
	})
}

// skipsNothingOwed answers whether a caller's error path releases what its path for success does.
// That path is taken on trust if the call could already fail. Otherwise it has never run.
func (u *unwinding) skipsNothingOwed(caller *departure, path errorPath) index.Answer {
	if u.hasFailures || !path.returns {
		return index.Proved()
	}
	for _, s := range caller.steps() {
		if s.phase == laterPass || slices.ContainsFunc(path.nodes, func(n ast.Node) bool { return u.Spelling(n) == u.Spelling(s.node) }) {
			continue
		}
		answer := index.InTurn(func() index.Answer {
			for mutex, change := range caller.lockEffects(s.node) {
				if change < 0 && caller.lockState(mutex) > 0 && !slices.ContainsFunc(path.nodes, func(n ast.Node) bool { return caller.lockEffects(n)[mutex] < 0 }) {
					return caller.wouldSkip(s.node)
				}
			}
			return caller.isNotOwed(s)
		}, func() index.Answer { return caller.completesNothing(s) }, func() index.Answer { return caller.dropsNothing(s) })
		if !answer.Holds() {
			answer.Why = "in its caller " + u.Describe(caller.fn) + ", " + answer.Why
			return answer
		}
	}
	return index.Proved()
}
