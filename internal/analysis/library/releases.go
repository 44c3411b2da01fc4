package library

import (
	_ "embed"
	"go/version"
	"strings"
	"sync"

	"github.com/fixlife/fixlife/internal/source"
)

// releasesTable has lines such as "go1.19 sync/atomic Bool Bool.Load". TestReleases writes it from Go's api folder.
//
//go:embed releases.txt
var releasesTable string

// releases maps an index.Name to the Go release that added it, and the path of a package to its first release.
var releases = sync.OnceValue(func() map[string]string {
	added := map[string]string{}
	for line := range strings.Lines(releasesTable) {
		words := strings.Fields(line)
		for _, member := range words[2:] {
			added[strings.TrimSuffix(words[1]+"."+member, ".*")] = words[0]
		}
	}
	return added
})

// Since returns the Go release that added a member of the standard library, given by its index.Name, such as
// "go1.19" for "sync/atomic.Bool". It returns "" for what Go 1 had, and for a package that no fix uses.
func Since(name string) string { return releases()[name] }

// OldestGo returns the oldest release of Go that a file must build with, or "" if that is not known.
// It is not the language version: go/types raises that to 1.21 in a file with any go1.N constraint.
func OldestGo(f *source.File) string {
	oldest := f.Pkg.Types.GoVersion()
	if oldest == "" {
		return ""
	}
	raise := func(v string) {
		if version.Compare(v, oldest) > 0 {
			oldest = v
		}
	}
	raise(f.Syntax.GoVersion)
	for _, spec := range f.Syntax.Imports {
		raise(Since(strings.Trim(spec.Path.Value, "\"`")))
	}
	return version.Lang(oldest)
}

// BuildsOnlyFrom reports whether no Go before a release, such as "go1.18", has to build a file.
func BuildsOnlyFrom(f *source.File, release string) bool {
	oldest := OldestGo(f)
	return oldest == "" || version.Compare(oldest, release) >= 0
}

// CanUse reports whether every Go that must build a file has a member of the standard library,
// such as "context.AfterFunc" or "testing.T.Context".
func CanUse(f *source.File, name string) bool { return BuildsOnlyFrom(f, Since(name)) }
