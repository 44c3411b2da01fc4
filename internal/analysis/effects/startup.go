package effects

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A Phase is when, in the life of a process, some code can run.
type Phase uint8

// The phases, from the least that is known to the most.
const (
	// StartUp is code that nothing is seen to reach but main, initialisers and commands, once.
	StartUp Phase = iota
	// AnyTime is code that only other modules can say more of.
	AnyTime
	// Serving is code that a handler, a reconciler or a worker's loop reaches.
	Serving
)

// PhaseOf follows the callers of the code at n, to a depth of calls. It is a reason to keep
// quiet, and never one to rewrite.
func (a *Analysis) PhaseOf(n ast.Node, depth int) Phase {
	phase, seen := StartUp, map[*index.Func]bool{}
	for sites := []ast.Node{n}; len(sites) > 0 && depth >= 0; depth-- {
		var next []ast.Node
		for _, site := range sites {
			fn := a.FuncOf(site)
			switch {
			case fn == nil || a.OnlyTestsRun(site):
				continue
			case a.isInWorkLoop(site) || isHandler(fn):
				return Serving
			case seen[fn] || fn.Obj != nil && library.InsistsOnSuccess(fn.Obj.Name()):
				continue
			}
			seen[fn] = true
			found := a.InvocationsOf(fn)
			for _, call := range found.Calls {
				next = append(next, call)
			}
			for _, handover := range found.Handovers {
				if a.callsAgain(handover.Node.(*ast.CallExpr)) {
					return Serving
				}
				next = append(next, handover.Node)
			}
			if a.isOnlyForOthers(fn, len(found.Calls)+len(found.Handovers)) {
				phase = AnyTime
			}
		}
		sites = next
	}
	return phase
}

func isHandler(fn *index.Func) bool {
	return library.ScopeOfHandler(fn).What != "" && (fn.Obj == nil || !library.IsStartUpName(fn.Obj.Name()))
}

// isInWorkLoop reports whether n lies in a loop that goes on for as long as work comes.
func (a *Analysis) isInWorkLoop(n ast.Node) bool {
	for loop := a.LoopOf(n); loop != nil; loop = a.LoopOf(loop) {
		if over, ok := loop.(*ast.RangeStmt); ok {
			if _, receives := a.TypeOf(over.X).Underlying().(*types.Chan); receives {
				return true
			}
		} else if a.Unconditional(loop) && a.MayWaitForEnd(loop) {
			return true
		}
	}
	return false
}

func (a *Analysis) callsAgain(call *ast.CallExpr) bool {
	fn := a.Callee(call)
	return library.Repeats(fn) || fn != nil && library.AddsHandler(fn.Name())
}

// isOnlyForOthers reports whether fn is a part of a library's API that is not named as a step of start-up.
func (a *Analysis) isOnlyForOthers(fn *index.Func, callers int) bool {
	return callers == 0 && fn.Obj != nil && len(a.Callers(fn).Values) == 0 && a.IsAPI(fn.Obj) &&
		!library.IsStartUpName(fn.Obj.Name())
}

// FailedCall returns the call whose failure alone leads to n, with the test that finds it; or nil.
func (a *Analysis) FailedCall(n ast.Node) (call *ast.CallExpr, test control.Condition) {
	for _, c := range a.Guards(n) {
		x, isNil := a.NilTest(c)
		if x == nil || isNil || !index.IsError(a.TypeOf(x)) || a.LocalOf(x) == nil {
			continue
		}
		reaching, fromEntry := a.Reaching(a.LocalOf(x), n)
		if fromEntry || len(reaching) == 0 || slices.ContainsFunc(reaching, func(each index.Assignment) bool {
			_, isCall := each.Value.(*ast.CallExpr)
			return !isCall
		}) {
			return nil, c
		}
		return reaching[len(reaching)-1].Value.(*ast.CallExpr), c
	}
	return nil, test
}

// MayFailInPassing reports whether the error of a call can be that of I/O, or of a remote API, in it or in a callee.
func (a *Analysis) MayFailInPassing(call *ast.CallExpr) bool {
	const maxDepth = 4
	return a.failsInPassing(call, maxDepth)
}

func (a *Analysis) failsInPassing(call *ast.CallExpr, depth int) bool {
	if depth == 0 || library.Serves(a.Callee(call)) || !slices.ContainsFunc(a.Results(call), index.IsError) {
		return false
	}
	callees := a.Callees(call)
	if len(callees) == 0 || a.FileOf(callees[0].Node).Generated {
		return library.MayFailInPassing(a.Callee(call))
	}
	return slices.ContainsFunc(callees, func(callee *index.Func) bool {
		return index.Some(index.OwnIn[*ast.CallExpr](callee), func(inner *ast.CallExpr) bool {
			_, dropped := a.Parent(inner).(*ast.ExprStmt)
			return !dropped && a.HowRun(inner) == control.AtOnce && a.failsInPassing(inner, depth-1)
		})
	})
}
