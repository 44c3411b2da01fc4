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
	start, goal := a.vertexOf(from), a.vertexOf(target)
	if !start.isLive() || !goal.isLive() {
		return nil
	}
	leads, connected := map[*vertex]bool{}, false
	traverse(goal.preds, struct{}{}, predecessors, func(none struct{}, v *vertex) (struct{}, bool) {
		leads[v], connected = true, connected || v.Runs(from)
		nextPass := v.Enter != nil && index.Contains(v.Enter, from) && index.Contains(v.Enter, target)
		return none, !v.Runs(from) && !nextPass && v.component >= start.component
	})
	if !connected {
		return nil
	}
	shared := a.operandGuards(target)
	isShared := func(c Condition) bool { return slices.Contains(shared, c) }
	traverse(a.after(from), struct{}{}, successors, func(none struct{}, v *vertex) (struct{}, bool) {
		if v.Runs(target) || v.Runs(from) {
			return none, false
		}
		if !leads[v] {
			conditions := slices.Concat(v.Taken.Parts(), a.GuardsSince(target, v.Place()), a.assertionsAround(v.Place()))
			bypasses = append(bypasses, slices.DeleteFunc(conditions, isShared))
		}
		return none, leads[v]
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
