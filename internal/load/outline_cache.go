package load

import (
	"bytes"
	"encoding/gob"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/fixlife/fixlife/internal/cache"
)

// outlines are those of a workspace. The cache keeps them in one
// entry, as a thousand small files would cost more to open than to parse.
type outlines struct {
	sync.Mutex

	// byPath holds for each package the key of its source, and then its outline, which stays encoded until it is needed.
	byPath  cache.Table
	changed bool
}

func (w *Workspace) outlinesKey() cache.Key {
	return cache.NewHash().Strings("outlines").Keys(w.buildKey()).Sum()
}

// outlineOf returns a package's outline, from the cache if its source is unchanged.
func (b *build) outlineOf(n *node) *outline {
	if b.options.Cache == nil {
		return b.readOutline(n)
	}
	source := b.sourceKey(n)
	if encoded, ok := bytes.CutPrefix(b.storedOutline(n.Path), source[:]); ok {
		if o := new(outline); gob.NewDecoder(bytes.NewReader(encoded)).Decode(o) == nil {
			return o
		}
	}
	o := b.readOutline(n)
	if encoded := new(bytes.Buffer); !o.broken && gob.NewEncoder(encoded).Encode(o) == nil {
		b.outlines.Lock()
		defer b.outlines.Unlock()
		b.outlines.byPath[n.Path], b.outlines.changed = slices.Concat(source[:], encoded.Bytes()), true
	}
	return o
}

func (b *build) sourceKey(n *node) cache.Key {
	h := cache.NewHash().Strings(n.Dir).Strings(n.Files...).Keys(b.graph.Local[n.Dir])
	for _, path := range slices.Sorted(maps.Keys(n.Imports)) {
		h.Strings(b.importName(n, path))
	}
	if n.Main {
		for _, path := range n.paths() {
			h.Bytes(b.texts[path].bytes)
		}
	}
	return h.Sum()
}

func (w *Workspace) storedOutline(importPath string) []byte {
	w.outlines.Lock()
	defer w.outlines.Unlock()
	if w.outlines.byPath == nil {
		w.outlines.byPath = cache.GetTable(w.options.Cache, w.outlinesKey())
	}
	return w.outlines.byPath[importPath]
}

// Save stores in the cache the outlines that this run has made.
func (s *Snapshot) Save() {
	if s.outlines.changed {
		maps.DeleteFunc(s.outlines.byPath, func(path string, _ []byte) bool { return s.nodes[path] == nil })
		cache.PutTable(s.options.Cache, s.outlinesKey(), s.outlines.byPath)
	}
}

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
