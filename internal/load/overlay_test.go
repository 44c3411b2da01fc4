package load

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/fixlife/fixlife/internal/load/layout"
)

func TestOverlaidKeepsNoOldVersion(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "a.go")
	for name, text := range map[string]string{"go.mod": "module m\n", "a.go": "package m\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	targets, err := layout.Resolve(dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	workspace, err := Open(t.Context(), targets[0], Options{})
	if err != nil {
		t.Fatal(err)
	}
	s, err := workspace.Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for i := range 50 {
		text := fmt.Appendf(nil, "package m\n\nconst N = %d\n", i)
		s = s.Overlaid(map[string][]byte{path: text})
		if file := s.Files([]string{path})[0]; string(file.Text) != string(text) || string(s.Original(path)) != string(text) || len(s.Edited()) > 0 {
			t.Fatalf("edit %d is not the snapshot's original", i)
		}
		s.filesWith("N", s.allFiles, false)
	}
	files := 0
	for range s.fset.Iterate {
		files++
	}
	if files > 1 || len(s.scanned) > 1 {
		t.Errorf("%d files and %d scans are kept", files, len(s.scanned))
	}
	if text := s.Overlaid(nil).Text(path); string(text) != "package m\n" {
		t.Errorf("with no overlay, the text is %q", text)
	}
}
