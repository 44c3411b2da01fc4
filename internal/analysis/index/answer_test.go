package index

import (
	"slices"
	"testing"
)

func TestTheZeroAnswerRefuses(t *testing.T) {
	var none Answer
	if none.Holds() || Proved().And(none).Holds() || none.Reason(nil, "") == "" {
		t.Error("an answer that nobody filled in must refuse, with a reason")
	}
}

func TestThreeValuedLogic(t *testing.T) {
	// In this order, And is the minimum and Or the maximum.
	order := []Truth{No, Unknown, Yes}
	for i, a := range order {
		for j, b := range order {
			if a.And(b) != order[min(i, j)] || a.Or(b) != order[max(i, j)] || (Answer{Truth: a}).And(Answer{Truth: b}).Truth != a.And(b) {
				t.Errorf("%v and %v: and %v, or %v", a, b, a.And(b), a.Or(b))
			}
		}
	}
}

func TestEveryStopsAtTheFirstObstacle(t *testing.T) {
	got := Every(slices.Values([]string{"", "a lock", "a channel"}), func(obstacle string) Answer {
		if obstacle == "" {
			return Proved()
		}
		return Undecided(nil, "%s is in the way", obstacle).Advise("release it")
	})
	if want := "a lock is in the way; release it"; got.Reason(nil, "general advice") != want {
		t.Errorf("got %q, want %q", got.Reason(nil, "general advice"), want)
	}
}
