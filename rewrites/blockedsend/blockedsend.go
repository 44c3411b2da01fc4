// Package blockedsend keeps a goroutine from waiting for ever on a send that nobody will receive.
//
// Before:
//
//	result := make(chan error)
//	go func() { result <- check() }()
//	select {
//	case err := <-result:
//		return err
//	case <-ctx.Done():
//		return ctx.Err()
//	}
//
// After:
//
//	result := make(chan error, 1)
//
// A send that a loop repeats, or that goes to an object's own loop, becomes a select with the stop signal instead.
//
// Preconditions:
//   - for a buffer: the sends can be counted, and nothing relies on the hand-over (proofs.CanBuffer);
//   - in a loop: the value may be dropped (CanDropSend), and the loop's own stop branch is right here too (CanLeave);
//   - to a stopped owner: nothing is held, and callers can tell that the work was not done (CanGiveUp).
package blockedsend

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule is blocked-send.
var Rule = &rule.Rule{
	Name:      "blocked-send",
	Summary:   "a goroutine waits for ever on a send that nobody will receive",
	Doc:       doc,
	Candidate: isCandidate,
	Strands:   rule.Callers | rule.Started,
	Run:       run,
}

// isCandidate looks for a send, a channel that is made, and a range that can be left early.
func isCandidate(text []byte, _ rule.Options) bool {
	return rule.Contains(text, "range") && rule.Contains(text, "return", "break", "goto") ||
		rule.Contains(text, "make(") && rule.Contains(text, "chan ", "Chan") ||
		rule.Contains(text, "<-") && index.Some(bytes.Lines(text), maySend)
}

// maySend reports whether a line has an arrow that follows an operand.
func maySend(line []byte) bool {
	for {
		before, after, found := bytes.Cut(line, []byte("<-"))
		if !found {
			return false
		}
		before = bytes.TrimSpace(before)
		if len(before) > 0 && !bytes.ContainsAny(before[len(before)-1:], "=(,{;:!&|+") &&
			!bytes.Equal(before, []byte("case")) && !bytes.Equal(before, []byte("return")) {
			return true
		}
		line = after
	}
}

type checker struct{ *rule.Pass }

func run(p *rule.Pass) {
	c := checker{p}
	for n := range index.Each[ast.Node](p.Index, p.File.Syntax) {
		switch n := n.(type) {
		case *ast.CallExpr:
			if p.MakesChannel(n) != nil {
				c.inspectChannel(n)
			}
		case *ast.RangeStmt:
			c.inspectRange(n)
		case *ast.SendStmt:
			if clause, ok := p.Parent(n).(*ast.CommClause); (!ok || clause.Comm != n) && p.FuncOf(n) != nil {
				c.inspectSend(n)
			}
		}
	}
}

func (c checker) inspectSend(send *ast.SendStmt) {
	inLoop, why := c.BlockedInLoop(send)
	if inLoop != nil {
		c.reportInLoop(inLoop)
		return
	}
	toOwner, whyNot := c.SendToOwner(send)
	switch {
	case toOwner != nil:
		c.reportToOwner(toOwner)
	case why+whyNot != "":
		c.Note(send, cmp.Or(whyNot, why))
	}
}

// reportInLoop turns
//
//	out <- next()
//
// into a select whose other case does what the loop's own check does.
func (c checker) reportInLoop(s *proofs.LoopSend) {
	signal := c.Brief(s.Check.Signal)
	reader := "its reader"
	if s.Reader != nil {
		reader += " (" + c.Where(s.Reader) + ")"
	}
	finding := rule.Finding{
		Node: s.Send, Fix: c.NewFix(),
		Message: fmt.Sprintf("the send on %s ignores %s, so once %s has left, the loop cannot stop",
			c.Brief(s.Send.Chan), signal, reader),
	}
	if finding.Fix.Require(c.CanBeCase(s.Send).And(c.CanDropSend(s)), "") {
		finding.Plan = c.InterruptLike(finding.Fix, s.Send, s.Check)
	}
	c.Report(finding)
}
