// Package cachegrowth finds a long-lived map of expiring entries that grows without limit, or pays
// for its limit on every store.
//
//	if e, ok := c.entries[addr]; ok && time.Now().Before(e.until) {
//		return e.country
//	}
//	…
//	c.entries[addr] = entry{country, time.Now().Add(time.Hour)} // and nothing ever deletes one
//
// It is a finding if the map outlives the call, its readers compare an entry with the clock, its keys
// are not from a fixed set, and either:
//   - nothing deletes an entry, replaces the map or limits its size; or
//   - the function that stores can go through the whole map, on any call, under its write lock.
//
// How much to keep is a person's choice, so there is no fix.
package cachegrowth

import (
	_ "embed"
	"fmt"
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule is cache-growth.
var Rule = &rule.Rule{
	Name:      "cache-growth",
	Summary:   "a map of expiring entries grows without limit, or is scanned whole on each store",
	Doc:       doc,
	Candidate: candidate,
	Run:       run,
}

// candidate holds for a file that may assign a map's element or store in a sync.Map. The clock may be read in another.
func candidate(text []byte, _ rule.Options) bool {
	return rule.Contains(text, "]") && rule.Contains(text, "=") || rule.Contains(text, "Store", "Swap")
}

// A checker adds this rule's questions to a pass.
type checker struct{ *rule.Pass }

func run(pass *rule.Pass) {
	c := checker{pass}
	for e := range index.Each[ast.Expr](c.Index, c.File.Syntax) {
		if store := c.timedStore(e); store != nil {
			c.check(store)
		}
	}
}

// timedStore returns the store that e is, if it puts an entry with a time in a map or a sync.Map that outlives the call.
func (c checker) timedStore(e ast.Expr) *caches.Access {
	if _, isElement := e.(*ast.IndexExpr); (!isElement || !c.MayStore(e)) &&
		c.CallTo(e, "sync.Map.Store", "sync.Map.Swap", "sync.Map.LoadOrStore") == nil {
		return nil
	}
	store := c.AccessAt(e)
	if store == nil || store.Op != library.CacheStore || store.Cache.Last() == nil ||
		store.Cache.Steps.Has(index.Element) ||
		c.DeclOf(e) == nil || !c.CarriesTime(store) || !c.OutlivesCallInModule(store.Cache, c.FuncOf(e)) {
		return nil
	}
	return store
}

func (c checker) check(store *caches.Access) {
	uses, name := c.UsesOfCache(store), c.Brief(store.Container)
	expiry := c.ExpiryTest(uses)
	if expiry == nil {
		return
	}
	if loop := c.FullScan(store, uses); loop != nil && !c.HasFixedKeys(store) {
		c.Report(rule.Finding{
			Node: store.Node,
			Message: fmt.Sprintf("each store can go through all of %s while it holds the write lock, which stalls every reader",
				name),
			Reason: fmt.Sprintf("look at a fixed number of the entries of %s on each store, or sweep it on a ticker",
				name),
			Trace: []rule.Step{{Node: loop, Text: "the loop over the whole map"}},
		})
		return
	}
	switch shrinker := c.Shrinker(store, uses); {
	case shrinker != nil:
		c.Note(store.Node, "its size is limited at "+c.Where(shrinker))
	case store.Node != c.firstOpenStore(uses):
		if c.firstOpenStore(uses) == nil {
			c.Note(store.Node, "its keys come from a fixed set")
		}
	case uses.Passed || len(uses.Others) > 0:
		c.Note(store.Node, "code that cannot be seen may delete from it")
	default:
		c.Report(rule.Finding{
			Node: store.Node,
			Message: fmt.Sprintf("expired entries of %s are skipped but never deleted, so it grows with every new key",
				name),
			Reason: fmt.Sprintf("on each store, delete the expired ones among a fixed number of the entries of %s; "+
				"or sweep it on a ticker, or use a cache with a size limit", name),
			Trace: []rule.Step{{Node: expiry, Text: "the test that skips an expired entry"}},
		})
	}
}

// firstOpenStore returns the first store whose keys are not from a fixed set, so that one map gets one finding; or nil.
func (c checker) firstOpenStore(uses *caches.CacheUses) ast.Expr {
	var open []ast.Expr
	for _, access := range uses.Accesses {
		if c.timedStore(access.Node) != nil && !c.HasFixedKeys(access) {
			open = append(open, access.Node)
		}
	}
	if index.InSourceOrder(c.Index, open); len(open) == 0 {
		return nil
	}
	return open[0]
}
