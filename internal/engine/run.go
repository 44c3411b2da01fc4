package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fixlife/fixlife/internal/load"
)

// A run plans the fixes of one workspace. Each round matches the rules against
// the text so far, and takes every fix that fits beside the others.
type run struct {
	*Request

	ctx        context.Context
	candidates *candidates
	snapshot   *load.Snapshot
	round      int
	// paths are the files whose findings the user asked for.
	paths  []string
	ledger ledger
	result Result
}

func newRun(ctx context.Context, request *Request, candidates *candidates, snapshot *load.Snapshot) *run {
	r := &run{Request: request, ctx: ctx, candidates: candidates, snapshot: snapshot}
	built, leftOut := snapshot.Selected()
	unreported := func(path string) bool { return !candidates.reported(path) }
	r.paths = slices.DeleteFunc(built, unreported)
	r.result.Analysed = len(r.paths)
	for _, path := range slices.DeleteFunc(leftOut, unreported) {
		if err := snapshot.CheckImportPath(path); err != nil {
			r.warn(filepath.Dir(path),
				fmt.Sprintf("this folder is not checked, as the go command refuses it (%v); rename it", err))
		} else {
			r.result.LeftOut = append(r.result.LeftOut, path)
		}
	}
	if snapshot.Target.Files() != nil {
		// Named files are judged alike whether or not others come with them.
		r.paths = slices.DeleteFunc(r.paths, func(path string) bool { return !candidates.needsTypes(path) })
	}
	return r
}

func (r *run) plan() *outcome {
	r.reportErrors()
	var halfway map[string]int
	for paths := r.paths; r.ctx.Err() == nil; r.round++ {
		sites := r.match(paths)
		r.record(paths, sites)
		if r.round == maxRounds/2 {
			halfway = waitingByFile(sites)
		}
		if r.round == maxRounds {
			if !r.giveUp(sites, halfway) {
				return r.ledger.unwritten(r.result)
			}
			break
		}
		step := r.takeFixes(sites)
		if step == nil {
			step = r.addDirectives(sites)
		}
		if step == nil {
			break
		}
		r.snapshot = step.snapshot
		// A new parameter can give a context to other code of its package. Code further off
		// that wanted one has a finding.
		changedDirs := map[string]bool{}
		for path := range step.texts {
			changedDirs[filepath.Dir(path)] = step.declarationsChanged
		}
		paths = slices.DeleteFunc(slices.Clone(r.paths), func(path string) bool {
			return !changedDirs[filepath.Dir(path)] && step.texts[path] == nil && len(r.ledger.open[path]) == 0
		})
	}
	for _, path := range r.snapshot.Edited() {
		r.result.Edits = append(r.result.Edits,
			Edit{Path: path, Before: r.snapshot.Original(path), After: r.snapshot.Text(path)})
	}
	return r.ledger.outcome(r.result)
}

// reportErrors checks the selected packages, and names the first error of each.
func (r *run) reportErrors() {
	for _, dir := range r.snapshot.Unreadable() {
		if !r.excludes(dir) {
			const message = "this folder cannot be read; make it readable, or add it to exclude in the config or to ignore in go.mod"
			r.problem(Problem{Path: dir, Message: message, Tolerated: r.AllowErrors})
		}
	}
	withTests := map[string]bool{}
	var packages []string
	for _, path := range r.paths {
		pkg := r.snapshot.PackageOf(path)
		if _, seen := withTests[pkg]; !seen {
			packages = append(packages, pkg)
		}
		withTests[pkg] = withTests[pkg] || isTest(path)
	}
	r.snapshot = r.snapshot.InFull(packages...)
	for _, pkg := range packages {
		if errs := r.errorsIn(pkg, withTests[pkg]); len(errs) > 0 {
			at := errs[0].Position
			r.problem(Problem{
				Package: pkg, Path: at.Filename, Line: at.Line, Column: at.Column,
				Message: errs[0].Message, Tolerated: r.AllowErrors,
			})
		}
	}
}

func (r *run) problem(p Problem) {
	if !slices.Contains(r.result.Problems, p) {
		r.result.Problems = append(r.result.Problems, p)
	}
}

func (r *run) warn(path, message string) {
	if w := (Warning{Path: path, Message: message}); !slices.Contains(r.result.Warnings, w) {
		r.result.Warnings = append(r.result.Warnings, w)
	}
}
