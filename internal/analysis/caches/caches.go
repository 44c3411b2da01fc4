// Package caches recognises a cache, with its reads, stores and evictions, and the lookups that fill it.
//
// An Access is one read, store or eviction, seen through a project's own wrappers, and a cache is named by its
// access path. A Lookup is a call that can fail, and an Outcome is what its function does once it has ended in
// a given way. A HitTest is a read whose hit skips a lookup. UsesOfCache lists all that is done to a cache.
package caches

import "github.com/fixlife/fixlife/internal/analysis/resources"

// An Analysis adds caches to the analyses below.
type Analysis struct{ *resources.Analysis }
