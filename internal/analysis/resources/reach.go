package resources

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A Site is code with the calls that lead to it.
type Site struct {
	Node  ast.Node
	Frame *calls.Frame
}

// Reach visits the code under root, and that of the functions which it runs before it is done, to a small
// depth and number. It returns the bodies that lie past those limits. It stays within root's package,
// but for what makes or belongs to something that can be stopped.
func (a *Analysis) Reach(root ast.Node, frame *calls.Frame, visit func(Site)) (unread []Site) {
	const maxDepth, maxFunctions = 6, 100
	seen, depth := map[ast.Node]bool{}, frame.Depth()
	for queue, count := []Site{{root, frame}}, 0; len(queue) > 0; queue, count = queue[1:], count+1 {
		if count == maxFunctions || queue[0].Frame.Depth() > depth+maxDepth {
			return queue
		}
		for n := range index.Own[ast.Node](queue[0].Node) {
			frame := queue[0].Frame
			visit(Site{n, frame})
			call, ok := n.(*ast.CallExpr)
			if !ok || seen[call] || a.startsGoroutine(call) {
				continue
			}
			seen[call] = true
			for _, callee := range a.runBy(call, frame) {
				if !frame.Entered(callee) {
					queue = append(queue, Site{callee.Body, &calls.Frame{Call: call, Callee: callee, Outer: frame}})
				}
			}
		}
	}
	return nil
}

func (a *Analysis) runBy(call *ast.CallExpr, frame *calls.Frame) (callees []*index.Func) {
	fn, results := a.Callee(call), a.Results(call)
	switch {
	case library.CallsBack(fn):
		for _, arg := range call.Args {
			if _, isFunc := a.TypeOf(arg).Underlying().(*types.Signature); isFunc {
				callees = append(callees, a.funcsOf(arg, frame)...)
			}
		}
		return callees
	case fn == nil:
		return a.funcsOf(call.Fun, frame)
	case a.IsDynamic(call) && !library.IsStopMethod(fn.Name()) && frame != nil, library.Logs(a.Index, call):
		return nil
	case fn.Pkg() == a.FileOf(call).Pkg.Types, len(results) > 0 && a.hasOwnStop(results[0]),
		frame == nil && a.resultThatMayRun(call) >= 0,
		a.Receiver(call) != nil && a.hasOwnStop(a.TypeOf(a.Receiver(call))),
		slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
			_, is := arg.(*ast.FuncLit)
			return is || index.IsSignalChannel(a.TypeOf(arg))
		}):
		return a.Callees(call)
	}
	return nil
}

// funcsOf returns the function that e is, going by the arguments on the stack, or none.
func (a *Analysis) funcsOf(e ast.Expr, frame *calls.Frame) []*index.Func {
	for ; frame != nil && a.FuncValue(e) == nil; frame = frame.Outer {
		if v := a.LocalOf(a.Resolve(e)); v != nil && index.IsParameter(v) && a.Owner(v) == frame.Callee {
			if e, _ = a.Passed(frame.Call, frame.Callee, v); e == nil {
				return nil
			}
		}
	}
	if fn := a.FuncValue(e); fn != nil {
		return []*index.Func{fn}
	}
	return nil
}
