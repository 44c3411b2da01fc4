package caches

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// SourcesOf returns the expressions, and all those of their function that they are computed from
// by way of locals and their fields. It does not look behind a call that IsLookup.
func (a *Analysis) SourcesOf(exprs ...ast.Expr) []ast.Expr {
	found, seen := slices.Clone(exprs), map[ast.Expr]bool{}
	for i := 0; i < len(found); i++ {
		if a.IsLookup(found[i]) {
			continue
		}
		for id := range index.All[*ast.Ident](found[i]) {
			for _, each := range a.definitionsOf(id) {
				if each.Value != nil && !seen[each.Value] {
					found, seen[each.Value] = append(found, each.Value), true
				}
			}
		}
	}
	return found
}

// definitionsOf lists the assignments that reach a use of a local, those to its fields among them.
func (a *Analysis) definitionsOf(id *ast.Ident) []index.Assignment {
	v := a.LocalOf(id)
	if v == nil || v.Kind() == types.RecvVar {
		return nil
	}
	return index.Memo(a.Index, "definitions of a use", id, func() []index.Assignment {
		found, _ := a.Reaching(v, id)
		found = slices.Clone(found)
		for _, use := range a.Uses(v) {
			if selector, ok := a.Parent(use).(*ast.SelectorExpr); ok && !index.IsParameter(v) {
				if each, assigns := a.AssignmentAt(selector.Sel); assigns && a.CanFollow(each.Node, id) {
					found = append(found, each)
				}
			}
		}
		return found
	})
}

// IsFallible reports whether e is a call that can fail, and does not just make an error.
func (a *Analysis) IsFallible(e ast.Expr) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok && slices.ContainsFunc(a.Results(call), index.IsError) && !a.BuildsError(call) &&
		!a.Info(call).Types[call.Fun].IsType()
}

// IsLookup reports whether e is a call that can fail, other than one of a library that would fail again,
// or receives the outcome of one.
func (a *Analysis) IsLookup(e ast.Expr) bool {
	if receive, ok := ast.Unparen(e).(*ast.UnaryExpr); ok {
		return a.LookupAcross(receive) != nil
	}
	return a.IsFallible(e) && !library.IsDeterministic(a.Callee(ast.Unparen(e).(*ast.CallExpr)))
}

// IsLookedUp reports whether the values come from a lookup, and not just from what their function was given.
func (a *Analysis) IsLookedUp(values ...ast.Expr) bool {
	return slices.ContainsFunc(a.SourcesOf(values...), a.IsLookup)
}

// BuildsError reports whether call only makes or wraps an error.
func (a *Analysis) BuildsError(call *ast.CallExpr) bool {
	return library.ErrorMakerOf(a.Callee(call)) != library.NoErrorMaker && index.Method(a.TypeOf(call), "Error") != nil &&
		a.Receiver(call) == nil
}

// InitialValue returns the value in the declaration of the local e if it never gets another, or nil.
// Unlike a later assignment, that value cannot mention e, so following it always ends.
func (a *Analysis) InitialValue(e ast.Expr) ast.Expr {
	v := a.LocalOf(e)
	if definition, ok := a.Definition(v); ok && definition.Result == 0 && index.DeclaredIn(v, definition.Node) {
		return definition.Value
	}
	return nil
}

// AreConstant reports whether a store's values are the same on every call, apart from their times.
func (a *Analysis) AreConstant(values []ast.Expr) bool {
	return !slices.ContainsFunc(values, func(e ast.Expr) bool { return !a.IsConstantEntry(e) }) &&
		(len(values) == 0 || slices.ContainsFunc(values, func(e ast.Expr) bool { return !library.IsTime(a.TypeOf(e)) }))
}

// IsConstantEntry reports whether e is the same on every call, apart from its times and the text of its errors.
func (a *Analysis) IsConstantEntry(e ast.Expr) bool {
	if a.Constant(e) != nil || a.IsNil(e) || library.IsTime(a.TypeOf(e)) {
		return true
	}
	if value := a.InitialValue(e); value != nil {
		return a.IsConstantEntry(value)
	}
	switch e := index.Unaddress(e).(type) {
	case *ast.CompositeLit:
		return !slices.ContainsFunc(e.Elts, func(element ast.Expr) bool { return !a.IsConstantEntry(element) })
	case *ast.KeyValueExpr:
		return a.IsConstantEntry(e.Value)
	case *ast.CallExpr:
		converts := a.Info(e).Types[e.Fun].IsType() && a.AreConstant(e.Args)
		return converts || a.BuildsError(e) || a.CallTo(e, "new", "make") != nil
	default:
		v := a.VarOf(e)
		return v != nil && !v.IsField() && (!index.IsLocal(v) || a.staysZero(v))
	}
}

func (a *Analysis) staysZero(local *types.Var) bool {
	assignments := a.Assignments(local)
	if index.IsParameter(local) || len(assignments) != 1 {
		return false
	}
	_, declared := assignments[0].Node.(*ast.ValueSpec)
	return declared && assignments[0].Value == nil
}

// EntryLifetimes lists, sorted, how long the stores and renewals say that an entry lasts, at every level of wrapping.
// Equal lifetimes are spelled alike.
func (a *Analysis) EntryLifetimes(accesses ...*Access) (found []string) {
	for _, access := range accesses {
		for ; access != nil; access = access.Inner {
			for _, source := range a.SourcesOf(access.Values...) {
				if !a.IsFallible(source) {
					found = append(found, a.durationsIn(source)...)
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (a *Analysis) durationsIn(root ast.Expr) (found []string) {
	ast.Inspect(root, func(n ast.Node) bool {
		e, ok := n.(ast.Expr)
		if !ok || !a.isDuration(e) {
			return true
		}
		if value := a.Constant(a.Resolve(e)); value != nil {
			found = append(found, value.ExactString())
		} else if plain := !library.IsTime(a.TypeOf(e)); a.LocalOf(e) == nil || plain && a.InitialValue(e) != nil {
			found = append(found, a.Spelling(a.Resolve(e)))
		}
		return false
	})
	return found
}

// isDuration reports whether e is a time.Duration, or a number that is passed or set as a lifetime.
func (a *Analysis) isDuration(e ast.Expr) bool {
	var receiver *types.Var
	switch parent := a.Parent(e).(type) {
	case *ast.KeyValueExpr:
		if parent.Key == e {
			return false
		}
		receiver = a.VarOf(parent.Key)
	case *ast.CompositeLit:
		receiver, _ = a.FieldSet(parent, e)
	case *ast.CallExpr:
		sig, _ := a.TypeOf(parent.Fun).(*types.Signature)
		if i := slices.Index(parent.Args, e); sig != nil && i >= 0 && i < sig.Params().Len() {
			receiver = sig.Params().At(i)
		}
	case *ast.AssignStmt:
		receiver = a.VarOf(a.AssignedTo(e, 0))
	}
	return index.IsNamed(a.TypeOf(e), "time.Duration") ||
		receiver != nil && library.IsLifetime(receiver) && !library.IsTime(receiver.Type())
}

// ChoosesLifetimes reports whether the library behind a store was set up to work out a lifetime from each entry.
func (a *Analysis) ChoosesLifetimes(store *Access) bool {
	container := store.Innermost().Container
	return store.Certain && container != nil &&
		slices.ContainsFunc(a.Origins(values.Value{Expr: container}), func(e values.Edge) bool {
			return e.Kind == values.Foreign && a.makesCache(e.From.Expr) &&
				slices.ContainsFunc(a.SourcesOf(e.From.Expr.(*ast.CallExpr).Args...), func(option ast.Expr) bool {
					return index.Some(index.All[*ast.CallExpr](option), func(call *ast.CallExpr) bool {
						return library.ChoosesLifetime(a.Callee(call))
					})
				})
		})
}

// IsLifetimeOf reports whether value is a time, or is assigned to a local that a store uses as a lifetime.
func (a *Analysis) IsLifetimeOf(value ast.Expr, store *Access) bool {
	target := a.AssignedTo(value, 0)
	return library.IsTime(a.TypeOf(value)) || target != nil && a.isDuration(value) ||
		slices.ContainsFunc(store.Values, func(e ast.Expr) bool { return a.Same(e, target) && a.isDuration(e) })
}
