package constructorgoroutine

import (
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/rule"
)

// captures says how moved code reaches what it took from the constructor.
type captures struct {
	// fields maps each captured name to the field that holds it, or to "" for the object itself.
	fields map[types.Object]string
	// typeParams maps the constructor's type parameters to their names in Run's receiver.
	typeParams map[types.Object]string
	// moved are the declarations of locals that only the goroutine uses, which go with it.
	moved []ast.Stmt
	// declarations are the new fields of structure.
	declarations []string
	structure    *ast.StructType
	// elements fill them in the object's literal; assignments fill those whose values come later.
	elements, assignments []string
}

// through returns the renaming for code whose receiver has the given name.
func (cs *captures) through(receiver string) map[types.Object]string {
	rename := maps.Clone(cs.typeParams)
	for obj, field := range cs.fields {
		if rename[obj] = receiver; field != "" {
			rename[obj] += "." + field
		}
	}
	return rename
}

// addFields declares and fills the new fields. They get a paragraph of their own, so that no neighbour is realigned.
func (cs *captures) addFields(fix *rule.Fix, g *goroutine, o *owner) {
	if len(cs.declarations) > 0 {
		fix.Append(cs.structure.Fields, "\n"+strings.Join(cs.declarations, "\n"))
	}
	for _, element := range cs.elements {
		fix.Append(o.creation, element)
	}
	if len(cs.assignments) > 0 {
		fix.InsertBefore(g.Stmt, strings.Join(cs.assignments, "\n"))
	}
}

// capture finds a home for everything that the go statement takes from the constructor, or refuses the fix.
func (c checker) capture(fix *rule.Fix, g *goroutine, o *owner) *captures {
	cs := &captures{fields: map[types.Object]string{}, typeParams: c.typeParamsIn(o, o.run.Sig.RecvTypeParams())}
	seen := map[types.Object]bool{}
	for pending := []ast.Node{g.Stmt}; len(pending) > 0; pending = pending[1:] {
		for id := range index.All[*ast.Ident](pending[0]) {
			obj := c.ObjectOf(id)
			if obj == nil || seen[obj] || !index.IsLocal(obj) || index.DeclaredIn(obj, pending[0]) {
				continue
			}
			seen[obj] = true
			if name, renamed := cs.typeParams[obj]; renamed {
				if name == "_" || name != obj.Name() &&
					index.Some(index.All[*ast.Ident](g.Stmt), func(id *ast.Ident) bool { return id.Name == name }) {
					fix.Refuse(o.run.Obj.Name() + " has no name for the type " + obj.Name())
				}
				continue
			}
			if definition := c.travelsWith(g, obj); definition != nil {
				cs.moved, pending = append(cs.moved, definition), append(pending, definition)
			} else {
				c.house(fix, g, o, cs, obj)
			}
		}
	}
	index.InSourceOrder(c.Index, cs.moved)

	// A literal's parameters stand for its arguments.
	if literal, ok := ast.Unparen(g.Stmt.Call.Fun).(*ast.FuncLit); ok {
		for i, arg := range g.Stmt.Call.Args {
			params := c.FuncAt(literal).Sig.Params()
			field, housed := cs.fields[c.ObjectOf(arg)]
			if !housed || c.FuncAt(literal).Sig.Variadic() || len(c.Assignments(params.At(i))) > 0 ||
				c.isMutated(params.At(i)) {
				fix.Refuse(fmt.Sprintf("the argument %s is worked out when the goroutine starts", c.Text(arg)))
				break
			}
			cs.fields[params.At(i)] = field
		}
	}
	return cs
}

// typeParamsIn maps the constructor's type parameters that the object is made with to their
// names in a list of its type's.
func (c checker) typeParamsIn(o *owner, list *types.TypeParamList) map[types.Object]string {
	names, args := map[types.Object]string{}, index.Named(c.TypeOf(o.creation)).TypeArgs()
	for i := range min(args.Len(), list.Len()) {
		if param, ok := args.At(i).(*types.TypeParam); ok {
			names[param.Obj()] = list.At(i).Obj().Name()
		}
	}
	return names
}

// travelsWith returns the declaration of a ticker, or of state, that only the goroutine's own loop uses, or nil.
func (c checker) travelsWith(g *goroutine, obj types.Object) ast.Stmt {
	v, ok := obj.(*types.Var)
	if !ok || g.Loop == nil || g.Body.Decl != nil || index.IsParameter(v) {
		return nil
	}
	definition := c.SoleDefinition(v)
	if definition == nil || slices.ContainsFunc(c.Uses(v), func(use *ast.Ident) bool {
		return !index.Contains(g.Body.Body,
			use)
	}) {
		return nil
	}
	hasEffects := index.Some(index.All[*ast.CallExpr](definition), func(call *ast.CallExpr) bool {
		return !c.Info(call).Types[call.Fun].IsType() &&
			c.CallTo(call, "make", "new", "time.Now", "time.NewTicker", "time.NewTimer", "time.Tick") == nil
	})
	isClock := slices.Contains([]string{"time.Ticker", "time.Timer"}, index.TypeName(v.Type())) ||
		c.IsTimer(c.Declaration(v))
	if hasEffects || !isClock && len(c.Assignments(v)) == 1 && !c.isMutated(v) {
		return nil
	}
	return definition
}

// house picks the field for one captured name, adding it if there is none.
func (c checker) house(fix *rule.Fix, g *goroutine, o *owner, cs *captures, obj types.Object) {
	v, isVar := obj.(*types.Var)
	basic, _ := obj.Type().(*types.Basic)
	_, isConst := obj.(*types.Const)
	switch {
	case isVar && v == o.local:
		_, pointerReceiver := o.run.Sig.Recv().Type().(*types.Pointer)
		_, isPointer := v.Type().(*types.Pointer)
		if cs.fields[obj] = ""; !pointerReceiver || !o.byPointer || !isPointer && !c.isOnlySelected(v, g.Stmt) {
			fix.Refuse(o.run.Obj.Name() + " gets a copy of the object that the goroutine works on")
		}
		return
	case index.IsContext(obj.Type()):
		fix.Refuse("the goroutine uses the constructor's context")
	case !isVar && (!isConst || basic != nil && basic.Info()&types.IsUntyped != 0):
		fix.Refuse(obj.Name() + " is declared in the constructor")
	case isVar:
		if cs.fields[obj] = c.fieldHolding(g, o, v); cs.fields[obj] != "" {
			return
		}
		if !c.isSettled(v, g.Stmt) || c.isMutated(v) {
			fix.Refuse(obj.Name() + " changes after the goroutine has started, and a field would not")
		}
	}

	field := fix.Reserve(func(name string) bool { return !c.hasMember(o, name) }, obj.Name())
	cs.fields[obj] = field
	spec, _ := c.Parent(c.Declaration(o.named.Obj())).(*ast.TypeSpec)
	structure, ok := spec.Type.(*ast.StructType)
	literal, _ := o.creation.(*ast.CompositeLit)
	switch {
	case !ok || literal != nil && len(literal.Elts) > 0 && !isKeyed(literal):
		fix.Refuse("the object cannot take a new field for " + obj.Name())
		return
	case literal != nil && (!isVar || c.isSettled(v, literal)) && c.isVisible(obj, literal):
		cs.elements = append(cs.elements, field+": "+obj.Name())
	case o.local != nil && c.Dominates(o.creation, g.Stmt):
		cs.assignments = append(cs.assignments, fmt.Sprintf("%s.%s = %s", o.local.Name(), field, obj.Name()))
	default:
		fix.Refuse(obj.Name() + " cannot be put in the object")
	}
	typeName := edit.RenameIn(fix.TypeName(structure.Pos(), obj.Type()), c.typeParamsIn(o, o.named.TypeParams()))
	cs.declarations = append(cs.declarations, field+" "+typeName)
	cs.structure = structure
}

func isKeyed(literal *ast.CompositeLit) bool {
	_, keyed := literal.Elts[0].(*ast.KeyValueExpr)
	return keyed
}

func (c checker) hasMember(o *owner, name string) bool {
	obj, _, _ := types.LookupFieldOrMethod(o.named, true, o.named.Obj().Pkg(), name)
	return obj != nil
}

// fieldHolding returns the field that always has v's value, or its address, or "".
func (c checker) fieldHolding(g *goroutine, o *owner, v *types.Var) string {
	literal, ok := o.creation.(*ast.CompositeLit)
	if !ok {
		return ""
	}
	for _, element := range literal.Elts {
		pair, ok := element.(*ast.KeyValueExpr)
		if !ok || c.LocalOf(index.Unaddress(pair.Value)) != v || c.VarOf(pair.Key) == nil {
			continue
		}
		field := c.VarOf(pair.Key)
		if c.IsAPI(field) || !types.Identical(c.Info(pair).Uses[pair.Key.(*ast.Ident)].Type(), c.TypeOf(pair.Value)) ||
			slices.ContainsFunc(c.Assignments(field), func(a index.Assignment) bool { return a.Node != pair }) {
			continue
		}
		if addressed := c.LocalOf(pair.Value) == nil; addressed && c.isOnlySelected(v, g.Stmt) && isComposite(v.Type()) ||
			!addressed && c.isSettled(v, g.Stmt) && c.isSettled(v, literal) && !c.isMutated(v) && !c.isMutated(field) {
			return field.Name()
		}
	}
	return ""
}

// isSettled reports whether v gets no new value once control has reached at.
func (c checker) isSettled(v *types.Var, at ast.Node) bool {
	return !slices.ContainsFunc(c.Assignments(v), func(a index.Assignment) bool {
		_, addressed := a.Node.(*ast.UnaryExpr)
		return addressed || c.FuncOf(a.Node) != c.FuncOf(at) || index.Contains(a.Node, at) || c.CanFollow(at, a.Node)
	})
}

// isMutated reports whether part of the struct or array v is changed in place, so that a copy would drift from it.
func (c checker) isMutated(v *types.Var) bool {
	return isComposite(v.Type()) && slices.ContainsFunc(c.Uses(v), func(use *ast.Ident) bool {
		for e := c.Whole(use); ; {
			switch parent := c.Parent(e).(type) {
			case *ast.SelectorExpr:
				if method, ok := c.ObjectOf(parent).(*types.Func); ok {
					_, byPointer := method.Signature().Recv().Type().(*types.Pointer)
					return byPointer && isComposite(c.TypeOf(e))
				}
				e = parent
			case *ast.IndexExpr:
				e = parent
			case *ast.AssignStmt:
				return e != c.Whole(use) && slices.Contains(parent.Lhs, e)
			case *ast.IncDecStmt, *ast.UnaryExpr, *ast.SliceExpr:
				return true
			default:
				return false
			}
		}
	})
}

func isComposite(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Struct, *types.Array:
		return true
	}
	return false
}

// isOnlySelected reports whether every use of v under n has the form v.name, in which a pointer serves as well.
func (c checker) isOnlySelected(v *types.Var, n ast.Node) bool {
	return !slices.ContainsFunc(c.Uses(v), func(use *ast.Ident) bool {
		_, selected := c.Parent(use).(*ast.SelectorExpr)
		return index.Contains(n, use) && !selected
	})
}
