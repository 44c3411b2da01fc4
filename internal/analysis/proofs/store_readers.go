package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

const (
	adviceForReadBack = "return the failure directly, and store only successes"
	adviceForRecord   = "keep the entry, and have the read before the lookup take a failure for a miss"
	// maxGetters is how many functions may lie between a use of the cache and the code that it serves.
	maxGetters = 4
)

// hasNoOtherReaders answers whether all that can tell a missing entry from a failed one goes on to look it up.
func (p *storeProof) hasNoOtherReaders() index.Answer {
	inner := p.store.Innermost()
	if inner.Container == nil {
		return index.Proved() // the config says that it is a cache
	}
	name := p.a.Brief(inner.Container)
	if !slices.ContainsFunc(p.uses.Accesses, func(c *caches.Access) bool { return c.Node == inner.Node }) {
		return index.Undecided(inner.Node, "the uses of %s cannot be listed", name).Advise(adviceForRecord)
	}
	return index.InTurn(
		p.isNotReadBack,
		func() index.Answer { return index.Every(slices.Values(p.uses.Accesses), p.judgeAccess) },
		func() index.Answer { return index.Every(slices.Values(p.uses.Scans), p.judgeScan) },
		func() index.Answer { return index.Every(slices.Values(p.uses.Counts), p.judgeCount) },
		func() index.Answer {
			return index.Every(slices.Values(p.uses.Others), func(u values.Use) index.Answer {
				if u.Value != nil && !p.concerns(p.a.CacheAt(u.Value), u.Node, maxGetters) {
					return index.Proved()
				}
				return p.a.Unknown(u, name)
			})
		},
	).Advise(adviceForRecord)
}

// isNotReadBack answers whether the calls that follow the store leave the cache unread. A recursive one
// may count on the entry to end.
func (p *storeProof) isNotReadBack() index.Answer {
	own := p.ways[0]
	for _, move := range own.after {
		if !p.a.CanFollow(p.store.Node, move) || slices.Contains(own.before, move) {
			continue
		}
		for e := range p.allEffects(move) {
			site, _ := e.Site().(ast.Expr)
			if access := p.a.AccessAt(site); p.opOn(e) == library.CacheRead && !p.isOwnEffect(e) &&
				(access == nil || access.Op == library.CacheRead) {
				return readBack(e.Site())
			}
		}
	}
	return index.Proved()
}

func readBack(at ast.Node) index.Answer {
	return index.Refuted(at, "the entry is read back, which would find nothing").Advise(adviceForReadBack)
}

func (p *storeProof) judgeAccess(access *caches.Access) index.Answer {
	if access.Op == library.CacheRead {
		return p.judgeRead(access, maxGetters)
	}
	// LoadOrStore and LoadAndDelete read too.
	call, ok := access.Node.(*ast.CallExpr)
	if ok && access.Op != library.CacheManage && len(p.a.Results(call)) > 1 && p.a.AssignedTo(call, 0) != nil &&
		!index.IsBlank(p.a.AssignedTo(call, 0)) ||
		ok && access.Op == library.CacheEvict && len(p.a.Results(call)) > 1 &&
			index.CallStatement(p.a.Statement(call)) != call {
		if !p.a.IsLookedUp(access.Values...) && p.concerns(access.Cache, call, maxGetters) {
			return index.Undecided(call, "%s also reads the entry", p.a.CalleeText(call))
		}
	}
	return index.Proved()
}

// judgeRead answers whether a read that finds nothing leads to a lookup, in its own function or
// in all that call its getter.
func (p *storeProof) judgeRead(read *caches.Access, depth int) index.Answer {
	fn := p.a.FuncOf(read.Node)
	if !p.concerns(read.Cache, read.Node, maxGetters) {
		return index.Proved()
	}
	if c := p.fillsOnMiss(read); c != nil {
		p.hitTests = append(p.hitTests, c)
		return p.judgeMiss(c)
	}
	refused := index.Undecided(read.Node,
		"%s reads the cache with no lookup on a miss, so it would no longer see the failure", p.a.FuncName(read.Node))
	if fn == nil {
		return refused
	}
	for _, earlier := range p.a.AccessesOf(read.Cache, library.CacheRead, fn) {
		sameKey := slices.EqualFunc(earlier.Keys(), read.Keys(), func(x, y ast.Expr) bool {
			return p.a.Spelling(x) == p.a.Spelling(y)
		})
		if earlier.Node != read.Node && sameKey && p.a.Dominates(earlier.Node, read.Node) &&
			p.fillsOnMiss(earlier) != nil {
			return index.Proved() // judgeMiss sees to it
		}
	}
	if p.onlyMaintains(fn) {
		return index.Proved()
	}
	invocations := p.a.InvocationsOf(fn)
	if depth == 0 || fn.Sig.Results().Len() == 0 || len(invocations.Calls) == 0 ||
		len(invocations.Handovers) > 0 || !invocations.Seen.Holds() {
		return refused
	}
	return index.Every(slices.Values(invocations.Calls), func(call *ast.CallExpr) index.Answer {
		outer := p.a.AccessAt(call)
		if outer == nil || outer.Op != library.CacheRead || outer.Wrapper == fn && outer.Inner.Cache != read.Cache {
			outer = &caches.Access{Op: library.CacheRead, Node: call, Cache: p.a.CacheForCaller(read.Cache,
				fn, call), Inner: read, Wrapper: fn}
		}
		return p.judgeRead(outer, depth-1)
	})
}

// concerns reports whether code that names a cache can be run for the store's own, and not just for others of its type.
func (p *storeProof) concerns(cache index.Path, at ast.Node, depth int) bool {
	if cache.Root != nil && !p.a.MayBeOneCache(cache, p.store.Cache) {
		return false
	}
	fn := p.a.DeclOf(at)
	if cache.Root == nil || fn == nil || cache.Root != fn.Sig.Recv() || depth == 0 || !p.isPrivateInstance(cache) {
		return true
	}
	invocations := p.a.InvocationsOf(fn)
	return len(invocations.Handovers) > 0 || !invocations.Seen.Holds() ||
		slices.ContainsFunc(invocations.Calls, func(call *ast.CallExpr) bool {
			return p.concerns(p.a.CacheForCaller(cache, fn, call), call, depth-1)
		})
}

// isPrivateInstance reports whether the receiver at the root of cache is, for the store, in a variable
// that no other module can name.
func (p *storeProof) isPrivateInstance(cache index.Path) bool {
	instance := index.Path{Root: p.store.Cache.Root}
	for step, rest := p.store.Cache.Steps.Split(); step != "" &&
		rest.Len() >= cache.Steps.Len(); step, rest = rest.Split() {
		instance.Steps = instance.Steps.Append(step)
	}
	holder := instance.Last()
	return holder != nil && instance.Extend(cache.Steps) == p.store.Cache && !index.IsLocal(holder) &&
		!holder.Embedded() && !p.a.IsAPI(holder)
}

// fillsOnMiss returns the hit test by which a read's hit skips a store into the same cache, or nil.
func (p *storeProof) fillsOnMiss(read *caches.Access) *caches.HitTest {
	for fn := p.a.FuncOf(read.Node); fn != nil; fn = p.a.FuncOf(fn.Node) {
		var moves []ast.Node
		control.Walk(p.a.Control, p.a.Outermost(fn, read.Node), struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
			if m.Node != nil && !p.a.IsImplicit(m.Node) {
				moves = append(moves, m.Node)
			}
			return none, !m.Runs(read.Node)
		})
		// The lookup makes the best target, as more tests may lie between it and its store.
		for _, move := range moves {
			if !index.Some(index.All[ast.Expr](move), p.a.IsFallible) && !p.fills(move) {
				continue
			}
			leadsToStore := func(then ast.Node) bool {
				return (then == move || p.a.CanFollow(move, then)) && p.fills(then) && p.hasKeyOf(read, then)
			}
			if c := p.a.Consults(read, move); c != nil && slices.ContainsFunc(moves, leadsToStore) {
				return c
			}
		}
	}
	return nil
}

// hasKeyOf reports whether a move is given every parameter and loop variable that a read's key is made of.
func (p *storeProof) hasKeyOf(read *caches.Access, move ast.Node) bool {
	given := p.a.SourcesOf(slices.Collect(index.All[ast.Expr](move))...)
	return !slices.ContainsFunc(p.a.SourcesOf(read.Keys()...), func(source ast.Expr) bool {
		return index.Some(index.All[*ast.Ident](source), func(id *ast.Ident) bool {
			v := p.a.LocalOf(id)
			if v == nil || index.IsContext(v.Type()) || index.IsBool(v.Type()) || library.IsTime(v.Type()) {
				return false
			}
			isInput := v.Kind() == types.ParamVar ||
				slices.ContainsFunc(p.a.Assignments(v), func(each index.Assignment) bool {
					return index.LoopBody(each.Node) != nil
				})
			return isInput && !slices.ContainsFunc(given, func(e ast.Expr) bool { return p.a.Mentions(e, v) })
		})
	})
}

// fills reports whether running n may store into the cache.
func (p *storeProof) fills(n ast.Node) bool {
	type question struct{ n, store ast.Node }
	return index.Memo(p.a.Index, "fills a cache", question{n, p.store.Node}, func() bool {
		for e := range p.allEffects(n) {
			assign, _ := e.Node.(*ast.AssignStmt)
			if p.opOn(e) == library.CacheStore ||
				assign != nil && slices.ContainsFunc(assign.Lhs, func(target ast.Expr) bool {
					return p.a.AccessAt(target) != nil && p.isOwn(p.a.AccessAt(target))
				}) {
				return true
			}
		}
		return false
	})
}

// judgeMiss answers whether, after a miss, the function reads the entry again only once some other store has made it.
func (p *storeProof) judgeMiss(c *caches.HitTest) index.Answer {
	fn, read := p.a.FuncOf(c.Target), c.Read
	s := p.a.Missing(read)
	missing := s.Decide
	s.Decide = func(e ast.Expr, s control.Scenario) index.Truth {
		if call, ok := e.(*ast.CallExpr); ok && (call == p.lookup.Call || p.passesFailureOn(call)) {
			return index.Yes
		}
		return missing(e, s)
	}
	// skipped says that the store would have run, and moved that the function has gone on to another key.
	type state struct{ skipped, moved bool }
	answer, reads := index.Proved(), p.a.AccessesOf(read.Cache, library.CacheRead, fn)
	control.SimulateWith(p.a.Control, p.a.Outermost(fn, read.Node), s, state{}, func(now state, m control.Move, _ control.Scenario) (state, bool) {
		_, ranges := m.Enter.(*ast.RangeStmt)
		now.moved = now.moved || ranges && index.Contains(m.Enter, read.Node) || p.changesKey(m, read)
		if m.Node == nil || p.a.IsImplicit(m.Node) {
			return now, true
		}
		leadsToStore := m.Runs(p.store.Node) ||
			slices.ContainsFunc(p.ways[1:], func(way missWay) bool { return m.Runs(way.target) })
		for _, again := range reads {
			switch looksUp := again.Wrapper != nil && p.fills(again.Node); {
			case !m.Runs(again.Node), looksUp && !now.skipped:
			case now.skipped && !now.moved, !looksUp && p.fillsOnMiss(again) == nil:
				answer = answer.And(readBack(again.Node))
			}
		}
		now.skipped = now.skipped || leadsToStore
		return now, answer.Holds() && (leadsToStore || !p.fills(m.Node))
	})
	return answer
}

func (p *storeProof) changesKey(m control.Move, read *caches.Access) bool {
	return slices.ContainsFunc(index.AssignedBy(m.Assigner()), func(target ast.Expr) bool {
		v := p.a.LocalOf(target)
		return v != nil && slices.ContainsFunc(read.Keys(), func(key ast.Expr) bool { return p.a.Mentions(key, v) }) &&
			(!p.a.IsFixed(v) || !p.a.IsConstantEntry(target))
	})
}

// onlyMaintains reports whether fn stores or evicts, and lets nothing of the entries out but a count or a flag.
func (p *storeProof) onlyMaintains(fn *index.Func) bool {
	if fn == nil || index.Some(fn.Sig.Results().Variables(), func(v *types.Var) bool {
		basic, ok := v.Type().Underlying().(*types.Basic)
		return (!ok || basic.Info()&types.IsString != 0) && !index.IsError(v.Type())
	}) {
		return false
	}
	purpose, changes := p.a.PurposeOf(fn), false
	for e := range p.allEffects(fn.Body) {
		call, _ := e.Node.(*ast.CallExpr)
		switch op := p.opOn(e); {
		case op != library.NoCacheOp:
			changes = changes || op == library.CacheEvict ||
				op == library.CacheStore && purpose != nil && purpose.Op == op
		case e.Kind.Has(effects.Reads | effects.Logs | effects.Locks | effects.Unlocks | effects.Sleeps | effects.Receives):
		case e.Kind == effects.Assigns &&
			(p.a.Owner(e.Path.Root) == nil || index.Contains(fn.Node, p.a.Owner(e.Path.Root).Node)):
		case e.Kind == effects.Writes && (p.isUpkeep(e) || p.goesWithEviction(e)):
		case call != nil && (library.IsTime(p.a.TypeOf(call)) ||
			p.a.Callee(call) != nil && library.IsStopMethod(p.a.Callee(call).Name())):
		case call != nil && slices.Contains(p.uses.Scans, ast.Node(call)), slices.Contains(p.uses.Counts, call):
		default:
			return false
		}
	}
	if fn.Sig.Results().Len() == 0 || purpose != nil && purpose.Op == library.CacheStore {
		return changes
	}
	// A getter that evicts what has expired still answers its caller, and a sweep may count only what is old.
	return changes && (purpose == nil || purpose.Op != library.CacheRead) &&
		!slices.ContainsFunc(control.TestsIn(fn.Body), func(test ast.Expr) bool {
			return !index.Some(index.All[ast.Expr](test), func(e ast.Expr) bool { return library.IsTime(p.a.TypeOf(e)) })
		})
}

func (p *storeProof) judgeScan(scan ast.Node) index.Answer {
	var cache ast.Expr
	if loop, ok := scan.(*ast.RangeStmt); ok {
		cache = loop.X
	} else {
		cache = p.a.Receiver(scan.(*ast.CallExpr))
	}
	if !p.concerns(p.a.CacheAt(cache), scan, maxGetters) || p.onlyMaintains(p.a.FuncOf(scan)) {
		return index.Proved()
	}
	return index.Refuted(scan, "a loop goes through the entries, and would then miss this key")
}

func (p *storeProof) judgeCount(count *ast.CallExpr) index.Answer {
	cache, fn := p.a.Receiver(count), p.a.FuncOf(count)
	if cache == nil {
		cache = count.Args[0]
	}
	switch {
	case fn == nil:
	case !p.concerns(p.a.CacheAt(cache), count, maxGetters), p.onlyMaintains(fn), p.onlyLimitsSize(count),
		p.isOnlyReported(count, fn.Obj != nil && library.IsSizeName(fn.Obj.Name())):
		return index.Proved()
	}
	return index.Undecided(count, "the number of entries is used, and would change")
}

// onlyLimitsSize reports whether a count is in the test of an if or a for that does nothing but
// evict, store or start afresh.
func (p *storeProof) onlyLimitsSize(count *ast.CallExpr) bool {
	stmt := p.a.Statement(count)
	var test ast.Expr
	switch stmt := stmt.(type) {
	case *ast.IfStmt:
		test = stmt.Cond
	case *ast.ForStmt:
		test = stmt.Cond
	}
	if test == nil || !index.Contains(test, count) ||
		index.Some(index.Own[*ast.ReturnStmt](stmt), func(*ast.ReturnStmt) bool { return true }) {
		return false
	}
	changes := false
	for e := range p.allEffects(stmt) {
		resets := e.Kind == effects.Writes && e.Subject == p.store.Cache.Last()
		changes = changes || resets || p.opOn(e) == library.CacheEvict
		if !resets && p.opOn(e) == library.NoCacheOp && !e.Kind.Has(effects.Quiet) &&
			!p.goesWithEviction(e) && e.Node != count {
			return false
		}
	}
	return changes
}
