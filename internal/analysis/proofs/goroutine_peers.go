package proofs

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// holdsUpNobody answers whether no other goroutine would be left waiting, once an effect stops happening.
func (a *Analysis) holdsUpNobody(g *Goroutine, e effects.Effect, signal index.Path) index.Answer {
	call, _ := e.Node.(*ast.CallExpr)
	switch e.Kind {
	case effects.Assigns, effects.Writes, effects.Queries, effects.Commands, effects.Unknown,
		effects.Exits, effects.Locks, effects.Counts:
		return index.Proved()
	case effects.Unlocks:
		locks := func(other effects.Effect) bool { return other.Kind == effects.Locks && other.Subject == e.Subject }
		if slices.ContainsFunc(a.footprintOf(g).effects, locks) {
			return index.Proved()
		}
	case effects.Signals:
		// Workers wait for a queue to be shut down, not for any one item.
		if receiver := a.Receiver(call); receiver != nil && library.IsWorkQueue(a.TypeOf(receiver)) {
			return index.Proved()
		}
	case effects.Sends, effects.Receives:
		if e.Kind == effects.Receives && (a.DoneOf(channelOf(e.Node)) != nil || a.EndsBy(channelOf(e.Node), signal)) ||
			(g.isWrittenToStop() || e.Kind == effects.Sends && a.givesUpAtOnce(e.Node)) && a.farEndCanLeave(e) ||
			signal.Root != nil && a.peersEndOn(e, signal) {
			return index.Proved()
		}
		return index.Refuted(e.Node,
			"it works with other goroutines over a channel, and one side could block once the other had stopped").
			Advise("have each side of %s select on the same stop signal", a.Brief(channelOf(e.Node)))
	}
	return index.Refuted(e.Node, "%s, so another goroutine may be left waiting once this one has stopped", a.Explain(e)).
		Advise("decide how both should end")
}

// channelOf returns the channel of a send, a receive or a range statement.
func channelOf(communication ast.Node) ast.Expr {
	switch n := communication.(type) {
	case *ast.SendStmt:
		return n.Chan
	case *ast.UnaryExpr:
		return n.X
	case *ast.RangeStmt:
		return n.X
	}
	return communication.(ast.Expr)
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

// isFarEnd reports whether a use of a channel is the opposite of an effect on it.
func isFarEnd(u values.Use, e effects.Effect) bool {
	if e.Kind == effects.Sends {
		return u.Kind == values.Received || u.Kind == values.Ranged
	}
	return u.Kind == values.SentOn
}

// farEndCanLeave reports whether all code in sight at the other end of an effect's channel has a way to stop waiting.
func (a *Analysis) farEndCanLeave(e effects.Effect) bool {
	var names footprint
	a.addProduct(&names, product{v: e.Subject})
	leaves := func(comm ast.Stmt) bool { return comm == nil || a.IsStopSignal(index.Received(comm)) }
	return len(names.products) > 0 && !slices.ContainsFunc(names.products, func(p product) bool {
		return slices.ContainsFunc(a.UsesOfVar(p.v, values.Query{Everywhere: true}), func(u values.Use) bool {
			return (u.Kind == values.Opaque || u.Kind == values.Lent) && u.Steps == "" ||
				isFarEnd(u, e) && !a.hasSiblingCase(u.Node, leaves)
		})
	})
}

// peersEndOn reports whether all code at the other end of an effect's channel stops waiting when a signal
// ends, and leaves no work in its buffer. If the signal is the object's own, users out of sight are taken
// to be done when they give it.
func (a *Analysis) peersEndOn(e effects.Effect, signal index.Path) bool {
	channel, isObjects := channelOf(e.Node), signal.Steps != "" && signal.Last() != nil
	if e.Kind == effects.Receives && library.NeedsNoReader(a.VarOf(channel)) {
		return true
	}
	var uses []values.Use
	for _, origin := range a.Origins(values.Value{Expr: channel}) {
		switch {
		case origin.Kind == values.Zero:
		case origin.Kind == values.Made && (e.Kind == effects.Sends || !a.buffersWork(origin.From.Expr)):
			uses = append(uses, a.UsesOf(origin.From.Expr, values.Query{Everywhere: true})...)
		case origin.Kind == values.UnseenCaller && isObjects && e.Subject != nil:
			uses = append(uses, a.UsesOfVar(e.Subject, values.Query{Everywhere: true})...)
		default:
			return false
		}
	}
	// A send that nobody in sight takes would keep the goroutine from ever seeing the signal.
	if e.Kind == effects.Sends && !isObjects &&
		!slices.ContainsFunc(uses, func(u values.Use) bool { return isFarEnd(u, e) }) {
		return false
	}
	leaves := func(comm ast.Stmt) bool { return comm == nil || a.EndsBy(index.Received(comm), signal) }
	return !slices.ContainsFunc(uses, func(u values.Use) bool {
		switch {
		case u.Kind == values.Opaque, u.Kind == values.Lent, u.Kind == values.Exposed && !isObjects:
			return u.Steps == ""
		case u.Kind == values.Builtin:
			// Closing is how its input ends: the goroutine would have seen all that was sent until then.
			return e.Kind == effects.Receives && a.CallTo(u.Node.(ast.Expr), "close") != nil && !isObjects
		}
		return isFarEnd(u, e) && (!a.hasSiblingCase(u.Node, leaves) || a.triesUntilItWorks(u.Node))
	})
}

// triesUntilItWorks reports whether a communication with a default is in a loop that the default does nothing to end.
func (a *Analysis) triesUntilItWorks(communication ast.Node) bool {
	loop := a.LoopOf(communication)
	if loop == nil || !a.givesUpAtOnce(communication) || !a.pollsWithoutEnd(communication) {
		return false
	}
	cases := index.Enclosing[*ast.SelectStmt](a.Index, communication).Body.List
	otherwise := cases[slices.IndexFunc(cases, func(each ast.Stmt) bool { return each.(*ast.CommClause).Comm == nil })]
	header, _ := loop.(*ast.ForStmt)
	return len(a.WaysOut(loop, otherwise)) == 0 &&
		!index.Some(index.Own[*ast.AssignStmt](otherwise), func(assign *ast.AssignStmt) bool {
			flag := a.LocalOf(assign.Lhs[0])
			return flag != nil && header != nil && header.Cond != nil && a.Mentions(header.Cond, flag)
		})
}

// buffersWork reports whether e makes a channel that can hold values which mean more than a nudge.
func (a *Analysis) buffersWork(e ast.Expr) bool {
	made := a.CallTo(e, "make")
	if made == nil {
		return true
	}
	if len(made.Args) == 1 || a.Constant(made.Args[1]) != nil && constant.Sign(a.Constant(made.Args[1])) == 0 {
		return false
	}
	channel, ok := a.TypeOf(made).Underlying().(*types.Chan)
	return !ok || !index.IsSignalChannel(channel)
}
