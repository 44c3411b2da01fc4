package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// lockEffects says of each mutex whether running n leaves it locked (1) or unlocked (-1). What n defers counts too.
func (d *departure) lockEffects(n ast.Node) map[*types.Var]int {
	return index.Memo(d.a.Index, "lock effects", n, func() map[*types.Var]int {
		done, net := map[*types.Var]effects.Kind{}, map[*types.Var]int{}
		for _, e := range d.effectsOf(n) {
			if e.Kind.Has(effects.Locks | effects.Unlocks) {
				done[e.Subject] |= e.Kind
			}
		}
		for mutex, kinds := range done {
			switch kinds {
			case effects.Locks:
				net[mutex] = 1
			case effects.Unlocks:
				net[mutex] = -1
			default:
			}
		}
		return net
	})
}

// lockState says whether the function has last locked (1) or unlocked (-1) a mutex by the way out.
// It is -1 if any path has, and 0 if none touches it.
func (d *departure) lockState(mutex *types.Var) (state int) {
	control.WalkBack(d.a.Control, d.at, struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
		if _, deferred := m.Node.(*ast.DeferStmt); m.Node == nil || deferred || d.lockEffects(m.Node)[mutex] == 0 {
			return none, true
		}
		if state >= 0 {
			state = d.lockEffects(m.Node)[mutex]
		}
		return none, false
	})
	return state
}

// holdsNoLock answers whether every mutex is as the function would leave it: no later step
// unlocks one that is held here, and none that a defer or a caller unlocks has been let go.
func (d *departure) holdsNoLock() index.Answer {
	var mutexes []*types.Var
	for _, s := range d.steps() {
		for _, e := range d.effectsOf(s.node) {
			own := e.Kind == effects.Unlocks && !e.Frame.Entered(d.a.Owner(e.Path.Root))
			if (own || d.lockEffects(s.node)[e.Subject] != 0) && !slices.Contains(mutexes, e.Subject) {
				mutexes = append(mutexes, e.Subject)
			}
		}
	}
	return index.Every(slices.Values(mutexes), d.isInBalance)
}

func (d *departure) isInBalance(mutex *types.Var) index.Answer {
	answer, name := index.Proved(), "a mutex"
	if mutex != nil {
		name = mutex.Name()
	}
	letGo := index.Refuted(nil, "%s is unlocked for the %s, and must be locked again before the function returns",
		name, d.siteName()).
		Advise("select on the context, then lock it")
	defers, _ := d.a.DefersAt(d.at)
	if slices.ContainsFunc(defers, func(stmt *ast.DeferStmt) bool { return d.lockEffects(stmt)[mutex] < 0 }) &&
		d.lockState(mutex) < 0 {
		return letGo
	}
	held := d.lockState(mutex) > 0
	control.Walk(d.a.Control, d.at, false, func(locked bool, m control.Move) (bool, bool) {
		if !answer.Holds() || d.isSite(m) {
			return locked, false
		}
		if d.endsSkipping(m) || m.Return() != nil && !d.unlocks(m.Node, mutex) {
			if locked && !d.branchUnlocks(mutex) {
				answer = letGo
			}
			return locked, false
		}
		// Code that locks a mutex which is held here must have unlocked it first.
		if m.Node == nil || d.lockEffects(m.Node)[mutex] == 0 && (locked || !d.unlocks(m.Node, mutex) || !held) {
			return locked, true
		}
		locks := d.lockEffects(m.Node)[mutex] > 0
		if !locks && !locked && !d.branchUnlocks(mutex) {
			answer = d.wouldSkip(m.Node)
		}
		return locks, true
	})
	return answer
}

func (d *departure) unlocks(n ast.Node, mutex *types.Var) bool {
	return slices.ContainsFunc(d.effectsOf(n), func(e effects.Effect) bool {
		return e.Kind == effects.Unlocks && e.Subject == mutex
	})
}

func (d *departure) branchUnlocks(mutex *types.Var) bool {
	return d.like != nil && d.a.CanCopyBranch(d.like, d.at) && d.lockState(mutex) > 0 &&
		slices.ContainsFunc(d.like.Branch, func(stmt ast.Stmt) bool { return d.lockEffects(stmt)[mutex] < 0 })
}
