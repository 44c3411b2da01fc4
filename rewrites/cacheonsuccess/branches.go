package cacheonsuccess

import (
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/cfg"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A verdict is what a lookup's outcome says about a condition.
type verdict int

const (
	unrelated verdict = iota
	isTrue
	isFalse
	// sorted is a condition that looks at the outcome more closely than success or failure.
	sorted
)

func verdictOf(holds bool) verdict {
	if holds {
		return isTrue
	}
	return isFalse
}

func (v verdict) not() verdict {
	if v == isTrue || v == isFalse {
		return verdictOf(v == isFalse)
	}
	return v
}

func (v verdict) and(w verdict) verdict {
	switch {
	case v == isFalse || w == isFalse:
		return isFalse
	case v == sorted || w == sorted:
		return sorted
	case v == isTrue:
		return w
	}
	return v
}

// branch says which of block's two successors is taken. It adds to known what skipping a loop implies.
func (r *routes) branch(block *cfg.Block, known *knowledge) verdict {
	if loop, ok := block.Stmt.(*ast.RangeStmt); ok && block.Kind == cfg.KindRangeLoop {
		if r.outcome == succeeded || !r.carries(loop.X, *known) {
			return unrelated
		}
		// A failed result is empty, and so is all that the loop would have built from it.
		for assign := range index.Own[*ast.AssignStmt](loop.Body) {
			for _, target := range assign.Lhs {
				if v := r.rootOf(target); v != nil && index.IsLocal(v) && !index.IsParameter(v) && !index.IsError(v.Type()) {
					known.carriers |= r.bit(slot{root: v})
				}
			}
		}
		return isFalse
	}
	if clause, ok := block.Succs[0].Stmt.(*ast.CaseClause); ok {
		if stmt, ok := r.Parent(r.Parent(clause)).(*ast.TypeSwitchStmt); ok {
			return r.unknown(stmt.Assign, *known)
		}
	}
	if len(block.Nodes) == 0 {
		return unrelated
	}
	condition, ok := block.Nodes[len(block.Nodes)-1].(ast.Expr)
	if !ok {
		return unrelated
	}
	if clause, ok := r.Parent(condition).(*ast.CaseClause); ok {
		if stmt, ok := r.Parent(r.Parent(clause)).(*ast.SwitchStmt); ok && stmt.Tag != nil {
			return r.equal(stmt.Tag, condition, *known)
		}
	}
	return r.evaluate(condition, *known)
}

func (r *routes) evaluate(e ast.Expr, known knowledge) verdict {
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return r.evaluate(e.X, known).not()
		}
	case *ast.BinaryExpr:
		switch e.Op {
		case token.LAND:
			return r.evaluate(e.X, known).and(r.evaluate(e.Y, known))
		case token.LOR:
			return r.evaluate(e.X, known).not().and(r.evaluate(e.Y, known).not()).not()
		case token.EQL:
			return r.equal(e.X, e.Y, known)
		case token.NEQ:
			return r.equal(e.X, e.Y, known).not()
		}
	case *ast.CallExpr:
		if r.testsKind(e, known) {
			return r.isOfKind(e)
		}
	case *ast.Ident:
		if value, result := r.initialiser(e); value != nil && value.Pos() > r.lookup.call.End() && result == 0 {
			if v := r.evaluate(value, known); v != unrelated {
				return v
			}
		}
	}
	return r.unknown(e, known)
}

func (r *routes) equal(x, y ast.Expr, known knowledge) verdict {
	if r.IsNil(x) || r.isTheError(y, known) {
		x, y = y, x
	}
	call, _ := ast.Unparen(x).(*ast.CallExpr)
	switch {
	case r.isTheError(x, known) && r.IsNil(y):
		return verdictOf(r.outcome == succeeded)
	case r.isTheError(x, known):
		return r.isOfKind(y)
	case call != nil && r.IsNil(y) && r.testsKind(call, known):
		// IgnoreNotFound(err) == nil
		return r.isOfKind(call).not().and(verdictOf(r.outcome != succeeded)).not()
	}
	return max(r.unknown(x, known), r.unknown(y, known))
}

func (r *routes) testsKind(call *ast.CallExpr, known knowledge) bool {
	if !slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return r.isTheError(arg, known) }) {
		return false
	}
	return r.namesNotFound(call) || r.CallTo(call, "errors.Is", "errors.As") != nil
}

// isOfKind says whether the error is of the kind that a test or sentinel names.
func (r *routes) isOfKind(kind ast.Expr) verdict {
	switch {
	case r.outcome == succeeded:
		return isFalse
	case !r.namesNotFound(kind):
		return sorted
	case r.outcome == notFound:
		return isTrue
	}
	r.testsNotFound = true
	return sorted
}

func (c checker) namesNotFound(e ast.Expr) bool {
	return index.Some(index.All[*ast.Ident](e), func(id *ast.Ident) bool { return notFoundName.MatchString(id.Name) })
}

// unknown judges a condition whose value cannot be told.
func (r *routes) unknown(n ast.Node, known knowledge) verdict {
	if r.carries(n, known) || index.Some(index.All[*ast.Ident](n), r.isSetAfterLookup) {
		return sorted
	}
	return unrelated
}

// isSetAfterLookup reports whether id is a flag or count, which the outcome may have decided.
func (r *routes) isSetAfterLookup(id *ast.Ident) bool {
	v := r.LocalOf(id)
	if v == nil || r.lookup.err != nil && v == r.VarOf(r.lookup.err) {
		return false
	}
	assignments := r.Assignments(v)
	return len(assignments) > 1 && assignments[len(assignments)-1].Node.Pos() > r.lookup.call.End()
}
