package index

import (
	"go/ast"
	"go/types"
	"iter"
	"slices"
	"strings"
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

	file           *fileIndex
	implicitReturn *ast.ReturnStmt
}

// AllIn is All for a function's body, and faster.
func AllIn[T ast.Node](fn *Func) iter.Seq[T] { return below[T](fn.file, fn.Body, true) }

// OwnIn is Own for a function's body, and faster.
func OwnIn[T ast.Node](fn *Func) iter.Seq[T] { return below[T](fn.file, fn.Body, false) }

// FuncAt returns the Func that n is, or nil if n is no function with a body and types.
func (x *Index) FuncAt(n ast.Node) *Func {
	switch n := n.(type) {
	case *ast.FuncDecl:
		if fn := x.funcs[n]; fn != nil || n.Body == nil {
			return fn
		}
		if obj, ok := x.Info(n).Defs[n.Name].(*types.Func); ok {
			x.funcs[n] = &Func{
				Node: n, Type: n.Type, Body: n.Body, Sig: obj.Signature(), Decl: n, Obj: obj, file: x.indexAt(n.Pos()),
			}
		}
	case *ast.FuncLit:
		if fn := x.funcs[n]; fn != nil {
			return fn
		}
		if sig, ok := x.TypeOf(n).(*types.Signature); ok {
			x.funcs[n] = &Func{Node: n, Type: n.Type, Body: n.Body, Sig: sig, file: x.indexAt(n.Pos())}
		}
	default:
		return nil
	}
	return x.funcs[n]
}

// FuncOf returns the innermost function around n, or nil.
func (x *Index) FuncOf(n ast.Node) *Func {
	for parent := range x.Ancestors(n) {
		if x.latestFunc != nil && x.latestFunc.Node == parent {
			return x.latestFunc
		}
		if fn := x.FuncAt(parent); fn != nil {
			x.latestFunc = fn
			return fn
		}
	}
	return nil
}

// DeclOf returns the declared function that n is or lies in, or nil.
func (x *Index) DeclOf(n ast.Node) *Func {
	if decl, ok := n.(*ast.FuncDecl); ok {
		return x.FuncAt(decl)
	}
	if decl := Enclosing[*ast.FuncDecl](x, n); decl != nil {
		return x.FuncAt(decl)
	}
	return nil
}

// FuncName names the declared function around n, as "controller.run" or "main", or returns "".
func (x *Index) FuncName(n ast.Node) string {
	fn := x.DeclOf(n)
	if fn == nil {
		return ""
	}
	if recv := fn.Sig.Recv(); recv != nil && Named(recv.Type()) != nil {
		return Named(recv.Type()).Obj().Name() + "." + fn.Obj.Name()
	}
	return fn.Obj.Name()
}

// Declaration returns the identifier that declares obj, or nil outside the main modules.
func (x *Index) Declaration(obj types.Object) *ast.Ident {
	if isNone(obj) || !obj.Pos().IsValid() {
		return nil
	}
	return x.indexAt(obj.Pos()).declaration(obj.Pos())
}

// Source returns the declaration of fn, or nil if it has no body in the main modules. fn may be nil.
func (x *Index) Source(fn *types.Func) *Func {
	if fn == nil || !fn.Pos().IsValid() {
		return nil
	}
	decl, ok := x.indexAt(fn.Pos()).topLevelAt(fn.Pos()).(*ast.FuncDecl)
	if !ok || decl.Name.Pos() != fn.Pos() {
		return nil
	}
	return x.FuncAt(decl)
}

// FuncValue returns the function that e is known to be: a literal, a declared
// function or method, or a local that is assigned one of those once.
func (x *Index) FuncValue(e ast.Expr) *Func {
	switch e := x.Resolve(e).(type) {
	case *ast.FuncLit:
		return x.FuncAt(e)
	case *ast.IndexExpr:
		return x.FuncValue(e.X)
	case *ast.IndexListExpr:
		return x.FuncValue(e.X)
	default:
		fn, _ := x.ObjectOf(e).(*types.Func)
		return x.Source(fn)
	}
}

// Called returns the function that call is known to run, or nil.
func (x *Index) Called(call *ast.CallExpr) *Func { return x.FuncValue(call.Fun) }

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
func (x *Index) Argument(call *ast.CallExpr, i int) ast.Expr {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if selection := x.Info(call).Selections[selector]; selection != nil && selection.Kind() == types.MethodExpr {
			i++
		}
	}
	if i < 0 || i >= len(call.Args) {
		return nil
	}
	if _, spread := x.TypeOf(call.Args[0]).(*types.Tuple); spread {
		return nil
	}
	return call.Args[i]
}

// ReturnedAt returns the expression that gives a return's i'th result. It may be a call with several.
func (x *Index) ReturnedAt(fn *Func, stmt *ast.ReturnStmt, i int) ast.Expr {
	switch {
	case i >= fn.Sig.Results().Len():
		return nil
	case len(stmt.Results) > 0:
		return stmt.Results[min(i, len(stmt.Results)-1)]
	}
	if named := x.Declaration(fn.Sig.Results().At(i)); named != nil {
		return named
	}
	return nil
}

// CalleeText names what call runs, briefly and on one line.
func (x *Index) CalleeText(call *ast.CallExpr) string {
	if text := x.Text(call.Fun); !strings.ContainsAny(text, "(\n") {
		return text
	}
	if fn := x.Callee(call); fn != nil {
		return fn.Name()
	}
	return "a function value"
}

// ResultIndex returns the index of v among fn's results, or -1.
func (fn *Func) ResultIndex(v *types.Var) int {
	return slices.Index(slices.Collect(fn.Sig.Results().Variables()), v)
}

// Passed returns what call passes for v, a parameter or the receiver of callee, and the embedded fields
// that lead on from there. It returns nil if no one expression is passed, as for a variadic parameter.
func (x *Index) Passed(call *ast.CallExpr, callee *Func, v *types.Var) (ast.Expr, Steps) {
	if v != callee.Sig.Recv() {
		i := callee.ParamIndex(v)
		if i < 0 || callee.Sig.Variadic() && i == callee.Sig.Params().Len()-1 && !call.Ellipsis.IsValid() {
			return nil, ""
		}
		return x.Argument(call, i), ""
	}
	selector, ok := x.Resolve(call.Fun).(*ast.SelectorExpr)
	switch {
	case !ok || x.Selection(selector) == nil || selector.Sel.Name != callee.Obj.Name():
	case x.Selection(selector).Kind() == types.MethodVal:
		return selector.X, StepsOf(x.FieldsOf(selector)...)
	case x.Selection(selector).Kind() == types.MethodExpr && len(call.Args) > 0:
		return call.Args[0], StepsOf(x.FieldsOf(selector)...)
	}
	return nil, ""
}

// Owner returns the function that declares the local v, or nil.
func (x *Index) Owner(v *types.Var) *Func {
	if v == nil || !IsLocal(v) {
		return nil
	}
	// A type switch declares its variable once for each clause, and an unnamed parameter has no identifier.
	if _, nodes := x.indexAt(v.Pos()).startingAt(v.Pos()); len(nodes) > 0 {
		return x.FuncOf(nodes[len(nodes)-1].node)
	}
	return nil
}

// Returned gives the expression that e stands for, if e calls a function of its own package
// which only returns that; or nil.
func (x *Index) Returned(e ast.Expr) ast.Expr {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok || x.Callee(call) == nil || x.Callee(call).Pkg() != x.FileOf(call).Pkg.Types {
		return nil
	}
	if fn := x.Source(x.Callee(call)); fn != nil && len(fn.Body.List) == 1 {
		if stmt, ok := fn.Body.List[0].(*ast.ReturnStmt); ok && len(stmt.Results) == 1 {
			return stmt.Results[0]
		}
	}
	return nil
}

// maxWrappers ends the search through functions that only call each other.
const maxWrappers = 16

// Unwrapped follows Returned as far as it goes. The calls are those that it has gone into, outermost first.
func (x *Index) Unwrapped(e ast.Expr) (inner ast.Expr, calls []*ast.CallExpr) {
	for next := x.Returned(e); next != nil && len(calls) < maxWrappers; next = x.Returned(e) {
		calls, e = append(calls, ast.Unparen(e).(*ast.CallExpr)), next
	}
	return e, calls
}

// PassedDown returns what the outermost of a chain of calls passes for e, if that is a parameter
// of the innermost; or else e.
func (x *Index) PassedDown(calls []*ast.CallExpr, e ast.Expr) ast.Expr {
	for _, call := range slices.Backward(calls) {
		v := x.LocalOf(e)
		if v == nil || !IsParameter(v) {
			break
		}
		if passed, embedded := x.Passed(call, x.Called(call), v); passed != nil && embedded == "" {
			e = passed
		}
	}
	return e
}
