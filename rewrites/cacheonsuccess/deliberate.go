package cacheonsuccess

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// deliberate says why keeping the failure is harmless or meant, or returns "".
func (c checker) deliberate(r replay, ways *routes) string {
	success := c.successStore(r)
	switch {
	case c.gathersFromLoop(r):
		return "it keeps what a loop could gather"
	case !ways.reports && c.givesPartialResult(r.lookup):
		return "the lookup gives what it could gather beside its errors, and the function carries on with that"
	case c.isOptionalPart(r, ways):
		return "the lookup adds an optional part to the entry"
	case c.isAnswer(r, ways):
		return "the answer is worked out from the result, whether or not the call failed"
	case c.putsBackStale(r):
		return "it puts back a stale value"
	case c.sortsOutcome(r, ways):
		return "the outcome is told apart on its way into the cache"
	case success == nil:
		return "the successes are kept elsewhere: this is a cache of failures"
	case !slices.Equal(c.lifetimes(r.store), c.lifetimes(success)):
		return "a failure gets a lifetime of its own"
	case c.isEvicted(r, ways):
		return "the entry is evicted again"
	}
	switch c.readerOf(r.store.cache, r.lookup.call, r.store, maxCallers) {
	case tellsApart:
		return "the reader tells a failure from a success"
	case noReader:
		if c.companion(r) != nil {
			return ""
		}
		if !r.store.certain && !c.isReadThroughElsewhere(r) || r.store.certain && !c.keepsResult(success, r.lookup) {
			return "no lookup consults it"
		}
	case replays:
	}
	return ""
}

// gathersFromLoop reports whether the lookup's error is local to a loop that has ended before the store.
func (c checker) gathersFromLoop(r replay) bool {
	loop := c.LoopOf(r.lookup.call)
	return loop != nil && !index.Contains(loop, r.store.node) &&
		(c.rootOf(r.lookup.err) == nil || index.DeclaredIn(c.rootOf(r.lookup.err), loop))
}

// givesPartialResult reports whether l's function collects errors in a loop, and returns them with a result.
func (c checker) givesPartialResult(l *lookup) bool {
	callee := c.Called(l.call)
	return callee != nil && index.Some(index.Own[*ast.ReturnStmt](callee.Body), func(ret *ast.ReturnStmt) bool {
		if len(ret.Results) < 2 || c.isConstant(ret.Results[0]) && c.LocalOf(ret.Results[0]) == nil {
			return false
		}
		return index.Some(index.All[*ast.Ident](ret.Results[len(ret.Results)-1]), c.growsInLoop)
	})
}

// growsInLoop reports whether id is a local that a loop adds to, as in errs = append(errs, err).
func (c checker) growsInLoop(id *ast.Ident) bool {
	v := c.LocalOf(id)
	return v != nil && slices.ContainsFunc(c.Assignments(v), func(a index.Assignment) bool {
		return a.Value != nil && c.LoopOf(a.Node) != nil && c.Mentions(a.Value, v)
	})
}

// isOptionalPart reports whether the function carries on without the lookup's result, and other lookups fill the entry too.
// Not caching such an entry would repeat all of them for as long as the one keeps failing.
func (c checker) isOptionalPart(r replay, ways *routes) bool {
	if ways.reports || r.onlyOnFailure {
		return false
	}
	return slices.ContainsFunc(c.sources(r.store.values), func(source ast.Expr) bool {
		call, ok := ast.Unparen(source).(*ast.CallExpr)
		if !ok || call == r.lookup.call || !c.isFallible(call) || c.isPureCall(call) {
			return false
		}
		if a := c.accessAt(call, maxWrappers); a != nil && a.cache == r.store.cache {
			return false
		}
		// One that assigns the same variable is another way to the same value.
		other := c.lookupAt(call)
		return other != nil && !slices.EqualFunc(other.results, r.lookup.results, c.Same)
	})
}

// isAnswer reports whether the function takes a failure as one of the answers that it expects, as it
// does of a command's exit status, or when it discards the error and examines the result anyway.
func (c checker) isAnswer(r replay, ways *routes) bool {
	if !ways.reports && index.PackagePath(packageOf(c.Callee(r.lookup.call))) == "os/exec" {
		return true
	}
	return r.lookup.err == nil && slices.ContainsFunc(c.sources(r.store.values), func(source ast.Expr) bool {
		return source != r.lookup.call && index.Some(index.All[ast.Expr](source), func(e ast.Expr) bool {
			call, isCall := e.(*ast.CallExpr)
			examines := isComparison(e) || isCall && isBool(c.TypeOf(call))
			return examines && ways.carries(e, r.arrivals[0].known)
		})
	})
}

// successStore returns the store by which the lookup's successes get into the same cache, or nil.
func (c checker) successStore(r replay) *access {
	if !r.onlyOnFailure && !c.inErrorBranch(r.store.node, r.lookup) {
		return r.store
	}
	for _, node := range c.follow(r.lookup, succeeded).order {
		if other := c.accessAt(node, maxWrappers); other != nil && other.kind == stores && other.cache == r.store.cache {
			if node == r.store.node || !c.isErrorBranch(node) {
				return other
			}
		}
	}
	return nil
}

// isErrorBranch reports whether n runs only when some error is set.
func (c checker) isErrorBranch(n ast.Node) bool {
	return slices.ContainsFunc(c.Guards(n), func(condition control.Condition) bool {
		x, isNil := c.NilTest(condition)
		return x != nil && !isNil && index.IsError(c.TypeOf(x)) && !c.isMiss(x)
	})
}

// isMiss reports whether the error e is that of a read from a cache.
func (c checker) isMiss(e ast.Expr) bool {
	return slices.ContainsFunc(c.sources([]ast.Expr{e}), func(source ast.Expr) bool {
		a := c.accessAt(source, maxWrappers)
		return a != nil && a.kind == reads
	})
}

// keepsResult reports whether a store keeps one of the lookup's results, and not just how it ended.
func (c checker) keepsResult(store *access, l *lookup) bool {
	return slices.ContainsFunc(c.sources(store.values), func(source ast.Expr) bool {
		return slices.ContainsFunc(l.results, func(result ast.Expr) bool {
			return c.rootOf(result) != nil && c.Mentions(source, c.rootOf(result))
		})
	})
}

func (c checker) putsBackStale(r replay) bool {
	isRead := func(e ast.Expr) bool {
		a := c.accessAt(e, maxWrappers)
		return a != nil && a.kind == reads && a.cache == r.store.cache
	}
	// A variable that was read from the cache and then given the lookup's result is fresh.
	values := slices.DeleteFunc(slices.Clone(r.store.values), func(value ast.Expr) bool {
		return slices.ContainsFunc(r.lookup.results, func(result ast.Expr) bool { return c.Same(result, value) })
	})
	return slices.ContainsFunc(c.sources(values), func(source ast.Expr) bool {
		return source != r.lookup.call && index.Some(index.All[ast.Expr](source), isRead)
	})
}

// sortsOutcome reports whether a function that the outcome passes through, or a choice of lifetime, looks at it.
func (c checker) sortsOutcome(r replay, ways *routes) bool {
	carries := func(e ast.Expr) bool { return c.IsNil(e) || ways.carries(e, r.arrivals[0].known) }
	if c.wrapperTests(r.store, carries) {
		return true
	}
	for _, source := range c.sources(r.store.values) {
		if source == r.lookup.call {
			continue
		}
		if assign, ok := c.Parent(source).(*ast.AssignStmt); ok && isTimeType(c.TypeOf(source)) && !index.Contains(assign, r.store.node) {
			if assign.Pos() > r.lookup.call.Pos() && !c.Dominates(assign, r.store.node) {
				return true
			}
		}
		if index.Some(index.All[*ast.CallExpr](source), c.sortsError) {
			return true
		}
	}
	return false
}

// wrapperTests reports whether one of the wrappers of a store branches on an argument that satisfies matters.
func (c checker) wrapperTests(store *access, matters func(ast.Expr) bool) bool {
	if store.wrapper == nil {
		return false
	}
	passed := slices.DeleteFunc(slices.Collect(store.wrapper.Sig.Params().Variables()), func(v *types.Var) bool {
		arg := c.argumentFor(v, store.wrapper, store.node.(*ast.CallExpr))
		return arg == nil || !matters(arg)
	})
	mentionsPassed := func(e ast.Expr) bool {
		return slices.ContainsFunc(passed, func(v *types.Var) bool { return c.Mentions(e, v) })
	}
	return slices.ContainsFunc(conditionsIn(store.wrapper.Body), mentionsPassed) || c.wrapperTests(store.inner, mentionsPassed)
}

// sortsError reports whether call turns an error into an answer that depends on its kind.
func (c checker) sortsError(call *ast.CallExpr) bool {
	i := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return index.IsError(c.TypeOf(arg)) })
	if i < 0 || c.buildsError(call) && !c.namesNotFound(call.Fun) || index.PackagePath(packageOf(c.Callee(call))) == "fmt" || c.CalleeName(call) == "append" {
		return false
	}
	callee := c.Called(call)
	if callee == nil || i >= callee.Sig.Params().Len() {
		return true
	}
	_, basic := c.TypeOf(call).Underlying().(*types.Basic)
	return basic || slices.ContainsFunc(conditionsIn(callee.Body), func(e ast.Expr) bool { return c.Mentions(e, callee.Sig.Params().At(i)) })
}

// conditionsIn lists all that the ifs and switches under root branch on.
func conditionsIn(root ast.Node) []ast.Expr {
	var found []ast.Expr
	for stmt := range index.All[ast.Stmt](root) {
		found = append(found, conditionsOf(stmt)...)
	}
	return found
}

func conditionsOf(stmt ast.Stmt) []ast.Expr {
	var found []ast.Expr
	switch stmt := stmt.(type) {
	case *ast.IfStmt:
		found = append(found, stmt.Cond)
	case *ast.SwitchStmt:
		if stmt.Tag != nil {
			found = append(found, stmt.Tag)
		}
		for _, clause := range stmt.Body.List {
			found = append(found, clause.(*ast.CaseClause).List...)
		}
	case *ast.TypeSwitchStmt:
		for assertion := range index.Own[*ast.TypeAssertExpr](stmt.Assign) {
			found = append(found, assertion)
		}
	}
	return found
}

// isEvicted reports whether a failure goes on to remove an entry from the cache.
func (c checker) isEvicted(r replay, ways *routes) bool {
	return slices.ContainsFunc(c.accessesOf(r.store.cache, evicts, r.lookup.fn), func(eviction *access) bool {
		deferred := index.Enclosing[*ast.DeferStmt](c.Index, eviction.node) != nil
		return deferred || eviction.node.Pos() > r.store.node.Pos() && len(ways.arrivals[eviction.node]) > 0
	})
}
