package calls

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/source"
)

// Satisfies returns the name of an interface that fn helps its type, or one that embeds it, to implement, or "".
// It looks at the main modules' interfaces, and at those of all that fn's package depends on.
func (a *Analysis) Satisfies(fn *types.Func) string {
	if fn.Signature().Recv() == nil {
		return ""
	}
	return index.Memo(a.Index, "satisfies", fn, func() string {
		for _, iface := range a.moduleInterfaces(fn.Name()) {
			if a.implements(fn, a.TypeOf(iface)) {
				if spec, ok := a.Parent(iface).(*ast.TypeSpec); ok {
					return a.FileOf(spec).Pkg.Types.Name() + "." + spec.Name.Name
				}
				return "the interface at " + a.Where(iface)
			}
		}
		for _, iface := range a.dependencyInterfaces(fn) {
			if a.implements(fn, iface.Type()) {
				return iface.Pkg().Name() + "." + iface.Name()
			}
		}
		return library.AssertedInterface(fn)
	})
}

// InterfaceCalls lists the calls that may reach the method fn through an interface of the main modules.
func (a *Analysis) InterfaceCalls(fn *index.Func) []*ast.CallExpr {
	if fn.Sig.Recv() == nil {
		return nil
	}
	return index.Memo(a.Index, "interface calls", fn, func() (calls []*ast.CallExpr) {
		for _, iface := range a.moduleInterfaces(fn.Obj.Name()) {
			if !a.implements(fn.Obj, a.TypeOf(iface)) {
				continue
			}
			for _, method := range iface.Methods.List {
				if len(method.Names) != 1 || method.Names[0].Name != fn.Obj.Name() || a.ObjectOf(method.Names[0]) == nil {
					continue
				}
				for _, use := range a.Uses(a.ObjectOf(method.Names[0])) {
					// The call may be through a larger interface that embeds this one.
					if call := a.CallOf(use); call != nil && a.Receiver(call) != nil &&
						a.implements(fn.Obj, a.interfaceOf(call)) {
						calls = append(calls, call)
					}
				}
			}
		}
		return calls
	})
}

func (a *Analysis) moduleInterfaces(method string) []*ast.InterfaceType {
	declares := func(iface *ast.InterfaceType) bool {
		return slices.ContainsFunc(iface.Methods.List, func(m *ast.Field) bool {
			return len(m.Names) == 1 && m.Names[0].Name == method
		})
	}
	return index.Memo(a.Index, "interfaces", method, func() (found []*ast.InterfaceType) {
		keep := func(f *ast.File) bool { return slices.ContainsFunc(a.typesIn(f).interfaces, declares) }
		for _, f := range a.Program.Search(source.Search{Name: method, Keyword: "interface", Keep: keep}).Files {
			for _, iface := range a.typesIn(f.Syntax).interfaces {
				if declares(iface) {
					found = append(found, iface)
				}
			}
		}
		return found
	})
}

// dependencyInterfaces lists the interfaces with a method of fn's name in all that fn's package depends on.
func (a *Analysis) dependencyInterfaces(fn *types.Func) []*types.TypeName {
	home := a.Program.FileAt(fn.Pos())
	if home == nil || !fn.Exported() {
		return nil
	}
	type question struct {
		from   *source.Package
		method string
	}
	return index.Memo(a.Index, "dependency interfaces", question{home.Pkg, fn.Name()}, func() []*types.TypeName {
		return a.Program.Interfaces(home.Pkg, fn.Name())
	})
}

// implements reports whether a call through iface can run a method: its type, or one that embeds it, implements iface.
func (a *Analysis) implements(method *types.Func, iface types.Type) bool {
	if want := methodOf(iface, method); want == nil || !types.IsInterface(iface) || !sameSignature(method, want) {
		return false
	}
	recv := method.Signature().Recv().Type()
	return hasMethodsOf(recv, iface) || slices.ContainsFunc(a.embedders(recv), func(outer types.Type) bool {
		return methodOf(outer, method) == method.Origin() && hasMethodsOf(outer, iface)
	})
}

// embedders lists the struct types of the main modules, outside tests, that embed t or *t at any depth.
func (a *Analysis) embedders(t types.Type) (all []types.Type) {
	for queue := []types.Type{t}; len(queue) > 0; queue = queue[1:] {
		if named := index.Named(queue[0]); named != nil {
			for _, outer := range a.directEmbedders(named.Obj()) {
				if !slices.Contains(all, outer) {
					all, queue = append(all, outer), append(queue, outer)
				}
			}
		}
	}
	return all
}

func (a *Analysis) directEmbedders(inner *types.TypeName) []types.Type {
	embeds := func(outer *ast.StructType) bool {
		return slices.ContainsFunc(outer.Fields.List, func(field *ast.Field) bool {
			return len(field.Names) == 0 &&
				index.Some(index.All[*ast.Ident](field.Type), func(id *ast.Ident) bool { return id.Name == inner.Name() })
		})
	}
	return index.Memo(a.Index, "embedders", inner, func() (found []types.Type) {
		keep := func(f *ast.File) bool { return slices.ContainsFunc(a.typesIn(f).structs, embeds) }
		query := source.Search{Name: inner.Name(), Keyword: "struct", Home: inner.Pkg(), Keep: keep}
		for _, f := range a.Program.Search(query).Files {
			for _, outer := range a.typesIn(f.Syntax).structs {
				names := func(id *ast.Ident) bool { return f.Pkg.Info.Uses[id] == inner }
				if !embeds(outer) || !index.Some(index.All[*ast.Ident](outer), names) {
					continue
				}
				if spec, ok := a.Parent(outer).(*ast.TypeSpec); ok {
					found = append(found, a.TypeOf(spec.Name))
				} else {
					found = append(found, a.TypeOf(outer))
				}
			}
		}
		return found
	})
}

// methodOf returns the method of t or *t that is named like another, or nil.
func methodOf(t types.Type, like *types.Func) *types.Func {
	obj, _, _ := types.LookupFieldOrMethod(t, true, like.Pkg(), like.Name())
	if method, ok := obj.(*types.Func); ok {
		return method.Origin()
	}
	return nil
}

// hasMethodsOf reports whether t could implement iface.
func hasMethodsOf(t, iface types.Type) bool {
	methods, ok := iface.Underlying().(*types.Interface)
	return ok && !index.Some(methods.Methods(), func(want *types.Func) bool {
		have := methodOf(t, want)
		return have == nil || !sameSignature(have, want)
	})
}

// sameSignature compares two methods. Where either is generic, the number of parameters and results stands in for it.
func sameSignature(f, g *types.Func) bool {
	a, b := f.Signature(), g.Signature()
	sameShape := a.Params().Len() == b.Params().Len() && a.Results().Len() == b.Results().Len()
	return sameShape && (types.Identical(a, b) || mentionsTypeParameter(a) || mentionsTypeParameter(b))
}

func mentionsTypeParameter(t types.Type) bool {
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return true
	case *types.Named:
		return index.Some(t.TypeArgs().Types(), mentionsTypeParameter)
	case *types.Map:
		return mentionsTypeParameter(t.Key()) || mentionsTypeParameter(t.Elem())
	case interface{ Elem() types.Type }:
		return mentionsTypeParameter(t.Elem())
	case *types.Signature:
		generic := func(v *types.Var) bool { return mentionsTypeParameter(v.Type()) }
		return index.Some(t.Params().Variables(), generic) || index.Some(t.Results().Variables(), generic)
	}
	return false
}

// typeLiterals are the interface and struct types that a file writes out.
type typeLiterals struct {
	interfaces []*ast.InterfaceType
	structs    []*ast.StructType
}

// typesIn spares each search for a name a walk through the files that have it.
func (a *Analysis) typesIn(f *ast.File) typeLiterals {
	return index.Memo(a.Index, "type literals", f, func() (found typeLiterals) {
		for e := range index.InSyntax[ast.Node](a.Index, f) {
			switch e := e.(type) {
			case *ast.InterfaceType:
				found.interfaces = append(found.interfaces, e)
			case *ast.StructType:
				found.structs = append(found.structs, e)
			}
		}
		return found
	})
}
