package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
)

func (r *Report) writeSummary(p *page) {
	for _, recovered := range r.Recovered {
		p.line("fixlife: ", Printable(recovered))
	}
	for _, warning := range r.Warnings {
		p.line("fixlife: ", p.paint(yellow, "warning:"), " ", Printable(r.spell(warning)))
	}
	for _, problem := range r.Problems {
		label := p.paint(red, "error:")
		if problem.Tolerated {
			label = p.paint(yellow, "allowed error:")
		}
		p.line("fixlife: ", label, " ", Printable(r.describe(problem)))
	}
	if r.Failed() && r.Analysed == 0 && len(r.Findings) == 0 {
		return
	}
	p.line(p.paint(bold, r.tally()))
	if r.Failed() {
		p.line("The run is incomplete: see the errors above.")
	}
	for _, remark := range r.Remarks {
		p.line(oneLine(remark))
	}
	if r.Profile != nil {
		p.line(r.tallyProfile())
	}
	if r.Baseline != nil {
		r.writeBaseline(p)
	}
	// With nothing checked, that is the one thing to know.
	if len(r.LeftOut) > 0 && (r.Verbose || r.Analysed == 0) {
		p.line("Build constraints left out ", plural(len(r.LeftOut), "file"),
			"; --tags, GOOS and GOARCH bring such files in:")
		for _, path := range r.LeftOut {
			p.line("  ", oneLine(relative(r.Dir, path)))
		}
	}
	if r.Mode == DryRun {
		r.writeDiffAdvice(p)
	}
}

// writeDiffAdvice says where the diff applies, unless that is the folder in which the user is.
func (r *Report) writeDiffAdvice(p *page) {
	switch base := r.diffBase(r.Edits); {
	case len(r.Edits) == 0 || base == r.StartDir:
	case base != r.Root || !within(base, r.StartDir):
		p.line("The diff's names start at ", oneLine(relative(r.StartDir, base)), ": run git apply in that folder.")
	case slices.ContainsFunc(r.Edits, func(e engine.Edit) bool { return !within(r.StartDir, e.Path) }):
		p.line("The diff reaches outside this folder: run git apply at the top of the repository, or it will skip those files.")
	}
}

// describe puts a problem's package and place before its message.
func (r *Report) describe(problem engine.Problem) string {
	if problem.Package == "" {
		return r.locate(problem)
	}
	return "package " + problem.Package + ": " + r.locate(problem)
}

func (r *Report) locate(problem engine.Problem) string {
	if problem.Path == "" {
		return problem.Message
	}
	return r.position(placeOf(problem)) + ": " + problem.Message
}

func (r *Report) spell(warning engine.Warning) string {
	return r.locate(engine.Problem{Path: warning.Path, Message: warning.Message})
}

func (r *Report) tally() string {
	counts := map[engine.Status]int{}
	for _, f := range r.Findings {
		counts[f.Status]++
	}
	var parts []string
	for _, status := range []engine.Status{engine.Fixed, engine.Fixable, engine.Manual} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	checked := "Checked " + plural(r.Analysed, "file")
	if len(parts) == 0 {
		return checked + ": no findings."
	}
	tally := fmt.Sprintf("%s: %s (%s).", checked, plural(len(r.Findings), "finding"), strings.Join(parts, ", "))
	switch {
	case len(r.Edits) == 0:
		return tally
	case r.Mode == Apply:
		return tally + " Changed " + plural(len(r.Edits), "file") + "."
	default:
		return tally + ` "fixlife apply" would change ` + plural(len(r.Edits), "file") + "."
	}
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
