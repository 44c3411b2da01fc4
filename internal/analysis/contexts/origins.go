package contexts

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

func isContext(t types.Type) bool { return index.IsContext(t) || library.IsRequestContext(t) }

// origin judges a place where the value flow ends.
func (t *tracer) origin(e values.Edge, r route) {
	call, _ := e.From.Expr.(*ast.CallExpr)
	switch {
	case e.Kind == values.Zero:
		if !r.derived {
			t.unset = append(t.unset, e.At)
		}
		t.endless(e.At, r)
	case e.From.Steps != "":
		t.lose(e, r)
	case e.Kind == values.Foreign && call != nil:
		t.libraryResult(call, e, r)
	case e.Kind == values.Foreign && index.Name(t.ObjectOf(e.From.Expr)) == library.WaitPackage+".NeverStop":
		t.endless(e.At, r)
	case e.Kind == values.Made && call != nil && t.CalleeName(call) == "make":
		if t.endless(call, r); !t.cancellable {
			t.cancellable = t.mayBeClosed(call)
		}
	case e.Kind == values.Supplied:
		t.supplied(e.At.(*ast.CallExpr), r)
	case e.Kind == values.UnseenCaller:
		t.unseen = append(t.unseen, unseenParameter{t.VarOf(e.From.Expr), r.outlived})
		t.open(r)
	default:
		t.lose(e, r)
	}
}

// endless records an origin that never ends.
func (t *tracer) endless(at ast.Node, r route) {
	t.root, t.lasting = cmp.Or(t.root, at), t.lasting || !r.bounded
}

// open records an origin that ends at shutdown, or is taken to.
func (t *tracer) open(r route) { t.cancellable, t.lasting = true, t.lasting || !r.bounded }

// lose records an origin of which nothing is known. Whatever a caller passes is the context of that call,
// so it still serves work that ends within the call.
func (t *tracer) lose(e values.Edge, r route) {
	lost := &cause{e.At, "cannot be traced"}
	if e.Why != "" {
		lost.what += ", as " + e.Why
	} else if e.At != nil {
		lost.what += " past " + t.Brief(e.At)
	}
	if t.open(r); r.given {
		t.scope(lost, r)
	} else {
		t.untraced = cmp.Or(t.untraced, lost)
	}
}

func (t *tracer) libraryResult(call *ast.CallExpr, e values.Edge, r route) {
	name, holder := t.CalleeName(call), t.MethodCall(call, "Context")
	r.derived = true
	switch {
	case library.MakesRoot(name):
		t.endless(call, r)
	case holder != nil && library.CarriesRequest(t.TypeOf(holder)):
		t.tie(call, library.RequestScope, r)
	case holder != nil && index.TypeName(t.TypeOf(holder)) == library.CobraCommand:
		t.command(t.TypeOf(holder), call, r)
	case t.parentOf(call) != nil &&
		(t.Callee(call) != nil && !t.Program.Owns(t.Callee(call).Pos()) || name != "" && t.Callee(call) == nil):
		if library.EndsOnSignal(name) {
			t.open(r)
		}
		t.trace(values.Value{Expr: t.parentOf(call), Frame: e.From.Frame}, r)
	case library.EndsOnSignal(name), holder != nil && library.IsTestHandle(t.TypeOf(holder)):
		t.open(r)
	default:
		t.lose(e, r)
	}
}

// supplied judges the context that a library's call gives to a callback.
func (t *tracer) supplied(call *ast.CallExpr, r route) {
	if scope := library.ScopeOfCallback(t.Callee(call), t.CalleeText(call)); scope.What != "" {
		t.tie(call, scope, r)
		r.bounded = r.bounded || scope.Cancelled
	}
	parent := t.contextArgument(call)
	if parent == nil || !library.CallsBack(t.Callee(call)) && !t.Spawns(call) {
		t.open(r)
	}
	if parent != nil {
		r.outlived = r.outlived || !t.RunsWithin(call, nil)
		t.trace(values.Value{Expr: parent}, t.pass(call, values.Value{Expr: parent}, r))
	}
}

// command traces what the module gives its cobra commands for a context.
func (t *tracer) command(command types.Type, at ast.Node, r route) {
	given := t.commandContexts(command, at)
	for _, ctx := range given {
		t.trace(values.Value{Expr: ctx}, r)
	}
	if len(given) == 0 && t.callsMethod("Execute") {
		t.endless(at, r)
	} else if len(given) == 0 {
		t.open(r)
	}
}

// mayBeClosed reports whether anything may close, or send on, the channel that a call makes.
func (a *Analysis) mayBeClosed(made *ast.CallExpr) bool {
	if v := a.VarOf(a.AssignedTo(made, 0)); v != nil && len(a.closesOf(v)) > 0 {
		return true
	}
	return index.Memo(a.Index, "may be closed", made, func() bool {
		return slices.ContainsFunc(a.UsesOf(made, values.Query{Everywhere: true}), func(u values.Use) bool {
			call, _ := u.Node.(*ast.CallExpr)
			return u.Kind == values.SentOn || u.Kind == values.Builtin && a.CalleeName(call) == "close" ||
				u.Escapes() && !a.isReceiveOnly(u)
		})
	})
}

// isReceiveOnly reports whether a use hands a channel on as one that cannot be closed.
func (a *Analysis) isReceiveOnly(u values.Use) bool {
	t := types.Type(types.Typ[types.Invalid])
	if call, ok := u.Node.(*ast.CallExpr); ok && u.Kind == values.Lent {
		sig, _ := a.TypeOf(call.Fun).Underlying().(*types.Signature)
		if i := slices.Index(call.Args, u.Value); sig != nil && i >= 0 && i < sig.Params().Len() {
			t = sig.Params().At(i).Type()
		}
	} else if u.Target != nil {
		t = u.Target.Type()
	}
	channel, ok := t.Underlying().(*types.Chan)
	return ok && u.Steps == "" && channel.Dir() == types.RecvOnly
}

// closesOf lists the calls that close a variable or field by name.
func (a *Analysis) closesOf(channel *types.Var) (closes []*ast.CallExpr) {
	for _, use := range a.Uses(channel) {
		if call, ok := a.Parent(a.Whole(use)).(*ast.CallExpr); ok && a.CalleeName(call) == "close" {
			closes = append(closes, call)
		}
	}
	return closes
}
