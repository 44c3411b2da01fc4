// Package outline cuts what importers can see of a package into groups of declarations, which can be
// checked as they are needed.
package outline

import (
	"fmt"
	"go/ast"
	"slices"
	"strconv"
	"strings"
)

// An Outline is what a package's importers can see of it, cut into groups that can be checked as they are
// needed. A run holds a thousand of them, so each is one text and a few tables without pointers.
type Outline struct {
	// First holds the groups that must be checked with the first of the others.
	First []Group
	// Broken says that a file could not be read or cut into declarations. The cache keeps no such outline.
	Broken bool

	text string
	// groups has for each Group its parts of pieces, uses and borrows.
	groups  []group
	pieces  []piece
	uses    []Group
	borrows []borrowed
	imports []imported
	// exported is in the order of its names.
	exported []export
	methods  []method
}

// A Group numbers one declaration, or a type with its methods.
type Group int32

// A span is a part of the text or of a table.
type span struct{ From, To int32 }

func rowsAt[T any](table []T, s span) []T { return table[s.From:s.To] }

func (o *Outline) textAt(s span) string { return o.text[s.From:s.To] }

type group struct{ Pieces, Uses, Borrows span }

// A piece is the source of a group's declarations in one file.
type piece struct {
	File int32
	Text span
}

// borrowed is a name from the package at an index in imports.
type borrowed struct {
	Import int32
	Name   span
}

// imported is an import of a file. Name is empty unless the import has one.
type imported struct {
	File       int32
	Name, Path span
}

type export struct {
	Name  span
	Group Group
}

// A method is one that an exported interface declares. An empty Name stands for any that are declared elsewhere.
type method struct{ Interface, Name span }

// Len returns the number of groups.
func (o *Outline) Len() int { return len(o.groups) }

// Uses lists the groups that g refers to.
func (o *Outline) Uses(g Group) []Group { return rowsAt(o.uses, o.groups[g].Uses) }

// Borrowed maps import paths to the names that the groups need from there.
func (o *Outline) Borrowed(groups []Group) map[string][]string {
	names := map[string][]string{}
	for _, g := range groups {
		for _, b := range rowsAt(o.borrows, o.groups[g].Borrows) {
			path := o.textAt(o.imports[b.Import].Path)
			names[path] = append(names[path], o.textAt(b.Name))
		}
	}
	return names
}

// Imports lists the import paths that any group needs, once for each file.
func (o *Outline) Imports() (paths []string) {
	for _, each := range o.imports {
		paths = append(paths, o.textAt(each.Path))
	}
	return paths
}

// Exported returns the group of an exported name.
func (o *Outline) Exported(name string) (Group, bool) {
	i, found := slices.BinarySearchFunc(o.exported, name, func(e export, name string) int {
		return strings.Compare(o.textAt(e.Name), name)
	})
	if !found {
		return 0, false
	}
	return o.exported[i].Group, true
}

// AllExported lists the groups of all exported names.
func (o *Outline) AllExported() (groups []Group) {
	for _, e := range o.exported {
		groups = append(groups, e.Group)
	}
	return groups
}

// Interfaces names the exported types that may be interfaces with a method of some name.
func (o *Outline) Interfaces(methodName string) (names []string) {
	for _, m := range o.methods {
		if name := o.textAt(m.Name); name == methodName || name == "" {
			names = append(names, o.textAt(m.Interface))
		}
	}
	return names
}

// Source returns, for each of the files of the named package,
// Go source that holds its pieces of the groups, or nothing if it has none.
func (o *Outline) Source(name string, files int, groups []Group) [][]byte {
	slices.Sort(groups)
	used, sizes := make([]bool, len(o.imports)), make([]int32, files)
	for _, g := range groups {
		for _, b := range rowsAt(o.borrows, o.groups[g].Borrows) {
			used[b.Import] = true
		}
		for _, p := range rowsAt(o.pieces, o.groups[g].Pieces) {
			sizes[p.File] += p.Text.To - p.Text.From
		}
	}
	texts := make([][]byte, files)
	for i, size := range sizes {
		if size > 0 {
			texts[i] = fmt.Appendf(nil, "package %s\n", name)
		}
	}
	for i, each := range o.imports {
		if used[i] {
			texts[each.File] = fmt.Appendf(texts[each.File], "import %s %q\n", o.textAt(each.Name), o.textAt(each.Path))
		}
	}
	for i, size := range sizes {
		texts[i] = slices.Grow(texts[i], int(size))
	}
	for _, g := range groups {
		for _, p := range rowsAt(o.pieces, o.groups[g].Pieces) {
			texts[p.File] = append(texts[p.File], o.textAt(p.Text)...)
		}
	}
	return texts
}

// ImportPath returns the path that an import names.
func ImportPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value)
	return path
}
