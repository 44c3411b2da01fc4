package caches

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A taint has a bit for each of an outcome's Tainted places. Those past the last bit share it.
type taint uint64

const lastBit = 63

func (o *Outcome) bit(p index.Path) taint {
	if p.Root == nil {
		return 0
	}
	i := slices.Index(o.Tainted, p)
	if i < 0 {
		i, o.Tainted = len(o.Tainted), append(o.Tainted, p)
	}
	return 1 << min(i, lastBit)
}

// Carries reports whether anything under n may be made of the lookup's results or its error when a node runs.
func (o *Outcome) Carries(n, at ast.Node) bool {
	v := o.visitOf(at)
	return v != nil && o.carries(n, v.taint)
}

func (o *Outcome) carries(n ast.Node, t taint) bool {
	found := index.Contains(n, o.Lookup.Call)
	ast.Inspect(n, func(n ast.Node) bool {
		e, _ := n.(ast.Expr)
		p := o.a.PathOf(e)
		if found || p.Root == nil {
			return !found
		}
		for i, tainted := range o.Tainted {
			// A receiver is not made of one of its fields, but a value that is built here is.
			holds := tainted.Covers(p) || p.Covers(tainted) && (p.Steps != "" || isOwnLocal(p.Root))
			found = found || holds && t&(1<<min(i, lastBit)) != 0
		}
		return p.Steps.Has(index.Element) && !found // an index may carry it
	})
	return found
}

// assign returns the taint after target is given a value, which may be nil.
func (o *Outcome) assign(target, value ast.Expr, before, now taint) taint {
	p := o.a.PathOf(target)
	isElement := p.Steps.Has(index.Element)
	switch i := slices.Index(o.Tainted, p); {
	case value == nil, isElement && !isOwnLocal(p.Root):
	case o.carries(value, before):
		return now | o.bit(p)
	// A constant that is put in a failed result's place still stands for the failure.
	case i >= 0 && i < lastBit && !isElement && o.replaces(target) &&
		(index.IsError(o.a.TypeOf(target)) || !o.a.IsConstantEntry(value)):
		return now &^ o.bit(p)
	}
	return now
}

// replaces reports whether the assignment to target discards its old value, as += does not.
func (o *Outcome) replaces(target ast.Expr) bool {
	stmt, ok := o.a.Parent(target).(*ast.AssignStmt)
	return !ok || stmt.Tok == token.ASSIGN || stmt.Tok == token.DEFINE
}

// assignedValue returns the expression that a statement or value spec assigns to target, or nil.
func assignedValue(n ast.Node, target ast.Expr) ast.Expr {
	var values []ast.Expr
	switch n := n.(type) {
	case *ast.AssignStmt:
		values = n.Rhs
	case *ast.ValueSpec:
		values = n.Values
	}
	if len(values) == 0 {
		return nil
	}
	return values[min(slices.Index(index.AssignedBy(n), target), len(values)-1)]
}

// builtIn returns the locals that a loop would have built. They are as empty as the failed result that it ranges over.
func (o *Outcome) builtIn(loop *ast.RangeStmt) (built taint) {
	for assign := range index.Own[*ast.AssignStmt](loop.Body) {
		for _, target := range assign.Lhs {
			if v := o.a.PathOf(target).Root; isOwnLocal(v) && !index.IsError(v.Type()) {
				built |= o.bit(index.Path{Root: v})
			}
		}
	}
	return built
}
