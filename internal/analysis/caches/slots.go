package caches

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A slot is a cache of a single value. Its place is a flag, a pointer or an atomic one of these, and is set while the
// slot is full. Slots are kept apart from AccessAt, since most such variables are no cache.

// SlotStoresIn lists the places where fn may fill a cache of a single value.
func (a *Analysis) SlotStoresIn(fn *index.Func) []*Access {
	return index.Memo(a.Index, "slot stores", fn, func() (found []*Access) {
		for n := range index.OwnIn[ast.Node](fn) {
			places := index.AssignedBy(n)
			if call, ok := n.(*ast.CallExpr); ok && a.MethodCall(call, "Store") != nil {
				places = []ast.Expr{call}
			}
			for _, e := range places {
				if store := a.slotStoreAt(e); store != nil {
					found = append(found, store)
				}
			}
		}
		return found
	})
}

// slotStoreAt returns the store that e is if it fills a slot, or nil. e is the target of "c.loaded = true"
// or "c.last = &entry{…}", or the call "c.last.Store(&entry{…})".
func (a *Analysis) slotStoreAt(e ast.Expr) *Access {
	place, value := a.slotAssignment(e)
	if place == nil || a.LocalOf(place) != nil && a.Owner(a.LocalOf(place)) == a.FuncOf(e) {
		return nil
	}
	_, isLiteral := index.Unaddress(a.Resolve(value)).(*ast.CompositeLit)
	_, isAddress := a.Resolve(value).(*ast.UnaryExpr)
	if index.Name(a.ObjectOf(value)) != "true" && (!index.IsPointer(a.TypeOf(value)) || !isAddress) &&
		(!isLiteral || place == e) {
		return nil
	}
	return &Access{Op: library.CacheStore, Node: e, Cache: a.PathOf(place), Slot: place, Values: []ast.Expr{value}}
}

// slotAssignment returns the variable or field that e assigns, plainly or atomically, and its new value.
func (a *Analysis) slotAssignment(e ast.Expr) (place, value ast.Expr) {
	if call, ok := e.(*ast.CallExpr); ok && len(call.Args) == 1 &&
		library.BehaviourOf(a.Callee(call)) == library.Mutates {
		place, value = a.MethodCall(call, "Store"), call.Args[0]
	} else if stmt, ok := a.Parent(e).(*ast.AssignStmt); ok && stmt.Tok == token.ASSIGN &&
		len(stmt.Lhs) == len(stmt.Rhs) {
		if i := slices.Index(stmt.Lhs, e); i >= 0 {
			place, value = e, stmt.Rhs[i]
		}
	}
	if path := a.PathOf(place); path.Root == nil || path.Steps.Has(index.Element) {
		return nil, nil
	}
	return place, value
}

// SetsSlot reports whether a use of a slot's place assigns it, or gives it its first value.
func (a *Analysis) SetsSlot(use ast.Expr) bool {
	pair, keyed := a.Parent(use).(*ast.KeyValueExpr)
	return keyed && pair.Key == use || a.IsTarget(use) || a.MethodAt(use, "Store") != nil
}

// SlotHitTests lists the reads of a store's slot that skip a lookup while the slot is full.
func (a *Analysis) SlotHitTests(store *Access, l *Lookup) (found []*HitTest) {
	for e := range index.OwnIn[ast.Expr](l.Func) {
		if a.VarOf(e) == nil || !a.Same(e, store.Slot) || a.SetsSlot(e) {
			continue
		}
		read := &Access{Op: library.CacheRead, Node: e, Cache: store.Cache, Slot: e}
		if load := a.MethodAt(e, "Load"); load != nil {
			read.Node = load
		}
		if c := a.Consults(read, l.Call); c != nil {
			found = append(found, c)
		}
	}
	return found
}

// KeptBy lists the fields and outer variables that a lookup's function gives something made of its results.
func (a *Analysis) KeptBy(l *Lookup) (kept []*types.Var) {
	for e := range index.OwnIn[ast.Expr](l.Func) {
		place, value := a.slotAssignment(e)
		if slices.Contains(l.Results, e) || e == l.Err {
			place, value = e, l.Call
		}
		v := a.VarOf(place)
		if v != nil && !index.DeclaredIn(v, l.Func.Node) && a.DependsOn(value, l) && !slices.Contains(kept, v) {
			kept = append(kept, v)
		}
	}
	return kept
}
