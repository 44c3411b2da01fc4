package proofs

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A Watch is what becomes of the watcher, or the channel of events, that a call returns.
type Watch struct {
	Open *ast.CallExpr
	// Reads are the receives from its channel, the ranges over it, and the library's calls that read it.
	Reads []values.Use
	Stops []values.Use
	// Outlives says that it is still read when its function has returned. Kept says that
	// this is because it is stored, sent or returned, and Returned that it is the last.
	Outlives, Kept, Returned bool
	// Exposed says that code out of sight gets it. Another module is taken to cope with its end.
	Exposed bool
	// Followed answers whether nothing else is done with it.
	Followed index.Answer

	// filters are the calls, such as watch.Filter, that pass it through.
	filters []*ast.CallExpr
}

// WatchOf follows the first result of a call that opens a watch.
func (a *Analysis) WatchOf(open *ast.CallExpr) *Watch {
	return index.Memo(a.Index, "watch", open, func() *Watch {
		w := &Watch{Open: open, Followed: index.Proved()}
		for _, u := range a.UsesOf(open, values.Query{
			Everywhere: true,
			Also:       func(u values.Use) bool { return u.Kind == values.Method && a.Selects(u.Value, "ResultChan") },
			Through: func(u values.Use) bool {
				if call, ok := u.Value.(*ast.CallExpr); ok &&
					a.RetentionAt(call) == library.PassedThrough {
					w.filters = append(w.filters, call)
				}
				return true
			},
		}) {
			if !u.Steps.Has(index.Inside) {
				a.noteUse(w, u)
			}
		}
		return w
	})
}

func (a *Analysis) noteUse(w *Watch, u values.Use) {
	call, _ := u.Node.(*ast.CallExpr)
	switch u.Kind {
	case values.Held, values.Captured, values.Deferred, values.Compared, values.Inspected, values.Selected:
	case values.Stored, values.Sent:
		w.Outlives, w.Kept = true, true
	case values.Returned:
		w.Outlives, w.Kept, w.Returned = true, true, w.Returned || !u.Remote
	case values.Exposed:
		w.Exposed = true
	case values.Spawned:
		start, isGo := u.Node.(*ast.GoStmt)
		w.Outlives = w.Outlives || !isGo || !a.Joined(start.Call)
	case values.Received, values.Ranged:
		w.Reads, w.Outlives = append(w.Reads, u), w.Outlives || a.Detached(u.Site(), w.Open) || a.isBehindGo(u)
	case values.Method:
		if a.Selects(u.Value, "Stop") {
			w.Stops = append(w.Stops, u)
		} else if a.CallOf(u.Node.(ast.Expr)) == nil {
			w.Followed = w.Followed.And(a.Unknown(u, "the watcher"))
		}
	case values.Lent:
		switch {
		case a.Receiver(call) == u.Value && (u.Steps == "" || library.IsWatcher(a.TypeOf(u.Value))):
		case u.Steps == "" && library.WatchCallOf(a.Index, call, nil) == library.WatchesUntil:
			w.Reads, w.Stops = append(w.Reads, u), append(w.Stops, u)
		default:
			w.Outlives, w.Followed = true, w.Followed.And(a.Unknown(u, "the watcher"))
		}
	default:
		w.Outlives, w.Followed = true, w.Followed.And(a.Unknown(u, "the watcher"))
	}
}

// isBehindGo reports whether a callee reads in a goroutine or closure that outlasts it.
func (a *Analysis) isBehindGo(u values.Use) bool {
	for n, frame := u.Node, u.Frame; frame != nil; n, frame = frame.Call, frame.Outer {
		if a.Detached(n, frame.Callee.Type) {
			return true
		}
	}
	return false
}

// WatchCanEnd is proof 2 for a watch: it answers whether the one that a call opens may end when a signal does.
// Nothing needs it afterwards, and its reader takes the end for neither success nor a crash, and does not spin.
func (a *Analysis) WatchCanEnd(open *ast.CallExpr, signal index.Path) index.Answer {
	w, e := a.WatchOf(open), Ending{Signal: signal, Start: open}
	kind := library.WatchCallOf(a.Index, open, a.Extensions.WatchFunctions)
	// client-go's retry watcher keeps the Error event of a cancelled watch to itself.
	sendsStatus := kind == library.OpensWatch ||
		kind == library.RetriesWatch && library.PackageOf(a.Callee(open)) != library.WatchToolsPackage
	after := a.newAftermath(e, "the watch ends", open)
	after.fallible = kind == library.OpensWatch
	return index.InTurn(
		func() index.Answer {
			return w.Followed.Advise("if that copes with the watch ending, pass the context by hand")
		},
		func() index.Answer {
			for _, read := range w.Reads {
				a.followRead(after, read, sendsStatus)
			}
			return after.answer
		},
		func() index.Answer {
			if !sendsStatus {
				return index.Proved()
			}
			return index.Every(slices.Values(w.Reads), func(read values.Use) index.Answer {
				return a.survivesStatus(w, read)
			})
		},
		func() index.Answer {
			if !after.fallible {
				return index.Proved()
			}
			return a.canFail(open, e, !after.reopened)
		},
		func() index.Answer { return a.WatchIsNotNeeded(w, signal) },
	)
}

func (a *Analysis) followRead(after *aftermath, read values.Use, sendsStatus bool) {
	r := resumption{from: read.Node, frame: read.Frame, expected: true}
	if read.Kind == values.Lent {
		r.outcome, r.failed = outcome{index.Unknown, index.Yes}, true
		after.follow(r)
		return
	}
	if receive, ok := read.Node.(*ast.UnaryExpr); ok && a.LoopOf(receive) == nil && a.AssignedTo(receive, 1) == nil {
		after.object(index.Refuted(receive,
			"its reader does not notice that the channel has closed, so its callers would spin on empty events").
			Advise("make it test for that, and run fixlife again"))
	}
	r.arrival, r.outcome, r.expected = closed, outcome{index.Unknown, index.No}, a.awaitsSomething(read.Node)
	after.follow(r)
	if sendsStatus {
		r.arrival, r.outcome, r.failed = statusEvent, outcome{index.Unknown, index.Yes}, true
		after.follow(r)
	}
}

// canFail answers whether a call that opens a watch may fail because a signal has ended.
// firstTry says that it takes the end coming just before the call, and not a loop that opens it again.
func (a *Analysis) canFail(open *ast.CallExpr, e Ending, firstTry bool) index.Answer {
	after := a.newAftermath(e, "the watch cannot be opened any more", open)
	after.startUp, after.cancelled = firstTry, true
	if index.IsBlank(a.AssignedTo(open, 1)) {
		if firstTry {
			return index.Proved()
		}
		return after.respins(open)
	}
	after.follow(resumption{from: open, outcome: outcome{index.No, index.Yes}, care: lenient, failed: true})
	return after.answer
}

// awaitsSomething reports whether an ordinary event can make a reader leave, other than with an error.
func (a *Analysis) awaitsSomething(read ast.Node) bool {
	if a.ReadingLoop(read) == nil {
		return true
	}
	return slices.ContainsFunc(a.exitsOnEvent(read), func(way ast.Node) bool {
		stmt, returns := way.(*ast.ReturnStmt)
		return !returns || !a.IsFailure(stmt)
	})
}

// ReadingLoop returns the loop in which a receive or a range statement reads, or nil.
func (a *Analysis) ReadingLoop(read ast.Node) ast.Stmt {
	if loop, ranges := read.(*ast.RangeStmt); ranges {
		return loop
	}
	return a.LoopOf(read)
}

// exitsOnEvent lists the first statements outside a reader's loop, or the returns in it, that an
// ordinary event can lead to.
func (a *Analysis) exitsOnEvent(read ast.Node) (exits []ast.Node) {
	loop, from := a.ReadingLoop(read), read
	s := control.Scenario{Decide: func(e ast.Expr, _ control.Scenario) index.Truth {
		if a.CallTo(e, "context.Context.Err") != nil {
			return index.No
		}
		// Of the tests of an event's type, only those for an Error event are settled.
		if test, ok := e.(*ast.BinaryExpr); ok && a.hasType(test.X, test.Y, statusEvent) == index.Yes {
			return a.decideEvent(e, statusEvent).Not()
		}
		return index.Unknown
	}}
	if each, ranges := read.(*ast.RangeStmt); ranges {
		from = each.X
	} else {
		s.Known = s.Known.With(a.LocalOf(a.AssignedTo(read.(ast.Expr), 1)), index.Yes)
	}
	control.SimulateWith(a.Control, from, s, from == read, func(inPass bool, m control.Move, _ control.Scenario) (bool, bool) {
		stmt, _ := m.Node.(ast.Stmt)
		switch {
		case m.Enter == loop:
			return true, !inPass
		case m.Exhausted == loop && m.Exhausted != nil, a.IsStopSignal(index.Received(stmt)),
			m.Taken.Tag != nil && m.Taken.Holds && a.hasType(m.Taken.Tag, m.Taken.Expr, statusEvent) == index.Yes:
			return inPass, false
		case m.Return() != nil, m.Node != nil && m.Outside(loop):
			exits = append(exits, m.Node)
			return inPass, false
		}
		return inPass, true
	})
	return exits
}

// CanAbandon reports whether a reader can leave while its watch is open, which then blocks on its next event.
func (a *Analysis) CanAbandon(read values.Use) bool {
	loop := a.ReadingLoop(read.Node)
	if loop == nil || len(a.exitsOnEvent(read.Node)) > 0 {
		return true
	}
	return index.Some(index.Own[*ast.CommClause](loop), func(clause *ast.CommClause) bool {
		return (clause.Comm == nil || !index.Contains(clause.Comm, read.Node)) && len(a.WaysOut(loop, clause)) > 0
	}) || !a.Unconditional(loop) && loop != read.Node && a.testsSignal(loop.(ast.Node)) ||
		slices.ContainsFunc(a.WaysOut(loop, loop), func(way ast.Stmt) bool {
			return slices.ContainsFunc(a.Guards(way), func(guard control.Condition) bool {
				return index.Contains(loop, guard.Expr) && a.testsSignal(guard.Expr)
			})
		})
}

// testsSignal reports whether a test, or a loop's, asks a context whether it has ended.
func (a *Analysis) testsSignal(test ast.Node) bool {
	if loop, ok := test.(*ast.ForStmt); ok {
		test = loop.Cond
	}
	return index.Some(index.Own[ast.Expr](test), func(e ast.Expr) bool {
		return a.CallTo(a.ValueAt(e), "context.Context.Err") != nil
	})
}
