package caches

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// CacheUses is all that the main modules do with a cache's map or library value, tests aside.
// For a wrapper type that has several instances, it is what is done to any of them: see MayBeOneCache.
type CacheUses struct {
	// Accesses are the innermost ones. Counts take the number of entries, and Scans go through them.
	Accesses []*Access
	Counts   []*ast.CallExpr
	Scans    []ast.Node
	// Others are the uses that are none of these, and do more than move the value around.
	Others []values.Use
	// Passed says that callers out of sight can pass the cache in, and so use it too.
	Passed bool
}

// UsesOfCache lists the uses of the cache behind an access. It has none for a configured function.
func (a *Analysis) UsesOfCache(access *Access) *CacheUses {
	container := access.Innermost().Container
	if container == nil {
		return &CacheUses{}
	}
	start := holder{a.VarOf(container), ""}
	if start.v == nil || index.IsLocal(start.v) {
		return a.usesOfContainer(container)
	}
	return index.Memo(a.Index, "uses of a cache", start, func() *CacheUses { return a.usesOfContainer(container) })
}

// A holder is a variable that holds a cache, or holds it as an element.
type holder struct {
	v     *types.Var
	steps index.Steps
}

func (a *Analysis) usesOfContainer(container ast.Expr) *CacheUses {
	found := &CacheUses{}
	// Each variable that the cache has been copied from shares it.
	var holders []holder
	add := func(value values.Value) {
		h := holder{a.VarOf(value.Expr), value.Steps}
		if first, _ := value.Steps.Split(); h.v != nil && !first.IsField() && !slices.Contains(holders, h) {
			holders = append(holders, h)
		}
	}
	start := values.Value{Expr: index.Unaddress(container)}
	add(start)
	values.Trace(a.Values, start, struct{}{}, func(none struct{}, _ values.Value, e values.Edge) (struct{}, bool) {
		if found.Passed = found.Passed || e.Kind == values.UnseenCaller; e.From.Expr != nil &&
			(!e.IsOrigin() || e.Kind == values.Made) {
			add(values.Value{Expr: index.Unaddress(e.From.Expr), Steps: e.From.Steps})
		}
		return none, true
	})
	// What a cache's interface hides is its own business.
	behindInterface := func(fn *index.Func) bool {
		return fn.Sig.Recv() != nil && types.IsInterface(a.TypeOf(container)) &&
			index.Method(a.TypeOf(container), fn.Obj.Name()) != nil
	}
	seen := map[ast.Node]bool{}
	for _, h := range holders {
		for _, u := range a.UsesOfVar(h.v, values.Query{Steps: h.steps, Everywhere: true, Skip: behindInterface}) {
			if !seen[u.Node] && a.classify(u, found) {
				seen[u.Node] = true
			}
		}
	}
	return found
}

// classify adds a use to those found, unless it only moves the cache around, and reports whether it did.
func (a *Analysis) classify(u values.Use, found *CacheUses) bool {
	call, _ := u.Node.(*ast.CallExpr)
	switch u.Kind {
	case values.Held, values.Returned, values.Sent, values.Spawned, values.Deferred, values.Captured, values.Compared:
		return false
	case values.Stored:
		if u.Target != nil {
			return false
		}
	case values.Method:
		if call = a.CallOf(u.Node.(ast.Expr)); call != nil && len(a.FieldsOf(u.Node.(*ast.SelectorExpr))) == 0 {
			return false // the call is a use too, or its body is followed
		}
	}
	if u.Steps.Has(index.Inside) || call != nil && library.Logs(a.Index, call) { // a closure's code is followed
		return false
	}
	e, _ := u.Node.(ast.Expr)
	if call != nil {
		e = call
	}
	switch access := a.accessAt(e, 0); {
	case access != nil && access.Op == library.CacheCount, u.Kind == values.Builtin && a.CallTo(call, "len") != nil:
		found.Counts = append(found.Counts, call)
	case access != nil && (access.Container == u.Value || u.Kind == values.Method):
		found.Accesses = append(found.Accesses, access)
	case u.Kind == values.Ranged, call != nil && a.MethodCall(call, "Range") != nil:
		found.Scans = append(found.Scans, u.Node)
	default:
		found.Others = append(found.Others, u)
	}
	return true
}
