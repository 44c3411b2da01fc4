// Package caches recognises a cache, with its reads, stores and evictions.
package caches

import "github.com/fixlife/fixlife/internal/analysis/resources"

// An Analysis adds caches to the analyses below.
type Analysis struct{ *resources.Analysis }
