package cacheonsuccess

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A slot is a variable, one field of a variable, or a defer statement.
type slot struct {
	root, field *types.Var
	deferred    *ast.DeferStmt
}

// A slotSet has a bit for each of a walk's slots.
type slotSet uint64

// knowledge is what holds at one point of a route.
type knowledge struct {
	// errors hold the lookup's error, or nil if it succeeded.
	errors slotSet
	// carriers hold something made of the lookup's results or its error.
	carriers slotSet
	// deferred are the defer statements passed since the lookup.
	deferred slotSet
}

// bit returns the set of s alone. Slots past the set's size are not tracked.
func (r *routes) bit(s slot) slotSet {
	i := slices.Index(r.slots, s)
	if i < 0 && len(r.slots) < 64 {
		i, r.slots = len(r.slots), append(r.slots, s)
	}
	if i < 0 {
		return 0
	}
	return 1 << i
}

// has reports whether set has a slot that satisfies test.
func (r *routes) has(set slotSet, test func(slot) bool) bool {
	for i, s := range r.slots {
		if set&(1<<i) != 0 && test(s) {
			return true
		}
	}
	return false
}

// slotOf returns the slot that e lies in, and whether e is the whole of it.
func (r *routes) slotOf(e ast.Expr) (s slot, whole bool) {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		if v := r.VarOf(e); v == nil || !v.IsField() {
			return slot{root: v}, v != nil
		}
		if s, whole = r.slotOf(e.X); whole && s.field == nil {
			return slot{root: s.root, field: r.VarOf(e)}, true
		}
	case *ast.IndexExpr:
		s, _ = r.slotOf(e.X)
	case *ast.StarExpr:
		s, _ = r.slotOf(e.X)
	case *ast.Ident:
		return slot{root: r.VarOf(e)}, r.VarOf(e) != nil
	}
	return s, false
}

func (r *routes) initial() (known knowledge) {
	for _, result := range r.lookup.results {
		if s, _ := r.slotOf(result); s.root != nil {
			known.carriers |= r.bit(s)
		}
	}
	if r.lookup.err != nil {
		s, whole := r.slotOf(r.lookup.err)
		if known.carriers |= r.bit(s); whole {
			known.errors = r.bit(s)
		}
	}
	return known
}

// isTheError reports whether e is a variable that holds the lookup's error.
func (r *routes) isTheError(e ast.Expr, known knowledge) bool {
	s, whole := r.slotOf(e)
	return whole && r.has(known.errors, func(other slot) bool { return other == s })
}

// carries reports whether anything under n is made of the lookup's outcome.
func (r *routes) carries(n ast.Node, known knowledge) bool {
	found := index.Contains(n, r.lookup.call)
	ast.Inspect(n, func(n ast.Node) bool {
		switch n.(type) {
		case *ast.SelectorExpr, *ast.Ident:
			if s, whole := r.slotOf(n.(ast.Expr)); whole {
				found = found || r.has(known.carriers, func(other slot) bool {
					builtHere := s.field == nil && index.IsLocal(s.root) && !index.IsParameter(s.root)
					return other.root == s.root && (other.field == s.field || other.field == nil || builtHere)
				})
				return false
			}
		}
		return !found
	})
	return found
}

// after returns what is known once a node of fn's graph has run.
func (r *routes) after(n ast.Node, fn *index.Func, before knowledge) knowledge {
	var targets, values []ast.Expr
	switch n := n.(type) {
	case *ast.AssignStmt:
		targets, values = n.Lhs, n.Rhs
		if n.Tok != token.ASSIGN && n.Tok != token.DEFINE && !r.carries(n.Rhs[0], before) {
			return before
		}
	case *ast.ValueSpec:
		values = n.Values
		for _, name := range n.Names {
			targets = append(targets, name)
		}
	case *ast.ReturnStmt:
		values = n.Results
		for i := 0; namedResult(fn, i) != nil; i++ {
			targets = append(targets, namedResult(fn, i))
		}
	case *ast.DeferStmt:
		before.deferred |= r.bit(slot{deferred: n})
	}
	known := before
	for i, target := range targets {
		if len(values) > 0 {
			known = r.assign(target, values[min(i, len(values)-1)], before, known)
		}
	}
	return known
}

func (r *routes) assign(target, value ast.Expr, before, known knowledge) knowledge {
	s, whole := r.slotOf(target)
	if s.root == nil {
		return known
	}
	carried := r.carries(value, before)
	if !carried && !r.has(known.carriers, func(other slot) bool { return other == s }) {
		return known
	}
	bit := r.bit(s)
	known.errors &^= bit
	switch {
	case whole && index.IsError(r.TypeOf(target)) && (r.isTheError(value, before) || r.outcome != succeeded && r.wrapsTheError(value, before)):
		known.errors, known.carriers = known.errors|bit, known.carriers|bit
	case carried:
		known.carriers |= bit
	case whole && (index.IsError(r.TypeOf(target)) || !r.isConstant(value)):
		// A constant put in a failed result's place still stands for the failure.
		known.carriers &^= bit
	}
	return known
}

func (r *routes) wrapsTheError(e ast.Expr, known knowledge) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok && r.buildsError(call) && !notFoundName.MatchString(r.nameOf(call)) &&
		slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return r.isTheError(arg, known) })
}
