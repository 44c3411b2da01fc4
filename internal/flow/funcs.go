package flow

import (
	"go/ast"
	"go/types"
	"slices"
)

// A Func is a function declaration or literal with a body. There is one *Func for each.
type Func struct {
	Node ast.Node // *ast.FuncDecl or *ast.FuncLit
	Type *ast.FuncType
	Body *ast.BlockStmt
	Sig  *types.Signature
	// Decl and Obj are nil for a literal.
	Decl *ast.FuncDecl
	Obj  *types.Func
}

// FuncAt returns the Func that n is, or nil if n is no function with a body and types.
func (g *Graph) FuncAt(n ast.Node) *Func {
	switch n := n.(type) {
	case *ast.FuncDecl:
		return Memo(g, "func", ast.Node(n), func() *Func {
			obj, ok := g.Info(n).Defs[n.Name].(*types.Func)
			if !ok || n.Body == nil {
				return nil
			}
			return &Func{Node: n, Type: n.Type, Body: n.Body, Sig: obj.Signature(), Decl: n, Obj: obj}
		})
	case *ast.FuncLit:
		return Memo(g, "func", ast.Node(n), func() *Func {
			sig, ok := g.TypeOf(n).(*types.Signature)
			if !ok {
				return nil
			}
			return &Func{Node: n, Type: n.Type, Body: n.Body, Sig: sig}
		})
	}
	return nil
}

// FuncOf returns the innermost function around n, or nil.
func (g *Graph) FuncOf(n ast.Node) *Func {
	for parent := range g.Ancestors(n) {
		if fn := g.FuncAt(parent); fn != nil {
			return fn
		}
	}
	return nil
}

// DeclOf returns the declared function that n is or lies in, or nil.
func (g *Graph) DeclOf(n ast.Node) *Func {
	if decl, ok := n.(*ast.FuncDecl); ok {
		return g.FuncAt(decl)
	}
	if decl := Enclosing[*ast.FuncDecl](g, n); decl != nil {
		return g.FuncAt(decl)
	}
	return nil
}

// FuncName names the declared function around n, as "controller.run" or "main", or returns "".
func (g *Graph) FuncName(n ast.Node) string {
	fn := g.DeclOf(n)
	if fn == nil {
		return ""
	}
	if recv := fn.Sig.Recv(); recv != nil && Named(recv.Type()) != nil {
		return Named(recv.Type()).Obj().Name() + "." + fn.Obj.Name()
	}
	return fn.Obj.Name()
}

// Declaration returns the identifier that declares obj, or nil outside the main modules.
func (g *Graph) Declaration(obj types.Object) *ast.Ident {
	if obj == nil || !obj.Pos().IsValid() {
		return nil
	}
	return g.indexAt(obj.Pos()).declaration(obj.Pos())
}

// Source returns the declaration of fn, or nil if it has no body in the main modules. fn may be nil.
func (g *Graph) Source(fn *types.Func) *Func {
	if fn == nil {
		return nil
	}
	if id := g.Declaration(fn); id != nil {
		return g.FuncAt(g.Parent(id))
	}
	return nil
}

// FuncValue returns the function that e is known to be: a literal, a declared
// function or method, or a local that is assigned one of those once.
func (g *Graph) FuncValue(e ast.Expr) *Func {
	switch e := g.Resolve(e).(type) {
	case *ast.FuncLit:
		return g.FuncAt(e)
	case *ast.IndexExpr:
		return g.FuncValue(e.X)
	case *ast.IndexListExpr:
		return g.FuncValue(e.X)
	default:
		fn, _ := g.ObjectOf(e).(*types.Func)
		return g.Source(fn)
	}
}

// Called returns the function that call is known to run, or nil.
func (g *Graph) Called(call *ast.CallExpr) *Func { return g.FuncValue(call.Fun) }

// IsMain reports whether fn is the program's main.
func (fn *Func) IsMain() bool {
	return fn.Obj != nil && fn.Sig.Recv() == nil && fn.Obj.Name() == "main" && fn.Obj.Pkg().Name() == "main"
}

// IsInit reports whether fn is a package initialiser.
func (fn *Func) IsInit() bool {
	return fn.Obj != nil && fn.Sig.Recv() == nil && fn.Obj.Name() == "init"
}

// ReturnsError reports whether fn's last result is an error.
func (fn *Func) ReturnsError() bool {
	results := fn.Sig.Results()
	return results.Len() > 0 && IsError(results.At(results.Len()-1).Type())
}

// ParamIndex returns the index of v among fn's parameters, or -1.
func (fn *Func) ParamIndex(v *types.Var) int {
	return slices.Index(slices.Collect(fn.Sig.Params().Variables()), v)
}

// Argument returns what call passes for the callee's parameter i, or nil if no one expression is.
func (g *Graph) Argument(call *ast.CallExpr, i int) ast.Expr {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if selection := g.Info(call).Selections[selector]; selection != nil && selection.Kind() == types.MethodExpr {
			i++
		}
	}
	if i < 0 || i >= len(call.Args) {
		return nil
	}
	if _, spread := g.TypeOf(call.Args[0]).(*types.Tuple); spread {
		return nil
	}
	return call.Args[i]
}
