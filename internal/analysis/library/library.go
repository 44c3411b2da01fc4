// Package library holds all that fixlife takes on trust: tables of public APIs, whose bodies it
// does not read, and every naming convention. docs/assumptions.md lists them for users.
//
// Functions are named as index.Name gives them.
package library

import (
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// Import paths that several analyses refer to.
const (
	WaitPackage  = "k8s.io/apimachinery/pkg/util/wait"
	WatchPackage = "k8s.io/apimachinery/pkg/watch"
	CachePackage = "k8s.io/client-go/tools/cache"
	QueuePackage = "k8s.io/client-go/util/workqueue"
)

// Extensions are a project's own entries in the tables, from its config.
type Extensions struct {
	WatchFunctions []string
	CacheFunctions []string
	FatalFunctions []string
	// BreakerWords are more words for a guard on load.
	BreakerWords []string
}

// PackageOf returns the import path of fn's package, without a major version. fn may be nil.
func PackageOf(fn *types.Func) string {
	if fn == nil {
		return ""
	}
	return index.PackagePath(fn.Pkg())
}

// within reports whether an import path is one of the roots, or lies below one.
func within(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		rest, ok := strings.CutPrefix(path, root)
		return ok && (rest == "" || rest[0] == '/')
	})
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
