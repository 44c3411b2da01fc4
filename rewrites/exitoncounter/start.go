package exitoncounter

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A start is a call whose failure ends the process, and whose one result may be a counter.
type start struct {
	call *ast.CallExpr
	// stmt holds the call: it is check itself, or a statement before it in the same block.
	stmt ast.Stmt
	// targets receive the call's results. Apart from counter and err they are blank.
	targets      []ast.Expr
	counter, err *types.Var

	// check tests the error, and failure is its branch that ends in exit. Both are nil where a helper does the test.
	check   *ast.IfStmt
	failure *ast.BlockStmt
	exit    *ast.CallExpr
}

// startAt returns the start that call is, or nil.
func (c checker) startAt(call *ast.CallExpr) *start {
	results := c.Results(call)
	if len(results) < 2 || !index.IsError(results[len(results)-1]) || c.FuncOf(call) == nil {
		return nil
	}
	s := &start{call: call, stmt: c.Statement(call)}
	for i := range results {
		target := c.AssignedTo(call, i)
		s.targets = append(s.targets, target)
		switch v := c.VarOf(target); {
		case target == nil:
			return nil
		case types.ExprString(target) == "_":
		case i == len(results)-1:
			s.err = v
		case v == nil || s.counter != nil:
			return nil
		default:
			s.counter = v
		}
	}
	if s.counter == nil || s.err == nil || s.err.IsField() || s.stmt == nil || !c.findExit(s) {
		return nil
	}
	return s
}

// findExit looks at the first statement to use s's error, and reports whether it exits whenever there is one.
func (c checker) findExit(s *start) bool {
	next := s.stmt
	if check, ok := next.(*ast.IfStmt); !ok || check.Init != c.Parent(s.call) {
		uses := c.Uses(s.err)
		i, _ := slices.BinarySearchFunc(uses, s.stmt.End(), func(use *ast.Ident, pos token.Pos) int { return int(use.Pos() - pos) })
		if i == len(uses) || c.FileOf(uses[i]) != c.File {
			return false
		}
		if next = c.Statement(uses[i]); next == nil || c.Parent(next) != c.Parent(s.stmt) {
			return false
		}
	}
	if call := index.CallStatement(next); call != nil {
		s.exit = call
		return slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return c.VarOf(arg) == s.err && c.ExitsOnError(call, arg) })
	}
	check, ok := next.(*ast.IfStmt)
	if !ok {
		return false
	}
	s.check = check
	if s.failure = c.failureBranch(check, s.err); s.failure == nil {
		return false
	}
	for _, stmt := range s.failure.List {
		if call := index.CallStatement(stmt); call != nil && c.exits(call) {
			s.exit = call
			return true
		}
		if index.Some(index.Own[ast.Stmt](stmt), isJump) {
			break
		}
	}
	return false
}

func isJump(stmt ast.Stmt) bool {
	switch stmt.(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		return true
	}
	return false
}

// failureBranch returns the block that check runs whenever err is set, or nil.
func (c checker) failureBranch(check *ast.IfStmt, err *types.Var) *ast.BlockStmt {
	for _, operand := range alternatives(check.Cond) {
		switch x, isNil := c.NilTest(control.Condition{Expr: operand, Holds: true}); {
		case c.VarOf(x) != err:
		case !isNil:
			return check.Body
		case operand == ast.Unparen(check.Cond):
			otherwise, _ := check.Else.(*ast.BlockStmt)
			return otherwise
		}
	}
	return nil
}

func alternatives(e ast.Expr) []ast.Expr {
	if or, ok := ast.Unparen(e).(*ast.BinaryExpr); ok && or.Op == token.LOR {
		return append(alternatives(or.X), alternatives(or.Y)...)
	}
	return []ast.Expr{ast.Unparen(e)}
}

// exits is Graph.Exits, with the Fatal methods of logger interfaces and without those of tests.
func (c checker) exits(call *ast.CallExpr) bool {
	fn := c.Callee(call)
	if fn != nil && index.PackagePath(fn.Pkg()) == "testing" {
		return false
	}
	if receiver := c.Receiver(call); fn != nil && receiver != nil && types.IsInterface(c.TypeOf(receiver)) && strings.HasPrefix(fn.Name(), "Fatal") {
		return true
	}
	return c.Exits(call)
}
