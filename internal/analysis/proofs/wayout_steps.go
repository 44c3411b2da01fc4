package proofs

import (
	"go/ast"
	"go/token"
	"go/types"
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
	// exit, for the first step outside the cycle, is the test that led there, if one did.
	exit ast.Expr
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
	if d.loop == nil && !d.Repeats(d.at) {
		start.phase = afterwards
	}
	d.skipped = []skippedStep{}
	control.SimulateWith(d.Control, d.at, d.ScenarioAt(d.at), start, func(now state, m control.Move, s control.Scenario) (state, bool) {
		if d.endsSkipping(m) {
			return now, false
		}
		n := d.nodeOf(m)
		step := skippedStep{node: n}
		jump, _ := n.(*ast.BranchStmt)
		switch inCycle := now.phase <= laterPass; {
		case d.isSite(m):
			return state{phase: laterPass, acted: now.acted}, true
		case m.Enter != nil && m.Enter == d.loop, d.loop == nil && d.cycle[n] && jump != nil && jump.Tok == token.GOTO:
			now = state{phase: laterPass, acted: now.acted && now.phase == laterPass}
		case !inCycle:
		case m.Taken.Expr != nil:
			now.test, now.spent = m.Taken.Expr, d.testsLimit(m.Taken.Expr)
		case m.Exhausted != nil && m.Exhausted == d.loop:
			now.test, now.spent = nil, true
		case n != nil && !d.cycle[n]:
			step.exit = now.test
			gaveUp := now.spent || d.hasFailed(s) || d.isTimeout(n)
			if now = (state{phase: afterwards}); gaveUp {
				now.phase = givingUp
			}
		case d.isHeader(n) && now.phase == restOfPass:
			now = state{phase: laterPass}
		}
		if n != nil && !index.Contains(d.at, n) {
			if step.phase, step.first = now.phase, !now.acted; !seen[step] {
				seen[step], d.skipped = true, append(d.skipped, step)
			}
			now.acted = now.acted || d.acts(n)
		}
		return now, true
	})
	return d.skipped
}

// endsSkipping reports whether a move is the check that the way out repeats, or lies beyond its loop.
func (d *departure) endsSkipping(m control.Move) bool {
	return d.like != nil && (d.like.isTest(m) || m.Outside(d.like.Loop))
}

func (d *departure) isHeader(n ast.Node) bool {
	loop, ok := d.loop.(*ast.ForStmt)
	return ok && n != nil && (n == loop.Cond || n == loop.Post)
}

// testsLimit reports whether a test looks at the clock, or at a number that the cycle counts.
func (d *departure) testsLimit(test ast.Expr) bool {
	return index.Some(index.Own[ast.Expr](test), func(e ast.Expr) bool {
		if d.CallTo(e, "time.Since", "time.Until", "time.Now") != nil {
			return true
		}
		if d.VarOf(e) == nil {
			return false
		}
		return slices.ContainsFunc(d.earlier, func(n ast.Node) bool {
			assign, _ := n.(*ast.AssignStmt)
			_, steps := n.(*ast.IncDecStmt)
			steps = steps || assign != nil && assign.Tok != token.ASSIGN && assign.Tok != token.DEFINE
			return d.cycle[n] && steps && d.VarOf(index.AssignedBy(n)[0]) == d.VarOf(e)
		}) || d.rangesOver(d.VarOf(e))
	})
}

func (d *departure) rangesOver(key *types.Var) bool {
	loop, ok := d.loop.(*ast.RangeStmt)
	return ok && d.VarOf(loop.Key) == key
}

func (d *departure) isTimeout(n ast.Node) bool {
	stmt, _ := n.(ast.Stmt)
	return index.Received(stmt) != nil && slices.ContainsFunc(d.effectsOf(n), func(e effects.Effect) bool { return e.Kind == effects.Sleeps })
}

// hasFailed reports whether a scenario knows of an error that the cycle has met.
func (d *departure) hasFailed(s control.Scenario) bool {
	return slices.ContainsFunc(d.earlier, func(n ast.Node) bool {
		return d.cycle[n] && slices.ContainsFunc(index.AssignedBy(n), func(target ast.Expr) bool {
			return index.IsError(d.TypeOf(target)) && s.Known.Of(d.LocalOf(target)) == index.Yes
		})
	})
}

// canFinish reports whether the function can get from the way out to an end that is no failure.
func (d *departure) canFinish() bool {
	return slices.ContainsFunc(d.steps(), func(s skippedStep) bool { return !s.repeats() && d.canSucceedFrom(s.node) })
}

// canSucceedFrom reports whether running n may lead to anything but a failure or an exit.
func (d *departure) canSucceedFrom(n ast.Node) bool {
	if stmt, ok := n.(*ast.ReturnStmt); ok {
		return !d.IsFailure(stmt)
	}
	return d.Reaches(n, func(m control.Move) bool { return m.Enter != nil || m.Return() != nil && !d.IsFailure(m.Return()) }, nil)
}

// canFailWithout reports whether the function, as it is, can fail from the way out on without running n.
// Its callers must then already cope with n not having run. n may be nil.
func (d *departure) canFailWithout(n ast.Node) bool {
	return d.like == nil && d.fn.ReturnsError() && d.canFailFrom(d.at, d.ScenarioAt(d.at), n)
}

func (d *departure) canFailFrom(from ast.Node, s control.Scenario, without ast.Node) (fails bool) {
	control.Simulate(d.Control, from, s, func(m control.Move, s control.Scenario) bool {
		if without != nil && m.Node == without {
			return false
		}
		if stmt := m.Return(); stmt != nil {
			fails = fails || d.Fails(stmt, s) == index.Yes || d.Fails(stmt, s) != index.No && (d.IsFailure(stmt) || d.returnsAttemptError(stmt))
		}
		return !fails
	})
	return fails
}

// returnsAttemptError reports whether stmt returns an error that the cycle has assigned.
func (d *departure) returnsAttemptError(stmt *ast.ReturnStmt) bool {
	err := d.LocalOf(d.ReturnedAt(d.fn, stmt, d.fn.Sig.Results().Len()-1))
	if err == nil || d.IsNilAt(d.ReturnedAt(d.fn, stmt, d.fn.Sig.Results().Len()-1), stmt) == index.Yes {
		return false
	}
	reaching, _ := d.Reaching(err, stmt)
	return slices.ContainsFunc(reaching, func(each index.Assignment) bool { return d.cycle[each.Node] }) && d.loop != nil &&
		index.Contains(d.loop, stmt)
}

// harmlessEffects are the effects that nobody misses. Locks are judged apart, by their balance.
const harmlessEffects = effects.Quiet | effects.Queries | effects.Sleeps | effects.Exits | effects.Locks | effects.Unlocks

// effectsOf lists the effects of a step, but for reading and logging. An assignment
// that another function can see, as the step's function is a literal or has one, counts as a write.
func (d *departure) effectsOf(n ast.Node) []effects.Effect {
	return index.Memo(d.Index, "effects of a step", n, func() (found []effects.Effect) {
		if d.IsImplicit(n) {
			return nil
		}
		for e := range d.Effects(n) {
			if e.Kind == effects.Assigns && d.isSeenElsewhere(e.Path.Root, d.FuncOf(n)) {
				e.Kind = effects.Writes
			}
			if !e.Kind.Has(effects.Quiet) {
				found = append(found, e)
			}
		}
		return found
	})
}

// isSeenElsewhere reports whether a local that fn assigns is used by code around fn, or by a literal that runs later.
func (d *departure) isSeenElsewhere(v *types.Var, fn *index.Func) bool {
	return slices.ContainsFunc(d.Uses(v), func(use *ast.Ident) bool {
		user := d.FuncOf(use)
		return user != fn && (!index.Contains(fn.Node, use) || d.IsDeferred(use) || d.Detached(use, fn.Type))
	}) || d.Owner(v) != fn && d.Owner(v).ResultIndex(v) >= 0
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
	return ok && (d.DoneOf(receive.X) != nil || d.signal.is(receive.X) || e.Optional && d.IsStopSignal(receive.X))
}

// readsShared reports whether n reads memory that other goroutines can change.
func (d *departure) readsShared(n ast.Node) bool {
	return index.Some(d.Effects(n), func(e effects.Effect) bool { return e.Kind.Has(effects.Reads | effects.Receives) }) ||
		index.Some(index.Own[*ast.Ident](n), func(id *ast.Ident) bool {
			v := d.LocalOf(id)
			return v != nil && (d.IsVolatile(v) || d.Owner(v) != d.fn && !d.IsFixed(v))
		})
}

// carries reports whether the local v may still have, at n, the value that it has at the way out.
func (d *departure) carries(v *types.Var, n ast.Node) bool {
	if d.carried[v] == nil {
		d.carried[v] = map[ast.Node]bool{}
		control.Simulate(d.Control, d.at, d.ScenarioAt(d.at), func(m control.Move, _ control.Scenario) bool {
			assigns := d.IsAssigned(m.Assigner(), v)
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
			slices.ContainsFunc(n.Rhs, func(e ast.Expr) bool { return d.Mentions(e, v) })
	}
	return false
}

// isFresh reports whether, at n, the local v holds a value that was made after the way out. v may be nil.
func (d *departure) isFresh(v *types.Var, n ast.Node) bool {
	if v == nil || d.Owner(v) != d.fn || d.carries(v, n) {
		return false
	}
	reaching, _ := d.Reaching(v, n)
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
		return d.IsNew(each.Value)
	}
	return d.ErrorOf(call) != nil || d.IsNew(call) || d.Called(call) == nil && d.CallTo(call, "append") == nil
}

// usesOutcome reports whether n uses what a later pass has got, other than its error or a flag.
func (d *departure) usesOutcome(n ast.Node) bool {
	return index.Some(index.All[*ast.Ident](n), func(id *ast.Ident) bool {
		v := d.LocalOf(id)
		return v != nil && !d.IsTarget(id) && !index.IsError(v.Type()) && !index.IsBool(v.Type()) && d.isFresh(v, n) &&
			slices.ContainsFunc(d.Assignments(v), func(each index.Assignment) bool { return d.cycle[each.Node] })
	})
}

// isNotOwed answers whether a step releases nothing, and signals nobody, that is waiting at the way out.
func (d *departure) isNotOwed(s skippedStep) index.Answer {
	if d.branchDoes(s.node) {
		return index.Proved()
	}
	for call := range index.Own[*ast.CallExpr](s.node) {
		if d.isRelease(call, s) {
			return d.wouldSkip(call)
		}
	}
	for _, e := range d.effectsOf(s.node) {
		if !e.Kind.Has(effects.Sends|effects.Receives|effects.Closes|effects.Signals|effects.Waits) || d.isUnshared(e, s) {
			continue
		}
		switch {
		case e.Kind == effects.Receives && d.awaitsStop(e):
		case e.Kind.Has(effects.Signals|effects.Waits) || d.isTakenEarlier(e):
			return d.wouldSkip(e.Site())
		case e.Kind == effects.Closes && s.repeats(), !d.canFailWithout(d.unless(s.repeats(), s.node)):
			if d.fn.ReturnsError() {
				return d.wouldSkip(e.Site())
			}
			return awaited(e.Site())
		}
	}
	return index.Proved()
}

// unless returns n, or nil if the condition holds.
func (d *departure) unless(condition bool, n ast.Node) ast.Node {
	if condition {
		return nil
	}
	return n
}

func (d *departure) wouldSkip(n ast.Node) index.Answer {
	return index.Refuted(n, "leaving here would skip %s", d.Brief(n)).Advise("defer that, or do it in a select's case for cancellation")
}

func awaited(at ast.Node) index.Answer {
	return index.Refuted(at, "other code waits for this goroutine, and would hang or take its return for success").
		Advise("tell that code about the cancellation too")
}

// branchDoes reports whether the branch that the way out repeats has a statement just like n.
func (d *departure) branchDoes(n ast.Node) bool {
	return d.like != nil && d.CanCopyBranch(d.like, d.at) &&
		slices.ContainsFunc(d.like.Branch, func(stmt ast.Stmt) bool { return d.Spelling(stmt) == d.Spelling(n) })
}

// isRelease reports whether a call gives back, by its name or its kind, something from before the way out.
func (d *departure) isRelease(call *ast.CallExpr, s skippedStep) bool {
	if v := d.LocalOf(call.Fun); v != nil {
		definition, _ := d.Definition(v)
		_, handedOut := definition.Value.(*ast.CallExpr)
		undoes := handedOut && len(call.Args) == 0 && d.Info(call).Types[call].IsVoid() || library.IsUndoName(v.Name())
		return undoes && d.carries(v, s.node) && !d.isDeferredEarlier(v)
	}
	field := d.VarOf(call.Fun)
	named := library.Undoes(d.Callee(call)) || field != nil && library.IsUndoName(field.Name())
	if !named || library.Logs(d.Index, call) || library.BehaviourOf(d.Callee(call)) == library.Unlocks {
		return false
	}
	// Within a later pass, a release may answer what that pass has begun.
	if s.phase == laterPass && (!s.first || !d.acts(s.node)) {
		return false
	}
	return !slices.ContainsFunc(append(slices.Clone(call.Args), d.Receiver(call)), func(operand ast.Expr) bool {
		return operand != nil && !index.IsError(d.TypeOf(operand)) && !index.IsContext(d.TypeOf(operand)) &&
			d.isFresh(d.PathOf(operand).Root, s.node)
	})
}

// isUnshared reports whether an effect is on something that is made after the way out, by the step or before it.
func (d *departure) isUnshared(e effects.Effect, s skippedStep) bool {
	root := e.Path.Root
	owner := d.Owner(root)
	switch {
	case root == nil:
		return e.Frame != nil && e.Kind == effects.Receives
	case owner == nil:
		return false
	case owner == d.fn:
		return d.isFresh(root, s.node) || e.Kind == effects.Signals && d.isDeferredEarlier(root) && library.IsCancelFunc(root.Type())
	}
	return e.Frame.Entered(owner) && d.isMadeLocally(root)
}

// isMadeLocally reports whether every value of a callee's local is made in that callee.
func (d *departure) isMadeLocally(v *types.Var) bool {
	return !index.IsParameter(v) && !slices.ContainsFunc(d.Assignments(v), func(each index.Assignment) bool {
		_, declares := each.Node.(*ast.ValueSpec)
		_, addresses := each.Node.(*ast.UnaryExpr)
		return !addresses && (!declares || each.Value != nil) && !d.makes(each)
	})
}

// isTakenEarlier reports whether a send or receive answers the opposite one before the way out, as on a semaphore.
func (d *departure) isTakenEarlier(e effects.Effect) bool {
	opposite := map[effects.Kind]effects.Kind{effects.Sends: effects.Receives, effects.Receives: effects.Sends}[e.Kind]
	return e.Path.Root != nil && slices.ContainsFunc(d.earlierAnywhere(), func(n ast.Node) bool {
		return !d.cycle[n] && d.Mentions(n, e.Path.Root) && slices.ContainsFunc(d.effectsOf(n), func(other effects.Effect) bool {
			return other.Kind == opposite && other.Subject == e.Subject
		})
	})
}

// canSkip is the allow-list for a step that has passed the other tests.
func (d *departure) canSkip(s skippedStep) index.Answer {
	n := s.node
	switch {
	case !d.acts(n), d.branchDoes(n), d.releasesFresh(n):
		return index.Proved()
	case s.phase == restOfPass:
		return index.Proved() // nothing came before it in the pass, or it would complete that
	case s.phase == laterPass && d.like != nil && d.like.Loop == d.loop:
		// The loop does this once more after cancellation, and may be meant to.
		if !d.signal.isHeededIn(n) {
			return d.wouldSkip(n)
		}
		return index.Proved()
	case s.phase == laterPass:
		return index.Proved()
	case s.phase == givingUp, s.first && !d.canSucceedFrom(n) && !d.isFallibleStep(n), d.takesAttemptError(n):
		return index.Refuted(n, "leaving here would skip %s, which the function does when it gives up", d.Brief(n)).
			Advise("do that in a select's case for cancellation too")
	case !d.runsAfterStop(n), d.signal.isHeededIn(n), d.canFailWithout(n), d.isWhatWasAwaited(n):
		return index.Proved()
	case d.usesOutcome(n) && (!d.isSilent() || d.kindsOf(n) == effects.Writes), !d.isSilent() && d.raisesFlag(n):
		return index.Proved()
	}
	return index.Undecided(n, "leaving here would skip %s, which other code may count on", d.Brief(n)).
		Advise("decide whether it must still run on cancellation")
}

// releasesFresh reports whether n is a call on a value that was made after the way out.
func (d *departure) releasesFresh(n ast.Node) bool {
	stmt, _ := n.(ast.Stmt)
	call := index.CallStatement(stmt)
	switch stmt := stmt.(type) {
	case *ast.DeferStmt:
		call = stmt.Call
	case *ast.AssignStmt:
		if index.IsBlank(stmt.Lhs[0]) {
			call, _ = stmt.Rhs[0].(*ast.CallExpr)
		}
	}
	return call != nil && (d.isFresh(d.LocalOf(call.Fun), n) || library.Undoes(d.Callee(call)) && d.isFresh(d.ReceiverPath(call).Root, n))
}

// takesAttemptError reports whether n hands on an error of the cycle that may be set, as to record the outcome.
func (d *departure) takesAttemptError(n ast.Node) bool {
	return index.Some(index.Own[*ast.Ident](n), func(id *ast.Ident) bool {
		v := d.LocalOf(id)
		if v == nil || !index.IsError(v.Type()) || d.IsTarget(id) || d.IsNilAt(id, n) == index.Yes {
			return false
		}
		reaching, _ := d.Reaching(v, n)
		return slices.ContainsFunc(reaching, func(each index.Assignment) bool { return d.cycle[each.Node] })
	})
}

// isFallibleStep reports whether n makes a call whose failure the function at once returns.
func (d *departure) isFallibleStep(n ast.Node) bool {
	return d.fn.ReturnsError() && index.Some(index.Own[*ast.CallExpr](n), func(call *ast.CallExpr) bool {
		if _, returned := d.Parent(call).(*ast.ReturnStmt); returned {
			return slices.ContainsFunc(d.Results(call), index.IsError)
		}
		branch := d.FailureBranch(call)
		return branch != nil && len(branch.List) > 0 && !d.canSucceedFrom(branch.List[0])
	})
}

// isWhatWasAwaited matches a step that may fail anyway, on the very thing that the cycle polls:
//
//	for db.Ping() != nil { … }
//	return migrate(db)
func (d *departure) isWhatWasAwaited(n ast.Node) bool {
	return !d.isSilent() && d.isFallibleStep(n) && !d.isNamedAsSave(n) &&
		slices.ContainsFunc(d.steps(), func(s skippedStep) bool { return s.repeats() && d.decidesExit(s.node) && d.shareOperand(s.node, n) })
}

func (d *departure) isNamedAsSave(n ast.Node) bool {
	return index.Some(index.Own[*ast.CallExpr](n), func(call *ast.CallExpr) bool {
		return d.ObjectOf(call.Fun) != nil && library.IsSaveName(d.ObjectOf(call.Fun).Name())
	})
}

// raisesFlag matches "c.connected = true".
func (d *departure) raisesFlag(n ast.Node) bool {
	assign, ok := n.(*ast.AssignStmt)
	return ok && len(assign.Rhs) == 1 && index.IsBool(d.TypeOf(assign.Rhs[0])) && d.IsSet(assign.Rhs[0], control.Scenario{}) == index.Yes
}
