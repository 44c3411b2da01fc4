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
	"github.com/fixlife/fixlife/internal/analysis/resources"
)

// An OwnerSend is a bare send on a field whose only receivers are loops that return on the same object's stop signal.
type OwnerSend struct {
	Send *ast.SendStmt
	// Holder is the object as the sender names it, and Self as the loop does.
	Holder ast.Expr
	Self   *types.Var
	Check  *StopCheck
	// Signal is the check's, as a path from Self.
	Signal ast.Expr
	// Stoppers are the functions that close the signal, where it is a channel.
	Stoppers []*index.Func
	// Reply, if set, is a receive after the send that can outlast the loop too.
	Reply *ast.UnaryExpr
	// ReplyMaker, if set, makes Reply's channel with no buffer, so that the loop would block once the sender had left.
	ReplyMaker *ast.CallExpr

	channel *resources.Channel
	// awaited is the receive of the reply, even where the loop is sure to give one.
	awaited *ast.UnaryExpr
}

// SendToOwner describes a bare send that blocks for ever once its object has been stopped. If it does not, it
// returns nil, and for a send to such a loop says why.
func (a *Analysis) SendToOwner(send *ast.SendStmt) (s *OwnerSend, why string) {
	selector, ok := ast.Unparen(send.Chan).(*ast.SelectorExpr)
	field := a.VarOf(send.Chan)
	if !ok || field == nil || !field.IsField() || field.Pkg() != a.FileOf(send).Pkg.Types || a.PathOf(selector.X).Root == nil {
		return nil, ""
	}
	s = &OwnerSend{Send: send, Holder: selector.X, channel: a.ChannelOf(send.Chan)}
	if !s.channel.Seen.Holds() || len(s.channel.Receives) == 0 || len(s.channel.Closes) > 0 {
		return nil, ""
	}
	for _, receive := range s.channel.Receives {
		// A loop that drains the channel as it stops is meant to serve late sends too.
		if !a.findOwner(s, receive, field) || index.Contains(s.Check.Node, receive.Node) {
			return nil, ""
		}
	}
	if resources.IsFlagChannel(a.TypeOf(s.Signal)) {
		for _, closer := range a.ChannelOf(s.Signal).Closes {
			s.Stoppers = append(s.Stoppers, a.DeclOf(closer.Node))
		}
	} else {
		s.Stoppers = a.cancellersOf(s)
	}
	if why = a.whyOwnerRuns(s); why != "" {
		return nil, why
	}
	a.findReply(s)
	return s, ""
}

// findOwner fills in the loop that makes a receive, and reports whether it stops on the same signal as those before.
func (a *Analysis) findOwner(s *OwnerSend, receive resources.End, field *types.Var) bool {
	if receive.Case == nil || a.RepeatingLoop(receive.Node) == nil {
		return false
	}
	own, ok := a.Resolve(index.Received(receive.Case.Comm)).(*ast.SelectorExpr)
	if !ok || a.VarOf(own) != field || a.LocalOf(own.X) == nil {
		return false
	}
	for _, check := range a.checksAround(receive.Node) {
		signal := a.Resolve(check.Signal)
		held := signal
		if getter, ok := signal.(*ast.CallExpr); ok {
			held = a.Receiver(getter)
		}
		if p := a.PathOf(held); p.Root != a.LocalOf(own.X) || a.LoopOf(check.Loop) != nil && !a.endsInReturn(check.Branch) ||
			index.IsContext(a.TypeOf(signal)) && !a.Cancellable(signal) {
			continue
		}
		if s.Check == nil {
			s.Check, s.Signal, s.Self = check, signal, a.LocalOf(own.X)
		}
		if s.Signal == signal || a.VarOf(signal) != nil && a.VarOf(signal) == a.VarOf(s.Signal) {
			return true
		}
	}
	return false
}

func (a *Analysis) endsInReturn(list []ast.Stmt) bool {
	if len(list) == 0 {
		return false
	}
	_, returns := list[len(list)-1].(*ast.ReturnStmt)
	return returns
}

// cancellersOf lists the functions that call a cancel function in a field of the owner.
func (a *Analysis) cancellersOf(s *OwnerSend) (funcs []*index.Func) {
	if owner, ok := index.Deref(s.Self.Type()).Underlying().(*types.Struct); ok {
		for field := range owner.Fields() {
			if !library.IsCancelFunc(field.Type()) {
				continue
			}
			for _, use := range a.Uses(field.Origin()) {
				if a.CallOf(a.Whole(use)) != nil {
					funcs = append(funcs, a.DeclOf(use))
				}
			}
		}
	}
	return funcs
}

// whyOwnerRuns says why the loop looks sure to be running at the send, or returns "".
func (a *Analysis) whyOwnerRuns(s *OwnerSend) string {
	sender := a.DeclOf(s.Send)
	root := a.PathOf(s.Holder).Root
	switch {
	case a.runsOnlyIn(a.FuncOf(s.Send), a.FuncOf(s.Check.Node), 0):
		return "the loop itself makes this send"
	case slices.Contains(s.Stoppers, sender), a.VarOf(s.Send.Chan) == a.VarOf(s.Signal),
		sender != nil && library.IsStopMethod(sender.Obj.Name()):
		return "the send is part of stopping the loop"
	case index.IsLocal(root) && a.Owner(root) == a.FuncOf(s.Send) && a.IsNew(a.Resolve(s.Holder)):
		return "the object is new here"
	}
	for _, stopper := range s.Stoppers {
		if stopper == nil {
			continue
		}
		for e := range a.Effects(stopper.Body) {
			if e.Kind == effects.Writes && e.Subject != nil && slices.ContainsFunc(a.Guards(s.Send), func(c control.Condition) bool {
				return index.Some(a.Effects(c.Expr), func(read effects.Effect) bool { return read.Subject == e.Subject })
			}) && a.departureAt(WayOut{At: s.Send}).heldLock() != nil {
				return "a flag under a lock keeps the send from following " + a.Describe(stopper)
			}
			if e.Kind == effects.Waits && e.Frame == nil && a.precedesStop(e.Node, stopper) {
				return a.Describe(stopper) + " waits for other work before it stops the loop"
			}
		}
	}
	return ""
}

func (a *Analysis) precedesStop(wait ast.Node, stopper *index.Func) bool {
	return !index.Some(a.Effects(stopper.Body), func(e effects.Effect) bool {
		return e.Kind.Has(effects.Closes|effects.Signals) && a.CanFollow(e.Site(), wait)
	})
}

// runsOnlyIn reports whether fn is the loop's function, or is only ever called from it, and in its goroutine.
func (a *Analysis) runsOnlyIn(fn, loop *index.Func, depth int) bool {
	const maxDepth = 4
	if fn == loop || fn == nil || depth == maxDepth {
		return fn == loop
	}
	callers := a.Callers(fn)
	return len(callers.Calls) > 0 && len(callers.Values) == 0 && !slices.ContainsFunc(callers.Calls, func(call *ast.CallExpr) bool {
		return a.HowRun(call) == control.InGoroutine || !a.runsOnlyIn(a.FuncOf(call), loop, depth+1)
	})
}

func (a *Analysis) findReply(s *OwnerSend) {
	for _, step := range a.departureAt(WayOut{At: s.Send}).steps() {
		for receive := range index.Own[*ast.UnaryExpr](step.node) {
			if receive.Op == token.ARROW && s.awaited == nil && a.CaseOf(receive) == nil && !a.IsTimer(receive.X) && !a.IsStopSignal(receive.X) {
				s.awaited = receive
			}
		}
	}
	// Once the loop has taken a request from a channel with no buffer, only its own code stands before the reply.
	if s.awaited == nil || a.IsUnbuffered(s.channel) && !slices.ContainsFunc(s.channel.Receives, a.mayNotAnswer) {
		return
	}
	s.Reply = s.awaited
	if reply := a.ChannelOf(s.Reply.X); len(reply.Sends) > 0 {
		for _, maker := range reply.Makes {
			if a.FuncOf(maker) == a.FuncOf(s.Send) && len(maker.Args) == 1 {
				s.ReplyMaker = maker
			}
		}
	}
}

func (a *Analysis) mayNotAnswer(receive resources.End) bool {
	answers := false
	for _, stmt := range receive.Case.Body {
		if slices.ContainsFunc(a.WaysOut(a.RepeatingLoop(receive.Node), stmt), func(ast.Stmt) bool { return !answers }) {
			return true
		}
		answers = answers || index.Some(a.Effects(stmt), func(e effects.Effect) bool { return e.Kind.Has(effects.Sends|effects.Closes) && !e.Optional })
	}
	return !answers
}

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
		return a.goesUnmissed(d.fn, s.awaited != nil, 0)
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
		if !slices.ContainsFunc(a.Assignments(a.VarOf(s.Send.Chan)), func(other index.Assignment) bool { return a.FuncOf(other.Node) == a.FuncOf(assign) }) {
			return index.Refuted(assign, "%s is set anew while the object is in use, so reading it here could race", field.Name()).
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
		return index.Refuted(lock, "a lock is held over the send").Advise("see that stopping does not need it, and select on the stop signal too")
	}
	for _, n := range d.earlier {
		if _, deferred := n.(*ast.DeferStmt); !deferred && d.kindsOf(n).Has(effects.Counts) {
			return index.Refuted(n, "%s is left for the receiver to make good", d.Brief(n)).
				Advise("select on the stop signal too, and undo that in its case")
		}
	}
	return d.leaksNoValue(d.at.(*ast.SendStmt))
}

// canLeaveReply answers whether the wait for a reply can become a select, and the loop can still answer once it has been left.
func (a *Analysis) canLeaveReply(s *OwnerSend) index.Answer {
	if s.Reply == nil {
		return index.Proved()
	}
	const advice = "select on the stop signal for both the send and the reply"
	reply, stmt := a.ChannelOf(s.Reply.X), a.Statement(s.Reply)
	if _, after := a.Siblings(s.Send); len(after) == 0 || after[0] != stmt || a.Visited(s.Reply) != stmt || a.PathOf(s.Reply.X).Root == nil ||
		index.Some(index.Own[*ast.CallExpr](stmt), func(call *ast.CallExpr) bool { return !index.Contains(call, s.Reply) }) ||
		a.AssignedTo(s.Reply, 1) != nil {
		return index.Undecided(s.Reply, "the wait for the reply can hang too, and cannot be rewritten where it stands").Advise(advice)
	}
	if !slices.ContainsFunc(reply.Makes, func(maker *ast.CallExpr) bool { return a.FuncOf(maker) == a.FuncOf(s.Send) }) {
		return index.Undecided(s.Reply, "the reply comes on a channel that callers share, where one that is left could go to another").Advise(advice)
	}
	return index.Proved()
}

// goesUnmissed answers whether the callers of a function with no results do not go on as if its send had been made.
func (a *Analysis) goesUnmissed(fn *index.Func, awaited bool, depth int) index.Answer {
	const maxDepth, advice = 2, "return an error when the object is stopped"
	return index.Every(slices.Values(a.InvocationsOf(fn).Calls), func(call *ast.CallExpr) index.Answer {
		if a.HowRun(call) != control.AtOnce || a.FuncOf(call) == nil {
			return index.Proved()
		}
		caller := a.departureAt(WayOut{At: call})
		if loop := caller.loop; loop != nil && a.Unconditional(loop) && len(a.WaysOut(loop, loop)) == 0 &&
			!slices.ContainsFunc(caller.steps(), func(s skippedStep) bool {
				_, waits := a.First(s.node, effects.Receives|effects.Waits|effects.Sleeps|effects.IO)
				return waits
			}) {
			return index.Refuted(call, "a caller would spin once the send no longer blocked").Advise(advice)
		}
		for _, s := range caller.steps() {
			for next := range index.Own[*ast.CallExpr](s.node) {
				name := a.ObjectOf(next.Fun)
				settles := name != nil && library.IsSettleName(name.Name()) && (s.phase != laterPass)
				if settles || awaited && s.phase != laterPass && caller.kindsOf(next).Has(effects.Commands|effects.Unknown) {
					return index.Undecided(next, "a caller would go on to %s as if the send had been made", a.Brief(next)).Advise(advice)
				}
			}
		}
		if caller.fn.Sig.Results().Len() > 0 || depth == maxDepth {
			return index.Proved()
		}
		return a.goesUnmissed(caller.fn, awaited, depth+1)
	})
}
