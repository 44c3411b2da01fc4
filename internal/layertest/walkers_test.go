package layertest

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"
)

// walkers finds the type switches that walk control flow. To follow paths through syntax, code must tell apart
// the statements that hold others and come back for those: so it has a case for several of them, and it recurses
// or has ast.Inspect recurse for it. A switch that only matches a shape does neither.
func walkers(pkg *packages.Package) (found []ast.Node) {
	info := pkg.TypesInfo
	bodies := functionsByName(pkg)
	for _, file := range pkg.Syntax {
		ast.PreorderStack(file, nil, func(n ast.Node, around []ast.Node) bool {
			if choice, ok := n.(*ast.TypeSwitchStmt); ok && compoundCases(info, choice) >= 2 &&
				slices.ContainsFunc(around, func(outer ast.Node) bool {
					return isInspection(info, outer) || recurses(info, bodies, outer)
				}) {
				found = append(found, choice)
			}
			return true
		})
	}
	return found
}

// compoundCases counts the clauses for statements that hold others.
func compoundCases(info *types.Info, choice *ast.TypeSwitchStmt) (count int) {
	for _, clause := range choice.Body.List {
		if slices.ContainsFunc(clause.(*ast.CaseClause).List, func(e ast.Expr) bool {
			return isNamed(info.TypeOf(e), "go/ast", "BlockStmt", "IfStmt", "ForStmt", "RangeStmt", "SwitchStmt",
				"TypeSwitchStmt", "SelectStmt", "CaseClause", "CommClause", "LabeledStmt")
		}) {
			count++
		}
	}
	return count
}

func isInspection(info *types.Info, n ast.Node) bool {
	if call, ok := n.(*ast.CallExpr); ok {
		if name, ok := call.Fun.(*ast.SelectorExpr); ok {
			fn, ok := info.Uses[name.Sel].(*types.Func)
			return ok && slices.Contains([]string{"go/ast.Inspect", "go/ast.PreorderStack"}, fn.FullName())
		}
	}
	return false
}

// functionsByName maps functions, and variables that are assigned a function literal, to their syntax.
func functionsByName(pkg *packages.Package) map[types.Object]ast.Node {
	bodies := map[types.Object]ast.Node{}
	for _, file := range pkg.Syntax {
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.FuncDecl:
				bodies[pkg.TypesInfo.Defs[n.Name]] = n
			case *ast.AssignStmt:
				for i, value := range n.Rhs {
					name, isName := n.Lhs[i].(*ast.Ident)
					if literal, ok := value.(*ast.FuncLit); ok && isName {
						bodies[pkg.TypesInfo.ObjectOf(name)] = literal
					}
				}
			}
		}
	}
	return bodies
}

// recurses reports whether n is a function that leads back to itself through the names that it uses.
func recurses(info *types.Info, bodies map[types.Object]ast.Node, n ast.Node) bool {
	switch n.(type) {
	case *ast.FuncDecl, *ast.FuncLit:
	default:
		return false
	}
	seen := map[ast.Node]bool{}
	for queue := []ast.Node{n}; len(queue) > 0; queue = queue[1:] {
		for inner := range ast.Preorder(queue[0]) {
			if id, ok := inner.(*ast.Ident); ok {
				if callee := bodies[info.Uses[id]]; callee != nil && !seen[callee] {
					seen[callee], queue = true, append(queue, callee)
				}
			}
		}
	}
	return seen[n]
}
