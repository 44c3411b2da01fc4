package proofs

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// CanFailInstead is CanLeave for a return of the error of a failed call, in the place of an exit to which a test leads.
// Within the function it asks the same. Callers differ: they should take this error for a
// failure, and may try again later.
func (a *Analysis) CanFailInstead(failed *ast.CallExpr, test ast.Expr, exit *ast.CallExpr) index.Answer {
	d := a.departureAt(WayOut{At: a.Visited(test)})
	// The call has begun nothing and given nothing, and the exit's branch is what the return replaces.
	branch := a.Parent(a.Statement(exit))
	d.skipped = slices.DeleteFunc(d.steps(), func(s skippedStep) bool {
		return index.Contains(branch, s.node) || a.onlyClosesResult(s.node, failed)
	})
	d.earlier = slices.DeleteFunc(d.earlier, func(n ast.Node) bool { return index.Contains(n, failed) })
	// A step that only does more work is rightly skipped if it needs what the call was to give, or if nothing has begun.
	begun := slices.ContainsFunc(d.earlier, func(n ast.Node) bool { return d.acts(n) && d.isForEffect(n) })
	d.skipped = slices.DeleteFunc(d.skipped, func(s skippedStep) bool {
		works := d.kindsOf(s.node)&^(effects.Unknown|effects.Commands|effects.Writes) == 0 &&
			len(d.lockEffects(s.node)) == 0
		return works && d.isNotOwed(s).Holds() && (!begun && d.dropsNothing(s).Holds() || a.usesResult(s.node, failed))
	})
	answer := index.InTurn(
		d.canReport,
		func() index.Answer { return a.defersSuitFailure(exit) },
		d.leavesNothingOpen,
		d.defersStillFit,
		func() index.Answer { return a.callersHeed(d.fn, map[*index.Func]bool{}) },
	)
	answer.Advice = "" // it is about cancellation
	return answer
}

func (a *Analysis) usesResult(step ast.Node, call *ast.CallExpr) bool {
	return index.Some(index.Own[*ast.Ident](step), func(id *ast.Ident) bool {
		return a.isResultOf(id, call) && !a.IsTarget(id)
	})
}

// isResultOf reports whether e is, or is a part of, what a call has given beside its error. e may be nil.
func (a *Analysis) isResultOf(e ast.Expr, call *ast.CallExpr) bool {
	v := a.PathOf(e).Root
	if v == nil || !index.IsLocal(v) || index.IsError(v.Type()) {
		return false
	}
	reaching, fromEntry := a.Reaching(v, e)
	return !fromEntry && len(reaching) == 1 && reaching[0].Value == call
}

// onlyClosesResult reports whether a step calls a method of, or just returns, what a call gives beside its error.
func (a *Analysis) onlyClosesResult(step ast.Node, call *ast.CallExpr) bool {
	if stmt, ok := step.(*ast.ReturnStmt); ok && len(stmt.Results) > 0 && a.isResultOf(stmt.Results[0], call) {
		return !slices.ContainsFunc(stmt.Results[1:], func(e ast.Expr) bool {
			return !a.IsNil(e) && !index.IsError(a.TypeOf(e))
		})
	}
	inner := slices.Collect(index.All[*ast.CallExpr](step))
	return len(inner) == 1 && len(inner[0].Args) == 0 && a.isResultOf(a.Receiver(inner[0]), call)
}

// defersSuitFailure answers whether the deferred calls that an exit at n skips may run after a failure:
// each already does so, or only releases something.
func (a *Analysis) defersSuitFailure(n ast.Node) index.Answer {
	defers, _ := a.DefersAt(n)
	return index.Every(slices.Values(defers), func(deferred *ast.DeferStmt) index.Answer {
		if index.Some(index.OwnIn[*ast.ReturnStmt](a.FuncOf(n)), func(stmt *ast.ReturnStmt) bool {
			return a.CanRun(stmt) && a.Dominates(deferred, stmt) && a.IsFailure(stmt) &&
				!index.Contains(a.Parent(a.Statement(n)), stmt)
		}) {
			return index.Proved()
		}
		return index.Every(a.Effects(deferred.Call), func(e effects.Effect) index.Answer {
			if a.onlyLetsGo(e) {
				return index.Proved()
			}
			return index.Undecided(e.Node,
				"returning would run the deferred %s, which has so far never followed a failure", a.Brief(e.Node))
		})
	})
}

func (a *Analysis) onlyLetsGo(e effects.Effect) bool {
	call, _ := e.Node.(*ast.CallExpr)
	return e.Kind.Has(effects.Quiet|effects.Locks|effects.Unlocks|effects.Signals) ||
		call != nil && a.Receiver(call) != nil && library.IsStopMethod(a.Callee(call).Name())
}

// callersHeed answers whether every caller in sight, however far up, looks at fn's error and keeps from
// the work that follows success.
func (a *Analysis) callersHeed(fn *index.Func, seen map[*index.Func]bool) index.Answer {
	const maxFunctions = 200
	if seen[fn] {
		return index.Proved()
	} else if seen[fn] = true; len(seen) > maxFunctions {
		return index.Undecided(fn.Node, "the error goes through too many callers to follow")
	}
	found := a.InvocationsOf(fn)
	if !found.Seen.Holds() && (fn.Obj == nil || len(a.Callers(fn).Values) > 0 || !a.ModuleUsesKnown(fn.Obj).Holds()) {
		return found.Seen
	}
	return index.InTurn(func() index.Answer {
		return index.Every(slices.Values(found.Calls), func(call *ast.CallExpr) index.Answer {
			return a.heeds(call, seen)
		})
	}, func() index.Answer {
		return index.Every(slices.Values(found.Handovers), func(u values.Use) index.Answer {
			switch call := u.Node.(*ast.CallExpr); {
			case library.ReturnsCallbackError(a.Callee(call)):
				return a.heeds(call, seen)
			case library.Spawns(a.Callee(call)):
				return a.groupHeeds(call, seen)
			}
			return index.Proved()
		})
	})
}

// groupHeeds answers for the calls that wait for a local group, to which a function that has failed was given.
func (a *Analysis) groupHeeds(spawn *ast.CallExpr, seen map[*index.Func]bool) index.Answer {
	answer := index.Undecided(spawn, "who looks at the error of this goroutine cannot be seen")
	if group := a.LocalOf(a.Receiver(spawn)); group != nil && !index.IsParameter(group) {
		for _, use := range a.Uses(group) {
			if wait := a.MethodAt(use, "Wait"); wait != nil {
				if answer = a.heeds(wait, seen); !answer.Holds() {
					break
				}
			}
		}
	}
	return answer
}

// heeds answers for one call that has failed.
func (a *Analysis) heeds(call *ast.CallExpr, seen map[*index.Func]bool) index.Answer {
	fn := a.FuncOf(call)
	if stmt, ok := a.Parent(call).(*ast.ReturnStmt); ok && fn.ReturnsError() &&
		stmt.Results[len(stmt.Results)-1] == call {
		return index.InTurn(
			func() index.Answer { return a.defersSuitNewFailure(call) },
			func() index.Answer { return a.callersHeed(fn, seen) },
		)
	}
	if err := a.ErrorOf(call); fn == nil || err == nil || index.IsBlank(a.AssignedTo(call, a.Verdict(call))) {
		return index.Refuted(call, "a caller drops the error, so the failure would look like success")
	}
	onSuccess := map[ast.Node]bool{}
	control.Simulate(a.Control, call, a.Giving(call, index.No), func(m control.Move, _ control.Scenario) bool {
		onSuccess[m.Node] = true
		return !m.Runs(call)
	})
	answer, passesOn, looks := index.Proved(), false, false
	control.Simulate(a.Control, call, a.Giving(call, index.Yes), func(m control.Move, s control.Scenario) bool {
		looks = looks || m.Node != nil && a.Mentions(m.Node, a.ErrorOf(call)) && !a.IsAssigned(m.Node, a.ErrorOf(call))
		switch stmt := m.Return(); {
		case m.Enter != nil && index.Contains(m.Enter, call):
			answer = answer.And(a.pausesBeforeRetry(m.Enter, call))
			return false
		case m.Runs(call):
			answer = answer.And(index.Undecided(call, "a caller tries again at once"))
		case stmt != nil && fn.ReturnsError() &&
			(a.Fails(stmt, s) == index.Yes || !onSuccess[stmt] && a.Fails(stmt, s) != index.No):
			passesOn = true
		case stmt != nil && fn.Sig.Results().Len() > 0 && (fn.ReturnsError() || onSuccess[stmt]):
			answer = answer.And(index.Refuted(stmt,
				"a caller returns without the error, so the failure would look like success"))
		case m.Node != nil && stmt == nil && onSuccess[m.Node] &&
			index.Some(a.Effects(m.Node), func(e effects.Effect) bool { return !a.onlyLetsGo(e) }):
			answer = answer.And(index.Refuted(m.Node, "a caller goes on to %s in spite of the error", a.Brief(m.Node)))
		}
		return answer.Holds()
	})
	if !looks {
		return index.Refuted(call, "a caller drops the error, so the failure would look like success")
	}
	return index.InTurn(
		func() index.Answer { return answer },
		func() index.Answer { return a.errorPathIsWhole(call) },
		func() index.Answer {
			if passesOn {
				return a.callersHeed(fn, seen)
			}
			return index.Proved()
		},
	)
}

// pausesBeforeRetry answers whether the next pass of a loop takes a new item or waits, so that a
// lasting fault cannot make it spin.
func (a *Analysis) pausesBeforeRetry(loop ast.Stmt, call *ast.CallExpr) index.Answer {
	if counted, ok := loop.(*ast.ForStmt); !ok || counted.Post != nil {
		return index.Proved()
	}
	pauses := func(m control.Move) bool {
		return m.Select != nil && !slices.ContainsFunc(m.Select.Body.List, func(clause ast.Stmt) bool {
			return clause.(*ast.CommClause).Comm == nil
		}) ||
			m.Node != nil && !m.Runs(call) && index.Some(a.Effects(m.Node), func(e effects.Effect) bool {
				return e.Kind.Has(effects.Sleeps|effects.Receives|effects.Waits) && !e.Optional
			})
	}
	answer := index.Proved()
	control.Simulate(a.Control, call, a.Giving(call, index.Yes), func(m control.Move, _ control.Scenario) bool {
		if m.Runs(call) {
			answer = index.Refuted(call, "a caller tries again with no pause, and would spin while the fault lasts")
		}
		return answer.Holds() && !pauses(m)
	})
	return answer
}

// errorPathIsWhole answers, where a call could not fail so far, whether the caller's branch for that, which has
// never run, leaves nothing open.
func (a *Analysis) errorPathIsWhole(call *ast.CallExpr) index.Answer {
	if a.couldFail(call) {
		return a.defersSuitNewFailure(call)
	}
	d := a.departureAt(WayOut{At: call})
	if branch := a.FailureBranch(call); branch != nil && a.Leaves(branch.List) {
		d = a.departureAt(WayOut{At: a.Parent(branch).(*ast.IfStmt).Cond})
	}
	onFailure := map[string]bool{}
	control.Simulate(a.Control, call, a.Failing(call), func(m control.Move, _ control.Scenario) bool {
		if m.Node != nil {
			onFailure[a.Spelling(m.Node)] = true
		}
		return !m.Runs(call)
	})
	return index.InTurn(func() index.Answer {
		return index.Every(slices.Values(d.steps()), func(s skippedStep) index.Answer {
			if s.phase == laterPass || onFailure[a.Spelling(s.node)] || a.onlyClosesResult(s.node, call) {
				return index.Proved()
			}
			for mutex, change := range d.lockEffects(s.node) {
				if change < 0 && d.lockState(mutex) > 0 {
					return index.Refuted(s.node, "a caller's branch for the error, which has never run, skips %s",
						a.Brief(s.node))
				}
			}
			return d.isNotOwed(s)
		})
	}, func() index.Answer { return a.defersSuitNewFailure(call) })
}

func (a *Analysis) defersSuitNewFailure(call *ast.CallExpr) index.Answer {
	if a.couldFail(call) {
		return index.Proved()
	}
	if branch := a.FailureBranch(call); branch != nil && len(branch.List) > 0 {
		return a.defersSuitFailure(branch.List[len(branch.List)-1])
	}
	return a.defersSuitFailure(call)
}

// couldFail reports whether a call could already give an error.
func (a *Analysis) couldFail(call *ast.CallExpr) bool {
	callee := a.Called(call)
	return callee == nil || index.Some(index.OwnIn[*ast.ReturnStmt](callee), func(stmt *ast.ReturnStmt) bool {
		return a.CanRun(stmt) && a.Fails(stmt, a.ScenarioAt(stmt)) != index.No
	})
}
