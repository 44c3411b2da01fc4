package cacheonsuccess

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/flow"
)

// A place identifies a cache by the variable that leads to it and the fields on the way.
type place struct {
	// root is nil for a value that no variable leads to.
	root *types.Var
	path string
}

// placeOf returns the place of e, seen through local aliases and accessor functions.
func (c checker) placeOf(e ast.Expr) place {
	return flow.Memo(c.Graph, "cache place", e, func() place {
		switch e := flow.Unaddress(e).(type) {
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
			if callee := c.Called(e); callee != nil && len(callee.Body.List) > 0 {
				if last, ok := callee.Body.List[len(callee.Body.List)-1].(*ast.ReturnStmt); ok && len(last.Results) > 0 {
					return c.seenByCaller(c.placeOf(last.Results[0]), callee, e)
				}
			}
		}
		return place{}
	})
}

func (c checker) placeOfVariable(v *types.Var) place {
	if v != nil && flow.IsLocal(v) && !flow.IsParameter(v) {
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
func (c checker) seenByCaller(p place, callee *flow.Func, call *ast.CallExpr) place {
	if p.root == nil || !flow.DeclaredIn(p.root, callee.Node) {
		return p
	}
	if arg := c.argumentFor(p.root, callee, call); arg != nil {
		return c.placeOf(arg).below(p.path)
	}
	return place{}
}

// argumentFor returns what call passes for callee's parameter or receiver v, or nil.
func (c checker) argumentFor(v *types.Var, callee *flow.Func, call *ast.CallExpr) ast.Expr {
	if v.Kind() == types.RecvVar {
		return c.Receiver(call)
	}
	return c.Argument(call, callee.ParamIndex(v))
}

// outlivesCall reports whether a later call of fn finds the same cache at p.
func (c checker) outlivesCall(p place, fn *flow.Func) bool {
	switch {
	case p.root == nil:
		return false
	case !flow.IsLocal(p.root):
		return true
	}
	owner := c.FuncOf(c.Declaration(p.root))
	for inner := fn; inner != nil && inner != owner; inner = c.FuncOf(inner.Node) {
		if c.isHandedOut(inner) {
			return true
		}
	}
	if !flow.IsParameter(p.root) || owner == nil {
		return false
	}
	if p.root.Kind() == types.RecvVar || p.path != "" {
		return true
	}
	type question struct {
		place
		fn *flow.Func
	}
	return flow.Memo(c.Graph, "cache outlives", question{p, owner}, func() bool {
		calls := c.Callers(owner).Calls
		return len(calls) == 0 || !c.AllCallersSeen(owner) || slices.ContainsFunc(calls, func(call *ast.CallExpr) bool {
			caller := c.FuncOf(call)
			return caller == nil || caller.IsMain() || c.outlivesCall(c.seenByCaller(p, owner, call), caller)
		})
	})
}

// isHandedOut reports whether a function literal may be called after the function around it has returned.
func (c checker) isHandedOut(literal *flow.Func) bool {
	return slices.ContainsFunc(c.Callers(literal).Values, func(value ast.Expr) bool {
		if _, assigned := c.Parent(value).(*ast.AssignStmt); assigned {
			return c.AssignedTo(value, 0) != nil
		}
		// An argument is mostly a callback for the length of the call; a handler has no one waiting for it.
		call, passed := c.Parent(value).(*ast.CallExpr)
		return !passed || c.Info(call).Types[call.Fun].IsType() || flow.PackagePath(packageOf(c.Callee(call))) == "net/http"
	})
}

func packageOf(fn *types.Func) *types.Package {
	if fn == nil {
		return nil
	}
	return fn.Pkg()
}
