package watchcontext

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
)

// A unit is a set of sites that must change together: they share a local or a ListWatch.
type unit struct {
	sites []*site

	// watches are the calls that yield the unit's watchers, retry watchers that its closures feed included.
	watches []*ast.CallExpr
	// near is other code that belongs to the same work.
	near []ast.Node
	// outlives says that some of the work goes on after its function returns.
	outlives bool
	// endless says that some of it has no end of its own.
	endless bool
	// stopped says that something stops every watcher.
	stopped bool
	// handedToOwner says that every watcher is returned to a caller who stops it, or who cannot be seen.
	handedToOwner bool
}

func (c checker) units(sites []*site) []*unit {
	var units []*unit
	for _, s := range sites {
		merged := &unit{}
		units = slices.DeleteFunc(units, func(u *unit) bool {
			related := slices.ContainsFunc(u.sites, func(other *site) bool {
				return s.listWatch != nil && s.listWatch == other.listWatch || s.origin.root != nil && s.origin.root == other.origin.root
			})
			if related {
				merged.sites = append(merged.sites, u.sites...)
			}
			return related
		})
		merged.sites = append(merged.sites, s)
		units = append(units, merged)
	}
	return units
}

// points lists the calls that will use the new context.
func (u *unit) points() []ast.Node {
	points := make([]ast.Node, len(u.sites))
	for i, s := range u.sites {
		points[i] = s.call
	}
	return points
}

// study finds out what becomes of the unit's watchers.
func (c checker) study(u *unit) {
	onlyWatches := true
	for _, s := range u.sites {
		switch {
		case s.kind != plainRetry && s.listWatch != nil && c.retrySource(s.call) == nil:
			retries := c.retriesOf(s.listWatch)
			u.watches, onlyWatches = append(u.watches, retries...), onlyWatches && len(retries) > 0
			u.outlives = u.outlives || len(retries) == 0
		case s.kind == watch || s.kind == plainRetry:
			u.watches = append(u.watches, s.call)
		case s.kind == configured:
			u.outlives, onlyWatches = true, false
		default:
			// Code that ignores a failed sync would go on with a partial cache after a mere timeout.
			_, unchecked := c.Parent(s.call).(*ast.ExprStmt)
			blocks := c.HowRun(s.call) == control.AtOnce && c.Callee(s.call).Name() != "Start" && c.Callee(s.call).Name() != "StartWithContext"
			u.outlives, onlyWatches = u.outlives || !blocks || s.kind == cacheSync && unchecked, false
			u.endless = u.endless || s.kind == informer
		}
		if s.listWatch != nil {
			for _, closure := range c.closuresOf(s.listWatch) {
				u.near = append(u.near, closure.Body)
			}
		}
	}
	u.stopped, u.handedToOwner = onlyWatches, onlyWatches
	for _, call := range u.watches {
		fate := c.fateOf(call)
		u.outlives, u.endless = u.outlives || fate.outlives, u.endless || fate.endless
		u.stopped = u.stopped && fate.stopped
		u.handedToOwner = u.handedToOwner && fate.Returned && (fate.stopped || fate.Lost)
		u.near = slices.Concat([]ast.Node{call}, u.near, fate.selects)
	}
}
