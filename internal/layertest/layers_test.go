// Package layertest holds the project to its layout: which package may import which, and what a rule leaves to the analyses.
package layertest

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/fixlife/fixlife/"

// layers is the order of the analyses. Each imports only those before it, and the foundations.
var layers = []string{
	"internal/analysis/index", "internal/analysis/library", "internal/analysis/control", "internal/analysis/calls",
	"internal/analysis/values", "internal/analysis/effects", "internal/analysis/contexts", "internal/analysis/resources",
	"internal/analysis/caches", "internal/analysis/proofs", "internal/refactor",
}

// load returns packages without their tests.
func load(t *testing.T, mode packages.LoadMode, patterns ...string) []*packages.Package {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedImports | mode}, patterns...)
	if err != nil || len(loaded) == 0 || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("loading %v: %v", patterns, err)
	}
	return loaded
}

func TestImportOrder(t *testing.T) {
	for _, pkg := range load(t, 0, module+"internal/analysis/...", module+"internal/refactor/...") {
		name := strings.TrimPrefix(pkg.PkgPath, module)
		if name == "internal/analysis/analysistest" {
			continue
		}
		layer := slices.Index(layers, name)
		if layer < 0 {
			t.Errorf("%s has no place among the layers", name)
			continue
		}
		allowed := append([]string{"internal/source", "internal/ast"}, layers[:layer]...)
		for path := range pkg.Imports {
			if imported, own := strings.CutPrefix(path, module); own && !slices.Contains(allowed, imported) {
				t.Errorf("%s imports %s, which is not below it", name, imported)
			}
		}
	}
}
