package cacheonsuccess

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

// remove deletes a store with what was there only for its sake: its lock, the
// locals that it alone used, and a branch left empty. It returns the first thing deleted.
func (c checker) remove(fix *rule.Fix, stmt ast.Stmt) ast.Node {
	doomed := c.withOrphans(c.withOwnLock(stmt))
	block := c.Parent(stmt)
	if len(doomed) == len(index.Statements(block)) {
		switch parent := c.Parent(block).(type) {
		case *ast.IfStmt:
			if c.removeBranch(fix, parent, block) {
				return block
			}
		case *ast.FuncLit:
			if launch, ok := c.Statement(parent).(*ast.GoStmt); ok && launch.Call.Fun == parent &&
				c.hasQuietArguments(launch) {
				return c.remove(fix, launch)
			}
		}
	}
	for _, s := range doomed {
		fix.Remove(s)
	}
	return doomed[0]
}

// removeBranch deletes one branch of an if, and reports whether it could.
func (c checker) removeBranch(fix *rule.Fix, stmt *ast.IfStmt, branch ast.Node) bool {
	if c.HasComment(stmt.Pos(), stmt.Body.Pos()) {
		return false // the header is copied as text, which would double its comments
	}
	head := "if "
	if stmt.Init != nil {
		head += c.Text(stmt.Init) + "; "
	}
	tested, isNil := c.NilTest(control.Condition{Expr: stmt.Cond, Holds: true})
	otherwise, _ := stmt.Else.(*ast.BlockStmt)
	switch {
	case branch == stmt.Else:
		fix.Replace(stmt, fmt.Sprintf("%s%s {\n%s\n}", head, c.Text(stmt.Cond), fix.MoveBody(stmt.Body)))
	case tested == nil || isNil || c.PathOf(tested).Root == nil:
		return false
	case otherwise != nil:
		fix.Replace(stmt, fmt.Sprintf("%s%s == nil {\n%s\n}", head, c.Text(tested), fix.MoveBody(otherwise)))
	case stmt.Else == nil && stmt.Init == nil && c.Statement(stmt) == stmt:
		fix.Remove(stmt)
	default:
		return false
	}
	return true
}

// withOwnLock returns stmt, with the statements around it if they lock a mutex for it alone.
func (c checker) withOwnLock(stmt ast.Stmt) []ast.Stmt {
	before, after := c.Siblings(stmt)
	mutexOf := func(list []ast.Stmt, i int, method string) ast.Expr {
		if i < 0 || i >= len(list) {
			return nil
		}
		call := index.CallStatement(list[i])
		if deferred, ok := list[i].(*ast.DeferStmt); ok {
			call = deferred.Call
		}
		if call == nil || c.CallTo(call, "sync.Mutex."+method, "sync.RWMutex."+method) == nil {
			return nil
		}
		return c.Receiver(call)
	}
	last := len(before) - 1
	if c.Same(mutexOf(before, last, "Lock"), mutexOf(after, 0, "Unlock")) && index.CallStatement(after[0]) != nil {
		return []ast.Stmt{before[last], stmt, after[0]}
	}
	if c.Same(mutexOf(before, last-1, "Lock"), mutexOf(before, last, "Unlock")) &&
		index.CallStatement(before[last]) == nil && c.onlyReturnsLocals(stmt, after) {
		return []ast.Stmt{before[last-1], before[last], stmt}
	}
	return []ast.Stmt{stmt}
}

// onlyReturnsLocals reports whether the function ends after stmt without touching anything that a lock could guard.
func (c checker) onlyReturnsLocals(stmt ast.Stmt, after []ast.Stmt) bool {
	fn := c.FuncOf(stmt)
	if len(after) == 0 {
		return c.Parent(stmt) == fn.Body
	}
	ret, ok := after[0].(*ast.ReturnStmt)
	return ok && !slices.ContainsFunc(ret.Results, func(e ast.Expr) bool {
		return c.LocalOf(e) == nil && !c.IsNil(e) && c.Constant(e) == nil
	})
}

// withOrphans adds the earlier statements of the block that define a local for the doomed statements alone.
func (c checker) withOrphans(doomed []ast.Stmt) []ast.Stmt {
	before, _ := c.Siblings(doomed[0])
	for _, stmt := range slices.Backward(before) {
		var v *types.Var
		for id := range index.Own[*ast.Ident](stmt) {
			if local := c.LocalOf(id); local != nil && c.SoleDefinition(local) == stmt {
				v = local
			}
		}
		if v == nil || !c.Only(stmt, effects.Reads).Holds() {
			continue
		}
		usedElsewhere := slices.ContainsFunc(c.Uses(v), func(use *ast.Ident) bool {
			return !slices.ContainsFunc(doomed, func(s ast.Stmt) bool { return index.Contains(s, use) })
		})
		if !usedElsewhere {
			doomed = slices.Insert(doomed, 0, stmt)
		}
	}
	return doomed
}

func (c checker) hasQuietArguments(launch *ast.GoStmt) bool {
	return !slices.ContainsFunc(launch.Call.Args, func(arg ast.Expr) bool { return !c.Only(arg, effects.Reads).Holds() })
}
