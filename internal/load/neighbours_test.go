package load

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/source"
)

// withStore has a module in src/m. Its package store has the method Flush.
const withStore = `
-- src/m/go.mod --
module example.com/m

go 1.26

ignore ./scratch
-- src/m/store/store.go --
package store

type Store struct{}

func (Store) Flush() {}
-- src/m/other/other.go --
package other
`

const flusher = "package p\n\nimport \"example.com/m/store\"\n\nvar _ = store.Store.Flush\n"

func file(name, text string) string { return "-- " + name + " --\n" + text + "\n" }

func replacing(dir string) string {
	return "module example.com/user\n\ngo 1.26\n\nrequire example.com/m v0.0.0\n\nreplace example.com/m => " + dir
}

func TestCallersOutsideTheBuild(t *testing.T) {
	const holder = "package held\n\nimport \"example.com/m/store\"\n\nvar S store.Store\n"
	for name, c := range map[string]struct{ archive, want string }{
		"a folder with an underscore": {file("src/m/_demo/p.go", flusher), "src/m/_demo/p.go"},
		"a folder with a dot":         {file("src/m/.hack/p.go", flusher), "src/m/.hack/p.go"},
		"testdata":                    {file("src/m/other/testdata/p/p.go", flusher), "src/m/other/testdata/p/p.go"},
		"an ignored folder":           {file("src/m/scratch/p.go", flusher), "src/m/scratch/p.go"},
		"a module in a skipped folder": {
			file("src/m/_demo/go.mod", replacing("..")) + file("src/m/_demo/p.go", flusher), "src/m/_demo/p.go",
		},
		"a sibling module": {file("src/e2e/go.mod", replacing("../m")) + file("src/e2e/p.go", flusher), "src/e2e/p.go"},
		"a parent module":  {file("src/go.mod", replacing("./m")) + file("src/p/p.go", flusher), "src/p/p.go"},
		"a far module of the repository": {
			file(".git/HEAD", "") + file("qa/e2e/go.mod", replacing("../../src/m")) + file("qa/e2e/p.go", flusher), "qa/e2e/p.go",
		},
		"a go.work that is not in force": {
			file("src/qa/go.work", "go 1.26\nuse .\nuse ../m") + file("src/qa/go.mod", "module qa") + file("src/qa/p.go", flusher),
			"src/qa/p.go",
		},
		"a dependency that imports the module": {
			file("src/m/go.mod", "module example.com/m\ngo 1.26\nrequire example.com/p v0.0.0\nreplace example.com/p => ../../p") +
				file("src/m/main.go", "package main\n\nimport _ \"example.com/p\"") +
				file("p/go.mod", "module example.com/p") + file("p/p.go", flusher),
			"p/p.go",
		},
		"through another module's package": {
			file("src/e2e/go.mod", replacing("../m")) + file("src/e2e/held/held.go", holder) +
				file("src/e2e/p.go", "package p\n\nimport \"example.com/user/held\"\n\nvar _ = held.S.Flush"),
			"src/e2e/p.go",
		},
		"a left-out file that imports nothing": {
			file("src/m/held/held.go", holder) + file("src/m/held/held_plan9.go", "package held\n\nvar _ = S.Flush"),
			"src/m/held/held_plan9.go",
		},
		"a module that uses another copy": {file("src/e2e/go.mod", replacing("../fork")) + file("src/e2e/p.go", flusher), ""},
		"a name that is another's":        {file("src/m/_demo/p.go", "package p\n\nfunc Flush() {}"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			root := unpack(t, withStore+c.archive)
			s := load(t, filepath.Join(root, "src", "m"), Options{})
			matches := s.Search(source.Search{Name: "Flush", Home: s.Types("example.com/m/store")})
			if got := relative(root, matches.Outside); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestChangesDuringARun(t *testing.T) {
	const user = "src/m/user/user.go"
	for name, c := range map[string]struct{ change, removed, want string }{
		"nothing":              {},
		"an unrelated package": {change: file("src/m/other/new.go", "package other")},
		"a new importer":       {change: file("src/m/other/other.go", flusher), want: "other.go changed"},
		"a new package":        {change: file("src/m/p/p.go", flusher), want: "p.go changed"},
		"an importer's test":   {change: file("src/m/user/a_test.go", "package p"), want: "a_test.go changed"},
		"a new module":         {change: file("src/e2e/go.mod", replacing("../m")) + file("src/e2e/p.go", flusher), want: "p.go changed"},
		"go.mod":               {change: file("src/m/go.mod", "module example.com/m"), want: "go.mod or go.work changed"},
		"a removed file":       {removed: user, want: "user.go changed"},
	} {
		t.Run(name, func(t *testing.T) {
			root := unpack(t, withStore+file(user, flusher))
			s := load(t, filepath.Join(root, "src", "m"), Options{})
			if overwrite(t, root, c.change); c.removed != "" {
				if err := os.Remove(filepath.Join(root, c.removed)); err != nil {
					t.Fatal(err)
				}
			}
			err := s.CheckUnchanged([]string{filepath.Join(root, "src", "m", "store", "store.go")})
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
