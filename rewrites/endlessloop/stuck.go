package endlessloop

import (
	"fmt"
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

func (c checker) checkBreak(clause *ast.CommClause) {
	g := c.MissedStop(clause)
	if g == nil || c.sleepsBesideContext(g.Loop) {
		return
	}
	for _, started := range c.GoroutinesOf(g.Body) {
		if started.Loop == g.Loop && c.ConstructorOf(started.Stmt) != nil {
			return
		}
	}
	fix := c.NewFix()
	c.Report(rule.Finding{
		Node:    g.Break,
		Message: "this break leaves only the select, so the loop goes on after " + c.Brief(clause.Comm),
		Fix:     fix, Plan: c.MendBreak(fix, g),
	})
}

// checkEmptySelect judges the "select {}" in which a function that is given a context ends.
func (c checker) checkEmptySelect(wait *ast.SelectStmt) {
	fn := c.FuncOf(wait)
	if len(wait.Body.List) > 0 || fn.Decl == nil || c.Parent(wait) != fn.Body {
		return
	}
	choice := c.ContextAt(wait, contexts.Need{Channel: true})
	if choice.Verdict == contexts.Cleanup {
		c.Note(wait, "the function has already waited for its context, and is meant never to return")
	}
	if choice.Verdict != contexts.Usable || fn.ParamIndex(choice.Var) < 0 && !c.isDerived(choice, fn) {
		return
	}
	fix, code := c.NewFix(), "<-"+choice.Done()
	if _, after := c.Siblings(wait); fix.Require(c.EndlessWaitMayEnd(wait), "") && len(after) == 0 &&
		fn.Sig.Results().Len() > 0 {
		code += "\n" + c.QuietReturn(fix, wait)
	}
	fix.Replace(wait, code)
	c.Report(rule.Finding{
		Node:    wait,
		Message: fmt.Sprintf("%s never returns, even once %s", c.Describe(fn), ended(choice)),
		Fix:     fix, Plan: "wait for " + choice.Done() + ", and return",
	})
}

// isDerived reports whether a context ends with one of fn's parameters.
func (c checker) isDerived(choice contexts.Choice, fn *index.Func) bool {
	for param := range fn.Sig.Params().Variables() {
		if definition, ok := c.Definition(choice.Var); ok && c.EndsBy(definition.Value, index.Path{Root: param}) {
			return true
		}
	}
	return false
}

func (c checker) reportTimerWait(stmt *ast.GoStmt, w *proofs.TimerWait) {
	if c.HowOften(stmt) == proofs.Once {
		c.Note(stmt, "the goroutine is started once, so at most one is left waiting")
		return
	}
	fix, choice := c.NewFix(), c.ContextAt(w.Wait, contexts.Need{Outlives: true, Channel: true})
	fix.Require(c.TimerWaitMayEnd(w, choice.Signal).And(choice.Answer()), "")
	c.Report(rule.Finding{
		Node: w.Wait,
		Message: fmt.Sprintf("%s (%s) does not wake this goroutine, which then stays blocked for ever", c.Brief(w.Stop),
			c.Where(w.Stop)),
		Fix: fix, Plan: c.InterruptWait(fix, w.Wait,
			refactor.StopCase{Done: choice.Done(), Body: "return", Plan: "return"}),
	})
}

func (c checker) checkRetry(loop *ast.ForStmt) {
	r := c.BlindRetry(loop)
	if r == nil {
		return
	}
	fix := c.NewFix()
	c.Report(rule.Finding{
		Node: loop,
		Message: fmt.Sprintf("this loop never looks at %s, so once that has ended it calls %s again and again",
			r.Context.Code, c.CalleeText(r.Call)),
		Fix: fix, Plan: c.LeaveRetry(fix, r),
	})
}

func (c checker) reportHelper(h *proofs.Helper) {
	each := "call"
	if h.Loop != nil {
		each = "pass"
	}
	fix := c.NewFix()
	c.Report(rule.Finding{
		Node: h.Stmt,
		Message: fmt.Sprintf("each %s leaves this goroutine behind, and %s with it, until %s ends",
			each, h.Resource.Name(), c.Text(h.Context)),
		Fix: fix, Plan: c.EndHelper(fix, h),
	})
}

func (c checker) checkQueue(stmt *ast.DeferStmt) {
	wait := c.WaitBeforeShutdown(stmt)
	if wait == nil {
		return
	}
	queue := c.Text(c.Receiver(stmt.Call))
	c.Report(rule.Finding{
		Node: stmt,
		Message: fmt.Sprintf("workers stay blocked on %s until this runs, and %s (%s) waits for them first, so %s never returns",
			queue, c.CalleeText(wait), c.Where(wait), c.Describe(c.FuncOf(stmt))),
		Reason: fmt.Sprintf("the order of shutdown has to change; call %s as soon as the stop signal comes, and only then wait for the workers",
			c.Text(stmt.Call)),
	})
}
