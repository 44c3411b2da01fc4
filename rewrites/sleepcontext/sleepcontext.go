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
//   - it already leaves on a context or stop channel, or one that lasts as long as the loop is at hand;
//   - leaving is proved safe (proofs.CanLeave) or, where the loop has work to do before its own check, waking is (CanWake).
package sleepcontext

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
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
	Candidate: mayHaveSleep,
	Strands:   rule.Callers,
	Run:       run,
}

// mayHaveSleep looks for Sleep, and for After on a line that receives and is not a select's case.
func mayHaveSleep(text []byte, _ rule.Options) bool {
	return rule.Contains(text, "Sleep") ||
		rule.Contains(text, "After(") && index.Some(bytes.Lines(text), func(line []byte) bool {
			return rule.Contains(line, "After(") && bytes.Count(line, []byte("<-")) > bytes.Count(line, []byte("case <-"))
		})
}

// prompt is the longest sleep that needs no interrupting, in a loop that notices cancellation afterwards.
const prompt = time.Second

// A site is a statement that only sleeps.
type site struct {
	*rule.Pass

	stmt *ast.ExprStmt
	// sleep is the call of time.Sleep, or of time.After if that is at once received from.
	sleep    *ast.CallExpr
	duration ast.Expr
	fn       *index.Func
	// loop is a for or range statement, the body of a function with a goto,
	// or a function literal that a wait function calls again and again.
	loop ast.Node
	body *ast.BlockStmt
}

func run(p *rule.Pass) {
	for stmt := range index.Each[*ast.ExprStmt](p.Index, p.File.Syntax) {
		sleep := cmp.Or(p.CallTo(stmt.X, "time.Sleep"), p.CallTo(index.Received(stmt), "time.After"))
		if clause, ok := p.Parent(stmt).(*ast.CommClause); sleep == nil ||
			len(sleep.Args) != 1 || ok && clause.Comm == stmt {
			continue
		}
		s := &site{Pass: p, stmt: stmt, sleep: sleep, duration: sleep.Args[0], fn: p.FuncOf(stmt)}
		switch {
		case s.fn == nil:
		case s.findLoop():
			s.inspectLoop()
		case s.fn.Decl != nil:
			s.inspectHelper()
		default:
			s.inspectDelay()
		}
	}
}

// A stop is what should end a loop's sleep.
type stop struct {
	choice contexts.Choice
	// check is the loop's own or an outer loop's, or nil.
	check *proofs.StopCheck
	// notices says that the loop does stop once the sleep is over.
	notices bool
}

// ignoredStop returns what the loop's sleep ignores or, if that does not matter, why not.
func (s *site) ignoredStop() (ignored stop, why string) {
	if !s.mayLastLong() {
		return stop{}, "the loop paces a finite list, or is a short retry"
	}
	own, outer := s.StopChecksAround(s.sleep)
	notices := s.loop == s.fn.Node || s.NoticesCancellation(s.sleep)
	if s.isShort() && (notices || s.endsOnStopFlag()) {
		return stop{}, "the loop notices a stop within a second"
	}
	if notices && own != nil && s.exits(own) {
		return stop{}, "the loop ends the process on cancellation"
	}
	choice := s.ContextAt(s.contextSite(), contexts.Need{Channel: true, Near: []ast.Node{s.loop}})
	check := own
	if own == nil && outer != nil && (choice.Signal.Root == nil || choice.Signal == s.SignalOf(outer.Signal)) {
		check = outer
	}
	switch {
	case check != nil:
	case choice.Verdict == contexts.NoContext:
		return stop{}, "no context or stop channel is in scope"
	case choice.Verdict == contexts.Unfit && choice.Signal.Steps.Len() > 1 && choice.Signal.Last() != nil &&
		!s.Mentions(s.fn.Body, choice.Signal.Last()):
		return stop{}, choice.Code + " is a part of other settings, which this function does not use"
	case s.lastsAsProcess(choice):
		return stop{}, "the goroutine is started once, has no use for " + choice.Code +
			", and lasts as long as the process"
	case s.isDetached(choice):
		return stop{}, "the loop is meant to outlast " + choice.Code
	case s.outlastsCall(choice.Var, s.sleep, 0):
		return stop{}, choice.Code + " cannot end while the loop runs"
	}
	return stop{choice, check, notices}, ""
}

func (s *site) inspectLoop() {
	if loop, ok := s.loop.(ast.Stmt); ok && s.CalleeName(s.sleep) == "time.After" && s.EndlessLoop(loop) != nil {
		return // endless-loop or constructor-goroutine has it
	}
	ignored, why := s.ignoredStop()
	if why != "" {
		s.Note(s.sleep, why)
		return
	}
	own, _ := s.StopChecksAround(s.sleep)
	check, choice := ignored.check, ignored.choice

	finding := rule.Finding{Node: s.sleep, Message: s.message(ignored), Fix: s.NewFix()}
	if arm := s.defaultArm(own); arm != nil {
		s.WaitInSelect(finding.Fix, arm)
		finding.Plan = "wait for a timer in the select, in place of its default case"
	} else if finding.Fix.Require(s.CanBeCase(s.stmt), "") {
		finding.Plan = s.InterruptWait(finding.Fix, s.stmt, s.stopCase(finding.Fix, check, choice))
	}
	s.Report(finding)
}

// inspectDelay judges a sleep outside any loop. Most are deliberate, so all but one kind are silent:
//
//	wg.Go(func() {
//		time.Sleep(delay)
//		work(ctx)
//	})
func (s *site) inspectDelay() {
	if !s.isAwaited() {
		return
	}
	s.loop, s.body = s.fn.Node, s.fn.Body
	if s.isShort() {
		return
	}
	choice := s.ContextAt(s.sleep, contexts.Need{Near: []ast.Node{s.body}})
	if choice.Verdict != contexts.Usable || !s.DelaysWork(s.stmt, choice.Signal) ||
		!s.CanWake(proofs.WayOut{At: s.stmt, Signal: choice.Signal}).Holds() {
		return
	}
	fix := s.NewFix()
	s.Report(rule.Finding{
		Node: s.sleep, Message: fmt.Sprintf("%s ignores %s, so whoever waits for this goroutine also waits out the sleep",
			s.CalleeName(s.sleep), choice.Code),
		Fix: fix, Plan: s.InterruptWait(fix, s.stmt, refactor.StopCase{Done: choice.Done(), Plan: "carry on at once"}),
	})
}

// isAwaited reports whether the function literal is a goroutine of a group.
func (s *site) isAwaited() bool {
	spawn, _ := s.Parent(s.fn.Node).(*ast.CallExpr)
	return s.HowRun(s.fn.Node.(*ast.FuncLit)) == control.InGoroutine && (s.Spawns(spawn) ||
		index.Some(index.OwnIn[*ast.DeferStmt](s.fn), func(stmt *ast.DeferStmt) bool {
			return s.CalleeName(stmt.Call) == "sync.WaitGroup.Done"
		}))
}

func (s *site) isShort() bool {
	longest, known := s.longestSleep()
	return known && longest <= prompt
}

// defaultArm returns the default case that the sleep is the whole of, if its select also checks the loop's signal.
func (s *site) defaultArm(check *proofs.StopCheck) *ast.CommClause {
	arm, _ := s.Parent(s.stmt).(*ast.CommClause)
	if arm == nil || arm.Comm != nil || len(arm.Body) != 1 || index.CallStatement(s.stmt) == nil ||
		check == nil || !s.Cancellable(check.Signal) {
		return nil
	}
	if s.Parent(check.Node) != s.Parent(arm) && !s.RepeatsCheck(arm, check) {
		return nil
	}
	if s.WorksBeforeCheck(s.stmt, check) || !s.CanLeave(proofs.WayOut{At: s.stmt, Like: check}).Holds() {
		return nil
	}
	return arm
}

// stopCase returns what the new select does on cancellation, and refuses the fix if nothing is safe.
func (s *site) stopCase(fix *rule.Fix, check *proofs.StopCheck, choice contexts.Choice) refactor.StopCase {
	switch {
	case check == nil && choice.Verdict == contexts.Cleanup:
		fix.Refuse("the loop is itself cleanup, which must go on after cancellation; bound it with a timeout or a number of attempts")
	case check == nil:
		return s.LeaveOn(fix, s.stmt, choice)
	case choice.Verdict == contexts.Dead && choice.Signal == s.SignalOf(check.Signal):
		fix.Require(choice.Answer(), "")
	case s.WorksBeforeCheck(s.stmt, check) && s.CanWake(proofs.WayOut{At: s.stmt, Like: check}).Holds():
		return s.WakeFor(fix, s.stmt, check)
	default:
		return s.LeaveLike(fix, s.stmt, check)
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
	if s.loop == s.fn.Node || s.jumpsBack() {
		return s.sleep
	}
	return s.loop
}

// lastsAsProcess reports whether the loop is all of a goroutine that start-up leaves running, beside a
// context made for other work.
func (s *site) lastsAsProcess(choice contexts.Choice) bool {
	loop, ok := s.loop.(ast.Stmt)
	return ok && s.fn.Decl == nil && choice.Var != nil && !index.IsParameter(choice.Var) &&
		!s.Mentions(s.fn.Body, choice.Var) &&
		s.HowRun(s.fn.Node.(*ast.FuncLit)) == control.InGoroutine && !s.isAwaited() &&
		len(s.WaysOut(loop, loop)) == 0 && s.HowOften(s.fn.Node) == proofs.Once
}

// isDetached reports whether the loop is meant to go on after the chosen context has ended.
func (s *site) isDetached(choice contexts.Choice) bool {
	detaches := func(e ast.Expr) bool { return s.CallTo(s.Resolve(e), "context.WithoutCancel") != nil }
	return index.Some(index.All[ast.Expr](s.loop), detaches) ||
		choice.Verdict == contexts.Cleanup && !s.Mentions(s.loop, choice.Var) &&
			s.IsCancelledAt(s.loop, s.Declaration(choice.Var))
}

func (ignored stop) name(s *site) string {
	if ignored.check != nil {
		return s.Text(ignored.check.Signal)
	}
	return cmp.Or(ignored.choice.Code, "its context")
}

func (s *site) message(ignored stop) string {
	if ignored.notices {
		return fmt.Sprintf("%s ignores %s, so after cancellation the loop sleeps on before it stops",
			s.CalleeName(s.sleep), ignored.name(s))
	}
	return fmt.Sprintf("%s ignores %s, so the loop goes on after cancellation", s.CalleeName(s.sleep), ignored.name(s))
}

// outlastsCall reports whether the context v ends only when site's function, or every caller
// that passes it, has returned.
func (s *site) outlastsCall(v *types.Var, site ast.Node, depth int) bool {
	const maxDepth = 4
	if s.EndsOnlyOnReturn(v, site) {
		return true
	}
	fn := s.FuncOf(site)
	if v == nil || fn == nil || depth == maxDepth || fn.ParamIndex(v) < 0 {
		return false
	}
	calls := s.Callers(fn).Calls
	return len(calls) > 0 && !slices.ContainsFunc(calls, func(call *ast.CallExpr) bool {
		return s.HowRun(call) != control.AtOnce ||
			!s.outlastsCall(s.LocalOf(s.Argument(call, fn.ParamIndex(v))), call, depth+1)
	}) && s.CallersKnown(fn).Holds()
}
