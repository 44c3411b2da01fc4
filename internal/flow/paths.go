package flow

import (
	"go/ast"

	"golang.org/x/tools/go/cfg"
)

// A Move is one thing that control does on its way through a function. One field is set.
type Move struct {
	// Node runs. It is a simple statement, a value spec, an expression that a
	// statement tests or ranges over, or the communication that a select chose.
	// Running off the end of the function is a return at its closing brace.
	Node ast.Node
	// Taken is the outcome of the test that has just run. Condition.Parts splits it.
	Taken Condition
	// Select is about to choose one of its cases.
	Select *ast.SelectStmt
	// Enter is a loop that begins a pass.
	Enter ast.Stmt
	// Exhausted is a range statement that has run out of elements.
	Exhausted *ast.RangeStmt
}

// Parts lists the simple conditions that follow from c.
func (c Condition) Parts() []Condition {
	if c.Expr == nil {
		return nil
	}
	return assume(nil, c.Expr, c.Holds)
}

// Walk follows every path that leads on from a node within its function. step
// gives the state after a move, and whether to go on. No stretch of code is
// walked twice in the same state.
func Walk[S comparable](g *Graph, from ast.Node, start S, step func(S, Move) (S, bool)) {
	type visit struct {
		place
		state S
	}
	_, origin, ok := g.placeAfter(from)
	if !ok {
		return
	}
	seen := map[visit]bool{}
	for queue := []visit{{origin, start}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		state, more := advance(at.state, g.movesIn(at.place), step)
		if !more {
			continue
		}
		for i, block := range at.block.Succs {
			state, more := advance(state, g.movesAlong(at.block, i), step)
			if next := (visit{place{block, 0}, state}); more && !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
}

// Reaches reports whether a path from a node comes to a goal before any move that blocks it.
func (g *Graph) Reaches(from ast.Node, goal, blocks func(Move) bool) (reached bool) {
	Walk(g, from, struct{}{}, func(none struct{}, m Move) (struct{}, bool) {
		if reached || blocks(m) {
			return none, false
		}
		reached = goal(m)
		return none, !reached
	})
	return reached
}

// Outside reports whether the move takes place outside n.
func (m Move) Outside(n ast.Node) bool {
	return m.Node != nil && !Contains(n, m.Node) || m.Enter != nil && !Contains(n, m.Enter)
}

func advance[S any](state S, moves func(func(Move) bool), step func(S, Move) (S, bool)) (S, bool) {
	for m := range moves {
		var more bool
		if state, more = step(state, m); !more {
			return state, false
		}
	}
	return state, true
}

// A place lies just before one node of a block.
type place struct {
	block *cfg.Block
	index int
}

// Visited returns the node that Walk visits when n runs, or nil.
func (g *Graph) Visited(n ast.Node) ast.Node {
	node, _, _ := g.placeAfter(n)
	return node
}

// placeAfter returns the node around n that Walk visits, and the place that follows it.
func (g *Graph) placeAfter(n ast.Node) (ast.Node, place, bool) {
	fn := g.FuncOf(n)
	if fn == nil {
		return nil, place{}, false
	}
	places := Memo(g, "places", fn, func() map[ast.Node]place {
		places := map[ast.Node]place{}
		for _, block := range g.CFG(fn).Blocks {
			for i, node := range block.Nodes {
				if !g.isStandIn(node) {
					places[node] = place{block, i + 1}
				}
			}
			if block.Kind == cfg.KindSelectCaseBody {
				places[block.Stmt.(*ast.CommClause).Comm] = place{block, 0}
			}
		}
		return places
	})
	for ; n != fn.Node; n = g.Parent(n) {
		if found, ok := places[n]; ok {
			return n, found, true
		}
	}
	return nil, place{}, false
}

// isStandIn reports whether go/cfg lists n in a place where it does not run.
func (g *Graph) isStandIn(n ast.Node) bool {
	switch parent := g.Parent(n).(type) {
	case *ast.CommClause:
		return parent.Comm == n
	case *ast.RangeStmt:
		return parent.X != n
	case *ast.AssignStmt:
		return true
	}
	return false
}

func (g *Graph) movesIn(p place) func(func(Move) bool) {
	return func(yield func(Move) bool) {
		for _, n := range p.block.Nodes[p.index:] {
			m := Move{Node: n}
			if clause, ok := g.Parent(n).(*ast.CommClause); ok && clause.Comm == n {
				m = Move{Select: Enclosing[*ast.SelectStmt](g, clause)}
			} else if g.isStandIn(n) {
				continue
			}
			if !yield(m) {
				return
			}
		}
	}
}

// movesAlong yields what happens between a block and its i'th successor.
func (g *Graph) movesAlong(from *cfg.Block, i int) func(func(Move) bool) {
	return func(yield func(Move) bool) {
		if test := g.testOf(from); test != nil && !yield(Move{Taken: Condition{test, i == 0}}) {
			return
		}
		switch to := from.Succs[i]; {
		case to.Kind == cfg.KindForBody, to.Kind == cfg.KindRangeBody:
			yield(Move{Enter: to.Stmt})
		case to.Kind == cfg.KindSelectCaseBody:
			yield(Move{Node: to.Stmt.(*ast.CommClause).Comm})
		case from.Kind == cfg.KindRangeLoop:
			yield(Move{Exhausted: from.Stmt.(*ast.RangeStmt)})
		}
	}
}

// testOf returns the boolean expression on which a block branches, or nil.
func (g *Graph) testOf(block *cfg.Block) ast.Expr {
	if len(block.Succs) != 2 || len(block.Nodes) == 0 {
		return nil
	}
	last, ok := block.Nodes[len(block.Nodes)-1].(ast.Expr)
	if !ok {
		return nil
	}
	switch parent := g.Parent(last).(type) {
	case *ast.IfStmt, *ast.ForStmt:
		return last
	case *ast.CaseClause:
		if stmt, ok := g.Parent(g.Parent(parent)).(*ast.SwitchStmt); ok && stmt.Tag == nil {
			return last
		}
	}
	return nil
}
