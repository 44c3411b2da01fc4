package watchcontext

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
)

// canEnd answers whether all of a unit's work may end when a signal does. With no signal, it is one that is yet to be
// passed in. checks are the waits and loops at which the fix returns the context's error.
func (c checker) canEnd(u *unit, signal index.Path, checks []ast.Stmt) index.Answer {
	return index.Every(slices.Values(u.sites), func(s *site) index.Answer {
		switch {
		case s.isFeed():
			return c.feedCanEnd(u, s, signal)
		case s.isPlainRetry() && !c.canConvert(s.call):
			return c.retryEndsWith(u, s.call, signal)
		case s.kind == library.OpensWatch, s.kind == library.OpensChannel, s.kind == library.RetriesWatch:
			return c.WatchCanEnd(s.call, signal)
		case s.kind == library.RunsInformer, s.kind == library.StartsInformer:
			return index.InTurn(
				func() index.Answer { return c.InformerCanEnd(s.call, signal) },
				func() index.Answer { return c.isNotPolled(u, s, signal, checks) },
			)
		case slices.Contains(checks, c.Statement(s.call)):
			return index.Proved()
		}
		return c.WaitCanEnd(s.call, signal)
	})
}

func (c checker) isNotPolled(u *unit, s *site, signal index.Path, checks []ast.Stmt) index.Answer {
	return index.Every(slices.Values(c.PollsOf(s.call, signal)), func(poll ast.Node) index.Answer {
		call, _ := poll.(*ast.CallExpr)
		if loop, _ := poll.(ast.Stmt); u.has(call) || slices.Contains(checks, loop) {
			return index.Proved()
		}
		return index.Refuted(poll,
			"code waits for the informer's cache to change, and would wait for ever once that is frozen").
			Advise("make it stop on the context, and run fixlife again")
	})
}

// feedCanEnd answers whether all that a ListWatch feeds ends with the signal that its closure is to use.
func (c checker) feedCanEnd(u *unit, s *site, signal index.Path) index.Answer {
	if signal.Root != nil && c.Owner(signal.Root) == c.FuncOf(s.call) {
		return index.Proved() // the consumer's own
	}
	consumers := c.ConsumersOf(s.listWatch)
	each := func(calls []*ast.CallExpr, ask func(*ast.CallExpr) index.Answer) func() index.Answer {
		return func() index.Answer { return index.Every(slices.Values(calls), ask) }
	}
	return index.InTurn(
		func() index.Answer {
			return consumers.Followed.Advise("if that ends with the context, pass it by hand")
		},
		each(consumers.Retries, func(retry *ast.CallExpr) index.Answer { return c.retryEndsWith(u, retry, signal) }),
		each(consumers.Informers, func(maker *ast.CallExpr) index.Answer { return c.InformerEndsWith(maker, signal) }),
		each(consumers.Direct, func(call *ast.CallExpr) index.Answer {
			if c.kindOf(call) != library.OpensWatch {
				return index.Proved()
			}
			return c.WatchCanEnd(call, signal)
		}),
	)
}

// retryEndsWith answers whether a retry watcher ends with its watch function's signal, and so does not retry for ever.
func (c checker) retryEndsWith(u *unit, retry *ast.CallExpr, signal index.Path) index.Answer {
	const advice = "call its Stop when the context ends"
	arg := c.StopArgument(retry)
	switch {
	case u.has(retry) && (arg != nil || c.canConvert(retry)), c.HasEnded(arg, proofs.Ending{Signal: signal}):
		return index.Proved()
	case c.kindOf(retry) == library.RetriesWatch && c.IsStoppedOnEnd(c.WatchOf(retry), signal):
		return c.WatchIsNotNeeded(c.WatchOf(retry), signal)
	case arg == nil && library.PackageOf(c.Callee(retry)) != library.WatchToolsPackage:
		return index.Refuted(nil,
			"%s is not client-go's retry watcher and takes no context, so it would retry a cancelled watch for ever",
			c.Text(retry.Fun)).Advise(advice)
	case arg == nil && !c.canConvert(retry):
		return index.Refuted(nil,
			"this client-go has no NewRetryWatcherWithContext (it came in v0.33), and the plain one retries a cancelled watch for ever").
			Advise("upgrade, or " + advice)
	}
	return index.Refuted(retry, "the retry watcher would retry the cancelled watch for ever").
		Advise("give both the same context")
}
