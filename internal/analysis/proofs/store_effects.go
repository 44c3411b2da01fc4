package proofs

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// onlyStores answers whether the store's statement has no effect but the store, and its cache's own upkeep.
func (p *storeProof) onlyStores() index.Answer {
	if index.Contains(p.lookup.Stmt, p.store.Node) {
		return index.Refuted(nil, "the lookup assigns straight to the cache").
			Advise("assign to a variable, and store that once the error is nil")
	}
	parts, ok := p.partsOfStatement()
	doesMore := func(at ast.Node) index.Answer {
		return index.Refuted(at, "the store is part of a statement that does more, or its result is used").
			Advise("skip only the store when the lookup has failed")
	}
	if !ok {
		return doesMore(nil)
	}
	var locking []effects.Effect
	wrapperDoesMore := func(e effects.Effect) index.Answer {
		if p.store.Wrapper == nil ||
			e.Frame.Site(nil) != p.store.Node && index.Contains(p.a.Statement(p.store.Node), e.Site()) {
			return doesMore(e.Node)
		}
		return index.Refuted(e.Node, "%s does more than store: %s",
			p.a.LookupName(p.store.Node.(*ast.CallExpr)), p.a.Explain(e)).
			Advise("make it skip only the store when the lookup has failed")
	}
	for _, part := range parts {
		for e := range p.allEffects(part) {
			if e.Kind.Has(effects.Locks | effects.Unlocks) {
				locking = append(locking, e)
			} else if !p.belongsToStore(e) {
				return wrapperDoesMore(e)
			}
		}
	}
	for _, e := range locking {
		if !slices.ContainsFunc(locking, func(other effects.Effect) bool {
			return other.Kind != e.Kind && other.Path == e.Path
		}) {
			return wrapperDoesMore(e)
		}
	}
	return index.Proved()
}

// partsOfStatement lists what would be lost with the store's statement, and reports whether
// that is all that depends on it.
func (p *storeProof) partsOfStatement() ([]ast.Node, bool) {
	node := p.store.Node
	switch stmt := p.a.Statement(node).(type) {
	case *ast.ExprStmt, *ast.GoStmt, *ast.DeferStmt:
		return []ast.Node{stmt}, p.a.Parent(node) == stmt
	case *ast.AssignStmt:
		discards := len(stmt.Rhs) == 1 && stmt.Rhs[0] == node &&
			!slices.ContainsFunc(stmt.Lhs, func(e ast.Expr) bool { return !index.IsBlank(e) })
		return []ast.Node{stmt}, discards || len(stmt.Lhs) == 1 && stmt.Lhs[0] == node
	case *ast.IfStmt:
		return p.partsOfCheck(stmt)
	}
	return nil, false
}

// partsOfCheck is partsOfStatement for "if err := store(); err != nil {…}" and its like.
func (p *storeProof) partsOfCheck(stmt *ast.IfStmt) ([]ast.Node, bool) {
	parts := []ast.Node{stmt.Cond}
	if init, ok := stmt.Init.(*ast.AssignStmt); ok && init.Tok == token.DEFINE && init.Rhs[0] == p.store.Node {
		parts = append(parts, init)
	} else if stmt.Init != nil || !index.Contains(stmt.Cond, p.store.Node) {
		return nil, false
	}
	branches := []ast.Stmt{stmt.Body, stmt.Else}
	// What happens when the store fails goes away with the store.
	tested, isNil := p.a.NilTest(control.Condition{Expr: stmt.Cond, Holds: true})
	if tested != nil && p.a.Resolve(tested) == p.store.Node && index.IsError(p.a.TypeOf(tested)) {
		if branches = branches[:1]; !isNil {
			branches = []ast.Stmt{stmt.Else}
		}
	}
	for _, branch := range branches {
		if branch == nil {
			continue
		}
		if index.Some(index.Own[ast.Stmt](branch), func(s ast.Stmt) bool { return p.a.Leaves([]ast.Stmt{s}) }) {
			return nil, false
		}
		parts = append(parts, branch)
	}
	return parts, true
}

// belongsToStore reports whether an effect of the store's statement may be skipped with it.
func (p *storeProof) belongsToStore(e effects.Effect) bool {
	call, _ := e.Node.(*ast.CallExpr)
	switch {
	case e.Kind.Has(effects.Reads | effects.Logs), p.opOn(e) != library.NoCacheOp, p.isStamp(e.Site()):
		return true
	case p.isBehindInterface(e.Frame) && (p.accessIn(e) != nil || e.Kind.Has(effects.IO|effects.Unknown)):
		return true
	case p.store.Innermost().Container == nil && e.Frame != nil && e.Kind.Has(effects.IO|effects.Unknown):
		return true // this is how a configured function stores
	case e.Kind == effects.Spawns:
		return len(p.handedOver(e)) > 0
	case e.Kind == effects.Assigns:
		stmt := p.a.Statement(p.store.Node)
		return index.DeclaredIn(e.Path.Root, stmt) || !index.Contains(p.a.Owner(e.Path.Root).Node, stmt)
	case e.Kind == effects.Writes:
		return p.isUpkeep(e)
	case e.Kind == effects.Unknown && call != nil:
		return library.IsDeterministic(p.a.Callee(call)) && p.a.MethodCall(call, "Encode") == nil ||
			library.IsTime(p.a.TypeOf(call)) ||
			p.a.MethodCall(call, "DeepCopy", "DeepCopyObject") != nil
	}
	return false
}

// isStamp reports whether n notes a time in a cache library, which was always free to drop it.
func (p *storeProof) isStamp(n ast.Node) bool {
	e, _ := n.(ast.Expr)
	access := p.a.AccessAt(e)
	return access != nil && access.Op == library.CacheStore && access.Certain && len(access.Values) > 0 &&
		!slices.ContainsFunc(access.Values, func(value ast.Expr) bool { return !library.IsTime(p.a.TypeOf(value)) })
}

// isBehindInterface reports whether the calls have gone through the store's method of a cache's interface.
func (p *storeProof) isBehindInterface(frame *calls.Frame) bool {
	return frame != nil &&
		(frame.Call == p.store.Innermost().Node && p.a.IsDynamic(frame.Call) || p.isBehindInterface(frame.Outer))
}

// isUpkeep reports whether a write in a setter keeps a cache's own order, size or ages, which no other code sees.
func (p *storeProof) isUpkeep(e effects.Effect) bool {
	if e.Subject == nil {
		return false
	}
	tracks := p.goesWithEviction(e)
	switch n := e.Node.(type) {
	case *ast.IncDecStmt:
		tracks = tracks || n.Tok == token.INC
	case *ast.CallExpr:
		tracks = tracks || p.a.Callee(n) != nil && library.IsContainer(p.a.Callee(n).Pkg())
	case *ast.AssignStmt:
		_, reslices := ast.Unparen(n.Rhs[0]).(*ast.SliceExpr)
		if e.Subject == p.store.Cache.Last() && p.a.IsNew(n.Rhs[0]) && p.a.IsNilAt(n.Lhs[0], n) == index.Yes {
			return true
		}
		tracks = tracks || len(n.Lhs) == 1 && (n.Tok == token.ADD_ASSIGN || n.Tok == token.SUB_ASSIGN || reslices ||
			p.a.CallTo(n.Rhs[0], "append", "make") != nil || library.IsTime(p.a.TypeOf(n.Rhs[0])))
	}
	return p.isStatistic(e) || tracks && p.a.UsesKnown(e.Subject).Holds() &&
		!slices.ContainsFunc(p.a.Uses(e.Subject), func(use *ast.Ident) bool {
			_, initial := p.a.Parent(use).(*ast.KeyValueExpr)
			return !initial && !p.isCacheCode(p.a.FuncOf(use))
		})
}

// isCacheCode reports whether fn is a getter, setter or evictor that makes no lookup, or is called only by those.
func (p *storeProof) isCacheCode(fn *index.Func) bool {
	return fn != nil && index.Fixpoint(p.a.Index, "is a cache's code", fn, true, func() bool {
		if p.a.PurposeOf(fn) != nil {
			return !index.Some(index.AllIn[*ast.CallExpr](fn), func(call *ast.CallExpr) bool {
				return p.a.IsLookup(call) && p.a.AccessAt(call) == nil
			})
		}
		calls := p.a.Callers(fn).Calls
		return len(calls) > 0 && p.a.CallersKnown(fn).Holds() &&
			!slices.ContainsFunc(calls, func(call *ast.CallExpr) bool { return !p.isCacheCode(p.a.FuncOf(call)) })
	})
}

// goesWithEviction reports whether an effect stands in a block that evicts from the store's cache, and stores nothing.
func (p *storeProof) goesWithEviction(e effects.Effect) bool {
	stmt := p.a.Statement(e.Node)
	if stmt == nil || p.a.CallTo(firstValue(stmt), "append") != nil {
		return false
	}
	inBlock := func(op library.CacheOp) bool {
		return slices.ContainsFunc(p.uses.Accesses, func(c *caches.Access) bool {
			return c.Op == op && p.a.Statement(c.Node) != nil && p.a.Parent(p.a.Statement(c.Node)) == p.a.Parent(stmt)
		})
	}
	return inBlock(library.CacheEvict) && !inBlock(library.CacheStore)
}

func firstValue(stmt ast.Stmt) ast.Expr {
	if assign, ok := stmt.(*ast.AssignStmt); ok {
		return assign.Rhs[0]
	}
	return nil
}

// isStatistic reports whether a write is to a counter that only ever grows, and on which nothing is decided.
func (p *storeProof) isStatistic(e effects.Effect) bool {
	if e.Subject == nil || e.Path.Steps.Has(index.Element) || !p.grows(e.Node) {
		return false
	}
	return !slices.ContainsFunc(p.a.Uses(e.Subject), func(use *ast.Ident) bool {
		read := p.a.Whole(use)
		if selector, ok := p.a.Parent(read).(*ast.SelectorExpr); ok && p.a.CallOf(selector) != nil {
			read = p.a.CallOf(selector)
		} else if call, ok := p.a.Parent(p.a.Parent(read)).(*ast.CallExpr); ok &&
			library.PackageOf(p.a.Callee(call)) == "sync/atomic" {
			read = call
		}
		if p.a.IsTarget(read) {
			return !p.grows(p.a.Parent(read))
		}
		call, _ := read.(*ast.CallExpr)
		changes := call != nil && library.BehaviourOf(p.a.Callee(call)) != library.Loads && !p.grows(call)
		return changes || !p.isOnlyReported(read, true)
	})
}

// grows reports whether n adds to a number.
func (p *storeProof) grows(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.IncDecStmt:
		return n.Tok == token.INC
	case *ast.AssignStmt:
		return n.Tok == token.ADD_ASSIGN
	case *ast.CallExpr:
		return library.AddsAtomically(p.a.Callee(n)) && p.a.Constant(n.Args[len(n.Args)-1]) != nil &&
			!index.Some(index.All[*ast.UnaryExpr](n.Args[len(n.Args)-1]), func(*ast.UnaryExpr) bool { return true })
	}
	return false
}

// isOnlyReported reports whether a number goes to logs and metrics or, if it may, to callers, and decides nothing.
func (p *storeProof) isOnlyReported(number ast.Expr, mayReturn bool) bool {
	return !slices.ContainsFunc(p.a.UsesOf(number, values.Query{Everywhere: true}), func(u values.Use) bool {
		switch u.Kind {
		case values.Inspected, values.Held, values.Captured:
			return false
		case values.Returned, values.Stored, values.Exposed:
			return !mayReturn
		}
		return true
	})
}

// standsAlone answers whether nothing on the ways to the store, or after it, counts on the entry being made.
func (p *storeProof) standsAlone() index.Answer {
	for _, way := range p.ways {
		for i, move := range slices.Concat(way.before, way.after) {
			for e := range p.allEffects(move) {
				if answer := p.ignoresEntry(way, move, e, i < len(way.before)); !answer.Holds() {
					return answer
				}
			}
		}
	}
	return index.Proved()
}

// isOwnEffect reports whether an effect of a move comes from the store's statement or the lookup, which are judged apart.
func (p *storeProof) isOwnEffect(e effects.Effect) bool {
	for frame, n := e.Frame, e.Node; ; frame, n = frame.Outer, frame.Call {
		if index.Contains(p.a.Statement(p.store.Node), n) || index.Contains(p.lookup.Stmt, n) ||
			n == p.store.Innermost().Node && frame == nil {
			return true
		}
		if frame == nil {
			return false
		}
	}
}

func (p *storeProof) ignoresEntry(way missWay, move ast.Node, e effects.Effect, before bool) index.Answer {
	if p.isOwnEffect(e) || index.Contains(p.a.Statement(p.store.Node), move) {
		return index.Proved()
	}
	site, _ := e.Site().(ast.Expr)
	if p.opOn(e) == library.CacheStore {
		// A store of another lookup's outcome is that lookup's business.
		filled := e.Frame != nil && p.a.IsLookedUp(p.accessIn(e).Values...)
		if !filled &&
			(before || p.a.CanFollow(move, p.store.Node) && !p.a.Repeats(move) && !p.failure.Carries(move, move)) {
			return index.Refuted(e.Site(), "the store replaces a placeholder or an earlier entry, which would stay").
				Advise("evict the entry when the lookup has failed, instead of storing")
		}
		return index.Proved()
	}
	if !e.Kind.Has(effects.Writes|effects.Assigns) || p.a.AccessAt(site).Is(library.CacheStore, way.cache) ||
		p.isNoBookkeeping(way, e) {
		return index.Proved()
	}
	if access := p.accessIn(e); access != nil && access.Op == library.CacheStore {
		return index.Refuted(e.Node, "the entry has a second part in another map").
			Advise("skip both stores when the lookup has failed")
	}
	return index.Refuted(e.Node, "%s, which may be bookkeeping for the entry", p.a.Explain(e)).
		Advise("skip that too when the lookup has failed")
}

// isNoBookkeeping reports whether a write beside the store cannot be a list, an index or a count of the cache's entries.
func (p *storeProof) isNoBookkeeping(way missWay, e effects.Effect) bool {
	root, access := e.Path.Root, p.accessIn(e)
	if access != nil && (access.Op != library.CacheStore || p.isUndone(access)) ||
		p.isStatistic(e) || p.goesWithEviction(e) {
		return true
	}
	if call, ok := e.Node.(*ast.CallExpr); ok && p.a.MethodCall(call, "MoveToFront", "MoveToBack") != nil {
		return true
	}
	if e.Subject != nil && root != nil && root != way.cache.Root && p.isOutcome(root) {
		return true
	}
	if e.Subject != nil && (isScalar(e.Subject.Type()) && !p.decidesHit(e.Subject) ||
		e.Subject == way.cache.Last() && p.a.IsNew(firstValue(p.a.Statement(e.Node)))) {
		return true
	}
	switch {
	case root == nil, !index.IsLocal(root), root == way.cache.Root:
		return false
	case e.Kind == effects.Assigns:
		return p.a.Owner(root) != p.a.Owner(way.cache.Root) || index.IsParameter(way.cache.Root)
	case index.IsParameter(root):
		return e.Frame == nil && (way.cache.Steps != "" || !index.IsLocal(way.cache.Root))
	}
	return p.a.IsNew(p.a.Declaration(root))
}

// decidesHit reports whether a variable or field is tested on the way round the lookup.
func (p *storeProof) decidesHit(v *types.Var) bool {
	return !index.IsLocal(v) && slices.ContainsFunc(p.ways, func(way missWay) bool {
		return slices.ContainsFunc(way.hitTests, func(c *caches.HitTest) bool {
			return slices.ContainsFunc(slices.Concat(c.Hits...), func(test control.Condition) bool {
				return p.a.Mentions(test.Expr, v)
			})
		})
	})
}

func (p *storeProof) isOutcome(v *types.Var) bool {
	return slices.ContainsFunc(p.failure.Tainted, func(path index.Path) bool { return path.Root == v })
}

// isUndone reports whether the lookup's function takes a mark, such as one of work in flight, out of another map again.
func (p *storeProof) isUndone(mark *caches.Access) bool {
	return slices.ContainsFunc(p.a.AccessesOf(mark.Cache, library.CacheEvict, p.lookup.Func), func(eviction *caches.Access) bool {
		return eviction.Wrapper == nil && slices.EqualFunc(eviction.Keys(), mark.Keys(), p.a.Same) &&
			(p.a.IsDeferred(eviction.Node) ||
				p.failure.Reaches(eviction.Node) && !p.a.CanFollow(eviction.Node, mark.Node))
	})
}

// isScalar reports whether a value of type t can neither list nor count entries.
func isScalar(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsNumeric == 0 || index.IsError(t) || library.IsTime(t) ||
		index.IsNamed(t, "sync/atomic.Bool")
}
