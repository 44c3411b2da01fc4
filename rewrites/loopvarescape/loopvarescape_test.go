package loopvarescape_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites/loopvarescape"
)

func TestRule(t *testing.T) { ruletest.Run(t, loopvarescape.Rule) }

func TestTraceIsTheCallPath(t *testing.T) {
	cases := ruletest.Load(t, "testdata/calls.txtar")
	result, err := engine.Plan(t.Context(), ruletest.Request(ruletest.Unpack(t, cases), cases, loopvarescape.Rule))
	if err != nil || len(result.Findings) == 0 {
		t.Fatalf("no findings (%v)", err)
	}
	var got []string
	for _, step := range result.Findings[0].Trace {
		got = append(got, fmt.Sprintf("%s: %s", step.Function, step.Text))
	}
	want := []string{
		"controller.twoCallsDown: &p points into the variable",
		"controller.twoCallsDown: it is passed to c.evict",
		"controller.evict: it is passed to c.evictLater",
		"controller.evictLater: a closure captures p",
		"controller.evictLater: a goroutine starts with it",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the trace is %q, want %q", got, want)
	}
}
