package caches

import (
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// IsLockedAt reports whether n's own function has taken a write lock on every way to n, and still holds it.
func (a *Analysis) IsLockedAt(n ast.Node) bool {
	locked := true
	entered := control.WalkBack(a.Control, n, struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
		stmt, _ := m.Node.(ast.Stmt)
		call := index.CallStatement(stmt)
		if call == nil {
			return none, true
		}
		switch library.BehaviourOf(a.Callee(call)) {
		case library.Locks:
			locked = locked && a.MethodCall(call, "Lock") != nil
		case library.Unlocks:
			locked = false
		default:
			return none, true
		}
		return none, false
	})
	return locked && !entered
}
