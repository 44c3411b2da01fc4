package exitoncounter

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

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

const byHand = "let the breaker pass work while the counter is down, and retry in the background"

// repair gives the finding its fix, or the reason why there is none.
func (c checker) repair(finding *rule.Finding, s *start, predicates []*predicate) {
	r := &rewrite{checker: c, start: s, fix: c.NewFix()}
	finding.Fix = r.fix
	var stop contexts.Choice
	if !r.fix.Require(index.InTurn(
		func() index.Answer { return c.hasOwnBranch(s) },
		func() index.Answer { return c.onlyLogsAndExits(s) },
		func() index.Answer { return c.hasOwnVariable(s) },
		func() index.Answer {
			return index.Every(slices.Values(predicates), func(p *predicate) index.Answer { return c.guardsLoad(p, s) })
		},
		func() (usable index.Answer) { stop, usable = c.stopSignal(s); return usable },
		func() index.Answer { return c.canRepeat(s) },
	), byHand) {
		return
	}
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
	finding.Plan = fmt.Sprintf("log the error, %s until the counter is up, and retry every %s until %s ends",
		verb, c.Options.RetryInterval, stop.Code)
}

// hasOwnBranch answers whether the exit is in a branch that tests this error alone, and that can go on instead.
func (c checker) hasOwnBranch(s *start) index.Answer {
	if s.check == nil {
		return index.Refuted(nil, "the exit is inside %s", c.ShortName(s.exit)).Advise("test the error here, %s", byHand)
	}
	if len(alternatives(s.check.Cond)) > 1 || s.check != s.stmt && s.check.Init != nil {
		return index.Refuted(nil, "the same branch exits for other reasons too").
			Advise("give this error a branch of its own")
	}
	if _, chained := s.check.Else.(*ast.IfStmt); chained {
		return index.Refuted(nil, "the test of the error is part of an else-if chain").Advise("take it out of the chain")
	}
	if c.CallTo(s.exit, "panic") != nil {
		if handler := c.recoverAbove(c.FuncOf(s.exit)); handler != nil {
			return index.Undecided(handler, "the panic is recovered, so callers may count on hearing of the failure")
		}
	}
	return index.Proved()
}

// hasOwnVariable answers whether the counter is a local that nothing else assigns once a retry has started.
func (c checker) hasOwnVariable(s *start) index.Answer {
	name := s.counter.Name()
	if !index.IsLocal(s.counter) || index.IsParameter(s.counter) || c.Statement(c.Declaration(s.counter)) == nil {
		return index.Refuted(nil, "%s is not a local variable, so a retry could race with other code", name).
			Advise("put it behind an atomic, %s", byHand)
	}
	if other := c.assignmentAfter(s.call, s.counter); other != nil {
		return index.Refuted(other, "%s is assigned again, which would race with a retry", name).
			Advise("give each counter a variable of its own")
	}
	return index.Proved()
}

// stopSignal chooses what ends the retry.
func (c checker) stopSignal(s *start) (contexts.Choice, index.Answer) {
	stop := c.ContextAt(s.call, contexts.Need{Outlives: true, Channel: true, Near: []ast.Node{s.call}})
	if stop.Verdict == contexts.NoContext {
		return stop, index.Refuted(nil, "no context is in scope to end a retry").
			Advise("pass in one that ends at shutdown")
	}
	if stop.Verdict != contexts.Usable {
		return stop, stop.Answer().Advise("then %s", byHand)
	}
	for _, arg := range s.call.Args {
		if index.IsContext(c.TypeOf(arg)) && !c.Mentions(arg, stop.Var) && c.Cancellable(arg) {
			return stop, index.Refuted(nil,
				"the call takes %s, which may end before %s does, and then no retry could succeed",
				c.Text(arg), stop.Code).Advise("give it a context that lasts")
		}
	}
	return stop, index.Proved()
}

// errorIsReadLater reports whether code that used to see only a nil error could now see the failure.
func (r *rewrite) errorIsReadLater() bool {
	if r.err.Kind() == types.ResultVar || !index.DeclaredIn(r.err, r.FuncOf(r.call).Node) {
		return true
	}
	return r.IsVolatile(r.err) || slices.ContainsFunc(r.Uses(r.err), func(use *ast.Ident) bool {
		if r.IsTarget(use) || index.Contains(r.check.Cond, use) || index.Contains(r.failure, use) {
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
	_, after := r.Siblings(r.check)
	return slices.ContainsFunc(names, declaredOutside) || slices.ContainsFunc(after, func(stmt ast.Stmt) bool {
		return index.Some(index.All[*ast.Ident](stmt), func(id *ast.Ident) bool {
			return slices.Contains(names, id.Name)
		})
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
