package index

import (
	"math/rand/v2"
	"testing"
)

// reachability asks, of a random graph, which nodes can get to node 0.
type reachability struct {
	*Index

	succs [][]int
}

func (r reachability) reaches(node int) bool {
	return Fixpoint(r.Index, "reaches", node, false, func() bool {
		// A plain Memo on the way must not keep what an unfinished cycle told it.
		return node == 0 || Memo(r.Index, "some successor", node, func() (found bool) {
			for _, succ := range r.succs[node] {
				found = r.reaches(succ) || found
			}
			return found
		})
	})
}

func TestFixpointDoesNotDependOnTheOrderOfQuestions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		succs := make([][]int, 2+random.IntN(12))
		for node := range succs {
			for range random.IntN(4) {
				succs[node] = append(succs[node], random.IntN(len(succs)))
			}
		}
		want := map[int]bool{0: true}
		for range succs {
			for node := range succs {
				for _, succ := range succs[node] {
					want[node] = want[node] || want[succ]
				}
			}
		}
		r := reachability{New(nil), succs}
		for _, node := range random.Perm(len(succs)) {
			if got := r.reaches(node); got != want[node] {
				t.Fatalf("in %v, node %d reaches 0: got %v", succs, node, got)
			}
		}
	}
}

func TestACrashLeavesNoHalfAnswer(t *testing.T) {
	x := New(nil)
	func() {
		defer func() { _ = recover() }()
		Memo(x, "outer", 1, func() int { return Memo(x, "inner", 1, func() int { panic("crash") }) })
	}()
	if got := Memo(x, "outer", 1, func() int { return 7 }); got != 7 {
		t.Errorf("got %d, want the new answer", got)
	}
}
