package blockedsend

import (
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

// reportToOwner turns
//
//	w.jobs <- job
//
// into a select with the signal that ends the loop which receives from w.jobs.
func (c checker) reportToOwner(s *proofs.OwnerSend) {
	fix := c.NewFix()
	signal := fix.Copy(s.Signal, s.Send.Pos(), map[types.Object]string{s.Self: c.Text(s.Holder)})
	when := ""
	if !c.IsUnbuffered(c.ChannelOf(s.Send.Chan)) {
		when = " and the buffer is full"
	}
	finding := rule.Finding{
		Node: s.Send, Fix: fix,
		Message: fmt.Sprintf("the send on %s blocks for ever once its receiver has returned on %s (%s)%s",
			c.Brief(s.Send.Chan), signal, c.Where(s.Check.Node), when),
	}
	stop := refactor.StopCase{Done: signal, Plan: "return"}
	if index.IsContext(c.TypeOf(s.Signal)) {
		stop.Done += ".Done()"
	}
	fn := c.FuncOf(s.Send)
	if fn.Sig.Results().Len() > 0 && !fn.ReturnsError() {
		fix.Refuse(fmt.Sprintf("no result of the function can say that nothing was sent; select on %s too, and return an error in that case", stop.Done))
	}
	if fix.Require(c.CanBeCase(s.Send).And(c.CanGiveUp(s)), "select on "+stop.Done+" too, and handle that case") {
		if fn.ReturnsError() {
			stop.Body = c.ReturnStatement(fix, s.Send, c.stoppedError(fix, s, signal))
			stop.Plan = strings.ReplaceAll(stop.Body, "\n", "; ")
		} else if list := fn.Body.List; list[len(list)-1] != s.Send {
			stop.Body = "return"
		}
		finding.Plan = c.InterruptWait(fix, s.Send, stop)
		if s.Reply != nil {
			c.AwaitReply(fix, s.Reply, stop)
		}
		if s.ReplyMaker != nil {
			fix.Append(s.ReplyMaker, "1")
		}
	}
	c.Report(finding)
}

// stoppedError returns the error that says that the owner has stopped: the one that the package
// already gives on that signal, or else its sentinel, the context's error, or a new one.
func (c checker) stoppedError(fix *rule.Fix, s *proofs.OwnerSend, signal string) string {
	pos, pkg := s.Send.Pos(), c.File.Pkg.Types
	if field := c.VarOf(s.Signal); field != nil {
		for _, use := range c.Uses(field) {
			clause := index.Enclosing[*ast.CommClause](c.Index, use)
			if clause == nil || clause.Comm == nil || !index.Contains(clause.Comm, use) || len(clause.Body) != 1 ||
				c.FileOf(use).Pkg.Types != pkg {
				continue
			}
			if stmt, ok := clause.Body[0].(*ast.ReturnStmt); ok && len(stmt.Results) > 0 {
				if err := stmt.Results[len(stmt.Results)-1]; index.IsError(c.TypeOf(err)) && c.VarOf(err) != nil &&
					c.PathOf(err).Steps == "" && c.LocalOf(err) == nil {
					return fix.Copy(err, pos, nil)
				}
			}
		}
	}
	if index.IsContext(c.TypeOf(s.Signal)) {
		return signal + ".Err()"
	}
	owner := index.Named(s.Self.Type())
	if owner == nil {
		return c.NewError(fix, s.Send, "already stopped")
	}
	if sentinel := library.StoppedErrorOf(owner); sentinel != nil && c.Declaration(sentinel) != nil {
		return sentinel.Name()
	}
	state := "stopped"
	if stop := library.StopMethodOf(s.Self.Type()); stop != nil && (stop.Name() == "Close" || stop.Name() == "close") {
		state = "closed"
	}
	return c.NewError(fix, s.Send, library.Noun(owner.Obj().Name())+" is "+state)
}
