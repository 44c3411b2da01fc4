package values

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// selection lists the sources of x.f: every assignment to f, in whichever value, and what x held in f when it was made.
func (w *backtracker) selection(selector *ast.SelectorExpr, v Value) {
	switch selection := w.Selection(selector); {
	case selection == nil:
		w.name(selector.Sel, v)
	case selection.Kind() != types.FieldVal:
		w.origin(Made, v, selector)
	default:
		holder := Value{Expr: selector.X, Steps: index.StepsOf(w.FieldsOf(selector)...) + v.Steps, Frame: v.Frame}
		t, steps := w.TypeOf(selector.X), holder.Steps
		for range w.FieldsOf(selector) {
			t, steps = w.storesToField(t, steps, v)
		}
		w.part(holder, selector)
	}
}

// storesAlong lists the assignments to the fields among the steps of the value that a walk starts from.
func (w *backtracker) storesAlong(v Value) {
	for t, steps := w.TypeOf(v.Expr), v.Steps; steps != "" && t != nil; {
		t, steps = w.storesToField(t, steps, v)
	}
}

// storesToField lists the assignments to the field that the first step selects from type t.
// It returns the field's type and the other steps.
func (w *backtracker) storesToField(t types.Type, steps index.Steps, v Value) (types.Type, index.Steps) {
	first, rest := steps.Split()
	if t == nil {
		return nil, rest
	}
	field := first.Field(t)
	if field == nil {
		return nil, rest
	}
	stored := Value{Expr: v.Expr, Steps: rest}
	if !w.Program.Owns(field.Pos()) {
		// A library's code may set its own fields at any time.
		w.origin(Foreign, v, v.Expr)
		return field.Type(), rest
	}
	for _, each := range w.Assignments(field) {
		if _, inLiteral := each.Node.(*ast.KeyValueExpr); !inLiteral {
			w.assignment(Loaded, each, field, stored)
		}
	}
	w.elementStores(field, stored)
	if known := w.UsesKnown(field); !known.Holds() {
		w.untraced(v, w.Declaration(field), known.Why)
	}
	return field.Type(), rest
}

// creations lists what each value of v's struct type holds, when it is made, in the field that v's steps start with.
// It reports false if they start with no field of the main modules.
func (w *backtracker) creations(v Value) bool {
	first, _ := v.Steps.Split()
	named := index.Named(w.TypeOf(v.Expr))
	if named == nil || first.Field(named) == nil || !w.Program.Owns(named.Obj().Pos()) {
		return false
	}
	for _, creation := range w.Creations(named) {
		if literal, ok := creation.(*ast.CompositeLit); ok {
			w.emit(Edge{Kind: Loaded, From: Value{Expr: literal, Steps: v.Steps}, At: literal})
		} else {
			w.origin(Zero, v, creation)
		}
	}
	return true
}

// Creations lists where the main modules make a value of a struct type, tests aside:
// its literals, and the places that make a zero one, such as new(T), var x T and a field of type T.
func (a *Analysis) Creations(named *types.Named) []ast.Node {
	return index.Memo(a.Index, "creations", named.Origin().Obj(), func() (found []ast.Node) {
		for _, id := range a.Uses(named.Origin().Obj()) {
			found = append(found, a.createdAt(a.Whole(id), named.Origin())...)
		}
		return found
	})
}

// createdAt lists the values that are made where a type expression mentions named.
func (a *Analysis) createdAt(typeExpr ast.Expr, named *types.Named) (found []ast.Node) {
	byValue := true
	for parent, child := range a.Ancestors(typeExpr) {
		switch parent := parent.(type) {
		case *ast.IndexExpr, *ast.IndexListExpr, *ast.ParenExpr, *ast.ArrayType, *ast.MapType:
			continue
		case *ast.StarExpr:
			byValue = false
			continue
		case *ast.CompositeLit:
			// Literals inside a slice's or map's may leave their type out.
			for literal := range index.All[*ast.CompositeLit](parent) {
				if made := index.Named(a.TypeOf(literal)); made != nil && made.Origin() == named &&
					(literal == parent || literal.Type == nil) {
					found = append(found, literal)
				}
			}
		case *ast.CallExpr:
			if byValue && a.CallTo(parent, "new", "make") != nil && !isMap(a.TypeOf(parent)) && child == parent.Args[0] {
				return []ast.Node{parent}
			}
		case *ast.ValueSpec:
			if byValue && child == typeExpr && len(parent.Values) == 0 {
				return []ast.Node{parent}
			}
		case *ast.Field:
			if _, inStruct := a.Parent(a.Parent(parent)).(*ast.StructType); inStruct && byValue && child == typeExpr {
				return []ast.Node{parent}
			}
		}
		break
	}
	return found
}

// global lists the sources of a package's variable.
func (w *backtracker) global(variable *types.Var, v Value) {
	if !w.Program.Owns(variable.Pos()) {
		w.origin(Foreign, v, v.Expr)
		return
	}
	v.Frame = nil
	for _, each := range w.Assignments(variable) {
		w.assignment(Loaded, each, variable, v)
	}
	if known := w.UsesKnown(variable); !known.Holds() {
		w.untraced(v, v.Expr, known.Why)
	}
}

// elementStores lists what is put in the container that a variable or field holds, if v's steps start with its elements.
func (w *backtracker) elementStores(container *types.Var, v Value) {
	first, rest := v.Steps.Split()
	if first != index.Element && first != index.Key {
		return
	}
	uses := index.Memo(w.Index, "uses of a container", container, func() []Use {
		return slices.DeleteFunc(w.UsesOfVar(container, Query{Everywhere: true}), func(u Use) bool {
			return u.Kind != SentOn && u.Kind != Indexed && u.Kind != Builtin && !u.Escapes()
		})
	})
	for _, u := range uses {
		access, _ := u.Node.(*ast.IndexExpr)
		switch {
		case u.Kind == SentOn:
			w.emit(Edge{Kind: Loaded, From: Value{Expr: u.Node.(*ast.SendStmt).Value, Steps: rest}, At: u.Node})
		case u.Kind == Indexed && access != nil && w.IsTarget(access):
			w.storedElement(access, first, Value{Expr: v.Expr, Steps: rest})
		case u.Escapes() && !u.Steps.Has(index.Inside),
			u.Kind == Builtin && w.CallTo(u.Node.(*ast.CallExpr), "copy") != nil:
			w.untraced(v, u.Node, "other code may fill "+container.Name())
		}
	}
}

func (w *backtracker) storedElement(access *ast.IndexExpr, part index.Step, v Value) {
	stmt, _ := w.Parent(access).(*ast.AssignStmt)
	switch {
	case part == index.Key:
		w.emit(Edge{Kind: Loaded, From: v.with(access.Index), At: access})
	case stmt == nil || stmt.Tok != token.ASSIGN:
		w.origin(Calculated, v, access)
	default:
		i := slices.Index(stmt.Lhs, ast.Expr(access))
		from := v.with(stmt.Rhs[min(i, len(stmt.Rhs)-1)])
		if len(stmt.Rhs) < len(stmt.Lhs) {
			from.Result = i
		}
		w.emit(Edge{Kind: Loaded, From: from, At: stmt})
	}
}
