package proofs

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/resources"
)

// CanBuffer is the proof of a changed value, for a channel that gains room for every send. The one difference
// is that a sender goes on before its value is taken, or though it never is. So it answers whether
//   - the sends can be counted where the channel is made;
//   - nobody has to release the value, and no code asks how full the channel is;
//   - nothing that a sender does next relies on the hand-over, or can overtake the value.
func (a *Analysis) CanBuffer(c *resources.Abandonment) index.Answer {
	b := buffering{a, c}
	return index.InTurn(b.staysOpen, b.isCounted, b.sendsOnce, b.isOnlyPassedThrough, b.handsOverNoDuty,
		b.handsOverNoLock, b.nothingOvertakes)
}

type buffering struct {
	a *Analysis

	c *resources.Abandonment
}

const selectAdvice = "send in a select with a channel that the receiver closes as it leaves"

func (b buffering) staysOpen() index.Answer {
	if closer := b.a.ClosedByReceiver(b.c); closer != nil {
		return index.Refuted(closer, "the receiver closes the channel, so a late send would panic with a buffer too").
			Advise("remove that close, and give the channel a buffer")
	}
	return index.Proved()
}

// ClosedByReceiver returns a close that the function which makes and abandons a channel runs itself, or nil.
func (a *Analysis) ClosedByReceiver(c *resources.Abandonment) ast.Node {
	for _, closer := range c.Closes {
		fn := a.FuncOf(closer.Site())
		if literal, ok := fn.Node.(*ast.FuncLit); ok && a.HowRun(literal) == control.Deferred {
			fn = a.FuncOf(literal)
		}
		call := closer.Site().(*ast.CallExpr)
		closes := func(e effects.Effect) bool { return e.Node == closer.Node }
		if fn == a.FuncOf(c.Maker) && a.HowRun(call) != control.InGoroutine &&
			(closer.Frame == nil || index.Some(a.Effects(a.Visited(call)), closes)) &&
			slices.ContainsFunc(c.Ways, func(way resources.Departure) bool {
				return way.Return == nil || a.IsDeferred(call) || a.CanFollow(call, way.Return)
			}) {
			return call
		}
	}
	return nil
}

func (b buffering) sendsOnce() index.Answer {
	if b.c.Tally.Twice != nil {
		return b.sendsTwice(b.c.Tally.Twice)
	}
	for _, step := range b.c.Steps {
		for _, n := range b.a.departureAt(WayOut{At: step}).earlier {
			if !b.c.IsReply && !b.a.Repeats(step) &&
				b.rival(func(channel ast.Expr) bool { return b.sendsOn(n, channel) }) != nil {
				return b.sendsTwice(step)
			}
		}
	}
	return index.Proved()
}

// sendsOn reports whether n, or a call in it, sends on a channel.
func (b buffering) sendsOn(n ast.Node, channel ast.Expr) bool {
	return index.Some(b.a.Effects(n), func(e effects.Effect) bool {
		return e.Kind == effects.Sends && slices.ContainsFunc(b.a.ChannelOf(channel).Sends,
			func(send resources.End) bool { return send.Node == e.Node })
	})
}

func (b buffering) sendsTwice(second ast.Node) index.Answer {
	return index.Refuted(second, "one path sends twice, so a buffer could change which value is read").
		Advise("return after the first send if only one is meant, and then add a buffer")
}

func (b buffering) isCounted() index.Answer {
	if n := b.c.Tally.Uncounted; n != nil {
		return index.Undecided(n, "the sends cannot be counted, so no buffer is sure to hold them").Advise(selectAdvice)
	}
	return index.Every(slices.Values(b.c.Tally.PerPass), b.isKnownAtMake)
}

// isKnownAtMake answers whether what a loop counts to can be read where the channel is made, and is the same there.
func (b buffering) isKnownAtMake(count resources.Count) index.Answer {
	unknown := index.Undecided(count.Loop,
		"the number of sends depends on %s, which is not settled where the channel is made", b.a.Brief(count.Of)).
		Advise("make the channel just before that loop, with room for every send")
	p := b.a.PathOf(count.Of)
	switch {
	case b.a.Constant(count.Of) != nil:
		return index.Proved()
	case p.Root == nil || p.Steps.Has(index.Element):
		return unknown
	case index.IsLocal(p.Root) && (b.a.IsVolatile(p.Root) && p.Steps == "" ||
		!b.a.Dominates(b.a.Declaration(p.Root), b.c.Maker) && !index.IsParameter(p.Root)):
		return unknown
	}
	shared := p.Steps != "" || !index.IsLocal(p.Root)
	if here := b.a.Guards(b.c.Maker); shared && slices.ContainsFunc(b.a.Guards(count.Of), func(c control.Condition) bool {
		x, _ := b.a.NilTest(c)
		_, asks := c.Expr.(*ast.CallExpr)
		return (x != nil && b.a.PathOf(x).Covers(p) && b.a.PathOf(x) != p || asks && b.a.Mentions(c.Expr, p.Root)) &&
			!slices.Contains(here, c)
	}) {
		return unknown
	}
	loop := b.a.Outermost(b.a.FuncOf(b.c.Maker), count.Of)
	for _, n := range b.a.departureAt(WayOut{At: loop}).earlier {
		if n == b.a.Visited(b.c.Maker) || !b.a.CanFollow(b.c.Maker, n) ||
			!b.a.Reaches(n, func(m control.Move) bool { return m.Runs(loop) }, b.remakes) {
			continue
		}
		if b.a.IsAssigned(n, p.Root) || index.Some(b.a.Effects(n), func(e effects.Effect) bool {
			return shared && e.Kind == effects.Locks && !index.Contains(count.Loop, n) ||
				e.Kind.Has(effects.Writes|effects.Assigns) && e.Subject == p.Last()
		}) {
			return unknown
		}
	}
	if shared && b.a.FuncOf(count.Loop) != b.a.FuncOf(b.c.Maker) {
		return unknown
	}
	return index.Proved()
}

func (b buffering) remakes(m control.Move) bool { return m.Runs(b.c.Maker) }

func (b buffering) isOnlyPassedThrough() index.Answer {
	if !b.c.Seen.Holds() {
		return b.c.Seen.Advise("if nothing there counts on the hand-over, give it a buffer")
	}
	for _, measure := range b.c.Measures {
		return index.Refuted(measure.Node, "%s would change with a buffer", b.a.Brief(measure.Node)).Advise(selectAdvice)
	}
	for _, send := range b.c.Sends {
		if send.Case != nil {
			return index.Refuted(send.Node, "another send is in a select, where having no buffer may be the point").
				Advise("put this send in a select like that one")
		}
	}
	if library.SaysUnbuffered(b.a.commentsOn(b.a.Statement(b.c.Maker))) {
		return index.Undecided(b.c.Maker, "a comment says that the channel is meant to have no buffer").
			Advise(selectAdvice)
	}
	return index.Proved()
}

// commentsOn returns the text of the comments above, inside and beside a statement.
func (a *Analysis) commentsOn(stmt ast.Stmt) (text string) {
	f := a.FileOf(stmt)
	line := func(pos token.Pos) int { return a.Program.FileSet().Position(pos).Line }
	for _, group := range f.Syntax.Comments {
		if line(group.End()) >= line(stmt.Pos())-1 && line(group.Pos()) <= line(stmt.End()) {
			text += group.Text()
		}
	}
	return text
}

// handsOverNoDuty answers whether the receiver is not meant to close what is sent.
func (b buffering) handsOverNoDuty() index.Answer {
	return index.Every(slices.Values(b.c.Sends), func(end resources.End) index.Answer {
		send := end.Node.(*ast.SendStmt)
		if t := b.a.TypeOf(send.Value); !index.IsError(t) && library.NeedsRelease(t) && !b.isZeroValue(send.Value) {
			return index.Refuted(send, "what is sent must be closed or released, and would stay open in a buffer").
				Advise("%s, and release the value in that case", selectAdvice)
		}
		return index.Proved()
	})
}

// handsOverNoLock answers whether the receiver is not meant to unlock what the sender has locked.
func (b buffering) handsOverNoLock() index.Answer {
	return index.Every(slices.Values(b.c.Steps), func(step ast.Node) index.Answer {
		d := b.a.departureAt(WayOut{At: step})
		for _, n := range d.earlier {
			for mutex, change := range d.lockEffects(n) {
				if change > 0 && d.lockState(mutex) > 0 &&
					!index.Some(b.a.Effects(d.fn.Body), func(e effects.Effect) bool {
						return e.Kind == effects.Unlocks && e.Subject == mutex
					}) {
					return index.Refuted(n, "the send hands over a lock, which would stay held").
						Advise("%s, and unlock in that case", selectAdvice)
				}
			}
		}
		return index.Proved()
	})
}

func (b buffering) isZeroValue(e ast.Expr) bool { return b.a.departureAt(WayOut{At: e}).isZero(e) }

// nothingOvertakes answers whether all that a sender does after its send may as well come before the receive.
func (b buffering) nothingOvertakes() index.Answer {
	for _, group := range b.c.Groups {
		if rival := b.dependentRival(); rival != nil {
			return b.overtakes(group, rival)
		}
	}
	return index.Every(slices.Values(b.c.Steps), func(step ast.Node) index.Answer {
		d := b.a.departureAt(WayOut{At: step})
		defers, _ := b.a.DefersAt(step)
		var later []ast.Node
		if b.c.IsReply {
			defers = nil // the server goes on, and its callers with it
		}
		control.Simulate(b.a.Control, step, b.a.ScenarioAt(step), func(m control.Move, _ control.Scenario) bool {
			if b.c.IsReply && (m.Enter != nil || m.Select != nil && d.loop != nil || d.loop != nil && m.Outside(d.loop)) {
				return false
			}
			if n := d.nodeOf(m); n != nil && !slices.Contains(later, n) {
				later = append(later, n)
			}
			return true
		})
		for _, stmt := range defers {
			later = append(later, stmt)
		}
		return index.Every(slices.Values(later), func(n ast.Node) index.Answer { return b.mayComeFirst(d, n) })
	})
}

func (b buffering) mayComeFirst(d *departure, n ast.Node) index.Answer {
	_, deferred := n.(*ast.DeferStmt)
	for _, e := range d.effectsOf(n) {
		isEnd := func(end resources.End) bool { return end.Node == e.Node }
		site, _ := e.Site().(*ast.CallExpr)
		switch {
		case e.Kind.Has(harmlessEffects &^ effects.Exits),
			e.Kind == effects.Exits && deferred && d.recovers(n.(*ast.DeferStmt)):
		case slices.ContainsFunc(b.c.Sends, isEnd) && !b.c.IsReply, slices.ContainsFunc(b.c.Closes, isEnd):
		case e.Kind == effects.Sends && !deferred && !b.c.IsReply:
			return b.sendsTwice(e.Node)
		case e.Kind.Has(effects.Signals|effects.Closes) ||
			deferred && e.Kind.Has(effects.Receives|effects.Sends) && b.isToken(e):
			rival := b.dependentRival()
			if rival == nil && b.cancelsOthers(d, e) {
				rival = b.contextRival()
			}
			if rival != nil {
				return b.overtakes(e.Site(), rival)
			}
		case deferred && d.isTidying(n.(*ast.DeferStmt)), site != nil && d.onlyCloses(site) && b.isOnOwnValue(d, site):
		case deferred && b.a.isOnPanicOnly(e):
		default:
			return index.Undecided(e.Site(), "the sender goes on to %s, which may count on the value having been taken",
				b.a.Brief(e.Site())).
				Advise("if it does not, give the channel a buffer")
		}
	}
	return index.Proved()
}

// isOnOwnValue reports whether a method is called on something that the sender has made.
func (b buffering) isOnOwnValue(d *departure, call *ast.CallExpr) bool {
	root := b.a.ReceiverPath(call).Root
	return root != nil && b.a.Owner(root) == d.fn && d.isMadeLocally(root)
}

// isToken reports whether an effect is on a channel that carries nothing, as a semaphore is.
func (b buffering) isToken(e effects.Effect) bool {
	return e.Subject != nil && resources.IsFlagChannel(e.Subject.Type())
}

func (b buffering) cancelsOthers(d *departure, e effects.Effect) bool {
	if e.Kind == effects.Closes {
		return true
	}
	return e.Subject != nil && library.IsCancelFunc(e.Subject.Type()) &&
		(b.a.Owner(e.Subject) != d.fn || index.IsParameter(e.Subject))
}

func (b buffering) overtakes(signal ast.Node, rival *ast.CommClause) index.Answer {
	return index.Refuted(signal, "with a buffer, %s could make the receiver take the case %s and miss the value",
		b.a.Brief(signal), b.a.Brief(rival.Comm)).Advise(selectAdvice)
}

func (b buffering) rival(test func(ast.Expr) bool) *ast.CommClause {
	for _, receive := range b.c.Receives {
		for _, rival := range b.a.Rivals(receive.Case) {
			if channel := index.Received(rival.Comm); channel != nil && !b.a.IsTimer(channel) && test(channel) {
				return rival
			}
		}
	}
	return nil
}

// contextRival returns a case beside a receive that waits for a stop signal, or nil.
func (b buffering) contextRival() *ast.CommClause { return b.rival(b.a.IsStopSignal) }

// dependentRival returns a case beside a receive that the end of a sender may make ready, or nil.
func (b buffering) dependentRival() *ast.CommClause {
	return b.rival(func(channel ast.Expr) bool {
		if maker := b.a.MakesChannel(b.a.Resolve(channel)); maker != nil {
			return !b.isOtherOutcome(b.a.LocalChannel(maker))
		}
		ctx := b.a.LocalOf(b.a.DoneOf(channel))
		if ctx == nil {
			return !b.a.IsStopSignal(channel) || b.c.IsReply && b.a.DoneOf(channel) == nil
		}
		return slices.ContainsFunc(b.a.Assignments(ctx), func(each index.Assignment) bool {
			call, _ := each.Value.(*ast.CallExpr)
			if call == nil || len(b.a.Results(call)) != 2 {
				return false
			}
			if each.Result == 1 && library.PackageOf(b.a.Callee(call)) != "context" {
				return true // a group's context ends with its goroutines
			}
			cancel := b.a.LocalOf(b.a.AssignedTo(call, 1))
			return cancel != nil && library.IsCancelFunc(cancel.Type()) &&
				slices.ContainsFunc(b.a.Uses(cancel), func(use *ast.Ident) bool {
					return !b.a.IsTarget(use) &&
						(b.a.CallOf(use) == nil || b.a.FuncOf(use) != b.a.Owner(cancel) && !b.a.IsDeferred(use))
				})
		})
	})
}

// isOtherOutcome reports whether only the senders use another channel, in place of this one.
func (b buffering) isOtherOutcome(other *resources.Channel) bool {
	return other.Seen.Holds() && len(other.Closes) == 0 &&
		!slices.ContainsFunc(other.Sends, func(send resources.End) bool {
			return !slices.ContainsFunc(b.c.Steps, func(step ast.Node) bool {
				return b.a.FuncOf(step) == b.a.FuncOf(send.Node)
			})
		})
}
