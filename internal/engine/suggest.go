package engine

import (
	"fmt"
	"maps"
	"slices"

	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/linediff"
)

// Each suggestion renders the declarations that it edits, so many in one long function would take quadratic time.
// A file may be rendered so many times over, and so many bytes besides. docs/ci.md states this limit.
const (
	suggestionRenders = 30
	suggestionBytes   = 256 << 10
)

// suggest gives each finding its fix by itself.
func (r *run) suggest(list []*proposal) {
	excerpter := edit.NewExcerpter()
	for _, p := range list {
		path := p.sites[0].Path
		if r.ctx.Err() != nil {
			return
		}
		if excerpter.Rendered[path] > suggestionBytes+suggestionRenders*len(r.snapshot.Text(path)) {
			r.warn(path,
				`too many findings share a declaration for each to carry its fix; "fixlife apply" makes them all`)
			continue
		}
		// verify refuses a fix that cannot be rendered.
		byPath, _ := renderAlone(excerpter, p)
		var suggestions []Suggestion
		for _, path := range slices.Sorted(maps.Keys(byPath)) {
			suggestions = append(suggestions, Suggestion{Path: path, Replacements: byPath[path]})
		}
		for _, s := range p.sites {
			s.entry.reported.Suggestions = suggestions
		}
	}
}

func renderAlone(excerpter *edit.Excerpter, p *proposal) (byPath map[string][]linediff.Replacement, err error) {
	defer recoverPrinting(&err)
	return excerpter.Replacements(p.fix)
}

// recoverPrinting, deferred, keeps a crash over one odd file from taking the other fixes with it.
func recoverPrinting(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the fix cannot be printed (%v); please report this", cause)
	}
}
