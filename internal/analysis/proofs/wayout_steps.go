package proofs

import (
	"go/ast"
	"go/token"
	"go/types"
	"math"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A skippedStep is a statement or test that could have run after the way out.
type skippedStep struct {
	node  ast.Node
	phase skipPhase
	// first says that no step before it has acted in its phase.
	first bool
}

// A skipPhase says where a step lies, relative to the cycle that repeats the way out.
type skipPhase uint8

const (
	restOfPass skipPhase = iota
	laterPass
	// givingUp follows a cycle that has run out of attempts or time, or has failed.
	givingUp
	// afterwards follows a cycle that has ended in any other way.
	afterwards
)

func (s skippedStep) repeats() bool { return s.phase <= laterPass }

// steps lists all that the way out skips. If it repeats a check, that is only what lies on the way to the check.
func (d *departure) steps() []skippedStep {
	if d.skipped != nil {
		return d.skipped
	}
	type state struct {
		phase skipPhase
		acted bool
		// test is the latest in the cycle, and spent says that it was one of a limit.
		test  ast.Expr
		spent bool
	}
	start, seen := state{}, map[skippedStep]bool{}
	if d.loop == nil && !d.a.Repeats(d.at) {
		start.phase = afterwards
	}
	d.skipped = []skippedStep{}
	control.SimulateWith(d.a.Control, d.at, d.a.ScenarioAt(d.at), start, func(now state, m control.Move, s control.Scenario) (state, bool) {
		if m.Taken.Holds && m.Taken.Expr == d.at && d.isFailureTest() {
			return now, false // the way out replaces that branch
		}
		n := d.nodeOf(m)
		if now.phase <= laterPass && d.leavesCycle(m) {
			gaveUp := now.spent || d.hasFailed(s) && d.turnsOnError(now.test) || d.isTimeout(n)
			if !gaveUp && now.test != nil && (n == nil || d.canSucceedFrom(n)) {
				d.exits = append(d.exits, now.test)
			}
			if now = (state{phase: afterwards}); gaveUp {
				now.phase = givingUp
			}
		}
		switch {
		case d.endsSkipping(m), now.phase == afterwards && d.losesToLaterCheck(m):
			return now, false
		case d.isSite(m), d.beginsPass(m):
			now = state{phase: laterPass, acted: now.acted && now.phase == laterPass}
		case now.phase > laterPass:
		case m.Taken.Expr != nil:
			now.test, now.spent = m.Taken.Expr, d.testsLimit(m.Taken.Expr)
		case m.Exhausted != nil && m.Exhausted == d.loop:
			now.test, now.spent = nil, true
		}
		if n != nil && !index.Contains(d.at, n) && !d.isSite(m) {
			if step := (skippedStep{n, now.phase, !now.acted}); !seen[step] {
				seen[step], d.skipped = true, append(d.skipped, step)
			}
			now.acted = now.acted || d.acts(n)
		}
		return now, true
	})
	return d.skipped
}

// leavesCycle reports whether control cannot come round to the way out from a move.
func (d *departure) leavesCycle(m control.Move) bool {
	if d.isSite(m) || m.Node != nil && index.Contains(d.at, m.Node) {
		return false
	}
	return m.Node != nil && !d.cycle[m.Node] ||
		d.loop != nil && (m.Outside(d.loop) || m.Select != nil && !index.Contains(d.loop, m.Select))
}

// beginsPass reports whether a move is the head of the loop, or the goto that stands for one.
func (d *departure) beginsPass(m control.Move) bool {
	if loop, ok := d.loop.(*ast.ForStmt); ok && m.Node != nil {
		return m.Node == loop.Cond || m.Node == loop.Post
	}
	jump, _ := m.Node.(*ast.BranchStmt)
	return m.Enter != nil && m.Enter == d.loop ||
		d.loop == nil && d.cycle[m.Node] && jump != nil && jump.Tok == token.GOTO
}

// exitTests lists the tests that lead out of the cycle, other than by giving up.
func (d *departure) exitTests() []ast.Expr {
	d.steps()
	return d.exits
}

// endsSkipping reports whether a move is the check that the way out repeats, or lies beyond its loop.
func (d *departure) endsSkipping(m control.Move) bool {
	return d.like != nil && (d.like.isTest(m) || m.Outside(d.like.Loop))
}

// laterCheck returns the case for the signal by which the next loop returns, if a function
// with no results goes on to one:
//
//	for connect(ctx) != nil { … }
//	for {
//		select {
//		case <-ctx.Done():
//			return
func (d *departure) laterCheck() *ast.CommClause {
	if d.like != nil || d.loop == nil || d.fn.Sig.Results().Len() > 0 || d.a.Statement(d.loop) != d.loop {
		return nil
	}
	_, after := d.a.Siblings(d.loop)
	if len(after) == 0 || !d.a.Unconditional(after[0]) || len(index.LoopBody(after[0]).List) == 0 {
		return nil
	}
	choice, _ := index.LoopBody(after[0]).List[0].(*ast.SelectStmt)
	if clause := d.signal.caseIn(choice); clause != nil && d.a.endsInReturn(clause.Body) {
		return clause
	}
	return nil
}

// losesToLaterCheck reports whether a move takes another case than the laterCheck, which it need
// not once the signal has ended.
func (d *departure) losesToLaterCheck(m control.Move) bool {
	return m.Node != nil && slices.ContainsFunc(d.a.Rivals(d.laterCheck()), func(rival *ast.CommClause) bool {
		return rival.Comm == m.Node
	})
}

// testsLimit reports whether a test looks at the clock, or at a number that the cycle counts.
func (d *departure) testsLimit(test ast.Expr) bool {
	// A yes lets a fix through, and a clock that is read far below says little about the test.
	const nearest = 16
	if d.a.callsWithin(test, nearest, func(call *ast.CallExpr) bool {
		_, measures := d.a.Visited(call).(*ast.ReturnStmt)
		return d.a.CallTo(call, "time.Since", "time.Until", "time.Now") != nil && (measures || index.Contains(test, call))
	}) {
		return true
	}
	return index.Some(index.Own[ast.Expr](test), func(e ast.Expr) bool {
		if d.a.VarOf(e) == nil {
			return false
		}
		return slices.ContainsFunc(d.earlier, func(n ast.Node) bool {
			assign, _ := n.(*ast.AssignStmt)
			_, steps := n.(*ast.IncDecStmt)
			steps = steps || assign != nil && assign.Tok != token.ASSIGN && assign.Tok != token.DEFINE
			return d.cycle[n] && steps && d.a.VarOf(index.AssignedBy(n)[0]) == d.a.VarOf(e)
		}) || d.rangesOver(d.a.VarOf(e))
	})
}

func (d *departure) rangesOver(key *types.Var) bool {
	loop, ok := d.loop.(*ast.RangeStmt)
	return ok && d.a.VarOf(loop.Key) == key
}

func (d *departure) isTimeout(n ast.Node) bool {
	stmt, _ := n.(ast.Stmt)
	return index.Received(stmt) != nil &&
		slices.ContainsFunc(d.effectsOf(n), func(e effects.Effect) bool { return e.Kind == effects.Sleeps })
}

// turnsOnError reports whether a test looks at an error, or is made only because of one. With no test, it may.
func (d *departure) turnsOnError(test ast.Expr) bool {
	return test == nil || index.Some(index.Own[ast.Expr](test), func(e ast.Expr) bool {
		return index.IsError(d.a.TypeOf(e)) ||
			d.a.LocalOf(e) != nil && index.Some(index.Own[ast.Expr](d.a.Resolve(e)), func(part ast.Expr) bool {
				return index.IsError(d.a.TypeOf(part))
			})
	}) || slices.ContainsFunc(d.a.Guards(test), func(c control.Condition) bool {
		x, isNil := d.a.NilTest(c)
		return x != nil && !isNil && index.IsError(d.a.TypeOf(x))
	})
}

// hasFailed reports whether a scenario knows of an error that the cycle has met.
func (d *departure) hasFailed(s control.Scenario) bool {
	return slices.ContainsFunc(d.earlier, func(n ast.Node) bool {
		return d.cycle[n] && slices.ContainsFunc(index.AssignedBy(n), func(target ast.Expr) bool {
			return index.IsError(d.a.TypeOf(target)) && s.Known.Of(d.a.LocalOf(target)) == index.Yes
		})
	})
}

// canFinish reports whether the function can get from the way out to an end that is no failure.
func (d *departure) canFinish() bool {
	return len(d.exitTests()) > 0 ||
		slices.ContainsFunc(d.steps(), func(s skippedStep) bool { return !s.repeats() && d.canSucceedFrom(s.node) })
}

// canSucceedFrom reports whether running n may lead to anything but a failure or an exit.
func (d *departure) canSucceedFrom(n ast.Node) bool {
	if stmt, ok := n.(*ast.ReturnStmt); ok {
		return !d.a.IsFailure(stmt)
	}
	return d.a.Reaches(n, func(m control.Move) bool {
		return m.Enter != nil || m.Return() != nil && !d.a.IsFailure(m.Return())
	}, nil)
}

// canFailWithout reports whether the function, as it is, can fail from the way out on without running n.
// Its callers must then already cope with n not having run. n may be nil.
func (d *departure) canFailWithout(n ast.Node) bool {
	return d.like == nil && d.fn.ReturnsError() && d.canFailFrom(d.at, d.a.ScenarioAt(d.at), n)
}

func (d *departure) canFailFrom(from ast.Node, s control.Scenario, without ast.Node) (fails bool) {
	control.Simulate(d.a.Control, from, s, func(m control.Move, s control.Scenario) bool {
		if without != nil && m.Node == without {
			return false
		}
		if stmt := m.Return(); stmt != nil {
			fails = fails || d.a.Fails(stmt, s) == index.Yes ||
				d.a.Fails(stmt, s) != index.No && (d.a.IsFailure(stmt) || d.returnsAttemptError(stmt))
		}
		return !fails
	})
	return fails
}

// returnsAttemptError reports whether stmt returns an error that the cycle has assigned.
func (d *departure) returnsAttemptError(stmt *ast.ReturnStmt) bool {
	err := d.a.LocalOf(d.a.ReturnedAt(d.fn, stmt, d.fn.Sig.Results().Len()-1))
	if err == nil || d.a.IsNilAt(d.a.ReturnedAt(d.fn, stmt, d.fn.Sig.Results().Len()-1), stmt) == index.Yes {
		return false
	}
	reaching, _ := d.a.Reaching(err, stmt)
	return slices.ContainsFunc(reaching, func(each index.Assignment) bool { return d.cycle[each.Node] }) &&
		d.loop != nil &&
		index.Contains(d.loop, stmt)
}

// harmlessEffects are the effects that nobody misses. Locks are judged apart, by their balance.
const harmlessEffects = effects.Quiet | effects.Queries | effects.Sleeps | effects.Exits | effects.Locks | effects.Unlocks

// releasingEffects are those by which code lets go of others, or waits for them, on its way out.
const releasingEffects = effects.Signals | effects.Closes | effects.Waits | effects.Receives

// effectsOf lists the effects of a step, but for reading and logging. An assignment
// that another function can see, as the step's function is a literal or has one, counts as a write.
func (d *departure) effectsOf(n ast.Node) []effects.Effect {
	return index.Memo(d.a.Index, "effects of a step", n, func() (found []effects.Effect) {
		if d.a.IsImplicit(n) {
			return nil
		}
		for e := range d.a.Effects(n) {
			if e.Kind == effects.Assigns && d.isSeenElsewhere(e.Path.Root, d.a.FuncOf(n)) {
				e.Kind = effects.Writes
			}
			if !e.Kind.Has(effects.Quiet) && (e.Kind != effects.Unknown || !d.onlyWordsMessage(e.Site())) {
				found = append(found, e)
			}
		}
		return found
	})
}

// onlyWordsMessage reports whether n is a getter, such as c.Name(), that is called only for the
// text of an error or a log line.
func (d *departure) onlyWordsMessage(n ast.Node) bool {
	getter, ok := n.(*ast.CallExpr)
	if !ok || len(getter.Args) > 0 || len(d.a.Results(getter)) != 1 ||
		!isPlain(d.a.TypeOf(getter)) || d.a.Callee(getter) == nil {
		return false
	}
	if name := d.a.Callee(getter).Name(); library.IsUndoName(name) ||
		library.IsSaveName(name) || library.IsTakeName(name) {
		return false
	}
	for outer, ok := d.a.Parent(getter).(*ast.CallExpr); ok; outer, ok = d.a.Parent(outer).(*ast.CallExpr) {
		if library.Logs(d.a.Index, outer) || library.ErrorMakerOf(d.a.Callee(outer)) != library.NoErrorMaker {
			return true
		}
	}
	return false
}

// isSeenElsewhere reports whether a local that fn assigns is used by code around fn, or by a literal that runs later.
func (d *departure) isSeenElsewhere(v *types.Var, fn *index.Func) bool {
	return slices.ContainsFunc(d.a.Uses(v), func(use *ast.Ident) bool {
		user := d.a.FuncOf(use)
		return user != fn && (!index.Contains(fn.Node, use) || d.a.IsDeferred(use) || d.a.Detached(use, fn.Type))
	}) || d.a.Owner(v) != fn && d.a.Owner(v).ResultIndex(v) >= 0
}

// kindsOf returns the kinds of effect by which a step matters to others.
func (d *departure) kindsOf(n ast.Node) (kinds effects.Kind) {
	for _, e := range d.effectsOf(n) {
		if e.Kind != effects.Receives || !d.awaitsStop(e) {
			kinds |= e.Kind
		}
	}
	return kinds &^ harmlessEffects
}

func (d *departure) acts(n ast.Node) bool { return d.kindsOf(n) != 0 }

func (d *departure) awaitsStop(e effects.Effect) bool {
	receive, ok := e.Node.(*ast.UnaryExpr)
	return ok && (d.a.DoneOf(receive.X) != nil || d.signal.is(receive.X) || e.Optional && d.a.IsStopSignal(receive.X))
}

// readsShared reports whether n reads memory that other goroutines can change.
func (d *departure) readsShared(n ast.Node) bool {
	return index.Some(d.a.Effects(n), func(e effects.Effect) bool {
		return e.Kind.Has(effects.Reads | effects.Receives)
	}) ||
		index.Some(index.Own[*ast.Ident](n), func(id *ast.Ident) bool {
			v := d.a.LocalOf(id)
			return v != nil &&
				(d.a.IsVolatile(v) || !index.DeclaredIn(v, d.fn.Body) && (!d.a.IsFixed(v) || !isPlain(v.Type())))
		})
}

// carries reports whether the local v may still have, at n, the value that it has at the way out.
func (d *departure) carries(v *types.Var, n ast.Node) bool {
	if index.InScope(v, n) && !index.InScope(v, d.at) && !index.DeclaredIn(v, d.at) {
		return false // every path passes its declaration
	}
	// One simulation serves all the variables that nothing assigns from here on.
	if !slices.ContainsFunc(d.a.Assignments(v), func(each index.Assignment) bool {
		_, ranges := each.Node.(*ast.RangeStmt)
		return ranges || d.a.CanFollow(d.at, each.Node) || index.Contains(d.at, each.Node)
	}) && d.a.Declaration(v) != nil {
		v = nil
	}
	if d.carried[v] == nil {
		d.carried[v] = map[ast.Node]bool{}
		control.Simulate(d.a.Control, d.at, d.a.ScenarioAt(d.at), func(m control.Move, _ control.Scenario) bool {
			assigns := d.a.IsAssigned(m.Assigner(), v)
			builds := assigns && m.Node != nil && d.buildsOn(m.Node, v)
			d.carried[v][d.nodeOf(m)] = d.carried[v][d.nodeOf(m)] || !assigns || builds
			return !assigns || builds
		})
	}
	return d.carried[v][n]
}

// buildsOn reports whether an assignment to v uses its old value.
func (d *departure) buildsOn(n ast.Node, v *types.Var) bool {
	switch n := n.(type) {
	case *ast.IncDecStmt:
		return true
	case *ast.AssignStmt:
		return n.Tok != token.ASSIGN && n.Tok != token.DEFINE ||
			slices.ContainsFunc(n.Rhs, func(e ast.Expr) bool { return d.a.Mentions(e, v) })
	}
	return false
}

// isFresh reports whether, at n, the local v holds a value that was made after the way out. v may be nil.
func (d *departure) isFresh(v *types.Var, n ast.Node) bool {
	if v == nil || d.a.Owner(v) != d.fn {
		return false
	}
	if d.carries(v, n) {
		return d.isFromFailedCall(v)
	}
	reaching, _ := d.a.Reaching(v, n)
	return !slices.ContainsFunc(reaching, func(each index.Assignment) bool {
		_, declares := each.Node.(*ast.ValueSpec)
		return (!declares || each.Value != nil) && !d.makes(each)
	})
}

// makes reports whether an assignment gives a value that nothing else has yet, as opposed to one that is looked up.
func (d *departure) makes(each index.Assignment) bool {
	call, isCall := ast.Unparen(each.Value).(*ast.CallExpr)
	switch {
	case each.Value == nil:
		return false
	case !isCall:
		return d.a.IsNew(each.Value)
	}
	return d.a.ErrorOf(call) != nil || d.a.IsNew(call) || d.a.Called(call) == nil && d.a.CallTo(call, "append") == nil
}

// usesOutcome reports whether n uses what a later pass has got, other than its error or a flag.
func (d *departure) usesOutcome(n ast.Node) bool {
	return index.Some(index.All[*ast.Ident](n), func(id *ast.Ident) bool {
		v := d.a.LocalOf(id)
		return v != nil && !d.a.IsTarget(id) && !index.IsError(v.Type()) && !index.IsBool(v.Type()) && d.isFresh(v, n) &&
			slices.ContainsFunc(d.a.Assignments(v), func(each index.Assignment) bool { return d.cycle[each.Node] })
	})
}

// callsBelow reports whether a call in n, or in the same package's functions that it leads to, passes a test.
func (a *Analysis) callsBelow(n ast.Node, test func(*ast.CallExpr) bool) bool {
	return a.callsWithin(n, math.MaxInt, test)
}

// callsWithin is callsBelow for the nearest so many functions.
func (a *Analysis) callsWithin(n ast.Node, functions int, test func(*ast.CallExpr) bool) bool {
	seen, home := map[*types.Func]bool{}, a.FileOf(n).Pkg.Types
	for queue := []ast.Node{n}; len(queue) > 0 && functions > 0; queue, functions = queue[1:], functions-1 {
		for call := range index.Own[*ast.CallExpr](queue[0]) {
			if test(call) {
				return true
			}
			if fn := a.Callee(call); fn != nil && fn.Pkg() == home && !seen[fn] {
				seen[fn] = true
				if callee := a.Source(fn); callee != nil {
					queue = append(queue, callee.Body)
				}
			}
		}
	}
	return false
}
