package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// stopName matches the names that Go programmers give to a channel that ends work.
var stopName = regexp.MustCompile(`(?i)stop|quit|done|clos(e|ing)|shutdown|cancel|exit|term`)

// IsStopChannel reports whether the local v is a channel whose closing asks work to end:
// a parameter that is named or used as one, a context's Done, or a signal handler's result.
func (g *Graph) IsStopChannel(v *types.Var) bool {
	if !IsSignalChannel(v.Type()) || g.Declaration(v) == nil {
		return false
	}
	if definition, ok := g.Definition(v); ok {
		call, isCall := ast.Unparen(definition.Value).(*ast.CallExpr)
		return g.DoneOf(definition.Value) != nil || isCall && g.Callee(call) != nil && strings.Contains(g.Callee(call).Name(), "SignalHandler")
	}
	stops := stopName.MatchString(v.Name())
	for _, use := range g.Uses(v) {
		switch parent := g.Parent(use).(type) {
		case *ast.SendStmt:
			return false
		case *ast.CallExpr:
			if g.CalleeName(parent) == "close" {
				return false
			}
			if fn, i := g.Callee(parent), slices.Index(parent.Args, ast.Expr(use)); fn != nil && g.Source(fn) == nil && i >= 0 && i < fn.Signature().Params().Len() {
				stops = stops || stopName.MatchString(fn.Signature().Params().At(i).Name())
			}
		case *ast.UnaryExpr:
			clause, inSelect := g.Parent(g.Parent(parent)).(*ast.CommClause)
			stops = stops || inSelect && g.LoopOf(clause) != nil && g.Leaves(clause.Body) && len(g.WaysOut(g.LoopOf(clause), clause)) > 0
		}
	}
	return stops && IsParameter(v)
}

// IsStopSignal reports whether receiving from channel means waiting to be told to stop. channel may be nil.
func (g *Graph) IsStopSignal(channel ast.Expr) bool {
	if channel == nil {
		return false
	}
	if carrier, ok := g.TypeOf(channel).Underlying().(*types.Chan); ok && TypeName(carrier.Elem()) == "os.Signal" {
		return true
	}
	v := g.VarOf(channel)
	return g.DoneOf(channel) != nil || v != nil && IsSignalChannel(v.Type()) && (IsLocal(v) && g.IsStopChannel(v) || !IsLocal(v) && stopName.MatchString(v.Name()))
}

// Lasts reports whether fn runs for as long as the component that it starts:
// it is main or a command's action, or it blocks and hands nothing back.
func (g *Graph) Lasts(fn *Func) bool {
	if fn.IsMain() || g.isAction(fn) {
		return true
	}
	if literal, ok := fn.Node.(*ast.FuncLit); ok && g.HowRun(literal) == AtOnce && g.DeclOf(literal) != nil && g.FuncOf(literal).IsMain() && g.endsFunction(literal) {
		return true
	}
	handsBack := Some(fn.Sig.Results().Variables(), func(v *types.Var) bool {
		_, isBasic := v.Type().Underlying().(*types.Basic)
		return !isBasic && !IsError(v.Type())
	})
	return !handsBack && (g.Blocks(fn) || g.isMainBody(fn))
}

// isMainBody reports whether fn is all that main does, as in "if err := run(); err != nil { … }".
func (g *Graph) isMainBody(fn *Func) bool {
	if fn.Obj == nil || fn.Obj.Pkg().Name() != "main" {
		return false
	}
	callers := g.Callers(fn)
	return len(callers.Calls) == 1 && len(callers.Values) == 0 && g.FuncOf(callers.Calls[0]) != nil &&
		g.FuncOf(callers.Calls[0]).IsMain() && g.endsFunction(callers.Calls[0])
}

// endsFunction reports whether nothing that waits, or that calls into the module, follows n in its function.
func (g *Graph) endsFunction(n ast.Node) bool {
	return !Some(Own[ast.Node](g.FuncOf(n).Body), func(later ast.Node) bool {
		call, isCall := later.(*ast.CallExpr)
		if later.Pos() < n.End() {
			return false
		}
		return g.waitsForEnd(later, map[*Func]bool{}) && (!isCall || g.MethodCall(call, "Wait") == nil) || isCall && g.Called(call) != nil && !g.Exits(call)
	})
}

// Blocks reports whether fn, when all goes well, runs until it is told to stop.
func (g *Graph) Blocks(fn *Func) bool {
	return Memo(g, "blocks", fn, func() bool { return g.blocks(fn, map[*Func]bool{}) })
}

func (g *Graph) blocks(fn *Func, seen map[*Func]bool) bool {
	if fn == nil || seen[fn] {
		return false
	}
	seen[fn] = true
	return Some(Own[ast.Node](fn.Body), func(n ast.Node) bool { return g.waitsForEnd(n, seen) })
}

// WaitsForEnd reports whether the statement or call n runs until it is told to stop.
func (g *Graph) WaitsForEnd(n ast.Node) bool { return g.waitsForEnd(n, map[*Func]bool{}) }

func (g *Graph) waitsForEnd(n ast.Node, seen map[*Func]bool) bool {
	switch n := n.(type) {
	case *ast.ExprStmt, *ast.AssignStmt:
		_, inSelect := g.Parent(n).(*ast.CommClause)
		return g.IsStopSignal(Received(n.(ast.Stmt))) && (!inSelect || g.Statement(n) == n)
	case *ast.SelectStmt:
		return g.selectsOnEnd(n)
	case *ast.ForStmt, *ast.RangeStmt:
		return g.loopsUntilEnd(n.(ast.Stmt))
	case *ast.CallExpr:
		return g.HowRun(n) == AtOnce && g.callBlocks(n, seen)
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
		if !g.Unconditional(loop) && !g.testsCancellation(Condition{loop.Cond, false}) {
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
			return Contains(loop, c.Expr) && (failed || g.TestsClosed(c))
		})
	})
}

func (g *Graph) testsCancellation(c Condition) bool {
	x, isNil := g.NilTest(c)
	return x != nil && !isNil && g.CallTo(x, "context.Context.Err") != nil
}

// TestsClosed reports whether c says that the ok of a "v, ok := <-ch" is false.
func (g *Graph) TestsClosed(c Condition) bool {
	ok := g.LocalOf(c.Expr)
	return ok != nil && !c.Holds && slices.ContainsFunc(g.Assignments(ok), func(a Assignment) bool {
		receive, isUnary := ast.Unparen(a.Value).(*ast.UnaryExpr)
		return isUnary && receive.Op == token.ARROW && a.Result == 1
	})
}

// blockingName matches the functions of libraries and interfaces that run until their context or stop channel ends.
var blockingName = regexp.MustCompile(`^(Run(OrDie|WithContext)?|(NonSliding|Jitter|Backoff)?Until(WithContext)?)$`)

func (g *Graph) callBlocks(call *ast.CallExpr, seen map[*Func]bool) bool {
	fn, name := g.Callee(call), g.CalleeName(call)
	stoppable := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return IsContext(g.TypeOf(arg)) || IsSignalChannel(g.TypeOf(arg)) })
	switch callee := g.Called(call); {
	case callee != nil:
		// Following every call would walk the whole module, and what blocks is usually told when to stop.
		return (stoppable || callee.Decl == nil || callee.Sig.Results().Len() <= 1 && runName.MatchString(callee.Obj.Name())) && g.blocks(callee, seen)
	case fn == nil:
		return false
	case slices.Contains(joins, name):
		return g.spawnsBlocking(g.FuncOf(call), seen)
	case strings.HasPrefix(name, "sigs.k8s.io/controller-runtime/") && fn.Name() == "Start", name == "github.com/oklog/run.Group.Run", name == WaitPackage+".Forever":
		return true
	}
	return strings.HasPrefix(fn.Name(), "ListenAndServe") || fn.Name() == "Serve" || fn.Name() == "ServeTLS" ||
		stoppable && blockingName.MatchString(fn.Name()) && PackagePath(fn.Pkg()) != "k8s.io/client-go/tools/watch"
}

var runName = regexp.MustCompile(`(?i)^(run|serve|start|listen|wait|loop)`)

// spawnsBlocking reports whether fn starts a goroutine that blocks.
func (g *Graph) spawnsBlocking(fn *Func, seen map[*Func]bool) bool {
	return fn != nil && Some(Own[*ast.CallExpr](fn.Body), func(call *ast.CallExpr) bool {
		if g.HowRun(call) == InGoroutine {
			return g.blocks(g.Called(call), seen) || g.callBlocks(call, seen)
		}
		if g.CallTo(call, spawners...) == nil {
			return false
		}
		work := call.Args[len(call.Args)-1]
		method, _ := g.ObjectOf(work).(*types.Func)
		return g.blocks(g.FuncValue(work), seen) || method != nil && g.Source(method) == nil && blockingName.MatchString(method.Name())
	})
}
