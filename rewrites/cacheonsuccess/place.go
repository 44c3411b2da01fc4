package cacheonsuccess

import (
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A place identifies a cache by the variable that leads to it and the fields on the way.
type place struct {
	// root is nil for a value that no variable leads to.
	root *types.Var
	path string
}

// placeOf returns the place of e, seen through local aliases and accessor functions.
func (c checker) placeOf(e ast.Expr) place {
	return index.Memo(c.Index, "cache place", e, func() place {
		switch e := index.Unaddress(e).(type) {
		case *ast.Ident:
			return c.placeOfVariable(c.VarOf(e))
		case *ast.SelectorExpr:
			if field := c.VarOf(e); field == nil || !field.IsField() {
				return place{root: field}
			}
			return c.placeOf(e.X).below("." + e.Sel.Name)
		case *ast.IndexExpr:
			return c.placeOf(e.X).below("[]")
		case *ast.StarExpr:
			return c.placeOf(e.X)
		case *ast.TypeAssertExpr:
			return c.placeOf(e.X)
		case *ast.CallExpr:
			if callee := c.Called(e); callee != nil && lastResult(callee) != nil {
				return c.seenByCaller(c.placeOf(lastResult(callee)), callee, e)
			}
		}
		return place{}
	})
}

// lastResult returns the first value of the return statement that ends fn, or nil.
func lastResult(fn *index.Func) ast.Expr {
	if n := len(fn.Body.List); n > 0 {
		if last, ok := fn.Body.List[n-1].(*ast.ReturnStmt); ok && len(last.Results) > 0 {
			return last.Results[0]
		}
	}
	return nil
}

func (c checker) placeOfVariable(v *types.Var) place {
	if v != nil && index.IsLocal(v) && !index.IsParameter(v) {
		for _, a := range c.Assignments(v) {
			if a.Value != nil && a.Result == 0 {
				if alias := c.placeOf(a.Value); alias.root != nil {
					return alias
				}
			}
		}
	}
	return place{root: v}
}

func (p place) below(step string) place {
	if p.root == nil {
		return place{}
	}
	return place{p.root, p.path + step}
}

// seenByCaller translates a place in callee into the terms of the function that makes the call.
func (c checker) seenByCaller(p place, callee *index.Func, call *ast.CallExpr) place {
	if p.root == nil || !index.DeclaredIn(p.root, callee.Node) {
		return p
	}
	if arg := c.argumentFor(p.root, callee, call); arg != nil {
		return c.placeOf(arg).below(p.path)
	}
	return place{}
}

// argumentFor returns what call passes for callee's parameter or receiver v, or nil.
func (c checker) argumentFor(v *types.Var, callee *index.Func, call *ast.CallExpr) ast.Expr {
	if v.Kind() == types.RecvVar {
		return c.Receiver(call)
	}
	return c.Argument(call, callee.ParamIndex(v))
}
