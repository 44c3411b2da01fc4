package propertytest

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/cache"
	"github.com/fixlife/fixlife/internal/load"
	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/internal/source"
)

// A fixture is a case with its syntax and types.
type fixture struct {
	*ruletest.Case

	// typed holds the files that are part of the build, by their names in the case.
	typed map[string]*source.File
}

func typeCheck(t *testing.T, cases []*ruletest.Case) []fixture {
	dir := ruletest.Unpack(t, cases)
	var all []fixture
	for _, c := range cases {
		all = append(all, fixture{c, map[string]*source.File{}})
	}
	targets, err := layout.Resolve(dir, nil)
	must(t, err)
	for _, target := range targets {
		workspace, err := load.Open(t.Context(), target, load.Options{Cache: cache.Open(cacheDir)})
		must(t, err)
		snapshot, err := workspace.Load(t.Context())
		must(t, err)
		built, _ := snapshot.Selected()
		for _, file := range snapshot.Files(built) {
			caseName, name := locate(dir, file.Path)
			if i := slices.IndexFunc(all, func(f fixture) bool { return f.Name == caseName }); i >= 0 {
				all[i].typed[name] = file
			}
		}
		snapshot.Save()
	}
	return all
}

func (f fixture) files() (files []*source.File) {
	for _, name := range slices.Sorted(maps.Keys(f.typed)) {
		files = append(files, f.typed[name])
	}
	return files
}

// scattered returns the case with each function of its non-test files in a file of its own.
func (f fixture) scattered() *ruletest.Case {
	c := *f.Case
	c.Files = maps.Clone(c.Files)
	for name, file := range f.typed {
		if file.Test {
			continue
		}
		var rest []ast.Decl
		for i, decl := range file.Syntax.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				own := fmt.Sprintf("%s%d-%s", decl.Name.Name, i, path.Base(name))
				c.Files[path.Join(path.Dir(name), "func-"+own)] = fileOf(file, decl)
			case *ast.GenDecl:
				if decl.Tok != token.IMPORT {
					rest = append(rest, decl)
				}
			}
		}
		c.Files[name] = fileOf(file, rest...)
	}
	return &c
}

// fileOf returns a file with some of the declarations of another, and the imports that they use.
func fileOf(file *source.File, decls ...ast.Decl) []byte {
	used := map[*types.Package]bool{}
	var body strings.Builder
	for _, decl := range decls {
		from := decl.Pos()
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Doc != nil {
			from = fn.Doc.Pos()
		}
		trailing, _, _ := strings.Cut(string(file.Text[file.Offset(decl.End()):]), "\n")
		fmt.Fprintf(&body, "\n%s%s\n", file.Text[file.Offset(from):file.Offset(decl.End())], trailing)
		ast.Inspect(decl, func(n ast.Node) bool {
			if id, ok := n.(*ast.Ident); ok {
				if name, ok := file.Pkg.Info.Uses[id].(*types.PkgName); ok {
					used[name.Imported()] = true
				}
			}
			return true
		})
	}
	text := fmt.Appendf(nil, "%s\n\n", file.Text[:file.Offset(file.Syntax.Name.End())])
	for _, spec := range file.Syntax.Imports {
		if name := file.Pkg.Info.PkgNameOf(spec); name.Name() == "_" || used[name.Imported()] {
			text = fmt.Appendf(text, "import %s\n", file.Slice(spec))
		}
	}
	return append(text, body.String()...)
}
