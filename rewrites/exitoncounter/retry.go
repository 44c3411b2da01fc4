package exitoncounter

import (
	"fmt"
	"strings"
	"time"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// retry returns the code that follows the log in the failure branch.
func (r *rewrite) retry(stop contexts.Choice, call string, logs []string) string {
	targets := make([]string, len(r.targets))
	for i, target := range r.targets {
		targets[i] = r.Text(target)
	}
	lines := []string{r.setPending(true)}
	if copies := r.snapshots(stop.Var); copies != "" {
		lines = append(lines, copies+" := "+copies)
	}
	attempt := fmt.Sprintf("var %s error\nif %s = %s; %[1]s", r.err.Name(), strings.Join(targets, ", "), call)
	loop := r.loop
	if wait := r.Program.Import(r.File.Pkg, library.WaitPackage); wait != nil && r.Program.Member(wait, poller) != nil {
		loop = r.poll
	}
	lines = append(lines, "go func() {", loop(stop, attempt, strings.Join(logs, "\n")), "}()")
	if r.errorIsReadLater() {
		lines = append(lines, r.err.Name()+" = nil")
	}
	return strings.Join(lines, "\n")
}

// poller came in apimachinery v0.27, with ContextForChannel.
const poller = "PollUntilContextCancel"

// poll leaves the loop to apimachinery. Any error from the condition would end it, so that returns none.
func (r *rewrite) poll(stop contexts.Choice, attempt, logs string) string {
	at, ctx := r.exit.Pos(), stop.Code
	if stop.IsChannel {
		ctx = r.fix.Qualify(at, library.WaitPackage, "ContextForChannel") + "(" + ctx + ")"
	}
	return strings.Join([]string{
		fmt.Sprintf("_ = %s(%s, %s, false, func(%s) (bool, error) {",
			r.fix.Qualify(at, library.WaitPackage, poller), ctx, r.interval(), r.fix.Qualify(at, "context", "Context")),
		attempt + " != nil {", logs, "return false, nil", "}",
		r.setPending(false), "return true, nil", "})",
	}, "\n")
}

func (r *rewrite) loop(stop contexts.Choice, attempt, logs string) string {
	after := r.fix.Qualify(r.exit.Pos(), "time", "After") + "(" + r.interval() + ")"
	return strings.Join([]string{
		"for {",
		"select {", "case <-" + stop.Done() + ":", "return", "case <-" + after + ":", "}",
		attempt + " == nil {", r.setPending(false), "return", "}",
		logs,
		"}",
	}, "\n")
}

func (r *rewrite) interval() string {
	units := []struct {
		name string
		size time.Duration
	}{{"Minute", time.Minute}, {
		"Second", time.Second,
	}, {"Millisecond", time.Millisecond}, {"Microsecond", time.Microsecond}, {"Nanosecond", 1}}
	for r.Options.RetryInterval%units[0].size != 0 {
		units = units[1:]
	}
	unit := r.fix.Qualify(r.exit.Pos(), "time", units[0].name)
	if r.Options.RetryInterval == units[0].size {
		return unit
	}
	return fmt.Sprintf("%d * %s", r.Options.RetryInterval/units[0].size, unit)
}
