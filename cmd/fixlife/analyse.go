package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/report"
)

// analyse runs apply or check. Files are written before anything is printed,
// so a failing stdout cannot leave a fix half made.
func (p process) analyse(ctx context.Context, o *options, args []string) error {
	if err := checkFormat(o.format); err != nil {
		return err
	}
	r := &report.Report{Result: &engine.Result{}, Mode: o.mode, Version: currentVersion(), Verbose: o.verbose}
	// fill reports a bad -C.
	dir, _ := p.workingDir(o.dir)
	if dir == "" {
		o.outputs = nil
	}
	if err := o.outputs.check(dir); err != nil {
		return err
	}
	named := splitArguments(dir, args)
	rebuilt, err := p.rebuiltFor(ctx, dir, named.paths())
	if rebuilt != "" {
		return p.handOver(ctx, rebuilt)
	}
	if err == nil {
		err = p.fill(ctx, o, named, r)
	}
	if err != nil {
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		// As a problem it reaches machine-readable output too, which stays well formed.
		r.Problems = append(r.Problems, engine.Problem{Message: err.Error()})
	}
	o.outputs.write(dir, r)
	if err := r.Write(o.format, p.stream(p.stdout), p.stream(p.stderr)); err != nil {
		return fmt.Errorf("cannot print the report: %w", err)
	}
	return exitError(exitCode(r, o.exitZero || o.writeBaseline != ""))
}

// fill runs the engine, and records in r what it was asked and what it answered.
func (p process) fill(ctx context.Context, o *options, named arguments, r *report.Report) (err error) {
	if r.StartDir, err = p.workingDir(""); err != nil {
		return err
	}
	if r.Dir, err = p.workingDir(o.dir); err != nil {
		return err
	}
	settings, err := loadConfig(r.Dir, o.config)
	if err != nil {
		return err
	}
	request, err := p.newRequest(r.Dir, o, settings, named.paths())
	if err != nil {
		return err
	}
	r.Root, r.Rules = repositoryRoot(r.Dir), request.Rules
	chosen, err := newSelection(ctx, o, settings, named, &request)
	if err != nil {
		return err
	}

	bar := p.newProgress()
	defer bar.stop()
	request.Progress = bar.checked
	if o.profile != "" {
		if err := p.narrowToProfile(ctx, o, &request, r); err != nil {
			return err
		}
	}
	if o.interactive {
		request.Review = p.newReviewer(ctx, r, bar).review
	}
	run := engine.Plan
	if o.mode == report.Apply {
		run = engine.Apply
	}
	result, err := run(ctx, request)
	if result != nil {
		r.Result = result
		mostGoroutinesFirst(r.Findings)
		r.Warnings = append(configWarnings(settings, r.Root), r.Warnings...)
	}
	switch {
	case err != nil:
		return err
	case o.writeBaseline != "":
		return writeBaseline(o.writeBaseline, r)
	}
	return chosen.account(o, r)
}

func exitCode(r *report.Report, exitZero bool) int {
	switch {
	case r.Failed():
		return exitFailure
	case exitZero:
		return exitClean
	case r.Mode == report.Check && len(r.Findings) > 0, r.Mode == report.DryRun && len(r.Edits) > 0:
		return exitFindings
	}
	return exitClean
}
