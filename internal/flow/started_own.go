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
		if !spawns || !g.heeds(fn.Node, stopper) {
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

// launchedBy recognises x.Start(), go x.Run() and any other goroutine that
// uses x, where x is a new value whose Stop method ends what they start.
func (g *Graph) launchedBy(call *ast.CallExpr) (*types.Var, *running) {
	if g.HowRun(call) == InGoroutine || g.Spawns(call) {
		for id := range All[*ast.Ident](call) {
			if r := g.launches(call, id, false); r != nil {
				return g.LocalOf(id), r
			}
		}
	} else if x := g.Receiver(call); g.HowRun(call) == AtOnce {
		return g.LocalOf(x), g.launches(call, x, true)
	}
	return nil, nil
}

func (g *Graph) launches(call *ast.CallExpr, x ast.Expr, mustSpawn bool) *running {
	v := g.LocalOf(x)
	if v == nil || stopMethodOf(v.Type()) == nil {
		return nil
	}
	definition, ok := g.Definition(v)
	if !ok || g.FuncOf(definition.Node) != g.FuncOf(call) || !g.IsNew(definition.Value) {
		return nil
	}
	stopper, method := g.stopperOf(x), g.Called(call)
	if stopper == nil || method == stopper || mustSpawn && method == nil {
		return nil
	}
	if method != nil && g.LocalOf(g.Receiver(call)) == v {
		deeds := g.deedsOfMethod(method, started)
		if deeds&stopped != 0 || mustSpawn && deeds&spawned == 0 && !g.hasGo(method) {
			return nil
		}
	}
	if !g.heeds(call, stopper) {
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
		if method := g.methodOf(g.Resolve(e), name); method != nil && g.deedsOfMethod(method, started)&(ended|raised) != 0 {
			return method
		}
	}
	return nil
}

// heeds reports whether the code that starter runs depends on something that stopper signals.
func (g *Graph) heeds(starter ast.Node, stopper *Func) bool {
	assigned, used := g.fieldsIn(starter)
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
			for _, callee := range g.referredToBy(found[i].Body) {
				if g.FileOf(callee.Node).Pkg == g.FileOf(fn.Node).Pkg && !slices.Contains(found, callee) {
					found = append(found, callee)
				}
			}
		}
		return found
	})
}

// referredToBy lists the functions of its own package that n names, and the methods of its stoppable locals.
func (g *Graph) referredToBy(n ast.Node) (found []*Func) {
	for id := range All[*ast.Ident](n) {
		obj, ok := g.Info(id).Uses[id].(*types.Func)
		if ok && (obj.Pkg() == g.FileOf(n).Pkg.Types || g.isMethodOfLocal(id)) && g.Source(obj.Origin()) != nil {
			found = append(found, g.Source(obj.Origin()))
		}
	}
	return found
}

func (g *Graph) isMethodOfLocal(name *ast.Ident) bool {
	selector, ok := g.Parent(name).(*ast.SelectorExpr)
	return ok && g.LocalOf(selector.X) != nil && stopMethodOf(g.TypeOf(selector.X)) != nil
}

// fieldsIn says which fields are given a value, and which are otherwise used, under n.
// That includes the functions that n refers to, and those near them.
func (g *Graph) fieldsIn(n ast.Node) (assigned map[*types.Var]ast.Expr, used map[*types.Var]bool) {
	assigned, used = map[*types.Var]ast.Expr{}, map[*types.Var]bool{}
	nodes := []ast.Node{n}
	for _, fn := range g.referredToBy(n) {
		for _, other := range g.near(fn) {
			if !slices.Contains(nodes, other.Node) {
				nodes = append(nodes, other.Node)
			}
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
