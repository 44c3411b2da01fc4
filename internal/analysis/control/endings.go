package control

import (
	"go/ast"

	"golang.org/x/tools/go/cfg"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// endings finds the blocks that a jump or an empty select ends. go/cfg gives those statements no node.
func (a *Analysis) endings(fn *index.Func, blocks []*cfg.Block) map[*cfg.Block]Move {
	// opens has the block in which a statement list or a labelled statement begins; follows
	// has the one after a statement.
	opens, follows := map[ast.Node]*cfg.Block{fn.Body: blocks[0]}, map[ast.Node]*cfg.Block{}
	var enders []ast.Stmt
	for _, block := range blocks {
		for _, n := range block.Nodes {
			if _, declares := n.(*ast.ValueSpec); declares {
				n = a.Statement(n)
			}
			if follows[n] == nil {
				follows[n] = block
			}
		}
	}
	for _, block := range blocks {
		switch block.Kind {
		case cfg.KindIfThen:
			opens[block.Stmt.(*ast.IfStmt).Body] = block
		case cfg.KindIfElse:
			opens[block.Stmt.(*ast.IfStmt).Else] = block
		case cfg.KindForBody, cfg.KindRangeBody:
			opens[index.LoopBody(block.Stmt)] = block
		case cfg.KindSwitchCaseBody, cfg.KindSelectCaseBody, cfg.KindLabel:
			opens[block.Stmt] = block
		case cfg.KindSwitchNextCase, cfg.KindSelectAfterCase:
			// A default with no block of its own goes on in the one after the last case.
			opens[a.Parent(block.Stmt)] = block
		case cfg.KindIfDone, cfg.KindForDone, cfg.KindRangeDone, cfg.KindSwitchDone,
			cfg.KindSelectDone, cfg.KindUnreachable:
			_, jumps := block.Stmt.(*ast.BranchStmt)
			if choice, ok := block.Stmt.(*ast.SelectStmt); jumps || ok && len(choice.Body.List) == 0 {
				enders = append(enders, block.Stmt)
			}
			follows[block.Stmt] = block
		}
	}
	var before, after func(ast.Node) *cfg.Block
	before = func(n ast.Node) *cfg.Block {
		if opens[n] != nil {
			return opens[n]
		}
		if stmt, ok := n.(ast.Stmt); ok && a.Statement(stmt) == stmt {
			if earlier, _ := a.Siblings(stmt); len(earlier) > 0 {
				return after(earlier[len(earlier)-1])
			}
		}
		return before(a.Parent(n))
	}
	after = func(n ast.Node) *cfg.Block {
		if labelled, ok := n.(*ast.LabeledStmt); ok {
			return after(labelled.Stmt)
		}
		if list := index.Statements(n); len(list) > 0 {
			return after(list[len(list)-1])
		}
		if follows[n] != nil {
			return follows[n]
		}
		return before(n)
	}
	endings := map[*cfg.Block]Move{}
	for _, stmt := range enders {
		if choice, ok := stmt.(*ast.SelectStmt); ok {
			endings[before(stmt)] = Move{Select: choice}
		} else {
			endings[before(stmt)] = Move{Node: stmt}
		}
	}
	return endings
}
