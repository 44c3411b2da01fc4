package proofs

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/resources"
)

// A WayOut is a place where a rewrite would have control leave, and not carry on.
//
// With Like, it does what a loop already does elsewhere. Otherwise it returns:
// with an error and the FailureResults if the function has an error result, and else with nothing.
type WayOut struct {
	// At is a simple statement, such as a sleep, a send or a receive, or a select. All that can follow it is skipped.
	// For a call that ends the process, which nothing follows, give the test that leads to it.
	At ast.Node
	// Signal is the context or stop channel whose end takes the way out. With none, a failure does.
	Signal index.Path
	// Like, if set, is the check whose branch is repeated. Its signal stands in for Signal.
	Like *StopCheck
}

// CanLeave answers whether a new way out is safe. That is so if
//   - the code is not cleanup, which runs because the signal has ended;
//   - all that it skips is harmless, and nothing is held or half done;
//   - nobody takes it for success: every caller stops on the error, or nothing goes on after the function.
func (a *Analysis) CanLeave(w WayOut) index.Answer {
	if short := a.isShortEnough(w.At); !short.Holds() {
		return short
	}
	d := a.departureAt(w)
	if w.Like != nil {
		return d.inOwnNames(d.canRepeatCheck())
	}
	answer := index.InTurn(d.canReport, d.leavesNothingOpen, d.isNoCleanup, d.hasNoEndOfItsOwn, d.defersStillFit,
		d.callersCope, d.isNotWaitedOn)
	if w.Signal.Root == nil {
		answer.Advice = "" // it is about cancellation
	}
	return d.inOwnNames(answer)
}

// inOwnNames puts the signal's name into an answer's advice.
func (d *departure) inOwnNames(answer index.Answer) index.Answer {
	name := ""
	if d.like != nil {
		name = d.a.Brief(d.like.Signal)
	} else if d.signal.path.Root != nil {
		name = d.signal.path.String()
	}
	if name == "" || answer.Advice == "" {
		return answer
	}
	done, err := name+".Done()", name+".Err()"
	if last := d.signal.path.Last(); d.like != nil && !index.IsContext(d.a.TypeOf(d.like.Signal)) ||
		last != nil && resources.IsFlagChannel(last.Type()) {
		done, err = name, "an error on "+name
	}
	answer.Advice = strings.NewReplacer(
		"a select's case for cancellation", "a select's case <-"+done, "select on the context", "select on "+done,
		"select on it here", "select on "+done+" here", "the context's error",
		err, "on cancellation", "when "+name+" ends",
	).Replace(answer.Advice)
	return answer
}

// CanWake answers whether the wait at w.At can just end early, with the code after it running as ever. In a loop, that is
// so if the loop then leaves without waiting again, and nothing in the pass depends on the time that has gone by.
// Elsewhere the wait must only delay work that heeds the signal.
func (a *Analysis) CanWake(w WayOut) index.Answer {
	if short := a.isShortEnough(w.At); !short.Holds() {
		return short
	}
	d := a.departureAt(WayOut{At: w.At, Signal: w.signal(a)})
	repeats := a.Repeats(w.At)
	if repeats && d.signal.comesBack(w.At, d.loop) {
		return index.Refuted(nil, "the loop would spin if its wait ended at once")
	}
	for _, n := range d.earlier {
		if _, deferred := n.(*ast.DeferStmt); !repeats && !deferred && d.acts(n) {
			return index.Refuted(n, "the wait may be for %s to take effect", a.Brief(n))
		}
	}
	for _, s := range d.steps() {
		if d.acts(s.node) &&
			(s.phase == restOfPass || !repeats && !d.signal.isHeededIn(s.node) && !d.attendsWork(s.node)) {
			return index.Refuted(s.node, "%s would run before the wait is over", a.Brief(s.node))
		}
	}
	if w.Like != nil {
		return a.signalLasts(w.Like)
	}
	return index.Proved()
}

// attendsWork reports whether a step only prepares the work that heeds the signal, or passes on how that went.
func (d *departure) attendsWork(n ast.Node) bool {
	kinds := d.kindsOf(n)
	if _, deferred := n.(*ast.DeferStmt); deferred && kinds&^(effects.Writes|effects.Signals) == 0 {
		return true
	}
	if index.Some(index.All[*ast.CallExpr](n), func(call *ast.CallExpr) bool {
		return library.Undoes(d.a.Callee(call))
	}) {
		return false
	}
	return slices.ContainsFunc(d.steps(), func(work skippedStep) bool {
		fails := index.Some(index.Own[*ast.CallExpr](work.node), func(call *ast.CallExpr) bool {
			return d.a.ErrorOf(call) != nil && d.signal.isHeededBy(call)
		})
		return fails && (kinds == effects.Writes && d.shareOperand(work.node, n) ||
			!kinds.Has(effects.Commands|effects.Closes) && d.a.Dominates(work.node, n))
	})
}

func (w WayOut) signal(a *Analysis) index.Path {
	if w.Like != nil {
		return a.SignalOf(w.Like.Signal)
	}
	return w.Signal
}

// A departure is one WayOut under examination.
type departure struct {
	a *Analysis

	at     ast.Node
	like   *StopCheck
	signal stopSignal
	fn     *index.Func
	// hung says that control has so far never got past at, once the signal had ended.
	hung bool
	// loop is the innermost statement that repeats at, or nil.
	loop ast.Stmt
	// cycle has the nodes from which control gets back to at, within the loop or by a goto.
	cycle map[ast.Node]bool
	// earlier lists the nodes that can run before at, nearest first.
	earlier []ast.Node

	// These are filled in on first use.
	skipped   []skippedStep
	exits     []ast.Expr
	carried   map[*types.Var]map[ast.Node]bool
	afterStop map[ast.Node]bool
}

func (a *Analysis) departureAt(w WayOut) *departure {
	d := &departure{
		a: a, at: w.At, like: w.Like, signal: stopSignal{a: a, path: w.signal(a)}, fn: a.FuncOf(w.At),
		loop: a.RepeatingLoop(w.At), cycle: map[ast.Node]bool{}, carried: map[*types.Var]map[ast.Node]bool{},
	}
	d.earlier = d.nodesBefore(w.At, nil)
	if d.loop != nil {
		for _, n := range d.nodesBefore(w.At, d.loop) {
			d.cycle[n] = true
		}
		if loop, ok := d.loop.(*ast.ForStmt); ok {
			d.cycle[loop.Init] = a.attemptsInHeader(loop)
		}
	} else if a.Repeats(w.At) {
		for _, n := range d.earlier {
			d.cycle[n] = a.CanFollow(w.At, n)
		}
	}
	return d
}

// attemptsInHeader matches "for err := try(); err != nil; err = try()", whose first attempt is like the others.
func (a *Analysis) attemptsInHeader(loop *ast.ForStmt) bool {
	first, _ := loop.Init.(*ast.AssignStmt)
	next, _ := loop.Post.(*ast.AssignStmt)
	return first != nil && next != nil && len(first.Rhs) == 1 && a.Spelling(first.Rhs[0]) == a.Spelling(next.Rhs[0])
}

// nodesBefore lists the nodes from which control gets to n, without leaving a loop if one is given.
func (d *departure) nodesBefore(n ast.Node, loop ast.Stmt) (nodes []ast.Node) {
	control.WalkBack(d.a.Control, n, struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
		if loop != nil && m.Outside(loop) {
			return none, false
		}
		if node := d.nodeOf(m); node != nil {
			nodes = append(nodes, node)
		}
		return none, true
	})
	return nodes
}

// nodeOf returns the code that a move runs, or nil. Each pass of a range over a channel receives from it.
func (d *departure) nodeOf(m control.Move) ast.Node {
	if loop, ok := m.Enter.(*ast.RangeStmt); ok {
		if _, receives := d.a.TypeOf(loop.X).Underlying().(*types.Chan); receives {
			return loop.X
		}
	}
	return m.Node
}

func (d *departure) isSite(m control.Move) bool {
	return m.Runs(d.at) || m.Select != nil && m.Select == d.at
}

// siteName says, for a message, what the way out interrupts.
func (d *departure) siteName() string {
	stmt, _ := d.at.(ast.Stmt)
	call := index.CallStatement(stmt)
	switch _, sends := stmt.(*ast.SendStmt); {
	case sends:
		return "send"
	case call != nil && d.a.CalleeName(call) == "time.Sleep", d.a.CallTo(index.Received(stmt), "time.After") != nil:
		return "sleep"
	}
	return "new return"
}

// isSilent reports whether leaving tells nobody that the work was not done.
func (d *departure) isSilent() bool { return d.like != nil || !d.fn.ReturnsError() }

// canReport answers whether the function has a way to say that it gave up, or needs none.
func (d *departure) canReport() index.Answer {
	if d.fn.ReturnsError() {
		_, known := d.a.FailureResults(d.at)
		return known
	}
	if d.fn.Sig.Results().Len() > 0 {
		return looksLikeSuccess(nil)
	}
	return index.Proved()
}

func looksLikeSuccess(at ast.Node) index.Answer {
	return index.Refuted(at, "the function has no error result, so returning early would look like success").
		Advise("give it one, and return the context's error")
}

// leavesNothingOpen answers whether all that is skipped is harmless, and nothing is held or half done.
func (d *departure) leavesNothingOpen() index.Answer {
	each := func(ask func(skippedStep) index.Answer) func() index.Answer {
		return func() index.Answer { return index.Every(slices.Values(d.steps()), ask) }
	}
	return index.InTurn(d.holdsNoLock, each(d.isNotOwed), each(d.dropsNothing), each(d.completesNothing),
		each(d.canSkip), d.hasBegunNothing)
}

// hasNoEndOfItsOwn answers whether the loop is not one that decides for itself when its work is no longer needed.
func (d *departure) hasNoEndOfItsOwn() index.Answer {
	var work ast.Node
	for _, s := range d.steps() {
		if s.repeats() && d.acts(s.node) && !d.signal.isHeededIn(s.node) && work == nil && !d.decidesExit(s.node) {
			work = s.node
		}
	}
	for _, s := range d.steps() {
		if !s.repeats() {
			continue
		}
		if use := d.signal.observedIn(s.node); use != nil && !d.isBound() && !d.isInCheck(use) {
			return index.Undecided(use, "the loop looks at %s in a way of its own", d.a.Brief(use)).
				Advise("select on it here too, and do the same")
		}
		if call, ok := s.node.(*ast.CallExpr); ok && d.like == nil && d.fn.ReturnsError() && d.endsWellOn(call) {
			return index.Undecided(call, "the loop looks at %s in a way of its own", d.a.Brief(call)).
				Advise("select on it here too, and do the same")
		}
		if test, ok := s.node.(ast.Expr); ok && work != nil && d.pollsForEnd(test) {
			return index.Refuted(test, "the loop has an end of its own, and %s may be needed until then",
				d.a.Brief(work)).
				Advise("select on whatever ends the loop")
		}
	}
	return index.Proved()
}

// endsWellOn matches "if stopped(ctx) { return nil }", where the return need not give an error.
func (d *departure) endsWellOn(test *ast.CallExpr) bool {
	branch, ok := d.a.Parent(test).(*ast.IfStmt)
	return ok && d.a.endsInReturn(branch.Body.List) && d.signal.answerOf(test, 0) == index.Yes &&
		d.a.Fails(branch.Body.List[len(branch.Body.List)-1].(*ast.ReturnStmt), d.signal.ended()) != index.Yes
}

// isInCheck reports whether n is part of a stop check, or of a select's case that is meant as one.
func (d *departure) isInCheck(n ast.Node) bool {
	if clause := index.Enclosing[*ast.CommClause](d.a.Index, n); clause != nil && d.failsToStop(clause) {
		return true
	}
	return d.like != nil && index.Contains(d.like.Node, n)
}

// decidesExit reports whether what n gives is tested on the way to a successful end of the loop.
func (d *departure) decidesExit(n ast.Node) bool {
	return slices.ContainsFunc(d.exitTests(), func(test ast.Expr) bool {
		return test == n || slices.ContainsFunc(index.AssignedBy(n), func(target ast.Expr) bool {
			return d.a.LocalOf(target) != nil && d.a.Mentions(test, d.a.LocalOf(target))
		})
	})
}

// pollsForEnd reports whether a test that ends the loop asks about something other than the loop's own progress.
func (d *departure) pollsForEnd(test ast.Expr) bool {
	if !slices.Contains(d.exitTests(), test) || d.signal.isHeededIn(test) {
		return false
	}
	if d.acts(test) {
		return d.isSilent()
	}
	return d.readsShared(test) || index.Some(index.Own[*ast.Ident](test), func(id *ast.Ident) bool {
		return d.a.LocalOf(id) != nil && d.readsShared(d.a.Resolve(id))
	})
}
