package refactor

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	edit "github.com/fixlife/fixlife/internal/ast"
)

// testContext returns the context that a call in a test file passes.
func (t *threader) testContext(call *ast.CallExpr) string {
	// A test's context would end a fixture that tests share.
	if t.FirstUse(call) == nil && t.FileOf(call).GoAtLeast("go1.24") {
		if handle := t.testHandleAt(call); handle != nil &&
			edit.Lookup(t.FileOf(call), call.Pos(), handle.Name()) == handle {
			return handle.Name() + ".Context()"
		}
	}
	return t.fix.Qualify(call.Pos(), "context", "Background") + "()"
}

// testHandleAt returns the t, b or f of the test that n runs in, or nil. That of an outer test will not do:
// f.Context panics inside a fuzz target, and a synctest bubble cannot wait on a context from outside.
// A test's context has ended by the time of its cleanup.
func (a *Analysis) testHandleAt(n ast.Node) *types.Var {
	for fn := a.FuncOf(n); fn != nil && !a.IsDeferred(n); n, fn = fn.Node, a.FuncOf(fn.Node) {
		if a.mayBeTestCleanup(fn) {
			return nil
		}
		for v := range fn.Sig.Params().Variables() {
			if library.IsTestHandle(v.Type()) {
				return v
			}
		}
	}
	return nil
}

// mayBeTestCleanup reports whether a function of a test file may run in a Cleanup.
func (a *Analysis) mayBeTestCleanup(fn *index.Func) bool {
	return index.Fixpoint(a.Index, "may be a test's cleanup", fn, false, func() bool {
		callers := a.Callers(fn)
		if fn.Obj != nil {
			callers = calls.Callers{}
			for _, use := range a.TestUses(fn.Obj) {
				if call := a.CallOf(a.Whole(use)); call != nil {
					callers.Calls = append(callers.Calls, call)
				}
			}
		}
		return slices.ContainsFunc(callers.Values, func(value ast.Expr) bool {
			passedTo, passed := a.Parent(value).(*ast.CallExpr)
			return passed && a.MethodCall(passedTo, "Cleanup") != nil
		}) || slices.ContainsFunc(callers.Calls, func(call *ast.CallExpr) bool {
			return a.FuncOf(call) != nil && a.mayBeTestCleanup(a.FuncOf(call))
		})
	})
}
