package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
)

// Unready returns a field that the leaked value's Stop method would wait on, or
// use while it is nil, because only later set-up provides for it; or nil.
func (g *Graph) Unready(leak *Leak) *ast.SelectorExpr {
	r := leak.running
	if r.stopper == nil {
		return nil
	}
	assigned, used := map[*types.Var]ast.Expr{}, map[*types.Var]bool{}
	include := func(n ast.Node, finished bool) {
		a, u := g.fieldsIn(n)
		if maps.Copy(used, u); finished {
			maps.Copy(assigned, a)
		}
	}
	if r.maker != nil {
		include(r.maker.Node, true)
	} else if definition, ok := g.Definition(leak.Local); ok {
		include(definition.Node, true)
	}
	include(leak.Start, g.HowRun(leak.Start) == AtOnce && !g.Spawns(leak.Start))
	for stmt := range Own[*ast.AssignStmt](g.FuncOf(leak.Start).Body) {
		if g.Dominates(stmt, leak.Start) {
			include(stmt, true)
		}
	}
	owner := Named(r.stopper.Sig.Recv().Type())
	for _, fn := range g.near(r.stopper) {
		if fn.Sig.Recv() == nil || Named(fn.Sig.Recv().Type()).Origin() != owner.Origin() {
			continue
		}
		for selector := range All[*ast.SelectorExpr](fn.Body) {
			field := g.VarOf(selector)
			if field == nil || g.VarOf(selector.X) != fn.Sig.Recv() {
				continue
			}
			if _, set := assigned[field]; g.blocksOn(selector) && !used[field] || !set && g.needsValue(selector) {
				return selector
			}
		}
	}
	return nil
}

// blocksOn reports whether a field is sent to or received from here, outside a select.
func (g *Graph) blocksOn(field *ast.SelectorExpr) bool {
	var operation ast.Node
	switch parent := g.Parent(field).(type) {
	case *ast.SendStmt:
		operation = parent
	case *ast.UnaryExpr:
		if parent.Op == token.ARROW {
			operation = g.Parent(parent)
		}
	}
	if operation == nil {
		return false
	}
	clause, selects := g.Parent(operation).(*ast.CommClause)
	return !selects || clause.Comm != operation
}

// needsValue reports whether a field is used here in a way that fails if it is nil, with no test for that.
func (g *Graph) needsValue(field *ast.SelectorExpr) bool {
	switch g.TypeOf(field).Underlying().(type) {
	case *types.Pointer, *types.Interface, *types.Signature, *types.Chan:
	default:
		return false
	}
	_, selected := g.Parent(field).(*ast.SelectorExpr)
	call, _ := g.Parent(field).(*ast.CallExpr)
	needed := selected || g.blocksOn(field) || call != nil && (call.Fun == field || g.CalleeName(call) == "close")
	guarded := func(n ast.Node) bool {
		return slices.ContainsFunc(g.Conditions(n), func(c Condition) bool {
			x, isNil := g.NilTest(c)
			return x != nil && !isNil && g.Same(x, field)
		})
	}
	return needed && !guarded(field)
}

// LockTakenByStop returns a call that locks a mutex which is still held at n, and which the leaked value's Stop method locks too; or nil.
func (g *Graph) LockTakenByStop(leak *Leak, n ast.Node) *ast.CallExpr {
	if leak.running.stopper == nil {
		return nil
	}
	for call := range Own[*ast.CallExpr](g.FuncOf(n).Body) {
		mutex := g.MutexOf(call, "Lock", "RLock")
		if mutex == nil || call.Pos() > n.Pos() || !g.locks(leak.running.stopper, mutex) {
			continue
		}
		unlocks := func(m Move) bool {
			stmt, _ := m.Node.(ast.Stmt)
			return CallStatement(stmt) != nil && g.MutexOf(CallStatement(stmt), "Unlock", "RUnlock") == mutex
		}
		if g.Reaches(call, func(m Move) bool { return m.Node == n }, unlocks) {
			return call
		}
	}
	return nil
}

func (g *Graph) locks(fn *Func, mutex *types.Var) bool {
	return slices.ContainsFunc(g.near(fn), func(callee *Func) bool {
		return Some(All[*ast.CallExpr](callee.Body), func(call *ast.CallExpr) bool { return g.MutexOf(call, "Lock", "RLock") == mutex })
	})
}

// MutexOf returns the variable or field, which may be embedded, on which call runs one of the named methods; or nil.
func (g *Graph) MutexOf(call *ast.CallExpr, methods ...string) *types.Var {
	x := g.MethodCall(call, methods...)
	if x == nil {
		return nil
	}
	mutex := g.VarOf(x)
	selection := g.Info(call).Selections[ast.Unparen(call.Fun).(*ast.SelectorExpr)]
	t := selection.Recv()
	for _, i := range selection.Index()[:len(selection.Index())-1] {
		mutex = deref(t).Underlying().(*types.Struct).Field(i)
		t = mutex.Type()
	}
	return mutex
}
