package ruletest

import (
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// fixedPrefix starts the name of a test that exposes a bug.
const fixedPrefix = "TestFixed"

var testFunction = regexp.MustCompile(`(?m)^func (Test\w*)\(\w+ \*testing\.T\)`)

// A testBinary is one fixture package's tests, built with the race detector.
type testBinary struct {
	path  string
	tests []string
}

// buildTests compiles, by package, the tests of the cases as they now are in dir.
// A package with no TestFixed function is only there to be type-checked.
func buildTests(t *testing.T, dir string, cases []*Case) map[string]testBinary {
	t.Helper()
	if testing.Short() {
		return nil
	}
	tests := map[string][]string{}
	for _, c := range cases {
		for name, text := range c.Files {
			for _, match := range testFunction.FindAllSubmatch(text, -1) {
				pkg := path.Join(c.Name, path.Dir(name))
				tests[pkg] = append(tests[pkg], string(match[1]))
			}
		}
	}
	binaries := map[string]testBinary{}
	for pkg, names := range tests {
		if !slices.ContainsFunc(names, exposesBug) {
			continue
		}
		binary := filepath.Join(t.TempDir(), "fixture.test.exe")
		build := exec.CommandContext(t.Context(), "go", "test", "-c", "-race", "-vet=off", "-ldflags=-w", "-o", binary, "./"+pkg)
		build.Dir, build.Env = dir, append(os.Environ(), "GOWORK=off")
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("building the tests of %s: %v\n%s", pkg, err, out)
		}
		binaries[pkg] = testBinary{binary, slices.Sorted(slices.Values(names))}
	}
	return binaries
}

func exposesBug(test string) bool { return strings.HasPrefix(test, fixedPrefix) }

// run gives the test a process of its own, since a bug may exit, crash or leak.
func (b testBinary) run(t *testing.T, test string) ([]byte, error) {
	cmd := exec.CommandContext(t.Context(), b.path, "-test.timeout=30s", "-test.run=^"+test+"$")
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd.CombinedOutput()
}

func checkBehaviour(t *testing.T, before, after map[string]testBinary) {
	for _, pkg := range slices.Sorted(maps.Keys(before)) {
		for _, test := range before[pkg].tests {
			t.Run(pkg+"/"+test, func(t *testing.T) {
				switch out, err := before[pkg].run(t, test); {
				case err == nil && exposesBug(test):
					t.Error("passes on the original code, so it does not expose the bug")
				case err != nil && !exposesBug(test):
					t.Errorf("fails on the original code: %v\n%s", err, out)
				}
				if out, err := after[pkg].run(t, test); err != nil {
					t.Errorf("fails on the rewritten code: %v\n%s", err, out)
				}
			})
		}
	}
}
