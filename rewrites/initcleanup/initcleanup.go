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
//   - an error return abandons the value (Leaks), and the process lives on (FatalCalls);
//   - at each such return the call is proved safe (CanStop);
//   - there the value's name is in scope, and a statement can go in front of the return.
package initcleanup

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	edit "github.com/fixlife/fixlife/internal/ast"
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
		if fn == nil || len(p.Leaks(fn)) == 0 {
			continue
		}
		if calls, ends := p.FatalCalls(fn); ends && !slices.ContainsFunc(calls, func(call *ast.CallExpr) bool { return startsCounter(p, call) }) {
			p.Note(p.Leaks(fn)[0].Start, "an error return abandons this, but the process then ends")
			continue
		}
		// One fix serves the function, so that what started last stops first.
		stops := &stops{Pass: p, fix: p.NewFix(), added: map[stop]bool{}}
		for _, leak := range slices.Backward(p.Leaks(fn)) {
			finding := describe(p, leak)
			if safe := index.Every(slices.Values(leak.Exits), func(exit resources.Exit) index.Answer {
				return index.InTurn(
					func() index.Answer { return p.CanStop(leak.Resource, exit) },
					func() index.Answer { return canWrite(p, leak, exit) })
			}); safe.Holds() {
				finding.Fix, finding.Plan = stops.fix, stops.add(leak)
			} else {
				finding.Reason = safe.Reason(p.Program, "stop it before each error return, once that is safe")
			}
			p.Report(finding)
		}
	}
}

func describe(p *rule.Pass, leak *resources.Leak) rule.Finding {
	finding := rule.Finding{
		Node: leak.Start,
		Message: fmt.Sprintf("the %s that starts here is left running, with nothing to stop it, by the error return at %s",
			leak.What, p.Where(leak.Exits[0].Node)),
	}
	if more := len(leak.Exits) - 1; more > 0 {
		finding.Message += fmt.Sprintf(" and %d more", more)
	}
	for _, exit := range leak.Exits {
		text := "this return abandons it"
		if !exit.Current {
			text = "this return abandons what the loop has started so far"
		}
		finding.Trace = append(finding.Trace, rule.Step{Node: exit.Node, Text: text})
	}
	return finding
}

// canWrite answers whether the call can be written in front of a return.
func canWrite(p *rule.Pass, leak *resources.Leak, exit resources.Exit) index.Answer {
	inScope := func(v *types.Var) bool { return edit.Lookup(p.File, exit.Node.Pos(), v.Name()) == v }
	if _, labelled := p.Parent(exit.Node).(*ast.LabeledStmt); labelled {
		return index.Refuted(exit.Node, "jumps lead to the return").Advise("stop the %s on those that follow its start", leak.What)
	}
	if exit.Current && !inScope(leak.Place.Root) || exit.Earlier && !inScope(leak.List) {
		return index.Refuted(exit.Node, "no variable names the %s at the return", leak.What).Advise("keep it in one, and stop it there")
	}
	return index.Proved()
}

// stops builds the fix of one function.
type stops struct {
	*rule.Pass

	fix *rule.Fix
	// added keeps two starts that share a name from stopping it twice.
	added map[stop]bool
}

type stop struct {
	place  index.Path
	before ast.Node
}

// add adds the calls that stop a value, and says what they are.
func (s *stops) add(leak *resources.Leak) string {
	for _, exit := range leak.Exits {
		testCurrent, testListed := s.NeedsNilTest(leak.Resource, exit)
		if once := (stop{leak.Place, exit.Node}); exit.Current && !s.added[once] {
			s.added[once] = true
			s.fix.InsertBefore(exit.Node, stopCall(leak, leak.Place.String(), testCurrent))
		}
		if exit.Earlier {
			item := itemName(leak)
			s.fix.InsertBefore(exit.Node, fmt.Sprintf("for _, %s := range %s {\n%s\n}", item, leak.List.Name(), stopCall(leak, item, testListed)))
		}
	}
	if leak.IsFunc() {
		return "call the function that stops it before returning the error"
	}
	return fmt.Sprintf("call its %s before returning the error", leak.Stop.Name())
}

func stopCall(leak *resources.Leak, name string, testNil bool) string {
	code := name + "()"
	if !leak.IsFunc() {
		code = name + "." + leak.Stop.Name() + "()"
		if results := leak.Stop.Signature().Results(); results.Len() == 1 && index.IsError(results.At(0).Type()) {
			code = "_ = " + code
		}
	}
	if testNil {
		return fmt.Sprintf("if %s != nil {\n%s\n}", name, code)
	}
	return code
}

// itemName names the variable of a loop over the leak's list as the author named one value.
func itemName(leak *resources.Leak) string {
	if v := leak.Place.Root; v != nil && leak.Place.Steps == "" && v.Name() != leak.List.Name() {
		return v.Name()
	}
	return "started"
}
