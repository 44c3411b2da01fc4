package load

import (
	"bytes"
	"os"
	"sync"

	"github.com/fixlife/fixlife/internal/load/gofile"
	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/lex"
	"github.com/fixlife/fixlife/internal/load/outline"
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
	var skeletons [][]byte
	unreadable := false
	for _, path := range n.Paths() {
		t := b.skeletonOf(n, path)
		skeletons, unreadable = append(skeletons, t.Bytes), unreadable || t.ReadErr != nil
	}
	o := outline.New(skeletons, n.Main, func(path string) string { return b.importName(n, path) })
	o.Broken = o.Broken || unreadable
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
