package proofs

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// holdsUpNobody answers whether no other goroutine would be left waiting, once an effect stops happening.
func (a *Analysis) holdsUpNobody(g *Goroutine, e effects.Effect, signal index.Path) index.Answer {
	const advice = "decide how both should end"
	call, _ := e.Node.(*ast.CallExpr)
	switch e.Kind {
	case effects.Assigns, effects.Writes, effects.Queries, effects.Commands, effects.Unknown, effects.Exits, effects.Locks, effects.Counts:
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
		return index.Refuted(e.Node, "it works with other goroutines over a channel, and one side would block once the other had stopped").
			Advise("have each side of %s select on the same stop signal", a.Brief(channelOf(e.Node)))
	}
	return index.Refuted(e.Node, "%s, so another goroutine may be left waiting once this one has stopped", a.Explain(e)).Advise(advice)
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
			return (u.Kind == values.Opaque || u.Kind == values.Lent) && u.Steps == "" || isFarEnd(u, e) && !a.hasSiblingCase(u.Node, leaves)
		})
	})
}

// peersEndOn reports whether all code at the other end of an effect's channel stops waiting when a signal ends, and leaves
// no work in its buffer. If the signal is the object's own, users out of sight are taken to be done when they give it.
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
	if e.Kind == effects.Sends && !isObjects && !slices.ContainsFunc(uses, func(u values.Use) bool { return isFarEnd(u, e) }) {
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
		// A sender that tries again at once would spin.
		return isFarEnd(u, e) && (!a.hasSiblingCase(u.Node, leaves) || a.givesUpAtOnce(u.Node) && a.Repeats(u.Node) && a.pollsWithoutEnd(u.Node))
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

// CallersExpectReturn answers whether the callers of a function that has never returned with success can take it when
// that happens on cancellation: none calls it again at once, or treats any return as a crash.
func (a *Analysis) CallersExpectReturn(fn *index.Func) index.Answer {
	if index.Some(fn.Sig.Results().Variables(), func(v *types.Var) bool { return !index.IsError(v.Type()) && !index.IsBool(v.Type()) }) {
		return index.Refuted(fn.Type, "the function would have to make up its results").Advise("choose them, and return when it is told to stop")
	}
	return index.Prove(a.Index, "callers expect return", fn, func() index.Answer {
		invocations := a.InvocationsOf(fn)
		for _, u := range invocations.Handovers {
			if call := u.Node.(*ast.CallExpr); !a.Spawns(call) && !library.CallsOnce(a.Callee(call)) {
				return index.Undecided(call, "it cannot be seen what %s does when the function returns", a.CalleeText(call)).
					Advise("check that, and return when it is told to stop")
			}
		}
		return index.Every(slices.Values(invocations.Calls), a.expectsReturn)
	})
}

func (a *Analysis) expectsReturn(call *ast.CallExpr) index.Answer {
	caller := a.FuncOf(call)
	if a.HowRun(call) == control.InGoroutine {
		return index.Proved()
	}
	if caller == nil || a.HowRun(call) != control.AtOnce {
		return index.Undecided(call, "it cannot be seen what follows the return of %s", a.CalleeText(call))
	}
	answer, returns := index.Proved(), false
	judge := func(m control.Move) bool {
		crashes := m.Node != nil && index.Some(index.Own[*ast.CallExpr](m.Node), a.Exits)
		switch {
		case crashes:
			answer = index.Refuted(m.Node, "a caller ends the process if %s ever returns", a.CalleeText(call)).
				Advise("tell cancellation apart there, and then let it return")
		case m.Return() != nil:
			returns = true
		}
		return answer.Holds()
	}
	judge(control.Move{Node: a.Visited(call)})
	if a.Repeats(call) && !a.NoticesCancellation(call) {
		return index.Refuted(call, "a caller would call %s again at once", a.CalleeText(call)).Advise("have that loop end on cancellation too")
	}
	control.Simulate(a.Control, call, a.Giving(call, index.No), func(m control.Move, _ control.Scenario) bool { return judge(m) })
	if !answer.Holds() || !returns || caller.IsMain() || a.hasOtherEnd(caller, call) {
		return answer
	}
	return a.CallersExpectReturn(caller)
}

// hasOtherEnd reports whether fn can already return with success, without making a call.
func (a *Analysis) hasOtherEnd(fn *index.Func, call *ast.CallExpr) bool {
	return a.Reaches(fn.Body,
		func(m control.Move) bool { return m.Return() != nil && !m.Runs(call) && !a.IsFailure(m.Return()) },
		func(m control.Move) bool { return m.Runs(call) })
}
