package exitoncounter

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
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
		case index.IsBlank(target):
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
		_, after := c.Siblings(s.stmt)
		i := slices.IndexFunc(after, func(stmt ast.Stmt) bool { return c.Mentions(stmt, s.err) })
		if i < 0 {
			return false
		}
		next = after[i]
	}
	if call := index.CallStatement(next); call != nil {
		s.exit = call
		return slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
			return c.VarOf(arg) == s.err && c.ExitsOnError(call, arg)
		})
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

// exits is Exits, with the Fatal methods of logger interfaces and without those of tests.
func (c checker) exits(call *ast.CallExpr) bool {
	return library.PackageOf(c.Callee(call)) != "testing" && (library.IsFatalMethod(c.Index, call) || c.Exits(call))
}

// recoverAbove returns a deferred call that recovers, in fn or in one of its callers at any depth, or nil.
func (c checker) recoverAbove(fn *index.Func) *ast.CallExpr {
	seen := map[*index.Func]bool{nil: true}
	for queue := []*index.Func{fn}; len(queue) > 0; queue = queue[1:] {
		if fn := queue[0]; !seen[fn] {
			seen[fn] = true
			for stmt := range index.OwnIn[*ast.DeferStmt](fn) {
				if handler := c.Called(stmt.Call); handler != nil &&
					index.Some(index.OwnIn[ast.Expr](handler), func(e ast.Expr) bool {
						return c.CallTo(e, "recover") != nil
					}) {
					return stmt.Call
				}
			}
			for _, call := range c.Callers(fn).Calls {
				if c.HowRun(call) != control.InGoroutine {
					queue = append(queue, c.FuncOf(call))
				}
			}
		}
	}
	return nil
}
