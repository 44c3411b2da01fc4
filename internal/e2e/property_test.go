package e2e

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/load"
	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/report"
	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites"
)

var (
	seed    = flag.Uint64("seed", 1, "seed of the property test")
	mutants = flag.String("mutants", "", "try every mutant whose name, as in sleepcontext-basic-rename, matches this `regexp`; by default, two for each fixture")
)

// A mutant is a fixture after a mutation.
type mutant struct {
	*ruletest.Case

	original *ruletest.Case
	mutation mutation
}

// TestMutatedFixtures checks that verdicts and guarantees hold when every rule's fixtures are written another way.
func TestMutatedFixtures(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob("../../rewrites/*/testdata")
	must(t, err)
	var cases []*ruletest.Case
	for _, folder := range folders {
		for _, c := range ruletest.Load(t, filepath.Join(folder, "*.txtar")) {
			// Renaming would part a function from the option that names it.
			if !c.NamesFunctions() {
				cases = append(cases, c.Moved(filepath.Base(filepath.Dir(folder))+"-"+c.Name, c.Files))
			}
		}
	}
	for i, group := range ruletest.Group(cases) {
		t.Run(fmt.Sprint(group[0].Module, i), func(t *testing.T) {
			if all := mutate(t, group); len(all) > 0 {
				checkMutants(t, all)
			}
		})
	}
}

func loadModule(t *testing.T, dir string) *load.Snapshot {
	t.Helper()
	targets, err := layout.Resolve(dir, nil)
	must(t, err)
	workspace, err := load.Open(t.Context(), targets[0], load.Options{})
	must(t, err)
	snapshot, err := workspace.Load(t.Context())
	must(t, err)
	return snapshot
}

func mutate(t *testing.T, cases []*ruletest.Case) []mutant {
	dir := ruletest.Unpack(t, cases)
	snapshot := loadModule(t, dir)
	built, _ := snapshot.Selected()
	// A dot import can clash with any name of its package, used or not.
	for _, f := range snapshot.Files(built) {
		for _, spec := range f.Syntax.Imports {
			snapshot.Types(f.Pkg.Info.PkgNameOf(spec).Imported().Path())
		}
	}
	var all []mutant
	for _, c := range cases {
		root := filepath.Join(dir, c.Name) + string(filepath.Separator)
		paths := slices.DeleteFunc(slices.Clone(built), func(path string) bool { return !strings.HasPrefix(path, root) })
		chosen := newRandom(c.Name).Perm(len(mutations))[:2]
		for i, m := range mutations {
			name := c.Name + "-" + m.name
			if *mutants == "" && !slices.Contains(chosen, i) || !regexp.MustCompile(*mutants).MatchString(name) {
				continue
			}
			files, random := maps.Clone(c.Files), newRandom(name)
			for _, f := range snapshot.Files(paths) {
				file := filepath.ToSlash(strings.TrimPrefix(f.Path, root))
				text, extra := m.mutate(f, random)
				if files[file] = []byte(text); extra != "" {
					files[path.Join(path.Dir(file), "more"+path.Base(file))] = []byte(extra)
				}
			}
			all = append(all, mutant{c.Moved(name, files), c, m})
		}
	}
	return all
}

func newRandom(name string) *rand.Rand {
	return rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE([]byte(name)))))
}

func checkMutants(t *testing.T, all []mutant) {
	var cases []*ruletest.Case
	for _, m := range all {
		if cases = append(cases, m.Case); !slices.Contains(cases, m.original) {
			cases = append(cases, m.original)
		}
	}
	dir := ruletest.Unpack(t, cases)
	before := readTree(t, dir)
	request := ruletest.Request(dir, cases, rewrites.All()...)
	planned, err := engine.Plan(t.Context(), request)
	must(t, err)
	for _, p := range planned.Problems {
		t.Errorf("%s:%d: %s", p.Path, p.Line, p.Message)
	}
	t.Logf("%d mutants: %d findings, %d edited files", len(all), len(planned.Findings), len(planned.Edits))
	for _, m := range all {
		m.checkVerdicts(t, dir, planned.Findings)
	}

	applied, err := engine.Apply(t.Context(), request)
	must(t, err)
	if !reflect.DeepEqual(planned.Edits, applied.Edits) {
		t.Error("two runs made different edits")
	}
	var diff strings.Builder
	for _, e := range planned.Edits {
		diff.WriteString(report.Diff(filepath.ToSlash(e.Path[len(dir)+1:]), e.Before, e.After))
	}
	wantTree(t, dir, gitApply(t, before, diff.String()))
	checkEdits(t, dir, applied.Edits)

	request.Tests = true // for their type errors
	again, err := engine.Plan(t.Context(), request)
	must(t, err)
	for _, p := range again.Problems {
		t.Errorf("after the fix, %s:%d: %s", p.Path, p.Line, p.Message)
	}
	for _, f := range again.Findings {
		if f.Status != engine.Manual && !strings.HasSuffix(f.Path, "_test.go") {
			t.Errorf("a second run has more to fix at %s:%d: %s\n%s", f.Path, f.Line, f.Plan, f.Source)
		}
	}
}

// verdicts lists a case's findings by rule and function.
func verdicts(dir string, c *ruletest.Case, findings []engine.Finding) map[string][]engine.Finding {
	byPlace := map[string][]engine.Finding{}
	for _, f := range findings {
		if strings.HasPrefix(f.Path, filepath.Join(dir, c.Name)+string(filepath.Separator)) {
			place := f.Rule + " in " + unrename(f.Function)
			byPlace[place] = append(byPlace[place], f)
		}
	}
	return byPlace
}

func (m mutant) checkVerdicts(t *testing.T, dir string, findings []engine.Finding) {
	was, is := verdicts(dir, m.original, findings), verdicts(dir, m.Case, findings)
	places := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)))
	slices.Sort(places)
	for _, place := range slices.Compact(places) {
		a, b := count(was[place]), count(is[place])
		if len(was[place]) != len(is[place]) || b.manual > a.manual || b.fixable > a.fixable+a.hidden || b.hidden > a.hidden && !m.mutation.hides {
			t.Errorf("%s: %s was%s\nand is%s", m.Name, place, describe(was[place]), describe(is[place]))
		}
	}
}

// A tally counts verdicts. A refusal because a name is hidden may come and go with the names.
type tally struct{ fixable, hidden, manual int }

var hiddenName = regexp.MustCompile(`hides|hidden|means something else`)

func count(findings []engine.Finding) (n tally) {
	for _, f := range findings {
		switch {
		case f.Status != engine.Manual:
			n.fixable++
		case hiddenName.MatchString(f.Reason):
			n.hidden++
		default:
			n.manual++
		}
	}
	return n
}

func describe(findings []engine.Finding) string {
	if len(findings) == 0 {
		return " silent"
	}
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "\n\t%s:%d: %s | %s %s", filepath.Base(f.Path), f.Line, strings.TrimSpace(f.Source), f.Status, f.Reason)
	}
	return text.String()
}

// checkEdits checks the guarantees about comments and bytes, without the code that enforces them.
func checkEdits(t *testing.T, dir string, edits []engine.Edit) {
	comments := map[[2]string]int{}
	for _, e := range edits {
		fixture, _, _ := strings.Cut(filepath.ToSlash(e.Path[len(dir)+1:]), "/")
		was, is := parse(t, e.Before), parse(t, e.After)
		for change, file := range map[int]*ast.File{1: was, -1: is} {
			for _, group := range file.Comments {
				for _, c := range group.List {
					comments[[2]string{fixture, strings.Join(strings.Fields(c.Text), "")}] += change
				}
			}
		}

		before, after := string(e.Before), string(e.After)
		formatted := gofmt(before) == before
		if formatted && gofmt(after) != after {
			t.Errorf("%s is no longer gofmt-clean:\n%s", e.Path, report.Diff("gofmt", e.After, []byte(gofmt(after))))
		}
		if !strings.Contains(strings.ReplaceAll(before, "\r\n", ""), "\n") && strings.Contains(strings.ReplaceAll(after, "\r\n", ""), "\n") ||
			strings.HasPrefix(before, "\ufeff") != strings.HasPrefix(after, "\ufeff") {
			t.Errorf("%s has another encoding", e.Path)
		}
		// A declaration whose code and comments are the same must keep its layout too, but for gofmt's alignment.
		kept := declarationTexts(is, after)
		for key, text := range declarationTexts(was, before) {
			if now, ok := kept[key]; ok && now != text && (!formatted || strings.ReplaceAll(now, " ", "") != strings.ReplaceAll(text, " ", "")) {
				t.Errorf("%s: untouched code changed:\n%s", e.Path, report.Diff("declaration", []byte(text), []byte(now)))
			}
		}
	}
	for key, lost := range comments {
		if lost > 0 && key[1] != "//" {
			t.Errorf("%s lost the comment %s", key[0], key[1])
		}
	}
}

func parse(t *testing.T, text []byte) *ast.File {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.ParseComments|parser.SkipObjectResolution)
	must(t, err)
	return file
}

// declarationTexts maps the text of each declaration without its white space to the text itself.
func declarationTexts(file *ast.File, text string) map[string]string {
	texts := map[string]string{}
	for _, decl := range file.Decls {
		slice := text[decl.Pos()-file.FileStart : decl.End()-file.FileStart]
		texts[strings.Join(strings.Fields(slice), "")] = slice
	}
	return texts
}
