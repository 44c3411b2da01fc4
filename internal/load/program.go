package load

import (
	"bytes"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/source"
)

// FileSet implements source.Program.
func (s *Snapshot) FileSet() *token.FileSet { return s.fset }

// Whole implements source.Program.
func (s *Snapshot) Whole() bool { return true }

// FileAt implements source.Program.
func (s *Snapshot) FileAt(pos token.Pos) *source.File {
	file := s.fset.File(pos)
	if file == nil || s.owners[file.Name()] == nil {
		return nil
	}
	return s.file(file.Name())
}

// Search implements source.Program.
func (s *Snapshot) Search(query source.Search) source.Matches {
	var matches source.Matches
	var paths []string
	for _, path := range s.filesWith(query.Name) {
		if isTestFile(path) && !query.Tests || query.Home != nil && !s.canSee(path, query) {
			continue
		}
		if query.Keep != nil {
			if syntax, _ := s.text(path).parse(s.fset); syntax == nil || !query.Keep(syntax) {
				continue
			}
		}
		if s.owners[path] != nil {
			paths = append(paths, path)
		} else {
			matches.Outside = append(matches.Outside, path)
		}
	}
	matches.Files = s.Files(paths)
	return matches
}

// canSee reports whether a file can refer to the name that query.Home declares.
func (s *Snapshot) canSee(path string, query source.Search) bool {
	home := s.nodes[query.Home.Path()]
	if home == nil {
		home = s.nodes[strings.TrimSuffix(query.Home.Path(), "_test")]
	}
	switch {
	case home == nil:
		return false
	case filepath.Dir(path) == home.Dir:
		return true
	case !token.IsExported(query.Name):
		return false
	}
	dependents := s.transitiveImporters(home)
	return dependents[s.owners[path]] || s.importsAny(path, dependents)
}

// filesWith lists the files that hold name as a word.
func (s *Snapshot) filesWith(name string) []string {
	var paths []string
	for _, path := range s.paths {
		if containsWord(s.text(path).bytes, name) {
			paths = append(paths, path)
		}
	}
	return paths
}

func containsWord(text []byte, word string) bool {
	for from := 0; ; {
		i := bytes.Index(text[from:], []byte(word))
		if i < 0 {
			return false
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || !isWordByte(text[start-1])) && (end == len(text) || !isWordByte(text[end])) {
			return true
		}
		from = end
	}
}

// Import implements source.Program.
func (s *Snapshot) Import(from *source.Package, path string) *types.Package {
	u, importer := s.units[path], s.owners[from.Files[0].Path]
	if u == nil || len(u.Errors) > 0 || s.transitiveImporters(importer)[u.node] {
		return nil
	}
	i := slices.IndexFunc(s.modules, func(m module) bool { return m.path == importer.Module })
	alreadyUsed := slices.ContainsFunc(s.importers[path], func(n *node) bool { return n.Module == importer.Module })
	if u.Module != "" && u.Module != importer.Module && !alreadyUsed && (i < 0 || !slices.Contains(s.modules[i].direct, u.Module)) {
		return nil
	}
	if s.checkAll([]*unit{u}); u.unsound {
		return nil
	}
	return u.types
}

// Dependents lists the main modules' packages that depend on the one at importPath.
// withTests maps each to whether its tests hold one of the names.
func (s *Snapshot) Dependents(importPath string, names []string) (withTests map[string]bool) {
	withTests = map[string]bool{}
	dependents := s.transitiveImporters(s.nodes[importPath])
	for n := range maps.Keys(dependents) {
		if n.Main {
			withTests[n.Path] = false
		}
	}
	for _, name := range names {
		for _, path := range s.filesWith(name) {
			if owner := s.owners[path]; owner != nil && isTestFile(path) && (dependents[owner] || s.importsAny(path, dependents)) {
				withTests[owner.Path] = true
			}
		}
	}
	return withTests
}

// Types checks the package at importPath and returns its types.
func (s *Snapshot) Types(importPath string) *types.Package {
	u := s.units[importPath]
	s.checkAll([]*unit{u})
	return u.types
}
