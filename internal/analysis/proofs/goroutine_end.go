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
)

// GoroutineMayEnd is the first part of the proof of an earlier end: nobody waits for the goroutine's work, none that it
// has accepted is dropped, its return sets nothing off, and it has a place to stop. The signal that is to end it may be
// none, if it is not known yet. Then the goroutine may not talk to others over channels.
func (a *Analysis) GoroutineMayEnd(g *Goroutine, signal index.Path) index.Answer {
	switch {
	case a.IsNeverMade(g.Unclosed):
		return index.Refuted(nil, "it would end on %s, but nothing makes that channel", a.Text(g.Unclosed)).
			Advise("make it where the object is built, and close it once when the object is done with")
	case g.Unclosed != nil:
		return index.Refuted(nil, "it would end on %s, but nothing closes that channel", a.Text(g.Unclosed)).
			Advise("close it when the object is done with")
	}
	f := a.footprintOf(g)
	return index.InTurn(
		func() index.Answer { return a.ignoresSignals(g) },
		func() index.Answer {
			return index.Every(slices.Values(f.effects), func(e effects.Effect) index.Answer {
				if e.Deferred || g.isOutsideLoop(e.Site()) || g.isWrittenToStop() && a.isOnWayOut(g, e.Site()) {
					return index.Proved()
				}
				return a.holdsUpNobody(g, e, signal)
			})
		},
		func() index.Answer { return a.nobodyPolls(g, f) },
		func() index.Answer {
			if g.isWrittenToStop() {
				return index.Proved()
			}
			return a.dropsNoWork(g, f).And(a.holdsNoBatch(g, f)).And(a.returnsQuietly(g))
		},
		func() index.Answer {
			switch {
			case g.Break != nil:
				return a.canStopAt(g.Break)
			case g.Driver != nil:
				return index.Proved()
			}
			return a.PausesOf(g).Answer
		},
		func() index.Answer {
			if g.Stmt != nil {
				return index.Proved()
			}
			return a.CallersExpectReturn(g.Body)
		},
	)
}

// ignoresSignals answers whether the loop does not already see a stop signal and carry on, as it may be meant to.
func (a *Analysis) ignoresSignals(g *Goroutine) index.Answer {
	if g.Loop == nil || g.isWrittenToStop() {
		return index.Proved()
	}
	for e := range index.Own[ast.Expr](g.Loop) {
		signal := a.MethodCall(e, "Err")
		if receive, ok := e.(*ast.UnaryExpr); ok && receive.Op == token.ARROW && a.IsStopSignal(receive.X) {
			signal = receive.X
		}
		if root := a.SignalOf(signal).Root; root != nil && !index.DeclaredIn(root, g.Loop) {
			return index.Refuted(e, "the loop sees %s and carries on", a.Brief(e)).
				Advise("return there, unless that is meant")
		}
	}
	return index.Proved()
}

// GoroutineUnneededAfter is the rest of the proof: no code that runs because of the ending relies on the goroutine.
// With tidying false it leaves out what the goroutine only takes entries from, where the object's users have been
// followed already.
func (a *Analysis) GoroutineUnneededAfter(g *Goroutine, e Ending, tidying bool) index.Answer {
	f := a.footprintOf(g)
	for _, p := range f.products {
		for _, use := range a.readersOf(g, f, p.v) {
			if fn := a.DeclOf(use); !p.supplied && (!tidying || fn != nil && library.IsStopMethod(fn.Obj.Name())) {
				continue
			}
			if late := a.NotLate(use, e); !late.Holds() {
				return index.Refuted(use, "it keeps %s up to date, which may be used after %s",
					p.v.Name(), a.Brief(late.At)).
					Advise("stop the goroutine only after that last use")
			}
		}
	}
	if f.opaque == nil {
		return index.Proved()
	}
	return a.objectIsIdleAfter(g, e).And(a.starterIsIdleAfter(g, e))
}

// objectIsIdleAfter answers, for a goroutine whose work lies out of sight, whether its object does no more
// work of its own because of an ending. That may be what the goroutine keeps going, as when it renews a
// lease while the object drains.
func (a *Analysis) objectIsIdleAfter(g *Goroutine, e Ending) index.Answer {
	object := a.ObjectServedBy(g)
	if object == nil {
		return index.Proved()
	}
	for method := range object.Methods() {
		body := a.Source(method)
		if body == nil || body == g.Body || body == a.DeclOf(g.Start()) {
			continue
		}
		works := effects.IO | effects.Unknown | effects.Sleeps
		if library.IsStopMethod(method.Name()) {
			works = effects.Sleeps
		}
		for _, call := range a.Callers(body).Calls {
			if g.isPartOf(call) || a.EndBefore(call, e) == nil {
				continue
			}
			if _, does := a.First(body.Body, works); does {
				return index.Refuted(call, "%s still runs after %s, and may rely on its work", method.Name(),
					a.Brief(a.EndBefore(call, e))).
					Advise("stop the goroutine only after that")
			}
		}
	}
	return index.Proved()
}

// starterIsIdleAfter is objectIsIdleAfter for the code of the function that starts the goroutine or has its signal,
// and for what the starter's callers do with the object.
func (a *Analysis) starterIsIdleAfter(g *Goroutine, e Ending) index.Answer {
	idle := func(fn *index.Func, object *types.Var) index.Answer {
		if fn == nil {
			return index.Proved()
		}
		return index.Every(index.OwnIn[*ast.CallExpr](fn), func(call *ast.CallExpr) index.Answer {
			works := effects.IO | effects.Unknown | effects.Sleeps
			if callee := a.Callee(call); callee != nil && library.IsStopMethod(callee.Name()) && len(call.Args) == 0 {
				works = effects.Sleeps
			}
			if g.isPartOf(call) || object != nil && !a.Mentions(call, object) {
				return index.Proved()
			}
			if end := a.EndBefore(call, e); end != nil {
				if _, does := a.First(call, works); does {
					return index.Refuted(call, "%s still runs after %s, and may rely on its work",
						a.CalleeText(call), a.Brief(end)).
						Advise("stop the goroutine only after that")
				}
			}
			return index.Proved()
		})
	}
	starter := a.DeclOf(g.Start())
	answer := idle(starter, nil).And(idle(a.Owner(e.Signal.Root), nil))
	if starter == nil || !answer.Holds() {
		return answer
	}
	return index.Every(slices.Values(a.Callers(starter).Calls), func(call *ast.CallExpr) index.Answer {
		object := cmp.Or(a.PathOf(a.Receiver(call)).Root, a.LocalOf(a.AssignedTo(call, 0)))
		if object == nil {
			return index.Proved()
		}
		return idle(a.FuncOf(call), object)
	})
}

// ObjectServedBy returns the type, of the main modules, whose constructor or method starts a goroutine; or nil.
func (a *Analysis) ObjectServedBy(g *Goroutine) *types.Named {
	var object *types.Var
	if constructor := a.ConstructorOf(g.Stmt); constructor != nil {
		object = constructor.Sig.Results().At(0)
	}
	for _, fn := range []*index.Func{g.Body, a.DeclOf(g.Start())} {
		if fn != nil && fn.Sig.Recv() != nil {
			object = fn.Sig.Recv()
		}
	}
	if object == nil || index.Named(object.Type()) == nil || a.Declaration(index.Named(object.Type()).Obj()) == nil {
		return nil
	}
	return index.Named(object.Type()).Origin()
}

// isOutsideLoop reports whether n is code of the goroutine's that runs just once, whenever it stops.
func (g *Goroutine) isOutsideLoop(n ast.Node) bool {
	return g.Loop != nil && index.Contains(g.Body.Node, n) && !index.Contains(g.Loop, n)
}

// isOnWayOut reports whether n lies in the case by which the goroutine's loop is left.
func (a *Analysis) isOnWayOut(g *Goroutine, n ast.Node) bool {
	ways := a.WaysOut(g.Loop, g.Loop)
	if g.Break != nil {
		ways = []ast.Stmt{g.Break}
	}
	return slices.ContainsFunc(ways, func(way ast.Stmt) bool {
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

// nobodyPolls answers whether no loop goes round until one of the goroutine's products has changed.
func (a *Analysis) nobodyPolls(g *Goroutine, f *footprint) index.Answer {
	for _, p := range f.products {
		for _, use := range a.readersOf(g, f, p.v) {
			if answer := a.notPolled(g, use); !answer.Holds() {
				return index.Refuted(answer.At,
					"a loop elsewhere may be waiting for it to change %s", p.v.Name()).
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
	if a.Repeats(n) && a.pollsWithoutEnd(n) && (!a.givesUpAtOnce(n) || a.triesUntilItWorks(n)) {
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
		return index.Every(slices.Values(sites.Calls), func(call *ast.CallExpr) index.Answer {
			return a.notPolled(g, call)
		})
	})
}

// pollsWithoutEnd reports whether control can come round to n again with nothing but a wait for time, or no wait at
// all, in between, and with no count, deadline or stop signal to end that.
func (a *Analysis) pollsWithoutEnd(n ast.Node) bool {
	loop := a.LoopOf(n)
	var body ast.Node = a.FuncOf(n).Body // a loop by goto
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		if body = loop; !a.IsTimer(loop.X) || len(a.WaysOut(loop, loop)) == 0 {
			return false
		}
	case *ast.ForStmt:
		counts := loop.Post != nil && loop.Cond != nil &&
			slices.ContainsFunc(index.AssignedBy(loop.Post), func(counter ast.Expr) bool {
				return a.LocalOf(counter) != nil && a.Mentions(loop.Cond, a.LocalOf(counter))
			})
		if body = loop; counts || loop.Cond == nil && len(a.WaysOut(loop, loop)) == 0 {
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

// mayPoll reports whether a call that is given a condition may try it until it holds, with no context or stop channel
// to end that.
func (a *Analysis) mayPoll(call *ast.CallExpr) bool {
	if slices.ContainsFunc(a.signalsGivenTo(call), func(signal ast.Expr) bool { return !a.isNever(signal) }) {
		return false
	}
	_, sleeps := a.First(call, effects.Sleeps)
	return sleeps
}

// returnsQuietly answers whether nothing is set off when the goroutine's functions return, which they never have.
func (a *Analysis) returnsQuietly(g *Goroutine) index.Answer {
	if g.Stmt == nil {
		return a.defersQuietly(g.Body)
	}
	if g.Body != nil && g.Body.Decl != nil && g.Driver != g.Call {
		for _, call := range a.Callers(g.Body).Calls {
			if call != g.Call && a.HowRun(call) != control.InGoroutine {
				return index.Refuted(call, "another caller counts on %s never returning",
					g.Body.Obj.Name()).Advise("make the loop stop by hand")
			}
		}
	}
	return a.defersQuietly(a.FuncAt(ast.Unparen(g.Stmt.Call.Fun))).And(a.defersQuietly(g.Body))
}

// defersQuietly answers whether the deferred code of a function that has never returned can run with no harm. fn may
// be nil.
func (a *Analysis) defersQuietly(fn *index.Func) index.Answer {
	if fn == nil {
		return index.Proved()
	}
	for stmt := range index.OwnIn[*ast.DeferStmt](fn) {
		const harmless = effects.Quiet | effects.Unlocks | effects.Signals | effects.IO | effects.Unknown
		for e := range a.Effects(stmt) {
			if !e.Kind.Has(harmless) && !a.isOnPanicOnly(e) {
				return index.Refuted(e.Node, "its deferred code, which has never run, would: %s", a.Explain(e)).
					Advise("check that this is right at shutdown, and make the loop stop by hand")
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
