package load

import (
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/fixlife/fixlife/internal/load/shortcut"
	"github.com/fixlife/fixlife/internal/source"
)

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		files[path] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// TestLayouts loads each archive of testdata/layouts. Lines of its header say where to load ("dir: "), with which
// settings ("env: ", "tags: "), and what to expect: "built: " and "left out: " list files, and "error: " gives
// a package and part of its first error. No other package may have an error, and no file may change.
func TestLayouts(t *testing.T) {
	names, err := filepath.Glob("testdata/layouts/*.txtar")
	if err != nil || len(names) == 0 {
		t.Fatal("no layouts", err)
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			root := unpack(t, string(txtar.Format(archive)))
			header, wantErrors := map[string]string{}, map[string]string{}
			for line := range strings.Lines(string(archive.Comment)) {
				switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
				case "env":
					setting, value, _ := strings.Cut(value, "=")
					t.Setenv(setting, value)
				case "error":
					pkg, message, _ := strings.Cut(value, " ")
					wantErrors[pkg] = message
				default:
					header[key] = value
				}
			}
			before, dir := contents(t, root), filepath.Join(root, header["dir"])
			s := load(t, dir, Options{Tags: strings.Fields(header["tags"])})

			built, leftOut := s.Selected()
			if got := relative(dir, built); got != header["built"] {
				t.Errorf("built: %s", got)
			}
			if got := relative(dir, leftOut); got != header["left out"] {
				t.Errorf("left out: %s", got)
			}
			if got := firstErrors(s); !maps.EqualFunc(got, wantErrors, strings.Contains) {
				t.Errorf("errors: %q\nwant: %q", got, wantErrors)
			}
			for _, path := range built {
				alone := load(t, dir, s.options)
				alone.narrow, alone.allowance = true, math.MaxInt
				pkg := s.PackageOf(path)
				if got, want := alone.Errors(pkg, true), s.Errors(pkg, true); !slices.EqualFunc(got, want, sameMessage) {
					t.Errorf("%s with outlines of the rest: %v\nwant: %v", pkg, got, want)
				}
			}
			t.Setenv(shortcut.Variable, "none")
			if got := firstErrors(load(t, dir, s.options)); !maps.EqualFunc(got, wantErrors, strings.Contains) {
				t.Errorf("errors with no shortcuts: %q\nwant: %q", got, wantErrors)
			}
			if !maps.Equal(before, contents(t, root)) {
				t.Error("loading changed a file")
			}
		})
	}
}

func sameMessage(a, b source.Error) bool { return a.Message == b.Message }

func TestLoadingNeverCompiles(t *testing.T) {
	dir := unpack(t, goMod+"-- a.go --\npackage a\n\nimport \"os\"\n\nvar F = os.Stdout\n")
	buildCache := t.TempDir()
	t.Setenv("GOCACHE", buildCache)
	if errs := firstErrors(load(t, dir, Options{})); len(errs) > 0 {
		t.Error(errs)
	}
	for path, content := range contents(t, buildCache) {
		if strings.HasPrefix(content, "!<arch>") {
			t.Errorf("%s is a compiled package", path)
		}
	}
}
