package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// WatchIsNotNeeded answers whether nothing relies on a watch's events once a signal has ended.
func (a *Analysis) WatchIsNotNeeded(w *Watch, signal index.Path) index.Answer {
	const advice = "it has to outlast the context, so mark the line with //nolint:contextcheck"
	e := Ending{Signal: signal, Start: w.Open}
	return index.InTurn(
		func() index.Answer {
			return a.UnusedAfterEnd(w.Reads, e, "the watch", func(values.Use) bool { return true })
		},
		func() index.Answer { return index.Every(slices.Values(w.Reads), a.isNotOnRequest) },
		func() index.Answer {
			if !w.Outlives {
				return index.Proved()
			}
			return a.isNotStartedOnce(w.Open, "watch")
		},
		func() index.Answer {
			return index.Every(slices.Values(w.Reads), func(read values.Use) index.Answer {
				if a.FuncOf(read.Site()) == a.FuncOf(w.Open) && !a.isBehindGo(read) && !a.runsAside(read.Site()) {
					return a.isNotAwaited(read, e)
				}
				return a.isNotAwaited(read, e).And(a.feedsNothingLate(read, e)).
					And(a.windsDownWithout(w.Open, w.Stops, e, "the watch"))
			})
		},
	).Advise(advice)
}

// isNotOnRequest answers whether a watch that is kept is not searched whenever another module asks, which may be late.
func (a *Analysis) isNotOnRequest(read values.Use) index.Answer {
	fn := a.DeclOf(read.Site())
	if !read.Remote || fn == nil || !a.IsAPI(fn.Obj) || a.takesContext(fn) ||
		!library.IsUndoName(fn.Obj.Name()) && !a.awaitsSomething(read.Node) {
		return index.Proved()
	}
	return index.Undecided(read.Node, "%s reads the watch, and may be called after the context has ended", a.Describe(fn))
}

func (a *Analysis) takesContext(fn *index.Func) bool {
	return !library.IsUndoName(fn.Obj.Name()) &&
		index.Some(fn.Sig.Params().Variables(), func(v *types.Var) bool { return index.IsContext(v.Type()) })
}

func (a *Analysis) runsAside(site ast.Node) bool {
	call, ok := site.(*ast.CallExpr)
	return ok && a.HowRun(call) == control.InGoroutine
}

// isNotAwaited answers whether nothing is owed that only an event's handling gives: a signal to a waiter, or a release.
func (a *Analysis) isNotAwaited(read values.Use, e Ending) index.Answer {
	loop := a.ReadingLoop(read.Node)
	if loop == nil {
		return index.Proved()
	}
	fn := a.FuncOf(loop)
	if waiter := a.waiterFor(loop, fn, e); waiter != nil {
		return index.Refuted(waiter, "code waits for an event, and would wait for ever once the watch has ended").
			Advise("select on the context there too, and run fixlife again")
	}
	for call := range index.Own[*ast.CallExpr](loop) {
		if a.Repeats(call) || a.IsCleanup(call) || !a.callsBelow(call, a.releasesOutside) {
			continue
		}
		if !index.Some(index.AllIn[*ast.CallExpr](fn), func(other *ast.CallExpr) bool {
			return !index.Contains(loop, other) && a.Spelling(other) == a.Spelling(call)
		}) {
			return index.Refuted(call,
				"%s runs only on the event that the reader waits for, which would then never come", a.Brief(call)).
				Advise("do that on cancellation too, and run fixlife again")
		}
	}
	return index.Proved()
}

// releasesOutside reports whether a call is named as giving something back, to code that cannot be seen.
func (a *Analysis) releasesOutside(call *ast.CallExpr) bool {
	return library.Undoes(a.Callee(call)) && !library.IsStopMethod(a.Callee(call).Name()) && a.Called(call) == nil &&
		index.Some(a.Effects(call), func(e effects.Effect) bool { return e.Kind.Has(effects.Unknown | effects.Commands) })
}

// feedsNothingLate answers whether no late code takes what a reader in another goroutine makes of its events.
func (a *Analysis) feedsNothingLate(read values.Use, e Ending) index.Answer {
	loop := a.ReadingLoop(read.Node)
	if loop == nil {
		return index.Proved()
	}
	const outputs = effects.Writes | effects.Assigns | effects.Sends | effects.Closes | effects.Signals
	samePackage := func(_ *ast.CallExpr, fn *index.Func) bool { return a.FileOf(fn.Node).Pkg == a.FileOf(loop).Pkg }
	for output := range a.EffectsWithin(loop, samePackage) {
		if !output.Kind.Has(outputs) || output.Subject == nil || !a.Program.Owns(output.Subject.Pos()) ||
			a.Owner(output.Subject) == a.FuncOf(loop) && !index.IsParameter(output.Subject) {
			continue
		}
		var takers []ast.Node
		if send, ok := output.Node.(*ast.SendStmt); ok {
			takers, _ = a.receivesOn(send.Chan)
		} else {
			for _, use := range a.usesWithCallers(output.Subject, nil) {
				_, assigned := a.AssignmentAt(use)
				if !assigned && !index.Contains(a.FuncOf(output.Node).Node, use) && !a.isShutdownOf(a.Whole(use)) {
					takers = append(takers, use)
				}
			}
		}
		for _, taker := range takers {
			if late := a.NotLate(taker, e); !late.Holds() {
				return index.Refuted(taker, "%s, which the watch feeds, is still used after %s",
					output.Subject.Name(), a.Brief(late.At))
			}
		}
	}
	return index.Proved()
}

// usesWithCallers lists the uses of a variable and, for a parameter, those of the variables that are passed for it.
func (a *Analysis) usesWithCallers(v *types.Var, seen []*types.Var) []*ast.Ident {
	if v == nil || slices.Contains(seen, v) {
		return nil
	}
	uses := slices.Clone(a.Uses(v))
	if fn := a.Owner(v); index.IsParameter(v) && fn != nil {
		for _, call := range a.Callers(fn).Calls {
			if passed, _ := a.Passed(call, fn, v); passed != nil {
				uses = append(uses, a.usesWithCallers(a.LocalOf(index.Unaddress(passed)), append(seen, v))...)
			}
		}
	}
	return uses
}

// isShutdownOf reports whether e is the receiver of a call that stops it, or a channel that is being closed.
func (a *Analysis) isShutdownOf(e ast.Expr) bool {
	selector, selected := a.Parent(e).(*ast.SelectorExpr)
	call, _ := a.Parent(e).(*ast.CallExpr)
	return selected && library.IsStopMethod(selector.Sel.Name) || call != nil && a.CalleeName(call) == "close"
}

// windsDownWithout answers whether nothing of note happens between the end of a signal and the stopping of work that
// runs beside the function which began it. Whatever that is may rely on the work in ways that cannot be followed.
func (a *Analysis) windsDownWithout(start *ast.CallExpr, stops []values.Use, e Ending, what string) index.Answer {
	if a.FuncOf(start) == nil {
		return index.Proved()
	}
	w := &windDown{a: a, start: start, stops: stops, ending: e, what: what, seen: map[ast.Node]bool{}}
	answer := w.within(a.FuncOf(start))
	for _, stop := range stops {
		if late := a.NotLate(stop.Node, e); answer.Holds() && !late.Holds() {
			answer = w.behind(late.At.(ast.Expr), false)
		}
	}
	return answer
}

type windDown struct {
	a *Analysis

	start  *ast.CallExpr
	stops  []values.Use
	ending Ending
	what   string
	seen   map[ast.Node]bool
}

func (w *windDown) within(fn *index.Func) index.Answer {
	return index.Every(index.OwnIn[ast.Expr](fn), func(candidate ast.Expr) index.Answer {
		if !mayBeEnd(candidate) || w.a.isPutOff(candidate) ||
			fn == w.a.FuncOf(w.start) && (index.Contains(candidate, w.start) || !w.a.CanFollow(w.start, candidate)) {
			return index.Proved()
		}
		return w.behind(candidate, true)
	})
}

// behind checks what runs after one end. inside says to check what a callee does before it returns, too.
func (w *windDown) behind(candidate ast.Expr, inside bool) index.Answer {
	if w.seen[candidate] {
		return index.Proved()
	}
	w.seen[candidate] = true
	call, _ := candidate.(*ast.CallExpr)
	if call != nil && len(w.stops) > 0 && w.a.Callee(call) == nil && w.a.Called(call) == nil &&
		w.a.isTold(call, w.ending) && w.a.CalleeName(call) != "close" {
		return index.Undecided(call,
			"%s is kept open until %s has returned, which may be long after the context has ended",
			w.what, w.a.CalleeText(call))
	}
	found, ok := w.a.endAt(candidate, w.ending)
	if !ok || found.incidental && w.a.LoopOf(candidate) != nil {
		return index.Proved()
	}
	answer := index.Proved()
	if call != nil && inside && w.a.Called(call) != nil && !index.Some(w.a.Effects(call), w.stopsIt) {
		answer = w.within(w.a.Called(call))
	}
	control.Simulate(w.a.Control, candidate, found.scenario, func(m control.Move, _ control.Scenario) (more bool) {
		if m.Node == nil || !answer.Holds() || m.Runs(w.start) {
			return answer.Holds() && m.Node == nil
		}
		steps := []ast.Node{m.Node}
		if m.Return() != nil {
			defers, _ := w.a.DefersAt(m.Node)
			for _, each := range slices.Backward(defers) {
				steps = append(steps, each)
			}
		}
		for _, step := range steps {
			if index.Some(w.a.Effects(step), w.stopsIt) {
				return false
			}
			answer = answer.And(w.needsNothing(step, candidate))
		}
		return true
	})
	return answer
}

func (w *windDown) stopsIt(e effects.Effect) bool {
	return slices.ContainsFunc(w.stops, func(stop values.Use) bool { return index.Contains(e.Node, stop.Node) })
}

func (w *windDown) needsNothing(step, end ast.Node) index.Answer {
	for e := range w.a.Effects(step) {
		call, _ := e.Node.(*ast.CallExpr)
		if !e.Kind.Has(effects.Unknown|effects.Commands|effects.Spawns) || w.a.isHarmless(e, w.ending, false) ||
			call != nil && len(call.Args) == 0 && w.a.Callee(call) != nil && w.a.Called(call) == nil &&
				library.IsStopMethod(w.a.Callee(call).Name()) {
			continue
		}
		return index.Undecided(e.Site(), "%s runs after %s, and may still need %s",
			w.a.Brief(e.Site()), w.a.Brief(end), w.what)
	}
	return index.Proved()
}
