package constructorgoroutine

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A goroutine is one that a constructor starts and that never ends.
type goroutine struct {
	constructor *index.Func
	stmt        *ast.GoStmt
	// call is the one that never returns: stmt's own, or the last of the literal that stmt starts.
	call *ast.CallExpr

	// Either it has a loop of its own, in body…
	body *index.Func
	loop ast.Stmt
	// …or driver is a call that would stop on never, its context or channel. wait.Forever has none.
	driver *ast.CallExpr
	never  ast.Expr

	// unclosed is a channel that the loop would end on, if anything closed it.
	unclosed ast.Expr
}

// endless describes the goroutine that stmt starts, or returns nil if it can end.
func (c checker) endless(constructor *index.Func, stmt *ast.GoStmt) *goroutine {
	g := &goroutine{constructor: constructor, stmt: stmt, call: stmt.Call}
	if literal, ok := ast.Unparen(stmt.Call.Fun).(*ast.FuncLit); ok && c.FuncAt(literal) != nil {
		if last := c.finalCall(c.FuncAt(literal)); last != nil {
			g.call = last
		}
	}
	if c.drives(g, g.call) {
		return g
	}
	if g.body = c.Called(g.call); g.body == nil {
		return nil
	}
	if last := c.finalCall(g.body); last != nil && c.drives(g, last) {
		return g
	}
	for _, top := range g.body.Body.List {
		if labelled, ok := top.(*ast.LabeledStmt); ok {
			top = labelled.Stmt
		}
		if index.LoopBody(top) != nil && c.neverEnds(g, top) {
			g.loop = top
			return g
		}
	}
	return nil
}

// finalCall returns the call that is fn's last statement, or nil.
func (c checker) finalCall(fn *index.Func) *ast.CallExpr {
	if len(fn.Body.List) == 0 || index.Some(index.Own[*ast.ForStmt](fn.Body), func(loop *ast.ForStmt) bool { return c.Unconditional(loop) }) {
		return nil
	}
	return index.CallStatement(fn.Body.List[len(fn.Body.List)-1])
}

// drives reports whether call is one of package wait's loops, with nothing to stop it.
func (c checker) drives(g *goroutine, call *ast.CallExpr) bool {
	name, fromWait := strings.CutPrefix(c.CalleeName(call), library.WaitPackage+".")
	switch {
	case !fromWait:
		return false
	case name == "Forever":
		g.driver = call
	case strings.HasSuffix(strings.TrimSuffix(name, "WithContext"), "Until") && !strings.HasPrefix(name, "Poll"):
		if i := slices.IndexFunc(call.Args, c.isNever); i >= 0 {
			g.driver, g.never = call, call.Args[i]
		}
	}
	return g.driver != nil
}

// isNever reports whether e is written as a context or stop channel that cannot end.
func (c checker) isNever(e ast.Expr) bool {
	if done := c.CallTo(e, "context.Context.Done"); done != nil {
		e = c.Receiver(done)
	}
	e = c.Resolve(e)
	return c.IsBackground(e) || index.Name(c.ObjectOf(e)) == library.WaitPackage+".NeverStop"
}

func (c checker) neverEnds(g *goroutine, loop ast.Stmt) bool {
	g.unclosed, g.never, g.driver = nil, nil, nil
	if ranged, ok := loop.(*ast.RangeStmt); ok && !c.isTimer(ranged.X) {
		if _, isChannel := c.TypeOf(ranged.X).Underlying().(*types.Chan); !isChannel || c.mayClose(ranged.X, false) {
			return false
		}
	} else if !ok && (!c.Unconditional(loop) || !c.waitsAnywhere(loop)) {
		return false
	}
	for _, way := range c.WaysOut(loop, loop) {
		clause := index.Enclosing[*ast.CommClause](c.Index, way)
		if clause == nil || !index.Contains(loop, clause) || index.Received(clause.Comm) == nil {
			return false
		}
		channel := index.Received(clause.Comm)
		if arg := c.argumentFor(g, channel); arg != nil && c.isNever(arg) {
			g.driver, g.never = g.call, arg
		} else if g.unclosed = channel; c.mayClose(channel, true) {
			return false
		}
	}
	return true
}

// argumentFor returns what the goroutine is given for the parameter that channel is, or is the Done of, or nil.
func (c checker) argumentFor(g *goroutine, channel ast.Expr) ast.Expr {
	if context := c.DoneOf(channel); context != nil {
		channel = context
	}
	if v := c.LocalOf(channel); v != nil && len(c.Assignments(v)) == 0 {
		return c.Argument(g.call, g.body.ParamIndex(v))
	}
	return nil
}

// waitsAnywhere reports whether a loop waits on the clock or on a channel.
func (c checker) waitsAnywhere(loop ast.Stmt) bool {
	return index.Some(index.Own[ast.Node](loop), func(n ast.Node) bool {
		call, _ := n.(*ast.CallExpr)
		return c.channelOf(n) != nil || call != nil && c.CalleeName(call) == "time.Sleep"
	})
}

// mayClose reports whether anything could close a channel or, if sends count, send on it.
func (c checker) mayClose(channel ast.Expr, sendsCount bool) bool {
	v := c.VarOf(channel)
	if v == nil || c.Declaration(v) == nil || index.IsParameter(v) || len(c.Assignments(v)) == 0 {
		return true
	}
	for _, a := range c.Assignments(v) {
		made := c.CallTo(c.Resolve(a.Value), "make")
		if made == nil {
			return true
		}
		journey := c.Follow(made, 0)
		if journey.Lost || slices.ContainsFunc(journey.Ends, func(end ast.Expr) bool {
			switch parent := c.Parent(end).(type) {
			case *ast.SendStmt:
				return sendsCount
			case *ast.CallExpr:
				return c.CallTo(parent, "len", "cap") == nil
			}
			return false
		}) {
			return true
		}
	}
	return false
}
