package proofs

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// CanRunAgain proves that the body of a sync.Once may be run again after it has failed: it only computes
// values and an error, by lookups that may be repeated. failing is one of those. caller is the function that
// runs the Once and returns what the body has kept, or nil if the body returns that itself.
func (a *Analysis) CanRunAgain(body *index.Func, failing *ast.CallExpr, caller *index.Func) index.Answer {
	p := &storeProof{
		a: a, store: &caches.Access{Node: failing, Slot: failing}, uses: &caches.CacheUses{},
		lookup: &caches.Lookup{Call: failing, Func: body, Stmt: a.Parent(failing)}, failure: &caches.Outcome{},
	}
	return index.InTurn(
		func() index.Answer { return index.Every(index.OwnIn[*ast.CallExpr](body), p.leavesNothingOpen) },
		func() index.Answer {
			return index.Every(p.allEffects(body.Body), func(e effects.Effect) index.Answer {
				return p.onlyComputes(e, caller)
			})
		},
		func() index.Answer { return p.isRepeatable(body.Body, true) },
	)
}

// leavesNothingOpen answers whether an attempt that fails after a call has nothing of that call's to release.
func (p *storeProof) leavesNothingOpen(call *ast.CallExpr) index.Answer {
	if !p.a.IsFallible(call) {
		return index.Proved()
	}
	if name := p.a.LookupName(call); library.IsConstructorName(name) {
		return index.Undecided(call, "%s builds something, and does more than compute a value", name)
	}
	made := p.a.LocalOf(p.a.AssignedTo(call, 0))
	closed := made != nil && slices.ContainsFunc(p.a.Uses(made), func(use *ast.Ident) bool {
		return p.a.IsDeferred(use) && index.Enclosing[*ast.DeferStmt](p.a.Index, use) != nil
	})
	failsLater := index.Some(index.OwnIn[*ast.CallExpr](p.lookup.Func), func(next *ast.CallExpr) bool {
		return p.a.IsFallible(next) && p.a.CanFollow(call, next)
	})
	if library.StopMethodOf(p.a.Results(call)[0]) != nil && failsLater && !closed {
		return index.Undecided(call, "each attempt that fails later would leave the result of %s open",
			p.a.CalleeText(call))
	}
	return index.Proved()
}

// onlyComputes answers whether an effect of a Once's body leaves nothing behind but the values that caller returns.
func (p *storeProof) onlyComputes(e effects.Effect, caller *index.Func) index.Answer {
	root := e.Path.Root
	own := root != nil && index.IsLocal(root) && !index.IsParameter(root) &&
		(index.DeclaredIn(root, p.lookup.Func.Node) || e.Frame.Entered(p.a.Owner(root)))
	switch {
	case e.Frame != nil && p.a.CallTo(e.Frame.Call, "sync.Once.Do") != nil:
		return index.Undecided(e.Frame.Call, "another sync.Once would give the same failure again")
	case e.Kind.Has(effects.Spawns | effects.Sends | effects.Closes | effects.Counts | effects.Waits):
		return p.a.Objection(e)
	case !e.Kind.Has(effects.Writes | effects.Assigns), own, p.isStatistic(e):
		return index.Proved()
	}
	assign, ok := e.Node.(*ast.AssignStmt)
	if e.Frame != nil && e.Kind == effects.Assigns {
		return index.Proved()
	}
	if !ok || assign.Tok != token.ASSIGN || caller == nil || e.Subject == nil || e.Frame != nil ||
		e.Path.Steps.Has(index.Element) {
		return p.a.Objection(e)
	}
	return p.isOnlyReturned(e.Subject, caller)
}

// isOnlyReturned answers whether a variable that the body assigns is used nowhere but in caller, and
// starts each attempt afresh.
func (p *storeProof) isOnlyReturned(v *types.Var, caller *index.Func) index.Answer {
	body := p.lookup.Func.Body
	for _, use := range p.a.Uses(v) {
		assignedFirst := slices.ContainsFunc(p.a.Assignments(v), func(each index.Assignment) bool {
			return index.Contains(body, each.Node) && !index.Contains(each.Node, use) && p.a.Dominates(each.Node, use)
		})
		if index.Contains(body, use) && !p.a.IsTarget(p.a.Whole(use)) && !assignedFirst {
			return index.Undecided(use, "a second attempt would find what the first has left in %s", v.Name())
		}
	}
	return p.a.canBeAssignedAgain(v, caller)
}
