package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/linediff"
)

// maxDescription is just under the most characters that GitHub takes as a pull request's description.
const maxDescription = 65_000

// markdown writes the description of a pull request. One that would be too long goes without its diffs.
func (r *Report) markdown() ([]byte, error) {
	text := r.describePullRequest(true)
	if len(text) > maxDescription {
		text = r.describePullRequest(false)
	}
	return []byte(text), nil
}

func (r *Report) describePullRequest(diffs bool) string {
	var fixes, left []engine.Finding
	for _, f := range r.Findings {
		if f.Status == engine.Fixed || f.Status == engine.Fixable && r.Mode != Apply {
			fixes = append(fixes, f)
		} else {
			left = append(left, f)
		}
	}
	d := &document{}
	switch {
	case len(fixes) > 0:
		d.block("## Fix %s", plural(len(fixes), "lifecycle bug"))
	case len(left) > 0:
		d.block("## %s to fix by hand", plural(len(left), "lifecycle bug"))
	case r.Failed():
		d.block("## The check failed")
	default:
		d.block("## No lifecycle bugs found")
	}
	d.block("[fixlife](%s) checked %s.", toolURL, plural(r.Analysed, "file"))

	shown := map[string]bool{}
	for _, f := range fixes {
		r.describeBug(d, f, "The change", f.Plan)
		// Findings may share a fix.
		if change := r.ownChange(f); diffs && !shown[change] {
			d.WriteString(change)
			shown[change] = true
		}
	}
	if changes := changedSignatures(r.Edits); len(changes) > 0 {
		d.block("## Signatures that change")
		for _, c := range changes {
			d.item("%s in %s becomes %s", codeSpan(c.before), codeSpan(relative(r.Root, c.path)), codeSpan(c.after))
		}
		d.endList()
	}
	if len(left) > 0 && len(fixes) > 0 {
		d.block("## Left for a person")
	}
	for _, f := range left {
		_, text := advice(f)
		r.describeBug(d, f, "What to do", text)
	}
	if len(r.unexplained()) > 0 {
		d.block("## Goroutines with no finding")
		for _, g := range r.unexplained() {
			d.item("%s: %s.", codeSpan(fmt.Sprintf("%s:%d", relative(r.Root, g.Path), g.Line)), prose(describeGroup(g)))
		}
		d.endList()
	}
	if len(r.Problems) > 0 {
		d.block("## Not checked")
		for _, problem := range r.Problems {
			d.item("%s", prose(r.describe(problem)))
		}
		d.endList()
	}
	return strings.TrimSuffix(d.String(), "\n")
}

func (r *Report) describeBug(d *document, f engine.Finding, label, remedy string) {
	title := f.Rule + " at " + codeSpan(fmt.Sprintf("%s:%d", relative(r.Root, f.Path), f.Line))
	if f.Function != "" {
		title += " in " + codeSpan(f.Function)
	}
	d.block("### %s", title)
	d.item("**At run time:** %s.", prose(headline(f)))
	for _, step := range f.Trace {
		d.item("Via %s: %s.", codeSpan(fmt.Sprintf("%s:%d", relative(r.Root, step.Path), step.Line)), prose(step.Text))
	}
	d.item("**%s:** %s.", label, prose(remedy))
	d.endList()
}

// ownChange returns the blocks that show one finding's fix.
func (r *Report) ownChange(f engine.Finding) string {
	var edits []engine.Edit
	for _, s := range f.Suggestions {
		if before := r.original(s.Path); before != nil {
			edits = append(edits, engine.Edit{
				Path: s.Path, Before: before, After: linediff.Replace(before, s.Replacements),
			})
		}
	}
	d := &document{}
	shown, folded := foldCalls([]engine.Finding{f}, edits)
	if len(shown) > 0 {
		lines := slices.DeleteFunc(slices.Collect(strings.Lines(r.diff(shown))), func(line string) bool {
			return strings.HasPrefix(line, "diff --git ")
		})
		d.code("diff", lines)
	}
	for _, calls := range folded {
		d.block("Not shown: %s.", prose(r.describeCalls(calls)))
	}
	return d.String()
}
