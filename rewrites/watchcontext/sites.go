package watchcontext

import (
	"cmp"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A site is a call that starts or feeds a watch which nothing can cancel.
type site struct {
	call *ast.CallExpr
	// kind is NoWatchCall for any other call inside a ListWatch's closure, such as a List.
	kind library.WatchCall
	// arg is the context or stop channel that never ends, and origin where it comes from. A
	// plain retry watcher has neither.
	arg          ast.Expr
	origin       origin
	wantsChannel bool
	// listWatch is the cache.ListWatch literal that the call is in a closure of, or is given.
	listWatch *ast.CompositeLit
	// watchContext is the cancellable context that a plain retry watcher's watch function already uses.
	watchContext ast.Expr
}

// isPlainRetry reports whether the call makes a retry watcher and takes no context.
func (s *site) isPlainRetry() bool { return s.arg == nil }

// isFeed reports whether the call stands in a closure of a ListWatch.
func (s *site) isFeed() bool {
	return s.listWatch != nil && s.kind != library.RetriesWatch && s.kind != library.WatchesUntil
}

func (s *site) node() ast.Node {
	if s.arg != nil {
		return s.arg
	}
	return s.call
}

func (c checker) sitesIn(decl ast.Decl) []*site {
	var sites []*site
	for call := range index.Each[*ast.CallExpr](c.Index, decl) {
		if s := c.siteAt(call); s != nil && !c.IsExcused(s.call, s.arg, s.origin.root) {
			sites = append(sites, s)
		}
	}
	return sites
}

func (c checker) siteAt(call *ast.CallExpr) *site {
	s := &site{call: call, arg: c.StopArgument(call)}
	source := library.RetrySource(c.Index, call)
	if source != nil {
		s.listWatch = c.listWatchOf(source)
	}
	if s.arg == nil {
		if source == nil {
			return nil
		}
		s.kind, s.watchContext = library.RetriesWatch, c.watchFunctionContext(s.listWatch)
		return s
	}
	s.kind, s.wantsChannel = c.kindOf(call), !index.IsContext(c.TypeOf(s.arg))
	switch {
	case s.kind == library.WatchesUntil:
		for _, arg := range call.Args {
			s.listWatch = cmp.Or(s.listWatch, c.listWatchOf(arg))
		}
	case source == nil:
		s.listWatch = c.listWatchAround(call)
	}
	lists := s.isFeed() && !s.wantsChannel && !slices.ContainsFunc(c.Results(call), index.IsContext)
	if s.kind == library.NoWatchCall && !lists || !c.trace(s.arg, &s.origin) ||
		s.isFeed() && c.isLegacyFallback(call, s.listWatch) {
		return nil
	}
	return s
}

func (c checker) kindOf(call *ast.CallExpr) library.WatchCall {
	return library.WatchCallOf(c.Index, call, c.Options.WatchFunctions)
}
