package load

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Declares reports whether a listed package has a function or method with a full name, such as "net/http.Client.Do".
// spell gives an import path as that name has it. It checks no types, and counts files that the build leaves out.
func (s *Snapshot) Declares(name string, spell func(importPath string) string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.nodes)), func(n *node) bool {
		member, ok := strings.CutPrefix(name, spell(n.Path)+".")
		if !ok {
			return false
		}
		paths := n.paths()
		for _, i := range s.inDir[n.Dir] {
			if !slices.Contains(n.Files, filepath.Base(s.paths[i])) {
				paths = append(paths, s.paths[i])
			}
		}
		return slices.ContainsFunc(paths, func(path string) bool {
			// What parses is enough: a syntax error is reported elsewhere.
			file, _ := parser.ParseFile(token.NewFileSet(), path, s.skeletonOf(n, path).bytes, parser.SkipObjectResolution)
			return slices.Contains(callableNames(file), member)
		})
	})
}

// callableNames lists a file's functions and variables, and as "Type.Method" its methods and those of its interfaces.
func callableNames(file *ast.File) (names []string) {
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case *ast.ValueSpec:
			names = append(names, owners(n)...)
		case *ast.FuncDecl:
			name := strings.Join(owners(n), "")
			if n.Recv != nil {
				name += "." + n.Name.Name
			}
			names = append(names, name)
		case *ast.TypeSpec:
			if t, ok := n.Type.(*ast.InterfaceType); ok {
				for _, method := range t.Methods.List {
					for _, name := range method.Names {
						names = append(names, n.Name.Name+"."+name.Name)
					}
				}
			}
		}
	}
	return names
}
