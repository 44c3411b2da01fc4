package shortcut

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestChoice(t *testing.T) {
	for _, c := range []struct {
		setting, builtWith string
		want               []Shortcut
	}{
		{"", "go1.26.8", all},
		{"", "go1.27.3 X:nodwarf5", all},
		{"", "go1.27.3-X:nodwarf5", all},
		{"", "go1.99.0", nil},
		{"", "devel go1.27-0a1b2c Mon", nil},
		{"all", "go1.99.0", all},
		{"none", "go1.26.8", nil},
		{"tables,trim", "go1.26.8", []Shortcut{Tables, Trim}},
	} {
		if got, err := choose(c.setting, c.builtWith); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%q with %s: got %v, %v", c.setting, c.builtWith, got, err)
		}
	}
	if _, err := choose("tables,trin", "go1.26.8"); err == nil || !strings.Contains(err.Error(), `"trin"`) {
		t.Errorf("got %v", err)
	}
}

func TestCIRunsUnderEveryTestedRelease(t *testing.T) {
	script, err := os.ReadFile("../../../.ci/run")
	if err != nil {
		t.Fatal(err)
	}
	// The first is go.mod's, under which every test runs.
	for _, release := range tested[1:] {
		if !strings.Contains(string(script), "GOTOOLCHAIN="+release+".") {
			t.Errorf(".ci/run runs nothing under %s", release)
		}
	}
}
