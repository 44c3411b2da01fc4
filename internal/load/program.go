package load

import (
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/source"
)

// FileSet implements source.Program.
func (s *Snapshot) FileSet() *token.FileSet { return s.fset }

// Whole implements source.Program.
func (s *Snapshot) Whole() bool { return true }

// FileName implements source.Program.
func (s *Snapshot) FileName(path string) string {
	rel, err := filepath.Rel(s.options.Dir, path)
	if _, inWorkspace := s.texts[path]; err != nil || !inWorkspace {
		return path
	}
	return filepath.ToSlash(rel)
}

// FileAt implements source.Program.
func (s *Snapshot) FileAt(pos token.Pos) *source.File {
	if !s.Owns(pos) {
		return nil
	}
	return s.file(s.fset.File(pos).Name())
}

// Owns implements source.Program.
func (s *Snapshot) Owns(pos token.Pos) bool {
	owns, known := s.owned[pos]
	if !known {
		file := s.fset.File(pos)
		owns = file != nil && s.owners[file.Name()] != nil
		s.owned[pos] = owns
	}
	return owns
}

// Import implements source.Program.
func (s *Snapshot) Import(from *source.Package, path string) *types.Package {
	u, importer := s.units[path], s.nodeOf(from.Types)
	if u == nil || len(u.Errors) > 0 || s.transitiveImporters(importer)[u.Node] {
		return nil
	}
	direct := func(m layout.Module) bool {
		return m.Path == importer.Module && m.Requires[u.Module] == layout.RequiredDirectly
	}
	sameModule := func(n *golist.Node) bool { return n.Module == importer.Module }
	if u.Module != "" && !sameModule(u.Node) && !slices.ContainsFunc(s.Modules, direct) &&
		!slices.ContainsFunc(s.importers[path], sameModule) {
		return nil
	}
	if s.supply(needs{u: {everything}}); u.unsound {
		return nil
	}
	return u.types
}

// Member implements source.Program.
func (s *Snapshot) Member(pkg *types.Package, name string) types.Object {
	if u := s.units[pkg.Path()]; u != nil {
		s.supply(needs{u: {name}})
	}
	return pkg.Scope().Lookup(name)
}

// Dependents lists the main modules' packages that depend on the one at importPath.
// withTests maps each to whether its tests hold one of the names.
func (s *Snapshot) Dependents(importPath string, names []string) (withTests map[string]bool) {
	withTests = map[string]bool{}
	for n := range s.transitiveImporters(s.nodes[importPath]) {
		if n.Main {
			withTests[n.Path] = false
		}
	}
	for _, name := range names {
		for _, path := range s.filesWith(name, s.viewersOf(s.nodes[importPath]), true) {
			if owner := s.owners[path]; owner != nil && layout.IsTestFile(path) {
				withTests[owner.Path] = true
			}
		}
	}
	return withTests
}

// Types returns the package at importPath, with all that it exports.
func (s *Snapshot) Types(importPath string) *types.Package {
	u := s.units[importPath]
	s.supply(needs{u: {everything}})
	return u.types
}
