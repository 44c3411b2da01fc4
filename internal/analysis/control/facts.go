package control

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"math/big"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// Facts lists the simple conditions that hold at n: each was tested on every way there inside
// n's function, and nothing that it reads has been assigned since. A call may assign a local whose
// address is taken or that a closure assigns, but is not taken to change a field or a package's variable.
// A flag such as "failed := err != nil" also stands for its definition.
func (a *Analysis) Facts(n ast.Node) []Condition { return slices.Collect(a.factsAt(n)) }

// factsAt yields the Facts, nearest first.
func (a *Analysis) factsAt(n ast.Node) iter.Seq[Condition] {
	return func(yield func(Condition) bool) {
		fn := a.FuncOf(n)
		if slices.ContainsFunc(a.operandGuards(n), func(c Condition) bool { return !yield(c) }) || fn == nil {
			return
		}
		table := index.Memo(a.Index, "facts", fn, func() *factTable { return a.solveFacts(fn) })
		if held, runs := table.solution.Before(n); runs {
			for i := held.BitLen() - 1; i >= 0; i-- {
				if held.Bit(i) == 1 && !yield(table.facts[i]) {
					return
				}
			}
		}
	}
}

// IsNilAt says whether the facts at a node show the variable or field e to be nil.
func (a *Analysis) IsNilAt(e ast.Expr, at ast.Node) index.Truth {
	for fact := range a.factsAt(at) {
		if x, isNil := a.NilTest(fact); x != nil && a.Same(x, e) {
			return index.TruthOf(isNil)
		}
	}
	return index.Unknown
}

// A factTable numbers a function's facts, so that a set of them is a set of bits.
type factTable struct {
	facts []Condition
	// learnt has the facts of each outcome, and readers those that read each variable or field.
	learnt  map[Condition]*big.Int
	readers map[*types.Var]*big.Int
	// volatile are those that any call may end; nilTests, such as "m != nil", outlast a write to an element.
	volatile, nilTests big.Int
	solution           Solution[*big.Int]
}

func (a *Analysis) solveFacts(fn *index.Func) *factTable {
	t := &factTable{learnt: map[Condition]*big.Int{}, readers: map[*types.Var]*big.Int{}}
	for _, v := range a.graphOf(fn).live {
		for _, fact := range a.expand(v.Taken, 0) {
			a.addFact(t, v.Taken, fact)
		}
	}
	t.solution = Solve(a, fn, Problem[*big.Int]{
		Entry:    new(big.Int),
		Transfer: func(held *big.Int, m Move) *big.Int { return a.factsAfter(t, held, m) },
		Join: func(old, arriving *big.Int) (*big.Int, bool) {
			both := new(big.Int).And(old, arriving)
			return both, both.Cmp(old) != 0
		},
	})
	return t
}

func (a *Analysis) addFact(t *factTable, outcome, fact Condition) {
	include := func(set *big.Int) *big.Int {
		if set == nil {
			set = new(big.Int)
		}
		return set.SetBit(set, len(t.facts), 1)
	}
	t.learnt[outcome] = include(t.learnt[outcome])
	for _, v := range a.variablesIn(fact.Expr, fact.Tag) {
		if t.readers[v] = include(t.readers[v]); a.IsVolatile(v) {
			include(&t.volatile)
		}
	}
	if x, _ := a.NilTest(fact); x != nil && a.VarOf(x) != nil && !a.PathOf(x).Steps.Has(index.Element) {
		include(&t.nilTests)
	}
	t.facts = append(t.facts, fact)
}

func (a *Analysis) variablesIn(expressions ...ast.Expr) (found []*types.Var) {
	for _, e := range expressions {
		if e == nil {
			continue
		}
		for id := range index.All[*ast.Ident](e) {
			if v := a.VarOf(id); v != nil {
				found = append(found, v)
			}
		}
	}
	return found
}

func (a *Analysis) factsAfter(t *factTable, held *big.Int, m Move) *big.Int {
	if learnt := t.learnt[m.Taken]; learnt != nil {
		return new(big.Int).Or(held, learnt)
	}
	if t.volatile.Sign() != 0 && a.mayAssignVolatile(m) {
		held = new(big.Int).AndNot(held, &t.volatile)
	}
	for _, target := range index.AssignedBy(m.Assigner()) {
		if readers := t.readers[a.containerOf(target)]; readers != nil {
			if _, isElement := ast.Unparen(target).(*ast.IndexExpr); isElement {
				readers = new(big.Int).AndNot(readers, &t.nilTests)
			}
			held = new(big.Int).AndNot(held, readers)
		}
	}
	return held
}

// containerOf returns the variable or field that an assignment to target changes, or nil.
func (a *Analysis) containerOf(target ast.Expr) *types.Var {
	switch e := ast.Unparen(target).(type) {
	case *ast.IndexExpr:
		return a.containerOf(e.X)
	case *ast.StarExpr:
		return a.containerOf(e.X)
	}
	return a.VarOf(target)
}

// expand lists a condition's parts, and those of the definitions of the flags among them.
func (a *Analysis) expand(c Condition, depth int) (facts []Condition) {
	const maxDepth = 4
	for _, part := range c.Parts() {
		facts = append(facts, part)
		flag := a.LocalOf(part.Expr)
		definition, ok := a.Definition(flag)
		if !ok || part.Tag != nil || definition.Result != 0 || depth == maxDepth ||
			!a.Dominates(definition.Node, part.Expr) {
			continue
		}
		if !slices.ContainsFunc(a.variablesIn(definition.Value), func(v *types.Var) bool {
			return !a.Unchanged(v, definition.Value, part.Expr)
		}) {
			facts = append(facts, a.expand(Condition{Expr: definition.Value, Holds: part.Holds}, depth+1)...)
		}
	}
	return facts
}

// Unchanged reports whether no path from one node to another assigns the variable or field v.
// Both must lie in one function. As for Facts, a call changes only a local that IsVolatile.
func (a *Analysis) Unchanged(v *types.Var, from, to ast.Node) bool {
	start, goal := a.vertexOf(from), a.vertexOf(to)
	if start == nil || goal == nil || start.graph.fn != goal.graph.fn {
		return index.IsLocal(v) && a.IsFixed(v)
	}
	if start == goal {
		return true
	}
	unchanged := true
	traverse(goal.preds, struct{}{}, func(v *vertex) []*vertex {
		if v == start || !unchanged {
			return nil
		}
		return v.preds
	}, func(none struct{}, w *vertex) (struct{}, bool) {
		m := w.Move
		assigns := slices.ContainsFunc(index.AssignedBy(m.Assigner()), func(e ast.Expr) bool {
			return a.containerOf(e) == v
		})
		// An assignment that from is a part of has not happened yet when from is evaluated.
		if m != start.Move || from != start.Node {
			unchanged = unchanged && !assigns && (m == start.Move || !a.IsVolatile(v) || !a.mayAssignVolatile(m))
		}
		return none, true
	})
	return unchanged
}

// IsVolatile reports whether the local v can change with no assignment in sight:
// its address is taken, or a function literal assigns it before its own function is done.
func (a *Analysis) IsVolatile(v *types.Var) bool {
	return index.IsLocal(v) && index.Memo(a.Index, "volatile", v, func() bool {
		return slices.ContainsFunc(a.Assignments(v), func(each index.Assignment) bool {
			return each.TakesAddress() || a.FuncOf(each.Node) != a.Owner(v) && !a.IsDeferred(each.Node)
		})
	})
}

// mayAssignVolatile reports whether a move runs other code, waits for it, or writes through a pointer.
func (a *Analysis) mayAssignVolatile(m Move) bool {
	return m.Select != nil || m.Node != nil && index.Some(index.Own[ast.Node](m.Node), func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			callee := a.Info(n).Types[n.Fun]
			return !callee.IsType() && !callee.IsBuiltin() &&
				library.BehaviourOf(a.Callee(n)) != library.Computes && !library.Logs(a.Index, n)
		case *ast.UnaryExpr:
			return n.Op == token.ARROW
		case *ast.StarExpr:
			return a.IsTarget(n)
		}
		return false
	})
}
