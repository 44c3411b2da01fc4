// Package exitoncounter finds start-up code that exits because a breaker's counter did not start.
//
// Before:
//
//	jobs, err := StartCounter(ctx, client)
//	if err != nil {
//		log.Fatal(err)
//	}
//	b := NewBreaker(func() bool { return jobs.Count() > limit })
//
// After:
//
//	var jobsPending atomic.Bool
//	jobs, err := StartCounter(ctx, client)
//	if err != nil {
//		log.Print(err)
//		jobsPending.Store(true)
//		go func() { /* retry until ctx ends; on success, set jobs and then clear jobsPending */ }()
//	}
//	b := NewBreaker(func() bool {
//		if jobsPending.Load() {
//			return false
//		}
//		return jobs.Count() > limit
//	})
//
// The flag publishes the variable: the retry writes it only while the flag is
// set, and predicates read it only once the flag is clear.
//
// It is a finding when the failure of a call leads straight to an exit, and the call's
// result is a live counter that only breakers' predicates read.
//
// Preconditions of the fix:
//   - the failure branch only logs and exits;
//   - each predicate goes only to guards on load, and shows which answer lets work through;
//   - answering without the count skips no other rule of the predicate, and nothing that it does;
//   - a usable context is in scope, and the call can be repeated in a goroutine with the same arguments.
package exitoncounter

import (
	_ "embed"
	"fmt"
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule is exit-on-counter.
var Rule = &rule.Rule{
	Name:      "exit-on-counter",
	Summary:   "start-up exits because the counter behind a breaker did not start",
	Doc:       doc,
	Candidate: candidate,
	Run:       run,
}

func candidate(text []byte, options rule.Options) bool {
	return len(options.FatalFunctions) > 0 || rule.Contains(text, library.ExitWords...)
}

// A checker adds this rule's questions to a pass.
type checker struct{ *rule.Pass }

func run(pass *rule.Pass) {
	if !candidate(pass.File.Text, pass.Options) {
		return
	}
	c := checker{pass}
	for call := range index.Each[*ast.CallExpr](c.Index, c.File.Syntax) {
		s := c.startAt(call)
		if s == nil {
			continue
		}
		predicates := c.predicatesOf(s)
		if len(predicates) == 0 {
			continue
		}
		finding := rule.Finding{
			Node: s.exit,
			Message: fmt.Sprintf("the process exits when %s fails, though only a breaker reads %s: a passing fault becomes a crash loop",
				c.ShortName(call), s.counter.Name()),
			Trace: []rule.Step{
				{Node: call, Text: "starts the counter"}, {Node: predicates[0].node, Text: "the breaker's predicate"},
			},
		}
		if leak := c.AbandonsOnFailure(call); leak != nil {
			finding.Message += fmt.Sprintf("; a failed attempt can leave the %s at %s running, and each retry would leak another, so fix that too (init-cleanup)",
				leak.What, c.Where(leak.Start))
			finding.Trace = append(finding.Trace, rule.Step{Node: leak.Start, Text: "what a failed attempt leaks"})
		}
		c.repair(&finding, s, predicates)
		c.Report(finding)
	}
}
