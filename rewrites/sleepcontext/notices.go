package sleepcontext

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// noticesCancellation reports whether, once its context is cancelled, the loop ends before it sleeps again.
func (s *site) noticesCancellation() bool {
	if s.loop == s.fn.Node {
		return true
	}
	return !s.recursWhenCancelled(s.sleep, nil, s.loop.(ast.Stmt), never)
}

// recursWhenCancelled reports whether a loop gets from a call back to it, short of a
// move that blocks, when every call that takes a context fails. failed holds such an error at first.
func (s *site) recursWhenCancelled(from *ast.CallExpr, failed *types.Var, loop ast.Stmt, blocks func(control.Move) bool) (recurs bool) {
	control.Walk(s.Control, from, failed, func(failed *types.Var, m control.Move) (*types.Var, bool) {
		switch {
		case recurs || m.Outside(loop) || blocks(m):
			return nil, false
		case m.Node != nil && index.Contains(m.Node, from):
			recurs = true
			return nil, false
		case m.Select != nil:
			return failed, !slices.ContainsFunc(m.Select.Body.List, func(clause ast.Stmt) bool {
				done := clause.(*ast.CommClause)
				return s.signalOf(index.Received(done.Comm)) != nil && s.leaves(done.Body, loop)
			})
		case m.Taken.Expr != nil:
			return failed, s.possibleWhenCancelled(m.Taken, failed)
		}
		if assign, ok := m.Node.(*ast.AssignStmt); ok {
			if call, ok := assign.Rhs[0].(*ast.CallExpr); ok && s.ErrorOf(call) != nil && s.takesContext(call) {
				return s.ErrorOf(call), true
			}
			if slices.ContainsFunc(assign.Lhs, func(e ast.Expr) bool { return s.LocalOf(e) == failed }) {
				return nil, true
			}
		}
		return failed, true
	})
	return recurs
}

func (s *site) takesContext(call *ast.CallExpr) bool {
	return index.Some(index.Own[*ast.CallExpr](call), func(inner *ast.CallExpr) bool {
		return slices.ContainsFunc(inner.Args, func(arg ast.Expr) bool {
			return index.IsContext(s.TypeOf(arg)) && s.CallTo(arg, "context.Background", "context.TODO") == nil
		})
	})
}

// possibleWhenCancelled reports whether a test can come out so after cancellation. failed holds the context's error.
func (s *site) possibleWhenCancelled(c control.Condition, failed *types.Var) bool {
	switch e := ast.Unparen(c.Expr).(type) {
	case *ast.UnaryExpr:
		return e.Op != token.NOT || s.possibleWhenCancelled(control.Condition{Expr: e.X, Holds: !c.Holds}, failed)
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			x, y := s.possibleWhenCancelled(control.Condition{Expr: e.X, Holds: c.Holds}, failed), s.possibleWhenCancelled(control.Condition{Expr: e.Y, Holds: c.Holds}, failed)
			return x && y || (e.Op == token.LOR) == c.Holds && (x || y)
		}
	}
	if x, isNil := s.NilTest(c); x != nil {
		call, isCall := s.Resolve(x).(*ast.CallExpr)
		fails := isCall && index.IsError(s.TypeOf(call)) && (s.CalleeName(call) == "context.Context.Err" || call == x && s.takesContext(call))
		return !isNil || !fails && (failed == nil || s.LocalOf(x) != failed)
	}
	namesCancellation := index.Some(index.All[*ast.Ident](c.Expr), func(id *ast.Ident) bool { return index.Name(s.ObjectOf(id)) == "context.Canceled" })
	comparison, compares := ast.Unparen(c.Expr).(*ast.BinaryExpr)
	matches := c.Holds != (compares && comparison.Op == token.NEQ)
	switch call, isCall := ast.Unparen(c.Expr).(*ast.CallExpr); {
	case namesCancellation:
		return matches
	case failed != nil && s.Mentions(c.Expr, failed):
		// Cancellation is not the kind of error that the loop looks for.
		return !matches
	case isCall && s.asksContext(call):
		// A helper that reads the context is there to end the loop.
		_, inIf := s.Parent(s.outermost(call)).(*ast.IfStmt)
		return inIf && !s.Leaves(index.Enclosing[*ast.IfStmt](s.Index, call).Body.List)
	}
	return true
}

// outermost returns the whole expression of which e is a part.
func (s *site) outermost(e ast.Expr) ast.Expr {
	for {
		parent, ok := s.Parent(e).(ast.Expr)
		if !ok {
			return e
		}
		e = parent
	}
}

func (s *site) asksContext(call *ast.CallExpr) bool {
	callee := s.Called(call)
	return callee != nil && index.Some(index.Own[*ast.CallExpr](callee.Body), func(inner *ast.CallExpr) bool {
		return s.CallTo(inner, "context.Context.Err", "context.Context.Done") != nil
	})
}
