package caches

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// LookupAcross returns the lookup whose outcome a receive gives, or nil. Its Call is the one that returns the channel,
// as singleflight's DoChan does, or that starts the goroutine which sends on it.
func (a *Analysis) LookupAcross(receive *ast.UnaryExpr) *Lookup {
	target := a.AssignedTo(receive, 0)
	v := a.LocalOf(target)
	if receive.Op != token.ARROW || v == nil || !index.IsError(v.Type()) && errorField(v.Type()) == nil {
		return nil
	}
	l := &Lookup{Call: a.senderTo(receive.X), Func: a.FuncOf(receive), Stmt: a.Parent(receive), Receive: receive}
	if l.Call == nil || a.FuncOf(l.Call) != l.Func {
		return nil
	}
	if index.IsError(v.Type()) {
		l.Err, l.Results = target, a.assignedFrom(l.Call.Fun)
		return l
	}
	l.Results = []ast.Expr{target}
	for _, use := range a.Uses(v) {
		if selector, ok := a.Parent(use).(*ast.SelectorExpr); ok && a.VarOf(selector) == errorField(v.Type()) {
			l.Err = selector
			return l
		}
	}
	return nil
}

// errorField returns the only field of type error in the struct that t is or points to, or nil.
func errorField(t types.Type) (found *types.Var) {
	fields, ok := index.Deref(t).Underlying().(*types.Struct)
	for i := 0; ok && i < fields.NumFields(); i++ {
		if index.IsError(fields.Field(i).Type()) {
			if found != nil {
				return nil
			}
			found = fields.Field(i).Origin()
		}
	}
	return found
}

// senderTo returns the call that gives a channel, or that starts the one goroutine which names it; or nil.
func (a *Analysis) senderTo(channel ast.Expr) (sender *ast.CallExpr) {
	call, ok := a.Resolve(channel).(*ast.CallExpr)
	if !ok || a.CallTo(call, "make") == nil {
		return call
	}
	for _, use := range a.Uses(a.LocalOf(channel)) {
		if launch := index.Enclosing[*ast.GoStmt](a.Index, use); launch != nil {
			if sender != nil && sender != launch.Call || a.Repeats(launch) {
				return nil
			}
			sender = launch.Call
		}
	}
	return sender
}

// canPassWithin is FailureCanPass by the calls that can fail in the code that a call names.
// It serves where the outcome comes over a channel.
func (a *Analysis) canPassWithin(call *ast.CallExpr) index.Truth {
	return index.Fixpoint(a.Index, "can pass within", call, index.No, func() index.Truth { return a.anyCanPass(call) })
}

func (a *Analysis) anyCanPass(call *ast.CallExpr) index.Truth {
	passes, seen := index.No, false
	for _, operand := range append([]ast.Expr{call.Fun}, call.Args...) {
		fn := a.FuncValue(operand)
		if maker, ok := operand.(*ast.CallExpr); ok {
			fn = a.Called(maker)
		}
		if fn == nil {
			continue
		}
		for inner := range index.AllIn[*ast.CallExpr](fn) {
			if a.IsFallible(inner) {
				passes, seen = passes.Or(a.FailureCanPass(inner)), true
			}
		}
	}
	if !seen {
		return index.Unknown
	}
	return passes
}
