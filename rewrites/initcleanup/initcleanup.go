// Package initcleanup stops what a function has started when a later step of it fails.
//
// Before:
//
//	w, err := pods.Watch(ctx, options)
//	…
//	if err := c.load(); err != nil {
//		return nil, err
//	}
//
// After:
//
//	if err := c.load(); err != nil {
//		w.Stop()
//		return nil, err
//	}
//
// Preconditions:
//   - an error return abandons the value (refactor.Analysis.Leaks), and the process lives on;
//   - the value has a method that stops it, takes no argument, and can run this early;
//   - at each such return the value has a name, has started, and is not yet stopped;
//   - no goroutine would spin or crash on its closed channel.
package initcleanup

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule is init-cleanup.
var Rule = &rule.Rule{
	Name:    "init-cleanup",
	Summary: "an error return abandons a watch, work queue or goroutine that the function started",
	Doc:     doc,
	// Any function may be the one that starts something.
	Candidate: rule.Mentions(`return`, `nil|error`, `=`),
	Run:       run,
}

func run(p *rule.Pass) {
	for n := range index.Each[ast.Node](p.Index, p.File.Syntax) {
		fn := p.FuncAt(n)
		if fn == nil {
			continue
		}
		leaks := p.Leaks(fn)
		if len(leaks) == 0 || failureEndsProcess(p.Analysis, fn) {
			continue
		}
		// One fix serves the function, so that what started last stops first.
		fix := p.NewFix()
		for _, leak := range slices.Backward(leaks) {
			finding := describe(p, leak)
			if finding.Reason = obstacle(p, leak); finding.Reason == "" {
				finding.Fix, finding.Plan = fix, stop(p, fix, leak)
			}
			p.Report(finding)
		}
	}
}

func describe(p *rule.Pass, leak *resources.Leak) rule.Finding {
	finding := rule.Finding{
		Node: leak.Start,
		Message: fmt.Sprintf("the %s that starts here is left running, with nothing to stop it, by the error return at %s",
			leak.What, p.Where(leak.Failures[0].Return)),
	}
	if more := len(leak.Failures) - 1; more > 0 {
		finding.Message += fmt.Sprintf(" and %d more", more)
	}
	for _, failure := range leak.Failures {
		text := "this return abandons it"
		if !failure.Current {
			text = "this return abandons what the loop has started so far"
		}
		finding.Trace = append(finding.Trace, rule.Step{Node: failure.Return, Text: text})
	}
	return finding
}

// stop adds the calls that stop the value to fix, and says what they are.
func stop(p *rule.Pass, fix *rule.Fix, leak *resources.Leak) string {
	call := func(name string) string {
		code := name + "." + leak.Stop.Name() + "()"
		if results := leak.Stop.Signature().Results(); results.Len() == 1 && index.IsError(results.At(0).Type()) {
			return "_ = " + code
		}
		return code
	}
	guarded := func(name string, mayBeNil bool) string {
		if mayBeNil {
			return fmt.Sprintf("if %s != nil {\n%s\n}", name, call(name))
		}
		return call(name)
	}
	optional := isOptional(p, leak)
	for _, failure := range leak.Failures {
		if failure.Current {
			mayBeNil := !p.Dominates(leak.Start, failure.Return) || optional && !isTested(p, leak, failure.Return)
			fix.InsertBefore(failure.Return, guarded(leak.Name(), mayBeNil))
		}
		if failure.Earlier {
			item := itemName(leak)
			fix.InsertBefore(failure.Return, fmt.Sprintf("for _, %s := range %s {\n%s\n}", item, leak.List.Name(), guarded(item, optional)))
		}
	}
	return fmt.Sprintf("call its %s before returning the error", leak.Stop.Name())
}

// itemName names the variable of a loop over the leak's list as the author named one value.
func itemName(leak *resources.Leak) string {
	if leak.Local != nil && len(leak.Fields) == 0 && leak.Local.Name() != leak.List.Name() {
		return leak.Local.Name()
	}
	return "started"
}

func typeName(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string { return pkg.Name() })
}
