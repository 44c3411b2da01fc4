package values

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A UseKind says what is done with a value.
type UseKind uint8

// The kinds of use. Copies into locals, arguments and results of functions in sight are followed, and are no use.
const (
	// Opaque is a limit or a construct that is not handled: anything may happen to the value.
	Opaque UseKind = iota
	// Lent hands it, as an argument or the receiver, to the call Node, whose body cannot be seen.
	Lent
	// Inspected hands it to the call Node, which only reads it and keeps nothing: a logger, or a function that computes.
	Inspected
	// Exposed lets code beyond the main modules, or beyond this build, get hold of it. Only Query.Everywhere gives it.
	Exposed
	// Stored puts it in Target, which outlives the scope, or, with no Target, in memory of an unknown owner.
	Stored
	// Held puts it in Target, a local of the scope, whose uses are followed.
	Held
	// Returned makes it a result of the function that the walk began in.
	Returned
	// Sent sends it on a channel.
	Sent
	// Spawned gives it to the goroutine that Node starts: a go statement, or a library's call.
	Spawned
	// Deferred gives it to the defer statement Node.
	Deferred
	// Captured puts it in the function literal or method value Node, whose uses are followed with the step Inside.
	Captured
	// Called calls it.
	Called
	// Compared makes it an operand of == or !=, or a switch's tag or case.
	Compared

	// The rest happen only to the value itself, never to one that holds it.

	// Method selects a method of it in Node. A body that is in sight is followed too.
	Method
	// Selected selects a field of it in Node, to read or to write.
	Selected
	// Indexed indexes, slices or dereferences it in Node, to read or to write.
	Indexed
	// Ranged ranges over it.
	Ranged
	// Received receives from it.
	Received
	// SentOn sends something on it.
	SentOn
	// Builtin gives it to len, cap, close, delete, clear or their like.
	Builtin
	// Computed makes it an operand of arithmetic, an index, a condition, or the like.
	Computed
	// Overwritten assigns the variable whose address is followed.
	Overwritten
)

// A Use is one thing that is done with a followed value.
type Use struct {
	Kind UseKind
	// Node is the construct that does it.
	Node ast.Node
	// Value is the expression that it is done to, and Steps lead from there to the followed value. With no steps
	// the two are one. For Stored and Held, Value is the place assigned, if there is one, and Steps lead from Target.
	Value ast.Expr
	Steps index.Steps
	// Target is the variable at the root of the place, for Stored and Held.
	Target *types.Var
	// Adds says that a store adds to those before it, as an append or a map's entry does, and does not replace them.
	Adds bool
	// Result is which result it is, for Returned.
	Result int
	// Frame has the calls that lead from the scope to Node. Frame.Site(Node) is the place in the scope.
	Frame *calls.Frame
	// Remote says that Query.Everywhere got here through a field, a package's variable or a
	// caller, and not from the scope.
	Remote bool
	// Why says what stood in the way, for Opaque and Exposed.
	Why string

	trail *trail
}

// Site returns the place in the scope at which the use happens, or the call through which it does.
func (u Use) Site() ast.Node { return u.Frame.Site(u.Node) }

// Trail lists the places that the value passed on its way to the use.
func (u Use) Trail() []Hop { return u.trail.hops(nil) }

// Escapes reports whether code that is not followed may get at the value through this use.
// Stored, Returned and Sent are followed on only by Query.Everywhere.
func (u Use) Escapes() bool { return u.Kind <= Exposed && u.Kind != Inspected }

// Unknown returns the answer for a use that a proof does not handle. what names the followed value.
func (a *Analysis) Unknown(u Use, what string) index.Answer {
	switch call, _ := u.Node.(*ast.CallExpr); {
	case u.Why != "":
		return index.Undecided(u.Node, "%s cannot be followed: %s", what, u.Why)
	case call != nil:
		return index.Undecided(u.Node, "%s goes to %s", what, a.CalleeText(call))
	}
	return index.Undecided(u.Node, "%s is also used in %s", what, a.Brief(u.Node))
}

// A Query says what to follow forward, and how far.
type Query struct {
	// Steps lead from the start to the value to follow, if that is a part of it.
	Steps index.Steps
	// Result is which of a call's results to start from.
	Result int
	// Scope is the code whose locals are the value's own. The default is the function around the start.
	Scope ast.Node
	// Everywhere also follows the value out of the scope: to all that read a field or a package's
	// variable that it is stored in, to those who receive it, and up to the callers that it is returned to.
	Everywhere bool
	// Also, if not nil, says of a Method, Selected or Lent whether what that gives is to be followed
	// as the value too, as w.ResultChan() may stand for w.
	Also func(Use) bool
	// Skip, if not nil, keeps the walk out of a callee. The value then counts as Lent to it.
	Skip func(*index.Func) bool
	// Through, if not nil, is told of each expression that holds the value, and says whether to go on from there.
	// Of the Use it is given, Value, Steps and Frame are set.
	Through func(Use) bool
}

// UsesOf follows the value of e through locals, containers, closures and callees, and lists what is done with it.
func (a *Analysis) UsesOf(e ast.Expr, q Query) []Use {
	t := a.newTracker(e, q)
	if results, several := a.TypeOf(e).(*types.Tuple); q.Steps == "" && !several {
		t.dynamicType = a.TypeOf(e)
	} else if q.Steps == "" && q.Result < results.Len() {
		t.dynamicType = results.At(q.Result).Type()
	}
	t.resulted(e, q.Result, t.start(q.Steps))
	return t.run()
}

// UsesOfVar is UsesOf for every value that a local, a parameter, a field or a package's variable ever has.
func (a *Analysis) UsesOfVar(v *types.Var, q Query) []Use {
	owner := a.Owner(v)
	if owner == nil {
		t := a.newTracker(nil, q)
		t.holdShared(v, a.Declaration(v), t.start(q.Steps))
		return t.run()
	}
	t := a.newTracker(owner.Body, q)
	if q.Steps == "" {
		t.dynamicType = v.Type()
	}
	t.hold(v, nil, t.start(q.Steps))
	return t.run()
}

// UsesOfAddress is UsesOf for the references to the local v that code in q.Scope takes: its address,
// a pointer into it, and a closure over it. A copy of v's value is not followed.
func (a *Analysis) UsesOfAddress(v *types.Var, q Query) []Use {
	t := a.newTracker(q.Scope, q)
	t.address = true
	start := t.start("")
	start.inPlace = true
	t.hold(v, nil, start)
	return t.run()
}

// A Hop is one place that a value passes through.
type Hop struct {
	Node ast.Node
	Text string
}

// A trail is a list of hops that joins others in constant time.
type trail struct {
	hop         Hop
	first, then *trail
}

func (t *trail) hops(list []Hop) []Hop {
	switch {
	case t == nil:
		return list
	case t.hop.Node != nil:
		return append(list, t.hop)
	}
	return t.then.hops(t.first.hops(list))
}

// Invocations are the calls that run a function, tests aside.
type Invocations struct {
	// Calls run it by name, through an interface of the main modules, or as a value.
	Calls []*ast.CallExpr
	// Handovers give it to calls whose bodies cannot be seen.
	Handovers []Use
	// Seen answers whether the main modules can run it in no other way. Other modules, and libraries that
	// call a method through an interface of theirs, are left to CallersKnown.
	Seen index.Answer
}

// InvocationsOf adds to a function's Callers the calls that get to it indirectly.
func (a *Analysis) InvocationsOf(fn *index.Func) Invocations {
	return index.Memo(a.Index, "invocations", fn, func() Invocations {
		found := Invocations{Calls: slices.Clone(a.Callers(fn).Calls), Seen: index.Proved()}
		if fn.Obj != nil {
			found.Calls, found.Seen = append(found.Calls, a.InterfaceCalls(fn)...), a.ModuleUsesKnown(fn.Obj)
		}
		for _, value := range a.Callers(fn).Values {
			for _, u := range a.UsesOf(value, Query{Everywhere: true}) {
				call, _ := u.Node.(*ast.CallExpr)
				switch {
				case u.Kind == Called && u.Steps == "" && !slices.Contains(found.Calls, call):
					found.Calls = append(found.Calls, call)
				case u.Kind == Lent && !u.Steps.Has(index.Inside):
					found.Handovers = append(found.Handovers, u)
				case u.Kind == Opaque, u.Kind == Exposed:
					found.Seen = found.Seen.And(a.Unknown(u, a.Describe(fn)))
				}
			}
		}
		return found
	})
}
