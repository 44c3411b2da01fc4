package contexts

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// An unseenParameter is a context that callers out of sight may pass.
type unseenParameter struct {
	param *types.Var
	// outlived says that a goroutine, a stored closure or a field lies between it and the site.
	outlived bool
}

// boundedStep returns the dial, first fetch or other step for which alone callers out of sight may mean
// a context parameter, or nil. There is none if the function lasts, if it already gives the context to
// the work in question or to other work that outlives it, or if the module's own callers show what to pass.
func (a *Analysis) boundedStep(param *types.Var, work []ast.Node) (step ast.Node) {
	fn := a.Owner(param)
	if !index.IsContext(param.Type()) || a.Lasts(fn) ||
		slices.ContainsFunc(a.InvocationsOf(fn).Calls, func(call *ast.CallExpr) bool {
			passed, _ := a.Passed(call, fn, param)
			return passed != nil && !a.IsBackground(a.Resolve(passed))
		}) {
		return nil
	}
	uses := index.Memo(a.Index, "uses of a context", param, func() []values.Use {
		return a.UsesOfVar(param, values.Query{Also: a.standsForContext})
	})
	for _, u := range uses {
		inWork := slices.ContainsFunc(work, func(n ast.Node) bool {
			return !index.DeclaredIn(param, n) && index.Contains(n, u.Site())
		})
		switch call, _ := u.Node.(*ast.CallExpr); {
		case inWork, (u.Frame == nil || u.Kind == values.Spawned) && a.carriesOn(u):
			return nil
		case step != nil || u.Steps != "":
		case u.Kind == values.Received, u.Kind == values.Lent && !a.standsForContext(u) && a.mayWaitWith(call, u.Value):
			step = u.Site()
		}
	}
	return step
}

// standsForContext reports whether a use gives a context's Done channel or one of its children.
func (a *Analysis) standsForContext(u values.Use) bool {
	switch n := u.Node.(type) {
	case *ast.SelectorExpr:
		return n.Sel.Name == "Done"
	case *ast.CallExpr:
		return len(a.Results(n)) > 0 && index.IsContext(a.Results(n)[0]) && a.parentOf(n) != nil
	}
	return false
}

// carriesOn reports whether a use keeps a context after its function has returned.
func (a *Analysis) carriesOn(u values.Use) bool {
	switch n := u.Node.(type) {
	case *ast.GoStmt:
		// A goroutine that only bounds a step reports back.
		return !a.Joined(n.Call) && !a.Reaches(n, func(m control.Move) bool {
			return m.Node != nil && index.Some(index.Own[*ast.UnaryExpr](m.Node), isReceive)
		}, nil)
	case *ast.CallExpr:
		return u.Kind == values.Lent && (slices.ContainsFunc(a.Results(n), library.IsWatcher) ||
			len(a.Results(n)) == 0 && a.Callee(n) != nil && library.IsRunName(a.Callee(n).Name()) &&
				index.IsSignalChannel(a.TypeOf(u.Value)))
	}
	return u.Kind == values.Stored || u.Kind == values.Returned
}

// mayWaitWith reports whether a call that cannot be seen may wait until its argument ends.
func (a *Analysis) mayWaitWith(call *ast.CallExpr, argument ast.Expr) bool {
	behaviour := library.BehaviourOf(a.Callee(call))
	return argument != a.Receiver(call) && behaviour != library.Computes && behaviour != library.Measures &&
		!library.ReadsContextValue(a.Callee(call)) &&
		!slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return library.IsCancelFunc(a.TypeOf(arg)) })
}
