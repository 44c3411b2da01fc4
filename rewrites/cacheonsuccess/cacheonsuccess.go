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
// Preconditions:
//   - the lookup can fail for a passing reason, and the store is reached when it has;
//   - nothing on the way tells errors apart, or gives a failure a lifetime of its own;
//   - the store keeps the error, the failed result or a constant, and no stale value;
//   - the cache outlives the call, holds the successes too, and is not evicted afterwards;
//   - a hit skips the lookup, and its reader does not tell a failure from a success.
package cacheonsuccess

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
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

// candidate holds for a file that runs a sync.Once, or that assigns something and shows a sign of an error, if only a discarded one.
func candidate(text []byte, _ rule.Options) bool {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
	}
	return has(".Do(", "OnceValue") || has("func") && has("=", "defer") && has("err", "Err", "nil", "_ :=", "_ =", "_:=", "_=")
}

// A checker adds this rule's questions to a pass.
type checker struct{ *rule.Pass }

// A replay is a store that keeps the failure of a lookup.
type replay struct {
	store  *access
	lookup *lookup
	// failure is the way in which the lookup failed, and arrivals are the ways from there to the store.
	failure  outcome
	arrivals []arrival
	// onlyOnFailure says that a success never gets to the store.
	onlyOnFailure bool
}

func run(pass *rule.Pass) {
	c := checker{pass}
	var stores []ast.Expr
	replays := map[ast.Expr][]replay{}
	for call := range index.Each[*ast.CallExpr](c.Index, c.File.Syntax) {
		c.checkOnce(call)
		l := c.lookupAt(call)
		if l == nil {
			continue
		}
		c.checkPlaceholder(l)
		for _, r := range c.replaysOf(l) {
			if replays[r.store.node] == nil {
				stores = append(stores, r.store.node)
			}
			replays[r.store.node] = append(replays[r.store.node], r)
		}
	}
	for _, store := range stores {
		c.report(replays[store])
	}
}

// replaysOf lists the stores that keep a failure of l.
func (c checker) replaysOf(l *lookup) []replay {
	// Following every lookup would be most of the rule's cost.
	if !index.Memo(c.Index, "may store", l.fn, func() bool { return index.Some(index.All[ast.Expr](l.fn.Body), c.mayStore) }) {
		return nil
	}
	var found []replay
	failures := []*routes{c.followOnce(l, failed)}
	if failures[0].testsNotFound && !c.Options.KeepNotFound {
		failures = append(failures, c.followOnce(l, notFound))
	}
	for _, ways := range failures {
		for _, node := range ways.order {
			if slices.ContainsFunc(found, func(r replay) bool { return r.store.node == node }) {
				continue
			}
			if r, ok := c.replayAt(node, l, ways); ok {
				found = append(found, r)
			}
		}
	}
	return found
}

// replayAt judges a call or map element that is reached after l has failed.
func (c checker) replayAt(node ast.Expr, l *lookup, ways *routes) (replay, bool) {
	if !c.mayStore(node) {
		return replay{}, false
	}
	onlyOnFailure := func() bool { return ways.forked && c.successMisses(node, l) }
	var operands ast.Node = node
	if !isCall(node) {
		operands = c.Parent(node)
	}
	if len(ways.carrying(node, operands)) == 0 && !c.inErrorBranch(node, l) && !onlyOnFailure() {
		return replay{}, false
	}
	store := c.accessAt(node, maxWrappers)
	if store == nil || store.kind != stores {
		return replay{}, false
	}
	r := replay{store: store, lookup: l, failure: ways.outcome, onlyOnFailure: onlyOnFailure()}

	r.arrivals = ways.carrying(node, asNodes(store.values)...)
	if len(r.arrivals) == 0 && (r.onlyOnFailure || c.inErrorBranch(node, l)) && c.allConstant(store.values) {
		r.arrivals = ways.arrivals[node]
	}
	if !ways.unavoidable(r.arrivals) || r.failure == notFound && !c.keepsError(store, l) {
		return replay{}, false
	}
	if own := c.accessAt(l.call, maxWrappers); own != nil && own.cache == store.cache || !c.canRecover(l.call, l.err == nil) {
		return replay{}, false
	}
	if !c.outlivesCall(store.cache, l.fn) {
		return replay{}, false
	}
	if why := c.deliberate(r, ways); why != "" {
		c.Note(node, why)
		return replay{}, false
	}
	return r, true
}

// successMisses reports whether control cannot get to node once l has succeeded.
func (c checker) successMisses(node ast.Expr, l *lookup) bool {
	ways := c.follow(l, succeeded)
	if len(ways.arrivals[node]) > 0 {
		return false
	}
	return !ways.partial || slices.ContainsFunc(c.Guards(node), func(condition control.Condition) bool {
		return c.Implies(condition, c.LocalOf(l.err), false)
	})
}

// inErrorBranch reports whether an if around n tests l's error.
func (c checker) inErrorBranch(n ast.Node, l *lookup) bool {
	for parent, child := range c.Ancestors(n) {
		if test, ok := parent.(*ast.IfStmt); ok && child != test.Init && child != test.Cond && l.err != nil && test.Cond.Pos() > l.call.Pos() {
			if index.Some(index.All[ast.Expr](test.Cond), func(e ast.Expr) bool { return c.Same(e, l.err) }) {
				return true
			}
		}
	}
	return false
}

func (c checker) report(replays []replay) {
	r := replays[0]
	if i := slices.IndexFunc(replays, func(r replay) bool { return r.onlyOnFailure }); i >= 0 {
		r = replays[i]
	}
	finding := rule.Finding{
		Node:    r.store.node,
		Message: fmt.Sprintf("this store also runs when %s has failed, so one passing fault is replayed to later callers", c.nameOf(r.lookup.call)),
		Trace:   []rule.Step{{Node: r.lookup.call, Text: "the lookup that can fail"}},
	}
	switch {
	case r.failure == notFound:
		finding.Message = fmt.Sprintf("the not-found error of %s is cached, so an object created just after a miss stays invisible", c.nameOf(r.lookup.call))
	case r.onlyOnFailure:
		finding.Message = fmt.Sprintf("the failure of %s is cached, so one passing fault is replayed to later callers", c.nameOf(r.lookup.call))
	}
	if finding.Reason = c.obstacle(r); finding.Reason == "" {
		c.repair(&finding, r, replays)
	}
	c.Report(finding)
}

// nameOf names the function that call runs, for a message.
func (c checker) nameOf(call *ast.CallExpr) string {
	if obj := c.ObjectOf(call.Fun); obj != nil {
		return obj.Name()
	}
	if fn := c.Callee(call); fn != nil {
		return fn.Name()
	}
	return "the lookup"
}

func asNodes(list []ast.Expr) []ast.Node {
	nodes := make([]ast.Node, len(list))
	for i, e := range list {
		nodes[i] = e
	}
	return nodes
}
