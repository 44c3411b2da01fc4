package proofs

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// tickerStops is the whole proof for a ticker, whose Stop cannot block and may be repeated. Only
// a later reader would notice.
func (p *stopProof) tickerStops() index.Answer {
	if root := p.r.Place.Root; root != nil && p.a.IsVolatile(root) && isNillable(root.Type()) || p.isFieldReplaced() {
		return index.Undecided(p.exit.Node, "other code may assign %s", p.r.Place)
	}
	return index.Every(slices.Values(p.r.Uses), func(u resources.Use) index.Answer {
		switch within := index.Contains(p.exit.Node, u.At); {
		case !u.Reads() || !within && !p.a.CanFollow(u.At, p.exit.Node):
		case u.Mode == control.AtOnce && (!within || p.exit.After || p.exit.Deferred):
		case u.Mode == control.InGoroutine && p.exit.Deferred && p.a.IsJoined(u.At):
		default:
			return index.Refuted(u.At, "code could still wait for a tick after Stop").
				Advise("stop the ticker once that is over")
		}
		return index.Proved()
	})
}

// tickerMayBeNil reports whether the name of a ticker may hold anything but a new ticker at an exit.
func (a *Analysis) tickerMayBeNil(r *resources.Resource, exit resources.Exit) bool {
	if r.Place.Steps != "" || exit.After || a.FuncOf(r.Start) != r.Func {
		return !a.HasStarted(r, exit.Node)
	}
	reaching, fromEntry := a.Reaching(r.Place.Root, exit.Node)
	return fromEntry || slices.ContainsFunc(reaching, func(each index.Assignment) bool {
		return a.CallTo(each.Value, "time.NewTicker") == nil
	})
}

// isDoneWith answers, for a way out that need be no failure, whether the value is not meant to run on.
func (p *stopProof) isDoneWith() index.Answer {
	if p.r.What == library.Channel {
		return p.closesInTime()
	}
	if p.s == nil && !slices.ContainsFunc(p.r.Uses, func(u resources.Use) bool {
		return u.Mode == control.InGoroutine
	}) && p.r.What != library.Informer {
		return index.Proved()
	}
	const advice = "if it is not, stop it there"
	if branch := p.a.Parent(p.exit.Node); !p.a.IsImplicit(p.exit.Node) && branch != p.r.Func.Body &&
		library.SaysItRunsOn(p.a.Text(branch)) {
		return index.Refuted(p.exit.Node, "the wording of the return suggests that %s is meant to run on",
			p.valueName()).Advise(advice)
	}
	switch stmt, _ := p.exit.Node.(*ast.ReturnStmt); {
	case p.a.IsCleanup(p.exit.Node):
		return index.Proved()
	case !p.a.StopsInTheEnd(p.r):
		return p.servesOnlyItsUser()
	case stmt != nil && p.a.IsFailure(stmt):
		return index.Proved()
	}
	for _, c := range p.a.Guards(p.exit.Node) {
		if p.a.CanFollow(p.r.Start, c.Expr) && library.SpeaksOfDetaching(p.a.Text(c.Expr)) {
			return index.Refuted(c.Expr, "the test suggests that %s is meant to run on", p.valueName()).Advise(advice)
		}
	}
	// Where the other way only waits for the end and then stops it, this way is the one that does not wait.
	if slices.ContainsFunc(p.r.Uses, func(u resources.Use) bool {
		return p.a.Stops(p.r, u) && u.Mode == control.AtOnce && p.a.IsCleanup(u.At)
	}) {
		return index.Undecided(p.exit.Node, "%s is otherwise stopped only at shutdown, so it may be meant to run on",
			p.valueName()).Advise(advice)
	}
	return index.Proved()
}

// servesOnlyItsUser answers whether the goroutines of a value do nothing that anyone could notice but through the value.
func (p *stopProof) servesOnlyItsUser() index.Answer {
	if p.s == nil {
		return index.Proved()
	}
	if len(p.s.Goroutines) == 0 {
		return p.mayRunOn(p.r.Start) // some start further down than is followed
	}
	return index.Every(slices.Values(p.goroutines()), func(g *resources.Goroutine) index.Answer {
		if g.Body == nil {
			return p.mayRunOn(g.Node)
		}
		return index.Every(p.effectsIn(g.Body.Body, g.BodyFrame), func(e effects.Effect) index.Answer {
			const unseen = effects.Quiet | effects.Sleeps | effects.Locks | effects.Unlocks | effects.Queries | effects.Spawns
			const own = effects.Writes | effects.Sends | effects.Closes | effects.Signals | effects.Counts | effects.Waits
			switch call, _ := e.Node.(*ast.CallExpr); {
			case e.Kind.Has(unseen):
			case e.Kind == effects.Receives && p.takesOwn(e, "").Holds(), e.Kind.Has(own) && p.touchesOwn(e, "").Holds():
			case call != nil && library.OnlyTakesInput(p.a.Callee(call)) && p.a.Called(call) == nil:
			case call != nil && p.closesHandle(call, e.Frame) && p.touchesOwn(e, "").Holds():
			default:
				return p.mayRunOn(e.Node)
			}
			return index.Proved()
		})
	})
}

func (p *stopProof) mayRunOn(work ast.Node) index.Answer {
	return index.Undecided(work, "its goroutine runs %s, which may be meant to go on", p.a.Brief(work)).
		Advise("if it is not, add defer %s after the start", p.r.StopText(p.valueName()))
}

// closesInTime answers, for a channel that nothing closes yet, whether the function does not wait for its readers to end.
func (p *stopProof) closesInTime() index.Answer {
	if slices.ContainsFunc(p.r.Uses, func(u resources.Use) bool { return p.a.Stops(p.r, u) }) {
		return index.Proved()
	}
	tellsOfEnd := slices.ContainsFunc(p.r.Uses, func(u resources.Use) bool {
		if u.Kind != values.Ranged || u.Mode != control.InGoroutine {
			return false
		}
		tail := p.tailOf(resources.Wake{Expr: u.Value, Frame: u.Frame, Gives: index.No}, nil)
		return index.Some(index.Own[*ast.CallExpr](p.a.Statement(u.At)), p.a.Spawns) ||
			slices.ContainsFunc(tail.effects, func(e effects.Effect) bool {
				return e.Kind.Has(effects.Signals | effects.Closes)
			})
	})
	samePackage := func(call *ast.CallExpr, fn *index.Func) bool {
		return p.a.FileOf(fn.Node).Pkg == p.a.FileOf(call).Pkg
	}
	for wait := range p.a.EffectsWithin(p.r.Func.Body, samePackage) {
		if tellsOfEnd && wait.Kind.Has(effects.Waits|effects.Receives) && !wait.Optional {
			return index.Refuted(wait.Node,
				"the function may wait for the goroutines, which wait for %s to close", p.valueName()).
				Advise("close it before that wait, and before each earlier return")
		}
	}
	return index.Proved()
}
