package ast

import (
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/fixlife/fixlife/internal/linediff"
)

// A printing is formatted text and its lexemes.
type printing struct {
	text    []byte
	lexemes []lexeme
}

func newPrinting(text []byte) printing { return printing{text, tokenize(text)} }

// gap returns the space before lexeme i.
func (p printing) gap(i int) string {
	if i == 0 {
		return string(p.text[:p.lexemes[0].start])
	}
	return string(p.text[p.lexemes[i-1].end:p.lexemes[i].start])
}

// key is the same for lexemes that differ only in ways that printing may change.
func (l lexeme) key() string {
	if l.comment {
		return squeeze(l.text)
	}
	return l.text
}

func keys(lexemes []lexeme) []string {
	all := make([]string, len(lexemes))
	for i, l := range lexemes {
		all[i] = l.key()
	}
	return all
}

// A grain is the size of what one pass of alignEdited matches.
type grain int

const (
	indentedLines grain = iota
	lines
	lexemes
)

// keySeparator joins the keys of a line's lexemes.
const keySeparator = "\x00"

// A unit is a run of lexemes that one pass matches as a whole.
type unit struct {
	key         string
	start, size int
	// after is the unedited printing's index of the last lexeme before it that has been matched, or -1.
	after int
}

// units divides the lexemes that are not matched yet into units. origin gives a lexeme's index in
// the unedited printing, or -1.
func (p printing) units(g grain, origin func(int) int) (units []unit) {
	after := -1
	for end := 0; end < len(p.lexemes); {
		start := end
		end++
		for g != lexemes && end < len(p.lexemes) && !strings.Contains(p.gap(end), "\n") {
			end++
		}
		if origin(start) >= 0 {
			after = origin(end - 1)
			continue
		}
		key := strings.Join(keys(p.lexemes[start:end]), keySeparator)
		if g == indentedLines {
			key = splitGap(p.gap(start))[2] + key
		}
		units = append(units, unit{key, start, end - start, after})
	}
	return units
}

// batches pairs the units that are to be compared. Where there are too many to look for moves, those are
// the ones in the same place.
func batches(from, to []unit) map[int][2][]unit {
	const maxUnits = 4000
	if len(from)+len(to) <= maxUnits {
		return map[int][2][]unit{0: {from, to}}
	}
	byPlace := map[int][2][]unit{}
	for side, units := range [2][]unit{from, to} {
		for _, u := range units {
			batch := byPlace[u.after]
			batch[side] = append(batch[side], u)
			byPlace[u.after] = batch
		}
	}
	return byPlace
}

func keysOf(units []unit) []string {
	all := make([]string, len(units))
	for i, u := range units {
		all[i] = u.key
	}
	return all
}

// alignEdited returns, for each lexeme of to, the index of the same lexeme in
// from, or -1. Whole lines go first, so that new code cannot claim part of a
// line that stayed; each later pass sees only what is left, and so finds moves.
func alignEdited(from, to printing) []int {
	origins, kept := slices.Repeat([]int{-1}, len(to.lexemes)), slices.Repeat([]int{-1}, len(from.lexemes))
	for _, g := range []grain{indentedLines, lines, lexemes} {
		for _, batch := range batches(from.units(g, func(i int) int {
			return kept[i]
		}), to.units(g, func(i int) int { return origins[i] })) {
			old, next := batch[0], batch[1]
			matches := align(keysOf(old), keysOf(next))
			if g == indentedLines {
				deleteWholeBlocks(matches, keysOf(old))
			}
			for n, o := range matches {
				for i := 0; o >= 0 && i < min(next[n].size, old[o].size); i++ {
					origins[next[n].start+i], kept[old[o].start+i] = old[o].start+i, old[o].start+i
				}
			}
		}
	}
	return origins
}

// deleteWholeBlocks moves a deletion up where that balances its brackets. Of two blocks that open
// with the same line, a diff would keep the opening of the deleted one, and so its stray blanks.
func deleteWholeBlocks(origins []int, lines []string) {
	for after := 1; after < len(origins); after++ {
		end := origins[after]
		start := origins[after-1] + 1
		if start == 0 || end <= start || isBalanced(lines[start:end]) {
			continue
		}
		for up := 1; up <= after && origins[after-up] == start-up && start-up >= 0 &&
			lines[start-up] == lines[end-up]; up++ {
			if isBalanced(lines[start-up : end-up]) {
				for i := 1; i <= up; i++ {
					origins[after-i] = end - i
				}
				break
			}
		}
	}
}

// isBalanced reports whether the lines close just the brackets that they open.
func isBalanced(lines []string) bool {
	depth := 0
	for _, line := range lines {
		for key := range strings.SplitSeq(strings.TrimLeft(line, "\t "), keySeparator) {
			switch key {
			case "{", "(":
				depth++
			case "}", ")":
				if depth--; depth < 0 {
					return false
				}
			}
		}
	}
	return depth == 0
}

// align returns, for each key of to, the index of the same key in from, or -1.
func align(from, to []string) []int {
	symbols := map[string]rune{}
	next := rune(0)
	encode := func(keys []string) []rune {
		runes := make([]rune, len(keys))
		for i, key := range keys {
			if symbols[key] == 0 {
				// Past a million distinct keys some share a symbol; the check below tells them apart.
				for next = next%utf8.MaxRune + 1; utf16.IsSurrogate(next); {
					next++
				}
				symbols[key] = next
			}
			runes[i] = symbols[key]
		}
		return runes
	}
	origins := make([]int, 0, len(to))
	origin := 0
	for _, run := range linediff.Runes(encode(from), encode(to)) {
		for range run.Text {
			switch {
			case run.Type == diffmatchpatch.DiffDelete:
			case run.Type == diffmatchpatch.DiffEqual && from[origin] == to[len(origins)]:
				origins = append(origins, origin)
			default:
				origins = append(origins, -1)
			}
			if run.Type != diffmatchpatch.DiffInsert {
				origin++
			}
		}
	}
	return origins
}
