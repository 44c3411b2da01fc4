package contexts

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

func isReceive(e *ast.UnaryExpr) bool { return e.Op == token.ARROW }

// endedAt reports whether a signal that passes a test has ended whenever control reaches site.
func (a *Analysis) endedAt(site ast.Node, test func(ast.Expr) bool) bool {
	for parent, child := range a.Ancestors(site) {
		if call, ok := parent.(*ast.CallExpr); ok && a.CalleeName(call) == "context.AfterFunc" &&
			child != call.Args[0] && test(call.Args[0]) {
			return true
		}
	}
	return a.HasEndedAt(site, test)
}

// is returns a test for the expressions that name a signal.
func (a *Analysis) is(signal index.Path) func(ast.Expr) bool {
	return func(e ast.Expr) bool { return e != nil && signal.Root != nil && a.SignalOf(e) == signal }
}

// IsCleanup reports whether site is deferred, or runs only once a context or stop channel has ended.
func (a *Analysis) IsCleanup(site ast.Node) bool {
	return a.IsDeferred(site) || a.endedAt(site, func(e ast.Expr) bool {
		return a.SignalOf(e).Root != nil && (index.IsContext(a.TypeOf(e)) || a.IsStopSignal(e))
	})
}

// isPassedLate reports whether a context may already have ended when a call is given it.
// Cleanup that made a context for itself is not at the mercy of the cancelled one.
func (a *Analysis) isPassedLate(ctx ast.Expr, call *ast.CallExpr) bool {
	signal := a.SignalOf(ctx)
	if signal.Root == nil {
		return false
	}
	declaration := a.Declaration(signal.Root)
	return a.endedAt(call, a.is(signal)) || a.cancelledBefore(signal, call) != nil ||
		a.IsDeferred(call) && declaration != nil && !a.IsDeferred(declaration)
}

// waitEndedBy returns a loop or select from which control goes on to site because a signal has ended, or nil.
// The signal may be a stream's context, whose end makes the stream's Recv fail.
func (a *Analysis) waitEndedBy(signal index.Path, site ast.Node) ast.Node {
	fn, is := a.FuncOf(site), a.is(signal)
	if fn == nil {
		return nil
	}
	for _, use := range a.Uses(signal.Root) {
		if a.FuncOf(use) != fn {
			continue
		}
		var wait ast.Node = a.LoopOf(use)
		var end ast.Node
		scenario := a.Ended(signal)
		clause, call := index.Enclosing[*ast.CommClause](a.Index, use), index.Enclosing[*ast.CallExpr](a.Index, use)
		switch {
		case clause != nil && clause.Comm != nil && index.Contains(clause.Comm, use) && is(index.Received(clause.Comm)):
			if end = clause.Comm; a.LoopOf(use) == nil {
				wait = index.Enclosing[*ast.SelectStmt](a.Index, clause)
			}
		case call == nil || a.LoopOf(use) == nil:
		case is(a.MethodCall(call, "Err")):
			end = call
		case a.PathOf(a.MethodCall(call, "Recv")).Extend(contextMethod) == signal:
			end, scenario = call, a.Failing(call)
		}
		if end != nil && !index.Contains(wait, site) && a.leadsTo(end, scenario, site) {
			return wait
		}
	}
	return nil
}

// leadsTo reports whether site can run after a node in a scenario.
func (a *Analysis) leadsTo(from ast.Node, s control.Scenario, site ast.Node) (leads bool) {
	places := []ast.Node{site, a.Visited(site)}
	control.Simulate(a.Control, from, s, func(m control.Move, _ control.Scenario) bool {
		leads = leads ||
			m.Node != nil && (m.Runs(site) || slices.Contains(places, m.Node) || index.Contains(site, m.Node))
		return !leads
	})
	return leads
}
