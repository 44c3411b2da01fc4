package analyzer

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"os"

	"github.com/fixlife/fixlife/internal/source"
)

// InAnyBuild implements source.Program.
func (p *program) InAnyBuild(pkg *source.Package, word string) (files []*ast.File) {
	for _, file := range pkg.Files {
		if bytes.Contains(file.Text, []byte(word)) {
			files = append(files, file.Syntax)
		}
	}
	for _, path := range p.unseenFiles(true) {
		text, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(text, []byte(word)) {
			continue
		}
		// The part that parses still has names to avoid.
		syntax, _ := parser.ParseFile(token.NewFileSet(), path, text, parser.SkipObjectResolution)
		if syntax.Name.Name == pkg.Types.Name() {
			files = append(files, syntax)
		}
	}
	return files
}
