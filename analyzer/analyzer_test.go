package analyzer_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"

	"github.com/fixlife/fixlife/analyzer"
	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/rewrites"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAnalyzers(t *testing.T) {
	archive, dir := must(txtar.ParseFile("testdata/module.txtar")), must(filepath.EvalSymlinks(t.TempDir()))
	if err := os.CopyFS(dir, must(txtar.FS(archive))); err != nil {
		t.Fatal(err)
	}
	loaded := must(packages.Load(&packages.Config{Dir: dir, Mode: packages.LoadAllSyntax | packages.NeedModule, Tests: true}, "./..."))
	graph := must(checker.Analyze(analyzer.All(), loaded, nil))

	verdicts, edits := map[string]string{}, map[int]analysis.TextEdit{}
	alone := filepath.Join(dir, "alone", "alone.go")
	for _, action := range graph.Roots {
		if action.Err != nil {
			t.Fatal(action.Err)
		}
		for _, d := range action.Diagnostics {
			at := action.Package.Fset.Position(d.Pos)
			verdicts[fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line)] = []string{"withheld", "offered"}[len(d.SuggestedFixes)]
			if at.Filename == alone && len(d.SuggestedFixes) > 0 {
				for _, e := range d.SuggestedFixes[0].TextEdits {
					edits[action.Package.Fset.Position(e.Pos).Offset] = e
				}
			}
		}
	}
	if want := markers(archive); !maps.Equal(verdicts, want) {
		t.Errorf("got  %v\nwant %v", verdicts, want)
	}

	text := must(os.ReadFile(alone))
	for _, offset := range slices.Backward(slices.Sorted(maps.Keys(edits))) {
		text = slices.Replace(text, offset, offset+int(edits[offset].End-edits[offset].Pos), edits[offset].NewText...)
	}
	planned := must(engine.Plan(t.Context(), engine.Request{Dir: dir, Args: []string{"./alone"}, Rules: rewrites.All()}))
	if want := string(planned.Edits[0].After); string(text) != want {
		t.Errorf("the suggested fixes give:\n%s\nand the command:\n%s", text, want)
	}
}

func markers(archive *txtar.Archive) map[string]string {
	verdicts := map[string]string{}
	for _, file := range archive.Files {
		for i, line := range strings.Split(string(file.Data), "\n") {
			if _, marker, _ := strings.Cut(line, "// "); marker == "offered" || marker == "withheld" {
				verdicts[fmt.Sprintf("%s:%d", filepath.Base(file.Name), i+1)] = marker
			}
		}
	}
	return verdicts
}
