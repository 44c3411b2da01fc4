package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/profile"
	"github.com/fixlife/fixlife/internal/report"
)

// narrowToProfile keeps a request to the findings that have goroutines behind them, which
// takes a run of its own to learn.
func (p process) narrowToProfile(ctx context.Context, o *options, request *engine.Request, r *report.Report) error {
	if o.profile == "-" && o.interactive {
		return errors.New("--interactive reads its answers from stdin, so save the profile to a file first")
	}
	targets, err := layout.Resolve(cmp.Or(request.LogicalDir, request.Dir), request.Args)
	if err != nil {
		return err
	}
	match, err := p.readProfile(request.Dir, o.profile, targets)
	if err != nil {
		return fmt.Errorf("--profile %s: %w", o.profile, err)
	}
	survey := *request
	survey.Waits, survey.Suggest, survey.Keep = true, false, func(engine.Finding) bool { return false }
	survey.FilterKey += "keep none\n"
	all, err := engine.Plan(ctx, survey)
	if err != nil {
		return err
	}
	attribution := match.Attribute(all.Hidden)
	type bug struct {
		place engine.Place
		rule  string
	}
	counts := map[bug]int{}
	for i, f := range all.Hidden {
		counts[bug{f.Place, f.Rule}] = attribution.Behind[i]
	}
	request.Goroutines = func(f engine.Finding) int { return counts[bug{f.Place, f.Rule}] }
	r.Profile = &attribution
	return nil
}

func (p process) readProfile(dir, name string, targets []*layout.Target) (*profile.Match, error) {
	var data []byte
	var err error
	if name == "-" {
		data, err = io.ReadAll(p.stdin)
	} else if data, err = os.ReadFile(resolve(dir, name)); errors.Is(err, os.ErrNotExist) {
		err = errors.New("no such file; fixlife opens no connection, so save the profile first, or pipe it to --profile -")
	}
	if err != nil {
		return nil, err
	}
	parsed, err := profile.Parse(data)
	if err != nil {
		return nil, err
	}
	return profile.Locate(parsed, targets)
}

// mostGoroutinesFirst leaves findings in their order where there is no profile.
func mostGoroutinesFirst(findings []engine.Finding) {
	slices.SortStableFunc(findings, func(a, b engine.Finding) int { return b.Goroutines - a.Goroutines })
}
