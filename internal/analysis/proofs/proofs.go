// Package proofs holds the six proofs that a rewrite is made of. Each answers Yes only if it has
// seen all that matters, at any depth of calls, and no rule has a copy of one.
package proofs

import (
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// An Analysis adds proofs to the analyses below.
type Analysis struct{ *caches.Analysis }

// isShortEnough answers whether a proof can afford to read all of the function around a node.
func (a *Analysis) isShortEnough(at ast.Node) index.Answer {
	switch fn := a.FuncOf(at); {
	case fn == nil:
		return index.Undecided(at, "the code is in no function")
	case a.IsTooLong(fn):
		return index.Undecided(nil, "the function is past the limit of %d statements for a proof", control.MaxStatements).
			Advise("move this part to a function of its own, and run again")
	}
	return index.Proved()
}
