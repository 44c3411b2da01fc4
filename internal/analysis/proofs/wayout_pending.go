package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// earlierAnywhere is earlier with, for a function literal, what the functions around it do before they make it.
func (d *departure) earlierAnywhere() []ast.Node {
	nodes := slices.Clone(d.earlier)
	for fn := d.fn; fn.Decl == nil && d.a.FuncOf(fn.Node) != nil; fn = d.a.FuncOf(fn.Node) {
		nodes = append(nodes, slices.DeleteFunc(d.nodesBefore(fn.Node, nil), func(n ast.Node) bool {
			return index.Contains(n, fn.Node)
		})...)
	}
	return nodes
}

// isDeferredEarlier reports whether a defer statement that has surely run by the way out sees to v.
func (d *departure) isDeferredEarlier(v *types.Var) bool {
	defers, sure := d.a.DefersAt(d.at)
	return slices.ContainsFunc(defers, func(stmt *ast.DeferStmt) bool {
		return sure[stmt] && d.a.Mentions(stmt, v) && !library.Logs(d.a.Index, stmt.Call)
	})
}

// dropsNothing answers whether a step neither deals with, nor hands on, a value that the function holds at the way out.
func (d *departure) dropsNothing(s skippedStep) index.Answer {
	for id := range index.All[*ast.Ident](s.node) {
		v := d.a.LocalOf(id)
		if v == nil || d.a.IsTarget(id) || index.DeclaredIn(v, s.node) || !isWork(v.Type()) || !d.carries(v, s.node) {
			continue
		}
		handedOn, worked := d.isHandedOn(id, s.node), d.isWorkedOn(id, s.node)
		if !handedOn && !worked {
			continue
		}
		source := d.sourceOf(v, d.at, nil)
		switch {
		case source == nil && handedOn:
			source = d.starterOf(v)
		case source == nil:
		case s.phase != restOfPass && d.cycle[source] && d.a.Dominates(source, d.at) && !d.accumulates(v):
			continue // each pass replaces it, so the loop drops it too
		}
		switch {
		case source == nil:
		case worked && !d.branchDoes(s.node):
			return index.Refuted(s.node, "the pass still has %s to deal with after the %s, and leaving would drop it",
				v.Name(), d.siteName()).
				Advise("decide what becomes of it on cancellation")
		case handedOn && !d.isDeferredEarlier(v) && !d.isHandedBack(v):
			return index.Refuted(source, "leaving here would abandon what %s gave", d.makerText(source)).
				Advise("stop that in a select's case for cancellation")
		}
	}
	// A bare return hands on the named results.
	if stmt, ok := s.node.(*ast.ReturnStmt); ok && len(stmt.Results) == 0 && d.like == nil {
		for v := range d.fn.Sig.Results().Variables() {
			if source := d.sourceOf(v, d.at, nil); source != nil && !d.cycle[source] && d.carries(v, stmt) &&
				!d.isHandedBack(v) && !d.isDeferredEarlier(v) {
				return index.Refuted(source, "leaving here would abandon what %s gave", d.makerText(source)).
					Advise("stop that in a select's case for cancellation")
			}
		}
	}
	return index.Proved()
}

func isWork(t types.Type) bool {
	name := index.TypeName(t)
	return !index.IsError(t) && !index.IsBool(t) && !index.IsContext(t) && name != "time.Time" && name != "time.Duration"
}

func (d *departure) makerText(source ast.Node) string {
	for call := range index.Own[*ast.CallExpr](source) {
		return d.a.CalleeText(call)
	}
	return d.a.Brief(source)
}

func (d *departure) accumulates(v *types.Var) bool {
	return slices.ContainsFunc(d.a.Assignments(v), func(each index.Assignment) bool { return d.buildsOn(each.Node, v) })
}

// isHandedOn reports whether a step returns or stores id, or makes from it a value that a later step may.
func (d *departure) isHandedOn(id *ast.Ident, step ast.Node) bool {
	switch step := step.(type) {
	case *ast.ReturnStmt:
		return slices.ContainsFunc(step.Results, func(e ast.Expr) bool {
			return index.Contains(e, id) && !index.IsError(d.a.TypeOf(e))
		})
	case *ast.AssignStmt:
		return !d.cycle[step] && slices.ContainsFunc(step.Rhs, func(e ast.Expr) bool { return index.Contains(e, id) }) &&
			(!d.acts(step) || d.kindsOf(step) == effects.Writes) &&
			slices.ContainsFunc(step.Lhs, func(e ast.Expr) bool { return !index.IsBlank(e) && isWork(d.a.TypeOf(e)) })
	}
	return false
}

// isWorkedOn reports whether a step sends id or passes it to a call, and would do so even after the signal has ended.
func (d *departure) isWorkedOn(id *ast.Ident, step ast.Node) bool {
	for parent, child := range d.a.Ancestors(id) {
		switch parent := parent.(type) {
		case *ast.SendStmt:
			return child == parent.Value
		case *ast.CallExpr:
			if child != parent.Fun && d.acts(parent) {
				return !d.signal.isHeededIn(step) && d.runsAfterStop(step)
			}
			// The methods of a client are how work gets done; those of what was received are the work.
			if child == parent.Fun && d.acts(parent) && !d.signal.isHeededIn(step) && d.isReceived(d.a.LocalOf(id)) {
				return true
			}
		}
		if parent == step {
			break
		}
	}
	return false
}

func (d *departure) isReceived(v *types.Var) bool {
	source := d.sourceOf(v, d.at, nil)
	return source != nil && d.kindsOf(source).Has(effects.Receives|effects.Waits)
}

// isTaken reports whether the value of v has been removed from somewhere, so that nothing else has it.
func (d *departure) isTaken(v *types.Var) bool {
	source := d.sourceOf(v, d.at, nil)
	return source != nil && d.takes(source)
}

// takes reports whether n removes what it gives from a channel, a queue or a buffer.
func (d *departure) takes(n ast.Node) bool {
	if d.kindsOf(n).Has(effects.Receives|effects.Waits) || d.isEmptiedAfter(n) {
		return true
	}
	return index.Some(index.Own[*ast.CallExpr](n), func(call *ast.CallExpr) bool {
		if name := d.a.ObjectOf(call.Fun); name != nil && library.IsTakeName(name.Name()) ||
			library.TakesContents(d.a.Callee(call)) {
			return true
		}
		callee := d.a.Called(call)
		return callee != nil && index.Some(index.OwnIn[*ast.AssignStmt](callee), func(assign *ast.AssignStmt) bool {
			return d.isEmptiedAfter(assign)
		})
	})
}

// isEmptiedAfter matches the first of these, and the same with an element that is then deleted or cut off:
//
//	batch := s.pending
//	s.pending = nil
func (d *departure) isEmptiedAfter(n ast.Node) bool {
	assign, ok := n.(*ast.AssignStmt)
	if !ok || d.a.LocalOf(assign.Lhs[0]) == nil {
		return false
	}
	return slices.ContainsFunc(assign.Rhs, func(value ast.Expr) bool {
		return index.Some(index.Own[ast.Expr](value), func(e ast.Expr) bool {
			buffer := d.a.VarOf(e)
			if buffer == nil || d.a.Owner(buffer) == d.a.FuncOf(n) || !isCollection(buffer.Type()) {
				return false
			}
			return index.Some(index.OwnIn[ast.Stmt](d.a.FuncOf(n)), func(stmt ast.Stmt) bool {
				removes := d.removesFrom(stmt, buffer) || index.CallStatement(stmt) != nil &&
					slices.ContainsFunc(d.effectsOf(stmt), func(e effects.Effect) bool {
						write, ok := e.Node.(ast.Stmt)
						return ok && e.Subject == buffer && d.removesFrom(write, buffer)
					})
				return removes && (stmt == n || d.a.CanFollow(n, stmt))
			})
		})
	})
}

func (d *departure) removesFrom(stmt ast.Stmt, buffer *types.Var) bool {
	if call := index.CallStatement(stmt); call != nil {
		return d.a.CallTo(call, "delete", "clear") != nil && d.a.VarOf(call.Args[0]) == buffer
	}
	assign, ok := stmt.(*ast.AssignStmt)
	return ok && d.a.CallTo(assign.Rhs[0], "append") == nil &&
		slices.ContainsFunc(assign.Lhs, func(target ast.Expr) bool { return d.a.VarOf(target) == buffer })
}

func isCollection(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Slice, *types.Map:
		return true
	}
	return false
}

// sourceOf returns the step at which the value that a local has at a node was taken from
// somewhere, or started; or nil if it was only computed, looked up or passed in.
func (d *departure) sourceOf(v *types.Var, at ast.Node, seen []*types.Var) ast.Node {
	if slices.Contains(seen, v) || !isWork(v.Type()) {
		return nil
	}
	reaching, _ := d.a.Reaching(v, at)
	for _, each := range reaching {
		from, step := each.Value, each.Node
		if loop, ranges := each.Node.(*ast.RangeStmt); ranges {
			from, step = loop.X, loop.X
		}
		call, _ := ast.Unparen(from).(*ast.CallExpr)
		if from == nil || call != nil && d.hasFailedAt(call) {
			continue
		}
		for id := range index.Own[*ast.Ident](from) {
			if other := d.a.LocalOf(id); other != nil && (call == nil || d.a.CallTo(call, "append") != nil) {
				if source := d.sourceOf(other, each.Node, append(seen, v)); source != nil {
					return source
				}
			}
		}
		needsClosing := library.IsCancelFunc(v.Type()) || library.StopMethodOf(v.Type()) != nil
		if call != nil && needsClosing || d.acts(from) || d.isEmptiedAfter(step) {
			return step
		}
	}
	return nil
}

// hasFailedAt reports whether a call is known to have failed by the way out.
func (d *departure) hasFailedAt(call *ast.CallExpr) bool {
	err := d.a.ErrorOf(call)
	if err == nil || d.a.FuncOf(call) != d.fn || d.a.ScenarioAt(d.at).Known.Of(err) != index.Yes && !d.isTestOf(err) {
		return false
	}
	reaching, _ := d.a.Reaching(err, d.at)
	return slices.ContainsFunc(reaching, func(each index.Assignment) bool { return ast.Unparen(each.Value) == call }) &&
		(len(reaching) == 1 || d.a.Dominates(call, d.at) && d.a.Unchanged(err, d.a.Visited(call), d.at))
}

// isTestOf reports whether the way out is given by a test that leads to it when err is set.
func (d *departure) isTestOf(err *types.Var) bool {
	test, ok := d.at.(ast.Expr)
	return ok && d.a.Implies(control.Condition{Expr: test, Holds: true}, err, false)
}

// isFailureTest reports whether the way out is given by a test of an error.
func (d *departure) isFailureTest() bool {
	test, ok := d.at.(*ast.BinaryExpr)
	return ok && index.Some(index.Own[ast.Expr](test), func(e ast.Expr) bool { return index.IsError(d.a.TypeOf(e)) })
}

// isFromFailedCall reports whether v has only what a call gave beside the error that takes the way out.
func (d *departure) isFromFailedCall(v *types.Var) bool {
	reaching, _ := d.a.Reaching(v, d.at)
	if len(reaching) != 1 || index.IsError(v.Type()) {
		return false
	}
	call, ok := ast.Unparen(reaching[0].Value).(*ast.CallExpr)
	return ok && d.a.ErrorOf(call) != nil && d.isTestOf(d.a.ErrorOf(call)) && d.hasFailedAt(call)
}

// starterOf returns an earlier step that sets the function's own value v going, as "cmd.Start()" does; or nil.
func (d *departure) starterOf(v *types.Var) ast.Node {
	if isPlain(v.Type()) || index.IsParameter(v) {
		return nil
	}
	for _, n := range d.earlier {
		if !d.cycle[n] && d.a.Mentions(n, v) && !d.a.IsAssigned(n, v) && d.isForEffect(n) &&
			d.kindsOf(n).Has(effects.Spawns|effects.Commands|effects.Unknown) {
			return n
		}
	}
	return nil
}

// isHandedBack reports whether the way out returns v.
func (d *departure) isHandedBack(v *types.Var) bool {
	if d.like != nil {
		return slices.ContainsFunc(d.like.Branch, func(stmt ast.Stmt) bool { return d.reads(stmt, v) })
	}
	results, _ := d.a.FailureResults(d.at)
	return slices.ContainsFunc(results, func(e ast.Expr) bool { return e != nil && d.a.Mentions(e, v) })
}

// isForEffect reports whether a step is there for what it does, and gives no value but an error.
func (d *departure) isForEffect(n ast.Node) bool {
	if _, deferred := n.(*ast.DeferStmt); deferred {
		return false
	}
	return !slices.ContainsFunc(index.AssignedBy(n), func(target ast.Expr) bool {
		return d.a.LocalOf(target) != nil && !index.IsBlank(target) && !index.IsError(d.a.TypeOf(target))
	})
}

// abandonsNoDelivery answers, for a way out that tells nobody, whether the step that is retried hands on no data.
func (d *departure) abandonsNoDelivery() index.Answer {
	for _, s := range d.steps() {
		if !s.repeats() || !d.acts(s.node) || d.signal.isHeededIn(s.node) || !d.decidesExit(s.node) {
			continue
		}
		if d.isNamedAsSave(s.node) || slices.ContainsFunc(d.earlier, d.takesWork) ||
			index.Some(index.Own[*ast.CallExpr](s.node), func(call *ast.CallExpr) bool {
				return d.acts(call) && slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
					return d.a.LocalOf(index.Unaddress(arg)) != nil && isWork(d.a.TypeOf(arg))
				})
			}) {
			return index.Undecided(s.node,
				"%s works after cancellation too, and nobody would learn that it was given up", d.a.Brief(s.node)).
				Advise("decide whether it may be dropped")
		}
	}
	return index.Proved()
}

// takesWork reports whether n, outside the cycle, receives a value and keeps it.
func (d *departure) takesWork(n ast.Node) bool {
	_, assigns := n.(*ast.AssignStmt)
	return !d.cycle[n] && (assigns || index.LoopBody(d.a.Parent(n)) != nil) &&
		d.kindsOf(n).Has(effects.Receives|effects.Waits)
}
