package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// goroutines lists those of the service that may have started by the exit.
func (p *stopProof) goroutines() []*resources.Goroutine {
	return slices.DeleteFunc(slices.Clone(p.s.Goroutines), func(g *resources.Goroutine) bool {
		return !p.a.CanFollow(g.Frame.Site(g.Node), p.exit.Node)
	})
}

// knowsAllGoroutines answers whether the code past the limits of the search gives no signal, starts no
// goroutine, and wakes none on a signal.
func (p *stopProof) knowsAllGoroutines() index.Answer {
	const giving = effects.Closes | effects.Sends | effects.Signals | effects.Writes
	signals := func(e effects.Effect) bool { return e.Kind.Has(giving) }
	starts := func(e effects.Effect) bool { return e.Kind == effects.Spawns }
	wakes := func(e effects.Effect) bool {
		touches := func(s *resources.Signal) bool { return e.Subject != nil && p.a.VarOf(s.Subject) == e.Subject }
		return starts(e) || e.Kind == effects.Receives || slices.ContainsFunc(p.s.Signals, touches)
	}
	answer := p.lacks(p.s.UnreadStop, signals).And(p.lacks(p.s.Unread, starts))
	for _, g := range p.goroutines() {
		answer = answer.And(p.lacks(g.Unread, wakes))
	}
	return answer
}

// lacks answers whether code that a search left unread has no effect that matters, and none that is unknown.
func (p *stopProof) lacks(unread []resources.Site, matters func(effects.Effect) bool) index.Answer {
	return index.Every(slices.Values(unread), func(site resources.Site) index.Answer {
		if index.Some(p.a.Effects(site.Node), func(e effects.Effect) bool { return e.Kind == effects.Unknown || matters(e) }) {
			return index.Undecided(site.Node, "its goroutines reach too far to tell what %s would make them do", p.stopName())
		}
		return index.Proved()
	})
}

// goroutineEnds answers whether Stop ends a goroutine that would otherwise stay, and does no more than that.
func (p *stopProof) goroutineEnds(g *resources.Goroutine) index.Answer {
	if len(g.Wakes) == 0 {
		if g.Body == nil || p.mayLast(g) {
			return index.Undecided(g.Node, "%s does not end one of the goroutines", p.stopName()).
				Advise("make it do so, then call it before each such return")
		}
		return index.Proved()
	}
	if g.Body != nil && p.finishes(g, g.Body, false) {
		return index.Refuted(g.Node, "its goroutine also ends by itself, and may be meant to finish its work").
			Advise("if it is not, call %s before each such return", p.stopName())
	}
	lingers := func(why index.Answer) index.Answer {
		return index.Undecided(why.At, "the goroutine may not end on %s: %s", p.stopName(), why.Why).
			Advise("make it return then, and call %s before each such return", p.stopName())
	}
	ends := false
	for _, w := range g.Wakes {
		tail := p.tailOf(w, g.Wakes)
		if ends = ends || tail.ends; !tail.answer.Holds() {
			return lingers(tail.answer)
		}
		if allowed := index.Every(slices.Values(tail.effects), p.tailMayDo); !allowed.Holds() {
			return allowed
		}
	}
	if !ends {
		return lingers(index.Refuted(g.Wakes[0].Expr, "nothing returns behind %s", p.a.Brief(g.Wakes[0].Expr)))
	}
	return index.Proved()
}

func (p *stopProof) tailMayDo(e effects.Effect) index.Answer {
	doer := "on " + p.stopName() + " the goroutine"
	switch e.Kind {
	case effects.Locks, effects.Unlocks, effects.Waits:
		return index.Proved() // where Stop waits, isPrompt judges what can block
	case effects.Reads:
		return p.isSet(e)
	case effects.Receives:
		return p.takesOwn(e, doer)
	case effects.Sends:
		return p.touchesOwn(e, doer)
	}
	return p.onlyReleases(e, doer)
}

// mayLast reports whether a goroutine has an endless loop, or a wait for some signal.
func (p *stopProof) mayLast(g *resources.Goroutine) (lasts bool) {
	unread := p.a.Reach(g.Body.Body, g.BodyFrame, func(site resources.Site) {
		loop, _ := site.Node.(*ast.RangeStmt)
		lasts = lasts || p.a.Unconditional(site.Node) || loop != nil && isChannelType(p.a.TypeOf(loop.X))
	})
	return lasts || len(unread) > 0 || p.a.Blocks(g.Body)
}

// finishes reports whether fn, a function of a goroutine, can return with no signal
// from Stop. Unless it is strict, it leaves out returns on an error or on another's signal.
func (p *stopProof) finishes(g *resources.Goroutine, fn *index.Func, strict bool) bool {
	type subject struct {
		g      *resources.Goroutine
		fn     *index.Func
		strict bool
	}
	unsignalled := control.Scenario{Decide: func(e ast.Expr, _ control.Scenario) index.Truth {
		if i := slices.IndexFunc(g.Wakes, func(w resources.Wake) bool { return w.Expr == e }); i >= 0 &&
			(!strict || g.Wakes[i].IsTest) {
			return g.Wakes[i].Gives.Not()
		}
		return index.Unknown
	}}
	return index.Fixpoint(p.a.Index, "finishes", subject{g, fn, strict}, false, func() (returns bool) {
		control.Simulate(p.a.Control, fn.Body, unsignalled, func(m control.Move, _ control.Scenario) bool {
			if !strict && p.isForced(m) ||
				slices.ContainsFunc(g.Wakes, func(w resources.Wake) bool { return p.waitsFor(g, w, m, strict) }) {
				return false
			}
			returns = returns || m.Return() != nil
			return !returns
		})
		return returns
	})
}

// isForced reports whether a move is made on an error, a stop signal or a closed channel.
func (p *stopProof) isForced(m control.Move) bool {
	stmt, _ := m.Node.(ast.Stmt)
	return p.a.IsStopSignal(index.Received(stmt)) || slices.ContainsFunc(m.Taken.Parts(), func(c control.Condition) bool {
		x, isNil := p.a.NilTest(c)
		definition, _ := p.a.Definition(p.a.LocalOf(c.Expr))
		_, receives := definition.Value.(*ast.UnaryExpr)
		return x != nil && !isNil && index.IsError(p.a.TypeOf(x)) || receives && definition.Result == 1 && !c.Holds
	})
}

// waitsFor reports whether a goroutine gets past a move, for good, only through a wake.
func (p *stopProof) waitsFor(g *resources.Goroutine, w resources.Wake, m control.Move, strict bool) bool {
	if loop, ok := p.a.Parent(w.Expr).(*ast.RangeStmt); ok && m.Exhausted == loop {
		return true
	}
	if m.Runs(w.Expr) {
		call, _ := w.Expr.(*ast.CallExpr)
		_, receives := w.Expr.(*ast.UnaryExpr)
		takes := call != nil && library.BehaviourOf(p.a.Callee(call)) == library.Waits && p.governsLoop(call)
		return receives || takes || call != nil && library.RunsUntilStopped(p.a.Callee(call), true) != index.No
	}
	for frame := w.Frame; frame != nil && frame != g.BodyFrame; frame = frame.Outer {
		if m.Runs(frame.Call) && (!strict && p.governsLoop(frame.Call) || !p.finishes(g, frame.Callee, strict)) {
			return true
		}
	}
	return false
}

// governsLoop reports whether a call is in a loop with no condition, or is all of that condition.
func (p *stopProof) governsLoop(call *ast.CallExpr) bool {
	loop, _ := p.a.LoopOf(call).(*ast.ForStmt)
	return loop != nil && (p.a.Unconditional(loop) || control.Condition{Expr: loop.Cond}.Parts()[0].Expr == call &&
		len(control.Condition{Expr: loop.Cond}.Parts()) == 1)
}

// signalsSurely answers whether Stop gives a signal to each goroutine, whatever state the value is in.
func (p *stopProof) signalsSurely() index.Answer {
	sure := func(w resources.Wake) bool { return p.isUnconditional(w.Signal) }
	for _, g := range p.goroutines() {
		if len(g.Wakes) > 0 && !slices.ContainsFunc(g.Wakes, sure) {
			return index.Undecided(g.Wakes[0].Signal.Node, "%s ends the goroutine only on some conditions", p.stopName())
		}
	}
	if len(p.s.Signals) > 0 && !slices.ContainsFunc(p.s.Signals, p.isUnconditional) {
		return index.Undecided(p.s.Signals[0].Node, "%s ends the %s only on some conditions", p.stopName(), p.r.What)
	}
	return index.Proved()
}

// isUnconditional reports whether only nil tests, and tests of whether Stop has run before, stand in a signal's way.
func (p *stopProof) isUnconditional(signal *resources.Signal) bool {
	written := map[*types.Var]bool{}
	for e := range p.stopEffects() {
		written[e.Subject] = written[e.Subject] || e.Kind == effects.Writes
	}
	var tests []control.Condition
	if p.s.Stopper != nil {
		tests = p.a.Guards(signal.Node)
		for frame := signal.Frame; frame != p.s.StopFrame; frame = frame.Outer {
			tests = append(tests, p.a.Guards(frame.Call)...)
		}
	}
	return !slices.ContainsFunc(tests, func(c control.Condition) bool {
		test := p.a.Resolve(c.Expr)
		if x, _ := p.a.NilTest(c); x != nil {
			return false
		}
		// "if s.running" needs a flag to have been raised; "if !s.closed" and CompareAndSwap(false, true) do not.
		call, _ := test.(*ast.CallExpr)
		needsRaising := c.Holds && c.Tag == nil && (p.a.VarOf(test) != nil ||
			call != nil && (len(call.Args) < 2 || p.a.IsSet(call.Args[0], control.Scenario{}) == index.Yes))
		return !index.Some(index.All[*ast.Ident](test), func(id *ast.Ident) bool {
			flag := p.a.VarOf(id)
			return flag != nil && written[flag] && (!needsRaising || p.isRaised(flag))
		})
	})
}

// isRaised reports whether the set-up has surely set a flag to true.
func (p *stopProof) isRaised(flag *types.Var) bool {
	return slices.ContainsFunc(p.setUpSites(), func(site resources.Site) bool {
		subject, value := p.a.SignalAt(site.Node)
		if pair, ok := site.Node.(*ast.KeyValueExpr); ok {
			subject, value = pair.Key, p.a.IsSet(pair.Value, control.Scenario{})
		}
		return value == index.Yes && p.a.VarOf(subject) == flag && p.hasRun(site)
	})
}

// readerEnds answers whether a goroutine that reads from the value ends, and does nothing of note, once it is stopped.
func (p *stopProof) readerEnds(u resources.Use, read ast.Expr, gives index.Truth) index.Answer {
	tail := p.tailOf(resources.Wake{Expr: read, Frame: u.Frame, Gives: gives}, nil)
	ends := tail.answer
	if ends.Holds() {
		ends = index.Every(slices.Values(tail.effects), func(e effects.Effect) index.Answer {
			if e.Kind.Has(effects.Quiet|effects.Locks|effects.Unlocks) ||
				e.Kind.Has(effects.Closes|effects.Signals) && p.isOnLocal(e) {
				return index.Proved()
			}
			return index.Undecided(e.Node, "it runs %s", p.a.Brief(e.Node))
		})
	}
	if ends.Holds() {
		return ends
	}
	return index.Undecided(read, "a goroutine reads from %s and would not end quietly once that is stopped: %s",
		p.valueName(), ends.Why).
		Advise("make it return then, and stop the %s before each such return", p.r.What)
}

// isOnLocal reports whether an effect is done to a plain local, or to a parameter that is given one.
func (p *stopProof) isOnLocal(e effects.Effect) bool {
	path := e.Path
	for frame := e.Frame; frame != nil && path.Root != nil && path.Steps == ""; frame = frame.Outer {
		if index.IsParameter(path.Root) && p.a.Owner(path.Root) == frame.Callee {
			arg, _ := p.a.Passed(frame.Call, frame.Callee, path.Root)
			path = p.a.PathOf(arg)
		}
	}
	return path.Root != nil && index.IsLocal(path.Root) && !index.IsParameter(path.Root) && path.Steps == ""
}

// tailOf follows a goroutine from a wake until it ends or comes to one of the others.
func (p *stopProof) tailOf(w resources.Wake, others []resources.Wake) *tail {
	t := &tail{
		stopProof: p, wake: w, others: others, answer: index.Proved(),
		seen: map[resources.Wake]bool{}, listed: map[ast.Node]bool{},
	}
	if call, ok := w.Expr.(*ast.CallExpr); ok && p.a.HowRun(call) == control.InGoroutine {
		t.ends = true
	} else {
		t.resume(w)
	}
	return t
}

// A tail is the walk from a wake out through the calls of its goroutine.
type tail struct {
	*stopProof

	wake   resources.Wake
	others []resources.Wake
	// effects are what it does on the way. answer says whether it neither
	// goes back to the wake nor out of sight, and ends whether some path ends it.
	effects []effects.Effect
	answer  index.Answer
	ends    bool

	seen   map[resources.Wake]bool
	listed map[ast.Node]bool
}

func (t *tail) resume(from resources.Wake) {
	if t.seen[from] {
		return
	}
	t.seen[from] = true
	loop, _ := t.a.Parent(from.Expr).(*ast.RangeStmt)
	choice := t.selectOf(from.Expr)
	scenario := t.a.Giving(from.Expr, from.Gives)
	if receive, ok := from.Expr.(*ast.UnaryExpr); ok && t.a.AssignedTo(receive, 1) == nil &&
		!index.IsBool(t.a.TypeOf(receive)) {
		scenario = control.Scenario{}
	}
	control.SimulateAfter(t.a.Control, from.Expr, scenario, false, func(_ bool, m control.Move, s control.Scenario) (bool, bool) {
		switch {
		case loop != nil && m.Enter == loop && loop.X == from.Expr:
			return false, false
		case m.Return() != nil:
			t.leave(m.Return(), from.Frame, t.a.Gives(m.Return(), s), !m.Runs(from.Expr))
		case t.comesToAnother(m, from.Expr):
			return false, false
		case m.Runs(from.Expr), choice != nil && m.Select == choice:
			t.answer = t.answer.And(index.Refuted(from.Expr, "it goes back to %s", t.a.Brief(from.Expr)))
			return false, false
		case m.Node != nil:
			t.list(m.Node, from.Frame)
		}
		return false, true
	})
}

// comesToAnother reports whether a move waits at another wake, whose own tail is judged. A call
// that can fail is no such wait.
func (t *tail) comesToAnother(m control.Move, here ast.Expr) bool {
	return slices.ContainsFunc(t.others, func(other resources.Wake) bool {
		call, _ := other.Expr.(*ast.CallExpr)
		if other.Expr == here || other.Expr == t.wake.Expr ||
			call != nil && other.Gives == index.Yes && t.a.CalleeName(call) != "context.Context.Err" {
			return false
		}
		_, hereIsCall := t.wake.Expr.(*ast.CallExpr)
		return m.Runs(other.Expr) || m.Select != nil && m.Select == t.selectOf(other.Expr) && (hereIsCall ||
			m.Select != t.selectOf(here) || t.isData(here))
	})
}

// isData reports whether a wake is a receive of something that a part produces, beside which a
// select may have the real signal.
func (t *tail) isData(wake ast.Expr) bool {
	receive, ok := wake.(*ast.UnaryExpr)
	return ok && !resources.IsFlagChannel(t.a.TypeOf(receive.X))
}

func (t *tail) list(n ast.Node, frame *calls.Frame) {
	if !t.listed[n] {
		t.listed[n] = true
		t.effects = slices.AppendSeq(t.effects, t.effectsIn(n, frame))
	}
}

// leave goes on from a return, through its function's deferred calls, to the caller.
func (t *tail) leave(stmt *ast.ReturnStmt, frame *calls.Frame, gives index.Truth, evaluates bool) {
	if evaluates && !t.a.IsImplicit(stmt) {
		t.list(stmt, frame)
	}
	defers, _ := t.a.DefersAt(stmt)
	for _, deferred := range defers {
		t.list(deferred, frame)
	}
	fn := t.a.FuncOf(stmt)
	literal, _ := fn.Node.(*ast.FuncLit)
	var call *ast.CallExpr
	switch {
	case frame != nil && frame.Callee == fn:
		call, frame = frame.Call, frame.Outer
	case literal != nil && t.a.HowRun(literal) == control.InGoroutine:
		t.ends = true
		return
	case literal != nil && len(t.a.Callers(fn).Calls) == 1 && len(t.a.Callers(fn).Values) == 0:
		call = t.a.Callers(fn).Calls[0]
	default:
		t.answer = t.answer.And(index.Undecided(stmt, "what follows %s cannot be seen", t.a.Describe(fn)))
		return
	}
	switch {
	case t.a.HowRun(call) != control.AtOnce || t.a.Spawns(call):
		t.ends = true
	case library.CallsBack(t.a.Callee(call)):
		t.resume(resources.Wake{Expr: call, Frame: frame})
	default:
		t.resume(resources.Wake{Expr: call, Frame: frame, Gives: gives})
	}
}

// selectOf returns the select of which n is, or is in, a communication; or nil.
func (p *stopProof) selectOf(n ast.Node) *ast.SelectStmt {
	clause := index.Enclosing[*ast.CommClause](p.a.Index, n)
	if clause == nil || clause.Comm == nil || !index.Contains(clause.Comm, n) {
		return nil
	}
	return index.Enclosing[*ast.SelectStmt](p.a.Index, clause)
}

// isSame reports whether two effects may be done to one channel or group.
func (p *stopProof) isSame(e, other effects.Effect) bool {
	v, vInPlace := p.operandOf(e)
	w, wInPlace := p.operandOf(other)
	if v.Expr == nil || w.Expr == nil {
		return false
	}
	if vInPlace || wInPlace {
		return e.Subject != nil && e.Subject == other.Subject
	}
	return p.s.MayBeSame(values.Value{Expr: v.Expr, Frame: v.Frame}, values.Value{Expr: w.Expr, Frame: w.Frame})
}
