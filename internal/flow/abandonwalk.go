package flow

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"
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
}

// A leakWalk follows the paths from a start to the returns of its function.
type leakWalk struct {
	g     *Graph
	fn    *Func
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

func newLeakWalk(g *Graph, fn *Func, leak *Leak, t *tracker) *leakWalk {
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

// visited returns the node of the function's own body that Walk visits when n, or the literal around it, is reached.
func (w *leakWalk) visited(n ast.Node) ast.Node {
	for w.g.FuncOf(n) != w.fn {
		n = w.g.FuncOf(n).Node
	}
	node, _, _ := w.g.placeAfter(n)
	return node
}

func (w *leakWalk) noteHolder(h holder) {
	if !strings.HasSuffix(string(h.route), string(started)) {
		return
	}
	w.namedResult = w.namedResult || h.local.Kind() == types.ResultVar
	if h.local == w.leak.Local && h.route == w.leak.running.route {
		w.rewraps = append(w.rewraps, h.at)
	}
	loop := w.g.LoopOf(w.leak.Start)
	if loop == nil || DeclaredIn(h.local, loop) || !Contains(loop, h.at) || !strings.Contains(string(h.route), string(element)) {
		return
	}
	if w.collects[w.visited(h.at)] = true; h.route == w.leak.running.route.behind(element) {
		w.leak.List = h.local
	}
}

// followEnder treats what cancels a context, or closes a stop channel, as a way to stop the value.
func (w *leakWalk) followEnder(t *tracker, ender ast.Expr) {
	if done := w.g.DoneOf(ender); done != nil {
		ender = done
	}
	w.enders = append(w.enders, ender)
	v := w.g.LocalOf(ender)
	if !IsContext(w.g.TypeOf(ender)) {
		if v != nil && !IsParameter(v) {
			for _, use := range w.g.Uses(v) {
				if call, ok := w.g.Parent(use).(*ast.CallExpr); ok && w.g.CalleeName(call) == "close" && Contains(w.fn.Node, call) {
					t.record(call, stopped)
				}
			}
		}
		return
	}
	if v == nil {
		return
	}
	reaching, _ := w.g.Reaching(v, ender)
	for _, a := range reaching {
		derived, ok := a.Value.(*ast.CallExpr)
		if !ok || a.Node.End() > ender.Pos() {
			continue
		}
		if cancel := w.g.LocalOf(w.g.AssignedTo(derived, 1)); cancel != nil && strings.HasPrefix(TypeName(cancel.Type()), "context.Cancel") {
			t.hold(cancel, a.Node, flowing{route: started}, false)
		}
		if w.g.CalleeName(derived) != "context.WithoutCancel" {
			for _, parent := range w.g.endersOf(derived) {
				w.followEnder(t, parent)
			}
		}
	}
}

func (w *leakWalk) noteEvent(e event) {
	own := w.g.FuncOf(e.node) == w.fn
	if channel, ok := e.node.(ast.Expr); ok && e.deed == read && own {
		if receive, ok := w.g.Parent(channel).(*ast.UnaryExpr); ok {
			channel = w.g.AssignedTo(receive, 1)
		}
		w.closed = append(w.closed, channel)
	}
	if _, inCallee := e.node.(*ast.CallExpr); e.deed&readBlindly != 0 && (!own || inCallee && e.deed != readBlindly) {
		w.blindReader = e.node
	}
	if !own {
		e.deed &^= returned
	}
	if e.node == ast.Node(w.leak.Start) {
		e.deed &= spawned | stored
	} else if Contains(w.leak.Start, e.node) {
		e.deed &^= signalled // its own goroutine, saying that it is done
	}
	for _, n := range w.placesOf(e.node) {
		at := w.visited(n)
		later := w.g.FuncOf(n) != w.fn || !w.happensAtOnce(n)
		if e.deed&ended != 0 && !later {
			at = w.hoisted(n, at)
		}
		w.deeds[at] |= e.deed
		if e.deed&handedOff != 0 || e.deed&ended != 0 && (later || e.deed&spawned != 0) {
			w.settles[at] = true
			w.settledFromTheStart = w.settledFromTheStart || n.Pos() < w.leak.Start.End() && !w.isEarlierHandOff(n)
		}
	}
}

// isEarlierHandOff reports whether n, which stands before the start, hands on a value that the variable held before.
func (w *leakWalk) isEarlierHandOff(n ast.Node) bool {
	return w.g.FuncOf(n) == w.fn && w.happensAtOnce(n) && len(w.leak.Fields) == 0 && w.g.isAssigned(w.start, w.leak.Local) && !Contains(w.start, n)
}

// placesOf returns n or, if it lies in a closure that a local holds, the places where that closure is used.
func (w *leakWalk) placesOf(n ast.Node) []ast.Node {
	outer := n
	for w.g.FuncOf(outer) != w.fn {
		outer = w.g.FuncOf(outer).Node
	}
	literal, ok := outer.(*ast.FuncLit)
	if !ok || w.g.LocalOf(w.g.AssignedTo(literal, 0)) == nil {
		return []ast.Node{n}
	}
	var places []ast.Node
	for _, use := range w.g.Uses(w.g.LocalOf(w.g.AssignedTo(literal, 0))) {
		if _, assigns := w.g.AssignmentAt(use); !assigns && Contains(w.fn.Node, use) && !Contains(literal, use) {
			places = append(places, use)
		}
	}
	return places
}

// happensAtOnce reports whether n is a statement or a plain call, and not a deferred call or a function value.
func (w *leakWalk) happensAtOnce(n ast.Node) bool {
	e, ok := n.(ast.Expr)
	if !ok {
		return true
	}
	call, ok := e.(*ast.CallExpr)
	if !ok {
		call = w.g.CallOf(e)
	}
	if call == nil {
		_, isFunction := w.g.TypeOf(e).Underlying().(*types.Signature)
		_, deferred := w.g.Statement(n).(*ast.DeferStmt)
		return !isFunction && !deferred
	}
	return w.g.HowRun(call) == AtOnce
}

// hoisted moves a stop up to the test or loop that only makes sure that there is something to stop.
func (w *leakWalk) hoisted(n, at ast.Node) ast.Node {
	e, ok := n.(ast.Expr)
	if call, isCall := n.(*ast.CallExpr); isCall && w.g.Receiver(call) != nil {
		e = call.Fun
	}
	if !ok || w.g.Root(e) == nil {
		return at
	}
	root := w.g.ObjectOf(w.g.Root(e))
	for parent := range w.g.Ancestors(n) {
		switch parent := parent.(type) {
		case *ast.IfStmt:
			x, _ := w.g.NilTest(Condition{parent.Cond, true})
			if Contains(parent.Body, n) && (x != nil && w.g.Mentions(x, root) || parent.Init != nil && DeclaredIn(root, parent.Init)) {
				at = parent.Cond
			}
		case *ast.RangeStmt:
			if parent.Value != nil && w.g.ObjectOf(parent.Value) == root || w.g.ObjectOf(parent.X) == root {
				at = parent.X
			}
		}
	}
	return at
}

func (w *leakWalk) first() leakState {
	s := leakState{phase: live, shared: w.deeds[w.start]&spawned != 0}
	if results := w.g.Results(w.leak.Start); len(results) > 0 && IsError(results[len(results)-1]) && w.g.HowRun(w.leak.Start) == AtOnce {
		s.phase, s.errorKept = untested, true
	} else if w.collects[w.start] {
		s.phase = collected
	}
	return s
}

func (w *leakWalk) step(s leakState, m Move) (leakState, bool) {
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
	case s.phase != collected && w.g.isAssigned(m.Node, w.leak.Local) && !slices.Contains(w.rewraps, m.Node):
		s.phase = settled
	}
	s.errorKept = s.errorKept && !w.g.isAssigned(m.Node, w.err)
	if stmt, ok := m.Node.(*ast.ReturnStmt); ok && w.g.Parent(stmt) != nil {
		w.arrivals[stmt] = append(w.arrivals[stmt], s)
	}
	return s, s.phase != settled
}

func (w *leakWalk) stopsOnlyCurrent(n ast.Node) bool {
	return w.leak.Local != nil && w.g.Mentions(n, w.leak.Local)
}

// branch learns from a test, and rules out the outcome that cannot happen.
func (w *leakWalk) branch(s leakState, c Condition) (leakState, bool) {
	for _, e := range w.closed {
		if open := w.g.LocalOf(e); open != nil && w.g.says(c, open, false) {
			return s, false
		}
	}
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
func (w *leakWalk) failures() (failures []Failure) {
	for _, stmt := range slices.SortedFunc(maps.Keys(w.arrivals), func(a, b *ast.ReturnStmt) int { return int(a.Pos() - b.Pos()) }) {
		cancelled := slices.ContainsFunc(w.enders, func(ender ast.Expr) bool { return w.g.IsCancelledAt(stmt, ender) })
		if cancelled || !w.g.IsFailure(stmt) || len(stmt.Results) == 0 && w.namedResult && !w.g.callersDropResult(w.fn) {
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
		f.Stopped = f.Current && (f.Stopped || listed)
		if failures = append(failures, f); shared {
			w.leak.Reader = w.blindReader
		}
	}
	return failures
}

// callersDropResult reports whether every caller leaves fn's first result alone when fn fails.
func (g *Graph) callersDropResult(fn *Func) bool {
	return !slices.ContainsFunc(g.Callers(fn).Calls, func(call *ast.CallExpr) bool {
		branch := g.FailureBranch(call)
		result := g.ObjectOf(g.AssignedTo(call, 0))
		return result != nil && (branch == nil || !g.Leaves(branch.List) || g.Mentions(branch, result))
	})
}

// FailureBranch returns the block that runs when a call fails, if the next thing after the call is a test of its error.
func (g *Graph) FailureBranch(call *ast.CallExpr) *ast.BlockStmt {
	stmt := g.Statement(call)
	check, ok := stmt.(*ast.IfStmt)
	if _, after := g.Siblings(stmt); !ok && len(after) > 0 {
		check, ok = after[0].(*ast.IfStmt)
		ok = ok && check.Init == nil
	}
	if ok && g.Implies(Condition{check.Cond, true}, g.ErrorOf(call), false) {
		return check.Body
	}
	return nil
}
