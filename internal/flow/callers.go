package flow

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/source"
)

// Uses lists the references to obj in the build's non-test files, in source order.
// For a local, or anything declared in a test, it lists those in its own file.
func (g *Graph) Uses(obj types.Object) []*ast.Ident {
	if home := g.indexAt(obj.Pos()); home.file != nil && (IsLocal(obj) || home.file.Test) {
		return home.usesOf(obj)
	}
	return Memo(g, "uses", obj, func() []*ast.Ident { return g.usesIn(g.search(obj, false).Files, obj) })
}

// TestUses lists the references to obj in the build's test files.
func (g *Graph) TestUses(obj types.Object) []*ast.Ident {
	tests := slices.DeleteFunc(g.search(obj, true).Files, func(f *source.File) bool { return !f.Test })
	return g.usesIn(tests, obj)
}

func (g *Graph) search(obj types.Object, tests bool) source.Matches {
	query := source.Search{Name: obj.Name(), Tests: tests}
	if home := g.indexAt(obj.Pos()).file; home != nil {
		query.Home = obj.Pkg()
	}
	if obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope() {
		query.Keep = func(f *ast.File) bool { return mayName(f, obj) }
	}
	return g.Program.Search(query)
}

// mayName reports whether a file can refer to a package's member. Names such as New are
// in most files, and one that the build leaves out has no types to tell them apart by.
func mayName(f *ast.File, member types.Object) bool {
	if f.Name.Name == member.Pkg().Name() {
		return true
	}
	return slices.ContainsFunc(f.Imports, func(spec *ast.ImportSpec) bool {
		local := member.Pkg().Name()
		if spec.Name != nil {
			local = spec.Name.Name
		}
		return strings.Trim(spec.Path.Value, "\"`") == member.Pkg().Path() && (local == "." || Some(All[*ast.SelectorExpr](f), func(e *ast.SelectorExpr) bool {
			qualifier, ok := e.X.(*ast.Ident)
			return ok && qualifier.Name == local && e.Sel.Name == member.Name()
		}))
	})
}

func (g *Graph) usesIn(files []*source.File, obj types.Object) []*ast.Ident {
	var uses []*ast.Ident
	for _, f := range files {
		uses = append(uses, g.indexAt(f.Syntax.Package).usesOf(obj)...)
	}
	return uses
}

// CallOf returns the call in which a reference is the function called, or nil if it is used as a value.
func (g *Graph) CallOf(reference ast.Expr) *ast.CallExpr {
	for parent, child := range g.Ancestors(reference) {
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

// Callers are the places that run a function, tests aside.
type Callers struct {
	Calls []*ast.CallExpr
	// Values are the places where it is used as a value, to be called who knows where.
	Values []ast.Expr
}

// Callers returns the direct callers of a declared function, or of a literal
// that is called at once or through a local.
func (g *Graph) Callers(fn *Func) Callers {
	return Memo(g, "callers", fn, func() (callers Callers) {
		var references []ast.Expr
		var uses []*ast.Ident
		if fn.Obj != nil {
			uses = g.Uses(fn.Obj)
		} else if literal := fn.Node.(*ast.FuncLit); g.LocalOf(g.AssignedTo(literal, 0)) != nil {
			uses = g.Uses(g.LocalOf(g.AssignedTo(literal, 0)))
		} else {
			references = append(references, literal)
		}
		for _, use := range uses {
			references = append(references, use)
		}
		for _, reference := range references {
			if call := g.CallOf(reference); call != nil {
				callers.Calls = append(callers.Calls, call)
			} else {
				callers.Values = append(callers.Values, reference)
			}
		}
		return callers
	})
}

// AllCallersSeen reports whether Callers(fn).Calls is every way that fn can run.
func (g *Graph) AllCallersSeen(fn *Func) bool {
	if len(g.Callers(fn).Values) > 0 {
		return false
	}
	if fn.Obj == nil {
		return true
	}
	visible := g.Program.Whole() || !fn.Obj.Exported() || fn.Obj.Pkg().Name() == "main"
	return visible && !g.IsAPI(fn.Obj) && len(g.search(fn.Obj, false).Outside) == 0 && g.Satisfies(fn.Obj) == ""
}

// IsAPI reports whether another module can refer to obj.
func (g *Graph) IsAPI(obj types.Object) bool {
	home := g.indexAt(obj.Pos()).file
	return obj.Exported() && (home == nil || !home.Test && home.Pkg.Importable())
}
