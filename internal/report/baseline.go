package report

import "fmt"

// maxUnmatched is how many of a baseline's entries the summary names without --verbose.
const maxUnmatched = 20

// A Baseline says what a file of accepted findings did in a run.
type Baseline struct {
	Path   string
	Hidden int
	// Unmatched lists the entries that the run would have matched, had their bugs still been there.
	Unmatched []BaselineEntry
	// Pruned says that those have been dropped.
	Pruned bool
}

// A BaselineEntry is one accepted finding.
type BaselineEntry struct{ Package, Function, Rule, Code string }

func (r *Report) writeBaseline(p *page) {
	b := r.Baseline
	p.line(oneLine(fmt.Sprintf("The baseline %s hides %s.", relative(r.Dir, b.Path), plural(b.Hidden, "finding"))))
	entries, match := fmt.Sprintf("%d entries", len(b.Unmatched)), "match"
	switch len(b.Unmatched) {
	case 0:
		return
	case 1:
		entries, match = "1 entry", "matches"
	}
	if b.Pruned {
		p.line("Dropped from it ", entries, " that matched nothing:")
	} else {
		p.line("It has ", entries, " that ", match, " nothing, which --prune-baseline drops:")
	}
	for i, e := range b.Unmatched {
		if i == maxUnmatched && !r.Verbose {
			p.line(fmt.Sprintf("  and %d more, which --verbose names", len(b.Unmatched)-i))
			break
		}
		p.line(oneLine(fmt.Sprintf("  %s in %s.%s: %s", e.Rule, e.Package, e.Function, e.Code)))
	}
}
