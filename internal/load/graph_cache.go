package load

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/cache"
	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/load/shortcut"
)

// A graph is the answer of go list, as the cache keeps it.
type graph struct {
	Nodes []*golist.Node
	// Local holds a key for each package folder that can change, and whose files the
	// workspace has not read: vendored code and the targets of replace directives.
	Local map[string]cache.Key

	// key stands for everything else that the answer depends on. It is zero if the answer may not be kept.
	key cache.Key
}

// loadGraph asks the cache, and failing that go list.
func (w *Workspace) loadGraph(ctx context.Context) (*graph, error) {
	// An overlay names more inputs than the key covers.
	cacheable := w.options.Cache != nil && w.env.Flag("overlay") == ""
	var key cache.Key
	if cacheable {
		key = w.graphKey()
		if g, ok := cache.Get[*graph](w.options.Cache, key); ok && g.current() {
			g.key = key
			return g, nil
		}
	}
	nodes, lasting, err := golist.List(ctx, w.listRequest())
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
	h := cache.NewHash().Strings(w.Root, w.WorkFile, os.Getenv(shortcut.Variable)).Strings(w.options.Tags...)
	for _, name := range slices.Sorted(maps.Keys(w.env)) {
		h.Strings(name, w.env[name])
	}
	return h.Sum()
}

// graphKey covers each file only as far as go list reads it, so most edits leave it alone.
func (w *Workspace) graphKey() cache.Key {
	h := cache.NewHash().Strings("graph").Keys(w.buildKey(), w.moduleFiles).Strings(w.Nested...)
	h.File(filepath.Join(w.Root, "vendor", "modules.txt"))
	if w.WorkFile != "" {
		h.File(w.WorkFile + ".sum")
	}
	for _, m := range w.Modules {
		h.File(strings.TrimSuffix(m.ModFile, ".mod") + ".sum")
	}
	for _, dir := range layout.ReplacedFolders(w.Replacements()) {
		h.Strings(dir).File(filepath.Join(dir, "go.mod")).File(filepath.Join(dir, "go.sum"))
	}
	h.Strings(w.Unlistable...).Strings(w.options.Imports...)
	for _, path := range w.OtherSources {
		h.File(path)
	}
	for _, path := range w.paths {
		if t := w.texts[path]; w.Origins[path] != layout.InOtherModule {
			h.Strings(path).Bytes(t.Header().Bytes)
		}
	}
	return h.Sum()
}

func (w *Workspace) isLocal(n *golist.Node) bool {
	if len(n.Files) == 0 {
		return false
	}
	if n.Main {
		return w.texts[filepath.Join(n.Dir, n.Files[0])] == nil
	}
	// Like the go command, take the module cache and a released Go as fixed.
	released := strings.HasPrefix(w.env["GOVERSION"], "go1") && !strings.Contains(w.env["GOVERSION"], "devel")
	return !layout.Within(w.env["GOMODCACHE"], n.Dir) && (!released || !layout.Within(w.env["GOROOT"], n.Dir))
}

func folderKey(dir string) cache.Key {
	// A new go.mod above the folder takes it out of its module.
	h := cache.NewHash().Strings(layout.FindUpward(dir, "go.mod"))
	entries, _ := os.ReadDir(dir) // a folder that is gone gets the key of an empty one
	for _, entry := range entries {
		if layout.IsGoFile(entry.Name()) && !layout.IsTestFile(entry.Name()) || layout.IsOtherSource(entry.Name()) {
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
			if seen[n.Module] = true; !layout.Exists(n.Dir) {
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
	trees, dirs, files := s.Selection()
	h := cache.NewHash().Keys(s.graph.key).Strings(trees...).Strings(dirs...).Strings(files...)
	for _, dir := range slices.Sorted(maps.Keys(s.graph.Local)) {
		h.Keys(s.graph.Local[dir])
	}
	for _, path := range s.paths {
		t := s.texts[path]
		h.Strings(path, t.Mode.String()).Bytes(t.Bytes)
		if t.ReadErr != nil && s.Origins[path] == layout.InPattern {
			return cache.Key{}, false
		}
	}
	return h.Sum(), true
}
