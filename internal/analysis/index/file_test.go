package index

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"testing"

	"github.com/fixlife/fixlife/internal/source"
)

func TestIndexFindsEveryParent(t *testing.T) {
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
		x := &fileIndex{file: &source.File{Text: text, Syntax: syntax}}
		ast.PreorderStack(syntax, []ast.Node{nil}, func(n ast.Node, stack []ast.Node) bool {
			_, isComment := n.(*ast.CommentGroup)
			var got ast.Node
			if i := x.parentOf(n, n.Pos()); i >= 0 {
				got = x.nodes[i].node
			}
			if want := stack[len(stack)-1]; !isComment && got != want {
				t.Errorf("%s: the %T at %d has the parent %T, want %T", path, n, n.Pos(), got, want)
			}
			return !isComment
		})
	}
}
