package constructorgoroutine

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

// stopInPlace leaves the goroutine where it starts, and ends it on the constructor's
// context, threading one in if there is none. It returns the plan, or refuses the fix.
func (c checker) stopInPlace(fix *rule.Fix, g *goroutine) string {
	points := c.points(g)
	need := contexts.Need{Outlives: true, Channel: g.never == nil || !index.IsContext(c.TypeOf(g.never))}
	choice := c.ContextAt(points[0], need)
	plan := "stops it when " + choice.Code + " ends"
	switch {
	case choice.Verdict == contexts.Usable:
		if slices.ContainsFunc(points, func(point ast.Node) bool { return c.ContextAt(point, need).Var != choice.Var }) {
			fix.Refuse(choice.Code + " is hidden in part of the loop; rename what hides it")
		}
	case choice.Verdict != contexts.NoContext:
		fix.Refuse(choice.Reason)
		return ""
	case need.Channel && c.canTakeChannel(g, points):
		choice = c.ContextAt(g.call, need)
		plan = "stops it when " + choice.Code + " closes"
		fix.Prepend(g.call, choice.Code)
		choice.Code = fix.Fresh(g.body.Node, choice.Code, "stopCh")
		fix.Prepend(g.body.Type.Params, choice.Code+" <-chan struct{}")
	default:
		choice.Code, plan = c.Thread(fix, refactor.Threading{Points: points, Outlives: true, AllowAPIChange: c.Options.AllowAPIChange})
		plan += ", and stops the goroutine when it ends"
	}
	c.connect(fix, g, choice)
	return plan
}

// points lists the places that will wait on the context.
func (c checker) points(g *goroutine) []ast.Node {
	if g.driver != nil {
		return []ast.Node{g.driver}
	}
	var points []ast.Node
	for _, pause := range c.pauses(g.loop) {
		points = append(points, pause)
	}
	return points
}

// canTakeChannel reports whether the constructor has a stop channel, which the loop's function, called from nowhere else, can be given.
func (c checker) canTakeChannel(g *goroutine, points []ast.Node) bool {
	if g.body == nil || g.body.Decl == nil || !index.Contains(g.body.Node, points[0]) {
		return false
	}
	choice := c.ContextAt(g.call, contexts.Need{Outlives: true, Channel: true})
	return choice.Verdict == contexts.Usable && choice.IsChannel && len(c.Callers(g.body).Calls) == 1 && c.CallersKnown(g.body).Holds() && len(c.TestUses(g.body.Obj)) == 0
}

// connect makes the goroutine end with a context or stop channel that is in scope at its points.
func (c checker) connect(fix *rule.Fix, g *goroutine, choice contexts.Choice) {
	if v := c.LocalOf(g.never); v != nil && len(c.Uses(v)) == 1 && c.SoleDefinition(v) != nil {
		fix.Remove(c.SoleDefinition(v))
	}
	switch {
	case g.driver == nil:
		c.interrupt(fix, g, choice.Done())
		c.stopTickers(fix, g, nil)
	case g.never == nil:
		until := fix.Qualify(g.driver.Pos(), library.WaitPackage, "Until")
		fix.Replace(g.driver.Fun, until)
		fix.Append(g.driver, choice.Done())
	case !index.IsContext(c.TypeOf(g.never)):
		fix.Replace(g.never, choice.Done())
	case c.Spelling(g.never) != choice.Code:
		fix.Replace(g.never, choice.Code)
	}
}
