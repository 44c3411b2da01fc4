package propertytest

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/report"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/internal/ruletest"
)

// TestEachFileAlone checks that a verdict does not depend on which other files were asked for.
func TestEachFileAlone(t *testing.T) {
	eachRule(t, func(t *testing.T, r *rule.Rule) {
		for _, cases := range fixturesOf(t, r) {
			dir := ruletest.Unpack(t, cases)
			whole := plan(t, dir, cases, r).Findings
			for _, path := range sampleFiles(dir, cases) {
				want := slices.DeleteFunc(slices.Clone(whole), func(f engine.Finding) bool { return f.Path != path })
				got := plan(t, dir, cases, r, path).Findings
				if want, got := verdicts(dir, want), verdicts(dir, got); !bytes.Equal(got, want) {
					t.Errorf("a file alone gets other verdicts than under ./...:\n%s", report.Diff("verdicts", want, got))
				}
			}
		}
	})
}

// sampleFiles takes every file of a case that has several, as those can tell the most, and a few of the others.
func sampleFiles(dir string, cases []*ruletest.Case) []string {
	var several, lone []string
	for _, c := range cases {
		var paths []string
		for _, name := range slices.Sorted(maps.Keys(c.Files)) {
			if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
				paths = append(paths, filepath.Join(dir, c.Name, name))
			}
		}
		if len(paths) > 1 {
			several = append(several, paths...)
		} else {
			lone = append(lone, paths...)
		}
	}
	newRandom(cases[0].Name).Shuffle(len(lone), func(i, j int) { lone[i], lone[j] = lone[j], lone[i] })
	return append(several, lone[:min(len(lone), 2**effort)]...)
}

// TestCandidateHidesNothing checks that a rule finds no more when it is shown every file.
// A fixture holds many cases, so one word in any of them would pass the whole file: each declaration gets a file.
func TestCandidateHidesNothing(t *testing.T) {
	eachRule(t, func(t *testing.T, r *rule.Rule) {
		unfiltered := *r
		unfiltered.Candidate = func([]byte, rule.Options) bool { return true }
		for _, cases := range fixturesOf(t, r) {
			var scattered []*ruletest.Case
			for _, f := range typeCheck(t, cases) {
				scattered = append(scattered, f.scattered())
			}
			// Each run has a copy of its own, since the cache knows a rule only by its name.
			run := func(r *rule.Rule) []byte {
				dir := ruletest.Unpack(t, scattered)
				return verdicts(dir, plan(t, dir, scattered, r).Findings)
			}
			if got, want := run(r), run(&unfiltered); !bytes.Equal(got, want) {
				t.Errorf("Candidate changes the findings:\n%s", report.Diff("verdicts", want, got))
			}
		}
	})
}
