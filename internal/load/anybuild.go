package load

import (
	"go/ast"

	"github.com/fixlife/fixlife/internal/source"
)

// InAnyBuild implements source.Program.
func (s *Snapshot) InAnyBuild(pkg *source.Package, word string) (files []*ast.File) {
	home := s.nodeOf(pkg.Types)
	if home == nil {
		return nil
	}
	for _, path := range s.filesWith(word, s.inDir[home.Dir], true) {
		if syntax, _ := s.text(path).Parse(s.fset); syntax != nil && syntax.Name.Name == pkg.Types.Name() {
			files = append(files, syntax)
		}
	}
	return files
}
