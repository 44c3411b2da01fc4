package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// usesOfPredicate lists what the function around a func value does with it, up to the calls and fields that take it.
func (a *Analysis) usesOfPredicate(e ast.Expr) []values.Use {
	return index.Memo(a.Index, "uses of a predicate", e, func() []values.Use {
		uses := a.UsesOf(e, values.Query{Everywhere: true, Skip: func(*index.Func) bool { return true }})
		return slices.DeleteFunc(uses, func(u values.Use) bool { return u.Remote })
	})
}

// recipientOf returns the struct in whose field a use finds or puts a predicate, or the zero member.
func (a *Analysis) recipientOf(u values.Use) member {
	if members, _ := a.membersAlong(u); len(members) > 0 {
		return members[len(members)-1]
	}
	if u.Target != nil {
		return a.memberOf(u.Target)
	}
	return member{}
}

// IsHandedOn reports whether the func value e goes to a constructor, a setter or a field, as a breaker's predicate does.
func (a *Analysis) IsHandedOn(e ast.Expr) bool {
	consumes := func(obj types.Object) bool {
		return obj != nil && !a.Program.Owns(obj.Pos()) && library.ConsumesPredicates(obj.Pkg())
	}
	isObject := func(t types.Type) bool {
		switch t.Underlying().(type) {
		case *types.Basic, *types.Slice, *types.Map:
			return false
		}
		return !index.IsError(t)
	}
	return slices.ContainsFunc(a.usesOfPredicate(e), func(u values.Use) bool {
		if recipient := a.recipientOf(u); recipient.field != nil {
			return !consumes(recipient.field)
		}
		call, _ := u.Node.(*ast.CallExpr)
		if u.Kind != values.Lent || u.Steps != "" || consumes(a.calleeObject(call)) {
			return false
		}
		callee := a.calleeObject(call)
		return callee != nil && library.IsSetterName(callee.Name()) || slices.ContainsFunc(a.Results(call), isObject)
	})
}

// calleeObject returns the function, or the variable of a function type, that call names, or nil.
func (a *Analysis) calleeObject(call *ast.CallExpr) types.Object {
	if fn := a.Callee(call); fn != nil {
		return fn
	}
	return a.ObjectOf(call.Fun)
}

// OnlyGuardsLoad answers whether the predicate e, whose answer is to turn permissive, is asked only by guards on load.
// Those are told by the name of the type or constructor that receives it; any other may
// enforce a lockout or a hard limit.
func (a *Analysis) OnlyGuardsLoad(e ast.Expr) index.Answer {
	received := func(u values.Use) index.Answer {
		var names []string
		name := func(obj types.Object) {
			if obj != nil {
				names = append(names, library.FullName(obj))
			}
		}
		nameType := func(t types.Type) {
			if named := index.Named(t); named != nil {
				name(named.Obj())
			}
		}
		recipient := a.recipientOf(u)
		if recipient.field != nil {
			nameType(recipient.owner)
		}
		if call, ok := u.Node.(*ast.CallExpr); ok && u.Kind == values.Lent {
			if name(a.calleeObject(call)); len(a.Results(call)) > 0 {
				nameType(a.Results(call)[0])
			}
			if receiver := a.Receiver(call); receiver != nil {
				nameType(a.TypeOf(receiver))
			}
		}
		switch {
		case u.Steps.Has(index.Inside): // a closure, whose own uses are judged
			return index.Proved()
		case len(names) == 0:
			return a.Unknown(u, "the predicate")
		case !slices.ContainsFunc(names, a.Extensions.IsLoadGuard):
			return index.Undecided(u.Node,
				"%s is not named as a guard on load, so its predicate may be a lockout or a hard limit", names[0]).
				Advise("if it only sheds load, add its name to breaker-words in the config")
		case recipient.field != nil:
			names = append(names, recipient.field.Name())
		}
		return a.NamesNoHardRule(u.Node, names...)
	}
	return a.EveryUseAllowed(a.usesOfPredicate(e), "the predicate", UseTests{
		values.Lent: received, values.Stored: received, values.Returned: received,
		values.Exposed: received, values.Called: received,
		values.Compared: anyUse,
	})
}

// NamesNoHardRule answers whether none of the names around a predicate speaks of a limit that must hold with no count.
func (a *Analysis) NamesNoHardRule(at ast.Node, names ...string) index.Answer {
	if i := slices.IndexFunc(names, a.Extensions.NamesHardRule); i >= 0 {
		return index.Undecided(at, "%s speaks of a lockout or a hard limit, which must hold even with no count",
			names[i]).
			Advise("if this only sheds load, add that name to breaker-words in the config")
	}
	return index.Proved()
}
