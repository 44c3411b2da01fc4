package refactor

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	edit "github.com/fixlife/fixlife/internal/ast"
)

// InterruptWait lets a stop case end a wait, and returns the plan for the finding. The wait is a select, which gains the
// case, or else time.Sleep, a send or a receive that declares nothing, which becomes the other case of a new select.
// It proves nothing: that is for whatever made the case.
func (a *Analysis) InterruptWait(fix *edit.Change, wait ast.Stmt, stop StopCase) (plan string) {
	if fix.Err() != nil || !fix.Require(a.CanBeCase(wait), "") {
		return ""
	}
	clause := "case <-" + stop.Done + ":"
	if stop.Body != "" {
		clause += "\n" + stop.Body
	}
	other := " too"
	if choice, ok := wait.(*ast.SelectStmt); ok {
		fix.Prepend(choice.Body, clause)
	} else if sleep := index.CallStatement(wait); sleep != nil {
		a.putSelect(fix, wait, fmt.Sprintf("select {\n%s\ncase <-%s:\n}", clause, timerFor(fix, sleep)))
		other = " and a timer"
	} else if _, sends := wait.(*ast.SendStmt); sends {
		a.putSelect(fix, wait, fmt.Sprintf("select {\ncase %s:\n%s\n}", a.communication(fix, wait), clause))
	} else {
		a.putSelect(fix, wait, fmt.Sprintf("select {\n%s\ncase %s:\n}", clause, a.communication(fix, wait)))
	}
	return fmt.Sprintf("select on %s%s; on cancellation, %s", stop.Done, other, stop.Plan)
}

// putSelect writes a select in place of a wait. One that would end the default case of another goes after that instead.
func (a *Analysis) putSelect(fix *edit.Change, wait ast.Stmt, code string) {
	arm, _ := a.Parent(wait).(*ast.CommClause)
	if arm == nil || arm.Comm != nil || arm.Body[len(arm.Body)-1] != wait || !a.isOnlyWayThrough(arm) ||
		index.Some(index.All[*ast.Ident](wait), func(id *ast.Ident) bool {
			return a.LocalOf(id) != nil && index.DeclaredIn(a.LocalOf(id), arm)
		}) {
		fix.Replace(wait, code)
		return
	}
	fix.InsertAfter(index.Enclosing[*ast.SelectStmt](a.Index, arm), fix.MoveComments(wait)+code)
	fix.Remove(wait)
}

// isOnlyWayThrough reports whether control gets past a select only by running all of one clause.
func (a *Analysis) isOnlyWayThrough(arm *ast.CommClause) bool {
	choice := index.Enclosing[*ast.SelectStmt](a.Index, arm)
	breaks := index.Some(index.Own[*ast.BranchStmt](choice), func(jump *ast.BranchStmt) bool {
		return a.Target(jump) == choice
	})
	return !breaks && a.Statement(choice) == choice &&
		!slices.ContainsFunc(a.Rivals(arm), func(other *ast.CommClause) bool { return !a.Leaves(other.Body) })
}

// InterruptLike is InterruptWait for a send, with the case that LeaveLike gives. A send that is
// the whole default case beside the check, and whose operands do nothing, becomes a case of that select.
func (a *Analysis) InterruptLike(fix *edit.Change, send *ast.SendStmt, check *proofs.StopCheck) (plan string) {
	arm, _ := a.Parent(send).(*ast.CommClause)
	if arm == nil || arm.Comm != nil || len(arm.Body) != 1 || len(a.Rivals(arm)) != 1 || a.Rivals(arm)[0] != check.Node ||
		!a.Only(send.Value, effects.Reads).And(a.Only(send.Chan, effects.Reads)).Holds() {
		return a.InterruptWait(fix, send, a.LeaveLike(fix, send, check))
	}
	if fix.Require(a.CanLeave(proofs.WayOut{At: send, Like: check}), "") {
		fix.Replace(arm, "case "+a.communication(fix, send)+":")
	}
	return "send in the select, in place of its default case"
}

// WaitInSelect turns a default case that only calls time.Sleep into a case for a timer,
// so that the select's other cases can end the wait.
func (a *Analysis) WaitInSelect(fix *edit.Change, clause *ast.CommClause) {
	fix.Replace(clause, fmt.Sprintf("case <-%s:", timerFor(fix, index.CallStatement(clause.Body[0]))))
}

func timerFor(fix *edit.Change, sleep *ast.CallExpr) string {
	return fmt.Sprintf("%s(%s)", fix.Qualify(sleep.Pos(), "time", "After"), fix.Move(sleep.Args[0]))
}

// communication moves a send or receive by its operands, since a whole statement cannot stand in a case.
func (a *Analysis) communication(fix *edit.Change, wait ast.Stmt) string {
	switch wait := wait.(type) {
	case *ast.SendStmt:
		return fix.Move(wait.Chan) + " <- " + fix.Move(wait.Value)
	case *ast.AssignStmt:
		targets := fix.Move(wait.Lhs[0])
		if len(wait.Lhs) > 1 {
			targets += ", " + fix.Move(wait.Lhs[1])
		}
		return targets + " = " + fix.Move(wait.Rhs[0])
	}
	return fix.Move(wait.(*ast.ExprStmt).X)
}

// CanBeCase answers whether InterruptWait can rewrite a statement.
func (a *Analysis) CanBeCase(wait ast.Stmt) index.Answer {
	_, selects := wait.(*ast.SelectStmt)
	_, sends := wait.(*ast.SendStmt)
	assign, _ := wait.(*ast.AssignStmt)
	sleep := index.CallStatement(wait)
	switch {
	case selects:
	case a.Statement(wait) != wait:
		return index.Refuted(nil, "the wait is in a statement's header, where a select cannot go").
			Advise("move it into the body")
	case sleep != nil && a.CalleeName(sleep) == "time.Sleep", sends:
	case index.Received(wait) == nil || assign != nil && (len(assign.Rhs) > 1 || assign.Tok != token.ASSIGN):
		return index.Undecided(wait, "%s cannot be the case of a select", a.Brief(wait))
	}
	return index.Proved()
}
