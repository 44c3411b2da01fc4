package library

import (
	"go/types"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// goroutineHomes maps packages to the others in which their values' goroutines run.
var goroutineHomes = map[string]string{
	"k8s.io/client-go/informers":                 "k8s.io/client-go/tools/cache",
	"k8s.io/client-go/dynamic/dynamicinformer":   "k8s.io/client-go/tools/cache",
	"k8s.io/client-go/metadata/metadatainformer": "k8s.io/client-go/tools/cache",
	"k8s.io/client-go/tools/record":              "k8s.io/apimachinery/pkg/watch",
	"k8s.io/client-go/tools/events":              "k8s.io/apimachinery/pkg/watch",
}

// GoroutineHomes lists the packages, other than the standard library's, whose goroutines a call of fn may start.
func GoroutineHomes(fn *types.Func) (homes []string) {
	packages := []*types.Package{fn.Pkg()}
	for result := range fn.Signature().Results().Variables() {
		if named := index.Named(result.Type()); named != nil {
			packages = append(packages, named.Obj().Pkg())
		}
	}
	for _, pkg := range packages {
		if pkg == nil {
			continue
		}
		path := index.PackagePath(pkg)
		if host, _, _ := strings.Cut(path, "/"); goroutineHomes[path] != "" {
			homes = append(homes, goroutineHomes[path])
		} else if strings.Contains(host, ".") {
			homes = append(homes, path)
		}
	}
	return homes
}
