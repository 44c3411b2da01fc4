package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// An approach is a place through which control comes to a request: the request, a literal around it, or a call.
type approach struct {
	site ast.Node
	// signal is the one that is to end the request, in its own declaration. Above that, any may be.
	signal index.Path
	// bare says that no context comes this way as the code stands.
	bare bool
}

func (a *Analysis) approachesTo(request ast.Node, signal index.Path) []approach {
	const maxCalls = 2
	var all []approach
	level := []approach{{request, signal, signal.Root == nil}}
	for range maxCalls + 1 {
		var next []approach
		for _, each := range level {
			for ; a.FuncOf(each.site) != nil; each.site = a.FuncOf(each.site).Node {
				all = append(all, each)
			}
			if fn := a.FuncAt(each.site); fn != nil && fn.Decl != nil {
				for _, call := range a.Callers(fn).Calls {
					next = append(next, approach{site: call, bare: each.bare && !a.takesContext(fn)})
				}
			}
		}
		level = next
	}
	return all
}

// WhyDetached says why a request is meant to go on when a signal has ended, or returns "": it is cleanup,
// or serves more callers than one. With no signal, it is one that is yet to be passed in.
func (a *Analysis) WhyDetached(r contexts.Request, signal index.Path) string {
	if call, ok := r.Node.(*ast.CallExpr); ok &&
		library.IsCleanupName(library.NameOfCall(a.Index, call)) && !a.IsAskedFor(call) {
		return a.CalleeText(call) + " is cleanup"
	}
	if signal.Steps != "" && signal.Last() != nil {
		if late := a.NotLate(r.Node, Ending{Signal: signal}); !late.Holds() {
			return late.Why
		}
	}
	for _, each := range a.approachesTo(r.Node, signal) {
		own := each.bare || each.signal.Root != nil
		call, _ := each.site.(*ast.CallExpr)
		switch fn := a.DeclOf(each.site); {
		case a.FirstUse(each.site) != nil, a.isInFlightGroup(each.site):
			return "its result is shared with other callers"
		case fn != nil && library.IsCleanupName(fn.Obj.Name()) && (own || r.Writes), a.IsCleanup(each.site):
			return "it is part of cleanup"
		case each.bare && fn != nil && (a.RunsLater(each.site, fn.Type) ||
			call != nil && a.HowRun(call) == control.InGoroutine && !a.Joined(call)):
			return "it is started to outlive its caller"
		case (own || r.Writes) && a.followsFailure(each.site, r.Writes):
			return "it cleans up after a failure"
		case each.bare && call != nil && (a.IsExcused(call) || a.IsExplained(call)):
			return "a comment speaks of its context"
		case own && a.lastingEndBefore(each.site, Ending{Signal: each.signal}), each.bare && a.isLateForField(each.site):
			return "it runs after cancellation"
		}
	}
	return ""
}

// isLateForField reports whether the context at hand at site is a field, which may have ended by then.
func (a *Analysis) isLateForField(site ast.Node) bool {
	signal := a.ContextAt(site, contexts.Need{}).Signal
	return signal.Steps != "" && signal.Last() != nil && !a.NotLate(site, Ending{Signal: signal}).Holds()
}

// IsAskedFor reports whether a call gives a value beside its error, and that is not dropped.
func (a *Analysis) IsAskedFor(call *ast.CallExpr) bool {
	return len(a.Results(call)) > 1 && !index.IsBlank(a.AssignedTo(call, 0)) &&
		index.CallStatement(a.Statement(call)) != call
}

func (a *Analysis) isInFlightGroup(site ast.Node) bool {
	call, passed := a.Parent(site).(*ast.CallExpr)
	return passed && library.SharesCall(a.Callee(call))
}

// lastingEndBefore reports whether site lies behind a wait, a test or a call that lasts until a signal ends.
func (a *Analysis) lastingEndBefore(site ast.Node, e Ending) bool {
	return index.Some(index.OwnIn[ast.Expr](a.FuncOf(site)), func(candidate ast.Expr) bool {
		if !mayBeEnd(candidate) || index.Contains(candidate, site) || index.Contains(site, candidate) ||
			a.isPutOff(candidate) || !a.CanFollow(candidate, site) {
			return false
		}
		found, ok := a.endAt(candidate, e)
		return ok && !found.incidental && a.leadsTo(found, site, e)
	})
}

// followsFailure reports whether site runs only once a call has failed, as one may that a context cuts short.
// For a write, any call will do. A test that tells another kind of failure, such as IsNotFound, rules that out.
func (a *Analysis) followsFailure(site ast.Node, writes bool) bool {
	guards := a.Guards(site)
	return index.Some(index.OwnIn[*ast.CallExpr](a.FuncOf(site)), func(call *ast.CallExpr) bool {
		err := a.ErrorOf(call)
		if err == nil || index.Contains(site, call) || !writes && !a.isTold(call, Ending{}) {
			return false
		}
		tested := slices.ContainsFunc(guards, func(guard control.Condition) bool {
			return a.Mentions(guard.Expr, err) &&
				a.Holds(guard, control.Scenario{Known: control.Known{}.With(err, index.No)}) == index.No &&
				slices.ContainsFunc(a.reachingAt(err, guard.Expr), func(each index.Assignment) bool {
					return each.Value == call
				})
		})
		return tested && a.runsOnFailure(call, site)
	})
}

func (a *Analysis) reachingAt(v *types.Var, at ast.Node) []index.Assignment {
	reaching, _ := a.Reaching(v, at)
	return reaching
}

// runsOnFailure reports whether site can run, in the same pass of any loop, after a call has been cancelled.
func (a *Analysis) runsOnFailure(call *ast.CallExpr, site ast.Node) (runs bool) {
	control.Simulate(a.Control, call, a.cancelling(call), func(m control.Move, _ control.Scenario) bool {
		runs = runs || m.Node != nil && index.Contains(m.Node, site)
		return !runs && (m.Enter == nil || !index.Contains(m.Enter, call))
	})
	return runs
}

// RecordsNoOutcome answers whether a request may be given up without losing track of work that
// is already done or accepted.
func (a *Analysis) RecordsNoOutcome(r contexts.Request, signal index.Path) index.Answer {
	approaches, named := a.approachesTo(r.Node, signal), false
	return index.Every(slices.Values(approaches), func(each approach) index.Answer {
		if call, ok := each.site.(*ast.CallExpr); ok {
			named = named || library.IsRecordName(library.NameOfCall(a.Index, call)) ||
				a.MethodCall(a.Receiver(call), "Status") != nil
		}
		if !r.Writes && !each.bare && each.signal.Root == nil {
			return index.Proved()
		}
		if taken := a.acceptedWork(each.site); taken != nil && r.Imperative {
			return index.Refuted(taken, "it passes on work that has been accepted, which would be lost")
		}
		var pass ast.Node = a.FuncOf(each.site).Body
		if loop, ok := a.loopUntil(each.site, Ending{Signal: each.signal}).(ast.Stmt); ok {
			pass = loop
		}
		return index.Every(index.Own[*ast.CallExpr](pass), func(earlier *ast.CallExpr) index.Answer {
			if !a.comesBefore(earlier, each.site) || !a.isOutcomeOf(earlier, each.site, r, named) {
				return index.Proved()
			}
			if !r.Writes {
				return index.Refuted(earlier, "it runs even when %s was cancelled, and may be meant to",
					a.CalleeText(earlier))
			}
			return index.Refuted(earlier, "it may record or complete what %s did, and so has to finish",
				a.CalleeText(earlier))
		})
	})
}

// PreparesNoRecord answers whether the failure of a request would skip no write that is kept on a background context
// for the sake of work that is done by then.
func (a *Analysis) PreparesNoRecord(request ast.Expr, signal index.Path) index.Answer {
	return index.Every(slices.Values(a.approachesTo(request, signal)), func(each approach) index.Answer {
		return index.Every(slices.Values(a.detachedWritesAfter(each.site)), func(write contexts.Request) index.Answer {
			needed := a.RecordsNoOutcome(write, each.signal)
			if needed.Holds() || needed.At == each.site ||
				a.FuncOf(needed.At) == a.FuncOf(each.site) && !a.CanFollow(needed.At, each.site) {
				return index.Proved()
			}
			// A controller's next pass makes up for one that any failure has cut short.
			if done, ok := needed.At.(*ast.CallExpr); ok && !write.Imperative && a.conductOf(done).Writes &&
				!a.conductOf(done).Imperative {
				return index.Proved()
			}
			return index.Refuted(write.Node, "its failure would skip %s, which has to finish",
				a.CalleeText(write.Node.(*ast.CallExpr)))
		})
	})
}

// detachedWritesAfter lists the writes on a background context that can follow site in its function and its pass.
func (a *Analysis) detachedWritesAfter(site ast.Node) (writes []contexts.Request) {
	call, ok := site.(*ast.CallExpr)
	if !ok {
		return nil
	}
	for root := range index.OwnIn[*ast.CallExpr](a.FuncOf(site)) {
		if a.IsDeferred(root) {
			continue
		}
		if hidden := a.hiddenWork(root); hidden.Waits && root != call && a.comesBefore(call, root) {
			writes = append(writes, contexts.Request{Conduct: hidden, Node: root})
		}
		if !a.IsBackground(root) {
			continue
		}
		for _, r := range a.HandlingOf(root).Requests {
			if r.Writes && r.Node != site && a.FuncOf(r.Node) == a.FuncOf(site) && a.comesBefore(call, r.Node) {
				writes = append(writes, r)
			}
		}
	}
	return writes
}

// DetachedWriteAhead returns a write on a background context that can follow a request, also in a caller; or nil.
func (a *Analysis) DetachedWriteAhead(request ast.Expr, signal index.Path) ast.Node {
	for _, each := range a.approachesTo(request, signal) {
		if writes := a.detachedWritesAfter(each.site); len(writes) > 0 {
			return writes[0].Node
		}
	}
	return nil
}

// hiddenWork says what a helper of the same package writes though it is given no context. Waits is set if it
// does so on a background one.
func (a *Analysis) hiddenWork(call *ast.CallExpr) contexts.Conduct {
	elsewhere := a.Callee(call) != nil && a.Callee(call).Pkg() != a.FileOf(call).Pkg.Types
	if elsewhere || a.Called(call) == nil || a.StopArgument(call) != nil {
		return contexts.Conduct{}
	}
	helper := a.Called(call)
	return index.Fixpoint(a.Index, "hidden work", helper, contexts.Conduct{}, func() (work contexts.Conduct) {
		for inner := range index.OwnIn[*ast.CallExpr](helper) {
			found := a.hiddenWork(inner)
			switch {
			case a.IsBackground(inner):
				found = a.HandlingOf(inner).Conduct
			case library.MayRespond(a.Index, inner),
				a.StopArgument(inner) == nil && a.IsDynamic(inner) &&
					library.IsWriteName(library.NameOfCall(a.Index, inner)):
				found = contexts.Conduct{Writes: true, Imperative: true}
			}
			if found.Writes {
				work = contexts.Conduct{
					Waits: work.Waits || found.Waits, Writes: true, Imperative: work.Imperative || found.Imperative,
				}
			}
		}
		return work
	})
}

// comesBefore reports whether a call can run before site in one pass of any loop around it.
func (a *Analysis) comesBefore(call *ast.CallExpr, site ast.Node) bool {
	if index.Contains(call, site) || a.isPutOff(call) {
		return false
	}
	return index.Contains(site, call) && isCall(asExpr(site)) || a.Reaches(call,
		func(m control.Move) bool { return m.Node != nil && index.Contains(m.Node, site) },
		func(m control.Move) bool { return m.Enter != nil && index.Contains(m.Enter, call) })
}

// isOutcomeOf reports whether the request that site leads to may be there for the sake of an earlier call.
// named says that its name, or that of a function on the way, is a record's.
func (a *Analysis) isOutcomeOf(earlier *ast.CallExpr, site ast.Node, r contexts.Request, named bool) bool {
	name, fails := library.NameOfCall(a.Index, earlier), slices.ContainsFunc(a.Results(earlier), index.IsError)
	arg := a.StopArgument(earlier)
	switch {
	case library.Logs(a.Index, earlier), library.BehaviourOf(a.Callee(earlier)) == library.Computes,
		library.IsQueryName(name) && r.Writes && !named:
		return false
	case r.Writes && arg == nil && library.MayRespond(a.Index, earlier) && a.Dominates(earlier, site):
		return true // the client may hang up once it has its answer
	case r.Writes && arg == nil && a.hiddenWork(earlier).Imperative && (r.Imperative || named):
		return true
	case !r.Writes:
		return fails && a.isTold(earlier, Ending{}) && a.conductOf(earlier).Writes && a.runsOnFailure(earlier, site)
	case arg == nil:
		// Of work without a context, only its name and what becomes of its results tell.
		unseen := len(a.Callees(earlier)) == 0 && (a.Callee(earlier) == nil || a.IsDynamic(earlier))
		return (r.Imperative || named) && !library.IsQueryName(name) &&
			(library.IsWriteName(name) && (fails || unseen) || fails && unseen && (named || a.feeds(earlier, site)))
	}
	switch work := a.conductOf(earlier); {
	case !work.Writes:
		return work.Waits && fails && named && a.runsOnFailure(earlier, site)
	case named:
		return true
	case !work.Imperative && !r.Imperative:
		return false
	}
	// Where the author gave neither call the context, they are steps of equal standing.
	return a.isTold(earlier, Ending{}) || a.feeds(earlier, site) || fails && a.runsOnFailure(earlier, site)
}

// feeds reports whether code under site uses a result of a call, or a local that is made of one.
func (a *Analysis) feeds(source ast.Expr, site ast.Node) bool {
	return a.dependsOn(site, func(each index.Assignment) bool { return each.Value == source }) != nil
}

// acceptedWork returns the receive by which site has come by its data, or nil.
func (a *Analysis) acceptedWork(site ast.Node) ast.Node {
	return a.dependsOn(site, func(each index.Assignment) bool {
		channel := ast.Expr(nil)
		if loop, ranges := each.Node.(*ast.RangeStmt); ranges {
			channel = loop.X
		} else if stmt, ok := each.Node.(ast.Stmt); ok {
			channel = index.Received(stmt)
		}
		return channel != nil && a.isChannel(channel) && a.carriesWork(channel) && !a.IsTimer(channel)
	})
}

// dependsOn returns an assignment that passes a test and gives a local under n its value, directly or through others.
func (a *Analysis) dependsOn(n ast.Node, test func(index.Assignment) bool) ast.Node {
	seen := map[ast.Node]bool{}
	for queue := []ast.Node{n}; len(queue) > 0; queue = queue[1:] {
		for id := range index.All[*ast.Ident](queue[0]) {
			v := a.LocalOf(id)
			if v == nil || index.IsContext(v.Type()) || a.Info(id).Uses[id] == nil {
				continue
			}
			for _, each := range a.reachingAt(v, id) {
				if test(each) {
					return each.Node
				}
				if each.Value != nil && !seen[each.Value] {
					seen[each.Value], queue = true, append(queue, each.Value)
				}
			}
		}
	}
	return nil
}
