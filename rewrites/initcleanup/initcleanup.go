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
//   - at each such return the call is proved safe (CanStop), and so it is for all else that the return abandons;
//   - there the value's name is in scope, and a statement can go in front of the return.
package initcleanup

import (
	_ "embed"
	"fmt"
	"go/ast"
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
	Candidate: func(text []byte, _ rule.Options) bool {
		return rule.Contains(text, "return") && rule.Contains(text, "nil", "error") && rule.Contains(text, "=")
	},
	Strands: rule.Started,
	Run:     run,
}

func run(p *rule.Pass) {
	for n := range index.Each[ast.Node](p.Index, p.File.Syntax) {
		fn := p.FuncAt(n)
		if fn == nil || len(p.Leaks(fn)) == 0 {
			continue
		}
		if calls, ends := p.FatalCalls(fn); ends &&
			!slices.ContainsFunc(calls, func(call *ast.CallExpr) bool { return startsCounter(p, call) }) {
			for _, leak := range p.Leaks(fn) {
				p.Note(leak.Start, "an error return abandons this, but the process then ends")
			}
			continue
		}
		check(p, p.Leaks(fn))
	}
}

// A verdict is what becomes of one leak.
type verdict struct {
	*resources.Leak

	// local is set where the value does not live on after success either, and can be stopped on every way out.
	local *resources.Omission
	safe  index.Answer
}

// check reports the leaks of one function, with one fix for all that can have it.
func check(p *rule.Pass, leaks []*resources.Leak) {
	verdicts := make([]*verdict, len(leaks))
	for i, leak := range leaks {
		verdicts[i] = judge(p, leak)
	}
	holdBackNeighbours(p, verdicts)
	stops := p.NewStops(p.NewFix())
	guarded := deferUnlessDone(p, stops.Fix, verdicts)
	for _, v := range slices.Backward(verdicts) { // what started last stops first
		finding := describe(p, v.Leak)
		switch call := v.StopText(v.Place.String()); {
		case !v.safe.Holds():
			finding.Reason = v.safe.Reason(p.Program, recipe(v.Leak))
		case v.local != nil:
			finding.Plan, _ = stops.OnEveryWay(v.local)
		case slices.Contains(guarded, v):
			finding.Plan = "defer " + call + ", to run unless the function succeeds"
		case v.Place.Root == nil:
			stops.AtExits(v.Leak)
			finding.Plan = "stop each one in " + v.List.Name() + " before returning the error"
		default:
			stops.AtExits(v.Leak)
			finding.Plan = "call " + call + " before returning the error"
		}
		if v.safe.Holds() {
			finding.Fix = stops.Fix
		}
		p.Report(finding)
	}
}

func judge(p *rule.Pass, leak *resources.Leak) *verdict {
	if o, _ := p.Unstopped(leak.Resource); o != nil && o.Launch == nil && covers(o, leak) &&
		(len(o.Exits) > len(leak.Exits) || !p.HasOwner(o.Resource)) {
		if _, safe := p.NewStops(p.NewFix()).OnEveryWay(o); safe.Holds() {
			return &verdict{Leak: leak, local: o, safe: safe}
		}
	}
	return &verdict{Leak: leak, safe: index.Every(slices.Values(leak.Exits), func(exit resources.Exit) index.Answer {
		return index.InTurn(
			func() index.Answer { return p.CanStop(leak.Resource, exit) },
			func() index.Answer { return p.CanWriteStop(leak.Resource, exit) })
	})}
}

func covers(o *resources.Omission, leak *resources.Leak) bool {
	return !slices.ContainsFunc(leak.Exits, func(exit resources.Exit) bool {
		return exit.Earlier || !exitsAt(&o.Leak, exit.Node)
	})
}

func exitsAt(leak *resources.Leak, n ast.Node) bool {
	return slices.ContainsFunc(leak.Exits, func(exit resources.Exit) bool { return exit.Node == n })
}

// holdBackNeighbours makes a value manual where one of its returns would still abandon another,
// which may depend on it. The return would look mended, too.
func holdBackNeighbours(p *rule.Pass, verdicts []*verdict) {
	queue := slices.DeleteFunc(slices.Clone(verdicts), func(v *verdict) bool { return v.safe.Holds() })
	for ; len(queue) > 0; queue = queue[1:] {
		for _, v := range verdicts {
			if v.safe.Holds() && slices.ContainsFunc(v.Exits, func(exit resources.Exit) bool {
				return exitsAt(queue[0].Leak, exit.Node)
			}) {
				v.safe = index.Undecided(queue[0].Start, "the same return also abandons the %s from %s",
					queue[0].What, p.CalleeText(queue[0].Start)).
					Advise("stop that too, and %s", recipe(v.Leak))
				queue = append(queue, v)
			}
		}
	}
}

func recipe(leak *resources.Leak) string {
	if call := leak.StopText(leak.Place.String()); call != "" && leak.Place.Root != nil {
		return "call " + call + " before each error return, once that is safe"
	}
	return "stop it before each error return, once that is safe"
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
