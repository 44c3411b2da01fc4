package proofs

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A stopSignal is a context or stop channel as one function sees it, and what that function does once it has ended.
type stopSignal struct {
	a *Analysis

	path index.Path
	// lenient takes every context and stop channel for the signal, and every call that is given one to heed it.
	// It may excuse a finding, but never license a fix.
	lenient bool
}

// is reports whether e is the signal or its Done channel, or is made from it in this function. e may be nil.
func (s stopSignal) is(e ast.Expr) bool { return s.derives(e, nil) }

func (s stopSignal) derives(e ast.Expr, seen []*types.Var) bool {
	if e = ast.Unparen(e); e == nil {
		return false
	}
	if s.lenient {
		return s.a.IsStopSignal(e) || index.IsContext(s.a.TypeOf(e)) && !s.a.IsBackground(e)
	}
	if p := s.a.SignalOf(e); p.Root != nil &&
		(p == s.path || p.Steps != "" && p.Last() != nil && p.Last() == s.path.Last()) {
		return true
	}
	if ctx := s.a.DoneOf(e); ctx != nil {
		return s.derives(ctx, seen)
	}
	if call, ok := e.(*ast.CallExpr); ok {
		return s.a.CalleeName(call) != "context.WithoutCancel" && slices.ContainsFunc(s.a.Results(call), carriesSignal) &&
			slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return s.derives(arg, seen) })
	}
	v := s.a.LocalOf(e)
	if v == nil || index.IsParameter(v) || !carriesSignal(v.Type()) {
		return false
	}
	if slices.Contains(seen, v) {
		return true // as in ctx = WithValue(ctx, …), which leaves it to the other assignments
	}
	assignments := s.a.Assignments(v)
	return len(assignments) > 0 && !slices.ContainsFunc(assignments, func(each index.Assignment) bool {
		return !s.derives(each.Value, append(seen, v))
	})
}

func carriesSignal(t types.Type) bool {
	return index.IsContext(t) || index.IsNamed(t, "net/http.Request")
}

// isGiven reports whether e is the signal, or the request or stream whose context that is. e may be nil.
func (s stopSignal) isGiven(e ast.Expr) bool {
	return s.is(e) || e != nil && s.path.Last() == nil && s.a.Unalias(s.a.PathOf(e)).Covers(s.path)
}

// within returns the signal as a callee sees it, if it can.
func (s stopSignal) within(call *ast.CallExpr, callee *index.Func) (stopSignal, bool) {
	for v := range callee.Sig.Params().Variables() {
		switch arg, _ := s.a.Passed(call, callee, v); {
		case s.is(arg):
			return stopSignal{s.a, index.Path{Root: v}, s.lenient}, true
		case s.isGiven(arg):
			rest, _ := s.path.Steps.After(s.a.Unalias(s.a.PathOf(arg)).Steps)
			return stopSignal{s.a, index.Path{Root: v, Steps: rest}, s.lenient}, true
		}
	}
	holder := s.a.Unalias(s.a.ReceiverPath(call))
	return s, callee.Decl == nil || holder.Root != nil && (s.lenient || holder.Covers(s.path) || s.isHeldBy(callee))
}

// isHeldBy reports whether the signal is a field of fn's receiver.
func (s stopSignal) isHeldBy(fn *index.Func) bool {
	return s.path.Last() != nil && s.a.HeldField(fn, func(field *types.Var) bool { return field == s.path.Last() }) != nil
}

// isHeededIn reports whether n makes a call that is cut short by the signal's end.
func (s stopSignal) isHeededIn(n ast.Node) bool {
	return index.Some(index.Own[*ast.CallExpr](n), s.isHeededBy)
}

// isHeededBy reports whether the signal's end cuts a call short. A callee that is out of sight
// is taken to heed a signal that it is given. One that only logs with it does not.
func (s stopSignal) isHeededBy(call *ast.CallExpr) bool {
	if s.path.Root == nil && !s.lenient || library.Logs(s.a.Index, call) {
		return false
	}
	if behaviour := library.BehaviourOf(s.a.Callee(call)); behaviour == library.Computes ||
		behaviour == library.Measures {
		return false
	}
	given := slices.ContainsFunc(call.Args, s.isGiven) || s.isGiven(s.a.Receiver(call))
	// A request may be built up, as in client.Get(name).Context(ctx).Do().
	if builder, ok := ast.Unparen(s.a.Receiver(call)).(*ast.CallExpr); ok && (s.lenient || s.a.Called(call) == nil) {
		given = given || s.isHeededBy(builder)
	}
	if s.lenient {
		return given
	}
	if !given && s.path.Steps == "" && s.a.Callee(call) != nil {
		return false
	}
	callee := s.a.Called(call)
	if callee == nil {
		return given
	}
	inner, sees := s.within(call, callee)
	type subject struct {
		fn   *index.Func
		path index.Path
	}
	return sees && index.Fixpoint(s.a.Index, "heeds", subject{callee, inner.path}, false, func() bool {
		return inner.observedIn(callee.Body) != nil || index.Some(index.AllIn[*ast.CallExpr](callee), inner.isHeededBy)
	})
}

// BacksOffFromCancellation reports whether n runs because a call that is given a context has failed,
// as each such call does once that context has ended.
func (a *Analysis) BacksOffFromCancellation(n ast.Node) bool {
	return slices.ContainsFunc(a.Guards(n), func(c control.Condition) bool {
		err, isNil := a.NilTest(c)
		if err == nil || isNil || !index.IsError(a.TypeOf(err)) {
			return false
		}
		call, ok := a.ValueAt(err).(*ast.CallExpr)
		return ok && stopSignal{a: a, lenient: true}.isHeededBy(call)
	})
}

// observedIn returns a place where n itself waits for the signal or asks whether it has ended, or nil.
func (s stopSignal) observedIn(n ast.Node) ast.Node {
	for e := range index.Own[ast.Expr](n) {
		if receive, ok := e.(*ast.UnaryExpr); ok && receive.Op == token.ARROW && s.is(receive.X) || s.isErr(e) {
			return e
		}
	}
	return nil
}

// isErr matches ctx.Err() and context.Cause(ctx).
func (s stopSignal) isErr(e ast.Expr) bool {
	if cause := s.a.CallTo(e, "context.Cause"); cause != nil {
		return s.is(cause.Args[0])
	}
	call := s.a.CallTo(e, "context.Context.Err")
	return call != nil && s.is(s.a.Receiver(call))
}

// ended returns the scenario in which the signal has ended, and every call that heeds it fails.
func (s stopSignal) ended() control.Scenario { return s.endedAtDepth(0) }

func (s stopSignal) endedAtDepth(depth int) control.Scenario {
	return control.Scenario{Decide: func(e ast.Expr, now control.Scenario) index.Truth {
		if err, isCancellation, matches := s.classification(e); err != nil && s.lenient &&
			s.a.IsSet(err, now) == index.Yes {
			return index.TruthOf(isCancellation == matches)
		}
		call, ok := e.(*ast.CallExpr)
		switch {
		case !ok:
		case s.isErr(call), slices.ContainsFunc(s.a.Results(call), index.IsError) && s.isHeededBy(call):
			return index.Yes
		case len(s.a.Results(call)) == 1 && index.IsBool(s.a.TypeOf(call)):
			return s.answerOf(call, depth)
		}
		return index.Unknown
	}}
}

// classification takes apart a test of an error's kind, such as errors.Is(err, io.EOF) or err != context.Canceled.
// It says whether the kind is cancellation, and whether the test is true for that kind. err is nil for anything else.
func (s stopSignal) classification(e ast.Expr) (err ast.Expr, isCancellation, matches bool) {
	var kind ast.Expr
	switch e := ast.Unparen(e).(type) {
	case *ast.CallExpr:
		if len(e.Args) == 0 || !index.IsError(s.a.TypeOf(e.Args[0])) || len(s.a.Results(e)) != 1 ||
			!index.IsBool(s.a.TypeOf(e)) {
			return nil, false, false
		}
		if !s.lenient && !library.ClassifiesError(s.a.Callee(e)) {
			return nil, false, false
		}
		err, kind, matches = e.Args[0], e.Args[len(e.Args)-1], true
	case *ast.BinaryExpr:
		if e.Op != token.EQL && e.Op != token.NEQ || !index.IsError(s.a.TypeOf(e.X)) || s.a.IsNil(e.X) || s.a.IsNil(e.Y) {
			return nil, false, false
		}
		if err, kind, matches = e.X, e.Y, e.Op == token.EQL; s.a.LocalOf(err) == nil {
			err, kind = kind, err
		}
	default:
		return nil, false, false
	}
	if s.a.LocalOf(kind) != nil && kind != err {
		return nil, false, false
	}
	return err, library.IsCancellationError(s.a.ObjectOf(kind)) || s.isErr(kind), matches
}

// answerOf says what a helper such as stopped(ctx) returns once the signal has ended.
func (s stopSignal) answerOf(call *ast.CallExpr, depth int) index.Truth {
	const maxDepth = 4
	if depth == maxDepth || s.a.Callee(call) != nil && s.a.Callee(call).Pkg() != s.a.FileOf(call).Pkg.Types ||
		s.a.Called(call) == nil {
		return index.Unknown
	}
	callee := s.a.Called(call)
	inner, sees := s.within(call, callee)
	if !sees || inner.observedIn(callee.Body) == nil && !inner.isHeededIn(callee.Body) {
		return index.Unknown
	}
	answers := map[index.Truth]bool{}
	inner.simulate(callee.Body, inner.endedAtDepth(depth+1), func(m control.Move, now control.Scenario) bool {
		if stmt := m.Return(); stmt != nil && s.a.ReturnedAt(callee, stmt, 0) != nil {
			answers[s.a.IsSet(s.a.ReturnedAt(callee, stmt, 0), now)] = true
		}
		return true
	})
	if len(answers) == 1 && !answers[index.Unknown] {
		return index.TruthOf(answers[index.Yes])
	}
	return index.Unknown
}

// simulate is control.Simulate, but a select that has a case for the signal takes it, as it sooner or later must.
func (s stopSignal) simulate(from ast.Node, scenario control.Scenario, visit func(control.Move, control.Scenario) bool) {
	type start struct {
		from  ast.Node
		known control.Known
	}
	starts := []start{{from, scenario.Known}}
	for i := 0; i < len(starts); i++ {
		scenario.Known = starts[i].known
		control.Simulate(s.a.Control, starts[i].from, scenario, func(m control.Move, now control.Scenario) bool {
			if !visit(m, now) {
				return false
			}
			clause := s.caseIn(m.Select)
			if clause != nil && !slices.Contains(starts, start{clause.Comm, now.Known}) {
				starts = append(starts, start{clause.Comm, now.Known})
			}
			return clause == nil
		})
	}
}

// caseIn returns a select's case for the signal, or nil. choice may be nil.
func (s stopSignal) caseIn(choice *ast.SelectStmt) *ast.CommClause {
	if choice != nil {
		for _, stmt := range choice.Body.List {
			if clause := stmt.(*ast.CommClause); s.is(index.Received(clause.Comm)) {
				return clause
			}
		}
	}
	return nil
}

// comesBack reports whether a loop gets from n back to it once the signal has ended. With no loop, a goto may.
func (s stopSignal) comesBack(n ast.Node, loop ast.Stmt) (back bool) {
	s.simulate(n, s.ended(), func(m control.Move, _ control.Scenario) bool {
		back = back || m.Runs(n)
		return !back && (loop == nil || !m.Outside(loop))
	})
	return back
}

// NoticesCancellation reports whether the loop that repeats n looks as if it ends before running n
// again once its contexts have: it tests one, or leaves when a call that is given one fails.
func (a *Analysis) NoticesCancellation(n ast.Node) bool {
	return !stopSignal{a: a, lenient: true}.comesBack(n, a.RepeatingLoop(n))
}

// runsAfterStop reports whether n can still run, from the way out on, once the signal has ended.
func (d *departure) runsAfterStop(n ast.Node) bool {
	if d.afterStop == nil {
		d.afterStop = map[ast.Node]bool{}
		scenario := d.signal.ended()
		scenario.Known = d.a.ScenarioAt(d.at).Known
		d.signal.simulate(d.at, scenario, func(m control.Move, _ control.Scenario) bool {
			d.afterStop[d.nodeOf(m)] = true
			return true
		})
	}
	return d.afterStop[n]
}

// isBound reports whether the loop can get nothing done once the signal has ended, as its work heeds that.
func (d *departure) isBound() bool {
	heeds, ignores := false, false
	for _, s := range d.steps() {
		switch {
		case !s.repeats():
		case d.signal.isHeededIn(s.node):
			heeds = true
		case d.acts(s.node):
			ignores = true
		}
	}
	succeeds := func(s skippedStep) bool {
		return s.phase == afterwards && d.runsAfterStop(s.node) && d.canSucceedFrom(s.node)
	}
	return heeds && (!ignores || d.canFinish() && !slices.ContainsFunc(d.steps(), succeeds))
}

// DelaysWork reports whether some call that heeds a signal can follow a node in its function.
func (a *Analysis) DelaysWork(at ast.Node, signal index.Path) bool {
	d := a.departureAt(WayOut{At: at, Signal: signal})
	return slices.ContainsFunc(d.steps(), func(s skippedStep) bool { return d.signal.isHeededIn(s.node) })
}
