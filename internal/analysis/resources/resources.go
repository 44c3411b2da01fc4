// Package resources pairs what code acquires with what releases it: locks, watchers, queues, cancels and the goroutines of a value.
package resources

import "github.com/fixlife/fixlife/internal/analysis/contexts"

// An Analysis adds resources to the analyses below.
type Analysis struct{ *contexts.Analysis }
