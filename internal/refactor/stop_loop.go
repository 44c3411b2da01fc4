package refactor

import (
	"fmt"
	"go/ast"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	edit "github.com/fixlife/fixlife/internal/ast"
)

// QuietReturn returns the statement with which a function that has never returned with success does so at a node.
func (a *Analysis) QuietReturn(fix *edit.Change, at ast.Node) string {
	var zeros []string
	for result := range a.FuncOf(at).Sig.Results().Variables() {
		zeros = append(zeros, fix.Zero(at.Pos(), result.Type()))
	}
	return strings.TrimSpace("return " + strings.Join(zeros, ", "))
}

// MendBreak makes a MissedStop's break leave its loop, and returns the plan. It refuses the fix
// unless that is proved safe.
func (a *Analysis) MendBreak(fix *edit.Change, g *proofs.Goroutine) string {
	channel := index.Received(index.Enclosing[*ast.CommClause](a.Index, g.Break).Comm)
	choice := contexts.Choice{
		Verdict: contexts.Usable, Code: a.Text(channel), Signal: a.SignalOf(channel), IsChannel: true,
	}
	if ctx := a.DoneOf(channel); ctx != nil {
		choice.Code, choice.IsChannel = a.Text(ctx), false
	}
	// A loop that can also finish its work must not seem to have done so.
	if a.LoopOf(g.Loop) != nil || slices.ContainsFunc(a.WaysOut(g.Loop,
		g.Loop), func(way ast.Stmt) bool { return !a.GivesUp(way) }) {
		stop := a.LeaveOn(fix, g.Break, choice)
		fix.Replace(g.Break, stop.Body)
		return stop.Body + " in place of the break"
	}
	if !fix.Require(a.mayStop(g, choice), "") {
		return ""
	}
	statement := a.Statement(g.Loop)
	if _, after := a.Siblings(statement); len(after) == 0 && a.Parent(statement) == g.Body.Body {
		fix.Replace(g.Break, a.QuietReturn(fix, g.Break))
		return "return in place of the break"
	}
	var label string
	if labelled, ok := a.Parent(g.Loop).(*ast.LabeledStmt); ok {
		label = labelled.Label.Name
	} else {
		label = fix.Reserve(func(name string) bool {
			return !index.Some(index.OwnIn[*ast.LabeledStmt](g.Body), func(other *ast.LabeledStmt) bool {
				return other.Label.Name == name
			})
		}, "loop")
		fix.Replace(g.Loop, fix.MoveComments(g.Loop)+label+":\n"+fix.Move(g.Loop))
	}
	fix.Replace(g.Break, "break "+label)
	return "break out of the loop, to the code after it"
}

// LeaveRetry makes a retry test its context between passes, and returns the plan. It refuses the fix unless
// CanLeaveRetry holds.
func (a *Analysis) LeaveRetry(fix *edit.Change, r *proofs.Retry) string {
	if !fix.Require(a.CanLeaveRetry(r), "") {
		return ""
	}
	fn, err := a.FuncOf(r.Loop), r.Context.Code+".Err()"
	leave := a.ReturnStatement(fix, r.Ends[0], err)
	test := fmt.Sprintf("if %s != nil {\n%s\n}", err, leave)
	switch _, after := a.Siblings(r.Loop); {
	case len(a.WaysOut(r.Loop, r.Loop)) > 0:
		// The first attempt is still made, since it may succeed.
		atEnd := false
		for _, end := range r.Ends {
			if jump, ok := end.(*ast.BranchStmt); ok && a.Target(jump) == r.Loop {
				fix.InsertBefore(jump, test)
			} else {
				atEnd = true
			}
		}
		if atEnd {
			fix.Append(r.Loop.Body, test)
		}
	case leave == "return" && a.Parent(r.Loop) == fn.Body && len(after) == 0 && r.Loop.Init == nil && r.Loop.Post == nil:
		fix.Replace(r.Loop, fmt.Sprintf("for %s == nil {\n%s\n}", err, fix.MoveBody(r.Loop.Body)))
	default:
		fix.Prepend(r.Loop.Body, test)
	}
	return fmt.Sprintf("test %s on each pass; on cancellation, %s", err, leave)
}

// EndHelper makes a helper goroutine end with its pass, and returns the plan. It refuses the
// fix unless HelperMayEnd holds.
func (a *Analysis) EndHelper(fix *edit.Change, h *proofs.Helper) string {
	if !fix.Require(a.HelperMayEnd(h), "") {
		return ""
	}
	var release, plan string
	if a.FitsAfterFunc(h) {
		release, plan = a.replaceByAfterFunc(fix, h)+"()", "use context.AfterFunc, and call it off"
	} else {
		done := fix.Fresh(a.FuncOf(h.Stmt).Node, "done", "finished")
		release, plan = "close("+done+")", "select on a done channel too, and close it"
		declaration := done + " := make(chan struct{})"
		if h.Deferred {
			declaration += "\ndefer " + release
		} else {
			fix.Require(a.EndsOnce(h), "")
		}
		fix.InsertBefore(h.Stmt, declaration)
		a.InterruptWait(fix, h.Wait, StopCase{Done: done, Body: "return"})
	}
	if !h.Deferred {
		for _, stop := range h.Stops {
			fix.InsertBefore(stop, release)
		}
		for _, drain := range h.Drains {
			fix.InsertAfter(drain, release)
		}
	}
	return plan + " once " + h.Resource.Name() + " is finished with"
}

// replaceByAfterFunc returns the name of the function that calls the new AfterFunc off.
func (a *Analysis) replaceByAfterFunc(fix *edit.Change, h *proofs.Helper) string {
	var work string
	switch list := h.Body.Body.List; {
	case len(list) > 2 || index.CallStatement(list[1]) != h.Stop || a.HasComment(h.Stmt.Pos(), h.Stmt.End()):
		fix.Remove(h.Wait)
		work = "func() {\n" + fix.MoveBody(h.Body.Body) + "\n}"
	case len(a.Results(h.Stop)) == 0:
		work = a.Text(h.Stop.Fun)
	default:
		work = "func() { " + a.Text(h.Stop) + " }"
	}
	name := fix.Fresh(a.FuncOf(h.Stmt).Node, "stop", "release")
	code := fmt.Sprintf("%s := %s(%s, %s)", name,
		fix.Qualify(h.Stmt.Pos(), "context", "AfterFunc"), a.Text(h.Context), work)
	if h.Deferred {
		code += "\ndefer " + name + "()"
	}
	fix.Replace(h.Stmt, code)
	return name
}
