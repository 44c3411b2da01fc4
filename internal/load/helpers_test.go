package load

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/load/shortcut"
)

const goMod = "-- go.mod --\nmodule example.com/m\n\ngo 1.26\n"

// withLibrary makes ../lib a dependency. Archives that use it keep the main module in m.
const withLibrary = `
-- m/go.mod --
module example.com/m

go 1.26

require example.com/lib v0.0.0

replace example.com/lib => ../lib
-- lib/go.mod --
module example.com/lib

go 1.26
`

// unpack writes an archive to a new folder, and keeps the go command off the network.
// It turns the shortcuts on under any release, so that the tests tell whether one breaks them.
func unpack(t *testing.T, archive string) string {
	t.Helper()
	t.Setenv(shortcut.Variable, "all")
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOWORK", "")
	t.Setenv("GOFLAGS", "")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	overwrite(t, dir, archive)
	return dir
}

func overwrite(t *testing.T, dir, archive string) {
	t.Helper()
	for _, f := range txtar.Parse([]byte(archive)).Files {
		path := filepath.Join(dir, f.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, f.Data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// load loads the first workspace that ./... covers.
func load(t *testing.T, dir string, options Options) *Snapshot {
	t.Helper()
	targets, err := layout.Resolve(dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	w, err := Open(t.Context(), targets[0], options)
	if err != nil {
		t.Fatal(err)
	}
	s, err := w.Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// firstErrors checks every selected package with its tests, and returns the first error of each that has one.
func firstErrors(s *Snapshot) map[string]string {
	first := map[string]string{}
	built, _ := s.Selected()
	for _, path := range built {
		if errs := s.Errors(s.PackageOf(path), true); len(errs) > 0 {
			first[s.PackageOf(path)] = errs[0].Message
		}
	}
	return first
}

func relative(dir string, paths []string) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = filepath.ToSlash(strings.TrimPrefix(path, dir+string(filepath.Separator)))
	}
	return strings.Join(names, " ")
}
