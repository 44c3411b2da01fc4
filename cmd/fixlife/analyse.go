package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/report"
	"github.com/fixlife/fixlife/internal/suggest"
)

// analyse runs apply or check. Files are written before anything is printed,
// so a failing stdout cannot leave a fix half made.
func (p process) analyse(ctx context.Context, o *options, args []string) error {
	if !slices.Contains(report.Formats(), o.format) {
		return fmt.Errorf("unknown format %q; %s", o.format, suggest.Hint(o.format, report.Formats()))
	}
	r := &report.Report{Result: &engine.Result{}, Mode: o.mode, Version: currentVersion()}
	// fill reports a bad -C.
	dir, _ := p.workingDir(o.dir)
	rebuilt, err := p.rebuiltFor(ctx, dir, args)
	if rebuilt != "" {
		return p.handOver(ctx, rebuilt)
	}
	if err == nil {
		err = p.fill(ctx, o, args, r)
	}
	if err != nil {
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		// As a problem it reaches machine-readable output too, which stays well formed.
		r.Problems = append(r.Problems, engine.Problem{Message: err.Error()})
	}
	if err := r.Write(o.format, p.stream(p.stdout), p.stream(p.stderr)); err != nil {
		return fmt.Errorf("cannot print the report: %w", err)
	}
	return exitError(exitCode(r, o.exitZero || o.writeBaseline != ""))
}

// fill runs the engine, and records in r what it was asked and what it answered.
func (p process) fill(ctx context.Context, o *options, args []string, r *report.Report) (err error) {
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
	request, err := p.newRequest(r.Dir, o, settings, args)
	if err != nil {
		return err
	}
	r.Root, r.Rules = repositoryRoot(r.Dir), request.Rules
	if r.Remarks, err = keepNewFindings(ctx, o, &request); err != nil {
		return err
	}

	bar := p.newProgress()
	defer bar.stop()
	request.Progress = bar.checked
	if o.interactive {
		request.Approve = p.newReviewer(r, bar).approver(ctx)
	}
	run := engine.Plan
	if o.mode == report.Apply {
		run = engine.Apply
	}
	result, err := run(ctx, request)
	if result != nil {
		r.Result = result
		r.Warnings = append(configWarnings(settings, r.Root), r.Warnings...)
	}
	if err != nil || o.writeBaseline == "" {
		return err
	}
	return writeBaseline(o.writeBaseline, r)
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
