package proofs

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// isNotWaitedOn answers whether no other loop goes round, once the signal has ended, until
// this one has changed something:
//
//	c.cancel()
//	for c.backlog.Load() > 0 { … }
func (d *departure) isNotWaitedOn() index.Answer {
	if d.signal.path.Root == nil || d.isBound() {
		return index.Proved()
	}
	for _, v := range d.products() {
		for _, use := range d.a.Uses(v) {
			if poll := d.latePoll(use, map[*index.Func]bool{}); poll != nil {
				return index.Refuted(poll, "other code waits, after cancellation, for the loop to change %s", v.Name()).
					Advise("stop the loop only when that wait is over")
			}
		}
	}
	return index.Proved()
}

// products lists the fields and shared variables that the cycle may change.
func (d *departure) products() (products []*types.Var) {
	changes := effects.Writes | effects.Receives
	if !d.canFinish() {
		changes |= effects.Commands | effects.Unknown // a worker, unlike a retry, is there to change what it calls
	}
	for _, s := range d.steps() {
		for _, e := range d.effectsOf(s.node) {
			v := cmp.Or(e.Subject, e.Path.Last())
			if !s.repeats() || !e.Kind.Has(changes) || v == nil || !d.a.Program.Owns(v.Pos()) ||
				e.Frame.Entered(d.a.Owner(v)) {
				continue
			}
			if !slices.Contains(products, v) {
				products = append(products, v)
			}
		}
	}
	return products
}

// latePoll returns the place at which another loop, that runs because the signal
// has ended, repeats n or a call to the function that n gives a result to; or nil.
func (d *departure) latePoll(n ast.Node, seen map[*index.Func]bool) ast.Node {
	fn := d.a.FuncOf(n)
	if fn == nil || fn == d.fn {
		return nil
	}
	call, _ := d.a.Parent(fn.Node).(*ast.CallExpr)
	_, ranges := d.a.LoopOf(n).(*ast.RangeStmt)
	repeats := d.a.Repeats(n) && (!ranges || len(d.a.WaysOut(d.a.LoopOf(n), d.a.LoopOf(n))) > 0) ||
		call != nil && library.CallsRepeatedly(d.a.Callee(call))
	if repeats && (d.a.onlyStops(d.a.DeclOf(n), nil, 0) || !d.a.NotLate(n, Ending{Signal: d.signal.path}).Holds()) {
		return n
	}
	if fn.Sig.Results().Len() > 0 && !seen[fn] {
		seen[fn] = true
		for _, caller := range d.a.Callers(fn).Calls {
			if poll := d.latePoll(caller, seen); poll != nil {
				return poll
			}
		}
	}
	return nil
}
