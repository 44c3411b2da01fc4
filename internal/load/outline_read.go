package load

import (
	"bytes"
	"errors"
	"os"
	"sync"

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
	r := skeletonReaders.Get().(*skeletonReader)
	defer skeletonReaders.Put(r)
	skeletons, err := r.read(b, n, n.Paths())
	o := outline.New(skeletons, n.Main, func(path string) string { return b.importName(n, path) })
	o.Broken = o.Broken || err != nil
	return o
}

// A skeletonReader reuses its memory, which spares the garbage collector the full text of every dependency.
type skeletonReader struct {
	text      bytes.Buffer
	skeletons []byte
}

var skeletonReaders = sync.Pool{New: func() any { return new(skeletonReader) }}

// read returns the skeletons of some of n's files, as far as they can be read. They last until the next call.
func (r *skeletonReader) read(b *build, n *golist.Node, paths []string) (skeletons [][]byte, err error) {
	r.skeletons = r.skeletons[:0]
	for _, path := range paths {
		var text []byte
		if n.Main {
			text, err = b.texts[path].Bytes, errors.Join(err, b.texts[path].ReadErr)
		} else {
			err = errors.Join(err, r.readFile(path))
			text = r.text.Bytes()
		}
		start := len(r.skeletons)
		r.skeletons = lex.AppendSkeleton(r.skeletons, text)
		skeletons = append(skeletons, r.skeletons[start:])
	}
	return skeletons, err
}

func (r *skeletonReader) readFile(path string) error {
	r.text.Reset()
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = r.text.ReadFrom(file)
	return errors.Join(err, file.Close())
}
