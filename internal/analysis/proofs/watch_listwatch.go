package proofs

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// Consumers are what a cache.ListWatch goes to.
type Consumers struct {
	// Retries make a retry watcher of it, or watch it until a condition holds. Informers make an informer of it.
	Retries, Informers []*ast.CallExpr
	// Direct are the calls of its own methods.
	Direct []*ast.CallExpr
	// Exposed says that code out of sight gets it, and Followed answers whether nothing else is done with it.
	Exposed  bool
	Followed index.Answer
}

// ConsumersOf follows a cache.ListWatch literal.
func (a *Analysis) ConsumersOf(listWatch *ast.CompositeLit) Consumers {
	return index.Memo(a.Index, "consumers", listWatch, func() Consumers {
		found := Consumers{Followed: index.Proved()}
		for _, u := range a.UsesOf(listWatch, values.Query{
			Everywhere: true,
			Also: func(u values.Use) bool {
				call, _ := u.Node.(*ast.CallExpr)
				return u.Kind == values.Lent && library.AdaptsListWatch(a.Callee(call))
			},
			Skip: func(fn *index.Func) bool { return fn.Obj != nil && library.MakesRetryWatcher(fn.Obj) },
		}) {
			switch call, _ := u.Node.(*ast.CallExpr); {
			case u.Steps.Has(index.Inside):
			case u.Kind == values.Exposed:
				found.Exposed = true
			case u.Kind == values.Opaque, u.Kind == values.Selected && !a.IsTarget(u.Node.(ast.Expr)):
				found.Followed = found.Followed.And(a.Unknown(u, "the ListWatch"))
			case u.Kind != values.Lent, library.AdaptsListWatch(a.Callee(call)):
			case a.Receiver(call) == u.Value:
				found.Direct = append(found.Direct, call)
			case library.RetrySource(a.Index, call) != nil,
				library.WatchCallOf(a.Index, call, nil) == library.WatchesUntil:
				found.Retries = append(found.Retries, call)
			case library.MakesInformer(a.Callee(call)):
				found.Informers = append(found.Informers, call)
			default:
				found.Followed = found.Followed.And(a.Unknown(u, "the ListWatch"))
			}
		}
		return found
	})
}

// StopArgument returns a call's first argument for a context or a stop channel, or nil.
func (a *Analysis) StopArgument(call *ast.CallExpr) ast.Expr {
	fn := a.Callee(call)
	for i, arg := range call.Args {
		t := a.TypeOf(arg)
		if a.IsNil(arg) && fn != nil && i < fn.Signature().Params().Len() &&
			index.IsSignalChannel(fn.Signature().Params().At(i).Type()) ||
			index.IsContext(t) || index.IsSignalChannel(t) {
			return arg
		}
	}
	return nil
}

// InformerEndsWith answers whether the informer that a call makes is run only on signals that end with this one.
// If its ListWatch were cancelled sooner, it would go on trying, with a cache that says it has synced.
func (a *Analysis) InformerEndsWith(maker *ast.CallExpr, signal index.Path) index.Answer {
	var uses []values.Use
	for i := range a.Results(maker) {
		uses = append(uses, a.UsesOf(maker, values.Query{Everywhere: true, Result: i})...)
	}
	return index.Every(slices.Values(uses), func(u values.Use) index.Answer {
		call, _ := u.Node.(*ast.CallExpr)
		if u.Kind == values.Opaque && !u.Steps.Has(index.Inside) {
			return a.Unknown(u, "the informer")
		}
		if u.Kind != values.Lent || library.WatchCallOf(a.Index, call, nil) != library.RunsInformer ||
			a.HasEnded(a.StopArgument(call), Ending{Signal: signal}) {
			return index.Proved()
		}
		return index.Refuted(call, "the informer runs on another signal, and would retry the cancelled watch for ever").
			Advise("give both the same context")
	})
}

// IsStoppedOnEnd reports whether something stops a watcher because a signal has ended.
func (a *Analysis) IsStoppedOnEnd(w *Watch, signal index.Path) bool {
	return slices.ContainsFunc(w.Stops, func(stop values.Use) bool {
		if stop.Kind == values.Lent {
			return a.HasEnded(a.StopArgument(stop.Node.(*ast.CallExpr)), Ending{Signal: signal})
		}
		return !a.NotLate(stop.Node, Ending{Signal: signal, Start: w.Open}).Holds()
	})
}
