package resources

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// Unready returns a field that the leaked value's Stop method would wait on, or
// use while it is nil, because only later set-up provides for it; or nil.
func (a *Analysis) Unready(leak *Leak) *ast.SelectorExpr {
	r := leak.running
	if r.stopper == nil {
		return nil
	}
	assigned, used := map[*types.Var]ast.Expr{}, map[*types.Var]bool{}
	include := func(n ast.Node, finished bool) {
		each, u := a.fieldsIn(n)
		if maps.Copy(used, u); finished {
			maps.Copy(assigned, each)
		}
	}
	if r.maker != nil {
		include(r.maker.Node, true)
	} else if definition, ok := a.Definition(leak.Local); ok {
		include(definition.Node, true)
	}
	include(leak.Start, a.HowRun(leak.Start) == control.AtOnce && !a.Spawns(leak.Start))
	for stmt := range index.Own[*ast.AssignStmt](a.FuncOf(leak.Start).Body) {
		if a.Dominates(stmt, leak.Start) {
			include(stmt, true)
		}
	}
	owner := index.Named(r.stopper.Sig.Recv().Type())
	for _, fn := range a.near(r.stopper) {
		if fn.Sig.Recv() == nil || index.Named(fn.Sig.Recv().Type()).Origin() != owner.Origin() {
			continue
		}
		for selector := range index.All[*ast.SelectorExpr](fn.Body) {
			field := a.VarOf(selector)
			if field == nil || a.VarOf(selector.X) != fn.Sig.Recv() {
				continue
			}
			if _, set := assigned[field]; a.blocksOn(selector) && !used[field] || !set && a.needsValue(selector) {
				return selector
			}
		}
	}
	return nil
}

// blocksOn reports whether a field is sent to or received from here, outside a select.
func (a *Analysis) blocksOn(field *ast.SelectorExpr) bool {
	var operation ast.Node
	switch parent := a.Parent(field).(type) {
	case *ast.SendStmt:
		operation = parent
	case *ast.UnaryExpr:
		if parent.Op == token.ARROW {
			operation = a.Parent(parent)
		}
	}
	if operation == nil {
		return false
	}
	clause, selects := a.Parent(operation).(*ast.CommClause)
	return !selects || clause.Comm != operation
}

// needsValue reports whether a field is used here in a way that fails if it is nil, with no test for that.
func (a *Analysis) needsValue(field *ast.SelectorExpr) bool {
	switch a.TypeOf(field).Underlying().(type) {
	case *types.Pointer, *types.Interface, *types.Signature, *types.Chan:
	default:
		return false
	}
	_, selected := a.Parent(field).(*ast.SelectorExpr)
	call, _ := a.Parent(field).(*ast.CallExpr)
	needed := selected || a.blocksOn(field) || call != nil && (call.Fun == field || a.CalleeName(call) == "close")
	guarded := func(n ast.Node) bool {
		return slices.ContainsFunc(a.Guards(n), func(c control.Condition) bool {
			x, isNil := a.NilTest(c)
			return x != nil && !isNil && a.Same(x, field)
		})
	}
	return needed && !guarded(field)
}

// LockTakenByStop returns a call that locks a mutex which is still held at n, and which the leaked value's Stop method locks too; or nil.
func (a *Analysis) LockTakenByStop(leak *Leak, n ast.Node) *ast.CallExpr {
	if leak.running.stopper == nil {
		return nil
	}
	for call := range index.Own[*ast.CallExpr](a.FuncOf(n).Body) {
		mutex := a.MutexOf(call, "Lock", "RLock")
		if mutex == nil || call.Pos() > n.Pos() || !a.locks(leak.running.stopper, mutex) {
			continue
		}
		unlocks := func(m control.Move) bool {
			stmt, _ := m.Node.(ast.Stmt)
			return index.CallStatement(stmt) != nil && a.MutexOf(index.CallStatement(stmt), "Unlock", "RUnlock") == mutex
		}
		if a.Reaches(call, func(m control.Move) bool { return m.Node == n }, unlocks) {
			return call
		}
	}
	return nil
}

func (a *Analysis) locks(fn *index.Func, mutex *types.Var) bool {
	return slices.ContainsFunc(a.near(fn), func(callee *index.Func) bool {
		return index.Some(index.All[*ast.CallExpr](callee.Body), func(call *ast.CallExpr) bool { return a.MutexOf(call, "Lock", "RLock") == mutex })
	})
}

// MutexOf returns the variable or field, which may be embedded, on which call runs one of the named methods; or nil.
func (a *Analysis) MutexOf(call *ast.CallExpr, methods ...string) *types.Var {
	x := a.MethodCall(call, methods...)
	if x == nil {
		return nil
	}
	mutex := a.VarOf(x)
	selection := a.Info(call).Selections[ast.Unparen(call.Fun).(*ast.SelectorExpr)]
	t := selection.Recv()
	for _, i := range selection.Index()[:len(selection.Index())-1] {
		mutex = index.Deref(t).Underlying().(*types.Struct).Field(i)
		t = mutex.Type()
	}
	return mutex
}
