package control

import (
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A Problem is a forward data-flow problem over one function. Its functions must be monotone, and leave
// their arguments as they are.
type Problem[S any] struct {
	Entry    S
	Transfer func(S, Move) S
	// Join merges the states of two paths, and reports whether that differs from old.
	Join func(old, arriving S) (joined S, changed bool)
}

// A Solution has the state before each move of a function.
type Solution[S any] struct {
	analysis *Analysis
	graph    *graph
	before   []S
}

// Solve finds the fixed point of a problem. Unlike Walk, it merges paths, so its cost does not
// grow with the number of states.
func Solve[S any](a *Analysis, fn *index.Func, p Problem[S]) Solution[S] {
	g := a.graphOf(fn)
	before := make([]S, len(g.live))
	reached, dirty := make([]bool, len(g.live)), make([]bool, len(g.live))
	before[0], reached[0], dirty[0] = p.Entry, true, true
	for again := true; again; {
		again = false
		for i, v := range g.live {
			if !dirty[i] {
				continue
			}
			dirty[i] = false
			after := before[i]
			if !v.isEmpty() {
				after = p.Transfer(after, v.Move)
			}
			for _, succ := range v.succs {
				state, changed := after, true
				if reached[succ.order] {
					state, changed = p.Join(before[succ.order], after)
				}
				if changed {
					before[succ.order], reached[succ.order], dirty[succ.order] = state, true, true
					again = again || succ.order <= v.order
				}
			}
		}
	}
	return Solution[S]{a, g, before}
}

// Before returns the state in which n begins to run. It reports false if n cannot run, or lies in another function.
func (s Solution[S]) Before(n ast.Node) (state S, runs bool) {
	if v := s.analysis.vertexOf(n); v.isLive() && v.graph.fn == s.graph.fn {
		return s.before[v.order], true
	}
	return state, false
}
