package refactor

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	edit "github.com/fixlife/fixlife/internal/ast"
)

// ReturnStatement returns the statement that leaves the function at a node. If that has an error result, it gives
// the code err, and for the others what the neighbouring error returns do. It does not ask CanLeave.
func (a *Analysis) ReturnStatement(fix *edit.Change, at ast.Node, err string) string {
	fn := a.FuncOf(at)
	others, agreed := a.FailureResults(at)
	if !fn.ReturnsError() || !fix.Require(agreed, "") {
		return "return"
	}
	var declarations string
	var results []string
	for i, e := range others {
		if e == nil {
			declaration, zero := a.zeroAt(fix, at, fn.Sig.Results().At(i).Type())
			declarations, results = declarations+declaration, append(results, zero)
			continue
		}
		// A bare return's results are their declarations, which Copy does not check.
		if v := a.LocalOf(e); v != nil && edit.Lookup(a.FileOf(at), at.Pos(), v.Name()) != v {
			fix.Refuse("the function's error returns also give " + v.Name() +
				", which cannot be named here; choose the results for cancellation")
		}
		results = append(results, fix.Copy(e, at.Pos(), nil))
	}
	return declarations + "return " + strings.Join(append(results, err), ", ")
}

// zeroAt returns a type's zero value. That of a type parameter is a variable: the function's own, or
// one that declaration makes.
func (a *Analysis) zeroAt(fix *edit.Change, at ast.Node, t types.Type) (declaration, zero string) {
	if _, isParameter := types.Unalias(t).(*types.TypeParam); !isParameter {
		return "", fix.Zero(at.Pos(), t)
	}
	for id := range index.Own[*ast.Ident](a.FuncOf(at).Node) {
		v := a.LocalOf(id)
		if v == nil || !types.Identical(v.Type(), t) || v.Kind() != types.LocalVar ||
			edit.Lookup(a.FileOf(at), at.Pos(), v.Name()) != v {
			continue
		}
		if assignments := a.Assignments(v); len(assignments) == 1 && assignments[0].Value == nil {
			if _, declares := assignments[0].Node.(*ast.ValueSpec); declares {
				return "", v.Name()
			}
		}
	}
	zero = fix.Reserve(func(name string) bool { return edit.Lookup(a.FileOf(at), at.Pos(), name) == nil }, "zero", "none")
	return "var " + zero + " " + fix.TypeName(at.Pos(), t) + "\n", zero
}

// A StopCase is the case of a new select in which a context or stop channel has ended.
type StopCase struct {
	// Done is the channel to receive from, and Body what then runs, which may be nothing.
	Done, Body string
	// Plan says what Body does, as in "return nil, ctx.Err()".
	Plan string
}

// LeaveOn returns the case that leaves the function at a statement when the chosen signal ends.
// It refuses the fix unless the choice is usable and CanLeave holds.
func (a *Analysis) LeaveOn(fix *edit.Change, at ast.Stmt, choice contexts.Choice) StopCase {
	if !fix.Require(index.InTurn(
		choice.Answer,
		func() index.Answer { return a.canNameSignal(at, choice) },
		func() index.Answer {
			if a.FuncOf(at).ReturnsError() && choice.IsChannel {
				return index.Refuted(nil, "%s gives no error to return, and nil would look like success", choice.Code).
					Advise("select on it and return an error of your choice")
			}
			return a.CanLeave(proofs.WayOut{At: at, Signal: choice.Signal})
		},
	), "") {
		return StopCase{}
	}
	leave := a.ReturnStatement(fix, at, choice.Code+".Err()")
	return StopCase{Done: choice.Done(), Body: leave, Plan: strings.ReplaceAll(leave, "\n", "; ")}
}

// canNameSignal answers whether a signal that was chosen for a whole loop has the same name and value inside it.
func (a *Analysis) canNameSignal(at ast.Stmt, choice contexts.Choice) index.Answer {
	v, loop := choice.Var, a.RepeatingLoop(at)
	if v == nil || !index.IsLocal(v) {
		return index.Proved()
	}
	reassigned := loop != nil && slices.ContainsFunc(a.Assignments(v), func(each index.Assignment) bool {
		return index.Contains(index.LoopBody(loop), each.Node)
	})
	if reassigned || edit.Lookup(a.FileOf(at), at.Pos(), v.Name()) != v {
		return index.Refuted(nil, "inside the loop, %s is the context of one pass", v.Name()).
			Advise("give that a name of its own, and select on the outer one")
	}
	return index.Proved()
}

// LeaveLike returns the case that does, at a statement, what a loop's own check does. It refuses
// the fix unless CanLeave holds.
func (a *Analysis) LeaveLike(fix *edit.Change, at ast.Stmt, check *proofs.StopCheck) StopCase {
	if !fix.Require(a.CanLeave(proofs.WayOut{At: at, Like: check}), "") {
		return StopCase{}
	}
	signal := fix.Copy(check.Signal, at.Pos(), nil)
	stop := StopCase{Done: a.doneOf(check, signal), Plan: "do what the loop does at " + a.Where(check.Node)}
	switch {
	case a.CanCopyBranch(check, at):
		if stop.Body = a.copyBranch(fix, at, check, signal); !strings.Contains(stop.Body, "\n") {
			stop.Plan = stop.Body + ", as the loop does at " + a.Where(check.Node)
		}
	case !a.CheckComesNext(check, at):
		stop.Body = "continue"
	}
	return stop
}

// WakeFor returns the case that only ends the wait at a statement, so that the
// loop gets to its own check sooner. It refuses the fix unless CanWake holds.
func (a *Analysis) WakeFor(fix *edit.Change, at ast.Stmt, check *proofs.StopCheck) StopCase {
	fix.Require(a.CanWake(proofs.WayOut{At: at, Like: check}), "")
	return StopCase{Done: a.doneOf(check,
		fix.Copy(check.Signal, at.Pos(), nil)), Plan: "go on to the check at " + a.Where(check.Node)}
}

func (a *Analysis) doneOf(check *proofs.StopCheck, signal string) string {
	if index.IsContext(a.TypeOf(check.Signal)) {
		return signal + ".Done()"
	}
	return signal
}

func (a *Analysis) copyBranch(fix *edit.Change, at ast.Stmt, check *proofs.StopCheck, signal string) string {
	rename := map[types.Object]string{}
	if check.Err != nil {
		rename[check.Err] = signal + ".Err()"
	}
	var lines []string
	for _, stmt := range check.Branch {
		for id := range index.All[*ast.Ident](stmt) {
			// Names that the branch declares, and labels, are copied as they are.
			obj := a.ObjectOf(id)
			_, isLabel := obj.(*types.Label)
			if isLabel || obj != nil && slices.ContainsFunc(check.Branch, func(s ast.Stmt) bool {
				return index.DeclaredIn(obj, s)
			}) {
				rename[obj] = id.Name
			}
		}
		if !a.IsSpent(stmt, check, at) {
			lines = append(lines, fix.Copy(stmt, at.Pos(), rename))
		}
	}
	return strings.Join(lines, "\n")
}
