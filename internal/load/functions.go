package load

import (
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/outline"
)

// Declares reports whether a listed package has a function or method with a full name, such as "net/http.Client.Do".
// spell gives an import path as that name has it. It checks no types, and counts files that the build leaves out.
func (s *Snapshot) Declares(name string, spell func(importPath string) string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.nodes)), func(n *golist.Node) bool {
		member, ok := strings.CutPrefix(name, spell(n.Path)+".")
		if !ok {
			return false
		}
		paths := n.Paths()
		for _, i := range s.inDir[n.Dir] {
			if !slices.Contains(n.Files, filepath.Base(s.paths[i])) {
				paths = append(paths, s.paths[i])
			}
		}
		return slices.ContainsFunc(paths, func(path string) bool {
			// What parses is enough: a syntax error is reported elsewhere.
			file, _ := parser.ParseFile(token.NewFileSet(), path,
				s.skeletonOf(n, path).Bytes, parser.SkipObjectResolution)
			return slices.Contains(outline.CallableNames(file), member)
		})
	})
}
