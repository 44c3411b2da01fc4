package proofs

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// Pauses are the places at which a goroutine's own loop can be left.
type Pauses struct {
	// Waits are sleeps, plain receives and selects, or the loop itself if it is a range.
	Waits []ast.Stmt
	// Skippable says that a pass can get round all of them, so that the loop needs a check at its top as well.
	Skippable bool
	// Answer says whether there are any, and leaving at each is safe.
	Answer index.Answer
}

// PausesOf finds where the loop of a goroutine that has no Driver can stop with nothing half done.
func (a *Analysis) PausesOf(g *Goroutine) Pauses {
	return index.Memo(a.Index, "pauses", g, func() (pauses Pauses) {
		none := index.Refuted(nil, "its loop has no wait between passes at which it can safely stop").
			Advise("choose a place, and select there on a context")
		if loop, ranges := g.Loop.(*ast.RangeStmt); ranges {
			if loop.Tok == token.ASSIGN {
				return Pauses{Answer: none}
			}
			return Pauses{Waits: []ast.Stmt{loop}, Answer: a.canLeaveBetweenPasses(loop)}
		}
		for stmt := range index.Own[ast.Stmt](index.LoopBody(g.Loop)) {
			if a.Statement(stmt) != stmt || a.LoopOf(stmt) != g.Loop || !a.isPause(stmt, g.Loop) {
				continue
			}
			if answer := a.canStopAt(stmt); answer.Holds() {
				pauses.Waits = append(pauses.Waits, stmt)
			} else if none.At == nil {
				none.At, none.Why = stmt, none.Why+": "+answer.Why
			}
		}
		if pauses.Answer = index.Proved(); len(pauses.Waits) == 0 {
			return Pauses{Answer: none}
		}
		if pauses.Skippable = a.canSkipAll(g.Loop, pauses.Waits); pauses.Skippable {
			pauses.Answer = a.canLeaveBetweenPasses(g.Loop)
		}
		return pauses
	})
}

// isPause reports whether a statement is one of a loop's waits between passes. A wait for anything but
// the clock is one only at the start of a pass. A select that polls and then sleeps stands for that sleep.
func (a *Analysis) isPause(stmt, loop ast.Stmt) bool {
	if clause := index.Enclosing[*ast.CommClause](a.Index, stmt); clause != nil && index.Contains(loop, clause) {
		return false
	}
	begins := index.LoopBody(loop).List[0] == stmt
	switch stmt := stmt.(type) {
	case *ast.ExprStmt:
		channel := index.Received(stmt)
		return a.CallTo(stmt.X, "time.Sleep") != nil || channel != nil && (begins || a.IsTimer(channel))
	case *ast.SelectStmt:
		onClock := len(stmt.Body.List) > 0
		for _, each := range stmt.Body.List {
			clause := each.(*ast.CommClause)
			if _, sends := clause.Comm.(*ast.SendStmt); sends {
				return false
			}
			if clause.Comm == nil {
				return begins && index.Some(index.Own[ast.Node](clause), a.waitsOnClockOrChannel)
			}
			onClock = onClock && a.IsTimer(index.Received(clause.Comm))
		}
		return onClock || begins && len(stmt.Body.List) > 0
	}
	return false
}

// canStopAt is the part of the proof of a new way out that concerns one pass: nothing is held or half done at a
// statement. What later passes would have told other goroutines is for GoroutineMayEnd.
func (a *Analysis) canStopAt(stmt ast.Stmt) index.Answer {
	d := a.departureAt(WayOut{At: stmt})
	for clause := range index.Own[*ast.CommClause](stmt) {
		if len(d.lockEffects(clause)) > 0 {
			return index.Refuted(clause, "a mutex can stay locked from one pass to the next")
		}
	}
	return index.InTurn(d.holdsNoLock, func() index.Answer {
		return index.Every(slices.Values(d.steps()), func(s skippedStep) index.Answer {
			for call := range index.Own[*ast.CallExpr](s.node) {
				// A janitor's cleanup is the work of its pass, and answers nothing that an earlier one has begun.
				isChore := library.ChoreIn(a.Text(call.Fun)) != "" ||
					!slices.ContainsFunc(d.steps(), func(other skippedStep) bool {
						return other.node != s.node && d.acts(other.node)
					})
				if s.repeats() && !isChore && d.isRelease(call, s) {
					return d.wouldSkip(call)
				}
			}
			return d.dropsNothing(s).And(d.completesNothing(s))
		})
	})
}

// canSkipAll reports whether one pass of a loop can lead to the next without any of the waits.
func (a *Analysis) canSkipAll(loop ast.Stmt, waits []ast.Stmt) (skips bool) {
	control.Walk(a.Control, loop, false, func(begun bool, m control.Move) (bool, bool) {
		skips = skips || begun && m.Enter == loop
		return begun || m.Enter == loop, !slices.ContainsFunc(waits, func(wait ast.Stmt) bool {
			return m.Node == wait || m.Select == wait
		})
	})
	return skips
}

// canLeaveBetweenPasses answers whether no pass of a loop begins by unlocking what an earlier one has left locked.
func (a *Analysis) canLeaveBetweenPasses(loop ast.Stmt) index.Answer {
	locked := map[*types.Var]bool{}
	// Effects come nearest first, so they are asked for one statement at a time, to have them in order.
	for _, stmt := range index.LoopBody(loop).List {
		var unlocks []effects.Effect
		for e := range a.Effects(stmt) {
			if locked[e.Subject] = locked[e.Subject] || e.Kind == effects.Locks; e.Kind == effects.Unlocks {
				unlocks = append(unlocks, e)
			}
		}
		for _, e := range unlocks {
			if !locked[e.Subject] {
				return index.Refuted(e.Node,
					"its loop has no wait between passes at which it can safely stop: the next pass unlocks a mutex").
					Advise("unlock it in a select's case for cancellation")
			}
		}
	}
	return index.Proved()
}
