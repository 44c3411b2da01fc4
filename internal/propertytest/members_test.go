package propertytest

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// renameMethods takes the meaning out of the names of about half of the methods, Stop and Run included: their bodies
// still say what they do. A stub has only its name to say so, and an interface fixes the names that it holds.
func renameMethods(f fixture, random *rand.Rand) []edit {
	fixed := f.interfaceMethods()
	names := map[token.Pos]string{}
	for _, file := range f.files() {
		for _, decl := range file.Syntax.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			if !ok || fn.Recv == nil || isStub(fn) || fixed[fn.Name.Name] || calledByLibraries.MatchString(fn.Name.Name) {
				continue
			}
			if name := fmt.Sprint("op", len(names)); random.IntN(2) == 0 && !f.isInUntypedFile(fn.Name.Name) {
				if names[fn.Name.Pos()] = name; fn.Name.IsExported() {
					names[fn.Name.Pos()] = exported(name)
				}
			}
		}
	}
	return f.renaming(names)
}

// calledByLibraries matches the methods that a library finds by a type assertion, or that a fixture
// declares for a framework without showing the registration.
var calledByLibraries = regexp.MustCompile(
	`^(Error|String|Unwrap|(Un)?[mM]arshal\w+|NeedLeaderElection|Reconcile|ServeHTTP)$`)

// isStub reports whether a function does nothing but return.
func isStub(fn *ast.FuncDecl) bool {
	for n := range ast.Preorder(fn.Body) {
		switch n.(type) {
		case *ast.BlockStmt, *ast.ReturnStmt, *ast.Ident, *ast.BasicLit:
		default:
			return false
		}
	}
	return true
}

// interfaceMethods returns the method names of the interfaces that the fixture's expressions have, take or hold.
func (f fixture) interfaceMethods() map[string]bool {
	names, seen := map[string]bool{}, map[types.Type]bool{}
	var visit func(types.Type)
	visit = func(typ types.Type) {
		if typ == nil || seen[typ] {
			return
		}
		seen[typ] = true
		switch typ := typ.Underlying().(type) {
		case *types.Interface:
			for method := range typ.Methods() {
				names[method.Name()] = true
			}
		case *types.Signature:
			for v := range typ.Params().Variables() {
				visit(v.Type())
			}
		case interface{ Elem() types.Type }:
			visit(typ.Elem())
		}
	}
	for _, file := range f.typed {
		for n := range ast.Preorder(file.Syntax) {
			if value, ok := n.(ast.Expr); ok {
				visit(file.Pkg.Info.TypeOf(value))
			}
		}
	}
	return names
}

// exportFields exports about half of the fields of the named structs. An encoder would notice, so it spares their users.
func exportFields(f fixture, random *rand.Rand) []edit {
	names := map[token.Pos]string{}
	for _, file := range f.files() {
		if slices.ContainsFunc(file.Syntax.Imports, isEncoder) {
			return nil
		}
		for n := range ast.Preorder(file.Syntax) {
			spec, ok := n.(*ast.TypeSpec)
			if !ok {
				continue
			}
			fields, ok := spec.Type.(*ast.StructType)
			if !ok {
				continue
			}
			for _, field := range fields.Fields.List {
				for _, id := range field.Names {
					// The suffix keeps it apart from a method of that name.
					if !id.IsExported() && id.Name != "_" && random.IntN(2) == 0 && !f.isInUntypedFile(id.Name) {
						names[id.Pos()] = exported(id.Name) + "_"
					}
				}
			}
		}
	}
	return f.renaming(names)
}

func isEncoder(spec *ast.ImportSpec) bool { return strings.HasPrefix(spec.Path.Value, `"encoding/`) }

func exported(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

// isInUntypedFile reports whether a file that cannot be mutated, as for another platform, may use a name.
func (f fixture) isInUntypedFile(name string) bool {
	for file, text := range f.Files {
		if f.typed[file] == nil && strings.Contains(string(text), name) {
			return true
		}
	}
	return false
}

// renaming returns the edits that give new names to the objects declared at some positions.
func (f fixture) renaming(names map[token.Pos]string) (edits []edit) {
	for _, file := range f.files() {
		for n := range ast.Preorder(file.Syntax) {
			if id, ok := n.(*ast.Ident); ok {
				if obj := file.Pkg.Info.ObjectOf(id); obj != nil && names[obj.Pos()] != "" {
					edits = append(edits, replace(id.Pos(), id.End(), names[obj.Pos()]))
				}
			}
		}
	}
	return edits
}
