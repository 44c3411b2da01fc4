package engine

import (
	"errors"
	"fmt"
	"go/ast"
	"regexp"
	"slices"
	"strings"

	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/linediff"
	"github.com/fixlife/fixlife/internal/source"
)

// A brokenStepError is a step with the type errors that it adds.
type brokenStepError struct {
	*step

	added []source.Error
}

func (e *brokenStepError) Error() string { return e.describeBreak(e.added[0]).Error() }

func (s *step) describeBreak(added source.Error) error {
	return fmt.Errorf("the fix does not type-check: %s: %s", s.snapshot.FileName(added.Position.Filename), added.Message)
}

// blame finds the proposals of a failed batch that have an error of their own, which spares trying each by itself.
// It may miss some: the rest are verified again.
func (r *run) blame(list []*proposal, failure error) map[*proposal]error {
	if broken, ok := errors.AsType[*brokenStepError](failure); ok {
		return r.blameTypeErrors(list, broken)
	}
	blamed, excerpter := map[*proposal]error{}, edit.NewExcerpter()
	for _, p := range list {
		// Where many share a long declaration, halving the batch is cheaper.
		if path := p.sites[0].Path; r.ctx.Err() == nil &&
			excerpter.Rendered[path] <= suggestionRenders*len(r.snapshot.Text(path)) {
			if _, err := renderAlone(excerpter, p); err != nil {
				blamed[p] = err
			}
		}
	}
	return blamed
}

// A clue ties an error to an edit: a line of a file, or else the name of a declaration.
type clue struct {
	path string
	line int
	name string
}

var identifier = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

// blameTypeErrors blames a proposal if it alone edits an error's line or a declaration that the error names.
func (r *run) blameTypeErrors(list []*proposal, broken *brokenStepError) map[*proposal]error {
	editors := r.editors(list)
	blamed, origins, lines := map[*proposal]error{}, map[string][]int{}, map[string][]string{}
	for _, added := range broken.added {
		path, line := added.Position.Filename, added.Position.Line
		if line == 0 {
			continue
		}
		if lines[path] == nil {
			lines[path] = strings.Split(string(broken.snapshot.Text(path)), "\n")
			origins[path] = linediff.Origins(r.snapshot.Text(path), broken.snapshot.Text(path))
		}
		if line > len(origins[path]) {
			continue
		}
		origin := origins[path][line-1]
		clues := []clue{{path: path, line: origin}}
		for _, word := range identifier.FindAllString(lines[path][line-1]+" "+added.Message, -1) {
			clues = append(clues, clue{name: word})
		}
		var suspects []*proposal
		for _, c := range clues {
			if len(editors[c]) == 1 {
				suspects = append(suspects, editors[c][0])
			}
		}
		// Where several edit the line, the error may come of their meeting.
		if suspects = slices.Compact(suspects); len(suspects) == 1 &&
			len(editors[clues[0]]) < 2 && blamed[suspects[0]] == nil {
			blamed[suspects[0]] = broken.describeBreak(added)
		}
	}
	return blamed
}

// editors lists for each clue the proposals that it may point to.
func (r *run) editors(list []*proposal) map[clue][]*proposal {
	editors, fset := map[clue][]*proposal{}, r.snapshot.FileSet()
	for _, p := range list {
		add := func(c clue) {
			if known := editors[c]; len(known) == 0 || known[len(known)-1] != p {
				editors[c] = append(known, p)
			}
		}
		for _, span := range p.fix.Spans() {
			start, end := fset.PositionFor(span.Pos, false), fset.PositionFor(span.End, false)
			// Inserted lines count as the one above them.
			for line := start.Line - 1; line <= end.Line; line++ {
				if line >= start.Line || span.Pos == span.End {
					add(clue{path: start.Filename, line: line})
				}
			}
			for _, name := range declaredNames(r.declarationAt(span.Pos)) {
				add(clue{name: name})
			}
		}
	}
	return editors
}

func declaredNames(decl ast.Decl) (names []string) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		names = append(names, decl.Name.Name)
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			if spec, ok := spec.(*ast.TypeSpec); ok {
				names = append(names, spec.Name.Name)
			}
		}
	}
	return names
}
