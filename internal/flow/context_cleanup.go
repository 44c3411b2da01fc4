package flow

import (
	"go/ast"
	"go/types"
	"slices"
)

// cancelledAt reports whether v has been cancelled whenever control reaches site.
func (g *Graph) cancelledAt(site ast.Node, v *types.Var) bool {
	signals := func(channel ast.Expr) bool {
		return channel != nil && (g.VarOf(channel) == v || g.VarOf(g.DoneOf(channel)) == v)
	}
	for parent, child := range g.Ancestors(site) {
		if clause, ok := parent.(*ast.CommClause); ok && child != clause.Comm && signals(Received(clause.Comm)) {
			return true
		}
		if call, ok := parent.(*ast.CallExpr); ok && g.CalleeName(call) == "context.AfterFunc" && g.VarOf(call.Args[0]) == v && child != call.Args[0] {
			return true
		}
	}
	receives := Memo(g, "receives", v, func() (found []ast.Stmt) {
		for _, use := range g.Uses(v) {
			if stmt := g.Statement(use); stmt != nil && signals(Received(stmt)) {
				found = append(found, stmt)
			}
		}
		return found
	})
	return slices.ContainsFunc(receives, func(stmt ast.Stmt) bool { return g.Dominates(stmt, site) }) || slices.ContainsFunc(g.Conditions(site), func(c Condition) bool {
		x, isNil := g.NilTest(c)
		return x != nil && !isNil && g.VarOf(g.MethodCall(g.Resolve(x), "Err")) == v
	})
}

// isDeferred reports whether site runs when its function returns.
func (g *Graph) isDeferred(site ast.Node) bool {
	if call, ok := site.(*ast.CallExpr); ok && g.HowRun(call) == Deferred {
		return true
	}
	for fn := g.FuncOf(site); fn != nil && fn.Decl == nil; fn = g.FuncOf(fn.Node) {
		if mode := g.HowRun(fn.Node.(*ast.FuncLit)); mode != AtOnce {
			return mode == Deferred
		}
	}
	return false
}

// IsCleanup reports whether site is deferred, or runs only once a context or stop channel in scope has ended.
func (g *Graph) IsCleanup(site ast.Node) bool {
	for fn := g.FuncOf(site); fn != nil; fn = g.FuncOf(fn.Node) {
		if slices.ContainsFunc(g.visibleIn(fn, site), func(v *types.Var) bool {
			return (IsContext(v.Type()) || g.IsStopChannel(v)) && g.cancelledAt(site, v)
		}) {
			return true
		}
	}
	return g.isDeferred(site)
}

// waitEndedBy returns a loop or select before site that control comes out of when v ends, or nil.
// v may be a request or stream, whose end makes its own methods fail.
func (g *Graph) waitEndedBy(v *types.Var, site ast.Node) ast.Stmt {
	waits := Memo(g, "waits ended by", v, func() (found []ast.Stmt) {
		for _, use := range g.Uses(v) {
			if wait := g.waitEndedAt(use); wait != nil {
				found = append(found, wait)
			}
		}
		return found
	})
	if i := slices.IndexFunc(waits, func(wait ast.Stmt) bool { return wait.End() <= site.Pos() && g.FuncOf(wait) == g.FuncOf(site) }); i >= 0 {
		return waits[i]
	}
	return nil
}

func (g *Graph) waitEndedAt(use *ast.Ident) ast.Stmt {
	clause, loop := Enclosing[*ast.CommClause](g, use), g.LoopOf(use)
	awaited := clause != nil && clause.Comm != nil && Contains(clause.Comm, use) && g.IsStopSignal(Received(clause.Comm))
	switch {
	case awaited && loop == nil && !g.Leaves(clause.Body):
		return Enclosing[*ast.SelectStmt](g, clause)
	case loop == nil:
		return nil
	case awaited && slices.ContainsFunc(g.WaysOut(loop, clause), isBreak),
		g.Selects(use, "Err") && !Contains(LoopBody(loop), use),
		g.Selects(use, "Recv") && slices.ContainsFunc(g.WaysOut(loop, loop), isBreak):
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
func (g *Graph) EndsOnlyOnReturn(v *types.Var, site ast.Node) bool {
	definition, _ := g.Definition(v)
	derivation := g.CallTo(definition.Value, "context.WithCancel", "context.WithCancelCause")
	if derivation == nil || g.FuncOf(derivation) != g.FuncOf(site) || !g.IsBackground(derivation.Args[0]) {
		return false
	}
	cancel := g.LocalOf(g.AssignedTo(derivation, 1))
	return cancel != nil && !slices.ContainsFunc(g.Uses(cancel), func(use *ast.Ident) bool {
		return g.CallOf(use) == nil || g.HowRun(g.CallOf(use)) != Deferred || g.FuncOf(use) != g.FuncOf(site)
	})
}
