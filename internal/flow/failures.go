package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// ErrorOf returns the local that receives the error of a call, or nil.
func (g *Graph) ErrorOf(call *ast.CallExpr) *types.Var {
	results := g.Results(call)
	if len(results) == 0 || !IsError(results[len(results)-1]) {
		return nil
	}
	return g.LocalOf(g.AssignedTo(call, len(results)-1))
}

// Implies reports whether it follows from a condition that a local is nil, or that it is not.
func (g *Graph) Implies(c Condition, v *types.Var, isNil bool) bool {
	return v != nil && slices.ContainsFunc(c.Parts(), func(part Condition) bool {
		x, says := g.NilTest(part)
		return x != nil && says == isNil && g.LocalOf(x) == v
	})
}

// IsFailure reports whether a return surely gives up: its error is not nil or,
// in a function with no error result, it stands in the branch of a failed call.
func (g *Graph) IsFailure(stmt *ast.ReturnStmt) bool {
	fn := g.FuncOf(stmt)
	if !fn.ReturnsError() {
		return g.inErrorBranch(stmt) && !slices.ContainsFunc(stmt.Results, func(e ast.Expr) bool { return !g.IsNil(e) && g.Constant(e) == nil })
	}
	value := g.returnedAt(fn, stmt, fn.Sig.Results().Len()-1)
	if value == nil || g.IsNil(value) {
		return false
	}
	if v := g.LocalOf(value); v != nil {
		// The usual case spares reading all that came before.
		if branch, ok := g.Parent(g.Parent(stmt)).(*ast.IfStmt); ok && g.Implies(Condition{branch.Cond, g.Parent(stmt) == branch.Body}, v, false) {
			return true
		}
		if slices.ContainsFunc(g.Conditions(stmt), func(c Condition) bool { return g.Implies(c, v, false) || g.classifies(c, v) }) {
			return true
		}
		reaching, fromEntry := g.Reaching(v, stmt)
		return !fromEntry && len(reaching) == 1 && reaching[0].Value != nil && g.makesError(reaching[0].Value, stmt)
	}
	return g.makesError(value, stmt)
}

// nilErrorSetBy returns the local to which a statement assigns the error of a function that never returns one, or nil.
func (g *Graph) nilErrorSetBy(n ast.Node) *types.Var {
	assign, ok := n.(*ast.AssignStmt)
	if !ok {
		return nil
	}
	call, ok := assign.Rhs[0].(*ast.CallExpr)
	if !ok || g.ErrorOf(call) == nil || !g.neverFails(g.Called(call)) {
		return nil
	}
	return g.ErrorOf(call)
}

func (g *Graph) neverFails(fn *Func) bool {
	// A lone return is a stub, for code that is yet to come or that another platform has.
	if fn == nil || len(fn.Body.List) < 2 {
		return false
	}
	last := fn.Sig.Results().Len() - 1
	// A deferred call can set a named result.
	return fn.Sig.Results().At(last).Name() == "" &&
		!Some(Own[*ast.ReturnStmt](fn.Body), func(stmt *ast.ReturnStmt) bool { return !g.IsNil(g.returnedAt(fn, stmt, last)) })
}

// classifies reports whether a condition has found an error to be of some kind, as errors.Is does.
func (g *Graph) classifies(c Condition, err *types.Var) bool {
	call, ok := c.Expr.(*ast.CallExpr)
	return ok && c.Holds && len(call.Args) > 0 && g.LocalOf(call.Args[0]) == err && strings.HasSuffix(PackagePath(packageOf(g.Callee(call))), "errors")
}

// inErrorBranch reports whether the nearest if around n has found an error.
func (g *Graph) inErrorBranch(n ast.Node) bool {
	branch := Enclosing[*ast.IfStmt](g, n)
	return branch != nil && g.FuncOf(branch) == g.FuncOf(n) &&
		slices.ContainsFunc(Condition{branch.Cond, Contains(branch.Body, n)}.Parts(), func(c Condition) bool {
			x, isNil := g.NilTest(c)
			return x != nil && !isNil && IsError(g.TypeOf(x))
		})
}

// isOnErrorEvent reports whether n handles a watch's error event.
func (g *Graph) isOnErrorEvent(n ast.Node) bool {
	isErrorEvent := func(e ast.Expr) bool { return Name(g.ObjectOf(e)) == WatchPackage+".Error" }
	if clause := Enclosing[*ast.CaseClause](g, n); clause != nil && len(clause.List) == 1 && isErrorEvent(clause.List[0]) {
		return true
	}
	return slices.ContainsFunc(g.Conditions(n), func(c Condition) bool {
		test, ok := c.Expr.(*ast.BinaryExpr)
		return ok && (test.Op == token.EQL) == c.Holds && isErrorEvent(test.Y)
	})
}

// makesError reports whether e, which a return gives as its error, is never nil there.
func (g *Graph) makesError(e ast.Expr, stmt *ast.ReturnStmt) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok {
		_, literal := Unaddress(e).(*ast.CompositeLit)
		v := g.VarOf(e)
		return literal || v != nil && !IsLocal(v) && !v.IsField()
	}
	if ctx := g.MethodCall(call, "Err"); ctx != nil && IsContext(g.TypeOf(ctx)) {
		return g.IsCancelledAt(stmt, ctx)
	}
	fn := g.Callee(call)
	if fn == nil || len(g.Results(call)) != 1 {
		return false
	}
	wrapsError := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return IsError(g.TypeOf(arg)) })
	switch name, path := fn.Name(), PackagePath(fn.Pkg()); {
	case name == "Errorf", name == "Error" && strings.HasSuffix(path, "/status"):
		return true
	case strings.HasPrefix(name, "Ignore"), name == "NewAggregate":
		return false
	case wrapsError:
		return g.inErrorBranch(stmt) || g.isOnErrorEvent(stmt)
	default:
		return !types.IsInterface(g.TypeOf(call)) || strings.HasSuffix(path, "errors") && (strings.HasPrefix(name, "New") || name == "FromObject")
	}
}

// IsCancelledAt reports whether n runs only once ctx is done: in a select's case for it, after
// a plain receive from it, or behind a test of its Err. ctx may also be a stop channel.
func (g *Graph) IsCancelledAt(n ast.Node, ctx ast.Expr) bool {
	waits := func(stmt ast.Stmt) bool {
		channel := Received(stmt)
		return channel != nil && (g.Same(channel, ctx) || g.DoneOf(channel) != nil && g.Same(g.DoneOf(channel), ctx))
	}
	for parent, child := range g.Ancestors(n) {
		if clause, ok := parent.(*ast.CommClause); ok && waits(clause.Comm) {
			return true
		}
		if stmt, ok := child.(ast.Stmt); ok {
			if before, _ := g.Siblings(stmt); slices.ContainsFunc(before, waits) {
				return true
			}
		}
	}
	return slices.ContainsFunc(g.Conditions(n), func(c Condition) bool {
		x, isNil := g.NilTest(c)
		return x != nil && !isNil && g.MethodCall(g.Resolve(x), "Err") != nil && g.Same(g.MethodCall(g.Resolve(x), "Err"), ctx)
	})
}

// isAssigned reports whether running n gives v a new value.
func (g *Graph) isAssigned(n ast.Node, v *types.Var) bool {
	assign, ok := n.(*ast.AssignStmt)
	return ok && v != nil && (assign.Tok == token.ASSIGN || assign.Tok == token.DEFINE) &&
		slices.ContainsFunc(assign.Lhs, func(e ast.Expr) bool { return g.LocalOf(e) == v })
}

// FailureBranch returns the block that runs when a call fails, if the next thing after the call is a test of its error.
func (g *Graph) FailureBranch(call *ast.CallExpr) *ast.BlockStmt {
	stmt := g.Statement(call)
	check, ok := stmt.(*ast.IfStmt)
	if _, after := g.Siblings(stmt); !ok && len(after) > 0 {
		check, ok = after[0].(*ast.IfStmt)
		ok = ok && check.Init == nil
	}
	if ok && g.Implies(Condition{check.Cond, true}, g.ErrorOf(call), false) {
		return check.Body
	}
	return nil
}
