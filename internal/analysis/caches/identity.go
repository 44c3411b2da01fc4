package caches

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// CacheAt returns the access path of the cache e, seen through local aliases and accessor functions.
func (a *Analysis) CacheAt(e ast.Expr) index.Path {
	const maxHops = 8
	return a.cacheAt(e, maxHops)
}

func (a *Analysis) cacheAt(e ast.Expr, hops int) index.Path {
	type question struct {
		e    ast.Expr
		hops int
	}
	if hops == 0 {
		return index.Path{}
	}
	return index.Memo(a.Index, "cache path", question{e, hops}, func() index.Path {
		switch e := index.Unaddress(e).(type) {
		case *ast.Ident:
			if v := a.LocalOf(e); v != nil && !index.IsParameter(v) {
				for _, each := range a.Assignments(v) {
					if each.Value != nil && each.Result == 0 && a.cacheAt(each.Value, hops-1).Root != nil {
						return a.cacheAt(each.Value, hops-1)
					}
				}
			}
		case *ast.SelectorExpr:
			if a.Selection(e) != nil {
				return a.cacheAt(e.X, hops).Select(a.FieldsOf(e)...)
			}
		case *ast.IndexExpr:
			return a.cacheAt(e.X, hops).Extend(index.Steps("").Append(index.Element))
		case *ast.StarExpr:
			return a.cacheAt(e.X, hops)
		case *ast.TypeAssertExpr:
			return a.cacheAt(e.X, hops)
		case *ast.CallExpr:
			if accessor := a.Called(e); accessor != nil && len(accessor.Body.List) > 0 {
				if last, ok := accessor.Body.List[len(accessor.Body.List)-1].(*ast.ReturnStmt); ok &&
					len(last.Results) > 0 {
					return a.forCaller(a.cacheAt(last.Results[0], hops-1), accessor, e, hops-1)
				}
			}
		}
		return a.PathOf(e)
	})
}

// CacheForCaller restates a cache that callee names in the terms of the function that makes the call.
func (a *Analysis) CacheForCaller(cache index.Path, callee *index.Func, call *ast.CallExpr) index.Path {
	const maxHops = 8
	return a.forCaller(cache, callee, call, maxHops)
}

func (a *Analysis) forCaller(cache index.Path, callee *index.Func, call *ast.CallExpr, hops int) index.Path {
	// Only recursion that goes deeper into a structure at each call makes a path this long.
	const maxSteps = 12
	if cache.Root == nil || !index.DeclaredIn(cache.Root, callee.Node) {
		return cache
	}
	if arg, embedded := a.Passed(call, callee, cache.Root); arg != nil && cache.Steps.Len() < maxSteps {
		return a.cacheAt(arg, hops).Extend(embedded + cache.Steps)
	}
	return index.Path{}
}

// MayBeOneCache reports whether two paths to a cache's map or library value can lead to the same one.
// They cannot if they go through different variables, each of which has a value of its own.
func (a *Analysis) MayBeOneCache(p, q index.Path) bool {
	left, right := holders(p), holders(q)
	for i := range min(len(left), len(right)) {
		if left[i] != right[i] {
			return !a.hasOwnValue(left[i]) || !a.hasOwnValue(right[i])
		}
	}
	return true
}

// holders lists the fields on a path from the last to the first, and then its root unless that is a local.
func holders(p index.Path) (found []*types.Var) {
	if p.Root == nil {
		return nil
	}
	if !index.IsLocal(p.Root) {
		found = append(found, p.Root)
	}
	prefix := index.Path{Root: p.Root}
	for step, rest := p.Steps.Split(); step != ""; step, rest = rest.Split() {
		if prefix.Steps = prefix.Steps.Append(step); step.IsField() && prefix.Last() != nil {
			found = append(found, prefix.Last())
		}
	}
	slices.Reverse(found)
	return found
}

func (a *Analysis) hasOwnValue(v *types.Var) bool {
	if _, isStruct := v.Type().Underlying().(*types.Struct); isStruct {
		return true
	}
	assignments := a.Assignments(v)
	return len(assignments) > 0 && !slices.ContainsFunc(assignments, func(each index.Assignment) bool {
		if each.Value == nil {
			_, declares := each.Node.(*ast.ValueSpec)
			return !declares
		}
		return a.LocalOf(each.Value) != nil || !a.IsNew(each.Value) && !a.makesCache(each.Value)
	})
}

func (a *Analysis) makesCache(e ast.Expr) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok && a.Callee(call) != nil && library.IsCacheLibrary(a.Callee(call).Pkg())
}

// OutlivesCall reports whether a cache, as fn names it, serves more than one piece of work.
// One that other modules can pass in is taken to.
func (a *Analysis) OutlivesCall(cache index.Path, fn *index.Func) bool {
	return a.outlives(cache, fn, true)
}

// OutlivesCallInModule is OutlivesCall by the main modules' own calls alone, if they make any.
func (a *Analysis) OutlivesCallInModule(cache index.Path, fn *index.Func) bool {
	return a.outlives(cache, fn, false)
}

func (a *Analysis) outlives(cache index.Path, fn *index.Func, otherModules bool) bool {
	if cache.Root == nil || !index.IsLocal(cache.Root) {
		return cache.Root != nil
	}
	owner := a.Owner(cache.Root)
	for inner := fn; inner != nil && inner != owner; inner = a.FuncOf(inner.Node) {
		if a.isHandedOut(inner) {
			return true
		}
	}
	if !index.IsParameter(cache.Root) || owner == nil {
		return false
	}
	type question struct {
		cache        index.Path
		otherModules bool
	}
	return index.Fixpoint(a.Index, "cache outlives", question{cache, otherModules}, false, func() bool {
		isAPI := owner.Obj != nil && a.IsAPI(owner.Obj)
		if isAPI && otherModules {
			return true
		}
		callers := a.Callers(owner)
		return len(callers.Calls) == 0 || len(callers.Values) > 0 ||
			slices.ContainsFunc(callers.Calls, func(call *ast.CallExpr) bool {
				return a.outlivesCaller(a.CacheForCaller(cache, owner, call), call, otherModules)
			}) || !isAPI && !a.CallersKnown(owner).Holds() || isAPI && a.Satisfies(owner.Obj) != ""
	})
}

// outlivesCaller is outlives for a cache that a call passes down.
func (a *Analysis) outlivesCaller(cache index.Path, call *ast.CallExpr, otherModules bool) bool {
	caller := a.FuncOf(call)
	if cache.Root == nil || caller == nil || caller.IsMain() ||
		a.HowRun(call) == control.InGoroutine || a.Blocks(caller) {
		return true
	}
	if index.IsLocal(cache.Root) && !index.IsParameter(cache.Root) && !a.isMadeHere(cache, call) {
		return true
	}
	return a.outlives(cache, caller, otherModules)
}

// isMadeHere reports whether a cache that a local leads to was made for that local, and not given to it.
func (a *Analysis) isMadeHere(cache index.Path, at ast.Node) bool {
	reaching, _ := a.Reaching(cache.Root, at)
	made := true
	for _, each := range reaching {
		if _, ranges := each.Node.(*ast.RangeStmt); ranges || each.Value == nil {
			made = made && !ranges
			continue
		}
		start := values.Value{Expr: each.Value, Result: each.Result, Steps: cache.Steps}
		values.Trace(a.Values, start, struct{}{}, func(none struct{}, to values.Value, e values.Edge) (struct{}, bool) {
			shared := a.VarOf(to.Expr)
			switch {
			case shared != nil && !index.IsLocal(shared), e.Kind == values.Entered && to.Frame == nil:
				made = false
			case e.Kind == values.Foreign && e.From.Steps == "":
				made = made && a.makesCache(e.From.Expr)
			case e.Kind == values.Foreign:
				made = false
			}
			// What is assigned to the field later, in whichever value, says nothing about this one.
			return none, made && e.Kind != values.Loaded
		})
	}
	return made
}

// isHandedOut reports whether a function literal may be called after the function around it has returned.
func (a *Analysis) isHandedOut(literal *index.Func) bool {
	return slices.ContainsFunc(a.Callers(literal).Values, func(value ast.Expr) bool {
		if _, assigned := a.Parent(value).(*ast.AssignStmt); assigned {
			return a.AssignedTo(value, 0) != nil
		}
		// An argument is mostly a callback for the length of the call; a handler has no one waiting for it.
		call, passed := a.Parent(value).(*ast.CallExpr)
		return !passed || a.Info(call).Types[call.Fun].IsType() || library.PackageOf(a.Callee(call)) == "net/http"
	})
}
