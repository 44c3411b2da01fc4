// Package watchcontext gives watches and informers a context that can end them.
package watchcontext

import (
	_ "embed"
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule rewrites
//
//	w, err := pods.Watch(context.Background(), options)
//
// to
//
//	w, err := pods.Watch(ctx, options)
//
// provided that ctx lasts as long as the watch should, and that nothing spins once the watch ends.
var Rule = &rule.Rule{
	Name:      "watch-context",
	Summary:   "a watch or informer that cannot be cancelled",
	Doc:       doc,
	Candidate: candidate,
	Run:       run,
}

func candidate(text []byte, options rule.Options) bool {
	if rule.Contains(text, "RetryWatcher", "WatchFunc") {
		return true
	}
	return rule.Contains(text, "Background()", "TODO()", "NeverStop") &&
		(len(options.WatchFunctions) > 0 || rule.Contains(text, "Watch", "watch", "ListFunc", "Run", "Start", "CacheSync"))
}

// A checker is the rule's run over one file.
type checker struct{ *rule.Pass }

func run(pass *rule.Pass) {
	c := checker{pass}
	for decl := range index.Each[ast.Decl](c.Index, c.File.Syntax) {
		if _, topLevel := c.Parent(decl).(*ast.File); topLevel {
			for _, u := range c.units(c.sitesIn(decl)) {
				c.check(u)
			}
		}
	}
}

func (c checker) check(u *unit) {
	if slices.ContainsFunc(u.sites, func(s *site) bool { return c.IsCleanup(s.call) }) {
		return
	}
	if len(u.sites) > 1 {
		// The closures are what can change; the retry watcher is judged as their consumer.
		u.sites = slices.DeleteFunc(u.sites, func(s *site) bool { return s.kind == plainRetry && !c.canConvert(s.call) && s.watchContext == nil })
	}
	if len(u.sites) == 0 {
		return
	}
	c.study(u)
	choice := c.choose(u)
	if c.isHarmless(u, choice) {
		return
	}

	fix, plan := c.NewFix(), ""
	if reason := c.hazard(u); reason != "" {
		fix.Refuse(reason)
	}
	switch {
	case fix.Err() != nil:
	case choice.Verdict == contexts.Usable:
		plan = "uses " + choice.Code
		c.rewrite(fix, u, choice)
	case choice.Verdict != contexts.NoContext:
		fix.Refuse(choice.Reason)
	case c.canSwitchFields(u):
		plan = "switches to the ListWatch's context-aware fields and uses the context that they are given"
		c.switchFields(fix, u)
	default:
		choice.Code, plan = c.Thread(fix, refactor.Threading{Points: u.points(), Outlives: u.outlives, AllowAPIChange: c.Options.AllowAPIChange})
		c.rewrite(fix, u, choice)
	}
	for _, s := range u.sites {
		c.Report(rule.Finding{Node: s.node(), Message: c.message(s), Fix: fix, Plan: plan})
	}
}

// choose finds the context for a unit. Its sites must agree on it.
func (c checker) choose(u *unit) contexts.Choice {
	need := contexts.Need{Outlives: u.outlives, Endless: u.endless, Near: u.near, Channel: !slices.ContainsFunc(u.sites, func(s *site) bool { return !s.wantsChannel })}
	var first contexts.Choice
	for i, s := range u.sites {
		choice := c.ContextAt(c.anchor(u, s), need)
		switch {
		case s.watchContext != nil && choice.Var != c.VarOf(s.watchContext):
			return c.contextOfWatchFunction(s)
		case choice.Verdict != contexts.Usable && choice.Verdict != contexts.NoContext:
			return choice
		case i == 0:
			first = choice
		case choice.Var != first.Var:
			return contexts.Choice{Verdict: contexts.Unfit, Reason: fmt.Sprintf(
				"this must change together with %s, and no one context is in scope at both; pass the same one to each", c.Where(u.sites[0].call))}
		}
	}
	return first
}

// contextOfWatchFunction handles a retry watcher whose watch function uses a context that is not the obvious one here.
func (c checker) contextOfWatchFunction(s *site) contexts.Choice {
	text := c.Text(s.watchContext)
	if _, isField := ast.Unparen(s.watchContext).(*ast.SelectorExpr); isField && c.isVisibleAt(c.Root(s.watchContext), s.call) {
		return contexts.Choice{Verdict: contexts.Usable, Code: text}
	}
	return contexts.Choice{Verdict: contexts.Unfit, Reason: fmt.Sprintf("the watch function uses %s (%s); give the retry watcher that same context", text, c.Where(s.watchContext))}
}

func (c checker) isVisibleAt(id *ast.Ident, at ast.Node) bool {
	return id != nil && edit.Lookup(c.File, at.Pos(), id.Name) == c.ObjectOf(id)
}

// isHarmless reports whether a unit is right as it is, or deliberate.
func (c checker) isHarmless(u *unit, choice contexts.Choice) bool {
	first := u.sites[0]
	if len(u.sites) == 1 && first.kind == plainRetry {
		cannotConvert := !c.canConvert(first.call)
		if first.watchContext == nil {
			return cannotConvert || u.stopped || choice.Verdict != contexts.Usable
		}
		return cannotConvert && u.stopped
	}
	if choice.Verdict != contexts.NoContext {
		return false
	}
	return u.handedToOwner || c.IsProcessRoot(first.call) && !c.canSwitchFields(u)
}

func (c checker) message(s *site) string {
	switch {
	case s.kind == plainRetry && s.watchContext != nil:
		return "once its watch function's context ends, this retry watcher retries the cancelled watch for ever"
	case s.kind == plainRetry:
		return "this retry watcher has no context, so it keeps its goroutine and reconnects after shutdown"
	case s.kind == cacheSync:
		return "this wait for a cache cannot be cancelled, so it blocks shutdown while the cache does not sync"
	case s.kind == informer:
		return "this informer can never be stopped, so its goroutines and its watch outlive their owner"
	case s.kind == list:
		return "this list cannot be cancelled, so it runs on after its informer has stopped"
	}
	return "this watch cannot be cancelled, so its connection and goroutine outlive their owner"
}
