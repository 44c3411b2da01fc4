package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// ReturnBeforeEnd returns a return that control may come to from the start of a statement
// while a signal has not ended, or nil if the function is sure to last as long as the signal.
func (a *Analysis) ReturnBeforeEnd(from ast.Stmt, signal index.Path) ast.Node {
	return lasting{a, signal, false}.wayOut(from, nil)
}

// AwaitsEnd reports whether a group's Wait is sure to return only once a signal has ended.
func (a *Analysis) AwaitsEnd(wait *ast.CallExpr, signal index.Path) bool {
	return lasting{a, signal, false}.call(wait)
}

// PassesEnd reports whether a signal has surely ended by the time that control gets from the start of a statement to a
// later node.
func (a *Analysis) PassesEnd(from ast.Stmt, to ast.Node, signal index.Path) bool {
	return lasting{a, signal, false}.wayOut(from, to) == nil
}

// A lasting asks whether code can finish before a signal has ended.
type lasting struct {
	a *Analysis

	signal index.Path
	// failureEnds says that returning an error ends the signal, as it does in a member of an errgroup.
	failureEnds bool
}

// wayOut returns a return, or the goal if that is not nil, that a path comes to without having waited for the signal.
func (l lasting) wayOut(from ast.Stmt, goal ast.Node) (found ast.Node) {
	step := func(none struct{}, m control.Move) (struct{}, bool) {
		switch stmt := m.Return(); {
		case found != nil, l.awaits(m):
		case goal != nil && m.Runs(goal):
			found = goal
		case stmt != nil && (!l.failureEnds || !l.a.FuncOf(stmt).ReturnsError() || !l.a.IsFailure(stmt)):
			found = stmt
		default:
			return none, true
		}
		return none, false
	}
	if l.a.Visited(from) == from {
		if _, more := step(struct{}{}, control.Move{Node: from}); !more {
			return found
		}
	}
	control.Walk(l.a.Control, from, struct{}{}, step)
	return found
}

// awaits reports whether the signal has surely ended once a move is made.
func (l lasting) awaits(m control.Move) bool {
	if slices.ContainsFunc(m.Taken.Parts(), func(c control.Condition) bool {
		x, isNil := l.a.NilTest(c)
		return x != nil && !isNil && l.isSignal(l.a.MethodCall(l.a.ValueAt(x), "Err"))
	}) {
		return true
	}
	if _, isLiteral := m.Node.(*ast.FuncLit); m.Node == nil || isLiteral || l.a.IsImplicit(m.Node) {
		return false
	}
	stmt, _ := m.Node.(ast.Stmt)
	return l.isSignal(index.Received(stmt)) ||
		index.Some(index.Own[*ast.CallExpr](m.Node), func(call *ast.CallExpr) bool {
			// A member's failure ends the signal only if it is the member's own result.
			inner := l
			inner.failureEnds = l.failureEnds && l.a.Parent(call) == m.Return() && m.Return() != nil
			return l.a.HowRun(call) == control.AtOnce && inner.call(call)
		})
}

// isSignal reports whether e is the signal or its Done, or is made from it and ends no sooner. e may be nil.
func (l lasting) isSignal(e ast.Expr) bool {
	if e == nil {
		return false
	}
	if ctx := l.a.DoneOf(e); ctx != nil {
		e = ctx
	}
	if l.a.SignalOf(e) == l.signal {
		return true
	}
	definition, ok := l.a.Definition(l.a.LocalOf(e))
	if !ok || !index.IsContext(l.a.TypeOf(e)) {
		return false
	}
	if derived := l.a.CallTo(definition.Value, "context.WithCancel", "context.WithCancelCause"); derived != nil {
		cancel := l.a.LocalOf(l.a.AssignedTo(derived, 1))
		return cancel != nil && l.isSignal(derived.Args[0]) &&
			!slices.ContainsFunc(l.a.Uses(cancel), func(use *ast.Ident) bool {
				return l.a.CallOf(use) == nil || l.a.HowRun(l.a.CallOf(use)) != control.Deferred ||
					l.a.FuncOf(use) != l.a.Owner(cancel)
			})
	}
	return l.isSignal(l.a.Decorated(definition.Value))
}

// call reports whether a call returns only once the signal has ended.
func (l lasting) call(call *ast.CallExpr) bool {
	if library.Joins(l.a.Callee(call)) {
		return l.group(call)
	}
	given := slices.IndexFunc(call.Args, l.isSignal)
	if given < 0 && l.a.Callee(call) != nil {
		return false
	}
	callee := l.a.Called(call)
	if callee == nil {
		return given >= 0 && library.RunsUntilStopped(l.a.Callee(call), true) == index.Yes &&
			len(l.a.Results(call)) == 0 &&
			library.PackageOf(l.a.Callee(call)) != library.LeaderElectionPackage
	}
	if given >= 0 && given < callee.Sig.Params().Len() {
		return l.function(callee, callee.Sig.Params().At(given))
	}
	return l.function(callee, nil)
}

// function reports whether fn returns only once the signal has ended. param, unless it is nil, is given the signal.
func (l lasting) function(fn *index.Func, param *types.Var) bool {
	if param != nil {
		if l.signal = (index.Path{Root: param}); !l.a.IsFixed(param) {
			return false
		}
	}
	type subject struct {
		fn *index.Func
		lasting
	}
	return index.Fixpoint(l.a.Index, "lasts", subject{fn, l}, false, func() bool { return l.wayOut(fn.Body, nil) == nil })
}

// group reports whether the group that a call waits for has a member, started whatever happens, that lasts as long as
// the signal.
func (l lasting) group(wait *ast.CallExpr) bool {
	group := l.a.LocalOf(l.a.Receiver(wait))
	if group == nil {
		return false
	}
	l.failureEnds = false
	if definition, ok := l.a.Definition(group); ok && l.a.CallTo(definition.Value, library.ErrGroupWithContext) != nil {
		if l.failureEnds = true; l.a.SignalOf(l.a.AssignedTo(definition.Value, 1)) != l.signal {
			return false
		}
	}
	return index.Some(index.OwnIn[*ast.CallExpr](l.a.FuncOf(wait)), func(call *ast.CallExpr) bool {
		switch {
		case !l.a.Dominates(call, wait):
			return false
		case l.a.HowRun(call) == control.InGoroutine:
			return l.a.Mentions(call, group) && !library.Joins(l.a.Callee(call)) && l.call(call)
		case !l.a.Spawns(call) || l.a.LocalOf(l.a.Receiver(call)) != group:
			return false
		}
		member := l.a.FuncValue(call.Args[len(call.Args)-1])
		if member != nil && len(call.Args) == 2 && l.isSignal(call.Args[0]) {
			return l.function(member, member.Sig.Params().At(0))
		}
		return member != nil && l.function(member, nil)
	})
}
