package effects

import (
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// WritesUnlocked reports whether a call is seen to change a place that passes the test, with no lock or atomic.
// It goes only into calls that are given such a place, so it loads little.
func (a *Analysis) WritesUnlocked(call *ast.CallExpr, test func(index.Path) bool) (writes bool) {
	given := func(inner *ast.CallExpr, _ *index.Func) bool { return inner == call || a.passesOnParameter(inner) }
	for e := range a.EffectsWithin(call, given) {
		if e.Kind == Locks {
			return false
		}
		writes = writes || test(e.Path) && a.IsPlainWrite(e)
	}
	return writes
}

// passesOnParameter reports whether a call is given a parameter of the function around it, or a part of one.
func (a *Analysis) passesOnParameter(call *ast.CallExpr) bool {
	for _, operand := range append([]ast.Expr{a.Receiver(call)}, call.Args...) {
		if root := a.Unalias(a.PathOf(operand)).Root; root != nil && index.IsParameter(root) &&
			!index.IsContext(root.Type()) {
			return true
		}
	}
	return false
}

// IsPlainWrite reports whether an effect changes memory in a way that is not safe for concurrent use by itself.
func (a *Analysis) IsPlainWrite(e Effect) bool {
	if call, ok := e.Node.(*ast.CallExpr); ok && a.Callee(call) != nil {
		switch library.PackageOf(a.Callee(call)) {
		case "sync", "sync/atomic", "go.uber.org/atomic":
			return false
		}
	}
	return e.Kind.Has(Writes | Assigns)
}
