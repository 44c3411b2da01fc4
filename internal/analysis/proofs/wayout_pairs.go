package proofs

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// completesNothing answers whether a step is not the second of two that belong together.
func (d *departure) completesNothing(s skippedStep) index.Answer {
	if !d.acts(s.node) || d.branchDoes(s.node) || d.releasesFresh(s.node) {
		return index.Proved()
	}
	candidates := d.earlier
	if s.phase == restOfPass {
		candidates = slices.Concat(d.earlierInPass(), candidates)
	}
	if d.runsAfterStop(s.node) && d.canFinish() {
		candidates = slices.Concat(candidates, d.earlierAnywhere())
	}
	for _, first := range candidates {
		if !d.arePaired(first, s) {
			continue
		}
		if _, assigns := s.node.(*ast.AssignStmt); d.kindsOf(s.node) == effects.Writes &&
			(assigns || s.phase != restOfPass) {
			return d.wouldSkip(s.node)
		}
		return index.Refuted(nil, "the %s separates two steps (%s and %s), and leaving would do only the first",
			d.siteName(), d.a.Where(first), d.a.Where(s.node)).
			Advise("decide whether the second must still run")
	}
	return index.Proved()
}

// earlierInPass lists the nodes that the current pass may have run.
func (d *departure) earlierInPass() (nodes []ast.Node) {
	control.WalkBack(d.a.Control, d.at, struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
		jump, _ := m.Node.(*ast.BranchStmt)
		if m.Node != nil && !d.cycle[m.Node] || d.loop == nil && jump != nil && jump.Tok == token.GOTO {
			return none, false
		}
		if n := d.nodeOf(m); n != nil {
			nodes = append(nodes, n)
		}
		return none, m.Enter == nil || m.Enter != d.loop
	})
	return nodes
}

func (d *departure) arePaired(first ast.Node, s skippedStep) bool {
	_, deferred := first.(*ast.DeferStmt)
	_, counts := s.node.(*ast.IncDecStmt)
	switch {
	case deferred, first == s.node, d.isAskedAgain(s.node):
		return false
	case s.phase == restOfPass && slices.Contains(d.earlierInPass(), first):
		return d.acts(first) && (!counts || d.writeSame(first, s.node))
	case d.like != nil && !index.Contains(d.like.Loop, first):
		return false // the loop's own check leaves with that begun too
	case s.repeats():
		// The step that is retried may be the one that undoes the first.
		return !d.cycle[first] && d.decidesExit(s.node) && (!d.signal.isHeededIn(s.node) || d.isNamedAsSave(s.node)) &&
			d.areRelated(first, s.node) && d.kindsOf(first).Has(effects.Unknown|effects.Commands)
	case d.cycle[first]:
		return d.writeSame(first, s.node) && !d.usesOutcome(s.node)
	case s.phase == afterwards && (!d.runsAfterStop(s.node) || d.signal.isHeededIn(s.node) && !d.isForEffect(s.node)) &&
		d.canFailWithout(s.node):
		return d.writeSame(first, s.node) // giving up skips it too, and after cancellation it gets nothing done
	}
	return d.writeSame(first, s.node) || d.kindsOf(s.node).Has(effects.Unknown|effects.Commands) &&
		d.areRelated(first, s.node) && d.kindsOf(first).Has(effects.Unknown|effects.Commands)
}

// isAskedAgain reports whether n repeats, for its results, a call that was made before the loop.
func (d *departure) isAskedAgain(n ast.Node) bool {
	assign, ok := n.(*ast.AssignStmt)
	return ok && !d.isForEffect(n) && slices.ContainsFunc(d.earlier, func(earlier ast.Node) bool {
		first, ok := earlier.(*ast.AssignStmt)
		return ok && !d.cycle[earlier] && d.a.Spelling(first.Rhs[0]) == d.a.Spelling(assign.Rhs[0])
	})
}

// writeSame reports whether two steps write one field or variable.
func (d *departure) writeSame(first, second ast.Node) bool {
	return slices.ContainsFunc(d.effectsOf(second), func(e effects.Effect) bool {
		if e.Kind != effects.Writes || e.Subject == nil || e.Frame.Entered(d.a.Owner(e.Path.Root)) {
			return false
		}
		near := e.Path.Root != nil && d.a.Mentions(first, e.Path.Root) || d.areRelated(first, second)
		return near && slices.ContainsFunc(d.effectsOf(first), func(other effects.Effect) bool {
			return other.Kind == effects.Writes && other.Subject == e.Subject
		})
	})
}

// areRelated reports whether first is made for its effect, on something that second acts on too.
func (d *departure) areRelated(first, second ast.Node) bool {
	if d.a.Spelling(first) == d.a.Spelling(second) && d.cycle[second] {
		return false
	}
	for a := range index.Own[*ast.CallExpr](first) {
		for b := range index.Own[*ast.CallExpr](second) {
			if library.Logs(d.a.Index, a) || library.Logs(d.a.Index, b) {
				continue
			}
			// Steps such as "old := setLevel(debug)" and "setLevel(old)", or "pause()" and "resume(ctx)".
			if d.a.ObjectOf(a.Fun) != nil && d.a.ObjectOf(a.Fun) == d.a.ObjectOf(b.Fun) &&
				!d.cycle[second] && d.isForEffect(second) ||
				d.isForEffect(first) && d.isForEffect(second) && len(d.operandsOf(a))+len(d.operandsOf(b)) == 0 {
				return true
			}
		}
	}
	return d.isForEffect(first) && d.shareOperand(first, second)
}

// shareOperand reports whether two steps make calls on, or with, one thing.
func (d *departure) shareOperand(first, second ast.Node) bool {
	for a := range index.Own[*ast.CallExpr](first) {
		for b := range index.Own[*ast.CallExpr](second) {
			for _, p := range d.operandsOf(a) {
				if slices.ContainsFunc(d.operandsOf(b), func(q index.Path) bool { return p.Covers(q) || q.Covers(p) }) {
					return true
				}
			}
		}
	}
	return false
}

// operandsOf lists the receiver and arguments of a call, but for contexts, errors and the like.
func (d *departure) operandsOf(call *ast.CallExpr) (operands []index.Path) {
	if library.Logs(d.a.Index, call) {
		return nil
	}
	holder := d.a.Receiver(call)
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok && d.a.Selection(selector) != nil {
		holder = selector.X
	}
	for _, e := range append(slices.Clone(call.Args), holder) {
		if p := d.a.Unalias(d.a.PathOf(e)); p.Root != nil && isWork(d.a.TypeOf(e)) {
			operands = append(operands, p)
		}
	}
	return operands
}

// hasBegunNothing answers whether a failure here is nothing new to callers: the function
// has changed nothing so far, or it can already fail after each change that it has made.
func (d *departure) hasBegunNothing() index.Answer {
	if d.isSilent() || !d.canFinish() || d.canFailWithout(nil) {
		return index.Proved()
	}
	for _, n := range d.earlier {
		if _, deferred := n.(*ast.DeferStmt); deferred || d.cycle[n] || !d.isForEffect(n) {
			continue
		}
		if d.isFailureTest() && index.Some(index.Own[*ast.CallExpr](n), d.hasFailedAt) {
			continue
		}
		begins := d.kindsOf(n).Has(effects.Unknown | effects.Commands | effects.Counts | effects.Sends | effects.Spawns)
		if !begins || d.kindsOf(n) == effects.Spawns && d.signal.isHeededIn(n) {
			continue
		}
		succeeded := control.Scenario{Decide: func(e ast.Expr, _ control.Scenario) index.Truth {
			if index.Contains(n, e) && index.IsError(d.a.TypeOf(e)) && d.a.LocalOf(e) == nil {
				return index.No
			}
			return index.Unknown
		}}
		for _, target := range index.AssignedBy(n) {
			succeeded.Known = succeeded.Known.With(d.a.LocalOf(target), index.No)
		}
		if !d.canFailFrom(n, succeeded, nil) {
			return index.Undecided(n,
				"the function never fails once it has run %s, so its callers may not clean up after that", d.a.Brief(n)).
				Advise("undo it in a select's case for cancellation")
		}
	}
	return index.Proved()
}
