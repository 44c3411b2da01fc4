// Package sleepcontext lets cancellation interrupt the sleep of an endless or retry loop.
//
// Before:
//
//	for c.connect(ctx) != nil {
//		time.Sleep(5 * time.Second)
//	}
//
// After:
//
//	for c.connect(ctx) != nil {
//		select {
//		case <-ctx.Done():
//			return ctx.Err()
//		case <-time.After(5 * time.Second):
//		}
//	}
//
// Preconditions:
//   - the loop is endless or retries, and can ignore cancellation for long;
//   - a context or stop channel that lasts as long as the loop is in scope;
//   - there is a way to leave that nobody takes for success;
//   - leaving skips no cleanup, and drops no half-done work.
package sleepcontext

import (
	_ "embed"
	"fmt"
	"go/ast"
	"time"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule is sleep-context.
var Rule = &rule.Rule{
	Name:      "sleep-context",
	Summary:   "a loop sleeps with time.Sleep, so cancellation cannot end it",
	Doc:       doc,
	Candidate: rule.Mentions(`Sleep`),
	Run:       run,
}

// prompt is the longest sleep that needs no interrupting, in a loop that notices cancellation afterwards.
const prompt = time.Second

// A site is a call of time.Sleep in a loop.
type site struct {
	*rule.Pass

	sleep *ast.CallExpr
	fn    *index.Func
	// loop is a for or range statement, or a function literal that a wait function calls again and again.
	loop ast.Node
	body *ast.BlockStmt
}

func run(p *rule.Pass) {
	for call := range index.Each[*ast.CallExpr](p.Index, p.File.Syntax) {
		if p.CalleeName(call) != "time.Sleep" || len(call.Args) != 1 || p.HowRun(call) != control.AtOnce {
			continue
		}
		if s := siteOf(p, call); s != nil {
			s.inspect()
		}
	}
}

func (s *site) inspect() {
	if !s.mayLastLong() {
		return
	}
	own, outer := s.StopChecksAround(s.sleep)
	notices := s.loop == s.fn.Node || s.NoticesCancellation(s.sleep)
	if longest, known := s.longestSleep(); notices && (known && longest <= prompt || own != nil && s.exits(own)) {
		return
	}
	choice := s.ContextAt(s.contextSite(), contexts.Need{Channel: true, Near: []ast.Node{s.loop}})
	check := own
	if own == nil && outer != nil && (choice.Signal.Root == nil || choice.Signal == s.SignalOf(outer.Signal)) {
		check = outer
	}
	if check == nil && (choice.Verdict == contexts.NoContext || s.isDetached(choice) || s.EndsOnlyOnReturn(choice.Var, s.sleep)) {
		return
	}

	fix, stmt := s.NewFix(), s.Parent(s.sleep).(ast.Stmt)
	fix.Require(s.CanBeCase(stmt), "")
	plan := s.InterruptWait(fix, stmt, s.stopCase(fix, stmt, check, choice))
	s.Report(rule.Finding{Node: s.sleep, Message: s.message(check, choice, notices), Fix: fix, Plan: plan})
}

// stopCase returns what the new select does on cancellation, and refuses the fix if nothing is safe.
func (s *site) stopCase(fix *rule.Fix, stmt ast.Stmt, check *proofs.StopCheck, choice contexts.Choice) refactor.StopCase {
	switch {
	case fix.Err() != nil:
	case check == nil && choice.Verdict == contexts.Cleanup:
		fix.Refuse("the loop is itself cleanup, which must go on after cancellation; bound it with a timeout or a number of attempts")
	case check == nil:
		return s.LeaveOn(fix, stmt, choice)
	case choice.Verdict == contexts.Dead && choice.Signal == s.SignalOf(check.Signal):
		fix.Require(choice.Answer(), "")
	case s.WorksBeforeCheck(stmt, check) && s.CanWake(proofs.WayOut{At: stmt, Like: check}).Holds():
		return s.WakeFor(fix, stmt, check)
	default:
		return s.LeaveLike(fix, stmt, check)
	}
	return refactor.StopCase{}
}

// exits reports whether a check ends the process, so that a late check only delays its report.
func (s *site) exits(check *proofs.StopCheck) bool {
	if len(check.Branch) == 0 {
		return false
	}
	last := index.CallStatement(check.Branch[len(check.Branch)-1])
	return last != nil && s.Exits(last)
}

// contextSite is where the context is chosen: before the loop, since one that a pass makes for itself ends with the pass.
func (s *site) contextSite() ast.Node {
	if s.loop == s.fn.Node {
		return s.sleep
	}
	return s.loop
}

// isDetached reports whether the loop is meant to go on after the chosen context has ended.
func (s *site) isDetached(choice contexts.Choice) bool {
	detaches := func(e ast.Expr) bool { return s.CallTo(s.Resolve(e), "context.WithoutCancel") != nil }
	return index.Some(index.All[ast.Expr](s.loop), detaches) ||
		choice.Verdict == contexts.Cleanup && !s.Mentions(s.loop, choice.Var) && s.IsCancelledAt(s.loop, s.Declaration(choice.Var))
}

func (s *site) message(check *proofs.StopCheck, choice contexts.Choice, notices bool) string {
	name := choice.Code
	if check != nil {
		name = s.Text(check.Signal)
	} else if name == "" {
		name = "its context"
	}
	if notices {
		return fmt.Sprintf("time.Sleep ignores %s, so after cancellation the loop sleeps on before it stops", name)
	}
	return fmt.Sprintf("time.Sleep ignores %s, so the loop goes on after cancellation", name)
}
