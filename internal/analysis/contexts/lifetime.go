package contexts

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A sign is a place that shows a context to be short-lived.
type sign struct {
	node ast.Node
	// what completes a sentence that starts with the context's name.
	what string
}

// A life is what following a context, or a stop channel, back to its sources turned up.
type life struct {
	// cancellable says that some source can end it, or may.
	cancellable bool
	fromCaller  bool
	// short ties it to one call; outlived does so above a goroutine or stored closure that carries it on.
	short, outlived *sign
	// shared and sharedOutlived are, likewise, places that start work on first use.
	shared, sharedOutlived ast.Node
	// deadline sets a timeout; ended passes it on during cleanup; unset leaves it nil; root is a Background.
	deadline, ended, unset, root ast.Node
	// twins are the variables that it derives from and ends together with.
	twins []*types.Var
	// parted says that something other than its sources can end it early.
	parted bool
}

// A path is how a trace got to where it is.
type path struct {
	// outlived says that a goroutine or stored closure lies between here and the site.
	outlived bool
	// parted says that a cancel or timeout, or a call, lies between here and the site.
	parted bool
	// frame is set while following the result of a call.
	frame *frame
}

type frame struct {
	call   *ast.CallExpr
	callee *index.Func
	outer  *frame
}

func (f *frame) entered(fn *index.Func) bool {
	return f != nil && (f.callee == fn || f.outer.entered(fn))
}

type visit struct {
	node ast.Node
	v    *types.Var
	call *ast.CallExpr

	outlived bool
}

// A tracer follows one context back. It keeps no answers between sites, so that on
// a cyclic call graph a verdict never depends on which site was asked about first.
type tracer struct {
	*Analysis

	life
	seen map[visit]bool
	// goal, if set, ends the trace.
	goal *types.Var
}

func (a *Analysis) lifeAt(v *types.Var, site ast.Node) life {
	t := tracer{Analysis: a, seen: map[visit]bool{}}
	t.variable(v, site, path{})
	return t.life
}

// Cancellable reports whether anything may end the context or stop channel e.
func (a *Analysis) Cancellable(e ast.Expr) bool {
	t := tracer{Analysis: a, seen: map[visit]bool{}}
	t.expression(e, 0, path{})
	return t.cancellable
}

// EndsWith reports whether the context or stop channel e ends when v does, and no sooner. e may be nil.
func (a *Analysis) EndsWith(e ast.Expr, v *types.Var) bool {
	if e == nil || !index.IsContext(a.TypeOf(e)) && !index.IsSignalChannel(a.TypeOf(e)) {
		return false
	}
	t := tracer{Analysis: a, seen: map[visit]bool{}, goal: v}
	t.expression(e, 0, path{})
	return slices.Contains(t.twins, v) && !t.parted
}

func (a *Analysis) requestLife(request *types.Var, site ast.Node) life {
	t := tracer{Analysis: a}
	t.shortLived(a.Declaration(request), "belongs to one request", path{outlived: a.Detached(site, a.Declaration(request))})
	return t.life
}

func (t *tracer) shortLived(at ast.Node, what string, p path) {
	t.cancellable, t.short = true, cmp.Or(t.short, &sign{at, what})
	if p.outlived {
		t.outlived = cmp.Or(t.outlived, &sign{at, what})
	}
}

func (t *tracer) first(node ast.Node, v *types.Var, p path) bool {
	key := visit{node: node, v: v, outlived: p.outlived}
	if p.frame != nil {
		key.call = p.frame.call
	}
	seen := t.seen[key]
	t.seen[key] = true
	return !seen
}

func (t *tracer) expression(e ast.Expr, result int, p path) {
	e = ast.Unparen(e)
	if !t.first(e, nil, p) {
		return
	}
	call, isCall := e.(*ast.CallExpr)
	switch v := t.VarOf(e); {
	case isCall:
		t.call(call, result, p)
	case index.Name(t.ObjectOf(e)) == library.WaitPackage+".NeverStop", t.IsNil(e):
		t.root = cmp.Or(t.root, ast.Node(e))
	case slices.Contains(requestContexts, index.TypeName(t.TypeOf(e))):
		t.shortLived(e, "belongs to one request", p)
	case v != nil && index.IsLocal(v):
		t.variable(v, e, p)
	case v != nil:
		t.stored(v, p)
	default:
		t.cancellable = true
	}
}

// variable follows the value that a local has at a place.
func (t *tracer) variable(v *types.Var, at ast.Node, p path) {
	declaration := t.Declaration(v)
	if declaration == nil {
		t.cancellable = true
		return
	}
	if !p.parted {
		t.twins = append(t.twins, v)
	}
	if v == t.goal && !index.IsParameter(v) {
		return
	}
	p.outlived = p.outlived || t.Detached(at, declaration)
	reaching, fromEntry := t.Reaching(v, at)
	for _, a := range reaching {
		_, declares := a.Node.(*ast.ValueSpec)
		switch {
		case a.Value != nil:
			t.expression(a.Value, a.Result, p)
		case declares && !p.parted && t.twins[0] == v && !t.alwaysSet(v, at):
			t.cancellable, t.unset = true, a.Node
		case !declares:
			t.cancellable = true
		}
	}
	if !fromEntry || !index.IsParameter(v) || t.goal != nil && p.frame == nil {
		return
	}
	if at := t.firstUse(at, declaration); at != nil && p.frame == nil {
		if t.shared = cmp.Or(t.shared, at); p.outlived {
			t.sharedOutlived = cmp.Or(t.sharedOutlived, at)
		}
	}
	if t.first(nil, v, p) {
		t.parameter(t.FuncOf(declaration), v, p)
	}
}

// alwaysSet reports whether an if and its else, somewhere before at, both assign v.
func (t *tracer) alwaysSet(v *types.Var, at ast.Node) bool {
	sets := func(branch ast.Stmt) bool {
		return slices.ContainsFunc(t.Assignments(v), func(a index.Assignment) bool { return a.Value != nil && t.Parent(a.Node) == branch })
	}
	return slices.ContainsFunc(t.Assignments(v), func(a index.Assignment) bool {
		choice := index.Enclosing[*ast.IfStmt](t.Index, a.Node)
		return choice != nil && choice.Else != nil && sets(choice.Body) && sets(choice.Else) && t.Dominates(choice, at)
	})
}

// stored follows a field or a package's variable to everything that is put in it.
func (t *tracer) stored(v *types.Var, p path) {
	p.parted, p.frame = true, nil
	if t.Declaration(v) == nil || v.Exported() || index.IsSignalChannel(v.Type()) {
		t.cancellable = true
		return
	}
	values := 0
	for _, a := range t.Assignments(v) {
		if _, declares := a.Node.(*ast.ValueSpec); a.Value != nil {
			values++
			t.expression(a.Value, a.Result, p)
		} else if !declares {
			t.cancellable = true
		}
	}
	t.cancellable = t.cancellable || values == 0
}

func (t *tracer) parameter(fn *index.Func, v *types.Var, p path) {
	index := fn.ParamIndex(v)
	if p.frame != nil && p.frame.callee == fn {
		call := p.frame.call
		p.frame = p.frame.outer
		t.argument(call, index, p)
		return
	}
	t.fromCaller, p.parted, p.frame = true, true, nil
	if what := t.frameworkScope(fn); what != "" {
		t.shortLived(fn.Type, what, p)
		return
	}
	callers := t.Callers(fn)
	for _, call := range slices.Concat(callers.Calls, t.InterfaceCalls(fn)) {
		t.caller(call, index, p)
	}
	for _, value := range callers.Values {
		t.callback(value, index, p)
	}
	// Asking whether every caller was seen loads packages, so it comes last.
	t.cancellable = t.cancellable || len(callers.Calls) == 0 || !t.CallersKnown(fn).Holds()
}

func (t *tracer) caller(call *ast.CallExpr, index int, p path) {
	if v := t.LocalOf(t.Argument(call, index)); v != nil && t.FuncOf(call) != nil {
		// Cleanup that made a context for itself is not at the mercy of the cancelled one.
		declaration := t.Declaration(v)
		if t.cancelledAt(call, v) || t.endedBefore(v, call) != nil || t.IsDeferred(call) && declaration != nil && !t.IsDeferred(declaration) {
			t.ended = cmp.Or(t.ended, ast.Node(call))
		}
	}
	p.outlived = p.outlived || t.HowRun(call) == control.InGoroutine && !t.Joined(call)
	t.argument(call, index, p)
}

func (t *tracer) argument(call *ast.CallExpr, index int, p path) {
	if arg := t.Argument(call, index); arg != nil {
		t.expression(arg, 0, p)
	} else {
		t.cancellable = true
	}
}

// callback follows a function that is handed to another, which will supply its context.
func (t *tracer) callback(value ast.Expr, index int, p path) {
	if id, ok := value.(*ast.Ident); ok {
		value = t.Whole(id)
	}
	if pair, ok := t.Parent(value).(*ast.KeyValueExpr); ok && t.isStartHook(pair) {
		t.shortLived(pair, "is for start-up only", p)
	}
	call, passed := t.Parent(value).(*ast.CallExpr)
	if !passed {
		return
	}
	p.outlived = p.outlived || !t.RunsWithin(call, value)
	if callee, i := t.Called(call), slices.Index(call.Args, value); callee != nil && i >= 0 && i < callee.Sig.Params().Len() {
		for _, use := range t.Uses(callee.Sig.Params().At(i)) {
			if inner := t.CallOf(use); inner != nil {
				t.caller(inner, index, path{outlived: p.outlived, parted: true, frame: &frame{call: call, callee: callee}})
			}
		}
		return
	}
	if fn := t.Callee(call); fn != nil && strings.Contains(fn.Name(), "Timeout") {
		t.shortLived(call, "has a timeout", p)
	}
	if parent := t.contextArgument(call); parent != nil {
		t.expression(parent, 0, p)
	}
}

func (a *Analysis) contextArgument(call *ast.CallExpr) ast.Expr {
	if i := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return index.IsContext(a.TypeOf(arg)) }); i >= 0 {
		return call.Args[i]
	}
	return nil
}

func (t *tracer) call(call *ast.CallExpr, result int, p path) {
	switch name := t.CalleeName(call); {
	case name == "context.Background", name == "context.TODO", name == "context.WithoutCancel":
		t.root = cmp.Or(t.root, ast.Node(call))
		return
	case name == "context.Context.Done":
		t.expression(t.Receiver(call), 0, p)
		return
	case name == "make":
		t.cancellable = true
		return
	case strings.HasPrefix(name, "context.WithTimeout"), strings.HasPrefix(name, "context.WithDeadline"):
		t.shortLived(call, "has a timeout", p)
		t.deadline, t.parted, p.parted = cmp.Or(t.deadline, ast.Node(call)), t.parted || !p.parted, true
	case t.MethodCall(call, "Context") != nil && carriesRequest(t.TypeOf(t.Receiver(call))):
		t.shortLived(call, "belongs to one request", p)
		return
	case t.canceller(call, p):
		t.parted, p.parted = t.parted || !p.parted, true
	}
	if callee := t.Called(call); callee != nil && !p.frame.entered(callee) {
		t.results(&frame{call, callee, p.frame}, result, p)
	} else if parent := t.contextArgument(call); parent != nil {
		t.expression(parent, 0, p)
	} else {
		t.cancellable = true
	}
}

func (t *tracer) results(f *frame, result int, p path) {
	p.frame = f
	for ret := range index.Own[*ast.ReturnStmt](f.callee.Body) {
		switch results := f.callee.Sig.Results(); {
		case len(ret.Results) == results.Len() && result < results.Len():
			t.expression(ret.Results[result], 0, p)
		case len(ret.Results) == 1:
			t.expression(ret.Results[0], result, p)
		case result < results.Len():
			t.variable(results.At(result), ret, p)
		}
	}
}
