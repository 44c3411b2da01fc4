package load

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"
)

// prune drops from a dependency's files the declarations that its exported
// names do not lead to, and then the imports that nothing left uses. Most of a
// dependency's own imports go this way, and so are never read.
func prune(files []*ast.File, packageName func(importPath string) string) {
	selected := selectedNames(files)
	declaring := map[string][]ast.Node{}
	for _, f := range files {
		for _, decl := range f.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv != nil && !fn.Name.IsExported() && !selected[fn.Name.Name] {
				continue
			}
			for _, part := range parts(decl) {
				// A variable's value matters only where it gives the type.
				if spec, ok := part.(*ast.ValueSpec); ok && spec.Type != nil {
					spec.Values = nil
				}
				for _, name := range owners(part) {
					declaring[name] = append(declaring[name], part)
				}
			}
		}
	}

	kept, seen := map[ast.Node]bool{}, map[string]bool{}
	var queue []ast.Node
	reach := func(name string) {
		if !seen[name] {
			seen[name] = true
			queue = append(queue, declaring[name]...)
		}
	}
	for name, declarations := range declaring {
		// An alias with methods gives them to a type of another name.
		if token.IsExported(name) || len(declarations) > 1 && slices.ContainsFunc(declarations, isAlias) {
			reach(name)
		}
	}
	seen["_"] = true
	for len(queue) > 0 {
		part := queue[len(queue)-1]
		if queue = queue[:len(queue)-1]; !kept[part] {
			kept[part] = true
			references(part, reach)
		}
	}

	for _, f := range files {
		used := map[string]bool{".": true}
		f.Decls = slices.DeleteFunc(f.Decls, func(decl ast.Decl) bool {
			gen, ok := decl.(*ast.GenDecl)
			switch {
			case ok && gen.Tok == token.IMPORT:
				return false
			case ok && gen.Tok != token.CONST:
				gen.Specs = slices.DeleteFunc(gen.Specs, func(spec ast.Spec) bool { return !kept[spec] })
			case !kept[decl]:
				return true
			}
			references(decl, func(name string) { used[name] = true })
			return false
		})
		delete(used, "_")
		pruneImports(f, used, packageName)
		f.Decls = slices.DeleteFunc(f.Decls, func(decl ast.Decl) bool {
			gen, ok := decl.(*ast.GenDecl)
			return ok && len(gen.Specs) == 0
		})
	}
}

// selectedNames returns the unexported names that an interface declares or a value's expression
// selects. No other unexported method has a bearing on an importer.
func selectedNames(files []*ast.File) map[string]bool {
	names := map[string]bool{}
	for _, f := range files {
		ast.Inspect(f, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.SelectorExpr:
				if !n.Sel.IsExported() {
					names[n.Sel.Name] = true
				}
			case *ast.InterfaceType:
				for _, method := range n.Methods.List {
					for _, name := range method.Names {
						names[name.Name] = true
					}
				}
			}
			return true
		})
	}
	return names
}

// prunedText returns the source of what prune left of a file that was parsed from src.
func prunedText(f *ast.File, src []byte) []byte {
	text := []byte("package " + f.Name.Name + "\n")
	add := func(prefix string, n ast.Node) {
		text = append(append(append(text, prefix...), src[n.Pos()-f.FileStart:n.End()-f.FileStart]...), '\n')
	}
	for _, decl := range f.Decls {
		gen, ok := decl.(*ast.GenDecl)
		if !ok || gen.Tok == token.CONST {
			add("", decl)
			continue
		}
		for _, spec := range gen.Specs {
			add(gen.Tok.String()+" ", spec)
		}
	}
	return text
}

func isAlias(part ast.Node) bool {
	spec, ok := part.(*ast.TypeSpec)
	return ok && spec.Assign.IsValid()
}

// parts splits a declaration into what can be dropped separately. Constants stay together for iota.
func parts(decl ast.Decl) []ast.Node {
	gen, ok := decl.(*ast.GenDecl)
	if !ok || gen.Tok == token.CONST {
		return []ast.Node{decl}
	}
	nodes := make([]ast.Node, len(gen.Specs))
	for i, spec := range gen.Specs {
		nodes[i] = spec
	}
	return nodes
}

// owners returns the names that keep a declaration alive. A method lives with its type.
func owners(part ast.Node) []string {
	var names []string
	switch part := part.(type) {
	case *ast.GenDecl:
		for _, spec := range part.Specs {
			names = append(names, owners(spec)...)
		}
	case *ast.ValueSpec:
		for _, name := range part.Names {
			names = append(names, name.Name)
		}
	case *ast.TypeSpec:
		names = append(names, part.Name.Name)
	case *ast.FuncDecl:
		if part.Recv.NumFields() == 0 {
			return []string{part.Name.Name}
		}
		references(part.Recv, func(name string) { names = append(names, name) })
		names = names[:min(1, len(names))]
	}
	return names
}

// references visits the identifiers under n that may name a declaration or an import.
func references(n ast.Node, visit func(name string)) {
	ast.Inspect(n, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			visit(n.Name)
		case *ast.SelectorExpr:
			references(n.X, visit)
			return false
		case *ast.Field:
			references(n.Type, visit)
			return false
		}
		return true
	})
}

func pruneImports(f *ast.File, used map[string]bool, packageName func(string) string) {
	unused := func(spec *ast.ImportSpec) bool {
		if spec.Name != nil {
			return !used[spec.Name.Name]
		}
		path, _ := strconv.Unquote(spec.Path.Value)
		name := packageName(path)
		return name != "" && !used[name]
	}
	f.Imports = slices.DeleteFunc(f.Imports, unused)
	for _, decl := range f.Decls {
		if gen, ok := decl.(*ast.GenDecl); ok && gen.Tok == token.IMPORT {
			gen.Specs = slices.DeleteFunc(gen.Specs, func(spec ast.Spec) bool { return unused(spec.(*ast.ImportSpec)) })
		}
	}
}
