package values

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// Holders are the places, tests aside, where the main modules use a value of some struct type as a whole,
// or one that leads to it. They are found by type, so they include values that code out of sight has made.
type Holders struct {
	// Boxed are converted to a type that no longer shows it, such as an interface, or are given to a library.
	Boxed []ast.Expr
	// Copied copy the struct while the original can still be used.
	Copied []ast.Node
	// Promoted select a field or method of something that it embeds.
	Promoted []*ast.SelectorExpr
	// Complete answers whether there are no others.
	Complete index.Answer
}

// ValuesHolding finds the Holders of a struct type of the main modules. It loads every package that can have one.
func (a *Analysis) ValuesHolding(owner types.Type) Holders {
	return index.Memo(a.Index, "holders", owner, func() (found Holders) {
		var declarations []ast.Decl
		declarations, found.Complete = a.declarationsHolding(owner)
		holds := map[types.Type]bool{}
		for _, decl := range declarations {
			for e := range index.All[ast.Expr](decl) {
				t := a.TypeOf(e)
				if _, known := holds[t]; !known {
					holds[t] = Holds(t, owner, false)
				}
				if !holds[t] || !a.isValue(e) {
					continue
				}
				if a.isBoxed(e, owner) {
					found.Boxed, found.Complete = append(found.Boxed, e), found.Complete.And(a.keepsItsFields(e))
				}
				if holdsByValue(t, owner) && a.isCopied(e) {
					found.Copied = append(found.Copied, e)
				}
			}
			for selector := range index.All[*ast.SelectorExpr](decl) {
				if selection := a.Selection(selector); selection != nil &&
					len(selection.Index()) > 1 && holds[a.TypeOf(selector.X)] {
					found.Promoted = append(found.Promoted, selector)
				}
				if a.copiesReceiver(selector, owner) {
					found.Copied = append(found.Copied, selector)
				}
			}
			// Another module may be the one to call a method that gets a copy.
			if fn := a.FuncAt(decl); fn != nil && fn.Sig.Recv() != nil && holdsByValue(fn.Sig.Recv().Type(), owner) {
				found.Copied = append(found.Copied, fn.Decl.Recv)
			}
		}
		return found
	})
}

// declarationsHolding lists the declarations that can have a value which leads to owner. Each such value
// starts from a name whose type mentions owner, or mentions a type that leads to it.
func (a *Analysis) declarationsHolding(owner types.Type) (declarations []ast.Decl, complete index.Answer) {
	const maxNames = 2000
	var names []types.Object
	seen, listed := map[types.Object]bool{}, map[ast.Decl]bool{}
	add := func(obj types.Object) {
		if obj != nil && !seen[obj] && obj.Name() != "_" && a.Program.Owns(obj.Pos()) {
			seen[obj], names = true, append(names, obj)
		}
	}
	if named := index.Named(owner); named != nil {
		add(named.Obj())
	} else if fields := owner.Underlying().(*types.Struct); fields.NumFields() > 0 {
		add(fields.Field(0))
	}
	for i := 0; i < len(names); i++ { //nolint:intrange // the list grows
		if i == maxNames {
			return declarations, index.Undecided(nil, "too much code can hold a %s", names[0].Name())
		}
		mentions := a.Uses(names[i])
		if id := a.Declaration(names[i]); id != nil && i == 0 {
			mentions = append(slices.Clone(mentions), id)
		}
		for _, id := range mentions {
			for parent, child := range a.Ancestors(id) {
				for _, declared := range namesTypedBy(parent, child) {
					if obj := a.ObjectOf(declared); obj != nil && yields(obj, owner) {
						add(obj)
					}
				}
				if decl, ok := child.(ast.Decl); ok && parent == a.FileOf(id).Syntax && !listed[decl] {
					listed[decl], declarations = true, append(declarations, decl)
				}
			}
		}
	}
	return declarations, index.Every(slices.Values(names), a.ModuleUsesKnown)
}

// namesTypedBy returns the names that parent declares, if their type can depend on child.
func namesTypedBy(parent, child ast.Node) []*ast.Ident {
	switch parent := parent.(type) {
	case *ast.TypeSpec:
		return []*ast.Ident{parent.Name}
	case *ast.ValueSpec:
		return parent.Names
	case *ast.Field:
		return parent.Names
	case *ast.FuncDecl:
		if child == parent.Type {
			return []*ast.Ident{parent.Name}
		}
	}
	return nil
}

// yields reports whether code can get a value that leads to owner by naming obj, and from no other such value.
func yields(obj types.Object, owner types.Type) bool {
	if sig, ok := obj.Type().Underlying().(*types.Signature); ok {
		return Holds(sig.Results(), owner, false)
	}
	v, isVar := obj.(*types.Var)
	return (!isVar || !v.IsField() && !index.IsLocal(v)) && Holds(obj.Type(), owner, false)
}

// Holds reports whether a value of type t is, or can lead to, a struct of type owner, by its static types.
// With exported, the way there may not go through an unexported field.
func Holds(t, owner types.Type, exported bool) bool {
	seen := map[types.Type]bool{}
	var search func(types.Type) bool
	search = func(t types.Type) bool {
		if t = types.Unalias(t); seen[t] {
			return false
		}
		if seen[t] = true; isSameStruct(t, owner) {
			return true
		}
		switch t := t.Underlying().(type) {
		case *types.Tuple:
			return index.Some(t.Variables(), func(v *types.Var) bool { return search(v.Type()) })
		case *types.Struct:
			return index.Some(t.Fields(), func(v *types.Var) bool {
				return (!exported || v.Exported() || v.Embedded()) && search(v.Type())
			})
		case *types.Map:
			return search(t.Key()) || search(t.Elem())
		case interface{ Elem() types.Type }:
			return search(t.Elem())
		}
		return false
	}
	return search(t)
}

// isSameStruct reports whether t has the very fields of owner: it is that type, an instance of it, or defined from it.
func isSameStruct(t, owner types.Type) bool {
	fields, ok := t.Underlying().(*types.Struct)
	own := owner.Underlying().(*types.Struct)
	return ok && fields.NumFields() > 0 && own.NumFields() > 0 && fields.Field(0).Origin() == own.Field(0).Origin()
}

// holdsByValue reports whether copying a value of type t copies a struct of type owner.
func holdsByValue(t, owner types.Type) bool {
	switch inner := t.Underlying().(type) {
	case *types.Struct:
		return isSameStruct(t, owner) ||
			index.Some(inner.Fields(), func(v *types.Var) bool { return holdsByValue(v.Type(), owner) })
	case *types.Array:
		return holdsByValue(inner.Elem(), owner)
	}
	return false
}

// isValue reports whether e is evaluated where it stands, and is the whole of what is.
func (a *Analysis) isValue(e ast.Expr) bool {
	if selector, ok := a.Parent(e).(*ast.SelectorExpr); ok && selector.Sel == e {
		return false
	}
	if id, ok := e.(*ast.Ident); ok && a.Info(id).Defs[id] != nil {
		_, ranges := a.Parent(id).(*ast.RangeStmt)
		return ranges
	}
	return a.Info(e).Types[e].IsValue()
}

func (a *Analysis) isBoxed(e ast.Expr, owner types.Type) bool {
	destination := a.DestinationOf(e)
	if destination == nil {
		return false
	}
	call, passed := a.Parent(e).(*ast.CallExpr)
	_, several := a.TypeOf(e).(*types.Tuple)
	return !Holds(destination, owner, false) || several && passed ||
		passed && a.Callee(call) != nil && !a.Program.Owns(a.Callee(call).Pos())
}

// keepsItsFields answers whether a boxed value is not converted to another struct type, whose fields are others.
func (a *Analysis) keepsItsFields(e ast.Expr) index.Answer {
	conversion, ok := a.Parent(e).(*ast.CallExpr)
	if ok && a.Unconvert(conversion) != conversion && !types.IsInterface(a.TypeOf(conversion)) {
		return index.Undecided(conversion, "%s is converted to a type with fields of its own", a.Brief(e))
	}
	return index.Proved()
}

// isCopied reports whether e reads a struct that stays where it is. Returning a local moves it.
func (a *Analysis) isCopied(e ast.Expr) bool {
	if _, ranges := a.Parent(e).(*ast.RangeStmt); ranges {
		return true
	}
	_, returned := a.Parent(e).(*ast.ReturnStmt)
	if v := a.LocalOf(e); returned && v != nil && !index.IsParameter(v) && a.Owner(v) == a.FuncOf(e) {
		return false
	}
	_, dereferences := e.(*ast.StarExpr)
	return (dereferences || a.PathOf(e).Root != nil) && a.DestinationOf(e) != nil
}

// copiesReceiver reports whether a selector is a method that takes a copy of a struct of type owner.
func (a *Analysis) copiesReceiver(selector *ast.SelectorExpr, owner types.Type) bool {
	method, ok := a.ObjectOf(selector).(*types.Func)
	return ok && method.Signature().Recv() != nil && holdsByValue(method.Signature().Recv().Type(), owner)
}

// DestinationOf returns the type of the variable, parameter, result or element that e is given to, or nil
// if it is only an operand. A generic function's parameter has the type that it is declared with.
func (a *Analysis) DestinationOf(e ast.Expr) types.Type {
	switch parent := a.Parent(e).(type) {
	case *ast.ParenExpr:
		return a.DestinationOf(parent)
	case *ast.AssignStmt, *ast.ValueSpec:
		if target := a.AssignedTo(e, 0); target != nil && !index.IsBlank(target) {
			return a.TypeOf(target)
		}
	case *ast.ReturnStmt:
		return a.FuncOf(parent).Sig.Results().At(slices.Index(parent.Results, e)).Type()
	case *ast.SendStmt:
		if parent.Value == e {
			return elementType(a.TypeOf(parent.Chan))
		}
	case *ast.KeyValueExpr:
		return a.destinationIn(a.Parent(parent).(*ast.CompositeLit), parent, parent.Key == e)
	case *ast.CompositeLit:
		return a.destinationIn(parent, e, false)
	case *ast.CallExpr:
		return a.parameterType(parent, slices.Index(parent.Args, e))
	}
	return nil
}

func (a *Analysis) destinationIn(literal *ast.CompositeLit, item ast.Expr, asKey bool) types.Type {
	t := index.Deref(a.TypeOf(literal))
	if table, ok := t.Underlying().(*types.Map); ok && asKey {
		return table.Key()
	}
	if field, _ := a.FieldSet(literal, item); field != nil && !asKey {
		return field.Type()
	}
	return elementType(t)
}

func elementType(t types.Type) types.Type {
	if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok {
		return container.Elem()
	}
	return nil
}

func (a *Analysis) parameterType(call *ast.CallExpr, i int) types.Type {
	if i < 0 {
		return nil
	}
	callee := a.TypeOf(call.Fun)
	if fn := a.Callee(call); fn != nil && a.Argument(call, 0) == call.Args[0] {
		callee = fn.Type()
	}
	sig, ok := callee.Underlying().(*types.Signature)
	switch {
	case a.Info(call).Types[call.Fun].IsType():
		return callee
	case !ok || sig.Params().Len() == 0:
		return nil
	}
	last := sig.Params().Len() - 1
	if t := sig.Params().At(last).Type(); i >= last && sig.Variadic() && !call.Ellipsis.IsValid() {
		return elementType(t)
	}
	return sig.Params().At(min(i, last)).Type()
}
