package control

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// Known says of a few locals whether they are set, which means true or not nil. It can be compared.
type Known struct {
	vars [8]*types.Var
	set  [8]index.Truth
}

// Of returns what is known of v, which may be nil.
func (k Known) Of(v *types.Var) index.Truth {
	if i := slices.Index(k.vars[:], v); i >= 0 {
		return k.set[i]
	}
	return index.Unknown
}

// With returns k with what is now known of v, which may be nil. When k is full, a new variable stays unknown.
func (k Known) With(v *types.Var, set index.Truth) Known {
	i := slices.Index(k.vars[:], v)
	if i < 0 && set != index.Unknown {
		i = slices.Index(k.vars[:], nil)
	}
	if v == nil || i < 0 {
		return k
	}
	if k.vars[i], k.set[i] = v, set; set == index.Unknown {
		k.vars[i] = nil
	}
	return k
}

func (k Known) isFull() bool { return !slices.Contains(k.vars[:], nil) }

// common returns what both know.
func (k Known) common(other Known) Known {
	for i, v := range k.vars {
		if v != nil && other.Of(v) != k.set[i] {
			k = k.With(v, index.Unknown)
		}
	}
	return k
}

// inScopeAt forgets the locals whose scope a path has left for good, which would only multiply the states.
// Within a cycle they still say how the pass went.
func (k Known) inScopeAt(at *vertex) Known {
	if at.Node == nil || at.inCycle {
		return k
	}
	for _, v := range k.vars {
		if v != nil && v.Parent() != nil && index.DeclaredIn(v, at.graph.fn.Body) && v.Parent().End() < at.Node.Pos() {
			k = k.With(v, index.Unknown)
		}
	}
	return k
}

// A Scenario is a supposition, such as "this call has failed" or "the context has ended".
type Scenario struct {
	Known Known
	// Decide, if not nil, says whether an expression is set, where the scenario tells and Known does
	// not: ctx.Err(), say, or a comparison. It is asked about each part of a test or an assigned value.
	// For a call with several results it speaks for the error.
	Decide func(e ast.Expr, s Scenario) index.Truth
}

// Failing returns the scenario in which a call has just failed, and would again. Simulate it from that call.
func (a *Analysis) Failing(call *ast.CallExpr) Scenario {
	return Scenario{Known: Known{}.With(a.ErrorOf(call), index.Yes), Decide: func(e ast.Expr, _ Scenario) index.Truth {
		if e == call && slices.ContainsFunc(a.Results(call), index.IsError) {
			return index.Yes
		}
		return index.Unknown
	}}
}

// IsSet says whether e is true, or not nil, in a scenario.
func (a *Analysis) IsSet(e ast.Expr, s Scenario) index.Truth {
	e = ast.Unparen(e)
	if known := s.Known.Of(a.LocalOf(e)); known != index.Unknown {
		return known
	}
	if s.Decide != nil {
		if decided := s.Decide(e, s); decided != index.Unknown {
			return decided
		}
	}
	if value := a.Constant(e); value != nil && value.Kind() == constant.Bool {
		return index.TruthOf(constant.BoolVal(value))
	}
	switch e := e.(type) {
	case *ast.UnaryExpr:
		switch e.Op {
		case token.NOT:
			return a.IsSet(e.X, s).Not()
		case token.AND:
			return index.Yes
		}
	case *ast.BinaryExpr:
		return a.isSetBinary(e, s)
	case *ast.CompositeLit, *ast.FuncLit:
		return index.Yes
	case *ast.CallExpr:
		return a.isSetCall(e, s)
	default:
		if a.IsNil(e) {
			return index.No
		}
		// By convention a package's error variable, such as io.EOF, is never nil.
		if v := a.VarOf(e); v != nil && !index.IsLocal(v) && !v.IsField() && index.IsError(v.Type()) && a.isSentinel(v) {
			return index.Yes
		}
	}
	return index.Unknown
}

func (a *Analysis) isSentinel(v *types.Var) bool {
	id := a.Declaration(v)
	if id == nil {
		return true
	}
	declaration, _ := a.AssignmentAt(id)
	return declaration.Value != nil
}

func (a *Analysis) isSetBinary(e *ast.BinaryExpr, s Scenario) index.Truth {
	switch e.Op {
	case token.LAND:
		return a.IsSet(e.X, s).And(a.IsSet(e.Y, s))
	case token.LOR:
		return a.IsSet(e.X, s).Or(a.IsSet(e.Y, s))
	case token.EQL:
		return a.areEqual(e.X, e.Y, s)
	case token.NEQ:
		return a.areEqual(e.X, e.Y, s).Not()
	}
	return index.Unknown
}

func (a *Analysis) areEqual(x, y ast.Expr, s Scenario) index.Truth {
	switch left, right := a.IsSet(x, s), a.IsSet(y, s); {
	case left == index.Unknown || right == index.Unknown:
	case left != right:
		return index.No
	case left == index.No || index.IsBool(a.TypeOf(x)):
		return index.Yes
	}
	return index.Unknown
}

func (a *Analysis) isSetCall(call *ast.CallExpr, s Scenario) index.Truth {
	fn := a.Callee(call)
	switch maker := library.ErrorMakerOf(fn); {
	case a.CallTo(call, "new", "make") != nil, maker == library.AlwaysFails:
		return index.Yes
	case maker == library.Wraps:
		wrapped := index.No
		for _, arg := range call.Args {
			if index.IsError(a.TypeOf(arg)) || a.IsNil(arg) {
				wrapped = wrapped.Or(a.IsSet(arg, s))
			}
		}
		if wrapped == index.Yes {
			return index.Yes
		}
	case library.ClassifiesError(fn) && len(call.Args) > 0 && a.IsSet(call.Args[0], s) == index.No:
		return index.No
	case index.IsError(a.TypeOf(call)) && a.Called(call) != nil:
		return a.failsWith(call, s)
	}
	return index.Unknown
}

// failsWith says whether a function of the main modules returns an error, given what is known
// of the one that it is passed.
func (a *Analysis) failsWith(call *ast.CallExpr, s Scenario) index.Truth {
	type subject struct {
		callee *index.Func
		known  Known
	}
	entry := subject{callee: a.Called(call)}
	for v := range entry.callee.Sig.Params().Variables() {
		if arg, _ := a.Passed(call, entry.callee, v); arg != nil && index.IsError(v.Type()) {
			entry.known = entry.known.With(v, a.IsSet(arg, s))
		}
	}
	// Only a function that wraps an error, or does nothing but return one, is worth following.
	if entry.known == (Known{}) && len(entry.callee.Body.List) != 1 {
		return index.Unknown
	}
	if index.Fixpoint(a.Index, "fails with", entry, false, func() bool {
		fails := true
		Simulate(a, entry.callee.Body, Scenario{Known: entry.known}, func(m Move, s Scenario) bool {
			fails = fails && (m.Return() == nil || a.Fails(m.Return(), s) == index.Yes)
			return fails
		})
		return fails
	}) {
		return index.Yes
	}
	return index.Unknown
}

// Holds says whether a test can have this outcome in a scenario.
func (a *Analysis) Holds(c Condition, s Scenario) index.Truth {
	var outcome index.Truth
	if c.Tag != nil {
		outcome = a.areEqual(c.Tag, c.Expr, s)
	} else {
		outcome = a.IsSet(c.Expr, s)
	}
	if !c.Holds {
		return outcome.Not()
	}
	return outcome
}

// Fails says whether a return gives an error in a scenario. It is No in a function with no error result.
func (a *Analysis) Fails(stmt *ast.ReturnStmt, s Scenario) index.Truth {
	fn := a.FuncOf(stmt)
	if !fn.ReturnsError() {
		return index.No
	}
	if err := a.ReturnedAt(fn, stmt, fn.Sig.Results().Len()-1); err != nil {
		if _, several := a.TypeOf(err).(*types.Tuple); !several {
			return a.IsSet(err, s)
		}
	}
	return index.Unknown
}

// Simulate is Walk along only the paths that a scenario allows. It keeps track of errors and flags through
// assignments and tests, and gives visit the scenario before each move. visit says whether to go on.
// Where too many states meet, it forgets what they disagree on, which only adds paths.
func Simulate(a *Analysis, from ast.Node, s Scenario, visit func(Move, Scenario) bool) {
	SimulateWith(a, from, s, struct{}{}, func(none struct{}, m Move, s Scenario) (struct{}, bool) {
		return none, visit(m, s)
	})
}

// SimulateWith is Simulate with a state of the caller's own, as in Walk.
func SimulateWith[S comparable](a *Analysis, from ast.Node, s Scenario, start S, step func(S, Move, Scenario) (S, bool)) {
	const maxStates = 16
	type state struct {
		own   S
		known Known
	}
	type meeting struct {
		vertex int32
		own    S
	}
	type met struct {
		count  int
		common Known
	}
	meetings := map[meeting]*met{}
	traverse(a.after(from), state{start, s.Known}, successors, func(now state, v *vertex) (state, bool) {
		earlier := meetings[meeting{v.id, now.own}]
		if earlier == nil {
			earlier = &met{common: now.known}
			meetings[meeting{v.id, now.own}] = earlier
		}
		if earlier.count, earlier.common = earlier.count+1, earlier.common.common(now.known); earlier.count > maxStates {
			now.known = earlier.common
		}
		m, before := v.Move, Scenario{now.known, s.Decide}
		if m.Taken.Expr != nil && a.Holds(m.Taken, before) == index.No {
			return now, false
		}
		own, more := step(now.own, m, before)
		return state{own, a.knownAfter(m, before).inScopeAt(v)}, more && !a.exitsIn(m, before)
	})
}

// exitsIn reports whether a move is a call such as must(err) with an error that is set.
func (a *Analysis) exitsIn(m Move, s Scenario) bool {
	stmt, _ := m.Node.(ast.Stmt)
	call := index.CallStatement(stmt)
	return call != nil && slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		return index.IsError(a.TypeOf(arg)) && a.IsSet(arg, s) == index.Yes && a.ExitsOnError(call, arg)
	})
}

func (a *Analysis) knownAfter(m Move, s Scenario) Known {
	known := s.Known
	for _, part := range m.Taken.Parts() {
		if x, isNil := a.NilTest(part); x != nil && index.IsError(a.TypeOf(x)) {
			known = known.With(a.LocalOf(x), index.TruthOf(!isNil))
		}
	}
	for _, v := range known.vars {
		if v != nil && (m.Node != nil || m.Select != nil) && a.IsVolatile(v) && a.mayAssignVolatile(m) {
			known = known.With(v, index.Unknown)
		}
	}
	for _, target := range index.AssignedBy(m.Assigner()) {
		v := a.LocalOf(target)
		if v == nil || s.Known.Of(v) == index.Unknown && !index.IsError(v.Type()) && !index.IsBool(v.Type()) {
			continue
		}
		known = known.With(v, a.assigns(ast.Unparen(target).(*ast.Ident), s))
	}
	return known
}

// assigns says whether the value that target is given is set.
func (a *Analysis) assigns(target *ast.Ident, s Scenario) index.Truth {
	assignment, _ := a.AssignmentAt(target)
	if _, declares := assignment.Node.(*ast.ValueSpec); declares && assignment.Value == nil {
		return index.No
	}
	if assignment.Value == nil {
		return index.Unknown
	}
	if _, several := a.TypeOf(assignment.Value).(*types.Tuple); !several {
		return a.IsSet(assignment.Value, s)
	}
	if call, ok := ast.Unparen(assignment.Value).(*ast.CallExpr); ok && s.Decide != nil &&
		a.ErrorOf(call) == a.LocalOf(target) {
		return s.Decide(call, s)
	}
	return index.Unknown
}
