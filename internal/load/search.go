package load

import (
	"cmp"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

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
	viewers map[*node]fileSet

	// scanBudget is how many more bytes are scanned before words is built.
	scanBudget int
	scanned    map[scan]bool
	words      wordIndex
}

func (b *build) newSearchTables() searchTables {
	t := searchTables{inDir: map[string]fileSet{}, alsoImportedBy: map[string]fileSet{}, viewers: map[*node]fileSet{}, scanned: map[scan]bool{}}
	for i, path := range b.paths {
		file, dir := int32(i), filepath.Dir(path)
		t.allFiles, t.inDir[dir] = append(t.allFiles, file), append(t.inDir[dir], file)
		t.scanBudget += scansBeforeIndex * len(b.texts[path].bytes)
		if isTestFile(path) || b.owners[path] == nil {
			for _, imported := range b.texts[path].header().imports {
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

// viewersOf returns the files of a package's folder, and those that depend on the package.
func (b *build) viewersOf(home *node) fileSet {
	if b.viewers[home] == nil {
		files := slices.Clone(b.inDir[home.Dir])
		for dependent := range b.transitiveImporters(home) {
			for _, i := range b.inDir[dependent.Dir] {
				if b.owners[b.paths[i]] == dependent {
					files = append(files, i)
				}
			}
			files = append(files, b.alsoImportedBy[dependent.Path]...)
		}
		slices.Sort(files)
		b.viewers[home] = slices.Compact(files)
	}
	return b.viewers[home]
}

// nodeOf returns the node of a package, or of the one that an external test package tests.
func (b *build) nodeOf(pkg *types.Package) *node {
	return cmp.Or(b.nodes[pkg.Path()], b.nodes[strings.TrimSuffix(pkg.Path(), "_test")])
}
