package cacheonsuccess

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// outlivesCall reports whether the cache at p, as fn names it, serves more than one piece of work.
func (c checker) outlivesCall(p place, fn *index.Func) bool {
	switch {
	case p.root == nil:
		return false
	case !index.IsLocal(p.root):
		return true
	}
	owner := c.FuncOf(c.Declaration(p.root))
	for inner := fn; inner != nil && inner != owner; inner = c.FuncOf(inner.Node) {
		if c.isHandedOut(inner) {
			return true
		}
	}
	if !index.IsParameter(p.root) || owner == nil {
		return false
	}
	type question struct {
		place
		fn *index.Func
	}
	return index.Memo(c.Index, "cache outlives", question{p, owner}, func() bool {
		if owner.Obj != nil && c.IsAPI(owner.Obj) {
			return true
		}
		calls := c.Callers(owner).Calls
		return len(calls) == 0 || slices.ContainsFunc(calls, func(call *ast.CallExpr) bool {
			return c.outlivesCaller(c.seenByCaller(p, owner, call), call)
		}) || !c.CallersKnown(owner).Holds()
	})
}

// outlivesCaller is outlivesCall for a cache that a call passes down.
func (c checker) outlivesCaller(p place, call *ast.CallExpr) bool {
	// Only recursion that goes deeper into a structure at each call makes a path this long.
	const maxPath = 200
	caller := c.FuncOf(call)
	if p.root == nil || caller == nil || len(p.path) > maxPath || caller.IsMain() || c.HowRun(call) == control.InGoroutine || c.Blocks(caller) {
		return true
	}
	if index.IsLocal(p.root) && !index.IsParameter(p.root) && !c.isMadeHere(c.Declaration(p.root), p.path, maxWrappers) {
		return true
	}
	return c.outlivesCall(p, caller)
}

// isMadeHere reports whether the cache at the end of path from e is a new one, and not one that e was given.
func (c checker) isMadeHere(e ast.Expr, path string, depth int) bool {
	if value, _ := c.initialiser(e); value != nil {
		e = value
	}
	switch e := index.Unaddress(e).(type) {
	case *ast.CompositeLit:
		for _, element := range e.Elts {
			pair, keyed := element.(*ast.KeyValueExpr)
			if !keyed {
				return path == ""
			}
			if rest, found := strings.CutPrefix(path, "."+types.ExprString(pair.Key)); found && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				return c.isMadeHere(pair.Value, rest, depth)
			}
		}
		return true
	case *ast.CallExpr:
		if callee := c.Called(e); callee != nil {
			return depth > 0 && lastResult(callee) != nil && c.isMadeHere(lastResult(callee), path, depth-1)
		}
		return c.CallTo(e, "make", "new") != nil || inAny(packageOf(c.Callee(e)), cacheLibraries)
	}
	return c.isZero(e)
}

// isHandedOut reports whether a function literal may be called after the function around it has returned.
func (c checker) isHandedOut(literal *index.Func) bool {
	return slices.ContainsFunc(c.Callers(literal).Values, func(value ast.Expr) bool {
		if _, assigned := c.Parent(value).(*ast.AssignStmt); assigned {
			return c.AssignedTo(value, 0) != nil
		}
		// An argument is mostly a callback for the length of the call; a handler has no one waiting for it.
		call, passed := c.Parent(value).(*ast.CallExpr)
		return !passed || c.Info(call).Types[call.Fun].IsType() || index.PackagePath(packageOf(c.Callee(call))) == "net/http"
	})
}

func packageOf(fn *types.Func) *types.Package {
	if fn == nil {
		return nil
	}
	return fn.Pkg()
}
