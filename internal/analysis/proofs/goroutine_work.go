package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// dropsNoWork answers whether the goroutine is not one that passes on what others leave for it, as a flusher does.
func (a *Analysis) dropsNoWork(g *Goroutine, f *footprint) index.Answer {
	if f.outside == nil {
		return index.Proved()
	}
	for _, p := range f.products {
		passesOn := f.opaque != nil || slices.ContainsFunc(f.effects, func(e effects.Effect) bool {
			return e.Kind.Has(effects.Writes|effects.Sends|effects.Signals|effects.Unknown) &&
				e.Subject != p.v && !a.empties(e)
		})
		if filler := a.fillerOf(g, f, p.v); passesOn && filler != nil {
			return index.Refuted(filler,
				"it takes out what other code leaves in %s, and if that is work, the last of it would be dropped",
				p.v.Name()).
				Advise("stop it by hand, with a final pass if one is needed")
		}
	}
	return index.Proved()
}

// fillerOf returns a place outside the goroutine and its constructor that adds to a product which the goroutine
// empties, or nil.
func (a *Analysis) fillerOf(g *Goroutine, f *footprint, v *types.Var) ast.Node {
	if !slices.ContainsFunc(f.effects, func(e effects.Effect) bool { return e.Subject == v && a.empties(e) }) {
		return nil
	}
	for _, id := range a.Uses(v) {
		stmt := a.Visited(id)
		if stmt == nil || g.isPartOf(id) || a.FuncOf(id) == a.ConstructorOf(g.Stmt) ||
			slices.ContainsFunc(f.effects, func(e effects.Effect) bool { return index.Contains(e.Node, id) }) {
			continue
		}
		for e := range a.EffectsWithin(stmt, func(*ast.CallExpr, *index.Func) bool { return false }) {
			if e.Subject == v && e.Kind.Has(effects.Writes|effects.Assigns|effects.Unknown|effects.Commands) &&
				!a.empties(e) {
				return e.Node
			}
		}
	}
	return nil
}

// holdsNoBatch answers whether the loop does not itself gather things over several passes, to pass them on together.
func (a *Analysis) holdsNoBatch(g *Goroutine, f *footprint) index.Answer {
	if g.Loop == nil || f.outside == nil {
		return index.Proved()
	}
	const changes = effects.Assigns | effects.Writes | effects.Unknown | effects.Commands
	all := slices.Collect(a.Effects(g.Loop))
	receives := slices.ContainsFunc(f.effects, func(e effects.Effect) bool { return e.Kind == effects.Receives })
	for _, e := range all {
		v := e.Subject
		if v == nil || !e.Kind.Has(changes) || !a.empties(e) ||
			e.Path.Root != nil && (index.DeclaredIn(e.Path.Root, g.Loop) || e.Frame.Entered(a.Owner(e.Path.Root))) {
			continue
		}
		// With nothing coming in, a number or a map is the loop's memory, such as a count of failures.
		switch v.Type().Underlying().(type) {
		case *types.Basic, *types.Map:
			if !receives {
				continue
			}
		}
		if slices.ContainsFunc(all, func(other effects.Effect) bool {
			return other.Subject == v && other.Node != e.Node && other.Kind.Has(changes) &&
				(!a.empties(other) || isPlain(v.Type()))
		}) {
			return index.Refuted(e.Node,
				"it gathers work in %s over several passes, and the last of that would be dropped", v.Name()).
				Advise("deal with what is left there when it stops")
		}
	}
	return index.Proved()
}

// empties reports whether an effect takes things out of its subject: it deletes, resets, swaps, flushes or cuts it short.
func (a *Analysis) empties(e effects.Effect) bool {
	switch n := e.Node.(type) {
	case *ast.CallExpr:
		return library.OnlyRemoves(a.CalleeName(n)) || library.TakesContents(a.Callee(n))
	case *ast.AssignStmt:
		for i, target := range n.Lhs {
			if value := ast.Unparen(n.Rhs[min(i, len(n.Rhs)-1)]); a.VarOf(target) == e.Subject {
				_, cuts := value.(*ast.SliceExpr)
				return cuts || a.IsNil(value) || a.Constant(value) != nil ||
					a.IsNew(value) && (!isCall(value) || a.CallTo(value, "make", "new") != nil)
			}
		}
	}
	return false
}
