package index

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fixlife/fixlife/internal/source"
)

// ownFiles indexes the source of the analyses.
func ownFiles(t *testing.T) (files []*fileIndex) {
	t.Helper()
	paths, err := filepath.Glob("../*/*.go")
	if err != nil || len(paths) == 0 {
		t.Fatal("no files", err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), path, text, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, &fileIndex{file: &source.File{Path: path, Text: text, Syntax: syntax}})
	}
	return files
}

func TestBodiesAreWalkedAsTheirTreesAre(t *testing.T) {
	for _, f := range ownFiles(t) {
		for body := range All[*ast.BlockStmt](f.file.Syntax) {
			for _, intoLiterals := range []bool{true, false} {
				got := slices.Collect(below[ast.Node](f, body, intoLiterals))
				want := slices.Collect(walk[ast.Node](body, intoLiterals))
				if !slices.Equal(got, want) {
					t.Errorf("%s: the block at %d gives %d nodes, want %d", f.file.Path, body.Pos(), len(got), len(want))
				}
			}
		}
	}
}

func TestIndexFindsEveryParent(t *testing.T) {
	for _, x := range ownFiles(t) {
		ast.PreorderStack(x.file.Syntax, []ast.Node{nil}, func(n ast.Node, stack []ast.Node) bool {
			_, isComment := n.(*ast.CommentGroup)
			var got ast.Node
			if i := x.parentOf(n, n.Pos()); i >= 0 {
				got = x.nodes[i].node
			}
			if want := stack[len(stack)-1]; !isComment && got != want {
				t.Errorf("%s: the %T at %d has the parent %T, want %T", x.file.Path, n, n.Pos(), got, want)
			}
			return !isComment
		})
	}
}
