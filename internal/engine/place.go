package engine

import (
	"bytes"
	"cmp"
	"go/ast"
	"slices"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/fixlife/fixlife/internal/flow"
)

// placeOf gives the physical place of n, whatever //line directives say.
func placeOf(graph *flow.Graph, n ast.Node) Place {
	fset, file := graph.Program.FileSet(), graph.FileOf(n)
	start, end := fset.PositionFor(n.Pos(), false), fset.PositionFor(n.End(), false)
	line, _, _ := bytes.Cut(file.Text[start.Offset-start.Column+1:], []byte("\n"))
	return Place{
		Path: file.Path, Line: start.Line, Column: start.Column, EndLine: end.Line, EndColumn: end.Column,
		Source: strings.TrimSuffix(string(line), "\r"),
	}
}

func (p Place) compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Path, other.Path), cmp.Compare(p.Line, other.Line), cmp.Compare(p.Column, other.Column))
}

// inOriginal moves a place in an edited text to the line that it came from, or the nearest one.
func (p Place) inOriginal(original, edited []byte) Place {
	lines := slices.Collect(strings.Lines(string(original)))
	if bytes.Equal(original, edited) || len(lines) == 0 {
		return p
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0
	from, to, _ := differ.DiffLinesToRunes(string(original), string(edited))
	origin, remaining := 0, p.Line
	for _, run := range differ.DiffMainRunes(from, to, false) {
		length := len([]rune(run.Text))
		if run.Type != diffmatchpatch.DiffDelete {
			length = min(length, remaining)
			remaining -= length
		}
		if run.Type != diffmatchpatch.DiffInsert {
			origin += length
		}
		if remaining == 0 {
			break
		}
	}
	origin = max(origin, 1)
	p.EndLine, p.Line = min(origin+p.EndLine-p.Line, len(lines)), origin
	if source := strings.TrimRight(lines[origin-1], "\r\n"); source != p.Source {
		p.Source, p.Column, p.EndLine, p.EndColumn = source, len(source)-len(strings.TrimLeft(source, " \t"))+1, origin, len(source)+1
	}
	return p
}
