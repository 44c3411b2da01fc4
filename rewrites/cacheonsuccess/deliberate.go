package cacheonsuccess

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// deliberate says why keeping the failure is harmless or meant, or returns "".
func (c checker) deliberate(r replay) string {
	success := c.successStore(r)
	switch {
	case c.gathersFromLoop(r):
		return "it keeps what a loop could gather"
	case c.GivesPartialResult(r.lookup) && !r.failure.Reports():
		return "the lookup gives what it could gather beside its errors, and the function carries on with that"
	case c.isOptionalPart(r):
		return "the lookup adds an optional part to the entry"
	case c.isAnswer(r):
		return "the answer is worked out from the result, whether or not the call failed"
	case c.putsBackStale(r):
		return "it puts back a stale value"
	case c.classifiesOutcome(r):
		return "the outcome is told apart on its way into the cache"
	case success == nil:
		return "the successes are kept elsewhere: this is a cache of failures"
	case !slices.Equal(c.lifetimes(r.store, r.failure), c.lifetimes(success, c.successOf(r.lookup))),
		c.ChoosesLifetimes(r.store):
		return "a failure gets a lifetime of its own"
	case c.isEvicted(r):
		return "the entry is evicted again"
	}
	reads := c.HitTestsOf(r.store.Cache, r.lookup.Call)
	switch {
	case c.anyTellsApart(reads, r.store):
		return "the reader tells a failure from a success"
	case len(reads) > 0, c.hasConsultedTwin(r):
		return ""
	case r.store.Certain && c.keepsResult(success, r.lookup), !r.store.Certain && c.isConsultedElsewhere(r):
		return ""
	}
	return "no lookup consults it"
}

// cannotMatter says why a failure at n, which its function may report, has no later caller in the
// shipped program, or returns "".
func (c checker) cannotMatter(n ast.Node, reports bool) string {
	if fn := c.FuncOf(n); fn != nil && reports && c.FailureEndsProcess(fn) {
		return "the failure ends the process"
	}
	return c.CannotMatter(n)
}

func (c checker) anyTellsApart(reads []*caches.HitTest, store *caches.Access) bool {
	return slices.ContainsFunc(reads, func(read *caches.HitTest) bool { return c.TellsApart(read, store) })
}

// accessesIn lists the places where an outcome does op to a cache.
func (c checker) accessesIn(outcome *caches.Outcome, op library.CacheOp, cache index.Path) []*caches.Access {
	return slices.DeleteFunc(slices.Clone(c.AccessesOf(cache, op, outcome.Lookup.Func)), func(access *caches.Access) bool {
		return !outcome.Reaches(access.Node)
	})
}

// successStore returns the store by which the lookup's successes get into the same cache, or nil.
func (c checker) successStore(r replay) *caches.Access {
	if !r.onlyOnFailure {
		return r.store
	}
	for _, other := range c.accessesIn(c.successOf(r.lookup), library.CacheStore, r.store.Cache) {
		if !c.needsAnyFailure(other.Node) {
			return other
		}
	}
	return nil
}

// needsAnyFailure reports whether n runs only when some error is set, other than a cache's miss.
func (c checker) needsAnyFailure(n ast.Node) bool {
	return slices.ContainsFunc(c.Guards(n), func(test control.Condition) bool {
		x, isNil := c.NilTest(test)
		return x != nil && !isNil && index.IsError(c.TypeOf(x)) &&
			!slices.ContainsFunc(c.SourcesOf(x), func(source ast.Expr) bool {
				access := c.AccessAt(source)
				return access != nil && access.Op == library.CacheRead
			})
	})
}

// lifetimes lists how long a store's entry lasts in an outcome, by the store itself and by later calls.
func (c checker) lifetimes(store *caches.Access, outcome *caches.Outcome) []string {
	renewals := c.accessesIn(outcome, library.CacheRenew, store.Cache)
	// A library may hand the entry back, to be given a lifetime.
	for _, e := range c.reachedIn(outcome) {
		if access := c.AccessAt(e); access != nil && access.Op == library.CacheRenew && access.Certain {
			renewals = append(renewals, access)
		}
	}
	return c.EntryLifetimes(append(renewals, store)...)
}

// gathersFromLoop reports whether the lookup's error is local to a loop that has ended before the store.
func (c checker) gathersFromLoop(r replay) bool {
	loop, err := c.LoopOf(r.lookup.Call), c.PathOf(r.lookup.Err).Root
	return loop != nil && !index.Contains(loop, r.store.Node) && (err == nil || index.DeclaredIn(err, loop))
}

// isOptionalPart reports whether the function carries on without the lookup's result, and other lookups fill the
// entry too. Not caching such an entry would repeat all of them for as long as the one keeps failing.
func (c checker) isOptionalPart(r replay) bool {
	return !r.onlyOnFailure && !r.failure.Reports() &&
		slices.ContainsFunc(c.SourcesOf(r.store.Values...), func(source ast.Expr) bool {
			call, ok := ast.Unparen(source).(*ast.CallExpr)
			if !ok || call == r.lookup.Call || !c.IsLookup(call) ||
				c.AccessAt(call).Is(library.CacheRead, r.store.Cache) {
				return false
			}
			// One that assigns the same variable is another way to the same value.
			other := c.LookupAt(call)
			return other != nil && !slices.EqualFunc(other.Results, r.lookup.Results, c.Same)
		})
}

// isAnswer reports whether the function takes a failure as one of the answers that it expects, as it
// does of a command's exit status, or when it discards the error and examines the result anyway.
func (c checker) isAnswer(r replay) bool {
	if library.PackageOf(c.Callee(r.lookup.Call)) == "os/exec" && !r.failure.Reports() {
		return true
	}
	return r.lookup.Err == nil && slices.ContainsFunc(c.SourcesOf(r.store.Values...), func(source ast.Expr) bool {
		return source != r.lookup.Call && index.Some(index.All[ast.Expr](source), func(e ast.Expr) bool {
			_, isCall := e.(*ast.CallExpr)
			_, isOperation := e.(*ast.BinaryExpr)
			return (isOperation || isCall && index.IsBool(c.TypeOf(e))) && r.failure.Carries(e, r.store.Node)
		})
	})
}

func (c checker) putsBackStale(r replay) bool {
	if slices.ContainsFunc(r.store.Values, func(value ast.Expr) bool {
		return index.IsError(c.TypeOf(value)) && r.failure.IsSetAt(value, r.store.Node) == index.Yes
	}) {
		return false // whatever is beside it, the error is kept
	}
	// A variable that was read from the cache and then given the lookup's result is fresh.
	values := slices.DeleteFunc(slices.Clone(r.store.Values), func(value ast.Expr) bool {
		return slices.ContainsFunc(r.lookup.Results, func(result ast.Expr) bool { return c.Same(result, value) })
	})
	return slices.ContainsFunc(c.SourcesOf(values...), func(source ast.Expr) bool {
		return source != r.lookup.Call && index.Some(index.All[ast.Expr](source), func(e ast.Expr) bool {
			return c.AccessAt(e).Is(library.CacheRead, r.store.Cache)
		})
	})
}

// classifiesOutcome reports whether a function that the outcome passes through, or a choice of lifetime, looks at it.
func (c checker) classifiesOutcome(r replay) bool {
	if c.WrapperTests(r.store, func(e ast.Expr) bool { return c.IsNil(e) || r.failure.Carries(e, r.store.Node) }) {
		return true
	}
	return slices.ContainsFunc(c.SourcesOf(r.store.Values...), func(source ast.Expr) bool {
		if source == r.lookup.Call {
			return false
		}
		assign, ok := c.Parent(source).(*ast.AssignStmt)
		chosen := ok && !index.Contains(assign, r.store.Node) && c.CanFollow(r.lookup.Call, assign) &&
			!c.Dominates(assign, r.store.Node)
		return chosen && c.IsLifetimeOf(source, r.store) ||
			index.Some(index.All[*ast.CallExpr](source), c.ClassifiesError)
	})
}

// isEvicted reports whether a failure goes on to remove an entry from the cache, in its own function or in a caller.
func (c checker) isEvicted(r replay) bool {
	fn := r.lookup.Func
	if slices.ContainsFunc(c.AccessesOf(r.store.Cache, library.CacheEvict, fn), func(eviction *caches.Access) bool {
		return c.IsDeferred(eviction.Node) ||
			r.failure.Reaches(eviction.Node) && c.CanFollow(r.store.Node, eviction.Node) &&
				!c.Dominates(eviction.Node, r.store.Node)
	}) {
		return true
	}
	return len(c.HitTestsIn(r.store.Cache, r.lookup.Call)) == 0 &&
		slices.ContainsFunc(c.Callers(fn).Calls, func(call *ast.CallExpr) bool {
			cache, caller := c.CacheForCaller(r.store.Cache, fn, call), c.FuncOf(call)
			return caller != nil && cache.Root != nil &&
				slices.ContainsFunc(c.AccessesOf(cache, library.CacheEvict, caller),
					func(eviction *caches.Access) bool { return c.CanFollow(call, eviction.Node) })
		})
}

// hasConsultedTwin reports whether a second map, such as one of timestamps, gets the same key and decides
// whether the lookup is skipped.
func (c checker) hasConsultedTwin(r replay) bool {
	return slices.ContainsFunc(c.AccessesIn(r.lookup.Func), func(twin *caches.Access) bool {
		_, isElement := twin.Node.(*ast.IndexExpr)
		return isElement && twin.Op == library.CacheStore && twin.Cache != r.store.Cache &&
			r.failure.Reaches(twin.Node) &&
			slices.EqualFunc(twin.Keys(), r.store.Keys(), c.Same) && !r.failure.Carries(twin.Values[0], twin.Node) &&
			len(c.HitTestsIn(twin.Cache, r.lookup.Call)) > 0
	})
}

// isConsultedElsewhere reports whether another caller of the same lookup, in this file, skips it
// on a hit in the same cache.
func (c checker) isConsultedElsewhere(r replay) bool {
	callee := c.ObjectOf(r.lookup.Call.Fun)
	return callee != nil && index.Some(index.All[*ast.CallExpr](c.File.Syntax), func(call *ast.CallExpr) bool {
		if c.ObjectOf(call.Fun) != callee {
			return false
		}
		fn, cache := c.DeclOf(call), r.store.Cache
		if fn == nil || index.Contains(fn.Node, r.lookup.Call) {
			return false
		}
		if recv := fn.Sig.Recv(); recv != nil && cache.Root.Kind() == types.RecvVar &&
			index.Named(recv.Type()) == index.Named(cache.Root.Type()) {
			cache.Root = recv
		}
		reads := c.HitTestsIn(cache, call)
		return len(reads) > 0 && !c.anyTellsApart(reads, r.store)
	})
}
