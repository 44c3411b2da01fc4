// Package walkers has code that a rule may not have, beside code that looks like it.
package walkers

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"
)

func positions(fset *token.FileSet, a, b ast.Node) {
	_ = a.End() <= b.Pos()                                        // noticed
	_ = cmp.Compare(a.Pos(), b.Pos())                             // noticed
	_ = int(a.Pos()) < int(b.Pos())                               // noticed
	_ = fset.Position(a.Pos()).Line > fset.Position(b.Pos()).Line // noticed
	_ = a.Pos() == b.Pos()
	_ = a.Pos() > token.NoPos
}

func listReturns(list []ast.Stmt) bool { return slices.ContainsFunc(list, returns) }

func returns(stmt ast.Stmt) bool {
	switch stmt := stmt.(type) { // noticed
	case *ast.BlockStmt:
		return listReturns(stmt.List)
	case *ast.IfStmt:
		return listReturns(stmt.Body.List)
	}
	return false
}

func closures(root ast.Node) {
	var visit func(ast.Node)
	visit = func(n ast.Node) {
		switch n := n.(type) { // noticed
		case *ast.ForStmt:
			visit(n.Body)
		case *ast.LabeledStmt:
			visit(n.Stmt)
		}
	}
	ast.Inspect(root, func(n ast.Node) bool {
		switch n.(type) { // noticed
		case *ast.IfStmt:
		case *ast.SelectStmt:
		}
		return true
	})
}

func body(loop ast.Stmt) *ast.BlockStmt {
	switch loop := loop.(type) {
	case *ast.ForStmt:
		return loop.Body
	case *ast.RangeStmt:
		return loop.Body
	}
	return nil
}

func operand(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return operand(e.X)
	case *ast.StarExpr:
		return operand(e.X)
	}
	return e
}
