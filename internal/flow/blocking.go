package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// A blocking is one question of the form "does this run until it is told to stop?".
type blocking struct {
	*Graph

	// certain counts only what happens on every path, and no callee that is merely named like one that blocks.
	certain bool
	seen    map[*Func]bool
}

func (g *Graph) newBlocking(certain bool) blocking { return blocking{g, certain, map[*Func]bool{}} }

// Blocks reports whether fn looks as if, when all goes well, it runs until it is told to stop.
func (g *Graph) Blocks(fn *Func) bool {
	return Memo(g, "blocks", fn, func() bool { return g.newBlocking(false).function(fn) })
}

// BlockingStatement returns the first statement of fn's body that is known to run until it is told to stop, or nil.
func (g *Graph) BlockingStatement(fn *Func) ast.Stmt {
	return Memo(g, "blocking statement", fn, func() ast.Stmt {
		if i := slices.IndexFunc(fn.Body.List, g.newBlocking(true).statement); i >= 0 {
			return fn.Body.List[i]
		}
		return nil
	})
}

// WaitsForEnd reports whether the statement or call n is known to run until it is told to stop.
func (g *Graph) WaitsForEnd(n ast.Node) bool { return g.newBlocking(true).node(n) }

func (g *Graph) mayWait(n ast.Node) bool { return g.newBlocking(false).node(n) }

func (b blocking) function(fn *Func) bool {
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
	return Some(Own[ast.Node](stmt), func(n ast.Node) bool {
		return (!b.certain || n == ast.Node(stmt) || b.Parent(b.Statement(n)) == b.FuncOf(n).Body) && b.node(n)
	})
}

func (b blocking) node(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.ExprStmt, *ast.AssignStmt:
		stmt := n.(ast.Stmt)
		clause, _ := b.Parent(n).(*ast.CommClause)
		return (clause == nil || clause.Comm != stmt) && b.IsStopSignal(Received(stmt))
	case *ast.SelectStmt:
		return b.selectsOnEnd(n)
	case *ast.ForStmt, *ast.RangeStmt:
		return b.loopsUntilEnd(n.(ast.Stmt))
	case *ast.CallExpr:
		return b.HowRun(n) == AtOnce && b.call(n)
	}
	return false
}

// selectsOnEnd reports whether a select waits only for a stop signal or a failure.
func (g *Graph) selectsOnEnd(stmt *ast.SelectStmt) bool {
	stoppable := len(stmt.Body.List) == 0
	for _, clause := range stmt.Body.List {
		channel := Received(clause.(*ast.CommClause).Comm)
		if channel == nil {
			return false
		}
		carrier, _ := g.TypeOf(channel).Underlying().(*types.Chan)
		if g.IsStopSignal(channel) {
			stoppable = true
		} else if carrier == nil || !IsError(carrier.Elem()) {
			return false
		}
	}
	return stoppable
}

func (g *Graph) loopsUntilEnd(loop ast.Stmt) bool {
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		if carrier, ok := g.TypeOf(loop.X).Underlying().(*types.Chan); !ok || TypeName(carrier.Elem()) != "time.Time" && TypeName(carrier.Elem()) != WatchPackage+".Event" {
			return false
		}
	case *ast.ForStmt:
		if !g.Unconditional(loop) && !g.testsCancellation(Condition{loop.Cond, false}) && !g.drainsQueue(loop.Cond) {
			return false
		}
	}
	return !slices.ContainsFunc(g.WaysOut(loop, LoopBody(loop)), func(way ast.Stmt) bool {
		if clause := Enclosing[*ast.CommClause](g, way); clause != nil && g.IsStopSignal(Received(clause.Comm)) {
			return false
		}
		if stmt, returns := way.(*ast.ReturnStmt); returns && g.IsFailure(stmt) {
			return false
		}
		return !slices.ContainsFunc(g.Conditions(way), func(c Condition) bool {
			x, isNil := g.NilTest(c)
			failed := x != nil && !isNil && IsError(g.TypeOf(x))
			return Contains(loop, c.Expr) && (failed || g.testsClosed(c))
		})
	})
}

func (g *Graph) testsCancellation(c Condition) bool {
	x, isNil := g.NilTest(c)
	return x != nil && !isNil && g.CallTo(x, "context.Context.Err") != nil
}

// testsClosed reports whether c says that a channel has closed, or that a work queue has shut down.
func (g *Graph) testsClosed(c Condition) bool {
	flag := g.LocalOf(c.Expr)
	return flag != nil && slices.ContainsFunc(g.Assignments(flag), func(a Assignment) bool {
		receive, isUnary := ast.Unparen(a.Value).(*ast.UnaryExpr)
		return a.Result == 1 && (c.Holds && g.takesFromQueue(a.Value) || !c.Holds && isUnary && receive.Op == token.ARROW)
	})
}

// drainsQueue reports whether e is a call, such as processNextItem(), that takes an item from a work queue.
func (g *Graph) drainsQueue(e ast.Expr) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok && g.Called(call) != nil && Some(Own[ast.Expr](g.Called(call).Body), g.takesFromQueue)
}

func (g *Graph) takesFromQueue(e ast.Expr) bool {
	queue := g.MethodCall(e, "Get")
	return queue != nil && Method(g.TypeOf(queue), "ShuttingDown") != nil
}

var (
	// blockingName matches the functions of libraries and interfaces that run until their context or stop channel ends.
	blockingName = regexp.MustCompile(`^(Run(OrDie|WithContext)?|(NonSliding|Jitter|Backoff)?Until(WithContext)?)$`)
	// blockingPackages are those in which every function of such a name does.
	blockingPackages = []string{WaitPackage, CachePackage, "k8s.io/client-go/tools/leaderelection"}
	runName          = regexp.MustCompile(`(?i)^(run|serve|start|listen|wait|loop|work|process)`)
)

func (b blocking) call(call *ast.CallExpr) bool {
	fn, name := b.Callee(call), b.CalleeName(call)
	stoppable := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return IsContext(b.TypeOf(arg)) || IsSignalChannel(b.TypeOf(arg)) })
	switch callee := b.Called(call); {
	case callee != nil:
		// Following every call would walk the whole module, and what blocks is usually told when to stop.
		return (stoppable || callee.Decl == nil || callee.Sig.Results().Len() <= 1 && runName.MatchString(callee.Obj.Name())) && b.function(callee)
	case fn == nil:
		return false
	case slices.Contains(joins, name):
		return b.spawns(b.FuncOf(call))
	case strings.HasPrefix(name, "sigs.k8s.io/controller-runtime/") && fn.Name() == "Start" && !strings.Contains(name, "/source."),
		name == "github.com/oklog/run.Group.Run", name == WaitPackage+".Forever":
		return true
	}
	serves := strings.HasPrefix(fn.Name(), "ListenAndServe") || fn.Name() == "Serve" || fn.Name() == "ServeTLS"
	return serves && fn.Signature().Results().Len() == 1 || stoppable && b.isNamedBlocking(fn)
}

func (b blocking) isNamedBlocking(fn *types.Func) bool {
	pkg := PackagePath(fn.Pkg())
	return blockingName.MatchString(fn.Name()) && (slices.Contains(blockingPackages, pkg) || !b.certain && pkg != "k8s.io/client-go/tools/watch")
}

// spawns reports whether fn starts a goroutine that blocks.
func (b blocking) spawns(fn *Func) bool {
	return fn != nil && Some(Own[*ast.CallExpr](fn.Body), func(call *ast.CallExpr) bool {
		if b.HowRun(call) == InGoroutine {
			return b.function(b.Called(call)) || b.call(call)
		}
		if b.CallTo(call, spawners...) == nil {
			return false
		}
		work := call.Args[len(call.Args)-1]
		method, _ := b.ObjectOf(work).(*types.Func)
		return b.function(b.FuncValue(work)) || method != nil && b.Source(method) == nil && b.isNamedBlocking(method)
	})
}
