// Package control answers questions about the order in which one function's code runs: what can follow
// what, what dominates what, which assignments reach a use, and what is known to hold at a place.
// Source positions say none of that, so nothing above this package compares them to find out.
package control

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// An Analysis adds control flow to an index.
type Analysis struct {
	*index.Index

	Extensions library.Extensions
}

// New returns the analysis of an index.
func New(x *index.Index, extensions library.Extensions) *Analysis {
	return &Analysis{Index: x, Extensions: extensions}
}

// A RunMode says when a call or function literal runs, relative to the code around it.
type RunMode int

// The run modes.
const (
	AtOnce RunMode = iota
	Deferred
	InGoroutine
	// AsValue is a literal that is stored or passed on, and may run at any time.
	AsValue
)

// HowRun says when a call, or the body of a function literal, runs.
func (a *Analysis) HowRun(e ast.Expr) RunMode {
	if _, isLiteral := e.(*ast.FuncLit); isLiteral {
		call := a.CallOf(e)
		if passedTo, ok := a.Parent(e).(*ast.CallExpr); call == nil && ok && a.Spawns(passedTo) {
			return InGoroutine
		} else if call == nil {
			return AsValue
		}
		e = call
	}
	switch a.Parent(e).(type) {
	case *ast.GoStmt:
		return InGoroutine
	case *ast.DeferStmt:
		return Deferred
	}
	return AtOnce
}

// Spawns reports whether call, such as errgroup's Go, runs its argument in a goroutine that its receiver can wait for.
func (a *Analysis) Spawns(call *ast.CallExpr) bool { return library.Spawns(a.Callee(call)) }

// IsDeferred reports whether site runs when its function returns.
func (a *Analysis) IsDeferred(site ast.Node) bool {
	if call, ok := site.(*ast.CallExpr); ok && a.HowRun(call) == Deferred {
		return true
	}
	for fn := a.FuncOf(site); fn != nil && fn.Decl == nil; fn = a.FuncOf(fn.Node) {
		if mode := a.HowRun(fn.Node.(*ast.FuncLit)); mode != AtOnce {
			return mode == Deferred
		}
	}
	return false
}

// Exits reports whether call is sure to end the process or panic.
func (a *Analysis) Exits(call *ast.CallExpr) bool {
	if library.MayExit(a.Index, call) == index.Yes || slices.Contains(a.Extensions.FatalFunctions, a.CalleeName(call)) {
		return true
	}
	fn := a.Callee(call)
	if fn == nil || fn.Signature().Results().Len() > 0 {
		return false
	}
	callee := a.Source(fn)
	return callee != nil && index.Fixpoint(a.Index, "exits", callee, false, func() bool {
		mayReturn := index.Some(index.OwnIn[*ast.ReturnStmt](callee), func(*ast.ReturnStmt) bool { return true }) ||
			index.Some(index.OwnIn[*ast.BranchStmt](callee), func(b *ast.BranchStmt) bool {
				return b.Tok == token.GOTO
			}) ||
			index.Some(index.AllIn[*ast.CallExpr](callee), func(c *ast.CallExpr) bool {
				return a.CallTo(c, "recover") != nil
			})
		return !mayReturn && a.Leaves(callee.Body.List)
	})
}

// Leaves reports whether control is sure not to run off the end of the statements,
// since the last one returns, jumps or exits on every way through it.
func (a *Analysis) Leaves(list []ast.Stmt) bool {
	if len(list) == 0 {
		return false
	}
	switch last := list[len(list)-1].(type) {
	case *ast.ReturnStmt:
		return true
	case *ast.BranchStmt:
		return last.Tok != token.FALLTHROUGH
	case *ast.BlockStmt:
		return a.Leaves(last.List)
	case *ast.IfStmt:
		return last.Else != nil && a.Leaves(last.Body.List) && a.Leaves([]ast.Stmt{last.Else})
	case *ast.ExprStmt:
		call := index.CallStatement(last)
		return call != nil && a.Exits(call)
	}
	return false
}

// ExitsOnError reports whether call is a helper such as must(err), which does not return if its argument err is set.
func (a *Analysis) ExitsOnError(call *ast.CallExpr, err ast.Expr) bool {
	helper, i := a.Called(call), slices.Index(call.Args, err)
	if helper == nil {
		return library.IsMust(a.Callee(call))
	}
	if results, several := a.TypeOf(err).(*types.Tuple); several && i == 0 { // must(open())
		i = results.Len() - 1
	}
	if i < 0 || i >= helper.Sig.Params().Len() {
		return false
	}
	return index.Fixpoint(a.Index, "exits on error", helper.Sig.Params().At(i), false, func() bool {
		return a.neverReturnsWith(helper, helper.Sig.Params().At(i))
	})
}

func (a *Analysis) neverReturnsWith(fn *index.Func, err *types.Var) bool {
	returns := false
	Simulate(a, fn.Body, Scenario{Known: Known{}.With(err, index.Yes)}, func(m Move, _ Scenario) bool {
		returns = returns || m.Return() != nil
		return !returns
	})
	return !returns
}
