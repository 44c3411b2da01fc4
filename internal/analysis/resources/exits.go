package resources

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// An Exit is a place at which a resource still runs, with nothing arranged that will stop it.
type Exit struct {
	// Node is a move of the resource's function, such as a return.
	Node ast.Node
	// Current says that the latest value runs, and is not in the resource's List.
	Current bool
	// Earlier says that values which an outer variable has collected run.
	Earlier bool
	// Settled says that on some other way here it is already stopped, or in other hands.
	Settled bool
	// Failed says that on some other way here the start had failed.
	Failed bool
	// After says that the place is behind Node, the last statement of a pass, and not in front of it.
	After bool
	// Deferred says that the stop is put off until the return has its results.
	Deferred bool
}

// Abandoning lists, in source order, the moves that are picked and at which a return would abandon a resource.
func (a *Analysis) Abandoning(r *Resource, picks func(ast.Node) bool) []Exit {
	return a.abandoning(r, picks, false)
}

// abandoning is Abandoning. With possible, it takes no path on which a function that never fails has failed.
func (a *Analysis) abandoning(r *Resource, picks func(ast.Node) bool, possible bool) []Exit {
	t := a.newTypestate(r)
	t.picks, t.possible = picks, possible
	return t.uncancelled(t.exits, func(n ast.Node) bool { return a.isReadBy(r, n) })
}

func (a *Analysis) newTypestate(r *Resource) *typestate {
	t := &typestate{Analysis: a, r: r, events: map[ast.Node]event{}}
	for _, u := range r.Uses {
		t.note(u)
	}
	return t
}

// uncancelled returns the exits that find lists, but for those at which a cancellation really ends the resource.
func (t *typestate) uncancelled(find func() []Exit, isRead func(ast.Node) bool) []Exit {
	exits := find()
	if !t.r.kind.Cancellable || len(exits) == 0 {
		return exits
	}
	signals := t.noteSignals(t.r.Start)
	left := find()
	return slices.DeleteFunc(exits, func(exit Exit) bool {
		if t.r.kind.NeedsReader && !isRead(exit.Node) {
			return false
		}
		return !slices.ContainsFunc(left, func(other Exit) bool { return other.Node == exit.Node }) ||
			slices.ContainsFunc(signals, func(signal ast.Expr) bool {
				return t.IsCancelledAt(exit.Node, signal) || t.EndsWithCall(signal)
			})
	})
}

// isReadBy reports whether a watch has a reader by n: a goroutine, or a function that leaves it to
// cancellation on every way out. That one has no failure that is worse than its success.
func (a *Analysis) isReadBy(r *Resource, n ast.Node) bool {
	return slices.ContainsFunc(r.Uses, func(u Use) bool {
		return u.Reads() && a.CanFollow(cmp.Or[ast.Node](a.Statement(u.At), u.At), n) &&
			(isReadByGoroutine(u) || !a.HasOwner(r))
	})
}

// HasOwner reports whether some path of its function stops a resource, returns it or hands it on.
func (a *Analysis) HasOwner(r *Resource) bool {
	return slices.ContainsFunc(r.Uses, func(u Use) bool {
		return a.Stops(r, u) || a.HandsOn(r, u) || u.Kind == values.Returned && u.Frame == nil
	})
}

// An event is a set of things that a move does to a resource.
type event uint8

const (
	// stops stops it there and then.
	stops event = 1 << iota
	// stopsAll stops it through something other than its name, such as the list of all passes.
	stopsAll
	// settles leaves it to others, or arranges for a later stop.
	settles
	collects
	// renames gives its name to a value that stands for it.
	renames
	// drains reads its channel until that closes, in a callee.
	drains
)

// A typestate follows the state of a resource along the paths from its start.
type typestate struct {
	*Analysis

	r        *Resource
	picks    func(ast.Node) bool
	possible bool
	events   map[ast.Node]event
	// settled says that its end was arranged before it started.
	settled bool
	// reads are the channels that are ranged over, and open the ok variables of receives.
	reads []ast.Expr
	open  []*types.Var
}

func (t *typestate) note(u Use) {
	at := t.Visited(u.At)
	switch stopsIt := t.Stops(t.r, u); {
	case stopsIt && u.Mode == control.AtOnce && t.r.IsLaunch(u.At): // a Start that first ends an earlier run
	case stopsIt && u.Mode == control.AtOnce:
		at = t.hoist(u.At, at)
		if t.events[at] |= stops; t.r.Place.Root == nil || !t.Mentions(at, t.r.Place.Root) {
			t.events[at] |= stopsAll
		}
	case stopsIt && u.Mode == control.Deferred:
		t.events[t.hoist(u.At, at)] |= settles
		t.settle(u)
	case stopsIt, t.HandsOn(t.r, u):
		t.settle(u)
	case u.Kind == values.Returned && u.Frame == nil && (u.Value != nil || !t.callersDropResult(t.r.Func, u.Result)):
		t.events[at] |= settles
	case t.collects(t.r, u):
		t.events[at] |= collects
	case u.Kind == values.Held && !u.inner && (index.Path{Root: u.Target, Steps: u.Steps}) == t.r.Place:
		t.events[at] |= renames
	case u.Reads() && u.At != u.Node && u.Mode == control.AtOnce && t.readsToTheEnd(u):
		t.events[at] |= drains
	case u.Kind == values.Ranged && u.At == u.Node && isChannel(t.TypeOf(u.Value)):
		t.reads = append(t.reads, u.Value)
	case u.Kind == values.Received && u.At == u.Node:
		t.open = append(t.open, t.LocalOf(t.AssignedTo(u.Node.(ast.Expr), 1)))
	}
}

// readsToTheEnd reports whether the function that makes a read returns only once it has seen the channel close.
func (t *typestate) readsToTheEnd(u Use) bool {
	inner := typestate{Analysis: t.Analysis}
	if u.Kind == values.Ranged {
		inner.reads = []ast.Expr{u.Value}
	} else {
		inner.open = []*types.Var{t.LocalOf(t.AssignedTo(u.Node.(ast.Expr), 1))}
	}
	return !t.Reaches(t.FuncOf(u.Node).Body, func(m control.Move) bool { return m.Return() != nil }, inner.seesClosed)
}

func (t *typestate) settle(u Use) {
	at := t.Visited(u.At)
	t.events[at] |= settles
	if t.r.inherited {
		return
	}
	t.settled = t.settled || at == t.Visited(t.r.Start) || t.Dominates(u.At, t.r.Start) ||
		t.CanFollow(u.At, t.r.Start) && !t.CanFollow(t.r.Start, u.At)
}

// hoist moves a stop up to the loop, or the test, that only finds what there is to stop.
func (t *typestate) hoist(stop, at ast.Node) ast.Node {
	e, _ := stop.(ast.Expr)
	if call, ok := stop.(*ast.CallExpr); ok {
		e = call.Fun
	}
	if e == nil || t.Root(e) == nil {
		return at
	}
	root := t.ObjectOf(t.Root(e))
	for parent := range t.Ancestors(stop) {
		switch parent := parent.(type) {
		case *ast.IfStmt:
			x, _ := t.NilTest(control.Condition{Expr: parent.Cond, Holds: true})
			if index.Contains(parent.Body, stop) &&
				(x != nil && t.Mentions(x, root) || parent.Init != nil && index.DeclaredIn(root, parent.Init)) {
				at = parent.Cond
			}
		case *ast.RangeStmt:
			if parent.Value != nil && t.ObjectOf(parent.Value) == root || t.ObjectOf(parent.X) == root {
				at = parent.X
			}
		}
	}
	return at
}

// noteSignals counts what cancels the contexts of a call, or closes its stop channels, as a stop. It returns those.
func (t *typestate) noteSignals(call *ast.CallExpr) (signals []ast.Expr) {
	signals = t.signalsOf(call)
	for i := 0; i < len(signals); i++ {
		for _, origin := range t.OriginsWithin(values.Value{Expr: signals[i]}, func(e values.Edge) bool {
			return e.Kind == values.Assigned || e.Kind == values.Part
		}) {
			made, _ := origin.From.Expr.(*ast.CallExpr)
			if made == nil || t.FuncOf(made) != t.r.Func || t.CalleeName(made) == "context.WithoutCancel" {
				continue
			}
			for _, parent := range append(t.signalsOf(made), t.DoneOf(made)) {
				if parent != nil && !slices.Contains(signals, parent) {
					signals = append(signals, parent)
				}
			}
			if i := slices.IndexFunc(t.Results(made), library.IsCancelFunc); i >= 0 || origin.Kind == values.Made {
				t.noteEnds(t.place(t.r.Func, t.UsesOf(made, values.Query{Result: max(i, 0)})))
			}
		}
	}
	return signals
}

// noteEnds takes the uses of a cancel function or a stop channel.
func (t *typestate) noteEnds(uses []Use) {
	for _, u := range uses {
		ends := t.callsStop(u.Use) || u.Kind == values.Builtin && t.isClosed(u.Value)
		switch {
		case t.r.IsLaunch(u.At):
		case ends && u.Mode == control.AtOnce, u.Kind == values.Returned && u.Frame == nil:
			t.events[t.Visited(u.At)] |= stops | stopsAll
		case ends, t.HandsOn(t.r, u) && (u.Kind != values.Lent || !t.isChannelUse(u)):
			t.settle(u)
		}
	}
}

// A state is how a value stands on one path.
type state struct{ settled, listed bool }

func (t *typestate) exits() []Exit {
	if t.settled {
		return nil
	}
	found, again := t.afterSuccess()
	if again.runs {
		// What the list already has is abandoned whatever becomes of this pass.
		t.walk(index.Unknown, state{listed: true}, stopsAll|settles, found)
	}
	if again.settled {
		t.walk(index.Unknown, state{listed: true, settled: true}, 0, found)
	}
	failed := map[ast.Node][]state{}
	if slices.ContainsFunc(t.Results(t.r.Start), index.IsError) && t.HowRun(t.r.Start) == control.AtOnce {
		t.walk(index.Yes, state{}, 0, failed)
	}
	var exits []Exit
	for _, n := range slices.SortedFunc(maps.Keys(found), func(a, b ast.Node) int {
		return cmp.Compare(a.Pos(), b.Pos())
	}) {
		has := func(s state) bool { return slices.Contains(found[n], s) }
		exit := Exit{Node: n, Current: has(state{}), Earlier: has(state{listed: true}), Failed: failed[n] != nil}
		exit.Settled = exit.Earlier && has(state{settled: true, listed: true}) ||
			exit.Current && (has(state{settled: true}) || again.listedAt[n])
		if exit.Current || exit.Earlier {
			exits = append(exits, exit)
		}
	}
	return exits
}

// A recurrence says how collected values stand when the start runs again.
type recurrence struct {
	runs, settled bool
	// listedAt has the moves that the latest value can get to once it is collected.
	listedAt map[ast.Node]bool
}

func (t *typestate) afterSuccess() (found map[ast.Node][]state, again recurrence) {
	found, again.listedAt = map[ast.Node][]state{}, map[ast.Node]bool{}
	for _, s := range t.walk(index.No, state{listed: t.events[t.Visited(t.r.Start)]&collects != 0},
		stops|settles, found) {
		again.runs, again.settled = again.runs || s.listed && !s.settled, again.settled || s.listed && s.settled
	}
	for n, states := range found {
		again.listedAt[n] = slices.ContainsFunc(states, func(s state) bool { return s.listed })
	}
	return found, again
}

// walk adds to found how the value stands at the picked moves, given whether the start
// has failed and which events settle it. It returns how it stands when the start runs again.
func (t *typestate) walk(failed index.Truth, first state, settling event, found map[ast.Node][]state) (again []state) {
	control.SimulateWith(t.Control, t.r.Start, t.scenario(failed), first, func(s state, m control.Move, _ control.Scenario) (state, bool) {
		switch {
		case m.Runs(t.r.Start):
			again = append(again, s)
			return s, false
		case failed == index.No && t.seesClosed(m):
			s.settled = true
		case m.Node == nil:
		case t.events[m.Node]&settling != 0, !s.listed && t.losesName(m.Node):
			s.settled = true
		case t.events[m.Node]&collects != 0:
			s.listed = true
		}
		if m.Node != nil && t.picks(m.Node) {
			found[m.Node] = append(found[m.Node], s)
		}
		return s, true
	})
	return again
}

func (t *typestate) scenario(failed index.Truth) control.Scenario {
	s := control.Scenario{Known: control.Known{}.With(t.ErrorOf(t.r.Start), failed)}
	if t.r.inherited {
		s.Known = control.Known{}
	}
	if t.r.Place.Steps == "" && !t.r.Launched {
		s.Known = s.Known.With(t.r.Place.Root, failed.Not())
	}
	s.Decide = func(e ast.Expr, _ control.Scenario) index.Truth {
		switch call, _ := e.(*ast.CallExpr); {
		case call == t.r.Start && slices.ContainsFunc(t.Results(call), index.IsError):
			return failed
		case call != nil && t.possible && slices.ContainsFunc(t.Results(call), index.IsError) &&
			t.neverFails(t.Called(call)):
			return index.No
		}
		return index.Unknown
	}
	return s
}

// seesClosed reports whether a move is made only once a channel of the value has
// closed, and so the value has ended. For a ticker that is never.
func (t *typestate) seesClosed(m control.Move) bool {
	return t.events[m.Node]&drains != 0 || m.Exhausted != nil && slices.Contains(t.reads, m.Exhausted.X) ||
		slices.ContainsFunc(t.open, func(ok *types.Var) bool { return t.Says(m.Taken, ok, false) })
}

func (t *typestate) losesName(n ast.Node) bool {
	return t.events[n]&renames == 0 &&
		slices.ContainsFunc(index.AssignedBy(n), func(target ast.Expr) bool { return t.PathOf(target).Covers(t.r.Place) })
}
