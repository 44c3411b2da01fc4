package index

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// A Step leads from a value to a part of it. Pointers are followed without a step, as Go's selectors do.
type Step string

// The steps besides those of FieldStep.
const (
	// Element is any element of a slice, array, map or channel.
	Element Step = "[]"
	// Key is any key of a map.
	Key Step = "[key]"
	// Pointee is what a pointer points to, where a pointer and its target must be told apart.
	Pointee Step = "*"
	// Inside is somewhere in a value with no parts to name, such as a closure or a library's container.
	Inside Step = "?"
)

// FieldStep selects the field of that name.
func FieldStep(name string) Step { return Step("." + name) }

// Field returns the field that the step selects from a value of type t, or nil.
func (s Step) Field(t types.Type) *types.Var {
	if fields, ok := Deref(t).Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			if s.IsField() && field.Name() == string(s[1:]) {
				return field.Origin()
			}
		}
	}
	return nil
}

// IsField reports whether the step selects a field.
func (s Step) IsField() bool { return strings.HasPrefix(string(s), ".") }

// Steps is a sequence of steps that can be compared. The zero value is the empty one.
type Steps string

// stepEnd follows each step.
const stepEnd = "/"

// Prepend returns the steps from a value that holds s's start one step away.
func (s Steps) Prepend(step Step) Steps { return Steps(step) + stepEnd + s }

// Append returns s with one more step.
func (s Steps) Append(step Step) Steps { return s + Steps(step) + stepEnd }

// Split returns the first step and the rest. The first of none is "".
func (s Steps) Split() (first Step, rest Steps) {
	head, tail, _ := strings.Cut(string(s), stepEnd)
	return Step(head), Steps(tail)
}

// After returns what is left of s once a prefix is taken, if s leads that way.
func (s Steps) After(prefix Steps) (Steps, bool) {
	rest, ok := strings.CutPrefix(string(s), string(prefix))
	return Steps(rest), ok
}

// Len counts the steps.
func (s Steps) Len() int { return strings.Count(string(s), stepEnd) }

// Has reports whether step is among s.
func (s Steps) Has(step Step) bool {
	return strings.Contains(stepEnd+string(s), stepEnd+string(step)+stepEnd)
}

// HasField reports whether any of s selects a field.
func (s Steps) HasField() bool { return strings.Contains(stepEnd+string(s), stepEnd+".") }

func (s Steps) String() string { return strings.ReplaceAll(string(s), stepEnd, "") }

// StepsOf returns the steps that select the fields in turn.
func StepsOf(fields ...*types.Var) (steps Steps) {
	for _, field := range fields {
		steps = steps.Append(FieldStep(field.Name()))
	}
	return steps
}

// A Path is an access path: a variable and the steps from it, as in c.queue.items[i].
// Embedded fields are spelled out, so c.ctx and c.base.ctx are one path. The zero Path is none.
type Path struct {
	Root  *types.Var
	Steps Steps
}

// String returns Go for the path, provided that it has only fields.
func (p Path) String() string {
	if p.Root == nil {
		return ""
	}
	return p.Root.Name() + p.Steps.String()
}

// Select returns the path of a chain of fields in p. That of no path is none.
func (p Path) Select(fields ...*types.Var) Path { return p.Extend(StepsOf(fields...)) }

// Extend returns p with more steps. That of no path is none.
func (p Path) Extend(steps Steps) Path {
	if p.Root == nil {
		return Path{}
	}
	return Path{p.Root, p.Steps + steps}
}

// Covers reports whether q is p or a part of it.
func (p Path) Covers(q Path) bool {
	_, ok := q.Steps.After(p.Steps)
	return p.Root != nil && p.Root == q.Root && ok
}

// Last returns the field that the path ends in, or its variable if it has no steps. For an element it
// returns the container's. It returns nil where types do not tell, as behind an interface.
func (p Path) Last() *types.Var {
	if p.Root == nil {
		return nil
	}
	last, t := p.Root, p.Root.Type()
	for step, rest := p.Steps.Split(); step != ""; step, rest = rest.Split() {
		if container, ok := Deref(t).Underlying().(interface{ Elem() types.Type }); ok && step == Element {
			t = container.Elem()
		} else if last = step.Field(t); last != nil {
			t = last.Type()
		} else {
			return nil
		}
	}
	return last
}

// PathOf returns the access path that e reads or points to, or the zero Path. e may be nil.
func (x *Index) PathOf(e ast.Expr) Path {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if v := x.VarOf(e); v != nil && !v.IsField() {
			return Path{Root: v}
		}
	case *ast.SelectorExpr:
		switch selection := x.Selection(e); {
		case selection == nil:
			return x.PathOf(e.Sel)
		case selection.Kind() == types.FieldVal:
			return x.PathOf(e.X).Select(x.FieldsOf(e)...)
		}
	case *ast.IndexExpr:
		return x.PathOf(e.X).Extend(Steps("").Append(Element))
	case *ast.StarExpr:
		return x.PathOf(e.X)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return x.PathOf(e.X)
		}
	}
	return Path{}
}

// ReceiverPath returns the path of the value whose method a call runs, which may be an embedded field.
func (x *Index) ReceiverPath(call *ast.CallExpr) Path {
	receiver := x.Receiver(call)
	if receiver == nil {
		return Path{}
	}
	return x.PathOf(receiver).Select(x.FieldsOf(ast.Unparen(call.Fun).(*ast.SelectorExpr))...)
}

// Unalias rewrites a path that starts at a local which only ever holds another path, as after
// "mu := &c.mu" or "q := c.queue". A struct or number that is copied is no alias.
func (x *Index) Unalias(p Path) Path {
	for range maxHops {
		definition, ok := x.Definition(p.Root)
		if !ok || definition.Result != 0 {
			break
		}
		switch p.Root.Type().Underlying().(type) {
		case *types.Struct, *types.Array, *types.Basic:
			return p
		}
		source := x.PathOf(definition.Value)
		if source.Root == nil || source.Steps.Has(Element) || !x.IsFixed(source.Root) {
			break
		}
		p = source.Extend(p.Steps)
	}
	return p
}

// Same reports whether a and b are one access path that names one place, which an element does not.
func (x *Index) Same(a, b ast.Expr) bool {
	p := x.PathOf(a)
	return p.Root != nil && p == x.PathOf(b) && !p.Steps.Has(Element)
}

// Selection returns what a selector selects, or nil for a package's member.
func (x *Index) Selection(selector *ast.SelectorExpr) *types.Selection {
	return x.Info(selector).Selections[selector]
}

// FieldsOf lists the fields that a selector goes through: embedded ones, and then the selected one unless it is a method.
func (x *Index) FieldsOf(selector *ast.SelectorExpr) (fields []*types.Var) {
	selection := x.Selection(selector)
	if selection == nil {
		return nil
	}
	indexes := selection.Index()
	if selection.Kind() != types.FieldVal {
		indexes = indexes[:len(indexes)-1]
	}
	t := selection.Recv()
	for _, i := range indexes {
		holder, ok := Deref(t).Underlying().(*types.Struct)
		if !ok {
			break
		}
		fields, t = append(fields, holder.Field(i).Origin()), holder.Field(i).Type()
	}
	return fields
}

// FieldSet returns the field that an element of a struct literal sets and its value, or nil.
func (x *Index) FieldSet(literal *ast.CompositeLit, element ast.Expr) (*types.Var, ast.Expr) {
	fields, ok := Deref(x.TypeOf(literal)).Underlying().(*types.Struct)
	if pair, keyed := element.(*ast.KeyValueExpr); ok && keyed {
		return x.VarOf(pair.Key), pair.Value
	}
	if i := slices.Index(literal.Elts, element); ok && i >= 0 && i < fields.NumFields() {
		return fields.Field(i).Origin(), element
	}
	return nil, nil
}

// ValueIn returns what a struct literal sets a field to, or nil.
func (x *Index) ValueIn(literal *ast.CompositeLit, field *types.Var) ast.Expr {
	for _, element := range literal.Elts {
		if set, value := x.FieldSet(literal, element); set == field {
			return value
		}
	}
	return nil
}
