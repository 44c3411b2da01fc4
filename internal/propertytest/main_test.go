// Package propertytest holds properties that every rule must have, whatever its fixtures pin.
// It knows the rules only through the engine. Each test has a subtest for each rule.
package propertytest

import (
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of every random choice")
	effort = flag.Int("effort", 1, "try this many times as many mutants, programs and files")
)

// cacheDir spares each run reading the dependencies again.
var cacheDir string

func TestMain(m *testing.M) {
	var err error
	if cacheDir, err = os.MkdirTemp("", "fixlife-property-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(cacheDir) }()
	if err := os.Setenv("GOWORK", "off"); err != nil {
		panic(err)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRandom gives each name a sequence of its own, so that a failure repeats when it is run alone.
func newRandom(name string) *rand.Rand {
	return rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE([]byte(name)))))
}

func eachRule(t *testing.T, test func(*testing.T, *rule.Rule)) {
	for _, r := range rewrites.All() {
		t.Run(r.Name, func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

// fixturesOf returns a rule's fixtures, in groups that can share a run.
func fixturesOf(t *testing.T, r *rule.Rule) [][]*ruletest.Case {
	folder := strings.ReplaceAll(r.Name, "-", "")
	return ruletest.Group(ruletest.Load(t, filepath.Join("..", "..", "rewrites", folder, "testdata", "*.txtar")))
}

// plan runs a rule on cases that are unpacked in dir. Code that does not compile ends the test.
func plan(t *testing.T, dir string, cases []*ruletest.Case, r *rule.Rule, args ...string) *engine.Result {
	t.Helper()
	request := ruletest.Request(dir, cases, r)
	request.Args, request.CacheDir = args, cacheDir
	result, err := engine.Plan(t.Context(), request)
	must(t, err)
	for _, p := range result.Problems {
		t.Errorf("%s: %s:%d: %s", p.Package, filepath.Base(p.Path), p.Line, p.Message)
	}
	if len(result.Problems) > 0 {
		t.FailNow()
	}
	return result
}

// locate returns the case that a file below dir belongs to, and its name there.
func locate(dir, path string) (caseName, file string) {
	caseName, file, _ = strings.Cut(filepath.ToSlash(path[len(dir)+1:]), "/")
	return caseName, file
}

// verdicts lists findings one to a line.
func verdicts(dir string, findings []engine.Finding) []byte {
	var text []byte
	for _, f := range findings {
		text = fmt.Appendf(text, "%s:%d:%d: %s: %s\n", f.Path[len(dir)+1:], f.Line, f.Column, f.Status, f.Plan+f.Reason)
	}
	return text
}
