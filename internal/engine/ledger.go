package engine

import (
	"slices"
	"strings"
)

// An entry follows one bug from round to round.
type entry struct {
	// reported is the finding for the files as they were read; latest, for the text so far.
	reported, latest Finding
	// hidden and declined record a no from Request.Keep and from Request.Review.
	hidden, declined bool
	// ignoreReason is the reason for a directive that is yet to be added.
	ignoreReason string
	// dropped says that there is nothing to tell of it.
	dropped bool
	// late says that it first showed in text that fixes had made.
	late, mended bool
	// refusal is why the engine last turned its fix down.
	refusal string
}

// A ledger holds a run's entries, and by path those that no fix has mended yet.
type ledger struct {
	entries []*entry
	open    map[string][]*entry
}

// matchKeys say when two findings of a rule in one file are the same bug, surest
// first. A fix can shift a line, edit it, or move it to another function.
var matchKeys = []func(Finding) string{
	func(f Finding) string { return f.Function + "\n" + strings.TrimSpace(f.Source) + "\n" + f.Message },
	func(f Finding) string { return f.Function + "\n" + strings.TrimSpace(f.Source) },
	func(f Finding) string { return strings.TrimSpace(f.Source) },
	func(f Finding) string { return f.Function },
}

// record gives each site its entry. An open entry in the paths that no site continues has been mended.
func (r *run) record(paths []string, sites []*site) {
	var unmatched []*entry
	for _, path := range paths {
		unmatched = append(unmatched, r.ledger.open[path]...)
	}
	for _, key := range matchKeys {
		unmatched = pair(unmatched, sites, func(f Finding) [3]string { return [3]string{f.Path, f.Rule, key(f)} })
	}
	for _, e := range unmatched {
		// One that came and went between two fixes was never the user's.
		e.dropped = e.dropped || e.late
		if e.mended, e.declined = true, false; e.reported.Status == Manual {
			e.reported.Status, e.reported.Reason, e.reported.Plan = Fixable, "", "another fix of this run mends it"
		}
	}

	r.ledger.open = map[string][]*entry{}
	originals := originals{r.snapshot, map[string]*original{}}
	for _, s := range sites {
		if s.entry == nil {
			s.entry = &entry{reported: s.Finding, late: r.round > 0}
			s.entry.reported.Place = originals.place(s.Place)
			s.entry.hidden = r.Keep != nil && !r.Keep(s.entry.reported)
			if r.Goroutines != nil {
				s.entry.reported.Goroutines = r.Goroutines(s.entry.reported)
				s.entry.hidden = s.entry.hidden || s.entry.reported.Goroutines == 0
			}
			r.ledger.entries = append(r.ledger.entries, s.entry)
		}
		s.Goroutines = s.entry.reported.Goroutines
		s.entry.update(s.Finding)
		r.ledger.open[s.Path] = append(r.ledger.open[s.Path], s.entry)
	}
}

// pair gives entries to the sites with the same key that have none, in order, and returns the rest.
func pair(entries []*entry, sites []*site, key func(Finding) [3]string) []*entry {
	waiting := map[[3]string][]*site{}
	for _, s := range sites {
		if s.entry == nil {
			waiting[key(s.Finding)] = append(waiting[key(s.Finding)], s)
		}
	}
	return slices.DeleteFunc(entries, func(e *entry) bool {
		k := key(e.latest)
		if len(waiting[k]) == 0 {
			return false
		}
		waiting[k][0].entry, waiting[k] = e, waiting[k][1:]
		return true
	})
}

// update takes over a verdict. The first wording stays while the status does, as it cites the original lines.
func (e *entry) update(f Finding) {
	if e.latest = f; f.Status != e.reported.Status {
		e.reported.Status, e.reported.Plan, e.reported.Reason, e.reported.Files, e.reported.Suggestions = f.Status, f.Plan, f.Reason, f.Files, nil
	}
}

// close marks the entries of sites as mended.
func (l *ledger) close(sites []*site) {
	paths := map[string]bool{}
	for _, s := range sites {
		s.entry.mended, paths[s.Path] = true, true
	}
	for path := range paths {
		l.open[path] = slices.DeleteFunc(l.open[path], func(e *entry) bool { return e.mended })
	}
}

func (l *ledger) outcome(result Result) *outcome {
	o := &outcome{Result: result}
	for _, e := range l.entries {
		if e.hidden && !e.dropped {
			o.Hidden = append(o.Hidden, e.reported)
		}
		if e.hidden || e.dropped {
			continue
		}
		if !e.mended {
			o.Remaining = append(o.Remaining, e.latest)
		}
		if !e.mended && e.reported.Status == Fixable {
			o.Declined = append(o.Declined, len(o.Findings))
		}
		o.Findings = append(o.Findings, e.reported)
	}
	return o
}

// unwritten is the outcome when no fix is made after all: the findings in the files as they were read.
func (l *ledger) unwritten(result Result) *outcome {
	for _, e := range l.entries {
		switch {
		case e.late:
		case e.hidden:
			result.Hidden = append(result.Hidden, e.reported)
		default:
			result.Findings = append(result.Findings, e.reported)
		}
	}
	return &outcome{Result: result}
}
