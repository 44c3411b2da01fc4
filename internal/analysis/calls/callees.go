package calls

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/source"
)

// Implementations returns the methods, outside tests, that stand behind a method
// of an interface that the main modules declare.
func (a *Analysis) Implementations(iface types.Type, name string) []*index.Func {
	named := index.Named(iface)
	if named == nil || !types.IsInterface(named) || a.Declaration(named.Obj()) == nil || !a.Program.Whole() {
		return nil
	}
	type subject struct {
		iface *types.TypeName
		name  string
	}
	return index.Memo(a.Index, "implementations", subject{named.Obj(), name}, func() (found []*index.Func) {
		want := index.Method(named, name)
		if want == nil {
			return nil
		}
		declares := func(decl ast.Decl) bool {
			method, ok := decl.(*ast.FuncDecl)
			return ok && method.Recv != nil && method.Name.Name == name &&
				method.Type.Params.NumFields() == want.Signature().Params().Len() &&
				method.Type.Results.NumFields() == want.Signature().Results().Len()
		}
		keep := func(f *ast.File) bool { return slices.ContainsFunc(f.Decls, declares) }
		for _, f := range a.Program.Search(source.Search{Name: name, Keep: keep}).Files {
			for _, decl := range f.Syntax.Decls {
				if !declares(decl) || f.Generated {
					continue
				}
				if fn := a.FuncAt(decl); fn != nil && hasMethodsOf(fn.Sig.Recv().Type(), named.Origin(), name) {
					found = append(found, fn)
				}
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

// concreteMethod returns the method that a dynamic call runs, if its receiver is a local that holds a value of a known type.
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
	case !a.IsDynamic(call), a.concreteMethod(call) != nil, a.isSealed(a.interfaceOf(call)):
		return index.Proved()
	}
	return index.Undecided(call, "%s may run code that cannot be seen", a.CalleeText(call))
}

// isSealed reports whether only the main modules can implement an interface of theirs: it has an unexported
// method, or no other module can name it and its methods mention a type that no dependency can.
func (a *Analysis) isSealed(t types.Type) bool {
	iface, ok := t.Underlying().(*types.Interface)
	if !ok || index.Named(t) == nil {
		return false
	}
	own := func(v *types.Var) bool {
		named := index.Named(v.Type())
		return named != nil && a.Program.Owns(named.Obj().Pos())
	}
	return index.Some(iface.Methods(), func(m *types.Func) bool {
		return !m.Exported() || !a.IsAPI(index.Named(t).Obj()) &&
			(index.Some(m.Signature().Params().Variables(), own) || index.Some(m.Signature().Results().Variables(), own))
	})
}
