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
	if !ok || field == nil || !field.IsField() || field.Pkg() != a.FileOf(send).Pkg.Types ||
		a.PathOf(selector.X).Root == nil {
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
		if p := a.PathOf(held); p.Root != a.LocalOf(own.X) ||
			a.LoopOf(check.Loop) != nil && !a.endsInReturn(check.Branch) ||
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
	case a.onlyStops(sender, s.Stoppers, 0), a.VarOf(s.Send.Chan) == a.VarOf(s.Signal):
		return "the send is part of stopping the loop"
	case index.IsLocal(root) && a.Owner(root) == a.FuncOf(s.Send) && a.IsNew(a.Resolve(s.Holder)):
		return "the object is new here"
	}
	for _, stopper := range s.Stoppers {
		if stopper == nil {
			continue
		}
		for e := range a.Effects(stopper.Body) {
			if e.Kind == effects.Writes && e.Subject != nil &&
				slices.ContainsFunc(a.Guards(s.Send), func(c control.Condition) bool {
					return index.Some(a.Effects(c.Expr), func(read effects.Effect) bool {
						return read.Subject == e.Subject
					})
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
	return len(callers.Calls) > 0 && len(callers.Values) == 0 &&
		!slices.ContainsFunc(callers.Calls, func(call *ast.CallExpr) bool {
			return a.HowRun(call) == control.InGoroutine || !a.runsOnlyIn(a.FuncOf(call), loop, depth+1)
		})
}

func (a *Analysis) findReply(s *OwnerSend) {
	for _, step := range a.departureAt(WayOut{At: s.Send}).steps() {
		for receive := range index.Own[*ast.UnaryExpr](step.node) {
			if receive.Op == token.ARROW && s.awaited == nil && a.CaseOf(receive) == nil &&
				!a.IsTimer(receive.X) && !a.IsStopSignal(receive.X) {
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
		answers = answers || index.Some(a.Effects(stmt), func(e effects.Effect) bool {
			return e.Kind.Has(effects.Sends|effects.Closes) && !e.Optional
		})
	}
	return !answers
}

// onlyStops reports whether fn is a Stop method or one of the stoppers, or a helper of such functions.
func (a *Analysis) onlyStops(fn *index.Func, stoppers []*index.Func, depth int) bool {
	const maxDepth = 5
	if fn == nil || depth == maxDepth {
		return false
	}
	if slices.Contains(stoppers, fn) || library.IsStopMethod(fn.Obj.Name()) {
		return true
	}
	calls := a.Callers(fn).Calls
	return !fn.Obj.Exported() && len(calls) > 0 &&
		!slices.ContainsFunc(calls, func(call *ast.CallExpr) bool {
			return !a.onlyStops(a.DeclOf(call), stoppers, depth+1)
		})
}
