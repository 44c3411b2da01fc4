package nilmap

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// These questions keep a finding quiet where the author has thought of nil. None of them licenses a fix.

// isTestedByKeeper reports whether the function that keeps the map looks at whether it is nil or empty.
func (c checker) isTestedByKeeper(k keep) bool {
	decl := index.Enclosing[ast.Decl](c.Index, c.FuncOf(k.value).Body)
	tested := index.Memo(c.Index, "tested maps", decl, func() map[*types.Var]bool {
		found := map[*types.Var]bool{}
		for id := range index.All[*ast.Ident](decl) {
			if v := c.VarOf(id); v != nil && isMap(v.Type()) && c.IsTestedForEmpty(c.Whole(id)) {
				found[v] = true
			}
		}
		return found
	})
	if k.inner != nil {
		return tested[k.inner]
	}
	value := c.uncopied(k.value)
	return tested[c.VarOf(value)] || tested[c.VarOf(c.uncopied(c.Resolve(value)))]
}

// A filling gives a field a map: it is an assignment, or the test in "if x.m == nil { x.m = … }".
type filling struct {
	selector    *ast.SelectorExpr
	conditional bool
}

// fillingAt returns the filling that a selector of a map is, if it is one.
func (c checker) fillingAt(selector *ast.SelectorExpr) (filling, bool) {
	if c.Replacement(selector) != nil {
		return filling{selector, true}, true
	}
	each, assigned := c.AssignmentAt(selector.Sel)
	if !assigned || each.Value == nil { // its address goes to code that may fill it in
		return filling{selector, false}, assigned
	}
	check := index.Enclosing[*ast.IfStmt](c.Index, selector)
	replaces := check != nil && index.Some(index.All[*ast.SelectorExpr](check.Cond), func(tested *ast.SelectorExpr) bool {
		return c.Replacement(tested) == each.Node
	})
	return filling{selector, false}, !replaces && !c.IsNil(each.Value) && !c.isSupplied(each.Value)
}

// isFilledFirst reports whether the field gets a map between k and the write through a selector.
func (c checker) isFilledFirst(k keep, write *ast.SelectorExpr) bool {
	writer, keeper := c.DeclOf(write), c.DeclOf(k.value)
	return slices.ContainsFunc(c.selectorsOf(k), func(selector *ast.SelectorExpr) bool {
		f, fills := c.fillingAt(selector)
		filler := c.DeclOf(selector)
		switch {
		case !fills || filler == nil:
			return false
		case filler == keeper:
			return c.Dominates(k.value, selector) || c.CanFollow(k.value, selector) &&
				(filler == writer && c.CanFollow(selector, write) ||
					f.conditional && k.holder != nil && c.localAtRoot(selector) == k.holder)
		case filler == writer && c.CanFollow(selector, write):
			return true
		}
		return c.calls(writer, filler) || c.calls(filler, writer) || c.calls(keeper, filler) ||
			f.conditional && c.setsDefaults(f, k)
	})
}

func (c checker) calls(caller, callee *index.Func) bool {
	return caller != nil && callee != nil && c.Mentions(caller.Body, callee.Obj)
}

// setsDefaults reports whether a filling is in a step that comes between k and the writes:
// a method that adds no entry itself, or the constructor that applies k as an option.
func (c checker) setsDefaults(f filling, k keep) bool {
	root := c.localAtRoot(f.selector)
	if root == nil || !index.IsParameter(root) {
		return root != nil && k.target != nil && c.takesOptions(root)
	}
	return !slices.ContainsFunc(c.selectorsOf(k), func(selector *ast.SelectorExpr) bool {
		return c.DeclOf(selector) == c.DeclOf(f.selector) &&
			slices.ContainsFunc(c.UsesOf(selector, values.Query{}), c.addsEntry)
	})
}

// isLookedAfter reports whether the map that steps lead to from a local is tested, set or
// written before a use of the local.
func (c checker) isLookedAfter(use *ast.Ident, steps index.Steps) bool {
	v := c.LocalOf(use)
	if v == nil || steps == "" && !isMap(v.Type()) {
		return false
	}
	type subject struct {
		v     *types.Var
		steps index.Steps
	}
	telling := index.Memo(c.Index, "looks after a map", subject{v, steps}, func() []*ast.Ident {
		return slices.DeleteFunc(slices.Clone(c.Uses(v)), func(other *ast.Ident) bool {
			return !c.looksAfter(other, steps)
		})
	})
	return slices.ContainsFunc(telling, func(other *ast.Ident) bool {
		if _, writes := c.Parent(other).(*ast.IndexExpr); writes {
			return c.Dominates(other, use)
		}
		return other != use && c.CanFollow(other, use)
	})
}

// looksAfter reports whether one use of a local tests or writes the map, or sets a field on the way to it, at any depth.
func (c checker) looksAfter(use *ast.Ident, steps index.Steps) bool {
	if steps == "" {
		element, indexed := c.Parent(use).(*ast.IndexExpr)
		return c.IsTestedForEmpty(use) || indexed && c.IsTarget(element)
	}
	return c.TouchesPath(use, steps, func(e ast.Expr) bool {
		return c.IsTarget(e) || isMap(c.TypeOf(e)) && c.IsTestedForEmpty(e)
	})
}
