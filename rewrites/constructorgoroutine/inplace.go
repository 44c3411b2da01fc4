package constructorgoroutine

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

// stopInPlace leaves the goroutine where it starts, and ends it on the constructor's
// context, threading one in if there is none. It returns the plan, or refuses the fix.
func (c checker) stopInPlace(fix *rule.Fix, g *goroutine) string {
	points := c.points(g)
	need := contexts.Need{Outlives: true, Channel: g.Never == nil || !index.IsContext(c.TypeOf(g.Never))}
	choice := c.ContextAt(points[0], need)
	plan := "stops it when " + choice.Code + " ends"
	switch {
	case choice.Verdict == contexts.Usable:
		if slices.ContainsFunc(points, func(point ast.Node) bool { return c.ContextAt(point, need).Signal != choice.Signal }) {
			fix.Refuse(choice.Code + " is hidden in part of the loop; rename what hides it")
		}
	case choice.Verdict != contexts.NoContext:
		fix.Require(choice.Answer(), "")
		return ""
	case need.Channel && c.canTakeChannel(g, points):
		choice = c.ContextAt(g.Call, need)
		plan = "stops it when " + choice.Code + " closes"
		fix.Prepend(g.Call, choice.Code)
		choice.Code = fix.Fresh(g.Body.Node, choice.Code, "stopCh")
		fix.Prepend(g.Body.Type.Params, choice.Code+" <-chan struct{}")
	default:
		choice.Code, plan = c.Thread(fix, refactor.Threading{Points: points, Outlives: true, AllowAPIChange: c.Options.AllowAPIChange})
		plan += ", and stops the goroutine when it ends"
	}
	if fix.Err() == nil && fix.Require(c.GoroutineUnneededAfter(g.Goroutine, proofs.Ending{Signal: choice.Signal, Start: g.Stmt}, true), "") {
		c.connect(fix, g, choice)
	}
	return plan
}

// points lists the places that will wait on the context.
func (c checker) points(g *goroutine) []ast.Node {
	if g.Driver != nil {
		return []ast.Node{g.Driver}
	}
	var points []ast.Node
	for _, pause := range c.pauses(g.Loop) {
		points = append(points, pause)
	}
	return points
}

// canTakeChannel reports whether the constructor has a stop channel, which the loop's function, called from nowhere else, can be given.
func (c checker) canTakeChannel(g *goroutine, points []ast.Node) bool {
	if g.Body == nil || g.Body.Decl == nil || !index.Contains(g.Body.Node, points[0]) {
		return false
	}
	choice := c.ContextAt(g.Call, contexts.Need{Outlives: true, Channel: true})
	return choice.Verdict == contexts.Usable && choice.IsChannel && len(c.Callers(g.Body).Calls) == 1 && c.CallersKnown(g.Body).Holds() && len(c.TestUses(g.Body.Obj)) == 0
}

// connect makes the goroutine end with a context or stop channel that is in scope at its points.
func (c checker) connect(fix *rule.Fix, g *goroutine, choice contexts.Choice) {
	if v := c.LocalOf(g.Never); v != nil && len(c.Uses(v)) == 1 && c.SoleDefinition(v) != nil {
		fix.Remove(c.SoleDefinition(v))
	}
	switch {
	case g.Driver == nil:
		c.interrupt(fix, g, choice.Done())
		c.stopTickers(fix, g, nil)
	case g.Never == nil:
		until := fix.Qualify(g.Driver.Pos(), library.WaitPackage, "Until")
		fix.Replace(g.Driver.Fun, until)
		fix.Append(g.Driver, choice.Done())
	case !index.IsContext(c.TypeOf(g.Never)):
		fix.Replace(g.Never, choice.Done())
	case c.Spelling(g.Never) != choice.Code:
		fix.Replace(g.Never, choice.Code)
	}
}
