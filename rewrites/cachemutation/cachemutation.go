// Package cachemutation finds writes to a value that a cache shares between its readers.
//
// Before:
//
//	pod, err := c.pods.Pods(namespace).Get(name)
//	…
//	pod.Labels["team"] = team
//	return c.update(ctx, pod)
//
// After:
//
//	pod = pod.DeepCopy()
//	pod.Labels["team"] = team
//	return c.update(ctx, pod)
//
// It is a finding if:
//   - the memory that is written, here or in a callee, is an informer's or was put in a cache by a lookup;
//   - it is not a cache's own code at work on its entry.
//
// It is fixed if one local leads to all the writes, has a way to be copied, and CanCopy holds.
package cachemutation

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule is cache-mutation.
var Rule = &rule.Rule{
	Name:      "cache-mutation",
	Summary:   "a value that a cache shares between its readers is written to without a copy",
	Doc:       doc,
	Candidate: rule.HasFunction,
	Run:       run,
}

// A checker adds this rule's questions to a pass.
type checker struct{ *rule.Pass }

// A mutation is all that one function writes to one shared value.
type mutation struct {
	writes []*caches.Write
	// source is where the value leaves its cache, which may be in a caller.
	source caches.Referent
}

func run(pass *rule.Pass) {
	c := checker{pass}
	for n := range index.Each[ast.Node](c.Index, c.File.Syntax) {
		if fn := c.FuncAt(n); fn != nil && c.FuncOf(n) == nil && fn.Body != nil && c.MayHoldShared(fn) {
			// A variable may come from the cache by several reads.
			for _, m := range slices.CompactFunc(c.mutationsIn(fn), c.isSameWrite) {
				c.report(m)
			}
		}
	}
}

func (c checker) mutationsIn(fn *index.Func) (found []*mutation) {
	byValue := map[ast.Expr]*mutation{}
	for _, w := range c.WritesIn(fn, func(r caches.Referent) bool { return c.IsShared(r) || c.isWholeObject(r) }) {
		source, shared := c.SharedSource(w.Referent)
		if !shared || w.Referent.Owner == caches.Caller && !c.answersFor(w.Referent) || c.isCalleesFault(w.Inner) {
			continue
		}
		if why := c.deliberate(w, source); why != "" {
			c.Note(w.Site, why)
			continue
		}
		if byValue[w.Referent.Expr] == nil {
			byValue[w.Referent.Expr] = &mutation{source: source}
			found = append(found, byValue[w.Referent.Expr])
		}
		byValue[w.Referent.Expr].writes = append(byValue[w.Referent.Expr].writes, w)
	}
	return found
}

// isWholeObject reports whether a referent comes in as a parameter that is a Kubernetes object.
func (c checker) isWholeObject(r caches.Referent) bool {
	v := c.LocalOf(r.Expr)
	if r.Owner != caches.Caller || v == c.Owner(v).Sig.Recv() {
		return false
	}
	return library.IsAPIObject(v.Type()) && (index.IsPointer(v.Type()) || types.IsInterface(v.Type()))
}

// isForOwnUse reports whether a function does more with a parameter that it has changed than hand it back.
func (c checker) isForOwnUse(w *caches.Write) bool {
	return w.Innermost().Sends ||
		slices.ContainsFunc(c.Consumers(w, c.LocalOf(w.Referent.Expr)), func(u values.Use) bool {
			return u.Kind != values.Returned
		})
}

// answersFor reports whether the writes through a parameter are its own function's fault: that takes a whole object, and
// changes it for a use of its own. Any others are the fault of the caller that hands it a cache's value.
func (c checker) answersFor(parameter caches.Referent) bool {
	return c.isWholeObject(parameter) && index.Memo(c.Index, "answers for writes", parameter.Expr, func() bool {
		fn := c.Owner(c.LocalOf(parameter.Expr))
		writes := c.WritesIn(fn, func(r caches.Referent) bool { return r.Expr == parameter.Expr })
		switch {
		case slices.ContainsFunc(writes, func(w *caches.Write) bool { return w.Sends }):
			return true
		case !slices.ContainsFunc(writes, c.isForOwnUse):
			return false
		}
		// No caller sees the write of a function that it calls as a value.
		return len(c.Callers(fn).Values) > 0 || index.Every(slices.Values(writes), c.CallersIgnore).Holds()
	})
}

// isCalleesFault reports whether a function on the way to a write answers for it. w may be nil.
func (c checker) isCalleesFault(w *caches.Write) bool {
	return w != nil && (c.answersFor(w.Referent) && !c.FileOf(w.Site).Generated || c.isCalleesFault(w.Inner))
}

// deliberate says why a write is harmless or meant, or returns "".
func (c checker) deliberate(w *caches.Write, source caches.Referent) string {
	if c.IsUnsaved(w) {
		return "the object is a new one, which no cache holds"
	}
	if source.Owner != caches.Memo {
		return ""
	}
	for inner := w; inner != nil; inner = inner.Inner {
		if c.IsLockedAt(inner.Site) {
			return "the entry is updated under a lock"
		}
	}
	if slices.ContainsFunc(c.AccessesIn(c.FuncOf(w.Site)), func(store *caches.Access) bool {
		return store.Op == library.CacheStore && store.Innermost().Cache.Last() == source.Cache &&
			c.CanFollow(w.Site, store.Node)
	}) {
		return "the changed entry is stored again"
	}
	return ""
}

func (c checker) report(m *mutation) {
	first := m.writes[0]
	name := c.Brief(first.Referent.Expr)
	if via := first.Referent.Via; len(via) > 0 {
		name = c.Brief(via[0].Expr)
	}
	from := map[caches.Owner]string{
		caches.Informer: "an informer's cache", caches.Handler: "an informer's cache, which hands it to every handler",
	}[m.source.Owner]
	if m.source.Owner == caches.Memo {
		from = "the cache in " + m.source.Cache.Name()
	}
	finding := rule.Finding{
		Node: first.Site,
		Message: fmt.Sprintf("%s shares memory with %s, so this write races with its other readers and changes what they get",
			name, from),
		Trace: []rule.Step{{Node: m.source.Read, Text: "the value leaves the cache uncopied"}},
	}
	if first.Inner != nil {
		finding.Trace = append(finding.Trace, rule.Step{Node: first.Innermost().Site, Text: "the write"})
	}
	finding.Fix, finding.Plan = c.repair(m)
	c.Report(finding)
}

func (c checker) isSameWrite(m, other *mutation) bool {
	a, b := m.writes[0], other.writes[0]
	return a.Site == b.Site && len(a.Referent.Via) > 0 && len(b.Referent.Via) > 0 &&
		a.Referent.Via[0].Expr == b.Referent.Via[0].Expr
}
