package watchcontext

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
)

// A unit is a set of sites that must change together: they share a local or a ListWatch, or one
// waits for what another starts.
type unit struct {
	sites []*site

	// watches are what becomes of the unit's watchers, retry watchers that its closures feed included.
	watches []*proofs.Watch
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
			related := slices.ContainsFunc(u.sites, func(other *site) bool { return c.belongTogether(other, s) })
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

func (c checker) belongTogether(earlier, s *site) bool {
	// A wait that nothing can end would hang on an informer that stopped before it had synced.
	awaits := s.kind == library.AwaitsSync &&
		(earlier.kind == library.RunsInformer || earlier.kind == library.StartsInformer) &&
		c.CanFollow(earlier.call, s.call)
	return awaits || s.listWatch != nil && s.listWatch == earlier.listWatch ||
		s.origin.root != nil && s.origin.root == earlier.origin.root
}

// has reports whether a call is one of the unit's sites.
func (u *unit) has(call *ast.CallExpr) bool {
	return slices.ContainsFunc(u.sites, func(s *site) bool { return s.call == call })
}

// points lists the calls that will use the new context.
func (u *unit) points() []ast.Node {
	points := make([]ast.Node, len(u.sites))
	for i, s := range u.sites {
		points[i] = s.call
	}
	return points
}

// study finds out what becomes of the unit's watchers, and how long its work lasts.
func (c checker) study(u *unit) {
	onlyWatches := true
	for _, s := range u.sites {
		switch {
		case s.isFeed():
			retries := c.ConsumersOf(s.listWatch).Retries
			for _, retry := range retries {
				if c.kindOf(retry) == library.RetriesWatch {
					c.addWatch(u, retry)
				}
			}
			onlyWatches, u.outlives = onlyWatches && len(u.watches) > 0, u.outlives || len(retries) == 0
		case s.kind == library.OpensWatch, s.kind == library.OpensChannel, s.kind == library.RetriesWatch:
			c.addWatch(u, s.call)
		default:
			returnsEarly := s.kind == library.StartsInformer || s.kind == library.ConfiguredWatch ||
				c.HowRun(s.call) != control.AtOnce
			// Code that ignores a failed sync would go on with a partial cache after a mere timeout.
			_, unchecked := c.Parent(s.call).(*ast.ExprStmt)
			onlyWatches, u.outlives = false, u.outlives || returnsEarly || s.kind == library.AwaitsSync && unchecked
			u.endless = u.endless || s.kind == library.RunsInformer || s.kind == library.StartsInformer
		}
		if s.listWatch != nil {
			for _, closure := range c.closuresOf(s.listWatch) {
				u.near = append(u.near, closure.Body)
			}
		}
	}
	u.stopped = onlyWatches && !slices.ContainsFunc(u.watches, func(w *proofs.Watch) bool { return len(w.Stops) == 0 })
	u.handedToOwner = onlyWatches && !slices.ContainsFunc(u.watches, func(w *proofs.Watch) bool {
		return !w.Returned || len(w.Stops) == 0 && !w.Exposed && w.Followed.Holds()
	})
}

func (c checker) addWatch(u *unit, open *ast.CallExpr) {
	w := c.WatchOf(open)
	if slices.Contains(u.watches, w) {
		return
	}
	u.watches, u.near, u.outlives = append(u.watches, w), slices.Insert(u.near, 0, ast.Node(open)), u.outlives ||
		w.Outlives
	for _, read := range w.Reads {
		if loop := c.ReadingLoop(read.Node); loop != nil {
			u.endless = u.endless || len(c.WaysOut(loop, loop)) == 0 || c.WaitsForEnd(loop)
		}
		if choice := c.selectOf(read.Node); choice != nil && c.DeclOf(choice) == c.DeclOf(open) {
			for _, clause := range choice.Body.List {
				if comm := clause.(*ast.CommClause).Comm; comm != nil {
					u.near = append(u.near, comm)
				}
			}
		}
	}
}

// selectOf returns the select statement of which a receive is one case, or nil.
func (c checker) selectOf(receive ast.Node) *ast.SelectStmt {
	if clause, ok := c.Parent(c.Parent(receive)).(*ast.CommClause); ok && clause.Comm == c.Parent(receive) {
		return index.Enclosing[*ast.SelectStmt](c.Index, clause)
	}
	return nil
}

// args lists the contexts and stop channels that never end.
func (u *unit) args() (args []ast.Expr) {
	for _, s := range u.sites {
		args = append(args, s.arg)
	}
	return args
}

// localStart returns the statement that starts the unit's informer, if that serves only this
// call of its function; or nil.
func (c checker) localStart(u *unit) ast.Stmt {
	informer := c.LocalInformer(u.sites[0].call)
	if informer == nil || slices.ContainsFunc(u.sites, func(s *site) bool {
		return !s.wantsChannel || c.LocalOf(s.arg) != nil || s != u.sites[0] &&
			(s.kind != library.AwaitsSync || c.FuncOf(s.call) != informer.Func || c.HowRun(s.call) != control.AtOnce)
	}) {
		return nil
	}
	left, _ := c.Unstopped(informer)
	if left == nil || len(left.Exits) < len(c.ReturnsAfter(informer)) || c.ReturnEndsProcess(informer.Func) {
		return nil
	}
	return c.DeferPoint(informer)
}
