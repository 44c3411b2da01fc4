package load

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/cache"
)

// A graph is the answer of go list, as the cache keeps it.
type graph struct {
	Nodes []*node
	// Local holds a key for each package folder that can change, and whose files the
	// workspace has not read: vendored code and the targets of replace directives.
	Local map[string]cache.Key

	// key stands for everything else that the answer depends on. It is zero if the answer may not be kept.
	key cache.Key
}

// loadGraph asks the cache, and failing that go list.
func (w *Workspace) loadGraph(ctx context.Context) (*graph, error) {
	// An overlay names more inputs than the key covers.
	cacheable := w.options.Cache != nil && w.env.flag("overlay") == ""
	var key cache.Key
	if cacheable {
		key = w.graphKey()
		if g, ok := cache.Get[*graph](w.options.Cache, key); ok && g.current() {
			g.key = key
			return g, nil
		}
	}
	nodes, lasting, err := w.listPackages(ctx)
	if err != nil {
		return nil, err
	}
	g := &graph{Nodes: nodes, Local: map[string]cache.Key{}}
	for _, n := range nodes {
		if w.options.Cache != nil && w.isLocal(n) {
			g.Local[n.Dir] = folderKey(n.Dir)
		}
	}
	if cacheable && lasting {
		g.key = key
		cache.Put(w.options.Cache, key, g)
	}
	return g, nil
}

// buildKey stands for the workspace and the settings that it is built with.
func (w *Workspace) buildKey() cache.Key {
	h := cache.NewHash().Strings(w.Root, w.workFile).Strings(w.options.Tags...)
	for _, name := range slices.Sorted(maps.Keys(w.env)) {
		h.Strings(name, w.env[name])
	}
	return h.Sum()
}

// graphKey covers each file only as far as go list reads it, so most edits leave it alone.
func (w *Workspace) graphKey() cache.Key {
	h := cache.NewHash().Strings("graph").Keys(w.buildKey(), w.moduleFiles).Strings(w.nested...)
	h.File(filepath.Join(w.Root, "vendor", "modules.txt"))
	if w.workFile != "" {
		h.File(w.workFile + ".sum")
	}
	for _, m := range w.modules {
		h.File(strings.TrimSuffix(m.modFile, ".mod") + ".sum")
	}
	for _, dir := range replacedFolders(w.replacements()) {
		h.Strings(dir).File(filepath.Join(dir, "go.mod")).File(filepath.Join(dir, "go.sum"))
	}
	for _, f := range w.unreadable {
		h.Strings(f.dir)
	}
	for _, path := range w.otherSources {
		h.File(path)
	}
	for _, path := range w.paths {
		if t := w.texts[path]; t.origin != inOtherModule {
			h.Strings(path).Bytes(t.header().bytes)
		}
	}
	return h.Sum()
}

func (w *Workspace) isLocal(n *node) bool {
	if len(n.Files) == 0 {
		return false
	}
	if n.Main {
		return w.texts[filepath.Join(n.Dir, n.Files[0])] == nil
	}
	// Like the go command, take the module cache and a released Go as fixed.
	released := strings.HasPrefix(w.env["GOVERSION"], "go1") && !strings.Contains(w.env["GOVERSION"], "devel")
	return !within(w.env["GOMODCACHE"], n.Dir) && (!released || !within(w.env["GOROOT"], n.Dir))
}

func folderKey(dir string) cache.Key {
	// A new go.mod above the folder takes it out of its module.
	h := cache.NewHash().Strings(findUpward(dir, "go.mod"))
	entries, _ := os.ReadDir(dir) // a folder that is gone gets the key of an empty one
	for _, entry := range entries {
		if isGoFile(entry.Name()) && !isTestFile(entry.Name()) || isOtherSource(entry.Name()) {
			h.File(filepath.Join(dir, entry.Name()))
		}
	}
	return h.Sum()
}

// current reports whether the local folders are unchanged, and the downloaded modules still there.
func (g *graph) current() bool {
	for dir, key := range g.Local {
		if folderKey(dir) != key {
			return false
		}
	}
	seen := map[string]bool{}
	for _, n := range g.Nodes {
		if len(n.Files) > 0 && !seen[n.Module] {
			if seen[n.Module] = true; !exists(n.Dir) {
				return false
			}
		}
	}
	return true
}

// Fingerprint stands for all that the first snapshot holds, and for which part of it the user
// asked about. It reports false if there is no cache, or the same files could load otherwise next time.
func (s *Snapshot) Fingerprint() (cache.Key, bool) {
	if s.graph.key == (cache.Key{}) {
		return cache.Key{}, false
	}
	h := cache.NewHash().Keys(s.graph.key).Strings(s.trees...).Strings(s.dirs...).Strings(slices.Sorted(maps.Keys(s.files))...)
	for _, dir := range slices.Sorted(maps.Keys(s.graph.Local)) {
		h.Keys(s.graph.Local[dir])
	}
	for _, path := range s.paths {
		t := s.texts[path]
		h.Strings(path, t.mode.String()).Bytes(t.bytes)
		if t.readErr != nil && t.origin == inPattern {
			return cache.Key{}, false
		}
	}
	return h.Sum(), true
}
