package refactor

import (
	"fmt"
	"go/ast"
	"go/token"

	"github.com/fixlife/fixlife/internal/analysis/index"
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
		fix.Replace(wait, fmt.Sprintf("select {\n%s\ncase <-%s:\n}", clause, timerFor(fix, sleep)))
		other = " and a timer"
	} else {
		fix.Replace(wait, fmt.Sprintf("select {\n%s\ncase %s:\n}", clause, a.communication(fix, wait)))
	}
	return fmt.Sprintf("select on %s%s; on cancellation, %s", stop.Done, other, stop.Plan)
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
		return index.Refuted(nil, "the wait is in a statement's header, where a select cannot go").Advise("move it into the body")
	case sleep != nil && a.CalleeName(sleep) == "time.Sleep", sends:
	case index.Received(wait) == nil || assign != nil && (len(assign.Rhs) > 1 || assign.Tok != token.ASSIGN):
		return index.Undecided(wait, "%s cannot be the case of a select", a.Brief(wait))
	}
	return index.Proved()
}
