package propertytest

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/format"
	"go/token"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/report"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/internal/source"
	"github.com/fixlife/fixlife/rewrites/cachegrowth"
)

// A mutation changes how a fixture is built, and not what it does.
type mutation struct {
	name  string
	edits func(fixture, *rand.Rand) []edit
}

var mutations = []mutation{
	{"extract", onceInEachFunction(extractor(0))},
	{"wrap", onceInEachFunction(extractor(2))},
	{"switch", onceInEachFunction(ifToSwitch)},
	{"goto", onceInEachFunction(ifToGoto)},
	{"rename", renameMethods},
	{"export", exportFields},
}

// A localMutation returns the edits that mutate one node, or nil if it does not apply there.
type localMutation func(*source.File, inspector.Cursor) []edit

// directive matches the comments that speak for one line, and so tie code to its place.
var directive = regexp.MustCompile(`//\s*(nolint|fixlife:)`)

// onceInEachFunction changes little, because a bug that a rule no longer sees would hide a hazard that it no longer sees.
func onceInEachFunction(mutate localMutation) func(fixture, *rand.Rand) []edit {
	return func(f fixture, random *rand.Rand) (edits []edit) {
		round := random.Uint64()
		for _, file := range f.files() {
			for fn := range inspector.New([]*ast.File{file.Syntax}).Root().Preorder((*ast.FuncDecl)(nil)) {
				text := file.Slice(fn.Node())
				if doc := fn.Node().(*ast.FuncDecl).Doc; doc != nil {
					text += file.Slice(doc)
				}
				if file.Test || directive.MatchString(text) {
					continue
				}
				nodes := slices.Collect(fn.Preorder())
				// Its own text seeds the choice, so that a change to a fixture leaves its other functions' mutants as they were.
				for _, i := range newRandom(fmt.Sprint(round, text)).Perm(len(nodes)) {
					if made := mutate(file, nodes[i]); made != nil {
						edits = append(edits, made...)
						break
					}
				}
			}
		}
		return edits
	}
}

// exceptions are the mutants whose new fix does no harm.
//
//go:embed testdata/exceptions.txt
var exceptions string

// TestStructureLicensesNoFix checks that a manual or silent verdict never becomes a fix when the code is only
// built another way. A fix may turn manual: the analyses need not see through everything, only know when they do not.
func TestStructureLicensesNoFix(t *testing.T) {
	eachRule(t, func(t *testing.T, r *rule.Rule) {
		var fixes int
		for _, cases := range fixturesOf(t, r) {
			if !cases[0].NamesFunctions() {
				fixes += checkMutants(t, r, typeCheck(t, cases))
			}
		}
		if fixes == 0 && r != cachegrowth.Rule {
			t.Error("no mutant has a fix, so the property holds for want of any")
		}
	})
}

// checkMutants returns the number of fixes in the fixtures' mutants.
func checkMutants(t *testing.T, r *rule.Rule, fixtures []fixture) (total int) {
	var cases []*ruletest.Case
	var mutants []mutant
	for _, f := range fixtures {
		cases = append(cases, f.Case)
		for _, mutation := range mutations {
			for round := range *effort {
				name := fmt.Sprintf("%s-%s%d", f.Name, mutation.name, round)
				if edits := mutation.edits(f, newRandom(name)); len(edits) > 0 {
					m := newMutant(f, name, edits)
					cases, mutants = append(cases, m.Case), append(mutants, m)
				}
			}
		}
	}
	dir := ruletest.Unpack(t, cases)
	fixes, manual := map[string][]engine.Finding{}, map[string][]engine.Finding{}
	for _, f := range plan(t, dir, cases, r).Findings {
		for i, step := range f.Trace {
			_, f.Trace[i].Path = locate(dir, step.Path)
		}
		caseName, file := locate(dir, f.Path)
		if f.Path = file; f.Status == engine.Manual {
			manual[caseName] = append(manual[caseName], f)
		} else {
			fixes[caseName] = append(fixes[caseName], f)
		}
	}
	for _, m := range mutants {
		total += len(fixes[m.Name])
		for _, fix := range m.newFixes(fixes[m.original.Name], fixes[m.Name]) {
			name := fmt.Sprintf("%s %s %s", r.Name, m.Name, fix.Function)
			if strings.Contains(exceptions, "\n"+name+"\n") {
				continue
			}
			t.Errorf("%s: a new fix at %s:%d: %s\nit was %s\n%s\n%s\n%s", name, fix.Path, fix.Line, fix.Plan,
				m.oldVerdict(fix, manual[m.original.Name]), fix.Message, fix.Source, m.explain(fix))
		}
	}
	return total
}

// oldVerdict says what the original got in the declaration where its mutant has a new fix.
func (m mutant) oldVerdict(fix engine.Finding, manual []engine.Finding) string {
	file := m.original.typed[fix.Path]
	for _, old := range manual {
		if old.Path == fix.Path && declAt(file, posOf(file, old)) == declAt(file, m.origin(fix.Path, fix.Line, fix.Column)) {
			return "manual: " + old.Reason
		}
	}
	return "silent"
}

func posOf(file *source.File, f engine.Finding) token.Pos {
	return file.Syntax.FileStart + token.Pos(offsetOf(file.Text, f.Line, f.Column))
}

// newFixes returns the mutant's fixes that the original lacks. A finding may move within its declaration.
func (m mutant) newFixes(was, is []engine.Finding) []engine.Finding {
	was = slices.Clone(was)
	unmatched := func(fixes []engine.Finding, same func(file *source.File, a, b token.Pos) bool) []engine.Finding {
		return slices.DeleteFunc(slices.Clone(fixes), func(fix engine.Finding) bool {
			file, origin := m.original.typed[fix.Path], m.origin(fix.Path, fix.Line, fix.Column)
			i := slices.IndexFunc(was, func(old engine.Finding) bool {
				return old.Path == fix.Path && same(file, origin, posOf(file, old))
			})
			if i >= 0 {
				was = slices.Delete(was, i, i+1)
			}
			return i >= 0
		})
	}
	moved := unmatched(is, func(_ *source.File, a, b token.Pos) bool { return a == b })
	return unmatched(moved, func(file *source.File, a, b token.Pos) bool { return declAt(file, a) == declAt(file, b) })
}

func declAt(file *source.File, pos token.Pos) ast.Decl {
	i := slices.IndexFunc(file.Syntax.Decls, func(decl ast.Decl) bool { return pos < decl.End() })
	if i < 0 {
		return nil
	}
	return file.Syntax.Decls[i]
}

// explain shows the declaration of a fix, and how the mutation changed its callers, its callees and its trace.
func (m mutant) explain(fix engine.Finding) string {
	home := m.original.typed[fix.Path]
	decl := declAt(home, m.origin(fix.Path, fix.Line, fix.Column))
	text := append(gofmt(m.textOf(fix.Path, decl)), '\n')
	traced := map[ast.Decl]bool{}
	for _, step := range fix.Trace {
		if file := m.original.typed[step.Path]; file != nil {
			traced[declAt(file, m.origin(step.Path, step.Line, step.Column))] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.original.typed)) {
		file := m.original.typed[name]
		for _, other := range file.Syntax.Decls {
			if other != decl && (traced[other] || mentions(home, decl, file, other) || mentions(file, other, home, decl)) {
				before, after := gofmt([]byte(file.Slice(other)+"\n")), gofmt(append(m.textOf(name, other), '\n'))
				text = append(text, report.Diff(name, before, after)...)
			}
		}
	}
	return string(text)
}

// mentions reports whether one declaration refers to another that is a function.
func mentions(file *source.File, decl ast.Decl, calleeFile *source.File, callee ast.Decl) bool {
	fn, ok := callee.(*ast.FuncDecl)
	for n := range ast.Preorder(decl) {
		if id, isName := n.(*ast.Ident); ok && isName && file.Pkg.Info.Uses[id] == calleeFile.Pkg.Info.Defs[fn.Name] {
			return true
		}
	}
	return false
}

func gofmt(text []byte) []byte {
	if formatted, err := format.Source(text); err == nil {
		return formatted
	}
	return text
}
