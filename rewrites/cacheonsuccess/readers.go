package cacheonsuccess

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A reader says what the code that consults a cache before a lookup does with a cached failure.
type reader int

const (
	noReader reader = iota
	replays
	tellsApart
)

const (
	// maxCallers is how far above a lookup the cache may be consulted.
	maxCallers = 2
	// maxReads is how many of the reads before a lookup are looked at, nearest first.
	maxReads = 4
)

// readerOf finds the code that skips target when the cache has an entry, in target's function or above it.
func (c checker) readerOf(cache place, target ast.Node, store *access, depth int) reader {
	fn := c.FuncOf(target)
	if fn == nil {
		return noReader
	}
	found := noReader
	earlier, _ := splitAt(c.accessesOf(cache, reads, fn), target.Pos())
	for _, read := range earlier[max(0, len(earlier)-maxReads):] {
		if read.node.End() <= target.Pos() {
			found = max(found, consultation{c, read, store}.before(target))
		}
	}
	if found != noReader {
		return found
	}
	if fn.Decl == nil {
		found = c.readerOf(cache, fn.Node, store, depth)
	}
	if found != noReader || depth == 0 {
		return found
	}
	for _, call := range c.Callers(fn).Calls {
		outer := c.seenByCaller(cache, fn, call)
		if outer.root == nil || c.FuncOf(call) == nil {
			continue
		}
		found = max(found, c.readerOf(outer, call, store, depth-1))
		if slices.ContainsFunc(c.accessesOf(outer, evicts, c.FuncOf(call)), func(a *access) bool { return a.node.Pos() > call.End() }) {
			return tellsApart
		}
	}
	return found
}

// companion returns a store of the same key into a second map, such as one of timestamps, that decides whether the lookup is skipped.
func (c checker) companion(r replay) *access {
	element, ok := r.store.node.(*ast.IndexExpr)
	if !ok {
		return nil
	}
	ways := r.arrivals[0].routes
	for _, node := range ways.order {
		other, ok := node.(*ast.IndexExpr)
		if !ok || !c.Same(other.Index, element.Index) {
			continue
		}
		store := c.mapAccess(other)
		if store != nil && store.cache != r.store.cache && len(ways.carrying(other, asNodes(store.values)...)) == 0 &&
			c.readerOf(store.cache, r.lookup.call, store, 0) != noReader {
			return store
		}
	}
	return nil
}

// isReadThroughElsewhere reports whether another caller of the same lookup skips it on a hit in the same cache.
func (c checker) isReadThroughElsewhere(r replay) bool {
	callee := c.ObjectOf(r.lookup.call.Fun)
	for call := range index.All[*ast.CallExpr](c.File.Syntax) {
		fn := c.DeclOf(call)
		if callee == nil || c.ObjectOf(call.Fun) != callee || fn == nil || index.Contains(fn.Node, r.lookup.call) {
			continue
		}
		cache := r.store.cache
		if recv := fn.Sig.Recv(); recv != nil && cache.root.Kind() == types.RecvVar && index.Named(recv.Type()) == index.Named(cache.root.Type()) {
			cache.root = recv
		}
		if c.readerOf(cache, call, r.store, 0) == replays {
			return true
		}
	}
	return false
}
