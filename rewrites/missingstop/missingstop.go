// Package missingstop stops what a function has started for itself, and leaves running when it is done.
//
// Before:
//
//	w, err := pods.Watch(ctx, options)
//	if err != nil {
//		return err
//	}
//	return await(w)
//
// After:
//
//	if err != nil {
//		return err
//	}
//	defer w.Stop()
//	return await(w)
//
// Preconditions:
//   - the function never hands the value on, and some way out leaves it running (Unstopped);
//   - the process lives on, and init-cleanup does not report the value;
//   - on each such way the call is proved safe (CanStopLocal).
package missingstop

import (
	_ "embed"
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule is missing-stop.
var Rule = &rule.Rule{
	Name:    "missing-stop",
	Summary: "a watch, ticker, queue or goroutine is never stopped, or a channel never closed, once it has served",
	Doc:     doc,
	// Any function may be the one that starts something.
	Candidate: rule.HasFunction,
	Strands:   rule.Started,
	Run:       run,
}

func run(p *rule.Pass) {
	for n := range index.Each[ast.Node](p.Index, p.File.Syntax) {
		if clause, ok := n.(*ast.CommClause); ok {
			checkTimeout(p, clause)
		}
		fn := p.FuncAt(n)
		if fn == nil {
			continue
		}
		// One fix serves the function, so that what started last stops first.
		var stops *refactor.Stops
		for _, r := range slices.Backward(p.Locals(fn)) {
			if stops == nil {
				stops = p.NewStops(p.NewFix())
			}
			check(p, r, stops)
		}
		checkFields(p, fn)
	}
}

func check(p *rule.Pass, r *resources.Resource, stops *refactor.Stops) {
	if r.What == library.Ticker && isReadOnce(p, r.Start) {
		useAfter(p, r.Start)
		return
	}
	o, excuse := p.Unstopped(r)
	if o == nil {
		if excuse != "" {
			p.Note(r.Start, excuse)
		}
		return
	}
	if slices.ContainsFunc(p.Leaks(r.Func), func(leak *resources.Leak) bool { return leak.Resource == r }) &&
		!p.FailureEndsProcess(r.Func) {
		return
	}
	if endsProcess(p, o) {
		p.Note(r.Start, "nothing stops the "+r.What+", but the process then ends")
		return
	}
	finding := describe(p, o)
	var safe index.Answer
	switch {
	case r.What == library.Ticker && r.Place.Root == nil:
		finding.Plan, safe = nameTicker(p, o, stops.Fix)
	case r.What == library.Informer && r.Place.Root == nil:
		finding.Plan, safe = giveStopChannel(p, o, stops.Fix)
	default:
		finding.Plan, safe = stops.OnEveryWay(o)
	}
	if safe.Holds() {
		finding.Fix = stops.Fix
	} else {
		finding.Plan, finding.Reason = "", safe.Reason(p.Program, recipe(r))
	}
	p.Report(finding)
}

// endsProcess reports whether every way out that leaves the value running is the end of the process too.
func endsProcess(p *rule.Pass, o *resources.Omission) bool {
	if o.Reader != nil || p.Repeats(o.Start) {
		return false
	}
	return p.ReturnEndsProcess(o.Func) || !slices.ContainsFunc(o.Exits, func(exit resources.Exit) bool {
		stmt, ok := exit.Node.(*ast.ReturnStmt)
		return !ok || !p.IsFailure(stmt)
	}) && p.FailureEndsProcess(o.Func)
}

func describe(p *rule.Pass, o *resources.Omission) rule.Finding {
	subject := "the " + o.What + " that starts here is left running"
	switch o.What {
	case library.Channel:
		subject = "the goroutines that range over " + o.Place.String() + " wait for ever, since it is not closed"
	case library.Ticker:
		subject = "before Go 1.23 a ticker stays until it is stopped, and this one is left running"
	case library.Informer:
		if o.Place.Root == nil {
			subject = "the informer that starts here has no user but this call, and is left running until " +
				p.Brief(o.Start.Args[0]) + " ends"
		}
	}
	exits := o.Exits
	if o.Reader != nil {
		exits = slices.Concat(o.Reader.Exits, exits)
	}
	finding := rule.Finding{Node: o.Start, Message: fmt.Sprintf("%s when %s", subject, wayOut(p, o, exits[0]))}
	for _, exit := range exits {
		if !p.IsImplicit(exit.Node) {
			finding.Trace = append(finding.Trace,
				rule.Step{Node: exit.Node, Text: "it is abandoned when " + wayOut(p, o, exit)})
		}
	}
	return finding
}

func wayOut(p *rule.Pass, o *resources.Omission, exit resources.Exit) string {
	_, returns := exit.Node.(*ast.ReturnStmt)
	_, jumps := exit.Node.(*ast.BranchStmt)
	switch {
	case exit.After, jumps:
		return "the pass of the loop ends"
	case !returns:
		return "another takes its place"
	case p.FuncOf(exit.Node) != o.Func:
		return "the goroutine that reads it returns"
	case o.Func.Decl == nil:
		return "its function returns"
	}
	return p.Describe(o.Func) + " returns"
}

func recipe(r *resources.Resource) string {
	if code := r.StopText(r.Place.String()); r.Place.Root != nil && code != "" {
		return "once that is safe, call " + code + " on each way out"
	}
	return "keep the " + r.What + " in a variable, and stop it on each way out"
}
