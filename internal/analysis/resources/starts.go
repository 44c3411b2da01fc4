package resources

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A kind is the summary of a start: what runs, and what stops it.
type kind struct {
	library.Runner

	// result is the one that gives the value, and steps lead from that to what runs.
	result int
	steps  index.Steps
	// stopper is the value's Stop, or the function that it is, where the main modules declare it.
	stopper *index.Func
	// cancels says that the value is the function that cancels its goroutines' context.
	cancels bool
	// busy says that it works even while nobody uses it, as a watch does and a queue does not.
	busy bool
	// ambiguous says that the value may also be of another kind.
	ambiguous bool
	// shared, if not nil, is where its maker lets others use it.
	shared ast.Node
}

// startedBy says what a call starts and hands to its caller alone, or returns nil.
func (a *Analysis) startedBy(call *ast.CallExpr) *kind {
	result := a.resultThatMayRun(call)
	if result < 0 {
		return nil
	}
	if runner, ok := library.RunnerOf(a.Index, call); ok &&
		(a.Called(call) == nil || a.FileOf(a.Called(call).Node).Generated) {
		return &kind{Runner: runner, busy: runner.Stop == "Stop" || runner.Stop == "Close"}
	}
	if a.Called(call) == nil && !a.hasStop(a.Results(call)[result]) {
		return nil
	}
	callees := a.Callees(call)
	unseen, listed := library.UnseenRunnerOf(a.Index, call)
	if listed && a.Callee(call) == nil && len(callees) == 0 {
		callees, _ = a.Targets(call)
	}
	if listed && len(callees) == 0 {
		return &kind{Runner: unseen, busy: true}
	}
	// Behind an interface, one implementation that starts something will do, but none may share what it returns.
	var found *kind
	for _, callee := range callees {
		switch k := a.startedIn(callee, result); {
		case k == nil && !a.returnsFresh(callee, result):
			return nil
		case found == nil:
			found = k
		}
	}
	switch {
	case found == nil || len(callees) == 1 && a.Callee(call) != nil || a.Called(call) != nil:
		return found
	case listed:
		return &kind{Runner: unseen, busy: true}
	}
	several := *found
	several.ambiguous = true
	return &several
}

// mayGiveRunner reports false where startedBy is sure to return nil, and loads nothing.
func (a *Analysis) mayGiveRunner(call *ast.CallExpr) bool {
	result := a.resultThatMayRun(call)
	if result < 0 {
		return false
	}
	callee := a.Callee(call)
	_, listed := library.RunnerOf(a.Index, call)
	return listed || callee == nil || a.Program.Owns(callee.Pos()) && !a.IsDynamic(call) ||
		a.hasStop(a.Results(call)[result])
}

func (a *Analysis) stopMethodOf(t types.Type) *types.Func {
	// Each mention of *T is a type of its own, and a pointer has the methods of T.
	if named := index.Named(t); named != nil && !types.IsInterface(named) {
		t = named
	}
	return index.Memo(a.Index, "stop method", t, func() *types.Func { return library.StopMethodOf(t) })
}

func (a *Analysis) hasStop(t types.Type) bool { return a.stopMethodOf(t) != nil }

// resultThatMayRun returns the index of the result whose type allows that it runs, or -1. This
// spares loading most callees.
func (a *Analysis) resultThatMayRun(call *ast.CallExpr) int {
	results := a.Results(call)
	switch callee := a.Info(call).Types[call.Fun]; {
	case len(results) == 0 || callee.IsType() || callee.IsBuiltin():
		return -1
	case slices.ContainsFunc(results, isStopFunc) && a.Callee(call) != nil && a.Program.Owns(a.Callee(call).Pos()) &&
		!a.hasStop(results[0]):
		return slices.IndexFunc(results, isStopFunc)
	}
	if named := index.Named(results[0]); named != nil &&
		index.Memo(a.Index, "may run", named, func() bool { return a.mayRun(named, 0) }) {
		return 0
	}
	return -1
}

func isStopFunc(t types.Type) bool {
	sig, ok := t.Underlying().(*types.Signature)
	return ok && sig.Params().Len() == 0 && sig.Results().Len() == 0
}

func (a *Analysis) mayRun(t types.Type, depth int) bool {
	const maxDepth = 2
	named := index.Named(t)
	switch {
	case named == nil || named.Obj().Pkg() == nil:
		return false
	case a.hasStop(t):
		return true
	case types.IsInterface(named):
		return depth == 0
	}
	fields, ok := named.Underlying().(*types.Struct)
	return ok && depth < maxDepth && index.Some(fields.Fields(), func(field *types.Var) bool {
		if list, ok := field.Type().Underlying().(*types.Slice); ok {
			return a.mayRun(list.Elem(), depth+1)
		}
		return a.mayRun(field.Type(), depth+1)
	})
}

// A result is one of a function's.
type result struct {
	fn    *index.Func
	index int
}

// startedIn says what fn starts and returns as its i'th result, or returns nil.
func (a *Analysis) startedIn(fn *index.Func, i int) *kind {
	k := index.Fixpoint(a.Index, "started in", result{fn, i}, kind{}, func() kind {
		k := a.ownGoroutine(fn, i)
		if k == nil {
			k = a.passedOn(fn, i)
		}
		if k == nil || !a.returnsFresh(fn, i) {
			return kind{}
		}
		k.result = i
		return *k
	})
	if k.What == "" {
		return nil
	}
	return &k
}

// returned lists the expressions, but for nil, that fn returns as its i'th result.
func (a *Analysis) returned(fn *index.Func, i int) (found []ast.Expr) {
	for stmt := range index.OwnIn[*ast.ReturnStmt](fn) {
		value := a.ReturnedAt(fn, stmt, i)
		if v := a.LocalOf(value); len(stmt.Results) == 0 && v != nil {
			reaching, _ := a.Reaching(v, stmt)
			for _, each := range reaching {
				if each.Value != nil {
					found = append(found, each.Value)
				}
			}
		} else if value != nil && !a.IsNil(value) {
			found = append(found, value)
		}
	}
	return found
}

// ownGoroutine recognises a constructor that starts a goroutine which the Stop of its value ends.
func (a *Analysis) ownGoroutine(fn *index.Func, i int) *kind {
	for _, value := range a.returned(fn, i) {
		for _, stopper := range a.stoppersOf(value) {
			s := a.newService(stopper, values.Value{Expr: value}, fn)
			if s.addGoroutines(fn.Body); !s.isHeeded() {
				continue
			}
			uses := a.usesOfMade(fn, value)
			if a.hasAnotherOwner(fn, uses, s) {
				return nil
			}
			k := a.serviceKind(stopper)
			k.shared = a.registration(uses, a.TypeOf(value))
			return k
		}
	}
	return nil
}

// launchedBy says what a call starts that the Stop of the new value x ends, or returns nil.
func (a *Analysis) launchedBy(call *ast.CallExpr, x ast.Expr) *kind {
	definition, _ := a.Definition(a.PathOf(x).Root)
	// A constructor that starts something is the start.
	if made, ok := ast.Unparen(definition.Value).(*ast.CallExpr); !a.IsNew(definition.Value) ||
		ok && a.startedBy(made) != nil {
		return nil
	}
	for _, stopper := range a.stoppersOf(x) {
		s := a.newService(stopper, values.Value{Expr: x}, a.FuncOf(call))
		if s.addGoroutines(call); s.isHeeded() && s.Owns(values.Value{Expr: x}).Holds() {
			return a.serviceKind(stopper)
		}
	}
	return nil
}

func (a *Analysis) serviceKind(stopper *index.Func) *kind {
	k := &kind{Runner: library.Runner{
		What: library.Goroutine, Cancellable: true,
	}, stopper: stopper, cancels: stopper == nil, busy: true}
	if stopper != nil && stopper.Decl != nil {
		recv := stopper.Sig.Recv()
		if k.Stop = stopper.Obj.Name(); library.IsWatcher(recv.Type()) {
			k.What = library.Watch
		} else if library.IsWorkQueue(recv.Type()) {
			k.What = library.WorkQueue
		}
	}
	return k
}

// stoppersOf lists the functions that may stop the value of e: its methods that are
// so named, or the literal that it is. For a context's cancel function it lists nil.
func (a *Analysis) stoppersOf(e ast.Expr) (stoppers []*index.Func) {
	if definition, ok := a.Definition(a.LocalOf(e)); ok && library.IsCancelFunc(a.TypeOf(e)) {
		e = definition.Value
	}
	if call, ok := e.(*ast.CallExpr); ok && library.PackageOf(a.Callee(call)) == "context" {
		return []*index.Func{nil}
	}
	if literal, ok := a.Resolve(e).(*ast.FuncLit); ok && a.FuncAt(literal) != nil {
		return []*index.Func{a.FuncAt(literal)}
	}
	t := a.TypeOf(e)
	if types.IsInterface(t) {
		t = a.TypeOf(a.Resolve(e))
	}
	if results, several := t.(*types.Tuple); several && results.Len() > 0 {
		t = results.At(0).Type()
	}
	for _, name := range library.StopMethods {
		if method := index.Method(t, name); method != nil && a.Source(method.Origin()) != nil {
			stoppers = append(stoppers, a.Source(method.Origin()))
		}
	}
	return stoppers
}

// passedOn recognises a function that returns what a call in it has started, or a value that holds it.
// Of several it takes the least nested, which also ends the search in a recursive function.
func (a *Analysis) passedOn(fn *index.Func, i int) (found *kind) {
	for call := range index.OwnIn[*ast.CallExpr](fn) {
		if k := a.passesOn(fn, i, call); k != nil && (found == nil || k.steps.Len() < found.steps.Len()) {
			found = k
		}
	}
	return found
}

func (a *Analysis) passesOn(fn *index.Func, i int, call *ast.CallExpr) *kind {
	inner := a.startedBy(call)
	if inner == nil {
		return nil
	}
	uses := a.place(fn, a.UsesOf(call, values.Query{Result: inner.result, Steps: inner.steps, Also: a.GivesChannel}))
	returns := slices.IndexFunc(uses, func(u Use) bool {
		return u.Kind == values.Returned && u.Result == i && u.Frame == nil && !a.isChannelUse(u) &&
			(!u.Steps.Has(index.Inside) || isStopFunc(fn.Sig.Results().At(i).Type()))
	})
	if returns < 0 || a.hasAnotherOwner(fn, uses, nil) {
		return nil
	}
	k := *inner
	k.Cancellable = k.Cancellable &&
		slices.ContainsFunc(a.signalsOf(call), func(e ast.Expr) bool { return !a.IsBackground(a.Resolve(e)) })
	k.NeedsReader = k.NeedsReader && !slices.ContainsFunc(uses, isReadByGoroutine)
	if k.What != library.WorkQueue {
		k.shared = cmp.Or(k.shared, a.registration(uses, nil))
	}
	if uses[returns].Steps == inner.steps {
		k.ambiguous = k.ambiguous || slices.ContainsFunc(a.returned(fn, i), func(e ast.Expr) bool {
			return a.IsNew(e) && !a.IsNew(call)
		})
		if j := slices.IndexFunc(uses, func(u Use) bool { return u.Kind == values.Spawned }); j >= 0 {
			k.shared = cmp.Or(k.shared, uses[j].Node)
		}
		return &k
	}
	k.steps, k.Stop, k.stopper, k.cancels = uses[returns].Steps, "", nil, false
	if a.findHoldersStop(&k, fn, i, uses); k.steps.Has(index.Inside) {
		return nil
	}
	return &k
}

// registration returns the use by which others get a closure over a value, or get a value of
// type t that they can send to.
func (a *Analysis) registration(uses []Use, t types.Type) ast.Node {
	hasChannel := false
	if t != nil {
		fields, ok := index.Deref(t).Underlying().(*types.Struct)
		hasChannel = ok && index.Some(fields.Fields(), func(f *types.Var) bool {
			return isChannel(f.Type()) && !IsFlagChannel(f.Type())
		})
	}
	for _, u := range uses {
		call, _ := u.Node.(*ast.CallExpr)
		lent := u.Kind == values.Lent && !a.IsReceiverOf(u.Use) && !library.CallsBack(a.Callee(call)) && !a.Spawns(call)
		if (lent || u.Kind == values.Stored || u.Kind == values.Sent) && (hasChannel || u.Steps.Has(index.Inside)) {
			return u.Site()
		}
	}
	return nil
}

// findHoldersStop looks for the method of fn's result that stops what it holds, given the uses of that in fn.
func (a *Analysis) findHoldersStop(k *kind, fn *index.Func, i int, uses []Use) {
	for _, value := range a.returned(fn, i) {
		for _, stopper := range a.stoppersOf(value) {
			if stopper == nil {
				continue
			}
			if stopper.Decl == nil {
				if slices.ContainsFunc(uses, func(u Use) bool {
					return a.callsStop(u.Use) && index.Contains(stopper.Node, u.Site())
				}) {
					k.stopper, k.steps = stopper, ""
					return
				}
			} else if slices.ContainsFunc(a.UsesOfVar(stopper.Sig.Recv(), values.Query{Steps: k.steps}), a.callsStop) {
				k.stopper, k.Stop = stopper, stopper.Obj.Name()
				return
			}
		}
	}
	k.NeedsReader = false // a holder that relies on cancellation is taken to read
}

// usesOfMade lists what fn does with the value that it returns as e.
func (a *Analysis) usesOfMade(fn *index.Func, e ast.Expr) []Use {
	if v := a.LocalOf(index.Unaddress(e)); v != nil {
		return a.place(fn, a.UsesOfVar(v, values.Query{}))
	}
	return a.UsesOfPart(fn, e)
}

// hasAnotherOwner reports whether the uses in fn arrange for someone besides its caller to stop a value. s may be nil.
func (a *Analysis) hasAnotherOwner(fn *index.Func, uses []Use, s *Service) bool {
	return slices.ContainsFunc(uses, func(u Use) bool {
		switch {
		case a.callsStop(u.Use) || s.isSignalledBy(u.Use, true):
			_, returned := a.Visited(u.At).(*ast.ReturnStmt)
			return u.Mode == control.InGoroutine || u.Mode == control.AsValue && !returned
		case u.Steps.Has(index.Inside) || a.isChannelUse(u):
			return false
		case u.Kind == values.Stored && u.Adds && u.Target != nil &&
			index.IsParameter(u.Target) && a.Owner(u.Target) == fn:
			return a.stopsItsMembers(u.Target.Type(), u.Steps)
		}
		return u.Kind == values.Stored || u.Kind == values.Sent
	})
}

// stopsItsMembers tells a pool, which stops the values that it holds at the end of the steps, from a list of subscribers.
func (a *Analysis) stopsItsMembers(t types.Type, steps index.Steps) bool {
	holder := index.Named(t)
	return holder == nil || index.Some(holder.Origin().Methods(), func(m *types.Func) bool {
		method := a.Source(m)
		return method != nil &&
			slices.ContainsFunc(a.UsesOfVar(method.Sig.Recv(), values.Query{Steps: steps}), func(u values.Use) bool {
				return a.callsStop(u) || u.Kind == values.Selected && a.isClosed(u.Node.(ast.Expr))
			})
	})
}

// returnsFresh reports whether each i'th result of fn is nil or made for the caller.
func (a *Analysis) returnsFresh(fn *index.Func, i int) bool {
	return index.Memo(a.Index, "returns fresh", result{fn, i}, func() bool {
		return !slices.ContainsFunc(a.returned(fn, i), func(value ast.Expr) bool {
			from := values.Value{Expr: value}
			if _, several := a.TypeOf(value).(*types.Tuple); several {
				from.Result = i
			}
			return slices.ContainsFunc(a.OriginsWithin(from, func(e values.Edge) bool {
				return e.Kind != values.Loaded && !isUnframedParameter(a.Index, e) && e.From.Steps == ""
			}), a.mayBeShared)
		})
	})
}

// mayBeShared reports whether a value from an origin may be something that others hold too.
func (a *Analysis) mayBeShared(origin values.Edge) bool {
	if call, ok := origin.From.Expr.(*ast.CallExpr); ok && origin.Kind == values.Foreign {
		_, starts := library.RunnerOf(a.Index, call)
		_, seemsTo := library.UnseenRunnerOf(a.Index, call)
		return !starts && !seemsTo && (a.Callee(call) == nil || a.Receiver(call) != nil)
	}
	return origin.Kind != values.Zero && origin.Kind != values.Made
}

// signalsOf lists the contexts and stop channels that a call is given, also as an option.
func (a *Analysis) signalsOf(call *ast.CallExpr) (signals []ast.Expr) {
	for _, arg := range call.Args {
		if index.IsContext(a.TypeOf(arg)) || index.IsSignalChannel(a.TypeOf(arg)) {
			signals = append(signals, arg)
		} else if option, ok := arg.(*ast.CallExpr); ok && a.Callee(option) != nil &&
			a.Callee(option).Name() == "WithContext" {
			signals = append(signals, a.signalsOf(option)...)
		}
	}
	return signals
}
