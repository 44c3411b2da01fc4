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
	"cmp"
	_ "embed"
	"fmt"
	"go/ast"
	"slices"
	"strings"
	"time"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	edit "github.com/fixlife/fixlife/internal/ast"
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
	own, outer := s.checks()
	notices := s.noticesCancellation()
	if longest, known := s.longestSleep(); notices && (known && longest <= prompt || own != nil && s.exits(own)) {
		return
	}
	choice := s.ContextAt(s.contextSite(), contexts.Need{Channel: true, Near: []ast.Node{s.loop}})
	existing := own
	if own == nil && outer != nil && (choice.Var == nil || choice.Var == s.VarOf(outer.signal)) {
		existing = outer
	}
	if existing == nil && (choice.Verdict == contexts.NoContext || s.isDetached(choice) || s.EndsOnlyOnReturn(choice.Var, s.sleep)) {
		return
	}

	finding := rule.Finding{Node: s.sleep, Message: s.message(existing, choice, notices), Fix: s.NewFix()}
	if finding.Reason = s.obstacle(existing, choice); finding.Reason == "" {
		finding.Plan = s.rewrite(finding.Fix, existing, choice)
	}
	s.Report(finding)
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

func (s *site) message(existing *check, choice contexts.Choice, notices bool) string {
	name := choice.Code
	if existing != nil {
		name = s.Text(existing.signal)
	} else if name == "" {
		name = "its context"
	}
	if notices {
		return fmt.Sprintf("time.Sleep ignores %s, so after cancellation the loop sleeps on before it stops", name)
	}
	return fmt.Sprintf("time.Sleep ignores %s, so the loop goes on after cancellation", name)
}

// obstacle says why the sleep needs a person, or returns "".
func (s *site) obstacle(existing *check, choice contexts.Choice) string {
	stmt, _ := s.Parent(s.sleep).(*ast.ExprStmt)
	if stmt == nil || s.Statement(stmt) != stmt {
		return "the sleep is in the loop's header, where a select cannot go; move it into the body"
	}
	if existing == nil {
		return cmp.Or(s.cannotUse(choice), s.looksLikeSuccess(choice), s.pendingCleanup(nil), s.abandonedOnReturn(choice), s.halfDoneWork(), s.misleadsOthers(choice))
	}
	if choice.Verdict == contexts.Dead && choice.Var == s.VarOf(existing.signal) {
		return choice.Reason
	}
	if !s.canCopy(existing) && s.comesNext(existing) {
		return "" // waking early changes nothing else
	}
	return cmp.Or(s.pendingCleanup(existing), s.halfDoneWork(), s.cannotRepeat(existing))
}

// cannotUse says why the chosen context must not end the loop, or returns "".
func (s *site) cannotUse(choice contexts.Choice) string {
	if choice.Verdict == contexts.Cleanup || s.isCleanupFunction() {
		return "the loop is itself cleanup, which must go on after cancellation; bound it with a timeout or a number of attempts"
	}
	if choice.Verdict != contexts.Usable {
		return choice.Reason
	}
	reassigned := slices.ContainsFunc(s.Assignments(choice.Var), func(a index.Assignment) bool { return index.Contains(s.body, a.Node) })
	if edit.Lookup(s.File, s.sleep.Pos(), choice.Var.Name()) != choice.Var || reassigned && s.loop != s.fn.Node {
		return fmt.Sprintf("inside the loop, %s is the context of one pass; give that a name of its own, and select on the outer one", choice.Var.Name())
	}
	return ""
}

// rewrite replaces the sleep with a select, and says what that does.
func (s *site) rewrite(fix *rule.Fix, existing *check, choice contexts.Choice) (plan string) {
	at := s.sleep.Pos()
	done, action := choice.Done(), "return"
	switch {
	case existing != nil:
		done, action = s.repeat(fix, existing)
		plan = "do what the loop does at " + s.Where(existing.node)
	case s.fn.ReturnsError():
		var results []string
		for i := range s.fn.Sig.Results().Len() - 1 {
			results = append(results, fix.Zero(at, s.fn.Sig.Results().At(i).Type()))
		}
		action += " " + strings.Join(append(results, choice.Code+".Err()"), ", ")
		plan = action
	default:
		plan = action
	}
	if action != "" {
		action += "\n"
	}
	timer := fmt.Sprintf("%s(%s)", fix.Qualify(at, "time", "After"), fix.Move(s.sleep.Args[0]))
	fix.Replace(s.Parent(s.sleep), fmt.Sprintf("select {\ncase <-%s:\n%scase <-%s:\n}", done, action, timer))
	return fmt.Sprintf("select on %s and a timer; on cancellation, %s", done, plan)
}
