package ast

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/printer"
	"go/token"
	"slices"

	"github.com/dave/dst"
	"github.com/dave/dst/decorator"

	"github.com/fixlife/fixlife/internal/source"
)

// A tree is the decorated, editable form of one file.
type tree struct {
	file *source.File
	root *dst.File
	// normal is the file's text with LF line ends and no byte order mark.
	normal []byte
	// decorated finds the editable twin of a type-checked node.
	decorated map[ast.Node]dst.Node
	// formatted says that the file is gofmt-clean, line ends aside.
	formatted bool
	// unedited is what print gives before any edit.
	unedited []byte
}

func decorate(f *source.File) (*tree, error) {
	// dst sees a blank line only where two LFs meet, so it gets its own parse of such text.
	text := normalize(f.Text).text
	trimmed := trimLineEnds(text)
	syntax, err := parser.ParseFile(token.NewFileSet(), f.Path, trimmed, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	// It also follows //line directives, which a fresh line table lacks.
	physical := token.NewFileSet()
	physical.AddFile(f.Path, -1, len(trimmed)).SetLinesForContent(trimmed)
	d := decorator.NewDecorator(physical)
	root, err := d.DecorateFile(syntax)
	if err != nil {
		return nil, err
	}

	dst.Inspect(root, rehangTrailing)

	t := &tree{normal: text, file: f, root: root, decorated: map[ast.Node]dst.Node{}}
	twins := codeNodes(syntax)
	for i, n := range codeNodes(f.Syntax) {
		t.decorated[n] = d.Dst.Nodes[twins[i]]
	}
	gofmted, err := format.Source(text)
	t.formatted = err == nil && bytes.Equal(gofmted, text)
	t.unedited, err = t.print()
	return t, err
}

func codeNodes(f *ast.File) []ast.Node {
	return slices.DeleteFunc(slices.Collect(ast.Preorder(f)), func(n ast.Node) bool {
		switch n.(type) {
		case *ast.Comment, *ast.CommentGroup:
			return true
		}
		return false
	})
}

// text returns the file's bytes with the tree's edits.
func (t *tree) text() ([]byte, error) {
	edited, err := t.print()
	if err != nil {
		return nil, fmt.Errorf("the edited code cannot be printed: %w", err)
	}
	if !t.formatted {
		return Splice(t.file.Text, t.unedited, edited)
	}
	// dst moves a few oddly placed comments. Splicing puts back those outside the edit.
	if edited, err = Splice(t.normal, t.unedited, edited); err != nil {
		return nil, err
	}
	if edited, err = gofmt(edited); err != nil {
		return nil, err
	}
	return Splice(t.file.Text, t.normal, edited)
}

// gofmt formats text until it is stable, which around comments can take more than one pass.
func gofmt(text []byte) ([]byte, error) {
	for range 4 {
		formatted, err := format.Source(text)
		if err != nil || bytes.Equal(formatted, text) {
			return formatted, err
		}
		text = formatted
	}
	return text, nil
}

// print formats the tree. For a file that was not gofmt-clean it leaves out
// gofmt's sorting of imports, so that tokens keep their order for the splice.
func (t *tree) print() ([]byte, error) {
	restorer := decorator.NewRestorer()
	syntax, err := restorer.RestoreFile(t.root)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	config := printer.Config{Mode: printer.UseSpaces | printer.TabIndent, Tabwidth: 8}
	if err := config.Fprint(&out, restorer.Fset, syntax); err != nil {
		return nil, err
	}
	if t.formatted {
		return format.Source(out.Bytes())
	}
	return out.Bytes(), nil
}
