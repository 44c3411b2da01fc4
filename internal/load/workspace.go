package load

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/fixlife/fixlife/internal/cache"
)

// Options says how to load a target.
type Options struct {
	Tags []string
	// Progress, if set, is called from any goroutine with each package that has been checked.
	Progress func(importPath string)
	// Cache, if set, keeps the import graph and the outlines of packages between runs.
	Cache *cache.Cache
	// Reference takes the types of dependencies from a full packages.LoadAllSyntax load, for tests to compare with.
	Reference bool
}

// A Workspace is a target whose Go files have been read. It is what is on
// disk; a Snapshot adds edits and types.
type Workspace struct {
	*Target

	options Options
	env     goEnv
	// paths lists, in order, every Go file under the modules, in the build or not.
	paths []string
	texts map[string]*text
	// nested holds the folders of other modules inside this workspace's.
	nested   []string
	outlines outlines
}

// Open reads the Go files of a target's modules.
func Open(ctx context.Context, t *Target, options Options) (*Workspace, error) {
	w := &Workspace{Target: t, options: options, texts: map[string]*text{}}
	var (
		group  sync.WaitGroup
		envErr error
	)
	group.Go(func() { w.env, envErr = t.readGoEnv(ctx) })
	readErr := w.readFiles()
	if group.Wait(); envErr != nil || readErr != nil {
		return nil, cmp.Or(envErr, readErr)
	}
	w.paths = slices.Sorted(maps.Keys(w.texts))
	return w, nil
}

// readFiles reads the Go files while the folders are still being listed.
func (w *Workspace) readFiles() error {
	// The backlog lets the listing run ahead.
	const backlog = 1024
	found := make(chan *text, backlog)
	var readers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() {
			for t := range found {
				t.read().header()
			}
		})
	}
	defer readers.Wait()
	defer close(found)
	for _, m := range w.modules {
		err := walkSource(m.dir, func(path string) {
			dir, name := filepath.Dir(path), filepath.Base(path)
			switch {
			case name == "go.mod" && !slices.ContainsFunc(w.modules, func(m module) bool { return m.dir == dir }):
				w.nested = append(w.nested, dir)
			case isGoFile(name) && w.texts[path] == nil:
				w.texts[path] = &text{path: path}
				found <- w.texts[path]
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Original returns a file's bytes as they were read.
func (w *Workspace) Original(path string) []byte { return w.texts[path].bytes }

func (w *Workspace) isNested(path string) bool {
	nearest := ""
	for _, m := range w.modules {
		if within(m.dir, path) && len(m.dir) > len(nearest) {
			nearest = m.dir
		}
	}
	return slices.ContainsFunc(w.nested, func(dir string) bool { return within(dir, path) && len(dir) > len(nearest) })
}

// Load lists the workspace's packages and returns its first snapshot.
func (w *Workspace) Load(ctx context.Context) (*Snapshot, error) {
	if w.Files() != nil {
		// Named files have most likely changed, so that no result is in the cache and the outlines will be needed.
		var early sync.WaitGroup
		defer early.Wait()
		early.Go(w.recallOutlines)
	}
	g, err := w.loadGraph(ctx)
	if err != nil {
		return nil, err
	}
	s := newSnapshot(ctx, w, g)
	if w.options.Reference {
		err = s.adoptFullDependencies()
	}
	return s, err
}

// Unwritable returns why a file cannot be replaced, or "".
func Unwritable(path string) string {
	switch info, err := os.Lstat(path); {
	case err != nil:
		return "cannot be read"
	case info.Mode()&os.ModeSymlink != 0:
		return "is a symbolic link; fix the file that it points to"
	case info.Mode().Perm()&0o200 == 0:
		return "is read-only; make it writable"
	}
	return ""
}
