package caches

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// maxWrappers is how many of the project's functions may lie between a call and the cache.
const maxWrappers = 3

// An Access is a call or map element that uses something that may be a cache.
type Access struct {
	Op   library.CacheOp
	Node ast.Expr
	// Cache is the map or library's value, as Node's function would name it. It is none if no variable leads there.
	Cache index.Path
	// Container is that value's expression. It is nil for a wrapper's call and for a configured function.
	Container ast.Expr
	// Slot, if set, is the flag or pointer of a cache of a single value, which has no Container and no keys.
	Slot ast.Expr
	// Certain says that it is a cache whatever its use, as opposed to a map or a store of any kind.
	Certain bool
	// Values are what a store keeps, with its lifetime.
	Values []ast.Expr
	// Inner is the access that the project's function Wrapper makes on Node's behalf.
	Inner   *Access
	Wrapper *index.Func
}

// Innermost returns the access to the map or library behind all wrappers.
func (c *Access) Innermost() *Access {
	for c.Inner != nil {
		c = c.Inner
	}
	return c
}

// Is reports whether c, which may be nil, does op to a cache.
func (c *Access) Is(op library.CacheOp, cache index.Path) bool {
	return c != nil && c.Op == op && c.Cache == cache
}

// Keys lists the operands that say which entry is meant.
func (c *Access) Keys() []ast.Expr {
	if c.Slot != nil {
		return nil
	}
	if element, ok := c.Node.(*ast.IndexExpr); ok {
		return []ast.Expr{element.Index}
	}
	return slices.DeleteFunc(slices.Clone(c.Node.(*ast.CallExpr).Args), func(arg ast.Expr) bool {
		return slices.Contains(c.Values, arg) || arg == c.Container
	})
}

// AccessAt returns the access that e is, or nil.
func (a *Analysis) AccessAt(e ast.Expr) *Access { return a.accessAt(e, maxWrappers) }

// configured is the root of the caches that are known only by a configured function.
var configured = types.NewVar(token.NoPos, nil, "configured", nil)

func (a *Analysis) accessAt(e ast.Expr, depth int) *Access {
	switch e := e.(type) {
	case *ast.IndexExpr:
		return a.mapAccess(e)
	case *ast.CallExpr:
		if a.CallTo(e, "delete", "clear", "maps.DeleteFunc") != nil && len(e.Args) > 0 {
			return &Access{Op: library.CacheEvict, Node: e, Cache: a.CacheAt(e.Args[0]), Container: e.Args[0]}
		}
		if access := a.methodAccess(e); access != nil {
			return access
		}
		access, name := a.wrappedAccess(e, depth), a.CalleeName(e)
		if slices.Contains(a.Extensions.CacheFunctions, name) {
			if access == nil || access.Op != library.CacheStore {
				cache := index.Path{Root: configured, Steps: index.Steps("").Append(index.Step(name))}
				access = &Access{Op: library.CacheStore, Node: e, Cache: cache, Values: a.afterKey(e)}
			}
			access.Certain = true
		}
		return access
	}
	return nil
}

// MayStore is a cheap test that e assigns a map element, or calls something
// that could be a cache or a wrapper of one. It loads no other package.
func (a *Analysis) MayStore(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.IndexExpr:
		return a.IsTarget(e) && a.isMap(e.X)
	case *ast.CallExpr:
		callee := a.Callee(e)
		if len(a.Extensions.CacheFunctions) > 0 || callee == nil {
			return len(a.Extensions.CacheFunctions) > 0 || a.VarOf(e.Fun) != nil
		}
		return library.CacheOpOf(callee.Name()) == library.CacheStore || a.Program.Owns(callee.Pos())
	}
	return false
}

func (a *Analysis) isMap(e ast.Expr) bool {
	_, ok := a.TypeOf(e).Underlying().(*types.Map)
	return ok
}

func (a *Analysis) mapAccess(element *ast.IndexExpr) *Access {
	if !a.isMap(element.X) {
		return nil
	}
	access := &Access{Op: library.CacheRead, Node: element, Cache: a.CacheAt(element.X), Container: element.X}
	if a.IsTarget(element) {
		assign, ok := a.Parent(element).(*ast.AssignStmt)
		if !ok || assign.Tok != token.ASSIGN {
			return nil
		}
		i := slices.Index(assign.Lhs, ast.Expr(element))
		access.Op, access.Values = library.CacheStore, []ast.Expr{assign.Rhs[min(i, len(assign.Rhs)-1)]}
	}
	return access
}

// methodAccess recognises the methods of cache libraries, of sync.Map, and of an interface with a get/set pair.
func (a *Analysis) methodAccess(call *ast.CallExpr) *Access {
	method, receiver := a.Callee(call), a.Receiver(call)
	if method == nil || receiver == nil || library.CacheOpOf(method.Name()) == library.NoCacheOp {
		return nil
	}
	certain := library.IsCacheLibrary(method.Pkg())
	if !certain && !index.IsNamed(method.Signature().Recv().Type(), "sync.Map") && !hasGetAndSet(a.TypeOf(receiver)) {
		return nil
	}
	access := &Access{
		Op: library.CacheOpOf(method.Name()), Node: call, Cache: a.CacheAt(receiver),
		Container: receiver, Certain: certain,
	}
	if access.Op == library.CacheStore || access.Op == library.CacheRenew {
		access.Values = a.afterKey(call)
	}
	return access
}

func hasGetAndSet(t types.Type) bool {
	iface, ok := t.Underlying().(*types.Interface)
	has := func(op library.CacheOp) bool {
		return index.Some(iface.Methods(), func(m *types.Func) bool { return library.CacheOpOf(m.Name()) == op })
	}
	return ok && has(library.CacheRead) && has(library.CacheStore)
}

// afterKey returns the arguments of a store other than its context and its key.
func (a *Analysis) afterKey(call *ast.CallExpr) []ast.Expr {
	args := slices.DeleteFunc(slices.Clone(call.Args), func(arg ast.Expr) bool { return index.IsContext(a.TypeOf(arg)) })
	if len(args) > 1 && !library.IsTime(a.TypeOf(args[1])) {
		return args[1:]
	}
	return args
}

// wrappedAccess returns what a call of one of the project's functions does to a cache that its caller can name.
func (a *Analysis) wrappedAccess(call *ast.CallExpr, depth int) *Access {
	if _, literal := ast.Unparen(call.Fun).(*ast.FuncLit); depth == 0 || literal || a.Called(call) == nil {
		return nil
	}
	wrapper := a.Called(call)
	inner := a.purposeOf(wrapper, depth-1)
	if inner == nil {
		return nil
	}
	access := &Access{
		Op: inner.Op, Node: call, Cache: a.CacheForCaller(inner.Cache, wrapper, call), Certain: inner.Certain,
		Inner: inner, Wrapper: wrapper,
	}
	for _, parameter := range a.parametersIn(inner.Values, wrapper) {
		if arg, _ := a.Passed(call, wrapper, parameter); arg != nil {
			access.Values = append(access.Values, arg)
		}
	}
	return access
}

// PurposeOf returns the access that fn exists for, or nil. A setter may read and evict as well, and a getter may evict.
func (a *Analysis) PurposeOf(fn *index.Func) *Access { return a.purposeOf(fn, maxWrappers-1) }

func (a *Analysis) purposeOf(fn *index.Func, depth int) *Access {
	// A function that is this long does more than wrap a cache, and following its calls would load many packages.
	const maxStatements = 24
	if len(fn.Body.List) > maxStatements {
		return nil
	}
	shared := slices.DeleteFunc(slices.Clone(a.accessesIn(fn, depth)), func(c *Access) bool {
		return c.Cache.Root == nil || index.DeclaredIn(c.Cache.Root, fn.Body)
	})
	for _, fits := range []func(*Access) bool{
		func(c *Access) bool {
			return c.Op == library.CacheStore && len(a.parametersIn(c.Values, fn)) > 0 && !a.IsLookedUp(c.Values...)
		},
		func(c *Access) bool { return c.Op == library.CacheRead && fn.Sig.Results().Len() > 0 },
		func(c *Access) bool { return c.Op == library.CacheStore && a.AreConstant(c.Values) },
		func(c *Access) bool { return c.Op == library.CacheEvict },
		func(c *Access) bool { return c.Op == library.CacheRenew },
	} {
		if i := slices.IndexFunc(shared, fits); i >= 0 {
			return shared[i]
		}
	}
	return nil
}

// parametersIn lists fn's parameters that the values are made of.
func (a *Analysis) parametersIn(values []ast.Expr, fn *index.Func) []*types.Var {
	sources := a.SourcesOf(values...)
	return slices.DeleteFunc(slices.Collect(fn.Sig.Params().Variables()), func(v *types.Var) bool {
		return !slices.ContainsFunc(sources, func(e ast.Expr) bool { return a.Mentions(e, v) })
	})
}

// AccessesIn lists the accesses in fn and its function literals, in source order.
func (a *Analysis) AccessesIn(fn *index.Func) []*Access { return a.accessesIn(fn, maxWrappers) }

func (a *Analysis) accessesIn(fn *index.Func, depth int) []*Access {
	type question struct {
		fn    *index.Func
		depth int
	}
	return index.Memo(a.Index, "cache accesses", question{fn, depth}, func() (found []*Access) {
		for e := range index.AllIn[ast.Expr](fn) {
			if access := a.accessAt(e, depth); access != nil {
				found = append(found, access)
			}
		}
		return found
	})
}

// AccessesOf lists the places where fn does op to one cache.
func (a *Analysis) AccessesOf(cache index.Path, op library.CacheOp, fn *index.Func) []*Access {
	type question struct {
		cache index.Path
		op    library.CacheOp
		fn    *index.Func
	}
	return index.Memo(a.Index, "accesses of a cache", question{cache, op, fn}, func() []*Access {
		return slices.DeleteFunc(slices.Clone(a.AccessesIn(fn)), func(c *Access) bool { return !c.Is(op, cache) })
	})
}
