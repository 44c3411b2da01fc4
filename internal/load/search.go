package load

import (
	"bytes"
	"cmp"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/source"
)

// searchTables let a search cost no more than the files that can answer it.
type searchTables struct {
	allFiles fileSet
	inDir    map[string]fileSet
	// alsoImportedBy lists for each import path the files whose imports the
	// graph lacks: tests, and those that are not in the build.
	alsoImportedBy map[string]fileSet
	// viewers memoises viewersOf.
	viewers map[*golist.Node]fileSet

	// scanBudget is how many more bytes are scanned before words is built.
	scanBudget int
	scanned    map[scan]bool
	words      wordIndex
}

func (b *build) newSearchTables() searchTables {
	t := searchTables{
		inDir: map[string]fileSet{}, alsoImportedBy: map[string]fileSet{},
		viewers: map[*golist.Node]fileSet{}, scanned: map[scan]bool{},
	}
	for i, path := range b.paths {
		file, dir := int32(i), filepath.Dir(path)
		t.allFiles, t.inDir[dir] = append(t.allFiles, file), append(t.inDir[dir], file)
		t.scanBudget += scansBeforeIndex * len(b.texts[path].Bytes)
		if layout.IsTestFile(path) || b.owners[path] == nil {
			for _, imported := range b.texts[path].Header().Imports {
				t.alsoImportedBy[imported] = append(t.alsoImportedBy[imported], file)
			}
		}
	}
	return t
}

// Search implements source.Program.
func (s *Snapshot) Search(query source.Search) source.Matches {
	var matches source.Matches
	var paths []string
	for _, path := range s.filesWith(query.Name, s.scopeOf(query), query.Tests) {
		if query.Keyword != "" && !bytes.Contains(s.text(path).Bytes, []byte(query.Keyword)) {
			continue
		}
		keep := query.Keep
		if s.owners[path] == nil && query.KeepOutside != nil {
			keep = query.KeepOutside
		}
		if keep != nil {
			if syntax, _ := s.text(path).Parse(s.fset); syntax != nil && !keep(syntax) {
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

// scopeOf returns the files that can see the declaration of the query's name.
func (b *build) scopeOf(query source.Search) fileSet {
	if query.Home == nil {
		return b.allFiles
	}
	switch home := b.nodeOf(query.Home); {
	case home == nil:
		return nil
	case !token.IsExported(query.Name):
		return b.inDir[home.Dir]
	default:
		return b.viewersOf(home)
	}
}

// viewersOf returns the files that can refer to a package's members, or to their fields and methods.
func (b *build) viewersOf(home *golist.Node) fileSet {
	if b.viewers[home] == nil {
		var files fileSet
		_, dirs := b.dependentsInAnyBuild(home)
		for dir := range dirs {
			for _, i := range b.inDir[dir] {
				if owner := b.owners[b.paths[i]]; owner == nil || layout.IsTestFile(b.paths[i]) ||
					b.transitiveImporters(home)[owner] {
					files = append(files, i)
				}
			}
		}
		slices.Sort(files)
		b.viewers[home] = files
	}
	return b.viewers[home]
}

// dependentsInAnyBuild returns the import paths that lead to the packages, and the folders that hold one or an importer
// of one. Unlike the graph, it counts tests, other modules and files that build constraints leave out.
func (b *build) dependentsInAnyBuild(packages ...*golist.Node) (importPaths, dirs map[string]bool) {
	var starts []string
	for _, n := range packages {
		starts = append(starts, n.Path)
	}
	dirs = map[string]bool{}
	importPaths = reach(starts, func(importPath string) (importers []string) {
		if n := b.nodes[importPath]; n != nil {
			dirs[n.Dir] = true
		}
		for _, n := range b.importers[importPath] {
			importers = append(importers, n.Path)
		}
		for _, i := range b.alsoImportedBy[importPath] {
			dir := filepath.Dir(b.paths[i])
			if dirs[dir] = true; !layout.IsTestFile(b.paths[i]) {
				importers = append(importers, b.ImportPaths[dir])
			}
		}
		return importers
	})
	return importPaths, dirs
}

// nodeOf returns the node of a package, or of the one that an external test package tests.
func (b *build) nodeOf(pkg *types.Package) *golist.Node {
	return cmp.Or(b.nodes[pkg.Path()], b.nodes[strings.TrimSuffix(pkg.Path(), "_test")])
}
