package resources

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// startsInformer matches factory.Start(stop) and go informer.Run(stop).
func (a *Analysis) startsInformer(call *ast.CallExpr) bool {
	if len(call.Args) != 1 || a.Receiver(call) == nil || !library.IsRunName(a.Callee(call).Name()) {
		return false
	}
	kind := library.WatchCallOf(a.Index, call, nil)
	return kind == library.StartsInformer || kind == library.RunsInformer && a.HowRun(call) == control.InGoroutine
}

// informerAt describes an informer, or a factory, that fn makes and starts on a stop channel or context of its own.
// The channel or the cancel function stands for it. One that nothing at all can end is left to watch-context.
func (a *Analysis) informerAt(fn *index.Func, call *ast.CallExpr) *Resource {
	signal, result := a.ownSignal(fn, call.Args[0])
	if signal == nil || !a.Cancellable(call.Args[0]) {
		return nil
	}
	r := a.newInformer(fn, call)
	if r == nil {
		return nil
	}
	r.made, r.Place, r.Type = signal, a.placeOf(signal, result), a.Results(signal)[result]
	if r.Closes = isChannel(r.Type); r.Place.Root == nil || !r.Closes && !r.IsFunc() {
		return nil
	}
	uses := a.place(fn, a.UsesOf(signal, values.Query{Result: result}))
	r.Uses = append(r.Uses, slices.DeleteFunc(uses, a.servesInformer)...)
	if !r.Closes {
		for _, u := range a.place(fn, a.UsesOf(signal, values.Query{Also: a.GivesChannel})) {
			if !a.servesInformer(u) &&
				(u.Mode >= control.InGoroutine || u.Kind == values.Stored || u.Kind == values.Sent) {
				r.Known = index.Undecided(u.At, "%s also ends other work", r.Place)
			}
		}
	}
	return r
}

// BorrowingInformer describes an informer, or a factory, that a call starts on a signal which outlasts its
// function, though that function made it. It has no Place. It is nil for any other call.
func (a *Analysis) BorrowingInformer(call *ast.CallExpr) *Resource {
	if !a.startsInformer(call) || !a.Cancellable(call.Args[0]) {
		return nil
	}
	return a.LocalInformer(call)
}

// LocalInformer is BorrowingInformer, also for a signal that nothing can end.
func (a *Analysis) LocalInformer(call *ast.CallExpr) *Resource {
	fn := a.FuncOf(call)
	if !a.startsInformer(call) {
		return nil
	}
	if own, _ := a.ownSignal(fn, call.Args[0]); own != nil {
		return nil
	}
	r := a.newInformer(fn, call)
	if r != nil {
		r.Closes, r.Type, r.kind.Cancellable = true, a.TypeOf(call.Args[0]), true
	}
	return r
}

func (a *Analysis) newInformer(fn *index.Func, call *ast.CallExpr) *Resource {
	made := a.informerMaker(fn, a.Receiver(call))
	if made == nil {
		return nil
	}
	r := &Resource{Start: call, Func: fn, What: library.Informer, Launched: true, Known: index.Proved()}
	r.kind = &kind{Runner: library.Runner{What: library.Informer}, busy: true}
	generated := func(callee *index.Func) bool { return a.FileOf(callee.Node).Generated }
	for _, u := range a.place(fn, a.UsesOf(made, values.Query{Also: a.givesView, Skip: generated})) {
		if u.inner = true; !a.servesInformer(u) && (u.Kind != values.Lent || !a.givesView(u.Use)) {
			r.Uses = append(r.Uses, u)
		}
	}
	return r
}

// informerMaker returns the call in fn that makes the informer e, or the factory that e comes from; or nil.
func (a *Analysis) informerMaker(fn *index.Func, e ast.Expr) *ast.CallExpr {
	const maxViews = 8
	for range maxViews {
		call, _ := a.definedIn(fn, e).(*ast.CallExpr)
		switch {
		case call == nil || a.Callee(call) == nil || a.FuncOf(call) != fn:
			return nil
		case a.Receiver(call) != nil && library.GivesCacheView(a.Callee(call)):
			e = a.Receiver(call)
		case library.IsConstructorName(a.Callee(call).Name()) &&
			(a.Called(call) == nil || a.FileOf(a.Called(call).Node).Generated):
			return call
		default:
			return nil
		}
	}
	return nil
}

// definedIn is Resolve, also for a field of a local that only one place in fn sets.
func (a *Analysis) definedIn(fn *index.Func, e ast.Expr) ast.Expr {
	e = a.Resolve(e)
	place, field := a.PathOf(e), a.VarOf(e)
	if field == nil || !field.IsField() || !a.isDefinedBeside(place, e) || !a.Program.Owns(field.Pos()) {
		return e
	}
	sets := slices.DeleteFunc(slices.Clone(a.Assignments(field)), func(each index.Assignment) bool {
		return !index.Contains(fn.Body, each.Node)
	})
	if len(sets) != 1 || sets[0].Value == nil {
		return e
	}
	return a.Resolve(sets[0].Value)
}

// ownSignal returns the call in fn that makes a stop channel, or a context, and which of its results ends that; or nil.
func (a *Analysis) ownSignal(fn *index.Func, signal ast.Expr) (made *ast.CallExpr, result int) {
	if ctx := a.DoneOf(signal); ctx != nil {
		signal = ctx
	}
	made, _ = a.definedIn(fn, a.ValueAt(signal)).(*ast.CallExpr)
	switch {
	case made == nil || a.FuncOf(made) != fn:
	case a.CalleeName(made) == "make":
		return made, 0
	case a.CalleeName(made) == "context.WithCancel":
		return made, 1
	}
	return nil, 0
}

func (a *Analysis) givesView(u values.Use) bool {
	if call, ok := u.Node.(*ast.CallExpr); ok && u.Kind == values.Lent && a.Receiver(call) == nil {
		return a.Callee(call) != nil && library.GivesCacheView(a.Callee(call)) // v1.New(factory, …)
	}
	selector, _ := u.Node.(*ast.SelectorExpr)
	if u.Kind != values.Method || selector == nil || a.CallOf(selector) == nil {
		return false
	}
	method := a.Callee(a.CallOf(selector))
	return method != nil && library.GivesCacheView(method)
}

// servesInformer reports whether a use lies in a call that starts an informer or waits for one.
func (a *Analysis) servesInformer(u Use) bool {
	for parent := range a.Ancestors(u.Node) {
		if call, ok := parent.(*ast.CallExpr); ok && a.isInformerCall(call) {
			return true
		}
	}
	call, _ := u.Node.(*ast.CallExpr)
	if stmt, ok := u.Node.(*ast.GoStmt); ok {
		call = stmt.Call
	}
	return call != nil && a.isInformerCall(call)
}

func (a *Analysis) isInformerCall(call *ast.CallExpr) bool {
	return a.startsInformer(call) || library.WaitsForSync(a.Callee(call))
}

// methodOf returns the method that a use selects, or nil.
func (a *Analysis) methodOf(u Use) *types.Func {
	if selector, ok := u.Node.(*ast.SelectorExpr); ok && u.Kind == values.Method {
		method, _ := a.ObjectOf(selector).(*types.Func)
		return method
	}
	return nil
}

// onlyWakes reports whether a use adds event handlers that do nothing but send to fn, on channels that only fn reads.
func (a *Analysis) onlyWakes(fn *index.Func, u Use) bool {
	if method := a.methodOf(u); method == nil || !library.AddsHandler(method.Name()) {
		return false
	}
	call := a.CallOf(u.Node.(ast.Expr))
	if call == nil || len(call.Args) == 0 {
		return false
	}
	handlers, ok := index.Unaddress(a.Resolve(call.Args[0])).(*ast.CompositeLit)
	if !ok || len(handlers.Elts) == 0 ||
		library.PackageOf(index.Method(a.TypeOf(handlers), "OnAdd")) != library.CachePackage {
		return false
	}
	wakes := false
	for _, element := range handlers.Elts {
		field, keyed := element.(*ast.KeyValueExpr)
		if !keyed || a.FuncValue(field.Value) == nil {
			return false
		}
		for e := range a.Effects(a.FuncValue(field.Value).Body) {
			if send, ok := e.Node.(*ast.SendStmt); ok && a.isReadOnlyBy(fn, send.Chan) {
				wakes = true
			} else if !e.Kind.Has(effects.Quiet) {
				return false
			}
		}
	}
	return wakes
}

func (a *Analysis) isReadOnlyBy(fn *index.Func, e ast.Expr) bool {
	channel := a.LocalOf(e)
	if channel == nil || a.Owner(channel) != fn || a.MakesChannel(a.Resolve(e)) == nil {
		return false
	}
	reads := func(use *ast.Ident) bool {
		receive, ok := a.Parent(use).(*ast.UnaryExpr)
		return ok && receive.Op == token.ARROW && a.FuncOf(use) == fn
	}
	return slices.ContainsFunc(a.Uses(channel), reads) &&
		!slices.ContainsFunc(a.Uses(channel), func(use *ast.Ident) bool {
			send, sends := a.Parent(use).(*ast.SendStmt)
			return !reads(use) && (!sends || send.Chan != use)
		})
}
