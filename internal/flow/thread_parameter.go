package flow

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	edit "github.com/fixlife/fixlife/internal/ast"
)

// AddContextParameter gives fn a leading context that can be named at each of the points, and
// returns its name. A local "ctx := context.Background()" gives way to it where that is safe.
func (g *Graph) AddContextParameter(fix *edit.Change, fn *Func, points []ast.Node) string {
	name := "ctx"
	var retired []ast.Stmt
	for id := range All[*ast.Ident](fn.Node) {
		obj := g.ObjectOf(id)
		if id.Name != "ctx" || obj != nil && obj.Parent() == nil {
			continue
		}
		v, _ := obj.(*types.Var)
		inPoint := slices.ContainsFunc(points, func(point ast.Node) bool { return Contains(point, id) })
		switch definition := g.BackgroundDefinition(v); {
		case definition != nil && !Contains(fn.Node, definition) && inPoint:
		case definition != nil && Contains(fn.Node, definition) && g.collides(fn, v, points):
			if !inPoint && id.Pos() != v.Pos() && !g.takesAnyContext(id, definition) {
				fix.Refuse(fmt.Sprintf("other work (%s) shares the background context here, and may be meant to outlast a caller's; add the parameter by hand", g.Where(id)))
			}
			retired = append(retired, definition)
		case obj == nil || !DeclaredIn(obj, fn.Node) || g.collides(fn, obj, points):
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

// collides reports whether obj, declared in fn, would clash with a parameter of its name or hide it at a point.
func (g *Graph) collides(fn *Func, obj types.Object, points []ast.Node) bool {
	return obj.Parent() == g.Info(fn.Node).Scopes[fn.Type] ||
		slices.ContainsFunc(points, func(point ast.Node) bool { return edit.Lookup(g.FileOf(point), point.Pos(), obj.Name()) == obj })
}

// takesAnyContext reports whether a use of a local context is one that a caller's serves as well:
// it gains a value, or goes into a library call that has returned before the function does.
func (g *Graph) takesAnyContext(use *ast.Ident, definition ast.Stmt) bool {
	if a, assigned := g.AssignmentAt(use); assigned {
		return g.LocalOf(g.Decorated(a.Value)) == g.LocalOf(use)
	}
	call, passed := g.Parent(use).(*ast.CallExpr)
	if !passed {
		return false
	}
	if g.Decorated(call) != nil {
		return g.LocalOf(g.AssignedTo(call, 0)) == g.LocalOf(use)
	}
	results := g.Results(call)
	return g.FuncOf(call) == g.FuncOf(definition) && g.HowRun(call) == AtOnce && g.Callee(call) != nil && g.Declaration(g.Callee(call)) == nil &&
		len(results) > 0 && IsError(results[len(results)-1])
}

// IsBackground reports whether e calls context.Background or context.TODO. e may be nil.
func (g *Graph) IsBackground(e ast.Expr) bool {
	return g.CallTo(e, "context.Background", "context.TODO") != nil
}

// BackgroundDefinition returns the statement "v := context.Background()" that declares the local v, or nil. v may be nil.
func (g *Graph) BackgroundDefinition(v *types.Var) ast.Stmt {
	if v == nil || !IsLocal(v) || IsParameter(v) || len(g.Assignments(v)) == 0 || !g.IsBackground(g.Assignments(v)[0].Value) {
		return nil
	}
	return g.SoleDefinition(v)
}

// SoleDefinition returns the statement that declares the local v and nothing else, or nil.
func (g *Graph) SoleDefinition(v *types.Var) ast.Stmt {
	id := g.Declaration(v)
	if id == nil {
		return nil
	}
	switch stmt := g.Statement(id).(type) {
	case *ast.AssignStmt:
		if stmt.Tok == token.DEFINE && len(stmt.Lhs) == 1 && stmt.Lhs[0] == id {
			return stmt
		}
	case *ast.DeclStmt:
		if spec, ok := g.Parent(id).(*ast.ValueSpec); ok && len(spec.Names) == 1 && len(stmt.Decl.(*ast.GenDecl).Specs) == 1 && g.Parent(spec) == stmt.Decl {
			return stmt
		}
	}
	return nil
}

// Decorated returns the context that the call e returns with a value or logger added, or nil. e may be nil.
func (g *Graph) Decorated(e ast.Expr) ast.Expr {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok || !IsContext(g.TypeOf(call)) || g.CalleeName(call) == "context.WithoutCancel" {
		return nil
	}
	// A helper of the module may attach a cancel of its own.
	if callee := g.Called(call); callee != nil && Some(All[*ast.CallExpr](callee.Body), func(inner *ast.CallExpr) bool {
		return slices.ContainsFunc(g.Results(inner), isCanceller) || g.CalleeName(inner) == "context.WithoutCancel"
	}) {
		return nil
	}
	return g.contextArgument(call)
}
