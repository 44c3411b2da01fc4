package load

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"slices"
	"sync"
)

// importName returns the name of the package that n imports by the given path, or "".
func (b *build) importName(n *node, path string) string {
	if imported := b.nodes[n.Imports[path]]; imported != nil {
		return imported.Name
	}
	return ""
}

// readOutline makes an outline from source.
func (b *build) readOutline(n *node) *outline {
	var (
		fset   = token.NewFileSet()
		files  []*ast.File
		texts  [][]byte
		broken bool
	)
	for _, path := range n.paths() {
		var file *ast.File
		t := b.skeletonOf(n, path)
		if n.Main {
			// The user's own files have limits.
			if file, _ = t.parse(fset); len(t.errors) > 0 {
				return &outline{broken: true}
			}
		} else {
			var err error
			file, err = parser.ParseFile(fset, path, t.bytes, parser.SkipObjectResolution)
			broken = broken || err != nil || t.readErr != nil
			// The nodes of a bad file may reach past its end.
			file.Decls = slices.DeleteFunc(file.Decls, func(d ast.Decl) bool { return d.End() > file.FileEnd || d.End() < d.Pos() })
		}
		files, texts = append(files, file), append(texts, t.bytes)
	}
	o := newOutline(files, texts, n.Main, func(path string) string { return b.importName(n, path) })
	o.broken = broken
	return o
}

// readBuffers spares the garbage collector the full text of every dependency.
var readBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (b *build) skeletonOf(n *node, path string) *text {
	if n.Main {
		return &text{path: path, bytes: skeleton(b.texts[path].bytes), readErr: b.texts[path].readErr}
	}
	buffer := readBuffers.Get().(*bytes.Buffer)
	defer readBuffers.Put(buffer)
	buffer.Reset()
	file, err := os.Open(path)
	if err == nil {
		_, err = buffer.ReadFrom(file)
		_ = file.Close() // it was only read
	}
	return &text{path: path, bytes: skeleton(buffer.Bytes()), readErr: err}
}
