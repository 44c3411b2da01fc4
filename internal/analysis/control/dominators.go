package control

import (
	"go/ast"
	"slices"
)

// number orders the vertices that can run and builds their dominator tree, by Cooper, Harvey and Kennedy's method.
func (g *graph) number() {
	var visit func(*vertex)
	visit = func(v *vertex) {
		v.order = 0
		for _, succ := range slices.Backward(v.succs) {
			if succ.preds = append(succ.preds, v); succ.order < 0 {
				visit(succ)
			}
		}
		g.live = append(g.live, v)
	}
	visit(g.entry)
	slices.Reverse(g.live)
	for i, v := range g.live {
		v.order = int32(i)
	}

	g.entry.idom = g.entry
	for changed := true; changed; {
		changed = false
		for _, v := range g.live[1:] {
			var idom *vertex
			for _, pred := range v.preds {
				if pred.idom != nil {
					idom = commonDominator(idom, pred)
				}
			}
			changed, v.idom = changed || v.idom != idom, idom
		}
	}
	g.entry.idom = nil

	// leave first counts a subtree's vertices, and then is the next free number in it.
	for _, v := range slices.Backward(g.live) {
		if v.leave++; v.idom != nil {
			v.idom.leave += v.leave
		}
	}
	for _, v := range g.live {
		if v.idom != nil {
			v.enter = v.idom.leave
			v.idom.leave += v.leave
		}
		v.leave = v.enter + 1
	}
}

// commonDominator returns the nearest vertex that dominates both. u may be nil.
func commonDominator(u, v *vertex) *vertex {
	for u != nil && u != v {
		if u.order > v.order {
			u = u.idom
		} else {
			v = v.idom
		}
	}
	return v
}

func (v *vertex) isLive() bool { return v != nil && v.order >= 0 }

// dominates reports whether every path from the entry to w goes through v, which may be w.
func (v *vertex) dominates(w *vertex) bool {
	return v.isLive() && w.isLive() && v.graph.fn == w.graph.fn && v.enter <= w.enter && w.enter < v.leave
}

// CanRun reports whether any path from the entry of n's function leads to n.
func (a *Analysis) CanRun(n ast.Node) bool { return a.vertexOf(n).isLive() }

// Dominates reports whether first has always run before then does. then may lie in a function
// literal within first's function. A compound statement counts as run once it has begun.
func (a *Analysis) Dominates(first, then ast.Node) bool {
	from := a.vertexOf(first)
	if from == nil || a.isShortCircuited(first, then) {
		return false
	}
	to, then := a.vertexIn(from.graph.fn, then)
	if from == to && (to.Node != nil || first == then) {
		if a.evaluatedIn(from, first) == from && a.evaluatedIn(to, then) != to {
			return false // a select has its operands before any case runs
		}
		// A call is made after its operands, whereas a statement has begun before its parts.
		_, isCall := then.(*ast.CallExpr)
		return first.End() <= then.Pos() || isCall && precedesWithin(first, then)
	}
	return from.dominates(to)
}
