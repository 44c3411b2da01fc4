package library

import (
	"flag"
	"fmt"
	"go/build"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var updateReleases = flag.Bool("update-releases", false, "rewrite releases.txt from Go's api folder")

// usedByFixes are the standard packages whose members a fix may name.
var usedByFixes = []string{
	"cmp", "context", "errors", "fmt", "io", "log", "log/slog", "maps", "os", "os/signal", "slices", "sync",
	"sync/atomic", "testing", "time",
}

// apiLine matches a package's member, a method, or a method of an interface.
var apiLine = regexp.MustCompile(
	`^pkg ([\w/]+), (?:method \(\*?(\w+)[^)]*\) |type (\w+) interface, |(?:func|type|var|const) )([A-Z]\w*)`)

func TestReleases(t *testing.T) {
	// Later releases are left out, so that the test passes on every Go that builds this module.
	const newest = 26
	var table strings.Builder
	seen := map[string]bool{}
	for minor := 0; minor <= newest; minor++ {
		release := strings.TrimSuffix(fmt.Sprintf("go1.%d", minor), ".0")
		text, err := os.ReadFile(filepath.Join(build.Default.GOROOT, "api", release+".txt"))
		if err != nil {
			t.Skip("this Go has no api folder:", err)
		}
		added := map[string][]string{}
		for line := range strings.Lines(string(text)) {
			m := apiLine.FindStringSubmatch(line)
			if m == nil || !slices.Contains(usedByFixes, m[1]) {
				continue
			}
			for _, member := range []string{"*", strings.TrimPrefix(m[2]+m[3]+"."+m[4], ".")} {
				if key := m[1] + "." + member; !seen[key] {
					seen[key], added[m[1]] = true, append(added[m[1]], member)
				}
			}
		}
		for _, pkg := range slices.Sorted(maps.Keys(added)) {
			if minor > 0 {
				fmt.Fprintln(&table, release, pkg, strings.Join(added[pkg], " "))
			}
		}
	}
	if *updateReleases {
		if err := os.WriteFile("releases.txt", []byte(table.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if table.String() != releasesTable {
		t.Error("releases.txt differs from Go's api folder; run this test with -update-releases")
	}
}

func TestSince(t *testing.T) {
	for name, want := range map[string]string{
		"sync/atomic.Bool": "go1.19", "sync/atomic.Value": "go1.4", "sync.WaitGroup.Go": "go1.25", "log/slog": "go1.21",
		"testing.TB.Context": "go1.24", "context.AfterFunc": "go1.21", "time.After": "", "example.com/lib.F": "",
	} {
		if got := Since(name); got != want {
			t.Errorf("Since(%s) = %q, want %q", name, got, want)
		}
	}
}
