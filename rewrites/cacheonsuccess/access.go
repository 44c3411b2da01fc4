package cacheonsuccess

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

type accessKind int

const (
	reads accessKind = iota + 1
	stores
	evicts
)

// maxWrappers is how many of the project's functions may lie between a call and the cache.
const maxWrappers = 3

// An access is a call or map element that uses something that may be a cache.
type access struct {
	kind  accessKind
	node  ast.Expr
	cache place
	// certain says that it is a cache whatever its use, as opposed to a map or a store of any kind.
	certain bool
	// values are what a store keeps, with its lifetime.
	values []ast.Expr
	// inner is the access that the project's function wrapper makes on node's behalf.
	inner   *access
	wrapper *index.Func
}

// accessAt returns the access that node is, looking through up to depth wrappers, or nil.
func (c checker) accessAt(node ast.Expr, depth int) *access {
	switch node := node.(type) {
	case *ast.IndexExpr:
		return c.mapAccess(node)
	case *ast.CallExpr:
		if c.CallTo(node, "delete", "clear") != nil && len(node.Args) > 0 {
			return &access{kind: evicts, node: node, cache: c.placeOf(node.Args[0])}
		}
		if a := c.methodAccess(node); a != nil {
			return a
		}
		configured := slices.Contains(c.Options.CacheFunctions, c.CalleeName(node))
		a := c.wrappedAccess(node, depth)
		if configured && (a == nil || a.kind != stores) {
			a = &access{kind: stores, node: node, cache: place{root: outside, path: c.CalleeName(node)}, values: c.afterKey(node)}
		}
		if configured {
			a.certain = true
		}
		return a
	}
	return nil
}

// mayStore is a cheap test that node assigns a map element, or calls something
// that could be a cache or a wrapper of one. It loads no other package.
func (c checker) mayStore(node ast.Expr) bool {
	if element, ok := node.(*ast.IndexExpr); ok {
		a := c.mapAccess(element)
		return a != nil && a.kind == stores
	}
	call, ok := node.(*ast.CallExpr)
	if !ok || len(c.Options.CacheFunctions) > 0 {
		return ok
	}
	callee := c.Callee(call)
	return callee == nil && c.VarOf(call.Fun) != nil || callee != nil && (methodKinds[callee.Name()] == stores || c.Program.Owns(callee.Pos()))
}

// outside is the root of the caches that are known only by a configured function.
var outside = types.NewVar(token.NoPos, nil, "outside", nil)

func (c checker) mapAccess(element *ast.IndexExpr) *access {
	if _, isMap := c.TypeOf(element.X).Underlying().(*types.Map); !isMap {
		return nil
	}
	a := &access{kind: reads, node: element, cache: c.placeOf(element.X)}
	if assign, ok := c.Parent(element).(*ast.AssignStmt); ok {
		if i := slices.Index(assign.Lhs, ast.Expr(element)); i >= 0 {
			if assign.Tok != token.ASSIGN {
				return nil
			}
			a.kind, a.values = stores, []ast.Expr{assign.Rhs[min(i, len(assign.Rhs)-1)]}
		}
	}
	return a
}

// methodAccess recognises the methods of cache libraries, of sync.Map, and of an interface with a get/set pair.
func (c checker) methodAccess(call *ast.CallExpr) *access {
	method, receiver := c.Callee(call), c.Receiver(call)
	if method == nil || receiver == nil || methodKinds[method.Name()] == 0 {
		return nil
	}
	a := &access{kind: methodKinds[method.Name()], node: call, certain: inAny(method.Pkg(), cacheLibraries)}
	owner := method.Signature().Recv().Type()
	switch {
	case a.certain || index.TypeName(owner) == "sync.Map":
	case !types.IsInterface(owner) || !hasMethodThat(c.TypeOf(receiver), reads) || !hasMethodThat(c.TypeOf(receiver), stores):
		return nil
	}
	if a.cache = c.placeOf(receiver); a.kind == stores {
		a.values = c.afterKey(call)
	}
	return a
}

func hasMethodThat(t types.Type, kind accessKind) bool {
	iface, ok := t.Underlying().(*types.Interface)
	return ok && index.Some(iface.Methods(), func(m *types.Func) bool { return methodKinds[m.Name()] == kind })
}

// afterKey returns the arguments of a store other than its context and its key.
func (c checker) afterKey(call *ast.CallExpr) []ast.Expr {
	args := slices.DeleteFunc(slices.Clone(call.Args), func(arg ast.Expr) bool { return index.IsContext(c.TypeOf(arg)) })
	if len(args) > 1 && !isTimeType(c.TypeOf(args[1])) {
		return args[1:]
	}
	return args
}

// wrappedAccess returns what a call of one of the project's functions does to a cache that its caller can name.
func (c checker) wrappedAccess(call *ast.CallExpr, depth int) *access {
	if depth == 0 {
		return nil
	}
	wrapper := c.Called(call)
	if _, literal := ast.Unparen(call.Fun).(*ast.FuncLit); wrapper == nil || literal {
		return nil
	}
	inner := c.purposeOf(wrapper, depth-1)
	if inner == nil {
		return nil
	}
	a := &access{kind: inner.kind, node: call, cache: c.seenByCaller(inner.cache, wrapper, call), certain: inner.certain, inner: inner, wrapper: wrapper}
	for _, parameter := range c.parametersIn(inner.values, wrapper) {
		if arg := c.argumentFor(parameter, wrapper, call); arg != nil {
			a.values = append(a.values, arg)
		}
	}
	return a
}

// purposeOf returns the access that fn exists for, or nil. A setter may read and evict as well, and a getter may evict.
func (c checker) purposeOf(fn *index.Func, depth int) *access {
	// A function that is this long does more than wrap a cache, and following its calls would load many packages.
	const maxStatements = 24
	if len(fn.Body.List) > maxStatements {
		return nil
	}
	shared := slices.DeleteFunc(slices.Clone(c.accessesIn(fn, depth)), func(a *access) bool {
		return a.cache.root == nil || index.DeclaredIn(a.cache.root, fn.Body)
	})
	answers := fn.Sig.Results().Len() > 0
	for _, fits := range []func(*access) bool{
		func(a *access) bool {
			return a.kind == stores && len(c.parametersIn(a.values, fn)) > 0 && !c.isLookedUp(a.values)
		},
		func(a *access) bool { return a.kind == reads && answers },
		func(a *access) bool { return a.kind == stores && c.allConstant(a.values) },
		func(a *access) bool { return a.kind == evicts },
	} {
		if i := slices.IndexFunc(shared, fits); i >= 0 {
			return shared[i]
		}
	}
	return nil
}

// accessesIn lists the accesses in fn and its function literals, in source order.
func (c checker) accessesIn(fn *index.Func, depth int) []*access {
	type question struct {
		fn    *index.Func
		depth int
	}
	return index.Memo(c.Index, "cache accesses", question{fn, depth}, func() (found []*access) {
		for e := range index.All[ast.Expr](fn.Body) {
			if a := c.accessAt(e, depth); a != nil {
				found = append(found, a)
			}
		}
		return found
	})
}

// accessesOf lists what fn does to one cache.
func (c checker) accessesOf(cache place, kind accessKind, fn *index.Func) []*access {
	type question struct {
		cache place
		kind  accessKind
		fn    *index.Func
	}
	return index.Memo(c.Index, "accesses of a cache", question{cache, kind, fn}, func() []*access {
		return slices.DeleteFunc(slices.Clone(c.accessesIn(fn, maxWrappers)), func(a *access) bool { return a.cache != cache || a.kind != kind })
	})
}

// splitAt parts accesses, which are in source order, into those that start before pos and the rest.
func splitAt(accesses []*access, pos token.Pos) (before, after []*access) {
	i, _ := slices.BinarySearchFunc(accesses, pos, func(a *access, pos token.Pos) int { return int(a.node.Pos() - pos) })
	return accesses[:i], accesses[i:]
}

// innermost returns the access to the map or library behind all wrappers.
func (a *access) innermost() *access {
	for a.inner != nil {
		a = a.inner
	}
	return a
}
