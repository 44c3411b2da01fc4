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

// isNotOwed answers whether a step releases nothing, and signals nobody, that is waiting at the way out.
func (d *departure) isNotOwed(s skippedStep) index.Answer {
	if d.branchDoes(s.node) {
		return index.Proved()
	}
	for call := range index.Own[*ast.CallExpr](s.node) {
		if d.isRelease(call, s) {
			return d.wouldSkip(call)
		}
	}
	for _, e := range d.effectsOf(s.node) {
		if !e.Kind.Has(effects.Sends|effects.Receives|effects.Closes|effects.Signals|effects.Waits) ||
			d.isUnshared(e, s) {
			continue
		}
		switch {
		case e.Kind == effects.Receives && d.awaitsStop(e),
			s.repeats() && d.isInnerWorking(e) && d.signal.isHeededIn(s.node):
		case !s.repeats() && d.isOutOfReach(e) && d.isWhatWasAwaited(s.node):
		case e.Kind.Has(effects.Signals|effects.Waits) || d.isTakenEarlier(e):
			return d.wouldSkip(e.Site())
		case e.Kind == effects.Closes && s.repeats(), !d.canFailWithout(d.unless(s.repeats(), s.node)):
			if d.fn.ReturnsError() || s.phase == restOfPass {
				return d.wouldSkip(e.Site())
			}
			return awaited(e.Site())
		}
	}
	return index.Proved()
}

// isInnerWorking reports whether an effect is another package's own, on nothing that the function can name.
func (d *departure) isInnerWorking(e effects.Effect) bool {
	return d.a.FileOf(e.Node).Pkg != d.a.FileOf(d.at).Pkg && d.isOutOfReach(e)
}

// isOutOfReach reports whether an effect is a callee's, on nothing that the function can name.
func (d *departure) isOutOfReach(e effects.Effect) bool {
	root := e.Path.Root
	return e.Frame != nil && (root == nil || e.Frame.Entered(d.a.Owner(root)) ||
		!index.IsLocal(root) && !root.Exported() && root.Pkg() != d.a.FileOf(d.at).Pkg.Types &&
			e.Kind.Has(effects.Sends|effects.Receives))
}

// unless returns n, or nil if the condition holds.
func (d *departure) unless(condition bool, n ast.Node) ast.Node {
	if condition {
		return nil
	}
	return n
}

func (d *departure) wouldSkip(n ast.Node) index.Answer {
	return index.Refuted(n, "leaving here would skip %s", d.a.Brief(n)).
		Advise("defer that, or do it in a select's case for cancellation")
}

func awaited(at ast.Node) index.Answer {
	return index.Refuted(at, "other code waits for this goroutine, and would hang or take its return for success").
		Advise("tell that code about the cancellation too")
}

// branchDoes reports whether the branch that the way out repeats has a statement just like n.
func (d *departure) branchDoes(n ast.Node) bool {
	return d.like != nil && d.a.CanCopyBranch(d.like, d.at) &&
		slices.ContainsFunc(d.like.Branch, func(stmt ast.Stmt) bool { return d.a.Spelling(stmt) == d.a.Spelling(n) })
}

// isRelease reports whether a call gives back, by its name or its kind, something from before the way out.
func (d *departure) isRelease(call *ast.CallExpr, s skippedStep) bool {
	if results := d.a.Results(call); len(results) > 0 && index.IsBool(results[0]) &&
		s.repeats() && d.decidesExit(s.node) {
		return false // it asks whether the work is over, as in "for !done()"
	}
	if v := d.a.LocalOf(call.Fun); v != nil {
		definition, _ := d.a.Definition(v)
		_, handedOut := definition.Value.(*ast.CallExpr)
		undoes := handedOut && len(call.Args) == 0 && d.a.Info(call).Types[call].IsVoid() || library.IsUndoName(v.Name())
		return undoes && d.carries(v, s.node) && !d.isFromFailedCall(v) && !d.isDeferredEarlier(v)
	}
	if slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		v := d.a.LocalOf(arg)
		sig, isFunc := d.a.TypeOf(arg).Underlying().(*types.Signature)
		return v != nil && isFunc && sig.Params().Len()+sig.Results().Len() == 0 && library.IsUndoName(v.Name()) &&
			d.carries(v, s.node) && !d.isDeferredEarlier(v)
	}) {
		return true
	}
	field := d.a.VarOf(call.Fun)
	named := library.Undoes(d.a.Callee(call)) || field != nil && library.IsUndoName(field.Name())
	if !named || library.Logs(d.a.Index, call) || library.BehaviourOf(d.a.Callee(call)) == library.Unlocks {
		return false
	}
	// Within a later pass, a release may answer what that pass has begun.
	if s.phase == laterPass && (!s.first || !d.acts(s.node)) {
		return false
	}
	return !slices.ContainsFunc(append(slices.Clone(call.Args), d.a.Receiver(call)), func(operand ast.Expr) bool {
		return operand != nil && !index.IsError(d.a.TypeOf(operand)) && !index.IsContext(d.a.TypeOf(operand)) &&
			d.isFresh(d.a.PathOf(operand).Root, s.node)
	})
}

// isUnshared reports whether an effect is on something that is made after the way out, by the step or before it.
func (d *departure) isUnshared(e effects.Effect, s skippedStep) bool {
	root := e.Path.Root
	owner := d.a.Owner(root)
	switch {
	case root == nil:
		return e.Frame != nil && e.Kind == effects.Receives
	case owner == nil:
		return false
	case owner == d.fn:
		return d.isFresh(root, s.node) ||
			e.Kind == effects.Signals && d.isDeferredEarlier(root) && library.IsCancelFunc(root.Type())
	}
	return e.Frame.Entered(owner) && d.isMadeLocally(root)
}

// isMadeLocally reports whether every value of a callee's local is made in that callee.
func (d *departure) isMadeLocally(v *types.Var) bool {
	return !index.IsParameter(v) && !slices.ContainsFunc(d.a.Assignments(v), func(each index.Assignment) bool {
		_, declares := each.Node.(*ast.ValueSpec)
		_, addresses := each.Node.(*ast.UnaryExpr)
		return !addresses && (!declares || each.Value != nil) && !d.makes(each)
	})
}

// isTakenEarlier reports whether a send or receive answers the opposite one before the way out, as on a semaphore.
func (d *departure) isTakenEarlier(e effects.Effect) bool {
	opposite := map[effects.Kind]effects.Kind{effects.Sends: effects.Receives, effects.Receives: effects.Sends}[e.Kind]
	return e.Path.Root != nil && slices.ContainsFunc(d.earlierAnywhere(), func(n ast.Node) bool {
		return !d.cycle[n] && d.a.Mentions(n, e.Path.Root) &&
			slices.ContainsFunc(d.effectsOf(n), func(other effects.Effect) bool {
				return other.Kind == opposite && other.Subject == e.Subject
			})
	})
}

// canSkip is the allow-list for a step that has passed the other tests.
func (d *departure) canSkip(s skippedStep) index.Answer {
	n := s.node
	switch {
	case !d.acts(n), d.branchDoes(n), d.releasesFresh(n):
		return index.Proved()
	case s.phase == restOfPass && d.siteName() == "send" && d.kindsOf(n).Has(effects.Unknown|effects.Commands):
		return d.wouldSkip(n) // it may follow up on the send
	case s.phase == restOfPass:
		return index.Proved() // nothing came before it in the pass, or it would complete that
	case s.phase == laterPass && d.like != nil && d.like.Loop == d.loop:
		// The loop does this once more after cancellation, and may be meant to.
		if !d.signal.isHeededIn(n) {
			return d.wouldSkip(n)
		}
		return index.Proved()
	case s.phase == laterPass:
		return index.Proved()
	case s.phase == givingUp, s.first && !d.canSucceedFrom(n) && !d.isFallibleStep(n), d.takesAttemptError(n):
		return index.Refuted(n, "leaving here would skip %s, which the function does when it gives up", d.a.Brief(n)).
			Advise("do that in a select's case for cancellation too")
	case !d.runsAfterStop(n), d.signal.isHeededIn(n), d.canFailWithout(n), d.isWhatWasAwaited(n):
		return index.Proved()
	case d.usesOutcome(n) && (!d.isSilent() || d.kindsOf(n) == effects.Writes), !d.isSilent() && d.raisesFlag(n):
		return index.Proved()
	}
	return index.Undecided(n, "leaving here would skip %s, which other code may count on", d.a.Brief(n)).
		Advise("decide whether it must still run on cancellation")
}

// releasesFresh reports whether n is a call on a value that was made after the way out.
func (d *departure) releasesFresh(n ast.Node) bool {
	stmt, _ := n.(ast.Stmt)
	call := index.CallStatement(stmt)
	switch stmt := stmt.(type) {
	case *ast.DeferStmt:
		call = stmt.Call
	case *ast.AssignStmt:
		if index.IsBlank(stmt.Lhs[0]) {
			call, _ = stmt.Rhs[0].(*ast.CallExpr)
		}
	}
	return call != nil && (d.isFresh(d.a.LocalOf(call.Fun), n) ||
		library.Undoes(d.a.Callee(call)) && d.isFresh(d.a.ReceiverPath(call).Root, n))
}

// takesAttemptError reports whether n hands on an error of the cycle that may be set, as to record the outcome.
func (d *departure) takesAttemptError(n ast.Node) bool {
	return index.Some(index.Own[*ast.Ident](n), func(id *ast.Ident) bool {
		v := d.a.LocalOf(id)
		if v == nil || !index.IsError(v.Type()) || d.a.IsTarget(id) || d.a.IsNilAt(id, n) == index.Yes {
			return false
		}
		reaching, _ := d.a.Reaching(v, n)
		return slices.ContainsFunc(reaching, func(each index.Assignment) bool { return d.cycle[each.Node] })
	})
}

// isFallibleStep reports whether n makes a call whose failure the function at once returns.
func (d *departure) isFallibleStep(n ast.Node) bool {
	return d.fn.ReturnsError() && index.Some(index.Own[*ast.CallExpr](n), func(call *ast.CallExpr) bool {
		if _, returned := d.a.Parent(call).(*ast.ReturnStmt); returned {
			return slices.ContainsFunc(d.a.Results(call), index.IsError)
		}
		branch := d.a.FailureBranch(call)
		return branch != nil && len(branch.List) > 0 && !d.canSucceedFrom(branch.List[0])
	})
}

// isWhatWasAwaited matches a step that may fail anyway, on the very thing that the cycle polls:
//
//	for db.Ping() != nil { … }
//	return migrate(db)
func (d *departure) isWhatWasAwaited(n ast.Node) bool {
	return !d.isSilent() && d.isFallibleStep(n) && !d.isNamedAsSave(n) &&
		slices.ContainsFunc(d.steps(), func(s skippedStep) bool {
			return s.repeats() && d.decidesExit(s.node) && d.shareOperand(s.node, n)
		})
}

func (d *departure) isNamedAsSave(n ast.Node) bool {
	return index.Some(index.Own[*ast.CallExpr](n), func(call *ast.CallExpr) bool {
		return d.a.ObjectOf(call.Fun) != nil && library.IsSaveName(d.a.ObjectOf(call.Fun).Name())
	})
}

// raisesFlag matches "c.connected = true".
func (d *departure) raisesFlag(n ast.Node) bool {
	assign, ok := n.(*ast.AssignStmt)
	return ok && len(assign.Rhs) == 1 && index.IsBool(d.a.TypeOf(assign.Rhs[0])) &&
		d.a.IsSet(assign.Rhs[0], control.Scenario{}) == index.Yes
}
