package caches

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// MayHoldShared reports false for a function that neither reads a cache nor takes what could be an informer's object.
// That spares most functions the walks of WritesIn.
func (a *Analysis) MayHoldShared(fn *index.Func) bool {
	return index.Some(index.All[*ast.FuncType](fn.Node), a.takesObject) || a.readsCache(fn, maxCallDepth)
}

func (a *Analysis) takesObject(signature *ast.FuncType) bool {
	return slices.ContainsFunc(signature.Params.List, func(parameter *ast.Field) bool {
		t := a.TypeOf(parameter.Type)
		iface, isInterface := t.Underlying().(*types.Interface)
		return isInterface && iface.NumMethods() == 0 || library.IsInformerEvent(t) ||
			(isInterface || index.IsPointer(t)) && library.IsAPIObject(t)
	})
}

// readsCache reports whether a function, or a callee whose result can refer to memory, reads a cache.
func (a *Analysis) readsCache(fn *index.Func, depth int) bool {
	type question struct {
		fn    *index.Func
		depth int
	}
	return fn.Body != nil && index.Memo(a.Index, "reads a cache", question{fn, depth}, func() bool {
		return index.Some(index.AllIn[ast.Expr](fn), func(e ast.Expr) bool {
			switch e := e.(type) {
			case *ast.IndexExpr:
				return a.isMap(e.X) && CanRefer(a.typeOf(Ref{Expr: e})) && a.memoAt(e) != nil
			case *ast.CallExpr:
				return a.callReadsCache(e, depth)
			}
			return false
		})
	})
}

func (a *Analysis) callReadsCache(call *ast.CallExpr, depth int) bool {
	callee, receiver := a.Callee(call), a.Receiver(call)
	switch {
	case a.readsUncopied(call):
		return true
	case !slices.ContainsFunc(a.Results(call), CanRefer), callee != nil && library.IsCopyName(callee.Name()):
		return false
	case callee != nil && receiver != nil && library.ReadsInformerCache(callee, a.TypeOf(receiver)):
		return true
	case callee != nil && !a.Program.Owns(callee.Pos()):
		return receiver != nil && a.memoAt(call) != nil
	}
	return depth > 0 && slices.ContainsFunc(a.Callees(call), func(fn *index.Func) bool {
		return a.readsCache(fn, depth-1)
	})
}
