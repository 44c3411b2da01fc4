package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// CanStopPart is CanStop for a field, in its owner's Stop and beside its sibling. Besides what CanStop asks of the value,
// the owner's Stop must be free to read the field, stay as safe to repeat as it is, and leave no user of the field stuck.
func (a *Analysis) CanStopPart(part *resources.Part) index.Answer {
	r := *part.Resource
	r.Place = index.Path{Root: part.Owner.Sig.Recv()}.Select(part.Field)
	body := r.Func.Body.List
	p := &stopProof{a: a, r: &r, s: r.Service, exit: resources.Exit{Node: body[len(body)-1], Current: true}}
	return index.InTurn(p.hasStop, func() index.Answer { return r.Known }, p.isNotHiddenNil,
		func() index.Answer { return p.isReadSafely(part) },
		func() index.Answer { return p.isAsRepeatable(part) },
		func() index.Answer { return index.Every(slices.Values(part.FieldUses), p.survivesPart) },
		func() index.Answer { return index.Every(slices.Values(r.Uses), p.localSurvivesPart) },
		p.stopsAtAnyTime, p.serviceStops, p.isNotRegistered)
}

// PartMayBeNil reports whether the owner's Stop may find the field unset.
func (a *Analysis) PartMayBeNil(part *resources.Part) bool {
	if !isNillable(part.Field.Type()) {
		return false
	}
	owner := index.Named(part.Owner.Sig.Recv().Type()).Origin()
	optional, _ := a.Nilness(part.Resource)
	return optional || owner.Obj().Exported() || len(part.Sets) > 1 ||
		slices.ContainsFunc(slices.Concat(a.Creations(owner), a.TestCreations(owner)), func(n ast.Node) bool {
			literal, ok := n.(*ast.CompositeLit)
			return !ok || a.ValueIn(literal, part.Field) == nil
		})
}

// isReadSafely answers whether the field is set only while its owner is built, or beside the
// sibling that Stop already reads.
func (p *stopProof) isReadSafely(part *resources.Part) index.Answer {
	sibling := p.a.StoppedField(part.Owner, part.Sibling)
	if len(part.Sets) > 1 && p.s != nil {
		return index.Undecided(nil, "%s is set in several places", part.Field.Name())
	}
	return index.Every(slices.Values(part.Sets), func(each index.Assignment) index.Answer {
		if _, inLiteral := p.a.Parent(each.Node).(*ast.CompositeLit); inLiteral {
			return index.Proved()
		}
		for _, target := range index.AssignedBy(each.Node) {
			definition, _ := p.a.Definition(p.a.PathOf(target).Root)
			if p.a.VarOf(target) == part.Field && definition.Value != nil && p.a.IsNew(definition.Value) &&
				p.a.FuncOf(definition.Node) == p.a.FuncOf(target) {
				return index.Proved()
			}
		}
		if slices.ContainsFunc(p.a.Assignments(sibling), func(other index.Assignment) bool {
			return p.a.Parent(other.Node) == p.a.Parent(each.Node)
		}) {
			return index.Proved()
		}
		return index.Undecided(each.Node, "%s could read %s while it is being set",
			part.Owner.Obj.Name(), part.Field.Name()).
			Advise("stop it in the goroutine that uses it, or under a lock")
	})
}

// isAsRepeatable answers whether a second call of the owner's Stop is no worse for the added one.
func (p *stopProof) isAsRepeatable(part *resources.Part) index.Answer {
	closesOnce := func(n ast.Node) bool {
		return index.Some(p.a.Effects(n), func(e effects.Effect) bool {
			return e.Kind.Has(effects.Closes|effects.Sends) && !e.Optional &&
				p.a.FuncOf(e.Node).Decl != nil && len(p.a.Guards(e.Node)) == 0
		})
	}
	fragile := p.s == nil && p.r.What != library.Ticker && p.r.What != library.WorkQueue && p.r.Stop.Name() != "Close" ||
		p.s != nil && closesOnce(p.s.Stopper.Body)
	if !fragile || closesOnce(part.Sibling) {
		return index.Proved()
	}
	if call, ok := p.a.Parent(p.a.FuncOf(part.Sibling).Node).(*ast.CallExpr); ok &&
		p.a.CalleeName(call) == "sync.Once.Do" {
		return index.Proved()
	}
	return index.Undecided(nil, "%s can be called twice, and a second %s may panic",
		part.Owner.Obj.Name(), p.r.StopText(p.valueName())).
		Advise("add that call under a sync.Once")
}

// stopsAtAnyTime answers whether the value's Stop depends neither on a launch that may not have come,
// nor on a lock of another's.
func (p *stopProof) stopsAtAnyTime() index.Answer {
	if p.s == nil {
		return index.Proved()
	}
	return index.Every(p.stopEffects(), func(e effects.Effect) index.Answer {
		switch {
		case e.Kind == effects.Locks:
			return p.touchesOwn(e, p.stopName())
		case !p.r.Launched:
		case e.Kind.Has(effects.Receives | effects.Sends | effects.Waits):
			return p.reliesOn(e.Node, "a launch that may not have come")
		case e.Kind == effects.Reads:
			if read, ok := e.Node.(ast.Expr); ok && isNillable(p.a.TypeOf(read)) && !p.isTestedForNil(read) &&
				!p.isNotNil(values.Value{Expr: read, Frame: e.Frame}) {
				return p.reliesOn(read, p.a.Brief(read))
			}
		}
		return index.Proved()
	})
}

// localSurvivesPart is survivesPart for the uses that the starting function sets up, also by another name.
func (p *stopProof) localSurvivesPart(u resources.Use) index.Answer {
	if u.Mode == control.AtOnce || p.r.IsLaunch(u.At) {
		return index.Proved()
	}
	return p.survivesPart(u.Use)
}

// survivesPart answers whether a use of the field, which may come at any time, is unharmed once it is stopped.
func (p *stopProof) survivesPart(u values.Use) index.Answer {
	if p.s != nil && p.r.IsLaunch(u.Site()) {
		return index.Proved()
	}
	read, _ := u.Node.(ast.Expr)
	selector, _ := u.Node.(*ast.SelectorExpr)
	switch isQueue := p.s == nil && p.r.What == library.WorkQueue; {
	case u.Kind == values.Received && p.r.What == library.Ticker && p.selectOf(read) != nil &&
		len(p.selectOf(read).Body.List) > 1:
	case u.Kind == values.SentOn && p.selectOf(u.Node) != nil &&
		len(p.selectOf(u.Node).Body.List) > 1 && !p.closesWhatIsSentOn(u):
	case u.Kind == values.SentOn, p.r.What == library.Ticker && (u.Kind == values.Received || u.Kind == values.Ranged):
		return index.Undecided(u.Node, "%s could be stuck, or panic, once %s is stopped",
			p.a.Brief(u.Node), p.valueName())
	case u.Kind == values.Received:
		return p.readerEnds(p.inGoroutine(u), read, index.No)
	case u.Kind == values.Ranged && isChannelType(p.a.TypeOf(u.Value)):
		return p.readerEnds(p.inGoroutine(u), u.Value, index.No)
	case u.Kind == values.Method && isQueue && selector.Sel.Name == "Get" && p.a.CallOf(selector) != nil:
		return p.readerEnds(p.inGoroutine(u), p.a.CallOf(selector), index.Yes)
	case u.Kind == values.Method && p.s == nil && !isQueue && p.r.What != library.Ticker && !p.a.GivesChannel(u) &&
		p.a.FuncOf(u.Node) != p.r.Func:
		return index.Undecided(u.Node, "%s could still be called once %s is stopped", p.a.Brief(u.Node), p.valueName())
	case u.Kind == values.Selected && p.s != nil && p.isWrittenByStop(p.a.VarOf(selector)) && !p.a.IsTarget(selector):
		return index.Undecided(u.Node, "%s would find %s changed by %s",
			p.a.Describe(p.a.FuncOf(u.Node)), p.a.Brief(u.Node), p.stopName())
	}
	return index.Proved()
}

func (p *stopProof) closesWhatIsSentOn(u values.Use) bool {
	return p.s == nil || slices.ContainsFunc(p.s.Signals, func(signal *resources.Signal) bool {
		return p.a.VarOf(signal.Subject) == p.a.VarOf(u.Value)
	})
}

// isWrittenByStop reports whether Stop assigns a field that is no flag, as when it sets a map to nil.
func (p *stopProof) isWrittenByStop(field *types.Var) bool {
	return field != nil && !index.IsBool(field.Type()) && index.Some(p.stopEffects(), func(e effects.Effect) bool {
		return e.Subject == field && len(index.AssignedBy(e.Node)) > 0
	})
}

// inGoroutine gives a use the calls that lead to it from a go statement, where each function on the way has one caller.
func (p *stopProof) inGoroutine(u values.Use) resources.Use {
	const maxDepth = 4
	var above func(fn *index.Func, depth int) *calls.Frame
	above = func(fn *index.Func, depth int) *calls.Frame {
		if fn == nil || depth == maxDepth || len(p.a.Callers(fn).Calls) != 1 || !p.a.CallersKnown(fn).Holds() {
			return nil
		}
		frame := &calls.Frame{Call: p.a.Callers(fn).Calls[0], Callee: fn}
		if p.a.HowRun(frame.Call) != control.InGoroutine {
			frame.Outer = above(p.a.FuncOf(frame.Call), depth+1)
		}
		return frame
	}
	if u.Frame == nil {
		u.Frame = above(p.a.FuncOf(u.Node), 0)
	}
	return resources.Use{Use: u}
}
