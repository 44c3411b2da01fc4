package cacheonsuccess

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// sources returns the values, and every expression that reaches them through locals and their fields.
// It does not look behind a call that can fail.
func (c checker) sources(values []ast.Expr) []ast.Expr {
	var found []ast.Expr
	seen := map[ast.Expr]bool{}
	for queue := slices.Clone(values); len(queue) > 0; queue = queue[1:] {
		source := queue[0]
		if found = append(found, source); c.isFallible(source) && !c.isPureCall(source) {
			continue
		}
		for id := range index.All[*ast.Ident](source) {
			v := c.LocalOf(id)
			if v == nil || v.Kind() == types.RecvVar {
				continue
			}
			reaching, _ := c.Reaching(v, id)
			for _, a := range slices.Concat(reaching, c.fieldAssignments(v, id)) {
				if a.Value != nil && !seen[a.Value] {
					queue, seen[a.Value] = append(queue, a.Value), true
				}
			}
		}
	}
	return found
}

// fieldAssignments lists the assignments to fields of the local v that come before a node.
func (c checker) fieldAssignments(v *types.Var, before ast.Node) []index.Assignment {
	var found []index.Assignment
	for _, use := range c.Uses(v) {
		if selector, ok := c.Parent(use).(*ast.SelectorExpr); ok && use.Pos() < before.Pos() && !index.IsParameter(v) {
			if a, ok := c.AssignmentAt(selector.Sel); ok {
				found = append(found, a)
			}
		}
	}
	return found
}

// initialiser returns the value in the declaration of the local e, if it never gets another. Unlike
// a later assignment, that value cannot mention e, so following it always ends.
func (c checker) initialiser(e ast.Expr) (value ast.Expr, result int) {
	v := c.LocalOf(e)
	if definition, ok := c.Definition(v); ok && index.DeclaredIn(v, definition.Node) {
		return definition.Value, definition.Result
	}
	return nil, 0
}

func (c checker) isFallible(e ast.Expr) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok && slices.ContainsFunc(c.Results(call), index.IsError) && !c.buildsError(call) && !c.Info(call).Types[call.Fun].IsType()
}

func (c checker) isPureCall(e ast.Expr) bool {
	callee := c.Callee(ast.Unparen(e).(*ast.CallExpr))
	return callee != nil && isPure(callee)
}

// isLookedUp reports whether the values come from a lookup, and not just from what their function was given.
func (c checker) isLookedUp(values []ast.Expr) bool {
	return slices.ContainsFunc(c.sources(values), func(e ast.Expr) bool { return c.isFallible(e) && !c.isPureCall(e) })
}

// parametersIn lists fn's parameters that the values are made of.
func (c checker) parametersIn(values []ast.Expr, fn *index.Func) []*types.Var {
	sources := c.sources(values)
	return slices.DeleteFunc(slices.Collect(fn.Sig.Params().Variables()), func(v *types.Var) bool {
		return !slices.ContainsFunc(sources, func(e ast.Expr) bool { return c.Mentions(e, v) })
	})
}

func isTimeType(t types.Type) bool {
	return index.TypeName(t) == "time.Time" || index.TypeName(t) == "time.Duration"
}

// allConstant reports whether the values are the same on every call, apart from their times.
func (c checker) allConstant(values []ast.Expr) bool {
	return !slices.ContainsFunc(values, func(e ast.Expr) bool { return !c.isConstant(e) }) &&
		(len(values) == 0 || slices.ContainsFunc(values, func(e ast.Expr) bool { return !isTimeType(c.TypeOf(e)) }))
}

func (c checker) isConstant(e ast.Expr) bool {
	if c.Constant(e) != nil || c.IsNil(e) || isTimeType(c.TypeOf(e)) {
		return true
	}
	if value, result := c.initialiser(e); value != nil {
		return result == 0 && c.isConstant(value)
	}
	switch e := index.Unaddress(e).(type) {
	case *ast.CompositeLit:
		return !slices.ContainsFunc(e.Elts, func(element ast.Expr) bool { return !c.isConstant(element) })
	case *ast.KeyValueExpr:
		return c.isConstant(e.Value)
	case *ast.CallExpr:
		converts := c.Info(e).Types[e.Fun].IsType() && c.allConstant(e.Args)
		return converts || c.buildsError(e) || c.CallTo(e, "new", "make") != nil
	default:
		v := c.VarOf(e)
		return v != nil && !index.IsLocal(v) && !v.IsField() || c.isZero(e)
	}
}

// isZero reports whether e is a local that is declared with no value and never given one.
func (c checker) isZero(e ast.Expr) bool {
	v := c.LocalOf(e)
	if v == nil || index.IsParameter(v) || len(c.Assignments(v)) != 1 {
		return false
	}
	_, declared := c.Assignments(v)[0].Node.(*ast.ValueSpec)
	return declared && c.Assignments(v)[0].Value == nil
}

// keepsError reports whether the store keeps l's error itself.
func (c checker) keepsError(store *access, l *lookup) bool {
	return c.rootOf(l.err) != nil && slices.ContainsFunc(c.sources(store.values), func(source ast.Expr) bool {
		return index.Some(index.All[*ast.Ident](source), func(id *ast.Ident) bool {
			_, compared := c.Parent(id).(*ast.BinaryExpr)
			return !compared && c.VarOf(id) == c.rootOf(l.err)
		})
	})
}

// lifetimes lists the durations that go into a store, at every level of wrapping.
func (c checker) lifetimes(store *access) []string {
	var found []string
	for a := store; a != nil; a = a.inner {
		for _, source := range c.sources(a.values) {
			if c.isFallible(source) {
				continue
			}
			ast.Inspect(source, func(n ast.Node) bool {
				e, ok := n.(ast.Expr)
				if !ok || c.isKey(e) || index.TypeName(c.TypeOf(e)) != "time.Duration" {
					return true
				}
				if value := c.Constant(e); value != nil {
					found = append(found, value.ExactString())
				} else if v := c.LocalOf(e); v == nil {
					found = append(found, types.ExprString(e))
				}
				return false
			})
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (c checker) isKey(e ast.Expr) bool {
	pair, ok := c.Parent(e).(*ast.KeyValueExpr)
	return ok && pair.Key == e
}

// rootOf returns the variable at the base of x.f[i].g, or nil. e may be nil.
func (c checker) rootOf(e ast.Expr) *types.Var {
	if id := c.Root(e); id != nil {
		return c.VarOf(id)
	}
	return nil
}
