package load

import (
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/lex"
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
		// What can be told is enough: an error is reported elsewhere.
		skeletons, _ := new(skeletonReader).read(s.build, n, paths)
		return slices.ContainsFunc(skeletons, func(skeleton []byte) bool {
			declarations, _ := lex.AppendDeclarations(nil, skeleton)
			return slices.ContainsFunc(declarations, func(d lex.Declaration) bool {
				return slices.Contains(callableNames(d), member)
			})
		})
	})
}

// callableNames lists a declaration's functions and variables, and as "Type.Method" its methods or an interface's.
func callableNames(d lex.Declaration) (names []string) {
	switch {
	case d.Receiver != "":
		return []string{d.Receiver + "." + d.Names[0]}
	case d.Keyword == token.FUNC, d.Keyword == token.VAR:
		return d.Names
	case d.Keyword == token.TYPE:
		underlying, _ := d.Underlying()
		for _, method := range lex.InterfaceMethods(underlying) {
			names = append(names, d.Names[0]+"."+method)
		}
	}
	return names
}
