package effects

import (
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// The limits of one walk. Past the first an effect is Unknown; past the second it keeps a callee's own path.
const (
	maxActivations = 2000
	maxSteps       = 6
)

// A walk goes through the summaries of the functions that some code can reach, breadth first.
// Only summaries are kept between walks, so their order cannot change an answer.
type walk struct {
	*Analysis

	root  ast.Node
	home  *index.Func
	enter func(*ast.CallExpr, *index.Func) bool
	yield func(Effect) bool
	seen  map[activation]bool
	queue []callee
}

// An activation is a function with the places that its parameters stand for, reached from one site.
type activation struct {
	fn        *index.Func
	site      ast.Node
	arguments string
}

// A callee is a function that waits its turn in a walk.
type callee struct {
	frame *calls.Frame
	// calledBack says that frame.Call does not give the function its arguments.
	calledBack bool
	deferred   bool
	outer      *callee
}

func (w *walk) run() {
	var own []action
	if w.home != nil && w.root == w.home.Body {
		own = w.summaryOf(w.home)
	} else {
		own = w.actionsIn(w.root)
	}
	if !w.perform(own, &callee{}) {
		return
	}
	for i := 0; i < len(w.queue); i++ { //nolint:intrange // the queue grows
		if next := w.queue[i]; !w.perform(w.summaryOf(next.frame.Callee), &next) {
			return
		}
	}
}

// perform yields a function's own effects, and then queues its callees. It reports whether to go on.
func (w *walk) perform(actions []action, in *callee) bool {
	for _, each := range actions {
		if each.runs == nil && !w.report(each, in) {
			return false
		}
	}
	for _, each := range actions {
		if each.runs != nil && !w.follow(each, in) && !w.report(each, in) {
			return false
		}
	}
	return true
}

func (w *walk) report(each action, in *callee) (more bool) {
	e := each.Effect
	e.Frame, e.Deferred = in.frame, in.deferred || in.frame == nil && e.Deferred
	if root := e.Path.Root; e.Kind == Writes && root != nil && index.IsLocal(root) && !each.indirect {
		if w.isCallees(root, in) {
			return true
		}
		e.Kind = Assigns
		if !w.isHomes(root) {
			e.Kind = Writes
		}
		return w.yield(e)
	}
	if e.Path = w.outward(e.Path, in); e.Kind == Writes && w.isPrivate(e.Path) {
		if w.isCallees(e.Path.Root, in) {
			return true
		}
		if w.isHomes(e.Path.Root) {
			e.Kind = Assigns
		}
	}
	if last := e.Path.Last(); last != nil && e.Subject != nil && !e.Subject.IsField() {
		e.Subject = last
	}
	return w.yield(e)
}

// isCallees reports whether a local lasts only as long as one of the calls that led here.
func (w *walk) isCallees(v *types.Var, in *callee) bool {
	return in.frame.Entered(w.Owner(v)) && w.Owner(v) != w.home
}

func (w *walk) isHomes(v *types.Var) bool {
	return w.home != nil && w.Owner(v) != nil && index.Contains(w.Owner(v).Node, w.home.Node)
}

// isPrivate reports whether a path names a local itself, or the inside of a value that was made for the
// local and is handed to nobody.
func (w *walk) isPrivate(p index.Path) bool {
	if p.Root == nil || !index.IsLocal(p.Root) || index.IsParameter(p.Root) || p.Steps.Len() > 1 {
		return false
	}
	return index.Memo(w.Index, "is private", p.Root, func() bool {
		for _, each := range w.Assignments(p.Root) {
			_, ranges := each.Node.(*ast.RangeStmt)
			grows := w.CallTo(each.Value, "append") != nil && w.LocalOf(w.CallTo(each.Value, "append").Args[0]) == p.Root
			if ranges || each.Value != nil && !grows && w.Constant(each.Value) == nil && (each.Result > 0 ||
				!w.IsNew(each.Value)) {
				return false
			}
		}
		for _, u := range w.UsesOfVar(p.Root, values.Query{}) {
			if u.Kind == values.Opaque || u.Kind == values.Stored || u.Kind == values.Sent || u.Kind == values.Spawned {
				return false
			}
		}
		return len(w.Assignments(p.Root)) > 0
	})
}

// outward restates a path that starts at a callee's parameter in terms of the argument, as far out as that goes.
func (w *walk) outward(p index.Path, in *callee) index.Path {
	for ; in.frame != nil && p.Root != nil; in = in.outer {
		if w.Owner(p.Root) != in.frame.Callee {
			continue
		}
		arg, embedded := w.argument(p.Root, in)
		outer := w.Unalias(w.PathOf(arg)).Extend(embedded + p.Steps)
		if outer.Root == nil || outer.Steps.Len() > maxSteps {
			break
		}
		p = outer
	}
	return p
}

// argument returns what the call that entered a function passes for v, if v is a parameter that stays as it is.
func (w *walk) argument(v *types.Var, in *callee) (ast.Expr, index.Steps) {
	if !index.IsParameter(v) || in.calledBack || !w.IsFixed(v) {
		return nil, ""
	}
	return w.Passed(in.frame.Call, in.frame.Callee, v)
}

// follow queues the functions that a call runs, and reports whether that is all of them.
func (w *walk) follow(each action, in *callee) (complete bool) {
	call := each.Node.(*ast.CallExpr)
	var targets []*index.Func
	switch function := w.functionPassed(each.runs, in); {
	case w.FuncValue(function) != nil:
		targets, complete = []*index.Func{w.FuncValue(function)}, true
	case function == call.Fun:
		found, known := w.Targets(call)
		targets, complete = found, known.Holds()
	default:
		method, _ := w.ObjectOf(function).(*types.Func)
		if method == nil {
			targets, complete = w.FuncsOf(values.Value{Expr: function})
		}
		complete = complete && len(targets) > 0 || w.IsNil(function) || library.BehaviourOf(method) == library.Computes
	}
	for _, fn := range targets {
		next := callee{
			frame: &calls.Frame{Call: call, Callee: fn, Outer: in.frame}, calledBack: each.runs != call.Fun,
			deferred: in.deferred || in.frame == nil && each.Deferred, outer: in,
		}
		key := activation{fn, next.frame.Site(call), w.argumentsOf(&next)}
		switch {
		case w.seen[key]:
		case len(w.seen) >= maxActivations, w.enter != nil && !w.enter(call, fn):
			complete = false
		default:
			w.seen[key], w.queue = true, append(w.queue, next)
		}
	}
	return complete
}

// functionPassed follows a parameter that is called back to the expression that the callers on the stack passed.
func (w *walk) functionPassed(function ast.Expr, in *callee) ast.Expr {
	for ; in.frame != nil; in = in.outer {
		if v := w.LocalOf(w.Resolve(function)); v != nil && w.Owner(v) == in.frame.Callee {
			if arg, _ := w.argument(v, in); arg != nil {
				function = arg
			}
		}
	}
	return function
}

// argumentsOf tells apart the calls of a function that can have different effects: by the places
// and functions that they pass.
func (w *walk) argumentsOf(in *callee) string {
	var key strings.Builder
	describe := func(v *types.Var) {
		if _, plain := v.Type().Underlying().(*types.Basic); plain || index.IsContext(v.Type()) {
			return
		}
		if _, isFunc := v.Type().Underlying().(*types.Signature); isFunc {
			if arg, _ := w.argument(v, in); arg != nil {
				fmt.Fprint(&key, w.functionPassed(arg, in.outer).Pos())
			}
		} else if p := w.outward(index.Path{Root: v}, in); p.Root != v {
			fmt.Fprint(&key, p.Root.Pos(), p.Steps)
		}
		key.WriteByte(',')
	}
	sig := in.frame.Callee.Sig
	if sig.Recv() != nil {
		describe(sig.Recv())
	}
	for v := range sig.Params().Variables() {
		describe(v)
	}
	return key.String()
}
