package calls

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/source"
)

// Satisfies returns the name of an interface that fn helps its type to implement, or "".
// It looks at the main modules' interfaces, and at those of all that fn's package depends on.
func (a *Analysis) Satisfies(fn *types.Func) string {
	recv := fn.Signature().Recv()
	if recv == nil {
		return ""
	}
	return index.Memo(a.Index, "satisfies", fn, func() string {
		for _, iface := range a.moduleInterfaces(fn.Name()) {
			if hasMethodsOf(recv.Type(), a.TypeOf(iface), fn.Name()) {
				if spec, ok := a.Parent(iface).(*ast.TypeSpec); ok {
					return a.FileOf(spec).Pkg.Types.Name() + "." + spec.Name.Name
				}
				return "the interface at " + a.Where(iface)
			}
		}
		for _, iface := range a.dependencyInterfaces(fn) {
			if hasMethodsOf(recv.Type(), iface.Type(), fn.Name()) {
				return iface.Pkg().Name() + "." + iface.Name()
			}
		}
		return ""
	})
}

// InterfaceCalls lists the calls that may reach the method fn through an interface of the main modules.
func (a *Analysis) InterfaceCalls(fn *index.Func) []*ast.CallExpr {
	if fn.Sig.Recv() == nil {
		return nil
	}
	return index.Memo(a.Index, "interface calls", fn, func() (calls []*ast.CallExpr) {
		for _, iface := range a.moduleInterfaces(fn.Obj.Name()) {
			if !hasMethodsOf(fn.Sig.Recv().Type(), a.TypeOf(iface), fn.Obj.Name()) {
				continue
			}
			for _, method := range iface.Methods.List {
				if len(method.Names) != 1 || method.Names[0].Name != fn.Obj.Name() || a.ObjectOf(method.Names[0]) == nil {
					continue
				}
				for _, use := range a.Uses(a.ObjectOf(method.Names[0])) {
					// The call may be through a larger interface that embeds this one.
					if call := a.CallOf(use); call != nil && a.Receiver(call) != nil && hasMethodsOf(fn.Sig.Recv().Type(), a.TypeOf(a.Receiver(call)), fn.Obj.Name()) {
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
		return slices.ContainsFunc(iface.Methods.List, func(m *ast.Field) bool { return len(m.Names) == 1 && m.Names[0].Name == method })
	}
	return index.Memo(a.Index, "interfaces", method, func() (found []*ast.InterfaceType) {
		keep := func(f *ast.File) bool { return index.Some(index.All[*ast.InterfaceType](f), declares) }
		for _, f := range a.Program.Search(source.Search{Name: method, Keep: keep}).Files {
			for iface := range index.All[*ast.InterfaceType](f.Syntax) {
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
	return index.Memo(a.Index, "dependency interfaces", question{home.Pkg, fn.Name()}, func() []*types.TypeName { return a.Program.Interfaces(home.Pkg, fn.Name()) })
}

// hasMethodsOf reports whether t could implement iface. Where either is generic,
// the number of parameters and results stands in for the signature.
func hasMethodsOf(t, iface types.Type, name string) bool {
	methods, ok := iface.Underlying().(*types.Interface)
	if !ok || index.Method(iface, name) == nil && ast.IsExported(name) {
		return false
	}
	for want := range methods.Methods() {
		have := index.Method(t, want.Name())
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
