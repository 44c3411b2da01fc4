package ast

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/dst"
)

// fixImports adds the imports that new code needs and drops those that the edits orphan.
func (r *renderer) fixImports(t *tree) {
	original := map[dst.Node]bool{}
	for _, n := range t.decorated {
		original[n] = true
	}
	// New code has no types, so its uses of imports are told by name.
	surviving, qualifiers, names := map[dst.Node]bool{}, map[string]bool{}, map[string]bool{}
	selected := map[dst.Node]bool{}
	dst.Inspect(t.root, func(n dst.Node) bool {
		surviving[n] = true
		switch n := n.(type) {
		case *dst.SelectorExpr:
			selected[n.Sel] = true
			if x, ok := n.X.(*dst.Ident); ok && !original[x] {
				qualifiers[x.Name] = true
			}
		case *dst.Ident:
			if !original[n] && !selected[n] {
				names[n.Name] = true
			}
		}
		return true
	})
	before := importsUsed(t, func(*ast.Ident) bool { return true })
	after := importsUsed(t, func(id *ast.Ident) bool { return surviving[t.decorated[id]] })

	present := map[[2]string]bool{}
	var orphaned []dst.Node
	for _, spec := range t.file.Syntax.Imports {
		name := t.file.Pkg.Info.PkgNameOf(spec)
		if name == nil {
			continue
		}
		key := [2]string{name.Imported().Path(), name.Name()}
		present[key] = true
		isNeeded := qualifiers[name.Name()] ||
			name.Name() == "." && slices.ContainsFunc(name.Imported().Scope().Names(), func(member string) bool {
				return names[member]
			})
		if before[key] && !after[key] && !isNeeded {
			orphaned = append(orphaned, t.decorated[spec])
		}
	}
	for _, use := range r.imports {
		if key := [2]string{use.path, use.name}; use.file == t.file && qualifiers[use.name] && !present[key] {
			present[key] = true
			if !swapImport(t.root, &orphaned, use) {
				addImport(t.root, use)
			}
		}
	}
	for _, spec := range orphaned {
		r.removeImport(t.root, spec)
	}
}

// swapImport puts use in the place of an orphaned import that has a bare declaration to itself.
func swapImport(file *dst.File, orphaned *[]dst.Node, use importUse) bool {
	for _, decl := range file.Decls {
		if gen, ok := decl.(*dst.GenDecl); ok && !gen.Lparen && len(commentsIn(gen.Decs.End)) == 0 {
			if i := slices.Index(*orphaned, dst.Node(gen.Specs[0])); i >= 0 {
				spec := use.spec()
				spec.Decs = gen.Specs[0].(*dst.ImportSpec).Decs
				gen.Specs[0], *orphaned = spec, slices.Delete(*orphaned, i, i+1)
				return true
			}
		}
	}
	return false
}

func (use importUse) spec() *dst.ImportSpec {
	spec := &dst.ImportSpec{Path: &dst.BasicLit{Kind: token.STRING, Value: strconv.Quote(use.path)}}
	if use.aliased {
		spec.Name = dst.NewIdent(use.name)
	}
	return spec
}

// importsUsed returns the path and local name of each import that a counted identifier uses.
func importsUsed(t *tree, counts func(*ast.Ident) bool) map[[2]string]bool {
	used := map[[2]string]bool{}
	ast.Inspect(t.file.Syntax, func(n ast.Node) bool {
		id, _ := n.(*ast.Ident)
		selector, isSelector := n.(*ast.SelectorExpr)
		if isSelector {
			id, _ = selector.X.(*ast.Ident)
		}
		if id == nil {
			return true
		}
		switch obj := t.file.Pkg.Info.Uses[id].(type) {
		case nil:
		case *types.PkgName:
			if counts(id) {
				used[[2]string{obj.Imported().Path(), obj.Name()}] = true
			}
			return false
		default:
			if obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope() && counts(id) {
				used[[2]string{obj.Pkg().Path(), "."}] = true
			}
		}
		return true
	})
	return used
}

func importPath(spec dst.Spec) string {
	path, _ := strconv.Unquote(spec.(*dst.ImportSpec).Path.Value)
	return path
}

func isStandard(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return !strings.Contains(first, ".")
}

// kinship is higher for paths that belong in one group, and 0 for those that do not.
func kinship(a, b string) int {
	if isStandard(a) != isStandard(b) {
		return 0
	}
	score := 1
	for x, y := strings.Split(a, "/"), strings.Split(b, "/"); score <= min(len(x), len(y)) && x[score-1] == y[score-1]; {
		score++
	}
	return score
}

func addImport(file *dst.File, use importUse) {
	spec := use.spec()
	var home *dst.GenDecl
	closest, best, importDecls := 0, -1, 0
	for _, decl := range file.Decls {
		gen, ok := decl.(*dst.GenDecl)
		if !ok || gen.Tok != token.IMPORT {
			break
		}
		importDecls++
		// A second import in cgo's declaration would cut it off from its preamble.
		if slices.ContainsFunc(gen.Specs, func(s dst.Spec) bool { return importPath(s) == "C" }) {
			continue
		}
		for i, s := range gen.Specs {
			score := kinship(importPath(s), use.path)
			if score > best || score == best && gen == home && isStandard(use.path) &&
				isStandard(importPath(s)) && importPath(s) < use.path {
				home, closest, best = gen, i, score
			}
		}
	}
	if home == nil {
		decl := &dst.GenDecl{Tok: token.IMPORT, Specs: []dst.Spec{spec}}
		decl.Decs.Before, decl.Decs.After = dst.EmptyLine, dst.EmptyLine
		file.Decls = slices.Insert(file.Decls, importDecls, dst.Decl(decl))
		return
	}
	if !home.Lparen {
		home.Lparen, home.Rparen = true, true
		only := home.Specs[0].Decorations()
		only.Before, only.After = dst.NewLine, dst.NewLine
		ownLine, below := splitTrailing(home.Decs.End)
		only.End.Append(ownLine...)
		home.Decs.End = below
	}
	if best > 0 {
		insertInGroup(home, closest, spec)
	} else {
		insertAsGroup(home, spec)
	}
}

func insertAsGroup(decl *dst.GenDecl, spec *dst.ImportSpec) {
	spec.Decs.Before, spec.Decs.After = dst.EmptyLine, dst.NewLine
	if !isStandard(importPath(spec)) {
		decl.Specs = append(decl.Specs, spec)
		return
	}
	spec.Decs.Before, spec.Decs.After = dst.NewLine, dst.EmptyLine
	decl.Specs = slices.Insert(decl.Specs, 0, dst.Spec(spec))
}

// insertInGroup puts spec in sorted position in the group of decl.Specs[member].
func insertInGroup(decl *dst.GenDecl, member int, spec *dst.ImportSpec) {
	specs := decl.Specs
	startsGroup := func(i int) bool {
		return i == 0 || i == len(specs) || specs[i].Decorations().Before == dst.EmptyLine ||
			specs[i-1].Decorations().After == dst.EmptyLine
	}
	at := member
	for !startsGroup(at) {
		at--
	}
	spec.Decs.Before, spec.Decs.After = dst.NewLine, dst.NewLine
	if importPath(spec) < importPath(specs[at]) {
		next := specs[at].Decorations()
		spec.Decs.Before, next.Before = max(next.Before, dst.NewLine), dst.NewLine
	} else {
		for at++; !startsGroup(at) && importPath(specs[at]) < importPath(spec); {
			at++
		}
		previous := specs[at-1].Decorations()
		spec.Decs.After, previous.After = max(previous.After, dst.NewLine), dst.NewLine
	}
	decl.Specs = slices.Insert(specs, at, dst.Spec(spec))
}

func (r *renderer) removeImport(file *dst.File, spec dst.Node) {
	for _, decl := range file.Decls {
		gen, ok := decl.(*dst.GenDecl)
		switch {
		case !ok || !slices.Contains(nodesOf(gen.Specs), spec):
		case len(gen.Specs) == 1:
			r.edits[gen] = []pendingEdit{{kind: remove}}
			file.Decls = editList(r, file, file.Decls, declarations, &file.Decs.Name)
		default:
			r.edits[spec] = []pendingEdit{{kind: remove}}
			gen.Specs = editList(r, gen, gen.Specs, specs(gen), &gen.Decs.Lparen)
		}
	}
}
