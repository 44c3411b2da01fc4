// Package contexts says which context or stop signal fits a piece of work, as an access path, and how long it lives.
package contexts

import "github.com/fixlife/fixlife/internal/analysis/effects"

// An Analysis adds contexts to the analyses below.
type Analysis struct{ *effects.Analysis }
