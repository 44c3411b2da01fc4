package index

import (
	"go/ast"
	"go/constant"
	"go/token"
	"slices"
)

// Statement returns the statement around n (or n itself) that stands directly
// in a block or clause, or nil if there is none inside the function.
func (x *Index) Statement(n ast.Node) ast.Stmt {
	for parent, child := range x.Ancestors(n) {
		if stmt, ok := child.(ast.Stmt); ok && holdsStatement(parent, stmt) {
			return stmt
		}
	}
	return nil
}

func holdsStatement(parent ast.Node, stmt ast.Stmt) bool {
	switch stmt.(type) {
	case *ast.CaseClause, *ast.CommClause:
		return false
	}
	list := Statements(parent)
	return len(list) > 0 && stmt.Pos() >= list[0].Pos()
}

// Statements returns the statements of a block or clause, and nil for any other node.
func Statements(n ast.Node) []ast.Stmt {
	switch n := n.(type) {
	case *ast.BlockStmt:
		return n.List
	case *ast.CaseClause:
		return n.Body
	case *ast.CommClause:
		return n.Body
	}
	return nil
}

// Siblings returns the statements before and after stmt in its block or clause.
func (x *Index) Siblings(stmt ast.Stmt) (before, after []ast.Stmt) {
	list := Statements(x.Parent(stmt))
	i, found := slices.BinarySearchFunc(list, stmt.Pos(), func(s ast.Stmt, pos token.Pos) int {
		return int(s.Pos() - pos)
	})
	if !found {
		return nil, nil
	}
	return list[:i], list[i+1:]
}

// CallStatement returns the call that stmt consists of, or nil.
func CallStatement(stmt ast.Stmt) *ast.CallExpr {
	if expr, ok := stmt.(*ast.ExprStmt); ok {
		call, _ := ast.Unparen(expr.X).(*ast.CallExpr)
		return call
	}
	return nil
}

// Target returns the loop, switch or select that a break or continue refers to, or nil.
func (x *Index) Target(branch *ast.BranchStmt) ast.Stmt {
	if branch.Tok != token.BREAK && branch.Tok != token.CONTINUE {
		return nil
	}
	for parent := range x.Ancestors(branch) {
		switch parent := parent.(type) {
		case *ast.LabeledStmt:
			if branch.Label != nil && parent.Label.Name == branch.Label.Name {
				return parent.Stmt
			}
		case *ast.ForStmt, *ast.RangeStmt:
			if branch.Label == nil {
				return parent.(ast.Stmt)
			}
		case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
			if branch.Label == nil && branch.Tok == token.BREAK {
				return parent.(ast.Stmt)
			}
		}
	}
	return nil
}

// LoopOf returns the innermost for or range statement around n in its own function, or nil.
func (x *Index) LoopOf(n ast.Node) ast.Stmt {
	for parent := range x.Ancestors(n) {
		switch parent := parent.(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			return parent.(ast.Stmt)
		case *ast.FuncLit:
			return nil
		}
	}
	return nil
}

// LoopBody returns the body of a for or range statement, and nil for any other node.
func LoopBody(n ast.Node) *ast.BlockStmt {
	switch loop := n.(type) {
	case *ast.ForStmt:
		return loop.Body
	case *ast.RangeStmt:
		return loop.Body
	}
	return nil
}

// Unconditional reports whether loop is a for statement whose condition cannot end it.
func (x *Index) Unconditional(loop ast.Node) bool {
	stmt, ok := loop.(*ast.ForStmt)
	if !ok || stmt.Cond == nil {
		return ok
	}
	value := x.Constant(stmt.Cond)
	return value != nil && value.Kind() == constant.Bool && constant.BoolVal(value)
}

// WaysOut lists the returns and jumps under n that leave loop.
func (x *Index) WaysOut(loop ast.Stmt, n ast.Node) []ast.Stmt {
	var ways []ast.Stmt
	for stmt := range Own[ast.Stmt](n) {
		switch stmt := stmt.(type) {
		case *ast.ReturnStmt:
			ways = append(ways, stmt)
		case *ast.BranchStmt:
			target := x.Target(stmt)
			switch {
			case stmt.Tok == token.GOTO:
				if label := x.ObjectOf(stmt.Label); label == nil || !DeclaredIn(label, loop) {
					ways = append(ways, stmt)
				}
			case target == nil:
			case target == loop && stmt.Tok == token.BREAK, !Contains(loop, target):
				ways = append(ways, stmt)
			}
		}
	}
	return ways
}

// Received returns the channel that a statement receives from, as in "<-ch" and
// "v, ok := <-ch", or nil. stmt may be nil, as it is for a default case.
func Received(stmt ast.Stmt) ast.Expr {
	var e ast.Expr
	switch stmt := stmt.(type) {
	case *ast.ExprStmt:
		e = stmt.X
	case *ast.AssignStmt:
		e = stmt.Rhs[0]
	}
	if receive, ok := ast.Unparen(e).(*ast.UnaryExpr); ok && receive.Op == token.ARROW {
		return ast.Unparen(receive.X)
	}
	return nil
}
