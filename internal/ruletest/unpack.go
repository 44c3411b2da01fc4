package ruletest

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
)

var helperImport = regexp.MustCompile(`"example\.com/fixture/(internal/\w+)"`)

// Unpack writes a group of cases into a new copy of their module, each in a folder of its name.
// The shared helper packages that they import come too.
func Unpack(t testing.TB, cases []*Case) (dir string) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	copyFiles(t, filepath.Join(cases[0].Module, "go.*"), dir)
	helpers := map[string]bool{}
	for _, c := range cases {
		for name, text := range c.Files {
			writeFile(t, filepath.Join(dir, c.Name, name), text)
			for _, match := range helperImport.FindAllSubmatch(text, -1) {
				helpers[string(match[1])] = true
			}
		}
	}
	for helper := range helpers {
		// A helper lives in the smallest module that has its imports, and serves the others too.
		copyFiles(t, filepath.Join("*", helper, "*.go"), filepath.Join(dir, helper))
	}
	return dir
}

// copyFiles copies the files of testdata/modules that match a glob pattern into dir.
func copyFiles(t testing.TB, pattern, dir string) {
	t.Helper()
	_, self, _, _ := runtime.Caller(0)
	paths, err := filepath.Glob(filepath.Join(filepath.Dir(self), "..", "..", "testdata", "modules", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing in testdata/modules matches %s (%v)", pattern, err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		writeFile(t, filepath.Join(dir, filepath.Base(path)), text)
	}
}

func writeFile(t testing.TB, path string, text []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
}
