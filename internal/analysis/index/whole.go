package index

import "go/ast"

// WholePath returns the whole of x.f[i].g for its x. A method's name is no part of it.
func (x *Index) WholePath(id *ast.Ident) ast.Expr {
	for e := x.Whole(id); ; e = x.Parent(e).(ast.Expr) {
		switch parent := x.Parent(e).(type) {
		case *ast.SelectorExpr:
			if x.VarOf(parent) == nil {
				return e
			}
		case *ast.IndexExpr:
			if parent.X != e {
				return e
			}
		case *ast.StarExpr, *ast.ParenExpr:
		default:
			return e
		}
	}
}
