package caches

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A Write is a change to memory that its function has not made.
type Write struct {
	// Site is the statement or call in the function, and Referent the memory as the function gets it.
	Site     ast.Node
	Referent Referent
	// Inner is the callee's write, if Site is a call of one of the project's functions.
	Inner *Write
	// Sends says that the write is the decoding of a server's reply to the same value.
	Sends bool
}

// Innermost returns the write behind all calls.
func (w *Write) Innermost() *Write {
	for w.Inner != nil {
		w = w.Inner
	}
	return w
}

// WritesIn lists the writes that fn and its literals make, directly or in callees, to memory whose owner is wanted.
func (a *Analysis) WritesIn(fn *index.Func, wanted func(Referent) bool) []*Write {
	return a.writesIn(fn, maxCallDepth, wanted)
}

// A writeFinder collects the writes of one function.
type writeFinder struct {
	*Analysis
	depth  int
	wanted func(Referent) bool
	found  []*Write
}

func (a *Analysis) writesIn(fn *index.Func, depth int, wanted func(Referent) bool) []*Write {
	f := &writeFinder{Analysis: a, depth: depth, wanted: wanted}
	for n := range index.AllIn[ast.Node](fn) {
		switch n := n.(type) {
		case *ast.AssignStmt, *ast.IncDecStmt:
			for _, target := range index.AssignedBy(n) {
				if holder, ok := a.HolderOf(target); ok {
					f.add(Write{Site: n}, holder, false)
				}
			}
		case *ast.CallExpr:
			f.call(n)
		}
	}
	return f.found
}

func (f *writeFinder) add(w Write, ref Ref, needsReslice bool) {
	complete := func(r Referent) Referent {
		if w.Inner != nil {
			r.types = union(r.types, w.Inner.Referent.types)
		}
		return r
	}
	counts := func(r Referent) bool { return (r.Resliced || !needsReslice) && f.wanted(complete(r)) }
	if !slices.ContainsFunc(f.roughReferentsOf(ref), counts) {
		return
	}
	for _, r := range f.ReferentsOf(ref).All {
		if counts(r) {
			w.Referent = complete(r)
			f.found = append(f.found, new(w))
		}
	}
}

func (f *writeFinder) call(call *ast.CallExpr) {
	callee, receiver := f.Callee(call), f.Receiver(call)
	switch name := f.CalleeName(call); {
	case name == "delete" || name == "clear" || name == "copy" || name == "append":
		f.add(Write{Site: call}, Ref{Expr: call.Args[0]}, name == "append")
	case callee != nil && (!f.Program.Owns(callee.Pos()) || callee.Name() == "DeepCopyInto"):
		f.libraryCall(call)
	case f.depth == 0, callee == nil && f.Called(call) == nil, callee != nil && library.IsCopyName(callee.Name()):
	case slices.ContainsFunc(call.Args, f.mayLeadToWanted), receiver != nil && f.mayLeadToWanted(receiver):
		// Which method stands behind an interface is not known, so all of them must write.
		if slices.ContainsFunc(f.Callees(call), func(fn *index.Func) bool {
			return len(f.writesThroughParameters(fn, f.depth-1)) == 0
		}) {
			return
		}
		for _, fn := range f.Callees(call) {
			for _, inner := range f.writesThroughParameters(fn, f.depth-1) {
				if ref, ok := f.PassedFor(call, inner.Referent); ok {
					f.add(Write{Site: call, Inner: inner}, ref, false)
				}
			}
		}
	}
}

// operandRef is argumentRef for a method that may belong to an embedded field.
func (a *Analysis) operandRef(arg ast.Expr, embedded index.Steps, t types.Type, ref Ref) (Ref, bool) {
	along := typesAlong(a.TypeOf(arg), embedded)
	if embedded != "" && ref.Steps == "" && isStruct(along[len(along)-1]) {
		ref.Field = embedded + ref.Field
	} else {
		ref.Steps = embedded + ref.Steps
	}
	return a.argumentRef(arg, t, ref)
}

// mayLeadToWanted spares the callees that are given nothing of interest from being loaded.
func (f *writeFinder) mayLeadToWanted(arg ast.Expr) bool {
	return slices.ContainsFunc(f.roughReferentsOf(Ref{Expr: arg, Steps: anyPart}), func(r Referent) bool {
		return r.Owner > Caller && f.depth == maxCallDepth || r.Owner == Caller && f.wanted(r)
	})
}

// ChangeAt returns what the tables say that a call changes, if they list it.
func (a *Analysis) ChangeAt(call *ast.CallExpr) (library.Change, bool) {
	t := types.Type(types.Typ[types.Invalid])
	if receiver := a.Receiver(call); receiver != nil {
		t = a.TypeOf(receiver)
	}
	return library.ChangeBy(a.Callee(call), t)
}

func (f *writeFinder) libraryCall(call *ast.CallExpr) {
	callee, operand := f.Callee(call), f.Receiver(call)
	change, ok := f.ChangeAt(call)
	if !ok {
		return
	}
	t := types.Type(types.Typ[types.Invalid])
	if change.Operand != library.Receiver {
		operand = f.Argument(call, change.Operand)
	} else {
		t = callee.Signature().Recv().Type()
	}
	if operand == nil {
		return
	}
	ref := Ref{Steps: change.Inner, Field: change.Field}
	if library.IsUnstructured(f.TypeOf(operand)) && change.Field != "" {
		ref = Ref{Steps: index.Steps("").Append(index.FieldStep("Object"))}
	}
	if ref, ok := f.argumentRef(f.sorted(operand), t, ref); ok {
		f.add(Write{Site: call, Sends: change.Sends}, ref, false)
	}
}

// sorted returns x for sort.Reverse(x), and otherwise e.
func (a *Analysis) sorted(e ast.Expr) ast.Expr {
	if call := a.CallTo(e, "sort.Reverse"); call != nil {
		return call.Args[0]
	}
	return e
}

// writesThroughParameters is a function's summary: its writes to its callers' memory, one for each place.
func (a *Analysis) writesThroughParameters(fn *index.Func, depth int) []*Write {
	type question struct {
		fn    *index.Func
		depth int
	}
	return index.Memo(a.Index, "writes through parameters", question{fn, depth}, func() []*Write {
		seen := map[Ref]bool{}
		return slices.DeleteFunc(a.writesIn(fn, depth, func(r Referent) bool {
			return r.Owner == Caller && a.Owner(a.LocalOf(r.Expr)) == fn
		}), func(w *Write) bool {
			known := seen[w.Referent.Ref]
			seen[w.Referent.Ref] = true
			return known
		})
	})
}

// IsUnsaved reports whether a write runs only for an object that no server has seen, and so no informer either.
func (a *Analysis) IsUnsaved(w *Write) bool {
	return slices.ContainsFunc(a.Facts(w.Site), func(c control.Condition) bool {
		x, y, equal := c.Comparison()
		if call, ok := x.(*ast.CallExpr); ok {
			x = call.Fun
		}
		selector, ok := x.(*ast.SelectorExpr)
		return ok && equal && library.IsSetByServer(selector.Sel.Name) && a.Constant(y) != nil &&
			a.Constant(y).ExactString() == `""` &&
			slices.ContainsFunc(w.Referent.Via, func(use Ref) bool {
				return a.PathOf(selector.X).Root == a.LocalOf(use.Expr)
			})
	})
}

// SharedSource returns the cache's memory that a referent is, or that some caller passes for it.
func (a *Analysis) SharedSource(r Referent) (Referent, bool) {
	return a.sharedSource(r, nil, maxCallDepth+2, map[Ref]bool{})
}

// sharedSource passes over the arguments that are not of the type asserted, unless that is nil.
func (a *Analysis) sharedSource(r Referent, asserted types.Type, depth int, seen map[Ref]bool) (Referent, bool) {
	if r.Owner != Caller || depth == 0 || seen[r.Ref] {
		return r, a.IsShared(r)
	}
	seen[r.Ref] = true
	asserted = cmp.Or(a.assertedType(r), asserted)
	for _, call := range a.InvocationsOf(a.Owner(a.LocalOf(r.Expr))).Calls {
		ref, ok := a.PassedFor(call, r)
		if !ok {
			continue
		}
		if t := a.typeOf(ref); asserted != nil && !types.IsInterface(t) && !types.Identical(t, asserted) {
			continue
		}
		for _, outer := range a.ReferentsOf(ref).All {
			outer.types = union(outer.types, r.types)
			var still types.Type
			if outer.Steps == ref.Steps && types.IsInterface(a.typeOf(outer.Ref)) {
				still = asserted
			}
			if source, shared := a.sharedSource(outer, still, depth-1, seen); shared {
				return source, true
			}
		}
	}
	return r, false
}

// assertedType returns the type that a parameter of an interface type is found to hold on the way to a write, or nil.
func (a *Analysis) assertedType(r Referent) types.Type {
	if !types.IsInterface(a.typeOf(r.Ref)) {
		return nil
	}
	for _, use := range slices.Backward(r.Via) {
		if t := a.typeOf(use); use.Steps == r.Steps && !types.IsInterface(t) {
			return t
		}
	}
	return nil
}

// PassedFor returns the reference that a call gives its callee for a referent of the kind Caller, if there is one.
func (a *Analysis) PassedFor(call *ast.CallExpr, r Referent) (Ref, bool) {
	parameter := a.LocalOf(r.Expr)
	arg, embedded := a.Passed(call, a.Owner(parameter), parameter)
	if arg == nil {
		return Ref{}, false
	}
	return a.operandRef(arg, embedded, parameter.Type(), Ref{Steps: r.Steps, Field: r.Field})
}
