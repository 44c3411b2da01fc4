package control

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// A Condition is a test whose outcome is known at some place.
type Condition struct {
	Expr  ast.Expr
	Holds bool
	// Tag, if set, is that of a switch, and Expr one of its cases: the test is Tag == Expr.
	Tag ast.Expr
}

// Parts lists the simple conditions that follow from c. It splits a true && and a false ||, and drops negations.
func (c Condition) Parts() []Condition {
	if c.Expr == nil {
		return nil
	}
	if c.Tag != nil {
		return []Condition{c}
	}
	switch e := ast.Unparen(c.Expr).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return Condition{Expr: e.X, Holds: !c.Holds}.Parts()
		}
	case *ast.BinaryExpr:
		if e.Op == token.LAND && c.Holds || e.Op == token.LOR && !c.Holds {
			return append(Condition{Expr: e.X, Holds: c.Holds}.Parts(), Condition{Expr: e.Y, Holds: c.Holds}.Parts()...)
		}
	}
	return []Condition{{Expr: ast.Unparen(c.Expr), Holds: c.Holds}}
}

// Comparison returns the operands of a test with == or != or of a switch's case, and whether c says that they are equal.
// For any other condition it returns nil.
func (c Condition) Comparison() (x, y ast.Expr, equal bool) {
	if c.Tag != nil {
		return ast.Unparen(c.Tag), ast.Unparen(c.Expr), c.Holds
	}
	if test, ok := ast.Unparen(c.Expr).(*ast.BinaryExpr); ok && (test.Op == token.EQL || test.Op == token.NEQ) {
		return ast.Unparen(test.X), ast.Unparen(test.Y), (test.Op == token.EQL) == c.Holds
	}
	return nil, nil, false
}

// NilTest returns x if the condition compares x with nil, and whether it says that x is nil.
func (a *Analysis) NilTest(c Condition) (x ast.Expr, isNil bool) {
	switch x, y, equal := c.Comparison(); {
	case x == nil:
	case a.IsNil(y):
		return x, equal
	case a.IsNil(x):
		return y, equal
	}
	return nil, false
}

// Implies reports whether it follows from a condition that a local is nil, or that it is not. v may be nil.
func (a *Analysis) Implies(c Condition, v *types.Var, isNil bool) bool {
	return v != nil && slices.ContainsFunc(c.Parts(), func(part Condition) bool {
		x, says := a.NilTest(part)
		return x != nil && says == isNil && a.LocalOf(x) == v
	})
}

// Says reports whether it follows from a condition that a boolean local has the value. v may be nil.
func (a *Analysis) Says(c Condition, v *types.Var, value bool) bool {
	return v != nil && slices.ContainsFunc(c.Parts(), func(part Condition) bool {
		return part.Tag == nil && part.Holds == value && a.LocalOf(part.Expr) == v
	})
}

// Guards lists, nearest first, the simple conditions that were tested on every way to n inside its function.
// They say why n runs. They need not hold any more, as a variable may have been assigned since: see Facts.
func (a *Analysis) Guards(n ast.Node) []Condition { return a.guardsBelow(n, nil) }

// GuardsSince is Guards without those that have been tested on every way to an earlier node of the function too.
func (a *Analysis) GuardsSince(earlier, n ast.Node) []Condition {
	return a.guardsBelow(n, a.vertexOf(earlier))
}

// guardsBelow goes up the dominator tree until it comes to a dominator of other, which may be nil.
func (a *Analysis) guardsBelow(n ast.Node, other *vertex) []Condition {
	guards := a.operandGuards(n)
	for v := a.vertexOf(n); v != nil && !v.dominates(other); v = v.idom {
		if v.Taken.Expr != nil {
			guards = append(guards, v.Taken.Parts()...)
		}
	}
	return guards
}

// operandGuards lists what the left operands of the && and || around n have shown.
func (a *Analysis) operandGuards(n ast.Node) (guards []Condition) {
	for parent, child := range a.Ancestors(n) {
		if _, isExpr := parent.(ast.Expr); !isExpr {
			break
		}
		if logic, ok := parent.(*ast.BinaryExpr); ok && child == logic.Y &&
			(logic.Op == token.LAND || logic.Op == token.LOR) {
			guards = append(guards, Condition{Expr: logic.X, Holds: logic.Op == token.LAND}.Parts()...)
		}
	}
	return guards
}
