package linediff

import (
	"slices"
	"testing"
)

var before, after = []byte("a\nb\nc\nd"), []byte("new\na\nB\nc\n")

func TestReplacements(t *testing.T) {
	want := []Replacement{{1, 1, 0, 0, "new\n"}, {2, 3, 2, 4, "B\n"}, {4, 5, 6, 7, ""}}
	if got := Replacements(before, after); !slices.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestOrigins(t *testing.T) {
	if got := Origins(before, after); !slices.Equal(got, []int{1, 1, 2, 3}) {
		t.Errorf("got %v", got)
	}
	if got := Origins([]byte("a\nb\nc\n"), []byte("A\nB\nB\nc\n")); !slices.Equal(got, []int{1, 2, 2, 3}) {
		t.Errorf("for a run of lines, got %v", got)
	}
}
