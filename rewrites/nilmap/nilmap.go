// Package nilmap finds a caller's map that is kept in a field and written later, though it may be nil.
//
// Before:
//
//	func New(seen map[string]bool) *Walker {
//		return &Walker{seen: seen}
//	}
//
//	func (w *Walker) Visit(id string) { w.seen[id] = true }
//
// After:
//
//	func New(seen map[string]bool) *Walker {
//		if seen == nil {
//			seen = make(map[string]bool)
//		}
//		return &Walker{seen: seen}
//	}
//
// Preconditions:
//   - the map comes from a parameter, a type-switch case, an option or a field of a config;
//   - an entry is added through the field, with no guard before it;
//   - no code gives a nil field a meaning, or fills it in on the way;
//   - some caller can pass nil.
package nilmap

import (
	_ "embed"
	"fmt"
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule is nil-map.
var Rule = &rule.Rule{
	Name:      "nil-map",
	Summary:   "a caller's map, which may be nil, is kept and written later",
	Doc:       doc,
	Candidate: candidate,
	Run:       run,
}

// A checker adds this rule's questions to a pass.
type checker struct{ *rule.Pass }

func run(pass *rule.Pass) {
	c := checker{pass}
	for n := range index.Each[ast.Node](c.Index, c.File.Syntax) {
		for _, k := range c.keepsAt(n) {
			write := c.unguardedWrite(k)
			if write == nil || c.isTestedBy(k) || c.nilHasMeaning(k) {
				continue
			}
			origin := c.nilOrigin(k)
			if origin == nil {
				c.Note(k.value, "no caller passes a nil map")
				continue
			}
			finding := rule.Finding{
				Node:    k.value,
				Message: fmt.Sprintf("%s may be nil (%s), and then the write at %s panics", k.describe(c), origin.Text, c.Where(write)),
				Trace:   []rule.Step{*origin, {Node: write, Text: "the write that panics"}},
			}
			c.repair(&finding, k)
			c.Report(finding)
		}
	}
}
