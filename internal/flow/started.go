package flow

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"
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
	stopper *Func
	// maker is the function that built the value, where they declare it.
	maker *Func
	// cancellable says that it ends with the context or stop channel that the call is given.
	cancellable bool
}

// IsNew reports whether e makes a value that nothing else refers to yet: a
// literal, new or make, or a call to a function that only returns such values.
func (g *Graph) IsNew(e ast.Expr) bool {
	switch e := Unaddress(g.Resolve(e)).(type) {
	case *ast.CompositeLit:
		return true
	case *ast.CallExpr:
		if name := g.CalleeName(e); name == "new" || name == "make" {
			return true
		}
		fn := g.Called(e)
		return fn != nil && Memo(g, "returns new", fn, func() bool {
			return !Some(Own[*ast.ReturnStmt](fn.Body), func(stmt *ast.ReturnStmt) bool {
				value := g.returnedAt(fn, stmt, 0)
				return value == nil || !g.IsNil(value) && !g.IsNew(value)
			})
		})
	}
	return false
}

// returnedAt returns the expression that gives a return's i'th result. It may be a call with several.
func (g *Graph) returnedAt(fn *Func, stmt *ast.ReturnStmt, i int) ast.Expr {
	switch {
	case i >= fn.Sig.Results().Len():
		return nil
	case len(stmt.Results) > 0:
		return stmt.Results[min(i, len(stmt.Results)-1)]
	}
	if named := g.Declaration(fn.Sig.Results().At(i)); named != nil {
		return named
	}
	return nil
}

// startedBy says what a call starts and hands to its caller alone, or returns nil.
func (g *Graph) startedBy(call *ast.CallExpr) *running {
	results := g.Results(call)
	if len(results) == 0 || g.Info(call).Types[call.Fun].IsType() || !g.mayRun(results[0], 0) {
		return nil
	}
	if r := g.startedByLibrary(call, results[0]); r != nil {
		return r
	}
	if g.Called(call) == nil && stopMethodOf(results[0]) == nil {
		return nil
	}
	// Behind an interface, one implementation that starts something will do, but none may share what it returns.
	if len(g.Targets(call)) == 0 {
		return g.startedUnseen(call, results)
	}
	var found *running
	for _, callee := range g.Targets(call) {
		r := g.startedIn(callee)
		if r == nil && !g.returnsNothingShared(callee) {
			return nil
		}
		if found == nil {
			found = r
		}
	}
	return found
}

// mayRun is a test on types alone, which spares loading most callees.
func (g *Graph) mayRun(t types.Type, depth int) bool {
	named := Named(t)
	switch {
	case named == nil || named.Obj().Pkg() == nil:
		return false
	case stopMethodOf(t) != nil:
		return true
	case types.IsInterface(named):
		return depth == 0
	}
	fields, ok := named.Underlying().(*types.Struct)
	return ok && depth < 2 && Some(fields.Fields(), func(field *types.Var) bool {
		if list, ok := field.Type().Underlying().(*types.Slice); ok {
			return g.mayRun(list.Elem(), depth+1)
		}
		return g.mayRun(field.Type(), depth+1)
	})
}

func stopMethodOf(t types.Type) *types.Func {
	for _, name := range stopNames {
		if method := Method(t, name); method != nil {
			return method
		}
	}
	return nil
}

func (g *Graph) startedByLibrary(call *ast.CallExpr, result types.Type) *running {
	fn := g.Callee(call)
	if fn == nil || g.Source(fn) != nil && !g.FileOf(g.Source(fn).Node).Generated {
		return nil
	}
	path, name := PackagePath(fn.Pkg()), fn.Name()
	switch {
	case IsWatcher(result) && strings.HasPrefix(name, "NewRetryWatcher"):
		// The plain constructor takes no context, and retries a cancelled one for ever.
		return &running{what: "retry watcher", route: started, stop: "Stop", cancellable: true}
	case IsWatcher(result) && strings.HasPrefix(name, "Watch") && fn.Signature().Recv() != nil:
		return &running{what: "watch", route: started, stop: "Stop", cancellable: true}
	case path == queuePackage && strings.HasPrefix(name, "New") && Method(result, "ShutDown") != nil:
		return &running{what: workQueue, route: started, stop: "ShutDown"}
	case strings.Contains(path, "fsnotify") && strings.HasSuffix(name, "Watcher") && Method(result, "Close") != nil:
		return &running{what: "file watcher", route: started, stop: "Close"}
	}
	return nil
}

// startedUnseen judges a function value, or a method with no implementation in sight, by its shape: a getter returns no error.
func (g *Graph) startedUnseen(call *ast.CallExpr, results []types.Type) *running {
	stop := stopMethodOf(results[0])
	wraps := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return IsWatcher(g.TypeOf(arg)) })
	if len(results) != 2 || !IsError(results[1]) || stop == nil || wraps {
		return nil
	}
	if obj := g.ObjectOf(call.Fun); IsWatcher(results[0]) || obj != nil && watchName.MatchString(obj.Name()) {
		return &running{what: "watch", route: started, stop: stop.Name(), cancellable: true}
	}
	return nil
}

var watchName = regexp.MustCompile(`^(?i:watch|subscribe)`)

// startedIn says what fn starts and returns as its first result, or returns nil.
func (g *Graph) startedIn(fn *Func) *running {
	return Memo(g, "starts", fn, func() *running {
		if r := g.ownGoroutine(fn); r != nil {
			return r
		}
		for call := range Own[*ast.CallExpr](fn.Body) {
			inner := g.startedBy(call)
			if inner == nil {
				continue
			}
			t := g.newTracker(fn)
			t.resulted(call, 0, flowing{route: inner.route})
			i := slices.IndexFunc(t.results, func(r result) bool { return r.index == 0 && strings.HasSuffix(string(r.route), string(started)) })
			if i < 0 || t.hasAnotherOwner() {
				continue
			}
			if !g.returnsNothingShared(fn) {
				break
			}
			return g.wrapped(fn, call, *inner, t.results[i].route)
		}
		return nil
	})
}

// wrapped describes what fn returns, given that it holds what an inner call started at the end of a route.
func (g *Graph) wrapped(fn *Func, call *ast.CallExpr, inner running, r route) *running {
	inner.cancellable = inner.cancellable && slices.ContainsFunc(g.endersOf(call), func(e ast.Expr) bool {
		return g.CallTo(g.Resolve(e), "context.Background", "context.TODO") == nil
	})
	if r == inner.route {
		return &inner
	}
	outer := &running{what: inner.what, route: r, maker: fn, cancellable: inner.cancellable}
	for stmt := range Own[*ast.ReturnStmt](fn.Body) {
		value := g.returnedAt(fn, stmt, 0)
		for _, name := range stopNames {
			if stopper := g.methodOf(g.Resolve(value), name); stopper != nil && outer.stop == "" && g.deedsOfMethod(stopper, r)&stopped != 0 {
				outer.stop, outer.stopper = name, stopper
			}
		}
	}
	return outer
}

// methodOf returns the declaration of a method of e's first value, or nil. e may be nil.
func (g *Graph) methodOf(e ast.Expr, name string) *Func {
	if e == nil {
		return nil
	}
	t := g.TypeOf(e)
	if tuple, ok := t.(*types.Tuple); ok && tuple.Len() > 0 {
		t = tuple.At(0).Type()
	}
	if method := Method(t, name); method != nil {
		return g.Source(method.Origin())
	}
	return nil
}

// deedsOfMethod says what a method does with the started value that its receiver holds.
func (g *Graph) deedsOfMethod(method *Func, r route) deed {
	recv := method.Sig.Recv()
	if rest, behindPointer := r.after(pointee); behindPointer && !isPointer(recv.Type()) {
		r = rest
	} else if !behindPointer && r != started && isPointer(recv.Type()) {
		r = r.behind(pointee)
	}
	return g.summarise(method, recv, r).deeds
}

// endersOf lists the contexts and stop channels among a call's arguments.
func (g *Graph) endersOf(call *ast.CallExpr) []ast.Expr {
	return slices.DeleteFunc(slices.Clone(call.Args), func(arg ast.Expr) bool {
		return !IsContext(g.TypeOf(arg)) && !IsSignalChannel(g.TypeOf(arg))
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
		owner := Named(s.target.Type())
		return !s.piles || !IsParameter(s.target) || owner == nil || Some(owner.Origin().Methods(), func(m *types.Func) bool {
			method := t.g.Source(m)
			return method != nil && t.g.deedsOfMethod(method, s.route)&ended != 0
		})
	})
}

// runsLater reports whether n, which lies in fn, may run after fn has returned.
func (g *Graph) runsLater(fn *Func, n ast.Node) bool {
	for parent := range g.Ancestors(n) {
		if parent == fn.Node {
			break
		}
		switch parent := parent.(type) {
		case *ast.GoStmt:
			return true
		case *ast.FuncLit:
			if passedTo, ok := g.Parent(parent).(*ast.CallExpr); ok && passedTo.Fun != parent {
				return true
			}
		}
	}
	return false
}

// returnsNothingShared reports whether each first result of fn is nil or made for the caller.
func (g *Graph) returnsNothingShared(fn *Func) bool {
	return Memo(g, "returns nothing shared", fn, func() bool {
		return !Some(Own[*ast.ReturnStmt](fn.Body), func(stmt *ast.ReturnStmt) bool {
			value := g.returnedAt(fn, stmt, 0)
			return value != nil && g.mayBeShared(value, 0)
		})
	})
}

// mayBeShared reports whether e may be something that others hold too, and not a value made for the occasion.
func (g *Graph) mayBeShared(e ast.Expr, depth int) bool {
	const maxDepth = 4
	if g.IsNil(e) || g.IsNew(e) {
		return false
	}
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok {
		isLibraryFunction := g.Callee(call) != nil && g.Called(call) == nil && g.Receiver(call) == nil
		return !isLibraryFunction && g.startedBy(call) == nil
	}
	v := g.LocalOf(Unaddress(e))
	return v == nil || IsParameter(v) || depth == maxDepth || slices.ContainsFunc(g.Assignments(v), func(a Assignment) bool {
		_, ranges := a.Node.(*ast.RangeStmt)
		return ranges || a.Value != nil && g.mayBeShared(a.Value, depth+1)
	})
}
