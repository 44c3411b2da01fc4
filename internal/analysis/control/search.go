package control

// borrowTable returns a table of zeros by vertex id. Its user zeroes it again and gives it to returnTable.
func (g *graph) borrowTable() []int32 {
	if len(g.spare) == 0 {
		return make([]int32, g.size)
	}
	table := g.spare[len(g.spare)-1]
	g.spare = g.spare[:len(g.spare)-1]
	return table
}

func (g *graph) returnTable(table []int32) { g.spare = append(g.spare, table) }

func successors(v *vertex) []*vertex { return v.succs }

func predecessors(v *vertex) []*vertex { return v.preds }

func byMove[S any](step func(S, Move) (S, bool)) func(S, *vertex) (S, bool) {
	return func(state S, v *vertex) (S, bool) { return step(state, v.Move) }
}

// traverse is a breadth-first search that comes to each vertex once in each state. step is spared the empty vertices.
func traverse[S comparable](first []*vertex, start S, next func(*vertex) []*vertex, step func(S, *vertex) (S, bool)) {
	if len(first) == 0 {
		return
	}
	// The visits of one vertex form a list, by their places in the queue counted from 1.
	type visit struct {
		state    S
		vertex   *vertex
		previous int32
	}
	g := first[0].graph
	queue, latest := make([]visit, 0, 8), g.borrowTable()
	push := func(vertices []*vertex, state S) {
		for _, v := range vertices {
			i := latest[v.id]
			for i > 0 && queue[i-1].state != state {
				i = queue[i-1].previous
			}
			if i == 0 {
				queue = append(queue, visit{state, v, latest[v.id]})
				latest[v.id] = int32(len(queue))
			}
		}
	}
	push(first, start)
	for i := 0; i < len(queue); i++ { //nolint:intrange // the queue grows
		v, state, more := queue[i].vertex, queue[i].state, true
		if !v.isEmpty() {
			state, more = step(state, v)
		}
		if more {
			push(next(v), state)
		}
	}
	for i := range queue {
		latest[queue[i].vertex.id] = 0
	}
	g.returnTable(latest)
}

func (m *Move) isEmpty() bool {
	return m.Node == nil && m.Taken.Expr == nil && m.Select == nil && m.Enter == nil && m.Exhausted == nil
}

// findComponents is the second pass of Kosaraju's algorithm. No path leads to a component with a lower number.
func (g *graph) findComponents() {
	var stack []*vertex
	for i, root := range g.live {
		if root.component > 0 {
			continue
		}
		for root.component, stack = int32(i+1), append(stack, root); len(stack) > 0; {
			v := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			for _, pred := range v.preds {
				if pred.component == 0 {
					pred.component, stack = root.component, append(stack, pred)
				}
				pred.inCycle = pred.inCycle || pred.component == root.component
			}
		}
	}
}

// reaches reports whether a path of at least one step leads from v to goal.
func (v *vertex) reaches(goal *vertex) (reached bool) {
	if !v.isLive() || !goal.isLive() || v.graph != goal.graph || v.component > goal.component {
		return false
	}
	onward := func(w *vertex) []*vertex {
		if reached = reached || w.component == goal.component || w.dominates(goal); reached ||
			w.component > goal.component {
			return nil
		}
		return w.succs
	}
	traverse(v.succs, struct{}{}, onward, func(none struct{}, _ *vertex) (struct{}, bool) { return none, true })
	return reached
}
