package caches

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// An Ending is how a lookup ended.
type Ending uint8

// The endings.
const (
	Succeeded Ending = iota
	// Failed is an error of unknown kind.
	Failed
	NotFound
)

// An Outcome is the simulation of a function from a lookup that has ended in a given way. It goes
// into the function literals that are called, passed or deferred, and stops where the lookup runs again.
type Outcome struct {
	Lookup *Lookup
	Ending Ending
	// Reached lists the nodes of the moves that are made, the lookup's own first.
	Reached []ast.Node
	// Tainted lists the places that at some time hold something made of the lookup's results or its error.
	Tainted []index.Path
	// Partial says that the function has too many cases to go through, so that nothing can be concluded.
	Partial bool

	a      *Analysis
	visits map[ast.Node]*visit
	// taints merges the taint of all paths to a move, which bounds the number of states.
	taints map[control.Move]taint
	// leadsTo has the discriminating tests that come next after each branch of one.
	leadsTo map[branch][]ast.Expr
	entered map[literalRun]bool
	// flags memoises isFlag.
	flags map[*types.Var]bool
	steps int
}

// The limits of one simulation.
const freeSteps, statesPerMove, nearbyMoves = 1000, 8, 200

// A visit is what holds before a move.
type visit struct {
	taint taint
	known []control.Known
	after []branch
}

// A branch is one way out of a discriminating test: one that looks closer at the
// outcome than success or failure. The zero branch is the lookup itself.
type branch struct {
	test  ast.Expr
	holds bool
}

type state struct {
	taint taint
	after branch
}

type literalRun struct {
	literal *ast.FuncLit
	state   state
	known   control.Known
}

// OutcomeOf simulates a lookup's function from that lookup. In one that IsTooLong it stays near the lookup,
// which is enough for a finding but for no proof.
func (a *Analysis) OutcomeOf(l *Lookup, ending Ending) *Outcome {
	o := &Outcome{
		Lookup: l, Ending: ending, a: a, visits: map[ast.Node]*visit{}, taints: map[control.Move]taint{},
		leadsTo: map[branch][]ast.Expr{}, entered: map[literalRun]bool{}, flags: map[*types.Var]bool{},
	}
	var start state
	for _, place := range append([]ast.Expr{l.Err}, l.Results...) {
		start.taint |= o.bit(a.PathOf(place))
	}
	known := control.Known{}.With(a.LocalOf(l.Err), index.TruthOf(ending != Succeeded))
	o.record(l.Stmt, start, known)
	if stmt, ok := l.Stmt.(*ast.ReturnStmt); ok {
		o.runDeferred(stmt, start, known)
	} else if l.Receive != nil {
		o.simulate(l.Receive, start, known)
	} else {
		o.simulate(l.Call, start, known)
	}
	return o
}

func (o *Outcome) scenario(known control.Known) control.Scenario {
	return control.Scenario{Known: known, Decide: o.decide}
}

// decide speaks for the lookup's error where no local holds it, and for the tests of a not-found error.
func (o *Outcome) decide(e ast.Expr, s control.Scenario) index.Truth {
	a := o.a
	if e == o.Lookup.Call || a.LocalOf(e) == nil && a.Same(e, o.Lookup.Err) {
		return index.TruthOf(o.Ending != Succeeded)
	}
	isSet := func(e ast.Expr) bool { return index.IsError(a.TypeOf(e)) && a.IsSet(e, s) == index.Yes }
	if o.Ending != NotFound {
		return index.Unknown
	}
	switch e := e.(type) {
	case *ast.CallExpr:
		if a.NamesNotFound(e) && !a.BuildsError(e) && len(e.Args) > 0 && isSet(e.Args[0]) {
			return index.TruthOf(!index.IsError(a.TypeOf(e))) // IgnoreNotFound gives nil
		}
	case *ast.BinaryExpr:
		if (e.Op == token.EQL || e.Op == token.NEQ) && a.NamesNotFound(e) && isSet(e.X) && isSet(e.Y) {
			return index.TruthOf(e.Op == token.EQL)
		}
	}
	return index.Unknown
}

// NamesNotFound reports whether n mentions an error, or a test for one, that means "there is no such thing".
func (a *Analysis) NamesNotFound(n ast.Node) bool {
	return index.Some(index.All[*ast.Ident](n), func(id *ast.Ident) bool { return library.IsNotFoundName(id.Name) })
}

func (o *Outcome) simulate(from ast.Node, start state, known control.Known) {
	control.SimulateWith(o.a.Control, from, o.scenario(known), start, func(now state, m control.Move, s control.Scenario) (state, bool) {
		now.taint |= o.taints[m]
		o.taints[m] = now.taint
		o.steps++
		o.Partial = o.Partial || o.steps > freeSteps+statesPerMove*len(o.taints)
		switch {
		case m.Node == o.Lookup.Stmt, o.Partial:
			return now, false
		case len(o.Reached) > nearbyMoves && o.a.IsTooLong(o.Lookup.Func):
			return now, false
		case m.Node != nil:
			return o.run(m.Node, now, s.Known)
		case m.Taken.Expr != nil:
			return o.take(m.Taken, now, s)
		case m.Exhausted != nil && o.isEmpty(m.Exhausted, now):
			now.taint |= o.builtIn(m.Exhausted)
		}
		loop, ranges := m.Enter.(*ast.RangeStmt)
		return now, !ranges || !o.isEmpty(loop, now)
	})
}

// isEmpty reports whether a loop ranges over a failed result.
func (o *Outcome) isEmpty(loop *ast.RangeStmt, now state) bool {
	return o.Ending != Succeeded && o.carries(loop.X, now.taint)
}

func (o *Outcome) take(c control.Condition, now state, s control.Scenario) (state, bool) {
	if c.Tag != nil && o.Ending == NotFound && o.a.NamesNotFound(c.Expr) && o.a.IsSet(c.Tag, s) == index.Yes {
		return now, c.Holds
	}
	if o.a.Holds(c, s) == index.Unknown &&
		(o.discriminates(c.Expr, now, s) || c.Tag != nil && o.carries(c.Tag, now.taint)) {
		if !slices.Contains(o.leadsTo[now.after], c.Expr) {
			o.leadsTo[now.after] = append(o.leadsTo[now.after], c.Expr)
		}
		now.after = branch{c.Expr, c.Holds}
	}
	return now, true
}

// discriminates reports whether a test hangs on the kind of error, on the result, or on a flag that those have set.
func (o *Outcome) discriminates(test ast.Expr, now state, s control.Scenario) bool {
	if o.a.IsSet(test, s) != index.Unknown || library.SaysShared(o.a.VarOf(test)) {
		return false
	}
	switch e := ast.Unparen(test).(type) {
	case *ast.UnaryExpr:
		return o.discriminates(e.X, now, s)
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			return o.discriminates(e.X, now, s) || o.discriminates(e.Y, now, s)
		}
	}
	return o.carries(test, now.taint) || index.Some(index.All[*ast.Ident](test), o.isFlag)
}

// isFlag reports whether id is a local, such as a count of successes, that is assigned under a test of the outcome.
func (o *Outcome) isFlag(id *ast.Ident) bool {
	v := o.a.LocalOf(id)
	if v == nil || index.IsError(v.Type()) || o.a.IsFixed(v) && len(o.a.Assignments(v)) < 2 {
		return false
	}
	if _, known := o.flags[v]; !known {
		o.flags[v] = slices.ContainsFunc(o.a.Assignments(v), func(each index.Assignment) bool {
			_, counts := o.a.Parent(each.Node).(*ast.ForStmt)
			return !counts && !index.DeclaredIn(v, each.Node) && len(o.a.TestsOf(o.Lookup, each.Node)) > 0
		})
	}
	return o.flags[v]
}

// TestsOf lists the guards of n that look at a lookup's error or results.
func (a *Analysis) TestsOf(l *Lookup, n ast.Node) []control.Condition {
	return slices.DeleteFunc(a.Guards(n), func(c control.Condition) bool {
		return !a.DependsOn(c.Expr, l) && !a.DependsOn(c.Tag, l) || library.SaysShared(a.VarOf(c.Expr))
	})
}

func (o *Outcome) run(n ast.Node, now state, known control.Known) (state, bool) {
	// A type switch has no tests to take, and is there to tell kinds apart.
	if stmt, ok := o.a.Parent(n).(*ast.TypeSwitchStmt); ok && stmt.Assign == n && o.carries(n, now.taint) {
		return now, false
	}
	o.record(n, now, known)
	for literal := range index.Own[*ast.FuncLit](n) {
		if _, runs := o.a.Parent(literal).(*ast.CallExpr); runs && o.a.HowRun(literal) != control.Deferred {
			o.runLiteral(literal, now, known)
		}
	}
	if stmt, ok := n.(*ast.ReturnStmt); ok {
		o.runDeferred(stmt, now, known)
	}
	before := now.taint
	for _, target := range index.AssignedBy(n) {
		now.taint = o.assign(target, assignedValue(n, target), before, now.taint)
	}
	return now, true
}

func (o *Outcome) record(n ast.Node, now state, known control.Known) {
	v := o.visits[n]
	if v == nil {
		v = &visit{}
		o.visits[n], o.Reached = v, append(o.Reached, n)
	}
	if v.taint |= now.taint; !slices.Contains(v.known, known) {
		v.known = append(v.known, known)
	}
	if !slices.Contains(v.after, now.after) {
		v.after = append(v.after, now.after)
	}
}

// runDeferred gives a return's values to the named results, and runs the literals that may have been deferred.
func (o *Outcome) runDeferred(stmt *ast.ReturnStmt, now state, known control.Known) {
	a, fn := o.a, o.a.FuncOf(stmt)
	before, s := now.taint, o.scenario(known)
	for i := 0; len(stmt.Results) > 0 && a.namedResult(fn, i) != nil; i++ {
		result, value := a.namedResult(fn, i), a.ReturnedAt(fn, stmt, i)
		if now.taint = o.assign(result, value, before, now.taint); index.IsError(a.TypeOf(result)) {
			known = known.With(a.LocalOf(result), a.IsSet(value, s))
		}
	}
	for _, deferred := range a.deferredLiterals(fn) {
		earlier := fn == o.Lookup.Func && a.CanFollow(deferred, o.Lookup.Call)
		if earlier || o.visits[deferred] != nil && a.CanFollow(deferred, stmt) {
			o.runLiteral(deferred.Call.Fun.(*ast.FuncLit), now, known)
		}
	}
}

func (a *Analysis) deferredLiterals(fn *index.Func) []*ast.DeferStmt {
	return index.Memo(a.Index, "deferred literals", fn, func() []*ast.DeferStmt {
		return slices.DeleteFunc(slices.Collect(index.OwnIn[*ast.DeferStmt](fn)), func(stmt *ast.DeferStmt) bool {
			_, isLiteral := stmt.Call.Fun.(*ast.FuncLit)
			return !isLiteral
		})
	})
}

func (o *Outcome) runLiteral(literal *ast.FuncLit, now state, known control.Known) {
	a, fn := o.a, o.a.FuncAt(literal)
	if fn == nil || o.entered[literalRun{literal, now, known}] {
		return
	}
	o.entered[literalRun{literal, now, known}] = true
	// The arguments of a call that was deferred before the lookup hold nothing of it.
	if call := a.CallOf(literal); call != nil && o.visitOf(call) != nil {
		for v := range fn.Sig.Params().Variables() {
			if arg, _ := a.Passed(call, fn, v); arg != nil && o.Carries(arg, call) {
				now.taint, known = now.taint|o.bit(index.Path{Root: v}), known.With(v, o.IsSetAt(arg, call))
			}
		}
	}
	o.simulate(fn.Body, now, known)
}

func (o *Outcome) visitOf(n ast.Node) *visit { return o.visits[o.a.Visited(n)] }

// Reaches reports whether n can run.
func (o *Outcome) Reaches(n ast.Node) bool { return o.visitOf(n) != nil }

// IsSetAt says whether e is true, or not nil, whenever a node runs.
func (o *Outcome) IsSetAt(e ast.Expr, at ast.Node) index.Truth {
	return o.always(at, func(s control.Scenario) index.Truth { return o.a.IsSet(e, s) })
}

// always returns the truth that all the scenarios at a node agree on.
func (o *Outcome) always(at ast.Node, ask func(control.Scenario) index.Truth) index.Truth {
	v := o.visitOf(at)
	if v == nil {
		return index.Unknown
	}
	truth := ask(o.scenario(v.known[0]))
	if slices.ContainsFunc(v.known[1:], func(k control.Known) bool { return ask(o.scenario(k)) != truth }) {
		return index.Unknown
	}
	return truth
}

// ErrorsAt lists the variables and fields that hold the failure whenever a node runs.
func (o *Outcome) ErrorsAt(at ast.Node) []index.Path {
	return slices.DeleteFunc(slices.Clone(o.Tainted), func(p index.Path) bool {
		if p.Last() == nil || !index.IsError(p.Last().Type()) || !o.Reaches(at) || o.visitOf(at).taint&o.bit(p) == 0 {
			return true
		}
		if p.Steps != "" || !index.IsLocal(p.Root) {
			return p != o.a.PathOf(o.Lookup.Err) || p.Steps.Has(index.Element) ||
				!o.a.Unchanged(p.Last(), o.Lookup.Stmt, at) || !o.a.Unchanged(p.Root, o.Lookup.Stmt, at)
		}
		return o.always(at, func(s control.Scenario) index.Truth { return s.Known.Of(p.Root) }) != index.Yes
	})
}

// Returns lists the returns of the lookup's function that are reached.
func (o *Outcome) Returns() (found []*ast.ReturnStmt) {
	for _, n := range o.Reached {
		if stmt, ok := n.(*ast.ReturnStmt); ok && o.a.FuncOf(stmt) == o.Lookup.Func {
			found = append(found, stmt)
		}
	}
	return found
}

// Reports reports whether the function can pass the failure on to its caller.
func (o *Outcome) Reports() bool {
	fn := o.Lookup.Func
	return fn.ReturnsError() && slices.ContainsFunc(o.Returns(), func(stmt *ast.ReturnStmt) bool {
		err := o.a.ReturnedAt(fn, stmt, fn.Sig.Results().Len()-1)
		return err != nil && o.Carries(err, stmt)
	})
}

// AlwaysFails reports whether the function returns an error whichever way it goes.
func (o *Outcome) AlwaysFails() bool {
	return !slices.ContainsFunc(o.Returns(), func(stmt *ast.ReturnStmt) bool {
		return stmt != o.Lookup.Stmt &&
			o.always(stmt, func(s control.Scenario) index.Truth { return o.a.Fails(stmt, s) }) != index.Yes
	})
}

// Discriminates reports whether any test that is reached looks closer at the outcome than success or failure.
func (o *Outcome) Discriminates() bool { return len(o.leadsTo) > 0 }

// ReachesRegardless reports whether n can run whichever way the discriminating tests go.
func (o *Outcome) ReachesRegardless(n ast.Node) bool {
	if !o.Reaches(n) {
		return false
	}
	leads := map[branch]bool{}
	for _, b := range o.visitOf(n).after {
		leads[b] = true
	}
	for changed := true; changed && !leads[branch{}]; {
		changed = false
		for b, tests := range o.leadsTo {
			if !leads[b] && slices.ContainsFunc(tests, func(t ast.Expr) bool {
				return leads[branch{t, true}] && leads[branch{t, false}]
			}) {
				leads[b], changed = true, true
			}
		}
	}
	return leads[branch{}]
}

// isOwnLocal reports whether v is a local that its function builds, and not one that it was given.
func isOwnLocal(v *types.Var) bool { return v != nil && index.IsLocal(v) && !index.IsParameter(v) }
