package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A Copy gives a local a copy of its value, so that writes through it no longer reach a cache.
type Copy struct {
	Var *types.Var
	// Steps lead from Var to the one map or slice that is copied, if Deep is false.
	Steps index.Steps
	Deep  bool
	// Before are the statements in front of which it is made.
	Before []ast.Stmt
}

// Through returns the use of v by which a write gets to its memory, if there is one.
func Through(w *caches.Write, v *types.Var, x *index.Index) (caches.Ref, bool) {
	// The last is the nearest to the cache, and the uses before it get their value from there.
	for _, use := range slices.Backward(w.Referent.Via) {
		if x.LocalOf(use.Expr) == v {
			return use, true
		}
	}
	return caches.Ref{}, false
}

// CanCopy proves that a copy changes nothing but that the cache stays as it was (proof 6). That takes all of these:
//   - making it cannot panic;
//   - nothing that still refers to the original, here or in a caller, looks at what is written;
//   - each write is made for this function's own use of the value, and not for the cache's other readers.
func (a *Analysis) CanCopy(c Copy, writes []*caches.Write, source caches.Referent) index.Answer {
	return index.InTurn(
		func() index.Answer {
			return index.Every(slices.Values(writes), func(w *caches.Write) index.Answer {
				return a.isNotForCache(w, c.Var, source)
			})
		},
		func() index.Answer {
			if use, _ := Through(writes[0], c.Var, a.Index); c.Deep && index.IsPointer(c.Var.Type()) &&
				len(a.ReferentsOf(caches.Ref{Expr: use.Expr}).All) == 0 {
				return index.Undecided(nil, "%s is this function's own, and only parts of it are shared", c.Var.Name())
			}
			return index.Every(slices.Values(c.Before), func(stmt ast.Stmt) index.Answer {
				return a.copiesSafely(c, stmt)
			})
		},
		func() index.Answer {
			return index.Every(slices.Values(a.divertedBy(c)), func(w *caches.Write) index.Answer {
				use, _ := Through(w, c.Var, a.Index)
				watch := &watcher{a: a, copy: &c, copied: a.placeOf(use), write: w, site: w.Site}
				return watch.unobserved(use, maxObservers)
			})
		},
	)
}

// divertedBy lists all the writes that would go to a copy, whoever's memory they change now.
func (a *Analysis) divertedBy(c Copy) []*caches.Write {
	all := index.Memo(a.Index, "all writes", a.Owner(c.Var), func() []*caches.Write {
		return a.WritesIn(a.Owner(c.Var), func(caches.Referent) bool { return true })
	})
	return slices.DeleteFunc(slices.Clone(all), func(w *caches.Write) bool {
		use, ok := Through(w, c.Var, a.Index)
		return !ok || !c.Deep && use.Steps != c.Steps || !slices.ContainsFunc(c.Before, func(stmt ast.Stmt) bool {
			return index.Contains(stmt, use.Expr) || a.CanFollow(stmt, use.Expr)
		})
	})
}

// copiesSafely answers whether the copy works on any value that the local can have at a statement.
func (a *Analysis) copiesSafely(c Copy, stmt ast.Stmt) index.Answer {
	v := c.Var
	if a.IsVolatile(v) && index.IsPointer(v.Type()) &&
		slices.ContainsFunc(a.Assignments(v), index.Assignment.TakesAddress) {
		return index.Undecided(nil, "the address of %s is taken", v.Name())
	}
	if a.Owner(v) != a.FuncOf(stmt) {
		return index.Undecided(stmt, "%s belongs to the function around this one", v.Name())
	}
	if !c.Deep {
		return index.Proved()
	}
	reaching, _ := a.Reaching(v, stmt)
	if library.IsUnstructured(v.Type()) && slices.ContainsFunc(reaching, func(each index.Assignment) bool {
		literal, ok := index.Unaddress(each.Value).(*ast.CompositeLit)
		return ok && len(literal.Elts) > 0
	}) {
		return index.Undecided(nil, "DeepCopy panics on an Unstructured that holds anything but JSON values")
	}
	// Generated methods take nil.
	if method := index.Method(v.Type(), "DeepCopy"); method != nil && !types.IsInterface(v.Type()) {
		if body := a.Source(method.Origin()); body == nil || a.FileOf(body.Node).Generated || !index.IsPointer(v.Type()) {
			return index.Proved()
		}
	}
	if slices.ContainsFunc(a.Uses(v), func(use *ast.Ident) bool {
		_, selected := a.Parent(use).(*ast.SelectorExpr)
		if assertion, ok := a.Parent(use).(*ast.TypeAssertExpr); ok {
			selected = assertion.Type != nil && a.AssignedTo(assertion, 1) == nil
		}
		runsFirst := a.Statement(use) == stmt && len(a.Guards(use)) == len(a.Guards(stmt))
		return selected && (runsFirst || a.Dominates(use, stmt) && a.Unchanged(v, use, stmt)) ||
			a.Dominates(use, stmt) && a.IsNilAt(use, stmt) == index.No
	}) || len(reaching) == 1 && a.isSurelySet(reaching[0], stmt) {
		return index.Proved()
	}
	return index.Undecided(stmt, "%s may be nil here", v.Name())
}

// isSurelySet reports whether an assignment's value is asserted, or comes with an error or a flag
// that has been tested by stmt.
func (a *Analysis) isSurelySet(each index.Assignment, stmt ast.Stmt) bool {
	if each.Value == nil {
		return false
	}
	if _, several := a.TypeOf(each.Value).(*types.Tuple); !several {
		_, asserts := each.Value.(*ast.TypeAssertExpr)
		return asserts
	}
	verdict := a.LocalOf(a.AssignedTo(each.Value, a.Verdict(each.Value)))
	known := a.ScenarioAt(stmt).Known.Of(verdict)
	_, asserts := each.Value.(*ast.TypeAssertExpr)
	if asserts {
		return slices.ContainsFunc(a.Facts(stmt), func(c control.Condition) bool { return a.Says(c, verdict, true) })
	}
	call, isCall := each.Value.(*ast.CallExpr)
	return isCall && verdict != nil && index.IsError(verdict.Type()) && known == index.No && len(a.Results(call)) == 2
}

// placeOf returns the steps from a use of a local to what is written.
func (a *Analysis) placeOf(use caches.Ref) index.Steps {
	if first, _ := use.Place().Split(); library.IsUnstructured(a.TypeOf(use.Expr)) && first != "" {
		return index.Steps("").Append(index.FieldStep("Object"))
	}
	return use.Place()
}

// maxObservers is how many callers above a write are asked whether they look at it.
const maxObservers = 5

// A watcher looks for code that sees a write through a reference which a copy would leave behind.
type watcher struct {
	a *Analysis
	// copy is nil in a caller. copied leads from its local to what is written.
	copy   *Copy
	copied index.Steps
	write  *caches.Write
	// site is the write, or the call that leads to it.
	site ast.Node
}

// CallersIgnore answers whether no caller, however far up, looks at what a write through a parameter has changed.
func (a *Analysis) CallersIgnore(w *caches.Write) index.Answer {
	return (&watcher{a: a, write: w}).callersIgnore(w.Referent, maxObservers)
}

func (w *watcher) callersIgnore(r caches.Referent, depth int) index.Answer {
	fn := w.a.Owner(w.a.LocalOf(r.Expr))
	if depth == 0 {
		return index.Undecided(fn.Type, "it comes through too many calls")
	}
	calls, known := w.a.Callers(fn).Calls, w.a.CallersKnown(fn)
	if fn.Obj != nil {
		for _, use := range w.a.TestUses(fn.Obj) {
			if call := w.a.CallOf(w.a.Whole(use)); call != nil && depth == maxObservers {
				calls = append(slices.Clip(calls), call)
			}
		}
	}
	return known.And(index.Every(slices.Values(calls), func(call *ast.CallExpr) index.Answer {
		ref, ok := w.a.PassedFor(call, r)
		if !ok {
			return index.Undecided(call, "a caller's own variable is written")
		}
		return (&watcher{a: w.a, write: w.write, site: call}).unobserved(ref, depth-1)
	}))
}

// unobserved answers whether the write is seen through none of the references that ref is taken from.
func (w *watcher) unobserved(ref caches.Ref, depth int) index.Answer {
	found, asked := w.a.ReferentsOf(ref), map[heldPlace]bool{}
	answer := index.Every(slices.Values(found.Holders), func(holder caches.Ref) index.Answer {
		key := heldPlace{w.a.LocalOf(holder.Expr), w.a.placeOf(holder)}
		if asked[key] {
			return index.Proved()
		}
		asked[key] = true
		return index.Every(slices.Values(w.a.lookAt(key.v, key.steps, w.isCopy)), w.missesWrite)
	})
	if !answer.Holds() {
		return answer
	}
	return index.Every(slices.Values(found.All), func(r caches.Referent) index.Answer {
		switch {
		case r.Owner == caches.Caller && w.a.FileOf(r.Expr).Test:
			return index.Undecided(r.Expr, "a test may look at what is written")
		case r.Owner == caches.Caller && w.a.LocalOf(r.Expr).Kind() != types.RecvVar:
			return w.callersIgnore(r, depth)
		case !w.a.IsShared(r) && (r.Owner != caches.Unknown || !isMiss(r, found.All)):
			return index.Undecided(r.Expr, "it may also come from %s, whose other users may rely on the write",
				w.a.Brief(r.Expr))
		}
		return index.Proved()
	})
}

// isMiss reports whether a referent is the call that gives a cache's entry where there is none yet.
func isMiss(r caches.Referent, all []caches.Referent) bool {
	_, isCall := r.Expr.(*ast.CallExpr)
	return isCall && slices.ContainsFunc(all, func(other caches.Referent) bool { return other.Owner == caches.Memo })
}

// A heldPlace is what is written, as one local leads to it.
type heldPlace struct {
	v     *types.Var
	steps index.Steps
}

// isCopy reports whether an expression that holds the written place would have the copy.
func (w *watcher) isCopy(u values.Use) bool {
	if w.copy == nil || w.a.LocalOf(u.Value) != w.copy.Var {
		return false
	}
	_, below := u.Steps.After(w.copied)
	_, above := w.copied.After(u.Steps)
	return (below || above) && slices.ContainsFunc(w.copy.Before, func(stmt ast.Stmt) bool {
		return index.Contains(stmt, u.Value) || w.a.Dominates(stmt, u.Value) ||
			w.a.CanFollow(stmt, u.Value) &&
				!w.a.CanChangeAfter(u.Value, w.a.Visited(firstOperand(w.a.Index, stmt)), w.copy.Var)
	})
}

// firstOperand returns a node that runs as stmt begins.
func firstOperand(x *index.Index, stmt ast.Stmt) ast.Node {
	for e := range index.Own[ast.Expr](stmt) {
		if !x.IsTarget(e) {
			return e
		}
	}
	return stmt
}

// missesWrite answers whether a use of the original comes too early to see the write, and keeps no reference for later.
func (w *watcher) missesWrite(u values.Use) index.Answer {
	site := u.Site()
	if w.copy == nil && index.Contains(w.site, site) ||
		w.copy == nil && index.Contains(site, w.site) && u.Kind != values.Captured {
		return index.Proved()
	}
	follows := w.follows(w.site, site)
	switch u.Kind {
	case values.Held, values.Captured:
		return index.Proved()
	case values.Stored, values.Sent, values.Spawned, values.Deferred, values.Opaque, values.Exposed:
		if u.Target != nil && u.Kind == values.Stored && w.storesInCache(u) {
			return index.Proved()
		}
		follows = follows || w.follows(site, w.site)
	}
	if !follows {
		return index.Proved()
	}
	if u.Kind == values.Opaque {
		return index.Undecided(site, "a part of it may be kept elsewhere, and would not see the write")
	}
	if w.copy == nil {
		return index.Refuted(site, "a caller may rely on the write")
	}
	return index.Refuted(site, "a part or an alias is taken before the copy would be made, and would not see the write")
}

// storesInCache reports whether a store is the one that fills the cache on a miss.
func (w *watcher) storesInCache(u values.Use) bool {
	read := w.write.Referent
	return read.Owner == caches.Memo &&
		index.Some(index.All[*ast.Ident](u.Node), func(id *ast.Ident) bool { return w.a.VarOf(id) == read.Cache })
}

// follows reports whether then can run after first on the same value. A loop that takes a new one
// on each pass does not count.
func (w *watcher) follows(first, then ast.Node) bool {
	for _, use := range w.write.Referent.Via {
		if v := w.a.LocalOf(use.Expr); w.a.FuncOf(first) == w.a.FuncOf(then) &&
			w.a.Owner(v) == w.a.FuncOf(first) && !index.IsParameter(v) &&
			w.a.Declaration(v) != nil && w.a.Statement(then) != nil && w.a.LoopOf(w.a.Declaration(v)) != nil &&
			index.Contains(w.a.LoopOf(w.a.Declaration(v)), then) && w.a.Mentions(w.a.Statement(then), v) {
			return w.a.CanChangeAfter(first, w.a.Visited(then), v)
		}
	}
	return w.a.CanFollow(first, then)
}
