package index

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// callTypes is what the type checker has found for a call. Nearly every rule asks it of every call.
type callTypes struct {
	call     *ast.CallExpr
	callee   types.Object
	receiver ast.Expr
	// results is nil until it is asked for.
	results []types.Type
}

func (x *Index) typesOf(call *ast.CallExpr) *callTypes {
	slot := &x.recentCalls[int(call.Lparen)%len(x.recentCalls)]
	if slot.call == call {
		return slot
	}
	info := x.indexAt(call.Lparen).file.Pkg.Info
	*slot = callTypes{call: call, callee: typeutil.Callee(info, call)}
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if selection := info.Selections[selector]; selection != nil && selection.Kind() == types.MethodVal {
			slot.receiver = selector.X
		}
	}
	return slot
}

// Callee returns the function or method, concrete or of an interface, that call names, or nil.
func (x *Index) Callee(call *ast.CallExpr) *types.Func {
	if fn, ok := x.typesOf(call).callee.(*types.Func); ok {
		return fn.Origin()
	}
	return nil
}

// CalleeName returns the Name of what call calls: a function, a builtin or a package's variable.
func (x *Index) CalleeName(call *ast.CallExpr) string {
	callee := x.typesOf(call).callee
	name, known := x.names[callee]
	if !known {
		name = Name(callee)
		x.names[callee] = name
	}
	return name
}

// CallTo returns e as a call if it calls one of the named functions, and otherwise nil. e may be nil.
func (x *Index) CallTo(e ast.Expr, names ...string) *ast.CallExpr {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && slices.Contains(names, x.CalleeName(call)) {
		return call
	}
	return nil
}

// Receiver returns x for the method call x.m(…), and otherwise nil.
func (x *Index) Receiver(call *ast.CallExpr) ast.Expr { return x.typesOf(call).receiver }

// MethodCall returns x if e is the call x.name(…) for one of the names, and otherwise nil.
func (x *Index) MethodCall(e ast.Expr, names ...string) ast.Expr {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok {
		if fn := x.Callee(call); fn != nil && slices.Contains(names, fn.Name()) {
			return x.Receiver(call)
		}
	}
	return nil
}

// Results returns the types of the values that call yields. Callers share the list.
func (x *Index) Results(call *ast.CallExpr) []types.Type {
	known := x.typesOf(call)
	if known.results != nil {
		return known.results
	}
	switch t := x.TypeOf(call).(type) {
	case *types.Tuple:
		known.results = make([]types.Type, t.Len())
		for i := range known.results {
			known.results[i] = t.At(i).Type()
		}
	default:
		known.results = []types.Type{t}
	}
	return known.results
}
