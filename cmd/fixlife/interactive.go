package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/report"
)

const question = "Take this fix? [y]es, [n]o, [a]ll the rest, [q]uit and keep those taken: "

// A reviewer asks the user about each fix. It talks on stderr, so that stdout stays data.
type reviewer struct {
	report   *report.Report
	out      report.Stream
	in       *bufio.Scanner
	progress *progress
	// takeRest and skipRest record an answer that stands for every later fix.
	takeRest, skipRest bool
}

func (p process) newReviewer(r *report.Report, bar *progress) *reviewer {
	return &reviewer{report: r, out: p.stream(p.stderr), in: bufio.NewScanner(p.stdin), progress: bar}
}

func (r *reviewer) approver(ctx context.Context) func([]engine.Finding, []engine.Edit) bool {
	return func(findings []engine.Finding, edits []engine.Edit) bool {
		if r.takeRest || r.skipRest {
			return r.takeRest
		}
		r.progress.stop()
		// Nobody can agree to a fix that could not be shown.
		return r.report.Preview(r.out, findings, edits) == nil && r.ask(ctx)
	}
}

func (r *reviewer) ask(ctx context.Context) bool {
	for {
		fmt.Fprint(r.out, question)
		answer, ok := r.readLine(ctx)
		if ctx.Err() != nil {
			fmt.Fprintln(r.out)
			answer = "q"
		} else if !ok {
			fmt.Fprintln(r.out, "\nNo answer: this fix and the rest are skipped.")
			answer = "q"
		}
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "y", "yes":
			return true
		case "n", "no":
			return false
		case "a", "all":
			r.takeRest = true
			return true
		case "q", "quit":
			r.skipRest = true
			return false
		}
	}
}

// readLine gives up on an interrupt. The read itself cannot be cancelled, and ends with the process.
func (r *reviewer) readLine(ctx context.Context) (line string, ok bool) {
	scanned := make(chan bool, 1)
	go func() { scanned <- r.in.Scan() }()
	select {
	case ok := <-scanned:
		return r.in.Text(), ok
	case <-ctx.Done():
		return "", false
	}
}
