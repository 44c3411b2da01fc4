// Package outline cuts what importers can see of a package into groups of declarations, which can be
// checked as they are needed.
package outline

import (
	"fmt"
	"go/ast"
	"slices"
	"strconv"
)

// An Outline is what a package's importers can see of it, cut into groups that
// can be checked as they are needed.
type Outline struct {
	Groups []Group
	// Exported maps each exported name to its group.
	Exported map[string]int
	// First holds the groups that must be checked with the first of the others.
	First []int
	// Imports are those that the groups use.
	Imports []Import
	// Interfaces maps a method's name to the exported interfaces that declare it,
	// and "" to the exported types whose methods may be declared elsewhere.
	Interfaces map[string][]string

	// Broken says that a file could not be read or cut into declarations. The cache keeps no such outline.
	Broken bool
}

// A Group is one declaration, or a type with its methods.
type Group struct {
	Pieces []Piece
	// Uses lists the groups that it refers to, and Borrows the names of other packages.
	Uses    []int
	Borrows []Borrowed
}

// A Piece is the source of a group's declarations in one file.
type Piece struct {
	File int
	Text []byte
}

// Borrowed is a name from the package at an index in Outline.Imports.
type Borrowed struct {
	Import int
	Name   string
}

// An Import is one of a file.
type Import struct {
	File int
	// Name is "" unless the import has one.
	Name, Path string
}

// Source returns, for each of the files of the named package,
// Go source that holds its pieces of the groups, or nothing if it has none.
func (o *Outline) Source(name string, files int, groups []int) [][]byte {
	slices.Sort(groups)
	used := make([]bool, len(o.Imports))
	pieces := make([][][]byte, files)
	for _, g := range groups {
		for _, b := range o.Groups[g].Borrows {
			used[b.Import] = true
		}
		for _, p := range o.Groups[g].Pieces {
			if pieces[p.File] == nil {
				pieces[p.File] = [][]byte{[]byte("package " + name + "\n")}
			}
			pieces[p.File] = append(pieces[p.File], p.Text)
		}
	}
	for i, imported := range o.Imports {
		if used[i] {
			header := &pieces[imported.File][0]
			*header = fmt.Appendf(*header, "import %s %q\n", imported.Name, imported.Path)
		}
	}
	texts := make([][]byte, files)
	for i := range pieces {
		texts[i] = slices.Concat(pieces[i]...)
	}
	return texts
}

// ImportPath returns the path that an import names.
func ImportPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value)
	return path
}
