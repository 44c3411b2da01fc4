package constructorgoroutine

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// calleeDepth is how far into the functions that a piece of code calls the rule looks.
const calleeDepth = 3

// obstacle says why the goroutine needs a person whichever way it is stopped, or returns "".
func (c checker) obstacle(g *goroutine) string {
	if g.unclosed != nil {
		return fmt.Sprintf("it would end on %s, but nothing closes that channel; close it when the object is done with", c.Text(g.unclosed))
	}
	// A loop that already handles a stop signal has been written to stop.
	if g.loop != nil && g.never != nil {
		return ""
	}
	var work ast.Node = g.driver
	if g.loop != nil {
		work = g.loop
	}
	if op := c.find(work, calleeDepth, func(n ast.Node) bool { return c.servesCallers(n, work) }); op != nil {
		return fmt.Sprintf("it works with other goroutines over a channel (%s), and one side would block once the other had stopped; decide how both should end", c.Where(op))
	}
	if g.loop == nil {
		return ""
	}
	if g.body.Decl != nil {
		for _, call := range c.Callers(g.body).Calls {
			if call != g.call && c.HowRun(call) != control.InGoroutine {
				return fmt.Sprintf("the caller at %s counts on %s never returning; make the loop stop by hand", c.Where(call), g.body.Obj.Name())
			}
		}
	}
	if len(c.pauses(g.loop)) == 0 {
		return "its loop has no wait between passes at which it can safely stop; choose a place, and select there on a context"
	}
	return ""
}

// find returns the first node that passes test, under root or in the module's functions that root refers to.
func (c checker) find(root ast.Node, depth int, test func(ast.Node) bool) ast.Node {
	seen := map[*index.Func]bool{}
	for level := []ast.Node{root}; len(level) > 0 && depth >= 0; depth-- {
		var next []ast.Node
		for _, code := range level {
			for n := range index.All[ast.Node](code) {
				if test(n) {
					return n
				}
				if id, ok := n.(*ast.Ident); ok {
					if fn := c.FuncValue(id); fn != nil && !seen[fn] {
						seen[fn], next = true, append(next, fn.Body)
					}
				}
			}
		}
		level = next
	}
	return nil
}

// channelOf returns the channel that n sends on, receives from or ranges over, or nil.
func (c checker) channelOf(n ast.Node) ast.Expr {
	switch n := n.(type) {
	case *ast.SendStmt:
		return n.Chan
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			return n.X
		}
	case *ast.RangeStmt:
		if _, ok := c.TypeOf(n.X).Underlying().(*types.Chan); ok {
			return n.X
		}
	}
	return nil
}

func (c checker) isTimer(channel ast.Expr) bool {
	carrier, ok := c.TypeOf(channel).Underlying().(*types.Chan)
	return ok && carrier.Dir() == types.RecvOnly && index.TypeName(carrier.Elem()) == "time.Time"
}

// servesCallers reports whether n, reached from work, uses a channel that other code is at the far end of.
func (c checker) servesCallers(n, work ast.Node) bool {
	channel := c.channelOf(n)
	if channel == nil || c.isTimer(channel) || c.DoneOf(channel) != nil {
		return false
	}
	if v := c.LocalOf(channel); v != nil && c.CallTo(c.Resolve(channel), "make") != nil && (index.DeclaredIn(v, work) || c.DeclOf(channel) != c.DeclOf(work)) {
		return false
	}
	// A send that gives up at once holds up nobody.
	clause, _ := c.Parent(n).(*ast.CommClause)
	_, sends := n.(*ast.SendStmt)
	return !sends || clause == nil || clause.Comm != n || !hasDefault(c.Parent(clause).(*ast.BlockStmt))
}

func hasDefault(cases *ast.BlockStmt) bool {
	return slices.ContainsFunc(cases.List, func(clause ast.Stmt) bool { return clause.(*ast.CommClause).Comm == nil })
}
