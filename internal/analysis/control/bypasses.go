package control

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// Bypasses lists the branches by which control, once past from, goes round a target that it could still have reached.
// Each is given by the simple conditions that lead to it and that the target is not under. A clause of a type
// switch is given by the switch's assertion. Both nodes lie in one function, and a loop's next pass does not count.
func (a *Analysis) Bypasses(from, target ast.Node) (bypasses [][]Condition) {
	leads, connected := map[Move]bool{}, false
	WalkBack(a, target, struct{}{}, func(none struct{}, m Move) (struct{}, bool) {
		leads[m], connected = true, connected || m.Runs(from)
		return none, !m.Runs(from) && (m.Enter == nil || !index.Contains(m.Enter, from) || !index.Contains(m.Enter, target))
	})
	if !connected {
		return nil
	}
	shared := a.Guards(target)
	Walk(a, from, struct{}{}, func(none struct{}, m Move) (struct{}, bool) {
		if m.Runs(target) || m.Runs(from) {
			return none, false
		}
		if !leads[m] {
			conditions := slices.Concat(m.Taken.Parts(), a.Guards(m.Place()), a.assertionsAround(m.Place()))
			bypasses = append(bypasses, slices.DeleteFunc(conditions, func(c Condition) bool { return slices.Contains(shared, c) }))
		}
		return none, leads[m]
	})
	return bypasses
}

// Place returns the code at which a move is made.
func (m Move) Place() ast.Node {
	switch {
	case m.Taken.Expr != nil:
		return m.Taken.Expr
	case m.Select != nil:
		return m.Select
	case m.Exhausted != nil:
		return m.Exhausted
	}
	return m.Assigner()
}

// assertionsAround lists the assertions of the type switches in whose clauses n lies.
func (a *Analysis) assertionsAround(n ast.Node) (found []Condition) {
	for parent, child := range a.Ancestors(n) {
		if stmt, ok := parent.(*ast.TypeSwitchStmt); ok && child == stmt.Body {
			for assertion := range index.Own[*ast.TypeAssertExpr](stmt.Assign) {
				found = append(found, Condition{Expr: assertion, Holds: true})
			}
		}
	}
	return found
}

// Outermost returns n if it lies directly in fn, and otherwise the function literal of fn that holds it, or nil.
func (a *Analysis) Outermost(fn *index.Func, n ast.Node) ast.Node {
	for home := a.FuncOf(n); home != fn; home = a.FuncOf(n) {
		if home == nil {
			return nil
		}
		n = home.Node
	}
	return n
}

// TestsIn lists all that the ifs and switches under root branch on, in function literals too.
func TestsIn(root ast.Node) (tests []ast.Expr) {
	for stmt := range index.All[ast.Stmt](root) {
		switch stmt := stmt.(type) {
		case *ast.IfStmt:
			tests = append(tests, stmt.Cond)
		case *ast.SwitchStmt:
			if stmt.Tag != nil {
				tests = append(tests, stmt.Tag)
			}
			for _, clause := range stmt.Body.List {
				tests = append(tests, clause.(*ast.CaseClause).List...)
			}
		case *ast.TypeSwitchStmt:
			for assertion := range index.Own[*ast.TypeAssertExpr](stmt.Assign) {
				tests = append(tests, assertion)
			}
		}
	}
	return tests
}
