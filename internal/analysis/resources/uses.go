package resources

import (
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A Use is one thing that is done with a resource, as the function that started it sees it.
type Use struct {
	values.Use

	// At is the place in that function's own body that sets it off, and Mode says when it then happens.
	At   ast.Node
	Mode control.RunMode
	// inner says that it is done to the part that runs, and not to the value that holds that.
	inner bool
}

func (a *Analysis) usesOfResource(r *Resource) []Use {
	follow := func(steps index.Steps) []Use {
		q := values.Query{Result: r.value.Result, Steps: steps, Also: a.GivesChannel}
		if r.Launched {
			q.Steps = r.Place.Steps + steps
			return a.place(r.Func, a.UsesOfVar(r.Place.Root, q))
		}
		return a.place(r.Func, a.UsesOf(r.Start, q))
	}
	uses := follow("")
	if r.kind.steps != "" {
		for _, u := range follow(r.kind.steps) {
			u.inner = true
			uses = append(uses, u)
		}
	}
	return uses
}

// GivesChannel reports whether a use takes a channel, or an event recorder, out of the value, which then stands for it.
// The value's own methods may give its stop channel to others without giving the value away.
func (a *Analysis) GivesChannel(u values.Use) bool {
	e, _ := u.Node.(ast.Expr)
	if u.Kind == values.Method && a.CallOf(e) != nil {
		if e = a.CallOf(e); library.GivesRecorder(a.Callee(e.(*ast.CallExpr))) {
			return true
		}
	} else if u.Kind != values.Selected {
		return false
	}
	return isChannel(a.TypeOf(e)) && (u.Frame == nil || !IsFlagChannel(a.TypeOf(e)))
}

func isChannel(t types.Type) bool {
	_, ok := t.Underlying().(*types.Chan)
	return ok
}

// IsFlagChannel reports whether t is a channel whose elements say nothing.
func IsFlagChannel(t types.Type) bool {
	channel, ok := t.Underlying().(*types.Chan)
	return ok && (index.IsBool(channel.Elem()) || types.Identical(channel.Elem().Underlying(), types.NewStruct(nil, nil)))
}

// isChannelUse reports whether a use is of a channel that was taken out of the value.
func (a *Analysis) isChannelUse(u Use) bool {
	return u.Value != nil && isChannel(a.TypeOf(u.Value))
}

// place says where and when each use happens in home. It adds the uses inside a method that is taken as a value.
func (a *Analysis) place(home *index.Func, uses []values.Use) (placed []Use) {
	const maxBound = 32
	var boundCount int
	for _, u := range uses {
		n, mode := u.Node, control.AtOnce
		for frame := u.Frame; frame != nil; n, frame = frame.Call, frame.Outer {
			a.triggers(n, control.AtOnce, frame.Callee, map[*index.Func]bool{}, func(_ ast.Node, inside control.RunMode) {
				if inside != control.Deferred {
					mode = max(mode, inside)
				}
			})
		}
		var bound []values.Use
		if boundCount < maxBound {
			entered := map[boundMethod]bool{}
			bound = a.boundUses(u, entered)
			boundCount += len(entered)
		} else if u.Kind == values.Captured {
			bound = []values.Use{{
				Kind: values.Opaque, Node: u.Node, Frame: u.Frame, Why: "too many of its methods are used as values",
			}}
		}
		a.triggers(n, mode, home, map[*index.Func]bool{}, func(at ast.Node, mode control.RunMode) {
			placed = append(placed, Use{Use: u, At: at, Mode: mode})
			for _, inside := range bound {
				placed = append(placed, Use{Use: inside, At: at, Mode: control.AsValue})
			}
		})
	}
	return placed
}

// A boundMethod is a method that is taken as a value, with where in its receiver the followed value is.
type boundMethod struct {
	receiver *types.Var
	steps    index.Steps
}

// boundUses lists the uses inside a method, if u takes it as a value, and inside those that it takes in turn.
func (a *Analysis) boundUses(u values.Use, entered map[boundMethod]bool) (uses []values.Use) {
	selector, _ := u.Node.(*ast.SelectorExpr)
	if u.Kind != values.Captured || selector == nil || a.FuncValue(selector) == nil {
		return nil
	}
	method := boundMethod{a.FuncValue(selector).Sig.Recv(), u.Steps}
	if entered[method] {
		return nil
	}
	entered[method] = true
	for _, inside := range index.Memo(a.Index, "uses in a bound method", method, func() []values.Use {
		return a.UsesOfVar(method.receiver, values.Query{Steps: method.steps, Also: a.GivesChannel})
	}) {
		if inside.Kind != values.Held {
			uses = append(append(uses, inside), a.boundUses(inside, entered)...)
		}
	}
	return uses
}

// triggers yields the places in the own body of fn that make n run, which lies in fn or in a literal within it.
func (a *Analysis) triggers(
	n ast.Node, mode control.RunMode, fn *index.Func, seen map[*index.Func]bool, yield func(ast.Node, control.RunMode),
) {
	around := a.FuncOf(n)
	if own := a.modeOf(n); own != control.Deferred || around == fn {
		mode = max(mode, own)
	}
	if around == fn || around == nil || around.Decl != nil {
		yield(n, mode)
		return
	}
	if seen[around] {
		return
	}
	seen[around] = true
	callers := a.Callers(around)
	for _, call := range callers.Calls {
		a.triggers(call, mode, fn, seen, yield)
	}
	for _, value := range callers.Values {
		switch call, passed := a.Parent(value).(*ast.CallExpr); {
		case passed && a.startsGoroutine(call):
			a.triggers(call, max(mode, control.InGoroutine), fn, seen, yield)
		case passed && a.RunsWithin(call, value):
			a.triggers(call, mode, fn, seen, yield)
		default:
			a.triggers(value, control.AsValue, fn, seen, yield)
		}
	}
}

// modeOf says when the call n runs, or the method that n selects.
func (a *Analysis) modeOf(n ast.Node) control.RunMode {
	switch n := n.(type) {
	case *ast.CallExpr:
		return a.HowRun(n)
	case *ast.SelectorExpr:
		if call := a.CallOf(n); call != nil {
			return a.HowRun(call)
		} else if a.VarOf(n) == nil {
			return control.AsValue
		}
		switch parent := a.Parent(n).(type) {
		case *ast.CallExpr: // defer close(x.quit)
			return a.HowRun(parent)
		case *ast.SelectorExpr:
			return a.modeOf(parent)
		}
	}
	return control.AtOnce
}

// callsStop reports whether a use calls the value's Stop, or the value itself, or takes its Stop as a value.
func (a *Analysis) callsStop(u values.Use) bool {
	if selector, ok := u.Node.(*ast.SelectorExpr); ok && u.Kind == values.Method {
		return library.IsStopMethod(selector.Sel.Name)
	}
	return u.Kind == values.Called && u.Steps == ""
}

// Stops reports whether a use stops a resource, by its Stop or by doing what that does.
func (a *Analysis) Stops(r *Resource, u Use) bool {
	if r.Closes && !u.inner {
		return u.Kind == values.Builtin && a.isClosed(u.Value)
	}
	return a.callsStop(u.Use) || r.Service.isSignalledBy(u.Use, false)
}

// HandsOn reports whether a use gives a resource, or one of its channels, to someone who may keep it.
// A closure over it does not let its holder stop it.
func (a *Analysis) HandsOn(r *Resource, u Use) bool {
	switch {
	case u.Steps.Has(index.Inside):
		return false
	case u.Kind == values.Lent:
		return !a.IsReceiverOf(u.Use) && !r.IsLaunch(u.At)
	}
	return u.Kind == values.Stored || u.Kind == values.Sent
}

// IsReceiverOf reports whether a value is lent to a call only as the receiver of its own method.
func (a *Analysis) IsReceiverOf(u values.Use) bool {
	call, ok := u.Node.(*ast.CallExpr)
	return ok && u.Steps == "" && a.Receiver(call) == u.Value
}

// Reads reports whether a use receives from a channel of the value.
func (u Use) Reads() bool { return u.Kind == values.Received || u.Kind == values.Ranged }

func isReadByGoroutine(u Use) bool { return u.Reads() && u.Mode >= control.InGoroutine }

func (a *Analysis) isClosed(channel ast.Expr) bool {
	call, ok := a.Parent(channel).(*ast.CallExpr)
	return ok && a.CalleeName(call) == "close"
}

// UsesOfPart lists, as for a resource, the uses of a value that fn makes.
func (a *Analysis) UsesOfPart(fn *index.Func, made ast.Expr) []Use {
	return a.place(fn, a.UsesOf(made, values.Query{}))
}
