package resources

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A receiver walks the function that makes a channel, and keeps count of the sends that are due.
type receiver struct {
	*counter

	found *Abandonment
	room  int
	// own are the function's own receives, and starts its statements that set senders going.
	own, starts []ast.Node
}

// endless is the number of sends that are due from a goroutine which sends in a loop.
const endless = 1 << 10

type balance struct {
	due     int
	started bool
	via     *ast.CommClause
}

func (r *receiver) ways() (ways []Departure) {
	home := r.FuncOf(r.maker)
	var elsewhere *ast.CommClause
	for _, receive := range r.found.Receives {
		switch rival := r.GivesWayTo(receive); {
		case receive.Frame == nil && r.FuncOf(receive.Node) == home:
			r.own = append(r.own, receive.Node)
		case rival == nil,
			r.room > 0 && r.found.Seen.Holds() && len(r.found.Tally.PerPass) == 0 && r.Repeats(receive.Node):
			return nil // other code may take all that is sent
		default:
			elsewhere = rival
		}
	}
	if len(r.own) == 0 && elsewhere != nil {
		return []Departure{{Case: elsewhere}}
	} else if !r.found.Seen.Holds() {
		return nil
	}
	for n, t := range r.nodes {
		if t.sends() && r.FuncOf(n) == home {
			r.starts = append(r.starts, n)
		}
	}
	control.SimulateWith(r.Control, r.maker, r.ScenarioAt(r.maker), balance{}, func(now balance, m control.Move, _ control.Scenario) (balance, bool) {
		if now.started && r.contradictsStart(m.Taken) || r.failedToStart(m) {
			return now, false
		}
		now = r.apply(now, m)
		if m.Return() == nil && !m.Runs(r.maker) {
			return now, true
		}
		if way := (Departure{m.Return(), now.via}); now.due > r.room && !slices.Contains(ways, way) {
			ways = append(ways, way)
		}
		return now, false
	})
	return ways
}

func (r *receiver) apply(now balance, m control.Move) balance {
	take := func() {
		if now.via = nil; now.due != endless {
			now.due = max(now.due-1, 0)
		}
	}
	if t := r.nodes[m.Node]; t.streams || len(t.PerPass) > 0 {
		now.due, now.started = endless, true
	} else if t.sends() && now.due != endless {
		// Past this, more make no difference to whether some are left.
		now.due, now.started = min(now.due+max(t.Fixed, 1), r.room+r.found.Tally.Fixed+3), true
	}
	switch {
	case m.Enter != nil && slices.Contains(r.own, ast.Node(m.Enter)):
		take()
	case r.endsReceiving(m, now):
		now.due, now.via = 0, nil
	case m.Node != nil:
		clause, _ := r.Parent(m.Node).(*ast.CommClause)
		if clause != nil && clause.Comm == m.Node && r.isRival(clause) {
			now.via = clause
		}
		for receive := range index.Own[*ast.UnaryExpr](m.Node) {
			if slices.Contains(r.own, ast.Node(receive)) {
				take()
			} else if receive.Op == token.ARROW && now.due > 0 {
				switch one, all := r.tellsOfSenders(receive.X); {
				case all:
					now.due, now.via = 0, nil
				case one:
					take()
				}
			}
		}
	}
	return now
}

func (r *receiver) isRival(clause *ast.CommClause) bool {
	return slices.ContainsFunc(r.found.Receives, func(e End) bool { return slices.Contains(r.Rivals(e.Case), clause) })
}

func (r *receiver) receivesIn(loop ast.Node) bool {
	return slices.ContainsFunc(r.own, func(n ast.Node) bool { return index.Contains(loop, n) })
}

// endsReceiving reports whether a move shows, by the function's own reckoning, that all has been received.
// Whether it counts right is not asked.
func (r *receiver) endsReceiving(m control.Move, now balance) bool {
	var loop ast.Stmt
	if m.Exhausted != nil {
		loop = m.Exhausted
	} else if m.Taken.Expr == nil {
		return false
	} else if outer, ok := r.Parent(m.Taken.Expr).(*ast.ForStmt); ok && !m.Taken.Holds {
		loop = outer
	}
	if loop != nil && r.receivesIn(loop) {
		_, counted := r.CountOf(loop)
		starts := slices.ContainsFunc(r.starts, func(n ast.Node) bool { return index.Contains(loop, n) })
		return !counted || !starts && (now.via == nil || !r.isImpatient(now.via))
	}
	return m.Taken.Expr != nil && (r.countsUp(m.Taken) || slices.ContainsFunc(m.Taken.Parts(), r.saysOver))
}

// countsUp matches the test of "if received == len(jobs) { return }" in a loop that receives.
func (r *receiver) countsUp(c control.Condition) bool {
	branch, _ := r.Parent(c.Expr).(*ast.IfStmt)
	if branch == nil || r.LoopOf(branch) == nil || !r.receivesIn(r.LoopOf(branch)) {
		return false
	}
	reached := slices.ContainsFunc(c.Parts(), func(part control.Condition) bool {
		x, y, equal := part.Comparison()
		return x != nil && equal && r.Constant(y) == nil
	})
	if !reached && (!c.Holds || !r.Leaves(branch.Body.List)) {
		return false
	}
	return index.Some(index.Own[*ast.BinaryExpr](c.Expr), func(test *ast.BinaryExpr) bool {
		number, ok := r.TypeOf(test.X).Underlying().(*types.Basic)
		changes := index.Some(index.Own[*ast.Ident](test), func(id *ast.Ident) bool {
			v := r.LocalOf(id)
			return v != nil && !index.DeclaredIn(v, index.LoopBody(r.LoopOf(branch))) && !r.IsFixed(v)
		})
		return ok && number.Info()&types.IsInteger != 0 && test.Op.Precedence() == token.EQL.Precedence() &&
			(changes || r.CallTo(test.X, "len") != nil)
	})
}

// saysOver reports whether a test shows that the channel is closed or was never made, or that a stream has sent its last.
func (r *receiver) saysOver(c control.Condition) bool {
	receivedAs := func(e ast.Expr, result int) bool {
		v := r.PathOf(e).Root
		return v != nil && index.IsLocal(v) && slices.ContainsFunc(r.Assignments(v), func(each index.Assignment) bool {
			return each.Result == result &&
				(slices.Contains(r.own, each.Node) || slices.Contains(r.own, ast.Node(ast.Unparen(each.Value))))
		})
	}
	x, isNil := r.NilTest(c)
	switch closed := len(r.found.Closes) > 0; {
	case x == nil && receivedAs(c.Expr, 1):
		return !c.Holds
	case x != nil && isNil && isChannel(r.TypeOf(x)):
		return true
	case x != nil && isNil && closed && r.LocalOf(x) != nil:
		return receivedAs(x, 0)
	case !r.found.Tally.streams || len(r.starts) > 1 || r.loopOf(r.starts[0]) != nil:
		return false
	case !closed:
		// With no close, the end is in what is sent.
		return index.Some(index.Own[*ast.Ident](c.Expr), func(id *ast.Ident) bool { return receivedAs(id, 0) })
	}
	return x != nil && !isNil && index.IsError(r.TypeOf(x)) && receivedAs(x, 0)
}

// failedToStart reports whether a move lies in the branch for the failure of the one call that sets a sender going.
func (r *receiver) failedToStart(m control.Move) bool {
	return m.Node != nil && len(r.starts) == 1 && r.loopOf(r.starts[0]) == nil &&
		index.Some(index.Own[*ast.CallExpr](r.starts[0]), func(call *ast.CallExpr) bool {
			branch := r.FailureBranch(call)
			return branch != nil && index.Contains(branch, m.Node)
		})
}

// contradictsStart reports whether a test comes out otherwise than it did on the way to every sender's start.
func (r *receiver) contradictsStart(taken control.Condition) bool {
	return taken.Expr != nil && slices.ContainsFunc(taken.Parts(), func(c control.Condition) bool {
		if x, _ := r.NilTest(c); x != nil && index.IsError(r.TypeOf(x)) || r.LoopOf(c.Expr) != r.LoopOf(r.maker) {
			return false
		}
		return !slices.ContainsFunc(r.starts, func(start ast.Node) bool {
			return !slices.ContainsFunc(r.Guards(start), func(guard control.Condition) bool {
				return guard.Expr != c.Expr && guard.Holds != c.Holds && r.Spelling(guard.Expr) == r.Spelling(c.Expr)
			})
		})
	})
}

// tellsOfSenders says whether a receive from another channel shows that one sender is done, or that all are.
func (r *receiver) tellsOfSenders(other ast.Expr) (one, all bool) {
	maker := r.MakesChannel(r.Resolve(other))
	if maker == nil || maker == r.maker {
		return false, false
	}
	channel := r.LocalChannel(maker)
	alone := len(r.starts) == 1 && r.loopOf(r.starts[0]) == nil
	one, all = true, true
	for _, end := range slices.Concat(channel.Sends, channel.Closes) {
		last, joined := r.comesLast(end), r.followsJoin(end.Node)
		one, all = one && (last || joined), all && (joined || last && alone)
	}
	told := len(channel.Sends)+len(channel.Closes) > 0
	return one && told, all && told
}

// comesLast reports whether an end of another channel belongs to a sender, which sends no more in that pass or at all.
func (r *receiver) comesLast(end End) bool {
	n := end.Node
	if fn := r.FuncOf(n); fn.Decl == nil && r.HowRun(fn.Node.(ast.Expr)) == control.Deferred {
		n = fn.Node
	}
	for frame := end.Frame; ; n, frame = frame.Call, frame.Outer {
		steps := slices.DeleteFunc(slices.Clone(r.steps), func(step ast.Node) bool {
			return r.FuncOf(step) != r.FuncOf(n)
		})
		if len(steps) > 0 {
			return index.Enclosing[*ast.DeferStmt](r.Index, n) != nil || !r.Reaches(n,
				func(m control.Move) bool { return slices.Contains(steps, m.Node) },
				func(m control.Move) bool { return m.Enter != nil && m.Enter == r.LoopOf(n) })
		}
		if frame == nil {
			return false
		}
	}
}

func (r *receiver) followsJoin(n ast.Node) bool {
	deferred := index.Enclosing[*ast.DeferStmt](r.Index, n) != nil
	return index.Some(index.OwnIn[*ast.CallExpr](r.FuncOf(n)), func(call *ast.CallExpr) bool {
		return r.MethodCall(call, "Wait") != nil && (deferred || index.Contains(n, call) || r.Dominates(call, n))
	})
}
