package values

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A store puts the value, at the end of its steps, in some place.
type store struct {
	flow

	// at is the statement or call that does it.
	at ast.Node
	// shared says that a pointer, slice or map lies on the way, so that others may see the store.
	shared bool
	adds   bool
	// told says that the trail already ends with the store.
	told bool
}

// store follows the value into the memory that place names.
func (t *tracker) store(place ast.Expr, s store) {
	for e := place; ; {
		switch inner := ast.Unparen(e).(type) {
		case *ast.Ident:
			if v := t.VarOf(inner); v != nil && !index.IsBlank(inner) {
				t.storeIn(v, place, s)
			}
			return
		case *ast.SelectorExpr:
			if t.Selection(inner) == nil {
				e = inner.Sel
				continue
			}
			fields := t.FieldsOf(inner)
			if t.VarOf(inner) == nil || t.storeInField(fields[len(fields)-1], place, s.at, s.flow) {
				return
			}
			e, s.flow, s.shared = inner.X, s.flow.at(index.StepsOf(fields...)+s.steps), s.shared ||
				t.Selection(inner).Indirect()
		case *ast.IndexExpr:
			e, s.flow, s.shared, s.adds = inner.X, s.behind(index.Element), s.shared ||
				!index.IsArray(t.TypeOf(inner.X)), true
		case *ast.StarExpr:
			if e, s.shared = inner.X, true; t.refersToVariable(s.flow) {
				s.flow = s.behind(index.Pointee)
			}
		case *ast.SliceExpr:
			e = inner.X
		case *ast.TypeAssertExpr:
			e = inner.X
		case *ast.UnaryExpr:
			if inner.Op != token.AND {
				t.storeElsewhere(place, s)
				return
			}
			s.flow, _ = s.afterStep(index.Pointee)
			e, s.shared = inner.X, s.steps != "" && !isAggregate(t.TypeOf(inner.X))
		default:
			if !t.IsNil(inner) && !t.IsNew(inner) {
				t.storeElsewhere(place, s)
			}
			return
		}
	}
}

// storeElsewhere records a store into memory whose owner is not known.
func (t *tracker) storeElsewhere(place ast.Expr, s store) {
	if t.emit(Use{Kind: Stored, Node: s.at, Value: place, Adds: s.adds}, s.flow); t.query.Everywhere {
		t.giveUp(s.at, s.flow, "it is stored in memory that others may read")
	}
}

// storeInField follows a store to all that read the field, of whichever value, under Query.Everywhere.
// It reports whether that finds every use, which it does not for a library's field or an embedded one.
func (t *tracker) storeInField(field *types.Var, place ast.Expr, at ast.Node, f flow) (complete bool) {
	if !t.query.Everywhere || !t.Program.Owns(field.Pos()) {
		return false
	}
	f = f.via(at, "it is stored in the field "+field.Name())
	t.emit(Use{Kind: Stored, Node: at, Value: place, Target: field}, f)
	t.holdShared(field, at, f)
	return !field.Embedded()
}

// holdShared follows the value to every reader of a field or a package's variable.
func (t *tracker) holdShared(v *types.Var, at ast.Node, f flow) {
	if f.in = t.remote; !t.fresh(t.declarationOr(v, at), v, f) {
		return
	}
	t.pending = append(t.pending, func() {
		for _, id := range t.Uses(v) {
			if pair, ok := t.Parent(id).(*ast.KeyValueExpr); !ok || pair.Key != id || !v.IsField() {
				t.mention(id, v, f)
			}
		}
		if known := t.UsesKnown(v); !known.Holds() {
			t.emit(Use{Kind: Exposed, Node: at, Target: v, Why: known.Why}, f)
		}
	})
}

func (t *tracker) declarationOr(v *types.Var, at ast.Node) ast.Node {
	if id := t.Declaration(v); id != nil {
		return id
	}
	return at
}

// storeIn follows the value into v, of which place is a part.
func (t *tracker) storeIn(v *types.Var, place ast.Expr, s store) {
	if !t.fresh(s.at, v, s.flow) {
		return
	}
	act := s.in
	throughParameter := s.shared && index.IsParameter(v) && (t.Owner(v) == act.fn || act.scope == nil)
	if index.IsLocal(v) {
		if s.shared {
			t.hold(v, nil, s.flow)
		} else {
			t.hold(v, s.at, s.flow)
		}
	}
	if act.declares(v) && !throughParameter {
		if t.emit(Use{Kind: Held, Node: s.at, Value: place, Target: v, Adds: s.adds}, s.flow); s.shared {
			t.storeInAliases(v, place, s)
		}
		return
	}
	if !s.told {
		s.flow = s.via(s.at, "it is stored in "+t.Brief(place))
	}
	if throughParameter && act.frame != nil && act.bound == nil {
		t.leave(act, exit{into: v, adds: s.adds, flow: s.flow})
		return
	}
	t.emit(Use{Kind: Stored, Node: s.at, Value: place, Target: v, Adds: s.adds}, s.flow)
	switch {
	case !t.query.Everywhere:
	case !index.IsLocal(v):
		t.holdShared(v, s.at, s.flow)
	case throughParameter:
		t.giveUp(s.at, s.flow, "it is stored in memory of a caller's")
	default:
		s.in = t.remote
		t.storeIn(v, place, s)
	}
}

// storeInAliases repeats a store through a local in whatever that local was taken from.
func (t *tracker) storeInAliases(v *types.Var, place ast.Expr, s store) {
	if operand := t.switchedOn(v, place); operand != nil {
		t.store(operand, s)
	} else if index.IsParameter(v) {
		t.storeElsewhere(place, s)
	}
	reaching, _ := t.Reaching(v, s.at)
	for _, each := range reaching {
		loop, ranges := each.Node.(*ast.RangeStmt)
		switch {
		case !t.fresh(each.Node, v, s.behind(index.Inside)):
		case ranges:
			element := s
			element.flow = s.behind(index.Element)
			t.store(loop.X, element)
		case each.Result > 0:
			t.storeElsewhere(place, s)
		case t.CallTo(each.Value, "append") != nil:
			t.store(t.CallTo(each.Value, "append").Args[0], s)
		case each.Value != nil:
			t.store(t.Unconvert(each.Value), s)
		}
	}
}

// hold follows the uses of a local that has the value. given is the assignment, or the function's type for a
// parameter. With nil, every use is followed: what a shared local points to changes for its earlier uses too.
func (t *tracker) hold(v *types.Var, given ast.Node, f flow) {
	if owner := t.Owner(v); v.Kind() == types.ResultVar && owner != nil && !f.inPlace &&
		(owner == f.in.fn || f.in.owns(owner.Node)) {
		t.holdResult(v, owner, f)
	}
	for _, use := range t.Uses(v) {
		if f.in.owns(use) && !t.seen[sighting{node: use, steps: f.steps, inPlace: f.inPlace, in: f.in}] &&
			t.mayRead(use, v, given) {
			t.mention(use, v, f)
		}
	}
}

// holdResult follows a named result out of the returns that give no values of their own.
func (t *tracker) holdResult(v *types.Var, owner *index.Func, f flow) {
	for stmt := range index.OwnIn[*ast.ReturnStmt](owner) {
		if (len(stmt.Results) == 0 || t.IsVolatile(v) || t.isAssignedDeferred(v)) && t.fresh(stmt, v, f) {
			t.returned(stmt, nil, owner, owner.ResultIndex(v), f)
		}
	}
}

func (t *tracker) isAssignedDeferred(v *types.Var) bool {
	return slices.ContainsFunc(t.Assignments(v), func(each index.Assignment) bool { return t.IsDeferred(each.Node) })
}

// mayRead reports whether a use of v can see what was given to it.
func (t *tracker) mayRead(use *ast.Ident, v *types.Var, given ast.Node) bool {
	if given == nil || t.IsFixed(v) && !t.isPartial(v, given) {
		return true
	}
	if t.isPartial(v, given) {
		return t.CanFollow(given, use)
	}
	reaching, fromEntry := t.Reaching(v, use)
	if _, onEntry := given.(*ast.FuncType); onEntry {
		return fromEntry
	}
	return slices.ContainsFunc(reaching, func(each index.Assignment) bool { return each.Node == given })
}

// isPartial reports whether given stores into a part of v, or through its address.
func (t *tracker) isPartial(v *types.Var, given ast.Node) bool {
	_, onEntry := given.(*ast.FuncType)
	return !onEntry && !t.IsAssigned(given, v)
}
