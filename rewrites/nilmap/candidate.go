package nilmap

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

// candidate holds for a file in which a function puts one of its variables, or a part of one, in a field.
// Words cannot tell: a map may have any type name, and the write may be in another file.
func candidate(text []byte, _ rule.Options) bool {
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	return err != nil || slices.ContainsFunc(file.Decls, func(decl ast.Decl) bool {
		variables := map[string]bool{}
		isVariable := func(e ast.Expr) bool { return variables[rootName(e)] }
		return index.Some(index.All[ast.Node](decl), func(n ast.Node) bool {
			var declared []*ast.Ident
			switch n := n.(type) {
			case *ast.CompositeLit:
				return slices.ContainsFunc(n.Elts, isVariable)
			case *ast.AssignStmt:
				for i, target := range n.Lhs {
					if _, isField := ast.Unparen(target).(*ast.SelectorExpr); isField &&
						i < len(n.Rhs) && isVariable(n.Rhs[i]) {
						return true
					}
					if id, ok := target.(*ast.Ident); ok {
						declared = append(declared, id)
					}
				}
			case *ast.RangeStmt:
				variables[rootName(n.Value)] = n.Value != nil
			case *ast.ValueSpec:
				declared = n.Names
			case *ast.Field:
				if !isNoMap(n.Type) {
					declared = n.Names
				}
			}
			for _, id := range declared {
				variables[id.Name] = true
			}
			return false
		})
	})
}

// rootName returns the name that a value is selected, asserted or converted from, or "".
func rootName(e ast.Expr) string {
	switch e := index.Unaddress(e).(type) {
	case *ast.Ident:
		return e.Name
	case *ast.KeyValueExpr:
		return rootName(e.Value)
	case *ast.SelectorExpr:
		return rootName(e.X)
	case *ast.StarExpr:
		return rootName(e.X)
	case *ast.IndexExpr:
		return rootName(e.X)
	case *ast.TypeAssertExpr:
		return rootName(e.X)
	case *ast.CallExpr:
		if len(e.Args) == 1 {
			return rootName(e.Args[0])
		}
	}
	return ""
}

// isNoMap reports whether a type, as written, can lead to no map.
func isNoMap(t ast.Expr) bool {
	switch t := t.(type) {
	case *ast.FuncType, *ast.ChanType:
		return true
	case *ast.Ident:
		return slices.Contains([]string{"string", "bool", "int", "int32", "int64", "uint64", "float64", "error"}, t.Name)
	}
	return false
}
