package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// canSkipSlot is CanSkipStore for a cache of a single value.
func (p *storeProof) canSkipSlot() index.Answer {
	way := missWay{cache: p.store.Cache, target: p.lookup.Call, hitTests: p.a.SlotHitTests(p.store, p.lookup)}
	way.before, way.after = p.movesAround(way)
	p.uses, p.ways = &caches.CacheUses{}, []missWay{way}
	return index.InTurn(
		p.onlyFillsSlot,
		func() index.Answer { return index.Every(slices.Values(way.hitTests), p.alwaysSkips) },
		p.slotHasNoOtherReaders,
		func() index.Answer {
			return index.Every(slices.Values(p.a.KeptBy(p.lookup)), func(v *types.Var) index.Answer {
				return p.a.canBeAssignedAgain(v, p.lookup.Func)
			})
		},
		p.slotStandsAlone, p.entryIsOnlyOutcome, p.mayRepeat,
	).Advise("set %s only when the lookup has succeeded", p.a.Brief(p.store.Slot))
}

func (p *storeProof) onlyFillsSlot() index.Answer {
	if !p.a.CanFollow(p.lookup.Stmt, p.store.Node) || p.a.Dominates(p.store.Node, p.lookup.Stmt) {
		return index.Refuted(nil, "it is set before the lookup, and may also say that one is under way")
	}
	if _, alone := p.partsOfStatement(); !alone || p.a.FuncOf(p.store.Node) != p.lookup.Func {
		return index.Refuted(nil, "the store is part of a statement that does more")
	}
	return p.a.Only(p.store.Values[0], effects.Reads)
}

// slotHasNoOtherReaders answers whether the slot's place is read only to skip this lookup.
func (p *storeProof) slotHasNoOtherReaders() index.Answer {
	place := p.a.VarOf(p.store.Slot)
	return p.a.UsesKnown(place).And(index.Every(slices.Values(p.a.Uses(place)), func(id *ast.Ident) index.Answer {
		use := p.a.Whole(id)
		isHit := index.Contains(p.lookup.Func.Body, use) && !p.a.CanFollow(p.store.Node, use)
		if isHit || p.a.SetsSlot(use) {
			return index.Proved()
		}
		return index.Undecided(use, "%s is also read with no lookup on a miss", place.Name())
	}))
}

// slotStandsAlone answers whether all that a miss writes may be written again by the next.
func (p *storeProof) slotStandsAlone() index.Answer {
	for _, move := range slices.Concat(p.ways[0].before, p.ways[0].after) {
		for e := range p.allEffects(move) {
			_, assigns := e.Node.(*ast.AssignStmt)
			if e.Kind == effects.Writes && !p.isOwnEffect(e) && !p.isStatistic(e) &&
				(!assigns || !p.isRepeatableWrite(e) ||
					!slices.Contains(p.a.KeptBy(p.lookup), e.Subject) && !p.isTimeStamp(e)) {
				return index.Refuted(e.Node, "%s, which may count on being done once", p.a.Explain(e))
			}
		}
	}
	return index.Proved()
}

func (p *storeProof) isTimeStamp(e effects.Effect) bool {
	return e.Subject != nil && library.IsTime(e.Subject.Type())
}

// canBeAssignedAgain answers whether nobody counts on v staying as it is once fn has assigned it:
// only fn uses it, and not after letting go of a lock.
func (a *Analysis) canBeAssignedAgain(v *types.Var, fn *index.Func) index.Answer {
	return a.UsesKnown(v).And(index.Every(slices.Values(a.Uses(v)), func(use *ast.Ident) index.Answer {
		if _, initial := a.Parent(use).(*ast.KeyValueExpr); initial && a.FuncOf(use) != fn {
			return index.Proved()
		}
		unlocked := index.Some(index.OwnIn[*ast.CallExpr](fn), func(call *ast.CallExpr) bool {
			return library.BehaviourOf(a.Callee(call)) == library.Unlocks &&
				!a.IsDeferred(call) && a.CanFollow(call, use) &&
				!a.IsLockedAt(use)
		})
		if !index.Contains(fn.Body, use) || unlocked {
			return index.Undecided(use, "%s is also used where a second attempt could be assigning it", v.Name())
		}
		return index.Proved()
	}))
}
