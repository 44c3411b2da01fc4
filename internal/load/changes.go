package load

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
)

// CheckUnchanged reads the disk again. It fails if what an edit of the files was checked against has changed since:
// a go.mod, or code that their packages use or are used by.
func (s *Snapshot) CheckUnchanged(edited []string) error {
	s.around.below = nil
	now := s.takeInventory()
	if now.moduleFiles != s.moduleFiles {
		return errors.New("go.mod or go.work changed while fixlife was running; run again")
	}
	for _, path := range s.paths {
		if now.texts[path] == nil {
			now.texts[path] = readText(path)
		}
	}
	maps.DeleteFunc(now.texts, func(path string, t *text) bool {
		return s.texts[path] != nil && bytes.Equal(s.texts[path].bytes, t.bytes)
	})
	if len(now.texts) == 0 {
		return nil
	}

	var packages []*node
	for _, path := range edited {
		packages = append(packages, s.owners[path])
	}
	importPaths, dirs := s.dependentsInAnyBuild(packages...)
	for n := range reach(packages, s.importsOf) {
		dirs[n.Dir] = true
	}
	for _, path := range slices.Sorted(maps.Keys(now.texts)) {
		imports := now.texts[path].header().imports
		if dirs[filepath.Dir(path)] || slices.ContainsFunc(imports, func(imported string) bool { return importPaths[imported] }) {
			return fmt.Errorf("%s changed while fixlife was running; run again", path)
		}
	}
	return nil
}

func (b *build) importsOf(n *node) (imports []*node) {
	for _, path := range n.Imports {
		imports = append(imports, b.nodes[path])
	}
	return imports
}
