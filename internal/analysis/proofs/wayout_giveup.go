package proofs

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// CanGiveUp is CanLeave for a send to a stopped owner, and for the wait for its reply. What follows the send has never
// run in that case, so it answers whether nothing is held, and whether callers can tell that the work was not done.
func (a *Analysis) CanGiveUp(s *OwnerSend) index.Answer {
	d := a.departureAt(WayOut{At: s.Send})
	d.hung = true
	stop := *s.Check
	stop.Signal = s.Signal
	return index.InTurn(func() index.Answer {
		if lasts := a.signalLasts(&stop); lasts.Truth == index.No {
			return lasts
		}
		return a.isSetOnce(s)
	}, d.canReport, d.holdsNothingForReceiver, func() index.Answer {
		return index.Every(slices.Values(d.steps()), func(step skippedStep) index.Answer {
			if s.awaited != nil && index.Contains(step.node, s.awaited) || step.phase == laterPass {
				return index.Proved()
			}
			for call := range index.Own[*ast.CallExpr](step.node) {
				if d.isRelease(call, step) || d.kindsOf(call).Has(effects.Waits|effects.Signals|effects.Closes) {
					return d.wouldSkip(call)
				}
			}
			return index.Proved()
		})
	}, func() index.Answer { return a.canLeaveReply(s) }, func() index.Answer {
		if d.fn.ReturnsError() {
			return d.callersCope()
		}
		return a.goesUnmissed(d.fn, s.awaited != nil, map[*index.Func]bool{})
	})
}

// isSetOnce answers whether the signal's field has its value for as long as the channel's has.
func (a *Analysis) isSetOnce(s *OwnerSend) index.Answer {
	field := a.VarOf(s.Signal)
	if field == nil {
		return index.Proved()
	}
	for _, each := range a.Assignments(field) {
		assign, ok := each.Node.(*ast.AssignStmt)
		if !ok || a.FuncOf(assign).Sig.Recv() == nil && a.FuncOf(assign).Decl != nil {
			continue
		}
		if !slices.ContainsFunc(a.Assignments(a.VarOf(s.Send.Chan)), func(other index.Assignment) bool {
			return a.FuncOf(other.Node) == a.FuncOf(assign)
		}) {
			return index.Refuted(assign, "%s is set anew while the object is in use, so reading it here could race",
				field.Name()).
				Advise("read it under a lock, and select on it too")
		}
	}
	return index.Proved()
}

// heldLock returns a step that has locked a mutex which is still held at the way out, or nil.
func (d *departure) heldLock() ast.Node {
	for _, n := range d.earlier {
		if _, deferred := n.(*ast.DeferStmt); deferred {
			continue
		}
		for mutex, change := range d.lockEffects(n) {
			if change > 0 && d.lockState(mutex) > 0 {
				return n
			}
		}
	}
	return nil
}

// holdsNothingForReceiver answers whether the sender holds no lock, and has begun nothing that the receiver is to finish.
func (d *departure) holdsNothingForReceiver() index.Answer {
	if lock := d.heldLock(); lock != nil {
		return index.Refuted(lock, "a lock is held over the send").
			Advise("see that stopping does not need it, and select on the stop signal too")
	}
	for _, n := range d.earlier {
		if _, deferred := n.(*ast.DeferStmt); !deferred && d.kindsOf(n).Has(effects.Counts) {
			return index.Refuted(n, "%s is left for the receiver to make good", d.a.Brief(n)).
				Advise("select on the stop signal too, and undo that in its case")
		}
	}
	if send, ok := d.at.(*ast.SendStmt); ok {
		return d.leaksNoValue(send)
	}
	return index.Proved()
}

// canLeaveReply answers whether the wait for a reply can become a select, and the loop can still
// answer once it has been left.
func (a *Analysis) canLeaveReply(s *OwnerSend) index.Answer {
	if s.Reply == nil {
		return index.Proved()
	}
	const advice = "select on the stop signal for both the send and the reply"
	reply, stmt := a.ChannelOf(s.Reply.X), a.Statement(s.Reply)
	if _, after := a.Siblings(s.Send); len(after) == 0 || after[0] != stmt || a.Visited(s.Reply) != stmt ||
		a.PathOf(s.Reply.X).Root == nil ||
		index.Some(index.Own[*ast.CallExpr](stmt), func(call *ast.CallExpr) bool {
			return !index.Contains(call, s.Reply)
		}) ||
		a.AssignedTo(s.Reply, 1) != nil {
		return index.Undecided(s.Reply, "the wait for the reply can hang too, and cannot be rewritten where it stands").
			Advise(advice)
	}
	if !slices.ContainsFunc(reply.Makes, func(maker *ast.CallExpr) bool { return a.FuncOf(maker) == a.FuncOf(s.Send) }) {
		return index.Undecided(s.Reply,
			"the reply comes on a channel that callers share, where one that is left could go to another").Advise(advice)
	}
	return index.Proved()
}

// goesUnmissed answers whether the callers of a function with no results do not go on as if its send had been made.
func (a *Analysis) goesUnmissed(fn *index.Func, awaited bool, seen map[*index.Func]bool) index.Answer {
	const advice = "return an error when the object is stopped"
	seen[fn] = true
	return index.Every(slices.Values(a.InvocationsOf(fn).Calls), func(call *ast.CallExpr) index.Answer {
		if a.HowRun(call) != control.AtOnce || a.FuncOf(call) == nil {
			return index.Proved()
		}
		caller := a.departureAt(WayOut{At: call})
		// An unexported helper's send is as good as its caller's own.
		if fn.Obj == nil || !fn.Obj.Exported() {
			if held := caller.holdsNothingForReceiver(); !held.Holds() {
				return held
			}
			if caller.fn.Sig.Results().Len() > 0 || caller.awaitsAnswer() {
				return index.Undecided(call, "%s would go on as if the send had been made", a.Describe(caller.fn)).
					Advise(advice)
			}
		}
		if loop := caller.loop; loop != nil && a.Unconditional(loop) && len(a.WaysOut(loop, loop)) == 0 &&
			!slices.ContainsFunc(caller.steps(), func(s skippedStep) bool {
				_, waits := a.First(s.node, effects.Receives|effects.Waits|effects.Sleeps|effects.IO)
				return waits
			}) {
			return index.Refuted(call, "a caller would spin once the send no longer blocked").Advise(advice)
		}
		for _, s := range caller.steps() {
			for next := range index.Own[*ast.CallExpr](s.node) {
				settles := s.phase != laterPass && a.callsBelow(next, func(inner *ast.CallExpr) bool {
					name := a.ObjectOf(inner.Fun)
					return name != nil && name.Pkg() != nil && library.IsSettleName(name.Name())
				})
				if settles ||
					awaited && s.phase != laterPass && caller.kindsOf(next).Has(effects.Commands|effects.Unknown) {
					return index.Undecided(next, "a caller would go on to %s as if the send had been made",
						a.Brief(next)).Advise(advice)
				}
			}
		}
		if caller.fn.Sig.Results().Len() > 0 || seen[caller.fn] {
			return index.Proved()
		}
		return a.goesUnmissed(caller.fn, awaited, seen)
	})
}

// awaitsAnswer reports whether the same pass goes on to a bare receive.
func (d *departure) awaitsAnswer() bool {
	return slices.ContainsFunc(d.steps(), func(s skippedStep) bool {
		return s.phase != laterPass && slices.ContainsFunc(d.effectsOf(s.node), func(e effects.Effect) bool {
			return e.Kind == effects.Receives && !e.Optional && !d.awaitsStop(e)
		})
	})
}
