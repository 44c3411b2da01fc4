// Package cacheonsuccess finds caches that keep the outcome of a failed lookup.
//
// Before:
//
//	v, err := fetch(ctx, key)
//	c.cache.Add(key, v)
//
// After:
//
//	v, err := fetch(ctx, key)
//	if err == nil {
//		c.cache.Add(key, v)
//	}
//
// It is a finding if:
//   - the lookup can fail for a passing reason, and the store is reached when it has;
//   - nothing on the way tells errors apart, or gives a failure a lifetime of its own;
//   - the store keeps the error, the failed result or a constant, and no stale value;
//   - the cache outlives the call, holds the successes too, and is not evicted afterwards;
//   - a hit skips the lookup, and its reader does not tell a failure from a success.
//
// It is fixed if CanSkipStore holds, and a variable has the lookup's error, and no other, where the store runs.
package cacheonsuccess

import (
	_ "embed"
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule is cache-on-success.
var Rule = &rule.Rule{
	Name:      "cache-on-success",
	Summary:   "a cache keeps the outcome of a failed lookup and replays it",
	Doc:       doc,
	Candidate: candidate,
	Run:       run,
}

// candidate holds for a file that runs a sync.Once, or that assigns something and shows a sign of an error.
func candidate(text []byte, _ rule.Options) bool {
	return rule.Contains(text, ".Do(", "OnceValue") || rule.Contains(text, "func") && rule.Contains(text, "=", "defer") &&
		rule.Contains(text, "err", "Err", "nil", "_ :=", "_ =", "_:=", "_=")
}

// A checker adds this rule's questions to a pass.
type checker struct{ *rule.Pass }

// A replay is a store that keeps the failure of a lookup.
type replay struct {
	store   *caches.Access
	lookup  *caches.Lookup
	failure *caches.Outcome
	// onlyOnFailure says that a success never gets to the store.
	onlyOnFailure bool
}

func run(pass *rule.Pass) {
	c := checker{pass}
	var stores []ast.Expr
	replays := map[ast.Expr][]replay{}
	for e := range index.Each[ast.Expr](c.Index, c.File.Syntax) {
		var l *caches.Lookup
		switch e := e.(type) {
		case *ast.CallExpr:
			c.checkOnce(e)
			l = c.LookupAt(e)
		case *ast.UnaryExpr:
			l = c.LookupAcross(e)
		}
		if l == nil {
			continue
		}
		found := c.slotReplaysOf(l)
		// This spares most lookups a simulation, which would be most of the rule's cost.
		if c.MayStoreIn(l.Func) {
			c.checkPlaceholder(l)
			found = append(found, c.replaysOf(l)...)
		}
		for _, r := range found {
			if r.failure.Partial || c.successOf(l).Partial {
				c.Note(r.store.Node, "its function has too many cases to go through")
				continue
			}
			if replays[r.store.Node] == nil {
				stores = append(stores, r.store.Node)
			}
			replays[r.store.Node] = append(replays[r.store.Node], r)
		}
	}
	for _, store := range stores {
		c.report(replays[store])
	}
}

// replaysOf lists the stores that keep a failure of l.
func (c checker) replaysOf(l *caches.Lookup) (found []replay) {
	failures := []*caches.Outcome{c.OutcomeOf(l, caches.Failed)}
	if failures[0].Partial {
		return nil
	}
	if failures[0].Discriminates() && !c.Options.KeepNotFound && c.NamesNotFound(l.Func.Body) {
		failures = append(failures, c.OutcomeOf(l, caches.NotFound))
	}
	for _, failure := range failures {
		for _, node := range c.reachedIn(failure) {
			if slices.ContainsFunc(found, func(r replay) bool { return r.store.Node == node }) {
				continue
			}
			if r, ok := c.replayAt(node, failure); ok {
				found = append(found, r)
			}
		}
	}
	return found
}

// reachedIn lists the calls and index expressions that run in an outcome.
func (c checker) reachedIn(outcome *caches.Outcome) (found []ast.Expr) {
	for _, move := range outcome.Reached {
		for e := range index.Own[ast.Expr](move) {
			switch e.(type) {
			case *ast.CallExpr, *ast.IndexExpr:
				if !index.Contains(outcome.Lookup.Call, e) {
					found = append(found, e)
				}
			}
		}
	}
	return found
}

// replayAt judges a call or map element that is reached after a lookup has failed.
func (c checker) replayAt(node ast.Expr, failure *caches.Outcome) (replay, bool) {
	l := failure.Lookup
	if !c.MayStore(node) || !failure.Carries(c.Visited(node), node) && !c.inErrorBranch(node, l) ||
		!failure.ReachesRegardless(node) {
		return replay{}, false
	}
	store := c.AccessAt(node)
	if store == nil || store.Op != library.CacheStore {
		return replay{}, false
	}
	r := replay{store: store, lookup: l, failure: failure}
	carries := slices.ContainsFunc(store.Values, func(value ast.Expr) bool { return failure.Carries(value, node) })
	if !carries && (!c.AreConstant(store.Values) || !c.inErrorBranch(node, l)) {
		return replay{}, false
	}
	if failure.Ending == caches.NotFound && !c.keepsError(r) {
		return replay{}, false
	}
	if own := c.AccessAt(l.Call); own != nil && own.Cache == store.Cache {
		return replay{}, false
	}
	// Where the author has chosen to ignore the error, an unlisted library is not enough.
	if passes := c.FailureCanPass(l.Call); passes == index.No || passes == index.Unknown && l.Err == nil {
		return replay{}, false
	}
	if !c.OutlivesCall(store.Cache, l.Func) {
		return replay{}, false
	}
	r.onlyOnFailure = c.needsFailure(node, l)
	why := c.deliberate(r)
	if why == "" {
		why = c.cannotMatter(l.Call, failure.Reports() && failure.AlwaysFails())
	}
	if why != "" {
		c.Note(node, why)
		return replay{}, false
	}
	return r, true
}

// inErrorBranch reports whether n is inside a test of the lookup's error, or runs only when that is set.
func (c checker) inErrorBranch(n ast.Node, l *caches.Lookup) bool {
	return l.Err != nil && slices.ContainsFunc(c.Guards(n), func(test control.Condition) bool {
		onError := slices.ContainsFunc(c.SourcesOf(slices.DeleteFunc([]ast.Expr{
			test.Expr, test.Tag,
		}, isNone)...), func(e ast.Expr) bool {
			return !c.IsLookup(e) && index.Some(index.All[ast.Expr](e), func(e ast.Expr) bool {
				return c.Same(e, l.Err) && c.DependsOn(e, l)
			})
		})
		return onError && (index.Contains(c.Statement(test.Expr), n) || c.needsFailure(n, l))
	})
}

func isNone(e ast.Expr) bool { return e == nil }

// needsFailure reports whether n cannot run with the lookup's error nil.
func (c checker) needsFailure(n ast.Node, l *caches.Lookup) bool {
	return l.Err != nil && c.IsNilAt(l.Err, n) == index.No || !c.successOf(l).Reaches(n)
}

func (c checker) successOf(l *caches.Lookup) *caches.Outcome {
	return index.Memo(c.Index, "success of", l.Call, func() *caches.Outcome { return c.OutcomeOf(l, caches.Succeeded) })
}

// keepsError reports whether the store keeps the lookup's error itself.
func (c checker) keepsError(r replay) bool {
	err := c.PathOf(r.lookup.Err).Root
	return err != nil && slices.ContainsFunc(c.SourcesOf(r.store.Values...), func(source ast.Expr) bool {
		return index.Some(index.All[*ast.Ident](source), func(id *ast.Ident) bool {
			_, compared := c.Parent(id).(*ast.BinaryExpr)
			return !compared && c.VarOf(id) == err
		})
	})
}

// keepsResult reports whether a store keeps one of the lookup's results, and not just how it ended.
func (c checker) keepsResult(store *caches.Access, l *caches.Lookup) bool {
	return slices.ContainsFunc(c.SourcesOf(store.Values...), func(source ast.Expr) bool {
		return slices.ContainsFunc(l.Results, func(result ast.Expr) bool {
			return c.PathOf(result).Root != nil && c.Mentions(source, c.PathOf(result).Root)
		})
	})
}

// keepsVerdict reports whether the stored value is "err == nil" or the like, and none of the lookup's results.
func (c checker) keepsVerdict(r replay) bool {
	if r.store.Inner != nil && slices.ContainsFunc(r.store.Innermost().Values, func(value ast.Expr) bool {
		x, _ := c.NilTest(control.Condition{Expr: c.Resolve(value)})
		return x != nil
	}) {
		return true
	}
	return !c.keepsResult(r.store, r.lookup) &&
		slices.ContainsFunc(c.SourcesOf(r.store.Values...), func(source ast.Expr) bool {
			return index.Some(index.All[*ast.BinaryExpr](source), func(test *ast.BinaryExpr) bool {
				x, _ := c.NilTest(control.Condition{Expr: test})
				return c.Same(x, r.lookup.Err)
			})
		})
}

// report makes one finding of all the lookups whose failures one store keeps.
func (c checker) report(replays []replay) {
	r := replays[max(0, slices.IndexFunc(replays, func(r replay) bool { return r.onlyOnFailure }))]
	message := "this store also runs when %s has failed, so one passing fault is replayed to later callers"
	switch {
	case r.failure.Ending == caches.NotFound:
		message = "the not-found error of %s is cached, so an object created just after a miss stays invisible"
	case r.store.Slot != nil && !r.onlyOnFailure:
		message = "this marks the value as known even if %s fails, so one passing fault is replayed to later callers"
	case r.onlyOnFailure:
		message = "the failure of %s is cached, so one passing fault is replayed to later callers"
	}
	finding := rule.Finding{
		Node: r.store.Node, Message: fmt.Sprintf(message, c.LookupName(r.lookup.Call)), Fix: c.NewFix(),
		Trace: []rule.Step{{Node: r.lookup.Call, Text: "the lookup that can fail"}},
	}
	canSkip := func(r replay) index.Answer { return c.CanSkipStore(r.store, r.failure) }
	switch {
	case r.failure.Ending == caches.NotFound && r.onlyOnFailure:
		finding.Reason = "a branch of its own caches not-found, which may be meant; remove the store, or set keep-not-found"
	case c.keepsVerdict(r):
		finding.Reason = "the entry says whether the call failed, so failures may be meant as answers; " +
			"cache only the kinds of error that last"
	case finding.Fix.Require(index.Every(slices.Values(replays), canSkip), ""):
		c.repair(&finding, r, replays)
	}
	c.Report(finding)
}

// checkPlaceholder reports an entry that is stored first and filled by the lookup afterwards, with no eviction.
func (c checker) checkPlaceholder(l *caches.Lookup) {
	entry := c.PathOf(l.Err)
	if entry.Steps == "" || !index.IsLocal(entry.Root) || index.IsParameter(entry.Root) ||
		!index.IsPointer(entry.Root.Type()) {
		return
	}
	for _, store := range c.AccessesIn(l.Func) {
		holdsEntry := slices.ContainsFunc(store.Values, func(e ast.Expr) bool { return c.VarOf(e) == entry.Root })
		if store.Op != library.CacheStore || !holdsEntry || !c.CanFollow(store.Node, l.Call) ||
			c.Dominates(l.Call, store.Node) {
			continue
		}
		if !c.OutlivesCall(store.Cache, l.Func) || len(c.AccessesOf(store.Cache, library.CacheEvict, l.Func)) > 0 {
			continue
		}
		if reads := c.HitTestsIn(store.Cache, l.Call); len(reads) > 0 && !c.anyTellsApart(reads, store) &&
			c.FailureCanPass(l.Call) != index.No {
			c.Report(rule.Finding{
				Node: store.Node,
				Message: fmt.Sprintf("this entry stays in the cache when %s fails, so one passing fault is replayed to later callers",
					c.LookupName(l.Call)),
				Reason: "other callers may be waiting on the entry; delete it from the cache once the lookup has failed",
				Trace:  []rule.Step{{Node: l.Call, Text: "the lookup that can fail"}},
			})
		}
	}
}
