package values

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// receiver stands for a call's receiver among the indexes of its arguments.
const receiver = -1

// operandOfCall follows e, which is the function or an argument of a call, a conversion or a builtin.
func (t *tracker) operandOfCall(call *ast.CallExpr, e ast.Expr, f flow) {
	i := slices.Index(call.Args, e)
	switch callee := t.Info(call).Types[call.Fun]; {
	case i < 0:
		t.putOff(call, e, f)
		t.emit(Use{Kind: Called, Node: call, Value: e}, f)
	case callee.IsType():
		if _, copies := t.TypeOf(call).Underlying().(*types.Basic); !copies || !t.address {
			t.follow(call, f)
		}
	case callee.IsBuiltin():
		t.putOff(call, e, f)
		t.builtin(call, i, f)
	default:
		if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && t.Selection(selector) != nil &&
			t.Selection(selector).Kind() == types.MethodExpr {
			i--
		}
		t.passed(call, i, e, f)
	}
}

func (t *tracker) builtin(call *ast.CallExpr, i int, f flow) {
	_, holdsElements := f.afterStep(index.Element)
	switch name := t.CalleeName(call); {
	case name == "append" && i == 0:
		t.use(Builtin, call, call.Args[i], f)
		t.follow(call, f)
	case name == "append" && !call.Ellipsis.IsValid():
		t.follow(call, f.behind(index.Element))
	case name == "append" && holdsElements:
		t.follow(call, f)
	case name == "copy" && i == 1 && holdsElements:
		t.store(call.Args[0], store{flow: f, at: call, shared: true, adds: true})
	case name == "new" && t.refersToVariable(f):
		t.follow(call, f.behind(index.Pointee))
	case name == "new":
		t.follow(call, f)
	case name == "panic", name == "print", name == "println":
		t.emit(Use{Kind: Inspected, Node: call, Value: call.Args[i]}, f)
	default:
		t.use(Builtin, call, call.Args[i], f)
	}
}

// putOff records that a go or defer statement makes a call with the value.
func (t *tracker) putOff(call *ast.CallExpr, e ast.Expr, f flow) {
	switch stmt := t.Parent(call).(type) {
	case *ast.GoStmt:
		t.emit(Use{Kind: Spawned, Node: stmt, Value: e}, f.via(stmt, "a goroutine starts with it"))
	case *ast.DeferStmt:
		t.emit(Use{Kind: Deferred, Node: stmt, Value: e}, f.via(stmt, "a deferred call has it"))
	}
}

// passed follows e into a call, as the receiver or the i'th parameter.
func (t *tracker) passed(call *ast.CallExpr, i int, e ast.Expr, f flow) {
	t.putOff(call, e, f)
	if library.Logs(t.Index, call) {
		t.emit(Use{Kind: Inspected, Node: call, Value: e}, f)
		return
	}
	callees, complete := t.calleesOf(call, i, f)
	for _, callee := range callees {
		params, inside := callee.Sig.Params(), f.via(call, "it is passed to "+t.CalleeText(call))
		switch last := params.Len() - 1; {
		case t.query.Skip != nil && t.query.Skip(callee):
			complete = false
		case i == receiver && callee.Sig.Recv() != nil:
			t.enter(call, callee, callee.Sig.Recv(), inside)
		case i < 0 || i > last && !callee.Sig.Variadic():
			t.giveUp(call, f, "the call does not match its function")
		case i >= last && callee.Sig.Variadic() && !call.Ellipsis.IsValid():
			t.enter(call, callee, params.At(last), inside.behind(index.Element))
		default:
			t.enter(call, callee, params.At(i), inside)
		}
	}
	if !complete {
		t.lent(call, i, e, f)
	}
}

// calleesOf returns the functions that a call may run with the value, and whether that is all.
func (t *tracker) calleesOf(call *ast.CallExpr, i int, f flow) ([]*index.Func, bool) {
	if i == receiver && f.steps == "" && t.IsDynamic(call) && t.dynamicType != nil &&
		!types.IsInterface(t.dynamicType) && t.query.Also == nil {
		if method := index.Method(t.dynamicType, t.Callee(call).Name()); method != nil {
			if body := t.Source(method.Origin()); body != nil {
				return []*index.Func{body}, true
			}
			return nil, false
		}
	}
	if t.RetentionAt(call) != library.MayKeep {
		return nil, false
	}
	return t.Callees(call), t.CalleesKnown(call).Holds()
}

// lent follows e into a call whose body cannot be seen, as far as the library's tables tell.
func (t *tracker) lent(call *ast.CallExpr, i int, e ast.Expr, f flow) {
	retention, name := t.RetentionAt(call), t.CalleeText(call)
	if _, callable := t.TypeOf(e).Underlying().(*types.Signature); retention == library.KeepsNothing && !callable {
		t.emit(Use{Kind: Inspected, Node: call, Value: e}, f)
		return
	}
	if retention == library.PassedThrough && i == 0 {
		t.resulted(call, 0, f)
		return
	}
	u := t.emit(Use{Kind: Lent, Node: call, Value: e}, f)
	if i == receiver {
		return
	}
	kept := f.via(call, name+" keeps it").at("").behind(index.Inside)
	switch {
	case t.query.Also != nil && t.query.Also(u):
		t.resulted(call, 0, f)
	case retention == library.RunsLater, t.CalleeName(call) == "testing.T.Run" && t.goesParallel(call):
		t.emit(Use{Kind: Spawned, Node: call, Value: e}, f.via(call, name+" runs it in a goroutine"))
	case retention == library.KeptInResult:
		t.resulted(call, 0, f.at(kept.steps))
	case retention == library.KeptByReceiver && t.Receiver(call) != nil:
		t.store(t.Receiver(call), store{flow: kept, at: call, shared: true, adds: true, told: true})
	case retention == library.KeptByReceiver, retention == library.KeptForGood:
		t.emit(Use{Kind: Stored, Node: call, Adds: true}, kept)
	}
}

func (t *tracker) goesParallel(subtest *ast.CallExpr) bool {
	return index.Some(index.All[ast.Expr](subtest), func(e ast.Expr) bool {
		return t.CallTo(e, "testing.T.Parallel") != nil
	})
}

// RetentionAt says what the tables know a call to keep of its arguments.
func (a *Analysis) RetentionAt(call *ast.CallExpr) library.Retention {
	callee := a.Callee(call)
	return index.Memo(a.Index, "retention", callee, func() library.Retention { return library.RetentionOf(callee) })
}
