package caches

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// GivesPartialResult reports whether l's function collects errors in a loop, and returns them with a result.
func (a *Analysis) GivesPartialResult(l *Lookup) bool {
	callee := a.Called(l.Call)
	inner, _ := a.Unwrapped(l.Call)
	if call, ok := inner.(*ast.CallExpr); ok {
		callee = a.Called(call)
	}
	return callee != nil && index.Some(index.OwnIn[*ast.ReturnStmt](callee), func(ret *ast.ReturnStmt) bool {
		if len(ret.Results) < 2 || a.IsConstantEntry(ret.Results[0]) && a.LocalOf(ret.Results[0]) == nil {
			return false
		}
		return index.Some(index.All[*ast.Ident](ret.Results[len(ret.Results)-1]), a.GrowsInLoop)
	})
}

// GrowsInLoop reports whether id is a local that a loop adds to, as in errs = append(errs, err).
func (a *Analysis) GrowsInLoop(id *ast.Ident) bool {
	v := a.LocalOf(id)
	return v != nil && slices.ContainsFunc(a.Assignments(v), func(each index.Assignment) bool {
		return each.Value != nil && a.LoopOf(each.Node) != nil && a.Mentions(each.Value, v)
	})
}

// ClassifiesError reports whether call turns an error into an answer that depends on its kind.
func (a *Analysis) ClassifiesError(call *ast.CallExpr) bool {
	i := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return index.IsError(a.TypeOf(arg)) })
	if i < 0 || a.BuildsError(call) && !a.NamesNotFound(call.Fun) || library.PackageOf(a.Callee(call)) == "fmt" ||
		a.CalleeName(call) == "append" {
		return false
	}
	callee := a.Called(call)
	if callee == nil || i >= callee.Sig.Params().Len() {
		return true
	}
	_, basic := a.TypeOf(call).Underlying().(*types.Basic)
	return basic || slices.ContainsFunc(control.TestsIn(callee.Body), func(e ast.Expr) bool {
		return a.Mentions(e, callee.Sig.Params().At(i))
	})
}

// WrapperTests reports whether one of the wrappers of a store branches on an argument that satisfies matters.
func (a *Analysis) WrapperTests(store *Access, matters func(ast.Expr) bool) bool {
	if store.Wrapper == nil {
		return false
	}
	passed := slices.DeleteFunc(slices.Collect(store.Wrapper.Sig.Params().Variables()), func(v *types.Var) bool {
		arg, _ := a.Passed(store.Node.(*ast.CallExpr), store.Wrapper, v)
		return arg == nil || !matters(arg)
	})
	mentionsPassed := func(e ast.Expr) bool {
		return slices.ContainsFunc(passed, func(v *types.Var) bool { return a.Mentions(e, v) })
	}
	return slices.ContainsFunc(control.TestsIn(store.Wrapper.Body), mentionsPassed) ||
		a.WrapperTests(store.Inner, mentionsPassed)
}
