package source

import (
	"go/ast"
	"go/types"
	"strings"
)

// Unresolved returns an identifier under n whose type is unknown, or nil.
// go/types reports no error for what follows from an invalid type, so the
// absence of errors does not show that code was analysed.
func (p *Package) Unresolved(n ast.Node) *ast.Ident {
	for child := range ast.Preorder(n) {
		id, ok := child.(*ast.Ident)
		if !ok || id.Name == "_" {
			continue
		}
		obj, declared := p.Info.Defs[id]
		if obj == nil {
			obj = p.Info.Uses[id]
		}
		switch obj.(type) {
		case nil:
			if !declared {
				return id
			}
		case *types.PkgName, *types.Builtin, *types.Label:
		default:
			if obj.Type() == nil || strings.Contains(obj.Type().String(), "invalid type") {
				return id
			}
		}
	}
	return nil
}
