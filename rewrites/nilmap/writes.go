package nilmap

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
	"github.com/fixlife/fixlife/internal/source"
)

// mapFields indexes by field the selectors of a package's non-test files that name a map.
func (c checker) mapFields(pkg *source.Package) map[*types.Var][]*ast.SelectorExpr {
	return index.Memo(c.Index, "map fields", pkg, func() map[*types.Var][]*ast.SelectorExpr {
		byField := map[*types.Var][]*ast.SelectorExpr{}
		for selector, selection := range pkg.Info.Selections {
			field, ok := selection.Obj().(*types.Var)
			if ok && isMap(field.Type()) && c.FileOf(selector) != nil && !c.FileOf(selector).Test {
				byField[field.Origin()] = append(byField[field.Origin()], selector)
			}
		}
		// Any fixed order will do, so that every run names the same write.
		for _, selectors := range byField {
			index.InSourceOrder(c.Index, selectors)
		}
		return byField
	})
}

// selectorsOf lists the places that name k's map through its field, in this package and in the field's own.
func (c checker) selectorsOf(k keep) []*ast.SelectorExpr {
	found := c.mapFields(c.File.Pkg)[k.mapField()]
	if id := c.Declaration(k.field); id != nil && k.field.Pkg() != c.File.Pkg.Types {
		found = slices.Concat(found, c.mapFields(c.FileOf(id).Pkg)[k.mapField()])
	}
	if k.inner == nil {
		return found
	}
	return slices.DeleteFunc(slices.Clone(found), func(selector *ast.SelectorExpr) bool {
		fields := append([]*types.Var{c.VarOf(selector.X)}, c.FieldsOf(selector)...)
		return fields[len(fields)-2] != k.field
	})
}

// unguardedWrite returns a place that adds an entry to k's map with nothing to rule out nil, or nil.
func (c checker) unguardedWrite(k keep) ast.Node {
	for _, selector := range c.selectorsOf(k) {
		if !c.canBeSameStruct(k, selector) {
			continue
		}
		if write := c.writeThrough(selector); write != nil && !c.WasSeenMade(k.value, selector) &&
			!c.isFilledFirst(k, selector) {
			return write
		}
	}
	return nil
}

// canBeSameStruct reports whether selector may name the field of the very struct that k fills.
func (c checker) canBeSameStruct(k keep, selector *ast.SelectorExpr) bool {
	switch root := c.localAtRoot(selector); {
	case root != nil && root == k.holder:
		return c.CanFollow(k.value, selector)
	case root != nil && root.Kind() == types.RecvVar:
		return !k.field.Exported() || isOwnField(root, k.field)
	case k.field.Exported(): // it is filled and written in many places that have nothing to do with each other
		return false
	default:
		definition, _ := c.Definition(root)
		_, builtThere := index.Unaddress(definition.Value).(*ast.CompositeLit)
		return !builtThere
	}
}

// isOwnField reports whether v is, or points to, the struct that declares field.
func isOwnField(v, field *types.Var) bool {
	fields := structOf(v.Type())
	return fields != nil && index.Some(fields.Fields(), func(own *types.Var) bool { return own.Origin() == field })
}

// writeThrough returns the place in selector's function that adds an entry to the map while it may be nil, or nil.
func (c checker) writeThrough(selector *ast.SelectorExpr) ast.Node {
	return index.Memo(c.Index, "write through", selector, func() ast.Node {
		if c.IsTarget(selector) || c.WasSeenMade(selector, selector) {
			return nil
		}
		for _, u := range c.UsesOf(selector, values.Query{}) {
			// A write through another field belongs to the keep that fills that one.
			other := c.VarOf(u.Value) != nil && c.VarOf(u.Value).IsField() && u.Value != selector
			if c.addsEntry(u) && !other && !c.WasSeenMade(selector, u.Site()) && !c.isGuardedOnTheWay(u) {
				return u.Site()
			}
		}
		return nil
	})
}

func (c checker) addsEntry(u values.Use) bool {
	switch node := u.Node.(type) {
	case *ast.IndexExpr:
		return u.Kind == values.Indexed && c.IsTarget(node)
	case *ast.CallExpr:
		return u.Kind == values.Lent && u.Steps == "" && library.AddsEntry(c.Callee(node)) &&
			(c.Receiver(node) == u.Value || c.Receiver(node) == nil && node.Args[0] == u.Value)
	}
	return false
}

// isGuardedOnTheWay reports whether the aliases and parameters that take a map to a write look after nil themselves.
func (c checker) isGuardedOnTheWay(u values.Use) bool {
	carriers := []ast.Expr{u.Value}
	for frame := u.Frame; frame != nil; frame = frame.Outer {
		carriers = append(append(carriers, c.Receiver(frame.Call)), frame.Call.Args...)
	}
	return slices.ContainsFunc(carriers, func(e ast.Expr) bool {
		v := c.LocalOf(e)
		return v != nil && isMap(v.Type()) && (!c.IsFixed(v) || c.WasSeenMade(e, e))
	})
}
