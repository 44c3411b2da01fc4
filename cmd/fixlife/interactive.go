package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/report"
)

const keys = `y  take this fix
n  skip it
i  ignore the finding from now on: asks for a reason, and adds a directive to the code
d  show the whole diff
a  take this fix and all the rest
q  skip this fix and all the rest, and keep those taken
`

// A reviewer asks the user about each fix. It talks on stderr, so that stdout stays data.
type reviewer struct {
	ctx      context.Context
	report   *report.Report
	out      report.Stream
	in       *bufio.Scanner
	progress *progress
	asked    int
	// takeRest and skipRest record an answer that stands for every later fix.
	takeRest, skipRest bool
}

func (p process) newReviewer(ctx context.Context, r *report.Report, bar *progress) *reviewer {
	return &reviewer{ctx: ctx, report: r, out: p.stream(p.stderr), in: bufio.NewScanner(p.stdin), progress: bar}
}

func (r *reviewer) review(offer engine.Offer) engine.Decision {
	if r.takeRest || r.skipRest {
		return engine.Decision{Take: r.takeRest}
	}
	r.progress.stop()
	// Nobody can agree to a fix that could not be shown.
	if r.report.Preview(r.out, offer, false) != nil {
		return engine.Decision{}
	}
	r.asked++
	question := fmt.Sprintf("%d of %d: %s. Take this fix? [y,n,i,d,a,q,?] ",
		r.asked, r.asked+offer.Waiting, r.report.Name(offer.Findings[0]))
	for !r.skipRest {
		answer, rest, _ := strings.Cut(r.ask(question), " ")
		switch strings.ToLower(answer) {
		case "y", "yes":
			return engine.Decision{Take: true}
		case "n", "no":
			return engine.Decision{}
		case "i", "ignore":
			if rest = strings.TrimSpace(rest); rest == "" {
				rest = r.ask("Why is the code right? An empty answer goes back. ")
			}
			if rest != "" {
				return engine.Decision{IgnoreReason: rest}
			}
		case "d", "diff":
			r.skipRest = r.report.Preview(r.out, offer, true) != nil
		case "a", "all":
			r.takeRest = true
			return engine.Decision{Take: true}
		case "q", "quit":
			r.skipRest = true
		case "":
		default:
			fmt.Fprint(r.out, keys)
		}
	}
	return engine.Decision{}
}

// ask returns the user's answer. With none to be had, it has the rest skipped.
func (r *reviewer) ask(question string) string {
	fmt.Fprint(r.out, question)
	answer, ok := r.readLine()
	switch {
	case r.ctx.Err() != nil:
		fmt.Fprintln(r.out)
	case !ok:
		fmt.Fprintln(r.out, "\nNo answer: this fix and the rest are skipped.")
	default:
		return strings.TrimSpace(answer)
	}
	r.skipRest = true
	return ""
}

// readLine gives up on an interrupt. The read itself cannot be cancelled, and ends with the process.
func (r *reviewer) readLine() (line string, ok bool) {
	scanned := make(chan bool, 1)
	go func() { scanned <- r.in.Scan() }()
	select {
	case ok := <-scanned:
		return r.in.Text(), ok
	case <-r.ctx.Done():
		return "", false
	}
}
