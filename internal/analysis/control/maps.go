package control

import (
	"go/ast"
	"go/constant"
	"go/token"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// EmptyTest returns x if the condition compares len(x) with 0, and whether it says that x is empty.
func (a *Analysis) EmptyTest(c Condition) (x ast.Expr, isEmpty bool) {
	test, ok := ast.Unparen(c.Expr).(*ast.BinaryExpr)
	if !ok || c.Tag != nil {
		return nil, false
	}
	length, bound := a.CallTo(test.X, "len"), a.Constant(test.Y)
	if length == nil || bound == nil || constant.Sign(bound) != 0 {
		return nil, false
	}
	switch test.Op {
	case token.EQL, token.LEQ:
		return length.Args[0], c.Holds
	case token.NEQ, token.GTR:
		return length.Args[0], !c.Holds
	}
	return nil, false
}

// IsTestedForEmpty reports whether e stands in a comparison with nil, or of its length with 0.
func (a *Analysis) IsTestedForEmpty(e ast.Expr) bool {
	test := index.Enclosing[*ast.BinaryExpr](a.Index, e)
	if test == nil {
		return false
	}
	nilTested, _ := a.NilTest(Condition{Expr: test})
	emptyTested, _ := a.EmptyTest(Condition{Expr: test})
	return nilTested == ast.Unparen(e) || ast.Unparen(emptyTested) == ast.Unparen(e)
}

// WasSeenMade reports whether the way to a node has shown the map in a variable or field not to be nil: by a test of it
// or of an entry, or by a range over it. Like Guards, it does not ask whether the variable has been assigned since.
func (a *Analysis) WasSeenMade(m ast.Expr, at ast.Node) bool {
	same := func(other ast.Expr) bool { return a.VarOf(other) != nil && a.VarOf(other) == a.VarOf(m) }
	isEntry := func(e ast.Expr) bool {
		element, ok := ast.Unparen(e).(*ast.IndexExpr)
		return ok && same(element.X)
	}
	holdsEntry := func(e ast.Expr) bool {
		v := a.LocalOf(e)
		return isEntry(e) || v != nil && slices.ContainsFunc(a.Assignments(v), func(each index.Assignment) bool {
			return isEntry(each.Value)
		})
	}
	for parent, child := range a.Ancestors(at) {
		if loop, ok := parent.(*ast.RangeStmt); ok && child == loop.Body && same(loop.X) {
			return true
		}
	}
	return slices.ContainsFunc(a.Guards(at), func(c Condition) bool {
		if x, isNil := a.NilTest(c); x != nil {
			return !isNil && (same(x) || holdsEntry(x))
		}
		if x, isEmpty := a.EmptyTest(c); x != nil {
			return !isEmpty && same(x)
		}
		return c.Holds && holdsEntry(c.Expr)
	})
}
