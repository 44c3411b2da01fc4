package resources

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// ownGoroutine recognises a constructor that starts a goroutine which its value's Stop method ends.
func (a *Analysis) ownGoroutine(fn *index.Func) *running {
	for stmt := range index.Own[*ast.ReturnStmt](fn.Body) {
		value := a.ReturnedAt(fn, stmt, 0)
		if value == nil || a.IsNil(value) || !a.IsNew(value) {
			continue
		}
		stopper := a.stopperOf(index.Unaddress(value))
		if stopper == nil {
			continue
		}
		t := a.newTracker(fn)
		if v := a.LocalOf(index.Unaddress(value)); v != nil {
			t.hold(v, fn.Type, flowing{route: started}, true)
		}
		spawns := t.deeds&spawned != 0 || a.hasGo(fn)
		if !spawns || !a.heeds(fn.Node, stopper) {
			continue
		}
		if t.hasAnotherOwner() || !a.returnsNothingShared(fn) {
			return nil
		}
		return &running{what: kindOf(stopper.Sig.Recv().Type()), route: started, stop: stopper.Obj.Name(), stopper: stopper, maker: fn, cancellable: true}
	}
	return nil
}

// kindOf names what a project's own value runs.
func kindOf(t types.Type) string {
	switch {
	case library.IsWatcher(t):
		return "watch"
	case index.Method(t, "ShutDown") != nil && index.Method(t, "Get") != nil && index.Method(t, "Done") != nil:
		return workQueue
	}
	return "goroutine"
}

// launchedBy recognises x.Start(), go x.Run() and any other goroutine that
// uses x, where x is a new value whose Stop method ends what they start.
func (a *Analysis) launchedBy(call *ast.CallExpr) (*types.Var, *running) {
	if a.HowRun(call) == control.InGoroutine || a.Spawns(call) {
		for id := range index.All[*ast.Ident](call) {
			if r := a.launches(call, id, false); r != nil {
				return a.LocalOf(id), r
			}
		}
	} else if x := a.Receiver(call); a.HowRun(call) == control.AtOnce {
		return a.LocalOf(x), a.launches(call, x, true)
	}
	return nil, nil
}

func (a *Analysis) launches(call *ast.CallExpr, x ast.Expr, mustSpawn bool) *running {
	v := a.LocalOf(x)
	if v == nil || library.StopMethodOf(v.Type()) == nil {
		return nil
	}
	definition, ok := a.Definition(v)
	if !ok || a.FuncOf(definition.Node) != a.FuncOf(call) || !a.IsNew(definition.Value) {
		return nil
	}
	stopper, method := a.stopperOf(x), a.Called(call)
	if stopper == nil || method == stopper || mustSpawn && method == nil {
		return nil
	}
	if method != nil && a.LocalOf(a.Receiver(call)) == v {
		deeds := a.deedsOfMethod(method, started)
		if deeds&stopped != 0 || mustSpawn && deeds&spawned == 0 && !a.hasGo(method) {
			return nil
		}
	}
	if !a.heeds(call, stopper) {
		return nil
	}
	r := &running{what: "goroutine", route: started, stop: stopper.Obj.Name(), stopper: stopper, cancellable: true}
	if made, ok := ast.Unparen(definition.Value).(*ast.CallExpr); ok {
		if a.startedBy(made) != nil {
			return nil // the constructor is the start
		}
		r.maker = a.Called(made)
	}
	return r
}

// hasGo reports whether fn's own body starts a goroutine.
func (a *Analysis) hasGo(fn *index.Func) bool {
	return index.Some(index.Own[*ast.CallExpr](fn.Body), func(call *ast.CallExpr) bool { return a.HowRun(call) == control.InGoroutine || a.Spawns(call) })
}

// stopperOf returns the method of e that signals a goroutine to end, or nil.
func (a *Analysis) stopperOf(e ast.Expr) *index.Func {
	for _, name := range library.StopMethods {
		if method := a.methodOf(a.Resolve(e), name); method != nil && a.deedsOfMethod(method, started)&(ended|raised) != 0 {
			return method
		}
	}
	return nil
}

// heeds reports whether the code that starter runs depends on something that stopper signals.
func (a *Analysis) heeds(starter ast.Node, stopper *index.Func) bool {
	assigned, used := a.fieldsIn(starter)
	for _, fn := range a.near(stopper) {
		for field := range index.All[*ast.SelectorExpr](fn.Body) {
			v := a.VarOf(field)
			if v == nil || !v.IsField() || !a.signals(field) {
				continue
			}
			_, cancels := v.Type().Underlying().(*types.Signature)
			local := a.LocalOf(assigned[v])
			if used[v] || cancels || local != nil && len(a.Uses(local)) > 1 {
				return true
			}
		}
	}
	return false
}

// near returns fn and the functions of its package that it refers to, to a small depth.
func (a *Analysis) near(fn *index.Func) []*index.Func {
	const most = 32
	return index.Memo(a.Index, "near", fn, func() []*index.Func {
		found := []*index.Func{fn}
		for i := 0; i < len(found) && len(found) < most; i++ {
			for _, callee := range a.referredToBy(found[i].Body) {
				if a.FileOf(callee.Node).Pkg == a.FileOf(fn.Node).Pkg && !slices.Contains(found, callee) {
					found = append(found, callee)
				}
			}
		}
		return found
	})
}

// referredToBy lists the functions of its own package that n names, and the methods of its stoppable locals.
func (a *Analysis) referredToBy(n ast.Node) (found []*index.Func) {
	for id := range index.All[*ast.Ident](n) {
		obj, ok := a.Info(id).Uses[id].(*types.Func)
		if ok && (obj.Pkg() == a.FileOf(n).Pkg.Types || a.isMethodOfLocal(id)) && a.Source(obj.Origin()) != nil {
			found = append(found, a.Source(obj.Origin()))
		}
	}
	return found
}

func (a *Analysis) isMethodOfLocal(name *ast.Ident) bool {
	selector, ok := a.Parent(name).(*ast.SelectorExpr)
	return ok && a.LocalOf(selector.X) != nil && library.StopMethodOf(a.TypeOf(selector.X)) != nil
}

// fieldsIn says which fields are given a value, and which are otherwise used, under n.
// That includes the functions that n refers to, and those near them.
func (a *Analysis) fieldsIn(n ast.Node) (assigned map[*types.Var]ast.Expr, used map[*types.Var]bool) {
	assigned, used = map[*types.Var]ast.Expr{}, map[*types.Var]bool{}
	nodes := []ast.Node{n}
	for _, fn := range a.referredToBy(n) {
		for _, other := range a.near(fn) {
			if !slices.Contains(nodes, other.Node) {
				nodes = append(nodes, other.Node)
			}
		}
	}
	for _, node := range nodes {
		for literal := range index.All[*ast.CompositeLit](node) {
			fields, ok := index.Deref(a.TypeOf(literal)).Underlying().(*types.Struct)
			for i, value := range literal.Elts {
				if _, keyed := value.(*ast.KeyValueExpr); ok && !keyed && i < fields.NumFields() {
					assigned[fields.Field(i).Origin()] = value
				}
			}
		}
		for id := range index.All[*ast.Ident](node) {
			field := a.VarOf(id)
			if field == nil || !field.IsField() {
				continue
			}
			if each, assigns := a.AssignmentAt(id); assigns && each.Value != nil {
				assigned[field] = each.Value
			} else {
				used[field] = true
			}
		}
	}
	return assigned, used
}
