package cacheonsuccess

import (
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/rule"
)

// checkOnce reports a sync.Once that is spent on a lookup whether or not it succeeds.
func (c checker) checkOnce(call *ast.CallExpr) {
	if c.CallTo(call, "sync.Once.Do", "sync.OnceValue", "sync.OnceValues") == nil || len(call.Args) != 1 {
		return
	}
	body := c.FuncValue(call.Args[0])
	if body == nil {
		return
	}
	failing := c.memoisedFailure(body)
	if failing == nil {
		return
	}
	if !c.isSharedOnce(call) {
		c.Note(call, "later calls do not find this Once spent")
		return
	}
	if why := c.cannotMatter(call, c.FuncOf(call) != nil && c.FuncOf(call).ReturnsError()); why != "" {
		c.Note(call, why)
		return
	}
	fix := c.NewFix()
	if c.Receiver(call) != nil {
		c.retryDo(fix, call, failing, body)
	} else {
		c.retryValues(fix, call, failing, body)
	}
	c.Report(rule.Finding{
		Node: call,
		Message: fmt.Sprintf("this runs only once even if %s fails, so one passing fault is all that later callers get",
			c.LookupName(failing)),
		Fix:   fix,
		Plan:  "run it under a mutex until it has succeeded, and keep only that result",
		Trace: []rule.Step{{Node: failing, Text: "the lookup that can fail"}},
	})
}

// memoisedFailure returns a lookup in body whose failure is all that later callers will get, or nil.
func (c checker) memoisedFailure(body *index.Func) *ast.CallExpr {
	for call := range index.OwnIn[*ast.CallExpr](body) {
		if !c.IsFallible(call) || c.IsProbe(call) || library.IsTeardownName(c.LookupName(call)) {
			continue
		}
		_, returned := c.Parent(call).(*ast.ReturnStmt)
		if l := c.LookupAt(call); !returned && (l == nil || c.isAction(l) || !c.isKeptOutside(l)) {
			continue
		}
		if callee := c.Called(call); c.FailureCanPass(call) == index.Yes && (callee == nil || !c.Blocks(callee)) {
			return call
		}
	}
	return nil
}

// isAction reports whether l asks a library to do something, and nothing of it is kept:
// it has no result, and its error goes to a local.
func (c checker) isAction(l *caches.Lookup) bool {
	callee := c.Callee(l.Call)
	return len(l.Results) == 0 && c.LocalOf(l.Err) != nil && callee != nil && c.Declaration(callee) == nil
}

// isKeptOutside reports whether the error of l is assigned to something that outlives its function,
// or its result is while the error is logged. With neither, the function has a fallback.
func (c checker) isKeptOutside(l *caches.Lookup) bool {
	isOutside := func(p index.Path) bool { return !index.DeclaredIn(p.Root, l.Func.Body) }
	failure := c.OutcomeOf(l, caches.Failed)
	if len(failure.Returns()) == 0 || c.goesToFatalHook(failure) {
		return false
	}
	if failure.Reports() || slices.ContainsFunc(failure.Tainted, func(p index.Path) bool {
		return isOutside(p) && p.Last() != nil && index.IsError(p.Last().Type())
	}) {
		return true
	}
	logs := slices.ContainsFunc(c.reachedIn(failure), func(e ast.Expr) bool {
		call, ok := e.(*ast.CallExpr)
		return ok && index.CallStatement(c.Statement(call)) != nil &&
			slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return c.Same(arg, l.Err) })
	})
	return logs && slices.ContainsFunc(c.successOf(l).Tainted, isOutside)
}

// goesToFatalHook reports whether a failure is handed to a function value that, outside tests, ends the process.
func (c checker) goesToFatalHook(failure *caches.Outcome) bool {
	return slices.ContainsFunc(c.reachedIn(failure), func(e ast.Expr) bool {
		call, ok := e.(*ast.CallExpr)
		if !ok || c.VarOf(call.Fun) == nil || !failure.Carries(call, call) {
			return false
		}
		hooks, _ := c.Targets(call)
		return len(hooks) > 0 && !slices.ContainsFunc(hooks, func(hook *index.Func) bool {
			return !c.Leaves(hook.Body.List) ||
				index.Some(index.OwnIn[*ast.ReturnStmt](hook), func(*ast.ReturnStmt) bool { return true })
		})
	})
}

// isSharedOnce reports whether later calls find the same Once, still spent.
func (c checker) isSharedOnce(call *ast.CallExpr) bool {
	fn, once := c.FuncOf(call), c.Receiver(call)
	if once == nil {
		_, returned := c.Parent(call).(*ast.ReturnStmt)
		return fn == nil || (returned || c.LocalOf(c.AssignedTo(call, 0)) == nil) && !c.runsPerItem(fn)
	}
	if fn == nil || fn.Obj != nil && library.IsTeardownName(fn.Obj.Name()) ||
		!c.OutlivesCallInModule(c.CacheAt(once), fn) {
		return false
	}
	v := c.VarOf(once)
	if owner := c.Owner(v); owner != nil && !index.IsParameter(v) && c.runsPerItem(owner) {
		return false
	}
	return v == nil || !slices.ContainsFunc(c.Assignments(v), func(a index.Assignment) bool {
		_, resets := a.Node.(*ast.AssignStmt)
		return resets && !index.DeclaredIn(v, a.Node)
	})
}

// runsPerItem reports whether fn is called only in loops, so that what it builds is one of many passing values.
func (c checker) runsPerItem(fn *index.Func) bool {
	calls := c.Callers(fn).Calls
	return len(calls) > 0 && !slices.ContainsFunc(calls, func(call *ast.CallExpr) bool { return c.LoopOf(call) == nil })
}
