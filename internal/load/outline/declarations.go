package outline

import (
	"go/ast"
	"go/types"
	"strings"
)

// owners returns the names that keep a declaration alive. A method lives with its type.
func owners(declaration ast.Node) []string {
	var names []string
	switch declaration := declaration.(type) {
	case *ast.GenDecl:
		for _, spec := range declaration.Specs {
			names = append(names, owners(spec)...)
		}
	case *ast.ValueSpec:
		for _, name := range declaration.Names {
			names = append(names, name.Name)
		}
	case *ast.TypeSpec:
		names = append(names, declaration.Name.Name)
	case *ast.FuncDecl:
		if declaration.Recv.NumFields() == 0 {
			return []string{declaration.Name.Name}
		}
		references(declaration.Recv, func(name, _ string) { names = append(names, name) })
		names = names[:min(1, len(names))]
	}
	return names
}

// references visits the identifiers under n that may name a declaration or an
// import, each with the member that is selected from it, or "".
func references(n ast.Node, visit func(name, member string)) {
	var inspect func(ast.Node) bool
	inspect = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			visit(n.Name, "")
		case *ast.SelectorExpr:
			if id, ok := n.X.(*ast.Ident); ok {
				visit(id.Name, n.Sel.Name)
			} else {
				ast.Inspect(n.X, inspect)
			}
		case *ast.Field:
			ast.Inspect(n.Type, inspect)
		case *ast.FuncDecl:
			// Not its name: a method may share that with an unrelated type.
			if n.Recv != nil {
				ast.Inspect(n.Recv, inspect)
			}
			ast.Inspect(n.Type, inspect)
		default:
			return true
		}
		return false
	}
	ast.Inspect(n, inspect)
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

func isAlias(p part) bool {
	spec, ok := p.Node.(*ast.TypeSpec)
	return ok && spec.Assign.IsValid()
}

// interfaceMethods names the methods that an interface's declaration lists.
// "" among them says that the type may be an interface with others.
func interfaceMethods(parts []part) (methods []string) {
	spec, ok := parts[0].Node.(*ast.TypeSpec)
	if !ok {
		return nil
	}
	switch t := spec.Type.(type) {
	case *ast.StructType, *ast.FuncType, *ast.ArrayType, *ast.MapType, *ast.ChanType, *ast.StarExpr:
		return nil
	case *ast.InterfaceType:
		for _, method := range t.Methods.List {
			if len(method.Names) == 0 {
				return []string{""}
			}
			methods = append(methods, method.Names[0].Name)
		}
		return methods
	case *ast.Ident:
		if basic := types.Universe.Lookup(t.Name); basic != nil && !types.IsInterface(basic.Type()) {
			return nil
		}
	}
	return []string{""}
}

// CallableNames lists a file's functions and variables, and as "Type.Method" its methods and those of its interfaces.
func CallableNames(file *ast.File) (names []string) {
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
