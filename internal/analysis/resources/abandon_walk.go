package resources

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A phase is how a started value stands at some place.
type phase uint8

const (
	// untested is before the start's own error is checked.
	untested phase = iota
	failed
	live
	// collected is live, and held by a variable outside the loop that starts it.
	collected
	isStopped
	// settled is no longer this function's to stop.
	settled
)

type leakState struct {
	phase phase
	// errorKept says that the start's error variable still holds its error.
	errorKept bool
	// earlier says that an earlier pass of the loop collected a value that still runs.
	earlier bool
	// shared says that a goroutine uses the value.
	shared bool
	// nilError holds the error of a call that cannot fail, and latent says that this path took it for a failure.
	nilError *types.Var
	latent   bool
}

// A leakWalk follows the paths from a start to the returns of its function.
type leakWalk struct {
	g     *Analysis
	fn    *index.Func
	leak  *Leak
	start ast.Node
	err   *types.Var
	// deeds, settles and collects are keyed by the nodes that Walk visits.
	deeds    map[ast.Node]deed
	settles  map[ast.Node]bool
	collects map[ast.Node]bool
	// rewraps assign the value's variable something that still stands for it.
	rewraps []ast.Node
	// closed holds the ok variables of receives from the value, and the channels ranged over.
	closed []ast.Expr
	// enders are the contexts and stop channels whose end is the value's end.
	enders              []ast.Expr
	blindReader         ast.Node
	namedResult         bool
	settledFromTheStart bool
	arrivals            map[*ast.ReturnStmt][]leakState
}

func newLeakWalk(g *Analysis, fn *index.Func, leak *Leak, t *tracker) *leakWalk {
	w := &leakWalk{
		g: g, fn: fn, leak: leak, err: g.ErrorOf(leak.Start),
		deeds: map[ast.Node]deed{}, settles: map[ast.Node]bool{}, collects: map[ast.Node]bool{}, arrivals: map[*ast.ReturnStmt][]leakState{},
	}
	w.start = w.visited(leak.Start)
	for _, h := range t.holders {
		w.noteHolder(h)
	}
	if leak.running.cancellable {
		for _, ender := range g.endersOf(leak.Start) {
			w.followEnder(t, ender)
		}
	}
	for _, e := range t.events {
		w.noteEvent(e)
	}
	return w
}

func (w *leakWalk) first() leakState {
	s := leakState{phase: live, shared: w.deeds[w.start]&spawned != 0}
	if results := w.g.Results(w.leak.Start); len(results) > 0 && index.IsError(results[len(results)-1]) && w.g.HowRun(w.leak.Start) == control.AtOnce {
		s.phase, s.errorKept = untested, true
	} else if w.collects[w.start] {
		s.phase = collected
	}
	return s
}

func (w *leakWalk) step(s leakState, m control.Move) (leakState, bool) {
	switch {
	case m.Taken.Expr != nil:
		return w.branch(s, m.Taken)
	case m.Exhausted != nil && slices.Contains(w.closed, m.Exhausted.X):
		return s, false
	case m.Node == nil:
		return s, true
	case m.Node == w.start:
		next := w.first()
		next.earlier = s.earlier || s.phase == collected
		return next, next.earlier
	}
	deeds := w.deeds[m.Node]
	s.shared = s.shared || deeds&spawned != 0
	switch {
	case w.settles[m.Node], deeds&returned != 0:
		s.phase, s.earlier = settled, false
	case deeds&ended != 0:
		s.earlier = s.earlier && w.stopsOnlyCurrent(m.Node)
		s.phase = isStopped
	case w.collects[m.Node] && s.phase == live:
		s.phase = collected
	case s.phase != collected && w.g.IsAssigned(m.Node, w.leak.Local) && !slices.Contains(w.rewraps, m.Node):
		s.phase = settled
	}
	s.errorKept = s.errorKept && !w.g.IsAssigned(m.Node, w.err)
	if v := w.g.nilErrorSetBy(m.Node); v != nil || w.g.IsAssigned(m.Node, s.nilError) {
		s.nilError = v
	}
	if stmt, ok := m.Node.(*ast.ReturnStmt); ok && w.g.Parent(stmt) != nil {
		w.arrivals[stmt] = append(w.arrivals[stmt], s)
	}
	return s, s.phase != settled
}

func (w *leakWalk) stopsOnlyCurrent(n ast.Node) bool {
	return w.leak.Local != nil && w.g.Mentions(n, w.leak.Local)
}

// branch learns from a test, and rules out the outcome that cannot happen.
func (w *leakWalk) branch(s leakState, c control.Condition) (leakState, bool) {
	for _, e := range w.closed {
		if open := w.g.LocalOf(e); open != nil && w.g.Says(c, open, false) {
			return s, false
		}
	}
	s.latent = s.latent || w.g.Implies(c, s.nilError, false)
	var local *types.Var
	if len(w.leak.Fields) == 0 {
		local = w.leak.Local
	}
	succeeded := s.errorKept && w.g.Implies(c, w.err, true) || w.g.Implies(c, local, false)
	didNot := s.errorKept && w.g.Implies(c, w.err, false) || w.g.Implies(c, local, true)
	switch {
	case s.phase == untested && succeeded && w.collects[w.start]:
		s.phase = collected
	case s.phase == untested && succeeded:
		s.phase = live
	case s.phase == untested && didNot:
		s.phase = failed
	case s.phase == failed:
		return s, !succeeded
	case s.phase != untested:
		return s, !didNot
	}
	return s, true
}

// failures picks, from the returns that were reached, those that give up and leave something running.
// Those that no failure can lead to yet are included, but only beside one that can happen.
func (w *leakWalk) failures() (failures []Failure) {
	happens := false
	for _, stmt := range slices.SortedFunc(maps.Keys(w.arrivals), func(a, b *ast.ReturnStmt) int { return int(a.Pos() - b.Pos()) }) {
		cancelled := slices.ContainsFunc(w.enders, func(ender ast.Expr) bool { return w.g.IsCancelledAt(stmt, ender) })
		if cancelled || !w.g.IsFailure(stmt) || w.isReportOfStart(stmt) || len(stmt.Results) == 0 && w.namedResult && !w.g.callersDropResult(w.fn) {
			continue
		}
		f, shared, listed := Failure{Return: stmt}, false, false
		for _, s := range w.arrivals[stmt] {
			f.Current = f.Current || s.phase == live
			f.Earlier = f.Earlier || s.earlier || s.phase == collected
			f.Stopped = f.Stopped || s.phase == isStopped
			f.Failed = f.Failed || s.phase == failed || s.phase == untested
			shared, listed = shared || s.shared, listed || s.phase == collected
		}
		// With no error to return, a function may well mean its goroutine to go on.
		if !f.Current && !f.Earlier || shared && !w.fn.ReturnsError() {
			continue
		}
		happens = happens || slices.ContainsFunc(w.arrivals[stmt], func(s leakState) bool {
			return !s.latent && (s.phase == live || s.phase == collected || s.earlier)
		})
		f.Stopped = f.Current && (f.Stopped || listed)
		if failures = append(failures, f); shared {
			w.leak.Reader = w.blindReader
		}
	}
	if !happens {
		return nil
	}
	return failures
}

// isReportOfStart reports whether stmt gives up over an error that the started goroutine sent on a channel of this function.
func (w *leakWalk) isReportOfStart(stmt *ast.ReturnStmt) bool {
	return index.Some(index.Own[*ast.Ident](stmt), func(id *ast.Ident) bool {
		definition, _ := w.g.Definition(w.g.LocalOf(id))
		receive, ok := definition.Value.(*ast.UnaryExpr)
		return ok && index.IsError(w.g.TypeOf(id)) && w.g.LocalOf(receive.X) != nil && w.g.Mentions(w.leak.Start, w.g.LocalOf(receive.X))
	})
}

// callersDropResult reports whether every caller leaves fn's first result alone when fn fails.
func (a *Analysis) callersDropResult(fn *index.Func) bool {
	return !slices.ContainsFunc(a.Callers(fn).Calls, func(call *ast.CallExpr) bool {
		branch := a.FailureBranch(call)
		result := a.ObjectOf(a.AssignedTo(call, 0))
		return result != nil && (branch == nil || !a.Leaves(branch.List) || a.Mentions(branch, result))
	})
}

// nilErrorSetBy returns the local to which a statement assigns the error of a function that never returns one, or nil.
func (a *Analysis) nilErrorSetBy(n ast.Node) *types.Var {
	assign, ok := n.(*ast.AssignStmt)
	if !ok {
		return nil
	}
	call, ok := assign.Rhs[0].(*ast.CallExpr)
	if !ok || a.ErrorOf(call) == nil || !a.neverFails(a.Called(call)) {
		return nil
	}
	return a.ErrorOf(call)
}

func (a *Analysis) neverFails(fn *index.Func) bool {
	// A lone return is a stub, for code that is yet to come or that another platform has.
	if fn == nil || len(fn.Body.List) < 2 {
		return false
	}
	last := fn.Sig.Results().Len() - 1
	// A deferred call can set a named result.
	return fn.Sig.Results().At(last).Name() == "" &&
		!index.Some(index.Own[*ast.ReturnStmt](fn.Body), func(stmt *ast.ReturnStmt) bool { return !a.IsNil(a.ReturnedAt(fn, stmt, last)) })
}
