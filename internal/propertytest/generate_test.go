package propertytest

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/txtar"

	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/internal/ruletest"
)

const programFile = "program.go"

// A shape is a family of programs with one rule's bug, read from testdata/shapes/<rule>/<name>.txtar.
// The archive's program.go is a text/template over a dice, and it may have a driver.go; see testdata/world/common.tmpl.
type shape struct {
	name string
	// module, from the header's "module:", names a folder of testdata/modules.
	module string
	// changesFailures, from the header's "changes: failures", says that a fix alters what follows a failed call.
	changesFailures bool
	templates       *template.Template
}

func loadShapes(t *testing.T, ruleName string) (shapes []shape) {
	paths, err := filepath.Glob(filepath.Join("testdata", "shapes", ruleName, "*.txtar"))
	must(t, err)
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		must(t, err)
		s := shape{name: strings.TrimSuffix(filepath.Base(path), ".txtar"), module: "plain"}
		for line := range strings.Lines(string(archive.Comment)) {
			if module, ok := strings.CutPrefix(line, "module:"); ok {
				s.module = strings.TrimSpace(module)
			}
			s.changesFailures = s.changesFailures || line == "changes: failures\n"
		}
		s.templates, err = template.ParseFiles(filepath.Join("testdata", "world", "common.tmpl"))
		must(t, err)
		for _, file := range archive.Files {
			_, err := s.templates.New(file.Name).Parse(string(file.Data))
			must(t, err)
		}
		shapes = append(shapes, s)
	}
	return shapes
}

func (s shape) render(t *testing.T, file string, d *dice) []byte {
	var text bytes.Buffer
	must(t, s.templates.ExecuteTemplate(&text, file, d))
	return text.Bytes()
}

// generate returns programs, each as a case. In each round every twist has a turn, and half as many programs have none.
func (s shape) generate(t *testing.T, rounds int) (plain, twisted []*ruletest.Case) {
	seen, tries := map[string]bool{}, 0
	add := func(to *[]*ruletest.Case, twist int) (offered int) {
		tries++
		name := fmt.Sprint(s.name, tries)
		d := &dice{random: newRandom(name), twist: twist}
		if text := tidy(t, s.render(t, programFile, d)); !seen[string(text)] {
			seen[string(text)] = true
			files := map[string][]byte{programFile: text}
			*to = append(*to, &ruletest.Case{Name: name, Module: s.module, Options: rule.DefaultOptions(), Files: files})
		}
		return d.offered
	}
	for range rounds {
		for twist := range add(&plain, noTwist) {
			if add(&twisted, twist); twist%2 == 0 {
				add(&plain, noTwist)
			}
		}
	}
	return plain, twisted
}

// mutate returns a mutant of each program that some mutation applies to. The mutations take turns.
func mutate(t *testing.T, programs []*ruletest.Case) (mutants []mutant) {
	for i, f := range typeCheck(t, programs) {
		mutation := mutations[i%len(mutations)]
		name := f.Name + "_" + mutation.name
		if edits := mutation.edits(f, newRandom(name)); len(edits) > 0 {
			m := newMutant(f, name, edits)
			m.Files[programFile] = gofmt(m.Files[programFile])
			mutants = append(mutants, m)
		}
	}
	return mutants
}

// tidy formats a program, and drops the imports that its choices left unused.
func tidy(t *testing.T, text []byte) []byte {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, programFile, text, parser.ParseComments)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	used := map[string]bool{}
	for n := range ast.Preorder(file) {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			used[fmt.Sprint(selector.X)] = true
		}
	}
	for _, spec := range slices.Clone(file.Imports) {
		imported, _ := strconv.Unquote(spec.Path.Value)
		alias := ""
		if spec.Name != nil {
			alias = spec.Name.Name
		}
		if !used[cmp.Or(alias, path.Base(imported))] {
			astutil.DeleteNamedImport(fset, file, alias, imported)
		}
	}
	var out bytes.Buffer
	must(t, format.Node(&out, fset, file))
	return out.Bytes()
}
