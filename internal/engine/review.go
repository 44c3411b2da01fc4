package engine

import (
	"maps"
	"slices"

	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/directive"
)

// An Offer is one fix, with the findings that it mends.
type Offer struct {
	Findings []Finding
	Edits    []Edit
	// Waiting counts the workspace's fixes that are known to come after this one.
	Waiting int
}

// A Decision answers an Offer. A fix that is neither taken nor ignored stays fixable.
type Decision struct {
	Take bool
	// IgnoreReason, if set, is written into an ignore directive above each of the findings.
	IgnoreReason string
}

// approved returns the proposals that Request.Review takes. later counts those that wait behind them.
func (r *run) approved(list []*proposal, later int) []*proposal {
	if r.Review == nil {
		return list
	}
	waiting := len(list) + later
	return slices.DeleteFunc(slices.Clone(list), func(p *proposal) bool {
		waiting--
		offer := Offer{Edits: r.editsOf(p), Waiting: waiting}
		for _, s := range p.sites {
			offer.Findings = append(offer.Findings, s.Finding)
		}
		var decision Decision
		if r.ctx.Err() == nil {
			decision = r.Review(offer)
		}
		for _, s := range p.sites {
			s.entry.declined, s.entry.ignoreReason = !decision.Take, decision.IgnoreReason
		}
		return !decision.Take
	})
}

// editsOf renders one fix alone. It returns nothing for one that cannot be rendered, which verify then refuses.
func (r *run) editsOf(p *proposal) []Edit {
	texts, _ := edit.Render(p.fix)
	var edits []Edit
	for _, path := range slices.Sorted(maps.Keys(texts)) {
		edits = append(edits, Edit{Path: path, Before: r.snapshot.Text(path), After: texts[path]})
	}
	return edits
}

// addDirectives returns the step that silences the findings which the reviewer chose to ignore, or nil.
func (r *run) addDirectives(sites []*site) *step {
	ignored := slices.DeleteFunc(slices.Clone(sites), func(s *site) bool { return s.entry.ignoreReason == "" })
	// From the bottom up, so that no directive moves the place of the next.
	slices.SortFunc(ignored, func(a, b *site) int { return b.compare(a.Place) })
	texts := map[string][]byte{}
	for _, s := range ignored {
		before := texts[s.Path]
		if before == nil {
			before = r.snapshot.Text(s.Path)
		}
		after, err := directive.Insert(before, s.Line, s.Column, s.Rule, s.entry.ignoreReason)
		if s.entry.ignoreReason = ""; err != nil {
			r.warn(s.Path, "no directive was added: "+err.Error())
			continue
		}
		texts[s.Path], s.entry.dropped = after, true
	}
	if len(texts) == 0 {
		return nil
	}
	return &step{texts: texts, snapshot: r.snapshot.With(texts)}
}
