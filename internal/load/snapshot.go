package load

import (
	"cmp"
	"context"
	"go/token"
	"maps"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/fixlife/fixlife/internal/load/gofile"
	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/source"
)

// build is what all snapshots of a workspace share.
type build struct {
	*Workspace
	searchTables
	focus

	// ctx cuts checking short. A snapshot is of no use once it is done.
	ctx   context.Context
	fset  *token.FileSet
	slots chan struct{}
	graph *graph
	nodes map[string]*golist.Node
	// owners maps each Go file in the build to its package.
	owners    map[string]*golist.Node
	testPaths map[string][]string
	importers map[string][]*golist.Node
	// dependents memoises transitiveImporters.
	dependents map[*golist.Node]map[*golist.Node]bool
}

// A Snapshot is a workspace with some files edited in memory. It implements
// source.Program. It checks packages in parallel, but serves one goroutine.
type Snapshot struct {
	*build

	edited map[string]*gofile.File
	// overlay holds those of edited that count as read so: see Overlaid.
	overlay map[string]*gofile.File
	// editedWords indexes edited by word, once that is needed.
	editedWords wordIndex
	units       map[string]*unit
	// owned memoises Owns.
	owned map[token.Pos]bool
	// missed says that a file was asked for whose package has only its outline checked here.
	missed bool
}

func newSnapshot(ctx context.Context, w *Workspace, g *graph) *Snapshot {
	s := &Snapshot{
		build: &build{
			Workspace: w, graph: g, ctx: ctx, fset: token.NewFileSet(), slots: make(chan struct{}, runtime.GOMAXPROCS(0)),
			nodes: map[string]*golist.Node{}, owners: map[string]*golist.Node{}, testPaths: map[string][]string{},
			importers: map[string][]*golist.Node{}, dependents: map[*golist.Node]map[*golist.Node]bool{},
			focus: focus{wanted: map[*golist.Node]bool{}},
		},
		edited: map[string]*gofile.File{},
		units:  map[string]*unit{},
		owned:  map[token.Pos]bool{},
	}
	byDir := map[string]*golist.Node{}
	for _, n := range g.Nodes {
		s.nodes[n.Path], s.units[n.Path] = n, &unit{Node: n}
		for _, imported := range n.Imports {
			s.importers[imported] = append(s.importers[imported], n)
		}
		if !n.Main {
			continue
		}
		byDir[n.Dir] = n
		for _, path := range n.Paths() {
			s.owners[path] = n
			// An imported package may lie behind a symbolic link, which "./..." does not follow.
			w.include(path, layout.InSkippedFolder)
		}
	}
	// A dependency may import a main module in turn.
	for n := range reach(slices.Collect(maps.Values(byDir)), func(n *golist.Node) []*golist.Node {
		return s.importers[n.Path]
	}) {
		for _, path := range n.Paths() {
			w.include(path, layout.InOtherModule)
		}
	}
	slices.Sort(w.paths)
	for _, path := range w.paths {
		n := byDir[filepath.Dir(path)]
		if n != nil && layout.IsTestFile(path) && w.Origins[path] == layout.InPattern &&
			!slices.Contains(n.Ignored, filepath.Base(path)) {
			s.owners[path], s.testPaths[n.Path] = n, append(s.testPaths[n.Path], path)
		}
	}
	s.searchTables = s.newSearchTables()
	return s
}

// include reads a file that go list knows of, if the inventory lacks it.
func (w *Workspace) include(path string, from layout.Origin) {
	if w.texts[path] == nil {
		w.texts[path], w.Origins[path], w.paths = gofile.Read(path), from, append(w.paths, path)
	}
}

// With returns a snapshot in which files have the given texts.
func (s *Snapshot) With(texts map[string][]byte) *Snapshot {
	edited := maps.Clone(s.edited)
	var changed []*golist.Node
	for path, bytes := range texts {
		edited[path], changed = &gofile.File{Path: path, Bytes: bytes}, append(changed, s.owners[path])
		s.want(s.owners[path])
	}
	return s.renewed(changed, edited)
}

// renewed returns a snapshot with the given edits, in which some packages are yet to be checked.
func (s *Snapshot) renewed(packages []*golist.Node, edited map[string]*gofile.File) *Snapshot {
	next := &Snapshot{
		build: s.build, edited: edited, overlay: s.overlay, units: maps.Clone(s.units), owned: map[token.Pos]bool{},
	}
	importedByEdits := map[string][]*golist.Node{}
	for path, t := range edited {
		for _, imported := range t.Header().Imports {
			importedByEdits[imported] = append(importedByEdits[imported], s.owners[path])
		}
	}
	// Checking a package again gives its types new identities, which its importers must share.
	// Tests are checked into their package, so what they import counts too.
	stale := reach(packages, func(n *golist.Node) []*golist.Node {
		affected := slices.Concat(s.importers[n.Path], importedByEdits[n.Path])
		for _, i := range s.alsoImportedBy[n.Path] {
			if owner := s.owners[s.paths[i]]; owner != nil {
				affected = append(affected, owner)
			}
		}
		return affected
	})
	for n := range stale {
		next.units[n.Path] = &unit{Node: n, outline: s.units[n.Path].outline}
	}
	return next
}

// transitiveImporters returns n and every package that depends on it.
func (b *build) transitiveImporters(n *golist.Node) map[*golist.Node]bool {
	if b.dependents[n] == nil {
		b.dependents[n] = b.walkImporters(n)
	}
	return b.dependents[n]
}

func (b *build) walkImporters(n *golist.Node) map[*golist.Node]bool {
	return reach([]*golist.Node{n}, func(n *golist.Node) []*golist.Node { return b.importers[n.Path] })
}

// reach returns the starting nodes and all that follow from them.
func reach[Node comparable](queue []Node, next func(Node) []Node) map[Node]bool {
	seen := map[Node]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !seen[n] {
			seen[n], queue = true, append(queue, next(n)...)
		}
	}
	return seen
}

// dependsOn reports whether n is target or imports it, directly or not. It is safe for concurrent use.
func (b *build) dependsOn(n, target *golist.Node) bool { return b.walkImporters(target)[n] }

func (s *Snapshot) text(path string) *gofile.File {
	if t := s.edited[path]; t != nil {
		return t
	}
	return s.texts[path]
}

// Text returns the present bytes of a file of the workspace.
func (s *Snapshot) Text(path string) []byte { return s.text(path).Bytes }

// Abridged reports whether a file was parsed without the elements of its data tables, and so cannot be edited.
func (s *Snapshot) Abridged(path string) bool { return s.text(path).Abridged() }

// Edited lists the files that With has changed.
func (s *Snapshot) Edited() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.edited)), func(path string) bool {
		return s.edited[path] == s.overlay[path]
	})
}

// Original returns a file's bytes as they were read.
func (s *Snapshot) Original(path string) []byte { return cmp.Or(s.overlay[path], s.texts[path]).Bytes }

// Builds reports whether a file is part of the build.
func (s *Snapshot) Builds(path string) bool { return s.owners[path] != nil }

// Selected lists the files that the user asked about: those in the build, and
// those that build constraints leave out.
func (s *Snapshot) Selected() (built, leftOut []string) {
	for _, path := range s.paths {
		switch {
		case !s.Selects(path) || s.Origins[path] != layout.InPattern:
		case s.owners[path] != nil:
			built = append(built, path)
		default:
			leftOut = append(leftOut, path)
		}
	}
	return built, leftOut
}

// PackageOf returns the import path of the package that a file of the build belongs to.
func (s *Snapshot) PackageOf(path string) string { return s.owners[path].Path }

// Files checks the packages of the given files of the build, and returns those files that parse.
// See Focus for when it leaves out more.
func (s *Snapshot) Files(paths []string) []*source.File {
	packages := make([]*golist.Node, len(paths))
	for i, path := range paths {
		packages[i] = s.owners[path]
	}
	s.askInFull(packages...)
	var files []*source.File
	for _, path := range paths {
		if f := s.file(path); f != nil {
			files = append(files, f)
		}
	}
	return files
}

// file returns a file of the build, or nil if it does not parse or is missed.
func (s *Snapshot) file(path string) *source.File {
	u := s.units[s.owners[path].Path]
	if s.askInFull(u.Node); u.pkg == nil {
		return nil
	}
	files := u.pkg.Files
	if layout.IsTestFile(path) {
		files = s.checkTests(u).files
	}
	if i := slices.IndexFunc(files, func(f *source.File) bool { return f.Path == path }); i >= 0 {
		return files[i]
	}
	return nil
}

// Errors checks a main module's package, with its tests if asked, and returns what is wrong with it.
func (s *Snapshot) Errors(importPath string, tests bool) []source.Error {
	full := s.InFull(importPath)
	u := full.units[importPath]
	switch {
	case u.pkg == nil:
		return []source.Error{{Message: "the check was cut short"}}
	case tests:
		return slices.Concat(u.pkg.Errors, full.checkTests(u).errors)
	}
	return u.pkg.Errors
}
