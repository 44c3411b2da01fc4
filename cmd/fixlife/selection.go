package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/changed"
	"github.com/fixlife/fixlife/internal/config"
	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/report"
)

// A selection says which findings a run reports and fixes: by the baseline, by --new-from-rev and by FILE:LINE.
type selection struct {
	named arguments
	// targets cover the arguments that are named whole.
	targets  []*layout.Target
	baseline *baselineFile
	changed  changed.Lines
}

// newSelection reads what the flags name, and narrows the request by it.
func newSelection(
	ctx context.Context, o *options, settings *config.Config, named arguments, request *engine.Request,
) (*selection, error) {
	baseline := settings.Baseline
	switch {
	case o.baseline != "":
		baseline = resolve(request.Dir, o.baseline)
	// That a bug was once accepted is no reason to hide the goroutines that it has left.
	case o.writeBaseline != "" || o.profile != "":
		baseline = ""
	}
	if err := checkSelectionFlags(o, named, baseline); err != nil {
		return nil, err
	}
	s := &selection{named: named}
	if baseline == "" && o.newFromRev == "" && len(named.places) == 0 {
		return s, nil
	}
	var err error
	if len(named.whole) > 0 || len(named.places) == 0 {
		if s.targets, err = layout.Resolve(cmp.Or(request.LogicalDir, request.Dir), named.whole); err != nil {
			return nil, err
		}
	}
	var unused config.Baseline
	if baseline != "" {
		if s.baseline, err = readBaseline(baseline); err != nil {
			return nil, err
		}
		unused = maps.Clone(s.baseline.entries)
	}
	if o.newFromRev != "" {
		if s.changed, err = changed.Since(ctx, request.Dir, o.newFromRev); err != nil {
			return nil, fmt.Errorf("--new-from-rev: %w", err)
		}
	}
	// fmt prints maps in the order of their keys.
	request.FilterKey += fmt.Sprintf("keep %x\n",
		sha256.Sum256(fmt.Appendf(nil, "%#v %#v %#v", unused, s.changed, named)))
	request.Keep = func(f engine.Finding) bool {
		accepted := unused != nil && unused.Take(siteOf(f))
		return slices.ContainsFunc(named.places, func(p place) bool { return p.holds(f) }) ||
			!accepted && s.covers(f.Path) && s.changed.Touches(f.Path, f.Line, f.EndLine)
	}
	return s, nil
}

func checkSelectionFlags(o *options, named arguments, baseline string) error {
	switch {
	case strings.HasSuffix(o.writeBaseline, "..."):
		return fmt.Errorf("--write-baseline takes the name of a file, and %s is a package pattern", o.writeBaseline)
	case o.writeBaseline != "" && (o.baseline != "" || o.newFromRev != ""):
		return errors.New("--write-baseline records every finding, so it cannot go with --baseline or --new-from-rev")
	case o.writeBaseline != "" && (o.pruneBaseline || o.profile != "" || len(named.places) > 0):
		return errors.New("--write-baseline records every finding, so it cannot go with --prune-baseline, --profile or FILE:LINE")
	case o.pruneBaseline && baseline == "":
		return errors.New("--prune-baseline needs a baseline; name it with --baseline, or as baseline in the config")
	case o.pruneBaseline && o.dryRun:
		return errors.New("--prune-baseline writes the baseline, and --dry-run writes nothing; use it with check")
	}
	return nil
}

func (s *selection) covers(path string) bool {
	return slices.ContainsFunc(s.targets, func(t *layout.Target) bool { return t.Selects(path) })
}

// account tells in the report what the selection has left out, and prunes the baseline if asked to.
func (s *selection) account(o *options, r *report.Report) error {
	if o.newFromRev != "" {
		r.Remarks = append(r.Remarks, "Findings on lines unchanged since "+o.newFromRev+" are left out.")
	}
	for _, p := range s.named.places {
		switch {
		case r.Failed() || slices.ContainsFunc(r.Findings, p.holds) || r.Mode == report.Apply && p.isEdited(r.Edits):
		case r.Mode == report.Check:
			r.Warnings = append(r.Warnings, engine.Warning{Message: p.miss(r.Hidden)})
		default:
			r.Problems = append(r.Problems, engine.Problem{Message: p.miss(r.Hidden)})
		}
	}
	if s.baseline == nil {
		return nil
	}
	return s.baseline.account(r, s.targets, o.pruneBaseline)
}

// isEdited reports whether the file has changed, which moves the manual findings in it.
func (p place) isEdited(edits []engine.Edit) bool {
	return slices.ContainsFunc(edits, func(e engine.Edit) bool { return e.Path == p.path })
}
