package droppedcontext

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

// replace reports a site that has a context at hand.
func (c checker) replace(s *site) {
	fix, code := c.NewFix(), s.choice.Code
	if fix.Require(s.choice.Answer(), "") && fix.Require(c.canEnd(s), "") {
		if s.choice.Var.Name() == "_" {
			fix.Replace(c.Declaration(s.choice.Var), code)
		}
		switch local := c.holderOf(s); {
		case local == nil || !c.canInline(local, s):
			fix.Replace(s.root, code)
		default:
			fix.Remove(c.SoleDefinition(local))
			c.rename(fix, local, code)
		}
	}
	c.Report(rule.Finding{Node: s.root, Message: c.message(s), Fix: fix, Plan: c.plan(s, code)})
}

func (c checker) plan(s *site, code string) string {
	if s.Timeout != nil {
		return "derives the timeout from " + code
	}
	return "passes " + code + " in place of " + c.Text(s.root)
}

// holderOf returns the local that is declared to hold just the site's root, or nil.
func (c checker) holderOf(s *site) *types.Var {
	if local := c.LocalOf(c.AssignedTo(s.root, 0)); c.BackgroundDefinition(local) != nil &&
		c.Statement(s.root) == c.SoleDefinition(local) {
		return local
	}
	return nil
}

// canInline reports whether the chosen variable can stand wherever a local does that would only be another name for it.
func (c checker) canInline(local *types.Var, s *site) bool {
	chosen := s.choice.Var
	return s.choice.Code == chosen.Name() && c.IsFixed(local) &&
		!slices.ContainsFunc(c.Uses(local), func(use *ast.Ident) bool {
			found := edit.Lookup(c.File, use.Pos(), chosen.Name())
			return found != chosen && found != local ||
				!c.IsFixed(chosen) && !c.Unchanged(chosen, c.Statement(s.root), use)
		})
}

func (c checker) rename(fix *rule.Fix, local *types.Var, name string) {
	for _, use := range c.Uses(local) {
		if use.Name != name {
			fix.Replace(use, name)
		}
	}
}

// thread reports the sites of one function that has no context, if its callers can pass one.
func (c checker) thread(sites []*site) {
	if len(sites) == 0 {
		return
	}
	if _, trial := c.threaded(sites); trial.Err() != nil {
		for _, s := range sites {
			c.Note(s.root, c.Text(s.root)+" is left alone, as "+trial.Err().Error())
		}
		return
	}
	for _, s := range sites {
		s.obstacle = c.canEnd(s)
	}
	safe := slices.DeleteFunc(slices.Clone(sites), func(s *site) bool { return !s.obstacle.Holds() })
	plan, shared := c.threaded(safe)
	for _, s := range sites {
		fix := shared
		if !s.obstacle.Holds() {
			fix = c.NewFix()
			fix.Require(s.obstacle, "")
		}
		c.Report(rule.Finding{Node: s.root, Message: c.message(s), Fix: fix, Plan: plan})
	}
}

// threaded returns the fix that gives the sites' function a context, and passes that at each of them.
func (c checker) threaded(sites []*site) (plan string, fix *rule.Fix) {
	if fix = c.NewFix(); len(sites) == 0 {
		return "", fix
	}
	var points []ast.Node
	for _, s := range sites {
		points = append(points, s.root)
		if local := c.holderOf(s); local != nil && local.Name() == "ctx" {
			for _, use := range c.Uses(local) {
				points = append(points, use)
			}
		}
	}
	name, plan := c.Thread(fix, refactor.Threading{Points: points, Nearby: true})
	for _, gone := range fix.Replaced() {
		for root := range index.All[*ast.CallExpr](gone) {
			if c.IsBackground(root) && !slices.ContainsFunc(sites, func(s *site) bool { return s.root == root }) {
				fix.Refuse("a parameter would take the place of the background context at " +
					c.Where(root) + "; add one by another name")
			}
		}
	}
	for _, s := range sites {
		if !slices.ContainsFunc(fix.Replaced(), func(n ast.Node) bool { return index.Contains(n, s.root) }) {
			fix.Replace(s.root, name)
		}
	}
	return plan, fix
}
