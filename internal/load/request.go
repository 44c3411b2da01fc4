package load

import (
	"bytes"
	gobuild "go/build"
	"io"
	"path/filepath"
	"slices"
	"strings"

	gomodule "golang.org/x/mod/module"

	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/layout"
)

func (w *Workspace) listRequest() golist.Request {
	return golist.Request{
		Target: w.Target, Env: w.env, Tags: w.options.Tags, TestImports: w.testImports(), Unlistable: w.Unlistable,
	}
}

// testImports lists what the build's tests import, with Options.Imports.
func (w *Workspace) testImports() []string {
	build := gobuild.Default
	build.GOOS, build.GOARCH, build.CgoEnabled, build.BuildTags = w.env["GOOS"], w.env["GOARCH"], w.env["CGO_ENABLED"] == "1", w.env.Tags(w.options.Tags)
	build.OpenFile = func(path string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(w.texts[path].Header().Bytes)), nil
	}
	imports := slices.Clone(w.options.Imports)
	for _, path := range w.paths {
		if !layout.IsTestFile(path) || w.Origins[path] != layout.InPattern {
			continue
		}
		if built, err := build.MatchFile(filepath.Split(path)); !built && err == nil {
			continue
		}
		imports = append(imports, w.texts[path].Header().Imports...)
	}
	slices.Sort(imports)
	return slices.DeleteFunc(slices.Compact(imports), func(imported string) bool { return !isListable(imported) })
}

// isListable reports whether go list takes an import path for one package. A word such as "all"
// would be read as a pattern.
func isListable(importPath string) bool {
	return gomodule.CheckImportPath(importPath) == nil && !strings.Contains(importPath, "...") &&
		!slices.Contains([]string{"C", "all", "std", "cmd", "tool", "work"}, importPath)
}
