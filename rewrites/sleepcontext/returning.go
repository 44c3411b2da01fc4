package sleepcontext

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

var cleanupName = regexp.MustCompile(`^(?i:close|stop|shutdown|clean_?up|teardown|unlock|release|rollback|drain|deregister|unregister)($|[A-Z])`)

// isCleanupFunction reports whether the function's name says that it undoes something.
func (s *site) isCleanupFunction() bool {
	return s.fn.Obj != nil && cleanupName.MatchString(s.fn.Obj.Name())
}

// looksLikeSuccess says why the function has no way to report cancellation, or returns "".
func (s *site) looksLikeSuccess(choice contexts.Choice) string {
	switch {
	case s.fn.ReturnsError() && choice.IsChannel:
		return fmt.Sprintf("%s gives no error to return, and nil would look like success; select on it and return an error of your choice", choice.Code)
	case !s.fn.ReturnsError() && (s.fn.Sig.Results().Len() > 0 || !s.nobodyGoesOn(s.fn)):
		return "the function has no error result, so returning on cancellation would look like success; give it one, and return the context's error"
	}
	return ""
}

// misleadsOthers says what other code would go wrong if the function returned on cancellation, or returns "".
func (s *site) misleadsOthers(choice contexts.Choice) string {
	if s.fn.ReturnsError() {
		return s.errorGoesUnheeded()
	}
	for _, value := range s.valuesOf(s.fn) {
		repeater := s.repeatedBy(value)
		if repeater == nil || s.fn.ParamIndex(choice.Var) >= 0 {
			continue
		}
		if !slices.ContainsFunc(repeater.Args, func(arg ast.Expr) bool { return arg != value && s.Mentions(arg, choice.Var) }) {
			return fmt.Sprintf("the wait loop at %s does not end with %s, and would run this again without its pause; stop both on the same signal", s.Where(repeater), choice.Code)
		}
	}
	if waiter := s.awaited(); waiter != nil {
		return fmt.Sprintf("other code waits for this goroutine (%s), and would hang or take its return for success; tell that code about the cancellation too", s.Where(waiter))
	}
	return ""
}

// errorGoesUnheeded looks for a caller that would go wrong on the new error.
func (s *site) errorGoesUnheeded() string {
	for _, call := range s.Callers(s.fn).Calls {
		if s.FuncOf(call) == nil || s.HowRun(call) != control.AtOnce {
			continue
		}
		target, _ := s.AssignedTo(call, s.fn.Sig.Results().Len()-1).(*ast.Ident)
		_, dropped := s.Parent(call).(*ast.ExprStmt)
		if (dropped || target != nil && target.Name == "_") && !s.endsGoroutine(call) {
			return fmt.Sprintf("the caller at %s drops the error, so returning on cancellation would look like success; handle it there first", s.Where(call))
		}
		if loop := s.LoopOf(call); s.isOpenEnded(loop) && s.recursWhenCancelled(call, s.ErrorOf(call), loop, s.pauses) {
			return fmt.Sprintf("the caller at %s tries again at once, and would spin on the context's error; end that loop on cancellation first", s.Where(call))
		}
	}
	return ""
}

func (s *site) isOpenEnded(loop ast.Stmt) bool {
	stmt, ok := loop.(*ast.ForStmt)
	return ok && (stmt.Post == nil || stmt.Cond == nil)
}

// pauses reports whether a move waits for something.
func (s *site) pauses(m control.Move) bool {
	stmt, _ := m.Node.(ast.Stmt)
	return index.Received(stmt) != nil || s.CallTo(exprOf(stmt), "time.Sleep") != nil
}

func exprOf(stmt ast.Stmt) ast.Expr {
	if call := index.CallStatement(stmt); call != nil {
		return call
	}
	return nil
}

// nobodyGoesOn reports whether fn only runs as a goroutine, as the last act of one, or as one pass of a wait loop.
func (s *site) nobodyGoesOn(fn *index.Func) bool {
	return index.Memo(s.Index, "nobody goes on", fn, func() bool {
		callers := s.Callers(fn)
		if len(callers.Calls)+len(callers.Values) == 0 {
			return false
		}
		// An unseen caller cannot be counting on a return that never came.
		unseenMatter := len(callers.Values) == 0 && s.canFinish()
		return !slices.ContainsFunc(callers.Calls, func(call *ast.CallExpr) bool { return !s.endsGoroutine(call) }) &&
			!slices.ContainsFunc(s.valuesOf(fn), func(value ast.Expr) bool { return !s.isSpawned(value) }) &&
			(!unseenMatter || s.CallersKnown(fn).Holds())
	})
}

func (s *site) endsGoroutine(call *ast.CallExpr) bool {
	if s.HowRun(call) == control.InGoroutine {
		return true
	}
	caller := s.FuncOf(call)
	return caller != nil && s.HowRun(call) == control.AtOnce && caller.Sig.Results().Len() == 0 &&
		s.Parent(call) == caller.Body.List[len(caller.Body.List)-1] && s.nobodyGoesOn(caller)
}

// valuesOf lists the expressions, such as c.work, that use fn as a value.
func (s *site) valuesOf(fn *index.Func) []ast.Expr {
	values := slices.Clone(s.Callers(fn).Values)
	for i, value := range values {
		if id, ok := value.(*ast.Ident); ok {
			values[i] = s.Whole(id)
		}
	}
	return values
}

// isSpawned reports whether a function value is handed to a wait loop, or to a group that runs it in a goroutine.
func (s *site) isSpawned(value ast.Expr) bool {
	return s.repeatedBy(value) != nil || s.groupOf(value) != nil
}

// groupOf returns the call, such as wg.Go, that runs a function value in a goroutine which can be waited for; or nil.
func (s *site) groupOf(value ast.Expr) *ast.CallExpr {
	if call, ok := s.Parent(value).(*ast.CallExpr); ok && s.Spawns(call) {
		return call
	}
	return nil
}

// canFinish reports whether the loop has an end of its own.
func (s *site) canFinish() bool {
	loop, ok := s.loop.(ast.Stmt)
	return ok && (!s.Unconditional(loop) || len(s.WaysOut(loop, s.body)) > 0)
}

// awaited returns a place that shows other code to depend on the goroutine, or nil.
// Waiting for a loop that never finishes is only a join at shutdown.
func (s *site) awaited() ast.Node {
	if s.loop == s.fn.Node {
		return nil
	}
	for n := range index.Own[ast.Node](s.fn.Body) {
		runs := func(m control.Move) bool { return m.Node != nil && index.Contains(m.Node, n) || m.Enter == n }
		if s.exchangesData(n) && s.Reaches(s.sleep, runs, never) {
			return n
		}
	}
	if !s.canFinish() {
		return nil
	}
	return s.announcesEnd(s.fn)
}

// exchangesData reports whether n sends on a channel, or receives from one whose sender may block.
func (s *site) exchangesData(n ast.Node) bool {
	var channel ast.Expr
	switch n := n.(type) {
	case *ast.SendStmt:
		return true
	case *ast.RangeStmt:
		channel = n.X
	case *ast.UnaryExpr:
		if n.Op != token.ARROW {
			return false
		}
		channel = n.X
	default:
		return false
	}
	t, ok := s.TypeOf(channel).Underlying().(*types.Chan)
	return ok && !ticks(t) && !index.IsSignalChannel(t)
}

// announcesEnd returns the place where fn, or a goroutine that ends with it, tells others that it is over; or nil.
func (s *site) announcesEnd(fn *index.Func) ast.Node {
	for deferred := range index.Own[*ast.DeferStmt](fn.Body) {
		for n := range index.All[ast.Node](deferred) {
			call, _ := n.(*ast.CallExpr)
			if _, sends := n.(*ast.SendStmt); sends || call != nil && s.CallTo(call, "sync.WaitGroup.Done", "close") != nil {
				return n
			}
		}
	}
	for _, value := range s.valuesOf(fn) {
		if group := s.groupOf(value); group != nil {
			return group
		}
	}
	for _, call := range s.Callers(fn).Calls {
		if s.HowRun(call) == control.AtOnce {
			if found := s.announcesEnd(s.FuncOf(call)); found != nil {
				return found
			}
		}
	}
	return nil
}
