package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// ConstructorOf returns the constructor that runs a go statement, itself or through
// unexported helpers that nothing but constructors calls, or nil. stmt may be nil.
func (a *Analysis) ConstructorOf(stmt *ast.GoStmt) *index.Func {
	const maxHelpers = 3
	if stmt == nil {
		return nil
	}
	return a.constructorAbove(a.FuncOf(stmt), maxHelpers)
}

func (a *Analysis) constructorAbove(fn *index.Func, helpers int) (constructor *index.Func) {
	switch {
	case fn == nil || fn.Decl == nil:
		return nil
	case index.Memo(a.Index, "is constructor", fn, func() bool { return a.isConstructor(fn) }):
		return fn
	case helpers == 0 || fn.Obj.Exported() || len(a.Callers(fn).Values) > 0:
		return nil
	}
	for _, call := range slices.Backward(a.Callers(fn).Calls) {
		if constructor = a.constructorAbove(a.FuncOf(call), helpers-1); constructor == nil {
			return nil
		}
	}
	return constructor
}

// isConstructor reports whether fn is named as one, or returns an object that it builds.
func (a *Analysis) isConstructor(fn *index.Func) bool {
	if fn.Sig.Results().Len() == 0 {
		return false
	}
	isBuilt := func(result ast.Expr) bool {
		named := index.Named(a.TypeOf(result))
		if named == nil || index.IsError(named) || a.Declaration(named.Obj()) == nil {
			return false
		}
		_, isStruct := named.Underlying().(*types.Struct)
		v := a.LocalOf(index.Unaddress(result))
		return (isStruct || types.IsInterface(named)) &&
			(a.CreationOf(result) != nil || v != nil && !index.IsParameter(v))
	}
	return library.IsConstructorName(fn.Obj.Name()) ||
		index.Some(index.OwnIn[*ast.ReturnStmt](fn), func(ret *ast.ReturnStmt) bool {
			return slices.ContainsFunc(ret.Results, isBuilt)
		})
}

// CreationOf returns the composite literal or new(T) that e is known to be, or to point to, or nil.
func (a *Analysis) CreationOf(e ast.Expr) ast.Expr {
	e = index.Unaddress(e)
	if v := a.LocalOf(e); v != nil {
		values := slices.DeleteFunc(slices.Clone(a.Assignments(v)), func(each index.Assignment) bool {
			return each.Value == nil
		})
		if len(values) != 1 || index.IsParameter(v) {
			return nil
		}
		e = index.Unaddress(values[0].Value)
	}
	if _, isLiteral := e.(*ast.CompositeLit); isLiteral || a.CallTo(e, "new") != nil {
		return e
	}
	return nil
}

// GoroutinesBeside lists the other endless goroutines that a goroutine's constructor starts, or a helper that it calls.
func (a *Analysis) GoroutinesBeside(g *Goroutine) (others []*Goroutine) {
	constructor := a.ConstructorOf(g.Stmt)
	if constructor == nil {
		return nil
	}
	starters := []*index.Func{constructor}
	for i := 0; i < len(starters); i++ {
		for call := range index.Own[*ast.CallExpr](starters[i].Body) {
			stmt, starts := a.Parent(call).(*ast.GoStmt)
			if starts && stmt != g.Stmt && a.EndlessGoroutine(stmt) != nil {
				others = append(others, a.EndlessGoroutine(stmt))
			}
			if callee := a.Callee(call); !starts && callee != nil && !callee.Exported() &&
				callee.Pkg() == constructor.Obj.Pkg() {
				if helper := a.Called(call); a.constructorAbove(helper, 1) == constructor &&
					!slices.Contains(starters, helper) {
					starters = append(starters, helper)
				}
			}
		}
	}
	return others
}

// A Frequency says how often code runs in one process. It decides what is worth reporting, and licenses no fix.
type Frequency uint8

// The frequencies, in rising order.
const (
	Once Frequency = iota
	// Few is a number that start-up fixes: from several places, or for each element of a list.
	Few
	// Unseen is up to callers that are out of sight.
	Unseen
	// Many is again and again: for each request, event or pass of an open-ended loop.
	Many
)

// HowOften says how often n runs, going by the callers in the main modules if there are any.
func (a *Analysis) HowOften(n ast.Node) Frequency {
	fn := a.FuncOf(n)
	if fn == nil || slices.ContainsFunc(a.Guards(n), a.testsUnsetGlobal) {
		return Once
	}
	own := Once
	if a.Repeats(n) {
		if own = Few; !a.isInCountedLoops(n) {
			return Many
		}
	}
	return max(own, index.Fixpoint(a.Index, "how often", fn, Once, func() Frequency { return a.howOftenCalled(fn) }))
}

// testsUnsetGlobal matches the "instance == nil" of a singleton.
func (a *Analysis) testsUnsetGlobal(c control.Condition) bool {
	x, isNil := a.NilTest(c)
	v := a.VarOf(x)
	return isNil && v != nil && !v.IsField() && !index.IsLocal(v)
}

func (a *Analysis) isInCountedLoops(n ast.Node) bool {
	for loop := a.RepeatingLoop(n); loop != nil; loop = a.RepeatingLoop(loop) {
		ranged, ranges := loop.(*ast.RangeStmt)
		if ranges && isChannel(a.TypeOf(ranged.X)) ||
			!ranges && (loop.(*ast.ForStmt).Post == nil || a.Unconditional(loop)) {
			return false
		}
		if a.LoopOf(loop) == nil {
			return true
		}
	}
	return false
}

func (a *Analysis) howOftenCalled(fn *index.Func) Frequency {
	switch {
	case fn.IsMain(), fn.IsInit(), a.ActionAround(fn.Body) == fn:
		return Once
	case library.ScopeOfHandler(fn).What != "":
		return Many
	}
	invocations := a.InvocationsOf(fn)
	sites := slices.Clone(invocations.Calls)
	for _, u := range invocations.Handovers {
		sites = append(sites, u.Node.(*ast.CallExpr))
	}
	sites = slices.DeleteFunc(sites, func(site *ast.CallExpr) bool {
		return a.FileOf(site).Pkg != a.FileOf(fn.Node).Pkg && library.IsExample(a.FileOf(site).Pkg.Types)
	})
	if len(sites) == 0 {
		return Unseen
	}
	often := Once
	for i, site := range sites {
		// Each main package is a process of its own.
		pkg := a.FileOf(site).Pkg
		if i > 0 && (pkg.Types.Name() != "main" || a.FileOf(sites[i-1]).Pkg == pkg) {
			often = max(often, Few)
		}
		if often = max(often, a.howOftenAt(site, !slices.Contains(invocations.Calls, site))); often == Many {
			break
		}
	}
	return often
}

// howOftenAt is HowOften for a function that a call runs or, if it is handed over, gives to a library.
func (a *Analysis) howOftenAt(call *ast.CallExpr, handedOver bool) Frequency {
	switch callee := a.Callee(call); {
	case !handedOver:
	case library.RunsOnce(a.CalleeName(call)):
		return min(a.HowOften(call), a.howOftenMade(a.Receiver(call)))
	case library.CallsRepeatedly(callee):
		return Many
	case !a.Spawns(call) && !library.CallsOnce(callee):
		return max(Unseen, a.HowOften(call))
	}
	return a.HowOften(call)
}

// howOftenMade says how many there are of a sync.Once, which may be nil.
func (a *Analysis) howOftenMade(once ast.Expr) Frequency {
	v := a.VarOf(once)
	selector, selected := once.(*ast.SelectorExpr)
	switch {
	case v == nil || index.IsLocal(v):
		return Many
	case !v.IsField():
		return Once
	case !selected || index.Named(a.TypeOf(selector.X)) == nil:
		return Unseen
	}
	creations := a.Creations(index.Named(a.TypeOf(selector.X)).Origin())
	if len(creations) == 0 {
		return Unseen
	}
	often := Once
	for _, creation := range creations {
		often = max(often, a.HowOften(creation))
	}
	return often
}

// ServesProcess reports whether a loop is there for the signals of the operating system, and is
// not started again and again.
func (a *Analysis) ServesProcess(g *Goroutine) bool {
	return g.Loop != nil && index.Some(index.Own[ast.Expr](g.Loop), func(e ast.Expr) bool {
		channel, ok := a.TypeOf(e).Underlying().(*types.Chan)
		return ok && index.IsNamed(channel.Elem(), "os.Signal")
	}) && a.HowOften(g.Body.Body) != Many
}
