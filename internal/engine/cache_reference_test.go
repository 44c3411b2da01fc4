package engine_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/load/shortcut"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/rewrites"
)

var moduleFlag = flag.String("module", "../../testdata/demo", "compare the ways of loading on the module in this `folder`")

// TestEveryWayOfLoadingAgrees compares findings, notes, problems and edited files byte for byte.
func TestEveryWayOfLoadingAgrees(t *testing.T) {
	dir, err := filepath.Abs(*moduleFlag)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	uncached := engine.Request{Dir: dir, Rules: rewrites.All(), KnownRules: rule.Names(rewrites.All()), Options: rule.DefaultOptions()}
	uncached.Options.Verbose = true
	findings := compareWays(t, uncached)
	if len(findings) > 0 {
		// One file is checked against outlines of the rest of its module.
		uncached.Args = []string{findings[len(findings)/2].Path}
		compareWays(t, uncached)
	}
}

func compareWays(t *testing.T, uncached engine.Request) (findings []engine.Finding) {
	reference, cached := uncached, uncached
	reference.Reference, cached.CacheDir = true, t.TempDir()
	otherResult := cached
	otherResult.FilterKey = "a new key, so that only the graph and the outlines are found"

	plan := func(request engine.Request) []string {
		result, err := engine.Plan(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		findings = result.Findings
		lines := []string{fmt.Sprint(result.Analysed, result.LeftOut)}
		for _, f := range result.Findings {
			lines = append(lines, fmt.Sprintf("%+v", f))
		}
		for _, e := range result.Edits {
			lines = append(lines, strings.Split(e.Path+"\n"+string(e.After), "\n")...)
		}
		t.Logf("%d findings, %d edited files", len(result.Findings), len(result.Edits))
		return append(lines, fmt.Sprintf("%+v", result.Notes), fmt.Sprintf("%+v", result.Problems))
	}
	t.Setenv(shortcut.Variable, "all")
	want := plan(uncached)
	for _, way := range []struct {
		name, shortcuts string
		request         engine.Request
	}{
		{"empty cache", "all", cached},
		{"cached result", "all", cached},
		{"cached outlines", "all", otherResult},
		{"LoadAllSyntax", "all", reference},
		{"no shortcuts", "none", uncached},
	} {
		t.Setenv(shortcut.Variable, way.shortcuts)
		for i, got := range plan(way.request) {
			if got != want[i] {
				t.Errorf("%s:\n%s\nwithout a cache:\n%s", way.name, got, want[i])
				break
			}
		}
	}
	return findings
}
