package library

import (
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// TestTablesNameRealFunctions looks the tables' entries up in the standard library and in the
// dependencies of the kube fixtures. A misspelt entry, or one for a promoted method, would never match.
func TestTablesNameRealFunctions(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles client-go")
	}
	names := slices.Concat(slices.Collect(maps.Keys(behaviours)), slices.Collect(maps.Keys(retentions)), spawners, joins, logFunctions)
	var paths []string
	for _, name := range names {
		if first, _, _ := strings.Cut(packagePart(name), "/"); first == "k8s.io" || !strings.Contains(first, ".") {
			paths = append(paths, packagePart(name))
		}
	}
	loaded, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedTypes,
		Dir:  filepath.Join("..", "..", "..", "testdata", "modules", "kube"),
		Env:  append(os.Environ(), "GOWORK=off"),
	}, append(paths, "golang.org/x/sync/errgroup", "golang.org/x/sync/semaphore")...)
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			continue // a builtin, or a package that the module lacks
		}
		members := membersOf(pkg.Types)
		for _, name := range names {
			if packagePart(name) == pkg.PkgPath {
				if checked++; !members[name] {
					t.Errorf("%s does not exist", name)
				}
			}
		}
	}
	if checked < len(names)/2 {
		t.Errorf("only %d of %d entries were checked", checked, len(names))
	}
}

func packagePart(name string) string {
	folder := strings.LastIndex(name, "/") + 1
	last, _, _ := strings.Cut(name[folder:], ".")
	return name[:folder] + last
}

// membersOf has the keys by which a table can name a package's functions, types and methods.
func membersOf(pkg *types.Package) map[string]bool {
	members, scope := map[string]bool{}, pkg.Scope()
	for _, name := range scope.Names() {
		obj := scope.Lookup(name)
		members[index.Name(obj)] = true
		for _, t := range []types.Type{obj.Type(), types.NewPointer(obj.Type())} {
			for method := range types.NewMethodSet(t).Methods() {
				members[index.Name(method.Obj())] = true
				members[index.PackagePath(method.Obj().Pkg())+"."+method.Obj().Name()] = true
			}
		}
	}
	return members
}
