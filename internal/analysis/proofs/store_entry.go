package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// entryIsOnlyOutcome answers whether nothing is lost with the entry but what a later lookup gives again.
func (p *storeProof) entryIsOnlyOutcome() index.Answer {
	const advice = "keep the entry, and repeat the lookup while its part is missing"
	carriesOn := !p.failure.Reports()
	for _, source := range p.a.SourcesOf(p.store.Values...) {
		if p.a.LocalOf(source) != nil || p.a.IsLookup(source) || !p.a.IsNew(source) {
			continue
		}
		t := p.a.TypeOf(source)
		isResult := slices.ContainsFunc(p.lookup.Results, func(e ast.Expr) bool {
			return types.Identical(index.Deref(p.a.TypeOf(e)), index.Deref(t))
		})
		fields, isStruct := index.Deref(t).Underlying().(*types.Struct)
		if !isStruct {
			if carriesOn && p.isSharedContainer(source) {
				return index.Undecided(source,
					"the function carries on with %s, and what is added to that would be lost", p.a.Brief(source)).
					Advise(advice)
			}
			continue
		}
		// One who gets the entry with no error may go on to change any part of it.
		handedOut := carriesOn && index.IsPointer(t)
		for field := range fields.Fields() {
			if !handedOut && (isResult || p.holdsOutcome(field.Origin())) {
				continue
			}
			if change := p.changeTo(field.Origin()); change != nil {
				return index.Refuted(change, "the entry has state of its own, which skipping the store would lose").
					Advise(advice)
			}
		}
		if literal, ok := index.Unaddress(source).(*ast.CompositeLit); ok && carriesOn && !isResult {
			if part := p.otherPart(literal); part != nil {
				return index.Refuted(nil,
					"the function carries on with the rest of the entry (%s), which skipping the store would lose",
					p.a.Brief(part)).
					Advise(advice)
			}
		}
	}
	return index.Proved()
}

// isSharedContainer reports whether a new map or channel, made in place of a failed result, is kept in a local as well.
func (p *storeProof) isSharedContainer(made ast.Expr) bool {
	switch p.a.TypeOf(made).Underlying().(type) {
	case *types.Map, *types.Chan:
		return p.a.AssignedTo(made, 0) != nil && p.a.AssignedTo(made, 0) != p.store.Node
	}
	return false
}

// holdsOutcome reports whether the lookup's function gives field something made of the lookup's outcome.
func (p *storeProof) holdsOutcome(field *types.Var) bool {
	if slices.ContainsFunc(p.failure.Tainted, func(path index.Path) bool { return path.Last() == field }) {
		return true
	}
	return index.Some(index.AllIn[*ast.CompositeLit](p.lookup.Func), func(literal *ast.CompositeLit) bool {
		return p.isMadeOfOutcome(p.a.ValueIn(literal, field))
	})
}

func (p *storeProof) isMadeOfOutcome(e ast.Expr) bool {
	return e != nil && (p.failure.Carries(e, p.store.Node) || p.a.DependsOn(e, p.lookup) ||
		p.a.OutcomeOf(p.lookup, caches.Succeeded).Carries(e, p.store.Node))
}

// changeTo returns a place that changes a field, or what it holds, in an entry that is no longer being built, or nil.
func (p *storeProof) changeTo(field *types.Var) ast.Node {
	if p.a.Declaration(field) == nil || library.IsTime(field.Type()) {
		return nil
	}
	for _, use := range p.a.Uses(field) {
		whole := p.a.Whole(use)
		if _, selected := whole.(*ast.SelectorExpr); !selected || p.a.Statement(use) == nil {
			continue
		}
		if root := p.a.Root(whole); root != nil && p.a.IsNew(root) &&
			(p.a.DeclOf(use) != p.a.DeclOf(p.store.Node) || p.a.CanFollow(use, p.store.Node)) {
			continue
		}
		if _, addressed := p.a.Parent(whole).(*ast.UnaryExpr); addressed && !index.IsBool(field.Type()) ||
			p.runsStatefulMethod(whole) {
			return use
		}
		for e := range p.a.EffectsWithin(p.a.Statement(use), func(*ast.CallExpr, *index.Func) bool { return false }) {
			if !e.Kind.Has(effects.Reads|effects.Logs|effects.Unknown) && index.Contains(e.Node, use) &&
				(e.Subject == field || p.a.PathOf(whole).Covers(e.Path)) {
				return use
			}
		}
	}
	return nil
}

// runsStatefulMethod reports whether a method that may change its receiver is called on e.
func (p *storeProof) runsStatefulMethod(e ast.Expr) bool {
	selector, ok := p.a.Parent(e).(*ast.SelectorExpr)
	if !ok || p.a.CallOf(selector) == nil {
		return false
	}
	method, _ := p.a.ObjectOf(selector).(*types.Func)
	if method == nil || library.BehaviourOf(method) == library.Computes || library.BehaviourOf(method) == library.Loads {
		return false
	}
	if body := p.a.Source(method); body != nil {
		return !p.a.Only(body.Body, effects.Quiet).Holds()
	}
	return true
}

// otherPart returns an element of the entry that is neither the outcome, the key nor a constant, or nil.
func (p *storeProof) otherPart(literal *ast.CompositeLit) ast.Expr {
	for _, element := range literal.Elts {
		_, part := p.a.FieldSet(literal, element)
		isKey := slices.ContainsFunc(p.store.Keys(), func(key ast.Expr) bool { return p.a.Same(key, part) })
		if part != nil && !isKey && !p.a.IsConstantEntry(part) && !p.isMadeOfOutcome(part) {
			return part
		}
	}
	return nil
}
