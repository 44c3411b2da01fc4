package proofs

import (
	"go/ast"
	"go/types"
	"iter"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// An answer may be given with no count if some state of a working counter would give that answer, whatever
// else the predicate looks at. The states are a low or a high count, with each setting of the counter's own flags.

type counterState struct {
	low bool
	// signs has a bit for each of Reading.signs.
	signs int
}

// answers is a set of index.Truth, in which Unknown is an answer that depends on more than the counter.
type answers uint8

func only(t index.Truth) answers { return 1 << t }

// states yields each state with the count as given, and the same state with the count the other way.
func (r *Reading) states(low bool) iter.Seq2[counterState, counterState] {
	const maxSigns = 4
	return func(yield func(counterState, counterState) bool) {
		for signs := range 1 << min(len(r.signs), maxSigns) {
			if !yield(counterState{low, signs}, counterState{!low, signs}) {
				return
			}
		}
	}
}

func (r *Reading) scenario(state counterState, entered []*index.Func) control.Scenario {
	return control.Scenario{Decide: func(e ast.Expr, _ control.Scenario) index.Truth {
		call, _ := e.(*ast.CallExpr)
		sign := r.a.ObjectOf(e)
		if r.trusted[call] {
			sign = r.a.calleeObject(call)
		}
		if whenLow, compares := r.whenLow[e]; compares {
			return index.TruthOf(whenLow == state.low)
		}
		switch i := slices.Index(r.signs, sign); {
		case i >= 0:
			return index.TruthOf(state.signs&(1<<i) != 0)
		case r.holders[e]:
			return index.Yes
		case r.trusted[call] && slices.ContainsFunc(r.a.Results(call), index.IsError):
			return index.No
		case r.helpers[call] && r.a.Called(call) != nil && !slices.Contains(entered, r.a.Called(call)):
			switch given, _ := r.answersOf(r.a.Called(call), nil, state, entered); given {
			case only(index.Yes):
				return index.Yes
			case only(index.No):
				return index.No
			}
		}
		return index.Unknown
	}}
}

// answersOf returns what fn can answer in a state, but for its returns in the ignored statements,
// and a return for each answer.
func (r *Reading) answersOf(
	fn *index.Func, ignored []ast.Stmt, state counterState, entered []*index.Func,
) (given answers, at [3]ast.Node) {
	result, s := fn.Sig.Results().At(0), r.scenario(state, append(slices.Clone(entered), fn))
	if slices.ContainsFunc(r.a.Assignments(result), func(each index.Assignment) bool {
		return r.a.FuncOf(each.Node) != fn
	}) {
		return only(index.Unknown), [3]ast.Node{fn.Type}
	}
	s.Known = s.Known.With(result, index.No)
	control.Simulate(r.a.Control, fn.Body, s, func(m control.Move, s control.Scenario) bool {
		stmt := m.Return()
		if stmt != nil && !slices.ContainsFunc(ignored, func(kept ast.Stmt) bool { return index.Contains(kept, stmt) }) {
			answer := index.Unknown
			if value := r.a.ReturnedAt(fn, stmt, 0); value != nil {
				answer = r.a.IsSet(value, s)
			}
			given, at[answer] = given|only(answer), stmt
		}
		return true
	})
	return given, at
}

// Permissive returns the answer that a low count leads to, and whether the predicate shows one.
// kept are the statements at its start that run before it turns to the counter.
func (r *Reading) Permissive(kept []ast.Stmt) (bool, index.Answer) {
	var suggested answers
	for low, high := range r.states(true) {
		forLow, _ := r.answersOf(r.fn, kept, low, nil)
		forHigh, _ := r.answersOf(r.fn, kept, high, nil)
		for _, answer := range []index.Truth{index.Yes, index.No} {
			if forLow&^forHigh&only(answer) != 0 || forHigh&^forLow&only(answer.Not()) != 0 {
				suggested |= only(answer)
			}
		}
	}
	if r.unclear != nil || suggested != only(index.Yes) && suggested != only(index.No) {
		return false, index.Undecided(r.fn.Node, "the predicate does not show which answer lets work through")
	}
	return suggested == only(index.Yes), index.Proved()
}

// CanAnswerEarly answers whether the predicate may skip all but its first statements, the kept ones, and give an
// answer that stands for a low count, or for a high one.
func (r *Reading) CanAnswerEarly(kept []ast.Stmt, low, answer bool) index.Answer {
	var other ast.Node
	want := index.TruthOf(answer)
	for state, opposite := range r.states(low) {
		given, at := r.answersOf(r.fn, kept, state, nil)
		switch otherwise, _ := r.answersOf(r.fn, kept, opposite, nil); {
		case given == only(want) && otherwise != given:
			return r.canSkip(r.fn.Body, kept)
		case given == only(want.Not()) && other != nil:
		case at[index.Unknown] != nil:
			other = at[index.Unknown]
		case at[want.Not()] != nil:
			other = at[want.Not()]
		}
	}
	return index.Refuted(other, "the predicate has another rule, which answering without the count would skip")
}

// CanAssume returns the value that one of the Tests has for a low count, or for a high one,
// and answers whether that value may take the test's place.
func (r *Reading) CanAssume(test ast.Expr, low bool) (bool, index.Answer) {
	for state, opposite := range r.states(low) {
		value := r.a.IsSet(test, r.scenario(state, nil))
		if value != index.Unknown && value != r.a.IsSet(test, r.scenario(opposite, nil)) {
			return value == index.Yes, r.canSkip(test, nil)
		}
	}
	return false, index.Refuted(test,
		"%s has another rule, which answering without the count would skip", r.a.Brief(test))
}

// canSkip answers whether nothing can tell that code has not run, the kept statements and the counter's own calls aside.
func (r *Reading) canSkip(code ast.Node, kept []ast.Stmt) index.Answer {
	locks := map[index.Path][]effects.Effect{}
	var order []index.Path
	for e := range r.a.EffectsWithin(code, func(call *ast.CallExpr, _ *index.Func) bool { return !r.reads[call] }) {
		call, _ := e.Node.(*ast.CallExpr)
		switch {
		case r.reads[call], slices.ContainsFunc(kept, func(stmt ast.Stmt) bool { return index.Contains(stmt, e.Site()) }):
		case e.Kind.Has(effects.Reads | effects.Logs | effects.Queries):
		case e.Kind == effects.Assigns && e.Path.Root != nil && index.DeclaredIn(e.Path.Root, r.fn.Node):
		case e.Kind == effects.Unknown && r.onlyGetsAValue(e.Site()):
		case e.Kind.Has(effects.Locks | effects.Unlocks):
			locks[e.Path], order = append(locks[e.Path], e), append(order, e.Path)
		default:
			return r.skipped(e)
		}
	}
	for _, lock := range order {
		if !slices.ContainsFunc(locks[lock], func(e effects.Effect) bool { return e.Kind != locks[lock][0].Kind }) {
			return r.skipped(locks[lock][0])
		}
	}
	return index.Proved()
}

func (r *Reading) skipped(e effects.Effect) index.Answer {
	objection := r.a.Objection(e)
	objection.Why += ", and answering without the count would skip that"
	return objection
}

// onlyGetsAValue reports whether a call is there for its result, as a limit is: it stands in
// a comparison of the count, or is given nothing but a context and gives a number or a flag.
func (r *Reading) onlyGetsAValue(site ast.Node) bool {
	call, ok := site.(*ast.CallExpr)
	if !ok || r.helpers[call] {
		return false
	}
	_, dropped := r.a.Parent(call).(*ast.ExprStmt)
	_, plain := r.a.TypeOf(call).Underlying().(*types.Basic)
	return slices.ContainsFunc(r.Tests, func(test ast.Expr) bool { return index.Contains(test, call) }) ||
		plain && !dropped && r.a.HowRun(call) == control.AtOnce && !index.IsBlank(r.a.AssignedTo(call, 0)) &&
			!slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return !index.IsContext(r.a.TypeOf(arg)) })
}
