package flow

import (
	"go/ast"
	"go/types"
	"slices"
)

// ownGoroutine recognises a constructor that starts a goroutine which its value's Stop method ends.
func (g *Graph) ownGoroutine(fn *Func) *running {
	for stmt := range Own[*ast.ReturnStmt](fn.Body) {
		value := g.returnedAt(fn, stmt, 0)
		if value == nil || g.IsNil(value) || !g.IsNew(value) {
			continue
		}
		stopper := g.stopperOf(Unaddress(value))
		if stopper == nil {
			continue
		}
		t := g.newTracker(fn)
		if v := g.LocalOf(Unaddress(value)); v != nil {
			t.hold(v, fn.Type, flowing{route: started}, true)
		}
		spawns := t.deeds&spawned != 0 || g.hasGo(fn)
		if !spawns || !g.heeds(fn, stopper) {
			continue
		}
		if t.hasAnotherOwner() || !g.returnsNothingShared(fn) {
			return nil
		}
		return &running{what: kindOf(stopper.Sig.Recv().Type()), route: started, stop: stopper.Obj.Name(), stopper: stopper, maker: fn, cancellable: true}
	}
	return nil
}

// kindOf names what a project's own value runs.
func kindOf(t types.Type) string {
	switch {
	case IsWatcher(t):
		return "watch"
	case Method(t, "ShutDown") != nil && Method(t, "Get") != nil && Method(t, "Done") != nil:
		return workQueue
	}
	return "goroutine"
}

// launchedBy recognises x.Start() and go x.Run(), where x is a new value whose Stop method ends what they start.
func (g *Graph) launchedBy(call *ast.CallExpr) *running {
	x := g.LocalOf(g.Receiver(call))
	definition, ok := g.Definition(x)
	if !ok || stopMethodOf(x.Type()) == nil || slices.Contains(stopNames, g.Callee(call).Name()) || g.HowRun(call) == Deferred {
		return nil
	}
	stopper, method := g.stopperOf(g.Receiver(call)), g.Called(call)
	if stopper == nil || method == nil || g.FuncOf(definition.Node) != g.FuncOf(call) || !g.IsNew(definition.Value) {
		return nil
	}
	deeds := g.deedsOfMethod(method, started)
	spawns := deeds&spawned != 0 || g.HowRun(call) == InGoroutine || g.hasGo(method)
	if !spawns || deeds&stopped != 0 || !g.heeds(method, stopper) {
		return nil
	}
	r := &running{what: "goroutine", route: started, stop: stopper.Obj.Name(), stopper: stopper, cancellable: true}
	if made, ok := ast.Unparen(definition.Value).(*ast.CallExpr); ok {
		if g.startedBy(made) != nil {
			return nil // the constructor is the start
		}
		r.maker = g.Called(made)
	}
	return r
}

// hasGo reports whether fn's own body starts a goroutine.
func (g *Graph) hasGo(fn *Func) bool {
	return Some(Own[*ast.CallExpr](fn.Body), func(call *ast.CallExpr) bool { return g.HowRun(call) == InGoroutine || g.Spawns(call) })
}

// stopperOf returns the method of e that signals a goroutine to end, or nil.
func (g *Graph) stopperOf(e ast.Expr) *Func {
	for _, name := range stopNames {
		if method := g.methodOf(g.Resolve(e), name); method != nil && g.deedsOfMethod(method, started)&ended != 0 {
			return method
		}
	}
	return nil
}

// heeds reports whether the code that starter runs depends on something that stopper signals.
func (g *Graph) heeds(starter, stopper *Func) bool {
	assigned, used := g.fieldsIn(starter.Node)
	for _, fn := range g.near(stopper) {
		for field := range All[*ast.SelectorExpr](fn.Body) {
			v := g.VarOf(field)
			if v == nil || !v.IsField() || !g.signals(field) {
				continue
			}
			_, cancels := v.Type().Underlying().(*types.Signature)
			local := g.LocalOf(assigned[v])
			if used[v] || cancels || local != nil && len(g.Uses(local)) > 1 {
				return true
			}
		}
	}
	return false
}

// near returns fn and the functions of its package that it refers to, to a small depth.
func (g *Graph) near(fn *Func) []*Func {
	const most = 32
	return Memo(g, "near", fn, func() []*Func {
		found := []*Func{fn}
		for i := 0; i < len(found) && len(found) < most; i++ {
			for id := range All[*ast.Ident](found[i].Body) {
				obj, ok := g.ObjectOf(id).(*types.Func)
				if !ok || obj.Pkg() != g.FileOf(fn.Node).Pkg.Types {
					continue
				}
				if callee := g.Source(obj); callee != nil && !slices.Contains(found, callee) {
					found = append(found, callee)
				}
			}
		}
		return found
	})
}

// fieldsIn says which fields are given a value, and which are otherwise used, under n.
// For a function, that includes those near it.
func (g *Graph) fieldsIn(n ast.Node) (assigned map[*types.Var]ast.Expr, used map[*types.Var]bool) {
	assigned, used = map[*types.Var]ast.Expr{}, map[*types.Var]bool{}
	nodes := []ast.Node{n}
	if fn := g.FuncAt(n); fn != nil {
		for _, other := range g.near(fn)[1:] {
			nodes = append(nodes, other.Node)
		}
	}
	for _, node := range nodes {
		for literal := range All[*ast.CompositeLit](node) {
			fields, ok := deref(g.TypeOf(literal)).Underlying().(*types.Struct)
			for i, value := range literal.Elts {
				if _, keyed := value.(*ast.KeyValueExpr); ok && !keyed && i < fields.NumFields() {
					assigned[fields.Field(i).Origin()] = value
				}
			}
		}
		for id := range All[*ast.Ident](node) {
			field := g.VarOf(id)
			if field == nil || !field.IsField() {
				continue
			}
			if a, assigns := g.AssignmentAt(id); assigns && a.Value != nil {
				assigned[field] = a.Value
			} else {
				used[field] = true
			}
		}
	}
	return assigned, used
}
