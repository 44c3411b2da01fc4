package proofs

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// This file finds code that is meant to stop, and does not.

// MissedStop describes the loop that a select's case is meant to end, if that case ends in a plain break; or returns nil.
//
//	for {
//		select {
//		case <-ctx.Done():
//			break
func (a *Analysis) MissedStop(clause *ast.CommClause) *Goroutine {
	if _, plain := clause.Comm.(*ast.ExprStmt); !plain || len(clause.Body) == 0 {
		return nil
	}
	jump, _ := clause.Body[len(clause.Body)-1].(*ast.BranchStmt)
	loop, channel := a.LoopOf(clause), index.Received(clause.Comm)
	if jump == nil || jump.Tok != token.BREAK || jump.Label != nil || loop == nil || !a.Unconditional(loop) ||
		!a.IsStopSignal(channel) || len(a.WaysOut(loop, clause)) > 0 || a.NoticesCancellation(jump) {
		return nil
	}
	// A case that sets a flag, or turns itself off, has another plan.
	if index.Some(index.Own[*ast.AssignStmt](clause), func(assign *ast.AssignStmt) bool {
		return assign.Tok != token.DEFINE && !index.IsBlank(assign.Lhs[0])
	}) {
		return nil
	}
	signal := a.SignalOf(channel)
	if signal.Root == nil || slices.ContainsFunc(a.Assignments(signal.Last()), func(each index.Assignment) bool {
		return index.Contains(loop, each.Node)
	}) {
		return nil
	}
	// What is sent to wakes the loop just once, and may be meant to.
	if a.DoneOf(channel) == nil &&
		a.ContextAt(loop, contexts.Need{Channel: true, Near: []ast.Node{clause}}).Signal != signal {
		return nil
	}
	if !a.Cancellable(channel) {
		return nil
	}
	return &Goroutine{Body: a.FuncOf(loop), Loop: loop, Break: jump}
}

// MissedStopIn returns the first MissedStop of a loop, or nil. loop may be nil.
func (a *Analysis) MissedStopIn(loop ast.Stmt) *Goroutine {
	if loop == nil {
		return nil
	}
	for clause := range index.Own[*ast.CommClause](loop) {
		if g := a.MissedStop(clause); g != nil && g.Loop == loop {
			return g
		}
	}
	return nil
}

// EndlessWaitMayEnd answers whether a function's final "select {}" may give way to a return when a signal ends.
func (a *Analysis) EndlessWaitMayEnd(wait *ast.SelectStmt) index.Answer {
	fn := a.FuncOf(wait)
	return index.InTurn(
		func() index.Answer { return a.defersQuietly(fn) },
		func() index.Answer { return a.CallersExpectReturn(fn) },
		func() index.Answer {
			for _, stmt := range fn.Body.List {
				if !a.CanRun(stmt) && !a.Only(stmt, effects.Quiet).Holds() {
					return index.Refuted(stmt,
						"the code after it has never run").Advise("check that code, and then wait for the context")
				}
			}
			return index.Proved()
		},
	)
}

// StopOfClock returns a call, outside some code, that stops the ticker or timer whose channel e is; or nil.
// It also returns nil for one that is reset, and so may yet fire. e may be nil.
func (a *Analysis) StopOfClock(e ast.Expr, outside ast.Node) (stop *ast.CallExpr) {
	selector, ok := ast.Unparen(e).(*ast.SelectorExpr)
	if !ok || !a.IsTimer(e) || a.VarOf(selector.X) == nil || a.Declaration(a.VarOf(selector.X)) == nil {
		return nil
	}
	for _, u := range a.UsesOfVar(a.VarOf(selector.X), values.Query{Everywhere: true}) {
		method, selects := u.Node.(*ast.SelectorExpr)
		switch {
		case u.Kind != values.Method || !selects || u.Steps != "":
		case method.Sel.Name == "Reset":
			return nil
		case method.Sel.Name == "Stop" && stop == nil && !index.Contains(outside, method):
			stop = a.CallOf(method)
		}
	}
	return stop
}

// A TimerWait is a goroutine that begins by waiting for nothing but a timer, which other code may stop.
type TimerWait struct {
	Body *index.Func
	// Wait is a receive, or a select with that one case.
	Wait    ast.Stmt
	Channel ast.Expr
	Stop    *ast.CallExpr
}

// TimerWaitOf describes the goroutine that stmt starts, or returns nil if it is no TimerWait.
func (a *Analysis) TimerWaitOf(stmt *ast.GoStmt) *TimerWait {
	body := a.FuncAt(ast.Unparen(stmt.Call.Fun))
	wait, channel := a.firstWait(body)
	if stop := a.StopOfClock(channel, stmt); stop != nil {
		return &TimerWait{Body: body, Wait: wait, Channel: channel, Stop: stop}
	}
	return nil
}

// firstWait returns fn's first statement but for defers, and its channel, if it only receives from that. fn may be nil.
func (a *Analysis) firstWait(fn *index.Func) (wait ast.Stmt, channel ast.Expr) {
	if fn == nil {
		return nil, nil
	}
	for _, stmt := range fn.Body.List {
		switch stmt := stmt.(type) {
		case *ast.DeferStmt:
			continue
		case *ast.ExprStmt:
			return stmt, index.Received(stmt)
		case *ast.SelectStmt:
			if len(stmt.Body.List) == 1 {
				return stmt, index.Received(stmt.Body.List[0].(*ast.CommClause).Comm)
			}
		}
		break
	}
	return nil, nil
}

// TimerWaitMayEnd answers whether the goroutine may return when a signal ends. That is so if the signal is the object's
// own and is given only where the timer is stopped too, since the rest of the goroutine then never runs anyway.
func (a *Analysis) TimerWaitMayEnd(w *TimerWait, signal index.Path) index.Answer {
	_, discarded := a.Parent(w.Stop).(*ast.ExprStmt)
	closes := func(use *ast.Ident) bool {
		call, passed := a.Parent(a.Whole(use)).(*ast.CallExpr)
		return passed && a.CallTo(call, "close") != nil
	}
	var closers []*ast.Ident
	if signal.Steps != "" && signal.Last() != nil {
		closers = slices.DeleteFunc(slices.Clone(a.Uses(signal.Last())), func(use *ast.Ident) bool {
			return !closes(use)
		})
	}
	if !discarded || len(closers) == 0 || w.Body.Sig.Results().Len() > 0 ||
		slices.ContainsFunc(closers, func(use *ast.Ident) bool { return a.DeclOf(use) != a.DeclOf(w.Stop) }) {
		return index.Refuted(w.Stop, "no signal is given just when the timer is stopped").
			Advise("use time.AfterFunc, which needs no goroutine to wait, or select on a done channel that is closed with the timer's Stop")
	}
	return a.defersQuietly(w.Body)
}

// WaitBeforeShutdown returns the call in which a function waits for workers that are blocked on a queue,
// if that comes before a deferred ShutDown of the queue and nothing else shuts it down; or nil.
func (a *Analysis) WaitBeforeShutdown(stmt *ast.DeferStmt) *ast.CallExpr {
	receiver, fn := a.Receiver(stmt.Call), a.FuncOf(stmt)
	queue := a.VarOf(receiver)
	if queue == nil || !library.IsWorkQueue(queue.Type()) || !library.IsStopMethod(a.ShortName(stmt.Call)) {
		return nil
	}
	for _, u := range a.UsesOfVar(queue, values.Query{Everywhere: true}) {
		method, selects := u.Node.(*ast.SelectorExpr)
		if u.Kind == values.Opaque || selects && library.IsStopMethod(method.Sel.Name) && !index.Contains(stmt, method) {
			return nil
		}
	}
	takes := func(call *ast.CallExpr) bool {
		started, _ := a.startedBy(call)
		return slices.ContainsFunc(started, func(worker *index.Func) bool {
			return index.Some(a.Effects(worker.Body), func(e effects.Effect) bool {
				return e.Kind == effects.Waits && e.Subject == queue
			})
		})
	}
	for call := range index.OwnIn[*ast.CallExpr](fn) {
		// Deferred calls run last to first, so a later defer waits before the ShutDown too.
		if call == stmt.Call || a.HowRun(call) == control.InGoroutine || !a.Dominates(stmt, call) {
			continue
		}
		if library.Repeats(a.Callee(call)) && takes(call) {
			return call
		}
		group := a.ReceiverPath(call).Last()
		if library.Joins(a.Callee(call)) && group != nil &&
			index.Some(index.OwnIn[*ast.CallExpr](fn), func(start *ast.CallExpr) bool {
				return (a.HowRun(start) == control.InGoroutine || a.Spawns(start)) &&
					!a.Mentions(start, a.Callee(call)) &&
					a.Mentions(start, group) && takes(start)
			}) {
			return call
		}
	}
	return nil
}
