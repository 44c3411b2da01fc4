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
	s.ForgetSurroundings()
	now := takeInventory(s.Target)
	if now.moduleFiles != s.moduleFiles {
		return errors.New("go.mod or go.work changed while fixlife was running; run again")
	}
	for _, path := range s.paths {
		if now.texts[path] == nil {
			now.texts[path] = gofile.Read(path)
		}
	}
	maps.DeleteFunc(now.texts, func(path string, t *gofile.File) bool {
		return s.texts[path] != nil && bytes.Equal(s.texts[path].Bytes, t.Bytes)
	})
	if len(now.texts) == 0 {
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
	for _, path := range slices.Sorted(maps.Keys(now.texts)) {
		imports := now.texts[path].Header().Imports
		if dirs[filepath.Dir(path)] || slices.ContainsFunc(imports, func(imported string) bool { return importPaths[imported] }) {
			return fmt.Errorf("%s changed while fixlife was running; run again", path)
		}
	}
	return nil
}

func (b *build) importsOf(n *golist.Node) (imports []*golist.Node) {
	for _, path := range n.Imports {
		imports = append(imports, b.nodes[path])
	}
	return imports
}
