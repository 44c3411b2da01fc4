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

// A blocking is one question of the form "does this run until it is told to stop?".
type blocking struct {
	*Analysis

	// certain counts only what happens on every path, and no callee that is merely named like one that blocks.
	certain bool
	seen    map[*index.Func]bool
}

func (a *Analysis) newBlocking(certain bool) blocking {
	return blocking{a, certain, map[*index.Func]bool{}}
}

// Blocks reports whether fn looks as if, when all goes well, it runs until it is told to stop.
func (a *Analysis) Blocks(fn *index.Func) bool {
	return index.Memo(a.Index, "blocks", fn, func() bool { return a.newBlocking(false).function(fn) })
}

// BlockingStatement returns the first statement of fn's body that is known to run until it is told to stop, or nil.
func (a *Analysis) BlockingStatement(fn *index.Func) ast.Stmt {
	return index.Memo(a.Index, "blocking statement", fn, func() ast.Stmt {
		if i := slices.IndexFunc(fn.Body.List, a.newBlocking(true).statement); i >= 0 {
			return fn.Body.List[i]
		}
		return nil
	})
}

// WaitsForEnd reports whether the statement or call n is known to run until it is told to stop.
func (a *Analysis) WaitsForEnd(n ast.Node) bool { return a.newBlocking(true).node(n) }

// MayWaitForEnd is WaitsForEnd for what looks as if it does, as Blocks judges it.
func (a *Analysis) MayWaitForEnd(n ast.Node) bool { return a.newBlocking(false).node(n) }

func (b blocking) function(fn *index.Func) bool {
	if fn == nil || b.seen[fn] {
		return false
	}
	b.seen[fn] = true
	return slices.ContainsFunc(fn.Body.List, b.statement)
}

func (b blocking) statement(stmt ast.Stmt) bool {
	if labelled, ok := stmt.(*ast.LabeledStmt); ok {
		stmt = labelled.Stmt
	}
	return index.Some(index.Own[ast.Node](stmt), func(n ast.Node) bool {
		return (!b.certain || n == ast.Node(stmt) || b.Parent(b.Statement(n)) == b.FuncOf(n).Body) && b.node(n)
	})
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
		carrier, _ := a.TypeOf(channel).Underlying().(*types.Chan)
		if a.IsStopSignal(channel) {
			stoppable = true
		} else if carrier == nil || !index.IsError(carrier.Elem()) {
			return false
		}
	}
	return stoppable
}

func (a *Analysis) loopsUntilEnd(loop ast.Stmt) bool {
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		if carrier, ok := a.TypeOf(loop.X).Underlying().(*types.Chan); !ok || index.TypeName(carrier.Elem()) != "time.Time" && index.TypeName(carrier.Elem()) != library.WatchPackage+".Event" {
			return false
		}
	case *ast.ForStmt:
		if !a.Unconditional(loop) && !a.testsCancellation(control.Condition{Expr: loop.Cond, Holds: false}) && !a.drainsQueue(loop.Cond) {
			return false
		}
	}
	return !slices.ContainsFunc(a.WaysOut(loop, index.LoopBody(loop)), func(way ast.Stmt) bool {
		if clause := index.Enclosing[*ast.CommClause](a.Index, way); clause != nil && a.IsStopSignal(index.Received(clause.Comm)) {
			return false
		}
		if stmt, returns := way.(*ast.ReturnStmt); returns && a.IsFailure(stmt) {
			return false
		}
		return !slices.ContainsFunc(a.Guards(way), func(c control.Condition) bool {
			x, isNil := a.NilTest(c)
			failed := x != nil && !isNil && index.IsError(a.TypeOf(x))
			return index.Contains(loop, c.Expr) && (failed || a.testsClosed(c))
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
	return flag != nil && slices.ContainsFunc(a.Assignments(flag), func(each index.Assignment) bool {
		receive, isUnary := ast.Unparen(each.Value).(*ast.UnaryExpr)
		return each.Result == 1 && (c.Holds && a.takesFromQueue(each.Value) || !c.Holds && isUnary && receive.Op == token.ARROW)
	})
}

// drainsQueue reports whether e is a call, such as processNextItem(), that takes an item from a work queue.
func (a *Analysis) drainsQueue(e ast.Expr) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok && a.Called(call) != nil && index.Some(index.Own[ast.Expr](a.Called(call).Body), a.takesFromQueue)
}

func (a *Analysis) takesFromQueue(e ast.Expr) bool {
	queue := a.MethodCall(e, "Get")
	return queue != nil && library.IsWorkQueue(a.TypeOf(queue))
}

func (b blocking) call(call *ast.CallExpr) bool {
	fn := b.Callee(call)
	stoppable := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return index.IsContext(b.TypeOf(arg)) || index.IsSignalChannel(b.TypeOf(arg)) })
	switch callee := b.Called(call); {
	case callee != nil:
		// Following every call would walk the whole module, and what blocks is usually told when to stop.
		return (stoppable || callee.Decl == nil || callee.Sig.Results().Len() <= 1 && library.IsRunName(callee.Obj.Name())) && b.function(callee)
	case library.Joins(fn):
		return b.spawns(b.FuncOf(call))
	}
	return b.libraryBlocks(fn, stoppable)
}

func (b blocking) libraryBlocks(fn *types.Func, stoppable bool) bool {
	runs := library.RunsUntilStopped(fn, stoppable)
	return runs == index.Yes || runs == index.Unknown && !b.certain
}

// spawns reports whether fn starts a goroutine that blocks.
func (b blocking) spawns(fn *index.Func) bool {
	return fn != nil && index.Some(index.Own[*ast.CallExpr](fn.Body), func(call *ast.CallExpr) bool {
		if b.HowRun(call) == control.InGoroutine {
			return b.function(b.Called(call)) || b.call(call)
		}
		if !b.Spawns(call) {
			return false
		}
		work := call.Args[len(call.Args)-1]
		method, _ := b.ObjectOf(work).(*types.Func)
		return b.function(b.FuncValue(work)) || method != nil && b.Source(method) == nil && b.libraryBlocks(method, true)
	})
}
