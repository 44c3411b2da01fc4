package proofs

import (
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A lineage has the names that a signal goes by, here and in callers, and those of the signals that it derives
// from. With each is the nearest call on the way that adds an end of its own, such as WithCancel, or nil.
type lineage map[index.Path]*ast.CallExpr

func (a *Analysis) lineageOf(signal index.Path) lineage {
	return index.Memo(a.Index, "lineage", signal, func() lineage {
		names := lineage{signal: nil}
		for _, source := range a.sourcesOf(signal) {
			a.traceLineage(values.Value{Expr: source}, nil, names, map[*ast.CallExpr]bool{})
		}
		return names
	})
}

// sourcesOf lists the expressions that give a signal's variable or field its value.
func (a *Analysis) sourcesOf(signal index.Path) (sources []ast.Expr) {
	v := signal.Last()
	if v == nil {
		return nil
	}
	if index.IsParameter(v) && a.Declaration(v) != nil {
		sources = append(sources, a.Declaration(v))
	}
	for _, each := range a.Assignments(v) {
		if each.Value != nil {
			sources = append(sources, each.Value)
		}
	}
	return sources
}

func (a *Analysis) traceLineage(from values.Value, under *ast.CallExpr, names lineage, seen map[*ast.CallExpr]bool) {
	note := func(v values.Value) {
		if p := a.SignalOf(v.Expr); v.Steps == "" && p.Root != nil {
			if _, known := names[p]; !known || under == nil {
				names[p] = under
			}
		}
	}
	note(from)
	values.Trace(a.Values, from, struct{}{}, func(none struct{}, _ values.Value, e values.Edge) (struct{}, bool) {
		call, _ := e.From.Expr.(*ast.CallExpr)
		if e.Kind == values.Supplied {
			call = e.At.(*ast.CallExpr)
		}
		if !e.IsOrigin() {
			note(e.From)
		} else if call != nil && !seen[call] && a.CalleeName(call) != "context.WithoutCancel" {
			seen[call] = true
			nearest := under
			if nearest == nil && len(a.Results(call)) > 1 {
				nearest = call
			}
			for _, parent := range a.signalsGivenTo(call) {
				a.traceLineage(values.Value{Expr: parent, Frame: e.From.Frame}, nearest, names, seen)
			}
		}
		return none, true
	})
}

// HasEnded reports whether a context or channel is the ending's signal, under any of its names, or derives
// from it. A parent counts where the signal is derived from it anew, since only the parent's end lasts there.
func (a *Analysis) HasEnded(signal ast.Expr, e Ending) bool {
	if signal == nil || !index.IsContext(a.TypeOf(signal)) && !index.IsSignalChannel(a.TypeOf(signal)) {
		return false
	}
	if e.Signal.Root == nil {
		return a.mayEndWith(signal, e) &&
			(index.IsContext(a.TypeOf(signal)) && !a.hasRivalParameter(signal) || a.IsStopSignal(signal))
	}
	if a.SignalOf(signal) == e.Signal {
		return true
	}
	ours := a.lineageOf(e.Signal)
	if under, related := ours[a.SignalOf(signal)]; related {
		return under == nil || a.DeclOf(under) != a.DeclOf(signal) || a.CanFollow(signal, under)
	}
	theirs := lineage{}
	a.traceLineage(values.Value{Expr: signal}, nil, theirs, map[*ast.CallExpr]bool{})
	for name := range theirs {
		if under, related := ours[name]; related && under == nil ||
			name.Steps != "" && name.Last() != nil && name.Last() == e.Signal.Last() {
			return true
		}
	}
	return false
}

// endedArm returns the case of a select that is ready once a signal has ended, or nil.
func (a *Analysis) endedArm(choice *ast.SelectStmt, e Ending) *ast.CommClause {
	for _, clause := range choice.Body.List {
		if clause := clause.(*ast.CommClause); a.HasEnded(index.Received(clause.Comm), e) {
			return clause
		}
	}
	return nil
}

// hasRivalParameter reports whether the function around a context is given several, of which any may be passed on.
func (a *Analysis) hasRivalParameter(ctx ast.Expr) bool {
	fn, count := a.FuncOf(ctx), 0
	if fn == nil {
		return false
	}
	for v := range fn.Sig.Params().Variables() {
		if index.IsContext(v.Type()) {
			count++
		}
	}
	return count > 1
}

// tellsOfEnd says what an expression gives that asks whether a signal has ended:
// ctx.Err(), or a call such as sleep(ctx, d) whose last result tells.
func (a *Analysis) tellsOfEnd(question ast.Expr, e Ending) index.Truth {
	call, ok := question.(*ast.CallExpr)
	if !ok {
		return index.Unknown
	}
	if name := a.CalleeName(call); name == "context.Context.Err" || name == "context.Cause" {
		if a.isTold(call, e) {
			return index.Yes
		}
		return index.Unknown
	}
	results := a.Results(call)
	if len(results) == 0 || !index.IsError(results[len(results)-1]) && !index.IsBool(results[len(results)-1]) {
		return index.Unknown
	}
	callee := a.Called(call)
	if callee == nil {
		return index.Unknown
	}
	// A method of this package may have the signal in a field.
	if holds := e.Signal.Steps != "" && a.FileOf(callee.Node).Pkg == a.FileOf(call).Pkg; !holds && !a.isTold(call, e) {
		return index.Unknown
	}
	return a.lastResultOnEnd(callee, e)
}

// isTold reports whether a call is given a signal that has ended.
func (a *Analysis) isTold(call *ast.CallExpr, e Ending) bool {
	for _, signal := range a.signalsGivenTo(call) {
		if a.HasEnded(signal, e) {
			return true
		}
	}
	return false
}

// lastResultOnEnd says whether a function's last result is set when it is called after a signal has ended.
func (a *Analysis) lastResultOnEnd(fn *index.Func, e Ending) index.Truth {
	type subject struct {
		fn     *index.Func
		signal index.Path
	}
	return index.Fixpoint(a.Index, "last result on end", subject{fn, e.Signal}, index.Unknown, func() index.Truth {
		results := map[index.Truth]bool{}
		s := control.Scenario{Decide: func(question ast.Expr, _ control.Scenario) index.Truth {
			return a.tellsOfEnd(question, e)
		}}
		control.SimulateWith(a.Control, fn.Body, s, (*ast.CommClause)(nil),
			func(arm *ast.CommClause, m control.Move, s control.Scenario) (*ast.CommClause, bool) {
				if arm != nil && m.Node != arm.Comm {
					return nil, false
				}
				if m.Select != nil {
					return a.endedArm(m.Select, e), true
				}
				if stmt := m.Return(); stmt != nil {
					results[a.outcomeOf(stmt, s)[min(fn.Sig.Results().Len(), maxResults)-1]] = true
				}
				return nil, true
			})
		for only := range results {
			if len(results) == 1 {
				return only
			}
		}
		return index.Unknown
	})
}

// maxResults bounds the results of one function that an outcome tells of.
const maxResults = 6

// An outcome says which of a function's results are set, which means true or not nil.
type outcome [maxResults]index.Truth

func (a *Analysis) outcomeOf(stmt *ast.ReturnStmt, s control.Scenario) (o outcome) {
	fn := a.FuncOf(stmt)
	count := fn.Sig.Results().Len()
	if count > maxResults {
		return o
	}
	for i := range count {
		value := a.ReturnedAt(fn, stmt, i)
		if value == nil {
			continue
		}
		// For a call with several results a scenario speaks of the last.
		if _, several := a.TypeOf(value).(*types.Tuple); !several || i == count-1 {
			o[i] = a.IsSet(value, s)
		}
	}
	if fn.ReturnsError() && o[count-1] == index.Unknown && a.IsFailure(stmt) {
		o[count-1] = index.Yes
	}
	return o
}
