package calls

import (
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// startDepth is how many calls down StartedBy looks.
const startDepth = 4

// A Start is a goroutine that some code may start.
type Start struct {
	// Creator holds the go statement, or is nil if a library does.
	Creator *index.Func
	// Runs is the goroutine's outermost function in the main modules. Without one, Library
	// names a function that it runs as index.Name does, or its package and a dot.
	Runs    *index.Func
	Library string
}

// StartedBy lists the goroutines that running n may start. It is for matching stacks, and proves nothing.
func (a *Analysis) StartedBy(n ast.Node) (starts []Start) {
	seen := map[*index.Func]bool{}
	var visit func(n ast.Node, depth int)
	visit = func(n ast.Node, depth int) {
		for call := range index.All[*ast.CallExpr](n) {
			callees := a.functionsOf(call)
			switch callee := a.Callee(call); {
			case a.isGo(call):
				starts = append(starts, a.startsOf(call)...)
			case a.Spawns(call):
				starts = append(starts, a.argumentStarts(call, nil)...)
			case len(callees) == 0 && callee != nil &&
				index.Enclosing[*ast.GoStmt](a.Index, call) == nil && mayStart(callee, depth):
				for _, home := range library.GoroutineHomes(callee) {
					starts = append(starts, Start{Library: home + "."})
				}
			}
			for _, fn := range callees {
				if !seen[fn] && depth < startDepth && fn.Body != nil {
					seen[fn] = true
					visit(fn.Body, depth+1)
				}
			}
		}
	}
	visit(n, 0)
	return starts
}

// mayStart takes a library's call in a callee for a start only if it gives something that can be stopped.
func mayStart(callee *types.Func, depth int) bool {
	return depth == 0 || index.Some(callee.Signature().Results().Variables(), func(v *types.Var) bool {
		return index.Method(v.Type(), "Stop") != nil || index.Method(v.Type(), "ShutDown") != nil
	})
}

func (a *Analysis) isGo(call *ast.CallExpr) bool {
	_, ok := a.Parent(call).(*ast.GoStmt)
	return ok
}

func (a *Analysis) functionsOf(call *ast.CallExpr) []*index.Func {
	if fn := a.FuncValue(call.Fun); fn != nil {
		return []*index.Func{fn}
	}
	return a.Callees(call)
}

func (a *Analysis) startsOf(call *ast.CallExpr) (starts []Start) {
	creator := a.FuncOf(call)
	for _, fn := range a.functionsOf(call) {
		starts = append(starts, Start{Creator: creator, Runs: fn})
	}
	if callee := a.Callee(call); len(starts) == 0 && callee != nil {
		starts = append(a.argumentStarts(call, creator), Start{Creator: creator, Library: index.Name(callee)})
		if callee.Signature().Recv() != nil { // an interface's method has another name in a stack
			starts = append(starts, Start{Creator: creator, Library: index.PackagePath(callee.Pkg()) + "."})
		}
	}
	return starts
}

func (a *Analysis) argumentStarts(call *ast.CallExpr, creator *index.Func) (starts []Start) {
	for _, arg := range call.Args {
		if fn := a.FuncValue(arg); fn != nil {
			starts = append(starts, Start{Creator: creator, Runs: fn})
		}
	}
	return starts
}
