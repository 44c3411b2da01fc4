package linediff

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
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

func TestLongTextsAreCutAtUniqueLinesAndLoseNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		var old []string
		for range maxUnanchored {
			old = append(old, fmt.Sprintln(random.IntN(maxUnanchored)))
		}
		next := slices.Clone(old)
		const moves = 30
		for range moves {
			from := random.IntN(len(next))
			line := next[from]
			next = slices.Delete(next, from, from+1)
			next = slices.Insert(next, random.IntN(len(next)), line)
		}
		before, after := []byte(strings.Join(old, "")), []byte(strings.Join(next, ""))
		if !bytes.Equal(Replace(before, Replacements(before, after)), after) {
			t.Fatal("the replacements do not give the new text")
		}
		// An anchor that has moved past repeated lines displaces those few.
		if changed := slices.DeleteFunc(Lines(before, after), func(l Line) bool { return l.Mark == ' ' }); len(changed) > 3*moves {
			t.Fatalf("%d moves change %d lines", moves, len(changed))
		}
	}
}
