package resources

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// escapes records an escape at a node, unless it is over before the iteration or the function is.
func (t *tracker) escapes(at ast.Node, e escape) {
	if t.escape != nil {
		return
	}
	joins := func(ast.Node) bool { return false }
	if e.joinable {
		joins = t.joiner(at, e.trail)
	}
	for site := at; ; site = t.g.FuncOf(site).Node {
		fn := t.g.FuncOf(site)
		switch {
		case fn == t.fn && t.loop != nil && !t.repeats(site, func(ast.Node) bool { return false }):
			t.excuse("the loop ends in the iteration that hands it on")
			return
		case fn == t.fn && t.loop != nil && !t.repeats(site, joins), (fn != t.fn || t.loop == nil) && t.joinedIn(fn, site, joins):
			t.excuse("the iteration waits for the goroutine that has it")
			return
		case fn == t.fn:
			t.escape = &e
			return
		}
	}
}

// repeats reports whether the loop can begin another pass after a node without a join.
func (t *tracker) repeats(from ast.Node, joins func(ast.Node) bool) (again bool) {
	// The state is a local that says "found": a flag that was raised, or the pointer that was set.
	control.Walk(t.g.Control, from, t.foundMark(from), func(mark *types.Var, m control.Move) (*types.Var, bool) {
		if again || m.Outside(t.loop) || t.joinsAt(m, joins) || t.g.Implies(m.Taken, mark, true) || mark != nil && t.g.Says(m.Taken, mark, false) {
			return nil, false
		}
		if t.g.IsAssigned(m.Node, mark) {
			mark = nil
		}
		again = m.Enter == t.loop
		return cmp.Or(t.foundMark(m.Node), mark), true
	})
	return again
}

// foundMark returns the local that n sets to true or to an address, or nil.
func (t *tracker) foundMark(n ast.Node) *types.Var {
	assign, ok := n.(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != len(assign.Rhs) {
		return nil
	}
	for i, value := range slices.Backward(assign.Rhs) {
		if index.Name(t.g.ObjectOf(value)) == "true" || index.Unaddress(value) != ast.Unparen(value) {
			return t.g.LocalOf(assign.Lhs[i])
		}
	}
	return nil
}

// joinedIn reports whether fn waits, on its ways from a node to its end.
func (t *tracker) joinedIn(fn *index.Func, from ast.Node, joins func(ast.Node) bool) bool {
	if index.Some(index.Own[*ast.DeferStmt](fn.Body), func(d *ast.DeferStmt) bool {
		return index.Some(index.All[*ast.CallExpr](d), func(c *ast.CallExpr) bool { return joins(c) })
	}) {
		return true
	}
	waits := false
	skips := t.g.Reaches(from, func(m control.Move) bool {
		_, returns := m.Node.(*ast.ReturnStmt)
		return returns
	}, func(m control.Move) bool {
		joined := t.joinsAt(m, joins)
		waits = waits || joined
		return joined
	})
	return waits && !skips
}

// joinsAt reports whether a move waits. A later loop that waits on each pass counts
// as soon as it is reached, since it has a pass for each goroutine.
func (t *tracker) joinsAt(m control.Move, joins func(ast.Node) bool) bool {
	n := m.Node
	switch n.(type) {
	case nil, *ast.GoStmt, *ast.DeferStmt:
		return false
	case ast.Expr:
		if loop := t.g.Parent(n); index.LoopBody(loop) != nil && loop != t.loop {
			n = loop
		}
	}
	return index.Some(index.Own[ast.Node](n), joins)
}

// joiner returns a test for a node that waits on something that the code which handed the reference on also names.
func (t *tracker) joiner(at ast.Node, came *trail) func(ast.Node) bool {
	named := func(obj types.Object) bool {
		return obj != nil && slices.ContainsFunc(came.hops([]Hop{{Node: at}}), func(hop Hop) bool {
			var stmt ast.Node = t.g.Statement(hop.Node)
			if literal := index.Enclosing[*ast.FuncLit](t.g.Index, hop.Node); literal != nil && !index.Contains(literal, at) {
				stmt = literal
			}
			return stmt != nil && t.g.Mentions(stmt, obj)
		})
	}
	isChannel := func(e ast.Expr) bool {
		_, ok := t.g.TypeOf(e).Underlying().(*types.Chan)
		return ok
	}
	waits := func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			group := t.g.MethodCall(n, "Wait")
			return group != nil && t.g.Root(group) != nil && (named(t.g.ObjectOf(group)) || named(t.g.ObjectOf(t.g.Root(group))))
		case *ast.UnaryExpr:
			return n.Op == token.ARROW && named(t.g.ObjectOf(n.X))
		case *ast.RangeStmt:
			return isChannel(n.X) && named(t.g.ObjectOf(n.X))
		}
		return false
	}
	return func(n ast.Node) bool {
		call, isCall := n.(*ast.CallExpr)
		if isCall && len(call.Args) == 0 && t.g.Receiver(call) != nil && t.g.Called(call) != nil {
			return waits(n) || index.Some(index.Own[ast.Node](t.g.Called(call).Body), waits)
		}
		return waits(n)
	}
}
