package control

import (
	"go/ast"
	"go/token"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// Walk follows every path that leads on from a node within its function. from may also be the
// function's declaration or body, for its entry, or a compound statement, which is then walked whole.
// step gives the state after a move, and whether to go on. No move is made twice in the same state.
func Walk[S comparable](a *Analysis, from ast.Node, start S, step func(S, Move) (S, bool)) {
	traverse(a.after(from), start, successors, byMove(step))
}

// WalkBack is Walk against the flow, from just before a node. It reports whether a path got to the function's entry.
func WalkBack[S comparable](a *Analysis, from ast.Node, start S, step func(S, Move) (S, bool)) (entered bool) {
	origin := a.vertexOf(from)
	if origin == nil {
		return true
	}
	traverse(origin.preds, start, func(v *vertex) []*vertex {
		entered = entered || v == v.graph.entry
		return v.preds
	}, byMove(step))
	return entered || origin == origin.graph.entry
}

// after returns the vertices at which a Walk begins.
func (a *Analysis) after(from ast.Node) []*vertex {
	switch v := a.vertexOf(from); {
	case v == nil:
		return nil
	case v.Node != nil && index.Contains(v.Node, from), v.Enter != nil && v.Enter != from && !isCompound(from):
		return v.succs
	default:
		return []*vertex{v}
	}
}

func isCompound(n ast.Node) bool {
	_, isStatement := n.(ast.Stmt)
	return isStatement
}

// Reaches reports whether a path from a node comes to a goal before any move that blocks it. blocks may be nil.
func (a *Analysis) Reaches(from ast.Node, goal, blocks func(Move) bool) (reached bool) {
	Walk(a, from, struct{}{}, func(none struct{}, m Move) (struct{}, bool) {
		if reached || blocks != nil && blocks(m) {
			return none, false
		}
		reached = goal(m)
		return none, !reached
	})
	return reached
}

// CanFollow reports whether then can run after first has. Where one of them lies in a function
// literal and the other outside it, that literal may run at any time after it is made, and more than once.
func (a *Analysis) CanFollow(first, then ast.Node) bool {
	fn := a.FuncOf(first)
	for fn != nil && !index.Contains(fn.Node, then) {
		fn = a.FuncOf(fn.Node)
	}
	if fn == nil {
		return true
	}
	from, outerFirst := a.vertexIn(fn, first)
	to, outerThen := a.vertexIn(fn, then)
	from, to = a.evaluatedIn(from, outerFirst), a.evaluatedIn(to, outerThen)
	switch {
	case from == nil || to == nil:
		return true
	case from == to && precedesWithin(outerFirst, outerThen), from != to && from.dominates(to), from.reaches(to):
		return true
	}
	return outerThen != then && a.HowRun(outerThen.(*ast.FuncLit)) != AtOnce && (from == to || to.reaches(from))
}

// Repeats reports whether n can run again in one call of its function, in a loop or through a goto.
func (a *Analysis) Repeats(n ast.Node) bool {
	v := a.evaluatedIn(a.vertexOf(n), n)
	return v != nil && v.inCycle
}

// evaluatedIn returns v, the vertex of n, unless n is in a channel or a sent value that a select names.
// A select works out all of those before it chooses, so they belong to its own vertex.
func (a *Analysis) evaluatedIn(v *vertex, n ast.Node) *vertex {
	if v == nil || v.Node == nil || v.Node == n {
		return v
	}
	clause, ok := a.Parent(v.Node).(*ast.CommClause)
	if !ok || clause.Comm != v.Node {
		return v
	}
	if channel := index.Received(clause.Comm); channel != nil && !index.Contains(channel, n) {
		return v
	}
	return v.graph.at[index.Enclosing[*ast.SelectStmt](a.Index, clause)]
}

// vertexIn returns the vertex of fn in which n runs or the literal around n is made, and that node. It may return nil.
func (a *Analysis) vertexIn(fn *index.Func, n ast.Node) (*vertex, ast.Node) {
	for home := a.FuncOf(n); home != fn; home = a.FuncOf(n) {
		if home == nil {
			return nil, n
		}
		n = home.Node
	}
	return a.vertexOf(n), n
}

// precedesWithin reports whether first is evaluated before then, where both are parts of one simple statement.
func precedesWithin(first, then ast.Node) bool {
	return first != then && (index.Contains(then, first) || first.End() <= then.Pos())
}

// isShortCircuited reports whether n is in the right operand of an && or || that other is not in.
func (a *Analysis) isShortCircuited(n, other ast.Node) bool {
	for parent, child := range a.Ancestors(n) {
		if _, isExpr := parent.(ast.Expr); !isExpr {
			break
		}
		logic, ok := parent.(*ast.BinaryExpr)
		if ok && (logic.Op == token.LAND || logic.Op == token.LOR) && child == logic.Y && !index.Contains(child, other) {
			return true
		}
	}
	return false
}

// Visited returns the node of the move in which n runs, or nil.
func (a *Analysis) Visited(n ast.Node) ast.Node {
	if v := a.vertexOf(n); v != nil {
		return v.Node
	}
	return nil
}

// DefersAt lists the defer statements of n's function that may have run by n. sure says which always have.
func (a *Analysis) DefersAt(n ast.Node) (defers []*ast.DeferStmt, sure map[*ast.DeferStmt]bool) {
	sure = map[*ast.DeferStmt]bool{}
	if fn := a.FuncOf(n); fn != nil {
		for stmt := range index.OwnIn[*ast.DeferStmt](fn) {
			if a.CanFollow(stmt, n) {
				defers, sure[stmt] = append(defers, stmt), a.Dominates(stmt, n)
			}
		}
	}
	return defers, sure
}
