package refactor

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	edit "github.com/fixlife/fixlife/internal/ast"
)

// SignalFor chooses what is to end a goroutine: a signal that its loop can name, or else one that its starter can.
func (a *Analysis) SignalFor(g *proofs.Goroutine) contexts.Choice {
	choice := a.ContextAt(a.StopPoints(g)[0], a.needOf(g))
	if choice.Verdict == contexts.NoContext && g.Call != nil {
		return a.ContextAt(g.Call, a.needOf(g))
	}
	return choice
}

func (a *Analysis) needOf(g *proofs.Goroutine) contexts.Need {
	return contexts.Need{Outlives: g.Stmt != nil, Channel: g.Never == nil || !index.IsContext(a.TypeOf(g.Never))}
}

// StopPoints lists the places that will wait on a goroutine's signal. There is at least one.
func (a *Analysis) StopPoints(g *proofs.Goroutine) (points []ast.Node) {
	if g.Driver == nil {
		for _, pause := range a.PausesOf(g).Waits {
			points = append(points, pause)
		}
	}
	if len(points) == 0 {
		return []ast.Node{g.Site()}
	}
	return points
}

// A Stopping is the way in which StopGoroutine ends a goroutine.
type Stopping struct {
	Plan string
	// Threads says that the function that starts it gains a parameter.
	Threads bool
}

// StopGoroutine leaves a goroutine where it starts, and ends it on the signal that SignalFor chooses. If there
// is none, it threads a context in. It refuses the fix unless the proof of an earlier end holds.
func (a *Analysis) StopGoroutine(fix *edit.Change, g *proofs.Goroutine, allowAPIChange bool) Stopping {
	if missed := a.MissedStopIn(g.Loop); missed != nil {
		return Stopping{Plan: a.MendBreak(fix, missed)}
	}
	points, need, choice := a.StopPoints(g), a.needOf(g), a.SignalFor(g)
	if !fix.Require(a.mayStop(g, choice), "") {
		return Stopping{}
	}
	how := Stopping{Plan: "stops it when " + choice.Code + " ends", Threads: choice.Verdict == contexts.NoContext}
	if choice.IsChannel {
		how.Plan = "stops it when " + choice.Code + " closes"
	}
	switch {
	case a.ContextAt(points[0], need).Verdict == contexts.Usable:
		if slices.ContainsFunc(points, func(point ast.Node) bool {
			return a.ContextAt(point, need).Signal != choice.Signal
		}) {
			fix.Refuse(choice.Code + " is hidden in part of the loop; rename what hides it")
		}
	case choice.IsChannel && a.isOnlyStartedBy(g):
		fix.Prepend(g.Call, choice.Code)
		choice.Code = fix.Fresh(g.Body.Node, choice.Signal.Last().Name(), "stopCh")
		fix.Prepend(g.Body.Type.Params, choice.Code+" <-chan struct{}")
	default:
		choice.Code, how.Plan = a.Thread(fix, Threading{Points: points, Outlives: need.Outlives,
			AllowAPIChange: allowAPIChange})
		choice.IsChannel, how.Plan = false, how.Plan+", and stops the goroutine when it ends"
	}
	if how.Threads {
		a.requireOthersStop(fix, g)
	}
	if fix.Err() == nil {
		a.ConnectGoroutine(fix, g, choice)
	}
	return how
}

// mayStop is the whole proof of an earlier end, on a signal or on a context that is yet to be added.
func (a *Analysis) mayStop(g *proofs.Goroutine, choice contexts.Choice) index.Answer {
	if answer := a.GoroutineMayEnd(g, choice.Signal); !answer.Holds() {
		return answer
	}
	if choice.Verdict != contexts.NoContext && choice.Verdict != contexts.Usable {
		return choice.Answer()
	}
	return a.GoroutineUnneededAfter(g, proofs.Ending{Signal: choice.Signal, Start: g.Start()}, true)
}

// requireOthersStop refuses to give a constructor a context that would end only some of its goroutines.
func (a *Analysis) requireOthersStop(fix *edit.Change, g *proofs.Goroutine) {
	for _, other := range a.GoroutinesBeside(g) {
		if !a.mayStop(other, a.SignalFor(other)).Holds() {
			fix.Require(index.Refuted(other.Stmt, "a context would not end the constructor's other goroutine"),
				"decide how that one should end, and then give both the same signal")
		}
	}
}

// isOnlyStartedBy reports whether the loop is in a function that nothing but this goroutine runs, which can so take a
// parameter.
func (a *Analysis) isOnlyStartedBy(g *proofs.Goroutine) bool {
	return g.Call != nil && g.Body != nil && g.Body.Decl != nil && index.Contains(g.Body.Node, g.Site()) &&
		len(a.Callers(g.Body).Calls) == 1 && a.CallersKnown(g.Body).Holds() && len(a.TestUses(g.Body.Obj)) == 0
}

// ConnectGoroutine makes a goroutine end with a context or stop channel that is in scope at its StopPoints. It proves
// nothing.
func (a *Analysis) ConnectGoroutine(fix *edit.Change, g *proofs.Goroutine, choice contexts.Choice) {
	if v := a.LocalOf(g.Never); v != nil && len(a.Uses(v)) == 1 && a.SoleDefinition(v) != nil {
		fix.Remove(a.SoleDefinition(v))
	}
	switch {
	case g.Driver == nil:
		a.InterruptLoop(fix, g, choice.Done(), nil)
	case g.Never == nil:
		fix.Replace(g.Driver.Fun, fix.Qualify(g.Driver.Pos(), library.WaitPackage, "Until"))
		fix.Append(g.Driver, choice.Done())
	case !index.IsContext(a.TypeOf(g.Never)):
		fix.Replace(g.Never, choice.Done())
	case a.Spelling(g.Never) != choice.Code:
		fix.Replace(g.Never, choice.Code)
	}
}
