package watchcontext

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

const watchTools = "k8s.io/client-go/tools/watch"

type kind int

const (
	noSink kind = iota
	// watch returns a watcher or a channel of events.
	watch
	// configured is a project's own watch function, whose work may go on after it returns.
	configured
	// until watches until a condition holds, and then returns.
	until
	informer
	cacheSync
	// list is any other call inside a ListWatch's closure.
	list
	// plainRetry makes a retry watcher and takes no context.
	plainRetry
)

// A site is a call that starts or feeds a watch which nothing can cancel.
type site struct {
	call *ast.CallExpr
	kind kind
	// arg is the context or stop channel that never ends, and origin where it comes from. A plainRetry has neither.
	arg          ast.Expr
	origin       origin
	wantsChannel bool
	// listWatch is the cache.ListWatch literal that the call is a closure of, or is given.
	listWatch *ast.CompositeLit
	// watchContext is the cancellable context that a plainRetry's watch function already uses.
	watchContext ast.Expr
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
		if s := c.siteAt(call); s != nil && !c.isExcused(s) {
			sites = append(sites, s)
		}
	}
	return sites
}

func (c checker) siteAt(call *ast.CallExpr) *site {
	if source := c.retrySource(call); source != nil && c.stopArgument(call) == nil {
		s := &site{call: call, kind: plainRetry, listWatch: c.listWatchOf(source)}
		s.watchContext = c.watchFunctionContext(s.listWatch)
		return s
	}
	arg := c.stopArgument(call)
	if arg == nil {
		return nil
	}
	s := &site{call: call, kind: c.kindOf(call), arg: arg, wantsChannel: !index.IsContext(c.TypeOf(arg))}
	if source := c.retrySource(call); source != nil {
		s.listWatch = c.listWatchOf(source)
	} else if s.listWatch = c.listWatchAround(call); s.listWatch != nil && s.kind == noSink && !s.wantsChannel && c.Decorated(call) == nil &&
		!slices.ContainsFunc(c.Results(call), index.IsContext) {
		s.kind = list
	}
	if s.kind == noSink || !c.trace(arg, &s.origin) || s.listWatch != nil && c.isLegacyFallback(call, s.listWatch) {
		return nil
	}
	return s
}

// stopArgument returns a call's first argument that is a context or a stop channel, or nil.
func (c checker) stopArgument(call *ast.CallExpr) ast.Expr {
	for _, arg := range call.Args {
		if t := c.TypeOf(arg); index.IsContext(t) || index.IsSignalChannel(t) {
			return arg
		}
	}
	return nil
}

func (c checker) kindOf(call *ast.CallExpr) kind {
	fn, name, results := c.Callee(call), c.CalleeName(call), c.Results(call)
	switch {
	case fn == nil:
		return noSink
	case slices.Contains(c.Options.WatchFunctions, name):
		if len(results) > 0 && library.IsWatcher(results[0]) {
			return watch
		}
		return configured
	case len(results) > 0 && library.IsWatcher(results[0]) && strings.Contains(strings.ToLower(fn.Name()), "watch"):
		return watch
	case fn.Name() == "Watch" && len(results) == 1 && etcdEvents.MatchString(index.TypeName(results[0])):
		return watch
	case strings.HasPrefix(name, watchTools+".Until"):
		return until
	case strings.HasPrefix(name, library.CachePackage+".WaitFor"):
		return cacheSync
	case c.Receiver(call) == nil || !isInformer(c.TypeOf(c.Receiver(call))):
		return noSink
	case strings.HasPrefix(fn.Name(), "WaitForCacheSync"):
		return cacheSync
	case slices.Contains([]string{"Run", "Start", "ListAndWatch"}, strings.TrimSuffix(fn.Name(), "WithContext")):
		return informer
	}
	return noSink
}

var etcdEvents = regexp.MustCompile(`^(go\.etcd\.io/etcd/client(v3)?|github\.com/coreos/etcd/clientv3)\.WatchChan$`)

// isInformer reports whether t is an informer, a reflector, or a factory or cache of informers.
func isInformer(t types.Type) bool {
	return index.Method(t, "WaitForCacheSync") != nil || index.Method(t, "LastSyncResourceVersion") != nil
}

// retrySource returns what a call that makes a retry watcher is to watch, or nil.
// client-go's constructors and projects' forks all go from a cache.Watcher to a watch.Interface.
func (c checker) retrySource(call *ast.CallExpr) ast.Expr {
	fn := c.Callee(call)
	if fn == nil || fn.Signature().Results().Len() == 0 || !library.IsWatcher(fn.Signature().Results().At(0).Type()) {
		return nil
	}
	for i := range fn.Signature().Params().Len() {
		if name := index.TypeName(fn.Signature().Params().At(i).Type()); name == library.CachePackage+".Watcher" || name == library.CachePackage+".WatcherWithContext" {
			return c.Argument(call, i)
		}
	}
	return nil
}

var excuse = regexp.MustCompile(`^//\s*nolint:[\w, -]*\bcontextcheck\b`)

// isExcused reports whether a //nolint:contextcheck covers the site or the place that makes its context.
func (c checker) isExcused(s *site) bool {
	line := func(n ast.Node) int { return c.Program.FileSet().PositionFor(n.Pos(), false).Line }
	covered := []ast.Node{s.call, s.node()}
	if s.origin.root != nil {
		covered = append(covered, s.origin.root)
	}
	if fn := c.DeclOf(s.call); fn != nil {
		covered = append(covered, fn.Node)
	}
	for _, group := range c.File.Syntax.Comments {
		for _, comment := range group.List {
			if excuse.MatchString(comment.Text) && slices.ContainsFunc(covered, func(n ast.Node) bool {
				return line(comment) == line(n) || line(group.List[len(group.List)-1])+1 == line(n) && c.standsAlone(group)
			}) {
				return true
			}
		}
	}
	return false
}

func (c checker) standsAlone(group *ast.CommentGroup) bool {
	before := strings.TrimRight(string(c.File.Text[:c.File.Offset(group.Pos())]), " \t")
	return strings.HasSuffix(before, "\n")
}
