package index

import "testing"

func TestRunawayRecursionPanicsBeforeTheStackOverflows(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the recursion ended without a panic")
		}
	}()
	var x Index
	var descend func(depth int) int
	descend = func(depth int) int {
		if x.checkpoint(); depth == 1<<20 {
			return 0
		}
		return descend(depth+1) + 1
	}
	descend(0)
}
