package load

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/fixlife/fixlife/internal/load/gofile"
	"github.com/fixlife/fixlife/internal/load/golist"
)

// CheckUnchanged reads the disk again. It fails if what an edit of the files was checked against has changed since:
// a go.mod, or code that their packages use or are used by.
func (s *Snapshot) CheckUnchanged(edited []string) error {
	changed, sameModules := s.changedOnDisk()
	if !sameModules {
		return errors.New("go.mod or go.work changed while fixlife was running; run again")
	}
	if len(changed) == 0 {
		return nil
	}

	var packages []*golist.Node
	for _, path := range edited {
		packages = append(packages, s.owners[path])
	}
	importPaths, dirs := s.dependentsInAnyBuild(packages...)
	for n := range reach(packages, s.importsOf) {
		dirs[n.Dir] = true
	}
	for _, path := range slices.Sorted(maps.Keys(changed)) {
		imports := changed[path].Header().Imports
		if dirs[filepath.Dir(path)] ||
			slices.ContainsFunc(imports, func(imported string) bool { return importPaths[imported] }) {
			return fmt.Errorf("%s changed while fixlife was running; run again", path)
		}
	}
	return nil
}

// changedOnDisk returns the files that are new, gone or no longer as they were read.
func (w *Workspace) changedOnDisk() (changed map[string]*gofile.File, sameModules bool) {
	w.ForgetSurroundings()
	now := takeInventory(w.Target)
	for _, path := range w.paths {
		if now.texts[path] == nil {
			now.texts[path] = gofile.Read(path)
		}
	}
	maps.DeleteFunc(now.texts, func(path string, t *gofile.File) bool {
		return w.texts[path] != nil && bytes.Equal(w.texts[path].Bytes, t.Bytes)
	})
	return now.texts, now.moduleFiles == w.moduleFiles
}

func (b *build) importsOf(n *golist.Node) (imports []*golist.Node) {
	for _, path := range n.Imports {
		imports = append(imports, b.nodes[path])
	}
	return imports
}
