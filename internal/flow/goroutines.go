package flow

import (
	"go/ast"
	"slices"
	"strings"
)

// joins wait for the goroutines of a group.
var joins = []string{"sync.WaitGroup.Wait", "golang.org/x/sync/errgroup.Group.Wait", WaitPackage + ".Group.Wait"}

// synchronousPackages call the functions that they are given before they return, their spawners aside.
var synchronousPackages = []string{
	WaitPackage, "k8s.io/client-go/util/retry", "sort", "slices", "maps", "path/filepath", "io/fs",
	"github.com/cenkalti/backoff", "github.com/avast/retry-go", "github.com/sethvargo/go-retry",
}

// Detached reports whether site can run after the function that holds a declaration
// has returned: a goroutine that nothing awaits, or a stored closure, lies between them.
func (g *Graph) Detached(site, declaration ast.Node) bool {
	for fn := g.FuncOf(site); fn != nil && fn.Decl == nil && !Contains(fn.Node, declaration); fn = g.FuncOf(fn.Node) {
		if !g.literalRunsWithin(fn) {
			return true
		}
	}
	return false
}

// literalRunsWithin reports whether a function literal has finished when the function around it returns.
func (g *Graph) literalRunsWithin(fn *Func) bool {
	callers := g.Callers(fn)
	elsewhere := func(n ast.Node) bool {
		return g.FuncOf(n) != g.FuncOf(fn.Node) && !Contains(fn.Node, n) && (n.Pos() < fn.Node.Pos() || g.Detached(n, fn.Node))
	}
	return !slices.ContainsFunc(callers.Calls, func(call *ast.CallExpr) bool {
		return g.HowRun(call) == InGoroutine && !g.joined(call) || elsewhere(call)
	}) && !slices.ContainsFunc(callers.Values, func(value ast.Expr) bool {
		call, passed := g.Parent(value).(*ast.CallExpr)
		return !passed || !g.runsWithin(call, value) || elsewhere(value)
	})
}

// runsWithin reports whether a function that is passed to call has finished when the caller returns.
func (g *Graph) runsWithin(call *ast.CallExpr, function ast.Expr) bool {
	if g.HowRun(call) == InGoroutine || g.CallTo(call, spawners...) != nil {
		return g.joined(call)
	}
	if callee, i := g.Called(call), slices.Index(call.Args, function); callee != nil {
		return i >= 0 && i < callee.Sig.Params().Len() && !slices.ContainsFunc(g.Uses(callee.Sig.Params().At(i)), func(use *ast.Ident) bool {
			inner := g.CallOf(use)
			return inner == nil || g.HowRun(inner) == InGoroutine || g.FuncOf(use) != callee
		})
	}
	fn := g.Callee(call)
	return fn != nil && (slices.Contains(synchronousPackages, PackagePath(fn.Pkg())) || g.CalleeName(call) == "sync.Once.Do" || strings.HasSuffix(g.CalleeName(call), "Map.Range"))
}

// joined reports whether the function that starts a goroutine at call waits for it.
func (g *Graph) joined(call *ast.CallExpr) bool {
	fn := g.FuncOf(call)
	if fn == nil {
		return false
	}
	waits := Memo(g, "waits", fn, func() []*ast.CallExpr {
		return slices.DeleteFunc(slices.Collect(Own[*ast.CallExpr](fn.Body)), func(wait *ast.CallExpr) bool { return g.CallTo(wait, joins...) == nil })
	})
	return slices.ContainsFunc(waits, func(wait *ast.CallExpr) bool {
		if g.HowRun(wait) == InGoroutine || g.HowRun(wait) == AtOnce && wait.Pos() < call.End() {
			return false
		}
		group := g.Root(g.Receiver(wait))
		return group != nil && g.LocalOf(group) != nil && !IsParameter(g.LocalOf(group)) && g.Mentions(call, g.LocalOf(group))
	})
}
