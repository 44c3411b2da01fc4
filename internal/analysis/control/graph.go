package control

import (
	"go/ast"

	"golang.org/x/tools/go/cfg"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A Move is one thing that control does on its way through a function. At most one field is set.
type Move struct {
	// Node runs. It is a simple statement, a jump, a value spec, an expression that a statement tests
	// or ranges over, or the communication that a select chose. A go or defer statement is
	// one move where it stands. Running off the end of the function is its ImplicitReturn.
	Node ast.Node
	// Taken is the outcome of the test that has just run. Condition.Parts splits it.
	Taken Condition
	// Select is about to choose one of its cases.
	Select *ast.SelectStmt
	// Enter is a loop that begins a pass. A range statement assigns its variables then.
	Enter ast.Stmt
	// Exhausted is a range statement that has run out of elements.
	Exhausted *ast.RangeStmt
}

// Return returns the return statement that the move runs, or nil.
func (m Move) Return() *ast.ReturnStmt {
	stmt, _ := m.Node.(*ast.ReturnStmt)
	return stmt
}

// Runs reports whether the move runs n, which may be a part of its node.
func (m Move) Runs(n ast.Node) bool {
	return m.Node != nil && (m.Node == n || index.Contains(m.Node, n))
}

// Outside reports whether the move takes place outside n.
func (m Move) Outside(n ast.Node) bool {
	return m.Node != nil && !index.Contains(n, m.Node) || m.Enter != nil && !index.Contains(n, m.Enter)
}

// Assigner returns the node to give index.AssignedBy for what the move assigns. It may be nil.
func (m Move) Assigner() ast.Node {
	if m.Enter != nil {
		return m.Enter
	}
	return m.Node
}

// A vertex is one move of a graph.
type vertex struct {
	Move

	graph        *graph
	succs, preds []*vertex
	// id numbers all vertices. order is the index in graph.live, or -1 for code that cannot run.
	id, order int32
	// component numbers the strongly connected components in topological order.
	component int32
	inCycle   bool
	// idom is the immediate dominator; enter and leave number the dominator tree in preorder.
	idom         *vertex
	enter, leave int32
}

// A graph is a function's control-flow graph, with one move in each vertex. A call that Exits has no successor.
type graph struct {
	fn    *index.Func
	entry *vertex
	// live lists the vertices that can run, in reverse postorder.
	live []*vertex
	// at finds the vertex of a move's Node or Select, and passes that of its Enter.
	at     map[ast.Node]*vertex
	passes map[ast.Node]*vertex
	// size counts the vertices.
	size int32
	// spare holds tables of that size, all zero, so that a short search of a long function costs little.
	spare [][]int32
}

func (a *Analysis) graphOf(fn *index.Func) *graph {
	return index.Memo(a.Index, "graph", fn, func() *graph {
		g := &graph{fn: fn, at: map[ast.Node]*vertex{}, passes: map[ast.Node]*vertex{}}
		blocks := cfg.New(fn.Body, func(call *ast.CallExpr) bool { return !a.Exits(call) }).Blocks
		// Each block starts with a vertex, if only an empty one, for others to jump to.
		heads := make([]*vertex, len(blocks))
		for i, block := range blocks {
			heads[i] = g.add(nil, opening(block))
		}
		endings := a.endings(fn, blocks)
		for i, block := range blocks {
			last := heads[i]
			for _, n := range block.Nodes {
				if m, runs := a.moveOf(fn, n); runs && (m.Select == nil || m.Select != last.Select) {
					last = g.add(last, m)
				}
			}
			if end, ok := endings[block]; ok {
				last = g.add(last, end)
			}
			test := a.testOf(block)
			for j, succ := range block.Succs {
				from := last
				if test.Expr != nil {
					test.Holds = j == 0
					from = g.add(last, Move{Taken: test})
				} else if block.Kind == cfg.KindRangeLoop && j == 1 {
					from = g.add(last, Move{Exhausted: block.Stmt.(*ast.RangeStmt)})
				}
				link(from, heads[succ.Index])
			}
		}
		g.entry = g.add(nil, Move{})
		link(g.entry, heads[0])
		g.number()
		g.findComponents()
		return g
	})
}

// MaxStatements is the length, in simple statements and tests, past which a function is not read whole for each of its
// findings. docs/guarantees.md states it.
const MaxStatements = 1000

// IsTooLong reports whether a function, without its literals, is past MaxStatements.
func (a *Analysis) IsTooLong(fn *index.Func) bool { return len(a.graphOf(fn).at) > MaxStatements }

func (g *graph) add(after *vertex, m Move) *vertex {
	v := &vertex{Move: m, graph: g, id: g.size, order: -1}
	g.size++
	switch {
	case m.Node != nil:
		g.at[m.Node] = v
	case m.Select != nil:
		g.at[m.Select] = v
	case m.Enter != nil:
		g.passes[m.Enter] = v
	}
	if after != nil {
		link(after, v)
	}
	return v
}

func link(from, to *vertex) { from.succs = append(from.succs, to) }

// opening returns what happens on entering a block.
func opening(block *cfg.Block) Move {
	switch block.Kind {
	case cfg.KindForBody, cfg.KindRangeBody:
		return Move{Enter: block.Stmt}
	case cfg.KindSelectCaseBody:
		return Move{Node: block.Stmt.(*ast.CommClause).Comm}
	}
	return Move{}
}

// moveOf translates a node of a block. go/cfg lists some nodes in places where they do not run.
func (a *Analysis) moveOf(fn *index.Func, n ast.Node) (m Move, runs bool) {
	switch parent := a.Parent(n).(type) {
	case nil:
		return Move{Node: a.ImplicitReturn(fn)}, true
	case *ast.CommClause:
		if parent.Comm == n {
			return Move{Select: index.Enclosing[*ast.SelectStmt](a.Index, parent)}, true
		}
	case *ast.RangeStmt:
		return Move{Node: n}, parent.X == n
	case *ast.AssignStmt:
		return Move{}, false
	}
	return Move{Node: n}, true
}

// testOf returns the condition on which a block branches, or the zero Condition.
func (a *Analysis) testOf(block *cfg.Block) Condition {
	if len(block.Succs) != 2 || len(block.Nodes) == 0 {
		return Condition{}
	}
	last, _ := block.Nodes[len(block.Nodes)-1].(ast.Expr)
	if last == nil {
		return Condition{}
	}
	switch parent := a.Parent(last).(type) {
	case *ast.IfStmt, *ast.ForStmt:
		return Condition{Expr: last}
	case *ast.CaseClause:
		if stmt, ok := a.Parent(a.Parent(parent)).(*ast.SwitchStmt); ok {
			return Condition{Expr: last, Tag: stmt.Tag}
		}
	}
	return Condition{}
}

// vertexOf returns the vertex in which n runs, or nil. That of a compound statement is its first, and that of a function
// declaration, a body or a parameter is the entry. A function literal stands for its creation in the function around it.
func (a *Analysis) vertexOf(n ast.Node) *vertex {
	if decl, ok := n.(*ast.FuncDecl); ok && a.FuncAt(decl) != nil {
		return a.graphOf(a.FuncAt(decl)).entry
	}
	fn := a.FuncOf(n)
	if fn == nil {
		return nil
	}
	g := a.graphOf(fn)
	if first := g.firstIn(n); first != nil {
		return first
	}
	for parent, child := range a.Ancestors(n) {
		if loop, ok := parent.(*ast.RangeStmt); ok && (child == loop.Key || child == loop.Value) {
			return g.passes[loop]
		}
		if parent == fn.Node && (child != fn.Body || n == child) {
			return g.entry
		}
		if _, selects := parent.(*ast.SelectStmt); g.at[parent] != nil && !selects || parent == fn.Node {
			return g.at[parent]
		}
	}
	return nil
}

// firstIn returns the vertex of n itself or, for a compound statement, the one that it starts with.
func (g *graph) firstIn(n ast.Node) *vertex {
	if v := g.at[n]; v != nil || n == nil || n == g.fn.Body {
		return v
	}
	var parts []ast.Node
	switch n := n.(type) {
	case *ast.LabeledStmt:
		parts = []ast.Node{n.Stmt}
	case *ast.DeclStmt:
		for _, spec := range n.Decl.(*ast.GenDecl).Specs {
			parts = append(parts, spec)
		}
	case *ast.IfStmt:
		parts = []ast.Node{n.Init, n.Cond}
	case *ast.ForStmt:
		if n.Init == nil && n.Cond == nil {
			return g.passes[n]
		}
		parts = []ast.Node{n.Init, n.Cond}
	case *ast.RangeStmt:
		parts = []ast.Node{n.X}
	case *ast.SwitchStmt:
		parts = []ast.Node{n.Init, n.Tag}
		for _, clause := range n.Body.List {
			for _, test := range clause.(*ast.CaseClause).List {
				parts = append(parts, test)
			}
		}
	case *ast.TypeSwitchStmt:
		parts = []ast.Node{n.Init, n.Assign}
	}
	for _, stmt := range index.Statements(n) {
		parts = append(parts, stmt)
	}
	for _, part := range parts {
		if v := g.firstIn(part); v != nil {
			return v
		}
	}
	return nil
}
