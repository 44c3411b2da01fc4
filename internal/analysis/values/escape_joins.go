package values

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A joiner tells whether a node waits for whoever was handed a reference.
type joiner func(ast.Node) bool

func never(ast.Node) bool { return false }

// goesOnAfter reports whether the loop can begin another pass after a use,
// with no join on the way out of the callees and literals around it, nor in the pass itself.
func (it iteration) goesOnAfter(u Use, joins joiner) bool {
	for site, frame := u.Node, u.Frame; ; {
		switch fn := it.FuncOf(site); {
		case frame == nil && fn == it.FuncOf(it.loop):
			return it.repeats(site, joins)
		case it.isJoinedIn(fn, site, joins):
			return false
		case frame != nil && fn == frame.Callee:
			site, frame = frame.Call, frame.Outer
		case it.FuncOf(fn.Node) == nil:
			return true
		default:
			site = fn.Node
		}
	}
}

// repeats reports whether the loop can begin another pass after a node without a join.
func (it iteration) repeats(from ast.Node, joins joiner) (again bool) {
	// The state is a local that says "found": a flag that was raised, or the pointer that was set.
	control.Walk(it.Control, from, it.foundMark(from), func(mark *types.Var, m control.Move) (*types.Var, bool) {
		if again || m.Outside(it.loop) || it.joinsAt(m, joins) || it.Implies(m.Taken, mark, true) ||
			it.Says(m.Taken, mark, false) {
			return nil, false
		}
		if it.IsAssigned(m.Node, mark) {
			mark = nil
		}
		again = m.Enter == it.loop
		return cmp.Or(it.foundMark(m.Node), mark), true
	})
	return again
}

// foundMark returns the local that n sets to true or to an address, or nil.
func (it iteration) foundMark(n ast.Node) *types.Var {
	assign, ok := n.(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != len(assign.Rhs) {
		return nil
	}
	for i, value := range slices.Backward(assign.Rhs) {
		if index.Name(it.ObjectOf(value)) == "true" || index.Unaddress(value) != ast.Unparen(value) {
			return it.LocalOf(assign.Lhs[i])
		}
	}
	return nil
}

// isJoinedIn reports whether fn waits, on its ways from a node to its end.
func (it iteration) isJoinedIn(fn *index.Func, from ast.Node, joins joiner) bool {
	if index.Some(index.OwnIn[*ast.DeferStmt](fn), func(d *ast.DeferStmt) bool {
		return index.Some(index.All[ast.Node](d), joins)
	}) {
		return true
	}
	waits := false
	skips := it.Reaches(from, func(m control.Move) bool { return m.Return() != nil }, func(m control.Move) bool {
		joined := it.joinsAt(m, joins)
		waits = waits || joined
		return joined
	})
	return waits && !skips
}

// joinsAt reports whether a move waits. A later loop that waits on each pass counts
// as soon as it is reached, since it has a pass for each goroutine.
func (it iteration) joinsAt(m control.Move, joins joiner) bool {
	n := m.Node
	switch n.(type) {
	case nil, *ast.GoStmt, *ast.DeferStmt:
		return false
	case ast.Expr:
		if loop := it.Parent(n); index.LoopBody(loop) != nil && loop != it.loop {
			n = loop
		}
	}
	return index.Some(index.Own[ast.Node](n), joins)
}

// joinerOf returns a test for a node that waits on something that the code which handed the reference on also names.
func (it iteration) joinerOf(u Use) joiner {
	hops := append(u.Trail(), Hop{Node: u.Node})
	named := func(e ast.Expr) bool {
		obj := it.ObjectOf(e)
		return obj != nil && slices.ContainsFunc(hops, func(hop Hop) bool {
			var around ast.Node = it.Statement(hop.Node)
			if literal := index.Enclosing[*ast.FuncLit](it.Index, hop.Node); literal != nil &&
				!index.Contains(literal, u.Site()) {
				around = literal
			}
			return around != nil && it.Mentions(around, obj)
		})
	}
	waits := func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			group := it.MethodCall(n, "Wait")
			return group != nil && it.Root(group) != nil && (named(group) || named(it.Root(group)))
		case *ast.UnaryExpr:
			return n.Op == token.ARROW && named(n.X)
		case *ast.RangeStmt:
			return isChannel(it.TypeOf(n.X)) && named(n.X)
		}
		return false
	}
	return func(n ast.Node) bool {
		call, isCall := n.(*ast.CallExpr)
		if isCall && len(call.Args) == 0 && it.Receiver(call) != nil && it.Called(call) != nil {
			return waits(n) || index.Some(index.OwnIn[ast.Node](it.Called(call)), waits)
		}
		return waits(n)
	}
}
