package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// Proof 6, a changed value: every use either cannot tell the difference, or is the one that the rewrite means to change.

// EveryUseAllowed is that proof, for the uses of a value called what. Those that only carry the value on are left
// to the uses that they lead to. allows is asked about each of the others, and one that it does not list is unknown.
func (a *Analysis) EveryUseAllowed(uses []values.Use, what string, allows UseTests) index.Answer {
	return index.Every(slices.Values(uses), func(u values.Use) index.Answer {
		if test := allows[u.Kind]; test != nil {
			return test(u)
		}
		switch u.Kind {
		case values.Held, values.Captured, values.Spawned, values.Deferred:
			return index.Proved()
		default:
			return a.Unknown(u, what)
		}
	})
}

// UseTests says, for each kind of use that can be allowed, whether one is.
type UseTests map[values.UseKind]func(values.Use) index.Answer

// anyUse allows every use of its kind.
func anyUse(values.Use) index.Answer { return index.Proved() }

// A member is a field with the type that has it.
type member struct {
	owner types.Type
	field *types.Var
}

// tag returns the field's tag.
func (m member) tag() string {
	fields := m.owner.Underlying().(*types.Struct)
	for i := range fields.NumFields() {
		if fields.Field(i).Origin() == m.field {
			return fields.Tag(i)
		}
	}
	return ""
}

// memberOf returns a field of the main modules with its type, or the zero member.
func (a *Analysis) memberOf(field *types.Var) member {
	id := a.Declaration(field)
	if id == nil || !field.IsField() {
		return member{}
	}
	declaration := index.Enclosing[*ast.StructType](a.Index, id)
	if spec, named := a.Parent(declaration).(*ast.TypeSpec); named {
		return member{a.TypeOf(spec.Name), field}
	}
	return member{a.TypeOf(declaration), field}
}

// membersAlong lists the fields that a use's steps go through, as far as types tell. direct says that the
// followed value is the last of them, and is not in a container or an interface there.
func (a *Analysis) membersAlong(u values.Use) (members []member, direct bool) {
	var t types.Type
	switch {
	case u.Target != nil:
		t = u.Target.Type()
	case u.Value != nil:
		t = a.TypeOf(u.Value)
	case u.Kind == values.Returned:
		t = a.FuncOf(u.Node).Sig.Results().At(u.Result).Type()
	default:
		return nil, false
	}
	for step, rest := u.Steps.Split(); step != ""; step, rest = rest.Split() {
		container, isContainer := index.Deref(t).Underlying().(interface{ Elem() types.Type })
		switch field := step.Field(t); {
		case field != nil:
			members, t = append(members, member{index.Deref(t), field}), field.Type()
			direct = !types.IsInterface(t)
		case isContainer && step == index.Element:
			t, direct = container.Elem(), false
		default:
			return members, false
		}
	}
	return members, direct
}
