package contexts

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// cancelledAt reports whether v has been cancelled whenever control reaches site.
func (a *Analysis) cancelledAt(site ast.Node, v *types.Var) bool {
	signals := func(channel ast.Expr) bool {
		return channel != nil && (a.VarOf(channel) == v || a.VarOf(a.DoneOf(channel)) == v)
	}
	for parent, child := range a.Ancestors(site) {
		if clause, ok := parent.(*ast.CommClause); ok && child != clause.Comm && signals(index.Received(clause.Comm)) {
			return true
		}
		if call, ok := parent.(*ast.CallExpr); ok && a.CalleeName(call) == "context.AfterFunc" && a.VarOf(call.Args[0]) == v && child != call.Args[0] {
			return true
		}
	}
	receives := index.Memo(a.Index, "receives", v, func() (found []ast.Stmt) {
		for _, use := range a.Uses(v) {
			if stmt := a.Statement(use); stmt != nil && signals(index.Received(stmt)) {
				found = append(found, stmt)
			}
		}
		return found
	})
	return slices.ContainsFunc(receives, func(stmt ast.Stmt) bool { return a.Dominates(stmt, site) }) || slices.ContainsFunc(a.Guards(site), func(c control.Condition) bool {
		x, isNil := a.NilTest(c)
		return x != nil && !isNil && a.VarOf(a.MethodCall(a.Resolve(x), "Err")) == v
	})
}

// IsCleanup reports whether site is deferred, or runs only once a context or stop channel in scope has ended.
func (a *Analysis) IsCleanup(site ast.Node) bool {
	for fn := a.FuncOf(site); fn != nil; fn = a.FuncOf(fn.Node) {
		if slices.ContainsFunc(a.visibleIn(fn, site), func(v *types.Var) bool {
			return (index.IsContext(v.Type()) || a.IsStopChannel(v)) && a.cancelledAt(site, v)
		}) {
			return true
		}
	}
	return a.IsDeferred(site)
}

// waitEndedBy returns a loop or select before site that control comes out of when v ends, or nil.
// v may be a request or stream, whose end makes its own methods fail.
func (a *Analysis) waitEndedBy(v *types.Var, site ast.Node) ast.Stmt {
	waits := index.Memo(a.Index, "waits ended by", v, func() (found []ast.Stmt) {
		for _, use := range a.Uses(v) {
			if wait := a.waitEndedAt(use); wait != nil {
				found = append(found, wait)
			}
		}
		return found
	})
	if i := slices.IndexFunc(waits, func(wait ast.Stmt) bool { return wait.End() <= site.Pos() && a.FuncOf(wait) == a.FuncOf(site) }); i >= 0 {
		return waits[i]
	}
	return nil
}

func (a *Analysis) waitEndedAt(use *ast.Ident) ast.Stmt {
	clause, loop := index.Enclosing[*ast.CommClause](a.Index, use), a.LoopOf(use)
	awaited := clause != nil && clause.Comm != nil && index.Contains(clause.Comm, use) && a.IsStopSignal(index.Received(clause.Comm))
	switch {
	case awaited && loop == nil && !a.Leaves(clause.Body):
		return index.Enclosing[*ast.SelectStmt](a.Index, clause)
	case loop == nil:
		return nil
	case awaited && slices.ContainsFunc(a.WaysOut(loop, clause), isBreak),
		a.Selects(use, "Err") && !index.Contains(index.LoopBody(loop), use),
		a.Selects(use, "Recv") && slices.ContainsFunc(a.WaysOut(loop, loop), isBreak):
		return loop
	}
	return nil
}

func isBreak(stmt ast.Stmt) bool {
	_, jumps := stmt.(*ast.BranchStmt)
	return jumps
}

// EndsOnlyOnReturn reports whether nothing but a deferred cancel in site's own function ends
// the context v, so that it cannot end while that function is still at work.
func (a *Analysis) EndsOnlyOnReturn(v *types.Var, site ast.Node) bool {
	definition, _ := a.Definition(v)
	derivation := a.CallTo(definition.Value, "context.WithCancel", "context.WithCancelCause")
	if derivation == nil || a.FuncOf(derivation) != a.FuncOf(site) || !a.IsBackground(derivation.Args[0]) {
		return false
	}
	cancel := a.LocalOf(a.AssignedTo(derivation, 1))
	return cancel != nil && !slices.ContainsFunc(a.Uses(cancel), func(use *ast.Ident) bool {
		return a.CallOf(use) == nil || a.HowRun(a.CallOf(use)) != control.Deferred || a.FuncOf(use) != a.FuncOf(site)
	})
}
