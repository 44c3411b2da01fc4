// Package exitinlibrary returns the error of a passing fault, where a function ends the process over it.
//
// Before:
//
//	resp, err := s.client.Get(url)
//	if err != nil {
//		log.Fatalf("reaching the station: %v", err)
//	}
//
// After:
//
//	if err != nil {
//		return 0, fmt.Errorf("reaching the station: %w", err)
//	}
//
// Preconditions:
//   - the exit follows the failure of I/O or of an API call, outside package main and start-up (PhaseOf);
//   - the function has an error result, and its branch does nothing but log and exit;
//   - the new way out is proved safe (CanFailInstead).
package exitinlibrary

import (
	_ "embed"
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule is exit-in-library.
var Rule = &rule.Rule{
	Name:    "exit-in-library",
	Summary: "a function ends the process over a passing fault, outside main and start-up",
	Doc:     doc,
	Candidate: func(text []byte, options rule.Options) bool {
		return rule.Contains(text, "Fatal", "Exit") || len(options.FatalFunctions) > 0
	},
	Run: run,
}

// A site is an exit in the branch for a failed call.
type site struct {
	*rule.Pass

	fn           *index.Func
	exit, failed *ast.CallExpr
	test         control.Condition
}

func run(p *rule.Pass) {
	if p.File.Pkg.Types.Name() == "main" {
		return
	}
	for stmt := range index.Each[*ast.ExprStmt](p.Index, p.File.Syntax) {
		s := &site{Pass: p, fn: p.FuncOf(stmt), exit: index.CallStatement(stmt)}
		if s.exit == nil || s.fn == nil || !s.endsProcess() {
			continue
		}
		if s.failed, s.test = p.FailedCall(stmt); s.failed == nil {
			continue
		}
		if excuse := s.excuse(); excuse != "" {
			p.Note(s.exit, excuse)
			continue
		}
		s.report()
	}
}

func (s *site) endsProcess() bool {
	if slices.Contains(s.Options.FatalFunctions, s.CalleeName(s.exit)) {
		return true
	}
	if library.MayExit(s.Index, s.exit) != index.Yes || library.Panics(s.Index, s.exit) {
		return false
	}
	code := s.CallTo(s.exit, "os.Exit", "syscall.Exit")
	return code == nil || s.Constant(code.Args[0]) == nil || s.Constant(code.Args[0]).String() != "0"
}

// excuse says why the exit is right or cannot matter, or returns "".
func (s *site) excuse() string {
	// Further up, the chain of callers says too little about whether a function with no error result could give one.
	const anyDepth, nearby = 12, 1
	decl := s.DeclOf(s.exit)
	switch {
	case decl != nil && library.InsistsOnSuccess(decl.Obj.Name()):
		return decl.Obj.Name() + " says by its name that it exits"
	case library.SaysExitIsMeant(s.Text(s.Parent(s.Statement(s.exit)))):
		return "the exit is over leadership, an invariant or configuration"
	case !s.followsEveryFailure():
		return "the exit is for some failures only, which the code tells from the rest"
	case !s.MayFailInPassing(s.failed):
		return s.CalleeText(s.failed) + " is not seen to do I/O that could succeed later"
	case !s.fn.ReturnsError() && s.PhaseOf(s.exit, nearby) != effects.Serving:
		return "the function has no error result, and is no handler, reconciler or worker"
	case s.fn.ReturnsError() && s.PhaseOf(s.exit, anyDepth) == effects.StartUp:
		return "only start-up reaches this"
	case s.fn.ReturnsError() && s.FailureEndsProcess(s.fn):
		return "the process would end on the error anyway"
	}
	return ""
}

func (s *site) report() {
	finding := rule.Finding{
		Node: s.exit,
		Message: fmt.Sprintf("one failure of %s ends the whole process, with no deferred cleanup",
			s.CalleeText(s.failed)),
		Trace: []rule.Step{{Node: s.failed, Text: "this can fail in passing"}},
	}
	err, _ := s.NilTest(s.test)
	if !s.fn.ReturnsError() {
		finding.Reason = fmt.Sprintf("%s has no error result; log %s, and give up on this one request or item",
			s.Describe(s.fn), s.Text(err))
		s.Report(finding)
		return
	}
	finding.Message += ", though " + s.Describe(s.fn) + " can return an error"
	finding.Fix = s.NewFix()
	finding.Plan = s.returnError(finding.Fix, err)
	s.Report(finding)
}

// returnError puts a return in the place of the exit, and of the log line that goes with it.
func (s *site) returnError(fix *rule.Fix, err ast.Expr) (plan string) {
	advice := "return " + s.Text(err) + " once that is safe"
	stmt := s.Statement(s.exit)
	before, after := s.Siblings(stmt)
	speaker := s.exit
	if library.OnlyExits(s.Index, s.exit) {
		if speaker = nil; len(before) > 0 {
			if call := index.CallStatement(before[len(before)-1]); call != nil && library.Logs(s.Index, call) {
				speaker, before = call, before[:len(before)-1]
			}
		}
	}
	if !fix.Require(index.InTurn(
		func() index.Answer { return s.onlyExits(before, after) },
		func() index.Answer { return s.CanFailInstead(s.failed, s.test.Expr, s.exit) },
	), advice) {
		return ""
	}
	wrapped := s.wrap(fix, speaker, err)
	if speaker != nil && speaker != s.exit {
		fix.Remove(s.Statement(speaker))
	}
	leave := s.ReturnStatement(fix, s.Visited(s.test.Expr), wrapped)
	fix.Replace(stmt, leave)
	for _, unreachable := range after {
		fix.Remove(unreachable)
	}
	if speaker != nil && s.Receiver(speaker) != nil {
		s.RemoveOrphans(fix, s.loggerOf(speaker))
	}
	return leave
}

// followsEveryFailure reports whether the exit stands directly in the branch of the error's test.
func (s *site) followsEveryFailure() bool {
	return s.Statement(s.Parent(s.Statement(s.exit))) == s.Statement(s.test.Expr)
}

// onlyExits answers whether the branch holds nothing that counts on the exit.
func (s *site) onlyExits(before, after []ast.Stmt) index.Answer {
	if len(after) > 1 || len(after) == 1 && !isReturn(after[0]) {
		return index.Undecided(after[0], "code follows the exit that has never run")
	}
	return index.Every(slices.Values(before), func(stmt ast.Stmt) index.Answer {
		if s.Only(stmt, effects.Logs|effects.Reads).Holds() {
			return index.Proved()
		}
		return index.Undecided(stmt, "%s runs first, and may be right only if the process then ends", s.Brief(stmt))
	})
}

func isReturn(stmt ast.Stmt) bool {
	_, ok := stmt.(*ast.ReturnStmt)
	return ok
}

// loggerOf returns what a chain of a logger's calls starts from.
func (s *site) loggerOf(call *ast.CallExpr) ast.Expr {
	if inner, ok := s.Receiver(call).(*ast.CallExpr); ok && s.Receiver(inner) != nil {
		return s.loggerOf(inner)
	}
	return s.Receiver(call)
}
