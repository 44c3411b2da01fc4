package load

import (
	"bytes"
	"go/token"
	"maps"
	"slices"

	"github.com/fixlife/fixlife/internal/load/gofile"
)

// Overlaid returns a snapshot in which files of the build count as read with the given texts, and all others
// as they were on disk. It keeps the types of what is not affected. s must have no edits but its own overlay,
// and neither it nor a snapshot made from it may be used afterwards.
func (s *Snapshot) Overlaid(texts map[string][]byte) *Snapshot {
	changes := map[string][]byte{}
	for path := range s.overlay {
		changes[path] = s.texts[path].Bytes
	}
	maps.Copy(changes, texts)
	maps.DeleteFunc(changes, func(path string, text []byte) bool {
		return !s.Builds(path) || bytes.Equal(text, s.Text(path))
	})
	next := s
	if s.widenings = 0; len(changes) > 0 {
		next = s.With(changes)
		next.overlay = next.edited
	}
	next.forgetOtherVersions()
	return next
}

// forgetOtherVersions frees what the tables that snapshots share hold of texts that this one does not have.
func (s *Snapshot) forgetOtherVersions() {
	maps.DeleteFunc(s.scanned, func(key scan, _ bool) bool { return key.text != s.text(key.text.Path) })
	inUse := map[token.Pos]bool{}
	for _, u := range s.units {
		if u.Main && u.partial != nil {
			for _, start := range u.partial.parsed {
				inUse[start] = true
			}
		}
	}
	var unused []*token.File
	for file := range s.fset.Iterate {
		if start, path := token.Pos(file.Base()), file.Name(); s.Builds(path) && !inUse[start] &&
			s.text(path).Start() != start {
			unused = append(unused, file)
		}
	}
	for _, file := range unused {
		s.fset.RemoveFile(file)
	}
}

// Reread returns the files whose text on disk is no longer what was read. It reports false if
// the workspace must be loaded again, as the go command might now list it otherwise.
func (s *Snapshot) Reread() (texts map[string][]byte, sameGraph bool) {
	changed, sameModules := s.changedOnDisk()
	texts = map[string][]byte{}
	for path, t := range changed {
		if !s.Builds(path) || t.ReadErr != nil || !bytes.Equal(t.Header().Bytes, s.texts[path].Header().Bytes) {
			return nil, false
		}
		texts[path] = t.Bytes
	}
	return texts, sameModules
}

// Unlisted returns what the texts import that the go command has not been asked about.
func (s *Snapshot) Unlisted(texts map[string][]byte) (imports []string) {
	for path, text := range texts {
		if !s.Builds(path) || bytes.Equal(text, s.Text(path)) {
			continue
		}
		for _, imported := range (&gofile.File{Bytes: text}).Header().Imports {
			if s.nodes[imported] == nil && isListable(imported) && !slices.Contains(s.options.Imports, imported) {
				imports = append(imports, imported)
			}
		}
	}
	return imports
}
