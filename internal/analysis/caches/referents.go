package caches

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// The value-flow graph says where a value comes from. To tell whose memory a write changes takes two things more: a
// part of a cached object is cached too, and a field that a shallow copy has been given anew no longer is. So this walk
// goes back along the same edges, but through one function at a time, and never to the other stores of a field.

// A Ref is a pointer, map or slice: the one that Steps lead to from an expression. A last step Inside stands for any.
type Ref struct {
	Expr   ast.Expr
	Result int
	Steps  index.Steps
	// Field leads on from what it refers to, to the field that is meant. With none, all of that is.
	Field index.Steps
}

// An Owner is the kind of place that some memory belongs to.
type Owner uint8

// The owners.
const (
	// Unknown memory comes from a package's variable, a channel, a function value, or past a limit.
	Unknown Owner = iota
	// Caller memory comes in through a parameter.
	Caller
	// Informer memory is read from a lister or a store, and Handler memory is passed to an event handler.
	Informer
	Handler
	// Memo memory is read from a cache of the project's own.
	Memo
)

// A Referent is memory that a Ref may refer to, and that its function has not made.
type Referent struct {
	Owner Owner
	// Ref is where it enters the function: a call, an element, or a parameter's declaration.
	Ref
	// Read is the read of the cache, which may lie in a callee, and Cache the variable that it reads.
	Read  ast.Expr
	Cache *types.Var
	// Via lists the uses of locals on the way, nearest to the write first.
	Via []Ref
	// Resliced says that the way has gone through s[:n], so that an append overwrites elements.
	Resliced bool
	// types are those of the values on the way.
	types []types.Type
}

// Referents are all that a walk back from a Ref has found.
type Referents struct {
	All []Referent
	// Holders are the uses of locals on any of the ways.
	Holders []Ref
}

// The limits of a walk.
const (
	maxCallDepth = 4
	maxRefSteps  = 8
	maxRefs      = 400
)

var anyPart = index.Steps("").Append(index.Inside)

// ReferentsOf lists whose memory a reference may refer to.
func (a *Analysis) ReferentsOf(ref Ref) Referents {
	return a.referentsOf(ref, reach{depth: maxCallDepth})
}

// roughReferentsOf is far cheaper than ReferentsOf, and may list more. It leaves Via empty.
func (a *Analysis) roughReferentsOf(ref Ref) []Referent {
	return a.referentsOf(ref, reach{depth: maxCallDepth, rough: true}).All
}

// A reach says how many calls down a walk goes, and whether it is rough: blind to what errors and flags rule out.
type reach struct {
	depth int
	rough bool
}

// A refWalk is one walk back. Its state is the Referent as far as it is known.
type refWalk struct {
	*Analysis
	reach
	seen  []Ref
	found Referents
}

func (a *Analysis) referentsOf(ref Ref, r reach) Referents {
	w := &refWalk{Analysis: a, reach: r}
	w.visit(Referent{Ref: ref})
	return w.found
}

func (w *refWalk) emit(owner Owner, r Referent) {
	r.Owner = owner
	w.found.All = append(w.found.All, r)
}

// to goes on to the reference that steps lead to from e.
func (w *refWalk) to(r Referent, e ast.Expr, steps index.Steps) {
	r.Expr, r.Result, r.Steps = e, 0, steps
	w.visit(r)
}

// typeOf returns the type of a Ref's expression, or of the result that it means.
func (a *Analysis) typeOf(ref Ref) types.Type {
	if v := a.LocalOf(ref.Expr); v != nil {
		return v.Type()
	}
	t := a.TypeOf(ref.Expr)
	if results, ok := t.(*types.Tuple); ok && ref.Result < results.Len() {
		return results.At(ref.Result).Type()
	}
	return t
}

func (w *refWalk) visit(r Referent) {
	r.Expr = ast.Unparen(r.Expr)
	if guard, ok := r.Expr.(*ast.TypeAssertExpr); ok && guard.Type == nil { // of a type switch, which has no type
		r.Expr = ast.Unparen(guard.X)
	}
	t := w.typeOf(r.Ref)
	if !CanRefer(t) || slices.Contains(w.seen, r.Ref) || w.IsNil(r.Expr) || isCopiedOut(t, r.Steps) {
		return
	}
	if w.seen = append(w.seen, r.Ref); len(w.seen) > maxRefs || r.Steps.Len()+r.Field.Len() > 2*maxRefSteps {
		w.emit(Unknown, r)
		return
	}
	r.types = union(r.types, typesAlong(t, r.Steps))
	switch e := r.Expr.(type) {
	case *ast.Ident:
		w.variable(r, e)
	case *ast.SelectorExpr:
		if w.Selection(e) == nil {
			w.emit(Unknown, r)
		} else if w.VarOf(e) != nil {
			w.to(r, e.X, index.StepsOf(w.FieldsOf(e)...)+r.Steps)
		}
	case *ast.IndexExpr:
		if !w.readsMemo(r, e) && r.Result == 0 {
			w.to(r, e.X, r.Steps.Prepend(index.Element))
		}
	case *ast.SliceExpr:
		r.Resliced = r.Resliced || r.Steps == "" && e.High != nil && !e.Slice3
		w.to(r, e.X, r.Steps)
	case *ast.StarExpr:
		if isStruct(t) {
			w.to(r, e.X, r.Steps)
		} else {
			w.to(r, e.X, r.Steps.Prepend(index.Pointee))
		}
	case *ast.UnaryExpr:
		w.address(r, e)
	case *ast.TypeAssertExpr:
		w.to(r, e.X, r.Steps)
	case *ast.CompositeLit:
		w.literal(r, e)
	case *ast.CallExpr:
		w.call(r, e)
	}
}

func (w *refWalk) address(r Referent, e *ast.UnaryExpr) {
	first, rest := r.Steps.Split()
	switch {
	case e.Op != token.AND:
		w.emit(Unknown, r)
		return
	case first == index.Pointee:
		w.to(r, e.X, rest)
	case first != "":
		w.to(r, e.X, r.Steps)
	}
	if holder, ok := w.HolderOf(e.X); ok && (first == "" || first == index.Inside) {
		r.Field = holder.then(r.Field)
		w.to(r, holder.Expr, holder.Steps)
	}
}

func (w *refWalk) literal(r Referent, literal *ast.CompositeLit) {
	first, rest := r.Steps.Split()
	for _, element := range literal.Elts {
		field, value := w.FieldSet(literal, element)
		if pair, keyed := element.(*ast.KeyValueExpr); keyed {
			element = pair.Value
		}
		switch {
		case first == index.Inside:
			w.to(r, element, r.Steps)
		case first == index.Element && !isStruct(index.Deref(w.TypeOf(literal))):
			w.to(r, element, rest)
		case field != nil && first == index.FieldStep(field.Name()):
			w.to(r, value, rest)
		}
	}
}

// HolderOf returns the reference whose memory a place is part of. It reports false for a part of a variable.
func (a *Analysis) HolderOf(place ast.Expr) (Ref, bool) {
	var field index.Steps
	for {
		switch e := ast.Unparen(place).(type) {
		case *ast.SelectorExpr:
			fields := a.FieldsOf(e)
			for i, last := range slices.Backward(fields) {
				field = field.Prepend(index.FieldStep(last.Name()))
				if i > 0 && index.IsPointer(fields[i-1].Type()) || i == 0 && index.IsPointer(a.TypeOf(e.X)) {
					return Ref{Expr: e.X, Steps: index.StepsOf(fields[:i]...), Field: field}, true
				}
			}
			if place = e.X; len(fields) == 0 {
				return Ref{}, false
			}
		case *ast.IndexExpr:
			if place, field = e.X, ""; !index.IsArray(a.TypeOf(e.X)) {
				return Ref{Expr: e.X}, true
			}
		case *ast.StarExpr:
			return Ref{Expr: e.X, Field: field}, true
		default:
			return Ref{}, false
		}
	}
}

// then returns the field that is meant of a Ref's memory, given one of the place that the Ref holds.
func (r Ref) then(field index.Steps) index.Steps {
	if r.Field == "" {
		return ""
	}
	return r.Field + field
}

// Place returns the steps from the Ref's expression to what is meant, as far as they can be told.
func (r Ref) Place() (steps index.Steps) {
	for step, rest := (r.Steps + r.Field).Split(); step != "" && step != index.Inside &&
		steps.Len() < 5; step, rest = rest.Split() {
		if step != index.Pointee {
			steps = steps.Append(step)
		}
	}
	return steps
}

// CanRefer reports whether a value of type t can hold a pointer, map or slice that leads to data.
func CanRefer(t types.Type) bool {
	switch inner := t.Underlying().(type) {
	case *types.Struct:
		return !index.IsNamed(t, "time.Time") &&
			index.Some(inner.Fields(), func(v *types.Var) bool { return CanRefer(v.Type()) })
	case *types.Array:
		return CanRefer(inner.Elem())
	case *types.Interface:
		return !index.IsError(t) && !index.IsContext(t)
	case *types.Pointer, *types.Map, *types.Slice:
		return true
	}
	return false
}

func isStruct(t types.Type) bool {
	_, ok := t.Underlying().(*types.Struct)
	return ok
}

// union leaves both lists as they are, as the branches of a walk share them.
func union(list, more []types.Type) []types.Type {
	list = slices.Clip(list)
	for _, t := range more {
		if !slices.Contains(list, t) {
			list = append(list, t)
		}
	}
	return list
}

// typesAlong lists t and the types that steps lead through, as far as they can be told.
func typesAlong(t types.Type, steps index.Steps) []types.Type {
	// This much is inlined, and so keeps a short list on the caller's stack.
	return appendTypesAlong(make([]types.Type, 0, maxRefSteps), t, steps)
}

func appendTypesAlong(found []types.Type, t types.Type, steps index.Steps) []types.Type {
	found = append(found, t)
	for step, rest := steps.Split(); step != ""; step, rest = rest.Split() {
		container, isContainer := t.Underlying().(interface{ Elem() types.Type })
		switch field := step.Field(t); {
		case field != nil:
			t = field.Type()
		case isContainer && (step == index.Element || step == index.Pointee):
			t = container.Elem()
		default:
			return found
		}
		found = append(found, t)
	}
	return found
}
