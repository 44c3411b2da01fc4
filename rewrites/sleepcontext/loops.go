package sleepcontext

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"time"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

const (
	// brief is the longest that a bounded retry may take in all and still be left alone.
	brief = 10 * time.Second
	// usualAttempts stands in for a number of attempts that is not a constant.
	usualAttempts = 10
)

// iterators are the methods by which a loop steps through a finite list.
var iterators = []string{"Next", "Scan", "More", "HasNext", "HasMorePages", "NotDone"}

// findLoop fills in what repeats the sleep, and reports whether anything does.
func (s *site) findLoop() bool {
	repeater, _ := s.Parent(s.fn.Node).(*ast.CallExpr)
	returns := func(m control.Move) bool { return m.Return() != nil }
	switch loop := s.RepeatingLoop(s.sleep); {
	case loop != nil:
		s.loop, s.body = loop, index.LoopBody(loop)
	case s.Repeats(s.sleep):
		s.loop, s.body = s.fn.Body, s.fn.Body
	case repeater != nil && library.RepeatsUntilStopped(s.Callee(repeater)) && s.Reaches(s.sleep, returns, nil):
		s.loop, s.body = s.fn.Node, s.fn.Body
	}
	return s.loop != nil
}

// jumpsBack reports whether the loop is made with a goto.
func (s *site) jumpsBack() bool { return s.loop == s.fn.Body }

// inLoop reports whether n runs on each pass, and not just once.
func (s *site) inLoop(n ast.Node) bool {
	return index.Contains(s.loop, n) && (!s.jumpsBack() || s.Repeats(n))
}

// isOfOnePass reports whether each pass declares v anew.
func (s *site) isOfOnePass(v *types.Var) bool {
	return index.DeclaredIn(v, s.body) && s.Declaration(v) != nil && s.inLoop(s.Declaration(v))
}

// mayLastLong reports whether the loop is endless, or is a retry that is not over in a moment.
func (s *site) mayLastLong() bool {
	if s.walksList() {
		// After cancellation every element that is left fails, and is slept for.
		longest, known := s.longestSleep()
		return (!known || longest >= prompt) && s.BacksOffFromCancellation(s.sleep)
	}
	if limit, known := s.timeLimit(); known {
		return limit > brief
	}
	attempts, counted := s.attempts()
	if !counted {
		return true
	}
	if !s.endsOnSuccess() {
		return false
	}
	total, known := s.totalSleep(attempts)
	return !known || total > brief
}

// walksList reports whether the loop takes one element after another.
func (s *site) walksList() bool {
	switch loop := s.loop.(type) {
	case *ast.RangeStmt:
		isSchedule := s.LocalOf(loop.Value) != nil && s.Mentions(s.sleep, s.LocalOf(loop.Value)) &&
			isDurations(s.TypeOf(loop.X))
		return !isInteger(s.TypeOf(loop.X)) && !ticks(s.TypeOf(loop.X)) && !isSchedule
	case *ast.ForStmt:
		return slices.ContainsFunc(control.Condition{
			Expr: loop.Cond, Holds: true,
		}.Parts(), func(c control.Condition) bool {
			if x, isNil := s.NilTest(c); x != nil {
				return !isNil && !index.IsError(s.TypeOf(x)) && loop.Post != nil && s.LocalOf(x) != nil &&
					s.Mentions(loop.Post, s.LocalOf(x))
			}
			if comparison, ok := c.Expr.(*ast.BinaryExpr); ok {
				return s.measuresList(comparison)
			}
			return c.Holds && s.MethodCall(c.Expr, iterators...) != nil
		})
	}
	return false
}

// measuresList recognises i < len(list), and len(rest) > 0 where the loop shortens rest.
func (s *site) measuresList(comparison *ast.BinaryExpr) bool {
	for _, sides := range [][2]ast.Expr{{comparison.X, comparison.Y}, {comparison.Y, comparison.X}} {
		for e := range index.All[ast.Expr](s.Resolve(sides[0])) {
			length := s.CallTo(e, "len")
			if length == nil {
				continue
			}
			list := s.LocalOf(length.Args[0])
			shortened := list != nil && slices.ContainsFunc(s.Assignments(list), func(a index.Assignment) bool {
				_, cuts := a.Value.(*ast.SliceExpr)
				return cuts && index.Contains(s.loop, a.Node)
			})
			if shortened || s.counterIn(sides[1]) != nil {
				return true
			}
		}
	}
	return false
}

func ticks(t types.Type) bool {
	channel, ok := t.Underlying().(*types.Chan)
	return ok && index.IsNamed(channel.Elem(), "time.Time")
}

func isDurations(t types.Type) bool {
	list, ok := t.Underlying().(interface{ Elem() types.Type })
	return ok && isInteger(list.Elem())
}

func isInteger(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsInteger != 0
}

// bounds lists the tests of which any one ends the loop, each with the outcome that keeps it going.
func (s *site) bounds() (tests []control.Condition) {
	if s.jumpsBack() {
		for jump := range index.Own[*ast.BranchStmt](s.body) {
			if jump.Tok == token.GOTO && s.inLoop(jump) && !s.canSkip(jump) {
				tests = append(tests, s.Guards(jump)...)
			}
		}
	}
	loop, ok := s.loop.(*ast.ForStmt)
	if !ok {
		return tests
	}
	tests = control.Condition{Expr: loop.Cond, Holds: true}.Parts()
	for branch := range index.Own[*ast.IfStmt](loop.Body) {
		if s.LeavesLoop(branch.Body.List, loop) && !s.canSkip(branch.Cond) {
			tests = append(tests, control.Condition{Expr: branch.Cond}.Parts()...)
		}
	}
	for choice := range index.Own[*ast.SwitchStmt](loop.Body) {
		for _, stmt := range choice.Body.List {
			if clause := stmt.(*ast.CaseClause); choice.Tag == nil && len(clause.List) == 1 &&
				s.LeavesLoop(clause.Body, loop) && !s.canSkip(clause.List[0]) {
				tests = append(tests, control.Condition{Expr: clause.List[0]}.Parts()...)
			}
		}
	}
	return tests
}

// canSkip reports whether the loop can get from the sleep back to it without running n.
func (s *site) canSkip(n ast.Node) bool {
	return s.Reaches(s.sleep, s.isSleep, func(m control.Move) bool { return m.Node == n || m.Outside(s.loop) })
}

func (s *site) isSleep(m control.Move) bool { return m.Node != nil && index.Contains(m.Node, s.sleep) }

// attempts returns how many passes a counted loop makes at most.
func (s *site) attempts() (n float64, counted bool) {
	orUsual := func(e ast.Expr) float64 {
		if limit, known := s.atMost(e, 0); known {
			return limit
		}
		return usualAttempts
	}
	if loop, ok := s.loop.(*ast.RangeStmt); ok {
		if schedule := s.literalOf(loop.X); schedule != nil {
			return float64(len(schedule.Elts)), true
		}
		return orUsual(loop.X), !ticks(s.TypeOf(loop.X))
	}
	for _, test := range s.bounds() {
		comparison, ok := test.Expr.(*ast.BinaryExpr)
		if !ok {
			continue
		}
		counter, limit := s.counterIn(comparison.X), comparison.Y
		if counter == nil {
			counter, limit = s.counterIn(comparison.Y), comparison.X
		}
		if counter == nil {
			continue
		}
		first := 0.0
		if value := s.Assignments(counter)[0].Value; value != nil {
			first = orUsual(value)
		} else if index.IsParameter(counter) {
			first = usualAttempts
		}
		n = max(orUsual(limit)-first, first-orUsual(limit))
		if inclusive := comparison.Op == token.LEQ || comparison.Op == token.GEQ; inclusive == test.Holds &&
			comparison.Op != token.EQL {
			n++
		}
		return n, true
	}
	return 0, false
}

// counterIn returns the local that e is, if the loop steps it and never resets it; or nil.
func (s *site) counterIn(e ast.Expr) *types.Var {
	v := s.LocalOf(e)
	if v == nil || !isInteger(v.Type()) || s.isOfOnePass(v) {
		return nil
	}
	steps := false
	for _, a := range s.Assignments(v) {
		if !s.inLoop(a.Node) || index.DeclaredIn(v, a.Node) {
			continue
		}
		if a.Value != nil && !s.Mentions(a.Value, v) {
			return nil
		}
		steps = true
	}
	if !steps {
		return nil
	}
	return v
}

// endsOnSuccess reports whether a counted loop can end early and well, which tells a retry from paced work.
func (s *site) endsOnSuccess() bool {
	if loop, ok := s.loop.(*ast.ForStmt); ok &&
		slices.ContainsFunc(control.Condition{Expr: loop.Cond, Holds: true}.Parts(), s.isNoCount) {
		return true
	}
	if s.jumpsBack() {
		return true
	}
	own, _ := s.StopChecksAround(s.sleep)
	return slices.ContainsFunc(s.WaysOut(s.loop.(ast.Stmt), s.body), func(way ast.Stmt) bool {
		stmt, isReturn := way.(*ast.ReturnStmt)
		return (!isReturn || !s.IsFailure(stmt)) && (own == nil || !index.Contains(own.Node, way))
	})
}

func (s *site) isNoCount(test control.Condition) bool {
	comparison, ok := test.Expr.(*ast.BinaryExpr)
	return !ok || s.counterIn(comparison.X) == nil && s.counterIn(comparison.Y) == nil
}

// timeLimit returns the time after which the loop gives up by the clock, if that is known.
func (s *site) timeLimit() (time.Duration, bool) {
	var clocks []ast.Expr
	for _, test := range s.bounds() {
		if comparison, ok := test.Expr.(*ast.BinaryExpr); ok &&
			s.CallTo(comparison.X, "time.Since", "time.Time.Sub") != nil {
			clocks = append(clocks, comparison.Y)
		} else if call := s.CallTo(test.Expr, "time.Time.Before", "time.Time.After"); call != nil {
			for _, side := range []ast.Expr{s.Receiver(call), call.Args[0]} {
				if deadline := s.CallTo(s.Resolve(side), "time.Time.Add"); deadline != nil {
					clocks = append(clocks, deadline.Args[0])
				}
			}
		}
	}
	for clause := range index.Own[*ast.CommClause](s.body) {
		channel := index.Received(clause.Comm)
		if field, ok := channel.(*ast.SelectorExpr); ok {
			channel = field.X
		}
		timer := s.CallTo(s.Resolve(channel), "time.After", "time.NewTimer")
		if timer != nil && !index.Contains(s.body, timer) && s.LeavesLoop(clause.Body, s.loop) {
			clocks = append(clocks, timer.Args[0])
		}
	}
	for _, clock := range clocks {
		if limit, known := s.atMost(clock, 0); known {
			return toDuration(limit), true
		}
	}
	return 0, false
}
