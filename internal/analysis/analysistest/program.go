package analysistest

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"

	"github.com/fixlife/fixlife/internal/source"
)

// A program is a module of one package.
type program struct {
	fset *token.FileSet
	pkg  *source.Package
}

// NewProgram returns a program whose whole module is one checked package.
func NewProgram(fset *token.FileSet, pkg *source.Package) source.Program { return program{fset, pkg} }

func (p program) FileSet() *token.FileSet { return p.fset }
func (p program) Whole() bool             { return true }
func (p program) Owns(pos token.Pos) bool { return p.FileAt(pos) != nil }

func (p program) FileName(path string) string { return path }

func (p program) FileAt(pos token.Pos) *source.File {
	for _, file := range p.pkg.Files {
		if file.Syntax.FileStart <= pos && pos <= file.Syntax.FileEnd {
			return file
		}
	}
	return nil
}

func (p program) Search(query source.Search) (matches source.Matches) {
	for _, file := range p.pkg.Files {
		if bytes.Contains(file.Text, []byte(query.Name)) && (query.Keep == nil || query.Keep(file.Syntax)) {
			matches.Files = append(matches.Files, file)
		}
	}
	return matches
}

func (p program) InAnyBuild(_ *source.Package, word string) (files []*ast.File) {
	for _, file := range p.Search(source.Search{Name: word}).Files {
		files = append(files, file.Syntax)
	}
	return files
}

func (p program) Import(_ *source.Package, path string) *types.Package {
	for _, imported := range p.pkg.Imports() {
		if imported.Path() == path {
			return imported
		}
	}
	return nil
}

func (p program) Member(pkg *types.Package, name string) types.Object {
	return pkg.Scope().Lookup(name) //nolint:forbidigo // this is Program.Member
}

func (p program) Interfaces(from *source.Package, method string) (found []*types.TypeName) {
	for _, imported := range from.Imports() {
		found = append(found, source.InterfacesIn(imported, method)...)
	}
	return found
}
