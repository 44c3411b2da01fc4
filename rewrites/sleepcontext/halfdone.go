package sleepcontext

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// halfDoneWork says what a pass has begun before the sleep and finishes after it, or returns "".
func (s *site) halfDoneWork() string {
	before, after := s.restOfPass()
	for _, stmt := range after {
		if v := s.handsOn(stmt); v != nil {
			return fmt.Sprintf("the pass still has %s to deal with after the sleep (%s), and leaving would drop it; decide what becomes of it on cancellation", v.Name(), s.Where(stmt))
		}
		if i := slices.IndexFunc(before, func(first ast.Stmt) bool { return s.arePaired(first, stmt) }); i >= 0 {
			return fmt.Sprintf("the sleep separates two steps (%s and %s), and leaving would do only the first; decide whether the second must still run", s.Where(before[i]), s.Where(stmt))
		}
	}
	return ""
}

// restOfPass returns the statements of the pass that lead to the sleep, and those that follow it.
func (s *site) restOfPass() (before, after []ast.Stmt) {
	ended := false
	for stmt := s.Statement(s.sleep); stmt != nil && index.Contains(s.body, stmt); stmt = s.Statement(s.Parent(stmt)) {
		earlier, later := s.Siblings(stmt)
		if before = append(before, earlier...); !ended {
			after, ended = append(after, later...), s.Leaves(later)
		}
		if s.Parent(stmt) == s.body {
			break
		}
	}
	return before, after
}

// handsOn returns a value that the pass got before the sleep and that stmt passes on, or nil.
func (s *site) handsOn(stmt ast.Stmt) *types.Var {
	for n := range index.All[ast.Node](stmt) {
		call, _ := n.(*ast.CallExpr)
		if _, sends := n.(*ast.SendStmt); !sends && (call == nil || !s.acts(call)) {
			continue
		}
		for id := range index.All[*ast.Ident](n) {
			v := s.LocalOf(id)
			if v != nil && index.DeclaredIn(v, s.body) && v.Pos() < s.sleep.Pos() && !s.Mentions(s.sleep, v) && isWork(v.Type()) {
				return v
			}
		}
	}
	return nil
}

func isWork(t types.Type) bool {
	return !index.IsError(t) && !index.IsContext(t) && index.TypeName(t) != "time.Time" && index.TypeName(t) != "time.Duration"
}

// acts reports whether a call may do more than compute or log.
func (s *site) acts(call *ast.CallExpr) bool {
	name, _ := s.operation(call)
	callee := s.Info(call).Types[call.Fun]
	return !callee.IsType() && !callee.IsBuiltin() && !logName.MatchString(name) && s.CalleeName(call) != "time.Sleep"
}

// arePaired reports whether two statements are calls made for their effect, on one receiver or on none.
func (s *site) arePaired(first, second ast.Stmt) bool {
	a, b := index.CallStatement(first), index.CallStatement(second)
	if a == nil || b == nil || !s.acts(a) || !s.acts(b) || s.Spelling(a) == s.Spelling(b) {
		return false
	}
	x, y := s.Receiver(a), s.Receiver(b)
	return x == nil && y == nil || x != nil && y != nil && s.Spelling(x) == s.Spelling(y)
}
