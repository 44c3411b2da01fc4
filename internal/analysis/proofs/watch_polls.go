package proofs

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// PollsOf lists the loops and waits that go on until the cache of the informer that a call runs has
// changed, and that a signal does not end. They would never get past a cache that has stopped.
func (a *Analysis) PollsOf(run *ast.CallExpr, signal index.Path) (polls []ast.Node) {
	informer, e := a.informerOf(run), Ending{Signal: signal}
	for _, u := range slices.Concat(informer.reads, informer.syncs) {
		if poll := a.pollAround(u.Node, e, map[*index.Func]bool{}); poll != nil && !slices.Contains(polls, poll) {
			polls = append(polls, poll)
		}
	}
	for _, registration := range informer.handlers {
		for _, arg := range registration.Args {
			for part := range index.Own[ast.Expr](a.Resolve(arg)) {
				if handler := a.FuncValue(part); handler != nil && a.waiterFor(handler.Body, nil, e) != nil {
					polls = append(polls, a.waiterFor(handler.Body, nil, e))
				}
			}
		}
	}
	return polls
}

// waiterFor returns a receive that only an event's handling ends, by a send or a close, and no signal; or nil.
// What the function around that handling, if given, sends or closes elsewhere ends it too.
func (a *Analysis) waiterFor(handling ast.Node, around *index.Func, e Ending) ast.Expr {
	samePackage := func(_ *ast.CallExpr, fn *index.Func) bool { return a.FileOf(fn.Node).Pkg == a.FileOf(handling).Pkg }
	for output := range a.EffectsWithin(handling, samePackage) {
		var channel ast.Expr
		if send, ok := output.Node.(*ast.SendStmt); ok {
			channel = send.Chan
		} else if call := a.CallTo(asExpr(output.Node), "close"); call != nil {
			channel = call.Args[0]
		}
		if channel == nil ||
			around != nil && index.Some(a.EffectsWithin(around.Body, samePackage), func(other effects.Effect) bool {
				return other.Kind.Has(effects.Sends|effects.Closes) && other.Subject == output.Subject &&
					!index.Contains(handling, other.Site())
			}) {
			continue
		}
		receives, _ := a.receivesOn(channel)
		for _, receive := range receives {
			if wait, ok := receive.(*ast.UnaryExpr); ok && a.awaitsSomething(wait) && !a.hasOtherWayOn(wait, e) {
				return wait
			}
		}
	}
	return nil
}

// hasOtherWayOn reports whether a receive is a case of a select that a signal, a timer or a default also ends.
func (a *Analysis) hasOtherWayOn(receive ast.Expr, e Ending) bool {
	clause, ok := a.Parent(a.Visited(receive)).(*ast.CommClause)
	if !ok || clause.Comm != a.Visited(receive) {
		return false
	}
	return slices.ContainsFunc(a.Parent(clause).(*ast.BlockStmt).List, func(other ast.Stmt) bool {
		channel := index.Received(other.(*ast.CommClause).Comm)
		return other.(*ast.CommClause).Comm == nil || channel != nil && (a.HasEnded(channel, e) || a.IsTimer(channel))
	})
}

func (a *Analysis) pollAround(n ast.Node, e Ending, seen map[*index.Func]bool) ast.Node {
	if wait, ok := a.Parent(n).(*ast.CallExpr); ok && a.waitsForEver(wait) {
		return wait
	}
	for loop := a.LoopOf(n); loop != nil; loop = a.LoopOf(loop) {
		if a.isBounded(loop) {
			continue
		}
		hasExit := slices.ContainsFunc(a.WaysOut(loop, loop), func(way ast.Stmt) bool {
			clause := index.Enclosing[*ast.CommClause](a.Index, way)
			return clause == nil || !a.IsStopSignal(index.Received(clause.Comm))
		}) || !a.Unconditional(loop) && a.ReadingLoop(loop) != loop
		if hasExit && !a.isDriven(loop, e) {
			return loop
		}
		return nil
	}
	fn := a.FuncOf(n)
	if fn == nil || seen[fn] {
		return nil
	}
	seen[fn] = true
	for _, value := range a.Callers(fn).Values {
		if call, ok := a.Parent(value).(*ast.CallExpr); ok &&
			library.PollsWithoutLimit(a.Callee(call)) && !a.isTold(call, e) {
			return call
		}
	}
	for _, call := range a.Callers(fn).Calls {
		if a.HowRun(call) != control.AtOnce {
			continue
		}
		if poll := a.pollAround(call, e, seen); poll != nil {
			return poll
		}
	}
	return nil
}

// waitsForEver reports whether a call waits for a cache to sync, with nothing to end it.
func (a *Analysis) waitsForEver(wait *ast.CallExpr) bool {
	stop := a.StopArgument(wait)
	if stop == nil || library.WatchCallOf(a.Index, wait, nil) != library.AwaitsSync {
		return false
	}
	if ctx := a.DoneOf(stop); ctx != nil {
		stop = ctx
	}
	return a.IsNil(stop) || library.IsNeverStop(a.ObjectOf(a.Resolve(stop))) || a.IsBackground(a.Resolve(stop))
}

// isDriven reports whether each pass of a loop waits for work, looks at the clock, or asks after the signal.
func (a *Analysis) isDriven(loop ast.Stmt, e Ending) bool {
	// A branch that leaves is no part of a pass that is followed by another.
	inEachPass := func(n ast.Node) bool {
		return n == loop || a.Reaches(
			n,
			func(m control.Move) bool { return m.Enter == loop },
			func(m control.Move) bool { return m.Outside(loop) },
		)
	}
	if index.Some(index.Own[*ast.CallExpr](loop), func(call *ast.CallExpr) bool {
		told := a.HowRun(call) == control.AtOnce && a.isTold(call, e) && !library.Logs(a.Index, call)
		return (told || a.CallTo(call, "time.Now", "time.Since", "time.Until") != nil) && inEachPass(call)
	}) || index.Some(index.Own[*ast.SelectStmt](loop), func(choice *ast.SelectStmt) bool {
		return a.endedArm(choice, e) != nil
	}) {
		return true
	}
	samePackage := func(_ *ast.CallExpr, fn *index.Func) bool { return a.FileOf(fn.Node).Pkg == a.FileOf(loop).Pkg }
	return index.Some(a.EffectsWithin(loop, samePackage), func(effect effects.Effect) bool {
		return (effect.Kind.Has(effects.Receives|effects.Waits) || effect.Kind == effects.Sleeps && effect.Optional) &&
			inEachPass(effect.Site())
	})
}

// CanFailAt answers whether a function may return the error of a signal that has ended, instead of going on at a
// statement with a cache that has stopped. Its callers must not take that error for a crash.
func (a *Analysis) CanFailAt(at ast.Stmt, signal index.Path) index.Answer {
	fn := a.FuncOf(at)
	if !fn.ReturnsError() || fn.Sig.Results().Len() > maxResults {
		return index.Refuted(at, "%s has no error result", a.Describe(fn))
	}
	next := resumption{care: strict, failed: true}
	next.outcome[fn.Sig.Results().Len()-1] = index.Yes
	if _, known := a.FailureResults(at); !known.Holds() || !a.copiesFailure(at) {
		if leaves := a.CanLeave(WayOut{At: at, Signal: signal}); !leaves.Holds() {
			return leaves
		}
		next.care = lenient
	}
	after := a.newAftermath(Ending{Signal: signal}, "the context ends", nil)
	after.startUp, after.cancelled = true, true
	(&path{aftermath: after, resumption: resumption{from: at}, start: at}).intoCallers(fn, next)
	return after.answer
}

// copiesFailure reports whether an error return at a statement leaves just what an earlier one does:
// on every way from that one, the code only starts informers and looks at their caches.
func (a *Analysis) copiesFailure(at ast.Stmt) bool {
	same := true
	entered := control.WalkBack(a.Control, at, struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
		if m.Taken.Expr != nil && !m.Taken.Holds {
			if check, ok := a.Parent(m.Taken.Expr).(*ast.IfStmt); ok && a.onlyFails(check.Body) {
				return none, false
			}
		}
		same = same && m.Select == nil && (m.Node == nil || a.onlyTendsCaches(m.Node))
		return none, same
	})
	return same && !entered
}

func (a *Analysis) onlyFails(branch *ast.BlockStmt) bool {
	if len(branch.List) == 0 {
		return false
	}
	stmt, returns := branch.List[len(branch.List)-1].(*ast.ReturnStmt)
	return returns && a.IsFailure(stmt) && a.Only(branch, effects.Quiet).Holds()
}

func (a *Analysis) onlyTendsCaches(n ast.Node) bool {
	if start, ok := n.(*ast.GoStmt); ok {
		return library.WatchCallOf(a.Index, start.Call, nil) == library.RunsInformer
	}
	return !index.Some(a.Effects(n), func(e effects.Effect) bool {
		call, _ := e.Node.(*ast.CallExpr)
		tends := call != nil && a.Callee(call) != nil && a.Called(call) == nil &&
			(library.WatchCallOf(a.Index, call, nil) != library.NoWatchCall ||
				library.ReadsCache(a.Callee(call)) || library.GivesCacheView(a.Callee(call)))
		return !tends && !e.Kind.Has(effects.Quiet|effects.Sleeps)
	})
}
