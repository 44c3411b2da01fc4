package lex

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// declaredBy lists what go/parser finds in a file, in the terms of a Declaration, and the syntax of each.
func declaredBy(file *ast.File) (found []Declaration, nodes []ast.Node) {
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok {
			found, nodes = append(found, Declaration{Keyword: token.FUNC, Names: []string{fn.Name.Name}}), append(nodes, fn)
			continue
		}
		block := decl.(*ast.GenDecl)
		if block.Tok == token.CONST {
			found, nodes = append(found, Declaration{Keyword: block.Tok}), append(nodes, block)
		}
		for _, spec := range block.Specs {
			if block.Tok != token.CONST {
				found, nodes = append(found, Declaration{Keyword: block.Tok}), append(nodes, spec)
			}
			switch d := &found[len(found)-1]; spec := spec.(type) {
			case *ast.ImportSpec:
				if d.Path, _ = strconv.Unquote(spec.Path.Value); spec.Name != nil {
					d.Names = []string{spec.Name.Name}
				}
			case *ast.TypeSpec:
				d.Names = []string{spec.Name.Name}
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					d.Names = append(d.Names, name.Name)
				}
				if spec.Type != nil && block.Tok == token.VAR {
					spec.Values = nil
				}
			}
		}
	}
	return found, nodes
}

// referredBy lists the names under n that are not being declared, as "name" or "name.Member".
func referredBy(n ast.Node) (names []string) {
	ast.PreorderStack(n, nil, func(n ast.Node, stack []ast.Node) bool {
		id, ok := n.(*ast.Ident)
		if !ok {
			_, isBody := n.(*ast.BlockStmt)
			return !isBody
		}
		var declared []*ast.Ident
		name := id.Name
		switch parent := stack[len(stack)-1].(type) {
		case *ast.Field:
			declared = parent.Names
		case *ast.ValueSpec:
			declared = parent.Names
		case *ast.TypeSpec:
			declared = append(declared, parent.Name)
		case *ast.FuncDecl:
			declared = append(declared, parent.Name)
		case *ast.ImportSpec:
			declared = append(declared, parent.Name)
		case *ast.SelectorExpr:
			declared, name = append(declared, parent.Sel), name+"."+parent.Sel.Name
		}
		if !slices.Contains(declared, id) {
			names = append(names, name)
		}
		return false
	})
	return names
}

// compareDeclarations passes over a skeleton that does not parse.
func compareDeclarations(skeleton []byte) error {
	file, err := parser.ParseFile(token.NewFileSet(), "", skeleton, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	want, nodes := declaredBy(file)
	got, ok := AppendDeclarations(nil, skeleton)
	if !ok || len(got) != len(want) {
		return fmt.Errorf("%d declarations (%t), want %d", len(got), ok, len(want))
	}
	for i, d := range got {
		if d.Keyword != want[i].Keyword || !slices.Equal(d.Names, want[i].Names) || d.Path != want[i].Path {
			return fmt.Errorf("%q declares %q, want %q", d.Text, d.Names, want[i].Names)
		}
		if fn, ok := nodes[i].(*ast.FuncDecl); ok && fn.Recv != nil && fn.Recv.NumFields() != 1 {
			continue // the type checker refuses it
		}
		source := "package p\n" + d.Keyword.String() + " " + string(d.Text)
		if _, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution); err != nil {
			return fmt.Errorf("%q: %w", source, err)
		}
		references := map[string]bool{}
		for r := range d.References() {
			references[strings.TrimSuffix(string(r.Name)+"."+string(r.Member), ".")] = true
		}
		for _, name := range referredBy(nodes[i]) {
			if !references[name] {
				return fmt.Errorf("%q refers to %s too", d.Text, name)
			}
		}
	}
	return nil
}

func TestMethodsKeepTheirTypeAndLoseTheRest(t *testing.T) {
	for source, want := range map[string]string{
		"func (t *T) m(a A) { a.b() }":   "T: (*T) m(a A) ",
		"func (T[K]) m() interface{}":    "T: (T[K]) m() interface{}",
		"func ( _ (*T), ) m[P any]() {}": "T: ((*T), ) m[P any]() {}",
		"var v, w T = f(), g()":          ": v, w T ",
	} {
		found, ok := AppendDeclarations(nil, AppendSkeleton(nil, []byte("package p\n"+source)))
		if !ok || len(found) != 1 || found[0].Receiver+": "+string(found[0].Text) != want {
			t.Errorf("%s gives %q, want %q", source, found, want)
		}
	}
}

func TestInterfaceMethods(t *testing.T) {
	for source, want := range map[string][]string{
		"I interface{ A(); b() int }":     {"A", "b"},
		"I[T any] interface{ J[T]\nA() }": {"", "A"},
		"I = other.I":                     {""},
		"S []I":                           nil,
		"S struct{ I }":                   nil,
	} {
		underlying, _ := Declaration{Text: []byte(source)}.Underlying()
		if got := InterfaceMethods(underlying); !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", source, got, want)
		}
	}
}

func TestTextThatDeclaresNothingIsRefused(t *testing.T) {
	for _, source := range []string{"", "var v int", "package p\nv := 1", "package p\nvar v T)", "package p\ntype ="} {
		if _, ok := AppendDeclarations(nil, []byte(source)); ok {
			t.Errorf("%q is taken for declarations", source)
		}
	}
}
