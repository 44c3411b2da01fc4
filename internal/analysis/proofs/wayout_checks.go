package proofs

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A StopCheck is a place where a loop looks for the end of a context or stop channel, and leaves.
type StopCheck struct {
	// Node is a select's case, an if statement, or the loop's condition.
	Node ast.Node
	Loop ast.Stmt
	// Signal is the context or stop channel.
	Signal ast.Expr
	// Branch runs once the signal has ended. It is empty for the loop's condition.
	Branch []ast.Stmt
	// Err is a variable that holds the context's error in the branch, or nil.
	Err *types.Var

	// test is the select or condition that runs on every pass.
	test ast.Node
}

func (c *StopCheck) isTest(m control.Move) bool {
	return m.Select != nil && m.Select == c.test || m.Node == c.test
}

// StopCheckOf returns a loop's check, or nil. It prefers a context to a stop channel, and then the first.
func (a *Analysis) StopCheckOf(loop ast.Stmt) *StopCheck {
	return index.Memo(a.Index, "stop check", loop, func() *StopCheck {
		if checks := a.stopChecksOf(loop, a.IsStopSignal); len(checks) > 0 {
			return checks[0]
		}
		return nil
	})
}

// stopChecksOf lists a loop's checks of contexts, and then those of the channels that pass a test.
func (a *Analysis) stopChecksOf(loop ast.Stmt, stops func(ast.Expr) bool) []*StopCheck {
	var ofContexts, ofChannels []*StopCheck
	for n := range index.Own[ast.Node](loop) {
		switch c := a.stopCheckAt(n, loop, stops); {
		case c == nil, a.Root(c.Signal) != nil && index.DeclaredIn(a.ObjectOf(a.Root(c.Signal)), index.LoopBody(loop)):
		case index.IsContext(a.TypeOf(c.Signal)):
			ofContexts = append(ofContexts, c)
		default:
			ofChannels = append(ofChannels, c)
		}
	}
	return append(ofContexts, ofChannels...)
}

// RepeatsCheck reports whether the only other case of arm's select does the same as a check, on the same signal.
func (a *Analysis) RepeatsCheck(arm *ast.CommClause, check *StopCheck) bool {
	if len(a.Rivals(arm)) != 1 {
		return false
	}
	other := a.stopCheckAt(a.Rivals(arm)[0], check.Loop, a.IsStopSignal)
	return other != nil && a.Same(other.Signal, check.Signal) && a.CanCopyBranch(check, arm.Body[0]) &&
		slices.EqualFunc(other.Branch, check.Branch, func(x, y ast.Stmt) bool { return a.Text(x) == a.Text(y) })
}

// StopChecksAround returns the check of the loop that repeats n, and that of the nearest loop around it that has one.
func (a *Analysis) StopChecksAround(n ast.Node) (own, outer *StopCheck) {
	loop := a.RepeatingLoop(n)
	if loop != nil {
		own = a.StopCheckOf(loop)
	}
	for loop != nil && outer == nil {
		if loop = a.LoopOf(loop); loop != nil {
			outer = a.StopCheckOf(loop)
		}
	}
	return own, outer
}

func (a *Analysis) stopCheckAt(n ast.Node, loop ast.Stmt, stops func(ast.Expr) bool) *StopCheck {
	switch n := n.(type) {
	case *ast.CommClause:
		signal := index.Received(n.Comm)
		if _, plain := n.Comm.(*ast.ExprStmt); !plain || !a.LeavesLoop(n.Body, loop) || !stops(signal) {
			return nil
		}
		if ctx := a.DoneOf(signal); ctx != nil {
			signal = ctx
		}
		return &StopCheck{
			Node: n, test: index.Enclosing[*ast.SelectStmt](a.Index, n), Loop: loop, Signal: signal, Branch: n.Body,
		}
	case *ast.IfStmt:
		if ctx, err := a.aliveContext(control.Condition{Expr: n.Cond}); ctx != nil && a.LeavesLoop(n.Body.List, loop) {
			return &StopCheck{Node: n, test: n.Cond, Loop: loop, Signal: ctx, Branch: n.Body.List, Err: err}
		}
	case *ast.ForStmt:
		if ctx, _ := a.aliveContext(control.Condition{Expr: n.Cond, Holds: true}); ctx != nil && n == loop {
			return &StopCheck{Node: n.Cond, test: n.Cond, Loop: loop, Signal: ctx}
		}
	}
	return nil
}

// aliveContext returns the context that a condition says has not ended, and the variable, if any, that holds its Err.
func (a *Analysis) aliveContext(c control.Condition) (ast.Expr, *types.Var) {
	for _, part := range c.Parts() {
		x, isNil := a.NilTest(part)
		if call := a.CallTo(a.Resolve(x), "context.Context.Err"); isNil && call != nil {
			return a.Receiver(call), a.LocalOf(x)
		}
	}
	return nil, nil
}

// LeavesLoop reports whether the statements always end by leaving a loop.
func (a *Analysis) LeavesLoop(list []ast.Stmt, loop ast.Node) bool {
	stays := func(stmt ast.Stmt) bool {
		return index.Some(index.Own[*ast.BranchStmt](stmt), func(jump *ast.BranchStmt) bool {
			if jump.Tok == token.GOTO {
				return index.DeclaredIn(a.ObjectOf(jump.Label), loop)
			}
			target := a.Target(jump)
			return target != nil && !index.Contains(stmt, target) && index.Contains(loop, target) &&
				(target != loop || jump.Tok == token.CONTINUE)
		})
	}
	return a.Leaves(list) && !slices.ContainsFunc(list, stays)
}

// CanCopyBranch reports whether a check's branch means the same in a new select at a node. A plain break does not.
func (a *Analysis) CanCopyBranch(c *StopCheck, at ast.Node) bool {
	return len(c.Branch) > 0 && !slices.ContainsFunc(c.Branch, func(stmt ast.Stmt) bool {
		return index.Some(index.Own[*ast.BranchStmt](stmt), func(jump *ast.BranchStmt) bool {
			target := a.Target(jump)
			return target != nil && !index.Contains(stmt, target) && (jump.Label == nil || !index.Contains(target, at))
		})
	})
}

// CheckComesNext reports whether nothing runs between a node and a check, but for the loop's own header.
func (a *Analysis) CheckComesNext(c *StopCheck, at ast.Node) bool {
	loop, _ := c.Loop.(*ast.ForStmt)
	return !a.Reaches(at, func(m control.Move) bool {
		return m.Select != nil || m.Node != nil && (loop == nil || m.Node != loop.Post && m.Node != loop.Cond)
	}, func(m control.Move) bool { return m.Node != nil && index.Contains(c.Node, m.Node) })
}

// IsSpent reports whether a statement of a check's branch calls a cancel function that has always been called by at.
func (a *Analysis) IsSpent(stmt ast.Stmt, c *StopCheck, at ast.Node) bool {
	call := index.CallStatement(stmt)
	if call == nil || !library.IsCancelFunc(a.TypeOf(call.Fun)) || a.LocalOf(call.Fun) == nil {
		return false
	}
	return a.IsFixed(a.LocalOf(call.Fun)) && slices.ContainsFunc(a.Uses(a.LocalOf(call.Fun)), func(use *ast.Ident) bool {
		earlier := a.CallOf(use)
		return earlier != nil && a.HowRun(earlier) == control.AtOnce &&
			index.Contains(c.Loop, earlier) && a.Dominates(earlier, at)
	})
}

// WorksBeforeCheck reports whether the next pass does work before it gets to a check, as for a last flush,
// that cannot be shown to come to nothing once the signal has ended. Leaving at once would skip that.
func (a *Analysis) WorksBeforeCheck(at ast.Node, c *StopCheck) bool {
	d := a.departureAt(WayOut{At: at, Like: c})
	return slices.ContainsFunc(d.steps(), func(s skippedStep) bool {
		return s.phase != restOfPass && d.acts(s.node) && !index.Contains(c.Node, s.node) &&
			(!d.isNotOwed(s).Holds() || !d.canSkip(s).Holds())
	})
}

// canRepeatCheck is CanLeave for a way out that does what a check does. Callers already cope with that,
// so what counts is the code between the way out and the check, and that the same things are pending at both.
func (d *departure) canRepeatCheck() index.Answer {
	c := d.like
	if answer := d.a.signalLasts(c); !d.a.CanCopyBranch(c, d.at) && !answer.Holds() {
		return answer
	}
	if !d.a.CanCopyBranch(c, d.at) && d.a.CheckComesNext(c, d.at) {
		return index.Proved() // waking early changes nothing else
	}
	questions := []func() index.Answer{d.branchIsDue, d.leavesNothingOpen, d.canGetToBranch, d.checkIsUnconditional}
	if c.Loop != d.loop {
		questions = append(questions, d.isNoCleanup, d.hasNoEndOfItsOwn, d.abandonsNoDelivery, d.isNotWaitedOn)
	}
	return index.InTurn(questions...)
}

// signalLasts answers whether a check still sees its signal once other code has: a channel must
// be closed, and not sent to.
func (a *Analysis) signalLasts(c *StopCheck) index.Answer {
	if index.IsContext(a.TypeOf(c.Signal)) {
		return index.Proved()
	}
	var uses []values.Use
	answer := index.Proved()
	if v := a.VarOf(c.Signal); v != nil {
		uses = a.UsesOfVar(v, values.Query{Everywhere: true})
	}
	for _, origin := range a.Origins(values.Value{Expr: c.Signal}) {
		switch {
		case origin.Kind == values.Made:
			uses = append(uses, a.UsesOf(origin.From.Expr, values.Query{Everywhere: true})...)
		case origin.Kind != values.Zero && a.DoneOf(origin.From.Expr) == nil:
			answer = a.Untraceable(origin, a.Brief(c.Signal)).
				Advise("if it is closed to stop the loop, select on it here")
		}
	}
	for _, u := range uses {
		if u.Kind == values.SentOn {
			return index.Refuted(u.Node,
				"%s is sent to, so a select here would take the signal from the loop's own check", a.Brief(c.Signal)).
				Advise("close it instead")
		}
	}
	return answer
}

// canGetToBranch answers whether the check's branch can be copied, or else be reached with a continue.
func (d *departure) canGetToBranch() index.Answer {
	c := d.like
	if !d.a.CanCopyBranch(c, d.at) {
		if c.Loop == d.a.LoopOf(d.at) && (len(c.Branch) == 0 || c.Node == index.LoopBody(c.Loop).List[0]) {
			return index.Proved()
		}
		return index.Refuted(c.Node, "the loop leaves on cancellation in a way that a select here cannot repeat").
			Advise("label the loop, and break out of it")
	}
	for _, s := range d.steps() {
		if _, counts := s.node.(*ast.IncDecStmt); counts && d.a.Parent(s.node) == c.Loop ||
			index.Contains(c.Node, s.node) {
			continue
		}
		for _, target := range index.AssignedBy(s.node) {
			v := d.a.PathOf(target).Root
			if v != nil && v != c.Err && d.branchReads(target) && d.a.Reaches(s.node, c.isTest, d.isSite) {
				return index.Refuted(c.Node,
					"the loop's own branch for cancellation uses %s, which the pass sets after the %s",
					v.Name(), d.siteName()).
					Advise("write a select that does without it")
			}
		}
	}
	return index.Proved()
}

// branchReads reports whether the part of the check's branch that is copied reads a place.
func (d *departure) branchReads(place ast.Expr) bool {
	v := cmp.Or(d.a.VarOf(place), d.a.PathOf(place).Root)
	return slices.ContainsFunc(d.like.Branch, func(stmt ast.Stmt) bool {
		return !d.a.IsSpent(stmt, d.like, d.at) &&
			index.Some(index.Own[ast.Stmt](stmt), func(part ast.Stmt) bool { return d.reads(part, v) })
	})
}

// reads reports whether n names v, or returns it as a named result.
func (d *departure) reads(n ast.Node, v *types.Var) bool {
	if stmt, ok := n.(*ast.ReturnStmt); ok && len(stmt.Results) == 0 {
		return d.fn.ResultIndex(v) >= 0
	}
	return d.a.Mentions(n, v)
}

// checkIsUnconditional answers whether the check is not put off until something else is so, such as a queue being empty.
func (d *departure) checkIsUnconditional() index.Answer {
	here := d.a.Guards(d.at)
	for _, guard := range d.a.Guards(d.like.test) {
		if x, _ := d.a.NilTest(guard); x != nil && index.IsError(d.a.TypeOf(x)) || slices.Contains(here, guard) {
			continue
		}
		if index.Contains(index.LoopBody(d.like.Loop), guard.Expr) &&
			d.a.Reaches(d.at, d.isSite, func(m control.Move) bool {
				return d.like.isTest(m) || m.Outside(d.like.Loop)
			}) {
			return index.Refuted(guard.Expr, "whether the loop heeds cancellation depends on %s", d.a.Brief(guard.Expr)).
				Advise("select on it here under the same condition")
		}
	}
	return index.Proved()
}

// branchIsDue answers whether what the check's branch releases is also held at the way out.
func (d *departure) branchIsDue() index.Answer {
	if !d.a.CanCopyBranch(d.like, d.at) {
		return index.Proved()
	}
	// These run after the check has let the loop go on, and before the way out.
	var since []ast.Node
	control.WalkBack(d.a.Control, d.at, struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
		if m.Node != nil && !d.like.isTest(m) {
			since = append(since, m.Node)
		}
		return none, !d.like.isTest(m) && !m.Outside(d.like.Loop) && !d.isSite(m)
	})
	for _, stmt := range d.like.Branch {
		if d.a.IsSpent(stmt, d.like, d.at) || !d.acts(stmt) && len(d.lockEffects(stmt)) == 0 {
			continue
		}
		repeats := func(n ast.Node) bool {
			return index.Contains(d.like.Loop, n) && d.a.CanFollow(d.like.test, n) && d.releasesSame(stmt, n)
		}
		if slices.ContainsFunc(since, repeats) ||
			slices.ContainsFunc(d.steps(), func(s skippedStep) bool { return d.acquiresFor(s.node, stmt) }) {
			return index.Refuted(stmt, "the loop's own branch for cancellation runs %s, which is not due here",
				d.a.Brief(stmt)).
				Advise("write a select that does without it")
		}
	}
	return index.Proved()
}

// releasesSame reports whether n does what stmt does, or unlocks, closes or signals the same thing.
func (d *departure) releasesSame(stmt ast.Stmt, n ast.Node) bool {
	if index.Some(index.Own[ast.Stmt](stmt), func(part ast.Stmt) bool {
		return d.a.Spelling(part) == d.a.Spelling(n) && d.acts(n)
	}) {
		return true
	}
	return slices.ContainsFunc(d.effectsOf(stmt), func(e effects.Effect) bool {
		return e.Kind.Has(effects.Unlocks|effects.Closes|effects.Signals) && e.Subject != nil && d.netEffect(stmt, e) &&
			d.a.Mentions(n, e.Path.Root) && slices.ContainsFunc(d.effectsOf(n), func(other effects.Effect) bool {
			return other.Kind == e.Kind && other.Subject == e.Subject && d.netEffect(n, other)
		})
	})
}

// netEffect reports whether an effect of n outlasts it, as the unlocking of what n has itself locked does not.
func (d *departure) netEffect(n ast.Node, e effects.Effect) bool {
	return e.Kind != effects.Unlocks || d.lockEffects(n)[e.Subject] < 0
}

// acquiresFor reports whether n takes what stmt gives back.
func (d *departure) acquiresFor(n ast.Node, stmt ast.Stmt) bool {
	return slices.ContainsFunc(d.effectsOf(stmt), func(e effects.Effect) bool {
		switch {
		case e.Subject == nil || e.Path.Root == nil || !d.a.Mentions(n, e.Path.Root):
			return false
		case e.Kind == effects.Unlocks:
			return d.netEffect(stmt, e) && d.lockEffects(n)[e.Subject] > 0 && d.lockState(e.Subject) <= 0
		}
		return e.Kind.Has(effects.Signals|effects.Receives) &&
			slices.ContainsFunc(d.effectsOf(n), func(other effects.Effect) bool {
				return other.Kind.Has(effects.Counts|effects.Sends) && other.Subject == e.Subject
			})
	})
}
