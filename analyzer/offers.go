package analyzer

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/analysis"

	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/linediff"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/internal/source"
)

// A span is a run of lines and its new text.
type span = linediff.Replacement

// offers holds the fixes suggested so far. A driver applies them all at once
// and checks nothing, so each must compile alone and with the others.
type offers struct {
	program *program
	spans   map[*source.File][]span
}

// add returns the edits of a fix that is safe to suggest, or else nil.
func (o *offers) add(file *source.File, fix *rule.Fix) []analysis.TextEdit {
	texts, err := edit.Render(fix)
	if err != nil || len(texts) != 1 || texts[file.Path] == nil {
		return nil
	}
	spans := linediff.Replacements(file.Text, texts[file.Path])
	for _, s := range spans {
		// Each fix was planned without the others, so no two may share a declaration.
		if slices.ContainsFunc(o.spans[file], func(other span) bool {
			return declarationAt(file, other) == declarationAt(file, s)
		}) {
			return nil
		}
	}
	together := maps.Clone(o.spans)
	together[file] = slices.SortedFunc(slices.Values(slices.Concat(o.spans[file], spans)), func(a, b span) int {
		return a.Offset - b.Offset
	})
	if !o.compiles(map[*source.File][]span{file: spans}) || len(o.spans) > 0 && !o.compiles(together) {
		return nil
	}
	o.spans = together

	edits := make([]analysis.TextEdit, len(spans))
	for i, s := range spans {
		start := file.Syntax.FileStart
		edits[i] = analysis.TextEdit{
			Pos: start + token.Pos(s.Offset), End: start + token.Pos(s.EndOffset), NewText: []byte(s.Text),
		}
	}
	return edits
}

// declarationAt returns the index of the first declaration that does not end before s.
func declarationAt(file *source.File, s span) int {
	return slices.IndexFunc(file.Syntax.Decls, func(d ast.Decl) bool { return file.Offset(d.End()) >= s.Offset })
}

func (o *offers) compiles(edits map[*source.File][]span) bool {
	pass, fset := o.program.pass, token.NewFileSet()
	var files []*ast.File
	for _, file := range o.program.pkg.Files {
		text, ok := replace(file.Text, edits[file])
		syntax, err := parser.ParseFile(fset, file.Path, text, parser.SkipObjectResolution)
		if !ok || err != nil {
			return false
		}
		files = append(files, syntax)
	}
	checker := types.Config{Importer: o, GoVersion: pass.Pkg.GoVersion(), Sizes: pass.TypesSizes}
	_, err := checker.Check(pass.Pkg.Path(), fset, files, nil)
	return err == nil
}

// Import implements types.Importer. A fix that needs a package new to this one cannot be checked, and so is not offered.
func (o *offers) Import(path string) (*types.Package, error) {
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	if imported := o.program.imported(path); imported != nil {
		return imported, nil
	}
	return nil, fmt.Errorf("the package does not import %s", path)
}

// replace applies spans that are in order, and reports whether they kept clear of each other.
func replace(text []byte, spans []span) (edited []byte, ok bool) {
	done := 0
	for _, s := range spans {
		if s.Offset < done {
			return nil, false
		}
		edited, done = append(append(edited, text[done:s.Offset]...), s.Text...), s.EndOffset
	}
	return append(edited, text[done:]...), true
}
