package contexts

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// EndsWithCall reports whether a context is sure to end soon after the call that uses it, whoever the caller is.
func (a *Analysis) EndsWithCall(ctx ast.Expr) bool {
	if ctx == nil {
		return false
	}
	return index.Memo(a.Index, "ends with call", ctx, func() bool {
		if call, ok := ast.Unparen(ctx).(*ast.CallExpr); ok {
			return a.makesShortContext(call)
		}
		v := a.LocalOf(ctx)
		if v == nil || !index.IsContext(v.Type()) {
			return slices.Contains(requestContexts, index.TypeName(a.TypeOf(ctx)))
		}
		reaching, fromEntry := a.Reaching(v, ctx)
		if slices.ContainsFunc(reaching, func(each index.Assignment) bool {
			derivesFromItself := each.Node.End() > ctx.Pos() && each.Value != nil && a.Mentions(each.Value, v)
			return !derivesFromItself && !a.EndsWithCall(each.Value) && !a.isCancelledOnReturn(each.Value, ctx)
		}) {
			return false
		}
		if !fromEntry || !index.IsParameter(v) {
			return len(reaching) > 0
		}
		fn := a.FuncOf(a.Declaration(v))
		// The context of a Reconcile or a start hook must not be kept, but nothing promises to cancel it.
		if scope := a.frameworkScope(fn); scope != "" {
			return strings.HasSuffix(scope, "request")
		}
		calls := a.Callers(fn).Calls
		return len(calls) > 0 && !slices.ContainsFunc(calls, func(call *ast.CallExpr) bool { return !a.EndsWithCall(a.Argument(call, fn.ParamIndex(v))) })
	})
}

func (a *Analysis) makesShortContext(call *ast.CallExpr) bool {
	switch name := a.CalleeName(call); {
	case strings.HasPrefix(name, "context.WithTimeout"), strings.HasPrefix(name, "context.WithDeadline"):
		return true
	case a.MethodCall(call, "Context") != nil:
		return carriesRequest(a.TypeOf(a.Receiver(call)))
	default:
		return name != "context.WithoutCancel" && a.EndsWithCall(a.contextArgument(call))
	}
}

// isCancelledOnReturn reports whether the function that derives a context defers its
// cancel, makes a use of it only once, and does not stay on afterwards.
func (a *Analysis) isCancelledOnReturn(derivation, use ast.Expr) bool {
	if derivation == nil || a.LoopOf(use) != nil || a.FuncOf(use) != a.FuncOf(derivation) {
		return false
	}
	cancel := a.LocalOf(a.AssignedTo(derivation, 1))
	return cancel != nil && slices.ContainsFunc(a.Uses(cancel), func(id *ast.Ident) bool {
		return a.CallOf(id) != nil && a.HowRun(a.CallOf(id)) == control.Deferred
	}) && !index.Some(index.Own[ast.Node](a.FuncOf(use).Body), func(n ast.Node) bool { return n.Pos() > use.End() && a.WaitsForEnd(n) })
}
