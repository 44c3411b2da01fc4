package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/fixlife/fixlife/internal/source"
)

// followsFromCgo reports whether an error lies in a statement or declaration that uses a name
// from C, or a type built on one. Only a C compiler could give those their types.
func followsFromCgo(pkg *source.Package, err source.Error) bool {
	i := slices.IndexFunc(pkg.Files, func(f *source.File) bool { return f.Path == err.Position.Filename })
	if i < 0 {
		return false
	}
	file := pkg.Files[i].Syntax
	pos := file.FileStart + token.Pos(err.Position.Offset)
	path, _ := astutil.PathEnclosingInterval(file, pos, pos+1)
	if isUndefined(pkg.Info, path) {
		return false
	}
	for _, n := range path {
		switch n.(type) {
		case ast.Stmt, ast.Spec, ast.Decl:
			return usesCTypes(pkg.Info, n)
		}
	}
	return false
}

// isUndefined reports whether a path starts at a name that should be in scope, or in a Go package, and is not.
func isUndefined(info *types.Info, path []ast.Node) bool {
	id, ok := path[0].(*ast.Ident)
	if !ok || info.ObjectOf(id) != nil {
		return false
	}
	switch parent := path[1].(type) {
	case *ast.SelectorExpr:
		if parent.Sel == id {
			qualifier, _ := parent.X.(*ast.Ident)
			imported, ok := info.Uses[qualifier].(*types.PkgName)
			return ok && imported.Imported().Path() != "C"
		}
	case *ast.KeyValueExpr:
		return parent.Key != id
	}
	return true
}

func usesCTypes(info *types.Info, root ast.Node) (found bool) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.BlockStmt:
			return false
		case *ast.Ident:
			switch obj := info.Uses[n].(type) {
			case nil, *types.Builtin, *types.Label:
			case *types.PkgName:
				found = found || obj.Imported().Path() == "C"
			default:
				found = found || restsOnInvalid(obj.Type(), map[types.Type]bool{})
			}
		}
		return !found
	})
	return found
}

// restsOnInvalid does not look into structs and interfaces, whose members are reached by their own names.
func restsOnInvalid(t types.Type, seen map[types.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() == types.Invalid
	case *types.Array:
		return t.Len() < 0 || restsOnInvalid(t.Elem(), seen)
	case *types.Map:
		return restsOnInvalid(t.Key(), seen) || restsOnInvalid(t.Elem(), seen)
	case interface{ Elem() types.Type }:
		return restsOnInvalid(t.Elem(), seen)
	case *types.Signature:
		variables := slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables())
		return slices.ContainsFunc(variables, func(v *types.Var) bool { return restsOnInvalid(v.Type(), seen) })
	}
	return false
}
