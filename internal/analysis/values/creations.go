package values

import (
	"go/ast"
	"go/types"
)

// TestCreations is Creations for the build's test files.
func (a *Analysis) TestCreations(named *types.Named) (found []ast.Node) {
	for _, id := range a.TestUses(named.Origin().Obj()) {
		found = append(found, a.createdAt(a.Whole(id), named.Origin())...)
	}
	return found
}
