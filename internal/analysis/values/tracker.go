package values

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A tracker is one walk forward. It tabulates what each callee does with each argument, so cycles
// of calls end, and it shares nothing with other walks, so their order cannot change an answer.
type tracker struct {
	*Analysis

	query Query
	// address says that references to a variable are followed, and not its value.
	address bool
	// dynamicType is that of the followed value, if it is known. It settles calls through interfaces.
	dynamicType types.Type

	root, remote *activation
	activations  map[entry]*activation
	seen         map[sighting]bool
	pending      []func()
	uses         []Use
}

// An activation is the scope of the walk, or a callee that was given the value in one parameter.
type activation struct {
	fn    *index.Func
	scope ast.Node
	frame *calls.Frame
	// remote says that the activation, or the first on its stack, stands for all code at once.
	remote bool
	// bound, if set, is the method value that stands in for a call.
	bound *ast.SelectorExpr
	// callers are the calls that entered it, and exits the ways in which the value gets back to them.
	callers []caller
	exits   []exit
}

type entry struct {
	param *types.Var
	steps index.Steps
	site  ast.Node
}

type caller struct {
	call *ast.CallExpr
	at   flow
}

// An exit is a result, or else a store through the parameter into.
type exit struct {
	result int
	into   *types.Var
	adds   bool
	flow   flow
}

// A flow is the followed value as some expression holds it.
type flow struct {
	steps index.Steps
	// inPlace says that the expression is the followed variable's own memory, which reading copies.
	inPlace bool
	in      *activation
	trail   *trail
}

func (f flow) at(steps index.Steps) flow {
	f.steps, f.inPlace = steps, false
	return f
}

func (f flow) behind(step index.Step) flow { return f.at(f.steps.Prepend(step)) }

func (f flow) via(n ast.Node, text string) flow {
	f.trail = &trail{first: f.trail, then: &trail{hop: Hop{n, text}}}
	return f
}

// after takes steps into the value. What is Inside a value may be in any part of it.
func (f flow) after(steps index.Steps) (flow, bool) {
	for step, rest := steps.Split(); step != ""; step, rest = rest.Split() {
		switch first, tail := f.steps.Split(); first {
		case index.Inside:
			return f, true
		case step:
			f.steps = tail
		default:
			return f, false
		}
	}
	return f, true
}

func (f flow) afterStep(step index.Step) (flow, bool) { return f.after(index.Steps("").Append(step)) }

type sighting struct {
	node    ast.Node
	v       *types.Var
	steps   index.Steps
	inPlace bool
	in      *activation
}

func (a *Analysis) newTracker(start ast.Node, q Query) *tracker {
	t := &tracker{
		Analysis: a, query: q, remote: &activation{remote: true},
		activations: map[entry]*activation{}, seen: map[sighting]bool{},
	}
	t.root = t.remote
	if start != nil && a.FuncOf(start) != nil {
		t.root = &activation{fn: a.FuncOf(start), scope: a.FuncOf(start).Node}
	}
	if q.Scope != nil {
		t.root = &activation{fn: a.FuncAt(q.Scope), scope: q.Scope}
		if t.root.fn == nil {
			t.root.fn = a.FuncOf(q.Scope)
		}
	}
	return t
}

func (t *tracker) start(steps index.Steps) flow { return flow{steps: steps, in: t.root} }

// run does the work that was put off, nearest first, so that each use is found by a short trail.
func (t *tracker) run() []Use {
	for i := 0; i < len(t.pending); i++ { //nolint:intrange // the list grows
		t.pending[i]()
	}
	return t.uses
}

// fresh reports whether the walk is to go on from a place: it has not been there, and is within its limits.
func (t *tracker) fresh(n ast.Node, v *types.Var, f flow) bool {
	key := sighting{n, v, f.steps, f.inPlace, f.in}
	if t.seen[key] || len(t.seen) > maxVisits {
		return false
	}
	switch t.seen[key] = true; {
	case len(t.seen) > maxVisits:
		t.giveUp(n, f, "it goes to too many places")
	case f.steps.Len() > maxSteps:
		t.giveUp(n, f, "it is nested too deeply in other values")
	default:
		return true
	}
	return false
}

func (t *tracker) emit(u Use, f flow) Use {
	u.Steps, u.Frame, u.Remote, u.trail = f.steps, f.in.frame, f.in.remote, f.trail
	t.uses = append(t.uses, u)
	return u
}

func (t *tracker) giveUp(n ast.Node, f flow, why string) {
	t.emit(Use{Kind: Opaque, Node: n, Why: why}, f)
}

// owns reports whether an activation's code holds n.
func (act *activation) owns(n ast.Node) bool { return act.scope == nil || index.Contains(act.scope, n) }

func (act *activation) declares(v *types.Var) bool {
	return index.IsLocal(v) && (act.scope == nil || index.DeclaredIn(v, act.scope))
}

// enter follows the value into a parameter of a callee.
func (t *tracker) enter(call *ast.CallExpr, callee *index.Func, param *types.Var, f flow) {
	if callee.Decl == nil && f.in.owns(callee.Node) {
		t.hold(param, callee.Type, f)
		return
	}
	key := entry{param, f.steps, f.in.frame.Site(call)}
	act := t.activations[key]
	if act == nil {
		frame := &calls.Frame{Call: call, Callee: callee, Outer: f.in.frame}
		act = &activation{fn: callee, scope: callee.Node, frame: frame, remote: f.in.remote}
		t.activations[key] = act
		inside := f
		inside.in = act
		t.pending = append(t.pending, func() { t.hold(param, callee.Type, inside) })
	}
	act.callers = append(act.callers, caller{call, f})
	for _, way := range act.exits {
		t.resume(act, caller{call, f}, way)
	}
}

// leave records a way in which the value gets back to an activation's callers.
func (t *tracker) leave(act *activation, way exit) {
	if slices.ContainsFunc(act.exits, func(old exit) bool {
		return old.result == way.result && old.into == way.into && old.adds == way.adds &&
			old.flow.steps == way.flow.steps
	}) {
		return
	}
	act.exits = append(act.exits, way)
	for _, c := range act.callers {
		t.resume(act, c, way)
	}
}

func (t *tracker) resume(act *activation, c caller, way exit) {
	f := way.flow
	if f.in = c.at.in; c.call != act.frame.Call {
		f.trail = c.at.trail // the exit's own came through another call
	}
	t.pending = append(t.pending, func() {
		if way.into == nil {
			t.resulted(c.call, way.result, f.via(c.call, t.CalleeText(c.call)+" returns it"))
		} else if arg, embedded := t.Passed(c.call, act.fn, way.into); arg != nil {
			t.store(arg, store{flow: f.at(embedded + f.steps), at: c.call, shared: true, adds: way.adds, told: true})
		} else {
			t.emit(Use{Kind: Stored, Node: c.call}, f)
		}
	})
}

// enterBound follows the value into the receiver of a method that is used as a value, and so is run by who knows whom.
func (t *tracker) enterBound(selector *ast.SelectorExpr, method *index.Func, f flow) {
	key := entry{method.Sig.Recv(), f.steps, selector}
	if t.activations[key] == nil {
		f.in = &activation{fn: method, scope: method.Node, frame: f.in.frame, remote: true, bound: selector}
		t.activations[key] = f.in
		t.pending = append(t.pending, func() { t.hold(method.Sig.Recv(), method.Type, f) })
	}
}
