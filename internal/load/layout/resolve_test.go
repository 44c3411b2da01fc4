package layout

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

func TestResolveGroupsArgumentsByWorkspace(t *testing.T) {
	t.Setenv("GOWORK", "")
	dir := physical(t.TempDir())
	files, err := txtar.FS(txtar.Parse([]byte(`
-- go.mod --
module example.com/m
-- a/a.go --
package a
-- a/testdata/x.go --
package x
-- docs/notes.txt --
-- nested/go.mod --
module example.com/nested
-- nested/n.go --
package nested
`)))
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"./...":              ". nested",
		"./a":                ".",
		"example.com/m/a":    ".",
		"nested/n.go a/a.go": ". nested",
		"a/testdata/x.go":    "",
		"./missing":          "no such file",
		"docs":               "no Go files",
		"docs/notes.txt":     "not a Go file",
	} {
		targets, err := Resolve(dir, strings.Fields(args))
		if err != nil {
			if want == "" || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v", args, err)
			}
			continue
		}
		var roots []string
		for _, target := range targets {
			root, _ := filepath.Rel(dir, target.Root)
			roots = append(roots, root)
		}
		if got := strings.Join(roots, " "); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}
