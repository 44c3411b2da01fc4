package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// Value flow says where an object may go. That Run is called needs the opposite: where the object surely is.

// A shape says how a value surely holds the object. Shapes are interned, so pointers to them can be compared.
type shape struct {
	// named is the value's concrete type, if it has a name. It settles calls through interfaces.
	named *types.Named
	// inner lies one step inside: in a field, or in some element. For a method value it is the receiver.
	step  index.Step
	inner *shape
	// fn, if set, is the function that the value is, and captured what that has of the variables around it.
	fn       *index.Func
	captured holders
	// reference is the selector that made a method value.
	reference ast.Node
	depth     int
}

const maxShapeDepth = 8

func (p *startProof) intern(s shape) *shape {
	if p.shapes[s] == nil {
		p.shapes[s] = &s
	}
	return p.shapes[s]
}

// wrap returns the shape of a value of type t that has inner one step inside it, or nil if inner is nil.
func (p *startProof) wrap(at ast.Node, t types.Type, step index.Step, inner *shape) *shape {
	if inner == nil || inner.depth >= maxShapeDepth {
		return p.lose(at, inner)
	}
	named := index.Named(t)
	if named != nil {
		named = named.Origin()
	}
	return p.intern(shape{named: named, step: step, inner: inner, depth: inner.depth + 1})
}

// field returns the shape of what a chain of fields leads to, or nil. s may be nil.
func (s *shape) field(fields ...*types.Var) *shape {
	for _, field := range fields {
		if s == nil || s.step != index.FieldStep(field.Name()) {
			return nil
		}
		s = s.inner
	}
	return s
}

// method returns the method that a value has under a name, and the shape of its receiver.
// That is nil if the method belongs to an embedded field which does not hold the object.
func (s *shape) method(name string) (*types.Func, *shape) {
	if s == nil || s.named == nil {
		return nil, s
	}
	obj, path, _ := types.LookupFieldOrMethod(s.named, true, s.named.Obj().Pkg(), name)
	method, ok := obj.(*types.Func)
	if !ok {
		return nil, s
	}
	if len(path) == 1 {
		return method.Origin(), s
	}
	embedded := s.named.Underlying().(*types.Struct).Field(path[0])
	return s.field(embedded).method(name)
}

// holders are the locals that hold the object, in order of declaration. They can be compared.
type holders [6]holder

type holder struct {
	v     *types.Var
	shape *shape
}

func (h holders) of(v *types.Var) *shape {
	if i := slices.IndexFunc(h[:], func(each holder) bool { return each.v == v }); i >= 0 {
		return h[i].shape
	}
	return nil
}

// with returns h with v's new shape, which may be nil, and whether there was room for it.
func (h holders) with(v *types.Var, s *shape) (with holders, fits bool) {
	list := slices.DeleteFunc(h[:], func(each holder) bool { return each.v == v || each.v == nil })
	if fits = s == nil || len(list) < len(h); fits && s != nil {
		list = append(list, holder{v, s})
		slices.SortFunc(list, func(a, b holder) int { return int(a.v.Pos() - b.v.Pos()) })
	}
	copy(with[:], list)
	return with, fits
}

func (p *startProof) mentionsHolder(n ast.Node, h holders) bool {
	return slices.ContainsFunc(h[:], func(each holder) bool { return each.v != nil && p.a.Mentions(n, each.v) })
}

// lose records that a value goes where it cannot be followed. It returns nil, the shape of what comes of that.
func (p *startProof) lose(at ast.Node, s *shape) *shape {
	switch {
	case s == nil:
	case s.canRun():
		p.refuse(index.Undecided(at, "it cannot be seen when, or how often, %s is called", p.name))
	default:
		p.note(&p.lost, at)
		p.note(&p.matters, at)
	}
	return nil
}

// canRun reports whether a value is, or holds, a function that calls Run. No other function has a shape.
func (s *shape) canRun() bool { return s != nil && (s.fn != nil || s.inner.canRun()) }
