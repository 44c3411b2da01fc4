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
	if err := p.fill(ctx, o, args, r); err != nil {
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		// As a problem it reaches machine-readable output too, which stays well formed.
		r.Problems = append(r.Problems, engine.Problem{Message: err.Error()})
	}
	if err := r.Write(o.format, p.stream(p.stdout), p.stream(p.stderr)); err != nil {
		return fmt.Errorf("cannot print the report: %w", err)
	}
	return exitStatus(exitCode(r, o.exitZero))
}

// fill runs the engine, and records in r what it was asked and what it answered.
func (p process) fill(ctx context.Context, o *options, args []string, r *report.Report) error {
	request, err := p.newRequest(o, args)
	if err != nil {
		return err
	}
	r.Dir, r.Root, r.Rules = request.Dir, repositoryRoot(request.Dir), request.Rules

	run := engine.Plan
	if o.mode == report.Apply {
		run = engine.Apply
	}
	result, err := run(ctx, request)
	if result != nil {
		r.Result = result
	}
	return err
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
