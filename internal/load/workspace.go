// Package load reads a workspace's files, and type-checks its packages from source on demand. It never compiles anything.
package load

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	gomodule "golang.org/x/mod/module"

	"github.com/fixlife/fixlife/internal/cache"
	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/load/shortcut"
)

// Options says how to load a target.
type Options struct {
	// Dir is the folder at which the paths in messages start.
	Dir  string
	Tags []string
	// Imports names packages to list although no file on disk may import them.
	Imports []string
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
	*layout.Target
	inventory

	options Options
	env     golist.Env
	// paths lists the keys of texts, in order.
	paths    []string
	outlines outlines
}

// Open reads the Go files of a target's modules, and of the modules that use them.
func Open(ctx context.Context, t *layout.Target, options Options) (*Workspace, error) {
	if _, err := shortcut.Taken(); err != nil {
		return nil, err
	}
	w := &Workspace{Target: t, options: options}
	var (
		group sync.WaitGroup
		err   error
	)
	group.Go(func() { w.env, err = golist.ReadEnv(ctx, t) })
	w.inventory = takeInventory(t)
	if group.Wait(); err != nil {
		return nil, err
	}
	switch used, err := t.UseModFile(w.env.Flag("modfile")); {
	case err != nil:
		return nil, err
	case used:
		w.inventory = takeInventory(t)
	}
	w.paths = slices.Sorted(maps.Keys(w.texts))
	return w, nil
}

// Unreadable lists the folders that the user asked about, and that cannot be read.
func (w *Workspace) Unreadable() (dirs []string) {
	for _, dir := range w.Unlistable {
		if w.SelectsPackage(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// CheckImportPath says why the go command refuses the folder of a file, or returns nil.
func (w *Workspace) CheckImportPath(path string) error {
	return gomodule.CheckImportPath(w.ImportPaths[filepath.Dir(path)])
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
