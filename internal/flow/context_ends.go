package flow

import (
	"go/ast"
	"slices"
	"strings"
)

// endsWithCall reports whether a context is sure to end soon after the call that uses it, whoever the caller is.
func (g *Graph) endsWithCall(ctx ast.Expr) bool {
	if ctx == nil {
		return false
	}
	return Memo(g, "ends with call", ctx, func() bool {
		if call, ok := ast.Unparen(ctx).(*ast.CallExpr); ok {
			return g.makesShortContext(call)
		}
		v := g.LocalOf(ctx)
		if v == nil || !IsContext(v.Type()) {
			return slices.Contains(requestContexts, TypeName(g.TypeOf(ctx)))
		}
		reaching, fromEntry := g.Reaching(v, ctx)
		if slices.ContainsFunc(reaching, func(a Assignment) bool {
			derivesFromItself := a.Node.End() > ctx.Pos() && a.Value != nil && g.Mentions(a.Value, v)
			return !derivesFromItself && !g.endsWithCall(a.Value) && !g.isCancelledOnReturn(a.Value, ctx)
		}) {
			return false
		}
		if !fromEntry || !IsParameter(v) {
			return len(reaching) > 0
		}
		fn := g.FuncOf(g.Declaration(v))
		// The context of a Reconcile or a start hook must not be kept, but nothing promises to cancel it.
		if scope := g.frameworkScope(fn); scope != "" {
			return strings.HasSuffix(scope, "request")
		}
		calls := g.Callers(fn).Calls
		return len(calls) > 0 && !slices.ContainsFunc(calls, func(call *ast.CallExpr) bool { return !g.endsWithCall(g.Argument(call, fn.ParamIndex(v))) })
	})
}

func (g *Graph) makesShortContext(call *ast.CallExpr) bool {
	switch name := g.CalleeName(call); {
	case strings.HasPrefix(name, "context.WithTimeout"), strings.HasPrefix(name, "context.WithDeadline"):
		return true
	case g.MethodCall(call, "Context") != nil:
		return carriesRequest(g.TypeOf(g.Receiver(call)))
	default:
		return name != "context.WithoutCancel" && g.endsWithCall(g.contextArgument(call))
	}
}

// isCancelledOnReturn reports whether the function that derives a context defers its
// cancel, makes a use of it only once, and does not stay on afterwards.
func (g *Graph) isCancelledOnReturn(derivation, use ast.Expr) bool {
	if derivation == nil || g.LoopOf(use) != nil || g.FuncOf(use) != g.FuncOf(derivation) {
		return false
	}
	cancel := g.LocalOf(g.AssignedTo(derivation, 1))
	return cancel != nil && slices.ContainsFunc(g.Uses(cancel), func(id *ast.Ident) bool {
		return g.CallOf(id) != nil && g.HowRun(g.CallOf(id)) == Deferred
	}) && !Some(Own[ast.Node](g.FuncOf(use).Body), func(n ast.Node) bool { return n.Pos() > use.End() && g.WaitsForEnd(n) })
}
