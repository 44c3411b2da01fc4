package cacheonsuccess

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A fickleness says why a function may fail once and succeed the next time.
type fickleness struct {
	// outside is set if it depends on the world or on a package's variables, and receiver if on its receiver's fields.
	outside, receiver bool
	// perhaps is set if it calls a library of which nothing is known.
	perhaps bool
}

// canRecover reports whether a call that has failed may succeed later with the same arguments.
// Where the author has chosen to ignore or keep the error, an unknown library is not enough.
func (c checker) canRecover(call *ast.CallExpr, chosen bool) bool {
	if callee, receiver := c.Called(call), c.Receiver(call); callee != nil && receiver != nil && c.ficklenessOf(callee).receiver {
		if v := c.rootOf(receiver); v != nil && index.IsParameter(v) {
			return true
		}
	}
	f := c.ficklenessOfCall(call)
	return f.outside || f.receiver || f.perhaps && !chosen
}

// ficklenessOfCall judges a call from the point of view of the function that makes it.
func (c checker) ficklenessOfCall(call *ast.CallExpr) fickleness {
	if callee := c.Called(call); callee != nil {
		f := c.ficklenessOf(callee)
		if receiver := c.Receiver(call); f.receiver && receiver != nil {
			state := c.stateIn(receiver)
			return fickleness{f.outside || state.outside, state.receiver, f.perhaps}
		}
		return fickleness{outside: f.outside || f.receiver, perhaps: f.perhaps}
	}
	callee := c.Callee(call)
	if callee == nil || !givesContext(callee.Signature()) && slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return index.IsContext(c.TypeOf(arg)) }) {
		return fickleness{outside: true}
	}
	readsStream := slices.ContainsFunc(call.Args, c.isStream)
	if receiver := c.Receiver(call); receiver != nil {
		if decoder, ok := c.Resolve(receiver).(*ast.CallExpr); ok {
			readsStream = readsStream || slices.ContainsFunc(decoder.Args, c.isStream)
		}
	}
	if readsStream || isPure(callee) {
		return fickleness{outside: readsStream}
	}
	return fickleness{outside: doesIO(callee), perhaps: true}
}

// givesContext reports whether a function derives a context, so that taking one is no sign of a request.
func givesContext(sig *types.Signature) bool {
	return sig.Results().Len() > 0 && index.IsContext(sig.Results().At(0).Type())
}

// isStream reports whether e is a reader of something other than memory.
func (c checker) isStream(e ast.Expr) bool {
	t := c.TypeOf(e)
	return index.Method(t, "Read") != nil && index.Method(t, "Len") == nil
}

func (c checker) ficklenessOf(fn *index.Func) fickleness {
	return index.Memo(c.Index, "fickleness", fn, func() (f fickleness) {
		if !givesContext(fn.Sig) && index.Some(fn.Sig.Params().Variables(), func(v *types.Var) bool { return index.IsContext(v.Type()) }) {
			return fickleness{outside: true}
		}
		runsOnce := index.Some(index.Own[ast.Expr](fn.Body), func(e ast.Expr) bool { return c.CallTo(e, "sync.Once.Do") != nil })
		for n := range index.All[ast.Node](fn.Body) {
			var part fickleness
			switch n := n.(type) {
			case *ast.CallExpr:
				if c.isFallible(n) && !c.isProbe(n) {
					part = c.ficklenessOfCall(n)
				}
			case *ast.UnaryExpr:
				part.outside = n.Op == token.ARROW
			case *ast.IfStmt:
				part = c.stateIn(n.Cond)
			case *ast.ReturnStmt:
				// What a sync.Once has kept is as fickle as the calls that it ran, which are judged too.
				if !runsOnce && len(n.Results) > 0 && index.IsError(c.TypeOf(n.Results[len(n.Results)-1])) {
					if last := c.Resolve(n.Results[len(n.Results)-1]); !isCall(last) {
						part = c.stateIn(last)
					}
				}
			}
			if f.receiver, f.perhaps = f.receiver || part.receiver, f.perhaps || part.perhaps; part.outside {
				return part
			}
		}
		return f
	})
}

// isProbe reports whether call is tried in "if _, err := call(); err == nil {…}", where its failure is no fault.
func (c checker) isProbe(call *ast.CallExpr) bool {
	stmt, ok := c.Statement(call).(*ast.IfStmt)
	if !ok || stmt.Init != c.Parent(call) || stmt.Else != nil || c.Leaves(stmt.Body.List) {
		return false
	}
	x, isNil := c.NilTest(control.Condition{Expr: stmt.Cond, Holds: true})
	return x != nil && isNil
}

func isCall(e ast.Expr) bool {
	_, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok
}

// stateIn says what e reads that may change between calls.
func (c checker) stateIn(e ast.Expr) (f fickleness) {
	fn := c.FuncOf(e)
	for _, source := range c.sources([]ast.Expr{e}) {
		for id := range index.All[*ast.Ident](source) {
			switch v := c.VarOf(id); {
			case v == nil || v.IsField():
			case v.Kind() == types.RecvVar:
				f.receiver = true
			case index.IsLocal(v):
				f.outside = f.outside || !index.DeclaredIn(v, fn.Node)
			default:
				f.outside = f.outside || c.isMutable(v) && !c.isOwnMemo(v, fn)
			}
		}
	}
	return f
}

// isMutable reports whether a package's variable may be more than a constant that Go cannot declare as one.
func (c checker) isMutable(v *types.Var) bool {
	id := c.Declaration(v)
	if id == nil {
		return false
	}
	declaration, _ := c.AssignmentAt(id)
	if declaration.Value == nil || c.Constant(declaration.Value) != nil || c.CallTo(declaration.Value, "make") != nil {
		return true
	}
	literal, ok := index.Unaddress(declaration.Value).(*ast.CompositeLit)
	return ok && len(literal.Elts) == 0
}

// isOwnMemo reports whether a package's variable is a map in which fn alone keeps its earlier answers.
// A map of numbers or flags may as well count attempts.
func (c checker) isOwnMemo(v *types.Var, fn *index.Func) bool {
	memo, ok := v.Type().Underlying().(*types.Map)
	if !ok || c.IsAPI(v) {
		return false
	}
	_, counts := memo.Elem().Underlying().(*types.Basic)
	return !counts && !slices.ContainsFunc(c.Uses(v), func(use *ast.Ident) bool { return !index.Contains(fn.Node, use) })
}

// buildsError reports whether call only makes or wraps an error.
func (c checker) buildsError(call *ast.CallExpr) bool {
	callee := c.Callee(call)
	return callee != nil && index.Method(c.TypeOf(call), "Error") != nil && callee.Signature().Recv() == nil &&
		(strings.HasSuffix(callee.Name(), "Errorf") || strings.HasSuffix(index.PackagePath(callee.Pkg()), "errors"))
}
