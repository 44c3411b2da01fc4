package resources

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// Locals lists, in source order, what fn starts and may well keep to itself. Besides Resources, that is tickers,
// channels that its goroutines range over, and informers on a signal of its caller's.
func (a *Analysis) Locals(fn *index.Func) (found []*Resource) {
	started := a.Resources(fn, a.mayStayLocal)
	for call := range index.OwnIn[*ast.CallExpr](fn) {
		var r *Resource
		if i := slices.IndexFunc(started, func(r *Resource) bool { return r.Start == call }); i >= 0 {
			r = started[i]
		} else if r = a.TickerAt(call); r == nil {
			if r = a.rangedChannelAt(call); r == nil {
				r = a.BorrowingInformer(call)
			}
		}
		if r != nil {
			found = append(found, r)
		}
	}
	return found
}

// mayStayLocal is a test on syntax and types, which spares loading the callees of most calls.
func (a *Analysis) mayStayLocal(call *ast.CallExpr) bool {
	place := a.launchedPlace(call)
	if i := a.resultThatMayRun(call); place.Root == nil && i >= 0 {
		if t := a.Results(call)[i]; a.hasStop(t) || isStopFunc(t) {
			place = a.placeOf(call, i)
		}
	}
	if place.Root == nil {
		return a.startsInformer(call) ||
			a.startsGoroutine(call) && index.Some(index.All[*ast.Ident](call), func(id *ast.Ident) bool {
				return a.LocalOf(id) != nil && a.hasOwnStop(a.TypeOf(id)) && !index.IsParameter(a.LocalOf(id))
			})
	}
	return !slices.ContainsFunc(a.Uses(place.Root), func(use *ast.Ident) bool {
		_, returned := a.Parent(use).(*ast.ReturnStmt)
		return returned
	})
}

// TickerAt describes the ticker that a call makes, where one that is not stopped stays for good; or returns nil.
// A ticker of which only the channel is taken, as by time.Tick, has no Place.
func (a *Analysis) TickerAt(call *ast.CallExpr) *Resource {
	if a.CallTo(call, "time.NewTicker", "time.Tick") == nil || !library.KeepsTickers(a.FileOf(call).Pkg.Types) {
		return nil
	}
	r := &Resource{Start: call, Func: a.FuncOf(call), What: library.Ticker, Type: a.TypeOf(call), Known: index.Proved()}
	r.kind, r.value = &kind{Runner: library.Runner{What: library.Ticker}, busy: true}, values.Value{Expr: call}
	if r.Stop = index.Method(r.Type, "Stop"); r.Stop != nil {
		r.Place = a.placeOf(call, 0)
	}
	r.Uses = a.usesOfResource(r)
	return r
}

// rangedChannelAt describes the channel that a call makes, if only its function sends on it,
// and goroutines range over it that nothing but its closing, or a failure, ends. Otherwise it returns nil.
func (a *Analysis) rangedChannelAt(call *ast.CallExpr) *Resource {
	if a.MakesChannel(call) == nil || a.placeOf(call, 0).Root == nil {
		return nil
	}
	r := &Resource{
		Start: call, Func: a.FuncOf(call), What: library.Channel, Type: a.TypeOf(call),
		Closes: true, Known: index.Proved(),
	}
	if !index.Some(index.OwnIn[*ast.CallExpr](r.Func), a.startsGoroutine) {
		return nil
	}
	if ends := a.LocalChannel(call); !ends.Seen.Holds() || len(ends.Sends) == 0 {
		return nil
	}
	r.kind, r.value, r.Place = &kind{Runner: library.Runner{What: library.Channel}}, values.Value{Expr: call}, a.placeOf(call, 0)
	r.Uses = a.usesOfResource(r)
	if !slices.ContainsFunc(r.Uses, a.rangesToTheEnd) ||
		slices.ContainsFunc(r.Uses, func(u Use) bool {
			return u.Kind == values.SentOn && u.Mode >= control.InGoroutine
		}) {
		return nil
	}
	return r
}

func (a *Analysis) rangesToTheEnd(u Use) bool {
	if u.Kind != values.Ranged || u.Mode != control.InGoroutine || u.Steps != "" {
		return false
	}
	loop := index.Enclosing[*ast.RangeStmt](a.Index, u.Value)
	return !slices.ContainsFunc(a.WaysOut(loop, loop.Body), func(way ast.Stmt) bool { return !a.GivesUp(way) })
}

// handover returns a use by which a resource may outlast its function, or its pass of a loop; or nil.
func (a *Analysis) handover(r *Resource) ast.Node {
	pass := a.passOf(r)
	for _, u := range r.Uses {
		switch {
		case a.HandsOn(r, u), u.Kind == values.Returned && u.Frame == nil,
			u.Kind == values.Opaque, u.Kind == values.Exposed:
		case u.Kind == values.Held && u.Frame == nil && !a.staysIn(r, u, pass):
		case u.Mode == control.AsValue && !r.IsLaunch(u.At) && !a.servesInformer(u):
		case r.Service != nil && !r.IsLaunch(u.At) && a.lendsPart(r, u):
		default:
			continue
		}
		return u.At
	}
	return nil
}

// staysIn reports whether a local that holds a resource ends with the resource's pass, or else with its function.
func (a *Analysis) staysIn(r *Resource, u Use, pass ast.Node) bool {
	if pass == nil {
		return index.DeclaredIn(u.Target, r.Func.Node) &&
			(!a.Repeats(r.Start) || u.Target == r.Place.Root && !u.Steps.Has(index.Element))
	}
	return index.DeclaredIn(u.Target, pass) || u.Target == r.Place.Root && !u.Steps.Has(index.Element)
}

// lendsPart reports whether a use takes from a service something that may need it to run, and
// lets that out of the function.
func (a *Analysis) lendsPart(r *Resource, u Use) bool {
	part, _ := u.Node.(ast.Expr)
	switch {
	case u.Kind != values.Method && u.Kind != values.Selected:
		return false
	case u.Frame != nil:
		part = u.Site().(ast.Expr) // a helper may hand the part back
	case u.Kind == values.Method && a.CallOf(part) != nil:
		part = a.CallOf(part)
	case u.Kind == values.Method:
		return false
	}
	t := a.TypeOf(part)
	if results, several := t.(*types.Tuple); several && results.Len() > 0 {
		t = results.At(0).Type()
	}
	_, isFunc := t.Underlying().(*types.Signature)
	if index.IsError(t) || !isFunc && !mayEnd(t) && !types.IsInterface(t) && !a.mayRun(t, 0) {
		return false
	}
	wraps := func(u values.Use) bool {
		call, _ := u.Node.(*ast.CallExpr)
		if u.Kind != values.Lent || call == nil || len(a.Results(call)) == 0 {
			return false
		}
		result := a.Results(call)[0]
		return index.IsPointer(result) || types.IsInterface(result) && !index.IsError(result)
	}
	return slices.ContainsFunc(a.place(r.Func, a.UsesOf(part, values.Query{Also: wraps})), func(u Use) bool {
		return u.Kind == values.Returned && u.Frame == nil || u.Kind == values.Stored ||
			u.Kind == values.Sent || u.Mode >= control.InGoroutine
	})
}

// passOf returns the block or clause of a loop to which the name of a resource is confined, or nil.
func (a *Analysis) passOf(r *Resource) ast.Node {
	if r.inherited || r.Place.Root == nil || !a.Repeats(r.Start) {
		return nil
	}
	if stmt := a.Statement(a.Declaration(r.Place.Root)); stmt != nil && a.FuncOf(stmt) == r.Func &&
		a.Repeats(stmt) && a.LoopOf(stmt) != nil {
		return a.Parent(stmt)
	}
	block := a.Parent(a.Statement(r.Start))
	if a.LoopOf(r.Start) == nil || slices.ContainsFunc(a.Uses(r.Place.Root), func(use *ast.Ident) bool {
		return !index.Contains(a.Statement(r.Start), use) && (!index.Contains(block, use) || !a.Dominates(r.Start, use))
	}) {
		return nil
	}
	return block
}

// Consumes reports whether the function that starts a resource goes on to take results from it.
func (a *Analysis) Consumes(r *Resource) bool {
	return slices.ContainsFunc(r.Uses, func(u Use) bool {
		if u.Mode != control.AtOnce || r.IsLaunch(u.At) || !a.CanFollow(r.Start, u.At) {
			return false
		}
		method := a.methodOf(u)
		switch {
		case method == nil:
			return u.Reads()
		case r.What == library.Informer:
			return library.ReadsCache(method)
		}
		call := a.CallOf(u.Node.(ast.Expr))
		if call == nil || len(a.Results(call)) == 0 || index.IsError(a.Results(call)[0]) {
			return false
		}
		return slices.ContainsFunc(a.UsesOf(call, values.Query{}), func(u values.Use) bool {
			return u.Kind != values.Inspected && u.Kind != values.Held
		})
	})
}
