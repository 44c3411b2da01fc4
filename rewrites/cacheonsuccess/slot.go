package cacheonsuccess

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// slotReplaysOf lists the stores that mark a single value as known though its lookup has failed.
func (c checker) slotReplaysOf(l *caches.Lookup) (found []replay) {
	if l.Err == nil || len(l.Results) == 0 || l.Func.Sig.Results().Len() == 0 {
		return nil
	}
	for _, store := range c.SlotStoresIn(l.Func) {
		reads := c.SlotHitTests(store, l)
		if len(reads) == 0 {
			continue
		}
		failure, kept := c.OutcomeOf(l, caches.Failed), c.KeptBy(l)
		setFirst := c.Dominates(store.Node, l.Call) && len(failure.Returns()) > 0
		if !setFirst && !failure.ReachesRegardless(store.Node) || len(kept) == 0 {
			continue
		}
		if c.FailureCanPass(l.Call) != index.Yes || !c.OutlivesCallInModule(store.Cache, l.Func) {
			continue
		}
		r := replay{store: store, lookup: l, failure: failure, onlyOnFailure: !setFirst && c.needsFailure(store.Node, l)}
		if why := c.deliberateSlot(r, reads, kept); why != "" {
			c.Note(store.Node, why)
		} else {
			found = append(found, r)
		}
	}
	return found
}

// deliberateSlot is deliberate for a single value.
func (c checker) deliberateSlot(r replay, reads []*caches.HitTest, kept []*types.Var) string {
	looksCloser := func(read *caches.HitTest) bool {
		return slices.ContainsFunc(slices.Concat(read.Hits...), func(test control.Condition) bool {
			return slices.ContainsFunc(kept, func(v *types.Var) bool {
				return v != r.store.Cache.Last() && c.Mentions(test.Expr, v)
			})
		})
	}
	sameSlot := func(other *caches.Access) bool {
		return other.Cache == r.store.Cache && c.successOf(r.lookup).Reaches(other.Node)
	}
	success := slices.IndexFunc(c.SlotStoresIn(r.lookup.Func), sameSlot)
	switch {
	case slices.ContainsFunc(reads, looksCloser),
		!index.IsBool(c.TypeOf(r.store.Values[0])) && c.anyTellsApart(reads, r.store):
		return "the reader tells a failure from a success"
	case r.onlyOnFailure && success < 0:
		return "only a failure sets it"
	case c.classifiesOutcome(r), r.onlyOnFailure &&
		!slices.Equal(c.EntryLifetimes(r.store), c.EntryLifetimes(c.SlotStoresIn(r.lookup.Func)[success])):
		return "a failure gets a lifetime of its own"
	case !r.failure.Reports() && c.hasFallback(r):
		return "the function carries on with a fallback"
	case c.isEmptiedAgain(r):
		return "the entry is evicted again"
	}
	return c.cannotMatter(r.lookup.Call, r.failure.Reports() && r.failure.AlwaysFails())
}

// hasFallback reports whether a failure puts another value in the place of the lookup's result.
func (c checker) hasFallback(r replay) bool {
	return slices.ContainsFunc(r.failure.Reached[1:], func(move ast.Node) bool {
		return c.needsFailure(move, r.lookup) && slices.ContainsFunc(index.AssignedBy(move), func(target ast.Expr) bool {
			return !index.IsError(c.TypeOf(target)) && !library.IsTime(c.TypeOf(target)) && target != r.store.Node
		})
	})
}

// isEmptiedAgain reports whether a failure goes on to assign the slot's place once more.
func (c checker) isEmptiedAgain(r replay) bool {
	return index.Some(index.AllIn[ast.Expr](r.lookup.Func), func(e ast.Expr) bool {
		return e != r.store.Slot && c.Same(e, r.store.Slot) && c.SetsSlot(e) &&
			r.failure.Reaches(e) && c.CanFollow(r.store.Node, e)
	})
}
