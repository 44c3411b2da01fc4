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

// A cancellation is what becomes of the cancel function, or the errgroup, that a call returns beside a context.
type cancellation struct {
	// calls are the places in the same function that end the context before that function has returned.
	calls []*ast.CallExpr
	// timer, if set, ends it after a time.
	timer ast.Node
	// elsewhere says that other code can end it.
	elsewhere bool
}

// cannotFollow reports whether a cancel is on another path of its owner than a use, or the literal that holds the use.
func (t *tracer) cannotFollow(owner *index.Func, use ast.Node, cancel *ast.CallExpr) bool {
	if t.FuncOf(use) != owner && (t.FuncOf(cancel) != owner || t.Outermost(owner, use) == nil) {
		return false
	}
	return !t.IsDeferred(cancel) && !t.CanFollow(t.Outermost(owner, use), cancel)
}

// derivation looks at a call that gives the traced context, which flows on to use.
func (t *tracer) derivation(call *ast.CallExpr, use ast.Node, r route) route {
	c := t.cancellationOf(call)
	if library.SetsDeadline(t.CalleeName(call)) {
		c.timer = call
	}
	if c.timer != nil {
		t.scope(&cause{c.timer, "has a timeout"}, r)
		t.deadline, r.bounded = cmp.Or(t.deadline, c.timer), true
	}
	early := c.timer != nil || c.elsewhere
	for _, cancel := range c.calls {
		r.bounded = r.bounded ||
			t.IsDeferred(cancel) && t.FuncOf(use) == t.FuncOf(call) && !t.Repeats(use) && !t.Reaches(use, t.mayWait, nil)
		switch owner := t.FuncOf(call); {
		case t.cannotFollow(owner, use, cancel) || !t.isOnSuccess(cancel):
			early = true
		case t.fromSignal(call):
		case !t.Lasts(owner):
			t.scope(&cause{cancel, "is cancelled when " + cmp.Or(t.FuncName(call), "its function") + " returns"}, r)
		case !t.IsDeferred(cancel) && t.followsAtOnce(call, cancel):
			t.scope(&cause{cancel, "is cancelled as soon as start-up is over"}, r)
		case !t.IsDeferred(cancel) && t.Repeats(call):
			early = true
		}
	}
	t.cancellable = t.cancellable || early || len(c.calls) > 0
	t.parted, r.parted = t.parted || early && !r.parted, r.parted || early
	return r
}

func (a *Analysis) cancellationOf(derivation *ast.CallExpr) cancellation {
	i := slices.IndexFunc(a.Results(derivation), library.IsCanceller)
	if i < 0 || len(a.Results(derivation)) < 2 {
		return cancellation{}
	}
	if a.FuncOf(derivation) == nil {
		return cancellation{elsewhere: !index.IsBlank(a.AssignedTo(derivation, i))}
	}
	return index.Memo(a.Index, "cancellation", derivation, func() (c cancellation) {
		isGroup := index.IsPointer(a.Results(derivation)[i])
		for _, u := range a.UsesOf(derivation, values.Query{Result: i}) {
			call, _ := u.Node.(*ast.CallExpr)
			switch {
			case u.Kind == values.Spawned && call != nil && a.CalleeName(call) == "time.AfterFunc":
				c.timer = call
			case u.Kind == values.Called && u.Steps == "",
				u.Kind == values.Lent && call != nil && library.Joins(a.Callee(call)):
				sites := a.runnersIn(a.FuncOf(derivation), u)
				c.calls, c.elsewhere = append(c.calls, sites...), c.elsewhere || len(sites) == 0
			case isGroup && u.Kind == values.Lent:
			case u.Escapes(), u.Kind == values.Stored, u.Kind == values.Returned, u.Kind == values.Sent:
				c.elsewhere = true
			}
		}
		return c
	})
}

// runnersIn lists the calls in owner through which the call of a use is made before owner has returned.
// A closure that tests something first usually cancels on failure only, and is left out.
func (a *Analysis) runnersIn(owner *index.Func, u values.Use) []*ast.CallExpr {
	call := u.Node.(*ast.CallExpr)
	for frame := u.Frame; frame != nil; call, frame = frame.Call, frame.Outer {
		if a.HowRun(call) == control.InGoroutine || a.Detached(call, frame.Callee.Type) {
			return nil
		}
		// The owner's Stop is the signal that its work is meant to end on.
		if frame.Callee.Sig.Recv() != nil && library.IsStopMethod(frame.Callee.Obj.Name()) {
			return nil
		}
	}
	switch fn := a.FuncOf(call); {
	case a.HowRun(call) == control.InGoroutine:
		return nil
	case fn == owner:
		return []*ast.CallExpr{call}
	case len(a.Guards(call)) > 0:
		return nil
	default:
		return slices.DeleteFunc(slices.Clone(a.Callers(fn).Calls), func(outer *ast.CallExpr) bool {
			return a.FuncOf(outer) != owner || a.HowRun(outer) == control.InGoroutine
		})
	}
}

// isOnSuccess reports whether a function can go on from a call to anything but a failure.
func (a *Analysis) isOnSuccess(call *ast.CallExpr) bool {
	if stmt, returns := a.Visited(call).(*ast.ReturnStmt); returns {
		return !a.IsFailure(stmt)
	}
	return a.IsDeferred(call) || a.Reaches(call, func(m control.Move) bool {
		return m.Return() != nil && !a.IsFailure(m.Return()) || a.mayWait(m)
	}, nil)
}

// followsAtOnce reports whether control can get from one call to another with no wait, and then wait.
func (a *Analysis) followsAtOnce(first, then *ast.CallExpr) bool {
	blocks := func(m control.Move) bool {
		return a.mayWait(m) || m.Select != nil ||
			m.Node != nil && index.Some(index.Own[*ast.UnaryExpr](m.Node), isReceive)
	}
	return !library.Joins(a.Callee(then)) &&
		a.Reaches(first, func(m control.Move) bool { return m.Runs(then) }, blocks) &&
		a.Reaches(then, func(m control.Move) bool { return blocks(m) || m.Node != nil && a.callsModule(m.Node) }, nil)
}

// fromSignal reports whether call is signal.NotifyContext, or a helper around it.
func (a *Analysis) fromSignal(call *ast.CallExpr) bool {
	callee := a.Called(call)
	if callee == nil {
		return library.EndsOnSignal(a.CalleeName(call))
	}
	return index.Fixpoint(a.Index, "from a signal", callee, false, func() bool {
		return index.Some(index.OwnIn[*ast.CallExpr](callee), func(inner *ast.CallExpr) bool {
			return slices.ContainsFunc(a.Results(inner), index.IsContext) && a.fromSignal(inner)
		})
	})
}

// cancelledBefore returns the call that has cancelled the local context at the root of p by the
// time that site runs, or nil.
func (a *Analysis) cancelledBefore(p index.Path, site ast.Node) ast.Node {
	if p.Steps != "" || !index.IsLocal(p.Root) {
		return nil
	}
	reaching, _ := a.Reaching(p.Root, site)
	for _, each := range reaching {
		derivation, ok := ast.Unparen(each.Value).(*ast.CallExpr)
		if !ok {
			continue
		}
		for _, cancel := range a.cancellationOf(derivation).calls {
			if a.HowRun(cancel) == control.AtOnce && !index.Contains(cancel, site) &&
				a.Dominates(derivation, cancel) && a.Dominates(cancel, site) {
				return cancel
			}
		}
	}
	return nil
}

// EndsOnlyOnReturn reports whether nothing but a deferred cancel in site's own function ends
// the context v, so that it cannot end while that function is still at work. v may be nil.
func (a *Analysis) EndsOnlyOnReturn(v *types.Var, site ast.Node) bool {
	definition, _ := a.Definition(v)
	derivation := a.CallTo(definition.Value, "context.WithCancel", "context.WithCancelCause")
	if derivation == nil || a.FuncOf(derivation) != a.FuncOf(site) || !a.IsBackground(derivation.Args[0]) {
		return false
	}
	c := a.cancellationOf(derivation)
	return c.timer == nil && !c.elsewhere &&
		!slices.ContainsFunc(c.calls, func(cancel *ast.CallExpr) bool { return !a.IsDeferred(cancel) })
}
