package contexts

import (
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// contextMethod is the step to the context that a request, a stream or a command gives.
var contextMethod = index.Steps("").Append(index.FieldStep("Context()"))

// SignalOf returns the access path of the context or stop channel that e is, or whose Done channel
// it is: ctx, c.ctx.Done(), c.stop, r.Context(). For anything else it returns the zero Path. e may be nil.
func (a *Analysis) SignalOf(e ast.Expr) index.Path {
	if e == nil {
		return index.Path{}
	}
	if ctx := a.DoneOf(e); ctx != nil {
		e = ctx
	}
	if _, isChannel := a.TypeOf(e).Underlying().(*types.Chan); !isChannel && !index.IsContext(a.TypeOf(e)) {
		return index.Path{}
	}
	if holder := a.MethodCall(a.Resolve(e), "Context"); holder != nil {
		return a.Unalias(a.PathOf(holder)).Extend(contextMethod)
	}
	return a.Unalias(a.PathOf(e))
}

// EndsBy reports whether the context or channel e has surely ended once a signal has: it is
// that signal or derives from it, in this function or through what every caller passes. e may be nil.
func (a *Analysis) EndsBy(e ast.Expr, signal index.Path) bool {
	return e != nil && signal.Root != nil && a.derivesFrom(values.Value{Expr: e}, signal, map[ast.Expr]bool{})
}

func (a *Analysis) derivesFrom(from values.Value, signal index.Path, seen map[ast.Expr]bool) bool {
	is := func(v values.Value) bool {
		p := a.SignalOf(v.Expr)
		// A field is taken for the same one in each method of its type.
		return v.Steps == "" && v.Result == 0 && p.Root != nil &&
			(p == signal || p.Steps != "" && p.Last() != nil && p.Last() == signal.Last())
	}
	if is(from) || seen[from.Expr] {
		return true
	}
	seen[from.Expr] = true
	derives, found := true, false
	values.Trace(a.Values, from, struct{}{}, func(none struct{}, _ values.Value, e values.Edge) (struct{}, bool) {
		switch call, _ := e.From.Expr.(*ast.CallExpr); {
		case !derives:
		case !e.IsOrigin() && !is(e.From):
			return none, true
		case !e.IsOrigin():
			found = true
		case e.Kind == values.Foreign && call != nil && a.parentOf(call) != nil:
			derives, found = a.derivesFrom(values.Value{Expr: a.parentOf(call), Frame: e.From.Frame}, signal, seen), true
		case e.Kind == values.Supplied && a.contextArgument(e.At.(*ast.CallExpr)) != nil &&
			library.CallsBack(a.Callee(e.At.(*ast.CallExpr))):
			derives, found = a.derivesFrom(values.Value{Expr: a.contextArgument(e.At.(*ast.CallExpr))},
				signal, seen), true
		default:
			derives = false
		}
		return none, false
	})
	return derives && found
}

// parentOf returns the context or channel whose end also ends what a library's call gives, or nil.
func (a *Analysis) parentOf(call *ast.CallExpr) ast.Expr {
	switch a.CalleeName(call) {
	case "context.WithoutCancel":
		return nil
	case "context.Context.Done":
		return a.Receiver(call)
	case library.WaitPackage + ".ContextForChannel":
		return call.Args[0]
	}
	return a.contextArgument(call)
}

// Ended returns the scenario in which a signal has ended: Err is set on each context that EndsBy it.
func (a *Analysis) Ended(signal index.Path) control.Scenario {
	return control.Scenario{Decide: func(e ast.Expr, _ control.Scenario) index.Truth {
		ctx := a.MethodCall(e, "Err")
		if cause := a.CallTo(e, "context.Cause"); cause != nil {
			ctx = cause.Args[0]
		}
		if ctx != nil && index.IsContext(a.TypeOf(ctx)) && a.EndsBy(ctx, signal) {
			return index.Yes
		}
		return index.Unknown
	}}
}

// ClosedChannelAt returns a local in scope at site that is named as a stop channel and that something closes, or nil.
// It serves advice only: what else the closing means is not known.
func (a *Analysis) ClosedChannelAt(site ast.Node) *types.Var {
	for fn := a.FuncOf(site); fn != nil; fn = a.FuncOf(fn.Node) {
		for _, v := range a.visibleIn(fn, site) {
			definition, _ := a.Definition(v)
			made := a.CallTo(definition.Value, "make")
			if made != nil && index.IsSignalChannel(v.Type()) && library.IsStopName(v.Name()) && a.mayBeClosed(made) {
				return v
			}
		}
	}
	return nil
}
