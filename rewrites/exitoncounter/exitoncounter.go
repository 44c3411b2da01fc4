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
// Preconditions:
//   - the failure of a call leads straight to an exit, and its branch only logs besides;
//   - the call's result is a live counter that only breakers' predicates read;
//   - each predicate shows which answer lets work through;
//   - a usable context is in scope, and the call can be repeated with the same arguments.
package exitoncounter

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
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

// exitWords are parts of the names of functions that exit.
var exitWords = []string{"Exit", "exit", "Fatal", "fatal", "Panic", "panic", "Must(", "must(", "CheckErr", "checkErr", "Die", "die(", "Abort", "abort"}

func candidate(text []byte, options rule.Options) bool {
	return len(options.FatalFunctions) > 0 || slices.ContainsFunc(exitWords, func(word string) bool { return bytes.Contains(text, []byte(word)) })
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
				c.nameOf(call), s.counter.Name()),
			Trace: []rule.Step{{Node: call, Text: "starts the counter"}, {Node: predicates[0].node, Text: "the breaker's predicate"}},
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

// nameOf names the function that call runs.
func (c checker) nameOf(call *ast.CallExpr) string {
	if fn := c.Callee(call); fn != nil {
		return fn.Name()
	}
	if obj := c.ObjectOf(call.Fun); obj != nil {
		return obj.Name()
	}
	return "the call"
}
