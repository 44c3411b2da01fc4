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

// GoroutineMayEnd is the part of the proof of an earlier end that holds whatever the signal: nobody waits
// for the goroutine's work, none that it has accepted is dropped, and its return sets nothing off.
func (a *Analysis) GoroutineMayEnd(g *Goroutine) index.Answer {
	if g.Unclosed != nil {
		return index.Refuted(nil, "it would end on %s, but nothing closes that channel", a.Text(g.Unclosed)).
			Advise("close it when the object is done with")
	}
	// A loop that already handles a stop signal has been written to stop, though its users may not have been.
	writtenToStop := g.Loop != nil && g.Never != nil
	f := a.footprintOf(g)
	return index.InTurn(
		func() index.Answer {
			return index.Every(slices.Values(f.effects), func(e effects.Effect) index.Answer {
				if e.Deferred || g.isOutsideLoop(e.Site()) || writtenToStop && a.isOnWayOut(g, e.Site()) {
					return index.Proved()
				}
				return a.holdsUpNobody(f, e, writtenToStop)
			})
		},
		func() index.Answer { return a.nobodyPolls(g, f) },
		func() index.Answer {
			if writtenToStop {
				return index.Proved()
			}
			return a.dropsNoWork(g, f).And(a.returnsQuietly(g))
		},
	)
}

// GoroutineUnneededAfter is the rest of the proof: no code that runs because of the ending relies on the goroutine.
// With tidying false it leaves out what the goroutine only takes entries from, where the object's users have been followed already.
func (a *Analysis) GoroutineUnneededAfter(g *Goroutine, e Ending, tidying bool) index.Answer {
	f := a.footprintOf(g)
	for _, p := range f.products {
		for _, use := range a.readersOf(g, f, p.v) {
			if fn := a.DeclOf(use); !p.supplied && (!tidying || fn != nil && library.IsStopMethod(fn.Obj.Name())) {
				continue
			}
			if late := a.NotLate(use, e); !late.Holds() {
				return index.Refuted(use, "it keeps %s up to date, which is still used after %s", p.v.Name(), a.Brief(late.At)).
					Advise("stop the goroutine only after that last use")
			}
		}
	}
	return index.Proved()
}

// isOutsideLoop reports whether n is code of the goroutine's that runs just once, whenever it stops.
func (g *Goroutine) isOutsideLoop(n ast.Node) bool {
	return g.Loop != nil && index.Contains(g.Body.Node, n) && !index.Contains(g.Loop, n)
}

// isOnWayOut reports whether n lies in the case by which the goroutine's loop is left.
func (a *Analysis) isOnWayOut(g *Goroutine, n ast.Node) bool {
	return slices.ContainsFunc(a.WaysOut(g.Loop, g.Loop), func(way ast.Stmt) bool {
		return index.Contains(index.Enclosing[*ast.CommClause](a.Index, way), n)
	})
}

// readersOf lists where code other than the goroutine's looks at a product.
func (a *Analysis) readersOf(g *Goroutine, f *footprint, v *types.Var) []ast.Expr {
	var readers []ast.Expr
	for _, id := range a.Uses(v) {
		use := a.Whole(id)
		_, assigned := a.AssignmentAt(id)
		if _, addressed := a.Parent(use).(*ast.UnaryExpr); assigned && !addressed || g.isPartOf(use) {
			continue
		}
		if !slices.ContainsFunc(f.effects, func(e effects.Effect) bool { return index.Contains(e.Node, use) }) {
			readers = append(readers, use)
		}
	}
	return readers
}

// holdsUpNobody answers whether no other goroutine would be left waiting, once an effect stops happening.
func (a *Analysis) holdsUpNobody(f *footprint, e effects.Effect, writtenToStop bool) index.Answer {
	const advice = "decide how both should end"
	call, _ := e.Node.(*ast.CallExpr)
	switch e.Kind {
	case effects.Assigns, effects.Writes, effects.Queries, effects.Commands, effects.Unknown, effects.Exits, effects.Locks, effects.Counts:
		return index.Proved()
	case effects.Unlocks:
		if slices.ContainsFunc(f.effects, func(other effects.Effect) bool { return other.Kind == effects.Locks && other.Subject == e.Subject }) {
			return index.Proved()
		}
	case effects.Signals:
		// Workers wait for a queue to be shut down, not for any one item.
		if receiver := a.Receiver(call); receiver != nil && library.IsWorkQueue(a.TypeOf(receiver)) {
			return index.Proved()
		}
	case effects.Sends, effects.Receives:
		if e.Kind == effects.Receives && e.Subject != nil && index.IsContext(e.Subject.Type()) ||
			(writtenToStop || e.Kind == effects.Sends && a.givesUpAtOnce(e.Node)) && a.farEndCanLeave(e) {
			return index.Proved()
		}
		return index.Refuted(e.Node, "it works with other goroutines over a channel, and one side would block once the other had stopped").Advise(advice)
	}
	return index.Refuted(e.Node, "%s, so another goroutine may be left waiting once this one has stopped", a.Explain(e)).Advise(advice)
}

// givesUpAtOnce reports whether a communication is a case of a select that has a default.
func (a *Analysis) givesUpAtOnce(communication ast.Node) bool {
	return a.hasSiblingCase(communication, func(comm ast.Stmt) bool { return comm == nil })
}

// hasSiblingCase reports whether a send or receive is a case of a select that has another which passes test.
func (a *Analysis) hasSiblingCase(communication ast.Node, test func(comm ast.Stmt) bool) bool {
	own := index.Enclosing[*ast.CommClause](a.Index, communication)
	return own != nil && own.Comm != nil && index.Contains(own.Comm, communication) &&
		slices.ContainsFunc(a.Parent(own).(*ast.BlockStmt).List, func(other ast.Stmt) bool {
			return other != own && test(other.(*ast.CommClause).Comm)
		})
}

// farEndCanLeave reports whether all code in sight at the other end of an effect's channel has a way to stop waiting.
func (a *Analysis) farEndCanLeave(e effects.Effect) bool {
	var names footprint
	a.addProduct(&names, product{v: e.Subject})
	return len(names.products) > 0 && !slices.ContainsFunc(names.products, func(p product) bool {
		return slices.ContainsFunc(a.UsesOfVar(p.v, values.Query{Everywhere: true}), func(u values.Use) bool {
			farEnd := u.Kind == values.SentOn
			if e.Kind == effects.Sends {
				farEnd = u.Kind == values.Received || u.Kind == values.Ranged
			}
			return (u.Kind == values.Opaque || u.Kind == values.Lent) && u.Steps == "" ||
				farEnd && !a.hasSiblingCase(u.Node, func(comm ast.Stmt) bool { return comm == nil || a.IsStopSignal(index.Received(comm)) })
		})
	})
}

// nobodyPolls answers whether no loop goes round until one of the goroutine's products has changed.
func (a *Analysis) nobodyPolls(g *Goroutine, f *footprint) index.Answer {
	for _, p := range f.products {
		for _, use := range a.readersOf(g, f, p.v) {
			if answer := a.notPolled(g, use); !answer.Holds() {
				return index.Refuted(answer.At, "other code waits for it to change %s, and would wait for ever once it had stopped", p.v.Name()).
					Advise("let that wait end on the same signal, and then stop the goroutine")
			}
		}
	}
	return index.Proved()
}

// notPolled answers whether no loop waits on the value of n, or on the result of a function that n lies in.
func (a *Analysis) notPolled(g *Goroutine, n ast.Node) index.Answer {
	fn := a.FuncOf(n)
	if fn == nil || g.isPartOf(n) {
		return index.Proved()
	}
	if a.Repeats(n) && a.pollsWithoutEnd(n) {
		return index.Refuted(n, "it is polled")
	}
	if fn.Sig.Results().Len() == 0 {
		return index.Proved()
	}
	type subject struct {
		g  *Goroutine
		fn *index.Func
	}
	return index.Prove(a.Index, "not polled", subject{g, fn}, func() index.Answer {
		sites := a.Callers(fn)
		for _, value := range sites.Values {
			if call, passed := a.Parent(value).(*ast.CallExpr); passed && a.mayPoll(call) {
				return index.Refuted(call, "it is polled")
			}
		}
		return index.Every(slices.Values(sites.Calls), func(call *ast.CallExpr) index.Answer { return a.notPolled(g, call) })
	})
}

// pollsWithoutEnd reports whether control can come round to n again with nothing but a wait for time, or no wait at all, in between,
// and with no count, deadline or stop signal to end that.
func (a *Analysis) pollsWithoutEnd(n ast.Node) bool {
	loop := a.LoopOf(n)
	var body ast.Node = a.FuncOf(n).Body // a loop by goto
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		if body = loop; !a.IsTimer(loop.X) || len(a.WaysOut(loop, loop)) == 0 {
			return false
		}
	case *ast.ForStmt:
		if body = loop; loop.Post != nil && loop.Cond != nil && !index.Contains(loop.Cond, n) || loop.Cond == nil && len(a.WaysOut(loop, loop)) == 0 {
			return false
		}
	}
	return !index.Some(index.Own[ast.Node](body), func(part ast.Node) bool {
		switch part := part.(type) {
		case *ast.CommClause:
			return a.IsStopSignal(index.Received(part.Comm))
		case *ast.CallExpr:
			return a.CallTo(part, "context.Context.Err", "time.Since", "time.Time.Before", "time.Time.After") != nil
		}
		return false
	})
}

// mayPoll reports whether a call that is given a condition may try it until it holds, with no context or stop channel to end that.
func (a *Analysis) mayPoll(call *ast.CallExpr) bool {
	if slices.ContainsFunc(a.signalsGivenTo(call), func(signal ast.Expr) bool { return !a.isNever(signal) }) {
		return false
	}
	_, sleeps := a.First(call, effects.Sleeps)
	return sleeps
}

// dropsNoWork answers whether the goroutine is not one that passes on what others leave for it, as a flusher does.
func (a *Analysis) dropsNoWork(g *Goroutine, f *footprint) index.Answer {
	if f.outside == nil {
		return index.Proved()
	}
	for _, p := range f.products {
		if filler := a.fillerOf(g, f, p.v); filler != nil {
			return index.Refuted(filler, "it passes on what other code leaves in %s, and the last of that would be dropped", p.v.Name()).
				Advise("make a final pass when it stops")
		}
	}
	return index.Proved()
}

// fillerOf returns a place outside the goroutine and its starter that adds to a product which the goroutine empties, or nil.
func (a *Analysis) fillerOf(g *Goroutine, f *footprint, v *types.Var) ast.Node {
	if !slices.ContainsFunc(f.effects, func(e effects.Effect) bool { return e.Subject == v && a.empties(e) }) {
		return nil
	}
	for _, id := range a.Uses(v) {
		stmt := a.Visited(id)
		if stmt == nil || g.isPartOf(id) || a.FuncOf(id) == a.FuncOf(g.Stmt) ||
			slices.ContainsFunc(f.effects, func(e effects.Effect) bool { return index.Contains(e.Node, id) }) {
			continue
		}
		for e := range a.EffectsWithin(stmt, func(*ast.CallExpr, *index.Func) bool { return false }) {
			if e.Subject == v && e.Kind.Has(effects.Writes|effects.Assigns|effects.Unknown|effects.Commands) && !a.empties(e) {
				return e.Node
			}
		}
	}
	return nil
}

// empties reports whether an effect takes things out of its subject: it deletes, resets, swaps, flushes or cuts it short.
func (a *Analysis) empties(e effects.Effect) bool {
	switch n := e.Node.(type) {
	case *ast.CallExpr:
		return library.OnlyRemoves(a.CalleeName(n)) || library.TakesContents(a.Callee(n))
	case *ast.AssignStmt:
		for i, target := range n.Lhs {
			if value := ast.Unparen(n.Rhs[min(i, len(n.Rhs)-1)]); a.VarOf(target) == e.Subject {
				_, cuts := value.(*ast.SliceExpr)
				return cuts || a.IsNil(value) || a.Constant(value) != nil || a.IsNew(value) && (!isCall(value) || a.CallTo(value, "make", "new") != nil)
			}
		}
	}
	return false
}

// returnsQuietly answers whether nothing is set off when the goroutine's functions return, which they never have.
func (a *Analysis) returnsQuietly(g *Goroutine) index.Answer {
	if g.Body != nil && g.Body.Decl != nil && g.Driver != g.Call {
		for _, call := range a.Callers(g.Body).Calls {
			if call != g.Call && a.HowRun(call) != control.InGoroutine {
				return index.Refuted(call, "another caller counts on %s never returning", g.Body.Obj.Name()).Advise("make the loop stop by hand")
			}
		}
	}
	for _, fn := range []*index.Func{a.FuncAt(ast.Unparen(g.Stmt.Call.Fun)), g.Body} {
		if fn == nil {
			continue
		}
		for stmt := range index.Own[*ast.DeferStmt](fn.Body) {
			const harmless = effects.Quiet | effects.Unlocks | effects.Signals | effects.IO | effects.Unknown
			for e := range a.Effects(stmt) {
				if !e.Kind.Has(harmless) && !a.isOnPanicOnly(e) {
					return index.Refuted(e.Node, "its deferred code, which has never run, would: %s", a.Explain(e)).
						Advise("check that this is right at shutdown, and make the loop stop by hand")
				}
			}
		}
	}
	return index.Proved()
}

// isOnPanicOnly reports whether an effect lies behind "if r := recover(); r != nil".
func (a *Analysis) isOnPanicOnly(e effects.Effect) bool {
	for n, frame := e.Node, e.Frame; ; n, frame = frame.Call, frame.Outer {
		if slices.ContainsFunc(a.Guards(n), func(c control.Condition) bool {
			x, isNil := a.NilTest(c)
			return x != nil && !isNil && a.CallTo(a.ValueAt(x), "recover") != nil
		}) {
			return true
		}
		if frame == nil {
			return false
		}
	}
}
