// Package analysistest loads one file of Go for the tests of the analyses.
package analysistest

import (
	"bytes"
	"errors"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/imports"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/source"
)

// A Code is a checked file with all the analyses.
type Code struct {
	*refactor.Analysis

	File *source.File
	t    testing.TB
}

var (
	fset     = token.NewFileSet()
	standard = importer.ForCompiler(fset, "gc", nil)
	loading  sync.Mutex
)

// Load checks a file that uses only the standard library, whose imports it may leave out. With no
// package clause it is in package main, so that all its callers are in sight.
func Load(t testing.TB, text string) *Code {
	t.Helper()
	return LoadAs(t, "example.com/code", text)
}

// LoadAs is Load for a package with a given import path, such as a stand-in for a library.
func LoadAs(t testing.TB, path, text string) *Code {
	t.Helper()
	if !strings.HasPrefix(strings.TrimSpace(text), "package ") {
		text = "package main\n" + text
	}
	complete, err := imports.Process("code.go", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	loading.Lock()
	defer loading.Unlock()
	syntax, err := parser.ParseFile(fset, "code.go", complete, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	pkg := &source.Package{Info: source.NewInfo()}
	config := types.Config{Importer: standard, Error: func(err error) {
		if problem := (types.Error{}); !errors.As(err, &problem) || !problem.Soft {
			t.Error(err)
		}
	}}
	// Errors go to config.Error, which lets an unused variable pass.
	pkg.Types, _ = config.Check(path, fset, []*ast.File{syntax}, pkg.Info)
	pkg.Files = []*source.File{{Path: "/code/code.go", Text: complete, Syntax: syntax, Pkg: pkg}}
	return &Code{Analysis: refactor.New(NewProgram(fset, pkg), library.Extensions{}), File: pkg.Files[0], t: t}
}

// At returns the outermost node that starts right after the comment /*mark*/.
func (c *Code) At(mark string) ast.Node {
	c.t.Helper()
	return Marked[ast.Node](c, mark)
}

// Marked returns the outermost T that starts right after the comment /*mark*/.
func Marked[T ast.Node](c *Code, mark string) T {
	c.t.Helper()
	_, rest, marked := bytes.Cut(c.File.Text, []byte("/*"+mark+"*/"))
	for n := range index.All[T](c.File.Syntax) {
		if marked && c.File.Offset(n.Pos()) == len(c.File.Text)-len(bytes.TrimLeft(rest, ", \t\n")) {
			return n
		}
	}
	var none T
	c.t.Fatalf("no %T follows /*%s*/", none, mark)
	return none
}

// Func returns the function that FuncName gives a name, such as "run" or "cache.get".
func (c *Code) Func(name string) *index.Func {
	c.t.Helper()
	for decl := range index.All[*ast.FuncDecl](c.File.Syntax) {
		if c.FuncName(decl) == name {
			return c.FuncAt(decl)
		}
	}
	c.t.Fatalf("no function is called %s", name)
	return nil
}

// Var returns the first variable or field that is declared with a name.
func (c *Code) Var(name string) *types.Var {
	c.t.Helper()
	for id := range index.All[*ast.Ident](c.File.Syntax) {
		if v, ok := c.File.Pkg.Info.Defs[id].(*types.Var); ok && id.Name == name {
			return v
		}
	}
	c.t.Fatalf("no variable is called %s", name)
	return nil
}
