package contexts

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A cause is a place that makes a context short-lived, or hides how long it lives.
type cause struct {
	node ast.Node
	// what completes a sentence that starts with the context's name.
	what string
}

// A lifetime is what tracing a context, or a stop channel, back to its origins turned up.
type lifetime struct {
	// cancellable says that some origin can end it, or may; lasting, that some origin need not end it with the call.
	cancellable, lasting bool
	fromCaller           bool
	// scoped ties it to one call; outlived does so above a goroutine, closure or field that carries it on.
	scoped, outlived *cause
	// shared and sharedOutlived are, likewise, places that start work on first use.
	shared, sharedOutlived ast.Node
	// untraced is an origin of which nothing is known.
	untraced *cause
	// deadline sets a timeout; ended passes it on during cleanup; root is a Background.
	deadline, ended, root ast.Node
	// unset are the places that leave it nil.
	unset []ast.Node
	// unseen are the parameters that code out of sight may set.
	unseen []unseenParameter
	// twins are the paths that it derives from and ends together with.
	twins []index.Path
	// parted says that something other than its origins can end it early.
	parted bool
}

// A route is what lies between the site and the place that a trace has got to.
type route struct {
	// outlived says that a goroutine, a stored closure or a field does.
	outlived bool
	// parted says that a cancel, a timeout or a caller does.
	parted bool
	// given says that a parameter does; derived, that a call or a parameter does, so that the context cannot be nil.
	given, derived bool
	// bounded says that something does that is sure to end the context with the call.
	bounded bool
}

type visit struct {
	value values.Value
	call  *ast.CallExpr
	route route
}

// A tracer follows one context back. It keeps no answers between sites, so that on
// a cyclic call graph a verdict never depends on which site was asked about first.
type tracer struct {
	*Analysis

	lifetime
	seen map[visit]bool
	// goal, if set, ends the trace, which then stays out of callers.
	goal index.Path
}

func (a *Analysis) newTracer() *tracer { return &tracer{Analysis: a, seen: map[visit]bool{}} }

// lifetimeAt traces the value that a path has at a site.
func (a *Analysis) lifetimeAt(p index.Path, site ast.Node) lifetime {
	l := a.lifetimeOf(values.Value{Expr: a.Declaration(p.Root), Steps: p.Steps, At: site})
	l.twins = append(l.twins, p)
	return l
}

func (a *Analysis) lifetimeOf(v values.Value) lifetime {
	t := a.newTracer()
	if t.trace(v, route{}); !t.cancellable && t.root == nil {
		t.open(route{}) // nothing in sight calls its function or makes its holder
	}
	return t.lifetime
}

// Cancellable reports whether anything may end the context or stop channel e.
func (a *Analysis) Cancellable(e ast.Expr) bool {
	return a.lifetimeOf(values.Value{Expr: e}).cancellable
}

// EndsWithCall reports whether a context is sure to end soon after the call that uses it, whoever
// the caller is. ctx may be nil.
func (a *Analysis) EndsWithCall(ctx ast.Expr) bool {
	return ctx != nil && index.Memo(a.Index, "ends with call", ctx, func() bool {
		l := a.lifetimeOf(values.Value{Expr: ctx})
		return l.cancellable && !l.lasting
	})
}

// EndsWith reports whether the context or stop channel e ends when the local v does, and no sooner. e may be nil.
func (a *Analysis) EndsWith(e ast.Expr, v *types.Var) bool {
	if e == nil || !index.IsContext(a.TypeOf(e)) && !index.IsSignalChannel(a.TypeOf(e)) {
		return false
	}
	t := a.newTracer()
	if t.goal = a.SignalOf(a.Declaration(v)); t.goal.Root == nil {
		return false
	}
	t.trace(values.Value{Expr: e}, route{})
	return slices.Contains(t.twins, t.goal) && !t.parted
}

func (t *tracer) trace(from values.Value, r route) {
	if r, more := t.arrive(from, from.Place(), r); more {
		values.Trace(t.Values, from, r, t.cross)
	}
}

// arrive looks at a value that flows to use, and reports whether to go on to where it comes from.
func (t *tracer) arrive(v values.Value, use ast.Node, r route) (route, bool) {
	key := visit{value: v, route: r}
	if key.value.Frame = nil; v.Frame != nil {
		key.call = v.Frame.Call
	}
	if v.Steps != "" {
		return r, t.isFirst(key)
	}
	if call, ok := v.Expr.(*ast.CallExpr); ok {
		r = t.derivation(call, use, r)
	}
	if signal := t.SignalOf(v.Expr); signal.Root != nil && !r.parted {
		// A parameter may have been assigned another context since.
		if t.twins = append(t.twins, signal); signal == t.goal &&
			(signal.Steps != "" || !index.IsParameter(signal.Root)) {
			return r, false
		}
	}
	if library.IsRequestContext(t.TypeOf(v.Expr)) {
		t.tie(v.Expr, library.RequestScope, r)
		return r, false
	}
	return r, t.isFirst(key)
}

func (t *tracer) isFirst(key visit) bool {
	seen := t.seen[key]
	t.seen[key] = true
	return !seen
}

// cross takes one edge of the value flow.
func (t *tracer) cross(r route, to values.Value, e values.Edge) (route, bool) {
	if v := t.LocalOf(to.Expr); v != nil && t.Declaration(v) != nil {
		r.outlived = r.outlived || t.Detached(to.Place(), t.Declaration(v))
	}
	more := true
	switch e.Kind {
	case values.Part, values.Assigned:
	case values.Entered:
		r, more = t.enter(to, r)
	case values.Passed:
		r = t.pass(e.At.(*ast.CallExpr), e.From, r)
	case values.Loaded:
		r.outlived, r.parted, more = true, true, t.goal.Root == nil
	case values.Yielded:
		r.outlived = r.outlived || to.Steps != ""
		more = !t.FuncOf(e.At).ReturnsError() || !t.IsFailure(e.At.(*ast.ReturnStmt))
	default:
		t.origin(e, r)
		return r, false
	}
	if !more {
		return r, false
	}
	return t.arrive(e.From, to.Place(), r)
}

// enter goes from the use of a parameter to its function's callers.
func (t *tracer) enter(use values.Value, r route) (route, bool) {
	param := t.VarOf(use.Expr)
	if param == nil || use.Frame.Entered(t.Owner(param)) {
		return r, true
	}
	if t.goal.Root != nil {
		return r, false
	}
	if at := t.firstUse(use.Place(), t.Declaration(param)); at != nil && use.Steps == "" {
		if t.shared = cmp.Or(t.shared, at); r.outlived {
			t.sharedOutlived = cmp.Or(t.sharedOutlived, at)
		}
	}
	if r.parted = true; use.Steps != "" {
		return r, true
	}
	t.fromCaller, r.given, r.derived = true, true, true
	if scope := library.ScopeOfHandler(t.Owner(param)); scope.What != "" {
		t.tie(t.Owner(param).Type, scope, r)
		return r, false
	}
	return r, true
}

// pass goes from a parameter to one caller's argument.
func (t *tracer) pass(call *ast.CallExpr, argument values.Value, r route) route {
	if argument.Steps == "" && t.FuncOf(call) != nil && t.isPassedLate(argument.Expr, call) {
		t.ended = cmp.Or(t.ended, ast.Node(call))
	}
	r.outlived = r.outlived || t.HowRun(call) == control.InGoroutine && !t.Joined(call)
	return r
}

// tie records that the context belongs to one call, with nothing more to trace.
func (t *tracer) tie(at ast.Node, scope library.Scope, r route) {
	t.scope(&cause{at, scope.What}, r)
	t.lasting = t.lasting || !scope.Cancelled && !r.bounded
}

func (t *tracer) scope(c *cause, r route) {
	if t.cancellable, t.scoped = true, cmp.Or(t.scoped, c); r.outlived {
		t.outlived = cmp.Or(t.outlived, c)
	}
}

// contextArgument returns the first context that a call is given, or nil.
func (a *Analysis) contextArgument(call *ast.CallExpr) ast.Expr {
	if i := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return isContext(a.TypeOf(arg)) }); i >= 0 {
		return call.Args[i]
	}
	return nil
}
