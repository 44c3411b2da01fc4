package engine

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/cache"
	"github.com/fixlife/fixlife/internal/load"
	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/write"
)

// Plan finds the bugs and works out the fixes. It writes nothing.
func Plan(ctx context.Context, request Request) (*Result, error) { return execute(ctx, request, false) }

// Apply is Plan, and then writes the fixes. When ctx ends, its error comes
// with the result for the workspaces that were already written.
func Apply(ctx context.Context, request Request) (*Result, error) { return execute(ctx, request, true) }

func execute(ctx context.Context, request Request, writing bool) (*Result, error) {
	targets, err := layout.Resolve(cmp.Or(request.LogicalDir, request.Dir), request.Args)
	if err != nil {
		return nil, err
	}
	if err := golist.RequireGo(); err != nil {
		return nil, err
	}
	result := &Result{}
	var (
		unloaded []Problem
		declared []string
		loaded   bool
	)
	for i, target := range targets {
		if i > 0 {
			// Nothing of the last workspace is in use, so this is quick, and the next one reuses its memory.
			runtime.GC()
		}
		for _, w := range target.Warnings {
			if !request.excludes(w.Dir) {
				result.Warnings = append(result.Warnings, Warning{Path: w.Dir, Message: w.Message})
			}
		}
		if writing && !result.recover(target) {
			continue
		}
		planned, snapshot, err := planTarget(ctx, &request, target)
		if ctx.Err() != nil {
			result.sort()
			return result, ctx.Err()
		}
		if err != nil {
			unloaded = append(unloaded, Problem{Message: target.Root + ": " + err.Error()})
			continue
		}
		if writing {
			planned.commit(ctx, snapshot)
		}
		result.merge(&planned.Result)
		declared, loaded = append(declared, planned.Declared...), loaded || snapshot != nil
	}
	if loaded && len(unloaded) == 0 {
		result.Warnings = append(result.Warnings, request.undeclaredFunctions(declared)...)
	}
	for _, problem := range unloaded {
		// An untidy module of examples need not fail the rest, but a run that analysed nothing must not pass.
		problem.Tolerated = request.AllowErrors && result.Analysed > 0
		result.Problems = append(result.Problems, problem)
	}
	result.sort()
	return result, nil
}

// An outcome is one workspace's result. It is plain data.
type outcome struct {
	Result

	// Remaining holds the findings that Edits do not mend, as they stand in the edited files.
	Remaining []Finding
	// Declined holds the indexes in Findings of the fixable findings whose fix is not in Edits.
	Declined []int
	// Declared lists those of the config's functions that exist here.
	Declared []string
}

// planTarget returns no snapshot if the target needed no loading.
func planTarget(ctx context.Context, request *Request, target *layout.Target) (*outcome, *load.Snapshot, error) {
	candidates := newCandidates(request)
	if files := target.Files(); files != nil && !slices.ContainsFunc(files, candidates.needsTypes) {
		return &outcome{Result: Result{Analysed: len(files)}}, nil, nil
	}
	if request.Exclude != nil && !target.SelectsAny(candidates.reported) {
		return &outcome{}, nil, nil
	}
	store := cache.Open(request.CacheDir)
	workspace, err := load.Open(ctx, target, request.loadOptions(store))
	if err != nil {
		return nil, nil, err
	}
	snapshot, err := workspace.Load(ctx)
	if err != nil {
		return nil, nil, err
	}
	r := newRun(ctx, request, candidates, snapshot)
	planned := r.planOrRecall(store)
	// The first snapshot would hold on to the types of every package that was checked again.
	return planned, r.snapshot, nil
}

func (r *Request) loadOptions(store *cache.Cache) load.Options {
	return load.Options{Dir: r.Dir, Tags: r.Tags, Progress: r.Progress, Cache: store, Reference: r.Reference}
}

// recover settles what a killed run left half made, and reports whether the workspace is fit to be written.
func (r *Result) recover(target *layout.Target) bool {
	for _, root := range slices.Compact([]string{target.Root, target.Enclosure()}) {
		note, err := write.Recover(root)
		if err != nil {
			r.Problems = append(r.Problems, Problem{Message: err.Error()})
			return false
		}
		if note != "" {
			r.Recovered = append(r.Recovered, note)
			target.ForgetSurroundings()
		}
	}
	return true
}

// commit writes the edits, and makes the findings describe the files as they then are.
func (o *outcome) commit(ctx context.Context, snapshot *load.Snapshot) {
	if len(o.Edits) == 0 {
		return
	}
	root, files, paths := snapshot.Root, make([]write.File, len(o.Edits)), make([]string, len(o.Edits))
	for i, e := range o.Edits {
		if files[i], paths[i] = write.File(e), e.Path; !strings.HasPrefix(e.Path, root+string(filepath.Separator)) {
			root = snapshot.Enclosure()
		}
	}
	if err := write.Commit(ctx, root, files, func() error { return snapshot.CheckUnchanged(paths) }); err != nil {
		o.Edits, o.Problems = nil, append(o.Problems, Problem{Message: err.Error()})
		return
	}
	findings := slices.Clone(o.Remaining)
	for i, f := range o.Findings {
		if f.Status == Fixable && !slices.Contains(o.Declined, i) {
			f.Status = Fixed
			findings = append(findings, f)
		}
	}
	o.Findings = findings
}

func (r *Result) merge(other *Result) {
	r.Findings = append(r.Findings, other.Findings...)
	r.Hidden = append(r.Hidden, other.Hidden...)
	r.Notes = append(r.Notes, other.Notes...)
	r.Problems = append(r.Problems, other.Problems...)
	r.Warnings = append(r.Warnings, other.Warnings...)
	r.Edits = append(r.Edits, other.Edits...)
	r.Analysed += other.Analysed
	r.LeftOut = append(r.LeftOut, other.LeftOut...)
}

func (r *Result) sort() {
	slices.SortStableFunc(r.Findings, CompareFindings)
	slices.SortStableFunc(r.Hidden, CompareFindings)
	slices.SortStableFunc(r.Notes, func(a, b Note) int { return a.compare(b.Place) })
	slices.SortStableFunc(r.Problems, func(a, b Problem) int { return cmp.Compare(a.Package, b.Package) })
	slices.SortFunc(r.Edits, func(a, b Edit) int { return cmp.Compare(a.Path, b.Path) })
}
