package refactor

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	edit "github.com/fixlife/fixlife/internal/ast"
)

// RemoveOrphans adds to fix the removal of each local that only the code which is gone has used, and so on for
// the locals that those were made from. It refuses the fix where such a local cannot simply be taken out.
func (a *Analysis) RemoveOrphans(fix *edit.Change, gone ...ast.Node) {
	isGone := func(id *ast.Ident) bool {
		return slices.ContainsFunc(gone, func(n ast.Node) bool { return index.Contains(n, id) })
	}
	removed := map[*types.Var]bool{}
	for i := 0; i < len(gone); i++ {
		for id := range index.All[*ast.Ident](gone[i]) {
			v := a.LocalOf(id)
			if v == nil || v.Kind() != types.LocalVar || removed[v] ||
				a.Declaration(v) == nil || isGone(a.Declaration(v)) ||
				slices.ContainsFunc(a.Uses(v), func(use *ast.Ident) bool { return !isGone(use) && !a.IsTarget(use) }) {
				continue
			}
			definition := a.SoleDefinition(v)
			if definition == nil || len(a.Assignments(v)) != 1 || a.Statement(definition) != definition {
				fix.Refuse(fmt.Sprintf("%s would be left unused, and is not declared in a statement of its own; make the change by hand", v.Name()))
				return
			}
			if !fix.Require(a.Only(definition, effects.Reads|effects.Assigns),
				v.Name()+" would be left unused, so make the change by hand") {
				return
			}
			fix.Remove(definition)
			removed[v], gone = true, append(gone, definition)
		}
	}
}
