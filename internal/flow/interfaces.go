package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/source"
)

// Satisfies returns the name of an interface that fn helps its type to implement, or "".
// It looks at the main modules' interfaces, and at those of all that fn's package depends on.
func (g *Graph) Satisfies(fn *types.Func) string {
	recv := fn.Signature().Recv()
	if recv == nil {
		return ""
	}
	return Memo(g, "satisfies", fn, func() string {
		for _, iface := range g.moduleInterfaces(fn.Name()) {
			if hasMethodsOf(recv.Type(), g.TypeOf(iface), fn.Name()) {
				if spec, ok := g.Parent(iface).(*ast.TypeSpec); ok {
					return g.FileOf(spec).Pkg.Types.Name() + "." + spec.Name.Name
				}
				return "the interface at " + g.Where(iface)
			}
		}
		for _, iface := range g.dependencyInterfaces(fn) {
			if hasMethodsOf(recv.Type(), iface.Type(), fn.Name()) {
				return iface.Pkg().Name() + "." + iface.Name()
			}
		}
		return ""
	})
}

// interfaceCalls lists the calls that may reach the method fn through an interface of the main modules.
func (g *Graph) interfaceCalls(fn *Func) []*ast.CallExpr {
	if fn.Sig.Recv() == nil {
		return nil
	}
	return Memo(g, "interface calls", fn, func() (calls []*ast.CallExpr) {
		for _, iface := range g.moduleInterfaces(fn.Obj.Name()) {
			if !hasMethodsOf(fn.Sig.Recv().Type(), g.TypeOf(iface), fn.Obj.Name()) {
				continue
			}
			for _, method := range iface.Methods.List {
				if len(method.Names) != 1 || method.Names[0].Name != fn.Obj.Name() || g.ObjectOf(method.Names[0]) == nil {
					continue
				}
				for _, use := range g.Uses(g.ObjectOf(method.Names[0])) {
					// The call may be through a larger interface that embeds this one.
					if call := g.CallOf(use); call != nil && g.Receiver(call) != nil && hasMethodsOf(fn.Sig.Recv().Type(), g.TypeOf(g.Receiver(call)), fn.Obj.Name()) {
						calls = append(calls, call)
					}
				}
			}
		}
		return calls
	})
}

func (g *Graph) moduleInterfaces(method string) []*ast.InterfaceType {
	declares := func(iface *ast.InterfaceType) bool {
		return slices.ContainsFunc(iface.Methods.List, func(m *ast.Field) bool { return len(m.Names) == 1 && m.Names[0].Name == method })
	}
	return Memo(g, "interfaces", method, func() (found []*ast.InterfaceType) {
		keep := func(f *ast.File) bool { return Some(All[*ast.InterfaceType](f), declares) }
		for _, f := range g.Program.Search(source.Search{Name: method, Keep: keep}).Files {
			for iface := range All[*ast.InterfaceType](f.Syntax) {
				if declares(iface) {
					found = append(found, iface)
				}
			}
		}
		return found
	})
}

// dependencyInterfaces lists the interfaces with a method of fn's name in all that fn's package depends on.
func (g *Graph) dependencyInterfaces(fn *types.Func) []*types.TypeName {
	home := g.indexAt(fn.Pos()).file
	if home == nil || !fn.Exported() {
		return nil
	}
	type question struct {
		from   *source.Package
		method string
	}
	return Memo(g, "dependency interfaces", question{home.Pkg, fn.Name()}, func() []*types.TypeName { return g.Program.Interfaces(home.Pkg, fn.Name()) })
}

// hasMethodsOf reports whether t could implement iface. Where either is generic,
// the number of parameters and results stands in for the signature.
func hasMethodsOf(t, iface types.Type, name string) bool {
	methods, ok := iface.Underlying().(*types.Interface)
	if !ok || Method(iface, name) == nil && ast.IsExported(name) {
		return false
	}
	for want := range methods.Methods() {
		have := Method(t, want.Name())
		if have == nil {
			return false
		}
		a, b := have.Signature(), want.Signature()
		sameShape := a.Params().Len() == b.Params().Len() && a.Results().Len() == b.Results().Len()
		if !types.Identical(a, b) && (!sameShape || !mentionsTypeParameter(a) && !mentionsTypeParameter(b)) {
			return false
		}
	}
	return true
}

func mentionsTypeParameter(t types.Type) bool {
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return true
	case *types.Named:
		return Some(t.TypeArgs().Types(), mentionsTypeParameter)
	case *types.Map:
		return mentionsTypeParameter(t.Key()) || mentionsTypeParameter(t.Elem())
	case interface{ Elem() types.Type }:
		return mentionsTypeParameter(t.Elem())
	case *types.Signature:
		generic := func(v *types.Var) bool { return mentionsTypeParameter(v.Type()) }
		return Some(t.Params().Variables(), generic) || Some(t.Results().Variables(), generic)
	}
	return false
}
