package contexts

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A Need describes the work that wants a context.
type Need struct {
	// Outlives says that the work goes on after the function around the site returns.
	// ContextAt sees for itself when the site is in a goroutine or a stored closure.
	Outlives bool
	// Endless says that the work has no end of its own, so that a caller's timeout may be meant for another step.
	Endless bool
	// Channel says that a stop channel serves as well as a context.
	Channel bool
	// Near lists other code that belongs to the same work. A context that it
	// already uses is preferred, as is one that the loop or closure around the site uses.
	Near []ast.Node
}

// A Verdict says what ContextAt found.
type Verdict int

// The verdicts. All but NoContext and Usable come with a Reason.
const (
	NoContext Verdict = iota
	Usable
	// Unfit is a context that may end too soon, one that cannot be named, or two with nothing to choose by.
	Unfit
	// Dead is a context that nothing ever cancels.
	Dead
	// Cleanup says that the site runs after cancellation, or may, as deferred code does.
	Cleanup
)

// A Choice is the answer to "which context is the right one here?".
type Choice struct {
	Verdict Verdict
	// Code is the context or stop channel as written at the site, such as "ctx" or "r.Context()".
	Code string
	// Var is the variable that Code is, or starts with.
	Var *types.Var
	// Signal is what SignalOf gives for Code.
	Signal    index.Path
	IsChannel bool
	// Reason names the place that rules the candidate out, and says what to do.
	Reason string
}

// Done returns the channel that closes when the work should stop.
func (c Choice) Done() string {
	if c.IsChannel {
		return c.Code
	}
	return c.Code + ".Done()"
}

type candidate struct {
	Choice

	life life
}

// ContextAt chooses the context for work that starts at site.
func (a *Analysis) ContextAt(site ast.Node, need Need) Choice {
	candidates, discarded := a.candidatesAt(site, need)
	var fit []candidate
	for i := range candidates {
		c := &candidates[i]
		if c.Verdict, c.Reason = a.judge(*c, site, need); c.Verdict == Usable {
			fit = append(fit, *c)
		} else if c.Verdict == Cleanup && a.cancelledAt(site, c.Var) {
			return c.Choice
		}
	}
	switch {
	case len(fit) > 0:
		return a.choose(fit, site, need)
	case len(candidates) > 0:
		return candidates[0].Choice
	case discarded != nil:
		return Choice{Verdict: Unfit, Reason: fmt.Sprintf("the function at %s discards or hides its context; if that context lasts as long as this work, name it and use it", a.Where(discarded))}
	}
	if a.ActionAround(site) != nil && a.commandsHaveContext() && a.CommandAt(site) != nil && !a.IsDeferred(site) {
		return Choice{Verdict: Usable, Code: a.CommandAt(site).Name() + ".Context()", Var: a.CommandAt(site), Signal: index.Path{Root: a.CommandAt(site), Steps: contextMethod}}
	}
	return Choice{}
}

// candidatesAt lists the visible contexts and stop channels, innermost first. A
// function's own context hides those of the functions around it, even if discarded.
func (a *Analysis) candidatesAt(site ast.Node, need Need) (candidates []candidate, discarded ast.Node) {
	var requests []candidate
	for fn := a.FuncOf(site); fn != nil; fn = a.FuncOf(fn.Node) {
		for _, v := range a.visibleIn(fn, site) {
			c := candidate{Choice: Choice{Code: v.Name(), Var: v, Signal: index.Path{Root: v}}}
			switch {
			case index.IsContext(v.Type()):
				c.life = a.lifeAt(v, site)
			case need.Channel && a.IsStopChannel(v):
				c.IsChannel, c.life = true, a.lifeAt(v, site)
			case index.IsParameter(v) && carriesRequest(v.Type()):
				c.Code, c.life = v.Name()+".Context()", a.requestLife(v, site)
				c.Signal = c.Signal.Extend(contextMethod)
				requests = append(requests, c)
				continue
			default:
				continue
			}
			// A local that only holds Background is the bug, not a candidate.
			if c.life.cancellable || c.life.fromCaller {
				candidates = append(candidates, c)
			}
		}
		if index.Some(fn.Sig.Params().Variables(), func(v *types.Var) bool { return index.IsContext(v.Type()) }) {
			discarded = fn.Type
			break
		}
		if len(requests) > 0 {
			break
		}
	}
	if len(candidates) == 0 && discarded == nil {
		return requests, nil
	}
	return candidates, discarded
}

// visibleIn lists fn's own variables that can be named at site, latest first.
func (a *Analysis) visibleIn(fn *index.Func, site ast.Node) []*types.Var {
	info := a.Info(site)
	innermost := info.Scopes[fn.Type].Innermost(site.Pos())
	var visible []*types.Var
	for scope := innermost; scope != nil && scope != info.Scopes[fn.Type].Parent(); scope = scope.Parent() {
		for _, name := range scope.Names() {
			v, ok := scope.Lookup(name).(*types.Var)
			if !ok || v.Kind() == types.ResultVar || !index.IsContext(v.Type()) && !index.IsSignalChannel(v.Type()) && !carriesRequest(v.Type()) {
				continue
			}
			id := a.Declaration(v)
			if _, found := innermost.LookupParent(name, site.Pos()); found == v && id != nil && a.FuncOf(id) == fn {
				visible = append(visible, v)
			}
		}
	}
	slices.SortFunc(visible, func(each, b *types.Var) int { return cmp.Compare(b.Pos(), each.Pos()) })
	return visible
}

func (a *Analysis) judge(c candidate, site ast.Node, need Need) (Verdict, string) {
	const advice = "; give the work a context that lasts as long as it should"
	life := c.life
	switch ending := a.endedBefore(c.Var, site); {
	case ending != nil:
		return Unfit, fmt.Sprintf("%s is already cancelled here (%s)%s", c.Code, a.Where(ending), advice)
	case a.cancelledAt(site, c.Var) || a.IsDeferred(site):
		return Cleanup, c.Code + " may already be cancelled when this cleanup runs; bound it with a timeout of its own"
	case a.waitEndedBy(c.Var, site) != nil:
		return Cleanup, fmt.Sprintf("%s may already be cancelled, as that is one way past %s; bound this work with a timeout of its own", c.Code, a.Where(a.waitEndedBy(c.Var, site)))
	case life.unset != nil:
		return Unfit, fmt.Sprintf("%s may still be nil here (%s); set it first", c.Code, a.Where(life.unset))
	case life.ended != nil:
		return Unfit, fmt.Sprintf("%s may already be cancelled, as it comes through cleanup at %s%s", c.Code, a.Where(life.ended), advice)
	case life.outlived != nil || need.Outlives && life.short != nil:
		s := cmp.Or(life.outlived, life.short)
		return Unfit, fmt.Sprintf("%s %s (%s), and this work outlives it%s", c.Code, s.what, a.Where(s.node), advice)
	case life.sharedOutlived != nil || need.Outlives && life.shared != nil:
		return Unfit, a.SharedReason(cmp.Or(life.sharedOutlived, life.shared))
	case life.deadline != nil && (need.Endless || a.DeclOf(life.deadline) == a.DeclOf(site)) && !a.servesOnly(c.Var, site, need):
		return Unfit, fmt.Sprintf("%s has a timeout meant for another step (%s)%s", c.Code, a.Where(life.deadline), advice)
	case a.rivalField(c, site, need) != nil:
		return Unfit, fmt.Sprintf("%s may be meant for this call only, as the receiver has a context of its own in %s; use the one that this work belongs to", c.Code, a.rivalField(c, site, need).Name())
	case !life.cancellable:
		return Dead, fmt.Sprintf("nothing ever cancels %s: every caller passes a background context (%s); pass one that ends at shutdown, such as signal.NotifyContext's", c.Code, a.Where(cmp.Or(life.root, site)))
	}
	return Usable, ""
}

// rivalField returns a context that the receiver holds, when an exported method's own is wanted for work that outlives the method.
func (a *Analysis) rivalField(c candidate, site ast.Node, need Need) *types.Var {
	fn := a.DeclOf(site)
	if fn == nil || !fn.Obj.Exported() || !c.life.fromCaller || !need.Outlives && !a.Detached(site, fn.Decl.Name) {
		return nil
	}
	return a.HeldField(fn, func(field *types.Var) bool {
		return index.IsContext(field.Type()) && !a.Lasts(fn) && !slices.ContainsFunc(a.Assignments(field), func(each index.Assignment) bool { return index.Contains(fn.Node, each.Node) })
	})
}

// HeldField returns the first field of fn's receiver that passes test, or nil.
func (a *Analysis) HeldField(fn *index.Func, test func(*types.Var) bool) *types.Var {
	if fn.Sig.Recv() == nil || index.Named(fn.Sig.Recv().Type()) == nil {
		return nil
	}
	if fields, ok := index.Named(fn.Sig.Recv().Type()).Origin().Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			if test(field) {
				return field
			}
		}
	}
	return nil
}

func (a *Analysis) SharedReason(at ast.Node) string {
	return fmt.Sprintf("the work is started on first use (%s) and shared, so it must not end with the first caller's context; give its owner a context of its own", a.Where(at))
}

// servesOnly reports whether v, a context with a timeout, is meant for the work at site:
// that work already uses it, or it is the function's only context and nothing else does.
func (a *Analysis) servesOnly(v *types.Var, site ast.Node, need Need) bool {
	if slices.ContainsFunc(a.surroundings(site, need), func(n ast.Node) bool { return !index.DeclaredIn(v, n) && a.Mentions(n, v) }) {
		return true
	}
	return !slices.ContainsFunc(a.Uses(v), func(use *ast.Ident) bool {
		call, passed := a.Parent(use).(*ast.CallExpr)
		return passed && !slices.ContainsFunc(a.Results(call), index.IsContext)
	})
}

// surroundings lists the code that belongs with a site, nearest first.
func (a *Analysis) surroundings(site ast.Node, need Need) []ast.Node {
	around := slices.Clone(need.Near)
	for parent := range a.Ancestors(site) {
		if _, isLiteral := parent.(*ast.FuncLit); isLiteral || index.LoopBody(parent) != nil {
			around = append(around, parent)
		}
	}
	return around
}

// choose picks among fit candidates, which are listed latest first.
func (a *Analysis) choose(fit []candidate, site ast.Node, need Need) Choice {
	for _, n := range a.surroundings(site, need) {
		if used := slices.DeleteFunc(slices.Clone(fit), func(c candidate) bool { return !a.Mentions(n, c.Var) }); len(used) > 0 {
			fit = used
			break
		}
	}
	// Of two that end together, the later one carries the function's values, and a context says more than its channel.
	best := fit[max(0, slices.IndexFunc(fit, func(c candidate) bool { return !c.IsChannel }))]
	for _, other := range fit {
		if other.Var != best.Var && !slices.Contains(best.life.twins, other.Var) && !slices.Contains(other.life.twins, best.Var) {
			names := []string{best.Code, other.Code}
			slices.Sort(names)
			return Choice{Verdict: Unfit, Reason: fmt.Sprintf("both %s are in scope and may end at different times; use the one that this work belongs to", strings.Join(names, " and "))}
		}
	}
	return best.Choice
}
