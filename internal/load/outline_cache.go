package load

import (
	"bytes"
	"maps"
	"slices"
	"sync"

	"github.com/fixlife/fixlife/internal/cache"
	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/outline"
)

// outlines are those of a workspace. The cache keeps them in one
// entry, as a thousand small files would cost more to open than to parse.
type outlines struct {
	recalled sync.Once
	// byPath holds for each package the key of its source, and then its outline, which stays encoded until it is needed.
	byPath cache.Table

	// The lock guards made, which holds those that are yet to be stored.
	sync.Mutex
	made map[string]madeOutline
}

type madeOutline struct {
	*outline.Outline

	source cache.Key
}

func (w *Workspace) outlinesKey() cache.Key {
	return cache.NewHash().Strings("outlines").Keys(w.buildKey()).Sum()
}

// outlineOf returns a package's outline, from the cache if its source is unchanged.
func (b *build) outlineOf(n *golist.Node) *outline.Outline {
	if b.options.Cache == nil {
		return b.readOutline(n)
	}
	source := b.sourceKey(n)
	if encoded, ok := bytes.CutPrefix(b.storedOutline(n.Path), source[:]); ok {
		if o := new(outline.Outline); o.UnmarshalBinary(encoded) == nil {
			return o
		}
	}
	o := b.readOutline(n)
	if !o.Broken {
		b.outlines.Lock()
		defer b.outlines.Unlock()
		b.outlines.made[n.Path] = madeOutline{o, source}
	}
	return o
}

func (b *build) sourceKey(n *golist.Node) cache.Key {
	h := cache.NewHash().Strings(n.Dir).Strings(n.Files...).Keys(b.graph.Local[n.Dir])
	for _, path := range slices.Sorted(maps.Keys(n.Imports)) {
		h.Strings(b.importName(n, path))
	}
	if n.Main {
		for _, path := range n.Paths() {
			h.Bytes(b.texts[path].Bytes)
		}
	}
	return h.Sum()
}

// recallOutlines reads the cache's entry, once.
func (w *Workspace) recallOutlines() {
	w.outlines.recalled.Do(func() {
		w.outlines.byPath, w.outlines.made = cache.GetTable(w.options.Cache, w.outlinesKey()), map[string]madeOutline{}
	})
}

func (w *Workspace) storedOutline(importPath string) []byte {
	w.recallOutlines()
	return w.outlines.byPath[importPath]
}

// Save stores in the cache the outlines that this run has made.
func (s *Snapshot) Save() {
	if len(s.outlines.made) == 0 {
		return
	}
	for path, o := range s.outlines.made {
		if encoded, err := o.AppendBinary(o.source[:]); err == nil {
			s.outlines.byPath[path] = encoded
		}
	}
	clear(s.outlines.made)
	maps.DeleteFunc(s.outlines.byPath, func(path string, _ []byte) bool { return s.nodes[path] == nil })
	cache.PutTable(s.options.Cache, s.outlinesKey(), s.outlines.byPath)
}
