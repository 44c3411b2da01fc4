package load

import (
	"path/filepath"
	"runtime"
	"sync"

	"github.com/fixlife/fixlife/internal/cache"
)

// An origin says how a Go file comes to be read.
type origin int

const (
	// inPattern is a file that "./..." covers. Only these are reported.
	inPattern origin = iota
	// inSkippedFolder is a file of the workspace in a folder such as testdata or _examples.
	inSkippedFolder
	// inOtherModule is a file of a module that uses the workspace.
	inOtherModule
)

// An inventory is what is on disk: every Go file that can refer to a target's code, in the build or not.
type inventory struct {
	texts map[string]*text
	// importPaths maps the folders of texts to the paths that would import them.
	importPaths map[string]string
	// otherSources lists the modules' C, assembly and like files, and nested the folders of other modules inside them.
	otherSources, nested []string
	// unreadable lists the folders that "./..." covers and cannot list.
	unreadable []folder
	// moduleFiles stands for go.work and the go.mod files.
	moduleFiles cache.Key
}

// takeInventory reads the Go files while the folders are still being listed.
func (t *Target) takeInventory() inventory {
	v := inventory{texts: map[string]*text{}, importPaths: map[string]string{}, moduleFiles: t.moduleFilesKey()}
	// The backlog lets the listing run ahead.
	const backlog = 1024
	found := make(chan *text, backlog)
	var readers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() {
			for file := range found {
				file.read().header()
			}
		})
	}
	defer readers.Wait()
	defer close(found)
	read := func(f folder, from origin) {
		for _, name := range f.files {
			switch path := filepath.Join(f.dir, name); {
			case isGoFile(name) && v.texts[path] == nil:
				v.texts[path], v.importPaths[f.dir] = &text{path: path, origin: from}, f.importPath()
				found <- v.texts[path]
			case isOtherSource(name) && from != inOtherModule:
				v.otherSources = append(v.otherSources, path)
			}
		}
	}

	nested := &census{}
	for _, m := range t.modules {
		folder{dir: m.dir, module: m}.walk(func(f folder) bool {
			switch {
			case f.module.dir != m.dir:
				return !t.hasModule(f.dir) && nested.count(f)
			case f.skipped:
				read(f, inSkippedFolder)
			case f.err != nil:
				v.unreadable = append(v.unreadable, f)
			default:
				read(f, inPattern)
			}
			return nested.count(f)
		})
	}
	for _, m := range nested.modules {
		v.nested = append(v.nested, m.dir)
	}
	for _, m := range t.neighbours(nested) {
		folder{dir: m.dir, module: m}.walk(func(f folder) bool {
			if f.module.dir == m.dir {
				read(f, inOtherModule)
			}
			return f.module.dir == m.dir
		})
	}
	return v
}

func (t *Target) moduleFilesKey() cache.Key {
	h := cache.NewHash()
	if t.workFile != "" {
		h.File(t.workFile)
	}
	for _, m := range t.modules {
		h.File(m.modFile)
	}
	return h.Sum()
}
