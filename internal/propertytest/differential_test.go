package propertytest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/fixlife/fixlife/internal/report"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites/cachegrowth"
)

// Programs act on whole tenths of a second, and scenarios between them, so no select has two cases ready.
const (
	offBeat = 37 * time.Millisecond
	late    = 2*time.Minute + offBeat
)

var scenarios = []scenario{
	{cancel: late},
	{cancel: 3*time.Second + offBeat},
	{cancel: 17*time.Second + offBeat},
	{failUntil: 20*time.Second + offBeat, cancel: late},
	{failUntil: 20*time.Second + offBeat, cancel: 7*time.Second + offBeat},
	{failFrom: 4*time.Second + offBeat, failUntil: 31*time.Second + offBeat, cancel: late},
	{failFrom: 4*time.Second + offBeat, failUntil: 31*time.Second + offBeat, cancel: 13*time.Second + offBeat},
}

// TestFixesDoNoHarm runs generated programs before and after their fixes. Until something is injected, both
// do the same. After that, the fixed one must not crash, nor leave anything held or blocked that the original does not.
func TestFixesDoNoHarm(t *testing.T) {
	eachRule(t, func(t *testing.T, r *rule.Rule) {
		shapes := loadShapes(t, r.Name)
		if r == cachegrowth.Rule {
			t.Skip("the rule makes no fix")
		}
		if len(shapes) == 0 {
			t.Fatal("the rule has no shape in testdata/shapes")
		}
		for _, s := range shapes {
			t.Run(s.name, func(t *testing.T) { checkShape(t, r, s) })
		}
	})
}

func checkShape(t *testing.T, r *rule.Rule, s shape) {
	plain, twisted := s.generate(t, *effort)
	cases := slices.Concat(plain, twisted)
	for _, m := range mutate(t, twisted) {
		cases = append(cases, m.Case)
	}
	dir := ruletest.Unpack(t, cases)
	var pairs []pair
	fixedPlain := 0
	planned := plan(t, dir, cases, r)
	for _, e := range planned.Edits {
		name, _ := locate(dir, e.Path)
		pairs = append(pairs, pair{name, e.Before, e.After})
		if slices.ContainsFunc(plain, func(c *ruletest.Case) bool { return c.Name == name }) {
			fixedPlain++
		}
	}
	t.Logf("rewritten: %d of %d programs, and %d of the %d with no twist", len(pairs), len(cases), fixedPlain, len(plain))
	if fixedPlain*2 < len(plain) {
		t.Errorf("the rule refuses most programs that have no twist, such as\n%s", withoutPrelude(plain[0].Files[programFile]))
		for _, f := range planned.Findings {
			t.Logf("%s:%d: %s", f.Path, f.Line, f.Reason)
		}
	}
	if testing.Short() {
		return
	}
	binary := link(t, s, pairs)
	for _, p := range pairs {
		if harm := findHarm(t, binary, s, p); harm != "" {
			t.Errorf("%s, %s\n%s\n%s", p.name, harm, report.Diff(programFile, p.before, p.after), withoutPrelude(p.before))
		}
	}
}

// withoutPrelude drops what every program begins with, unless a mutation has changed how that ends.
func withoutPrelude(program []byte) []byte {
	if _, rest, found := bytes.Cut(program, []byte("\treturn mu.Unlock\n}\n")); found {
		return rest
	}
	return program
}

// findHarm describes the first scenario in which a fix does harm, or returns "".
func findHarm(t *testing.T, binary string, s shape, p pair) string {
	var healthy outcome
	for i, injected := range scenarios {
		before, after := execute(t, binary, "before/"+p.name, injected), execute(t, binary, "after/"+p.name, injected)
		if i == 0 {
			if healthy = before; before.crash != "" || len(before.events) == 0 {
				t.Fatalf("the shape is wrong: %s does nothing or crashes unfixed (%s)\n%s", p.name, before.crash, p.before)
			}
		}
		sameUntil := injected.cancel
		if s.changesFailures && injected.failUntil > 0 {
			sameUntil = injected.failFrom
		}
		if before.crash != "" {
			// The crash may be the very bug. What the original would have left behind is then unknown.
			sameUntil, before.left = min(sameUntil, before.lastMoment()), healthy.left
		}
		if harm := compare(before, after, sameUntil); harm != "" {
			return fmt.Sprintf("%v: %s", injected, harm)
		}
	}
	return ""
}

func compare(before, after outcome, sameUntil time.Duration) (harm string) {
	if after.crash != "" && after.crash != before.crash {
		return "it crashes: " + after.crash
	}
	if was, is := before.trace(sameUntil), after.trace(sameUntil); !bytes.Equal(was, is) {
		return fmt.Sprintf("its events differ:\n%.600s", report.Diff("events", was, is))
	}
	for _, state := range after.left {
		if !slices.Contains(before.left, state) {
			return "it is left " + state
		}
	}
	return ""
}

func (o outcome) lastMoment() time.Duration {
	if len(o.events) == 0 {
		return 0
	}
	return o.events[len(o.events)-1].at
}

// trace lists the events before a moment. Those of one instant are sorted, as goroutines have no order within it.
func (o outcome) trace(until time.Duration) (text []byte) {
	byTime := func(a, b event) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.text, b.text)) }
	for _, e := range slices.SortedFunc(slices.Values(o.events), byTime) {
		if e.at < until {
			text = fmt.Appendf(text, "%v %s\n", e.at, e.text)
		}
	}
	return text
}
