package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// lookAt lists the uses that can see the place that steps lead to from a local. It does not go on where stop says so,
// nor from a copy of the place, which no later write reaches.
func (a *Analysis) lookAt(v *types.Var, steps index.Steps, stop func(values.Use) bool) (found []values.Use) {
	through := func(u values.Use) bool {
		switch {
		case stop != nil && stop(u), a.IsTarget(u.Value):
			return false
		case a.copiesPlace(u):
			u.Kind, u.Node = values.Computed, u.Value
			found = append(found, u)
			return false
		}
		return true
	}
	followed := map[ast.Node]bool{}
	for uses := a.UsesOfVar(v, values.Query{Steps: steps, Through: through}); len(uses) > 0; uses = uses[1:] {
		u := uses[0]
		rest, handedOut := a.handsOut(u)
		switch {
		case handedOut && u.Frame == nil && !followed[u.Node]:
			followed[u.Node] = true
			uses = append(uses, a.UsesOf(u.Node.(ast.Expr), values.Query{Steps: rest, Through: through})...)
		case handedOut && u.Frame != nil && canReturnReference(u.Frame.Callee):
			u.Kind = values.Opaque
			found = append(found, u)
		case a.looks(u):
			found = append(found, u)
		}
	}
	return found
}

// canReturnReference reports whether any result of fn can lead to other memory.
func canReturnReference(fn *index.Func) bool {
	return index.Some(fn.Sig.Results().Variables(), func(v *types.Var) bool { return caches.CanRefer(v.Type()) })
}

// copiesPlace reports whether reading an expression copies the followed place itself, and no reference to it.
func (a *Analysis) copiesPlace(u values.Use) bool {
	switch parent := a.Parent(u.Value).(type) {
	case *ast.SelectorExpr, *ast.ParenExpr, *ast.IndexExpr:
		return false
	case *ast.UnaryExpr:
		if index.Unaddress(parent) != ast.Expr(parent) {
			return false
		}
	}
	t := a.TypeOf(u.Value)
	for step, rest := u.Steps.Split(); step != ""; step, rest = rest.Split() {
		if index.IsPointer(t) || types.IsInterface(t) || step.Field(t) == nil {
			return false
		}
		t = step.Field(t).Type()
	}
	return !caches.CanRefer(t) && t != types.Typ[types.Invalid]
}

// accessed returns the steps to the part of the object that a use's accessor, such as GetLabels, reads or writes.
func (a *Analysis) accessed(u values.Use) (index.Steps, bool) {
	call, ok := u.Node.(*ast.CallExpr)
	if !ok || u.Value == nil || a.Receiver(call) != u.Value {
		return "", false
	}
	field, isAccessor := library.MetaField(a.Callee(call), a.TypeOf(u.Value))
	// The use's steps start at the embedded field whose method it is.
	if rest, promoted := field.After(index.StepsOf(a.FieldsOf(ast.Unparen(call.Fun).(*ast.SelectorExpr))...)); promoted {
		field = rest
	}
	return field, isAccessor
}

// handsOut reports whether a use is an accessor whose result still leads to the followed place, and by which steps.
func (a *Analysis) handsOut(u values.Use) (index.Steps, bool) {
	field, isAccessor := a.accessed(u)
	if !isAccessor || len(u.Node.(*ast.CallExpr).Args) > 0 || library.IsUnstructured(a.TypeOf(u.Value)) ||
		!caches.CanRefer(a.TypeOf(u.Node.(ast.Expr))) {
		return "", false
	}
	return u.Steps.After(field)
}

// looks reports whether a use can depend on the followed place.
func (a *Analysis) looks(u values.Use) bool {
	call, _ := u.Node.(*ast.CallExpr)
	field, isAccessor := a.accessed(u)
	switch {
	case u.Kind == values.Compared && u.Steps != "", u.Kind == values.Method:
		return false
	case u.Kind == values.Indexed || u.Kind == values.Selected:
		return !a.IsTarget(u.Node.(ast.Expr))
	case call == nil:
		return true
	case library.Logs(a.Index, call), library.OnlyNamesObject(a.Callee(call)), a.BuildsError(call):
		return false
	case !isAccessor:
		return a.CallTo(call, "delete", "clear") == nil
	}
	_, above := u.Steps.After(field)
	_, below := field.After(u.Steps)
	return len(call.Args) == 0 && (above || below) &&
		(!library.IsIdentity(a.Callee(call)) || u.Steps == field && !library.IsUnstructured(a.TypeOf(u.Value)))
}

// Consumers lists the uses that a function, or a callee, makes of what a write has changed, by way of the local v.
func (a *Analysis) Consumers(w *caches.Write, v *types.Var) []values.Use {
	use, ok := Through(w, v, a.Index)
	if !ok {
		return nil
	}
	uses := a.lookAt(v, a.placeOf(use), nil)
	// A map that an accessor has given is not followed from its object.
	for _, alias := range w.Referent.Via {
		if alias == use {
			break
		}
		uses = append(uses, a.lookAt(a.LocalOf(alias.Expr), a.placeOf(alias), nil)...)
	}
	return slices.DeleteFunc(uses, func(u values.Use) bool {
		return u.Kind == values.Held || u.Kind == values.Captured || a.isChange(u) || !a.comesAfter(u, w)
	})
}

// isChange reports whether a use is a library's write, or gives the value that replaces the followed one.
func (a *Analysis) isChange(u values.Use) bool {
	call, ok := u.Node.(*ast.CallExpr)
	if !ok || a.Callee(call) == nil {
		return ok && a.CallTo(call, "append", "len", "cap") != nil
	}
	change, changes := a.ChangeAt(call)
	return changes && !change.Sends ||
		library.FeedsQueue(a.Callee(call).Name()) && library.PackageOf(a.Callee(call)) == library.QueuePackage
}

// comesAfter reports whether a use runs after a write, in the innermost function that both lie in.
func (a *Analysis) comesAfter(u values.Use, w *caches.Write) bool {
	path := []ast.Node{u.Node}
	for frame := u.Frame; frame != nil; frame = frame.Outer {
		path = append(path, frame.Call)
	}
	for _, n := range slices.Backward(path) {
		if n != w.Site || w.Inner == nil {
			_, returns := n.(*ast.ReturnStmt)
			return !index.Contains(w.Site, n) && (returns || !a.Dominates(n, w.Site)) && a.CanFollow(w.Site, n)
		}
		w = w.Inner
	}
	return false
}

// isNotForCache answers whether a write has a purpose that a copy still serves, and none that it would defeat.
func (a *Analysis) isNotForCache(w *caches.Write, v *types.Var, source caches.Referent) index.Answer {
	consumers := a.Consumers(w, v)
	handsOn := func(u values.Use) bool {
		return u.Kind == values.Lent || u.Kind == values.Sent || u.Kind == values.Returned ||
			u.Kind == values.Stored && u.Target != nil
	}
	if !w.Innermost().Sends &&
		(len(consumers) == 0 || source.Owner == caches.Handler && !slices.ContainsFunc(consumers, handsOn)) {
		return index.Refuted(nil,
			"the changed value is sent nowhere, so other code may read the change back from the cache").
			Advise("keep that state somewhere of your own, and leave the cached value as it is")
	}
	fn := a.FuncOf(w.Site)
	for call := range index.OwnIn[*ast.CallExpr](fn) {
		if call != source.Read && call != w.Referent.Expr && call != w.Site && a.CanFollow(w.Site, call) &&
			a.readsCache(call, source.Cache, map[*index.Func]bool{}) && a.mayReadBack(call, w) {
			return index.Undecided(call, "%s reads the same cache afterwards, and may rely on the write",
				a.CalleeText(call))
		}
	}
	if source.Owner == caches.Memo {
		return a.isNoUpdate(w, fn)
	}
	return index.Proved()
}

// readsCache reports whether a call names the variable that holds a cache, or one of its callees does.
func (a *Analysis) readsCache(call *ast.CallExpr, cache *types.Var, seen map[*index.Func]bool) bool {
	if cache == nil || a.Mentions(call.Fun, cache) && a.FuncValue(call.Fun) == nil {
		return cache != nil
	}
	callee := a.Called(call)
	if callee == nil || seen[callee] || index.IsLocal(cache) ||
		!cache.Exported() && callee.Obj != nil && callee.Obj.Pkg() != cache.Pkg() {
		return false
	}
	seen[callee] = true
	return a.Mentions(callee.Body, cache) ||
		index.Some(index.AllIn[*ast.CallExpr](callee), func(inner *ast.CallExpr) bool {
			return a.readsCache(inner, cache, seen)
		})
}

// mayReadBack reports whether a call that reads the cache can get at the written field: it returns what it has read,
// or its code names that field.
func (a *Analysis) mayReadBack(call *ast.CallExpr, w *caches.Write) bool {
	var field string
	for step, rest := w.Referent.Place().Split(); step != ""; step, rest = rest.Split() {
		if step.IsField() {
			field = string(step[1:])
		}
	}
	callee := a.Called(call)
	if callee == nil || field == "" || field == "Object" || canReturnReference(callee) {
		return true
	}
	names := func(fn *index.Func) bool {
		return fn != nil && index.Some(index.AllIn[*ast.SelectorExpr](fn), func(selector *ast.SelectorExpr) bool {
			return selector.Sel.Name == field || selector.Sel.Name == "Get"+field
		})
	}
	return a.callsBelow(call, func(inner *ast.CallExpr) bool { return names(a.Called(inner)) })
}

// isNoUpdate answers whether a write to an entry of a project's own cache is not how that entry is kept up to date.
// Unlike an informer's, such a cache has nothing else that would bring it the change.
func (a *Analysis) isNoUpdate(w *caches.Write, fn *index.Func) index.Answer {
	const advice = "if the entry is meant to change, store a changed copy in its place"
	if _, counts := w.Innermost().Site.(*ast.IncDecStmt); counts {
		return index.Undecided(nil, "the count may be meant to last").Advise(advice)
	}
	if decl := a.DeclOf(fn.Node); decl != nil && library.IsUpdateName(decl.Obj.Name()) {
		return index.Undecided(nil, "%s may be meant to update the entry", decl.Obj.Name()).Advise(advice)
	}
	return index.Every(index.AllIn[*ast.CallExpr](fn), func(call *ast.CallExpr) index.Answer {
		if a.IsLookup(call) && call != w.Referent.Expr && library.IsReadName(a.LookupName(call)) != index.Yes {
			return index.Undecided(call, "%s may save the change, which the entry would then lack", a.CalleeText(call)).
				Advise(advice)
		}
		return index.Proved()
	})
}
