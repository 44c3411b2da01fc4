// Package proofs holds the six proofs that a rewrite is made of. Each answers Yes only if it has
// seen all that matters, at any depth of calls, and no rule has a copy of one.
package proofs

import "github.com/fixlife/fixlife/internal/analysis/caches"

// An Analysis adds proofs to the analyses below.
type Analysis struct{ *caches.Analysis }
