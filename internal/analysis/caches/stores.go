package caches

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// MayStoreIn reports false for a function that puts nothing in a cache that could outlive it.
func (a *Analysis) MayStoreIn(fn *index.Func) bool {
	return index.Memo(a.Index, "may store", fn, func() bool {
		return index.Some(index.AllIn[ast.Expr](fn), func(e ast.Expr) bool {
			if !a.MayStore(e) {
				return false
			}
			if call, ok := e.(*ast.CallExpr); ok && a.isOtherPackagesWork(call) {
				return false
			}
			store := a.AccessAt(e)
			return store != nil && store.Op == library.CacheStore && !a.isMadeIn(store.Cache, fn)
		})
	})
}

// isOtherPackagesWork reports whether a call into another package is no store, as it gives data back and is not named
// as one. Looking into every such callee would load the whole module for one file.
func (a *Analysis) isOtherPackagesWork(call *ast.CallExpr) bool {
	callee := a.Callee(call)
	if callee == nil || callee.Pkg() == a.FileOf(call).Pkg.Types ||
		library.CacheOpOf(callee.Name()) == library.CacheStore ||
		slices.Contains(a.Extensions.CacheFunctions, a.CalleeName(call)) {
		return false
	}
	return len(call.Args) == 0 || slices.ContainsFunc(a.Results(call), func(t types.Type) bool {
		return !index.IsBool(t) && !index.IsError(t)
	})
}

// isMadeIn reports whether a cache is a map that a function makes for itself.
func (a *Analysis) isMadeIn(cache index.Path, fn *index.Func) bool {
	if cache.Steps != "" || !index.IsLocal(cache.Root) || a.Owner(cache.Root) != fn {
		return false
	}
	definition, _ := a.Definition(cache.Root)
	_, isLiteral := definition.Value.(*ast.CompositeLit)
	return isLiteral || a.CallTo(definition.Value, "make") != nil
}
