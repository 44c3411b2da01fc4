package load

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"slices"
	"sync"

	"github.com/fixlife/fixlife/internal/load/gofile"
	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/lex"
	"github.com/fixlife/fixlife/internal/load/outline"
	"github.com/fixlife/fixlife/internal/source"
)

// importName returns the name of the package that n imports by the given path, or "".
func (b *build) importName(n *golist.Node, path string) string {
	if imported := b.nodes[n.Imports[path]]; imported != nil {
		return imported.Name
	}
	return ""
}

// readOutline makes an outline from source.
func (b *build) readOutline(n *golist.Node) *outline.Outline {
	var (
		fset   = token.NewFileSet()
		files  []*ast.File
		texts  [][]byte
		broken bool
	)
	for _, path := range n.Paths() {
		var file *ast.File
		t := b.skeletonOf(n, path)
		if n.Main {
			// The user's own files have limits.
			var errs []source.Error
			if file, errs = t.Parse(fset); len(errs) > 0 {
				return &outline.Outline{Broken: true}
			}
		} else {
			var err error
			file, err = parser.ParseFile(fset, path, t.Bytes, parser.SkipObjectResolution)
			broken = broken || err != nil || t.ReadErr != nil
			// The nodes of a bad file may reach past its end.
			file.Decls = slices.DeleteFunc(file.Decls, func(d ast.Decl) bool {
				return d.End() > file.FileEnd || d.End() < d.Pos()
			})
		}
		files, texts = append(files, file), append(texts, t.Bytes)
	}
	o := outline.New(files, texts, n.Main, func(path string) string { return b.importName(n, path) })
	o.Broken = broken
	return o
}

// readBuffers spares the garbage collector the full text of every dependency.
var readBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (b *build) skeletonOf(n *golist.Node, path string) *gofile.File {
	if n.Main {
		return &gofile.File{Path: path, Bytes: lex.Skeleton(b.texts[path].Bytes), ReadErr: b.texts[path].ReadErr}
	}
	buffer := readBuffers.Get().(*bytes.Buffer)
	defer readBuffers.Put(buffer)
	buffer.Reset()
	file, err := os.Open(path)
	if err == nil {
		_, err = buffer.ReadFrom(file)
		_ = file.Close() // it was only read
	}
	return &gofile.File{Path: path, Bytes: lex.Skeleton(buffer.Bytes()), ReadErr: err}
}
