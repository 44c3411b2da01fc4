package calls

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/source"
)

// Implementations returns the methods, outside tests and generated files, that stand behind a method
// of an interface that the main modules declare.
func (a *Analysis) Implementations(iface types.Type, name string) []*index.Func {
	return a.implementations(iface, name).methods
}

type implementations struct {
	methods []*index.Func
	// partial says that a generated file, or one that the build leaves out, may have another.
	partial bool
}

func (a *Analysis) implementations(iface types.Type, name string) implementations {
	named := index.Named(iface)
	if named == nil || !types.IsInterface(named) || a.Declaration(named.Obj()) == nil || !a.Program.Whole() {
		return implementations{partial: true}
	}
	type subject struct {
		iface *types.TypeName
		name  string
	}
	return index.Memo(a.Index, "implementations", subject{named.Obj(), name}, func() (found implementations) {
		want := index.Method(named, name)
		if want == nil {
			return implementations{partial: true}
		}
		candidates := a.methodsLike(methodShape{name, want.Signature().Params().Len(), want.Signature().Results().Len()})
		found.partial = candidates.partial
		wanted := gistOf(want.Origin())
		for _, fn := range candidates.methods {
			switch {
			case fn.gist.differsFrom(wanted), !a.implements(fn.Obj, named.Origin()):
			case a.FileOf(fn.Node).Generated:
				found.partial = true
			default:
				found.methods = append(found.methods, fn.Func)
			}
		}
		return found
	})
}

// Callees returns the functions of the main modules that call may run: the one that it names or, for a method
// of one of their own interfaces, every implementation outside tests. CalleesKnown says whether that is all.
func (a *Analysis) Callees(call *ast.CallExpr) []*index.Func {
	if fn := a.Called(call); fn != nil {
		return []*index.Func{fn}
	}
	if !a.IsDynamic(call) || a.Receiver(call) == nil {
		return nil
	}
	if concrete := a.concreteMethod(call); concrete != nil {
		if fn := a.Source(concrete); fn != nil {
			return []*index.Func{fn}
		}
		return nil
	}
	return a.Implementations(a.interfaceOf(call), a.Callee(call).Name())
}

// IsDynamic reports whether call runs a method of an interface.
func (a *Analysis) IsDynamic(call *ast.CallExpr) bool {
	method := a.Callee(call)
	return method != nil && method.Signature().Recv() != nil && types.IsInterface(method.Signature().Recv().Type())
}

// interfaceOf returns the type through which a dynamic call is made, which may be that of an embedded field.
func (a *Analysis) interfaceOf(call *ast.CallExpr) types.Type {
	if embedded := a.FieldsOf(ast.Unparen(call.Fun).(*ast.SelectorExpr)); len(embedded) > 0 {
		return embedded[len(embedded)-1].Type()
	}
	return a.TypeOf(a.Receiver(call))
}

// concreteMethod returns the method that a dynamic call runs, if its receiver is a local that
// holds a value of a known type.
func (a *Analysis) concreteMethod(call *ast.CallExpr) *types.Func {
	t := a.TypeOf(a.Resolve(a.Receiver(call)))
	if index.Named(t) == nil || types.IsInterface(t) {
		return nil
	}
	method := index.Method(t, a.Callee(call).Name())
	if method == nil || types.IsInterface(method.Signature().Recv().Type()) {
		return nil
	}
	return method.Origin()
}

// CalleesKnown answers whether call runs nothing but its Callees.
func (a *Analysis) CalleesKnown(call *ast.CallExpr) index.Answer {
	switch {
	case len(a.Callees(call)) == 0:
		return index.Undecided(call, "what %s does cannot be seen", a.CalleeText(call))
	case !a.IsDynamic(call), a.concreteMethod(call) != nil, a.isSealed(a.interfaceOf(call), a.Callee(call)):
		return index.Proved()
	}
	return index.Undecided(call, "%s may run code that cannot be seen", a.CalleeText(call))
}

// isSealed reports whether a method of an interface has no implementation but its Implementations. Only the main
// modules can implement one of theirs that has an unexported method, or that no other module can name and whose
// methods mention a type that no dependency can.
func (a *Analysis) isSealed(t types.Type, method *types.Func) bool {
	iface, ok := t.Underlying().(*types.Interface)
	if !ok || a.implementations(t, method.Name()).partial {
		return false
	}
	own := func(v *types.Var) bool {
		named := index.Named(v.Type())
		return named != nil && a.Program.Owns(named.Obj().Pos())
	}
	for seal := range iface.Methods() {
		mentionsOwn := index.Some(seal.Signature().Params().Variables(), own) ||
			index.Some(seal.Signature().Results().Variables(), own)
		if !seal.Exported() && a.Program.Owns(seal.Pos()) || !a.IsAPI(index.Named(t).Obj()) && mentionsOwn {
			return !a.borrows(t, seal, method)
		}
	}
	return false
}

// borrows reports whether a type that implements iface, as found by its method seal, may
// get another of the methods from a dependency's type or another interface that it embeds.
func (a *Analysis) borrows(iface types.Type, seal, method *types.Func) bool {
	if seal.Origin() == method {
		return false
	}
	sealed := a.implementations(iface, seal.Name())
	return sealed.partial || slices.ContainsFunc(sealed.methods, func(fn *index.Func) bool {
		recv := fn.Sig.Recv().Type()
		return slices.ContainsFunc(append(a.embedders(recv), recv), func(t types.Type) bool {
			return hasMethodsOf(t, iface) && a.Source(methodOf(t, method)) == nil
		})
	})
}

// A methodShape is what the syntax alone says of a method's type.
type methodShape struct {
	name            string
	params, results int
}

// A gist tells most methods of one shape apart, without a comparison of their types.
type gist struct {
	generic bool
	// result and parameter name the types of the first result and the last parameter.
	result, parameter *types.TypeName
}

func gistOf(method *types.Func) gist {
	nameAt := func(list *types.Tuple, i int) *types.TypeName {
		if list.Len() > 0 {
			if named := index.Named(list.At(i).Type()); named != nil {
				return named.Obj()
			}
		}
		return nil
	}
	sig := method.Signature()
	return gist{mentionsTypeParameter(sig), nameAt(sig.Results(), 0), nameAt(sig.Params(), sig.Params().Len()-1)}
}

func (g gist) differsFrom(other gist) bool { return g != other && !g.generic && !other.generic }

// lookalikes are methods of one shape. partial says that a file that the build leaves out may have another.
type lookalikes struct {
	methods []lookalike
	partial bool
}

type lookalike struct {
	*index.Func

	gist gist
}

// methodsLike lists the main modules' methods of a shape.
func (a *Analysis) methodsLike(shape methodShape) lookalikes {
	declares := func(decl ast.Decl) bool {
		method, ok := decl.(*ast.FuncDecl)
		return ok && method.Recv != nil && method.Name.Name == shape.name &&
			method.Type.Params.NumFields() == shape.params && method.Type.Results.NumFields() == shape.results
	}
	return index.Memo(a.Index, "methods like", shape, func() (found lookalikes) {
		keep := func(f *ast.File) bool { return slices.ContainsFunc(f.Decls, declares) }
		matches := a.Program.Search(source.Search{Name: shape.name, Keep: keep})
		found.partial = len(matches.Outside) > 0
		for _, f := range matches.Files {
			for _, decl := range f.Syntax.Decls {
				if !declares(decl) {
					continue
				}
				if method := a.FuncAt(decl); method != nil {
					found.methods = append(found.methods, lookalike{method, gistOf(method.Obj)})
				}
			}
		}
		return found
	})
}
