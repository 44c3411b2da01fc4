package resources

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// use follows one mention of a variable that holds the reference, and the closures that this puts it in.
func (t *tracker) use(id *ast.Ident, v *types.Var, f flowing) {
	if field, ok := t.g.Parent(id).(*ast.SelectorExpr); ok && !f.route.arrived() {
		if selection := t.g.Info(id).Selections[field]; selection != nil && selection.Kind() == types.FieldVal {
			if _, _, touches := f.route.through(selection.Recv(), selection.Index()); !touches {
				return
			}
		}
	}
	t.follow(id, f)
	for parent := range t.g.Ancestors(id) {
		if parent == t.scope || index.DeclaredIn(v, parent) {
			break
		}
		if literal, ok := parent.(*ast.FuncLit); ok {
			if t.first == nil {
				t.first = id
			}
			t.follow(literal, f.via(id, "a closure captures "+v.Name()).at(opaque))
		}
	}
}

// follow goes on from an expression whose value holds the reference, to what is done with that value.
func (t *tracker) follow(e ast.Expr, f flowing) {
	if !t.fresh(e, f.route) || t.observe(e, f) {
		return
	}
	switch parent := t.g.Parent(e).(type) {
	case *ast.ParenExpr:
		t.follow(parent, f)
	case *ast.UnaryExpr:
		if parent.Op == token.AND {
			t.follow(parent, t.take(parent, f, f.route.behind(pointee), t.g.Text(parent)+" points into the loop variable"))
		}
	case *ast.StarExpr:
		t.project(parent, f, pointee)
	case *ast.SelectorExpr:
		t.selected(parent, f)
	case *ast.IndexExpr:
		t.indexed(parent, e, f)
	case *ast.SliceExpr:
		if parent.X == e {
			t.sliced(parent, f)
		}
	case *ast.IncDecStmt:
		t.assigned(parent, f)
	case *ast.AssignStmt:
		if slices.Contains(parent.Lhs, e) {
			t.assigned(parent, f)
		} else if f.route != variable {
			t.yielded(e, 0, f)
		}
	case *ast.RangeStmt:
		t.ranged(parent, e, f)
	default:
		// Any other use of the variable's own memory copies it.
		if f.route != variable {
			t.handed(parent, e, f)
		}
	}
}

func (t *tracker) project(e ast.Expr, f flowing, s step) {
	if rest, ok := f.route.after(s); ok {
		t.follow(e, f.at(rest))
	}
}

func (t *tracker) assigned(stmt ast.Stmt, f flowing) {
	if f.route == variable && t.change == nil {
		t.change = stmt
	}
}

func (t *tracker) selected(selector *ast.SelectorExpr, f flowing) {
	selection := t.g.Info(selector).Selections[selector]
	if selection == nil {
		return
	}
	if selection.Kind() == types.FieldVal {
		if r, _, ok := f.route.through(selection.Recv(), selection.Index()); ok {
			t.follow(selector, f.at(r))
		}
		return
	}
	r, held, ok := f.route.through(selection.Recv(), selection.Index()[:len(selection.Index())-1])
	switch wantsPointer := index.IsPointer(selection.Obj().(*types.Func).Signature().Recv().Type()); {
	case !ok:
		return
	case wantsPointer && !index.IsPointer(held):
		text := fmt.Sprintf("%s has a pointer receiver, so it gets the address of %s", selector.Sel.Name, t.g.Text(selector.X))
		f = t.take(selector, f, r.behind(pointee), text)
	case !wantsPointer && index.IsPointer(held):
		r, ok = r.after(pointee)
		f = f.at(r)
	default:
		f = f.at(r)
	}
	if !ok || f.route == variable {
		return
	}
	if call := t.g.CallOf(selector); call != nil {
		t.passed(call, receiver, f)
	} else {
		t.follow(selector, f.at(opaque))
	}
}

func (t *tracker) indexed(index *ast.IndexExpr, e ast.Expr, f flowing) {
	if index.X != e {
		if assign, ok := t.g.Parent(index).(*ast.AssignStmt); ok && f.route != variable && slices.Contains(assign.Lhs, ast.Expr(index)) {
			t.store(index.X, assign, store{flowing: f.at(f.route.behind(key)), piles: true, derefs: 1})
		}
		return
	}
	if r, ok := f.route.element(t.g.TypeOf(e)); ok {
		t.follow(index, f.at(r))
	}
}

func (t *tracker) sliced(slice *ast.SliceExpr, f flowing) {
	if r, ok := f.route.element(t.g.TypeOf(slice.X)); ok {
		t.follow(slice, t.take(slice, f, r.behind(element), t.g.Text(slice)+" points into the loop variable"))
	}
}

func (t *tracker) ranged(loop *ast.RangeStmt, e ast.Expr, f flowing) {
	if loop.X != e {
		t.assigned(loop, f)
		return
	}
	if r, ok := f.route.element(t.g.TypeOf(e)); ok && r != variable && loop.Value != nil {
		t.store(loop.Value, e, store{flowing: f.at(r)})
	}
	if r, ok := f.route.after(key); ok && loop.Key != nil {
		t.store(loop.Key, e, store{flowing: f.at(r)})
	}
}

// handed follows a value into the statement or expression that takes it whole.
func (t *tracker) handed(parent ast.Node, e ast.Expr, f flowing) {
	switch parent := parent.(type) {
	case *ast.TypeAssertExpr:
		t.asserted(parent, f)
	case *ast.KeyValueExpr:
		t.composed(t.g.Parent(parent).(*ast.CompositeLit), parent, parent.Key == e, f)
	case *ast.CompositeLit:
		t.composed(parent, e, false, f)
	case *ast.CallExpr:
		if parent.Fun == e {
			t.detached(parent, f)
		} else {
			t.argument(parent, slices.Index(parent.Args, e), f)
		}
	case *ast.SendStmt:
		if parent.Value == e {
			t.recordOwner(parent, f.route, kept)
			t.escapes(parent, escape{"is sent on a channel", f.via(parent, "it is sent on "+t.g.Text(parent.Chan)).trail, true})
		}
	case *ast.ValueSpec, *ast.ReturnStmt:
		t.yielded(e, 0, f)
	}
}

func (t *tracker) asserted(assertion *ast.TypeAssertExpr, f flowing) {
	if assertion.Type != nil {
		t.follow(assertion, f)
		return
	}
	for _, clause := range index.Enclosing[*ast.TypeSwitchStmt](t.g.Index, assertion).Body.List {
		if v, ok := t.g.Info(clause).Implicits[clause].(*types.Var); ok {
			t.hold(v, assertion, f, false)
		}
	}
}

func (t *tracker) composed(literal *ast.CompositeLit, item ast.Expr, asKey bool, f flowing) {
	built := t.g.TypeOf(literal)
	r := f.route.behind(element)
	if fields, ok := index.Deref(built).Underlying().(*types.Struct); ok {
		if pair, keyed := item.(*ast.KeyValueExpr); keyed {
			r = f.route.behind(fieldStep(t.g.Spelling(pair.Key)))
		} else if i := slices.Index(literal.Elts, item); i < fields.NumFields() {
			r = f.route.behind(fieldStep(fields.Field(i).Name()))
		}
	} else if asKey {
		r = f.route.behind(key)
	}
	if index.IsPointer(built) { // an element of []*T{{…}}
		r = r.behind(pointee)
	}
	t.follow(literal, f.at(r))
}

// yielded follows the i'th value of e to where an assignment or return puts it.
func (t *tracker) yielded(e ast.Expr, i int, f flowing) {
	if target := t.g.AssignedTo(e, i); target != nil {
		t.store(target, t.g.Parent(e), store{flowing: f, piles: t.appendsTo(target, e)})
	} else if stmt, ok := t.g.Parent(e).(*ast.ReturnStmt); ok {
		t.record(stmt, returned)
		t.returned(t.g.FuncOf(stmt), slices.Index(stmt.Results, e)+i, f)
	}
}

func (t *tracker) returned(from *index.Func, i int, f flowing) {
	switch {
	case from == nil:
	case from != t.fn:
		for _, call := range t.g.Callers(from).Calls {
			t.resulted(call, i, f)
		}
	case t.loop != nil:
		t.excuse("returning it leaves the loop")
	case !slices.ContainsFunc(t.results, func(r result) bool { return r.index == i && r.route == f.route }):
		t.results = append(t.results, result{i, f})
	}
}

// resulted follows the i'th result of a call.
func (t *tracker) resulted(call *ast.CallExpr, i int, f flowing) {
	if len(t.g.Results(call)) == 1 {
		t.follow(call, f)
	} else {
		t.yielded(call, i, f)
	}
}
