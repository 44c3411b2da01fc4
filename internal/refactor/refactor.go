// Package refactor holds the edits that several rules make.
package refactor

import (
	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/analysis/values"
	"github.com/fixlife/fixlife/internal/source"
)

// An Analysis is all of the analyses, with the edits that stand on them.
type Analysis struct{ *proofs.Analysis }

// New returns the analyses of a program. They do no work until they are asked.
func New(prog source.Program, extensions library.Extensions) *Analysis {
	flow := &values.Analysis{Analysis: &calls.Analysis{Control: control.New(index.New(prog), extensions)}}
	lifetimes := &contexts.Analysis{Analysis: &effects.Analysis{Values: flow}}
	return &Analysis{&proofs.Analysis{Analysis: &caches.Analysis{Analysis: &resources.Analysis{Analysis: lifetimes}}}}
}
