package contexts

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A Child is a context that a function derives from a local, and whose cancel it stores for a Stop method to call.
type Child struct {
	Derivation *ast.CallExpr
	Parent     *types.Var
	// Holder is the variable or field that gets the child.
	Holder ast.Expr
	// Cancels are the calls of its cancel function in Stop methods.
	Cancels []*ast.CallExpr
}

// ChildOf describes the context that a call derives, or returns nil if it is no Child.
func (a *Analysis) ChildOf(call *ast.CallExpr) *Child {
	if a.CallTo(call, "context.WithCancel", "context.WithCancelCause") == nil || a.AssignedTo(call, 1) == nil {
		return nil
	}
	c := &Child{Derivation: call, Parent: a.LocalOf(call.Args[0]), Holder: a.AssignedTo(call, 0)}
	if c.Parent == nil || !a.IsFixed(c.Parent) || a.LocalOf(c.Holder) == c.Parent {
		return nil
	}
	if field := a.fieldFor(a.VarOf(a.AssignedTo(call, 1))); field != nil {
		for _, use := range a.Uses(field) {
			if cancel := a.CallOf(a.Whole(use)); cancel != nil && a.onlyStops(a.DeclOf(cancel)) {
				c.Cancels = append(c.Cancels, cancel)
			}
		}
	}
	if len(c.Cancels) == 0 || len(a.cancellationOf(call).calls) > 0 {
		return nil
	}
	return c
}

// fieldFor returns v if it is a field, or else a field that the local v is stored in, or nil. v may be nil.
func (a *Analysis) fieldFor(v *types.Var) *types.Var {
	if v == nil || v.IsField() {
		return v
	}
	for _, use := range a.Uses(v) {
		target := a.AssignedTo(use, 0)
		if pair, ok := a.Parent(use).(*ast.KeyValueExpr); ok {
			target = pair.Key
		}
		if field := a.VarOf(target); field != nil && field.IsField() {
			return field
		}
	}
	return nil
}

// LastingWork returns the call that starts long-lived work on the context that use names, or nil:
// a goroutine that runs until it is told to stop, or an informer.
func (a *Analysis) LastingWork(use ast.Expr) *ast.CallExpr {
	for parent := range a.Ancestors(use) {
		call, ok := parent.(*ast.CallExpr)
		if !ok {
			continue
		}
		if library.WatchCallOf(a.Index, call, nil) == library.StartsInformer {
			return call
		}
		if a.HowRun(call) != control.InGoroutine && !a.Spawns(call) {
			continue
		}
		work := a.WorkOf(call)
		if !a.Joined(call) &&
			(a.Blocks(work) || work == nil && library.RunsUntilStopped(a.Callee(call), true) != index.No) {
			return call
		}
		return nil
	}
	return nil
}

// WorkOf returns the function that a go statement's call, or a group's, runs; or nil.
func (a *Analysis) WorkOf(start *ast.CallExpr) *index.Func {
	if a.Spawns(start) {
		return a.FuncValue(start.Args[len(start.Args)-1])
	}
	return a.Called(start)
}

// IsEndedOtherwise reports whether the work that a call starts knows of a child context, calls its cancel,
// or receives from a channel that the same Stop closes.
func (a *Analysis) IsEndedOtherwise(start *ast.CallExpr, c *Child) bool {
	var shared []*types.Var
	for _, cancel := range c.Cancels {
		for e := range a.Effects(a.DeclOf(cancel).Body) {
			if e.Kind == effects.Closes || e.Node == cancel {
				shared = append(shared, e.Subject)
			}
		}
	}
	holder := a.VarOf(c.Holder)
	shared = append(shared, holder, a.fieldFor(holder), a.VarOf(a.AssignedTo(c.Derivation, 1)))
	if holder != nil && a.Mentions(start, holder) {
		return true
	}
	work := a.WorkOf(start)
	return work != nil && index.Some(a.Effects(work.Body), func(e effects.Effect) bool {
		return e.Subject != nil && e.Kind.Has(effects.Receives|effects.Signals) && slices.Contains(shared, e.Subject)
	})
}
