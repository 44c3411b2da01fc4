package nilmap

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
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

func (k keep) describe(c checker) string {
	if k.inner != nil {
		return c.Text(k.value) + "." + k.inner.Name()
	}
	return c.Text(k.value)
}

func isMap(t types.Type) bool {
	_, ok := t.Underlying().(*types.Map)
	return ok
}

// structOf returns the struct that t is or points to, or nil.
func structOf(t types.Type) *types.Struct {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	s, _ := t.Underlying().(*types.Struct)
	return s
}

// keepsAt lists the keeps that a composite literal or an assignment makes.
func (c checker) keepsAt(n ast.Node) []keep {
	var found []keep
	switch n := n.(type) {
	case *ast.CompositeLit:
		for i := range n.Elts {
			if field, value := c.element(n, i); field != nil {
				found = append(found, c.keepsOf(keep{value: value, field: field}, n)...)
			}
		}
	case *ast.AssignStmt:
		for i, target := range n.Lhs {
			if field := c.VarOf(target); field != nil && field.IsField() && n.Tok == token.ASSIGN && len(n.Lhs) == len(n.Rhs) {
				found = append(found, c.keepsOf(keep{value: n.Rhs[i], field: field, target: target}, target)...)
			}
		}
	}
	return found
}

// element returns the field that a struct literal's element i sets, and its value.
func (c checker) element(literal *ast.CompositeLit, i int) (*types.Var, ast.Expr) {
	fields := structOf(c.TypeOf(literal))
	if fields == nil {
		return nil, nil
	}
	if pair, keyed := literal.Elts[i].(*ast.KeyValueExpr); keyed {
		return c.VarOf(pair.Key), pair.Value
	}
	if i >= fields.NumFields() {
		return nil, nil
	}
	return fields.Field(i).Origin(), literal.Elts[i]
}

func (c checker) keepsOf(k keep, place ast.Expr) []keep {
	var found []keep
	if fields := structOf(c.TypeOf(k.value)); isMap(k.field.Type()) {
		found = append(found, k)
	} else if v := c.LocalOf(index.Unaddress(k.value)); fields != nil && v != nil && structOf(k.field.Type()) != nil {
		for field := range fields.Fields() {
			if k.inner = field.Origin(); isMap(field.Type()) {
				found = append(found, k)
			}
		}
	}
	if len(found) == 0 || !c.isSupplied(index.Unaddress(k.value), maxHops) {
		return nil
	}
	for i := range found {
		found[i].holder = c.holderOf(place)
	}
	return found
}

// holderOf returns the local at the root of a target, or the one that a literal, or a literal around it, is assigned to.
func (c checker) holderOf(e ast.Expr) *types.Var {
	for {
		if root := c.Root(e); root != nil {
			return c.LocalOf(root)
		}
		switch parent := c.Parent(e).(type) {
		case *ast.UnaryExpr, *ast.KeyValueExpr, *ast.CompositeLit, *ast.ParenExpr:
			e = parent.(ast.Expr)
		default:
			return c.LocalOf(c.AssignedTo(e, 0))
		}
	}
}

// maxHops bounds the steps through locals, which may be assigned in a circle.
const maxHops = 6

// isSupplied reports whether the value of e is up to the function's caller.
func (c checker) isSupplied(e ast.Expr, hops int) bool {
	if hops == 0 {
		return false
	}
	switch e := c.unconvert(e).(type) {
	case *ast.SelectorExpr:
		field, base := c.VarOf(e), c.LocalOf(e.X)
		if base != nil && base.Kind() == types.RecvVar {
			return field != nil && field.Exported()
		}
		return field != nil && field.IsField() && c.isSupplied(e.X, hops)
	case *ast.StarExpr:
		return c.isSupplied(e.X, hops)
	case *ast.TypeAssertExpr:
		return c.isSupplied(e.X, hops)
	case *ast.IndexExpr:
		return (types.IsInterface(c.TypeOf(e)) && !isMap(c.TypeOf(e.X)) || c.isVariadic(e.X)) && c.isSupplied(e.X, hops)
	case *ast.Ident:
		v := c.LocalOf(e)
		if v == nil || v.Kind() == types.RecvVar {
			return false
		}
		if v.Kind() == types.ParamVar || c.takesOptions(v) {
			return true
		}
		if from := c.drawnFrom(v); from != nil {
			return c.isSupplied(from, hops-1)
		}
		reaching, _ := c.Reaching(v, e)
		return slices.ContainsFunc(reaching, func(a index.Assignment) bool { return a.Value != nil && c.isSupplied(a.Value, hops-1) })
	}
	return false
}

func (c checker) isVariadic(e ast.Expr) bool {
	field, ok := c.declarer(c.LocalOf(e)).(*ast.Field)
	if ok {
		_, ok = field.Type.(*ast.Ellipsis)
	}
	return ok
}

// declarer returns the node in which v's name is declared, or nil. v may be nil.
func (c checker) declarer(v *types.Var) ast.Node {
	if v == nil || c.Declaration(v) == nil {
		return nil
	}
	return c.Parent(c.Declaration(v))
}

// unconvert strips parentheses and conversions from e.
func (c checker) unconvert(e ast.Expr) ast.Expr {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && len(call.Args) == 1 && c.Info(call).Types[call.Fun].IsType() && !c.IsNil(call.Args[0]) {
		return c.unconvert(call.Args[0])
	}
	return ast.Unparen(e)
}

// drawnFrom returns x if v is the variable of a switch on x.(type), or of a range over a slice x of interfaces.
func (c checker) drawnFrom(v *types.Var) ast.Expr {
	switch parent := c.declarer(v).(type) {
	case *ast.AssignStmt:
		if assertion, ok := parent.Rhs[0].(*ast.TypeAssertExpr); ok && assertion.Type == nil {
			return assertion.X
		}
	case *ast.RangeStmt:
		if types.IsInterface(v.Type()) && !isMap(c.TypeOf(parent.X)) {
			return parent.X
		}
	}
	return nil
}

// takesOptions reports whether the local struct v is filled in by a loop over the caller's options.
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

// localAtRoot returns x for x.f[i].g if x is a local, and otherwise nil.
func (c checker) localAtRoot(e ast.Expr) *types.Var {
	if root := c.Root(e); root != nil {
		return c.LocalOf(root)
	}
	return nil
}
