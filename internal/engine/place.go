package engine

import (
	"bytes"
	"cmp"
	"go/ast"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/linediff"
	"github.com/fixlife/fixlife/internal/load"
	"github.com/fixlife/fixlife/internal/refactor"
)

// placeOf gives the physical place of n, whatever //line directives say.
func placeOf(analysis *refactor.Analysis, n ast.Node) Place {
	fset, file := analysis.Program.FileSet(), analysis.FileOf(n)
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

// CompareFindings orders findings as a Result has them: by place, and then by rule.
func CompareFindings(a, b Finding) int {
	return cmp.Or(a.compare(b.Place), cmp.Compare(a.Rule, b.Rule))
}

// originals relates the files of a snapshot to their text as it was read.
type originals struct {
	snapshot *load.Snapshot
	byPath   map[string]*original
}

// An original holds a file's lines as read, and for each present line its origin. It is empty for a file with no edit.
type original struct {
	lines   []string
	origins []int
}

// place moves a place in an edited text to the line that it came from, or the nearest one.
func (o originals) place(p Place) Place {
	file := o.byPath[p.Path]
	if file == nil {
		file = &original{}
		if before, after := o.snapshot.Original(p.Path), o.snapshot.Text(p.Path); !bytes.Equal(before, after) {
			file = &original{slices.Collect(strings.Lines(string(before))), linediff.Origins(before, after)}
		}
		o.byPath[p.Path] = file
	}
	if len(file.lines) == 0 {
		return p
	}
	origin := file.origins[min(p.Line, len(file.origins))-1]
	p.EndLine, p.Line = min(origin+p.EndLine-p.Line, len(file.lines)), origin
	if source := strings.TrimRight(file.lines[origin-1], "\r\n"); source != p.Source {
		p.Source, p.Column, p.EndLine, p.EndColumn = source, len(source)-len(strings.TrimLeft(source, " \t"))+
			1, origin, len(source)+1
	}
	return p
}
