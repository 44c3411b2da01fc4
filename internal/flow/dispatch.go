package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/source"
)

// Targets returns the functions of the main modules that call may run: the one
// that it names or, for a method of one of their own interfaces, every
// implementation outside tests. It returns none where the callee is unknown.
func (g *Graph) Targets(call *ast.CallExpr) []*Func {
	if fn := g.Called(call); fn != nil {
		return []*Func{fn}
	}
	method, receiver := g.Callee(call), g.Receiver(call)
	if method == nil || receiver == nil || !types.IsInterface(method.Signature().Recv().Type()) {
		return nil
	}
	if value := g.Resolve(receiver); !types.IsInterface(g.TypeOf(value)) && Named(g.TypeOf(value)) != nil {
		if concrete := Method(g.TypeOf(value), method.Name()); concrete != nil && g.Source(concrete.Origin()) != nil {
			return []*Func{g.Source(concrete.Origin())}
		}
	}
	return g.Implementations(g.TypeOf(receiver), method.Name())
}

// Implementations returns the methods, outside tests, that stand behind a method
// of an interface that the main modules declare.
func (g *Graph) Implementations(iface types.Type, name string) []*Func {
	named := Named(iface)
	if named == nil || !types.IsInterface(named) || g.Declaration(named.Obj()) == nil || !g.Program.Whole() {
		return nil
	}
	type subject struct {
		iface *types.TypeName
		name  string
	}
	return Memo(g, "implementations", subject{named.Obj(), name}, func() (found []*Func) {
		want := Method(named, name)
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
		for _, f := range g.Program.Search(source.Search{Name: name, Keep: keep}).Files {
			for _, decl := range f.Syntax.Decls {
				if !declares(decl) || f.Generated {
					continue
				}
				if fn := g.FuncAt(decl); fn != nil && hasMethodsOf(fn.Sig.Recv().Type(), named.Origin(), name) {
					found = append(found, fn)
				}
			}
		}
		return found
	})
}

// Spawns reports whether call, such as errgroup's Go, runs its argument in a goroutine that its receiver can wait for.
func (g *Graph) Spawns(call *ast.CallExpr) bool { return slices.Contains(spawners, g.CalleeName(call)) }
