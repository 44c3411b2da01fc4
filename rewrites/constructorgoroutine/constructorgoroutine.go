// Package constructorgoroutine gives an end to goroutines that constructors start.
package constructorgoroutine

import (
	_ "embed"
	"fmt"
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule rewrites
//
//	func New() *T { t := &T{}; go func() { for { t.sweep(); time.Sleep(d) } }(); return t }
//	func (t *T) Run(ctx context.Context) { <-ctx.Done() }
//
// to
//
//	func New() *T { t := &T{}; return t }
//	func (t *T) Run(ctx context.Context) { go wait.UntilWithContext(ctx, t.sweep, d); <-ctx.Done() }
//
// or else ends the loop where it is, on the constructor's own signal or on a context that is threaded in.
//
// Either way the goroutine ends earlier, so nothing may wait for it or need it once the signal has ended,
// and it must have a wait at which it can leave. The move also starts it later, so every user must
// call Run, once, before anything needs the goroutine, and for as long as the object is used.
var Rule = &rule.Rule{
	Name:    "constructor-goroutine",
	Summary: "a constructor starts a goroutine that nothing can stop",
	Doc:     doc,
	Candidate: func(text []byte, options rule.Options) bool {
		return rule.Contains(text, "\tgo ", " go ", ";go ", "{go ", "\ngo ") && startsGoroutine(text, options)
	},
	Strands: rule.Started,
	Run:     run,
}

var startsGoroutine = rule.Mentions(`go\s+(func\b|/[/*]|\(|[\pL_][\pL\pN_.\s]*[(\[/])`)

// A checker is the rule's run over one file.
type checker struct{ *rule.Pass }

// A goroutine is an endless one that a constructor starts, itself or through a helper.
type goroutine struct {
	*proofs.Goroutine

	constructor *index.Func
}

func run(pass *rule.Pass) {
	c := checker{pass}
	for stmt := range index.Each[*ast.GoStmt](c.Index, c.File.Syntax) {
		constructor := c.ConstructorOf(stmt)
		if constructor != nil && c.EndlessGoroutine(stmt) != nil {
			c.check(&goroutine{c.EndlessGoroutine(stmt), constructor})
		}
	}
}

func (c checker) check(g *goroutine) {
	name := g.constructor.Obj.Name()
	finding := rule.Finding{
		Node:    g.Stmt,
		Message: "nothing can stop this goroutine, so each call of " + name + " leaks it and all that it refers to",
		Fix:     c.NewFix(),
	}
	var cannotMove error
	if o := c.ownerOf(g); o != nil && c.GoroutineMayEnd(g.Goroutine, index.Path{}).Holds() {
		if finding.Plan = c.moveIntoRun(finding.Fix, g, o); finding.Fix.Err() == nil {
			c.Report(finding)
			return
		}
		cannotMove, finding.Fix = finding.Fix.Err(), c.NewFix()
	}
	how := c.StopGoroutine(finding.Fix, g.Goroutine, c.Options.AllowAPIChange)
	err := finding.Fix.Err()
	if (err != nil || how.Threads) && (c.runsAtStartUp(g) || c.ServesProcess(g.Goroutine)) {
		c.Note(g.Stmt, name+" runs only at start-up, so this goroutine lasts as long as the process and nothing piles up")
		return
	}
	if finding.Plan = how.Plan; err != nil && cannotMove != nil {
		finding.Fix, finding.Reason = nil, fmt.Sprintf("%v (it cannot move into Run: %v)", err, cannotMove)
	}
	c.Report(finding)
}

// runsAtStartUp reports whether only start-up makes such objects, in one place. Several ways to get
// there are mostly alternatives.
func (c checker) runsAtStartUp(g *goroutine) bool {
	often, calls := c.HowOften(g.Stmt), c.Callers(g.constructor).Calls
	return often == proofs.Once || often == proofs.Few && len(calls) == 1 && !c.Repeats(calls[0])
}
