package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// defersStillFit answers whether the calls that are already deferred do right when they run at the way out.
func (d *departure) defersStillFit() index.Answer {
	defers, _ := d.a.DefersAt(d.at)
	return index.Every(slices.Values(defers), func(stmt *ast.DeferStmt) index.Answer {
		if answer := d.capturesAreReady(stmt); !answer.Holds() || d.canFailWithout(nil) || d.laterCheck() != nil {
			return answer
		}
		for _, e := range d.effectsOf(stmt) {
			cancels := e.Subject != nil && library.IsCancelFunc(e.Subject.Type())
			switch {
			case e.Kind == effects.Exits && !d.a.isAssertion(e, 1) && !d.recovers(stmt):
				return index.Refuted(e.Node, "returning would run the deferred %s", d.a.Brief(e.Node)).
					Advise("tell cancellation apart there")
			case e.Kind.Has(effects.Closes|effects.Sends|effects.Signals) && !cancels &&
				d.canFinish() && !d.onlyCloses(stmt) &&
				!d.isUnshared(e, skippedStep{node: stmt}):
				return awaited(e.Node)
			}
		}
		return index.Proved()
	})
}

// isAssertion reports whether an exit is about other things than the error in hand: more than near calls down,
// it lies behind a test that names no error which was passed there.
func (a *Analysis) isAssertion(exit effects.Effect, near int) bool {
	ignoresError := func(c control.Condition) bool {
		return !index.Some(index.All[*ast.Ident](c.Expr), func(id *ast.Ident) bool {
			v := a.LocalOf(id)
			return v != nil && index.IsParameter(v) && index.IsError(v.Type())
		})
	}
	for n, frame := exit.Node, exit.Frame; frame.Depth() > near; n, frame = frame.Call, frame.Outer {
		if slices.ContainsFunc(a.Guards(n), ignoresError) {
			return true
		}
	}
	return false
}

// defersNoUndoing answers whether no deferred code would take cancellation for a failure, and do more than let go:
//
//	defer func() {
//		if err != nil {
//			destroy(volume)
//		}
//	}()
func (d *departure) defersNoUndoing() index.Answer {
	defers, _ := d.a.DefersAt(d.at)
	for _, stmt := range defers {
		for _, e := range d.effectsOf(stmt) {
			if _, isCall := e.Node.(*ast.CallExpr); !isCall && e.Frame.Depth() <= 1 ||
				e.Kind.Has(harmlessEffects|releasingEffects) {
				continue
			}
			for n, frame := e.Node, e.Frame; d.a.FuncOf(n) != d.fn; n, frame = frame.Call, frame.Outer {
				if d.onlyCloses(n) {
					break
				}
				if slices.ContainsFunc(d.a.Guards(n), func(c control.Condition) bool {
					return d.tellsOfFailure(c, d.a.FuncOf(n))
				}) {
					return index.Undecided(n, "deferred code would take cancellation for a failure, and run %s",
						d.a.Brief(n)).
						Advise("have it tell the two apart first")
				}
				if frame == nil {
					break
				}
			}
		}
	}
	return index.Proved()
}

// tellsOfFailure reports whether a condition in deferred code may say that the function which deferred it has failed.
func (d *departure) tellsOfFailure(c control.Condition, deferred *index.Func) bool {
	tested, isNil := d.a.NilTest(c)
	if tested != nil && index.IsError(d.a.TypeOf(tested)) {
		v := d.a.PathOf(tested).Root
		return !isNil && v != nil && index.IsLocal(v) && d.a.PathOf(tested).Steps == "" &&
			!index.DeclaredIn(v, deferred.Body)
	}
	if pointee, ok := ast.Unparen(c.Expr).(*ast.StarExpr); ok {
		return d.a.LocalOf(pointee.X) != nil && index.IsParameter(d.a.LocalOf(pointee.X))
	}
	flag := d.a.LocalOf(c.Expr)
	return flag != nil && d.a.Owner(flag) == d.fn && !d.a.IsFixed(flag)
}

func (d *departure) recovers(stmt *ast.DeferStmt) bool {
	callee := d.a.Called(stmt.Call)
	return callee != nil && index.Some(index.OwnIn[ast.Expr](callee), func(e ast.Expr) bool {
		return d.a.CallTo(e, "recover") != nil
	})
}

// capturesAreReady answers whether a deferred closure finds the locals that it reads as it expects them on a failure.
func (d *departure) capturesAreReady(stmt *ast.DeferStmt) index.Answer {
	for id := range index.All[*ast.Ident](stmt) {
		v := d.a.LocalOf(id)
		_, addressed := d.a.Parent(id).(*ast.UnaryExpr)
		if v == nil || d.a.Owner(v) != d.fn || d.a.FuncOf(id) == d.fn && !addressed || d.a.IsTarget(id) {
			continue
		}
		setLater := slices.ContainsFunc(d.steps(), func(s skippedStep) bool { return d.a.IsAssigned(s.node, v) })
		switch {
		case index.IsError(v.Type()):
			if d.fn.ResultIndex(v) >= 0 || d.a.ScenarioAt(d.at).Known.Of(v) == index.Yes {
				continue
			}
		case !setLater, isPlain(v.Type()), d.canFailWithout(nil), d.a.IsNilAt(id, id) == index.No, d.isNilTested(id):
			continue
		}
		return index.Refuted(id, "deferred code reads %s, which would not be set as it expects", v.Name()).
			Advise("set it in a select's case for cancellation")
	}
	return index.Proved()
}

func (d *departure) isNilTested(id *ast.Ident) bool {
	test, _ := d.a.Parent(id).(ast.Expr)
	x, _ := d.a.NilTest(control.Condition{Expr: test})
	return x != nil
}

func isPlain(t types.Type) bool {
	_, ok := t.Underlying().(*types.Basic)
	return ok
}

// isTidying reports whether a defer statement only lets go of what the function uses, and so tells nobody anything.
func (d *departure) isTidying(stmt *ast.DeferStmt) bool {
	return d.onlyCloses(stmt) ||
		d.recovers(stmt) && !d.kindsOf(stmt).Has(effects.Blocking|effects.Closes|effects.Signals) ||
		library.IsCancelFunc(d.a.TypeOf(stmt.Call.Fun)) && d.a.Owner(d.a.LocalOf(stmt.Call.Fun)) == d.fn &&
			!index.IsParameter(d.a.LocalOf(stmt.Call.Fun))
}

// onlyCloses reports whether all that n does is to call a value's Close or Stop method.
func (d *departure) onlyCloses(n ast.Node) bool {
	return d.actsOnlyBy(n, func(fn *types.Func) bool {
		return fn != nil && fn.Signature().Recv() != nil && library.IsStopMethod(fn.Name())
	})
}

func (d *departure) actsOnlyBy(n ast.Node, allowed func(*types.Func) bool) bool {
	return !slices.ContainsFunc(d.effectsOf(n), func(e effects.Effect) bool {
		call, _ := e.Site().(*ast.CallExpr)
		return !e.Kind.Has(harmlessEffects) && (call == nil || !allowed(d.a.Callee(call)))
	})
}
