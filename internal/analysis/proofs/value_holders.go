package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// Following a field finds the code that names it. Reflection and copying use the whole struct,
// so they are found by its type.

// A view says what code that is given a map's holder can see of the map by reflection.
type view struct {
	// unexported says that an unexported field lies on the way, which only a few libraries look into.
	unexported bool
	// omitted says that encoders write the same for nil and for empty.
	omitted bool
}

// viewThrough returns the view from outside a chain of fields. direct says that the last of them is the map.
func viewThrough(members []member, direct bool) (v view) {
	for i, m := range members {
		omission := library.OmissionOf(m.tag())
		_, isStruct := index.Deref(m.field.Type()).Underlying().(*types.Struct)
		v.unexported = v.unexported || !m.field.Exported() && (!m.field.Embedded() || !isStruct)
		v.omitted = v.omitted || v.unexported || omission == library.AlwaysOmitted ||
			omission == library.OmittedIfEmpty && direct && i == len(members)-1
	}
	return v
}

func (v view) or(w view) view { return view{v.unexported || w.unexported, v.omitted || w.omitted} }

// holders judges what is done with whole values that have a field, of which the view is given.
func (p *mapProof) holders(m member, sight view) index.Answer {
	if !p.fresh(mapVisit{field: m.field, view: sight}) {
		return index.Proved()
	}
	found := p.a.ValuesHolding(m.owner)
	return found.Complete.And(index.Every(slices.Values(found.Boxed), func(e ast.Expr) index.Answer {
		outer := sight
		if !values.Holds(p.a.TypeOf(e), m.owner, true) {
			outer = view{true, true}
		}
		return p.boxed(e, outer)
	}))
}

// boxed follows a holder that is put in an interface, or given to a library.
func (p *mapProof) boxed(e ast.Expr, sight view) index.Answer {
	if !p.fresh(mapVisit{expr: e, view: sight}) {
		return index.Proved()
	}
	within := func(u values.Use) view {
		members, _ := p.a.membersAlong(u)
		return sight.or(viewThrough(members, false))
	}
	// An interface with methods is there to have them called, and their bodies name the field. Such a
	// value goes far, so it is judged by where it is seen to go.
	strict := isEmptyInterface(p.a.DestinationOf(e))
	lost := func(u values.Use) index.Answer {
		if strict && !u.Steps.Has(index.Inside) {
			return p.a.Unknown(u, "the struct that holds "+p.what)
		}
		return index.Proved()
	}
	part := func(u values.Use) index.Answer {
		return index.Every(slices.Values(p.genericParts(u)), func(e ast.Expr) index.Answer { return p.boxed(e, sight) })
	}
	shown := func(u values.Use) index.Answer { return p.shown(u, within(u)) }
	return p.a.EveryUseAllowed(p.a.UsesOf(e, values.Query{Everywhere: true}), p.what, UseTests{
		values.Selected: part, values.Indexed: part, values.Ranged: part, values.Received: part,
		values.Method: anyUse, values.Builtin: anyUse, values.SentOn: anyUse, values.Computed: anyUse,
		values.Compared: anyUse, values.Called: anyUse,
		values.Returned: anyUse, values.Sent: anyUse, values.Exposed: anyUse,
		values.Opaque: lost, values.Lent: shown, values.Inspected: shown,
		values.Stored: func(u values.Use) index.Answer {
			if u.Target == nil || !strict || !isEmptyInterface(u.Target.Type()) && u.Steps == "" {
				return index.Proved()
			}
			if m := p.a.memberOf(u.Target); m.field != nil {
				return p.holders(m, within(u).or(viewThrough([]member{m}, false)))
			}
			return index.Proved()
		},
	})
}

// genericParts lists the elements or fields that a use takes from a value in generic code, where
// types do not show what they are.
func (p *mapProof) genericParts(u values.Use) (parts []ast.Expr) {
	if loop, ok := u.Node.(*ast.RangeStmt); ok {
		for _, target := range index.AssignedBy(loop) {
			if v := p.a.LocalOf(target); v != nil {
				for _, use := range p.a.Uses(v) {
					parts = append(parts, use)
				}
			}
		}
	} else {
		parts = append(parts, u.Node.(ast.Expr))
	}
	return slices.DeleteFunc(parts, func(e ast.Expr) bool {
		_, generic := index.Deref(p.a.TypeOf(e)).(*types.TypeParam)
		return !generic
	})
}

// shown answers whether a call whose body cannot be seen is blind to the difference, given its view of the map.
func (p *mapProof) shown(u values.Use, sight view) index.Answer {
	call := u.Node.(*ast.CallExpr)
	fn := p.a.Callee(call)
	_, isFunc := p.a.TypeOf(u.Value).Underlying().(*types.Signature)
	// A library reflects only on what it takes as any. With a method to call, or a type to name, it has no need to.
	reflects := p.a.Receiver(call) != u.Value && isEmptyInterface(p.a.DestinationOf(u.Value))
	switch coding, retention := library.CodingOf(fn), library.RetentionOf(fn); {
	case isFunc, library.IgnoresNilMap(p.a.Index, call):
	case !reflects && (u.Steps.Has(index.Inside) || sight.omitted):
	case sight.unexported && (coding != library.NoCoding || retention > library.KeepsNothing):
	case coding == library.Encodes && sight.omitted:
	case coding == library.Encodes:
		return index.Refuted(call, "%s can write a nil map as null and an empty one as {}", p.a.CalleeText(call))
	case coding == library.Fills:
		p.maker = call
	default:
		return index.Undecided(call, "%s is given the map, and may tell nil from empty", p.a.CalleeText(call))
	}
	return index.Proved()
}

// copyOf returns a place where a struct is copied while the original lives on, or nil.
func (p *mapProof) copyOf(owner types.Type) ast.Node {
	if copies := p.a.ValuesHolding(owner).Copied; len(copies) > 0 {
		return copies[0]
	}
	return nil
}

// isEmptyInterface reports whether t, which may be nil, is any or a type parameter with no methods.
func isEmptyInterface(t types.Type) bool {
	if t == nil {
		return false
	}
	iface, ok := t.Underlying().(*types.Interface)
	return ok && iface.NumMethods() == 0
}
