package load

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/types"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/fixlife/fixlife/internal/cache"
)

func (s *Snapshot) checkDependency(u *unit) {
	var files []*ast.File
	s.compute(u, func() { files, u.unsound = s.parseOutline(u.node) })
	s.checkImports(u, files, false)
	config := s.config(u, func(error) {})
	config.IgnoreFuncBodies = true
	u.types = types.NewPackage(u.Path, u.Name)
	s.compute(u, func() {
		// Errors are expected: an outline lacks code. What matters shows as an invalid type.
		_ = types.NewChecker(config, s.fset, u.types, nil).Files(files)
	})
	for file := range u.types.Scope().Children() {
		discard(file)
	}
	u.imports = nil
}

// discard empties a scope and those in it. Nothing looks up a name inside a
// dependency's files, and their tables take a third of the memory of its types.
func discard(scope *types.Scope) {
	for child := range scope.Children() {
		discard(child)
	}
	*scope = types.Scope{}
}

// An outline is the Go source of what a dependency's importers can see of it.
type outline struct {
	// Source stands for the files that it was made from.
	Source cache.Key
	Files  [][]byte
}

// outlines are those of a workspace's dependencies. The cache keeps them in
// one entry, as a thousand small files would cost more to open than to parse.
type outlines struct {
	sync.Mutex

	byPath  map[string]outline
	changed bool
}

func (b *build) outlinesKey() cache.Key {
	return cache.NewHash().Strings("outlines").Keys(b.buildKey()).Sum()
}

func (b *build) cachedOutline(n *node, source cache.Key) ([][]byte, bool) {
	b.outlines.Lock()
	defer b.outlines.Unlock()
	if b.outlines.byPath == nil {
		if b.outlines.byPath, _ = cache.Get[map[string]outline](b.options.Cache, b.outlinesKey()); b.outlines.byPath == nil {
			b.outlines.byPath = map[string]outline{}
		}
	}
	known := b.outlines.byPath[n.Path]
	return known.Files, known.Source == source
}

// Save stores in the cache what this run has learnt about dependencies.
func (s *Snapshot) Save() {
	if s.outlines.changed {
		maps.DeleteFunc(s.outlines.byPath, func(path string, _ outline) bool { return s.nodes[path] == nil })
		cache.Put(s.options.Cache, s.outlinesKey(), s.outlines.byPath)
	}
}

// importName returns the name of the package that n imports by the given path, or "".
func (b *build) importName(n *node, path string) string {
	if imported := b.nodes[n.Imports[path]]; imported != nil {
		return imported.Name
	}
	return ""
}

// parseOutline returns the declarations that a dependency's exported names lead to.
func (b *build) parseOutline(n *node) (files []*ast.File, broken bool) {
	h := cache.NewHash().Strings(n.Dir).Strings(n.Files...).Keys(b.graph.Local[n.Dir])
	for _, path := range slices.Sorted(maps.Keys(n.Imports)) {
		h.Strings(b.importName(n, path))
	}
	source := h.Sum()

	texts, cached := b.cachedOutline(n, source)
	if !cached {
		texts, broken = readSkeletons(n)
	}
	for i, path := range n.paths() {
		f, err := parser.ParseFile(b.fset, path, texts[i], parser.SkipObjectResolution)
		files, broken = append(files, f), broken || err != nil
	}
	if cached {
		return files, broken
	}
	prune(files, func(path string) string { return b.importName(n, path) })
	if b.options.Cache != nil && !broken {
		for i, f := range files {
			texts[i] = prunedText(f, texts[i])
		}
		b.outlines.Lock()
		defer b.outlines.Unlock()
		b.outlines.byPath[n.Path], b.outlines.changed = outline{Source: source, Files: texts}, true
	}
	return files, broken
}

// readBuffers spares the garbage collector the full text of every dependency.
var readBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func readSkeletons(n *node) (texts [][]byte, broken bool) {
	buffer := readBuffers.Get().(*bytes.Buffer)
	defer readBuffers.Put(buffer)
	for _, path := range n.paths() {
		buffer.Reset()
		file, err := os.Open(path)
		if err == nil {
			_, err = buffer.ReadFrom(file)
			_ = file.Close() // it was only read
		}
		texts, broken = append(texts, skeleton(buffer.Bytes())), broken || err != nil
	}
	return texts, broken
}
