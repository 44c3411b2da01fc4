package sleepcontext

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

// A check is a place where a loop already looks for cancellation, and leaves.
type check struct {
	// node is a select's clause, an if, or the loop's condition.
	node ast.Node
	// test is the part of node that runs on every pass.
	test ast.Node
	loop ast.Stmt
	// signal is a context or a stop channel.
	signal ast.Expr
	// branch is what runs on cancellation. It is empty for the loop's condition.
	branch []ast.Stmt
	// err is a variable that holds the context's error in the branch, or nil.
	err *types.Var
}

// checks returns the check of the sleep's own loop, and that of the nearest loop around it that has one.
func (s *site) checks() (own, outer *check) {
	loop, _ := s.loop.(ast.Stmt)
	if loop != nil {
		own = s.checkOf(loop)
	}
	for loop != nil && outer == nil {
		if loop = s.LoopOf(loop); loop != nil {
			outer = s.checkOf(loop)
		}
	}
	return own, outer
}

// checkOf prefers a check on a context to one on a stop channel, and an earlier one to a later.
func (s *site) checkOf(loop ast.Stmt) *check {
	return index.Memo(s.Index, "cancellation check", loop, func() (best *check) {
		for n := range index.Own[ast.Node](loop) {
			c := s.checkAt(n, loop)
			if c == nil || s.Root(c.signal) != nil && index.DeclaredIn(s.ObjectOf(s.Root(c.signal)), index.LoopBody(loop)) {
				continue
			}
			if best == nil || !index.IsContext(s.TypeOf(best.signal)) && index.IsContext(s.TypeOf(c.signal)) {
				best = c
			}
		}
		return best
	})
}

func (s *site) checkAt(n ast.Node, loop ast.Stmt) *check {
	switch n := n.(type) {
	case *ast.CommClause:
		_, plain := n.Comm.(*ast.ExprStmt)
		if signal := s.signalOf(index.Received(n.Comm)); plain && signal != nil && s.leaves(n.Body, loop) {
			return &check{node: n, test: index.Enclosing[*ast.SelectStmt](s.Index, n), loop: loop, signal: signal, branch: n.Body}
		}
	case *ast.IfStmt:
		if ctx, err := s.testedContext(control.Condition{Expr: n.Cond}); ctx != nil && s.leaves(n.Body.List, loop) {
			return &check{node: n, test: n.Cond, loop: loop, signal: ctx, branch: n.Body.List, err: err}
		}
	case *ast.ForStmt:
		if ctx, _ := s.testedContext(control.Condition{Expr: n.Cond, Holds: true}); ctx != nil && n == loop {
			return &check{node: n.Cond, test: n.Cond, loop: loop, signal: ctx}
		}
	}
	return nil
}

// signalOf returns the context or stop channel that a receive from channel waits for, or nil.
func (s *site) signalOf(channel ast.Expr) ast.Expr {
	if ctx := s.DoneOf(channel); ctx != nil {
		return ctx
	}
	if s.IsStopSignal(channel) {
		return channel
	}
	return nil
}

// testedContext returns the context that a condition says is still alive, and the variable, if any, that holds its Err.
func (s *site) testedContext(c control.Condition) (ast.Expr, *types.Var) {
	for _, part := range c.Parts() {
		x, isNil := s.NilTest(part)
		if call := s.CallTo(s.Resolve(x), "context.Context.Err"); isNil && call != nil {
			return s.Receiver(call), s.LocalOf(x)
		}
	}
	return nil, nil
}

// exits reports whether the check ends the process, so that a late check only delays its report.
func (s *site) exits(c *check) bool {
	if len(c.branch) == 0 {
		return false
	}
	last := index.CallStatement(c.branch[len(c.branch)-1])
	return last != nil && s.Exits(last)
}

// repeat returns the channel to wait on, and the code that does what a check does.
func (s *site) repeat(fix *rule.Fix, c *check) (done, action string) {
	at := s.sleep.Pos()
	signal := fix.Copy(c.signal, at, nil)
	if done = signal; index.IsContext(s.TypeOf(c.signal)) {
		done += ".Done()"
	}
	if !s.canCopy(c) {
		if s.comesNext(c) {
			return done, ""
		}
		return done, "continue"
	}
	rename := map[types.Object]string{}
	if c.err != nil {
		rename[c.err] = signal + ".Err()"
	}
	var lines []string
	for _, stmt := range c.branch {
		for id := range index.All[*ast.Ident](stmt) {
			// Names that the branch declares, and labels, are copied as they are.
			obj := s.ObjectOf(id)
			if _, isLabel := obj.(*types.Label); isLabel || obj != nil && obj.Pos() >= c.branch[0].Pos() && index.DeclaredIn(obj, c.node) {
				rename[obj] = id.Name
			}
		}
		lines = append(lines, fix.Copy(stmt, at, rename))
	}
	return done, strings.Join(lines, "\n")
}

// canCopy reports whether the check's branch means the same inside the new select, where a plain break does not.
func (s *site) canCopy(c *check) bool {
	return len(c.branch) > 0 && !slices.ContainsFunc(c.branch, func(stmt ast.Stmt) bool {
		return index.Some(index.Own[*ast.BranchStmt](stmt), func(jump *ast.BranchStmt) bool {
			return jump.Label == nil && !index.Contains(stmt, s.Target(jump)) ||
				jump.Label != nil && s.Target(jump) != nil && !index.Contains(s.Target(jump), s.sleep)
		})
	})
}

// comesNext reports whether nothing runs between the sleep and the check.
func (s *site) comesNext(c *check) bool {
	loop, _ := c.loop.(*ast.ForStmt)
	return !s.Reaches(s.sleep, func(m control.Move) bool {
		return m.Select != nil || m.Node != nil && (loop == nil || m.Node != loop.Post && m.Node != loop.Cond)
	}, func(m control.Move) bool { return m.Node != nil && index.Contains(c.node, m.Node) })
}

// cannotRepeat says why the new select cannot do what a check does, or returns "".
func (s *site) cannotRepeat(c *check) string {
	opensPass := c.loop == s.loop && (len(c.branch) == 0 || c.node == s.body.List[0])
	if !s.canCopy(c) && !s.comesNext(c) && !opensPass {
		return fmt.Sprintf("the loop leaves on cancellation at %s in a way that a select here cannot repeat; label the loop, and break out of it", s.Where(c.node))
	}
	if !s.canCopy(c) {
		return ""
	}
	for _, v := range s.readBy(c) {
		if s.isSetOnTheWay(v, c) {
			return fmt.Sprintf("the loop's own branch for cancellation (%s) uses %s, which the pass sets after the sleep; write a select that does without it", s.Where(c.node), v.Name())
		}
	}
	return ""
}

// readBy lists the locals from outside a check's branch that it uses, by name or through a bare return.
func (s *site) readBy(c *check) (read []*types.Var) {
	for _, stmt := range c.branch {
		for n := range index.All[ast.Node](stmt) {
			if id, ok := n.(*ast.Ident); ok {
				if v := s.LocalOf(id); v != nil && v != c.err && !index.DeclaredIn(v, c.node) {
					read = append(read, v)
				}
			} else if bare, ok := n.(*ast.ReturnStmt); ok && len(bare.Results) == 0 {
				read = slices.AppendSeq(read, s.fn.Sig.Results().Variables())
			}
		}
	}
	return read
}

// isSetOnTheWay reports whether v gets a value between the sleep and the check. A loop's own counting does not matter.
func (s *site) isSetOnTheWay(v *types.Var, c *check) bool {
	return slices.ContainsFunc(s.Assignments(v), func(a index.Assignment) bool {
		sets := func(m control.Move) bool { return m.Node != nil && index.Contains(m.Node, a.Node) }
		checks := func(m control.Move) bool { return m.Select == c.test || m.Node == c.test || m.Outside(c.loop) }
		return a.Value != nil && !index.Contains(c.node, a.Node) && s.Reaches(s.sleep, sets, checks) &&
			s.Reaches(a.Node, func(m control.Move) bool { return m.Select == c.test || m.Node == c.test }, s.isSleep)
	})
}
