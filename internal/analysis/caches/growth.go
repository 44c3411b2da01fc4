package caches

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// CarriesTime reports whether the values of a store have a time in them, or read the clock.
func (a *Analysis) CarriesTime(store *Access) bool {
	return slices.ContainsFunc(store.Values, func(value ast.Expr) bool {
		t := index.Deref(a.TypeOf(value))
		fields, ok := t.Underlying().(*types.Struct)
		return index.IsNamed(t, "time.Time") || ok && index.Some(fields.Fields(), func(v *types.Var) bool {
			return index.IsNamed(v.Type(), "time.Time") || library.IsLifetime(v)
		}) || !ok && a.readsClock(value)
	})
}

func (a *Analysis) readsClock(e ast.Expr) bool {
	return slices.ContainsFunc(a.SourcesOf(e), func(source ast.Expr) bool {
		return !a.IsLookup(source) && index.Some(index.All[*ast.CallExpr](source), func(call *ast.CallExpr) bool {
			return library.IsClockName(a.LookupName(call))
		})
	})
}

// ExpiryTest returns a test by which one of a cache's readers compares an entry with the clock, or nil.
func (a *Analysis) ExpiryTest(uses *CacheUses) ast.Expr {
	for _, read := range uses.Accesses {
		if read.Op != library.CacheRead {
			continue
		}
		reads := []*Access{read}
		if fn := a.DeclOf(read.Node); fn != nil {
			for _, call := range a.Callers(fn).Calls {
				if outer := a.AccessAt(call); outer != nil && outer.Inner != nil && outer.Inner.Node == read.Node {
					reads = append(reads, outer)
				}
			}
		}
		for _, each := range reads {
			if test := a.expiryTestOf(each); test != nil {
				return test
			}
		}
	}
	return nil
}

func (a *Analysis) expiryTestOf(read *Access) ast.Expr {
	fn := a.FuncOf(read.Node)
	if fn == nil {
		return nil
	}
	for e := range index.OwnIn[ast.Expr](fn) {
		call, isCall := e.(*ast.CallExpr)
		operation, isOperation := e.(*ast.BinaryExpr)
		if !isCall && !isOperation || !index.IsBool(a.TypeOf(e)) ||
			isOperation && index.IsBool(a.TypeOf(operation.X)) || !a.IsFromRead(read, e) {
			continue
		}
		if a.readsClock(e) || isCall && slices.ContainsFunc(call.Args, a.isTimeParameter) ||
			isCall && a.Called(call) != nil &&
				index.Some(index.AllIn[*ast.CallExpr](a.Called(call)), func(inner *ast.CallExpr) bool {
					return a.readsClock(inner)
				}) {
			return e
		}
	}
	return nil
}

func (a *Analysis) isTimeParameter(e ast.Expr) bool {
	v := a.LocalOf(e)
	return v != nil && index.IsParameter(v) && index.IsNamed(v.Type(), "time.Time") && library.IsClockName(v.Name())
}

// Shrinker returns code that can take entries out of a store's cache, or that limits their number, or nil.
func (a *Analysis) Shrinker(store *Access, uses *CacheUses) ast.Node {
	for _, access := range uses.Accesses {
		if access.Op == library.CacheEvict && a.isInUse(access.Node) {
			return access.Node
		}
	}
	for _, each := range a.Assignments(store.Cache.Last()) {
		assign, ok := each.Node.(*ast.AssignStmt)
		if !ok || index.DeclaredIn(store.Cache.Last(), assign) || !a.isInUse(assign) {
			continue
		}
		root, fn := a.Root(assign.Lhs[0]), a.DeclOf(assign)
		builds := root != nil && a.LocalOf(root) != nil && a.IsNew(root) || fn != nil && fn.IsInit()
		if !builds && a.IsNilAt(assign.Lhs[0], assign) != index.Yes {
			return assign
		}
	}
	for _, count := range uses.Counts {
		if slices.ContainsFunc(control.TestsIn(a.DeclOf(store.Node).Body), func(test ast.Expr) bool {
			return index.Contains(test, count) && len(a.Bypasses(count, store.Node)) > 0
		}) {
			return count
		}
	}
	return nil
}

// isInUse reports whether anything but tests can run the function around n.
func (a *Analysis) isInUse(n ast.Node) bool {
	fn := a.DeclOf(n)
	if fn == nil || fn.IsMain() || fn.IsInit() {
		return true
	}
	return len(a.Callers(fn).Calls) > 0 || !a.CallersKnown(fn).Holds()
}

// HasFixedKeys reports whether all the keys that a store into a map or a sync.Map can be given are constants,
// or values of an enumeration.
func (a *Analysis) HasFixedKeys(store *Access) bool {
	if call, ok := store.Node.(*ast.CallExpr); ok {
		return a.isFromFixedSet(values.Value{Expr: call.Args[0]}, maxWrappers)
	}
	return a.isFromFixedSet(values.Value{Expr: store.Keys()[0]}, maxWrappers)
}

func (a *Analysis) isFromFixedSet(key values.Value, depth int) bool {
	if isEnumeration(a.TypeOf(key.Expr)) {
		return true
	}
	return depth > 0 && !slices.ContainsFunc(a.Origins(key), func(e values.Edge) bool {
		if e.Kind == values.Constant || e.Kind == values.Zero {
			return false
		}
		var parts []ast.Expr
		switch made := e.From.Expr.(type) {
		case *ast.BinaryExpr:
			parts = []ast.Expr{made.X, made.Y}
		case *ast.CompositeLit:
			for _, element := range made.Elts {
				_, value := a.FieldSet(made, element)
				parts = append(parts, value)
			}
		case *ast.CallExpr:
			if a.Receiver(made) == nil && library.BehaviourOf(a.Callee(made)) == library.Computes {
				parts = made.Args
			}
		}
		return len(parts) == 0 || e.From.Steps != "" || slices.ContainsFunc(parts, func(part ast.Expr) bool {
			return part == nil || !a.isFromFixedSet(values.Value{Expr: part, Frame: e.From.Frame}, depth-1)
		})
	})
}

// isEnumeration reports whether t is a boolean, a byte, or a named type whose package declares constants of it.
func isEnumeration(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	if !ok || index.IsBool(t) || basic.Kind() == types.Uint8 || index.Named(t) == nil ||
		index.Named(t).Obj().Pkg() == nil {
		return ok && (index.IsBool(t) || basic.Kind() == types.Uint8)
	}
	scope, count := index.Named(t).Obj().Pkg().Scope(), 0
	for _, name := range scope.Names() {
		if c, isConstant := scope.Lookup(name).(*types.Const); isConstant && types.Identical(c.Type(), t) {
			count++
		}
	}
	return count > 1
}

// FullScan returns a loop over the whole cache that every run of a store can make under its write lock, or nil.
func (a *Analysis) FullScan(store *Access, uses *CacheUses) *ast.RangeStmt {
	for _, scan := range uses.Scans {
		loop, ok := scan.(*ast.RangeStmt)
		if ok && a.goesThroughAll(loop) && a.runsWith(store, loop, 2) {
			return loop
		}
	}
	return nil
}

// goesThroughAll reports whether no count of passes can end a loop early.
func (a *Analysis) goesThroughAll(loop *ast.RangeStmt) bool {
	return !slices.ContainsFunc(a.WaysOut(loop, loop.Body), func(way ast.Stmt) bool {
		// One that stops at the first expired entry goes through all if there is none.
		return !slices.ContainsFunc(a.Guards(way), func(c control.Condition) bool {
			return index.Contains(loop.Body, c.Expr) && a.readsClock(c.Expr) && a.LocalOf(loop.Value) != nil &&
				a.Mentions(c.Expr, a.LocalOf(loop.Value))
		})
	})
}

// runsWith reports whether a store's function runs n under its write lock, itself or in a callee, on any call.
func (a *Analysis) runsWith(store *Access, n ast.Node, depth int) bool {
	fn := a.FuncOf(n)
	if fn == nil || slices.ContainsFunc(a.Guards(n), func(c control.Condition) bool { return a.rations(c.Expr, fn) }) {
		return false
	}
	if fn == a.FuncOf(store.Node) {
		return a.IsLockedAt(n)
	}
	return depth > 0 && slices.ContainsFunc(a.Callers(fn).Calls, func(call *ast.CallExpr) bool {
		if a.HowRun(call) != control.AtOnce {
			return false
		}
		return a.runsWith(store, call, depth-1) || a.FuncOf(call) == a.FuncOf(store.Node) && a.IsLockedAt(n) &&
			!slices.ContainsFunc(a.Guards(call), func(c control.Condition) bool {
				return a.rations(c.Expr, a.FuncOf(call))
			})
	})
}

// rations reports whether a test lets only some calls through: it looks at chance, or at a time, count or threshold that
// is moved on. A small limit on the size counts too, where the function enforces it.
func (a *Analysis) rations(test ast.Expr, fn *index.Func) bool {
	const smallCache = 1000
	return slices.ContainsFunc(a.SourcesOf(test), func(source ast.Expr) bool {
		return index.Some(index.All[ast.Expr](source), func(e ast.Expr) bool {
			if call, ok := e.(*ast.CallExpr); ok {
				return library.IsChance(a.Callee(call)) || library.AddsAtomically(a.Callee(call))
			}
			if limit := a.Constant(e); limit != nil && limit.Kind() == constant.Int && e != test {
				size, _ := constant.Int64Val(limit)
				return size > 1 && size < smallCache && a.evictsOutsideLoops(fn)
			}
			v := a.VarOf(e)
			return v != nil && !index.IsLocal(v) && !a.isMap(e) && !a.isEntryField(e) &&
				slices.ContainsFunc(a.Assignments(v), func(each index.Assignment) bool {
					_, isStatement := each.Node.(ast.Stmt)
					return isStatement && a.DeclOf(each.Node) != nil &&
						!library.IsConstructorName(a.DeclOf(each.Node).Obj.Name())
				})
		})
	})
}

// isEntryField reports whether e is a field of a local, as an entry's expiry is, and not of the receiver.
func (a *Analysis) isEntryField(e ast.Expr) bool {
	if id, ok := e.(*ast.Ident); ok {
		e = a.Whole(id)
	}
	return isOwnLocal(a.PathOf(e).Root)
}

func (a *Analysis) evictsOutsideLoops(fn *index.Func) bool {
	return slices.ContainsFunc(a.AccessesIn(fn), func(c *Access) bool {
		return c.Op == library.CacheEvict && a.LoopOf(c.Innermost().Node) == nil
	})
}
