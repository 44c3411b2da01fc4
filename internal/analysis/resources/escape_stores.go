package resources

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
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
	field := index.Deref(t).Underlying().(*types.Struct).Field(indexes[0])
	s = s.inFields(field.Type(), indexes[1:])
	if s.route = s.route.behind(fieldStep(field.Name())); index.IsPointer(t) {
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
	if index.IsPointer(container) {
		s.route = s.route.behind(pointee)
	}
	if !index.IsArray(container) {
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
	if index.IsLocal(v) {
		t.hold(v, at, s.flowing, shared)
	}
	name := v.Name()
	if place != nil {
		name = t.g.Text(place)
	}
	own := index.DeclaredIn(v, t.scope) || t.loop != nil && index.DeclaredIn(v, t.loop) && shared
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
		if owner := t.g.FuncOf(t.g.Declaration(v)); owner != nil && index.Contains(t.scope, owner.Node) {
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
		if !index.Contains(t.scope, use) || !shared && use.Pos() < at.End() || t.seen[sighting{use, f.route}] {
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
	return ok && index.Some(index.All[ast.Expr](call), func(e ast.Expr) bool { return t.g.Spelling(e) == t.g.Spelling(target) })
}

// replacedUnread reports whether nothing reads what a store left in v once its iteration is over.
func (t *tracker) replacedUnread(v *types.Var, place ast.Expr, at ast.Node) bool {
	readEarlier := place != nil && index.Some(index.All[ast.Expr](t.loop), func(e ast.Expr) bool {
		assign, ok := t.g.Parent(e).(*ast.AssignStmt)
		return e.End() <= at.Pos() && t.g.Same(e, place) && (!ok || !slices.Contains(assign.Lhs, e))
	})
	if readEarlier {
		return false
	}
	if index.IsLocal(v) && !index.IsParameter(v) {
		if uses := t.g.Uses(v); v.Kind() == types.LocalVar && index.DeclaredIn(v, t.fn.Node) && len(uses) > 0 && index.Contains(t.loop, uses[len(uses)-1]) {
			return true
		}
	} else if _, rest := t.g.Siblings(t.g.Statement(at)); !slices.ContainsFunc(rest, func(stmt ast.Stmt) bool { return t.g.Mentions(stmt, v) }) {
		return false // it was not put there for this pass, but for others to read
	}
	// If every pass stores, the last store holds the last element, as was meant.
	_, ranges := t.loop.(*ast.RangeStmt)
	return ranges && t.g.Parent(t.g.Statement(at)) == t.scope && !index.Some(index.Own[*ast.BranchStmt](t.scope), func(b *ast.BranchStmt) bool {
		return b.Pos() < at.Pos() && (t.g.Target(b) == t.loop || b.Label != nil)
	})
}
