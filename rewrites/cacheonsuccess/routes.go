package cacheonsuccess

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/cfg"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// An outcome is how a lookup ended.
type outcome int

const (
	succeeded outcome = iota
	// failed is an error of unknown kind.
	failed
	notFound
)

// maxSteps bounds the walk after one lookup, which keeps the rule linear in a function's length.
const maxSteps = 200

// routes are the ways that control can take after a lookup has had a given outcome.
type routes struct {
	checker
	lookup  *lookup
	outcome outcome

	first *step
	steps map[stepKey]*step
	slots []slot
	// arrivals holds the calls and assigned map elements that are reached, and order lists them.
	arrivals map[ast.Expr][]arrival
	order    []ast.Expr
	// reached lists the nodes of the graph that are passed, and partial says that some route was not followed to its end.
	reached []ast.Node
	partial bool
	// forked says that the outcome decided a branch, and returns that the function can return.
	forked, returns bool
	// reports says that the function can pass the failure on, and testsNotFound that it asks whether the error is that kind.
	reports, testsNotFound bool
}

// A step is a basic block, entered with certain knowledge.
type step struct {
	// next are the blocks that can follow, and literals those of function literals that it runs.
	next, literals []*step
	// sorts says that the choice among next looks closer at the outcome than success or failure.
	sorts bool
}

type stepKey struct {
	block *cfg.Block
	known knowledge
}

// An arrival is one way of getting to a node.
type arrival struct {
	step   *step
	known  knowledge
	routes *routes
}

// follow walks fn's control-flow graph from l, taking only the branches that the outcome allows.
func (c checker) follow(l *lookup, o outcome) *routes {
	type question struct {
		call    *ast.CallExpr
		outcome outcome
	}
	return index.Memo(c.Index, "cache routes", question{l.call, o}, func() *routes { return c.followOnce(l, o) })
}

// followOnce is follow for a caller that asks about every lookup, whose routes would be too many to keep.
func (c checker) followOnce(l *lookup, o outcome) *routes {
	r := &routes{checker: c, lookup: l, outcome: o, first: &step{}, steps: map[stepKey]*step{}, arrivals: map[ast.Expr][]arrival{}}
	at, ok := c.positions(l.fn)[l.stmt]
	if !ok {
		return r
	}
	known := r.initial()
	for _, result := range l.results {
		if element, ok := result.(*ast.IndexExpr); ok {
			r.arrive(element, r.first, known)
		}
	}
	r.walk(r.first, l.fn, at.block, at.index+1, known)
	return r
}

type position struct {
	block *cfg.Block
	index int
}

func (c checker) positions(fn *index.Func) map[ast.Node]position {
	return index.Memo(c.Index, "cfg positions", fn, func() map[ast.Node]position {
		found := map[ast.Node]position{}
		for _, block := range c.blocksOf(fn).Blocks {
			for i, n := range block.Nodes {
				found[n] = position{block, i}
			}
		}
		return found
	})
}

func (r *routes) enter(fn *index.Func, block *cfg.Block, known knowledge) *step {
	key := stepKey{block, known}
	if r.steps[key] == nil {
		r.steps[key] = &step{}
		// Once nothing holds a failure, no store can keep it.
		if len(r.steps) < maxSteps && (known.carriers != 0 || r.outcome == succeeded) {
			r.walk(r.steps[key], fn, block, 0, known)
		} else {
			r.partial = true
		}
	}
	return r.steps[key]
}

func (r *routes) walk(s *step, fn *index.Func, block *cfg.Block, from int, known knowledge) {
	for _, n := range block.Nodes[from:] {
		if n == r.lookup.stmt || r.givesUp(n, known) {
			return
		}
		r.visit(s, n, known)
		known = r.after(n, fn, known)
	}
	if block.Return() != nil && fn == r.lookup.fn {
		results := block.Return().Results
		r.returns, r.reports = true, r.reports || fn.ReturnsError() && (len(results) == 0 || r.carries(results[len(results)-1], known))
		for _, deferred := range r.deferredLiterals(fn) {
			if deferred.Pos() < r.lookup.call.Pos() || known.deferred&r.bit(slot{deferred: deferred}) != 0 {
				r.runLiteral(s, deferred.Call.Fun.(*ast.FuncLit), known)
			}
		}
	}
	next := block.Succs
	if len(next) == 2 {
		switch r.branch(block, &known) {
		case isTrue:
			next, r.forked = next[:1], true
		case isFalse:
			next, r.forked = next[1:], true
		case sorted:
			s.sorts = true
		case unrelated:
		}
	}
	for _, successor := range next {
		s.next = append(s.next, r.enter(fn, successor, known))
	}
}

// givesUp reports whether n hands the failure to a helper that exits.
func (r *routes) givesUp(n ast.Node, known knowledge) bool {
	stmt, ok := n.(*ast.ExprStmt)
	if !ok || index.CallStatement(stmt) == nil || r.outcome == succeeded {
		return false
	}
	call := index.CallStatement(stmt)
	return slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return r.isTheError(arg, known) && r.ExitsOnError(call, arg) })
}

// visit notes the calls and map stores in one node of the graph.
func (r *routes) visit(s *step, node ast.Node, known knowledge) {
	r.reached = append(r.reached, node)
	deferred, _ := node.(*ast.DeferStmt)
	ast.Inspect(node, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			if _, argument := r.Parent(n).(*ast.CallExpr); argument && (deferred == nil || deferred.Call.Fun != n) {
				r.runLiteral(s, n, known)
			}
			return false
		case *ast.CallExpr:
			r.arrive(n, s, known)
		case *ast.AssignStmt:
			for _, target := range n.Lhs {
				if element, ok := target.(*ast.IndexExpr); ok {
					r.arrive(element, s, known)
				}
			}
		}
		return true
	})
}

func (r *routes) arrive(node ast.Expr, s *step, known knowledge) {
	if r.arrivals[node] == nil {
		r.order = append(r.order, node)
	}
	r.arrivals[node] = append(r.arrivals[node], arrival{s, known, r})
}

func (r *routes) runLiteral(s *step, literal *ast.FuncLit, known knowledge) {
	fn := r.FuncAt(literal)
	if fn == nil {
		return
	}
	// The arguments of a deferred call were evaluated at the defer statement.
	if call := r.CallOf(literal); call != nil && call.Pos() > r.lookup.call.Pos() {
		for i, parameter := range slices.Collect(fn.Sig.Params().Variables()) {
			if arg, name := r.Argument(call, i), r.Declaration(parameter); arg != nil && name != nil {
				known = r.assign(name, arg, known, known)
			}
		}
	}
	s.literals = append(s.literals, r.enter(fn, r.blocksOf(fn).Blocks[0], known))
}

func (r *routes) deferredLiterals(fn *index.Func) []*ast.DeferStmt {
	return index.Memo(r.Index, "deferred literals", fn, func() (found []*ast.DeferStmt) {
		for stmt := range index.Own[*ast.DeferStmt](fn.Body) {
			if _, ok := stmt.Call.Fun.(*ast.FuncLit); ok {
				found = append(found, stmt)
			}
		}
		return found
	})
}

// carrying lists the arrivals at node in which one of the values holds the lookup's outcome.
func (r *routes) carrying(node ast.Expr, values ...ast.Node) []arrival {
	return slices.DeleteFunc(slices.Clone(r.arrivals[node]), func(a arrival) bool {
		return !slices.ContainsFunc(values, func(value ast.Node) bool { return value != nil && r.carries(value, a.known) })
	})
}

// unavoidable reports whether one of the arrivals can happen whichever way the code sorts the outcome.
func (r *routes) unavoidable(arrivals []arrival) bool {
	leads := map[*step]bool{}
	for _, a := range arrivals {
		leads[a.step] = true
	}
	var search func(*step) bool
	search = func(s *step) bool {
		if answer, visited := leads[s]; visited {
			return answer
		}
		leads[s] = false
		if s.sorts {
			leads[s] = !slices.ContainsFunc(s.next, func(next *step) bool { return !search(next) })
		} else {
			leads[s] = slices.ContainsFunc(s.next, search)
		}
		leads[s] = leads[s] || slices.ContainsFunc(s.literals, search)
		return leads[s]
	}
	return len(arrivals) > 0 && search(r.first)
}

func (c checker) blocksOf(fn *index.Func) *cfg.CFG {
	return index.Memo(c.Index, "blocks of", fn, func() *cfg.CFG {
		return cfg.New(fn.Body, func(call *ast.CallExpr) bool { return !c.Exits(call) })
	})
}
