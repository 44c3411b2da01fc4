package proofs

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"time"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// isAnswered answers whether a send, receive or wait of Stop is sure to be over soon.
func (p *stopProof) isAnswered(e effects.Effect) index.Answer {
	if p.cannotWait(e.Node, true) || e.Kind == effects.Sends && p.isBuffered(e) {
		return index.Proved()
	}
	call, _ := e.Node.(*ast.CallExpr)
	var answered bool
	switch {
	case e.Kind == effects.Sends:
		answered = slices.ContainsFunc(p.goroutines(), func(g *resources.Goroutine) bool {
			listens := slices.ContainsFunc(g.Wakes, func(w resources.Wake) bool { return w.Signal.Node == e.Node })
			return listens && p.hasRun(g.Site) && p.endsOnlyOnStop(g)
		})
	case e.Kind == effects.Receives:
		answered = slices.ContainsFunc(p.goroutines(), func(g *resources.Goroutine) bool {
			return p.hasRun(g.Site) && p.saysDone(g, e, effects.Closes|effects.Sends)
		})
	case call != nil && library.Joins(p.a.Callee(call)):
		answered = p.isBalanced(e)
	}
	if operand, _ := p.operandOf(e); !answered && operand.Expr != nil {
		return p.reliesOn(e.Node, p.a.Brief(operand.Expr))
	} else if !answered {
		return p.reliesOn(e.Node, p.a.Brief(e.Node))
	}
	return index.Every(slices.Values(p.goroutines()), p.isPrompt)
}

// cannotWait reports whether n is a case of a select that has a default or, if that counts, a timer.
func (p *stopProof) cannotWait(n ast.Node, timerCounts bool) bool {
	choice := p.selectOf(n)
	return choice != nil && slices.ContainsFunc(choice.Body.List, func(clause ast.Stmt) bool {
		comm := clause.(*ast.CommClause).Comm
		if comm == nil || index.Received(comm) == nil {
			return comm == nil
		}
		channel, ok := p.a.TypeOf(index.Received(comm)).Underlying().(*types.Chan)
		return timerCounts && ok && index.IsNamed(channel.Elem(), "time.Time")
	})
}

// isBrief reports whether n is a sleep of a second or less.
func (p *stopProof) isBrief(n ast.Node) bool {
	e, _ := n.(ast.Expr)
	if receive, ok := n.(*ast.UnaryExpr); ok {
		e = receive.X
	}
	if call := p.a.CallTo(e, "time.Sleep", "time.After"); call != nil {
		pause, fixed := p.a.Duration(call.Args[0])
		return fixed && pause <= time.Second
	}
	return false
}

// isBuffered reports whether a send is the only one on a channel that has room for it.
func (p *stopProof) isBuffered(send effects.Effect) bool {
	channel, _ := p.operandOf(send)
	field := p.a.VarOf(channel.Expr)
	if field == nil || slices.ContainsFunc(p.a.Uses(field), func(use *ast.Ident) bool {
		other, sends := p.a.Parent(p.a.Whole(use)).(*ast.SendStmt)
		return sends && other != send.Node
	}) {
		return false
	}
	buffered, made := true, false
	p.s.Trace(channel, func(e values.Edge) bool {
		if call := p.a.CallTo(e.From.Expr, "make"); e.Kind == values.Made {
			made, buffered = true, buffered && call != nil && len(call.Args) == 2 &&
				p.a.Constant(call.Args[1]) != nil && constant.Sign(p.a.Constant(call.Args[1])) > 0
		}
		return true
	})
	return made && buffered && !p.a.Repeats(send.Node)
}

func (p *stopProof) endsOnlyOnStop(g *resources.Goroutine) bool {
	return g.Body != nil && !p.finishes(g, g.Body, true)
}

// saysDone reports whether a goroutine, however it ends, does one of the kinds of thing to what Stop waits on.
func (p *stopProof) saysDone(g *resources.Goroutine, wait effects.Effect, kinds effects.Kind) bool {
	if g.Body == nil {
		return false
	}
	says := func(n ast.Node) bool {
		return index.Some(p.effectsIn(n, g.BodyFrame), func(e effects.Effect) bool {
			return e.Kind.Has(kinds) && !e.Optional && p.isSame(e, wait)
		})
	}
	if p.isOnEveryPath(g.Body, says) {
		return true
	}
	// It may all be left to a callee, as in go func() { s.run(ctx) }().
	return slices.ContainsFunc(g.Wakes, func(w resources.Wake) bool {
		return w.Frame != g.BodyFrame && w.Frame.Outer == g.BodyFrame &&
			p.isOnEveryPath(g.Body, func(n ast.Node) bool { return index.Contains(n, w.Frame.Call) }) &&
			p.isOnEveryPath(w.Frame.Callee, says)
	})
}

// isOnEveryPath reports whether no path through fn returns before a move that passes a test.
func (p *stopProof) isOnEveryPath(fn *index.Func, test func(ast.Node) bool) bool {
	return !p.a.Reaches(fn.Body, func(m control.Move) bool { return m.Return() != nil }, func(m control.Move) bool {
		return m.Node != nil && !p.a.IsImplicit(m.Node) && test(m.Node)
	})
}

// isBalanced reports whether all that the set-up adds to a group is for goroutines of the service that have started.
func (p *stopProof) isBalanced(wait effects.Effect) bool {
	pending, uncounted := int64(0), false
	for _, site := range p.setUpSites() {
		call, ok := site.Node.(*ast.CallExpr)
		if !ok || p.a.Receiver(call) == nil ||
			!p.isSame(effects.Effect{Node: call, Frame: site.Frame, Subject: p.a.ReceiverPath(call).Last()}, wait) {
			continue
		}
		if p.a.Spawns(call) && !slices.ContainsFunc(p.goroutines(), func(g *resources.Goroutine) bool {
			return g.Node == call
		}) {
			return false
		}
		if library.BehaviourOf(p.a.Callee(call)) != library.Counts {
			continue
		}
		if count := p.a.Constant(call.Args[0]); count != nil {
			n, _ := constant.Int64Val(count)
			pending += n
		} else {
			uncounted = true
		}
	}
	for _, g := range p.goroutines() {
		if !p.saysDone(g, wait, effects.Signals) {
			continue
		}
		switch before, _ := p.a.Siblings(p.a.Statement(g.Node)); {
		case len(before) > 0 && p.addsOne(before[len(before)-1]), p.hasRun(g.Site):
			pending--
		case p.a.Repeats(g.Node) && g.Frame != nil: // wg.Add(n), and a loop that starts as many
			uncounted = false
		}
	}
	counts := func(e effects.Effect) bool { return e.Kind == effects.Counts }
	return pending <= 0 && !uncounted && p.lacks(p.unreadSetUp, counts).Holds()
}

func (p *stopProof) addsOne(stmt ast.Stmt) bool {
	call := index.CallStatement(stmt)
	return call != nil && library.BehaviourOf(p.a.Callee(call)) == library.Counts
}

// isPassingWork reports whether call is one of a library that is not named as waiting for a peer.
func (p *stopProof) isPassingWork(call *ast.CallExpr) bool {
	fn := p.a.Callee(call)
	return fn != nil && !p.a.Program.Owns(fn.Pos()) && !library.MayAwaitPeer(fn)
}

// isPrompt answers whether a goroutine that Stop waits for can be stuck nowhere but at a wake.
func (p *stopProof) isPrompt(g *resources.Goroutine) index.Answer {
	if g.Body == nil {
		return index.Undecided(g.Node, "%s waits for goroutines, and what one of them does cannot be seen", p.stopName())
	}
	wakes := func(n ast.Node) bool {
		if loop, ok := n.(*ast.RangeStmt); ok {
			n = loop.X
		}
		return slices.ContainsFunc(g.Wakes, func(w resources.Wake) bool {
			return w.Expr == n || p.selectOf(n) != nil && p.selectOf(n) == p.selectOf(w.Expr)
		})
	}
	const swift = effects.Quiet | effects.Writes | effects.Closes | effects.Signals | effects.Counts | effects.Unlocks | effects.Spawns | effects.Exits
	return index.Every(p.effectsIn(g.Body.Body, g.BodyFrame), func(e effects.Effect) index.Answer {
		call, _ := e.Node.(*ast.CallExpr)
		switch {
		case e.Kind.Has(swift), wakes(e.Node), p.cannotWait(e.Node, false), p.isBrief(e.Node):
		case e.Kind == effects.Locks:
			return p.isFree(e)
		case e.Kind == effects.Sends && p.isBuffered(e):
		case e.Kind.Has(effects.Unknown|effects.IO) && call != nil && p.isPassingWork(call):
		default:
			return index.Undecided(e.Node, "%s waits for the goroutine, which could be stuck in %s",
				p.stopName(), p.a.Brief(e.Node))
		}
		return index.Proved()
	})
}
