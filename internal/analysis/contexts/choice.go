package contexts

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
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
	// Blank says that a handler's parameter "_" serves too. The choice then has no Signal, and the rule has to name it.
	Blank bool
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
	// Code is the context or stop channel as written at the site, such as "ctx", "c.stop" or "r.Context()".
	Code string
	// Var is the variable that Code is, or starts with.
	Var *types.Var
	// Signal is what SignalOf gives for Code.
	Signal    index.Path
	IsChannel bool
	// Reason names the place that rules the candidate out, and says what to do.
	Reason string
	// NeedsChoosing says of an Unfit choice that the right context may well be there, for a person to pick or name.
	NeedsChoosing bool
}

// Done returns the channel that closes when the work should stop.
func (c Choice) Done() string {
	if c.IsChannel {
		return c.Code
	}
	return c.Code + ".Done()"
}

// Answer says whether the choice is Usable, with its Reason if it is not.
func (c Choice) Answer() index.Answer {
	if c.Verdict == Usable {
		return index.Proved()
	}
	return index.Undecided(nil, "%s", cmp.Or(c.Reason, "no context is in scope"))
}

// ContextAt chooses the context for work that starts at site.
func (a *Analysis) ContextAt(site ast.Node, need Need) Choice {
	candidates, discarded := a.candidatesAt(site, need)
	var fit []candidate
	for i := range candidates {
		c := &candidates[i]
		if c.Verdict, c.Reason = a.judge(*c, site, need); c.Verdict == Usable {
			fit = append(fit, *c)
		} else if c.Verdict == Cleanup && a.endedAt(site, a.is(c.Signal)) {
			return c.Choice
		}
	}
	switch {
	case len(fit) > 0:
		return a.choose(fit, site, need)
	case len(candidates) > 0:
		return candidates[0].Choice
	case discarded != nil && need.Blank && !need.Outlives && a.blankContext(a.FuncOf(discarded), site) != nil:
		return Choice{Verdict: Usable, Code: "_", Var: a.blankContext(a.FuncOf(discarded), site)}
	case discarded != nil:
		return Choice{Verdict: Unfit, NeedsChoosing: true, Reason: fmt.Sprintf(
			"the function at %s discards or hides its context; if that context lasts as long as this work, name it and use it",
			a.Where(discarded))}
	}
	return a.commandChoice(site)
}

// blankContext returns the parameter "_" in which a framework gives a handler the context for the work at site, or nil.
func (a *Analysis) blankContext(handler *index.Func, site ast.Node) *types.Var {
	param := handler.Sig.Params().At(0)
	if param.Name() != "_" || !index.IsContext(param.Type()) || library.ScopeOfHandler(handler).What == "" ||
		a.Detached(site, handler.Type) || a.IsDeferred(site) || a.callWithNil(handler, param) != nil {
		return nil
	}
	return param
}

const giveAnother = "; give the work a context that lasts as long as it should"

func (a *Analysis) judge(c candidate, site ast.Node, need Need) (Verdict, string) {
	if cancel := a.cancelledBefore(c.path, site); cancel != nil {
		return Unfit, fmt.Sprintf("%s is already cancelled here (%s)%s", c.Code, a.Where(cancel), giveAnother)
	}
	if a.endedAt(site, a.is(c.Signal)) || a.IsDeferred(site) {
		return Cleanup, c.Code + " may already be cancelled when this cleanup runs; bound it with a timeout of its own"
	}
	if wait := a.waitEndedBy(c.Signal, site); wait != nil {
		return Cleanup, fmt.Sprintf(
			"%s may already be cancelled, as that is one way past %s; bound this work with a timeout of its own",
			c.Code, a.Where(wait))
	}
	if reason := cmp.Or(a.whyUnreadable(c, site, need), a.whyTooShort(c, site, need)); reason != "" {
		return Unfit, reason
	}
	if !c.lifetime.cancellable {
		return Dead, fmt.Sprintf("nothing ever cancels %s: every caller passes a background context (%s); "+
			"pass one that ends at shutdown, such as signal.NotifyContext's", c.Code,
			a.Where(cmp.Or(c.lifetime.root, site)))
	}
	return Usable, ""
}

func (a *Analysis) whyUnreadable(c candidate, site ast.Node, need Need) string {
	if c.isField() {
		if readable := a.canRead(c, site, need); !readable.Holds() {
			return readable.Reason(a.Program, "give the work a context or stop channel of its own when it starts")
		}
	} else if unset := c.lifetime.unset; len(unset) > 0 && !c.IsChannel {
		return fmt.Sprintf("%s may still be nil here (%s); set it first", c.Code, a.Where(unset[0]))
	} else if call := a.passesNil(c.Var); call != nil && !c.IsChannel && c.path.Steps == "" {
		return fmt.Sprintf("the call at %s passes nil for %s; pass a context there", a.Where(call), c.Code)
	}
	return ""
}

// passesNil returns a call, in a test too, that gives nil for a parameter which its function has no use for yet; or nil.
func (a *Analysis) passesNil(param *types.Var) *ast.CallExpr {
	fn := a.Owner(param)
	if fn == nil || !index.IsParameter(param) || !index.IsContext(param.Type()) || len(a.Uses(param)) > 0 {
		return nil
	}
	return a.callWithNil(fn, param)
}

func (a *Analysis) callWithNil(fn *index.Func, param *types.Var) *ast.CallExpr {
	if fn.Obj == nil {
		return nil
	}
	for _, use := range slices.Concat(a.Uses(fn.Obj), a.TestUses(fn.Obj)) {
		if call := a.CallOf(a.Whole(use)); call != nil {
			if passed, _ := a.Passed(call, fn, param); passed != nil && a.IsNil(passed) {
				return call
			}
		}
	}
	return nil
}

// whyTooShort says why a candidate may end before the work should, or returns "".
func (a *Analysis) whyTooShort(c candidate, site ast.Node, need Need) string {
	l := c.lifetime
	switch {
	case l.ended != nil:
		return fmt.Sprintf("%s may already be cancelled, as it comes through cleanup at %s%s",
			c.Code, a.Where(l.ended), giveAnother)
	case (l.outlived != nil || need.Outlives && l.scoped != nil) && !a.alreadyEnds(c, site):
		scope := cmp.Or(l.outlived, l.scoped)
		return fmt.Sprintf("%s %s (%s), and this work outlives it%s", c.Code, scope.what,
			a.Where(cmp.Or(scope.node, site)), giveAnother)
	case l.sharedOutlived != nil || need.Outlives && l.shared != nil:
		return a.SharedReason(cmp.Or(l.sharedOutlived, l.shared))
	case l.untraced != nil:
		return fmt.Sprintf("%s %s (%s), so it may end too soon%s", c.Code, l.untraced.what,
			a.Where(cmp.Or(l.untraced.node, site)), giveAnother)
	case l.deadline != nil && (need.Endless || a.DeclOf(l.deadline) == a.DeclOf(site)) && !a.servesOnly(c, site, need):
		return fmt.Sprintf("%s has a timeout meant for another step (%s)%s", c.Code, a.Where(l.deadline), giveAnother)
	}
	if rival := a.rivalField(c, site, need); rival != nil {
		return fmt.Sprintf("%s may be meant for this call only, as the receiver has a context of its own in %s; "+
			"use the one that this work belongs to", c.Code, rival.Name())
	}
	for _, unseen := range l.unseen {
		if !need.Outlives && !unseen.outlived {
			continue
		}
		if step := a.boundedStep(unseen.param, a.workAround(site, need)); step != nil {
			return fmt.Sprintf("callers out of sight may mean %s only for %s (%s), and this work outlives that%s",
				unseen.param.Name(), a.Brief(step), a.Where(step), giveAnother)
		}
	}
	return ""
}

// alreadyEnds reports whether a context is what the author gave a goroutine to end with:
// the loop at site passes it to a call, and the goroutine later returns on it.
func (a *Analysis) alreadyEnds(c candidate, site ast.Node) bool {
	fn := a.FuncOf(site)
	if fn == nil || fn.Decl != nil || index.LoopBody(site) == nil {
		return false
	}
	isCandidate := func(e ast.Expr) bool { return e != nil && a.SignalOf(e) == c.Signal }
	return index.Some(index.Own[*ast.CallExpr](site), func(call *ast.CallExpr) bool {
		return slices.ContainsFunc(a.Results(call), index.IsError) && slices.ContainsFunc(call.Args, isCandidate) &&
			index.Some(index.OwnIn[*ast.CommClause](fn), func(clause *ast.CommClause) bool {
				return isCandidate(index.Received(clause.Comm)) && a.LoopOf(clause) != nil &&
					a.CanFollow(call, clause.Comm) &&
					a.Leaves(clause.Body) && !a.Repeats(clause.Body[len(clause.Body)-1])
			})
	})
}

// rivalField returns a context that the receiver holds, when an exported method's own is wanted for
// work that outlives the method.
func (a *Analysis) rivalField(c candidate, site ast.Node, need Need) *types.Var {
	fn := a.DeclOf(site)
	if fn == nil || c.isField() || !fn.Obj.Exported() || !c.lifetime.fromCaller ||
		!need.Outlives && !a.Detached(site, fn.Decl.Name) {
		return nil
	}
	return a.HeldField(fn, func(field *types.Var) bool {
		return index.IsContext(field.Type()) && !a.Lasts(fn) &&
			!slices.ContainsFunc(a.Assignments(field), func(each index.Assignment) bool {
				return index.Contains(fn.Node, each.Node)
			})
	})
}

// servesOnly reports whether a context with a timeout is meant for the work at site:
// that work already uses it, or it is the function's only context and nothing else does.
func (a *Analysis) servesOnly(c candidate, site ast.Node, need Need) bool {
	if slices.ContainsFunc(a.surroundings(site, need), func(n ast.Node) bool {
		return !index.DeclaredIn(c.Var, n) && a.reads(n, c)
	}) {
		return true
	}
	return !c.isField() && !slices.ContainsFunc(a.Uses(c.Var), func(use *ast.Ident) bool {
		call, passed := a.Parent(use).(*ast.CallExpr)
		return passed && !slices.ContainsFunc(a.Results(call), index.IsContext)
	})
}

// choose picks among fit candidates, which are listed latest first.
func (a *Analysis) choose(fit []candidate, site ast.Node, need Need) Choice {
	for _, n := range a.surroundings(site, need) {
		if used := slices.DeleteFunc(slices.Clone(fit), func(c candidate) bool { return !a.reads(n, c) }); len(used) > 0 {
			fit = used
			break
		}
	}
	// Of two that end together, the later one carries the function's values, and a context says more than its channel.
	best := fit[max(0, slices.IndexFunc(fit, func(c candidate) bool { return !c.IsChannel }))]
	for _, other := range fit {
		if other.Signal != best.Signal && !slices.Contains(best.lifetime.twins, other.Signal) &&
			!slices.Contains(other.lifetime.twins, best.Signal) {
			names := []string{best.Code, other.Code}
			slices.Sort(names)
			return Choice{Verdict: Unfit, NeedsChoosing: true, Reason: fmt.Sprintf(
				"both %s are in scope and may end at different times; use the one that this work belongs to",
				strings.Join(names, " and "))}
		}
	}
	return best.Choice
}
