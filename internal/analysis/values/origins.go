package values

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A Value is a node of the value-flow graph: an expression's value where it stands, or a part of that.
type Value struct {
	// Expr gives the value. For a parameter's value on entry it is the parameter's name in its declaration.
	Expr ast.Expr
	// Result is which of Expr's results is meant.
	Result int
	// Steps lead from there to the part that is meant.
	Steps index.Steps
	// Frame has the calls whose results the walk has gone into to get here.
	Frame *calls.Frame
	// At, if set, is where to read the local that Expr declares. It serves for code that is yet to be written.
	At ast.Node
}

// Place returns where the value is read.
func (v Value) Place() ast.Node {
	if v.At != nil {
		return v.At
	}
	return v.Expr
}

// An EdgeKind says how a value comes from another, or that it begins here.
type EdgeKind uint8

// The kinds of edge. Those up to Calculated are origins: the walk ends there.
const (
	// Untraced is a limit, a construct that is not handled, or a store that cannot be seen: it may be anything.
	Untraced EdgeKind = iota
	// UnseenCaller is a parameter that code out of sight may set. At is the function's type.
	UnseenCaller
	// Supplied is a parameter of a function that was given to the call At, whose body cannot be seen.
	Supplied
	// Foreign is the result of the call From.Expr, whose body cannot be seen, or a library's variable or field.
	Foreign
	// Zero is nil, a variable declared with no value, or a field or entry that is left out.
	Zero
	Constant
	// Made is a literal, new, make, an address, or a function.
	Made
	// Calculated is the outcome of an operator or a builtin.
	Calculated

	// Part goes to an operand: the holder of a field or element, what is converted, or a literal's element.
	Part
	// Assigned goes from a local to what At assigns it.
	Assigned
	// Entered goes from a use of a parameter to its declaration.
	Entered
	// Passed goes from a parameter's declaration to the argument in the call At.
	Passed
	// Loaded goes from a field, an element or a package's variable to what At stores there.
	Loaded
	// Yielded goes from a call to what the return statement At gives.
	Yielded
)

// An Edge leads back from a value. For an origin, From is the place where the value begins, and its Expr may be nil.
type Edge struct {
	Kind EdgeKind
	From Value
	// At is the code that makes the edge.
	At ast.Node
	// Why says what stood in the way, for Untraced and UnseenCaller.
	Why string
}

// IsOrigin reports whether the walk ends at e.
func (e Edge) IsOrigin() bool { return e.Kind <= Calculated }

// IsOpaque reports whether e is an origin in code that cannot be seen, of which nothing is known.
func (e Edge) IsOpaque() bool { return e.Kind <= Foreign }

// Trace walks back from a value. step is given each edge and the value that it leads back from. It returns
// the state beyond the edge, and whether to go on there. No value is visited twice in the same state.
// An edge costs nothing until it is taken, so turning down Entered or Yielded spares loading other packages.
func Trace[S comparable](a *Analysis, from Value, start S, step func(state S, to Value, e Edge) (S, bool)) {
	type visit struct {
		value Value
		state S
	}
	w := &backtracker{Analysis: a, frames: map[calls.Frame]*calls.Frame{}}
	seen := map[visit]bool{{from, start}: true}
	queue := []visit{{from, start}}
	w.emit = func(e Edge) {
		state, more := step(queue[0].state, queue[0].value, e)
		if next := (visit{e.From, state}); more && !e.IsOrigin() && !seen[next] {
			seen[next], queue = true, append(queue, next)
		}
	}
	w.storesAlong(from)
	for ; len(queue) > 0; queue = queue[1:] {
		switch at := queue[0]; {
		case len(seen) > maxVisits:
			w.emit(Edge{Kind: Untraced, From: at.value, At: at.value.Expr, Why: "it comes from too many places"})
			return
		case at.value.Steps.Len() > maxSteps:
			w.emit(Edge{
				Kind: Untraced, From: at.value, At: at.value.Expr, Why: "it is nested too deeply in other values",
			})
		default:
			w.sources(at.value)
		}
	}
}

// Origins lists where a value may begin, through callers, callees and stores.
func (a *Analysis) Origins(v Value) []Edge {
	return a.OriginsWithin(v, func(Edge) bool { return true })
}

// OriginsWithin is Origins along only some edges. One that crosses turns down is listed as if it were an origin.
func (a *Analysis) OriginsWithin(v Value, crosses func(Edge) bool) (origins []Edge) {
	Trace(a, v, struct{}{}, func(none struct{}, _ Value, e Edge) (struct{}, bool) {
		if e.IsOrigin() || !crosses(e) {
			origins = append(origins, e)
			return none, false
		}
		return none, true
	})
	return origins
}

// Untraceable returns the answer for an origin that a proof does not handle. what names the value.
func (a *Analysis) Untraceable(e Edge, what string) index.Answer {
	if e.Why != "" {
		return index.Undecided(e.At, "%s cannot be traced: %s", what, e.Why)
	}
	return index.Undecided(e.At, "%s may come from %s", what, a.Brief(e.At))
}

// IsNeverNil answers whether a value is sure not to be nil. A library's result is taken to be so
// if it is the only one, or comes with an error, which the caller is left to check.
func (a *Analysis) IsNeverNil(v Value) index.Answer {
	answer := index.Proved()
	Trace(a, v, struct{}{}, func(none struct{}, to Value, e Edge) (struct{}, bool) {
		if to.Steps == "" && a.PathOf(to.Expr).Root != nil && a.IsNilAt(to.Expr, to.Expr) == index.No {
			return none, false
		}
		stmt, _ := e.At.(*ast.ReturnStmt)
		_, isCall := e.From.Expr.(*ast.CallExpr)
		switch {
		case stmt != nil && a.FuncOf(stmt).ReturnsError() && a.IsFailure(stmt):
			return none, false
		case e.Kind == Zero:
			answer = answer.And(index.Refuted(e.At, "%s can be nil", a.Brief(v.Expr)))
		case e.IsOpaque() && (e.Kind != Foreign || !isCall || e.From.Steps != ""):
			answer = answer.And(a.Untraceable(e, a.Brief(v.Expr)))
		}
		return none, answer.Truth != index.No
	})
	return answer
}

// Targets is Callees with calls of function values, and of interfaces, followed back to
// what they may hold. The answer says whether the call runs nothing else.
func (a *Analysis) Targets(call *ast.CallExpr) ([]*index.Func, index.Answer) {
	known := a.CalleesKnown(call)
	if callee := a.Info(call).Types[call.Fun]; known.Holds() || callee.IsType() || callee.IsBuiltin() ||
		a.Callee(call) != nil && !a.IsDynamic(call) {
		return a.Callees(call), known
	}
	type targets struct {
		funcs    []*index.Func
		complete bool
	}
	found := index.Memo(a.Index, "targets", call, func() (found targets) {
		if a.Callee(call) == nil {
			found.funcs, found.complete = a.FuncsOf(Value{Expr: call.Fun})
		} else if a.Receiver(call) != nil && a.Program.Owns(a.Callee(call).Pos()) {
			found.funcs, found.complete = a.methodsOf(call)
		}
		return found
	})
	if found.complete && len(found.funcs) > 0 {
		return found.funcs, index.Proved()
	}
	if a.Callee(call) != nil {
		return a.Callees(call), known
	}
	return found.funcs, known
}

// FuncsOf lists the functions of the main modules that a function value may be, and says whether it can be no other.
func (a *Analysis) FuncsOf(v Value) (funcs []*index.Func, complete bool) {
	complete = true
	for _, origin := range a.Origins(v) {
		if origin.Kind == Made && a.FuncValue(origin.From.Expr) != nil {
			if fn := a.FuncValue(origin.From.Expr); !slices.Contains(funcs, fn) {
				funcs = append(funcs, fn)
			}
		} else if origin.Kind != Zero {
			complete = false
		}
	}
	return funcs, complete
}

// methodsOf finds the methods behind a call through an interface by the types of all that its receiver may hold.
func (a *Analysis) methodsOf(call *ast.CallExpr) (methods []*index.Func, complete bool) {
	concrete := func(v Value) types.Type {
		t := a.TypeOf(v.Expr)
		if results, several := t.(*types.Tuple); several {
			t = results.At(min(v.Result, results.Len()-1)).Type()
		}
		if v.Steps != "" || types.IsInterface(t) || a.IsNil(v.Expr) {
			return nil
		}
		return t
	}
	embedded := index.StepsOf(a.FieldsOf(ast.Unparen(call.Fun).(*ast.SelectorExpr))...)
	complete = true
	Trace(a, Value{
		Expr: a.Receiver(call), Steps: embedded,
	}, struct{}{}, func(none struct{}, _ Value, e Edge) (struct{}, bool) {
		if e.IsOrigin() || concrete(e.From) == nil {
			complete = complete && (!e.IsOrigin() || e.Kind == Zero)
			return none, complete
		}
		var body *index.Func
		if method := index.Method(concrete(e.From), a.Callee(call).Name()); method != nil {
			body = a.Source(method.Origin())
		}
		if complete = complete && body != nil; complete && !slices.Contains(methods, body) {
			methods = append(methods, body)
		}
		return none, false
	})
	return methods, complete
}
