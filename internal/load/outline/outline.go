// Package outline cuts what importers can see of a package into groups of declarations, which can be
// checked as they are needed.
package outline

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"maps"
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

	// Broken says that a file could not be read or parsed. The cache keeps no such outline.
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

// A part is a declaration that can be checked apart from its neighbours.
type part struct {
	ast.Node

	file    int
	keyword string
}

// An outliner makes the outline of a package from the skeletons of its files.
type outliner struct {
	Outline

	files []*ast.File
	texts [][]byte
	// qualifiers maps the names of each file's imports to them. "" stands for a name that is not known.
	qualifiers []map[string][]*ast.ImportSpec
	// declaring maps each name to its declaration. Constants of one block share theirs.
	declaring map[string]*[]part
	reached   []*[]part
	groups    map[*[]part]int
	imports   map[*ast.ImportSpec]int
}

// New keeps the declarations that exported names lead to. Most of a package's
// imports serve none of those, and so are never read. Unexported methods go
// too where no importer's types depend on them, unless allMethods is set.
func New(files []*ast.File, texts [][]byte, allMethods bool, packageName func(importPath string) string) *Outline {
	o := &outliner{
		Outline: Outline{Exported: map[string]int{}, Interfaces: map[string][]string{}},
		files:   files, texts: texts, declaring: map[string]*[]part{}, groups: map[*[]part]int{},
		imports: map[*ast.ImportSpec]int{},
	}
	var selected map[string]bool
	if !allMethods {
		selected = selectedNames(files)
	}
	for i, f := range files {
		o.qualifiers = append(o.qualifiers, qualifiers(f, packageName))
		for _, decl := range f.Decls {
			if fn, ok := decl.(*ast.FuncDecl); !ok || fn.Recv == nil || allMethods ||
				fn.Name.IsExported() || selected[fn.Name.Name] {
				o.declare(i, decl)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.declaring)) {
		parts := o.declaring[name]
		// An alias with methods gives them to a type of another name.
		if len(*parts) > 1 && slices.ContainsFunc(*parts, isAlias) {
			o.First = append(o.First, o.reach(parts))
		}
		if token.IsExported(name) {
			o.Exported[name] = o.reach(parts)
			for _, method := range interfaceMethods(*parts) {
				o.Interfaces[method] = append(o.Interfaces[method], name)
			}
		}
	}
	for len(o.Groups) < len(o.reached) {
		o.Groups = append(o.Groups, o.newGroup(*o.reached[len(o.Groups)]))
	}
	// A copy, so that the syntax can be collected.
	return new(o.Outline)
}

func (o *outliner) declare(file int, decl ast.Decl) {
	parts := []part{{Node: decl, file: file}}
	// Constants stay together for iota.
	if gen, ok := decl.(*ast.GenDecl); ok && gen.Tok != token.CONST {
		parts = nil
		for _, spec := range gen.Specs {
			// A variable's value matters only where it gives the type.
			if variable, ok := spec.(*ast.ValueSpec); ok && variable.Type != nil {
				variable.Values = nil
			}
			parts = append(parts, part{spec, file, gen.Tok.String() + " "})
		}
	}
	for _, p := range parts {
		own := &[]part{p}
		for _, name := range owners(p.Node) {
			switch known := o.declaring[name]; {
			case name == "_":
			case known == nil:
				o.declaring[name] = own
			default:
				*known = append(*known, p)
			}
		}
	}
}

// reach returns the index that a declaration's group has, or will have.
func (o *outliner) reach(parts *[]part) int {
	index, known := o.groups[parts]
	if !known {
		index = len(o.reached)
		o.groups[parts], o.reached = index, append(o.reached, parts)
	}
	return index
}

func (o *outliner) newGroup(parts []part) (g Group) {
	for _, p := range parts {
		if len(g.Pieces) == 0 || g.Pieces[len(g.Pieces)-1].File != p.file {
			g.Pieces = append(g.Pieces, Piece{File: p.file})
		}
		text := &g.Pieces[len(g.Pieces)-1].Text
		*text = append(o.appendSource(*text, p), '\n')

		imports := o.qualifiers[p.file]
		borrow := func(specs []*ast.ImportSpec, name string) {
			for _, spec := range specs {
				g.Borrows = append(g.Borrows, Borrowed{o.importIndex(p.file, spec), name})
			}
		}
		references(p.Node, func(name, member string) {
			switch declaration := o.declaring[name]; {
			case declaration != nil:
				g.Uses = append(g.Uses, o.reach(declaration))
			case member != "" && imports[name] != nil:
				borrow(imports[name], member)
			case token.IsExported(name) && imports["."] != nil:
				borrow(imports["."], name)
			case member != "":
				borrow(imports[""], member)
			}
		})
	}
	slices.Sort(g.Uses)
	slices.SortFunc(g.Borrows, func(a, b Borrowed) int {
		return cmp.Or(cmp.Compare(a.Import, b.Import), cmp.Compare(a.Name, b.Name))
	})
	g.Uses, g.Borrows = slices.Clone(slices.Compact(g.Uses)), slices.Clone(slices.Compact(g.Borrows))
	return g
}

// appendSource leaves out a function's body and the name of its receiver, each of which costs time to check.
func (o *outliner) appendSource(text []byte, p part) []byte {
	source := func(from, to token.Pos) []byte {
		start := o.files[p.file].FileStart
		return o.texts[p.file][from-start : to-start]
	}
	fn, ok := p.Node.(*ast.FuncDecl)
	if !ok {
		return append(append(text, p.keyword...), source(p.Pos(), p.End())...)
	}
	if fn.Recv.NumFields() == 1 {
		text = append(append(text, "func ("...), source(fn.Recv.List[0].Type.Pos(), fn.Type.End())...)
	} else {
		text = append(text, source(fn.Pos(), fn.Type.End())...)
	}
	if fn.Type.TypeParams != nil {
		// A generic function or method must have a body.
		text = append(text, "{}"...)
	}
	return text
}

func (o *outliner) importIndex(file int, spec *ast.ImportSpec) int {
	index, known := o.imports[spec]
	if !known {
		imported := Import{File: file, Path: ImportPath(spec)}
		if spec.Name != nil {
			imported.Name = spec.Name.Name
		}
		index = len(o.Imports)
		o.imports[spec], o.Imports = index, append(o.Imports, imported)
	}
	return index
}

// ImportPath returns the path that an import names.
func ImportPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value)
	return path
}

// qualifiers maps the names that a file's imports go by to the imports.
func qualifiers(f *ast.File, packageName func(importPath string) string) map[string][]*ast.ImportSpec {
	specs := map[string][]*ast.ImportSpec{}
	for _, spec := range f.Imports {
		name := packageName(ImportPath(spec))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		specs[name] = append(specs[name], spec)
	}
	return specs
}
