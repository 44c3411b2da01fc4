package ruletest

import (
	"bytes"
	"flag"
	"go/format"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/report"
	"github.com/fixlife/fixlife/internal/rule"
)

var (
	update    = flag.Bool("update", false, "rewrite the want.diff section of each fixture")
	only      = flag.String("fixture", "*", "run only the fixtures whose names match this `glob`")
	asWritten = flag.Bool("as-written", false, "run every fixture's tests on the original code too")
)

// Run checks the rules against every archive in the calling package's testdata folder:
// the verdicts, the diff, a second run and, unless -short is set, the behaviour.
func Run(t *testing.T, rules ...*rule.Rule) {
	t.Helper()
	for _, group := range Group(Load(t, filepath.Join("testdata", *only+".txtar"))) {
		t.Run(strings.ReplaceAll(group[0].setting, "/", "_"), func(t *testing.T) { runGroup(t, group, rules) })
	}
}

// Request returns the request that analyses a group of cases, unpacked in dir.
func Request(dir string, cases []*Case, rules ...*rule.Rule) engine.Request {
	request := engine.Request{Dir: dir, Rules: rules, Options: cases[0].Options}
	for _, r := range rules {
		request.KnownRules = append(request.KnownRules, r.Name)
	}
	return request
}

func runGroup(t *testing.T, cases []*Case, rules []*rule.Rule) {
	dir := Unpack(t, cases)
	request := Request(dir, cases, rules...)
	result := plan(t, request)
	original, rewritten := toCompile(dir, cases, result.Edits)
	before := compile(t, original)
	for _, e := range result.Edits {
		if !slices.ContainsFunc(cases, func(c *Case) bool { return c.owns(dir, e) }) {
			t.Errorf("a shared helper was rewritten:\n%s", report.Diff(e.Path, e.Before, e.After))
		}
		writeFile(t, e.Path, e.After)
		if isFormatted(e.Before) && !isFormatted(e.After) {
			t.Errorf("%s is no longer gofmt-clean", e.Path)
		}
	}
	if len(result.Edits) > 0 {
		for _, e := range plan(t, request).Edits {
			t.Errorf("a second run changes more:\n%s", report.Diff(e.Path, e.Before, e.After))
		}
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			root := filepath.Join(dir, c.Name)
			if c.Keep {
				c.checkKept(t, root, result.Edits)
				return
			}
			c.checkVerdicts(t, root, result)
			c.checkDiff(t, root, result.Edits)
		})
	}
	compiled := slices.Concat(original, rewritten)
	slices.SortFunc(compiled, func(a, b fixturePackage) int { return strings.Compare(a.name, b.name) })
	compiled = slices.CompactFunc(compiled, func(a, b fixturePackage) bool { return a.name == b.name })
	checkBehaviour(t, compiled, before, compile(t, rewritten))
}

// toCompile chooses the packages to build before the edits and after them. Linking is most of a run's cost,
// so the original code is only built to see a TestFixed function fail.
func toCompile(dir string, cases []*Case, edits []engine.Edit) (original, rewritten []fixturePackage) {
	if testing.Short() {
		return nil, nil
	}
	for _, c := range cases {
		edited := slices.ContainsFunc(edits, func(e engine.Edit) bool { return c.owns(dir, e) })
		for _, p := range packagesOf(dir, []*Case{c}) {
			if p.exposesBug() || *asWritten && len(p.tests) > 0 {
				original = append(original, p)
			}
			if p.exposesBug() || edited {
				rewritten = append(rewritten, p)
			}
		}
	}
	return original, rewritten
}

func (c *Case) owns(dir string, e engine.Edit) bool {
	_, ok := nameIn(filepath.Join(dir, c.Name), e.Path)
	return ok
}

func plan(t *testing.T, request engine.Request) *engine.Result {
	t.Helper()
	result, err := engine.Plan(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range result.Problems {
		t.Errorf("%s: %s:%d: %s", p.Package, filepath.Base(p.Path), p.Line, p.Message)
	}
	return result
}

func isFormatted(text []byte) bool {
	formatted, err := format.Source(text)
	return err == nil && bytes.Equal(formatted, text)
}

// nameIn returns the name of a file below root, with slashes.
func nameIn(root, path string) (string, bool) {
	name, ok := strings.CutPrefix(path, root+string(filepath.Separator))
	return filepath.ToSlash(name), ok
}

func (c *Case) checkVerdicts(t *testing.T, root string, result *engine.Result) {
	wants := slices.Clone(c.Wants)
	expect := func(at engine.Place, kind, text, full string) {
		name, ok := nameIn(root, at.Path)
		if !ok {
			return
		}
		i := slices.IndexFunc(wants, func(w Want) bool {
			return w.File == name && w.Line == at.Line && w.Kind == kind && strings.Contains(text, w.Text)
		})
		if i < 0 {
			t.Errorf("%s:%d: unexpected %s: %s\n%s", name, at.Line, kind, full, at.Source)
			return
		}
		wants = slices.Delete(wants, i, i+1)
	}
	for _, f := range result.Findings {
		if f.Status == engine.Manual {
			expect(f.Place, "manual", f.Reason, f.Message+" | "+f.Reason)
		} else {
			expect(f.Place, "fix", f.Message+" | "+f.Plan, f.Message+" | "+f.Plan)
		}
	}
	for _, note := range result.Notes {
		expect(note.Place, "note", note.Text, note.Text)
	}
	for _, w := range wants {
		t.Errorf("%s:%d: missing %s %q\n%s", w.File, w.Line, w.Kind, w.Text,
			strings.Split(string(c.Files[w.File]), "\n")[w.Line-1])
	}
}

// checkKept fails a rewrite that no test can show to be harmless.
func (c *Case) checkKept(t *testing.T, root string, edits []engine.Edit) {
	diff := diffBelow(root, edits)
	if len(diff) == 0 {
		return
	}
	for name := range c.Files {
		if len(c.testsIn(name)) > 0 {
			t.Logf("rewritten, so its tests must still pass:\n%s", diff)
			return
		}
	}
	t.Errorf("it has no test, so it may not be rewritten:\n%s", diff)
}

func diffBelow(root string, edits []engine.Edit) (diff []byte) {
	for _, e := range edits {
		if name, ok := nameIn(root, e.Path); ok {
			_, hunks, _ := strings.Cut(report.Diff(name, e.Before, e.After), "\n+++ b/")
			diff = append(diff, "+++ "+hunks...)
		}
	}
	return diff
}

func (c *Case) checkDiff(t *testing.T, root string, edits []engine.Edit) {
	diff := diffBelow(root, edits)
	var golden []byte
	files := slices.DeleteFunc(slices.Clone(c.archive.Files), func(f txtar.File) bool {
		if f.Name == goldenName {
			golden = f.Data
		}
		return f.Name == goldenName
	})
	switch {
	case bytes.Equal(diff, golden):
	case *update:
		if len(diff) > 0 {
			files = append(files, txtar.File{Name: goldenName, Data: diff})
		}
		if err := os.WriteFile(c.path, txtar.Format(&txtar.Archive{Comment: c.archive.Comment, Files: files}), 0o600); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("the diff is not the expected one; if it is right, run with -update:\n%s",
			report.Diff(goldenName, golden, diff))
	}
}
