package refactor

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	edit "github.com/fixlife/fixlife/internal/ast"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// AddContextParameter gives fn a leading context that can be named at each of the points, and
// returns its name. A local "ctx := context.Background()" gives way to it where that is safe.
func (a *Analysis) AddContextParameter(fix *edit.Change, fn *index.Func, points []ast.Node) string {
	name := "ctx"
	var retired []ast.Stmt
	for id := range index.All[*ast.Ident](fn.Node) {
		obj := a.ObjectOf(id)
		if id.Name != "ctx" || obj != nil && obj.Parent() == nil {
			continue
		}
		v, _ := obj.(*types.Var)
		inPoint := slices.ContainsFunc(points, func(point ast.Node) bool { return index.Contains(point, id) })
		switch definition := a.BackgroundDefinition(v); {
		case definition != nil && !index.Contains(fn.Node, definition) && inPoint:
		case definition != nil && index.Contains(fn.Node, definition) && a.collides(fn, v, points):
			if !inPoint && id.Pos() != v.Pos() && !a.takesAnyContext(id, definition) {
				fix.Refuse(fmt.Sprintf("other work (%s) shares the background context here, and may be meant to outlast a caller's; add the parameter by hand", a.Where(id)))
			}
			retired = append(retired, definition)
		case a.isDerivedAt(v, points):
		case obj == nil || !index.DeclaredIn(obj, fn.Node) || a.collides(fn, obj, points):
			name = ""
		}
	}
	if name == "" {
		name, retired = fix.Fresh(fn.Node, "parentCtx"), nil
	}
	for _, definition := range retired {
		fix.Remove(definition)
	}
	for _, field := range fn.Type.Params.List {
		if len(field.Names) == 0 {
			fix.Replace(field, "_ "+fix.Move(field.Type))
		}
	}
	fix.Prepend(fn.Type.Params, name+" "+fix.Qualify(fn.Node.Pos(), "context", "Context"))
	return name
}

// isDerivedAt matches "ctx, cancel := context.WithTimeout(point, d)", which can stay as it is beside a parameter ctx,
// provided that it hides that from no other point. v may be nil.
func (a *Analysis) isDerivedAt(v *types.Var, points []ast.Node) bool {
	if v == nil || !index.IsLocal(v) || index.IsParameter(v) || !index.IsContext(v.Type()) || len(a.Assignments(v)) == 0 {
		return false
	}
	definition, ok := a.Assignments(v)[0].Node.(*ast.AssignStmt)
	return ok && slices.ContainsFunc(points, func(point ast.Node) bool { return index.Contains(definition, point) }) &&
		slices.ContainsFunc(definition.Lhs, func(target ast.Expr) bool {
			other := a.LocalOf(target)
			return other != nil && other != v && !index.IsBlank(target) && a.Declaration(other) == target
		}) &&
		!slices.ContainsFunc(points, func(point ast.Node) bool {
			return edit.Lookup(a.FileOf(point), point.Pos(), v.Name()) == v
		})
}

// collides reports whether obj, declared in fn, would clash with a parameter of its name or hide it at a point.
func (a *Analysis) collides(fn *index.Func, obj types.Object, points []ast.Node) bool {
	return obj.Parent() == a.Info(fn.Node).Scopes[fn.Type] ||
		slices.ContainsFunc(points, func(point ast.Node) bool {
			return edit.Lookup(a.FileOf(point), point.Pos(), obj.Name()) == obj
		})
}

// takesAnyContext reports whether a use of a local context is one that a caller's serves as well:
// it gains a value, or goes into a library call that has returned before the function does.
func (a *Analysis) takesAnyContext(use *ast.Ident, definition ast.Stmt) bool {
	if each, assigned := a.AssignmentAt(use); assigned {
		return a.LocalOf(a.Decorated(each.Value)) == a.LocalOf(use)
	}
	call, passed := a.Parent(use).(*ast.CallExpr)
	if !passed {
		return false
	}
	if a.Decorated(call) != nil {
		return a.LocalOf(a.AssignedTo(call, 0)) == a.LocalOf(use)
	}
	results := a.Results(call)
	return a.FuncOf(call) == a.FuncOf(definition) && a.HowRun(call) == control.AtOnce && a.Callee(call) != nil &&
		a.Declaration(a.Callee(call)) == nil &&
		len(results) > 0 && index.IsError(results[len(results)-1])
}
