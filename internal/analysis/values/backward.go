package values

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A backtracker lists the edges that lead back from a value.
type backtracker struct {
	*Analysis

	emit func(Edge)
	// frames makes equal stacks identical, so that values can be compared.
	frames map[calls.Frame]*calls.Frame
}

// with returns the value of e, with v's steps and frame.
func (v Value) with(e ast.Expr) Value { return Value{Expr: e, Steps: v.Steps, Frame: v.Frame} }

func (v Value) behind(step index.Step) Value {
	v.Steps = v.Steps.Prepend(step)
	return v
}

func (w *backtracker) origin(kind EdgeKind, v Value, at ast.Node) {
	w.emit(Edge{Kind: kind, From: v, At: at})
}

func (w *backtracker) untraced(v Value, at ast.Node, why string) {
	w.emit(Edge{Kind: Untraced, From: v, At: at, Why: why})
}

func (w *backtracker) part(from Value, at ast.Node) { w.emit(Edge{Kind: Part, From: from, At: at}) }

func (w *backtracker) sources(v Value) {
	_, isCall := v.Expr.(*ast.CallExpr)
	_, isParen := v.Expr.(*ast.ParenExpr)
	switch {
	case w.IsNil(v.Expr):
		w.origin(Zero, v, v.Expr)
		return
	case w.Constant(v.Expr) != nil:
		w.origin(Constant, v, v.Expr)
		return
	case v.Result > 0 && !isCall && !isParen: // the "ok" of a receive, a lookup or an assertion
		w.origin(Calculated, v, v.Expr)
		return
	}
	switch e := v.Expr.(type) {
	case *ast.ParenExpr:
		v.Expr = e.X
		w.part(v, e)
	case *ast.Ident:
		w.name(e, v)
	case *ast.SelectorExpr:
		w.selection(e, v)
	case *ast.CallExpr:
		w.call(e, v)
	case *ast.CompositeLit:
		w.literal(e, v)
	case *ast.FuncLit:
		w.origin(Made, v, e)
	case *ast.UnaryExpr:
		w.operation(e, v)
	case *ast.StarExpr:
		w.dereference(e, v)
	case *ast.IndexExpr:
		w.element(e, v)
	case *ast.IndexListExpr:
		w.part(v.with(e.X), e)
	case *ast.SliceExpr:
		w.part(v.with(e.X), e)
	case *ast.TypeAssertExpr:
		if w.part(v.with(e.X), e); index.IsBlank(w.AssignedTo(e, 1)) {
			w.origin(Zero, v, e)
		}
	case *ast.BinaryExpr:
		w.origin(Calculated, v, e)
	default:
		w.untraced(v, e, "this expression is not understood")
	}
}

func (w *backtracker) operation(e *ast.UnaryExpr, v Value) {
	switch {
	case e.Op == token.ARROW:
		w.part(v.with(e.X).behind(index.Element), e)
	case e.Op != token.AND:
		w.origin(Calculated, v, e)
	case v.Steps == "":
		w.origin(Made, v, e)
	default:
		w.part(v.with(e.X), e)
	}
}

func (w *backtracker) dereference(e *ast.StarExpr, v Value) {
	if v.Steps == "" {
		w.untraced(v, e, "it is read through a pointer")
	} else {
		w.part(v.with(e.X), e)
	}
}

func (w *backtracker) element(e *ast.IndexExpr, v Value) {
	if _, generic := w.TypeOf(e.X).(*types.Signature); generic {
		w.part(v.with(e.X), e)
		return
	}
	w.part(v.with(e.X).behind(index.Element), e)
	if found := w.AssignedTo(e, 1); isMap(w.TypeOf(e.X)) && (found == nil || index.IsBlank(found)) {
		w.origin(Zero, v, e)
	}
}

func (w *backtracker) name(id *ast.Ident, v Value) {
	switch obj := w.ObjectOf(id).(type) {
	case *types.Func:
		w.origin(Made, v, id)
	case *types.Var:
		if w.elementStores(obj, v); !index.IsLocal(obj) && !index.IsParameter(obj) {
			w.global(obj, v)
		} else if index.IsParameter(obj) && obj.Pos() == id.Pos() && v.At == nil {
			w.parameter(obj, v)
		} else {
			w.local(v.Place(), obj, v)
		}
	default:
		w.untraced(v, id, "the code has errors")
	}
}

// local lists what gives a local its value at a node.
func (w *backtracker) local(at ast.Node, variable *types.Var, v Value) {
	reaching, fromEntry := w.Reaching(variable, at)
	for _, each := range reaching {
		w.assignment(Assigned, each, variable, v)
	}
	switch {
	case !fromEntry:
	case index.IsParameter(variable):
		w.emit(Edge{Kind: Entered, From: v.with(w.Declaration(variable)), At: at})
	default:
		w.origin(Zero, v, at)
	}
}

func (w *backtracker) assignment(kind EdgeKind, each index.Assignment, variable *types.Var, v Value) {
	if each.Value != nil {
		from := v.with(each.Value)
		from.Result = each.Result
		w.emit(Edge{Kind: kind, From: from, At: each.Node})
		return
	}
	switch n := each.Node.(type) {
	case *ast.ValueSpec:
		w.origin(Zero, v, n)
	case *ast.RangeStmt:
		container := w.TypeOf(n.X)
		_, iterates := container.Underlying().(*types.Signature)
		switch isKey := w.VarOf(n.Key) == variable; {
		case iterates:
			w.untraced(v, n.X, "it comes from an iterator")
		case !isKey || isChannel(container):
			w.emit(Edge{Kind: kind, From: v.with(n.X).behind(index.Element), At: n})
		case isMap(container):
			w.emit(Edge{Kind: kind, From: v.with(n.X).behind(index.Key), At: n})
		default:
			w.origin(Calculated, v, n)
		}
	case *ast.UnaryExpr:
		// Stores to a field through the address are found by that field, unless a library makes them.
		if first, _ := v.Steps.Split(); !first.IsField() || !isAggregate(variable.Type()) || w.goesToLibrary(n) {
			w.untraced(v, n, "the address of "+variable.Name()+" is taken")
		}
	case *ast.SelectorExpr:
		w.untraced(v, n, n.Sel.Name+" may change "+variable.Name())
	default:
		w.origin(Calculated, v, n)
	}
}

func (w *backtracker) goesToLibrary(address ast.Expr) bool {
	return index.Memo(w.Index, "goes to a library", address, func() bool {
		for _, u := range w.UsesOf(address, Query{}) {
			if u.Escapes() && u.Steps == "" {
				return true
			}
		}
		return false
	})
}

// parameter lists what the callers pass.
func (w *backtracker) parameter(param *types.Var, v Value) {
	fn := w.Owner(param)
	if fn == nil {
		w.untraced(v, v.Expr, "the code has errors")
		return
	}
	for frame := v.Frame; frame != nil; frame = frame.Outer {
		if frame.Callee == fn {
			w.argument(frame.Call, fn, param, Value{Expr: v.Expr, Steps: v.Steps, Frame: frame.Outer})
			return
		}
	}
	v.Frame = nil
	// What a receiver holds is found by its fields, which is cheaper than by its callers, and
	// sees those out of sight too.
	if param == fn.Sig.Recv() && w.creations(v) {
		return
	}
	invocations := w.InvocationsOf(fn)
	for _, call := range invocations.Calls {
		w.argument(call, fn, param, v)
	}
	for _, handover := range invocations.Handovers {
		w.origin(Supplied, v, handover.Node)
	}
	seen := invocations.Seen
	if fn.Obj != nil && seen.Holds() {
		seen = w.NamedCallersKnown(fn)
	}
	if !seen.Holds() {
		w.emit(Edge{Kind: UnseenCaller, From: v, At: fn.Type, Why: seen.Why})
	}
}

func (w *backtracker) argument(call *ast.CallExpr, fn *index.Func, param *types.Var, v Value) {
	if arg, embedded := w.Passed(call, fn, param); arg != nil {
		w.emit(Edge{Kind: Passed, From: Value{Expr: arg, Steps: embedded + v.Steps, Frame: v.Frame}, At: call})
		return
	}
	i := fn.ParamIndex(param)
	first, rest := v.Steps.Split()
	switch spread := len(call.Args) == 1 && w.Argument(call, 0) == nil; {
	case i < 0, spread && fn.Sig.Variadic():
		w.untraced(v, call, "this call is not understood")
	case spread:
		w.emit(Edge{Kind: Passed, From: Value{Expr: call.Args[0], Result: i, Steps: v.Steps, Frame: v.Frame}, At: call})
	case first == index.Element:
		for ; w.Argument(call, i) != nil; i++ {
			w.emit(Edge{Kind: Passed, From: Value{Expr: w.Argument(call, i), Steps: rest, Frame: v.Frame}, At: call})
		}
	case w.Argument(call, i) == nil:
		w.origin(Zero, v, call)
	default:
		w.origin(Made, v, call)
	}
}

func (w *backtracker) call(call *ast.CallExpr, v Value) {
	switch callee := w.Info(call).Types[call.Fun]; {
	case callee.IsType() && len(call.Args) == 1:
		w.part(v.with(call.Args[0]), call)
	case callee.IsBuiltin():
		w.builtin(call, v)
	default:
		for _, fn := range w.Callees(call) {
			w.results(call, fn, v)
		}
		if !w.CalleesKnown(call).Holds() {
			w.origin(Foreign, v, call)
		}
	}
}

func (w *backtracker) builtin(call *ast.CallExpr, v Value) {
	switch first, rest := v.Steps.Split(); w.CalleeName(call) {
	case "new", "make":
		switch {
		case first == "":
			w.origin(Made, v, call)
		case len(call.Args) > 0 && !w.Info(call).Types[call.Args[0]].IsType():
			w.part(v.with(call.Args[0]), call)
		case !isMap(w.TypeOf(call)) && !isChannel(w.TypeOf(call)):
			w.origin(Zero, v, call)
		}
	case "append":
		for i, arg := range call.Args {
			switch {
			case i == 0 && (first != "" || len(call.Args) == 1 || call.Ellipsis.IsValid()),
				i > 0 && call.Ellipsis.IsValid() && first != "":
				w.part(v.with(arg), call)
			case i == 0:
				w.origin(Made, v, call)
			case first == index.Element:
				w.part(Value{Expr: arg, Steps: rest, Frame: v.Frame}, call)
			}
		}
	default:
		w.origin(Calculated, v, call)
	}
}

// results lists what a callee returns.
func (w *backtracker) results(call *ast.CallExpr, fn *index.Func, v Value) {
	if v.Frame.Depth() >= maxDepth || v.Result >= fn.Sig.Results().Len() {
		w.untraced(v, call, "it comes through too many calls")
		return
	}
	// In a recursive call the frames are forgotten, so that a parameter stands for what any caller passes.
	var frame *calls.Frame
	if key := (calls.Frame{Call: call, Callee: fn, Outer: v.Frame}); !v.Frame.Entered(fn) {
		if w.frames[key] == nil {
			w.frames[key] = &key
		}
		frame = w.frames[key]
	}
	result := fn.Sig.Results().At(v.Result)
	for stmt := range index.OwnIn[*ast.ReturnStmt](fn) {
		from := Value{Expr: w.ReturnedAt(fn, stmt, v.Result), Steps: v.Steps, Frame: frame}
		if len(stmt.Results) == 0 {
			w.namedResult(stmt, result, from)
			continue
		}
		if len(stmt.Results) < fn.Sig.Results().Len() {
			from.Result = v.Result
		}
		w.emit(Edge{Kind: Yielded, From: from, At: stmt})
	}
	for _, each := range w.Assignments(result) {
		if w.IsDeferred(each.Node) {
			w.assignment(Assigned, each, result, Value{Expr: v.Expr, Steps: v.Steps, Frame: frame})
		}
	}
}

// namedResult lists what a return with no values gives, as edges from that return.
func (w *backtracker) namedResult(stmt *ast.ReturnStmt, result *types.Var, v Value) {
	emit := w.emit
	defer func() { w.emit = emit }()
	w.emit = func(e Edge) {
		if e.Kind == Assigned {
			e.Kind = Yielded
		}
		if e.Kind == Yielded || e.Kind == Zero {
			e.At = stmt
		}
		emit(e)
	}
	w.local(stmt, result, v)
}

func (w *backtracker) literal(literal *ast.CompositeLit, v Value) {
	first, rest := v.Steps.Split()
	switch {
	case first == "":
		w.origin(Made, v, literal)
	case first.IsField():
		if field := first.Field(w.TypeOf(literal)); field == nil {
			return // a value of another type, behind an interface
		} else if value := w.ValueIn(literal, field); value != nil {
			w.part(Value{Expr: value, Steps: rest, Frame: v.Frame}, literal)
		} else {
			w.origin(Zero, v, literal)
		}
	default:
		for _, item := range literal.Elts {
			if pair, keyed := item.(*ast.KeyValueExpr); keyed && first == index.Key {
				item = pair.Key
			} else if keyed {
				item = pair.Value
			}
			w.part(Value{Expr: item, Steps: rest, Frame: v.Frame}, literal)
		}
	}
}
