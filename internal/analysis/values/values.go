// Package values is the value-flow graph over access paths. Origins walks it back from an expression,
// and UsesOf walks it forward. Neither gives up in silence: what cannot be followed is
// an origin or a use of the kind Opaque, so an empty list means that there really are none.
package values

import (
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// An Analysis adds value flow to the call graph.
type Analysis struct{ *calls.Analysis }

// The limits of one walk. Past any of them a value is Opaque.
const (
	maxVisits = 4_000
	// maxSteps ends the growth of an access path in recursive data.
	maxSteps = 6
	// maxDepth bounds the calls that a walk back goes into.
	maxDepth = 12
)

// IsNew reports whether e makes a value that nothing else refers to yet: a
// literal, new or make, or a call to a function that only returns such values or nil.
func (a *Analysis) IsNew(e ast.Expr) bool {
	switch e := index.Unaddress(a.Resolve(e)).(type) {
	case *ast.CompositeLit:
		return true
	case *ast.CallExpr:
		if a.CallTo(e, "new", "make") != nil {
			return true
		}
		fn := a.Called(e)
		return fn != nil && index.Fixpoint(a.Index, "returns new", fn, true, func() bool {
			return !index.Some(index.OwnIn[*ast.ReturnStmt](fn), func(stmt *ast.ReturnStmt) bool {
				value := a.ReturnedAt(fn, stmt, 0)
				return value == nil || !a.IsNil(value) && !a.IsNew(value)
			})
		})
	}
	return false
}

// Unconvert strips parentheses and conversions from e.
func (a *Analysis) Unconvert(e ast.Expr) ast.Expr {
	for {
		call, ok := ast.Unparen(e).(*ast.CallExpr)
		if !ok || len(call.Args) != 1 || !a.Info(call).Types[call.Fun].IsType() {
			return ast.Unparen(e)
		}
		e = call.Args[0]
	}
}

// switchedOn returns the operand of the type switch whose clause declares v, or nil.
func (a *Analysis) switchedOn(v *types.Var, use ast.Node) ast.Expr {
	for parent := range a.Ancestors(use) {
		if clause, ok := parent.(*ast.CaseClause); ok && a.Info(clause).Implicits[clause] == v {
			guard := index.Enclosing[*ast.TypeSwitchStmt](a.Index, clause).Assign.(*ast.AssignStmt)
			return ast.Unparen(guard.Rhs[0]).(*ast.TypeAssertExpr).X
		}
	}
	return nil
}

func isChannel(t types.Type) bool {
	_, ok := t.Underlying().(*types.Chan)
	return ok
}

func isMap(t types.Type) bool {
	_, ok := t.Underlying().(*types.Map)
	return ok
}

// isAggregate reports whether copying a value of type t copies its parts.
func isAggregate(t types.Type) bool {
	_, isStruct := t.Underlying().(*types.Struct)
	return isStruct || index.IsArray(t)
}
