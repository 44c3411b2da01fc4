// Package linediff compares two texts line by line.
package linediff

import (
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// maxDistinctLines stays below the point at which go-diff runs out of runes and panics.
const maxDistinctLines = 1_000_000

// A Line is one line, with its line end, and ' ', '-' or '+'.
type Line struct {
	Mark byte
	Text string
}

// Lines returns the lines of both texts, in the order of a unified diff.
func Lines(before, after []byte) []Line {
	old, next := string(before), string(after)
	runs := []diffmatchpatch.Diff{
		{Type: diffmatchpatch.DiffDelete, Text: old}, {Type: diffmatchpatch.DiffInsert, Text: next},
	}
	if strings.Count(old, "\n")+strings.Count(next, "\n") < maxDistinctLines {
		differ := diffmatchpatch.New()
		from, to, table := differ.DiffLinesToRunes(old, next)
		runs = differ.DiffCharsToLines(Runes(from, to), table)
	}
	marks := map[diffmatchpatch.Operation]byte{
		diffmatchpatch.DiffEqual: ' ', diffmatchpatch.DiffDelete: '-', diffmatchpatch.DiffInsert: '+',
	}
	var lines []Line
	for _, run := range runs {
		for text := range strings.Lines(run.Text) {
			lines = append(lines, Line{marks[run.Type], text})
		}
	}
	return lines
}

// A Replacement puts Text in place of whole lines of a file.
type Replacement struct {
	// Line is the first line to go, and EndLine the first to stay. They are equal for an insertion.
	Line, EndLine int
	// Offset and EndOffset are the same range in bytes.
	Offset, EndOffset int
	Text              string
}

// Replacements lists, in order, the runs of lines that differ.
func Replacements(before, after []byte) []Replacement {
	var all []Replacement
	line, offset := 1, 0
	for _, l := range Lines(before, after) {
		if l.Mark != ' ' && (len(all) == 0 || all[len(all)-1].EndOffset < offset) {
			all = append(all, Replacement{Line: line, EndLine: line, Offset: offset, EndOffset: offset})
		}
		if l.Mark == '+' {
			all[len(all)-1].Text += l.Text
			continue
		}
		line, offset = line+1, offset+len(l.Text)
		if l.Mark == '-' {
			all[len(all)-1].EndLine, all[len(all)-1].EndOffset = line, offset
		}
	}
	return all
}

// Replace makes replacements, which must be in order, in the text that they were worked out for.
func Replace(before []byte, replacements []Replacement) (after []byte) {
	done := 0
	for _, r := range replacements {
		after, done = append(append(after, before[done:r.Offset]...), r.Text...), r.EndOffset
	}
	return append(after, before[done:]...)
}

// Origins returns, for each line of after, the number of the line of before that it is, replaces or follows.
func Origins(before, after []byte) (origins []int) {
	// removed counts the lines just passed that no new line has taken the place of.
	origin, removed := 0, 0
	for _, l := range Lines(before, after) {
		switch l.Mark {
		case '-':
			origin, removed = origin+1, removed+1
		case '+':
			removed = max(removed-1, 0)
			origins = append(origins, max(origin-removed, 1))
		default:
			origin, removed = origin+1, 0
			origins = append(origins, origin)
		}
	}
	return origins
}
