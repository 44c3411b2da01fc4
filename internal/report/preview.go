package report

import (
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/linediff"
)

// foldFrom is how many lines of diff fill a small screen.
const foldFrom = 40

// Preview prints one fix, with the findings that it mends, for a person to judge.
// Unless whole is set, a long fix has its call-site updates counted and not shown.
func (r *Report) Preview(to Stream, offer engine.Offer, whole bool) error {
	p := &page{Stream: to}
	p.line()
	for _, group := range groupAlike(offer.Findings) {
		r.writeGroup(p, group)
	}
	p.line()
	shown, folded := offer.Edits, []foldedCalls(nil)
	if !whole {
		shown, folded = foldCalls(offer.Findings, offer.Edits)
	}
	p.diff(r.diff(shown))
	for _, calls := range folded {
		p.line(p.paint(faint, "… "+r.describeCalls(calls)+"; d shows the whole diff"))
	}
	return p.flush()
}

// Name says which finding a prompt is about.
func (r *Report) Name(f engine.Finding) string {
	return oneLine(f.Rule + " at " + r.position(engine.Place{Path: f.Path, Line: f.Line}))
}

// foldedCalls counts the lines of a file that only pass one more argument.
type foldedCalls struct {
	path  string
	lines int
}

func (r *Report) describeCalls(calls foldedCalls) string {
	return plural(calls.lines, "call") + " updated in " + relative(r.Dir, calls.path)
}

// foldCalls takes the call-site updates out of a long fix. Their lines are left as they were
// in the edits that it returns.
func foldCalls(findings []engine.Finding, edits []engine.Edit) (shown []engine.Edit, folded []foldedCalls) {
	length := 0
	for _, e := range edits {
		length += strings.Count(Diff("", e.Before, e.After), "\n")
	}
	if length < foldFrom {
		return edits, nil
	}
	for _, e := range edits {
		calls := foldedCalls{path: e.Path}
		kept := slices.DeleteFunc(linediff.Replacements(e.Before, e.After), func(change linediff.Replacement) bool {
			fold := passesMore(string(e.Before[change.Offset:change.EndOffset]), change.Text) &&
				!slices.ContainsFunc(findings, func(f engine.Finding) bool {
					return f.Path == e.Path && change.Line <= f.Line && f.Line < change.EndLine
				})
			if fold {
				calls.lines += change.EndLine - change.Line
			}
			return fold
		})
		if e.After = linediff.Replace(e.Before, kept); len(kept) > 0 {
			shown = append(shown, e)
		}
		if calls.lines > 0 {
			folded = append(folded, calls)
		}
	}
	return shown, folded
}

// passesMore reports whether each new line is the old one with text added right after a
// parenthesis, and declares nothing.
func passesMore(before, after string) bool {
	old, next := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	return slices.EqualFunc(old, next, func(old, next string) bool {
		for i, c := range old {
			if c == '(' && len(next) > len(old) && strings.HasPrefix(next, old[:i+1]) &&
				strings.HasSuffix(next, old[i+1:]) {
				return !strings.HasSuffix(old[:i], "func") && !strings.HasPrefix(old, "func ")
			}
		}
		return false
	})
}
