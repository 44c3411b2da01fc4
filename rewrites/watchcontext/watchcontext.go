// Package watchcontext gives watches and informers a context that can end them.
package watchcontext

import (
	_ "embed"
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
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
// provided that
//   - ctx lasts as long as the watch should,
//   - nothing needs the watch or informer once ctx has ended, and an informer is not run again,
//   - what follows its end neither takes that for success, nor crashes, nor spins, and
//   - a reader that can leave early stops the watcher, or can be made to.
var Rule = &rule.Rule{
	Name:      "watch-context",
	Summary:   "a watch or informer that cannot be cancelled",
	Doc:       doc,
	Candidate: candidate,
	Strands:   rule.Callers | rule.Started,
	Run:       run,
}

func candidate(text []byte, options rule.Options) bool {
	if rule.Contains(text, "RetryWatcher", "WatchFunc") {
		return true
	}
	if rule.Contains(text, "make(chan struct{}", "(nil") &&
		rule.Contains(text, "nformer", "eflector", "actory", "CacheSync", "k8s.io") &&
		rule.Contains(text, ".Run(", ".Start(", "CacheSync(", "ListAndWatch(") {
		return true
	}
	return (rule.MayCallRoot(text) || rule.Contains(text, "NeverStop")) &&
		(len(options.WatchFunctions) > 0 ||
			rule.Contains(text, "Watch", "watch", "ListFunc", "Run", "Start", "CacheSync"))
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
		u.sites = slices.DeleteFunc(u.sites, func(s *site) bool {
			return s.isPlainRetry() && !c.canConvert(s.call) && s.watchContext == nil
		})
	}
	if len(u.sites) == 0 {
		return
	}
	c.study(u)
	choice := c.choose(u)
	if c.isHarmless(u, choice) {
		return
	}

	fix := c.NewFix()
	plan := c.rewrite(fix, u, choice)
	for _, s := range u.sites {
		c.Report(rule.Finding{Node: s.node(), Message: c.message(s), Fix: fix, Plan: plan})
	}
}

// rewrite fills in the fix, or refuses it, and says what it does.
func (c checker) rewrite(fix *rule.Fix, u *unit, choice contexts.Choice) (plan string) {
	checks := c.checksFor(u, choice)
	// A ListWatch's own context ends with its consumer, which needs no proof.
	if c.canSwitchFields(u) && (choice.Verdict == contexts.NoContext ||
		choice.Answer().Holds() && !c.canEnd(u, choice.Signal, checks).Holds()) {
		c.switchFields(fix, u)
		return "switches to the ListWatch's context-aware fields and uses the context that they are given"
	}
	if start := c.localStart(u); start != nil &&
		(!choice.Answer().Holds() || !c.canEnd(u, choice.Signal, checks).Holds()) {
		return c.UseOwnChannel(fix, start, u.args()...)
	}
	if choice.Verdict != contexts.NoContext && !fix.Require(choice.Answer(), "") ||
		!fix.Require(c.canEnd(u, choice.Signal, checks), "") {
		return ""
	}
	extras := c.addStops(fix, u) + c.addChecks(fix, checks, choice)
	if plan = planFor(u, choice); choice.Verdict == contexts.NoContext {
		choice.Code, plan = c.Thread(fix,
			refactor.Threading{Points: u.points(), Outlives: u.outlives, AllowAPIChange: c.Options.AllowAPIChange})
	}
	c.passContext(fix, u, func(*site) contexts.Choice { return choice })
	return plan + extras
}

func planFor(u *unit, choice contexts.Choice) string {
	work := "the watch ends"
	switch u.sites[0].kind {
	case library.RunsInformer, library.StartsInformer:
		work = "the informer stops"
	case library.AwaitsSync:
		work = "the wait ends"
	default:
	}
	return fmt.Sprintf("passes %s, so that %s with it", choice.Code, work)
}

// choose finds the context for a unit. A stop channel serves where the calls take one, or where there is no context.
func (c checker) choose(u *unit) contexts.Choice {
	need := contexts.Need{Outlives: u.outlives, Endless: u.endless, Near: u.near}
	need.Channel = !slices.ContainsFunc(u.sites, func(s *site) bool { return !s.wantsChannel })
	choice := c.agree(u, need)
	if choice.Verdict != contexts.NoContext || need.Channel || c.canSwitchFields(u) ||
		slices.ContainsFunc(u.sites, (*site).isPlainRetry) {
		return choice
	}
	need.Channel = true
	if channel := c.agree(u, need); channel.Answer().Holds() && c.canBridge() {
		return channel
	}
	return choice
}

// agree returns the context that all of a unit's sites can use.
func (c checker) agree(u *unit, need contexts.Need) contexts.Choice {
	var first contexts.Choice
	for i, s := range u.sites {
		choice := c.ContextAt(c.anchor(u, s), need)
		switch {
		case s.watchContext != nil && choice.Signal != c.SignalOf(s.watchContext):
			return c.contextOfWatchFunction(s)
		case choice.Verdict != contexts.Usable && choice.Verdict != contexts.NoContext:
			return choice
		case i == 0:
			first = choice
		case choice.Signal != first.Signal:
			return contexts.Choice{Verdict: contexts.Unfit, Reason: fmt.Sprintf(
				"this must change together with %s, and no one context is in scope at both; pass the same one to each",
				c.Where(u.sites[0].call))}
		}
	}
	return first
}

// contextOfWatchFunction handles a retry watcher whose watch function uses a context that is not the obvious one here.
func (c checker) contextOfWatchFunction(s *site) contexts.Choice {
	text := c.Text(s.watchContext)
	if _, isField := ast.Unparen(s.watchContext).(*ast.SelectorExpr); isField &&
		c.isVisibleAt(c.Root(s.watchContext), s.call) {
		return contexts.Choice{Verdict: contexts.Usable, Code: text, Signal: c.SignalOf(s.watchContext)}
	}
	return contexts.Choice{
		Verdict: contexts.Unfit,
		Reason: fmt.Sprintf("the watch function uses %s (%s); give the retry watcher that same context",
			text, c.Where(s.watchContext)),
	}
}

func (c checker) isVisibleAt(id *ast.Ident, at ast.Node) bool {
	return id != nil && edit.Lookup(c.File, at.Pos(), id.Name) == c.ObjectOf(id)
}

// isHarmless reports whether a unit is right as it is, or deliberate.
func (c checker) isHarmless(u *unit, choice contexts.Choice) bool {
	first := u.sites[0]
	switch {
	case len(u.sites) == 1 && first.isPlainRetry() && first.watchContext == nil:
		return !c.canConvert(first.call) || u.stopped || choice.Verdict != contexts.Usable
	case len(u.sites) == 1 && first.isPlainRetry():
		return !c.canConvert(first.call) && u.stopped
	case c.CallTo(first.origin.root, "make") != nil:
		// With nothing better at hand, a channel of its own says that the informer is to run on.
		return choice.Verdict != contexts.Usable
	case choice.Verdict != contexts.NoContext && !choice.IsChannel:
		return false
	case choice.IsChannel:
		// The function returns on its stop channel, and stops the watch then.
		return choice.Signal.Steps == "" && u.stopped &&
			!slices.ContainsFunc(u.watches, func(w *proofs.Watch) bool { return !c.IsStoppedOnEnd(w, choice.Signal) })
	}
	return u.handedToOwner || c.IsProcessRoot(first.call) && !c.canSwitchFields(u)
}

func (c checker) message(s *site) string {
	switch {
	case s.watchContext != nil:
		return "once its watch function's context ends, this retry watcher retries the cancelled watch for ever"
	case s.isPlainRetry():
		return "this retry watcher has no context, so it keeps its goroutine and reconnects after shutdown"
	case s.kind == library.AwaitsSync:
		return "this wait for a cache cannot be cancelled, so it blocks shutdown while the cache does not sync"
	case s.kind == library.RunsInformer, s.kind == library.StartsInformer:
		return "this informer can never be stopped, so its goroutines and its watch outlive their owner"
	case s.kind == library.NoWatchCall:
		return "this list cannot be cancelled, so it runs on after its informer has stopped"
	case s.isFeed() && len(c.ConsumersOf(s.listWatch).Informers) > 0:
		return "this request for a watch cannot be cancelled, so one that is under way outlives its informer"
	}
	return "this watch cannot be cancelled, so its connection and goroutine outlive their owner"
}
