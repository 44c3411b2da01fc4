package load

import (
	"cmp"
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
	for _, path := range s.mayReferTo(query) {
		if isTestFile(path) && !query.Tests {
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

// mayReferTo lists the files that hold the query's name and can see its declaration.
func (s *Snapshot) mayReferTo(query source.Search) []string {
	if query.Home == nil {
		return s.filesWith(query.Name)
	}
	home := s.nodeOf(query.Home)
	switch {
	case home == nil:
		return nil
	case !token.IsExported(query.Name):
		return s.holding(query.Name, s.inDir[home.Dir])
	}
	dependents := s.transitiveImporters(home)
	return slices.DeleteFunc(s.filesWith(query.Name), func(path string) bool {
		return filepath.Dir(path) != home.Dir && !dependents[s.owners[path]] && !s.importsAny(path, dependents)
	})
}

// nodeOf returns the node of a package, or of the one that an external test package tests.
func (b *build) nodeOf(pkg *types.Package) *node {
	return cmp.Or(b.nodes[pkg.Path()], b.nodes[strings.TrimSuffix(pkg.Path(), "_test")])
}

// Import implements source.Program.
func (s *Snapshot) Import(from *source.Package, path string) *types.Package {
	u, importer := s.units[path], s.nodeOf(from.Types)
	if u == nil || len(u.Errors) > 0 || s.transitiveImporters(importer)[u.node] {
		return nil
	}
	direct := func(m module) bool { return m.path == importer.Module && m.requires[u.Module] == requiredDirectly }
	sameModule := func(n *node) bool { return n.Module == importer.Module }
	if u.Module != "" && !sameModule(u.node) && !slices.ContainsFunc(s.modules, direct) && !slices.ContainsFunc(s.importers[path], sameModule) {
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
