package ast

import (
	"bytes"
	"errors"
	"go/format"
	"slices"
	"strings"
)

var errSplice = errors.New("the fix cannot be merged into this file's formatting; run gofmt on the file first")

// Splice carries the difference between two printings of a file, unedited and
// edited, over to its original bytes. Wherever the printings agree, the
// original is copied, so its line ends and its formatting survive.
func Splice(original, unedited, edited []byte) ([]byte, error) {
	if bytes.Equal(original, unedited) {
		return edited, nil
	}
	normal := normalize(original)
	base, next := tokenize(unedited), tokenize(edited)
	if len(base) == 0 || len(next) == 0 {
		return nil, errSplice
	}
	cuts := cutPoints(tokenize(normal.text), base)
	origins := alignWithMoves(base, next)

	var out bytes.Buffer
	out.Write(original[:normal.skipped])
	offset := 0 // in normal.text, of the end of what was last copied
	for i, lexeme := range next {
		origin := origins[i]
		adjacent := origin == 0 && i == 0 || origin > 0 && i > 0 && origins[i-1] == origin-1
		if adjacent {
			from, to := cuts[origin], cuts[origin+1]
			gap, baseGap := gapBefore(edited, next, i), gapBefore(unedited, base, origin)
			// Realigning a column is only right where the file was aligned to begin with.
			realigned := !strings.Contains(gap+baseGap, "\n") && !bytes.HasPrefix(normal.text[from:], []byte(baseGap+lexeme.text))
			if gap == baseGap || realigned {
				out.Write(normal.rawSlice(from, to))
				offset = to
				continue
			}
		}
		if i > 0 && strings.HasPrefix(gapBefore(edited, next, i), "\n") && origins[i-1] >= 0 {
			out.Write(trailingSpace(normal.text[offset:]))
		}
		text := gapBefore(edited, next, i) + lexeme.text
		out.WriteString(strings.ReplaceAll(text, "\n", normal.lineEnd(offset)))
		if origin >= 0 {
			offset = cuts[origin+1]
		}
	}
	out.Write(normal.rawSlice(cuts[len(base)], len(normal.text)))

	if !sameCode(out.Bytes(), edited) {
		return nil, errSplice
	}
	return out.Bytes(), nil
}

// trailingSpace returns the blanks at the start of rest if they end the line.
func trailingSpace(rest []byte) []byte {
	after := bytes.TrimLeft(rest, " \t")
	if !bytes.HasPrefix(after, []byte("\n")) {
		return nil
	}
	return rest[:len(rest)-len(after)]
}

func gapBefore(text []byte, lexemes []lexeme, i int) string {
	if i == 0 {
		return string(text[:lexemes[0].start])
	}
	return string(text[lexemes[i-1].end:lexemes[i].start])
}

// cutPoints divides the original text among the printed lexemes: lexeme i, with
// the space before it, is text[cuts[i]:cuts[i+1]]. What the printer dropped or
// reworded goes to the next lexeme that it kept.
func cutPoints(original, printed []lexeme) []int {
	cuts := make([]int, len(printed)+1)
	for i, origin := range align(original, printed) {
		cuts[i+1] = cuts[i]
		if origin >= 0 {
			cuts[i+1] = original[origin].end
		}
	}
	return cuts
}

// alignWithMoves is align, followed by a second pass over what the first left
// unmatched. When two pieces of code swap places, a diff keeps only one.
func alignWithMoves(from, to []lexeme) []int {
	origins := align(from, to)
	kept := make([]bool, len(from))
	var inserted, deleted []int
	for i, origin := range origins {
		if origin >= 0 {
			kept[origin] = true
		} else {
			inserted = append(inserted, i)
		}
	}
	for i := range from {
		if !kept[i] {
			deleted = append(deleted, i)
		}
	}
	pick := func(lexemes []lexeme, indexes []int) []lexeme {
		picked := make([]lexeme, len(indexes))
		for i, index := range indexes {
			picked[i] = lexemes[index]
		}
		return picked
	}
	for i, origin := range align(pick(from, deleted), pick(to, inserted)) {
		if origin >= 0 {
			origins[inserted[i]] = deleted[origin]
		}
	}
	return origins
}

// sameCode reports whether two texts are the same program, layout and comments aside.
func sameCode(a, b []byte) bool {
	code := func(text []byte) []string {
		formatted, err := format.Source(text)
		if err != nil {
			return nil
		}
		var words []string
		for _, l := range tokenize(formatted) {
			// These come and go with line breaks.
			if !l.comment && l.text != "," && l.text != ";" {
				words = append(words, l.text)
			}
		}
		return words
	}
	words := code(a)
	return words != nil && slices.Equal(words, code(b))
}
