package control_test

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// checkReaching compares the assignments that reach each read of a local, and returns the number of reads.
// They must be the same, but where the local's address is taken or captured ours may be more.
func (o oracle) checkReaching() (reads int) {
	for _, block := range o.fn.Blocks {
		for i, instruction := range block.Instrs {
			id, cell := o.readAt(instruction)
			if id == nil {
				continue
			}
			reads++
			reaching, fromEntry := o.Reaching(o.LocalOf(id), id)
			got := map[ast.Node]bool{nil: fromEntry}
			for _, each := range reaching {
				got[each.Node] = true
			}
			want := o.storesBefore(point{block, i}, cell, o.LocalOf(id))
			if _, inClause := o.Parent(o.Parent(o.Declaration(o.LocalOf(id)))).(*ast.ForStmt); inClause && want[nil] {
				continue // go/ssa copies such a variable for each pass, by a store that has no syntax
			}
			for n := range want {
				if !got[n] {
					o.Errorf("%s: %s is not reached by %s", o.Where(id), id.Name, o.describe(n))
				}
			}
			for n, reaches := range got {
				if reaches && !want[n] && !cell.Heap {
					o.Errorf("%s: %s is wrongly reached by %s", o.Where(id), id.Name, o.describe(n))
				}
			}
			o.checkAddressNoticed(id, point{block, i}, cell, reaching)
		}
	}
	return reads
}

func (o oracle) describe(assignment ast.Node) string {
	if assignment == nil {
		return "its value on entry"
	}
	return o.Brief(assignment) + " at " + o.Where(assignment)
}

// readAt returns the identifier whose value an instruction notes, if it is one of the function's own locals.
// Structs and arrays are left out, as go/ssa assigns them piece by piece.
func (o oracle) readAt(instruction ssa.Instruction) (*ast.Ident, *ssa.Alloc) {
	note, ok := instruction.(*ssa.DebugRef)
	if !ok {
		return nil, nil
	}
	id, isName := note.Expr.(*ast.Ident)
	load, isLoad := note.X.(*ssa.UnOp)
	if !isName || !isLoad || load.Op != token.MUL || o.LocalOf(id) == nil {
		return nil, nil
	}
	// The note of an assignment's target has the value that was stored.
	if assignment, ok := o.AssignmentAt(id); ok && !isUpdate(assignment.Node) || !follows(load, note) {
		return nil, nil
	}
	cell, ok := load.X.(*ssa.Alloc)
	switch load.Type().Underlying().(type) {
	case *types.Struct, *types.Array:
		ok = false
	}
	if !ok || cell.Pos() != o.LocalOf(id).Pos() {
		return nil, nil
	}
	return id, cell
}

// isUpdate matches x++ and x += y, which read what they assign.
func isUpdate(n ast.Node) bool {
	stmt, ok := n.(*ast.AssignStmt)
	_, counts := n.(*ast.IncDecStmt)
	return counts || ok && stmt.Tok != token.ASSIGN && stmt.Tok != token.DEFINE
}

func follows(first, then ssa.Instruction) bool {
	i := slices.Index(then.Block().Instrs, then)
	return i > 0 && then.Block().Instrs[i-1] == first
}

// storesBefore returns the assignments whose stores to a cell can be the last before a point. nil stands for the entry.
func (o oracle) storesBefore(at point, cell *ssa.Alloc, v *types.Var) map[ast.Node]bool {
	found, seen := map[ast.Node]bool{}, map[*ssa.BasicBlock]bool{}
	var search func(point)
	search = func(at point) {
		for _, instruction := range slices.Backward(at.block.Instrs[:at.index]) {
			if store, ok := instruction.(*ssa.Store); ok && store.Addr == cell || instruction == cell {
				found[o.assignmentAround(instruction.Pos(), v)] = true
				return
			}
		}
		for _, pred := range at.block.Preds {
			if !seen[pred] {
				seen[pred] = true
				search(point{pred, len(pred.Instrs)})
			}
		}
	}
	search(at)
	return found
}

// assignmentAround returns the innermost statement or value spec at a position that assigns v, or nil.
func (o oracle) assignmentAround(pos token.Pos, v *types.Var) (innermost ast.Node) {
	ast.Inspect(o.fn.Syntax(), func(n ast.Node) bool {
		if n == nil || pos < n.Pos() || pos >= n.End() {
			return false
		}
		if o.IsAssigned(n, v) {
			innermost = n
		} else if choice, ok := n.(*ast.TypeSwitchStmt); ok && choice.Assign.Pos() == v.Pos() {
			innermost = choice.Assign
		}
		return true
	})
	return innermost
}

// checkAddressNoticed checks that a read is not pinned to plain assignments after a call was given the cell's address.
func (o oracle) checkAddressNoticed(id *ast.Ident, at point, cell *ssa.Alloc, reaching []index.Assignment) {
	for _, user := range *cell.Referrers() {
		call, ok := user.(*ssa.Call)
		if ok && (point{call.Block(), slices.Index(call.Block().Instrs, user)}).dominates(at) &&
			!slices.ContainsFunc(reaching, index.Assignment.TakesAddress) {
			o.Errorf("%s: %s may have been changed through its address by %v", o.Where(id), id.Name, call)
		}
	}
}
