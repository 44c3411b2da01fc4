package lex

import (
	"bytes"
	"slices"
	"strconv"
)

// minTableBytes is the size from which a literal counts as a table.
const minTableBytes = 1 << 10

// A block is an open brace, as far as it has been scanned.
type block struct {
	start int
	// code says that it holds more than literals, and keyed that an element has a key.
	code, keyed bool
	// counted says that it is a [...]T literal. countedAt holds the depths of those inside it whose brace is yet to come.
	counted   bool
	countedAt []int
	depth     int
	// last is its last element so far, and next the one that would follow.
	last, next element
	// blanks holds what may go from the blocks inside it.
	blanks []blank
}

type element struct{ index, start int }

// A blank is a range of source to leave out, and the key that takes its place.
type blank struct {
	start, end int
	key        string
}

// WithoutTables blanks the elements of large literals that hold only other literals, and reports whether there were any.
// All else keeps its offset and line, and every literal keeps its type.
func WithoutTables(src []byte) (abridged []byte, ok bool) {
	open, previous := []*block{{}}, []byte(nil)
	for i := 0; i < len(src) && len(open) <= MaxNesting; {
		b, c, next := open[len(open)-1], src[i], i+1
		if c == '/' {
			next = skipComment(src, i)
		}
		if c <= ' ' || next > i+1 {
			i = next
			continue
		}
		if c != ',' && c != '}' {
			b.last = b.next
		}
		switch {
		case c == '"' || c == '\'' || c == '`':
			next = skipLiteral(src, i)
		case isWordByte(c):
			next = skipWord(src, i)
			b.code = b.code || !isData(src[i:next], src[next:])
		case c == '(' || c == '[':
			b.code, b.depth = true, b.depth+1
		case c == ')' || c == ']':
			if b.depth--; c == ']' && string(previous) == "." {
				b.countedAt = append(b.countedAt, b.depth)
			}
		case c == ':':
			b.keyed = true
		case c == ',':
			b.next = element{b.next.index + 1, next}
		case c == '{':
			open = append(open, b.enter(next, string(previous) == "struct" || string(previous) == "interface"))
		case c == '}' && len(open) > 1:
			open = open[:len(open)-1]
			outer := open[len(open)-1]
			outer.code, outer.blanks = outer.code || b.code, append(outer.blanks, b.close(i)...)
		}
		previous, i = src[i:next], next
	}
	if len(open) > 1 || len(open[0].blanks) == 0 {
		return src, false
	}
	abridged = slices.Clone(src)
	for _, b := range open[0].blanks {
		b.apply(abridged)
	}
	return abridged, true
}

// isData reports whether a word is a number, a predeclared value or an element's key.
func isData(word, rest []byte) bool {
	switch string(word) {
	case "true", "false", "nil":
		return true
	case "default":
		return false
	}
	return word[0] <= '9' || bytes.HasPrefix(rest, []byte(":")) && !bytes.HasPrefix(rest, []byte(":="))
}

func (b *block) enter(start int, isType bool) *block {
	inner := &block{start: start, code: isType, last: element{0, start}, next: element{0, start}}
	if last := len(b.countedAt) - 1; !isType && last >= 0 && b.countedAt[last] == b.depth {
		inner.counted, b.countedAt = true, b.countedAt[:last]
	}
	return inner
}

// close returns what may go from a block that ends at an offset.
func (b *block) close(end int) []blank {
	all := blank{start: b.start, end: end}
	if b.counted {
		// The last element stays, under the index that gives the array its length.
		all.end, all.key = b.last.start, strconv.Itoa(b.last.index)+":"
	}
	if b.code || b.counted && b.keyed || all.end-all.start < minTableBytes {
		return b.blanks
	}
	return append(slices.DeleteFunc(b.blanks, func(inner blank) bool { return inner.start < all.end }), all)
}

func (b blank) apply(src []byte) {
	text := src[b.start:b.end]
	// The line breaks that the key covers move behind it.
	displaced := bytes.Count(text[:len(b.key)], []byte("\n"))
	for i := copy(text, b.key); i < len(text); i++ {
		switch {
		case text[i] == '\n':
		case displaced > 0:
			text[i], displaced = '\n', displaced-1
		default:
			text[i] = ' '
		}
	}
}
