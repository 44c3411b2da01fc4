package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// LatestCopies returns the statements before which to copy v, as late as still covers each of the uses that lead to
// the writes, so that a pass which only reads pays nothing.
func (a *Analysis) LatestCopies(v *types.Var, uses []caches.Ref, writes []*caches.Write) ([]ast.Stmt, index.Answer) {
	p := &copyPlacer{a: a, v: v, answer: index.Proved()}
	var anchors []ast.Node
	for i, use := range uses {
		anchors = append(anchors, use.Expr)
		reaching, _ := a.Reaching(v, use.Expr)
		for _, each := range reaching {
			if !each.TakesAddress() && a.givesShared(each, use, writes[i].Referent) {
				p.sources = append(p.sources, each.Node)
			}
		}
		p.answer = p.answer.And(a.isTakenToWrite(use.Expr, writes))
	}
	p.inList(a.Owner(v).Body.List, anchors)
	return p.before, p.answer
}

// givesShared reports whether an assignment can give a local the shared value.
func (a *Analysis) givesShared(each index.Assignment, use caches.Ref, shared caches.Referent) bool {
	if each.Value == nil {
		return true
	}
	use.Expr, use.Result = each.Value, each.Result
	return slices.ContainsFunc(a.ReferentsOf(use).All, func(r caches.Referent) bool { return r.Expr == shared.Expr })
}

// isTakenToWrite answers whether a part that a use takes out is written before the function can decide to leave.
// If not, a copy would have to come before that decision.
func (a *Analysis) isTakenToWrite(use ast.Expr, writes []*caches.Write) index.Answer {
	writesIn := func(stmt ast.Stmt) bool {
		return slices.ContainsFunc(writes, func(w *caches.Write) bool { return index.Contains(stmt, w.Site) })
	}
	stmt := a.Statement(use)
	if stmt == nil || writesIn(stmt) {
		return index.Proved()
	}
	_, after := a.Siblings(stmt)
	for _, next := range after {
		if writesIn(next) {
			break
		}
		for ret := range index.Own[*ast.ReturnStmt](next) {
			if !a.IsFailure(ret) {
				return index.Undecided(use, "a part is taken out before it is known whether anything will be written")
			}
		}
	}
	return index.Proved()
}

// A copyPlacer goes down through the statements that hold anchors: the uses that must see the copy.
type copyPlacer struct {
	a *Analysis
	v *types.Var
	// sources are the assignments that give v the shared value.
	sources []ast.Node
	before  []ast.Stmt
	answer  index.Answer
}

func (p *copyPlacer) inList(list []ast.Stmt, anchors []ast.Node) {
	for i, stmt := range list {
		isInside := func(n ast.Node) bool { return index.Contains(stmt, n) }
		inside := slices.DeleteFunc(slices.Clone(anchors), func(n ast.Node) bool { return !isInside(n) })
		if anchors = slices.DeleteFunc(slices.Clone(anchors), isInside); len(inside) == 0 {
			continue
		}
		defines := index.DeclaredIn(p.v, stmt) || slices.ContainsFunc(p.sources, isInside)
		leadsOn := slices.ContainsFunc(anchors, func(later ast.Node) bool {
			return slices.ContainsFunc(inside, func(n ast.Node) bool { return p.a.CanFollow(n, later) })
		})
		if (defines || !leadsOn) && p.inBranches(stmt, inside, defines) {
			continue
		}
		_, labelled := stmt.(*ast.LabeledStmt)
		reassigned := slices.ContainsFunc(p.sources, func(source ast.Node) bool {
			return slices.ContainsFunc(list[i:], func(later ast.Stmt) bool { return index.Contains(later, source) })
		})
		if defines || reassigned || labelled && index.LoopBody(stmt.(*ast.LabeledStmt).Stmt) == nil {
			p.answer = p.answer.And(index.Undecided(stmt, "there is no place for a copy between the read and the write"))
		}
		p.before = append(p.before, stmt)
		return
	}
}

// inBranches places copies inside a statement, and reports whether it could. It goes into a loop or
// a function literal only if that is where v gets its value.
func (p *copyPlacer) inBranches(stmt ast.Stmt, anchors []ast.Node, defines bool) bool {
	var blocks []ast.Node
	ast.Inspect(stmt, func(n ast.Node) bool {
		if n == nil {
			return false
		}
		_, isLiteral := n.(*ast.FuncLit)
		switch p.a.Parent(n).(type) {
		case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
			if _, isBody := n.(*ast.BlockStmt); isBody {
				return true
			}
		}
		if index.Statements(n) != nil {
			blocks = append(blocks, n)
			return false
		}
		return defines || !isLiteral && index.LoopBody(n) == nil
	})
	inBlock := func(block, n ast.Node) bool {
		return slices.ContainsFunc(index.Statements(block), func(s ast.Stmt) bool { return index.Contains(s, n) })
	}
	if slices.ContainsFunc(anchors, func(n ast.Node) bool {
		return !slices.ContainsFunc(blocks, func(block ast.Node) bool { return inBlock(block, n) })
	}) {
		return false
	}
	// More copies than this read worse than one before the statement.
	const maxCopies = 2
	outer, answer := p.before, p.answer
	for _, block := range blocks {
		p.inList(index.Statements(block), slices.DeleteFunc(slices.Clone(anchors), func(n ast.Node) bool {
			return !inBlock(block, n)
		}))
	}
	if !defines && len(p.before)-len(outer) > maxCopies {
		p.before, p.answer = outer, answer
		return false
	}
	return true
}
