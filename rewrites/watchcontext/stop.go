package watchcontext

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	"github.com/fixlife/fixlife/internal/analysis/values"
	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/rule"
)

// addStops stops each watcher that its reader can leave behind, since a cancelled watch
// blocks until its Error event is read. It returns a phrase for the plan, or "".
func (c checker) addStops(fix *rule.Fix, u *unit) (plan string) {
	for _, w := range u.watches {
		if c.kindOf(w.Open) != library.OpensWatch || len(w.Stops) > 0 || !slices.ContainsFunc(w.Reads, c.CanAbandon) {
			continue
		}
		if !c.addStop(fix, w) {
			fix.Require(index.Refuted(w.Reads[0].Node, "the reader can leave and nothing stops the watcher, so its goroutine would block on the last event"),
				"call Stop when the reader is done, and run fixlife again")
		}
		plan = ", and stops the watcher when its reader leaves"
	}
	return plan
}

// addStop puts the call in the one function that reads the watcher, if that has it to itself.
func (c checker) addStop(fix *rule.Fix, w *proofs.Watch) bool {
	watcher, home, reader := c.LocalOf(c.AssignedTo(w.Open, 0)), c.FuncOf(w.Open), c.FuncOf(w.Reads[0].Site())
	if watcher == nil || w.Kept || !c.IsFixed(watcher) || c.Statement(w.Open) != c.Parent(w.Open) {
		return false
	}
	for _, read := range w.Reads {
		if c.FuncOf(read.Site()) != reader {
			return false
		}
	}
	stop := watcher.Name() + ".Stop()"
	opened := c.Statement(w.Open)
	if failure := c.FailureBranch(w.Open); failure != nil && c.Leaves(failure.List) &&
		c.Parent(failure).(*ast.IfStmt).Else == nil {
		opened = c.Parent(failure).(ast.Stmt)
	} else if !index.IsBlank(c.AssignedTo(w.Open, 1)) {
		return false
	}
	switch literal, _ := reader.Node.(*ast.FuncLit); {
	case reader != home:
		if literal == nil || c.FuncOf(literal) != home || c.HowRun(literal) != control.InGoroutine ||
			len(w.Reads) > 1 && c.LoopOf(literal) != nil ||
			c.LoopOf(literal) != c.LoopOf(w.Open) || c.runsAside(w) || !c.isNameFor(watcher, literal.Body.Lbrace+1) {
			return false
		}
		fix.Prepend(literal.Body, "defer "+stop)
	case w.Outlives:
		return false
	case !c.Repeats(w.Open):
		fix.InsertAfter(opened, "defer "+stop)
	default:
		// In a loop, deferred calls would pile up.
		loop := c.ReadingLoop(w.Reads[0].Node)
		if len(w.Reads) > 1 || w.Reads[0].Frame != nil || loop == nil || index.Contains(loop, w.Open) {
			return false
		}
		var open *types.Var
		if receive, ok := w.Reads[0].Node.(*ast.UnaryExpr); ok {
			open = c.LocalOf(c.AssignedTo(receive, 1))
		}
		return c.stopAfter(fix, loop, watcher, open)
	}
	return true
}

// stopAfter stops a watcher on each way out of the loop that reads it, but for those taken once it has closed.
func (c checker) stopAfter(fix *rule.Fix, loop ast.Stmt, watcher, open *types.Var) bool {
	stop := watcher.Name() + ".Stop()"
	header, _ := loop.(*ast.ForStmt)
	fallsOut := header != nil && !c.Unconditional(loop) && (open == nil || c.LocalOf(header.Cond) != open)
	for _, way := range c.WaysOut(loop, loop) {
		jump, _ := way.(*ast.BranchStmt)
		switch {
		case slices.ContainsFunc(c.Guards(way), func(guard control.Condition) bool { return c.Says(guard, open, false) }):
		case jump != nil && c.Target(jump) == loop:
			fallsOut = true
		case !c.isNameFor(watcher, way.Pos()):
			return false
		default:
			fix.InsertBefore(way, stop)
		}
	}
	if fallsOut {
		fix.InsertAfter(c.Statement(loop), stop)
	}
	return c.isNameFor(watcher, loop.Pos())
}

// runsAside reports whether a callee reads the watcher, perhaps in a goroutine of its own.
func (c checker) runsAside(w *proofs.Watch) bool {
	return slices.ContainsFunc(w.Reads, func(read values.Use) bool { return read.Frame != nil })
}

func (c checker) isNameFor(v *types.Var, pos token.Pos) bool {
	return edit.Lookup(c.File, pos, v.Name()) == v
}
