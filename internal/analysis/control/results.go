package control

import (
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// Verdict returns the index of the result by which e says how it went: a call's error, or else its last.
func (a *Analysis) Verdict(e ast.Expr) int {
	results, several := a.TypeOf(e).(*types.Tuple)
	if _, isCall := ast.Unparen(e).(*ast.CallExpr); several && isCall {
		return verdictAmong(results)
	}
	return max(results.Len()-1, 0)
}

func verdictAmong(results *types.Tuple) int {
	for i := results.Len() - 1; i >= 0; i-- {
		if index.IsError(results.At(i).Type()) {
			return i
		}
	}
	return max(results.Len()-1, 0)
}

// Giving returns the scenario in which the Verdict of e has just been set, or unset, and would be so again.
func (a *Analysis) Giving(e ast.Expr, set index.Truth) Scenario {
	known := Known{}.With(a.LocalOf(a.AssignedTo(e, a.Verdict(e))), set)
	return Scenario{Known: known, Decide: func(other ast.Expr, _ Scenario) index.Truth {
		if other == e {
			return set
		}
		return index.Unknown
	}}
}

// Gives says whether a return sets, in a scenario, the result that is its caller's Verdict.
func (a *Analysis) Gives(stmt *ast.ReturnStmt, s Scenario) index.Truth {
	fn := a.FuncOf(stmt)
	if result := a.ReturnedAt(fn, stmt, verdictAmong(fn.Sig.Results())); result != nil {
		return a.IsSet(result, s)
	}
	return index.Unknown
}

// SimulateAfter is SimulateWith from an expression. If that is part of a return, the return is its one move.
func SimulateAfter[S comparable](a *Analysis, e ast.Expr, s Scenario, start S, step func(S, Move, Scenario) (S, bool)) {
	if stmt, returns := a.Visited(e).(*ast.ReturnStmt); returns {
		step(start, Move{Node: stmt}, s)
		return
	}
	SimulateWith(a, e, s, start, step)
}
