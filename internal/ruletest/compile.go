package ruletest

import (
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

var testFunction = regexp.MustCompile(`(?m)^func (?:(Test\w*)\(\w+ \*testing\.T\)|(Example\w*)\(\))`)

// A fixturePackage is one package of an unpacked case.
type fixturePackage struct {
	// name is its folder, with slashes, from where the cases were unpacked.
	name        string
	dir, module string
	tests       []string
}

// packagesOf lists the packages of cases that are unpacked in dir.
func packagesOf(dir string, cases []*Case) []fixturePackage {
	var packages []fixturePackage
	for _, c := range cases {
		tests := map[string][]string{}
		for name := range c.Files {
			if strings.HasSuffix(name, ".go") {
				tests[path.Dir(name)] = append(tests[path.Dir(name)], c.testsIn(name)...)
			}
		}
		module := dir
		if c.Files["go.mod"] != nil {
			module = filepath.Join(dir, c.Name)
		}
		for _, folder := range slices.Sorted(maps.Keys(tests)) {
			name := path.Join(c.Name, folder)
			slices.Sort(tests[folder])
			packages = append(packages, fixturePackage{name, filepath.Join(dir, name), module, tests[folder]})
		}
	}
	return packages
}

func (c *Case) testsIn(file string) (tests []string) {
	if strings.HasSuffix(file, "_test.go") {
		for _, match := range testFunction.FindAllStringSubmatch(string(c.Files[file]), -1) {
			tests = append(tests, match[1]+match[2])
		}
	}
	return tests
}

// compile builds the packages as they now are, with the race detector, and returns their test binaries by name.
// A package that fails to compile fails the test, and does not stop the others.
func compile(t *testing.T, packages []fixturePackage) map[string]string {
	t.Helper()
	binaries := map[string]string{}
	for _, batch := range batches(packages) {
		out := t.TempDir()
		args := []string{"test", "-c", "-race", "-vet=off", "-ldflags=-w", "-o", out}
		for _, p := range batch {
			args = append(args, p.dir)
		}
		build := exec.CommandContext(t.Context(), "go", args...)
		build.Dir = batch[0].module
		build.Env = append(build.Environ(), "GOWORK=off")
		if output, err := build.CombinedOutput(); err != nil {
			t.Errorf("compiling the fixtures: %v\n%s", err, output)
		}
		for _, p := range batch {
			binary := filepath.Join(out, path.Base(p.name)+".test")
			if runtime.GOOS == "windows" {
				binary += ".exe"
			}
			if _, err := os.Stat(binary); err == nil {
				binaries[p.name] = binary
			}
		}
	}
	return binaries
}

// batches parts packages into as few runs of the go command as it allows:
// one run takes one module, and names each binary after its package's folder.
func batches(packages []fixturePackage) [][]fixturePackage {
	var all [][]fixturePackage
	for _, p := range packages {
		clashes := func(other fixturePackage) bool {
			return other.module != p.module || path.Base(other.name) == path.Base(p.name)
		}
		i := slices.IndexFunc(all, func(batch []fixturePackage) bool { return !slices.ContainsFunc(batch, clashes) })
		if i < 0 {
			i, all = len(all), append(all, nil)
		}
		all[i] = append(all[i], p)
	}
	return all
}
