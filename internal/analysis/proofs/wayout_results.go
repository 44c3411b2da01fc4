package proofs

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// FailureResults returns what a new error return at a node is to give for the function's other results: what
// the neighbouring error returns give. A nil expression is the zero value. The answer says whether they agree.
func (a *Analysis) FailureResults(at ast.Node) ([]ast.Expr, index.Answer) {
	if fn := a.FuncOf(at); !fn.ReturnsError() || fn.Sig.Results().Len() == 1 {
		return nil, index.Proved()
	}
	d := a.departureAt(WayOut{At: at})
	results, neighbours := make([]ast.Expr, d.fn.Sig.Results().Len()-1), d.errorReturns()
	for i := range results {
		var answer index.Answer
		if results[i], answer = d.failureResult(i, neighbours); !answer.Holds() {
			return nil, answer
		}
	}
	return results, index.Proved()
}

// errorReturns lists the nearest kind of return that can give an error: best are sure failures
// that can follow the way out.
func (d *departure) errorReturns() []*ast.ReturnStmt {
	var kinds [4][]*ast.ReturnStmt
	last := d.fn.Sig.Results().Len() - 1
	for stmt := range index.OwnIn[*ast.ReturnStmt](d.fn) {
		err := d.a.ReturnedAt(d.fn, stmt, last)
		if len(stmt.Results) == 1 && last > 0 || err == nil || d.a.Fails(stmt, d.a.ScenarioAt(stmt)) == index.No {
			continue
		}
		if v := d.a.LocalOf(err); v != nil && len(d.a.Assignments(v)) == 0 && !index.IsParameter(v) {
			continue
		}
		kind := 3
		judged := d.a.LocalOf(err) != nil && slices.ContainsFunc(d.a.Guards(stmt), func(c control.Condition) bool {
			_, asks := c.Expr.(*ast.CallExpr)
			return asks && c.Holds && d.a.Mentions(c.Expr, d.a.LocalOf(err))
		})
		switch sure := judged || d.a.IsFailure(stmt); {
		case sure && d.loop != nil && index.Contains(d.loop, stmt):
			kind = 0
		case sure && d.a.CanFollow(d.at, stmt):
			kind = 1
		case sure:
			kind = 2
		}
		kinds[kind] = append(kinds[kind], stmt)
	}
	if len(kinds[0]) > 0 {
		return kinds[0]
	}
	if len(kinds[1]) > 0 {
		return kinds[1]
	}
	return append(kinds[2], kinds[3]...)
}

func (d *departure) failureResult(i int, neighbours []*ast.ReturnStmt) (ast.Expr, index.Answer) {
	var given []ast.Expr
	for _, stmt := range neighbours {
		e := d.a.ReturnedAt(d.fn, stmt, i)
		switch {
		case d.isZero(e) && !d.a.CanFollow(d.at, stmt) && d.progressIn(i) != nil:
			continue // there was no progress yet
		case d.isZero(e), d.comesWithError(e, stmt),
			!d.a.IsFailure(stmt) && d.a.LocalOf(e) == nil && d.a.Constant(e) == nil:
			e = nil
		}
		given = append(given, e)
	}
	if len(given) == 0 {
		given = append(given, d.progressIn(i))
	}
	e := given[0]
	if slices.ContainsFunc(given, func(other ast.Expr) bool {
		return (other == nil) != (e == nil) || e != nil && d.a.Spelling(other) != d.a.Spelling(e)
	}) {
		return nil, index.Undecided(neighbours[0], "the function's error returns differ in what else they give").
			Advise("choose the results for cancellation")
	}
	if e == nil {
		return nil, index.Proved()
	}
	if !d.a.Only(e, effects.Reads).Holds() || slices.ContainsFunc(d.steps(), func(s skippedStep) bool {
		targets := index.AssignedBy(s.node)
		for address := range index.Own[*ast.UnaryExpr](s.node) {
			targets = append(slices.Clip(targets), index.Unaddress(address))
		}
		return s.phase == restOfPass && slices.ContainsFunc(targets, func(target ast.Expr) bool {
			return d.a.VarOf(target) != nil && d.a.Mentions(e, d.a.VarOf(target))
		})
	}) {
		return nil, index.Undecided(e,
			"the function's error returns also give %s, which is not settled here", d.a.Brief(e)).
			Advise("choose the results for cancellation")
	}
	return e, index.Proved()
}

// isZero reports whether e is plainly a zero value. e may be nil.
func (d *departure) isZero(e ast.Expr) bool {
	if e == nil || d.a.IsNil(e) || index.IsBlank(e) {
		return true
	}
	if literal, ok := ast.Unparen(e).(*ast.CompositeLit); ok {
		_, isStruct := d.a.TypeOf(e).Underlying().(*types.Struct)
		return isStruct && len(literal.Elts) == 0
	}
	if v := d.a.LocalOf(e); v != nil && !index.IsParameter(v) && len(d.a.Uses(v)) == len(d.returnsOf(v)) {
		return !slices.ContainsFunc(d.a.Assignments(v), func(each index.Assignment) bool { return each.Value != nil })
	}
	if _, named := d.a.ObjectOf(e).(*types.Const); named && !index.IsBool(d.a.TypeOf(e)) {
		return false
	}
	switch value := d.a.Constant(e); {
	case value == nil:
		return false
	case value.Kind() == constant.Bool:
		return !constant.BoolVal(value)
	case value.Kind() == constant.String:
		return constant.StringVal(value) == ""
	default:
		return constant.Sign(value) == 0
	}
}

// returnsOf lists the uses of v that only return it.
func (d *departure) returnsOf(v *types.Var) []*ast.Ident {
	return slices.DeleteFunc(slices.Clone(d.a.Uses(v)), func(use *ast.Ident) bool {
		_, returned := d.a.Parent(use).(*ast.ReturnStmt)
		return !returned
	})
}

// comesWithError reports whether a return only passes on what a call gave beside its error, as in "return conn, err".
func (d *departure) comesWithError(e ast.Expr, stmt *ast.ReturnStmt) bool {
	v := d.a.LocalOf(e)
	if v == nil || index.IsParameter(v) || index.IsBool(v.Type()) && d.fn.ResultIndex(v) >= 0 {
		return false
	}
	reaching, _ := d.a.Reaching(v, stmt)
	return len(reaching) > 0 && !slices.ContainsFunc(reaching, func(each index.Assignment) bool {
		call, _ := each.Value.(*ast.CallExpr)
		_, declares := each.Node.(*ast.ValueSpec)
		if call == nil || d.a.ErrorOf(call) == nil {
			return !declares || each.Value != nil || len(reaching) == 1
		}
		// What an earlier call gave with no error is the function's to hand back.
		return slices.Contains(d.earlier, each.Node) && !d.cycle[each.Node]
	})
}

// progressIn returns the variable that result i is on success, if the function has already
// built on it by the way out, or if deferred code reads it. Otherwise it returns nil.
func (d *departure) progressIn(i int) ast.Expr {
	for stmt := range index.OwnIn[*ast.ReturnStmt](d.fn) {
		e := d.a.ReturnedAt(d.fn, stmt, i)
		v := d.a.LocalOf(e)
		if v == nil || !d.a.CanFollow(d.at, stmt) || index.IsParameter(v) {
			continue
		}
		if slices.ContainsFunc(d.earlier, func(n ast.Node) bool {
			if !d.a.IsAssigned(n, v) || d.loop != nil && d.a.Parent(n) == d.loop {
				return false
			}
			return d.buildsOn(n, v) || d.raisesFlag(n) && d.fn.ResultIndex(v) >= 0 ||
				d.fn.ResultIndex(v) >= 0 && !d.cycle[n] && (isPlain(v.Type()) || d.isDeferredEarlier(v))
		}) || d.isFlagSetEarlier(v) {
			return e
		}
	}
	return nil
}

// isFlagSetEarlier reports whether the boolean v may be true at the way out.
func (d *departure) isFlagSetEarlier(v *types.Var) bool {
	if !index.IsBool(v.Type()) || slices.ContainsFunc(d.a.Facts(d.at), func(c control.Condition) bool {
		return d.a.Says(c, v, false)
	}) {
		return false
	}
	reaching, _ := d.a.Reaching(v, d.at)
	return slices.ContainsFunc(reaching, func(each index.Assignment) bool { return d.raisesFlag(each.Node) })
}
