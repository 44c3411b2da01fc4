// Package endlessloop gives an end to goroutines and retries that outlast their owners.
//
// Before:
//
//	func (p *Poller) Start(ctx context.Context) {
//		go func() {
//			for range p.ticker.C {
//				p.poll()
//			}
//		}()
//	}
//
// After:
//
//	func (p *Poller) Start(ctx context.Context) {
//		go func() {
//			for {
//				select {
//				case <-ctx.Done():
//					return
//				case <-p.ticker.C:
//					p.poll()
//				}
//			}
//		}()
//	}
//
// Preconditions:
//   - a context or stop signal that lasts as long as the work is at hand;
//   - nobody waits for the loop's work or needs it after that signal, and none that it has accepted is dropped;
//   - nothing is held or half done where it leaves, and its callers expect it to return.
package endlessloop

import (
	_ "embed"
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule is endless-loop.
var Rule = &rule.Rule{
	Name:      "endless-loop",
	Summary:   "a goroutine or retry loop cannot end, though its owner can",
	Doc:       doc,
	Candidate: isCandidate,
	Strands:   rule.Callers | rule.Started,
	Run:       run,
}

var startsGoroutine = rule.Mentions(`go\s+(func\b|/[/*]|\(|[\pL_][\pL\pN_.\s]*[(\[/])`)

func isCandidate(text []byte, options rule.Options) bool {
	loops := rule.Contains(text, "for {", "for{", "for true", "for /", "; ;",
		";;", "Forever", "Until", "select {}", "select{}")
	return loops || rule.Contains(text, "Tick(", ".C {", ".C{", ".C /", ".C)", "ShutDown") ||
		rule.Contains(text, "\tgo ", " go ", ";go ", "{go ", "\ngo ") && startsGoroutine(text, options)
}

// A checker is the rule's run over one file.
type checker struct{ *rule.Pass }

func run(pass *rule.Pass) {
	c := checker{pass}
	for stmt := range index.Each[ast.Stmt](c.Index, c.File.Syntax) {
		if c.FuncOf(stmt) == nil {
			continue
		}
		switch stmt := stmt.(type) {
		case *ast.GoStmt:
			c.checkGo(stmt)
		case *ast.ForStmt:
			if !c.checkLoop(stmt) {
				c.checkRetry(stmt)
			}
		case *ast.RangeStmt, *ast.ExprStmt:
			c.checkLoop(stmt)
		case *ast.CommClause:
			c.checkBreak(stmt)
		case *ast.SelectStmt:
			c.checkEmptySelect(stmt)
		case *ast.DeferStmt:
			c.checkQueue(stmt)
		}
	}
}
