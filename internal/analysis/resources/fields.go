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

// A Part is a field that its owner starts, and that nothing stops, though the owner's Stop stops others.
type Part struct {
	// Resource is one of its starts.
	*Resource

	Field *types.Var
	// Owner is the Stop that forgets it, and Sibling the last call there that stops another field.
	Owner   *index.Func
	Sibling *ast.CallExpr
	// Sets are where the field is given a value.
	Sets []index.Assignment
	// FieldUses are all that is done with the field's values.
	FieldUses []values.Use
}

// ForgottenParts lists the fields that fn, if it is a type's Stop, leaves running.
func (a *Analysis) ForgottenParts(fn *index.Func) (parts []*Part) {
	if fn.Obj == nil || fn.Sig.Recv() == nil || !library.IsStopMethod(fn.Obj.Name()) {
		return nil
	}
	fields, ok := index.Deref(fn.Sig.Recv().Type()).Underlying().(*types.Struct)
	var sibling *ast.CallExpr
	for call := range index.AllIn[*ast.CallExpr](fn) {
		if a.StoppedField(fn, call) != nil {
			sibling = call
		}
	}
	if !ok || sibling == nil {
		return nil
	}
	for field := range fields.Fields() {
		field = field.Origin()
		if field.Embedded() || !a.hasStop(field.Type()) ||
			a.Mentions(fn.Body, field) || a.Declaration(field) == nil {
			continue
		}
		if part := a.forgotten(index.Named(fn.Sig.Recv().Type()).Origin(), field); part != nil {
			part.Owner, part.Sibling = fn, sibling
			parts = append(parts, part)
		}
	}
	return parts
}

// StoppedField returns the field of a method's receiver that a call stops, closes or cancels; or nil.
func (a *Analysis) StoppedField(method *index.Func, call *ast.CallExpr) *types.Var {
	subject, flag := a.SignalAt(call)
	if a.Receiver(call) != nil && library.IsStopMethod(a.Callee(call).Name()) {
		subject = a.Receiver(call)
	}
	if path := a.PathOf(subject); flag == index.Unknown && path.Root == method.Sig.Recv() && path.Steps.Len() == 1 {
		return a.VarOf(subject)
	}
	return nil
}

func (a *Analysis) forgotten(owner *types.Named, field *types.Var) *Part {
	isStopped := func(use *ast.Ident) bool { return a.Selects(a.Whole(use), a.stopMethodOf(field.Type()).Name()) }
	if slices.ContainsFunc(a.Uses(field), isStopped) || !a.UsesKnown(field).Holds() {
		return nil
	}
	part := &Part{Field: field, Sets: slices.Clone(a.Assignments(field))}
	for _, n := range a.Creations(owner) { // a literal with no keys does not name the field
		if literal, ok := n.(*ast.CompositeLit); ok {
			if value := a.ValueIn(literal, field); value != nil && a.Parent(value) == literal {
				part.Sets = append(part.Sets, index.Assignment{Node: value, Value: value})
			}
		}
	}
	for _, each := range part.Sets {
		if each.Value != nil && a.IsNil(each.Value) {
			continue
		}
		if part.Resource = a.startOfField(field, each); part.Resource == nil || a.endsOtherwise(part.Resource, field) {
			return nil
		}
	}
	if part.Resource == nil {
		return nil
	}
	part.FieldUses = a.UsesOfVar(field, values.Query{Also: a.GivesChannel})
	if slices.ContainsFunc(part.FieldUses, func(u values.Use) bool {
		leaves := u.Escapes() || u.Kind == values.Returned || u.Kind == values.Stored || u.Kind == values.Sent
		return a.callsStop(u) || part.Service.isSignalledBy(u, false) ||
			leaves && !u.Steps.Has(index.Inside) && !a.IsReceiverOf(u)
	}) {
		return nil
	}
	return part
}

// startOfField describes what an assignment gives a field, if that is started there or is launched through the field.
func (a *Analysis) startOfField(field *types.Var, each index.Assignment) *Resource {
	if each.Value == nil || each.Result != 0 || a.FuncOf(each.Value) == nil {
		return nil
	}
	if call, ok := a.Resolve(each.Value).(*ast.CallExpr); ok {
		if r := a.TickerAt(call); r != nil {
			return r
		}
		if r := a.startedAt(a.FuncOf(call), call); r != nil {
			return r
		}
	}
	if !a.hasOwnStop(field.Type()) || !a.IsNew(a.Resolve(each.Value)) {
		return nil
	}
	for _, use := range a.Uses(field) {
		selector, _ := a.Parent(a.Whole(use)).(*ast.SelectorExpr)
		if selector == nil || a.CallOf(selector) == nil || a.FuncOf(use) == nil {
			continue
		}
		launch, x := a.CallOf(selector), a.Whole(use)
		for _, stopper := range a.stoppersOf(x) {
			s := a.newService(stopper, values.Value{Expr: each.Value}, a.FuncOf(each.Value))
			if s.addGoroutines(launch); s.isHeeded() {
				s.Launches = []*ast.CallExpr{launch}
				return &Resource{
					Start: launch, Func: a.FuncOf(launch), What: library.Goroutine, Launched: true,
					Type: field.Type(), Stop: stopper.Obj,
					Service: s, Known: index.Proved(), kind: a.serviceKind(stopper), value: values.Value{Expr: x},
				}
			}
		}
	}
	return nil
}

// endsOtherwise reports whether what is put in a field has a second owner, or ends with a context that it was given.
func (a *Analysis) endsOtherwise(r *Resource, field *types.Var) bool {
	if r.Stop == nil || a.makesIdleQueue(r.Start) {
		return true
	}
	if r.kind.Cancellable && slices.ContainsFunc(a.signalsOf(r.Start), a.Cancellable) {
		return true
	}
	return slices.ContainsFunc(r.Uses, func(u Use) bool {
		throughField := u.Steps.Has(index.FieldStep(field.Name()))
		return a.Stops(r, u) && (u.Mode != control.AtOnce || !a.leadsOnlyToFailure(u.At)) ||
			!throughField && a.HandsOn(r, u)
	})
}
