package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// call evaluates a call, and returns the shape of a result and which one that is.
func (e *startMove) call(call *ast.CallExpr) (s *shape, result int) {
	switch callee := e.a.Info(call).Types[call.Fun]; {
	case call == e.seed.at:
		if e.walked[call] = true; e.seed.into != nil {
			e.assign(e.seed.into, e.seed.shape)
			return nil, 0
		}
		return e.seed.shape, e.seed.result
	case callee.IsType() && len(call.Args) == 1:
		return e.value(call.Args[0]), 0
	case callee.IsBuiltin():
		return e.builtin(call), 0
	}
	function := e.callee(call)
	args := e.arguments(call)
	if function == nil {
		if !slices.ContainsFunc(args, func(s *shape) bool { return s != nil }) {
			return nil, 0
		}
		if function = e.target(call); function == nil {
			e.lend(call, args)
			return nil, 0
		}
	}
	e.walked[call] = true
	return e.apply(call, function, args)
}

// callee evaluates the function of a call, and returns it if it has the object in its receiver or has captured it.
func (e *startMove) callee(call *ast.CallExpr) *shape {
	switch fun := ast.Unparen(call.Fun).(type) {
	case *ast.FuncLit:
		if e.a.FuncAt(fun) != nil && e.mentionsHolder(fun, e.now.holders) {
			return e.intern(shape{fn: e.a.FuncAt(fun), captured: e.now.holders})
		}
		return nil
	case *ast.SelectorExpr:
		if e.a.Receiver(call) == nil {
			break
		}
		method, receiver := e.value(fun.X).method(fun.Sel.Name)
		if body := e.a.Source(method); body != nil {
			return e.intern(shape{fn: body, inner: receiver, reference: fun})
		}
		if e.lose(fun, receiver); e.shapeAt(fun.X) == e.object {
			e.uses(fun)
		}
		return nil
	}
	if function := e.value(call.Fun); function != nil && function.fn != nil {
		return function
	}
	return nil
}

func (e *startMove) arguments(call *ast.CallExpr) []*shape {
	n := len(call.Args)
	if n == 1 {
		if results, spread := e.a.TypeOf(call.Args[0]).(*types.Tuple); spread {
			n = max(results.Len(), 1)
		}
	}
	return e.values(call.Args, n)
}

// target returns the one function of the main modules that a call runs, or nil.
func (e *startMove) target(call *ast.CallExpr) *shape {
	if library.Logs(e.a.Index, call) || e.a.isLibraryCall(call) {
		return nil
	}
	selector, _ := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	if selector != nil && e.a.Selection(selector) != nil && e.a.Selection(selector).Kind() == types.MethodExpr {
		return nil
	}
	if targets, known := e.a.Targets(call); known.Holds() && len(targets) == 1 {
		return e.intern(shape{fn: targets[0]})
	}
	return nil
}

// apply runs a function with arguments. call may be nil, for one that a library makes.
func (e *startMove) apply(call *ast.CallExpr, function *shape, args []*shape) (s *shape, result int) {
	fn := function.fn
	if fn == e.Run && function.inner == e.object {
		e.run(function.reference)
		return nil, 0
	}
	entry := progress{stage: e.now.stage, dry: e.now.dry, holders: e.bind(call, function, args)}
	out := e.invoke(fn, entry)
	if e.now.stage = out.stage; out.stage == entry.stage && function.inner == e.object {
		e.uses(function.reference)
	}
	if out.mayGiveUp && (call == nil || !e.givesUpWith(call)) {
		e.note(&e.fallible, fn.Type)
		if !e.a.FileOf(fn.Node).Test && call != nil && e.a.HowRun(call) == control.AtOnce {
			e.refuse(index.Refuted(call, "%s can fail without having called %s, and its caller goes on",
				e.a.CalleeText(call), e.name))
		}
	}
	if out.into == nil || out.shape == nil {
		return out.shape, out.result
	}
	var into ast.Expr
	if call != nil {
		into, _ = e.a.Passed(call, fn, out.into)
	}
	if into == nil || index.Named(e.a.TypeOf(into)) == nil ||
		index.Named(e.a.TypeOf(into)).Origin() != out.shape.named && !types.IsInterface(e.a.TypeOf(into)) {
		return e.lose(fn.Type, out.shape), 0
	}
	e.assign(into, out.shape)
	return nil, 0
}

// bind returns the holders with which a function is entered.
func (e *startMove) bind(call *ast.CallExpr, function *shape, args []*shape) holders {
	sig, bound := function.fn.Sig, function.captured
	add := func(v *types.Var, s *shape) {
		with, fits := bound.with(v, s)
		if !fits || bound.of(v) != nil {
			e.refuse(index.Undecided(function.fn.Type, "%s may be called more than once", e.name))
		}
		bound = with
	}
	if function.inner != nil {
		add(sig.Recv(), function.inner)
	}
	for i, s := range args {
		switch last := sig.Params().Len() - 1; {
		case s == nil:
		case sig.Variadic() && i >= last && !call.Ellipsis.IsValid():
			add(sig.Params().At(last), e.wrap(call, sig.Params().At(last).Type(), index.Element, s))
		case i <= last:
			add(sig.Params().At(i), s)
		default:
			e.lose(call, s)
		}
	}
	return bound
}

// givesUpWith reports whether the caller gives up too when a call fails, or could not have gone on without Run's
// return anyway.
func (e *startMove) givesUpWith(call *ast.CallExpr) bool {
	if e.a.HowRun(call) != control.AtOnce {
		return false
	}
	if _, returns := e.a.Parent(call).(*ast.ReturnStmt); returns || e.now.stage == afterRun {
		return true
	}
	if e.a.ErrorOf(call) == nil {
		return false
	}
	givesUp := true
	control.Simulate(e.a.Control, call, e.a.Failing(call), func(m control.Move, s control.Scenario) bool {
		givesUp = givesUp && !e.a.MoveMayWaitForEnd(m) && (m.Node == nil || !e.mentionsHolder(m.Node, e.now.holders)) &&
			(m.Return() == nil || e.a.Fails(m.Return(), s) == index.Yes || e.a.GivesUp(m.Return()))
		return givesUp
	})
	return givesUp
}

// run makes the call of Run.
func (e *startMove) run(reference ast.Node) {
	switch e.runs[reference] = true; {
	case e.now.stage == beforeGo:
		e.refuse(index.Refuted(reference, "%s is called before the goroutine starts", e.name))
	case e.now.stage > beforeRun && !e.a.FileOf(reference).Test:
		e.refuse(index.Refuted(reference, "%s can be called several times over on one object", e.name))
	}
	e.now.stage = afterRun
}

// register hands a function to a library that will run it once, later.
func (e *startMove) register(at ast.Node, function *shape) {
	before := e.now.stage
	e.concurrently(at, func() { e.apply(nil, function, nil) })
	if before == beforeRun && e.now.stage > beforeRun {
		e.now.stage = withManager
	}
}

func (e *startMove) builtin(call *ast.CallExpr) (s *shape) {
	args, name := e.arguments(call), e.a.CalleeName(call)
	for i, arg := range args {
		switch {
		case arg == nil, name == "len", name == "cap":
			continue
		case name != "append":
			e.lose(call, arg)
			continue
		case i > 0 && !call.Ellipsis.IsValid():
			arg = e.wrap(call, e.a.TypeOf(call), index.Element, arg)
		}
		if s != nil {
			e.refuse(index.Undecided(call, "%s may be called more than once", e.name))
		}
		s = arg
	}
	return s
}

// lend gives the object to a call whose body cannot be seen.
func (e *startMove) lend(call *ast.CallExpr, args []*shape) {
	fn := e.a.Callee(call)
	for i, s := range args {
		switch manager := library.ManagerOf(fn); {
		case s == nil, library.Logs(e.a.Index, call):
		case s.fn != nil && e.a.Spawns(call):
			e.walked[call] = true
			e.concurrently(call, func() { e.apply(nil, s, nil) })
		case s.fn != nil && manager != library.NoManager && i == 0:
			e.walked[call] = true
			if e.register(call, s); manager == library.StartsRunnable {
				e.note(&e.leaderOnly, call)
			}
		case manager == library.StartsRunnable:
			e.walked[call] = true
			e.addRunnable(call, s)
		case s.fn != nil && e.a.FileOf(call).Test:
			e.apply(nil, s, nil) // a subtest
		case s.canRun() || e.mayRunThrough(call, i):
			e.refuse(index.Undecided(call, "it cannot be seen when, or how often, %s calls %s",
				e.a.CalleeText(call), e.name))
		case !e.a.isLibraryCall(call):
			e.lose(call, s)
		default:
			e.note(&e.matters, call)
		}
	}
}

// mayRunThrough reports whether a call takes its i'th argument as an interface that has one of the methods by which
// objects are run.
func (e *startMove) mayRunThrough(call *ast.CallExpr, i int) bool {
	sig, ok := e.a.TypeOf(call.Fun).Underlying().(*types.Signature)
	if !ok || sig.Params().Len() == 0 {
		return true
	}
	t := sig.Params().At(min(i, sig.Params().Len()-1)).Type()
	if slice, ok := t.Underlying().(*types.Slice); ok {
		t = slice.Elem()
	}
	return slices.ContainsFunc(library.RunMethods, func(name string) bool { return index.Method(t, name) != nil })
}

// addRunnable hands a value to controller-runtime's manager.
func (e *startMove) addRunnable(call *ast.CallExpr, runnable *shape) {
	start, receiver := runnable.method("Start")
	if e.a.Source(start) == nil {
		e.lose(call, runnable)
		return
	}
	e.register(call, e.intern(shape{fn: e.a.Source(start), inner: receiver, reference: call}))
	var need *index.Func
	if method := index.Method(runnable.named, "NeedLeaderElection"); method != nil {
		need = e.a.Source(method.Origin())
	}
	if need == nil || index.Some(index.OwnIn[*ast.ReturnStmt](need), func(stmt *ast.ReturnStmt) bool {
		return len(stmt.Results) != 1 || e.a.IsSet(stmt.Results[0], control.Scenario{}) != index.No
	}) {
		e.note(&e.leaderOnly, call)
	}
}
