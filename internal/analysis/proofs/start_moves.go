package proofs

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A startMove makes one move of a startProof's walk.
type startMove struct {
	*startProof

	fn   *index.Func
	now  progress
	seed seed
	// walked has the calls that it has gone into, or that run the object.
	walked map[*ast.CallExpr]bool
	// results are what the move returns.
	results []*shape
}

// move updates the state, and reports whether the path is possible.
func (e *startMove) move(m control.Move) bool {
	before := e.now.stage
	switch {
	case m.Taken.Expr != nil:
		return !slices.ContainsFunc(m.Taken.Parts(), func(c control.Condition) bool {
			x, isNil := e.a.NilTest(c)
			return x != nil && isNil && e.shapeAt(x) != nil
		})
	case m.Enter != nil:
		e.enter(m.Enter)
	case m.Exhausted != nil && m.Exhausted == e.now.loop:
		if !e.now.inPass {
			return false
		}
		e.leaveLoop()
	case m.Node != nil:
		e.node(m.Node)
	}
	if e.now.stage > beforeRun && before <= beforeRun {
		e.runs[e.fn.Node] = true
		if e.now.inPass && e.now.stage == afterRun && !e.a.FileOf(e.now.loop).Test {
			e.refuse(index.Refuted(m.Node, "%s has to wait its turn behind the other elements of %s", e.name,
				e.a.Brief(e.now.loop.X)))
		}
	}
	return true
}

func (e *startMove) enter(loop ast.Stmt) {
	for _, target := range index.AssignedBy(loop) {
		e.assign(target, nil)
	}
	switch {
	case e.now.loop == nil || loop != e.now.loop:
	case e.now.inPass:
		e.leaveLoop()
	default:
		e.now.inPass = true
		if value := e.now.loop.Value; value != nil {
			e.assign(value, e.now.element)
		}
	}
}

func (e *startMove) leaveLoop() { e.now.loop, e.now.element, e.now.inPass = nil, nil, false }

func (e *startMove) node(n ast.Node) {
	switch n := n.(type) {
	case *ast.AssignStmt:
		e.assignAll(n.Lhs, n.Rhs)
	case *ast.ValueSpec:
		e.assignAll(index.AssignedBy(n), n.Values)
	case *ast.ReturnStmt:
		e.results = e.values(n.Results, e.fn.Sig.Results().Len())
		if len(n.Results) == 0 {
			for i := range e.results {
				e.results[i] = e.now.holders.of(e.fn.Sig.Results().At(i))
			}
		}
	case *ast.GoStmt:
		if n != e.Goroutine.Stmt {
			e.concurrently(n, func() { e.value(n.Call) })
		} else if e.now.stage++; e.now.stage != beforeRun {
			e.refuse(index.Refuted(n, "it can be started more than once, or after %s", e.name))
		}
	case *ast.DeferStmt:
		before := e.now
		e.now.dry = true
		if e.value(n.Call); e.now.stage != before.stage {
			e.refuse(index.Undecided(n, "%s is deferred", e.name))
		}
		e.now = before
	case *ast.ExprStmt:
		e.value(n.X)
	case ast.Expr:
		if loop, ok := e.a.Parent(n).(*ast.RangeStmt); ok {
			e.ranges(loop, e.value(n))
		} else {
			e.value(n)
		}
	default:
		e.operands(n)
	}
}

// concurrently evaluates code that runs in another goroutine, or later.
func (e *startMove) concurrently(at ast.Node, evaluate func()) {
	before := e.now
	// Whatever does not lead to Run holds up nobody here, and is a use of the object beside it.
	e.now.dry = true
	evaluate()
	leadsToRun := e.now.stage != before.stage
	if e.now = before; !leadsToRun {
		return
	}
	evaluate()
	if e.note(&e.concurrent, at); e.now.stage == afterRun {
		e.now.stage = inRun
	}
}

// ranges prepares for a loop over a value. Every element gets its pass only if the loop is not left early.
func (e *startMove) ranges(loop *ast.RangeStmt, s *shape) {
	if s == nil {
		return
	}
	leftEarly := slices.ContainsFunc(e.a.WaysOut(loop, loop), func(way ast.Stmt) bool {
		_, returns := way.(*ast.ReturnStmt)
		return !returns || !e.a.GivesUp(way)
	})
	if s.step != index.Element || e.now.loop != nil || leftEarly {
		e.lose(loop.X, s)
		return
	}
	e.now.loop, e.now.element = loop, s.inner
}

func (e *startMove) assignAll(targets, values []ast.Expr) {
	for i, s := range e.values(values, len(targets)) {
		e.assign(targets[i], s)
	}
}

// values evaluates a list of expressions that gives n values.
func (e *startMove) values(list []ast.Expr, n int) []*shape {
	shapes := make([]*shape, n)
	for i, each := range list {
		if call, ok := ast.Unparen(each).(*ast.CallExpr); ok && len(list) < n {
			s, result := e.call(call)
			shapes[min(result, n-1)] = s
		} else {
			shapes[i] = e.value(each)
		}
	}
	return shapes
}

// assign puts a value, which may have no shape, in a place.
func (e *startMove) assign(place ast.Expr, s *shape) {
	switch place := index.Unaddress(place).(type) {
	case *ast.Ident:
		v := e.a.LocalOf(place)
		if index.IsBlank(place) {
			return
		}
		if v == nil || e.a.Owner(v) != e.fn && s != nil {
			e.lose(place, s)
		} else if with, fits := e.now.holders.with(v, s); fits {
			e.now.holders = with
		} else {
			e.lose(place, s)
		}
	case *ast.SelectorExpr:
		fields, old := e.a.FieldsOf(place), e.shapeAt(place.X)
		switch {
		case len(fields) == 0, old != nil && old.field(fields...) == nil:
			e.lose(place, s)
			return
		case old == nil && s == nil:
			return
		}
		for i, field := range slices.Backward(fields) {
			holder := e.a.TypeOf(place.X)
			if i > 0 {
				holder = fields[i-1].Type()
			}
			s = e.wrap(place, holder, index.FieldStep(field.Name()), s)
		}
		e.assign(place.X, s)
	case *ast.IndexExpr:
		// The element that is replaced may be the object's.
		if old := e.shapeAt(place.X); old != nil {
			e.lose(place, old)
			e.assign(place.X, nil)
		}
		e.lose(place, s)
	default:
		e.lose(place, s)
	}
}

// shapeAt returns the shape of a variable or a field of one, and evaluates nothing.
func (e *startMove) shapeAt(x ast.Expr) *shape {
	switch x := index.Unaddress(x).(type) {
	case *ast.Ident:
		if v := e.a.LocalOf(x); v != nil {
			return e.now.holders.of(v)
		}
	case *ast.SelectorExpr:
		if fields := e.a.FieldsOf(x); e.a.VarOf(x) != nil && len(fields) > 0 {
			return e.shapeAt(x.X).field(fields...)
		}
	}
	return nil
}

// value evaluates an expression, and returns how that surely holds the object, or nil.
func (e *startMove) value(x ast.Expr) *shape {
	if x == e.seed.at && !isCall(x) {
		e.operands(x)
		return e.seed.shape
	}
	switch x := x.(type) {
	case *ast.Ident:
		return e.shapeAt(x)
	case *ast.ParenExpr:
		return e.value(x.X)
	case *ast.TypeAssertExpr:
		if x.Type != nil && e.a.AssignedTo(x, 1) == nil {
			return e.value(x.X)
		}
	case *ast.UnaryExpr:
		if x.Op == token.AND {
			return e.value(x.X)
		}
	case *ast.StarExpr:
		s := e.value(x.X)
		if s == e.object {
			e.refuse(index.Undecided(x, "the object is copied"))
		}
		return s
	case *ast.BinaryExpr:
		e.value(x.X)
		before := e.now.stage
		if e.value(x.Y); e.now.stage != before && (x.Op == token.LAND || x.Op == token.LOR) {
			e.goesWithoutRun(x)
		}
		return nil
	case *ast.SelectorExpr:
		return e.selected(x)
	case *ast.IndexExpr:
		if loop := e.now.loop; e.now.inPass && e.a.Same(x.X, loop.X) && loop.Key != nil && e.a.Same(x.Index, loop.Key) {
			return e.now.element
		}
	case *ast.CompositeLit:
		return e.composite(x)
	case *ast.FuncLit:
		return e.closure(e.a.FuncAt(x))
	case *ast.CallExpr:
		s, _ := e.call(x)
		return s
	}
	e.operands(x)
	return nil
}

// operands evaluates the expressions directly under a node that the walk cannot see through.
func (e *startMove) operands(n ast.Node) {
	ast.Inspect(n, func(child ast.Node) bool {
		operand, isExpr := child.(ast.Expr)
		if _, isPair := child.(*ast.KeyValueExpr); child == n || !isExpr || isPair {
			return true
		}
		e.lose(operand, e.value(operand))
		return false
	})
}

func (e *startMove) selected(selector *ast.SelectorExpr) *shape {
	if e.a.Selection(selector) == nil {
		return nil
	}
	s := e.value(selector.X)
	if s == nil {
		return nil
	}
	if e.a.VarOf(selector) != nil {
		if s == e.object {
			e.uses(selector)
		}
		return s.field(e.a.FieldsOf(selector)...)
	}
	method, receiver := s.method(selector.Sel.Name)
	switch body := e.a.Source(method); {
	case receiver == nil:
		e.uses(selector)
	case body == nil:
		e.lose(selector, receiver)
	case body == e.Run || e.wouldRun(body, holders{{body.Sig.Recv(), receiver}}):
		return e.intern(shape{fn: body, inner: receiver, reference: selector, depth: receiver.depth + 1})
	default:
		e.note(&e.matters, selector)
	}
	return nil
}

// uses records that the object is used for something besides being built or run.
func (e *startMove) uses(at ast.Node) {
	if e.fn != e.a.FuncOf(e.Creation) && e.now.stage != beforeGo {
		e.note(&e.matters, at)
	}
}

func (e *startMove) composite(literal *ast.CompositeLit) (s *shape) {
	t := e.a.TypeOf(literal)
	_, isMap := t.Underlying().(*types.Map)
	for _, element := range literal.Elts {
		field, value := e.a.FieldSet(literal, element)
		step := index.Element
		if pair, keyed := element.(*ast.KeyValueExpr); field != nil {
			step = index.FieldStep(field.Name())
		} else if value = element; keyed {
			value = pair.Value
			e.lose(pair.Key, e.value(pair.Key))
		}
		switch inner := e.value(value); {
		case inner == nil:
		case inner.fn != nil && library.IsLeaderCallback(field):
			e.register(value, inner)
			e.note(&e.leaderOnly, value)
		case s != nil && (inner.canRun() || s.canRun() || inner == s.inner && step == index.Element):
			e.refuse(index.Undecided(value, "%s may be called more than once", e.name))
		case s != nil, isMap:
			e.lose(value, inner)
		default:
			s = e.wrap(value, t, step, inner)
		}
	}
	return s
}

// closure returns the shape of a function literal, if it may call Run. Any other that has the
// object uses it at some time.
func (e *startMove) closure(fn *index.Func) *shape {
	var captured holders
	depth := 0
	for _, each := range e.now.holders {
		if each.v != nil && fn != nil && e.a.Mentions(fn.Node, each.v) {
			captured, _ = captured.with(each.v, each.shape)
			depth = max(depth, each.shape.depth+1)
		}
	}
	if depth > 0 && depth < maxShapeDepth && e.wouldRun(fn, captured) {
		for _, each := range captured {
			if each.v != nil && slices.ContainsFunc(e.a.Assignments(each.v), func(later index.Assignment) bool {
				return later.Value != nil && !index.DeclaredIn(each.v, later.Node) && e.a.CanFollow(fn.Node, later.Node)
			}) {
				e.refuse(index.Undecided(fn.Node, "%s may have changed by the time that the function literal runs",
					each.v.Name()))
			}
		}
		return e.intern(shape{fn: fn, captured: captured, depth: depth})
	}
	if depth > 0 {
		e.note(&e.matters, fn.Node)
	}
	// A test's closure is a subtest, or a condition that it waits for.
	if fn != nil && e.a.FileOf(fn.Node).Test && e.now.stage == beforeRun && !e.now.dry && depth > 0 {
		e.invoke(fn, progress{stage: beforeRun, holders: captured})
	}
	return nil
}

// handback says what the function hands back at the return that has just been made.
func (e *startMove) handback(entry progress) handback {
	out := handback{stage: e.now.stage}
	for i, s := range e.results {
		if s != nil && out.shape == nil {
			out.shape, out.result = s, i
		} else {
			e.lose(e.fn.Type, s)
		}
	}
	for _, each := range e.now.holders {
		v := each.v
		if v == nil || !index.IsParameter(v) || e.a.Owner(v) != e.fn || !index.IsPointer(v.Type()) || !e.a.IsFixed(v) ||
			entry.holders.of(v) == each.shape {
			continue
		}
		if out.shape == nil {
			out.shape, out.into = each.shape, v
		} else {
			e.lose(e.fn.Type, each.shape)
		}
	}
	return out
}
