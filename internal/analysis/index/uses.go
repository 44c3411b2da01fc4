package index

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/source"
)

// Uses lists the references to obj in the build's non-test files, in source order.
// For a local, or anything declared in a test, it lists those in its own file.
func (x *Index) Uses(obj types.Object) []*ast.Ident {
	if isNone(obj) {
		return nil
	}
	return Memo(x, "uses", obj, func() []*ast.Ident {
		if home := x.indexAt(obj.Pos()); home.file != nil && (IsLocal(obj) || home.file.Test) {
			return home.usesOf(obj)
		}
		return x.UsesIn(x.Search(obj, false).Files, obj)
	})
}

// TestUses lists the references to obj in the build's test files.
func (x *Index) TestUses(obj types.Object) []*ast.Ident {
	tests := slices.DeleteFunc(x.Search(obj, true).Files, func(f *source.File) bool { return !f.Test })
	return x.UsesIn(tests, obj)
}

// IsNamedInTests reports whether a test file that can see obj has an identifier of its name. Unlike
// TestUses, it checks no types.
func (x *Index) IsNamedInTests(obj types.Object) (named bool) {
	query := x.queryFor(obj, true)
	mayRefer := query.Keep
	query.KeepOutside, query.Keep = nil, func(f *ast.File) bool {
		isTest := strings.HasSuffix(x.Program.FileSet().File(f.Package).Name(), "_test.go")
		named = named || isTest && (mayRefer == nil ||
			mayRefer(f)) && Some(All[*ast.Ident](f), func(id *ast.Ident) bool { return id.Name == obj.Name() })
		return false
	}
	x.Program.Search(query)
	return named
}

// Search finds the files that may refer to obj.
func (x *Index) Search(obj types.Object, tests bool) source.Matches {
	return x.Program.Search(x.queryFor(obj, tests))
}

func (x *Index) queryFor(obj types.Object, tests bool) source.Search {
	query := source.Search{Name: obj.Name(), Tests: tests}
	if home := x.indexAt(obj.Pos()).file; home != nil {
		query.Home = obj.Pkg()
	}
	if obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope() {
		query.Keep = func(f *ast.File) bool { return x.mayName(f, obj) }
	}
	if v, ok := obj.(*types.Var); ok && v.IsField() && !v.Embedded() {
		query.KeepOutside = func(f *ast.File) bool { return mayNameField(f, v.Name()) }
	}
	return query
}

// mayNameField reports whether a file selects a name, or has it as a key.
func mayNameField(f *ast.File, name string) bool {
	return Some(All[ast.Expr](f), func(e ast.Expr) bool {
		switch e := e.(type) {
		case *ast.SelectorExpr:
			return e.Sel.Name == name
		case *ast.KeyValueExpr:
			key, ok := e.Key.(*ast.Ident)
			return ok && key.Name == name
		}
		return false
	})
}

// mayName reports whether a file can refer to a package's member. Names such as New are
// in most files, and one that the build leaves out has no types to tell them apart by.
func (x *Index) mayName(f *ast.File, member types.Object) bool {
	if f.Name.Name == member.Pkg().Name() {
		return true
	}
	return slices.ContainsFunc(f.Imports, func(spec *ast.ImportSpec) bool {
		local := member.Pkg().Name()
		if spec.Name != nil {
			local = spec.Name.Name
		}
		return strings.Trim(spec.Path.Value, "\"`") == member.Pkg().Path() &&
			(local == "." || Some(InSyntax[*ast.SelectorExpr](x, f), func(e *ast.SelectorExpr) bool {
				qualifier, ok := e.X.(*ast.Ident)
				return ok && qualifier.Name == local && e.Sel.Name == member.Name()
			}))
	})
}

// UsesIn lists the references to obj in the files.
func (x *Index) UsesIn(files []*source.File, obj types.Object) []*ast.Ident {
	var uses []*ast.Ident
	for _, f := range files {
		uses = append(uses, x.indexAt(f.Syntax.Package).usesOf(obj)...)
	}
	return uses
}

// CallOf returns the call in which a reference is the function called, or nil if it is used as a value.
func (x *Index) CallOf(reference ast.Expr) *ast.CallExpr {
	for parent, child := range x.Ancestors(reference) {
		switch parent := parent.(type) {
		case *ast.ParenExpr:
		case *ast.SelectorExpr:
			if child != parent.Sel {
				return nil
			}
		case *ast.IndexExpr:
			if child != parent.X {
				return nil
			}
		case *ast.IndexListExpr:
		case *ast.CallExpr:
			if child == parent.Fun {
				return parent
			}
			return nil
		default:
			return nil
		}
	}
	return nil
}

// IsAPI reports whether another module can refer to obj.
func (x *Index) IsAPI(obj types.Object) bool {
	home := x.indexAt(obj.Pos()).file
	return obj.Exported() && (home == nil || !home.Test && home.Pkg.Importable())
}

// Unresolved returns an identifier of obj's name that errors in the files leave without a meaning, or nil.
// It may be one more use.
func (x *Index) Unresolved(files []*source.File, obj types.Object) *ast.Ident {
	for _, file := range files {
		unresolved := Memo(x, "unresolved", file, func() (found []*ast.Ident) {
			for id := range All[*ast.Ident](file.Syntax) {
				if _, declares := file.Pkg.Info.Defs[id]; !declares && file.Pkg.Info.Uses[id] == nil {
					found = append(found, id)
				}
			}
			return found
		})
		if i := slices.IndexFunc(unresolved, func(id *ast.Ident) bool { return id.Name == obj.Name() }); i >= 0 {
			return unresolved[i]
		}
	}
	return nil
}

// UsesKnown answers whether Uses lists every reference to obj outside tests.
func (x *Index) UsesKnown(obj types.Object) Answer {
	if x.IsAPI(obj) {
		return Undecided(nil, "other modules can use %s", obj.Name())
	}
	return x.ModuleUsesKnown(obj)
}

// ModuleUsesKnown is UsesKnown for the main modules alone.
func (x *Index) ModuleUsesKnown(obj types.Object) Answer {
	if IsLocal(obj) {
		return Proved()
	}
	return Memo(x, "uses known", obj, func() Answer {
		if !x.Program.Whole() && obj.Exported() && obj.Pkg() != nil && obj.Pkg().Name() != "main" {
			return Undecided(nil, "other packages can use %s, and this run sees one package", obj.Name())
		}
		matches := x.Search(obj, false)
		if len(matches.Outside) > 0 {
			return Undecided(nil, "%s may use %s, and this build leaves that file out",
				x.Program.FileName(matches.Outside[0]), obj.Name())
		}
		broken := slices.DeleteFunc(matches.Files, func(f *source.File) bool { return len(f.Pkg.Errors) == 0 })
		if id := x.Unresolved(broken, obj); id != nil {
			return Undecided(id, "errors hide whether %s is used", obj.Name())
		}
		return Proved()
	})
}
