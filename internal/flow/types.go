package flow

import (
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/go/types/typeutil"
)

// Import paths that several rules refer to.
const (
	WaitPackage  = "k8s.io/apimachinery/pkg/util/wait"
	WatchPackage = "k8s.io/apimachinery/pkg/watch"
	CachePackage = "k8s.io/client-go/tools/cache"
)

// TypeOf returns the type of e. It is never nil: an unknown type is the invalid one.
func (g *Graph) TypeOf(e ast.Expr) types.Type {
	if t := g.Info(e).TypeOf(e); t != nil {
		return t
	}
	return types.Typ[types.Invalid]
}

// ObjectOf returns what an identifier or selector names, or nil. e may be nil.
func (g *Graph) ObjectOf(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return origin(g.Info(e).ObjectOf(e))
	case *ast.SelectorExpr:
		return g.ObjectOf(e.Sel)
	}
	return nil
}

// VarOf returns the variable or field that e names, or nil.
func (g *Graph) VarOf(e ast.Expr) *types.Var {
	v, _ := g.ObjectOf(e).(*types.Var)
	return v
}

// LocalOf returns the local variable or parameter that e names, or nil.
func (g *Graph) LocalOf(e ast.Expr) *types.Var {
	if v := g.VarOf(e); v != nil && IsLocal(v) {
		return v
	}
	return nil
}

// IsLocal reports whether obj is declared inside a function, as anything but a field.
func IsLocal(obj types.Object) bool {
	return obj.Pkg() != nil && obj.Parent() != nil && obj.Parent() != obj.Pkg().Scope() && obj.Parent().Parent() != obj.Pkg().Scope()
}

// Callee returns the function or method, concrete or of an interface, that call names, or nil.
func (g *Graph) Callee(call *ast.CallExpr) *types.Func {
	if fn, ok := typeutil.Callee(g.Info(call), call).(*types.Func); ok {
		return fn.Origin()
	}
	return nil
}

// CalleeName returns the Name of what call calls: a function, a builtin or a package's variable.
func (g *Graph) CalleeName(call *ast.CallExpr) string {
	return Name(typeutil.Callee(g.Info(call), call))
}

// CallTo returns e as a call if it calls one of the named functions, and otherwise nil. e may be nil.
func (g *Graph) CallTo(e ast.Expr, names ...string) *ast.CallExpr {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && slices.Contains(names, g.CalleeName(call)) {
		return call
	}
	return nil
}

// Receiver returns x for the method call x.m(…), and otherwise nil.
func (g *Graph) Receiver(call *ast.CallExpr) ast.Expr {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if selection := g.Info(call).Selections[selector]; selection != nil && selection.Kind() == types.MethodVal {
			return selector.X
		}
	}
	return nil
}

// MethodCall returns x if e is the call x.name(…) for one of the names, and otherwise nil.
func (g *Graph) MethodCall(e ast.Expr, names ...string) ast.Expr {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok {
		if fn := g.Callee(call); fn != nil && slices.Contains(names, fn.Name()) {
			return g.Receiver(call)
		}
	}
	return nil
}

var majorVersion = regexp.MustCompile(`/v[2-9][0-9]*(/|$)`)

// PackagePath returns pkg's import path without a major version, so that one table entry serves all.
func PackagePath(pkg *types.Package) string {
	if pkg == nil {
		return ""
	}
	path := pkg.Path()
	if path == "golang.org/x/net/context" {
		return "context"
	}
	return Unversioned(path)
}

// Unversioned drops the major version from an import path.
func Unversioned(path string) string {
	if !strings.Contains(path, "/v") {
		return path
	}
	return majorVersion.ReplaceAllString(path, "$1")
}

// Name returns "time.Sleep" for a package's member, "sync.Once.Do" for a method
// and "close" for a builtin, with the import path as PackagePath gives it.
// It returns "" for nil, a local or a field.
func Name(obj types.Object) string {
	if obj == nil {
		return ""
	}
	if fn, ok := obj.(*types.Func); ok && fn.Signature().Recv() != nil {
		return TypeName(fn.Signature().Recv().Type()) + "." + fn.Name()
	}
	switch {
	case obj.Pkg() == nil:
		return obj.Name()
	case obj.Parent() == obj.Pkg().Scope():
		return PackagePath(obj.Pkg()) + "." + obj.Name()
	}
	return ""
}

// Named returns the named type that t is or points to, or nil.
func Named(t types.Type) *types.Named {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, _ := types.Unalias(t).(*types.Named)
	return named
}

// TypeName returns the Name of the named type that t is or points to, or "".
func TypeName(t types.Type) string {
	if named := Named(t); named != nil {
		return Name(named.Obj())
	}
	return ""
}

// Method returns the method of t or *t with the given name, or nil.
func Method(t types.Type, name string) *types.Func {
	var pkg *types.Package
	if named := Named(t); named != nil {
		pkg = named.Obj().Pkg()
	}
	obj, _, _ := types.LookupFieldOrMethod(t, true, pkg, name)
	if fn, ok := obj.(*types.Func); ok {
		return fn
	}
	return nil
}

// IsContext reports whether t is context.Context.
func IsContext(t types.Type) bool {
	return TypeName(t) == "context.Context" && types.IsInterface(t)
}

// IsError reports whether t is error.
func IsError(t types.Type) bool { return types.Identical(t, types.Universe.Lookup("error").Type()) }

// IsSignalChannel reports whether t is a channel of struct{} that can be received from.
func IsSignalChannel(t types.Type) bool {
	channel, ok := t.Underlying().(*types.Chan)
	return ok && channel.Dir() != types.SendOnly && types.Identical(channel.Elem(), types.NewStruct(nil, nil))
}

// IsWatcher reports whether t has the methods of Kubernetes' watch.Interface.
func IsWatcher(t types.Type) bool {
	results := Method(t, "ResultChan")
	if results == nil || results.Signature().Results().Len() != 1 || Method(t, "Stop") == nil {
		return false
	}
	events, ok := results.Signature().Results().At(0).Type().Underlying().(*types.Chan)
	return ok && TypeName(events.Elem()) == WatchPackage+".Event"
}

// Results returns the types of the values that call yields.
func (g *Graph) Results(call *ast.CallExpr) []types.Type {
	tuple, ok := g.TypeOf(call).(*types.Tuple)
	if !ok {
		return []types.Type{g.TypeOf(call)}
	}
	var results []types.Type
	for v := range tuple.Variables() {
		results = append(results, v.Type())
	}
	return results
}

// IsNil reports whether e is the predeclared nil.
func (g *Graph) IsNil(e ast.Expr) bool { return g.Info(e).Types[e].IsNil() }

// Constant returns e's value, or nil if e is not a constant.
func (g *Graph) Constant(e ast.Expr) constant.Value { return g.Info(e).Types[e].Value }

// Duration returns the value of a constant duration.
func (g *Graph) Duration(e ast.Expr) (time.Duration, bool) {
	value := g.Constant(e)
	if value == nil {
		return 0, false
	}
	nanoseconds, ok := constant.Int64Val(constant.ToInt(value))
	return time.Duration(nanoseconds), ok
}

// Unaddress strips parentheses and & from e.
func Unaddress(e ast.Expr) ast.Expr {
	if unary, ok := ast.Unparen(e).(*ast.UnaryExpr); ok && unary.Op.String() == "&" {
		return ast.Unparen(unary.X)
	}
	return ast.Unparen(e)
}

// Root returns the identifier at the base of x.f[i].g, *x or &x, or nil. For pkg.V it is V.
func (g *Graph) Root(e ast.Expr) *ast.Ident {
	for {
		switch inner := Unaddress(e).(type) {
		case *ast.Ident:
			return inner
		case *ast.SelectorExpr:
			if _, qualified := g.ObjectOf(inner.X).(*types.PkgName); qualified {
				return inner.Sel
			}
			e = inner.X
		case *ast.IndexExpr:
			e = inner.X
		case *ast.SliceExpr:
			e = inner.X
		case *ast.StarExpr:
			e = inner.X
		case *ast.TypeAssertExpr:
			e = inner.X
		default:
			return nil
		}
	}
}
