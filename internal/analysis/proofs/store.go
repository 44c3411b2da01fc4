package proofs

import (
	"cmp"
	"go/ast"
	"go/types"
	"iter"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// CanSkipStore proves that the only effect of skipping a store, when a lookup
// has failed, is that a later call repeats a read. That takes all of these:
//   - its statement does nothing but store, at any depth of calls;
//   - it replaces no placeholder, and has no bookkeeping beside it;
//   - the entry is nothing but the lookup's outcome;
//   - every read of the cache repeats the lookup on a miss;
//   - it replaces no older success that would still be served;
//   - the lookup, and whatever else a hit would have skipped, may be repeated.
func (a *Analysis) CanSkipStore(store *caches.Access, failure *caches.Outcome) index.Answer {
	if short := a.isShortEnough(store.Node).And(a.isShortEnough(failure.Lookup.Stmt)); !short.Holds() {
		return short
	}
	p := &storeProof{a: a, store: store, failure: failure, lookup: failure.Lookup}
	if store.Slot != nil {
		return p.canSkipSlot()
	}
	const maxCallers = 3
	p.uses, p.afterMiss = a.UsesOfCache(store), p.addWays(store.Cache, p.lookup.Call, maxCallers)
	return index.InTurn(p.onlyStores, p.standsAlone, p.entryIsOnlyOutcome,
		p.hasNoOtherReaders, p.leavesNothingStale, p.mayRepeat)
}

// A storeProof is one question to CanSkipStore.
type storeProof struct {
	a *Analysis

	store   *caches.Access
	failure *caches.Outcome
	lookup  *caches.Lookup

	uses *caches.CacheUses
	// ways are the functions between the reads and the lookup. afterMiss answers whether a read stands on all of them.
	ways      []missWay
	afterMiss index.Answer
	// hitTests are those of all the cache's readers.
	hitTests []*caches.HitTest
}

// A missWay is one function on the way to the lookup.
type missWay struct {
	cache index.Path
	// target is the lookup, or the call or function literal that leads to it.
	target   ast.Node
	hitTests []*caches.HitTest
	// before and after are the moves that run on either side of the target, when the lookup fails.
	before, after []ast.Node
}

// addWays collects the ways to a target, and answers whether each has a read that skips it on any usable entry.
func (p *storeProof) addWays(cache index.Path, target ast.Node, depth int) index.Answer {
	fn := p.a.FuncOf(target)
	unread := index.Undecided(target,
		"%s can run with no read of the cache before it, so the store may replace an entry that is still served",
		p.a.LookupName(p.lookup.Call))
	if fn == nil || cache.Root == nil || depth < 0 {
		return unread
	}
	way := missWay{cache: cache, target: target, hitTests: p.a.HitTestsIn(cache, target)}
	way.before, way.after = p.movesAround(way)
	p.ways = append(p.ways, way)
	if len(way.hitTests) > 0 {
		answer := unread
		for _, c := range way.hitTests {
			if answer = p.alwaysSkips(c); answer.Holds() {
				break
			}
		}
		return answer
	}
	callers := p.a.Callers(fn)
	if fn.Decl == nil && (len(callers.Calls) == 0 || p.a.CallOf(fn.Node.(*ast.FuncLit)) != nil) {
		if _, runsHere := p.a.Parent(fn.Node).(*ast.CallExpr); runsHere {
			return p.addWays(cache, fn.Node, depth)
		}
	}
	if len(callers.Calls) == 0 || !p.a.CallersKnown(fn).Holds() {
		return unread
	}
	return index.Every(slices.Values(callers.Calls), func(call *ast.CallExpr) index.Answer {
		return p.addWays(p.a.CacheForCaller(cache, fn, call), call, depth-1)
	})
}

// movesAround lists what runs from a way's first read to its target, and from there on.
func (p *storeProof) movesAround(way missWay) (before, after []ast.Node) {
	isRead := func(m control.Move) bool { return len(way.hitTests) > 0 && m.Runs(way.hitTests[0].Read.Node) }
	collect := func(into *[]ast.Node) func(struct{}, control.Move) (struct{}, bool) {
		return func(none struct{}, m control.Move) (struct{}, bool) {
			if m.Node != nil && !m.Runs(way.target) && !p.a.IsImplicit(m.Node) {
				*into = append(*into, m.Node)
			}
			return none, !isRead(m) && !m.Runs(way.target)
		}
	}
	control.WalkBack(p.a.Control, way.target, struct{}{}, collect(&before))
	failure := p.failure
	if call, ok := way.target.(*ast.CallExpr); !ok || call != p.lookup.Call {
		failure = nil
		if ok && p.a.LookupAt(call) != nil && p.passesFailureOn(call) && p.a.isShortEnough(call).Holds() {
			failure = p.a.OutcomeOf(p.a.LookupAt(call), caches.Failed)
		}
	}
	if failure == nil || failure.Partial {
		control.Walk(p.a.Control, way.target, struct{}{}, collect(&after))
		return before, after
	}
	return before, slices.DeleteFunc(slices.Clone(failure.Reached[1:]), p.a.IsImplicit)
}

// passesFailureOn reports whether a call is of the lookup's function, and fails whenever the lookup does.
func (p *storeProof) passesFailureOn(call *ast.CallExpr) bool {
	return p.a.Called(call) == p.lookup.Func && p.lookup.Func.ReturnsError() && p.failure.AlwaysFails()
}

// alwaysSkips answers whether some hit of a hit test depends on nothing but the entry, so that
// an entry which lets the lookup run is one that no later call would be served either.
func (p *storeProof) alwaysSkips(c *caches.HitTest) (answer index.Answer) {
	dependsOn := func(test ast.Expr) index.Answer {
		return index.Undecided(test,
			"whether an entry is used depends on %s, so the store may replace one that is still served", p.a.Brief(test))
	}
	for getter := c.Read; getter.Wrapper != nil; getter = getter.Inner {
		for _, test := range control.TestsIn(getter.Wrapper.Body) {
			if !p.isAboutEntry(getter.Inner, test) {
				return dependsOn(test)
			}
		}
	}
	for _, hit := range c.Hits {
		answer = index.Every(slices.Values(hit), func(test control.Condition) index.Answer {
			if p.alsoGuardsStore(test) || p.isAboutEntry(c.Read, cmp.Or(test.Tag, test.Expr)) {
				return index.Proved()
			}
			return dependsOn(test.Expr)
		})
		// A read behind tests that were all found harmless is as good as one that always runs.
		read := p.a.Outermost(p.a.FuncOf(c.Target), c.Read.Node)
		if answer.Holds() && !p.a.Dominates(read, c.Target) &&
			!slices.ContainsFunc(p.a.Guards(read), func(test control.Condition) bool {
				return slices.Contains(hit, test)
			}) {
			answer = index.Undecided(read,
				"the read of the cache can be skipped, so the store may replace an entry that is still served")
		}
		if answer.Holds() {
			break
		}
	}
	return answer
}

// isAboutEntry reports whether a test comes out the same for every caller: it looks at the entry, or
// at how the cache was set up.
func (p *storeProof) isAboutEntry(read *caches.Access, test ast.Expr) bool {
	if logic, ok := ast.Unparen(test).(*ast.BinaryExpr); ok && index.IsBool(p.a.TypeOf(logic.X)) {
		return p.isAboutEntry(read, logic.X) && p.isAboutEntry(read, logic.Y)
	}
	if p.a.IsFromRead(read, test) {
		return !p.takesAgeFromCaller(read, test)
	}
	if x, _ := p.a.NilTest(control.Condition{Expr: test}); x != nil && p.a.CacheAt(x).Covers(read.Cache) {
		return true
	}
	return !index.Some(index.All[ast.Expr](test), func(e ast.Expr) bool {
		_, isCall := e.(*ast.CallExpr)
		_, isElement := e.(*ast.IndexExpr)
		v := p.a.VarOf(e)
		return isCall || isElement || v != nil && v != read.Cache.Root && (index.IsLocal(v) ||
			slices.ContainsFunc(p.a.Assignments(v), func(each index.Assignment) bool {
				_, isStatement := each.Node.(ast.Stmt)
				return isStatement || each.Value == nil && v.IsField()
			}))
	})
}

// takesAgeFromCaller reports whether a test of an entry, or its getter, uses a duration or a
// flag that each caller chooses.
func (p *storeProof) takesAgeFromCaller(read *caches.Access, test ast.Expr) bool {
	return slices.ContainsFunc(p.a.SourcesOf(test), func(source ast.Expr) bool {
		return (source == read.Node || !p.a.IsLookup(source)) &&
			index.Some(index.All[ast.Expr](source), func(e ast.Expr) bool {
				root := p.a.PathOf(e).Root
				return root != nil && root.Kind() == types.ParamVar && root != read.Cache.Root &&
					p.a.Owner(root) == p.a.FuncOf(e) &&
					(index.IsNamed(p.a.TypeOf(e), "time.Duration") || index.IsBool(p.a.TypeOf(e)) && e != read.Node)
			})
	})
}

func (p *storeProof) alsoGuardsStore(test control.Condition) bool {
	return p.a.PathOf(test.Expr).Root != nil &&
		slices.ContainsFunc(p.a.Guards(p.store.Node), func(c control.Condition) bool {
			return c.Holds == test.Holds && c.Tag == test.Tag && p.a.Same(c.Expr, test.Expr)
		})
}

// leavesNothingStale answers whether the entry that the store would have replaced, if any, is one that nobody is served.
func (p *storeProof) leavesNothingStale() index.Answer {
	const advice = "evict the entry when the lookup has failed, instead of storing"
	if len(p.hitTests) == 0 && !p.uses.Passed {
		return index.Proved()
	}
	if !p.afterMiss.Holds() {
		return p.afterMiss.Advise(advice)
	}
	for _, way := range p.ways {
		for _, own := range way.hitTests {
			if old := p.oldEntryIn(way, own.Read); old != nil {
				return index.Undecided(old, "the old entry is still used after a failure, and would now stay for good").
					Advise(advice)
			}
			for _, other := range p.hitTests {
				limits := p.a.AgeLimits(other)
				if slices.ContainsFunc(p.a.AgeLimits(own), func(limit string) bool {
					return !slices.Contains(limits, limit)
				}) {
					return index.Undecided(other.Read.Node,
						"another read accepts an entry that is too old for this one").Advise(advice)
				}
			}
		}
	}
	return index.Proved()
}

// oldEntryIn returns a use, after the lookup has failed, of the entry that a read gave, or nil.
func (p *storeProof) oldEntryIn(way missWay, read *caches.Access) ast.Node {
	old := p.a.LocalOf(p.a.AssignedTo(read.Node, 0))
	if old == nil || index.IsError(old.Type()) ||
		slices.ContainsFunc(p.lookup.Results, func(e ast.Expr) bool { return p.a.PathOf(e).Root == old }) {
		return nil
	}
	for _, use := range p.a.Uses(old) {
		follows := slices.ContainsFunc(way.after, func(n ast.Node) bool { return index.Contains(n, use) }) &&
			!p.a.Repeats(read.Node)
		if (follows || p.a.Dominates(way.target, use) && p.failure.Reaches(use)) && !p.a.IsTarget(use) &&
			!p.failure.Carries(use, use) && p.a.IsFromRead(read, use) {
			return use
		}
	}
	return nil
}

// allEffects is Effects, and goes on into the goroutines that are started and the functions that unseen code is given.
func (p *storeProof) allEffects(n ast.Node) iter.Seq[effects.Effect] {
	return func(yield func(effects.Effect) bool) {
		seen := map[ast.Node]bool{n: true}
		for roots := []ast.Node{n}; len(roots) > 0; roots = roots[1:] {
			for e := range p.a.Effects(roots[0]) {
				if !yield(e) {
					return
				}
				for _, fn := range p.handedOver(e) {
					if !seen[fn.Body] {
						seen[fn.Body], roots = true, append(roots, fn.Body)
					}
				}
			}
		}
	}
}

func (p *storeProof) handedOver(e effects.Effect) (found []*index.Func) {
	call, ok := e.Node.(*ast.CallExpr)
	if !ok || !e.Kind.Has(effects.Spawns|effects.Unknown) {
		return nil
	}
	if e.Kind == effects.Spawns {
		found, _ = p.a.Targets(call)
	}
	for _, arg := range call.Args {
		if fn := p.a.FuncValue(arg); fn != nil {
			found = append(slices.Clip(found), fn)
		}
	}
	return found
}

// accessIn returns the access to a map or library that an effect is, or nil.
func (p *storeProof) accessIn(e effects.Effect) *caches.Access {
	node, _ := e.Node.(ast.Expr)
	if assign, ok := e.Node.(*ast.AssignStmt); ok && len(assign.Lhs) == 1 {
		node = assign.Lhs[0]
	}
	// The read of a field stands for that of its element.
	if element, ok := p.a.Parent(e.Node).(*ast.IndexExpr); ok && e.Kind == effects.Reads && !p.a.IsTarget(element) {
		node = element
	}
	if call, ok := node.(*ast.CallExpr); ok && p.a.Called(call) != nil &&
		!slices.Contains(p.a.Extensions.CacheFunctions, p.a.CalleeName(call)) {
		return nil
	}
	return p.a.AccessAt(node)
}

// opOn returns what an effect does to the store's own cache.
func (p *storeProof) opOn(e effects.Effect) library.CacheOp {
	access := p.accessIn(e)
	if access == nil || !p.isOwn(access) ||
		e.Path.Last() == access.Cache.Last() && !p.a.MayBeOneCache(e.Path, p.store.Cache) {
		return library.NoCacheOp
	}
	return access.Op
}

// isOwn reports whether an innermost access is to the map or library behind the store.
func (p *storeProof) isOwn(access *caches.Access) bool {
	return access.Node == p.store.Innermost().Node ||
		slices.ContainsFunc(p.uses.Accesses, func(own *caches.Access) bool { return own.Node == access.Node })
}
