package values

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// mention follows one use of a variable that holds the value, and the closures that this puts it in.
func (t *tracker) mention(id *ast.Ident, v *types.Var, f flow) {
	e := t.Whole(id)
	if selector, ok := t.Parent(e).(*ast.SelectorExpr); ok && f.steps != "" && t.VarOf(selector) != nil {
		if _, touches := f.after(index.StepsOf(t.FieldsOf(selector)...)); !touches {
			return
		}
	}
	if !f.inPlace && t.IsTarget(e) {
		return
	}
	t.follow(e, f)
	for fn := t.FuncOf(id); index.IsLocal(v) && fn != nil && fn.Decl == nil; fn = t.FuncOf(fn.Node) {
		if index.DeclaredIn(v, fn.Node) || fn.Node == f.in.scope || !f.in.owns(fn.Node) {
			break
		}
		t.capture(fn.Node.(*ast.FuncLit), e, f.via(id, "a closure captures "+v.Name()))
	}
}

func (t *tracker) capture(closure, captured ast.Expr, f flow) {
	if inside := f.at("").behind(index.Inside); !t.seen[sighting{node: closure, steps: inside.steps, in: f.in}] {
		t.emit(Use{Kind: Captured, Node: closure, Value: captured}, f)
		t.follow(closure, inside)
	}
}

// follow goes on from an expression that holds the value, to what is done with that expression.
func (t *tracker) follow(e ast.Expr, f flow) {
	if !t.fresh(e, nil, f) {
		return
	}
	if t.query.Through != nil && !t.query.Through(Use{Value: e, Steps: f.steps, Frame: f.in.frame}) {
		return
	}
	switch parent := t.Parent(e).(type) {
	case *ast.ParenExpr:
		t.follow(parent, f)
	case *ast.UnaryExpr:
		t.unary(parent, f)
	case *ast.StarExpr:
		t.dereferenced(parent, f)
	case *ast.SelectorExpr:
		t.selected(parent, f)
	case *ast.IndexExpr:
		t.indexed(parent, e, f)
	case *ast.SliceExpr:
		t.sliced(parent, e, f)
	default:
		if t.IsTarget(e) {
			t.assigned(parent, e, f)
		} else if !f.inPlace {
			t.handed(parent, e, f)
		}
	}
}

// use records something that is done to the followed value itself.
func (t *tracker) use(kind UseKind, n ast.Node, e ast.Expr, f flow) (also bool) {
	if f.steps != "" || f.inPlace {
		return false
	}
	u := t.emit(Use{Kind: kind, Node: n, Value: e}, f)
	return (kind == Method || kind == Selected) && t.query.Also != nil && t.query.Also(u)
}

func (t *tracker) assigned(stmt ast.Node, e ast.Expr, f flow) {
	if f.inPlace {
		t.emit(Use{Kind: Overwritten, Node: stmt, Value: e}, f)
	}
}

// refersToVariable reports whether f is the followed variable's memory, or a reference to that.
func (t *tracker) refersToVariable(f flow) bool { return t.address && f.steps == "" }

// addressOf returns f for a pointer to its expression.
func (t *tracker) addressOf(n ast.Node, f flow, text string) flow {
	switch {
	case f.inPlace && f.trail == nil:
		return f.via(n, text).at("")
	case !f.inPlace && t.refersToVariable(f):
		return f.behind(index.Pointee)
	}
	return f.at(f.steps)
}

// part returns f for a field or element of its expression, which has type holder, where that is the variable's memory.
func (t *tracker) part(f flow, holder types.Type) (flow, bool) {
	wasInPlace := f.inPlace
	f.inPlace = true
	return f, wasInPlace == isAggregate(holder)
}

func (t *tracker) unary(operation *ast.UnaryExpr, f flow) {
	switch operation.Op {
	case token.AND:
		t.follow(operation, t.addressOf(operation, f, t.Text(operation)+" points into the variable"))
	case token.ARROW:
		t.use(Received, operation, operation.X, f)
		if element, ok := f.afterStep(index.Element); ok {
			t.resulted(operation, 0, element)
		}
	default:
		t.use(Computed, operation, operation.X, f)
	}
}

func (t *tracker) dereferenced(star *ast.StarExpr, f flow) {
	t.use(Indexed, star, star.X, f)
	switch first, rest := f.steps.Split(); {
	case f.inPlace:
	case t.refersToVariable(f):
		f.inPlace = true
		t.follow(star, f)
	case first == index.Pointee:
		t.follow(star, f.at(rest))
	default:
		t.follow(star, f)
	}
}

func (t *tracker) selected(selector *ast.SelectorExpr, f flow) {
	selection := t.Selection(selector)
	if selection == nil {
		t.giveUp(selector, f, "the code has errors")
		return
	}
	fields, holder := t.FieldsOf(selector), selection.Recv()
	var ok bool
	switch {
	case t.refersToVariable(f):
		for _, field := range fields {
			if f, ok = t.part(f, holder); !ok {
				return
			}
			holder = field.Type()
		}
	case f.steps != "":
		if f, ok = f.after(index.StepsOf(fields...)); !ok {
			return
		}
	case selection.Kind() == types.FieldVal:
		if !t.use(Selected, selector, selector.X, f) {
			return
		}
	case len(fields) > 0:
		// The method of an embedded field gets that field, not the value.
		if t.use(Method, selector, selector.X, f) && t.CallOf(selector) != nil {
			t.resulted(t.CallOf(selector), 0, f)
		} else if t.CallOf(selector) == nil {
			t.capture(selector, selector.X, f)
		}
		return
	}
	if selection.Kind() == types.FieldVal {
		t.follow(selector, f)
	} else {
		t.methodOf(selector, holder, f)
	}
}

// methodOf follows the receiver of a method, which has type holder where a variable's address is followed.
func (t *tracker) methodOf(selector *ast.SelectorExpr, holder types.Type, f flow) {
	method := t.ObjectOf(selector).(*types.Func)
	if t.refersToVariable(f) && !types.IsInterface(holder) {
		if !index.IsPointer(method.Signature().Recv().Type()) || f.inPlace && index.IsPointer(holder) {
			return
		}
		if f.inPlace {
			text := fmt.Sprintf("%s has a pointer receiver, so it gets the address of %s",
				method.Name(), t.Text(selector.X))
			f = t.addressOf(selector, f, text)
		}
	}
	if f.inPlace {
		return
	}
	call, also := t.CallOf(selector), t.use(Method, selector, selector.X, f)
	if call == nil {
		t.capture(selector, selector.X, f)
		if body := t.Source(method); body != nil && t.query.Everywhere {
			t.enterBound(selector, body, f)
		}
		return
	}
	if t.passed(call, receiver, selector.X, f); also {
		t.resulted(call, 0, f)
	}
}

func (t *tracker) indexed(access *ast.IndexExpr, e ast.Expr, f flow) {
	if access.X != e {
		if f.inPlace {
			return
		}
		if t.use(Computed, access, e, f); t.IsTarget(access) && isMap(t.TypeOf(access.X)) {
			t.store(access.X, store{flow: f.behind(index.Key), at: t.Parent(access), shared: true, adds: true})
		}
		return
	}
	if _, generic := t.TypeOf(e).(*types.Signature); generic {
		t.follow(access, f)
		return
	}
	t.use(Indexed, access, e, f)
	if element, ok := t.elementOf(e, f); ok {
		t.resulted(access, 0, element)
	}
}

// elementOf returns f for an element of e.
func (t *tracker) elementOf(e ast.Expr, f flow) (flow, bool) {
	if t.refersToVariable(f) {
		return t.part(f, t.TypeOf(e))
	}
	return f.afterStep(index.Element)
}

func (t *tracker) sliced(slice *ast.SliceExpr, e ast.Expr, f flow) {
	switch {
	case slice.X != e:
		t.use(Computed, slice, e, f)
	case !f.inPlace:
		t.use(Indexed, slice, e, f)
		t.follow(slice, f)
	case index.IsArray(t.TypeOf(e)):
		t.follow(slice, t.addressOf(slice, f, t.Text(slice)+" points into the variable"))
	}
}

// handed follows the value into the statement or expression that takes its expression whole.
func (t *tracker) handed(parent ast.Node, e ast.Expr, f flow) {
	switch parent := parent.(type) {
	case *ast.TypeAssertExpr:
		t.asserted(parent, f)
	case *ast.KeyValueExpr:
		t.composed(t.Parent(parent).(*ast.CompositeLit), parent, parent.Key == e, f)
	case *ast.CompositeLit:
		t.composed(parent, e, false, f)
	case *ast.CallExpr:
		t.operandOfCall(parent, e, f)
	case *ast.SendStmt:
		t.sent(parent, e, f)
	case *ast.RangeStmt:
		t.ranged(parent, f)
	case *ast.AssignStmt:
		if parent.Tok != token.ASSIGN && parent.Tok != token.DEFINE {
			t.use(Computed, parent, e, f)
		} else {
			t.yielded(e, 0, f)
		}
	case *ast.ValueSpec, *ast.ReturnStmt:
		t.yielded(e, 0, f)
	case *ast.BinaryExpr:
		if parent.Op == token.EQL || parent.Op == token.NEQ {
			t.emit(Use{Kind: Compared, Node: parent, Value: e}, f)
		} else {
			t.use(Computed, parent, e, f)
		}
	case *ast.SwitchStmt, *ast.CaseClause:
		t.emit(Use{Kind: Compared, Node: parent, Value: e}, f)
	case *ast.IfStmt, *ast.ForStmt:
		t.use(Computed, parent, e, f)
	case *ast.ExprStmt, *ast.GoStmt, *ast.DeferStmt: // a result that is dropped
	default:
		t.giveUp(e, f, "this use of it is not understood")
	}
}

func (t *tracker) sent(send *ast.SendStmt, e ast.Expr, f flow) {
	if send.Chan == e {
		t.use(SentOn, send, e, f)
		return
	}
	f = f.via(send, "it is sent on "+t.Text(send.Chan))
	if t.emit(Use{Kind: Sent, Node: send, Value: e}, f); t.query.Everywhere {
		t.store(send.Chan, store{flow: f.behind(index.Element), at: send, shared: true, adds: true, told: true})
	}
}

func (t *tracker) ranged(loop *ast.RangeStmt, f flow) {
	t.use(Ranged, loop, loop.X, f)
	elements := loop.Value
	if isChannel(t.TypeOf(loop.X)) {
		elements = loop.Key
	} else if key, ok := f.afterStep(index.Key); ok && loop.Key != nil {
		t.store(loop.Key, store{flow: key, at: loop})
	}
	if element, ok := f.afterStep(index.Element); ok && elements != nil {
		t.store(elements, store{flow: element, at: loop})
	}
}

func (t *tracker) asserted(assertion *ast.TypeAssertExpr, f flow) {
	if assertion.Type != nil {
		t.resulted(assertion, 0, f)
		return
	}
	for _, clause := range index.Enclosing[*ast.TypeSwitchStmt](t.Index, assertion).Body.List {
		if v, ok := t.Info(clause).Implicits[clause].(*types.Var); ok {
			t.hold(v, nil, f)
		}
	}
}

func (t *tracker) composed(literal *ast.CompositeLit, item ast.Expr, asKey bool, f flow) {
	switch field, _ := t.FieldSet(literal, item); {
	case field != nil:
		if !t.storeInField(field, nil, item, f) {
			t.follow(literal, f.behind(index.FieldStep(field.Name())))
		}
	case asKey:
		t.follow(literal, f.behind(index.Key))
	default:
		t.follow(literal, f.behind(index.Element))
	}
}

// resulted follows the i'th value of an expression that may have several.
func (t *tracker) resulted(e ast.Expr, i int, f flow) {
	results, several := t.TypeOf(e).(*types.Tuple)
	if !several {
		t.follow(e, f)
		return
	}
	// Functions that return each other's results pass no variable on the way round.
	if i >= results.Len() || !t.fresh(e, results.At(i), f) {
		return
	}
	for paren, ok := t.Parent(e).(*ast.ParenExpr); ok; paren, ok = t.Parent(e).(*ast.ParenExpr) {
		e = paren
	}
	if call, ok := t.Parent(e).(*ast.CallExpr); ok {
		t.passed(call, i, e, f)
	} else if !f.inPlace {
		t.yielded(e, i, f)
	}
}

// yielded follows the i'th value of e to where an assignment or return puts it.
func (t *tracker) yielded(e ast.Expr, i int, f flow) {
	if target := t.AssignedTo(e, i); target != nil {
		t.store(target, store{flow: f, at: t.Parent(e), adds: t.isBuiltOn(e, target)})
	} else if stmt, ok := t.Parent(e).(*ast.ReturnStmt); ok {
		t.returned(stmt, e, t.FuncOf(stmt), slices.Index(stmt.Results, e)+i, f)
	}
}

// isBuiltOn reports whether value is made of what target held before, as in x = append(x, …).
func (t *tracker) isBuiltOn(value, target ast.Expr) bool {
	call, ok := ast.Unparen(value).(*ast.CallExpr)
	return ok && t.PathOf(target).Root != nil &&
		index.Some(index.All[ast.Expr](call), func(e ast.Expr) bool { return t.PathOf(e) == t.PathOf(target) })
}

// returned follows the i'th result of a function to its callers. e is nil for a named result.
func (t *tracker) returned(at ast.Node, e ast.Expr, from *index.Func, i int, f flow) {
	act := f.in
	switch {
	case from != act.fn && act.scope != nil:
		// A literal hands it to whoever calls that.
		for _, call := range t.Callers(from).Calls {
			t.resulted(call, i, f)
		}
		if values := t.Callers(from).Values; len(values) > 0 {
			t.giveUp(at, f, "a function value returns it")
		}
	case act.bound != nil:
		t.giveUp(act.bound, f, "a method value returns it")
	case act.frame != nil:
		t.leave(act, exit{result: i, flow: f})
	default:
		if t.emit(Use{Kind: Returned, Node: at, Value: e, Result: i}, f); t.query.Everywhere {
			t.returnEverywhere(at, from, i, f)
		}
	}
}

func (t *tracker) returnEverywhere(at ast.Node, from *index.Func, i int, f flow) {
	f.in = t.remote
	calls := t.Callers(from).Calls
	if from.Obj != nil {
		calls = slices.Concat(calls, t.InterfaceCalls(from))
	}
	for _, call := range calls {
		t.pending = append(t.pending, func() { t.resulted(call, i, f.via(call, t.CalleeText(call)+" returns it")) })
	}
	if known := t.CallersKnown(from); !known.Holds() {
		t.emit(Use{Kind: Exposed, Node: at, Result: i, Why: "it is returned, and " + known.Why}, f)
	}
}
