package index

import "slices"

// Memo returns compute's answer to a named question about a subject, computing it once per index.
// A question that can come back to itself, as over a cyclic call graph, needs Fixpoint or Prove.
func Memo[K comparable, V any](x *Index, question string, subject K, compute func() V) V {
	var none V
	return solve(&x.memos, question, subject, none, nil, compute)
}

// Fixpoint is Memo for a recursive question. Where the question reaches itself, it is first
// answered with seed, and the whole cycle is computed again until no answer changes. compute must be
// monotone. An answer never depends on which member of a cycle was asked about first.
func Fixpoint[K, V comparable](x *Index, question string, subject K, seed V, compute func() V) V {
	return solve(&x.memos, question, subject, seed, func(a, b V) bool { return a == b }, compute)
}

// Prove is Fixpoint for a question about safety: recursion alone is no obstacle.
func Prove[K comparable](x *Index, question string, subject K, compute func() Answer) Answer {
	same := func(a, b Answer) bool { return a.Holds() == b.Holds() }
	return solve(&x.memos, question, subject, Proved(), same, compute)
}

type memoState uint8

const (
	// stale must be computed; its value is the seed, or the answer from the cycle's last round.
	stale memoState = iota
	active
	// provisional rests on the value of a question that is still active.
	provisional
	final
)

type memo struct {
	// head is the outermost active question that the value rests on; depth is the place in memos.active.
	head  *memo
	depth int32
	state memoState
	// iterates says that the question has a seed, and so can cut a cycle.
	iterates bool
	// changed says that some value of its cycle changed in this round.
	changed bool
}

// A table holds the answers to one question.
type table[K comparable, V any] map[K]*answered[V]

type answered[V any] struct {
	memo

	value V
}

// memos finds the cycles among questions as Tarjan's algorithm finds strongly connected components.
type memos struct {
	// tables maps each question to its table.
	tables      map[string]any
	active      []*memo
	provisional []*memo
}

func solve[K comparable, V any](m *memos, question string, subject K, seed V, same func(a, b V) bool, compute func() V) V {
	known := m.tables[question]
	if known == nil {
		known = table[K, V]{}
		m.tables[question] = known
	}
	answers := known.(table[K, V]) // two questions must not share a name
	entry := answers[subject]
	if entry == nil {
		entry = &answered[V]{memo{iterates: same != nil}, seed}
		answers[subject] = entry
	}
	value := entry.value
	switch {
	case entry.state == final:
	case entry.state == stale:
		m.settle(&entry.memo, func() (changed bool) {
			previous := value
			value = compute()
			entry.value = value
			return entry.iterates && !same(previous, value)
		})
	case entry.state == active && !entry.iterates:
		if !slices.ContainsFunc(m.active[entry.depth:], func(e *memo) bool { return e.iterates }) {
			return value // nothing in this cycle has a seed, so it gets the zero value, which for an Answer is unknown
		}
		return compute()
	default:
		m.restOn(&entry.memo)
	}
	return value
}

// restOn records that the innermost active question has used an unfinished value.
func (m *memos) restOn(entry *memo) {
	for entry.state == provisional {
		entry = entry.head
	}
	if top := m.active[len(m.active)-1]; top.head == nil || entry.depth < top.head.depth {
		top.head = entry
	}
}

// settle computes an entry, and if it heads a cycle, does so until nothing in the cycle changes.
func (m *memos) settle(entry *memo, round func() (changed bool)) {
	const maxRounds = 64
	outside := len(m.provisional)
	endRound := func(state memoState) {
		for _, member := range m.provisional[outside:] {
			member.state = state
		}
		m.provisional = m.provisional[:outside]
	}
	entry.state, entry.depth = active, int32(len(m.active))
	m.active = append(m.active, entry)
	defer func() {
		if m.active = m.active[:entry.depth]; entry.state == active { // a rule has crashed
			entry.state = stale
			endRound(stale)
		}
	}()
	for range maxRounds {
		entry.head, entry.changed = nil, false
		changed := round()
		switch changed = changed || entry.changed; {
		case entry.head != nil && entry.head != entry:
			asker := m.active[entry.depth-1]
			if asker.changed = asker.changed || changed; asker.head == nil || entry.head.depth < asker.head.depth {
				asker.head = entry.head
			}
			entry.state, m.provisional = provisional, append(m.provisional, entry)
			return
		case entry.head == nil || !changed:
			entry.state = final
			endRound(final)
			return
		}
		endRound(stale)
	}
	panic("a recursive question does not settle")
}
