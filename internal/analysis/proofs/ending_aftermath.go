package proofs

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// An aftermath follows all that runs once a wait has ended early: the rest of its function, its callers, and
// the goroutines that those wake. None of it may crash, go round for ever, or act as if the wait had been met.
type aftermath struct {
	a *Analysis

	ending Ending
	// what is the early end as a clause, such as "the watch ends".
	what string
	// opener, if set, is the call that began the wait. reopened says that a path came to it again.
	opener   *ast.CallExpr
	reopened bool
	// fallible says that opener would fail, so that coming to it again need not be the start of a spin.
	fallible bool
	// startUp excuses main for exiting on an error, as it would if the end had come a moment sooner.
	startUp bool
	// cancelled says that the error at hand is the context's own.
	cancelled bool
	// request says that the wait is a single call, and not for a watch.
	request bool

	seen   map[resumption]bool
	answer index.Answer
}

// A care says how much of a path has to be checked.
type care uint8

const (
	// strict is code that does not know of the end. It must be harmless, but where it handles an error.
	strict care = iota
	// lenient is code that any failure runs. It must neither crash nor spin.
	lenient
	// aware is code that has asked whether the signal has ended. It must not spin.
	aware
)

// A resumption is a place from which code runs on after the end.
type resumption struct {
	// from is a call that has returned, a receive, or a range statement.
	from ast.Node
	// frame has the calls by which from is known to have been reached.
	frame   *calls.Frame
	arrival arrival
	outcome outcome
	care    care
	// failed says that the outcome reports a failure, so that code which tests it is there to handle one.
	failed bool
	// expected says that the wait was for something in particular, which a plain return would be taken to mean.
	expected bool
	// reports counts, up to maxReports, the functions that have returned a request's failure as an error.
	reports uint8
}

// An arrival is what from has given.
type arrival uint8

const (
	// returned is the results of a call, or a value that was sent.
	returned arrival = iota
	closed
	// statusEvent is a watch's Error event.
	statusEvent
	// falseEntry is an entry of the map that a factory's WaitForCacheSync returns.
	falseEntry
)

// A course is the state of one path.
type course struct {
	care care
	// arm is the only case that the select just reached can choose.
	arm *ast.CommClause
	// begun says that the path has made its first move, and left that it has come out of the reader's loop.
	begun, left bool
	// endless says that it has gone round a loop with no bound, and disabled that it has set the channel to nil.
	endless, disabled bool
}

func (a *Analysis) newAftermath(e Ending, what string, opener *ast.CallExpr) *aftermath {
	return &aftermath{a: a, ending: e, what: what, opener: opener, seen: map[resumption]bool{}, answer: index.Proved()}
}

// object keeps the first obstacle.
func (w *aftermath) object(answer index.Answer) {
	if w.answer.Holds() {
		w.answer = answer
	}
}

// isSettled reports whether a sure obstacle has been found. After a doubt the walk goes on, as
// a spin is the better reason.
func (w *aftermath) isSettled() bool { return w.answer.Truth == index.No }

func (w *aftermath) follow(r resumption) {
	const maxResumptions = 200
	if w.seen[r] || w.isSettled() || w.a.FuncOf(r.from) == nil ||
		w.request && r.failed && w.a.takesFromQueue(w.a.FuncOf(r.from)) {
		return
	}
	if w.seen[r] = true; len(w.seen) > maxResumptions {
		w.object(index.Undecided(r.from, "too much code runs once %s", w.what))
		return
	}
	p := &path{aftermath: w, resumption: r, start: r.from}
	if loop, ranges := r.from.(*ast.RangeStmt); ranges {
		p.start, p.loop = loop.X, loop
	} else if r.arrival != returned {
		p.loop = w.a.LoopOf(r.from)
	}
	s := p.scenario()
	p.noteEndedArm()
	if own := w.a.Visited(p.start); own != nil && own != p.start {
		p.run(course{care: r.care}, own, s)
	}
	control.SimulateWith(w.a.Control, p.start, s, course{care: r.care}, p.step)
}

// A path is the walk from one resumption to the ends of its function.
type path struct {
	*aftermath
	resumption

	start ast.Node
	// loop is the one that reads from.
	loop ast.Stmt
	// usual has the code, and usualOutcomes the results, that a case for the signal beside from leads to already.
	usual         map[ast.Node]bool
	usualOutcomes []outcome
}

func (p *path) noteEndedArm() {
	clause, ok := p.a.Parent(p.a.Visited(p.start)).(*ast.CommClause)
	if !ok || clause.Comm != p.a.Visited(p.start) {
		return
	}
	arm := p.a.endedArm(index.Enclosing[*ast.SelectStmt](p.a.Index, clause), p.ending)
	if arm == nil {
		return
	}
	p.usual = map[ast.Node]bool{}
	s := control.Scenario{Known: p.a.flagsAt(arm.Comm), Decide: func(e ast.Expr, _ control.Scenario) index.Truth {
		return p.a.tellsOfEnd(e, p.ending)
	}}
	control.Simulate(p.a.Control, arm.Comm, s, func(m control.Move, s control.Scenario) bool {
		if stmt := m.Return(); stmt != nil {
			p.usualOutcomes = append(p.usualOutcomes, p.a.outcomeOf(stmt, s))
		} else if m.Node != nil {
			p.usual[m.Node] = true
		}
		return m.Enter == nil || !index.Contains(m.Enter, clause)
	})
}

func (p *path) step(c course, m control.Move, s control.Scenario) (course, bool) {
	first := !c.begun
	if p.isSettled() || c.arm != nil && m.Node != c.arm.Comm || first && p.rulesOut(m) || p.a.contradicts(m, p.arrival) {
		return c, false
	}
	if c.begun = true; c.arm != nil {
		c.care, c.arm = aware, nil
	}
	if p.loop != nil && !c.left && (m.Outside(p.loop) || m.Return() != nil) {
		c.left = true
	}
	switch {
	case m.Select != nil:
		c.arm = p.a.endedArm(m.Select, p.ending)
		return c, c.arm != nil || !c.disabled || !index.Contains(m.Select, p.start)
	case m.Taken.Expr != nil:
		if p.asksOfEnd(m.Taken, s) {
			c.care = aware
		}
		return c, true
	case m.Enter != nil:
		c.endless = c.endless ||
			!first && !p.a.isBounded(m.Enter) && (index.Contains(m.Enter, p.start) || p.holdsOpener(m.Enter))
		// The next event is the end of the channel, which is followed by itself.
		return c, first || m.Enter != p.loop || p.arrival == closed
	case m.Exhausted != nil:
		return c, m.Exhausted != p.loop || p.arrival == closed || p.arrival == falseEntry
	case m.Node == nil:
		return c, true
	}
	if jump, ok := m.Node.(*ast.BranchStmt); ok && jump.Tok == token.GOTO {
		c.endless = true
	}
	if again, more := p.repeats(c, m); again {
		return c, more
	}
	if stmt, ok := m.Node.(ast.Stmt); ok && p.a.HasEnded(index.Received(stmt), p.ending) {
		c.care = aware
	}
	c.disabled = c.disabled || p.disables(m.Node)
	p.run(c, m.Node, s)
	return c, true
}

// rulesOut reports whether the first move from a range statement is not the one that its arrival leads to.
func (p *path) rulesOut(m control.Move) bool {
	_, ranges := p.from.(*ast.RangeStmt)
	return ranges && (m.Exhausted != nil) != (p.arrival == closed)
}

func (p *path) holdsOpener(n ast.Node) bool { return p.opener != nil && index.Contains(n, p.opener) }

// repeats reports whether a move makes the wait again, and if so whether to go on from there.
func (p *path) repeats(c course, m control.Move) (again, more bool) {
	reopens := p.opener != nil && m.Runs(p.opener)
	if !reopens && !m.Runs(p.start) {
		return false, false
	}
	_, isCall := p.from.(*ast.CallExpr)
	switch {
	case p.arrival == statusEvent && !reopens:
		return true, false
	case (reopens || isCall) && p.fallible:
		p.reopened = true
		return true, false
	case !c.endless:
		return true, true
	case reopens || isCall:
		p.object(p.respins(m.Node))
	case p.arrival == closed:
		p.answer = p.answer.And(index.Refuted(p.from,
			"its reader does not stop when the channel closes, so it would spin on empty events").
			Advise("make it return then, and run fixlife again"))
	}
	return true, false
}

func (w *aftermath) respins(at ast.Node) index.Answer {
	if w.request {
		return index.Refuted(at,
			"the code does not stop on the context, so it would go on calling and failing after cancellation").
			Advise("make that stop on the context, and run fixlife again")
	}
	return index.Refuted(at, "the code starts it again whenever it ends, so it would spin after cancellation").
		Advise("make that stop on the context, and run fixlife again")
}

// isBounded reports whether a loop counts its passes, or goes through a collection.
func (a *Analysis) isBounded(loop ast.Stmt) bool {
	if each, ranges := loop.(*ast.RangeStmt); ranges {
		return !a.isChannel(each.X)
	}
	return !a.Unconditional(loop) && loop.(*ast.ForStmt).Post != nil
}

// disables reports whether a statement sets the channel that has closed to nil, so that its case is not chosen again.
func (p *path) disables(n ast.Node) bool {
	assignment, assigns := n.(*ast.AssignStmt)
	receive, receives := p.from.(*ast.UnaryExpr)
	return assigns && receives && p.a.Same(assignment.Lhs[0], receive.X) && p.a.IsNil(assignment.Rhs[0])
}

// asksOfEnd reports whether a test has this outcome because the signal has ended, and can tell as much.
func (p *path) asksOfEnd(test control.Condition, s control.Scenario) bool {
	return p.a.Holds(test, s) == index.Yes && index.Some(index.Own[ast.Expr](test.Expr), func(e ast.Expr) bool {
		value := p.a.ValueAt(e)
		return value != p.from && (p.a.tellsOfEnd(value, p.ending) != index.Unknown || p.isCancellationTest(value, s))
	})
}

// run judges a simple statement or a test, and follows it out of the function if it returns.
func (p *path) run(c course, n ast.Node, s control.Scenario) {
	level := c.care
	switch {
	case p.usual[n] && c.left:
		level = aware
	case level == strict && (p.arrival == statusEvent && !c.left || p.handlesFailure(n, s)):
		level = lenient
	}
	if _, putOff := n.(*ast.DeferStmt); !putOff || level == strict {
		p.judge(n, level, p.arrival == statusEvent && !c.left, s)
	}
	if stmt, returns := n.(*ast.ReturnStmt); returns {
		p.leave(stmt, c.care, s)
	}
}

// handlesFailure reports whether n runs only because from has failed.
func (p *path) handlesFailure(n ast.Node, s control.Scenario) bool {
	return p.failed && slices.ContainsFunc(p.a.Guards(n), func(guard control.Condition) bool {
		decided := p.a.Holds(guard, s) == index.Yes ||
			p.arrival == statusEvent && guard.Tag != nil && p.a.isEventType(guard.Tag)
		return decided && (index.Contains(guard.Expr, p.start) || p.a.Dominates(p.start, guard.Expr))
	})
}
