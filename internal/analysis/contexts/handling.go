package contexts

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A Conduct says what code does with a context, at any depth of calls.
type Conduct struct {
	// Waits says that the context's end would cut something short, and Writes that this may be a change.
	Waits, Writes bool
	// Imperative says that some such change is not to a Kubernetes object, and so may never be made again.
	Imperative bool
	// Keeps says that the context, or something bound to it, may be used after the code has returned.
	Keeps bool
	// MayKeep says so of only some implementations of an interface on the way.
	MayKeep bool
	// Returns says that a callee hands it back inside its result, for its caller to follow.
	Returns bool
}

func (c Conduct) or(d Conduct) Conduct {
	return Conduct{
		Waits: c.Waits || d.Waits, Writes: c.Writes || d.Writes, Imperative: c.Imperative || d.Imperative,
		Keeps: c.Keeps || d.Keeps, MayKeep: c.MayKeep || d.MayKeep, Returns: c.Returns || d.Returns,
	}
}

// A Request is a call, or a receive from Done, that a context's end would cut short.
type Request struct {
	Conduct

	Node ast.Expr
}

// A Handling is what one function does with a context.
type Handling struct {
	Conduct

	Requests []Request
	// Keeper is the first place that keeps it.
	Keeper ast.Node
	// Timeout and Detach derive a context from it: with a deadline, and with a cancel of the function's own.
	Timeout, Detach *ast.CallExpr
	// Unchecked reads a stream to its end, and never asks whether that came early.
	Unchecked *ast.CallExpr
}

// A carrier is an expression that is, or is bound to, the followed context.
type carrier struct {
	expr   ast.Expr
	result int
	// reads says that it is a request that changes nothing, and answered that it came out of a call that has waited.
	reads, answered bool
}

type handler struct {
	*Analysis
	Handling

	origin ast.Node
	queue  []carrier
}

// HandlingOf follows the context that e gives through its function.
func (a *Analysis) HandlingOf(e ast.Expr) Handling {
	h := &handler{Analysis: a, origin: e, queue: []carrier{{expr: e}}}
	return h.run()
}

// ConductOf says what a call does with the context that is its argument arg.
func (a *Analysis) ConductOf(call *ast.CallExpr, arg ast.Expr) (conduct Conduct) {
	callees := a.Callees(call)
	allKeep := true
	for _, callee := range callees {
		own := Conduct{Keeps: true}
		for param := range callee.Sig.Params().Variables() {
			if passed, _ := a.Passed(call, callee, param); passed == arg {
				own = a.conductWith(param)
			}
		}
		conduct, allKeep = conduct.or(own), allKeep && own.Keeps
	}
	conduct.MayKeep, conduct.Keeps = conduct.MayKeep || conduct.Keeps && !allKeep, conduct.Keeps && allKeep
	if len(callees) == 0 {
		switch library.ContextUseOf(a.Index, call) {
		case library.Awaits:
			conduct.Waits = true
		case library.MayWrite:
			conduct = Conduct{Waits: true, Writes: true, Imperative: !library.IsDeclarative(a.Index, call)}
		case library.Keeps:
			conduct.Keeps = true
		default:
		}
	}
	return conduct
}

func (a *Analysis) conductWith(param *types.Var) Conduct {
	if param.Name() == "" || param.Name() == "_" || a.Owner(param) == nil {
		return Conduct{}
	}
	return index.Fixpoint(a.Index, "conduct", param, Conduct{}, func() Conduct {
		h := &handler{Analysis: a, origin: a.Owner(param).Type}
		h.take(carrier{}, a.UsesOfVar(param, shallow))
		return h.run().Conduct
	})
}

// shallow keeps a walk in its function. Callees have summaries.
var shallow = values.Query{Skip: func(*index.Func) bool { return true }}

func (h *handler) run() Handling {
	for i := 0; i < len(h.queue); i++ { //nolint:intrange // The queue grows.
		q := shallow
		q.Result = h.queue[i].result
		h.take(h.queue[i], h.UsesOf(h.queue[i].expr, q))
	}
	return h.Handling
}

func (h *handler) follow(from carrier, e ast.Expr, result int) {
	if from.expr, from.result = e, result; !slices.ContainsFunc(h.queue, func(c carrier) bool { return c.expr == e }) {
		h.queue = append(h.queue, from)
	}
}

func (h *handler) keep(at ast.Node) { h.Keeps, h.Keeper = true, cmp.Or(h.Keeper, at) }

func (h *handler) take(c carrier, uses []values.Use) {
	asksErr := slices.ContainsFunc(uses, func(u values.Use) bool {
		return u.Kind == values.Method && h.Selects(u.Value, "Err")
	})
	for _, u := range uses {
		call, _ := u.Node.(*ast.CallExpr)
		switch {
		case u.Steps.Has(index.Inside): // what a closure does with it is among the uses
		case u.Kind == values.Spawned:
			if start, isGo := u.Node.(*ast.GoStmt); !isGo || !h.Joined(start.Call) {
				h.keep(u.Node)
			}
		case u.Kind == values.Returned:
			if _, inCallee := h.origin.(*ast.FuncType); inCallee && u.Result == 0 {
				h.Returns = true
			} else if !inCallee || u.Steps != "" ||
				!index.IsContext(h.FuncOf(h.origin).Sig.Results().At(u.Result).Type()) {
				h.keep(u.Node)
			}
		case u.Kind == values.Stored, u.Kind == values.Sent, u.Kind == values.Opaque, u.Kind == values.Ranged,
			u.Kind == values.Lent && u.Steps != "", u.Kind == values.Received && c.answered:
			h.keep(u.Node)
		case u.Kind == values.Received:
			h.add(Request{Conduct{Waits: true}, u.Node.(ast.Expr)})
		case u.Kind == values.Selected && library.IsLive(h.TypeOf(u.Node.(ast.Expr))) && c.answered:
			h.follow(c, u.Node.(ast.Expr), 0)
		case u.Kind == values.Inspected && h.derives(c, call):
		case u.Kind == values.Lent && h.isSignal(u.Value):
			h.give(c, call, u.Value)
		case u.Kind == values.Lent:
			if index.IsBool(h.TypeOf(call)) && h.Repeats(call) && !asksErr {
				h.Unchecked = call
			}
			h.use(c, call, u.Value)
		}
	}
}

func (a *Analysis) isSignal(e ast.Expr) bool {
	return index.IsContext(a.TypeOf(e)) || index.IsSignalChannel(a.TypeOf(e))
}

// derives follows the context or Done channel that a call gives, and reports whether there is one.
func (h *handler) derives(c carrier, call *ast.CallExpr) bool {
	results, name := h.Results(call), h.CalleeName(call)
	i := slices.IndexFunc(results, index.IsContext)
	switch {
	case name == "context.Context.Done":
		i = 0
	case i < 0 || name == "context.WithoutCancel":
		return false
	case library.SetsDeadline(name):
		h.Timeout = call
	case slices.ContainsFunc(results, library.IsCanceller):
		h.Detach = call
	}
	h.follow(c, call, i)
	return true
}

// give judges a call that gets the context itself.
func (h *handler) give(c carrier, call *ast.CallExpr, arg ast.Expr) {
	if h.derives(c, call) && h.Called(call) == nil || h.Receiver(call) == arg {
		return
	}
	conduct := h.ConductOf(call, arg)
	if h.add(Request{conduct, call}); conduct.Keeps {
		h.keep(call)
	}
	switch unseen := len(h.Callees(call)) == 0; {
	case library.ContextUseOf(h.Index, call) == library.Binds:
		h.follow(carrier{reads: library.BindsRead(h.Index, call)}, call, 0)
	case conduct.Returns, unseen && conduct.Waits && library.GivesBoundResult(h.Index, call):
		h.follow(carrier{answered: true}, call, 0)
	}
}

// use judges a call that gets something bound to the context: a request to send, or an answer to read.
func (h *handler) use(c carrier, call *ast.CallExpr, bound ast.Expr) {
	name, own := library.NameOfCall(h.Index, call), h.Receiver(call) == bound
	fails := slices.ContainsFunc(h.Results(call), index.IsError)
	switch {
	case own && library.IsUnsentRequest(h.TypeOf(bound)) && !library.RunsCommand(name):
		if name == "Start" {
			h.keep(call)
		}
		return
	case own && library.IsStopMethod(name), own && h.HowRun(call) == control.Deferred:
		return
	case len(h.Callees(call)) > 0 && (own && h.startsWork(call) || !own && h.ConductOf(call, bound).Keeps):
		h.keep(call)
	case fails:
		writes := !c.answered && !c.reads && !library.IsQueryName(name) || c.answered && own && library.IsWriteName(name)
		h.add(Request{Conduct{Waits: true, Writes: writes, Imperative: writes}, call})
	}
	if library.GivesBoundResult(h.Index, call) || own && types.Identical(h.TypeOf(call), h.TypeOf(bound)) {
		c.answered = c.answered || fails
		h.follow(c, call, 0)
	}
}

func (a *Analysis) startsWork(call *ast.CallExpr) bool {
	_, spawns := a.First(call, effects.Spawns)
	return spawns
}

func (h *handler) add(r Request) {
	h.MayKeep, r.Returns = h.MayKeep || r.MayKeep, false
	if !r.Waits || slices.ContainsFunc(h.Requests, func(other Request) bool { return other.Node == r.Node }) {
		return
	}
	if h.RunsLater(r.Node, h.origin) {
		h.keep(r.Node)
	}
	h.Conduct, h.Requests = h.or(r.Conduct), append(h.Requests, r)
}

// RunsLater is Detached, but takes a call that waits on a context and can fail to be done with its callbacks by then,
// as a transaction or a compare-and-swap is.
func (a *Analysis) RunsLater(site, declaration ast.Node) bool {
	for fn := a.FuncOf(site); fn != nil && fn.Decl == nil &&
		!index.Contains(fn.Node, declaration); fn = a.FuncOf(fn.Node) {
		call, passed := a.Parent(fn.Node).(*ast.CallExpr)
		if passed && a.HowRun(call) == control.AtOnce && a.contextArgument(call) != nil && call.Fun != fn.Node {
			if use := library.ContextUseOf(a.Index, call); use == library.Awaits || use == library.MayWrite {
				continue
			}
		}
		if outer := a.FuncOf(fn.Node); outer == nil || a.Detached(fn.Body, outer.Type) {
			return true
		}
	}
	return false
}
