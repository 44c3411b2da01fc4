package caches

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// isCopiedOut reports whether steps lead through an accessor that, on a value of type t, gives a copy.
func isCopiedOut(t types.Type, steps index.Steps) bool {
	first, _ := steps.Split()
	return first == index.FieldStep("ObjectMeta") && library.IsUnstructured(t)
}

// call goes on from a result to what the callee returns.
func (w *refWalk) call(r Referent, call *ast.CallExpr) {
	callee, receiver := w.Callee(call), w.Receiver(call)
	first, rest := r.Steps.Split()
	inElements := first == index.Element || first == index.Inside
	switch {
	case w.Unconvert(call) != call,
		library.GivesPartOf(callee) && (types.IsInterface(w.TypeOf(call.Args[0])) || r.Steps == anyPart):
		w.to(r, call.Args[0], r.Steps)
	case library.GivesPartOf(callee):
		r.Field = ""
		w.to(r, call.Args[0], "")
	case w.CallTo(call, "append") != nil:
		w.to(r, call.Args[0], r.Steps)
		for _, arg := range call.Args[1:] {
			if first == index.Inside || inElements && call.Ellipsis.IsValid() {
				w.to(r, arg, r.Steps)
			} else if inElements {
				w.to(r, arg, rest)
			}
		}
	case library.CopiesOneLevel(callee):
		if inElements {
			w.to(r, call.Args[0], r.Steps)
		}
	case w.Info(call).Types[call.Fun].IsBuiltin(), callee != nil && library.IsCopyName(callee.Name()):
	case inElements && w.filtered(r.Ref, call) != nil:
		w.to(r, w.filtered(r.Ref, call), r.Steps)
	case receiver != nil && w.libraryMethod(r, call):
	case callee == nil && w.Called(call) == nil:
		w.emit(Unknown, r)
	default:
		for _, fn := range w.Callees(call) {
			w.results(r, call, fn)
		}
	}
}

// filtered returns the list of objects that a library's call is given, if it returns one of the same type; or nil.
// Such a function picks or orders the objects, and does not copy them.
func (a *Analysis) filtered(result Ref, call *ast.CallExpr) ast.Expr {
	list, ok := a.typeOf(result).(*types.Slice)
	if !ok || a.Callee(call) == nil || a.Program.Owns(a.Callee(call).Pos()) || !index.IsPointer(list.Elem()) ||
		!library.IsAPIObject(list.Elem()) {
		return nil
	}
	if i := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return types.Identical(a.TypeOf(arg), list) }); i >= 0 {
		return call.Args[i]
	}
	return nil
}

// libraryMethod goes on from the result of a method that the tables know, and reports whether they do.
func (w *refWalk) libraryMethod(r Referent, call *ast.CallExpr) bool {
	callee, receiver := w.Callee(call), w.Receiver(call)
	t := w.TypeOf(receiver)
	field, isAccessor := library.MetaField(callee, t)
	switch {
	case callee == nil:
		return false
	case library.IsUnstructured(t):
		if callee.Name() == "UnstructuredContent" {
			w.to(r, receiver, r.Steps.Prepend(index.FieldStep("Object")))
		} else if callee.Name() == "GetObjectKind" {
			w.to(r, receiver, r.Steps)
		}
	case isAccessor, callee.Name() == "GetObjectKind":
		w.to(r, receiver, field+r.Steps)
	case library.ReadsInformerCache(callee, t) && !w.isHandWritten(call):
		_, isList := w.typeOf(r.Ref).Underlying().(*types.Slice)
		if r.Read, r.Cache = call, w.listerOf(receiver); r.Result == 0 && (!isList || r.Steps != "") {
			w.emit(Informer, r)
		}
	case library.IsCacheLibrary(callee.Pkg()) && callee.Name() == "Value":
		w.to(r, receiver, r.Steps)
	case !w.Program.Owns(callee.Pos()):
		w.readsMemo(r, call)
	default:
		return false
	}
	return true
}

// isHandWritten reports whether a lister's method has bodies that say better what it returns than its shape does.
func (a *Analysis) isHandWritten(call *ast.CallExpr) bool {
	home := a.Program.FileAt(a.Callee(call).Pos())
	return home != nil && !home.Generated && len(a.Callees(call)) > 0
}

// listerOf returns the field or variable at the start of c.pods.Pods(namespace), or nil.
func (a *Analysis) listerOf(e ast.Expr) *types.Var {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && a.Receiver(call) != nil {
		return a.listerOf(a.Receiver(call))
	}
	return a.VarOf(e)
}

// results restates what a callee's result refers to in the terms of a call.
func (w *refWalk) results(r Referent, call *ast.CallExpr, fn *index.Func) {
	if w.depth == 0 || r.Steps.Len() > maxRefSteps {
		w.emit(Unknown, r)
		return
	}
	for _, inner := range w.returned(fn, r.Result, r.Steps, reach{w.depth - 1, w.rough}) {
		if w.rough && inner.Owner == Handler && w.Owner(w.LocalOf(inner.Expr)) == fn {
			continue // this call gives it its object, and no informer
		}
		next := r
		next.types, next.Resliced = union(r.types, inner.types), r.Resliced || inner.Resliced
		if inner.Owner != Caller {
			next.Read, next.Cache = inner.Read, inner.Cache
			w.emit(inner.Owner, next)
			continue
		}
		if inner.Field += r.Field; w.Owner(w.LocalOf(inner.Expr)) != fn {
			w.emit(Unknown, next) // a literal returns what it has captured
		} else if ref, ok := w.PassedFor(call, inner); ok {
			next.Ref = ref
			w.visit(next)
		}
	}
}

// argumentRef restates a reference that a parameter of type t leads to in the terms of its argument.
// It reports false if that is the address of a variable.
func (a *Analysis) argumentRef(arg ast.Expr, t types.Type, ref Ref) (Ref, bool) {
	ref.Expr = arg
	if !index.IsPointer(t) || index.IsPointer(a.TypeOf(arg)) || types.IsInterface(a.TypeOf(arg)) {
		return ref, true
	}
	if first, rest := ref.Steps.Split(); first == index.Pointee {
		ref.Steps = rest
	} else if first == "" {
		holder, ok := a.HolderOf(arg)
		holder.Field = holder.then(ref.Field)
		return holder, ok
	}
	return ref, true
}

// returned lists what the reference that steps lead to from a function's result may refer to.
func (a *Analysis) returned(fn *index.Func, result int, steps index.Steps, r reach) []Referent {
	type question struct {
		fn     *index.Func
		result int
		reach  reach
		steps  index.Steps
	}
	return index.Memo(a.Index, "referents of a result", question{fn, result, r, steps}, func() (found []Referent) {
		for stmt := range index.OwnIn[*ast.ReturnStmt](fn) {
			ref := Ref{Expr: a.ReturnedAt(fn, stmt, result), Steps: steps}
			if len(stmt.Results) == 1 {
				ref.Result = result
			}
			if ref.Expr == nil {
				continue
			}
			for _, each := range a.returnedBy(stmt, ref, r) {
				if !slices.ContainsFunc(found, func(old Referent) bool {
					return old.Ref == each.Ref && old.Read == each.Read
				}) {
					found = append(found, each)
				}
			}
		}
		return found
	})
}

func (a *Analysis) returnedBy(stmt *ast.ReturnStmt, ref Ref, r reach) (found []Referent) {
	if len(stmt.Results) > 0 {
		return a.referentsOf(ref, r).All
	}
	reaching, _ := a.Reaching(a.LocalOf(ref.Expr), stmt)
	for _, each := range reaching {
		if each.Value != nil {
			found = append(found, a.referentsOf(Ref{Expr: each.Value, Result: each.Result, Steps: ref.Steps}, r).All...)
		}
	}
	return found
}

// parameter ends the walk at a parameter, which is an informer's object if its function is a handler.
func (w *refWalk) parameter(r Referent, v *types.Var) {
	fn := w.Owner(v)
	switch {
	case v == fn.Sig.Recv():
		w.emit(Caller, r)
	case library.IsInformerEvent(v.Type()):
		r.Read = r.Expr
		w.emit(Handler, r)
	case types.IsInterface(v.Type()) &&
		(library.IsAPIObject(v.Type()) || v.Type().Underlying().(*types.Interface).NumMethods() == 0) &&
		(fn.Sig.Results().Len() == 0 || slices.ContainsFunc(r.types, library.IsAPIObject)):
		// Telling them apart means finding the function's users, which a rough walk is spared.
		owners := []Owner{Caller, Handler}
		if !w.rough {
			owners = []Owner{w.lenderOf(fn)}
		}
		for _, owner := range owners {
			if owner != Caller {
				r.Read = r.Expr
			}
			w.emit(owner, r)
		}
	default:
		w.emit(Caller, r)
	}
}

// lenderOf says whether fn is an informer's Handler, is called with an Informer's objects in a
// list, or just has a Caller.
func (a *Analysis) lenderOf(fn *index.Func) Owner {
	if library.IsHandlerMethod(fn.Obj) {
		return Handler
	}
	for _, value := range a.Callers(fn).Values {
		switch parent := a.Parent(value).(type) {
		case *ast.KeyValueExpr:
			if library.IsHandlerField(a.VarOf(parent.Key)) {
				return Handler
			}
		case *ast.AssignStmt:
			if library.IsHandlerField(a.VarOf(a.AssignedTo(value, 0))) {
				return Handler
			}
		case *ast.CallExpr:
			if library.LendsCachedObjects(a.Callee(parent)) {
				return Informer
			}
		}
	}
	return Caller
}

// readsMemo ends the walk at a read of a map or a library's cache, if that keeps the results of lookups,
// and reports whether it does.
func (w *refWalk) readsMemo(r Referent, e ast.Expr) bool {
	if r.Read, r.Cache = e, w.memoAt(e); r.Result != 0 || r.Cache == nil {
		return false
	}
	w.emit(Memo, r)
	return true
}

// memoAt returns the variable that holds such a cache, if e reads one, and otherwise nil.
func (a *Analysis) memoAt(e ast.Expr) *types.Var {
	read := a.accessAt(e, 0)
	if read == nil || read.Op != library.CacheRead || read.Container == nil {
		return nil
	}
	if call, ok := e.(*ast.CallExpr); ok &&
		(a.IsDynamic(call) && !read.Certain || library.CopiesEntries(a.Callee(call).Pkg())) {
		return nil
	}
	cache := read.Cache.Last()
	if cache == nil || index.IsLocal(cache) && !index.IsParameter(cache) && a.Owner(cache) == a.FuncOf(e) {
		return nil
	}
	if len(a.memoised(cache)) == 0 || !a.OutlivesCallInModule(read.Cache, a.FuncOf(e)) {
		return nil
	}
	return cache
}

// memoised lists the types of the plain data that lookups put in the cache that a variable holds.
func (a *Analysis) memoised(cache *types.Var) []types.Type {
	return index.Memo(a.Index, "memoised types", cache, func() (found []types.Type) {
		if table, ok := cache.Type().Underlying().(*types.Map); ok && library.IsLiveObject(table.Elem()) ||
			!a.Program.Owns(cache.Pos()) ||
			!index.IsNamed(cache.Type(), "sync.Map") && a.isEncoded(cache) {
			return nil
		}
		for _, use := range a.Uses(cache) {
			e, _ := a.Parent(a.Whole(use)).(ast.Expr)
			if method, ok := e.(*ast.SelectorExpr); ok && a.CallOf(method) != nil {
				e = a.CallOf(method)
			}
			found = append(found, a.lookedUpFor(a.accessAt(e, 0), maxWrappers)...)
		}
		return slices.DeleteFunc(found, func(t types.Type) bool { return library.IsLiveObject(t) || !CanRefer(t) })
	})
}

// isEncoded reports whether v is a field with a tag, and so is data and no cache.
func (a *Analysis) isEncoded(v *types.Var) bool {
	id := a.Declaration(v)
	if id == nil {
		return false
	}
	field, ok := a.Parent(id).(*ast.Field)
	return ok && field.Tag != nil
}

// lookedUpFor lists the result types of the lookups that a store keeps, and that a hit skips. store may be nil.
func (a *Analysis) lookedUpFor(store *Access, depth int) (found []types.Type) {
	if store == nil || store.Op != library.CacheStore {
		return nil
	}
	for _, source := range a.SourcesOf(store.Values...) {
		call, ok := ast.Unparen(source).(*ast.CallExpr)
		if !ok || !a.IsFallible(call) || library.IsReadName(a.LookupName(call)) == index.No ||
			library.IsConstructorName(a.LookupName(call)) {
			continue
		}
		if store.Certain || len(a.HitTestsOf(store.Cache, call)) > 0 {
			found = append(found, a.Results(call)[0])
		}
	}
	fn := a.DeclOf(store.Node)
	if len(found) > 0 || depth == 0 || fn == nil || len(a.parametersIn(store.Values, fn)) == 0 {
		return found
	}
	for _, call := range slices.Concat(a.Callers(fn).Calls, a.InterfaceCalls(fn)) {
		found = append(found, a.lookedUpFor(a.AccessAt(call), depth-1)...)
	}
	return found
}

// IsShared reports whether a referent is data that a cache hands to all its readers.
func (a *Analysis) IsShared(r Referent) bool {
	switch r.Owner {
	case Handler:
		return true
	case Informer:
		call, ok := r.Read.(*ast.CallExpr)
		return !ok || !library.IsStoreMethod(a.Callee(call)) || slices.ContainsFunc(r.types, library.IsAPIObject)
	case Memo:
		// An entry's own fields, such as a count of hits, are not what the lookup gave.
		return slices.ContainsFunc(a.memoised(r.Cache), func(kept types.Type) bool {
			return slices.ContainsFunc(r.types, func(t types.Type) bool {
				return !types.IsInterface(t) && types.Identical(t, kept)
			})
		})
	}
	return false
}
