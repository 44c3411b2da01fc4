package resources

import (
	"go/ast"
	"go/types"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// visited returns the node of the function's own body that Walk visits when n, or the literal around it, is reached.
func (w *leakWalk) visited(n ast.Node) ast.Node {
	for w.g.FuncOf(n) != w.fn {
		n = w.g.FuncOf(n).Node
	}
	return w.g.Visited(n)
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
	if loop == nil || index.DeclaredIn(h.local, loop) || !index.Contains(loop, h.at) || !strings.Contains(string(h.route), string(element)) {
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
	if !index.IsContext(w.g.TypeOf(ender)) {
		if v != nil && !index.IsParameter(v) {
			for _, use := range w.g.Uses(v) {
				if call, ok := w.g.Parent(use).(*ast.CallExpr); ok && w.g.CalleeName(call) == "close" && index.Contains(w.fn.Node, call) {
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
		if cancel := w.g.LocalOf(w.g.AssignedTo(derived, 1)); cancel != nil && strings.HasPrefix(index.TypeName(cancel.Type()), "context.Cancel") {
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
	} else if index.Contains(w.leak.Start, e.node) {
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
	return w.g.FuncOf(n) == w.fn && w.happensAtOnce(n) && len(w.leak.Fields) == 0 && w.g.IsAssigned(w.start, w.leak.Local) && !index.Contains(w.start, n)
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
		if _, assigns := w.g.AssignmentAt(use); !assigns && index.Contains(w.fn.Node, use) && !index.Contains(literal, use) {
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
	return w.g.HowRun(call) == control.AtOnce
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
			x, _ := w.g.NilTest(control.Condition{Expr: parent.Cond, Holds: true})
			if index.Contains(parent.Body, n) && (x != nil && w.g.Mentions(x, root) || parent.Init != nil && index.DeclaredIn(root, parent.Init)) {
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
