package effects

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A blocking is one of two ways to ask "does this run until it is told to stop, when all goes well?".
type blocking struct {
	*Analysis

	// certain asks about every path, and counts no callee that is merely named like one that blocks.
	certain bool
}

// Blocks reports whether fn looks as if, when all goes well, it runs until it is told to stop.
func (a *Analysis) Blocks(fn *index.Func) bool { return blocking{a, false}.function(fn) }

// BlockingStatement returns the first statement of fn's body that WaitsForEnd, or nil.
func (a *Analysis) BlockingStatement(fn *index.Func) ast.Stmt {
	if i := slices.IndexFunc(fn.Body.List, blocking{a, true}.statement); i >= 0 {
		return fn.Body.List[i]
	}
	return nil
}

// WaitsForEnd reports whether the statement or call n is known to run until it is told to stop. For
// a compound statement other than a loop or a select it is false: ask about its parts.
func (a *Analysis) WaitsForEnd(n ast.Node) bool { return blocking{a, true}.node(n) }

// MayWaitForEnd is WaitsForEnd for what looks as if it does, as Blocks judges it.
func (a *Analysis) MayWaitForEnd(n ast.Node) bool { return blocking{a, false}.node(n) }

// MoveMayWaitForEnd is MayWaitForEnd for a move of a walk. A loop counts at its test, or as it begins a pass.
func (a *Analysis) MoveMayWaitForEnd(m control.Move) bool { return blocking{a, false}.move(m) }

// GivesUp reports whether a return or a jump follows from a failure or from a stop signal, and not from a
// setting or from work that is done.
func (a *Analysis) GivesUp(way ast.Stmt) bool {
	if stmt, returns := way.(*ast.ReturnStmt); returns && a.IsFailure(stmt) {
		return true
	}
	if clause := index.Enclosing[*ast.CommClause](a.Index, way); clause != nil && a.FuncOf(clause) == a.FuncOf(way) &&
		a.IsStopSignal(index.Received(clause.Comm)) {
		return true
	}
	// A test that the way merely comes after, as with an earlier "if err != nil", is no cause of it.
	return slices.ContainsFunc(a.Guards(way), func(c control.Condition) bool {
		test := a.Statement(c.Expr)
		return test != nil && index.Contains(test, way) && (a.testsFailure(c) || a.wasInterrupted(c))
	})
}

func (a *Analysis) testsFailure(c control.Condition) bool {
	x, isNil := a.NilTest(c)
	return x != nil && !isNil && index.IsError(a.TypeOf(x))
}

// wasInterrupted matches the failure of a wait such as cache.WaitForCacheSync(ctx.Done(), …).
func (a *Analysis) wasInterrupted(c control.Condition) bool {
	call, ok := a.ValueAt(c.Expr).(*ast.CallExpr)
	return ok && c.Tag == nil && !c.Holds && library.WaitsForSync(a.Callee(call))
}

func (b blocking) function(fn *index.Func) bool {
	type subject struct {
		fn      *index.Func
		certain bool
	}
	return fn != nil && index.Fixpoint(b.Index, "blocks", subject{fn, b.certain}, false, func() bool {
		return b.statement(fn.Body)
	})
}

// statement reports whether a path through stmt blocks and, if b is certain, every other one gives up.
func (b blocking) statement(stmt ast.Stmt) bool {
	if !b.CanRun(stmt) {
		return false
	}
	if own := (control.Move{Node: stmt}); b.Visited(stmt) == stmt {
		return b.move(own)
	}
	blocks, passes := false, false
	whole := stmt == b.FuncOf(stmt).Body
	control.Walk(b.Control, stmt, struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
		switch {
		case blocks && !b.certain, passes && b.certain:
		case !whole && (m.Outside(stmt) || m.Select != nil && !index.Contains(stmt, m.Select)):
			passes = true
		case b.move(m):
			blocks = true
		case m.Return() != nil:
			passes = passes || !b.GivesUp(m.Return())
		default:
			return none, true
		}
		return none, false
	})
	return blocks && (!b.certain || !passes)
}

func (b blocking) move(m control.Move) bool {
	switch {
	case m.Select != nil:
		return b.selectsOnEnd(m.Select)
	case m.Enter != nil:
		return b.loopsUntilEnd(m.Enter)
	case m.Node == nil || b.IsImplicit(m.Node):
		return false
	}
	if _, isTest := m.Node.(ast.Expr); isTest && index.LoopBody(b.Parent(m.Node)) != nil && b.node(b.Parent(m.Node)) {
		return true
	}
	_, isLiteral := m.Node.(*ast.FuncLit)
	return !isLiteral && index.Some(index.Own[ast.Node](m.Node), b.node)
}

func (b blocking) node(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.ExprStmt, *ast.AssignStmt:
		stmt := n.(ast.Stmt)
		clause, _ := b.Parent(n).(*ast.CommClause)
		return (clause == nil || clause.Comm != stmt) && b.IsStopSignal(index.Received(stmt))
	case *ast.SelectStmt:
		return b.selectsOnEnd(n)
	case *ast.ForStmt, *ast.RangeStmt:
		return b.loopsUntilEnd(n.(ast.Stmt))
	case *ast.CallExpr:
		return b.HowRun(n) == control.AtOnce && b.call(n)
	}
	return false
}

// selectsOnEnd reports whether a select waits only for a stop signal or a failure.
func (a *Analysis) selectsOnEnd(stmt *ast.SelectStmt) bool {
	stoppable := len(stmt.Body.List) == 0
	for _, clause := range stmt.Body.List {
		channel := index.Received(clause.(*ast.CommClause).Comm)
		if channel == nil {
			return false
		}
		if a.IsStopSignal(channel) {
			stoppable = true
		} else if carried := a.carriedBy(channel); carried == nil || !index.IsError(carried) {
			return false
		}
	}
	return stoppable
}

// carriedBy returns the type of a channel's elements, or nil if e is no channel.
func (a *Analysis) carriedBy(e ast.Expr) types.Type {
	if channel, ok := a.TypeOf(e).Underlying().(*types.Chan); ok {
		return channel.Elem()
	}
	return nil
}

// loopsUntilEnd reports whether a loop is left only on a stop signal, on a failure, or when its input closes.
func (a *Analysis) loopsUntilEnd(loop ast.Stmt) bool {
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		carried := a.carriedBy(loop.X)
		if carried == nil ||
			!index.IsNamed(carried, "time.Time") && index.TypeName(carried) != library.WatchPackage+".Event" {
			return false
		}
	case *ast.ForStmt:
		if !a.Unconditional(loop) && !a.testsCancellation(control.Condition{Expr: loop.Cond, Holds: false}) &&
			!a.drainsQueue(loop.Cond) {
			return false
		}
	}
	return !slices.ContainsFunc(a.WaysOut(loop, index.LoopBody(loop)), func(way ast.Stmt) bool {
		return !a.GivesUp(way) && !slices.ContainsFunc(a.Guards(way), func(c control.Condition) bool {
			return index.Contains(loop, c.Expr) && (a.testsFailure(c) || a.testsClosed(c))
		})
	})
}

func (a *Analysis) testsCancellation(c control.Condition) bool {
	x, isNil := a.NilTest(c)
	return x != nil && !isNil && a.CallTo(x, "context.Context.Err") != nil
}

// testsClosed reports whether c says that a channel has closed, or that a work queue has shut down.
func (a *Analysis) testsClosed(c control.Condition) bool {
	flag := a.LocalOf(c.Expr)
	if flag == nil {
		return false
	}
	reaching, _ := a.Reaching(flag, c.Expr)
	return slices.ContainsFunc(reaching, func(each index.Assignment) bool {
		receive, isUnary := ast.Unparen(each.Value).(*ast.UnaryExpr)
		return each.Result == 1 &&
			(c.Holds && a.takesFromQueue(each.Value) || !c.Holds && isUnary && receive.Op == token.ARROW)
	})
}

// drainsQueue reports whether e is a call, such as processNextItem(), that takes an item from a work queue.
func (a *Analysis) drainsQueue(e ast.Expr) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok && a.Called(call) != nil && index.Some(index.OwnIn[ast.Expr](a.Called(call)), a.takesFromQueue)
}

func (a *Analysis) takesFromQueue(e ast.Expr) bool {
	queue := a.MethodCall(e, "Get")
	return queue != nil && library.IsWorkQueue(a.TypeOf(queue))
}

func (b blocking) call(call *ast.CallExpr) bool {
	fn := b.Callee(call)
	stoppable := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		return index.IsContext(b.TypeOf(arg)) || index.IsSignalChannel(b.TypeOf(arg))
	})
	// Following every call would load the whole module, and what blocks is usually told when to stop.
	if stoppable || fn == nil || fn.Signature().Results().Len() <= 1 && library.IsRunName(fn.Name()) {
		if callee := b.Called(call); callee != nil {
			return b.function(callee)
		}
	}
	if library.Joins(fn) {
		return b.startsBlockingWork(b.FuncOf(call))
	}
	return b.libraryBlocks(fn, stoppable)
}

func (b blocking) libraryBlocks(fn *types.Func, stoppable bool) bool {
	runs := library.RunsUntilStopped(fn, stoppable)
	return runs == index.Yes || runs == index.Unknown && !b.certain
}

// startsBlockingWork reports whether fn starts a goroutine that blocks.
func (b blocking) startsBlockingWork(fn *index.Func) bool {
	return fn != nil && index.Some(index.OwnIn[*ast.CallExpr](fn), func(call *ast.CallExpr) bool {
		if b.HowRun(call) == control.InGoroutine {
			return b.function(b.Called(call)) || b.Called(call) == nil && !library.Joins(b.Callee(call)) && b.call(call)
		}
		if !b.Spawns(call) {
			return false
		}
		work := call.Args[len(call.Args)-1]
		method, _ := b.ObjectOf(work).(*types.Func)
		return b.function(b.FuncValue(work)) || method != nil && b.Source(method) == nil && b.libraryBlocks(method, true)
	})
}
