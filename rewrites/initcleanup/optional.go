package initcleanup

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/rule"
)

// isOptional reports whether the start can succeed and give nil, on which a stop would panic.
func isOptional(p *rule.Pass, leak *resources.Leak) bool {
	return !leak.Launched && canBeNil(leak.Type) && p.MayGiveNil(leak.Start)
}

func canBeNil(t types.Type) bool {
	_, isPointer := t.Underlying().(*types.Pointer)
	return isPointer || types.IsInterface(t)
}

// isTested reports whether the way to n has shown that the value is not nil.
func isTested(p *rule.Pass, leak *resources.Leak, n ast.Node) bool {
	return len(leak.Fields) == 0 && slices.ContainsFunc(p.Guards(n), func(c control.Condition) bool { return p.Implies(c, leak.Local, false) })
}

// hidesNil reports whether the start gives a pointer that is kept in an interface.
func hidesNil(p *rule.Pass, leak *resources.Leak) bool {
	if types.IsInterface(leak.Type) {
		return false
	}
	holder := p.AssignedTo(leak.Start, 0)
	if pair, ok := p.Parent(leak.Start).(*ast.KeyValueExpr); ok {
		holder = pair.Key
	}
	if v := p.VarOf(holder); v != nil && types.IsInterface(v.Type()) {
		return true
	}
	if leak.List == nil {
		return false
	}
	list, ok := leak.List.Type().Underlying().(interface{ Elem() types.Type })
	return ok && types.IsInterface(list.Elem())
}
