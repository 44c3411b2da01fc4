package flow

import (
	"go/ast"
	"go/token"
)

// A Condition is a boolean expression whose value is known at some place.
type Condition struct {
	Expr  ast.Expr
	Holds bool
}

// Conditions lists what was tested on the way to n inside its function: by the
// ifs and switches around it, and by earlier ifs that leave. It splits a true &&
// and a false || into their parts, and drops negations. It does not know whether a
// variable was assigned after its test.
func (g *Graph) Conditions(n ast.Node) []Condition {
	var known []Condition
	for parent, child := range g.Ancestors(n) {
		switch parent := parent.(type) {
		case *ast.FuncLit:
			return known
		case *ast.IfStmt:
			if child == parent.Body || child == parent.Else {
				known = assume(known, parent.Cond, child == parent.Body)
			}
		case *ast.ForStmt:
			if child == parent.Body && parent.Cond != nil {
				known = assume(known, parent.Cond, true)
			}
		case *ast.CaseClause:
			known = g.assumeCase(known, parent)
		}
		if stmt, ok := child.(ast.Stmt); ok && holdsStatement(parent, stmt) {
			before, _ := g.Siblings(stmt)
			for _, earlier := range before {
				known = g.assumePassed(known, earlier)
			}
		}
	}
	return known
}

func assume(known []Condition, e ast.Expr, holds bool) []Condition {
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return assume(known, e.X, !holds)
		}
	case *ast.BinaryExpr:
		if e.Op == token.LAND && holds || e.Op == token.LOR && !holds {
			return assume(assume(known, e.X, holds), e.Y, holds)
		}
	}
	return append(known, Condition{ast.Unparen(e), holds})
}

// assumeCase adds what holds inside a clause of a switch with no tag.
func (g *Graph) assumeCase(known []Condition, clause *ast.CaseClause) []Condition {
	stmt, ok := g.Parent(g.Parent(clause)).(*ast.SwitchStmt)
	if !ok || stmt.Tag != nil {
		return known
	}
	if len(clause.List) == 1 {
		known = assume(known, clause.List[0], true)
	}
	for _, other := range stmt.Body.List {
		if other != clause && (other.Pos() < clause.Pos() || clause.List == nil) {
			for _, test := range other.(*ast.CaseClause).List {
				known = assume(known, test, false)
			}
		}
	}
	return known
}

// assumePassed adds what holds once control has come out of the end of stmt.
func (g *Graph) assumePassed(known []Condition, stmt ast.Stmt) []Condition {
	switch stmt := stmt.(type) {
	case *ast.IfStmt:
		if g.Leaves(stmt.Body.List) {
			return g.assumePassed(assume(known, stmt.Cond, false), stmt.Else)
		}
		if stmt.Else != nil && g.Leaves([]ast.Stmt{stmt.Else}) {
			return assume(known, stmt.Cond, true)
		}
	case *ast.SwitchStmt:
		for _, clause := range stmt.Body.List {
			clause := clause.(*ast.CaseClause)
			if stmt.Tag != nil || !g.Leaves(clause.Body) || Some(Own[*ast.BranchStmt](clause), func(b *ast.BranchStmt) bool { return g.Target(b) == stmt }) {
				break
			}
			for _, test := range clause.List {
				known = assume(known, test, false)
			}
		}
	}
	return known
}

// NilTest returns x if the condition compares x with nil, and whether it says that x is nil.
func (g *Graph) NilTest(c Condition) (x ast.Expr, isNil bool) {
	comparison, ok := ast.Unparen(c.Expr).(*ast.BinaryExpr)
	if !ok || comparison.Op != token.EQL && comparison.Op != token.NEQ {
		return nil, false
	}
	isNil = (comparison.Op == token.EQL) == c.Holds
	switch {
	case g.IsNil(comparison.Y):
		return ast.Unparen(comparison.X), isNil
	case g.IsNil(comparison.X):
		return ast.Unparen(comparison.Y), isNil
	}
	return nil, false
}
