package flow

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// A store puts the reference at the end of a route from a variable.
type store struct {
	flowing

	target *types.Var
	// derefs counts the pointers, slices and maps on the way; with any, others may see the store.
	derefs int
	// piles says that the store adds to those of earlier iterations, and does not replace them.
	piles bool
	// told says that the trail already ends with the store.
	told bool
}

// inFields restates a store into a chain of fields as one into the value of type t that has them.
func (s store) inFields(t types.Type, indexes []int) store {
	if len(indexes) == 0 {
		return s
	}
	field := deref(t).Underlying().(*types.Struct).Field(indexes[0])
	s = s.inFields(field.Type(), indexes[1:])
	if s.route = s.route.behind(fieldStep(field.Name())); isPointer(t) {
		s.route, s.derefs = s.route.behind(pointee), s.derefs+1
	}
	return s
}

// store follows the reference into the memory that place names.
func (t *tracker) store(place ast.Expr, at ast.Node, s store) {
	for e := place; ; {
		switch inner := ast.Unparen(e).(type) {
		case *ast.Ident:
			if v := t.g.VarOf(inner); v != nil && v.Name() != "_" {
				t.storeIn(v, place, at, s)
			}
			return
		case *ast.SelectorExpr:
			e = inner.Sel
			if selection := t.g.Info(inner).Selections[inner]; selection != nil {
				if selection.Kind() != types.FieldVal {
					return
				}
				e, s = inner.X, s.inFields(selection.Recv(), selection.Index())
			}
		case *ast.IndexExpr:
			e, s = inner.X, s.inElement(t.g.TypeOf(inner.X))
		case *ast.StarExpr:
			e, s.route, s.derefs = inner.X, s.route.behind(pointee), s.derefs+1
		case *ast.UnaryExpr:
			if inner.Op != token.AND {
				t.recordOwner(at, s.route, lent)
				return
			}
			if rest, ok := s.route.after(pointee); ok {
				s.route = rest
			}
			e, s.derefs = inner.X, s.derefs-1
		case *ast.SliceExpr:
			e = inner.X
		case *ast.TypeAssertExpr:
			e = inner.X
		case *ast.CallExpr:
			if !t.g.IsNew(inner) {
				t.recordOwner(at, s.route, lent)
			}
			return
		default:
			return
		}
	}
}

func (s store) inElement(container types.Type) store {
	s.route, s.piles = s.route.behind(element), true
	if isPointer(container) {
		s.route = s.route.behind(pointee)
	}
	if !isArray(container) {
		s.derefs++
	}
	return s
}

// storeIn follows the reference into v. place, if not nil, is the part of v that is assigned.
func (t *tracker) storeIn(v *types.Var, place ast.Expr, at ast.Node, s store) {
	if s.route.tooLong() {
		return
	}
	shared := s.derefs > 0
	if IsLocal(v) {
		t.hold(v, at, s.flowing, shared)
	}
	name := v.Name()
	if place != nil {
		name = t.g.Text(place)
	}
	own := DeclaredIn(v, t.scope) || t.loop != nil && DeclaredIn(v, t.loop) && shared
	if own && (t.loop != nil || t.fn.ParamIndex(v) < 0 && v != t.fn.Sig.Recv() || !shared) {
		t.holders = append(t.holders, holder{v, at, s.route})
		if shared {
			t.storeInOrigins(v, at, s)
		}
		return
	}
	t.recordOwner(at, s.route, stored)
	if !s.told {
		t.record(at, stored)
		s.flowing, s.told = s.via(at, "it is stored in "+name), true
	}
	switch s.target = v; {
	case t.loop == nil:
		if !slices.ContainsFunc(t.stores, func(old store) bool { return old.target == v && old.route == s.route && old.piles == s.piles }) {
			t.stores = append(t.stores, s)
		}
	case !s.piles && t.replacedUnread(v, place, at):
		t.excuse("%s is replaced before it is read again", name)
	default:
		t.escapes(at, escape{"is stored in " + name, s.trail, false})
	}
}

// storeInOrigins repeats a store through a local in whatever the local was taken from.
func (t *tracker) storeInOrigins(v *types.Var, at ast.Node, s store) {
	for _, a := range t.g.Assignments(v) {
		if a.Node.Pos() > at.Pos() || !t.fresh(a.Node, s.route.behind(fieldStep(v.Name()))) {
			continue
		}
		if loop, ok := a.Node.(*ast.RangeStmt); ok && t.g.VarOf(loop.Value) == v {
			t.store(loop.X, at, s.inElement(t.g.TypeOf(loop.X)))
		} else if a.Value != nil && a.Result == 0 {
			t.store(a.Value, at, s)
		}
	}
}

// hold follows the uses of a local that was given the reference at a node.
// What a shared local points to changes for its earlier uses too.
func (t *tracker) hold(v *types.Var, at ast.Node, f flowing, shared bool) {
	if v.Kind() == types.ResultVar {
		if owner := t.g.FuncOf(t.g.Declaration(v)); owner != nil && Contains(t.scope, owner.Node) {
			t.returned(owner, slices.Index(slices.Collect(owner.Sig.Results().Variables()), v), f)
		}
	}
	var replacements []ast.Node
	for _, a := range t.g.Assignments(v) {
		if _, assigns := a.Node.(*ast.AssignStmt); assigns && a.Node.Pos() >= at.End() {
			replacements = append(replacements, a.Node)
		}
	}
	for _, use := range t.g.Uses(v) {
		if !Contains(t.scope, use) || !shared && use.Pos() < at.End() || t.seen[sighting{use, f.route}] {
			continue
		}
		if !slices.ContainsFunc(replacements, func(a ast.Node) bool { return t.g.Dominates(a, use) }) {
			t.use(use, v, f)
		}
	}
}

// appendsTo reports whether value is built on what target held before, as in x = append(x, …).
func (t *tracker) appendsTo(target, value ast.Expr) bool {
	call, ok := ast.Unparen(value).(*ast.CallExpr)
	return ok && Some(All[ast.Expr](call), func(e ast.Expr) bool { return t.g.Spelling(e) == t.g.Spelling(target) })
}

// replacedUnread reports whether nothing reads what a store left in v once its iteration is over.
func (t *tracker) replacedUnread(v *types.Var, place ast.Expr, at ast.Node) bool {
	readEarlier := place != nil && Some(All[ast.Expr](t.loop), func(e ast.Expr) bool {
		assign, ok := t.g.Parent(e).(*ast.AssignStmt)
		return e.End() <= at.Pos() && t.g.Same(e, place) && (!ok || !slices.Contains(assign.Lhs, e))
	})
	if readEarlier {
		return false
	}
	if IsLocal(v) && !IsParameter(v) {
		if uses := t.g.Uses(v); v.Kind() == types.LocalVar && DeclaredIn(v, t.fn.Node) && len(uses) > 0 && Contains(t.loop, uses[len(uses)-1]) {
			return true
		}
	} else if _, rest := t.g.Siblings(t.g.Statement(at)); !slices.ContainsFunc(rest, func(stmt ast.Stmt) bool { return t.g.Mentions(stmt, v) }) {
		return false // it was not put there for this pass, but for others to read
	}
	// If every pass stores, the last store holds the last element, as was meant.
	_, ranges := t.loop.(*ast.RangeStmt)
	return ranges && t.g.Parent(t.g.Statement(at)) == t.scope && !Some(Own[*ast.BranchStmt](t.scope), func(b *ast.BranchStmt) bool {
		return b.Pos() < at.Pos() && (t.g.Target(b) == t.loop || b.Label != nil)
	})
}

// escapes records an escape at a node, unless it is over before the iteration or the function is.
func (t *tracker) escapes(at ast.Node, e escape) {
	if t.escape != nil {
		return
	}
	joins := func(ast.Node) bool { return false }
	if e.joinable {
		joins = t.joiner(at, e.trail)
	}
	for site := at; ; site = t.g.FuncOf(site).Node {
		fn := t.g.FuncOf(site)
		switch {
		case fn == t.fn && t.loop != nil && !t.repeats(site, func(ast.Node) bool { return false }):
			t.excuse("the loop ends in the iteration that hands it on")
			return
		case fn == t.fn && t.loop != nil && !t.repeats(site, joins), (fn != t.fn || t.loop == nil) && t.joinedIn(fn, site, joins):
			t.excuse("the iteration waits for the goroutine that has it")
			return
		case fn == t.fn:
			t.escape = &e
			return
		}
	}
}

// repeats reports whether the loop can begin another pass after a node without a join.
func (t *tracker) repeats(from ast.Node, joins func(ast.Node) bool) (again bool) {
	// The state is a local that says "found": a flag that was raised, or the pointer that was set.
	Walk(t.g, from, t.foundMark(from), func(mark *types.Var, m Move) (*types.Var, bool) {
		if again || m.Outside(t.loop) || t.joinsAt(m, joins) || t.g.Implies(m.Taken, mark, true) || mark != nil && t.g.says(m.Taken, mark, false) {
			return nil, false
		}
		if t.g.isAssigned(m.Node, mark) {
			mark = nil
		}
		again = m.Enter == t.loop
		return cmp.Or(t.foundMark(m.Node), mark), true
	})
	return again
}

// foundMark returns the local that n sets to true or to an address, or nil.
func (t *tracker) foundMark(n ast.Node) *types.Var {
	assign, ok := n.(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != len(assign.Rhs) {
		return nil
	}
	for i, value := range slices.Backward(assign.Rhs) {
		if Name(t.g.ObjectOf(value)) == "true" || Unaddress(value) != ast.Unparen(value) {
			return t.g.LocalOf(assign.Lhs[i])
		}
	}
	return nil
}

// joinedIn reports whether fn waits, on its ways from a node to its end.
func (t *tracker) joinedIn(fn *Func, from ast.Node, joins func(ast.Node) bool) bool {
	if Some(Own[*ast.DeferStmt](fn.Body), func(d *ast.DeferStmt) bool {
		return Some(All[*ast.CallExpr](d), func(c *ast.CallExpr) bool { return joins(c) })
	}) {
		return true
	}
	waits := false
	skips := t.g.Reaches(from, func(m Move) bool {
		_, returns := m.Node.(*ast.ReturnStmt)
		return returns
	}, func(m Move) bool {
		joined := t.joinsAt(m, joins)
		waits = waits || joined
		return joined
	})
	return waits && !skips
}

// joinsAt reports whether a move waits. A later loop that waits on each pass counts
// as soon as it is reached, since it has a pass for each goroutine.
func (t *tracker) joinsAt(m Move, joins func(ast.Node) bool) bool {
	n := m.Node
	switch n.(type) {
	case nil, *ast.GoStmt, *ast.DeferStmt:
		return false
	case ast.Expr:
		if loop := t.g.Parent(n); LoopBody(loop) != nil && loop != t.loop {
			n = loop
		}
	}
	return Some(Own[ast.Node](n), joins)
}

// joiner returns a test for a node that waits on something that the code which handed the reference on also names.
func (t *tracker) joiner(at ast.Node, came *trail) func(ast.Node) bool {
	named := func(obj types.Object) bool {
		return obj != nil && slices.ContainsFunc(came.hops([]Hop{{Node: at}}), func(hop Hop) bool {
			var stmt ast.Node = t.g.Statement(hop.Node)
			if literal := Enclosing[*ast.FuncLit](t.g, hop.Node); literal != nil && !Contains(literal, at) {
				stmt = literal
			}
			return stmt != nil && t.g.Mentions(stmt, obj)
		})
	}
	isChannel := func(e ast.Expr) bool {
		_, ok := t.g.TypeOf(e).Underlying().(*types.Chan)
		return ok
	}
	waits := func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			group := t.g.MethodCall(n, "Wait")
			return group != nil && t.g.Root(group) != nil && (named(t.g.ObjectOf(group)) || named(t.g.ObjectOf(t.g.Root(group))))
		case *ast.UnaryExpr:
			return n.Op == token.ARROW && named(t.g.ObjectOf(n.X))
		case *ast.RangeStmt:
			return isChannel(n.X) && named(t.g.ObjectOf(n.X))
		}
		return false
	}
	return func(n ast.Node) bool {
		call, isCall := n.(*ast.CallExpr)
		if isCall && len(call.Args) == 0 && t.g.Receiver(call) != nil && t.g.Called(call) != nil {
			return waits(n) || Some(Own[ast.Node](t.g.Called(call).Body), waits)
		}
		return waits(n)
	}
}
