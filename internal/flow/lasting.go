package flow

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// stopName matches the names that Go programmers give to a channel that ends work.
var stopName = regexp.MustCompile(`(?i)stop|quit|done|clos(e|ing)|shutdown|cancel|exit|term`)

// IsStopChannel reports whether the local v is a channel whose closing asks work to end:
// a parameter that is named or used as one, a context's Done, or a signal handler's result.
func (g *Graph) IsStopChannel(v *types.Var) bool {
	if !IsSignalChannel(v.Type()) || g.Declaration(v) == nil {
		return false
	}
	if definition, ok := g.Definition(v); ok {
		call, isCall := ast.Unparen(definition.Value).(*ast.CallExpr)
		return g.DoneOf(definition.Value) != nil || isCall && g.Callee(call) != nil && strings.Contains(g.Callee(call).Name(), "SignalHandler")
	}
	stops := stopName.MatchString(v.Name())
	for _, use := range g.Uses(v) {
		switch parent := g.Parent(use).(type) {
		case *ast.SendStmt:
			return false
		case *ast.CallExpr:
			if g.CalleeName(parent) == "close" {
				return false
			}
			if fn, i := g.Callee(parent), slices.Index(parent.Args, ast.Expr(use)); fn != nil && g.Source(fn) == nil && i >= 0 && i < fn.Signature().Params().Len() {
				stops = stops || stopName.MatchString(fn.Signature().Params().At(i).Name())
			}
		case *ast.UnaryExpr:
			clause, inSelect := g.Parent(g.Parent(parent)).(*ast.CommClause)
			stops = stops || inSelect && g.LoopOf(clause) != nil && g.Leaves(clause.Body) && len(g.WaysOut(g.LoopOf(clause), clause)) > 0
		}
	}
	return stops && IsParameter(v)
}

// IsStopSignal reports whether receiving from channel means waiting to be told to stop. channel may be nil.
func (g *Graph) IsStopSignal(channel ast.Expr) bool {
	if channel == nil {
		return false
	}
	if carrier, ok := g.TypeOf(channel).Underlying().(*types.Chan); ok && TypeName(carrier.Elem()) == "os.Signal" {
		return true
	}
	v := g.VarOf(channel)
	return g.DoneOf(channel) != nil || v != nil && IsSignalChannel(v.Type()) && (IsLocal(v) && g.IsStopChannel(v) || !IsLocal(v) && stopName.MatchString(v.Name()))
}

// Lasts reports whether fn runs for as long as the component that it starts:
// it is main or a command's action, or it blocks and hands nothing back.
func (g *Graph) Lasts(fn *Func) bool {
	if fn.IsMain() || g.isAction(fn) {
		return true
	}
	if literal, ok := fn.Node.(*ast.FuncLit); ok && g.HowRun(literal) == AtOnce && g.DeclOf(literal) != nil && g.FuncOf(literal).IsMain() && g.endsFunction(literal) {
		return true
	}
	handsBack := Some(fn.Sig.Results().Variables(), func(v *types.Var) bool {
		_, isBasic := v.Type().Underlying().(*types.Basic)
		return !isBasic && !IsError(v.Type())
	})
	return !handsBack && (g.Blocks(fn) || g.isMainBody(fn))
}

// isMainBody reports whether fn is all that main does, as in "if err := run(); err != nil { … }".
func (g *Graph) isMainBody(fn *Func) bool {
	if fn.Obj == nil || fn.Obj.Pkg().Name() != "main" {
		return false
	}
	callers := g.Callers(fn)
	return len(callers.Calls) == 1 && len(callers.Values) == 0 && g.FuncOf(callers.Calls[0]) != nil &&
		g.FuncOf(callers.Calls[0]).IsMain() && g.endsFunction(callers.Calls[0])
}

// endsFunction reports whether nothing that waits, or that calls into the module, follows n in its function.
func (g *Graph) endsFunction(n ast.Node) bool {
	return !Some(Own[ast.Node](g.FuncOf(n).Body), func(later ast.Node) bool {
		call, isCall := later.(*ast.CallExpr)
		if later.Pos() < n.End() {
			return false
		}
		return g.mayWait(later) && (!isCall || g.MethodCall(call, "Wait") == nil) || isCall && g.Called(call) != nil && !g.Exits(call)
	})
}
