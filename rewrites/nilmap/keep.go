package nilmap

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A keep puts a caller's map in a field.
type keep struct {
	// value is the map, or a struct that has it as its field inner.
	value ast.Expr
	inner *types.Var
	field *types.Var
	// target is x.field where the keep is an assignment, and nil where it is part of a composite literal.
	target ast.Expr
	// holder is the local that leads to the field afterwards, or nil.
	holder *types.Var
}

// mapField returns the field that is the map itself.
func (k keep) mapField() *types.Var {
	if k.inner != nil {
		return k.inner
	}
	return k.field
}

// steps lead from the value to the map.
func (k keep) steps() index.Steps {
	if k.inner != nil {
		return index.StepsOf(k.inner)
	}
	return ""
}

func isMap(t types.Type) bool {
	_, ok := t.Underlying().(*types.Map)
	return ok
}

// structOf returns the struct that t is or points to, or nil.
func structOf(t types.Type) *types.Struct {
	fields, _ := index.Deref(t).Underlying().(*types.Struct)
	return fields
}

// keepsAt lists the keeps that a composite literal or an assignment makes.
func (c checker) keepsAt(n ast.Node) (found []keep) {
	switch n := n.(type) {
	case *ast.CompositeLit:
		for _, element := range n.Elts {
			if field, value := c.FieldSet(n, element); field != nil {
				found = append(found, c.keepsOf(keep{value: value, field: field}, n)...)
			}
		}
	case *ast.AssignStmt:
		for i, target := range n.Lhs {
			if field := c.VarOf(target); field != nil && field.IsField() &&
				n.Tok == token.ASSIGN && len(n.Lhs) == len(n.Rhs) {
				found = append(found, c.keepsOf(keep{value: n.Rhs[i], field: field, target: target}, target)...)
			}
		}
	}
	return found
}

func (c checker) keepsOf(k keep, place ast.Expr) (found []keep) {
	if fields := structOf(c.TypeOf(k.value)); isMap(k.field.Type()) {
		found = append(found, k)
	} else if fields != nil && c.LocalOf(index.Unaddress(k.value)) != nil && structOf(k.field.Type()) != nil {
		for field := range fields.Fields() {
			if k.inner = field.Origin(); isMap(field.Type()) {
				found = append(found, k)
			}
		}
	}
	if len(found) == 0 || !c.isSupplied(k.value) {
		return nil
	}
	for i := range found {
		found[i].holder = c.holderOf(place)
	}
	return found
}

// holderOf returns the local at the root of a target, or the one that a literal, or a literal around it, is assigned to.
func (c checker) holderOf(e ast.Expr) *types.Var {
	for c.Root(e) == nil {
		switch parent := c.Parent(e).(type) {
		case *ast.UnaryExpr, *ast.KeyValueExpr, *ast.CompositeLit, *ast.ParenExpr:
			e = parent.(ast.Expr)
		default:
			return c.LocalOf(c.AssignedTo(e, 0))
		}
	}
	return c.localAtRoot(e)
}

// localAtRoot returns x for x.f[i].g if x is a local, and otherwise nil.
func (c checker) localAtRoot(e ast.Expr) *types.Var {
	if root := c.Root(e); root != nil {
		return c.LocalOf(root)
	}
	return nil
}

// uncopied strips from e the conversions and clones, which give nil for nil.
func (c checker) uncopied(e ast.Expr) ast.Expr {
	if original := library.Cloned(c.Index, c.Unconvert(e)); original != nil {
		return c.uncopied(original)
	}
	return c.Unconvert(e)
}

// isSupplied reports whether the value of e is up to the function's caller.
// It follows locals alone, since following a field would search the module for its stores.
func (c checker) isSupplied(e ast.Expr) bool {
	e = c.uncopied(e)
	root, v := c.Root(e), c.localAtRoot(e)
	switch {
	case v == nil:
		return false
	case index.Some(index.All[*ast.IndexExpr](e), func(element *ast.IndexExpr) bool {
		return c.Info(e).Types[element].IsValue() && !c.isArguments(element.X)
	}):
		return false
	case v.Kind() == types.RecvVar: // its own state is not a caller's
		field, _ := c.Parent(root).(*ast.SelectorExpr)
		return field != nil && field.Sel.IsExported()
	case v.Kind() == types.ParamVar || c.takesOptions(v):
		return true
	}
	return index.Fixpoint(c.Index, "is supplied", root, false, func() bool {
		sources := c.OriginsWithin(values.Value{Expr: root}, func(values.Edge) bool { return false })
		return slices.ContainsFunc(sources, func(source values.Edge) bool {
			from := source.From
			return source.Kind == values.Assigned &&
				(from.Steps == "" || c.isArguments(from.Expr)) && c.isSupplied(from.Expr)
		})
	})
}

// isArguments reports whether the elements of e are arguments of their own: it is variadic, or a slice of interfaces.
func (c checker) isArguments(e ast.Expr) bool {
	list, ok := c.TypeOf(e).Underlying().(*types.Slice)
	if !ok || types.IsInterface(list.Elem()) {
		return ok
	}
	fn := c.Owner(c.LocalOf(e))
	return fn != nil && fn.Sig.Variadic() && fn.ParamIndex(c.LocalOf(e)) == fn.Sig.Params().Len()-1
}

// takesOptions reports whether the local struct v is filled in by a loop over the caller's options:
//
//	for _, option := range options { option(&v) }
func (c checker) takesOptions(v *types.Var) bool {
	return structOf(v.Type()) != nil && slices.ContainsFunc(c.Uses(v), func(use *ast.Ident) bool {
		loop, ok := c.LoopOf(use).(*ast.RangeStmt)
		call := index.Enclosing[*ast.CallExpr](c.Index, use)
		if !ok || call == nil || len(call.Args) != 1 || index.Unaddress(call.Args[0]) != use {
			return false
		}
		options, option := c.LocalOf(loop.X), c.LocalOf(loop.Value)
		return options != nil && index.IsParameter(options) && option != nil && c.Mentions(call.Fun, option)
	})
}
