package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// WaitCanEnd answers whether a call that waits for a cache, or watches until a condition holds, may give up when
// a signal ends: what follows neither acts as if the wait had been met, nor crashes, nor spins.
func (a *Analysis) WaitCanEnd(wait *ast.CallExpr, signal index.Path) index.Answer {
	if a.HowRun(wait) != control.AtOnce {
		return index.Proved()
	}
	after := a.newAftermath(Ending{Signal: signal, Start: wait}, a.CalleeText(wait)+" gives up", wait)
	after.startUp = true
	r := resumption{from: wait, failed: true, expected: true}
	switch results := a.Results(wait); {
	case library.WatchCallOf(a.Index, wait, a.Extensions.WatchFunctions) == library.ConfiguredWatch:
		// Nothing is known of it but what its body tells.
		r.care, r.outcome[min(a.countOf(wait), maxResults)-1] = lenient, a.configuredOutcome(wait)
	case len(results) == 0 || len(results) > maxResults:
	case index.IsError(results[len(results)-1]):
		r.outcome[len(results)-1] = index.Yes
	case index.IsBool(results[0]):
		r.outcome[0] = index.No
	default:
		uses := slices.DeleteFunc(a.UsesOf(wait, values.Query{}), func(u values.Use) bool {
			return u.Kind == values.Held
		})
		if len(uses) == 1 && uses[0].Kind == values.Ranged && uses[0].Frame == nil &&
			a.followsAtOnce(wait, uses[0].Node) {
			r.from, r.arrival = uses[0].Node, falseEntry
		}
	}
	after.follow(r)
	return after.answer
}

func (a *Analysis) configuredOutcome(call *ast.CallExpr) index.Truth {
	if callee := a.Called(call); callee != nil && callee.ReturnsError() {
		return a.lastResultOnEnd(callee, Ending{})
	}
	return index.Unknown
}

// followsAtOnce reports whether a statement holds a call, or is the next one after it.
func (a *Analysis) followsAtOnce(call *ast.CallExpr, stmt ast.Node) bool {
	_, after := a.Siblings(a.Statement(call))
	return a.Statement(call) == stmt || len(after) > 0 && after[0] == stmt
}

// InformerCanEnd is proof 2 for an informer or a factory: it answers whether the one that a call runs may stop when
// a signal ends. It cannot be run again, so no later term and no other user may need it, and nothing late reads it.
func (a *Analysis) InformerCanEnd(run *ast.CallExpr, signal index.Path) index.Answer {
	informer := a.informerOf(run)
	e := Ending{Signal: signal}
	if len(informer.makers) == 1 && !informer.unseen {
		e.Start = informer.makers[0]
	}
	blocks := a.HowRun(run) == control.AtOnce && library.WatchCallOf(a.Index, run, nil) == library.RunsInformer
	return index.InTurn(
		func() index.Answer {
			if !blocks {
				return index.Proved()
			}
			after := a.newAftermath(Ending{Signal: signal, Start: run}, "the informer stops", run)
			after.follow(resumption{from: run, care: lenient})
			return after.answer
		},
		func() index.Answer { return a.runsOnce(run, signal, informer) },
		func() index.Answer {
			return a.UnusedAfterEnd(informer.reads, e, "the informer's cache", func(values.Use) bool { return true })
		},
		func() index.Answer {
			if blocks {
				return index.Proved()
			}
			return a.windsDownWithout(run, nil, e, "the informer")
		},
	).Advise("it has to outlast the context, so run it on one that lasts as long as it is used, or mark the line with //nolint:contextcheck")
}

// An informer is the value that a call runs, wherever it goes.
type informer struct {
	// makers are the calls that make it, or the factory that it comes from. unseen says that there may be others.
	makers []*ast.CallExpr
	unseen bool
	// reads are the calls that look into its cache.
	reads []values.Use
	// syncs are the places that ask whether it has synced.
	syncs []values.Use
	// handlers are the calls that add an event handler.
	handlers []*ast.CallExpr
}

func (a *Analysis) informerOf(run *ast.CallExpr) informer {
	return index.Memo(a.Index, "informer", run, func() informer { return a.followInformer(run) })
}

func (a *Analysis) followInformer(run *ast.CallExpr) (found informer) {
	var holders []*types.Var
	seen := map[*ast.CallExpr]bool{}
	for queue := []ast.Expr{a.Receiver(run)}; len(queue) > 0; queue = queue[1:] {
		if v := a.PathOf(queue[0]).Last(); v != nil {
			holders = append(holders, v)
		}
		for _, origin := range a.Origins(values.Value{Expr: queue[0]}) {
			switch call, _ := origin.From.Expr.(*ast.CallExpr); {
			case origin.Kind == values.Zero, call != nil && seen[call]:
			case call != nil && a.givesView(call):
				seen[call], queue = true, append(queue, a.Receiver(call))
			case call != nil:
				seen[call], found.makers = true, append(found.makers, call)
			default:
				found.unseen, holders = true, append(holders, a.PathOf(origin.From.Expr).Extend(origin.From.Steps).Last())
			}
		}
	}
	q := values.Query{Everywhere: true, Also: func(u values.Use) bool {
		method, _ := a.ObjectOf(asExpr(u.Node)).(*types.Func)
		return u.Kind == values.Method && library.GivesCacheView(method)
	}}
	var uses []values.Use
	for _, maker := range found.makers {
		for q.Result = range len(a.Results(maker)) {
			uses = append(uses, a.UsesOf(maker, q)...)
		}
	}
	for q.Result = 0; found.unseen && len(holders) > 0; holders = holders[1:] {
		if holders[0] != nil && a.Program.Owns(holders[0].Pos()) {
			uses = append(uses, a.UsesOfVar(holders[0], q)...)
		}
	}
	for _, u := range uses {
		switch method, _ := a.ObjectOf(asExpr(u.Node)).(*types.Func); {
		case u.Kind != values.Method || method == nil:
		case library.ReadsCache(method):
			found.reads = append(found.reads, u)
		case method.Name() == "HasSynced":
			found.syncs = append(found.syncs, u)
		case library.AddsEventHandler(method) && a.CallOf(asExpr(u.Node)) != nil:
			found.handlers = append(found.handlers, a.CallOf(asExpr(u.Node)))
		}
	}
	return found
}

func asExpr(n ast.Node) ast.Expr {
	e, _ := n.(ast.Expr)
	return e
}

func (a *Analysis) givesView(call *ast.CallExpr) bool {
	return a.Receiver(call) != nil && a.Called(call) == nil && a.Callee(call) != nil &&
		library.GivesCacheView(a.Callee(call))
}

// isNotStartedOnce answers whether no stored flag keeps a later call from starting some work again.
// Such work is meant to serve those later calls, which come with contexts of their own.
func (a *Analysis) isNotStartedOnce(site ast.Node, what string) index.Answer {
	fn := a.FuncOf(site)
	if fn == nil {
		return index.Proved()
	}
	return index.Prove(a.Index, "not started once", site, func() index.Answer {
		for _, guard := range a.Guards(site) {
			if flag := a.flagSetBehind(guard, fn); flag != nil && !a.refusesOtherwise(guard) {
				return index.Refuted(guard.Expr,
					"%s keeps later calls from starting the %s again, so they would find it stopped", flag.Name(), what)
			}
		}
		var sites []ast.Node
		for _, call := range a.Callers(fn).Calls {
			if a.FileOf(call).Pkg == a.FileOf(site).Pkg {
				sites = append(sites, call)
			}
		}
		return index.Every(slices.Values(sites), func(call ast.Node) index.Answer {
			return a.isNotStartedOnce(call, what)
		})
	})
}

// flagSetBehind returns a field or a package's variable, but no map, that a test reads and its function writes.
func (a *Analysis) flagSetBehind(test control.Condition, fn *index.Func) *types.Var {
	var flags []*types.Var
	tested, _ := a.Unwrapped(test.Expr)
	for part := range index.Own[*ast.Ident](tested) {
		for id := range index.Own[*ast.Ident](a.ValueAt(a.Whole(part))) {
			v := a.VarOf(id)
			if v == nil || index.IsLocal(v) && a.Owner(v) == fn || index.IsParameter(v) || index.IsError(v.Type()) {
				continue
			}
			if _, keyed := v.Type().Underlying().(*types.Map); !keyed {
				flags = append(flags, v)
			}
		}
	}
	if len(flags) == 0 {
		return nil
	}
	for e := range a.EffectsWithin(fn.Body, func(_ *ast.CallExpr, callee *index.Func) bool {
		return a.FileOf(callee.Node).Pkg == a.FileOf(fn.Node).Pkg
	}) {
		if e.Kind.Has(effects.Writes|effects.Assigns) && slices.Contains(flags, e.Subject) && !a.clears(e.Node) {
			return e.Subject
		}
	}
	return nil
}

// refusesOtherwise reports whether a guard belongs to "if started { return error }", after which no later call goes on.
func (a *Analysis) refusesOtherwise(guard control.Condition) bool {
	check, ok := a.Statement(guard.Expr).(*ast.IfStmt)
	if !ok || !a.Leaves(check.Body.List) || !slices.Contains(control.Condition{Expr: check.Cond}.Parts(), guard) {
		return false
	}
	last := check.Body.List[len(check.Body.List)-1]
	stmt, returns := last.(*ast.ReturnStmt)
	return returns && a.IsFailure(stmt) || index.CallStatement(last) != nil
}
