package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/resources"
)

// A LoopSend is a bare send in a loop that leaves on a signal, which the send does not heed.
type LoopSend struct {
	Send  *ast.SendStmt
	Check *StopCheck
	// Reader is a receive whose code can leave when that signal ends. It is nil if no receive is in sight.
	Reader ast.Node
	// together says that the signal's end is what makes Reader leave.
	together bool
}

// endsWork is IsStopSignal, and also takes a channel for one by what is done with it, or by the name of its getter.
func (a *Analysis) endsWork(channel ast.Expr) bool {
	if channel == nil || a.DoneOf(channel) != nil {
		return channel != nil
	}
	if !resources.IsFlagChannel(a.TypeOf(channel)) {
		return false
	}
	if call, ok := channel.(*ast.CallExpr); ok {
		return len(call.Args) == 0 && a.Callee(call) != nil && library.IsStopGetterName(a.Callee(call).Name())
	}
	c, v := a.ChannelOf(channel), a.VarOf(channel)
	named := a.IsStopSignal(channel) || v != nil && library.IsStopName(v.Name())
	return len(c.Closes) > 0 && len(c.Sends) == 0 || named && (len(c.Closes)+len(c.Sends) > 0 || !c.Seen.Holds())
}

// checksAround lists the checks of the loop that repeats n, and then those of the loops around it.
func (a *Analysis) checksAround(n ast.Node) (checks []*StopCheck) {
	for loop := a.RepeatingLoop(n); loop != nil; loop = a.LoopOf(loop) {
		checks = append(checks, index.Memo(a.Index, "checks", loop, func() []*StopCheck {
			return a.stopChecksOf(loop, a.endsWork)
		})...)
	}
	return checks
}

// BlockedInLoop describes a bare send that can keep its loop from stopping. If it cannot, it returns nil, and
// for a send in a loop with a check says why.
func (a *Analysis) BlockedInLoop(send *ast.SendStmt) (found *LoopSend, why string) {
	checks := slices.DeleteFunc(a.checksAround(send), func(c *StopCheck) bool {
		return index.Contains(c.Node, send) || index.IsContext(a.TypeOf(c.Signal)) && !a.Cancellable(c.Signal)
	})
	if len(checks) == 0 {
		return nil, ""
	}
	channel := a.ChannelOf(send.Chan)
	switch root := a.PathOf(send.Chan).Root; {
	case root != nil && index.DeclaredIn(root, checks[0].Loop) &&
		(len(channel.Receives) == 0 || a.isReplyChannel(channel)):
		return nil, "each pass sends on another channel, as for a reply"
	case slices.ContainsFunc(checks[0].Branch, func(stmt ast.Stmt) bool {
		return index.Some(a.Effects(stmt), func(e effects.Effect) bool {
			return !e.Optional && slices.ContainsFunc(channel.Sends, func(other resources.End) bool {
				return other.Node == e.Node
			})
		})
	}), a.lendsAfterStop(checks[0], send):
		return nil, "the loop also sends after cancellation, so its reader is meant to stay"
	case a.hasRoomForEveryPass(send, channel):
		return nil, "the buffer holds every send"
	case len(channel.Receives) == 0 && !channel.Seen.Holds():
		return &LoopSend{Send: send, Check: checks[0]}, ""
	}
	// A function may be given several channels, each with readers of its own.
	var drainer ast.Node
	each := []*resources.Channel{channel}
	if len(channel.Makes) > 1 {
		each = nil
		for _, maker := range channel.Makes {
			each = append(each, a.ChannelOf(maker))
		}
	}
	for _, c := range each {
		if i := slices.IndexFunc(c.Receives, a.drains); i >= 0 {
			drainer = c.Receives[i].Node
		} else if found == nil {
			found = a.leftBy(c, send, checks)
		}
	}
	switch {
	case found != nil:
		found.together = found.together && drainer == nil
		return found, ""
	case drainer != nil:
		return nil, "a receiver at " + a.Where(drainer) + " reads until the channel is closed"
	case channel.IsForeign && a.LocalOf(send.Chan) != nil && !a.isReplyChannel(channel):
		return &LoopSend{Send: send, Check: checks[0]}, ""
	}
	return nil, "no receiver is seen to leave when " + a.Brief(checks[0].Signal) + " ends"
}

// leftBy looks for a reader of a channel that leaves as the signal of one of the checks ends.
func (a *Analysis) leftBy(c *resources.Channel, send *ast.SendStmt, checks []*StopCheck) (found *LoopSend) {
	for _, check := range checks {
		for _, receive := range c.Receives {
			if index.Contains(check.Loop, receive.Node) && a.FuncOf(receive.Node) == a.FuncOf(send) {
				continue
			}
			if leaves, together := a.leavesWith(receive, check); leaves && (found == nil || together && !found.together) {
				found = &LoopSend{Send: send, Check: check, Reader: receive.Node, together: together}
			}
		}
	}
	return found
}

// isReplyChannel reports whether whoever makes a channel receives from it just once.
func (a *Analysis) isReplyChannel(c *resources.Channel) bool {
	return !slices.ContainsFunc(c.Receives, func(receive resources.End) bool {
		_, ranges := receive.Node.(*ast.RangeStmt)
		loop := a.RepeatingLoop(receive.Node)
		return ranges || loop != nil && !slices.ContainsFunc(c.Makes, func(maker *ast.CallExpr) bool {
			return index.Contains(loop, maker)
		})
	})
}

// hasRoomForEveryPass reports whether a send is repeated a number of times that its channel's buffer is sized by.
func (a *Analysis) hasRoomForEveryPass(send *ast.SendStmt, c *resources.Channel) bool {
	if len(c.Makes) != 1 || len(c.Makes[0].Args) < 2 {
		return false
	}
	size := a.Resolve(c.Makes[0].Args[1])
	count, counted := a.CountOf(a.RepeatingLoop(send))
	if !counted || a.LoopOf(count.Loop) != nil {
		// A size that is worked out for a loop with an end of its own is taken to be right.
		return a.Constant(size) == nil && a.FuncOf(c.Makes[0]) == a.FuncOf(send) &&
			!a.Unconditional(a.RepeatingLoop(send))
	}
	return a.Constant(size) == nil || a.Spelling(size) == a.Spelling(a.Resolve(count.Of))
}

// drains reports whether a receive is repeated until its channel is closed, or for ever.
func (a *Analysis) drains(receive resources.End) bool {
	loop, ranges := receive.Node.(*ast.RangeStmt)
	if ranges {
		return len(a.WaysOut(loop, loop.Body)) == 0
	}
	around := a.RepeatingLoop(receive.Node)
	if around == nil || !a.Unconditional(around) {
		return false
	}
	open := a.LocalOf(a.AssignedTo(receive.Node.(ast.Expr), 1))
	return !slices.ContainsFunc(a.WaysOut(around, around), func(way ast.Stmt) bool {
		return !slices.ContainsFunc(a.Guards(way), func(c control.Condition) bool { return a.Says(c, open, false) })
	})
}

// leavesWith reports whether the code that makes a receive can stop for good as a check's signal ends. together says
// that the end is the cause, and not the effect as with a deferred cancel.
func (a *Analysis) leavesWith(receive resources.End, check *StopCheck) (leaves, together bool) {
	var signals []ast.Expr
	loop, ranges := receive.Node.(*ast.RangeStmt)
	inside := receive.Node
	if ranges && len(loop.Body.List) > 0 {
		inside = loop.Body.List[0]
	}
	for _, c := range a.checksAround(inside) {
		signals = append(signals, c.Signal)
	}
	for _, rival := range a.Rivals(receive.Case) {
		if signal := index.Received(rival.Comm); !a.Repeats(receive.Node) && a.endsWork(signal) {
			signals = append(signals, signal)
		}
	}
	ours := Ending{Signal: a.SignalOf(check.Signal)}
	for _, theirs := range signals {
		same := a.VarOf(theirs) != nil && a.VarOf(theirs) == a.VarOf(check.Signal) ||
			a.Spelling(theirs) == a.Spelling(check.Signal) && ours.Signal.Root == nil
		if same || ours.Signal.Root != nil && a.HasEnded(theirs, ours) || a.isSameChannel(theirs, check.Signal) {
			return true, true
		}
		leaves = leaves || a.SignalOf(theirs).Root != nil && a.HasEnded(check.Signal, Ending{Signal: a.SignalOf(theirs)})
	}
	return leaves || a.stopsSender(receive.Node, check), false
}

func (a *Analysis) isSameChannel(x, y ast.Expr) bool {
	return resources.IsFlagChannel(a.TypeOf(x)) && resources.IsFlagChannel(a.TypeOf(y)) &&
		slices.ContainsFunc(a.ChannelOf(x).Makes, func(maker *ast.CallExpr) bool {
			return slices.Contains(a.ChannelOf(y).Makes, maker)
		})
}

// stopsSender reports whether the function that makes a receive looks as if it ends a check's signal as it leaves.
func (a *Analysis) stopsSender(receive ast.Node, check *StopCheck) bool {
	ours := Ending{Signal: a.SignalOf(check.Signal)}
	return index.Some(index.AllIn[*ast.CallExpr](a.FuncOf(receive)), func(call *ast.CallExpr) bool {
		switch callee := a.Callee(call); {
		case a.CalleeName(call) == "close":
			return a.isSameChannel(call.Args[0], check.Signal)
		case library.IsCancelFunc(a.TypeOf(call.Fun)):
			return ours.Signal.Root != nil && a.mayCause(call.Fun, ours)
		case callee == nil || !library.IsStopMethod(callee.Name()):
			return false
		}
		var owner *types.Var
		if sender := a.DeclOf(check.Node); sender != nil {
			owner = sender.Sig.Recv()
		}
		return owner != nil && slices.ContainsFunc(a.Callees(call), func(stop *index.Func) bool {
			return stop.Sig.Recv() != nil && index.Named(stop.Sig.Recv().Type()) == index.Named(owner.Type())
		})
	})
}

// CanDropSend answers whether a loop may give up a send when its signal ends. What else it skips is left to CanLeave.
func (a *Analysis) CanDropSend(s *LoopSend) index.Answer {
	if lasts := a.signalLasts(s.Check); lasts.Truth == index.No {
		return lasts
	}
	d := a.departureAt(WayOut{At: s.Send, Like: s.Check})
	if s.together {
		return d.leaksNoValue(s.Send) // the reader would not take it either
	}
	for e := range index.Own[ast.Expr](s.Send.Value) {
		var source ast.Node
		if call, ok := e.(*ast.CallExpr); ok {
			source = call
		} else if v := a.LocalOf(e); v != nil {
			source = d.sourceOf(v, s.Send, nil)
		}
		if source != nil && d.takes(source) && !d.signal.isHeededIn(source) &&
			(s.Reader != nil || !d.isStreamed(source) || a.mayMeanComplete(s.Check.Signal)) {
			return index.Undecided(source,
				"%s takes the value from its source, and a reader that stays on would lose it", a.Brief(source)).
				Advise("select on %s here, and put the value back in that case", a.Brief(s.Check.Signal))
		}
	}
	return d.leaksNoValue(s.Send)
}

// mayMeanComplete reports whether a signal may say that the input is complete, and not that the output is unwanted.
func (a *Analysis) mayMeanComplete(signal ast.Expr) bool {
	v := a.VarOf(signal)
	return v != nil && !index.IsContext(v.Type()) && (!library.IsStopName(v.Name()) || library.IsCompletionName(v.Name()))
}

// isStreamed reports whether n receives from a channel or a stream, whose rest is dropped anyway when the loop stops.
func (d *departure) isStreamed(n ast.Node) bool {
	return d.kindsOf(n).Has(effects.Receives) || index.Some(index.Own[*ast.CallExpr](n), func(call *ast.CallExpr) bool {
		return d.a.ObjectOf(call.Fun) != nil && library.IsReceiveName(d.a.ObjectOf(call.Fun).Name())
	})
}

// leaksNoValue answers whether a send hands on nothing that the function has opened.
func (d *departure) leaksNoValue(send *ast.SendStmt) index.Answer {
	for e := range index.Own[ast.Expr](send.Value) {
		_, opens := d.a.ValueAt(e).(*ast.CallExpr)
		if _, isOperand := d.a.Parent(e).(*ast.SelectorExpr); opens && !isOperand &&
			library.StopMethodOf(d.a.TypeOf(e)) != nil {
			return index.Refuted(send, "the receiver is to close %s, which would stay open", d.a.Brief(e)).
				Advise("write the select, and close it in the other case")
		}
	}
	return index.Proved()
}

// lendsAfterStop reports whether a check's branch leads on to a call that is given the channel of
// a send, as a last flush is.
func (a *Analysis) lendsAfterStop(check *StopCheck, send *ast.SendStmt) bool {
	lends := func(m control.Move) bool {
		return m.Node != nil && index.Some(index.Own[*ast.CallExpr](m.Node), func(call *ast.CallExpr) bool {
			return a.Callee(call) != nil && !library.Logs(a.Index, call) &&
				slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return a.Same(arg, send.Chan) })
		})
	}
	clause, ok := check.Node.(*ast.CommClause)
	return ok && a.Reaches(clause.Comm, lends, func(m control.Move) bool { return m.Select != nil })
}
