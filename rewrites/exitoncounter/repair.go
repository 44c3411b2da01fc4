package exitoncounter

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"
	"time"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

// A rewrite is the fix for one start, while it is being put together.
type rewrite struct {
	checker
	*start

	fix *rule.Fix
	// pending names the flag that is set while the counter is down.
	pending string
	// captured is the code whose variables the retry goroutine reads.
	captured []ast.Node
}

const byHand = "; let the breaker pass work while the counter is down, and retry in the background"

// repair gives the finding its fix, or the reason why there is none.
func (c checker) repair(finding *rule.Finding, s *start, predicates []*predicate) {
	if finding.Reason = c.obstacle(s, predicates); finding.Reason != "" {
		return
	}
	stop, reason := c.stopSignal(s)
	if finding.Reason = reason; reason != "" {
		return
	}
	r := &rewrite{checker: c, start: s, fix: c.NewFix()}
	r.pending = r.fix.Fresh(c.FuncOf(c.Declaration(s.counter)).Node, s.counter.Name()+"Pending")

	hoisted, call := r.repeatableCall()
	logs := r.dropExit()
	r.fix.Append(r.failure, r.retry(stop, call, logs))
	r.declare(hoisted)
	for _, p := range predicates {
		r.guard(p)
	}
	verb := "let work through"
	if c.Options.RejectUntilCounting {
		verb = "reject work"
	}
	finding.Fix = r.fix
	finding.Plan = fmt.Sprintf("log the error, %s until the counter is up, and retry every %s until %s ends", verb, c.Options.RetryInterval, stop.Code)
}

// obstacle says what keeps the exit from being replaced, or returns "".
func (c checker) obstacle(s *start, predicates []*predicate) string {
	if s.check == nil {
		return fmt.Sprintf("the exit is inside %s; test the error here%s", c.nameOf(s.exit), strings.Replace(byHand, ";", ",", 1))
	}
	if len(alternatives(s.check.Cond)) > 1 || s.check != s.stmt && s.check.Init != nil {
		return "the same branch exits for other reasons too; give this error a branch of its own"
	}
	for _, stmt := range s.failure.List {
		_, returns := stmt.(*ast.ReturnStmt)
		if index.CallStatement(stmt) != s.exit && !returns && !c.logs(stmt) && !c.wordsMessage(stmt, s.err) && !c.flushesLog(stmt) {
			return fmt.Sprintf("the failure branch does more than log and exit (%s); decide whether that should still happen%s", c.Where(stmt), byHand)
		}
	}
	if _, chained := s.check.Else.(*ast.IfStmt); chained {
		return "the test of the error is part of an else-if chain; take it out of the chain"
	}
	if !index.IsLocal(s.counter) || index.IsParameter(s.counter) || c.Statement(c.Declaration(s.counter)) == nil {
		return fmt.Sprintf("%s is not a local variable, so a retry could race with other code; put it behind an atomic%s", s.counter.Name(), byHand)
	}
	if other := c.assignedAgain(s); other != nil {
		return fmt.Sprintf("%s is assigned again (%s), which would race with a retry; give each counter a variable of its own", s.counter.Name(), c.Where(other))
	}
	for _, p := range predicates {
		if _, known := p.permissive(); !known {
			return fmt.Sprintf("the predicate at %s does not show which answer lets work through%s", c.Where(p.node), byHand)
		}
	}
	return ""
}

// assignedAgain returns an assignment to the counter that can run once a retry has started, or nil.
func (c checker) assignedAgain(s *start) ast.Node {
	for _, a := range c.Assignments(s.counter) {
		if c.canRunAfter(a.Node, s.counter, s.call) {
			return a.Node
		}
	}
	return nil
}

// stopSignal chooses what ends the retry, or says why nothing can.
func (c checker) stopSignal(s *start) (stop contexts.Choice, reason string) {
	stop = c.ContextAt(s.call, contexts.Need{Outlives: true, Channel: true, Near: []ast.Node{s.call}})
	switch stop.Verdict {
	case contexts.NoContext:
		return stop, "no context is in scope to end a retry; pass in one that ends at shutdown"
	case contexts.Usable:
	default:
		return stop, stop.Reason
	}
	for _, arg := range s.call.Args {
		if index.IsContext(c.TypeOf(arg)) && !c.Mentions(arg, stop.Var) && c.Cancellable(arg) {
			return stop, fmt.Sprintf("the call takes %s, which may end before %s does, and then no retry could succeed; give it a context that lasts", c.Text(arg), stop.Code)
		}
	}
	return stop, ""
}

// dropExit turns the failure branch into one that only logs, and returns its log statements.
func (r *rewrite) dropExit() (logs []string) {
	exit := r.Statement(r.exit)
	before, unreachable := r.Siblings(exit)
	for _, stmt := range before {
		if r.logs(stmt) || r.wordsMessage(stmt, r.err) {
			logs, r.captured = append(logs, r.source(stmt, nil)), append(r.captured, stmt)
		}
	}
	for _, stmt := range unreachable {
		r.fix.Remove(stmt)
	}
	switch name, instead := r.demote(r.exit); {
	case name != nil:
		r.fix.Replace(name, instead)
		logs, r.captured = append(logs, r.source(exit, map[ast.Node]string{name: instead})), append(r.captured, exit)
	case slices.ContainsFunc(before, r.logs):
		r.fix.Remove(exit)
	default:
		logs = append(logs, r.newLog())
		r.fix.Replace(exit, logs[len(logs)-1])
	}
	return logs
}

// retry returns the code that follows the log in the failure branch.
func (r *rewrite) retry(stop contexts.Choice, call string, logs []string) string {
	at, err := r.exit.Pos(), r.err.Name()
	targets := make([]string, len(r.targets))
	for i, target := range r.targets {
		targets[i] = r.Text(target)
	}
	lines := []string{r.setPending(true)}
	if copies := r.snapshots(stop.Var); copies != "" {
		lines = append(lines, copies+" := "+copies)
	}
	lines = append(lines,
		"go func() {", "for {",
		"select {", "case <-"+stop.Done()+":", "return", "case <-"+r.fix.Qualify(at, "time", "After")+"("+r.interval()+"):", "}",
		"var "+err+" error",
		fmt.Sprintf("if %s = %s; %s == nil {", strings.Join(targets, ", "), call, err), r.setPending(false), "return", "}",
		strings.Join(logs, "\n"),
		"}", "}()",
	)
	if r.errorIsReadLater() {
		lines = append(lines, err+" = nil")
	}
	return strings.Join(lines, "\n")
}

func (r *rewrite) interval() string {
	units := []struct {
		name string
		size time.Duration
	}{{"Minute", time.Minute}, {"Second", time.Second}, {"Millisecond", time.Millisecond}, {"Microsecond", time.Microsecond}, {"Nanosecond", 1}}
	for r.Options.RetryInterval%units[0].size != 0 {
		units = units[1:]
	}
	unit := r.fix.Qualify(r.exit.Pos(), "time", units[0].name)
	if r.Options.RetryInterval == units[0].size {
		return unit
	}
	return fmt.Sprintf("%d * %s", r.Options.RetryInterval/units[0].size, unit)
}

// errorIsReadLater reports whether code that used to see only a nil error could now see the failure.
func (r *rewrite) errorIsReadLater() bool {
	if r.err.Kind() == types.ResultVar || !index.DeclaredIn(r.err, r.FuncOf(r.call).Node) {
		return true
	}
	loop, overwritten := r.LoopOf(r.call), false
	return slices.ContainsFunc(r.Uses(r.err), func(use *ast.Ident) bool {
		a, assigned := r.AssignmentAt(use)
		switch {
		case index.Contains(r.stmt, use) && assigned || index.Contains(r.check.Cond, use) || index.Contains(r.failure, use):
			return false
		case use.Pos() < r.call.Pos():
			return r.FuncOf(use) != r.FuncOf(r.call) || loop != nil && !index.DeclaredIn(r.err, loop) && index.Contains(loop, use) || assigned && a.Value == nil
		case overwritten || assigned && a.Value != nil:
			overwritten = overwritten || r.Parent(a.Node) == r.Parent(r.stmt) && !r.Mentions(a.Value, r.err)
			return false
		}
		reaching, _ := r.Reaching(r.err, use)
		return slices.ContainsFunc(reaching, func(a index.Assignment) bool { return a.Value == r.call })
	})
}

// declare adds the flag and the hoisted arguments, and frees the success branch, which must now run in both cases.
func (r *rewrite) declare(hoisted []string) {
	flag := r.declareFlag()
	if home := r.Statement(r.Declaration(r.counter)); home == r.stmt {
		hoisted = append([]string{flag}, hoisted...)
	} else if index.Contains(home, r.stmt) {
		r.fix.InsertBefore(home, flag)
	} else {
		r.fix.InsertAfter(home, flag)
	}
	if len(hoisted) > 0 {
		r.fix.InsertBefore(r.stmt, strings.Join(hoisted, "\n"))
	}
	if r.check.Else == nil {
		return
	}
	success := r.check.Body
	if success == r.failure {
		success = r.check.Else.(*ast.BlockStmt)
	}
	code := fmt.Sprintf("if %s != nil {\n%s\n}\n%s", r.err.Name(), r.fix.MoveBody(r.failure), r.fix.MoveBody(success))
	if r.check.Init != nil {
		code = r.fix.Move(r.check.Init) + "\n" + code
	}
	if r.clashes(r.check) || r.clashes(success) {
		code = "{\n" + code + "\n}"
	}
	r.fix.Replace(r.check, code)
}

// clashes reports whether a name that is declared in n's scope means something in the block around the check too.
func (r *rewrite) clashes(n ast.Node) bool {
	names := r.Info(n).Scopes[n].Names()
	declaredOutside := func(name string) bool { return r.Info(n).Scopes[r.check].Parent().Lookup(name) != nil }
	return slices.ContainsFunc(names, declaredOutside) || index.Some(index.All[*ast.Ident](r.Parent(r.check)), func(id *ast.Ident) bool {
		return id.Pos() > r.check.End() && slices.Contains(names, id.Name)
	})
}

// source returns the text of n, with other text in place of some nodes under it.
func (c checker) source(n ast.Node, substitutes map[ast.Node]string) string {
	var code strings.Builder
	file, from := c.FileOf(n), n.Pos()
	ast.Inspect(n, func(child ast.Node) bool {
		text, substituted := substitutes[child]
		if substituted {
			code.Write(file.Text[file.Offset(from):file.Offset(child.Pos())])
			code.WriteString(text)
			from = child.End()
		}
		return !substituted
	})
	code.Write(file.Text[file.Offset(from):file.Offset(n.End())])
	return strings.ReplaceAll(code.String(), "\r", "")
}
