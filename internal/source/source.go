// Package source describes type-checked Go code as rules and edits see it,
// whichever loader produced it.
package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"strings"
)

// A File is a parsed file of a main module.
type File struct {
	Path      string // absolute
	Text      []byte
	Syntax    *ast.File
	Pkg       *Package
	Test      bool
	Generated bool
}

// Slice returns the text of n, which must belong to f.
func (f *File) Slice(n ast.Node) string {
	return string(f.Text[f.Offset(n.Pos()):f.Offset(n.End())])
}

// Offset returns the index in f.Text of pos.
func (f *File) Offset(pos token.Pos) int {
	return int(pos - f.Syntax.FileStart)
}

// GoAtLeast reports whether the file's language version is at least v, such as "go1.22".
// It says nothing of the standard library: ask library.CanUse.
func (f *File) GoAtLeast(v string) bool {
	own := f.Pkg.Info.FileVersions[f.Syntax]
	return own == "" || version.Compare(version.Lang(own), v) >= 0
}

// A Package is a package of a main module, checked with its function bodies.
type Package struct {
	Types  *types.Package
	Info   *types.Info
	Files  []*File
	Errors []Error
}

// Importable reports whether another module can import the package.
func (p *Package) Importable() bool {
	return p.Types.Name() != "main" && !IsInternal(p.Types.Path())
}

// IsInternal reports whether a package is in or below a folder named internal.
func IsInternal(importPath string) bool {
	return strings.Contains("/"+importPath+"/", "/internal/")
}

// Imports lists what the package's files import. The list in Types grows when its tests are checked.
func (p *Package) Imports() (imports []*types.Package) {
	for _, f := range p.Files {
		for _, spec := range f.Syntax.Imports {
			if name := p.Info.PkgNameOf(spec); name != nil {
				imports = append(imports, name.Imported())
			}
		}
	}
	return imports
}

// An Error is a reason why a package could not be fully analysed.
type Error struct {
	Position token.Position // zero when the error has no place in a file
	Message  string
}

// A Search asks for the files that may refer to a name.
type Search struct {
	Name string
	// Keyword, if set, is also in the text of every file that Keep wants, which spares parsing the others.
	Keyword string
	// Home, if set, declares the name: only it and its importers are searched.
	Home *types.Package
	// Tests includes _test.go files.
	Tests bool
	// Keep, if set, rules files out by their syntax, which spares checking them.
	Keep func(*ast.File) bool
	// KeepOutside, if set, does so for the files that are not in the build.
	KeepOutside func(*ast.File) bool
}

// Matches answers a Search.
type Matches struct {
	Files []*File
	// Outside lists files that hold the name but are not part of this build.
	Outside []string
}

// A Program gives access to the main modules, loading packages as they are asked for.
// The scope of an imported package may hold only the names that its importers use.
type Program interface {
	FileSet() *token.FileSet
	// FileAt returns nil for a position in a dependency, and for one in a package that is left
	// to the next run of the rules.
	FileAt(token.Pos) *File
	// FileName spells an absolute path for a message, so that the user can open it as it stands.
	FileName(path string) string
	// Owns reports whether FileAt has a file for the position, and loads nothing.
	Owns(token.Pos) bool
	Search(Search) Matches
	// InAnyBuild returns the syntax of the package's files that hold a word, with its tests and the
	// files that this build leaves out. It checks nothing, and the positions may be of another file set.
	InAnyBuild(pkg *Package, word string) []*ast.File
	// Import returns the package at path, with all that it exports, if from
	// could import it with no change to go.mod, and otherwise nil.
	Import(from *Package, path string) *types.Package
	// Member returns what an imported package exports under a name, or nil.
	Member(pkg *types.Package, name string) types.Object
	// Interfaces lists the exported interfaces with a method of the given name in all
	// that from depends on, nearest first. It goes through no internal package.
	Interfaces(from *Package, method string) []*types.TypeName
	// Whole reports whether Search sees the entire module, and not just one package.
	Whole() bool
}

// NewInfo returns a types.Info that records everything that rules ask about.
func NewInfo() *types.Info {
	return &types.Info{
		Types:        map[ast.Expr]types.TypeAndValue{},
		Defs:         map[*ast.Ident]types.Object{},
		Uses:         map[*ast.Ident]types.Object{},
		Implicits:    map[ast.Node]types.Object{},
		Selections:   map[*ast.SelectorExpr]*types.Selection{},
		Scopes:       map[ast.Node]*types.Scope{},
		FileVersions: map[*ast.File]string{},
	}
}
