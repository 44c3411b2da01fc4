package load

import (
	"runtime"
	"sync"

	"github.com/fixlife/fixlife/internal/cache"
	"github.com/fixlife/fixlife/internal/load/gofile"
	"github.com/fixlife/fixlife/internal/load/layout"
)

// An inventory is a survey, with the files that it found.
type inventory struct {
	layout.Survey

	texts map[string]*gofile.File
	// moduleFiles stands for go.work and the go.mod files.
	moduleFiles cache.Key
}

// takeInventory reads the Go files while the folders are still being listed.
func takeInventory(t *layout.Target) inventory {
	v := inventory{texts: map[string]*gofile.File{}, moduleFiles: moduleFilesKey(t)}
	// The backlog lets the listing run ahead.
	const backlog = 1024
	found := make(chan *gofile.File, backlog)
	var readers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() {
			for file := range found {
				file.Read().Header()
			}
		})
	}
	defer readers.Wait()
	defer close(found)
	v.Survey = t.Survey(func(path string) {
		v.texts[path] = &gofile.File{Path: path}
		found <- v.texts[path]
	})
	return v
}

func moduleFilesKey(t *layout.Target) cache.Key {
	h := cache.NewHash()
	if t.WorkFile != "" {
		h.File(t.WorkFile)
	}
	for _, m := range t.Modules {
		h.File(m.ModFile)
	}
	return h.Sum()
}
