package ast

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/source"
)

// A package's scope holds only the names of this build. Its tests and its files for other
// platforms share that scope, and have no types here, so they are judged by their syntax.

// isGlobal reports whether some file of f's package declares name at the top level.
func (c *Change) isGlobal(f *source.File, name string) bool {
	return slices.ContainsFunc(c.prog.InAnyBuild(f.Pkg, name), func(other *ast.File) bool {
		return declares(other, name)
	})
}

// isImported reports whether some file of f's package may import a package under name.
func (c *Change) isImported(f *source.File, name string) bool {
	return slices.ContainsFunc(c.prog.InAnyBuild(f.Pkg, name), func(other *ast.File) bool {
		return slices.ContainsFunc(other.Imports, func(spec *ast.ImportSpec) bool {
			if spec.Name != nil {
				return spec.Name.Name == name
			}
			return strings.Contains(path.Base(index.Unversioned(strings.Trim(spec.Path.Value, "\"`"))), name)
		})
	})
}

func declares(f *ast.File, name string) bool {
	isName := func(id *ast.Ident) bool { return id.Name == name }
	for _, decl := range f.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil && isName(decl.Name) {
				return true
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if spec, ok := spec.(*ast.TypeSpec); ok && isName(spec.Name) {
					return true
				}
				if spec, ok := spec.(*ast.ValueSpec); ok && slices.ContainsFunc(spec.Names, isName) {
					return true
				}
			}
		}
	}
	return false
}

// FreshGlobal returns the first of the names, or else a numbered one, that can be declared at the top level
// of the package in every build, and that nothing hides at the places where it is to be used.
func (c *Change) FreshGlobal(usedAt []token.Pos, names ...string) string {
	f := c.prog.FileAt(usedAt[0])
	return c.Reserve(func(name string) bool {
		return !c.isGlobal(f, name) && !c.isImported(f, name) &&
			!slices.ContainsFunc(c.imports, func(use importUse) bool { return use.name == name }) &&
			!slices.ContainsFunc(usedAt, func(pos token.Pos) bool { return Lookup(c.prog.FileAt(pos), pos, name) != nil })
	}, names...)
}

// FreshMember returns the first of the names, or else a numbered one, that a type of the module can take for a
// new field or method in every build. The change is refused if other builds have a declaration of their own.
func (c *Change) FreshMember(owner *types.Named, names ...string) string {
	obj := owner.Obj()
	pkg := c.prog.FileAt(obj.Pos()).Pkg
	declarations, embedded := 0, false
	for _, f := range c.prog.InAnyBuild(pkg, obj.Name()) {
		if declares(f, obj.Name()) {
			declarations++
		}
		embedded = embedded || embeds(f, obj.Name())
	}
	if declarations > 1 && !index.IsLocal(obj) {
		c.Refuse(fmt.Sprintf("the fix adds to the type %s, which other builds declare in another file; change each by hand",
			obj.Name()))
	}
	return c.Reserve(func(name string) bool {
		member, indexes, _ := types.LookupFieldOrMethod(owner, true, obj.Pkg(), name)
		return member == nil && indexes == nil &&
			!slices.ContainsFunc(c.prog.InAnyBuild(pkg, name), func(f *ast.File) bool {
				// In a type that embeds the owner, the new member could hide another or make it ambiguous.
				return hasMethod(f, obj.Name(), name) || embedded && selects(f, name)
			})
	}, names...)
}

// hasMethod reports whether f declares a method on the named type, or in an interface that it would come to satisfy.
func hasMethod(f *ast.File, typeName, method string) bool {
	return index.Some(index.All[ast.Node](f), func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			return n.Name.Name == method && n.Recv.NumFields() > 0 && baseName(n.Recv.List[0].Type) == typeName
		case *ast.InterfaceType:
			return slices.ContainsFunc(n.Methods.List, func(m *ast.Field) bool {
				return m.Names != nil && m.Names[0].Name == method
			})
		}
		return false
	})
}

func embeds(f *ast.File, typeName string) bool {
	return index.Some(index.All[*ast.StructType](f), func(s *ast.StructType) bool {
		return slices.ContainsFunc(s.Fields.List, func(m *ast.Field) bool {
			return m.Names == nil && baseName(m.Type) == typeName
		})
	})
}

func selects(f *ast.File, name string) bool {
	return index.Some(index.All[*ast.SelectorExpr](f), func(e *ast.SelectorExpr) bool { return e.Sel.Name == name })
}

// baseName returns "T" for T, *T and *T[K].
func baseName(t ast.Expr) string {
	for id := range index.All[*ast.Ident](t) {
		return id.Name
	}
	return ""
}
