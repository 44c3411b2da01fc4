package watchcontext

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/rule"
)

// listWatchOf returns the cache.ListWatch literal that e is known to be, or nil.
func (c checker) listWatchOf(e ast.Expr) *ast.CompositeLit {
	e = c.Resolve(index.Unaddress(c.Resolve(e)))
	if call, ok := e.(*ast.CallExpr); ok && len(call.Args) > 0 && library.AdaptsListWatch(c.Callee(call)) {
		return c.listWatchOf(call.Args[0])
	}
	if literal, ok := e.(*ast.CompositeLit); ok && library.IsListWatch(c.TypeOf(literal)) {
		return literal
	}
	return nil
}

// fieldOf returns the element of a ListWatch literal whose value is the function literal fn, or nil.
func (c checker) fieldOf(fn *index.Func) *ast.KeyValueExpr {
	if fn == nil || fn.Decl != nil {
		return nil
	}
	for _, value := range c.Callers(fn).Values {
		if pair, ok := c.Parent(value).(*ast.KeyValueExpr); ok && c.listWatchOf(c.Parent(pair).(ast.Expr)) != nil {
			return pair
		}
	}
	return nil
}

// listWatchAround returns the ListWatch literal in one of whose closures call stands, or nil.
func (c checker) listWatchAround(call *ast.CallExpr) *ast.CompositeLit {
	if pair := c.fieldOf(c.FuncOf(call)); pair != nil {
		return c.Parent(pair).(*ast.CompositeLit)
	}
	return nil
}

func (c checker) closuresOf(listWatch *ast.CompositeLit) []*index.Func {
	var closures []*index.Func
	for _, element := range listWatch.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			if fn := c.FuncValue(pair.Value); fn != nil && fn.Decl == nil {
				closures = append(closures, fn)
			}
		}
	}
	return closures
}

func keyName(pair *ast.KeyValueExpr) string { return pair.Key.(*ast.Ident).Name }

// isLegacyFallback reports whether call is in a plain closure whose context-aware twin is set too, and so is preferred.
func (c checker) isLegacyFallback(call *ast.CallExpr, listWatch *ast.CompositeLit) bool {
	own := c.fieldOf(c.FuncOf(call))
	return own != nil && slices.ContainsFunc(listWatch.Elts, func(element ast.Expr) bool {
		pair, ok := element.(*ast.KeyValueExpr)
		return ok && keyName(pair) == library.ContextAwareField(keyName(own))
	})
}

// watchFunctionContext returns the cancellable context that a ListWatch's closure captures for its watch, or nil.
func (c checker) watchFunctionContext(listWatch *ast.CompositeLit) ast.Expr {
	if listWatch == nil {
		return nil
	}
	for _, closure := range c.closuresOf(listWatch) {
		for call := range index.OwnIn[*ast.CallExpr](closure) {
			arg := c.StopArgument(call)
			if arg == nil || c.kindOf(call) != library.OpensWatch || c.Root(arg) == nil ||
				c.ObjectOf(c.Root(arg)) == nil {
				continue
			}
			if !index.DeclaredIn(c.ObjectOf(c.Root(arg)), closure.Node) && c.Cancellable(arg) {
				return arg
			}
		}
	}
	return nil
}

// canSwitchFields reports whether a unit's sites all stand in plain closures of
// a ListWatch whose every consumer passes a context that can end.
func (c checker) canSwitchFields(u *unit) bool {
	return !slices.ContainsFunc(u.sites, func(s *site) bool {
		closure := c.FuncOf(s.call)
		pair := c.fieldOf(closure)
		if pair == nil || library.ContextAwareField(keyName(pair)) == "" ||
			len(c.Callers(closure).Values)+len(c.Callers(closure).Calls) != 1 {
			return true
		}
		if s.origin.decorated && !index.Contains(closure.Body, s.origin.root) ||
			index.Method(c.TypeOf(s.listWatch), "WatchWithContext") == nil {
			return true
		}
		consumers := c.ConsumersOf(s.listWatch)
		return !consumers.Followed.Holds() || consumers.Exposed || len(consumers.Direct) > 0 ||
			len(consumers.Retries)+len(consumers.Informers) == 0 ||
			slices.ContainsFunc(consumers.Retries, func(retry *ast.CallExpr) bool {
				arg := c.StopArgument(retry)
				return arg == nil || library.PackageOf(c.Callee(retry)) != library.WatchToolsPackage ||
					!c.Cancellable(arg)
			})
	})
}

func (c checker) switchFields(fix *rule.Fix, u *unit) {
	names := map[*index.Func]string{}
	for _, s := range u.sites {
		closure := c.FuncOf(s.call)
		if names[closure] == "" {
			points := slices.DeleteFunc(u.points(), func(point ast.Node) bool {
				return !index.Contains(closure.Body, point)
			})
			names[closure] = c.AddContextParameter(fix, closure, points)
			pair := c.fieldOf(closure)
			fix.Replace(pair.Key, library.ContextAwareField(keyName(pair)))
		}
	}
	c.passContext(fix, u, func(s *site) contexts.Choice { return contexts.Choice{Code: names[c.FuncOf(s.call)]} })
}
