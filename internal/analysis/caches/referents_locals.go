package caches

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// variable goes on from a use of a variable to what it, or the part that is meant, was given.
func (w *refWalk) variable(r Referent, use *ast.Ident) {
	v := w.LocalOf(use)
	if v == nil || w.Owner(v) == nil {
		w.emit(Unknown, r)
		return
	}
	if !w.rough {
		w.found.Holders, r.Via = append(w.found.Holders, r.Ref), append(slices.Clip(r.Via), r.Ref)
	}
	if w.parts(r, v, use) {
		return
	}
	reaching, fromEntry := w.Reaching(v, use)
	mixed := !w.rough && (len(reaching) > 1 || fromEntry && len(reaching) > 0)
	for _, each := range reaching {
		if mixed && !each.TakesAddress() && !w.canStillHold(v, each.Node, use) {
			continue
		}
		loop, ranges := each.Node.(*ast.RangeStmt)
		switch next := r; {
		case each.Value != nil:
			next.Expr, next.Result = each.Value, each.Result
			w.visit(next)
		case ranges && w.VarOf(loop.Value) == v && CanRefer(w.TypeOf(loop.X)):
			w.to(r, loop.X, r.Steps.Prepend(index.Element))
		case ranges:
			w.emit(Unknown, r)
		}
	}
	if fromEntry && index.IsParameter(v) && w.Declaration(v) != nil && (!mixed || w.canStillHold(v, nil, use)) {
		r.Expr = w.Declaration(v)
		w.parameter(r, v)
	}
}

// canStillHold reports whether, by the function's errors and flags, a use of v can see what an assignment gave it.
// That tells "if !copied { x = x.DeepCopy(); copied = true }" from a copy on one way only. A nil assignment is the entry.
func (a *Analysis) canStillHold(v *types.Var, assignment ast.Node, use *ast.Ident) bool {
	fn := a.FuncOf(use)
	if a.Owner(v) != fn || a.IsVolatile(v) {
		return true
	}
	type sight struct{ assignment, move ast.Node }
	seen := index.Memo(a.Index, "assignments that a move sees", v, func() map[sight]bool {
		seen := map[sight]bool{}
		control.SimulateWith(a.Control, fn.Body, control.Scenario{}, ast.Node(nil), func(last ast.Node, m control.Move, s control.Scenario) (ast.Node, bool) {
			// What comes with an error is not used.
			if call, ok := firstValue(last).(*ast.CallExpr); !ok || s.Known.Of(a.ErrorOf(call)) != index.Yes ||
				!a.Unchanged(a.ErrorOf(call), last, m.Place()) {
				seen[sight{last, m.Node}] = true
			}
			if a.IsAssigned(m.Assigner(), v) {
				last = m.Assigner()
			}
			return last, true
		})
		return seen
	})
	return seen[sight{assignment, a.Visited(use)}]
}

func firstValue(n ast.Node) ast.Expr {
	if assign, ok := n.(*ast.AssignStmt); ok {
		return assign.Rhs[0]
	}
	return nil
}

// A partStore gives a value to a part of a local. With no value, a call fills that part in.
type partStore struct {
	at    ast.Node
	steps index.Steps
	value ast.Expr
}

// partStoresOf lists the assignments to parts of a local, and the calls that are given it to fill.
func (a *Analysis) partStoresOf(v *types.Var) []partStore {
	return index.Memo(a.Index, "stores to parts", v, func() (found []partStore) {
		for _, use := range a.Uses(v) {
			place := a.WholePath(use)
			steps := a.PathOf(place).Steps
			if address, ok := a.Parent(place).(*ast.UnaryExpr); ok {
				place = address
			}
			switch parent := a.Parent(place).(type) {
			case *ast.AssignStmt:
				_, whole := place.(*ast.StarExpr)
				if (steps != "" || whole) && a.IsTarget(place) && parent.Tok == token.ASSIGN {
					found = append(found, partStore{parent, steps, assignedValue(parent, place)})
				}
			case *ast.CallExpr:
				if a.Callee(parent) != nil && (a.Callee(parent).Name() == "DeepCopyInto" || a.readsUncopied(parent)) {
					found = append(found, partStore{at: parent, steps: steps})
				}
			case *ast.SelectorExpr:
				if call := a.CallOf(parent); call != nil && len(call.Args) == 1 {
					if field, ok := library.MetaField(a.Callee(call), a.TypeOf(place)); ok &&
						!library.IsUnstructured(a.TypeOf(place)) {
						found = append(found, partStore{call, steps + field, call.Args[0]})
					}
				}
			}
		}
		return found
	})
}

// parts goes on to what has been stored in the part of v that is meant, and reports whether v's
// own value no longer counts.
func (w *refWalk) parts(r Referent, v *types.Var, use *ast.Ident) (replaced bool) {
	if len(w.partStoresOf(v)) == 0 {
		return false
	}
	type question struct {
		use   *ast.Ident
		steps index.Steps
	}
	found := index.Memo(w.Index, "stores that a use sees", question{use, r.Steps}, func() seenStores {
		return w.storesSeenAt(use, v, r.Steps)
	})
	for _, seen := range found.all {
		w.stored(r, seen.store, seen.rest)
	}
	return found.replaced
}

// seenStores are those that may have filled a part of a local. replaced says that one of them surely has.
type seenStores struct {
	all      []seenStore
	replaced bool
}

// A seenStore has the steps that lead on from what was stored to the part that is meant.
type seenStore struct {
	store partStore
	rest  index.Steps
}

func (a *Analysis) storesSeenAt(use *ast.Ident, v *types.Var, steps index.Steps) (found seenStores) {
	var replacing []seenStore
	before, meansAny := cutAnyPart(steps)
	for _, store := range a.partStoresOf(v) {
		rest, covers := steps.After(store.steps)
		if meansAny && !covers {
			if _, within := store.steps.After(before); within && a.CanFollow(store.at, use) {
				found.all = append(found.all, seenStore{store, anyPart})
			}
		}
		if covers && (rest != "" || store.steps != "") && a.CanFollow(store.at, use) {
			if store.steps.Has(index.Element) || a.FuncOf(store.at) != a.FuncOf(use) && !a.Dominates(store.at, use) {
				found.all = append(found.all, seenStore{store, rest})
			} else {
				replacing = append(replacing, seenStore{store, rest})
			}
		}
	}
	if len(replacing) == 0 {
		return found
	}
	replaced, from := true, a.Outermost(a.FuncOf(replacing[0].store.at), use)
	entered := control.WalkBack(a.Control, from, struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
		if i := slices.IndexFunc(replacing, func(seen seenStore) bool { return m.Runs(seen.store.at) }); i >= 0 {
			found.all = append(found.all, replacing[i])
			return none, false
		}
		assigned := a.IsAssigned(m.Assigner(), v)
		replaced = replaced && !assigned
		return none, !assigned
	})
	found.replaced = replaced && !entered
	return found
}

func (w *refWalk) stored(r Referent, store partStore, rest index.Steps) {
	if store.value != nil {
		w.to(r, store.value, rest)
		return
	}
	// A list's own items are copies, if shallow ones.
	items := index.Steps("").Append(index.FieldStep("Items"))
	if call := store.at.(*ast.CallExpr); w.readsUncopied(call) && rest != items {
		r.Expr, r.Read = call, call
		w.emit(Informer, r)
	}
}

// readsUncopied reports whether call tells controller-runtime's client not to copy what it reads.
func (a *Analysis) readsUncopied(call *ast.CallExpr) bool {
	return a.MethodCall(call, "Get", "List") != nil && slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		return a.ObjectOf(arg) != nil && library.TurnsOffCopies(a.ObjectOf(arg).Name())
	})
}

// cutAnyPart returns the steps before a last step Inside.
func cutAnyPart(steps index.Steps) (before index.Steps, found bool) {
	for step, rest := steps.Split(); step != ""; step, rest = rest.Split() {
		if step == index.Inside {
			return before, true
		}
		before = before.Append(step)
	}
	return before, false
}
