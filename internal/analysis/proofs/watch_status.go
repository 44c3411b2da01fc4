package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A statusFlow is where the Error event of a cancelled watch goes, and the *metav1.Status in it.
type statusFlow struct {
	a *Analysis

	// carriers hold the event, its object or its type, at any depth. The value says that one is just that.
	carriers map[ast.Expr]bool
	params   map[*types.Var]bool
	// entered are the functions that run with it.
	entered []*index.Func
}

// survivesStatus answers whether all that gets a reader's events can take an Error event.
func (a *Analysis) survivesStatus(w *Watch, read values.Use) index.Answer {
	f := &statusFlow{a: a, carriers: map[ast.Expr]bool{}, params: map[*types.Var]bool{}}
	f.enter(a.FuncOf(read.Node))
	switch n := read.Node.(type) {
	case *ast.RangeStmt:
		if v := a.VarOf(n.Key); v != nil {
			f.intoFunctionValues(a.UsesOfVar(v, f.query(false)))
		}
	case *ast.UnaryExpr:
		f.intoFunctionValues(a.UsesOf(n, f.query(false)))
	case *ast.CallExpr:
		f.intoConditions(n)
	}
	for _, filter := range w.filters {
		f.intoConditions(filter)
	}
	for i := 0; i < len(f.entered); i++ { //nolint:intrange // The list grows.
		if answer := f.check(f.entered[i], i > 0); !answer.Holds() {
			return answer.Advise("handle watch.Error there, and run fixlife again")
		}
	}
	return index.Proved()
}

func (f *statusFlow) enter(fn *index.Func) {
	if fn != nil && !slices.Contains(f.entered, fn) {
		f.entered = append(f.entered, fn)
	}
}

// query follows the event. called says that the walk starts in a function which is entered only if its call is reached.
func (f *statusFlow) query(called bool) values.Query {
	return values.Query{
		Everywhere: true,
		Also: func(u values.Use) bool {
			return u.Kind == values.Selected || u.Kind == values.Method && f.a.Selects(u.Value, "DeepCopyObject")
		},
		Through: func(u values.Use) bool {
			if u.Steps == "" && !f.isEventPart(u.Value) {
				return false
			}
			f.carriers[u.Value] = f.carriers[u.Value] || u.Steps == ""
			// What comes by a channel or a field is handled whatever the sender had tested.
			if u.Frame == nil && !called && !u.Steps.Has(index.Inside) && !index.Contains(f.entered[0].Node, u.Value) {
				f.enter(f.a.FuncOf(u.Value))
			}
			return true
		},
	}
}

func (f *statusFlow) isEventPart(e ast.Expr) bool {
	t := f.a.TypeOf(e)
	if tuple, several := t.(*types.Tuple); several {
		t = tuple.At(0).Type()
	}
	return index.TypeName(t) == library.WatchPackage+".Event" || index.TypeName(t) == library.WatchPackage+".EventType" ||
		library.CanHoldStatus(t)
}

// intoFunctionValues follows the event into the handlers that it is given to through a field or a parameter.
func (f *statusFlow) intoFunctionValues(uses []values.Use) {
	for _, u := range uses {
		call, _ := u.Node.(*ast.CallExpr)
		if u.Kind != values.Lent || u.Steps.Has(index.Inside) || !slices.Contains(call.Args, u.Value) {
			continue
		}
		targets, _ := f.a.Targets(call)
		for _, fn := range targets {
			f.intoParameter(fn, slices.Index(call.Args, u.Value), u.Steps)
		}
	}
}

// intoConditions follows the event into the functions that a library runs on each one.
func (f *statusFlow) intoConditions(call *ast.CallExpr) {
	for _, arg := range call.Args {
		if _, callable := f.a.TypeOf(arg).Underlying().(*types.Signature); callable {
			conditions, _ := f.a.FuncsOf(values.Value{Expr: arg})
			for _, fn := range conditions {
				f.enter(fn)
				f.intoParameter(fn, 0, "")
			}
		}
	}
}

func (f *statusFlow) intoParameter(fn *index.Func, i int, steps index.Steps) {
	if i >= fn.Sig.Params().Len() || f.params[fn.Sig.Params().At(i)] {
		return
	}
	q := f.query(true)
	f.params[fn.Sig.Params().At(i)], q.Steps = true, steps
	f.intoFunctionValues(f.a.UsesOfVar(fn.Sig.Params().At(i), q))
}

// check goes through what a function does with an Error event. handler says that it does nothing else.
func (f *statusFlow) check(fn *index.Func, handler bool) index.Answer {
	const why = "cancelling a watch first sends an Error event that holds a *metav1.Status, "
	answer := index.Proved()
	s := control.Scenario{Decide: func(e ast.Expr, _ control.Scenario) index.Truth {
		if f.fails(f.a.assertionBehind(e)) {
			return index.No
		}
		return f.a.decideEvent(e, statusEvent)
	}}
	control.Simulate(f.a.Control, fn.Body, s, func(m control.Move, s control.Scenario) bool {
		if f.a.contradicts(m, statusEvent) || !answer.Holds() {
			return false
		}
		if m.Node == nil {
			return true
		}
		for e := range index.Own[ast.Expr](m.Node) {
			if slices.ContainsFunc(f.a.Guards(e), func(guard control.Condition) bool {
				return m.Runs(guard.Expr) && f.a.Holds(guard, s) == index.No
			}) {
				continue
			}
			switch e := e.(type) {
			case *ast.TypeAssertExpr:
				if f.fails(e) && f.a.countOf(e) == 1 {
					answer = index.Refuted(e, why+"on which %s would panic", f.a.Brief(e))
				}
			case *ast.Ident:
				if f.fails(f.a.assertionBehind(e)) && !index.IsBool(f.a.TypeOf(e)) && !f.takesNil(e) {
					answer = index.Refuted(e, why+"for which %s is nil, so its use would panic", e.Name)
				}
			case *ast.FuncLit:
				if f.carries(e) {
					f.enter(f.a.FuncAt(e))
				}
			case *ast.CallExpr:
				switch {
				case handler && f.a.Exits(e):
					answer = index.Refuted(e, why+"on which %s may end the process", f.a.Brief(e))
				case !f.carries(e):
				case f.a.countOf(e) == 2 && index.IsBlank(f.a.AssignedTo(e, 1)) && !index.IsBlank(f.a.AssignedTo(e, 0)):
					answer = index.Refuted(e, why+"on which %s may fail, so that using its result would panic",
						f.a.CalleeText(e))
				case !library.Logs(f.a.Index, e):
					targets, _ := f.a.Targets(e)
					for _, target := range targets {
						f.enter(target)
					}
				}
			}
		}
		return true
	})
	return answer
}

// fails reports whether an assertion is on the Status, and to another type. assertion may be nil.
func (f *statusFlow) fails(assertion *ast.TypeAssertExpr) bool {
	return assertion != nil && assertion.Type != nil && f.carriers[assertion.X] &&
		!library.CanHoldStatus(f.a.TypeOf(assertion.Type))
}

// takesNil reports whether a use of a variable only compares or logs it.
func (f *statusFlow) takesNil(use *ast.Ident) bool {
	_, compared := f.a.Parent(use).(*ast.BinaryExpr)
	call, passed := f.a.Parent(use).(*ast.CallExpr)
	return compared || passed && library.Logs(f.a.Index, call)
}

// carries reports whether a call is given the event or a part of it, or a literal captures one.
func (f *statusFlow) carries(e ast.Expr) bool {
	held := func(part ast.Expr) bool {
		_, carries := f.carriers[part]
		return carries
	}
	if call, ok := e.(*ast.CallExpr); ok {
		return slices.ContainsFunc(call.Args, held) || held(f.a.Receiver(call))
	}
	return index.Some(index.All[ast.Expr](e), held)
}
