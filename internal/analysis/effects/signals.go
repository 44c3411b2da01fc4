package effects

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// IsStopChannel reports whether the local v is a channel whose closing asks work to end:
// a parameter that is named or used as one, a context's Done, or a signal handler's result.
func (a *Analysis) IsStopChannel(v *types.Var) bool {
	if !index.IsSignalChannel(v.Type()) || a.Declaration(v) == nil {
		return false
	}
	if definition, ok := a.Definition(v); ok {
		call, isCall := ast.Unparen(definition.Value).(*ast.CallExpr)
		return a.DoneOf(definition.Value) != nil ||
			isCall && a.Callee(call) != nil && strings.Contains(a.Callee(call).Name(), "SignalHandler")
	}
	stops := library.IsStopName(v.Name())
	for _, use := range a.Uses(v) {
		switch parent := a.Parent(use).(type) {
		case *ast.SendStmt:
			return false
		case *ast.CallExpr:
			if a.closes(parent, use, nil) {
				return false
			}
			if fn, i := a.Callee(parent), slices.Index(parent.Args, ast.Expr(use)); fn != nil && a.Source(fn) == nil &&
				i >= 0 && i < fn.Signature().Params().Len() {
				stops = stops || library.IsStopName(fn.Signature().Params().At(i).Name())
			}
		case *ast.UnaryExpr:
			clause, inSelect := a.Parent(a.Parent(parent)).(*ast.CommClause)
			stops = stops || inSelect && a.LoopOf(clause) != nil && a.Leaves(clause.Body) &&
				len(a.WaysOut(a.LoopOf(clause), clause)) > 0
		}
	}
	return stops && index.IsParameter(v)
}

// IsStopSignal reports whether receiving from channel means waiting to be told to stop. channel may be nil.
func (a *Analysis) IsStopSignal(channel ast.Expr) bool {
	if channel == nil {
		return false
	}
	if carrier, ok := a.TypeOf(channel).Underlying().(*types.Chan); ok && index.IsNamed(carrier.Elem(), "os.Signal") {
		return true
	}
	v := a.VarOf(channel)
	return a.DoneOf(channel) != nil || v != nil && index.IsSignalChannel(v.Type()) &&
		(index.IsLocal(v) && a.IsStopChannel(v) || !index.IsLocal(v) && library.IsStopName(v.Name()))
}

// closes reports whether a call closes its argument, itself or through its own package's functions.
func (a *Analysis) closes(call *ast.CallExpr, arg ast.Expr, seen []*index.Func) bool {
	if a.Callee(call) == nil || a.Callee(call).Pkg() != a.FileOf(call).Pkg.Types {
		return a.CalleeName(call) == "close"
	}
	callee, i := a.Called(call), slices.Index(call.Args, arg)
	if callee == nil || i < 0 || i >= callee.Sig.Params().Len() || slices.Contains(seen, callee) {
		return false
	}
	return slices.ContainsFunc(a.Uses(callee.Sig.Params().At(i)), func(use *ast.Ident) bool {
		inner, passed := a.Parent(use).(*ast.CallExpr)
		return passed && a.closes(inner, use, append(seen, callee))
	})
}
