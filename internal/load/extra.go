package load

import (
	"bytes"
	gobuild "go/build"
	"io"
	"path/filepath"
	"slices"
	"strings"

	gomodule "golang.org/x/mod/module"
)

// fixImports lists the packages that a fix may import although nothing in the module does yet.
func (w *Workspace) fixImports() []string {
	imports := []string{"context", "errors", "fmt", "log", "log/slog", "sync", "sync/atomic", "time"}
	// Naming a package of a module that go.mod does not list can make go list fail outright.
	const apimachinery = "k8s.io/apimachinery"
	if slices.ContainsFunc(w.modules, func(m module) bool { return m.requires[apimachinery] != unrequired }) {
		imports = append(imports, apimachinery+"/pkg/util/wait")
	}
	return imports
}

// testImports lists what the build's tests import. Naming these costs far less
// than having go list build a test variant of every package.
func (w *Workspace) testImports() []string {
	build := gobuild.Default
	build.GOOS, build.GOARCH, build.CgoEnabled, build.BuildTags = w.env["GOOS"], w.env["GOARCH"], w.env["CGO_ENABLED"] == "1", w.tags()
	build.OpenFile = func(path string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(w.texts[path].header().bytes)), nil
	}
	var imports []string
	for _, path := range w.paths {
		if !isTestFile(path) || w.texts[path].origin != inPattern {
			continue
		}
		if built, err := build.MatchFile(filepath.Split(path)); !built && err == nil {
			continue
		}
		for _, imported := range w.texts[path].header().imports {
			// A word such as "all" would be read as a pattern.
			if gomodule.CheckImportPath(imported) == nil && !strings.Contains(imported, "...") &&
				!slices.Contains([]string{"C", "all", "std", "cmd", "tool", "work"}, imported) {
				imports = append(imports, imported)
			}
		}
	}
	slices.Sort(imports)
	return slices.Compact(imports)
}

// tags returns the user's build tags together with those in GOFLAGS.
func (w *Workspace) tags() []string {
	return append(strings.FieldsFunc(w.env.flag("tags"), func(r rune) bool { return r == ',' }), w.options.Tags...)
}
