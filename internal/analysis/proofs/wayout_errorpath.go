package proofs

import (
	"go/ast"
	"slices"
	"time"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// An errorPath is what a caller does once a call has failed.
type errorPath struct {
	nodes   []ast.Node
	returns bool
}

// failing returns the scenario in which a call has failed with the signal's error.
func (u *unwinding) failing(caller *departure, call *ast.CallExpr) control.Scenario {
	failing, ended := u.a.Failing(call), caller.signal.ended()
	return control.Scenario{Known: failing.Known, Decide: func(e ast.Expr, s control.Scenario) index.Truth {
		if err, isCancellation, matches := caller.signal.classification(e); err != nil &&
			!isCancellation && u.signal.path.Root != nil {
			if u.a.LocalOf(err) != nil && u.a.LocalOf(err) == u.a.ErrorOf(call) && u.a.IsSet(err, s) == index.Yes {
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
	if outer, ok := u.a.Parent(call).(*ast.CallExpr); ok {
		if answer := u.exitsInOrder(call, outer); !answer.Holds() {
			return path, answer
		}
	}
	if stmt, ok := u.a.Visited(call).(*ast.ReturnStmt); ok {
		return errorPath{returns: true}, u.passesErrorOn(caller, stmt, scenario)
	}
	caller.signal.simulate(call, scenario, func(m control.Move, s control.Scenario) bool {
		switch n := caller.nodeOf(m); {
		case !answer.Holds(), u.handlesCancellation(caller, m):
			return false
		case u.hung && m.Select != nil && caller.loop != nil && index.Contains(caller.loop, m.Select) &&
			m.Select == index.LoopBody(caller.loop).List[0]:
			return false // it waits for its next event
		case u.triesAgain(m, call) && u.failedAnyway && u.pausesBeforeRetry(call):
			return false // as it did before, once the attempts had run out
		case u.triesAgain(m, call):
			answer = index.Refuted(call, "a caller tries again, and would spin on the new error").
				Advise("end that loop on cancellation first")
		case m.Return() != nil:
			path.returns = true
			ignores = ignores.And(u.passesErrorOn(caller, m.Return(), s))
			fallthrough
		case n != nil:
			path.nodes = append(path.nodes, n)
			ignores = ignores.And(u.fitsFailure(caller, call, n)).And(u.exitsInOrder(call, n))
		}
		return answer.Holds()
	})
	return path, answer.And(ignores)
}

// triesAgain reports whether a move makes a call, or makes it anew in the header of the loop that it starts.
func (u *unwinding) triesAgain(m control.Move, call *ast.CallExpr) bool {
	loop, ok := u.a.Parent(u.a.Visited(call)).(*ast.ForStmt)
	return m.Runs(call) || ok && m.Node == loop.Post && u.a.attemptsInHeader(loop)
}

// pausesBeforeRetry reports whether every way from a call to its next try waits for a second or more.
func (u *unwinding) pausesBeforeRetry(call *ast.CallExpr) bool {
	return !u.a.Reaches(call, func(m control.Move) bool { return u.triesAgain(m, call) }, func(m control.Move) bool {
		stmt, _ := m.Node.(ast.Stmt)
		sleep := index.CallStatement(stmt)
		if sleep == nil || u.a.CalleeName(sleep) != "time.Sleep" {
			return false
		}
		pause, known := u.a.Duration(sleep.Args[0])
		return known && pause >= time.Second
	})
}

// handlesCancellation reports whether a move leads into the caller's own branch for cancellation.
func (u *unwinding) handlesCancellation(caller *departure, m control.Move) bool {
	if clause := caller.signal.caseIn(m.Select); clause != nil && u.a.LoopOf(clause) != nil {
		return u.a.LeavesLoop(clause.Body, u.a.LoopOf(clause))
	}
	if !m.Taken.Holds {
		return false
	}
	branch, _ := u.a.Parent(m.Taken.Expr).(*ast.IfStmt)
	if branch == nil || !u.a.Leaves(branch.Body.List) {
		return false
	}
	if loop := u.a.LoopOf(branch); loop != nil && !u.a.LeavesLoop(branch.Body.List, loop) {
		return false
	}
	return index.Some(index.Own[ast.Expr](m.Taken.Expr), func(e ast.Expr) bool {
		err, isCancellation, matches := caller.signal.classification(e)
		_, negated := u.a.Parent(e).(*ast.UnaryExpr)
		return caller.signal.isErr(e) && err == nil && u.a.Holds(m.Taken, caller.signal.ended()) == index.Yes ||
			isCancellation && matches && !negated
	})
}

// passesErrorOn answers whether a return on the error's path does not report success.
func (u *unwinding) passesErrorOn(caller *departure, stmt *ast.ReturnStmt, s control.Scenario) index.Answer {
	switch {
	case caller.fn.Sig.Results().Len() == 0, u.a.Fails(stmt, s) == index.Yes:
	case caller.fn.ReturnsError() && u.wrapsError(stmt, s):
	case !u.canFinish() && u.couldFail:
		// The call has never succeeded, so this is how the caller has always ended.
	default:
		return index.Refuted(stmt, "a caller returns without the error, so giving up would look like success").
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
	return ok && u.a.Called(wrapper) == nil && u.a.Fails(stmt, s) != index.No &&
		slices.ContainsFunc(wrapper.Args, func(arg ast.Expr) bool {
			return index.IsError(u.a.TypeOf(arg)) && u.a.IsSet(arg, s) == index.Yes
		})
}

// fitsFailure answers whether it is right for a caller to run n when the call has failed because of cancellation.
func (u *unwinding) fitsFailure(caller *departure, call *ast.CallExpr, n ast.Node) index.Answer {
	onSuccess := u.runsOnSuccess(call, n)
	_, isTest := n.(ast.Expr)
	switch kinds := caller.kindsOf(n); {
	case kinds == 0 && (!onSuccess || !caller.fn.IsMain() || u.a.IsImplicit(n) || !u.canFinish() || isTest):
	case kinds == 0:
		return u.goesOnTo(n)
	case u.failedAnyway && !onSuccess, caller.onlyCloses(n), !u.canFinish() && u.couldFail && !u.a.Repeats(n):
	case !onSuccess && (kinds&^releasingEffects == 0 || caller.actsOnlyBy(n, library.AnswersRequest)):
	case !onSuccess && kinds == effects.Sends && !u.canFinish():
	case onSuccess && caller.fn.ReturnsError() &&
		(kinds&^releasingEffects == 0 || kinds == effects.Writes || u.couldFail && u.isOptIn(call, n)):
	case onSuccess:
		return u.goesOnTo(n)
	default:
		return index.Undecided(n, "a caller would take %s, and run %s", u.mistake(), u.a.Brief(n)).
			Advise("have it tell the two apart first")
	}
	return index.Proved()
}

// exitsInOrder answers whether n, if it ends the process over the new error, cuts no orderly shutdown short.
func (u *unwinding) exitsInOrder(call *ast.CallExpr, n ast.Node) index.Answer {
	handsOn := index.Contains(n, call) || u.a.ErrorOf(call) != nil && u.a.Mentions(n, u.a.ErrorOf(call))
	if u.wasCancelled || u.signal.path.Root == nil && !u.hung || !handsOn && u.runsOnSuccess(call, n) {
		return index.Proved()
	}
	const advice = "have it tell cancellation from a failure first"
	for _, e := range u.effectsOf(n) {
		exit, _ := e.Node.(*ast.CallExpr)
		if e.Kind != effects.Exits || exit == nil || e.Frame.Entered(u.a.Called(call)) || u.a.isAssertion(e, 2) {
			continue
		}
		if name := u.a.ObjectOf(exit.Fun); name != nil && library.IsPanicName(name.Name()) {
			return index.Refuted(e.Site(), "a caller would panic on the new error").Advise(advice)
		}
		if skipped := u.cutShortBy(n, map[*index.Func]bool{}); skipped != "" {
			return index.Refuted(e.Site(), "a caller would exit on the new error, and skip %s", skipped).Advise(advice)
		}
	}
	return index.Proved()
}

// cutShortBy says what an exit at n would keep from running, here or in a caller; or returns "".
func (u *unwinding) cutShortBy(n ast.Node, seen map[*index.Func]bool) string {
	const others = "the shutdown of the other goroutines"
	at := u.a.departureAt(WayOut{At: n})
	defers, _ := u.a.DefersAt(n)
	for _, stmt := range defers {
		cancels := library.IsCancelFunc(u.a.TypeOf(stmt.Call.Fun))
		if at.acts(stmt) && !cancels && (!at.isTidying(stmt) || u.a.Called(stmt.Call) != nil && !u.recovers(stmt)) {
			return "the deferred " + u.a.Brief(stmt.Call)
		}
	}
	if at.fn.IsMain() || seen[at.fn] {
		return ""
	}
	seen[at.fn] = true
	runs := u.a.InvocationsOf(at.fn)
	for _, call := range runs.Calls {
		if u.a.HowRun(call) == control.InGoroutine {
			return others
		}
		if u.a.FuncOf(call) == nil {
			continue
		}
		if skipped := u.cutShortBy(call, seen); skipped != "" {
			return skipped
		}
	}
	for _, handover := range runs.Handovers {
		if call := handover.Node.(*ast.CallExpr); u.a.Spawns(call) {
			return others
		}
	}
	return ""
}

func (u *unwinding) mistake() string {
	if u.signal.path.Root == nil {
		return "the new error for one of those that it expects"
	}
	return "cancellation for a failure"
}

func (u *unwinding) goesOnTo(n ast.Node) index.Answer {
	return index.Refuted(n, "a caller goes on to %s in spite of the error", u.a.Brief(n)).
		Advise("have it stop on cancellation first")
}

func (u *unwinding) runsOnSuccess(call *ast.CallExpr, n ast.Node) (runs bool) {
	succeeded := control.Scenario{Known: control.Known{}.With(u.a.ErrorOf(call), index.No)}
	succeeded.Decide = func(e ast.Expr, _ control.Scenario) index.Truth {
		if e == call {
			return index.No
		}
		return index.Unknown
	}
	control.Simulate(u.a.Control, call, succeeded, func(m control.Move, _ control.Scenario) bool {
		runs = runs || m.Runs(n) || m.Enter != nil && u.nodeOf(m) == n
		return !runs && !m.Runs(call)
	})
	return runs
}

// isOptIn reports whether n runs only if another result of the call asks for it, as in "if modified { save() }".
func (u *unwinding) isOptIn(call *ast.CallExpr, n ast.Node) bool {
	return slices.ContainsFunc(u.a.Guards(n), func(c control.Condition) bool {
		for i := range len(u.a.Results(call)) - 1 {
			if v := u.a.LocalOf(u.a.AssignedTo(call, i)); v != nil && c.Holds && u.a.Mentions(c.Expr, v) {
				return true
			}
		}
		return false
	})
}

// skipsNothingOwed answers whether a caller's error path releases what its path for success does.
// That path is taken on trust if the call could already fail. Otherwise it has never run.
func (u *unwinding) skipsNothingOwed(caller *departure, path errorPath) index.Answer {
	if u.hasFailures || !path.returns {
		return index.Proved()
	}
	for _, s := range caller.steps() {
		if s.phase == laterPass || slices.ContainsFunc(path.nodes, func(n ast.Node) bool {
			return u.a.Spelling(n) == u.a.Spelling(s.node)
		}) {
			continue
		}
		answer := index.InTurn(
			func() index.Answer {
				for mutex, change := range caller.lockEffects(s.node) {
					if change < 0 && caller.lockState(mutex) > 0 && !slices.ContainsFunc(path.nodes,
						func(n ast.Node) bool { return caller.lockEffects(n)[mutex] < 0 }) {
						return caller.wouldSkip(s.node)
					}
				}
				return caller.isNotOwed(s)
			},
			func() index.Answer { return caller.completesNothing(s) },
			func() index.Answer { return caller.dropsNothing(s) },
		)
		if !answer.Holds() {
			answer.Why = "in its caller " + u.a.Describe(caller.fn) + ", " + answer.Why
			return answer
		}
	}
	return index.Proved()
}
