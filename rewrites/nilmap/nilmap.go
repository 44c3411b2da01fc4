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
// It is a finding when:
//   - the map comes from a parameter, a type-switch case, an option or a field of a config, or is a clone of one;
//   - an entry is added through the field, with no guard before it;
//   - some caller outside tests can pass nil, and no code gives a nil field a meaning.
//
// Preconditions of the fix:
//   - no use of the map, or of a struct that holds it, can tell empty from nil;
//   - the guard changes nothing of the caller's, and has a place right beside the keep.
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
	Candidate: rule.HasFunction,
	Run:       run,
}

// A checker adds this rule's questions to a pass.
type checker struct {
	*rule.Pass

	// declared holds the locals that this pass's fixes add, which may all be made at once.
	declared map[local]bool
}

type local struct {
	in   *index.Func
	name string
}

func run(pass *rule.Pass) {
	c := checker{pass, map[local]bool{}}
	for n := range index.Each[ast.Node](c.Index, c.File.Syntax) {
		for _, k := range c.keepsAt(n) {
			c.check(k)
		}
	}
}

func (c checker) check(k keep) {
	write := c.unguardedWrite(k)
	if write == nil || c.isTestedByKeeper(k) {
		return
	}
	origin := c.nilOrigin(k)
	if origin == nil {
		c.Note(k.value, "no caller passes a nil map")
		return
	}
	if why := c.CannotMatter(k.value); why != "" {
		c.Note(k.value, why)
		return
	}
	if c.NilHasMeaning(k.value, k.steps(), k.mapField()) {
		c.Note(k.value, "code gives a nil map a meaning")
		return
	}
	name := c.Text(k.value) + k.steps().String()
	c.Report(rule.Finding{
		Node:    k.value,
		Message: fmt.Sprintf("%s may be nil (%s), and then the write at %s panics", name, origin.Text, c.Where(write)),
		Trace:   []rule.Step{*origin, {Node: write, Text: "the write that panics"}},
		Fix:     c.guard(k),
		Plan:    "make the map when it is nil; a caller's own map is still shared",
	})
}
