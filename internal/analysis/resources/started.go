package resources

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

const workQueue = "work queue"

// A running value is the first result of a call, and goes on until it is stopped.
type running struct {
	// what names it for people, as "watch".
	what string
	// route leads from the result to what runs.
	route route
	// stop names the result's method that ends it, or is "".
	stop string
	// stopper is that method, where the main modules declare it.
	stopper *index.Func
	// maker is the function that built the value, where they declare it.
	maker *index.Func
	// cancellable says that it ends with the context or stop channel that the call is given.
	cancellable bool
}

// startedBy says what a call starts and hands to its caller alone, or returns nil.
func (a *Analysis) startedBy(call *ast.CallExpr) *running {
	results := a.Results(call)
	if len(results) == 0 || a.Info(call).Types[call.Fun].IsType() || !a.mayRun(results[0], 0) {
		return nil
	}
	if r := a.startedByLibrary(call, results[0]); r != nil {
		return r
	}
	if a.Called(call) == nil && library.StopMethodOf(results[0]) == nil {
		return nil
	}
	// Behind an interface, one implementation that starts something will do, but none may share what it returns.
	if len(a.Callees(call)) == 0 {
		return a.startedUnseen(call, results)
	}
	var found *running
	for _, callee := range a.Callees(call) {
		r := a.startedIn(callee)
		if r == nil && !a.returnsNothingShared(callee) {
			return nil
		}
		if found == nil {
			found = r
		}
	}
	return found
}

// mayRun is a test on types alone, which spares loading most callees.
func (a *Analysis) mayRun(t types.Type, depth int) bool {
	named := index.Named(t)
	switch {
	case named == nil || named.Obj().Pkg() == nil:
		return false
	case library.StopMethodOf(t) != nil:
		return true
	case types.IsInterface(named):
		return depth == 0
	}
	fields, ok := named.Underlying().(*types.Struct)
	return ok && depth < 2 && index.Some(fields.Fields(), func(field *types.Var) bool {
		if list, ok := field.Type().Underlying().(*types.Slice); ok {
			return a.mayRun(list.Elem(), depth+1)
		}
		return a.mayRun(field.Type(), depth+1)
	})
}

func (a *Analysis) startedByLibrary(call *ast.CallExpr, result types.Type) *running {
	fn := a.Callee(call)
	if fn == nil || a.Source(fn) != nil && !a.FileOf(a.Source(fn).Node).Generated {
		return nil
	}
	path, name := index.PackagePath(fn.Pkg()), fn.Name()
	switch {
	case library.IsWatcher(result) && strings.HasPrefix(name, "NewRetryWatcher"):
		// The plain constructor takes no context, and retries a cancelled one for ever.
		return &running{what: "retry watcher", route: started, stop: "Stop", cancellable: true}
	case library.IsWatcher(result) && strings.HasPrefix(name, "Watch") && fn.Signature().Recv() != nil:
		return &running{what: "watch", route: started, stop: "Stop", cancellable: true}
	case path == library.QueuePackage && strings.HasPrefix(name, "New") && index.Method(result, "ShutDown") != nil:
		return &running{what: workQueue, route: started, stop: "ShutDown"}
	case strings.Contains(path, "fsnotify") && strings.HasSuffix(name, "Watcher") && index.Method(result, "Close") != nil:
		return &running{what: "file watcher", route: started, stop: "Close"}
	}
	return nil
}

// startedUnseen judges a function value, or a method with no implementation in sight, by its shape: a getter returns no error.
func (a *Analysis) startedUnseen(call *ast.CallExpr, results []types.Type) *running {
	stop := library.StopMethodOf(results[0])
	wraps := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return library.IsWatcher(a.TypeOf(arg)) })
	if len(results) != 2 || !index.IsError(results[1]) || stop == nil || wraps {
		return nil
	}
	if obj := a.ObjectOf(call.Fun); library.IsWatcher(results[0]) || obj != nil && watchName.MatchString(obj.Name()) {
		return &running{what: "watch", route: started, stop: stop.Name(), cancellable: true}
	}
	return nil
}

var watchName = regexp.MustCompile(`^(?i:watch|subscribe)`)

// startedIn says what fn starts and returns as its first result, or returns nil.
func (a *Analysis) startedIn(fn *index.Func) *running {
	return index.Memo(a.Index, "starts", fn, func() *running {
		if r := a.ownGoroutine(fn); r != nil {
			return r
		}
		for call := range index.Own[*ast.CallExpr](fn.Body) {
			inner := a.startedBy(call)
			if inner == nil {
				continue
			}
			t := a.newTracker(fn)
			t.resulted(call, 0, flowing{route: inner.route})
			i := slices.IndexFunc(t.results, func(r result) bool { return r.index == 0 && strings.HasSuffix(string(r.route), string(started)) })
			if i < 0 || t.hasAnotherOwner() {
				continue
			}
			if !a.returnsNothingShared(fn) {
				break
			}
			return a.wrapped(fn, call, *inner, t.results[i].route)
		}
		return nil
	})
}

// wrapped describes what fn returns, given that it holds what an inner call started at the end of a route.
func (a *Analysis) wrapped(fn *index.Func, call *ast.CallExpr, inner running, r route) *running {
	inner.cancellable = inner.cancellable && slices.ContainsFunc(a.endersOf(call), func(e ast.Expr) bool {
		return a.CallTo(a.Resolve(e), "context.Background", "context.TODO") == nil
	})
	if r == inner.route {
		return &inner
	}
	outer := &running{what: inner.what, route: r, maker: fn, cancellable: inner.cancellable}
	for stmt := range index.Own[*ast.ReturnStmt](fn.Body) {
		value := a.ReturnedAt(fn, stmt, 0)
		for _, name := range library.StopMethods {
			if stopper := a.methodOf(a.Resolve(value), name); stopper != nil && outer.stop == "" && a.deedsOfMethod(stopper, r)&stopped != 0 {
				outer.stop, outer.stopper = name, stopper
			}
		}
	}
	return outer
}

// methodOf returns the declaration of a method of e's first value, or nil. e may be nil.
func (a *Analysis) methodOf(e ast.Expr, name string) *index.Func {
	if e == nil {
		return nil
	}
	t := a.TypeOf(e)
	if tuple, ok := t.(*types.Tuple); ok && tuple.Len() > 0 {
		t = tuple.At(0).Type()
	}
	if method := index.Method(t, name); method != nil {
		return a.Source(method.Origin())
	}
	return nil
}

// deedsOfMethod says what a method does with the started value that its receiver holds.
func (a *Analysis) deedsOfMethod(method *index.Func, r route) deed {
	recv := method.Sig.Recv()
	if rest, behindPointer := r.after(pointee); behindPointer && !index.IsPointer(recv.Type()) {
		r = rest
	} else if !behindPointer && r != started && index.IsPointer(recv.Type()) {
		r = r.behind(pointee)
	}
	return a.summarise(method, recv, r).deeds
}

// endersOf lists the contexts and stop channels among a call's arguments.
func (a *Analysis) endersOf(call *ast.CallExpr) []ast.Expr {
	return slices.DeleteFunc(slices.Clone(call.Args), func(arg ast.Expr) bool {
		return !index.IsContext(a.TypeOf(arg)) && !index.IsSignalChannel(a.TypeOf(arg))
	})
}

// hasAnotherOwner reports whether the tracked function arranges for someone besides its caller to stop the value.
func (t *tracker) hasAnotherOwner() bool {
	stoppedLater := slices.ContainsFunc(t.events, func(e event) bool {
		return e.deed&stopped != 0 && t.g.runsLater(t.fn, e.node)
	})
	return stoppedLater || t.deeds&kept != 0 || slices.ContainsFunc(t.stores, func(s store) bool {
		if !strings.HasSuffix(string(s.route), string(started)) {
			return false
		}
		owner := index.Named(s.target.Type())
		return !s.piles || !index.IsParameter(s.target) || owner == nil || index.Some(owner.Origin().Methods(), func(m *types.Func) bool {
			method := t.g.Source(m)
			return method != nil && t.g.deedsOfMethod(method, s.route)&ended != 0
		})
	})
}

// runsLater reports whether n, which lies in fn, may run after fn has returned.
func (a *Analysis) runsLater(fn *index.Func, n ast.Node) bool {
	for parent := range a.Ancestors(n) {
		if parent == fn.Node {
			break
		}
		switch parent := parent.(type) {
		case *ast.GoStmt:
			return true
		case *ast.FuncLit:
			if passedTo, ok := a.Parent(parent).(*ast.CallExpr); ok && passedTo.Fun != parent {
				return true
			}
		}
	}
	return false
}

// returnsNothingShared reports whether each first result of fn is nil or made for the caller.
func (a *Analysis) returnsNothingShared(fn *index.Func) bool {
	return index.Memo(a.Index, "returns nothing shared", fn, func() bool {
		return !index.Some(index.Own[*ast.ReturnStmt](fn.Body), func(stmt *ast.ReturnStmt) bool {
			value := a.ReturnedAt(fn, stmt, 0)
			return value != nil && a.mayBeShared(value, 0)
		})
	})
}

// mayBeShared reports whether e may be something that others hold too, and not a value made for the occasion.
func (a *Analysis) mayBeShared(e ast.Expr, depth int) bool {
	const maxDepth = 4
	if a.IsNil(e) || a.IsNew(e) {
		return false
	}
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok {
		isLibraryFunction := a.Callee(call) != nil && a.Called(call) == nil && a.Receiver(call) == nil
		return !isLibraryFunction && a.startedBy(call) == nil
	}
	v := a.LocalOf(index.Unaddress(e))
	return v == nil || index.IsParameter(v) || depth == maxDepth || slices.ContainsFunc(a.Assignments(v), func(each index.Assignment) bool {
		_, ranges := each.Node.(*ast.RangeStmt)
		return ranges || each.Value != nil && a.mayBeShared(each.Value, depth+1)
	})
}
