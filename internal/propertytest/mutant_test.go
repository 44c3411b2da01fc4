package propertytest

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/token"
	"maps"
	"slices"

	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/internal/source"
)

// A span is new text that stands for the code at origin or, if verbatim, is a copy of that code.
type span struct {
	text     string
	origin   token.Pos
	verbatim bool
}

// An edit replaces a range of a file.
type edit struct {
	from, to token.Pos
	with     []span
}

func replace(from, to token.Pos, text string) edit {
	return edit{from, to, []span{{text: text, origin: from}}}
}

func insert(at token.Pos, text string) edit { return replace(at, at, text) }

// splice returns a range of a file after those of the edits that lie in it.
func splice(file *source.File, from, to token.Pos, edits []edit) (spans []span) {
	copyTo := func(end token.Pos) {
		spans = append(spans, span{string(file.Text[file.Offset(from):file.Offset(end)]), from, true})
	}
	byStart := func(a, b edit) int { return cmp.Compare(a.from, b.from) }
	for _, e := range slices.SortedStableFunc(slices.Values(edits), byStart) {
		if from <= e.from && e.to <= to {
			copyTo(e.from)
			spans, from = append(spans, e.with...), e.to
		}
	}
	copyTo(to)
	return spans
}

// A mutant is a fixture after a mutation. It knows where each of its bytes came from.
type mutant struct {
	*ruletest.Case

	original fixture
	spans    map[string][]span
}

func newMutant(f fixture, name string, edits []edit) mutant {
	m := mutant{original: f, spans: map[string][]span{}}
	files := maps.Clone(f.Files)
	for name, file := range f.typed {
		m.spans[name] = splice(file, file.Syntax.FileStart, file.Syntax.FileEnd, edits)
		files[name] = join(m.spans[name])
	}
	m.Case = f.Moved(name, files)
	return m
}

func join(spans []span) (text []byte) {
	for _, s := range spans {
		text = append(text, s.text...)
	}
	return text
}

// origin returns the position in the original of a place in the mutant.
func (m mutant) origin(name string, line, column int) token.Pos {
	offset := offsetOf(join(m.spans[name]), line, column)
	for _, s := range m.spans[name] {
		switch {
		case offset >= len(s.text):
			offset -= len(s.text)
		case s.verbatim:
			return s.origin + token.Pos(offset)
		default:
			return s.origin
		}
	}
	return token.NoPos
}

// textOf returns what became of a declaration of the original, with any helpers that were taken from it.
func (m mutant) textOf(name string, decl ast.Decl) (text []byte) {
	for _, s := range m.spans[name] {
		if s.verbatim {
			clamp := func(pos token.Pos) int { return min(max(int(pos-s.origin), 0), len(s.text)) }
			text = append(text, s.text[clamp(decl.Pos()):clamp(decl.End())]...)
		} else if decl.Pos() <= s.origin && s.origin <= decl.End() {
			text = append(text, s.text...)
		}
	}
	return text
}

func offsetOf(text []byte, line, column int) int {
	return len(bytes.Join(bytes.SplitAfter(text, []byte("\n"))[:line-1], nil)) + column - 1
}
