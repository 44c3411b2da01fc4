package nilmap

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// testOf returns the comparison of the map e with nil, or of its length with 0, or nil.
func (c checker) testOf(e ast.Expr) ast.Expr {
	parent, ok := c.Parent(e).(ast.Expr)
	if !ok {
		return nil
	}
	if _, ok := parent.(*ast.ParenExpr); ok {
		return c.testOf(parent)
	}
	if x, _ := c.NilTest(control.Condition{Expr: parent}); x != nil {
		return parent
	}
	if outer, ok := c.Parent(parent).(ast.Expr); ok {
		if x, _ := c.emptyTest(control.Condition{Expr: outer}); x == e {
			return outer
		}
	}
	return nil
}

// fillsIn returns the statement "if e == nil { e = … }" that e is tested by, or nil.
func (c checker) fillsIn(e ast.Expr) *ast.IfStmt {
	test := c.testOf(e)
	stmt := index.Enclosing[*ast.IfStmt](c.Index, e)
	if test == nil || stmt == nil || !index.Contains(stmt.Cond, test) {
		return nil
	}
	assigns := index.Some(index.Own[*ast.AssignStmt](stmt), func(assign *ast.AssignStmt) bool {
		return slices.ContainsFunc(assign.Lhs, func(target ast.Expr) bool { return c.ObjectOf(target) == c.ObjectOf(e) })
	})
	if !assigns {
		return nil
	}
	return stmt
}

// isTestedBy reports whether the function that keeps the map looks at whether it is nil or empty.
func (c checker) isTestedBy(k keep) bool {
	var subjects []types.Object
	if k.inner != nil {
		subjects = append(subjects, k.inner)
	} else {
		subjects = append(subjects, c.ObjectOf(c.unconvert(k.value)), c.ObjectOf(c.Resolve(c.unconvert(k.value))))
	}
	decl := index.Enclosing[ast.Decl](c.Index, c.FuncOf(k.value).Body)
	tested := index.Memo(c.Index, "tested maps", decl, func() map[types.Object]bool {
		found := map[types.Object]bool{}
		for id := range index.All[*ast.Ident](decl) {
			if v := c.VarOf(id); v != nil && isMap(v.Type()) && c.testOf(c.Whole(id)) != nil {
				found[v] = true
			}
		}
		return found
	})
	return slices.ContainsFunc(subjects, func(subject types.Object) bool { return tested[subject] })
}

// nilHasMeaning reports whether code tells a nil field from an empty one, for more than filling it in.
func (c checker) nilHasMeaning(k keep) bool {
	return index.Memo(c.Index, "nil has meaning", c.subjectOf(k), func() bool {
		return slices.ContainsFunc(c.readsOf(k), func(e ast.Expr) bool { return c.comparesWithNil(e, maxHelpers) })
	})
}

// readsOf lists the places that may read the field that k fills. For a library's field, those are the ones that go through k's holder.
func (c checker) readsOf(k keep) []ast.Expr {
	var reads []ast.Expr
	for _, selector := range c.selectorsOf(k) {
		if root := c.localAtRoot(selector); c.Declaration(k.field) != nil || root != nil && root == k.holder {
			reads = append(reads, selector)
		}
	}
	if k.inner == nil && k.field.Exported() && c.Declaration(k.field) != nil {
		for _, use := range c.Uses(k.field) {
			reads = append(reads, c.Whole(use))
		}
	}
	return reads
}

// comparesWithNil follows the map e through an alias, a helper or a getter to a comparison with nil.
func (c checker) comparesWithNil(e ast.Expr, depth int) bool {
	if test := c.testOf(e); test != nil {
		x, _ := c.NilTest(control.Condition{Expr: test})
		return x != nil && c.fillsIn(e) == nil
	}
	if depth == 0 {
		return false
	}
	through := func(v *types.Var) bool {
		return v != nil && slices.ContainsFunc(c.Uses(v), func(use *ast.Ident) bool { return c.comparesWithNil(use, depth-1) })
	}
	switch parent := c.Parent(e).(type) {
	case *ast.AssignStmt:
		return through(c.LocalOf(c.AssignedTo(e, 0)))
	case *ast.CallExpr:
		helper, i := c.Called(parent), slices.Index(parent.Args, e)
		return helper != nil && i >= 0 && i < helper.Sig.Params().Len() && through(helper.Sig.Params().At(i))
	case *ast.ReturnStmt:
		return len(parent.Results) == 1 && slices.ContainsFunc(c.Callers(c.FuncOf(parent)).Calls, func(call *ast.CallExpr) bool {
			return c.comparesWithNil(call, depth-1)
		})
	}
	return false
}

// isFilledFirst reports whether the field gets a map between k and the write through selector.
func (c checker) isFilledFirst(k keep, selector *ast.SelectorExpr) bool {
	writer, keeper := c.DeclOf(selector), c.DeclOf(k.value)
	for _, f := range c.fillingsOf(k) {
		other, filling := f.selector, f.node
		_, conditional := filling.(*ast.IfStmt)
		switch filler := c.DeclOf(filling); {
		case filler == nil:
		case filler == keeper && c.Dominates(k.value, filling), filler == writer && filling.Pos() < selector.Pos() && (filler != keeper || filling.Pos() > k.value.Pos()):
			return true
		case filler == keeper:
			if conditional && k.holder != nil && c.localAtRoot(other) == k.holder && filling.Pos() > k.value.Pos() {
				return true
			}
		case c.calls(writer, filler) || c.calls(filler, writer) || c.calls(keeper, filler):
			return true
		case conditional && c.setsDefaults(filler, other, k):
			return true
		}
	}
	return false
}

// A filling gives a field a map: it is an assignment, or an if that makes one when the field is nil.
type filling struct {
	selector *ast.SelectorExpr
	node     ast.Node
}

func (c checker) fillingsOf(k keep) []filling {
	return index.Memo(c.Index, "map fillings", c.subjectOf(k), func() (found []filling) {
		for _, selector := range c.selectorsOf(k) {
			if stmt := c.fillsIn(selector); stmt != nil {
				found = append(found, filling{selector, stmt})
			} else if a, assigned := c.AssignmentAt(selector.Sel); assigned && c.isMadeFor(selector, a) {
				found = append(found, filling{selector, a.Node})
			}
		}
		return found
	})
}

// A subject is all that the questions about a keep's field depend on.
type subject struct {
	from                 *types.Package
	field, inner, holder *types.Var
}

func (c checker) subjectOf(k keep) subject {
	return subject{c.File.Pkg.Types, k.field, k.inner, k.holder}
}

// isMadeFor reports whether an assignment gives a field a map that its function made, as opposed to nil or one from the caller.
func (c checker) isMadeFor(target *ast.SelectorExpr, a index.Assignment) bool {
	if a.Value == nil {
		return true // its address goes to code that may fill it in
	}
	return !c.IsNil(a.Value) && !c.isSupplied(a.Value, maxHops) && c.fillingAround(target) == nil
}

// fillingAround returns the "if e == nil { e = … }" whose body assigns target, or nil.
func (c checker) fillingAround(target *ast.SelectorExpr) *ast.IfStmt {
	if stmt := index.Enclosing[*ast.IfStmt](c.Index, target); stmt != nil {
		for tested := range index.All[*ast.SelectorExpr](stmt.Cond) {
			if c.ObjectOf(tested) == c.ObjectOf(target) {
				return c.fillsIn(tested)
			}
		}
	}
	return nil
}

func (c checker) calls(caller, callee *index.Func) bool {
	return caller != nil && callee != nil && c.Mentions(caller.Body, callee.Obj)
}

// setsDefaults reports whether fn, which fills in the field at selector, is a step that comes between k and the
// writes: a method that adds no entry itself, or the constructor that applies k as an option.
func (c checker) setsDefaults(fn *index.Func, selector *ast.SelectorExpr, k keep) bool {
	root := c.localAtRoot(selector)
	if root == nil {
		return false
	}
	return index.IsParameter(root) && !c.writesIn(fn, k) || k.target != nil && c.takesOptions(root)
}

func (c checker) writesIn(fn *index.Func, k keep) bool {
	return slices.ContainsFunc(c.selectorsOf(k), func(selector *ast.SelectorExpr) bool {
		return c.DeclOf(selector) == fn && c.writeThrough(selector, maxHelpers) != nil
	})
}
