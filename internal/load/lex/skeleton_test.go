package lex

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// shapeOf lists a file's nodes, without comments and without what a skeleton may drop.
func shapeOf(file *ast.File) (shape []string) {
	var visit func(ast.Node) bool
	visit = func(n ast.Node) bool {
		switch n := n.(type) {
		case nil:
		case *ast.Ident:
			shape = append(shape, n.Name)
		case *ast.BasicLit:
			shape = append(shape, n.Value)
		case *ast.BlockStmt:
			return false
		case *ast.CompositeLit:
			if array, ok := n.Type.(*ast.ArrayType); ok {
				if _, counted := array.Len.(*ast.Ellipsis); counted {
					return true
				}
			}
			if n.Type != nil {
				ast.Inspect(n.Type, visit)
			}
			return false
		default:
			shape = append(shape, fmt.Sprintf("%T", n))
		}
		return true
	}
	ast.Inspect(file, visit)
	return shape
}

// FuzzSkeleton compares the lexer of skeletons with go/parser.
func FuzzSkeleton(f *testing.F) {
	for _, code := range []string{
		"var a = [ ... ]int{1, 2}; var b = [... /* ] */]struct{ x [len([1]int{0})]int }{{}, {}}",
		"var a = [...][len([...]int{1})]func(){nil}\nvar b = []int{1}",
		"type T struct /* { */ {\n\ta int `}` // }\n}\ntype I interface\n{ M() struct{} }",
		"func f(xs ...int) interface{} { _ = '}'; _ = \"\\\"}\"; return `\\` }",
		"const c = 1 /*\n*/ const d = 4 / 2\nfunc (t *T[K]) m() {}\r\nvar mystruct = notinterface{1}",
		"import (. \"a\"; b `b`)\nvar (a, b =\n1, 2 +\n3; c, d T = 1., 2.\n e = f.\ng)\nconst (x = 1.\n y)",
		"func\n(r (*T)) m(xs ...U) struct{}\nfunc (T[K],) n() {}\nfunc g[P C]() {}\ntype (A[P any] = b.B; L []E)",
	} {
		f.Add("package p\n" + code + "\n")
	}
	f.Fuzz(func(t *testing.T, src string) {
		if err := compareSkeleton([]byte(src)); err != nil {
			t.Errorf("%q: %v", src, err)
		}
	})
}

// compareSkeleton passes over source that does not parse.
func compareSkeleton(src []byte) error {
	want, err := parser.ParseFile(token.NewFileSet(), "", src, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	got, err := parser.ParseFile(token.NewFileSet(), "", AppendSkeleton(nil, src), parser.SkipObjectResolution)
	if err == nil && !slices.Equal(shapeOf(got), shapeOf(want)) {
		err = errors.New("the skeleton declares something else")
	}
	return cmp.Or(err, compareDeclarations(AppendSkeleton(nil, src)))
}

var treeFlag = flag.String("tree", "", "compare skeletons with go/parser on the files in this `folder`")

// The type checker's own test data uses all the syntax of its release, so new syntax is tried without being asked for.
func TestSkeletonOfGosOwnSource(t *testing.T) {
	root, compared := cmp.Or(*treeFlag, filepath.Join(build.Default.GOROOT, "src", "internal", "types")), 0
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".go" {
			return err
		}
		src, err := os.ReadFile(path)
		if compared++; err == nil {
			if err := compareSkeleton(src); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
		return err
	})
	if err != nil || compared == 0 {
		t.Fatalf("no files in %s: %v", root, err)
	}
	t.Logf("%d files", compared)
}

func TestTablesKeepTheirTypesAndPlaces(t *testing.T) {
	many := func(element string) string { return strings.Repeat(element+",\n", 600) }
	typeOf := func(src []byte) string {
		fset := token.NewFileSet()
		file, err := parser.ParseFile(fset, "", src, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		pkg, err := new(types.Config).Check("p", fset, []*ast.File{file}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(pkg.Scope().Lookup("v").Type(), fset.Position(pkg.Scope().Lookup("end").Pos()))
	}
	for literal, shrinks := range map[string]bool{
		"[]byte{" + many("0x1f") + "}":                                   true,
		"[ ... ]int{\n" + many("-1") + "2}":                              true,
		"[...]string{" + many(`"},"`) + "/* , */}":                       true,
		"[...][len([2]int{})]int{" + many("{1, 2}") + "}":                true,
		"[...]struct{ a, b bool }{" + many("{a: true, b: false}") + "}":  true,
		"map[int][]rune{1: []rune{" + many("'}'") + "}, end: nil}":       true,
		"func() [][]float64 { return [][]float64{" + many("{.5}") + "}}": true,
		"[...]int{900: 1, " + many("1") + "}":                            false,
		"[]int{" + many("end") + "}":                                     false,
	} {
		src := []byte("package p\n\nvar v = " + literal + "\n\nconst end = 2\n")
		abridged, ok := WithoutTables(src)
		if ok != shrinks || ok && len(bytes.Fields(abridged)) > 30 {
			t.Errorf("%.40q leaves %d words", literal, len(bytes.Fields(abridged)))
		}
		if got, want := typeOf(abridged), typeOf(src); got != want {
			t.Errorf("%.40q: got %s, want %s", literal, got, want)
		}
	}
}

// FuzzWithoutTables checks that code which type-checks keeps its types and lines.
// Each "#" stands for enough space to make the literal around it a table.
func FuzzWithoutTables(f *testing.F) {
	for _, code := range []string{
		"var a = [...]int{1,#2, /* } */ 3,}; var b = [...][]string{#{`}`}, nil}",
		"var a = [...]struct{ x, y int }{#{x: 1}, {y: -2}}\nvar b = [...]rune{#5: '}'}",
		"func f(n int) { switch {#default: }; L: for range n {#continue L } }\nvar m = map[int]bool{#1: true}",
		"const k = 1\nvar a = [len([...]int{#1, 2})]any{#[...]int{k: 1}}\ntype T struct{#}",
	} {
		f.Add(code)
	}
	declared := func(src []byte) (description string, err error) {
		fset := token.NewFileSet()
		file, err := parser.ParseFile(fset, "", src, parser.SkipObjectResolution)
		if err != nil {
			return "", err
		}
		pkg, err := new(types.Config).Check("p", fset, []*ast.File{file}, nil)
		for _, name := range pkg.Scope().Names() {
			obj := pkg.Scope().Lookup(name)
			description += fmt.Sprintln(obj, fset.Position(obj.Pos()))
		}
		return description, err
	}
	f.Fuzz(func(t *testing.T, code string) {
		src := []byte("package p\n" + strings.ReplaceAll(code, "#", strings.Repeat(" ", minTableBytes)))
		abridged, ok := WithoutTables(src)
		if !ok {
			return
		}
		if want, err := declared(src); err == nil {
			if got, err := declared(abridged); err != nil || got != want {
				t.Errorf("got %s(%v), want %s", got, err, want)
			}
		}
	})
}
