package load

import (
	"go/ast"
	"go/parser"
	"go/types"

	"github.com/fixlife/fixlife/internal/load/outline"
)

// openPlainly parses a dependency that is checked without an outline: whole, once, and only
// as go/parser and go/types document. It needs all of its imports in turn.
func (s *Snapshot) openPlainly(u *unit) needs {
	u.types, u.pending = types.NewPackage(u.Path, u.Name), true
	next := needs{}
	for _, path := range u.Paths() {
		file, err := parser.ParseFile(s.fset, path, nil, parser.SkipObjectResolution)
		if u.unsound = u.unsound || err != nil; file == nil {
			continue
		}
		for _, decl := range file.Decls {
			// Every dependency is parsed before the first is checked, so the bodies would all be in memory at once.
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Body != nil {
				fn.Body.List = nil
			}
		}
		for _, spec := range file.Imports {
			next.add(s.resolve(u, outline.ImportPath(spec), false))
		}
		u.syntax = append(u.syntax, file)
	}
	return next
}

func (s *Snapshot) checkPlainly(u *unit) {
	// In a dependency, an error that matters shows as an invalid type.
	config := s.config(u, func(error) {})
	config.IgnoreFuncBodies = true
	_ = types.NewChecker(config, s.fset, u.types, nil).Files(u.syntax) // errors go to the config's function
	u.syntax = nil
}
