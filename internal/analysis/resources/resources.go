// Package resources pairs what a function starts with what stops it: watches, work queues, and
// the values of the main modules whose Stop ends their goroutines. It says who has such a
// value, and where it is abandoned.
package resources

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// An Analysis adds resources to the analyses below.
type Analysis struct{ *contexts.Analysis }

// A Resource is a value that a function starts, and that runs until it is stopped.
type Resource struct {
	// Start is the call that starts it, and Func the function that makes that call.
	Start *ast.CallExpr
	Func  *index.Func
	// What names the part that runs, as "watch" or "work queue".
	What string
	// Place names the value, as in c.queue. It is the zero Path if the value has no name.
	Place index.Path
	// Launched says that Start does not make the value, but starts its goroutine.
	Launched bool
	// Closes says that the value is a channel, and that closing it is the stop.
	Closes bool
	// Type is the value's type, and Stop its method that ends it, or nil. A function is stopped by calling it.
	Type types.Type
	Stop *types.Func
	// List is a slice or map, outside the loop around Start, that collects the values of all passes, or nil.
	List *types.Var
	// Uses are all that is done with the value, its channels and the closures over it.
	Uses []Use
	// Service has the code of a value of the main modules. It is nil for a library's.
	Service *Service
	// Known answers whether the value can be of no other kind, with another Stop, and is all that Start gives.
	Known index.Answer
	// Shared, if not nil, is where its own set-up lets others use it, as by subscribing one of its methods.
	Shared ast.Node

	kind *kind
	// value gives it: the call that makes it, or a mention of it where it is launched.
	value values.Value
	// made, if not nil, makes the stop channel or cancel function that stands for an informer.
	made ast.Node
	// inherited says that Func is the goroutine that the value was started for, and has it on entry.
	inherited bool
}

// HasStarted reports whether, on every way to a node of its function, a resource has got far enough to be stopped.
func (a *Analysis) HasStarted(r *Resource, at ast.Node) bool {
	return r.inherited || a.Dominates(cmp.Or[ast.Node](r.made, r.Start), at)
}

// StopText returns the call that stops a resource by a name, or "" if there is none.
func (r *Resource) StopText(name string) string {
	switch {
	case r.Closes:
		return "close(" + name + ")"
	case r.IsFunc():
		return name + "()"
	case r.Stop == nil:
		return ""
	}
	return name + "." + r.Stop.Name() + "()"
}

// IsFunc reports whether the value is a function that stops what was started.
func (r *Resource) IsFunc() bool { return isStopFunc(r.Type) }

// IsLaunch reports whether n lies in the start, or in a later call that gives the value another goroutine.
func (r *Resource) IsLaunch(n ast.Node) bool {
	within := func(call *ast.CallExpr) bool { return index.Contains(call, n) }
	return within(r.Start) || r.Service != nil && slices.ContainsFunc(r.Service.Launches, within)
}

// Resources lists what fn starts, in source order. Only a call for which matters says true is looked into,
// since that may load its callee.
func (a *Analysis) Resources(fn *index.Func, matters func(*ast.CallExpr) bool) (found []*Resource) {
	for call := range index.OwnIn[*ast.CallExpr](fn) {
		if !a.mayStart(call) || !matters(call) {
			continue
		}
		r := index.Memo(a.Index, "resource", call, func() *Resource { return a.resourceAt(fn, call) })
		// One Stop ends all the goroutines of a value.
		if r != nil && !slices.ContainsFunc(found, func(first *Resource) bool {
			return r.Launched && first.Place == r.Place
		}) {
			found = append(found, r)
		}
	}
	return found
}

// mayStart is a test on types alone.
func (a *Analysis) mayStart(call *ast.CallExpr) bool {
	return a.mayGiveRunner(call) || a.startsGoroutine(call) || a.launchedPlace(call).Root != nil || a.startsInformer(call)
}

func (a *Analysis) resourceAt(fn *index.Func, call *ast.CallExpr) *Resource {
	if a.startsInformer(call) {
		return a.informerAt(fn, call)
	}
	if a.startedBy(call) == nil {
		r := &Resource{Start: call, Func: fn, Known: index.Proved()}
		if !a.findLaunch(r) {
			return nil
		}
		return a.complete(r)
	}
	r := a.startedAt(fn, call)
	if r == nil || !slices.ContainsFunc(r.Uses, func(u Use) bool { return u.Kind == values.Held }) {
		return nil
	}
	return r
}

// startedAt describes what a call starts and gives as a result, or returns nil.
func (a *Analysis) startedAt(fn *index.Func, call *ast.CallExpr) *Resource {
	r := &Resource{Start: call, Func: fn, Known: index.Proved(), kind: a.startedBy(call)}
	if r.kind == nil {
		return nil
	}
	r.value = values.Value{Expr: call, Result: r.kind.result}
	r.Type, r.Place = a.Results(call)[r.kind.result], a.placeOf(call, r.kind.result)
	return a.complete(r)
}

// complete fills in a resource from its kind. It returns nil for one that is idle and has no Stop.
func (a *Analysis) complete(r *Resource) *Resource {
	call := r.Start
	if r.What = r.kind.What; r.kind.Stop != "" {
		r.Stop = index.Method(r.Type, r.kind.Stop)
	}
	// Nearly every controller holds a queue or a broadcaster that only its Run shuts down. Until then it is idle.
	if r.Stop == nil && !r.IsFunc() && !r.kind.busy {
		return nil
	}
	if r.kind.ambiguous {
		r.Known = index.Undecided(call, "%s can give values of several types, each with its own way to stop",
			a.CalleeText(call))
	}
	for i, t := range a.Results(call) {
		if _, plain := t.Underlying().(*types.Basic); !r.Launched && i != r.kind.result && !plain &&
			!index.IsError(t) && !index.IsBlank(a.AssignedTo(call, i)) {
			r.Known = index.Undecided(call, "%s also gives a value that may need the %s, and that others may have",
				a.CalleeText(call), r.What)
		}
	}
	if r.kind.stopper != nil || r.kind.cancels {
		r.Service = a.serviceOf(r)
	}
	r.Uses = a.usesOfResource(r)
	launching := slices.DeleteFunc(slices.Clone(r.Uses), func(u Use) bool { return !r.IsLaunch(u.At) })
	r.List, r.Shared = a.listOf(r), cmp.Or(r.kind.shared, a.registration(launching, nil))
	return r
}

// placeOf returns the local, and the fields in it, that a result of e is put in.
func (a *Analysis) placeOf(e ast.Expr, result int) index.Path {
	switch parent := a.Parent(e).(type) {
	case *ast.KeyValueExpr:
		if field := a.VarOf(parent.Key); field != nil && field.IsField() {
			return a.placeOf(a.Parent(parent).(ast.Expr), 0).Select(field)
		}
	case *ast.UnaryExpr:
		return a.placeOf(parent, 0)
	}
	if place := a.PathOf(a.AssignedTo(e, result)); place.Root != nil && index.IsLocal(place.Root) &&
		!place.Steps.Has(index.Element) {
		return place
	}
	return index.Path{}
}

// listOf returns the local that has the value of each pass of a loop as its elements, or nil.
func (a *Analysis) listOf(r *Resource) *types.Var {
	for _, u := range r.Uses {
		if a.collects(r, u) && u.Steps == index.Steps("").Append(index.Element) && !u.inner {
			return u.Target
		}
	}
	return nil
}

// collects reports whether a use adds the value to a local that outlasts the pass of the loop that starts it.
func (a *Analysis) collects(r *Resource, u Use) bool {
	loop := a.LoopOf(r.Start)
	return loop != nil && u.Kind == values.Held && u.Frame == nil && u.Steps.Has(index.Element) &&
		!u.Steps.Has(index.Inside) &&
		!index.DeclaredIn(u.Target, loop) && index.Contains(loop, u.At)
}

func (a *Analysis) startsGoroutine(call *ast.CallExpr) bool {
	return a.HowRun(call) == control.InGoroutine || a.Spawns(call)
}

// launchedPlace returns x for a call such as x.Start(), where x is in a local and has a Stop of the main modules.
func (a *Analysis) launchedPlace(call *ast.CallExpr) index.Path {
	receiver := a.Receiver(call)
	if receiver == nil || a.HowRun(call) != control.AtOnce || library.IsStopMethod(a.Callee(call).Name()) ||
		!a.hasOwnStop(a.TypeOf(receiver)) {
		return index.Path{}
	}
	if place := a.PathOf(receiver); a.isDefinedBeside(place, call) {
		return place
	}
	return index.Path{}
}

func (a *Analysis) hasOwnStop(t types.Type) bool {
	stop := a.stopMethodOf(t)
	return stop != nil && a.Program.Owns(stop.Pos())
}

// isDefinedBeside reports whether a place is in a local that n's function assigns once.
func (a *Analysis) isDefinedBeside(place index.Path, n ast.Node) bool {
	definition, ok := a.Definition(place.Root)
	return ok && !place.Steps.Has(index.Element) && a.FuncOf(definition.Node) == a.FuncOf(n)
}

// findLaunch recognises x.Start(), go x.Run(), and any other goroutine that the Stop of a new value x ends.
func (a *Analysis) findLaunch(r *Resource) bool {
	var candidates []ast.Expr
	if a.launchedPlace(r.Start).Root != nil {
		candidates = append(candidates, a.Receiver(r.Start))
	} else if a.startsGoroutine(r.Start) {
		// The goroutine need not name the value: it may have the context that the value's Stop cancels.
		candidates = slices.AppendSeq(candidates, index.All[ast.Expr](r.Start))
		for _, id := range a.stoppableLocals(r.Func) {
			if a.Dominates(id, r.Start) {
				candidates = append(candidates, a.mentionOf(a.LocalOf(id)))
			}
		}
	}
	tried := map[index.Path]bool{}
	for _, x := range candidates {
		place := a.PathOf(x)
		if place.Root == nil || tried[place] || !a.hasOwnStop(a.TypeOf(x)) || !a.isDefinedBeside(place, r.Start) {
			continue
		}
		tried[place] = true
		if r.kind = a.launchedBy(r.Start, x); r.kind != nil {
			r.value, r.Place, r.Type, r.Launched = values.Value{Expr: x}, place, a.TypeOf(x), true
			return true
		}
	}
	return false
}

// stoppableLocals lists the declarations of fn's locals that have a Stop of the main modules.
func (a *Analysis) stoppableLocals(fn *index.Func) []*ast.Ident {
	return index.Memo(a.Index, "stoppable locals", fn, func() (found []*ast.Ident) {
		for id := range index.OwnIn[*ast.Ident](fn) {
			if a.Info(id).Defs[id] != nil && a.LocalOf(id) != nil && a.hasOwnStop(a.TypeOf(id)) {
				found = append(found, id)
			}
		}
		return found
	})
}

// mentionOf returns an expression that reads the local v, or nil.
func (a *Analysis) mentionOf(v *types.Var) ast.Expr {
	for _, use := range a.Uses(v) {
		if !a.IsTarget(use) {
			return use
		}
	}
	return nil
}
