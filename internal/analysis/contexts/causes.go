package contexts

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// requestContexts are types that are themselves the context of one request.
var requestContexts = []string{"github.com/gin-gonic/gin.Context", "github.com/valyala/fasthttp.RequestCtx"}

// carriesRequest reports whether t's Context method gives the context of one request or stream.
func carriesRequest(t types.Type) bool {
	if index.Named(t) == nil {
		return false
	}
	return index.TypeName(t) == "net/http.Request" || types.IsInterface(t) && index.Method(t, "SetTrailer") != nil && index.Method(t, "Context") != nil
}

// frameworkScope says, of a function that a framework calls, why its context is short-lived, or returns "".
func (a *Analysis) frameworkScope(fn *index.Func) string {
	params, results := fn.Sig.Params(), fn.Sig.Results()
	for _, v := range slices.Concat(slices.Collect(params.Variables()), slices.Collect(results.Variables())) {
		switch name := index.TypeName(v.Type()); {
		case name == "sigs.k8s.io/controller-runtime/pkg/reconcile.Result":
			return "belongs to one Reconcile"
		case slices.Contains([]string{"Request", "Response", "Warnings"}, strings.TrimPrefix(name, "sigs.k8s.io/controller-runtime/pkg/webhook/admission.")):
			return "belongs to one admission request"
		case strings.HasPrefix(name, "go.opentelemetry.io/collector/") && (strings.HasSuffix(name, ".Host") || strings.HasSuffix(name, ".Settings") || strings.HasSuffix(name, ".CreateSettings")):
			return "is for a collector component's start-up only"
		}
	}
	if fn.Sig.Recv() != nil && fn.Obj.Exported() && params.Len() == 2 && results.Len() == 2 && fn.ReturnsError() &&
		isProtoMessage(params.At(1).Type()) && isProtoMessage(results.At(0).Type()) {
		return "belongs to one gRPC request"
	}
	return ""
}

func isProtoMessage(t types.Type) bool {
	// Kubernetes objects are messages too, but are passed around far from any handler.
	return (index.Method(t, "ProtoMessage") != nil || index.Method(t, "ProtoReflect") != nil) && index.Method(t, "DeepCopyObject") == nil
}

func (a *Analysis) isStartHook(pair *ast.KeyValueExpr) bool {
	literal, ok := a.Parent(pair).(*ast.CompositeLit)
	return ok && index.TypeName(a.TypeOf(literal)) == "go.uber.org/fx.Hook"
}

// canceller looks at what becomes of the cancel function, or the errgroup, that a call returns
// beside a context. It reports whether that can end the context before its function returns.
func (t *tracer) canceller(call *ast.CallExpr, p path) (endsEarly bool) {
	results := t.Results(call)
	i := slices.IndexFunc(results, isCanceller)
	if i < 0 {
		return false
	}
	target := t.AssignedTo(call, i)
	if id, ok := target.(*ast.Ident); ok && id.Name == "_" {
		t.cancellable = t.cancellable || t.CalleeName(call) == "os/signal.NotifyContext"
		return false
	}
	t.cancellable = true
	cancel, owner := t.LocalOf(target), t.FuncOf(call)
	if cancel == nil || owner == nil {
		return true
	}
	for _, use := range t.Uses(cancel) {
		ending := t.CallOf(use)
		if selector, ok := t.Parent(use).(*ast.SelectorExpr); ok {
			if ending = t.CallOf(selector); selector.Sel.Name != "Wait" {
				continue
			}
		}
		if _, assigns := t.AssignmentAt(use); assigns {
			continue
		}
		if ending == nil || !t.runsBeforeReturn(owner, call, ending) {
			endsEarly = true
		} else if !t.fromSignal(call, 0) && !t.Lasts(owner) {
			t.shortLived(ending, "is cancelled when "+cmp.Or(t.FuncName(call), "its function")+" returns", p)
		}
	}
	return endsEarly
}

func isCanceller(t types.Type) bool {
	sig, isFunc := t.Underlying().(*types.Signature)
	return isFunc && sig.Results().Len() == 0 && (sig.Params().Len() == 0 || index.TypeName(t) == "context.CancelCauseFunc") ||
		index.TypeName(t) == "golang.org/x/sync/errgroup.Group"
}

// runsBeforeReturn reports whether ending has run by the time that owner, which made a context at start, returns normally.
func (a *Analysis) runsBeforeReturn(owner *index.Func, start, ending *ast.CallExpr) bool {
	if a.IsDeferred(ending) {
		// A deferred closure that tests something first usually cancels on failure only.
		return a.FuncOf(ending) == owner || a.FuncOf(a.FuncOf(ending).Node) == owner && len(a.Guards(ending)) == 0
	}
	stmt, home := a.Statement(ending), a.Statement(start)
	return stmt != nil && home != nil && a.FuncOf(ending) == owner && a.HowRun(ending) == control.AtOnce &&
		(a.Parent(stmt) == a.Parent(home) || a.Parent(stmt) == owner.Body)
}

// fromSignal reports whether call is signal.NotifyContext, or a helper around it.
func (a *Analysis) fromSignal(call *ast.CallExpr, depth int) bool {
	const maxDepth = 3
	if a.CalleeName(call) == "os/signal.NotifyContext" {
		return true
	}
	callee := a.Called(call)
	return callee != nil && depth < maxDepth && index.Some(index.Own[*ast.CallExpr](callee.Body), func(inner *ast.CallExpr) bool {
		return slices.ContainsFunc(a.Results(inner), index.IsContext) && a.fromSignal(inner, depth+1)
	})
}

// endedBefore returns the call that has cancelled the local context v by the time that site runs, or nil.
func (a *Analysis) endedBefore(v *types.Var, site ast.Node) ast.Node {
	reaching, _ := a.Reaching(v, site)
	for _, each := range reaching {
		call, ok := ast.Unparen(each.Value).(*ast.CallExpr)
		if !ok {
			continue
		}
		i := slices.IndexFunc(a.Results(call), isCanceller)
		if i < 0 || a.LocalOf(a.AssignedTo(call, i)) == nil {
			continue
		}
		for _, use := range a.Uses(a.LocalOf(a.AssignedTo(call, i))) {
			ending := a.CallOf(use)
			if selector, ok := a.Parent(use).(*ast.SelectorExpr); ok && selector.Sel.Name == "Wait" {
				ending = a.CallOf(selector)
			}
			if ending != nil && ending.Pos() > call.End() && a.HowRun(ending) == control.AtOnce && a.Dominates(ending, site) {
				return ending
			}
		}
	}
	return nil
}
