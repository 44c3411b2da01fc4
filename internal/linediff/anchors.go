package linediff

import (
	"slices"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// maxUnanchored is the length of two sequences up to which go-diff's cost, their length times
// their distance, does not matter.
const maxUnanchored = 2000

// Runes compares two sequences of symbols. It first cuts long ones at the symbols that each has
// once, as patience diff does.
func Runes(from, to []rune) (runs []diffmatchpatch.Diff) {
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0 // a timeout would make the result vary between runs
	var done anchor
	for _, cut := range append(anchors(from, to), anchor{len(from), len(to)}) {
		// go-diff appends to its arguments.
		runs = append(runs, differ.DiffMainRunes(slices.Clip(from[done.from:cut.from]),
			slices.Clip(to[done.to:cut.to]), false)...)
		done = cut
	}
	return runs
}

// An anchor is the place of one symbol in both sequences.
type anchor struct{ from, to int }

// anchors returns the longest list of unique symbols that both sequences have in the same order.
func anchors(from, to []rune) []anchor {
	if len(from)+len(to) <= maxUnanchored {
		return nil
	}
	type link struct {
		anchor
		previous *link
	}
	// tails has, for each length, the list that ends earliest in to.
	var tails []*link
	inFrom, inTo := soleIndexes(from), soleIndexes(to)
	for i, symbol := range from {
		j, shared := inTo[symbol]
		if !shared || j < 0 || inFrom[symbol] < 0 {
			continue
		}
		next := &link{anchor: anchor{i, j}}
		length, _ := slices.BinarySearchFunc(tails, j, func(tail *link, j int) int { return tail.to - j })
		if length > 0 {
			next.previous = tails[length-1]
		}
		if length == len(tails) {
			tails = append(tails, nil)
		}
		tails[length] = next
	}
	if len(tails) == 0 {
		return nil
	}
	var longest []anchor
	for l := tails[len(tails)-1]; l != nil; l = l.previous {
		longest = append(longest, l.anchor)
	}
	slices.Reverse(longest)
	return longest
}

// soleIndexes maps each symbol to its index, or to -1 if it has several.
func soleIndexes(symbols []rune) map[rune]int {
	indexes := map[rune]int{}
	for i, symbol := range symbols {
		if _, repeated := indexes[symbol]; repeated {
			i = -1
		}
		indexes[symbol] = i
	}
	return indexes
}
