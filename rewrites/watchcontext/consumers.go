package watchcontext

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/resources"
)

// A fate is what becomes of a watcher.
type fate struct {
	resources.Journey

	outlives, endless, stopped bool
	// reads are the receive expressions on its channel; a range over it is not among them.
	reads []*ast.UnaryExpr
	// selects are the select statements that read it in the function that made it.
	selects []ast.Node
}

func (c checker) fateOf(call *ast.CallExpr) fate {
	return index.Memo(c.Index, "watcher's fate", call, func() fate {
		f := fate{Journey: c.Follow(call, 0)}
		f.outlives = f.Kept
		for _, end := range f.Ends {
			switch channel := c.MethodAt(end, "ResultChan"); {
			case c.Selects(end, "Stop"):
				f.stopped = true
			case channel != nil:
				events := c.Follow(channel, 0)
				f.outlives = f.outlives || events.Kept
				for _, read := range events.Ends {
					c.noteRead(&f, call, read)
				}
			default:
				c.noteRead(&f, call, end)
			}
		}
		return f
	})
}

func (c checker) noteRead(f *fate, start *ast.CallExpr, end ast.Expr) {
	f.outlives = f.outlives || c.Detached(end, start)
	if loop := c.LoopOf(end); loop != nil {
		f.endless = f.endless || len(c.WaysOut(loop, loop)) == 0 || c.WaitsForEnd(loop)
	}
	switch parent := c.Parent(end).(type) {
	case *ast.UnaryExpr:
		f.reads = append(f.reads, parent)
		if clause, ok := c.Parent(c.Parent(parent)).(*ast.CommClause); ok && c.DeclOf(clause) == c.DeclOf(start) {
			for _, other := range c.Parent(clause).(*ast.BlockStmt).List {
				if comm := other.(*ast.CommClause).Comm; comm != nil {
					f.selects = append(f.selects, comm)
				}
			}
		}
	case *ast.CallExpr:
		// client-go's Until functions stop the watcher before they return. Any other callee may keep it.
		waits := strings.HasPrefix(c.CalleeName(parent), watchTools+".Until")
		f.stopped, f.outlives = f.stopped || waits, f.outlives || !waits
	}
}

// hazard says what would go wrong once the unit's context can end, or returns "".
func (c checker) hazard(u *unit) string {
	for _, call := range u.watches {
		if c.retrySource(call) != nil && !c.fateOf(call).stopped {
			if reason := c.retryHazard(u, call); reason != "" {
				return reason
			}
		}
		for _, read := range c.fateOf(call).reads {
			if !c.noticesClose(read) {
				return fmt.Sprintf("the reader at %s does not stop when the channel closes, so it would spin on empty events after cancellation; make it return then, and run fixlife again", c.Where(read))
			}
		}
	}
	starts := slices.Clone(u.watches)
	for _, s := range u.sites {
		if s.listWatch == nil && (s.kind == until || s.kind == cacheSync || s.kind == informer && !u.outlives) {
			starts = append(starts, s.call)
		}
	}
	for _, call := range starts {
		if loop := c.spinningLoop(call, c.retrySource(call) == nil, map[*index.Func]bool{}); loop != nil {
			return fmt.Sprintf("the loop at %s starts it again whenever it ends, so it would spin after cancellation; make the loop stop on the context, and run fixlife again", c.Where(loop))
		}
	}
	return ""
}

// retryHazard says why a retry watcher that nothing stops would go on retrying a cancelled watch, or returns "".
func (c checker) retryHazard(u *unit, call *ast.CallExpr) string {
	const advice = "; call its Stop when the context ends"
	isSite := slices.ContainsFunc(u.sites, func(s *site) bool { return s.call == call })
	switch arg := c.stopArgument(call); {
	case arg == nil && index.PackagePath(c.Callee(call).Pkg()) != watchTools:
		return fmt.Sprintf("%s is not client-go's retry watcher and takes no context, so it would retry a cancelled watch for ever%s", c.Text(call.Fun), advice)
	case arg == nil && !c.canConvert(call):
		return "this client-go has no NewRetryWatcherWithContext (it came in v0.33), and the plain one retries a cancelled watch for ever; upgrade, or" + advice[1:]
	case !isSite && (arg == nil || !c.Cancellable(arg)):
		return fmt.Sprintf("the retry watcher at %s would retry the cancelled watch for ever; give both the same context", c.Where(call))
	}
	return ""
}

// noticesClose reports whether a receive learns that its channel has closed, and then stops reading it.
func (c checker) noticesClose(read *ast.UnaryExpr) bool {
	open, loop := c.LocalOf(c.AssignedTo(read, 1)), c.LoopOf(read)
	if open == nil || loop == nil {
		return open != nil
	}
	whenClosed := func(stmt ast.Stmt) bool {
		return slices.ContainsFunc(c.Guards(stmt), func(known control.Condition) bool { return c.followsFromClosed(known, open) })
	}
	if header, ok := loop.(*ast.ForStmt); ok && header.Cond != nil && c.Mentions(header.Cond, open) {
		return true
	}
	return slices.ContainsFunc(c.WaysOut(loop, loop), whenClosed) || index.Some(index.Own[ast.Stmt](loop), func(stmt ast.Stmt) bool {
		if assignment, ok := stmt.(*ast.AssignStmt); ok {
			return c.Same(assignment.Lhs[0], read.X) && c.IsNil(assignment.Rhs[0]) && whenClosed(stmt)
		}
		call := index.CallStatement(stmt)
		return call != nil && c.Exits(call) && whenClosed(stmt)
	})
}

// followsFromClosed reports whether a condition is "!ok", or holds whenever that does.
func (c checker) followsFromClosed(known control.Condition, open *types.Var) bool {
	switch e := ast.Unparen(known.Expr).(type) {
	case *ast.UnaryExpr:
		return e.Op == token.NOT && c.followsFromClosed(control.Condition{Expr: e.X, Holds: !known.Holds}, open)
	case *ast.BinaryExpr:
		return (e.Op == token.LOR && known.Holds || e.Op == token.LAND && !known.Holds) &&
			(c.followsFromClosed(control.Condition{Expr: e.X, Holds: known.Holds}, open) || c.followsFromClosed(control.Condition{Expr: e.Y, Holds: known.Holds}, open))
	}
	return !known.Holds && c.LocalOf(known.Expr) == open
}

// spinningLoop returns an endless loop, around call or around a caller, that would repeat a
// cancelled call without end. fails says that such a call reports an error.
func (c checker) spinningLoop(call *ast.CallExpr, fails bool, seen map[*index.Func]bool) ast.Stmt {
	if c.HowRun(call) != control.AtOnce {
		return nil
	}
	for loop := c.LoopOf(call); loop != nil; loop = c.LoopOf(loop) {
		if !c.Unconditional(loop) {
			continue
		}
		ways := c.WaysOut(loop, loop)
		if slices.ContainsFunc(ways, c.isOnCancellation) {
			return nil
		}
		if !fails || !slices.ContainsFunc(ways, func(way ast.Stmt) bool { return c.isOnFailure(way, call) }) && !c.exitsOnFailure(loop, call) {
			return loop
		}
	}
	fn := c.FuncOf(call)
	if fn == nil || seen[fn] {
		return nil
	}
	seen[fn] = true
	for _, caller := range c.Callers(fn).Calls {
		if loop := c.spinningLoop(caller, fails && fn.ReturnsError(), seen); loop != nil {
			return loop
		}
	}
	return nil
}

func (c checker) isOnCancellation(way ast.Stmt) bool {
	if clause := index.Enclosing[*ast.CommClause](c.Index, way); clause != nil && c.IsStopSignal(index.Received(clause.Comm)) {
		return true
	}
	return slices.ContainsFunc(c.Guards(way), func(known control.Condition) bool {
		return index.Some(index.Own[ast.Expr](known.Expr), func(e ast.Expr) bool {
			return c.CallTo(c.Resolve(e), "context.Context.Err") != nil || index.Name(c.ObjectOf(e)) == "context.Canceled"
		})
	})
}

// isOnFailure reports whether stmt runs whenever call reports that it failed.
func (c checker) isOnFailure(stmt ast.Stmt, call *ast.CallExpr) bool {
	branch, ok := c.Parent(c.Parent(stmt)).(*ast.IfStmt)
	if !ok || c.Parent(stmt) != branch.Body || branch.End() < call.End() {
		return false
	}
	if negated, ok := ast.Unparen(branch.Cond).(*ast.UnaryExpr); ok {
		return c.Resolve(negated.X) == ast.Expr(call)
	}
	tested, isNil := c.NilTest(control.Condition{Expr: branch.Cond, Holds: true})
	failure := c.LocalOf(c.AssignedTo(call, len(c.Results(call))-1))
	return tested != nil && !isNil && failure != nil && c.LocalOf(tested) == failure
}

func (c checker) exitsOnFailure(loop ast.Stmt, call *ast.CallExpr) bool {
	return index.Some(index.Own[*ast.ExprStmt](loop), func(stmt *ast.ExprStmt) bool {
		return c.Leaves([]ast.Stmt{stmt}) && c.isOnFailure(stmt, call)
	})
}
