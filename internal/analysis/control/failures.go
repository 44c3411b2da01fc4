package control

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// ScenarioAt returns what the facts at n say about its errors, and about contexts that have ended.
func (a *Analysis) ScenarioAt(n ast.Node) Scenario {
	var known Known
	for fact := range a.factsAt(n) {
		if known.isFull() {
			break
		}
		if x, isNil := a.NilTest(fact); x != nil && index.IsError(a.TypeOf(x)) {
			known = known.With(a.LocalOf(x), index.TruthOf(!isNil))
		} else if call, ok := fact.Expr.(*ast.CallExpr); ok && fact.Holds && fact.Tag == nil &&
			library.ClassifiesError(a.Callee(call)) {
			known = known.With(a.LocalOf(call.Args[0]), index.Yes)
		}
	}
	var asking []ast.Expr
	return Scenario{Known: known, Decide: func(e ast.Expr, _ Scenario) index.Truth {
		if ctx := a.MethodCall(e, "Err"); ctx != nil && index.IsContext(a.TypeOf(ctx)) && a.IsCancelledAt(e, ctx) {
			return index.Yes
		}
		v := a.LocalOf(e)
		if v == nil || !index.IsError(v.Type()) || slices.Contains(asking, e) {
			return index.Unknown
		}
		if !slices.ContainsFunc(a.Assignments(v), func(each index.Assignment) bool { return a.Dominates(each.Node, n) }) {
			return index.Unknown
		}
		asking = append(asking, e)
		reaching, fromEntry := a.Reaching(v, n)
		if fromEntry || len(reaching) != 1 || reaching[0].Value == nil || reaching[0].Result != 0 ||
			!a.Dominates(reaching[0].Node, n) {
			return index.Unknown
		}
		return a.IsSet(reaching[0].Value, a.ScenarioAt(reaching[0].Node))
	}}
}

// IsFailure reports whether a return surely gives up: its error is not nil or,
// in a function with no error result, it stands in the branch of a failed call.
func (a *Analysis) IsFailure(stmt *ast.ReturnStmt) bool {
	fn := a.FuncOf(stmt)
	if !fn.ReturnsError() {
		return a.inErrorBranch(stmt) &&
			!slices.ContainsFunc(stmt.Results, func(e ast.Expr) bool { return !a.IsNil(e) && a.Constant(e) == nil })
	}
	err := a.ReturnedAt(fn, stmt, fn.Sig.Results().Len()-1)
	if err == nil || a.IsNil(err) {
		return false
	}
	// A value of a type that is no interface makes an error that is not nil, even if it is nil itself.
	call, isCall := ast.Unparen(err).(*ast.CallExpr)
	if isCall && len(a.Results(call)) == 1 && !types.IsInterface(a.TypeOf(call)) {
		return true
	}
	return a.Fails(stmt, a.ScenarioAt(stmt)) == index.Yes
}

// inErrorBranch reports whether the nearest test before n has found an error.
func (a *Analysis) inErrorBranch(n ast.Node) bool {
	for v := a.vertexOf(n); v != nil; v = v.idom {
		if v.Taken.Expr != nil {
			return slices.ContainsFunc(v.Taken.Parts(), func(c Condition) bool {
				x, isNil := a.NilTest(c)
				return x != nil && !isNil && index.IsError(a.TypeOf(x))
			})
		}
	}
	return false
}

// IsCancelledAt reports whether n runs only once ctx is done: in a select's case for it, after
// a plain receive from it, or behind a test of its Err. ctx may also be a stop channel.
func (a *Analysis) IsCancelledAt(n ast.Node, ctx ast.Expr) bool {
	return a.HasEndedAt(n, func(e ast.Expr) bool { return a.Same(e, ctx) })
}

// HasEndedAt is IsCancelledAt for any context or channel that passes a test.
func (a *Analysis) HasEndedAt(n ast.Node, test func(ast.Expr) bool) bool {
	signals := func(e ast.Expr) bool { return e != nil && test(e) }
	for ; a.FuncOf(n) != nil; n = a.FuncOf(n).Node {
		here := a.vertexOf(n)
		for v := here; v != nil; v = v.idom {
			stmt, _ := v.Node.(ast.Stmt)
			if channel := index.Received(stmt); channel != nil && (v != here || !v.Runs(n)) &&
				(signals(channel) || signals(a.DoneOf(channel))) {
				return true
			}
		}
		if slices.ContainsFunc(a.Guards(n), func(c Condition) bool {
			inner, calls := a.Unwrapped(c.Expr)
			return slices.ContainsFunc(Condition{
				Expr: inner, Holds: c.Holds, Tag: c.Tag,
			}.Parts(), func(part Condition) bool {
				x, isNil := a.NilTest(part)
				return x != nil && !isNil && signals(a.PassedDown(calls, a.MethodCall(a.ValueAt(x), "Err")))
			})
		}) {
			return true
		}
	}
	return false
}

// FailureBranch returns the block that runs when a call fails, if the next thing after the call is a test of its error.
func (a *Analysis) FailureBranch(call *ast.CallExpr) *ast.BlockStmt {
	stmt := a.Statement(call)
	if stmt == nil {
		return nil
	}
	check, ok := stmt.(*ast.IfStmt)
	if _, after := a.Siblings(stmt); !ok && len(after) > 0 {
		check, ok = after[0].(*ast.IfStmt)
		ok = ok && check.Init == nil
	}
	if ok && a.Implies(Condition{Expr: check.Cond, Holds: true}, a.ErrorOf(call), false) {
		return check.Body
	}
	return nil
}
