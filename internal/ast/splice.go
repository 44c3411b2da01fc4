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
	s := splicer{normal: normalize(original), base: newPrinting(unedited), next: newPrinting(edited)}
	if len(s.base.lexemes) == 0 || len(s.next.lexemes) == 0 {
		return nil, errSplice
	}
	s.findPieces()
	s.origins = alignEdited(s.base, s.next)

	s.out.Write(original[:s.normal.skipped])
	for i := range s.next.lexemes {
		s.writeGap(i)
		s.writeLexeme(i)
	}
	s.copy(s.pieces[len(s.pieces)-1].end, len(s.normal.text))

	if !sameCode(normalize(s.out.Bytes()).text, edited) {
		return nil, errSplice
	}
	return s.out.Bytes(), nil
}

type splicer struct {
	normal     normalText
	base, next printing
	// pieces locates each lexeme of base in the original.
	pieces []piece
	// origins gives, for each lexeme of next, the same one in base, or -1.
	origins []int
	out     bytes.Buffer
	// offset is the end of what was last copied, and so the place whose line ends new lines take.
	offset int
}

// A piece is a lexeme in the normal text, from start to end, and the gap before
// it. The gap holds whatever the printer dropped, such as a needless semicolon.
type piece struct{ gap, start, end int }

func (s *splicer) findPieces() {
	original := tokenize(s.normal.text)
	end := 0
	for _, origin := range align(keys(original), keys(s.base.lexemes)) {
		p := piece{end, end, end} // the printer added this lexeme
		if origin >= 0 {
			p.start, p.end = original[origin].start, original[origin].end
		}
		s.pieces, end = append(s.pieces, p), p.end
	}
}

func (s *splicer) copy(from, to int) {
	s.out.Write(s.normal.rawSlice(from, to))
	s.offset = to
}

func (s *splicer) write(text string) {
	s.out.WriteString(strings.ReplaceAll(text, "\n", s.normal.lineEnd(s.offset)))
}

func (s *splicer) writeLexeme(i int) {
	text, origin := s.next.lexemes[i].text, s.origins[i]
	if origin >= 0 && text == s.base.lexemes[origin].text &&
		(s.pieces[origin].start < s.pieces[origin].end || s.follows(i)) {
		s.copy(s.pieces[origin].start, s.pieces[origin].end)
	} else {
		s.write(text)
	}
}

// follows reports whether lexeme i has the same lexeme before it as it had.
func (s *splicer) follows(i int) bool { return s.origins[i] >= 0 && s.origins[i] == s.successor(i) }

// successor returns the lexeme of base that followed what is now before lexeme i, or -1.
func (s *splicer) successor(i int) int {
	switch {
	case i == 0:
		return 0
	case s.origins[i-1] < 0 || s.origins[i-1] == len(s.pieces)-1:
		return -1
	}
	return s.origins[i-1] + 1
}

func (s *splicer) originalGap(origin int) string {
	return string(s.normal.text[s.pieces[origin].gap:s.pieces[origin].start])
}

// writeGap writes the space before lexeme i, keeping as much as it can of the
// space that followed the lexeme before it, and of the space that led up to it.
func (s *splicer) writeGap(i int) {
	gap, origin, successor := s.next.gap(i), s.origins[i], s.successor(i)
	if strings.Contains(gap, "\n") && (!s.follows(i) || gap != s.base.gap(origin)) {
		s.writeLineBreak(gap, successor, origin)
		return
	}
	for _, old := range []int{successor, origin} {
		if old < 0 {
			continue
		}
		baseGap, originalGap := s.base.gap(old), s.originalGap(old)
		// Realigning a column is only right where the file was aligned to begin with.
		unaligned := originalGap != baseGap && !strings.Contains(baseGap, "\n") && baseGap != "" && gap != ""
		if s.follows(i) && (gap == baseGap || unaligned) || gap == baseGap && originalGap != "" {
			s.copy(s.pieces[old].gap, s.pieces[old].start)
			return
		}
	}
	s.write(gap)
}

// writeLineBreak writes a gap in three parts: the end of one line, blank lines, and the next line's indentation.
func (s *splicer) writeLineBreak(gap string, successor, origin int) {
	want := splitGap(gap)
	sources := [3][]int{{successor}, {successor, origin}, {origin}}
parts:
	for part, candidates := range sources {
		for _, old := range candidates {
			if old < 0 {
				continue
			}
			base, original := splitGap(s.base.gap(old)), splitGap(s.originalGap(old))
			if base[0] != "" && original[0] != "" && base[part] == want[part] {
				start := s.pieces[old].gap + len(strings.Join(original[:part], ""))
				s.copy(start, start+len(original[part]))
				continue parts
			}
		}
		s.write(want[part])
	}
}

// splitGap parts a gap after its first and its last line break.
func splitGap(gap string) [3]string {
	first, last := strings.IndexByte(gap, '\n')+1, strings.LastIndexByte(gap, '\n')+1
	return [3]string{gap[:first], gap[first:last], gap[last:]}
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
