package cacheonsuccess

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

// checkOnce reports a sync.Once that is spent on a lookup whether or not it succeeds.
func (c checker) checkOnce(call *ast.CallExpr) {
	if c.CallTo(call, "sync.Once.Do", "sync.OnceValue", "sync.OnceValues") == nil || len(call.Args) != 1 {
		return
	}
	var failing *ast.CallExpr
	if body := c.FuncValue(call.Args[0]); body != nil {
		failing = c.memoisedFailure(body)
	}
	if failing == nil || !c.isSharedOnce(call) {
		return
	}
	c.Report(rule.Finding{
		Node:    call,
		Message: fmt.Sprintf("this runs only once even if %s fails, so one passing fault is all that later callers get", c.nameOf(failing)),
		Reason:  "a sync.Once cannot be retried; use a mutex and a flag that is set only on success",
		Trace:   []rule.Step{{Node: failing, Text: "the lookup that can fail"}},
	})
}

// teardown matches the conventional names of functions that must not be tried twice.
var teardown = regexp.MustCompile(`(?i)^(close|stop|shutdown|cancel|kill|release|flush|sync$|remove|delete|destroy|unlock|un(register|mount|subscribe)|clean|terminate|disconnect|rollback|commit|wait)`)

// memoisedFailure returns a lookup in body whose failure is all that later callers will get, or nil.
func (c checker) memoisedFailure(body *index.Func) *ast.CallExpr {
	for call := range index.Own[*ast.CallExpr](body.Body) {
		if !c.isFallible(call) || c.isProbe(call) || teardown.MatchString(c.nameOf(call)) {
			continue
		}
		_, returned := c.Parent(call).(*ast.ReturnStmt)
		if l := c.lookupAt(call); !returned && (l == nil || c.isAction(l) || !c.follow(l, failed).returns || !c.isKeptOutside(l)) {
			continue
		}
		if callee := c.Called(call); c.canRecover(call, true) && (callee == nil || !c.Blocks(callee)) {
			return call
		}
	}
	return nil
}

// isAction reports whether l asks a library to do something, and nothing of it is kept: it has no result, and its error goes to a local.
func (c checker) isAction(l *lookup) bool {
	callee := c.Callee(l.call)
	return len(l.results) == 0 && c.LocalOf(l.err) != nil && callee != nil && c.Declaration(callee) == nil
}

// isKeptOutside reports whether the error of l is assigned to something that outlives its function,
// or its result is while the error is reported. With neither, the function has a fallback.
func (c checker) isKeptOutside(l *lookup) bool {
	isOutside := func(s slot) bool { return s.root != nil && !index.DeclaredIn(s.root, l.fn.Body) }
	failure := c.follow(l, failed)
	if failure.reports || slices.ContainsFunc(failure.slots, func(s slot) bool { return isOutside(s) && index.IsError(cmp.Or(s.field, s.root).Type()) }) {
		return true
	}
	logs := slices.ContainsFunc(failure.order, func(node ast.Expr) bool {
		call, ok := node.(*ast.CallExpr)
		return ok && index.CallStatement(c.Statement(call)) != nil && slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return c.Same(arg, l.err) })
	})
	return logs && slices.ContainsFunc(c.follow(l, succeeded).slots, isOutside)
}

// isSharedOnce reports whether later calls find the same Once, still spent.
func (c checker) isSharedOnce(call *ast.CallExpr) bool {
	fn, once := c.FuncOf(call), c.Receiver(call)
	if once == nil {
		_, returned := c.Parent(call).(*ast.ReturnStmt)
		return fn == nil || (returned || c.LocalOf(c.AssignedTo(call, 0)) == nil) && !c.runsPerItem(fn)
	}
	if fn == nil || !c.outlivesCall(c.placeOf(once), fn) || fn.Obj != nil && teardown.MatchString(fn.Obj.Name()) {
		return false
	}
	v := c.VarOf(once)
	return v == nil || !slices.ContainsFunc(c.Assignments(v), func(a index.Assignment) bool {
		reset, ok := a.Node.(*ast.AssignStmt)
		return ok && c.Declaration(v).Pos() != reset.Pos()
	})
}

// runsPerItem reports whether fn is called only in loops, so that what it builds is one of many passing values.
func (c checker) runsPerItem(fn *index.Func) bool {
	calls := c.Callers(fn).Calls
	return len(calls) > 0 && !slices.ContainsFunc(calls, func(call *ast.CallExpr) bool { return c.LoopOf(call) == nil })
}

// checkPlaceholder reports an entry that is stored first and filled by the lookup afterwards, with no eviction.
func (c checker) checkPlaceholder(l *lookup) {
	entry := c.rootOf(l.err)
	if entry == nil || c.VarOf(l.err) == entry || !index.IsLocal(entry) || index.IsParameter(entry) {
		return
	}
	if _, isPointer := entry.Type().(*types.Pointer); !isPointer {
		return
	}
	for _, store := range c.accessesIn(l.fn, maxWrappers) {
		if store.kind != stores || store.node.Pos() > l.call.Pos() || !slices.ContainsFunc(store.values, func(e ast.Expr) bool { return c.VarOf(e) == entry }) {
			continue
		}
		if c.outlivesCall(store.cache, l.fn) && len(c.accessesOf(store.cache, evicts, l.fn)) == 0 && c.canRecover(l.call, false) &&
			c.readerOf(store.cache, l.call, store, 0) == replays {
			c.Report(rule.Finding{
				Node:    store.node,
				Message: fmt.Sprintf("this entry stays in the cache when %s fails, so one passing fault is replayed to later callers", c.nameOf(l.call)),
				Reason:  "other callers may be waiting on the entry; delete it from the cache once the lookup has failed",
				Trace:   []rule.Step{{Node: l.call, Text: "the lookup that can fail"}},
			})
		}
	}
}
