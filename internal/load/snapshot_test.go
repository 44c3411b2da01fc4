package load

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/source"
)

const chain = goMod + `
-- low/low.go --
package low

type T struct{}

func Run() T { return helper() }

func helper() T { return T{} }
-- low/low_windows_arm.go --
package low

var _ = Run
-- mid/mid.go --
package mid

import "example.com/m/low"

var V = low.Run()
-- top/top.go --
package top

import (
	"example.com/m/low"
	"example.com/m/mid"
)

var V low.T = mid.V
-- apart/apart.go --
package apart

func Run() { helper() }

func helper() {}

func Running() {}
-- user/user.go --
package user
-- user/user_test.go --
package user

import "example.com/m/low"

var _ = low.Run()
`

func TestEditReachesImportersAndLeavesTheOriginal(t *testing.T) {
	dir := unpack(t, chain)
	s := load(t, dir, Options{})
	if errs := firstErrors(s); len(errs) > 0 {
		t.Fatal(errs)
	}
	next := s.With(map[string][]byte{filepath.Join(dir, "low", "low.go"): []byte("package low\ntype T struct{}\nfunc Run(int) T { return T{} }")})
	errs := firstErrors(next)
	for _, pkg := range []string{"example.com/m/mid", "example.com/m/user"} {
		if !strings.Contains(errs[pkg], "not enough arguments") {
			t.Errorf("%s: %q", pkg, errs[pkg])
		}
	}
	if next.Types("example.com/m/apart") != s.Types("example.com/m/apart") {
		t.Error("an unrelated package was checked again")
	}
	if errs := firstErrors(s); len(errs) > 0 {
		t.Errorf("the original snapshot changed: %q", errs)
	}
}

func TestEditMayAddAnImportButNoCycle(t *testing.T) {
	dir := unpack(t, chain)
	s := load(t, dir, Options{})
	path := filepath.Join(dir, "low", "low.go")
	edit := func(imported string) *Snapshot {
		return s.With(map[string][]byte{path: []byte(strings.Replace(string(s.Text(path)), "\n", "\nimport _ \""+imported+"\"\n", 1))})
	}
	if errs := firstErrors(edit("sync/atomic")); len(errs) > 0 {
		t.Error(errs)
	}
	if got := firstErrors(edit("example.com/m/top"))["example.com/m/low"]; !strings.Contains(got, "cycle") {
		t.Errorf("got %q", got)
	}
	low := s.Files([]string{path})[0].Pkg
	for imported, want := range map[string]bool{"time": true, "example.com/m/apart": true, "example.com/m/top": false, "k8s.io/apimachinery/pkg/util/wait": false} {
		if got := s.Import(low, imported) != nil; got != want {
			t.Errorf("can import %s: %t", imported, got)
		}
	}
}

func TestSearchIsTheSameBeforeAndAfterIndexing(t *testing.T) {
	dir := unpack(t, chain)
	s := load(t, dir, Options{})
	edited := s.With(map[string][]byte{
		filepath.Join(dir, "mid", "mid.go"):   []byte("package mid\n"),
		filepath.Join(dir, "user", "user.go"): []byte("package user\n\nfunc Run() {}\n"),
	})
	low := s.Types("example.com/m/low")
	for _, s.scanBudget = range []int{1 << 30, 0} {
		for _, c := range []struct {
			in             *Snapshot
			query          source.Search
			files, outside string
		}{
			{s, source.Search{Name: "Run"}, "apart/apart.go low/low.go mid/mid.go", "low/low_windows_arm.go"},
			{s, source.Search{Name: "Run", Home: low, Tests: true}, "low/low.go mid/mid.go user/user_test.go", "low/low_windows_arm.go"},
			{s, source.Search{Name: "helper", Home: low}, "low/low.go", ""},
			{s, source.Search{Name: "Runn"}, "", ""},
			{edited, source.Search{Name: "Run"}, "apart/apart.go low/low.go user/user.go", "low/low_windows_arm.go"},
		} {
			matches := c.in.Search(c.query)
			var paths []string
			for _, f := range matches.Files {
				paths = append(paths, f.Path)
			}
			if files, outside := relative(dir, paths), relative(dir, matches.Outside); files != c.files || outside != c.outside {
				t.Fatalf("%+v: got %q and %q", c.query, files, outside)
			}
		}
	}
}
