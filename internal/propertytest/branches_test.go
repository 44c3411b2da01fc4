package propertytest

import (
	"fmt"
	"go/ast"
	"go/token"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/fixlife/fixlife/internal/source"
)

// ifToSwitch turns `if init; c { A } else { B }` into `switch init; { case c: A; default: B }`.
func ifToSwitch(_ *source.File, at inspector.Cursor) []edit {
	stmt, ok := at.Node().(*ast.IfStmt)
	if !ok || !isPlainIf(at, stmt) {
		return nil
	}
	for jump := range at.Preorder((*ast.BranchStmt)(nil)) {
		if branch := jump.Node().(*ast.BranchStmt); branch.Tok == token.BREAK && branch.Label == nil && leaves(jump, at) {
			return nil // the switch would catch it
		}
	}
	edits := []edit{
		replace(stmt.If, stmt.If+token.Pos(len("if")), "switch"),
		insert(stmt.Cond.Pos(), "{\ncase "),
		replace(stmt.Cond.End(), stmt.Body.Lbrace+1, ":"),
	}
	if stmt.Else != nil {
		edits = append(edits, replace(stmt.Body.Rbrace, stmt.Else.Pos()+1, "\ndefault:"))
	}
	return edits
}

// ifToGoto turns `if c { A } else { B }` into `if !(c) { goto other }; { A }; goto end; other: { B }; end:`.
func ifToGoto(_ *source.File, at inspector.Cursor) []edit {
	stmt, ok := at.Node().(*ast.IfStmt)
	if !ok || !isPlainIf(at, stmt) || stmt.Else != nil && mayEndFunction(at) {
		return nil
	}
	edits := []edit{insert(stmt.Cond.Pos(), "if !(")}
	end, other := "\nend: ;", "end"
	if stmt.Init == nil {
		edits = append(edits, replace(stmt.If, stmt.Cond.Pos(), ""))
	} else {
		edits, end = append(edits, replace(stmt.If, stmt.Init.Pos(), "{\n")), end+"\n}"
	}
	if stmt.Else != nil {
		edits, other = append(edits, replace(stmt.Body.End(), stmt.Else.Pos(), "\ngoto end\nother:\n")), "other"
	}
	return append(edits, insert(stmt.Cond.End(), fmt.Sprintf(") {\ngoto %s\n}\n", other)), insert(stmt.End(), end))
}

// isPlainIf leaves out chains: taking one apart makes room for a statement, and want of that is a fair reason to refuse.
func isPlainIf(at inspector.Cursor, stmt *ast.IfStmt) bool {
	_, chained := stmt.Else.(*ast.IfStmt)
	return !chained && inStatementList(at)
}

func inStatementList(at inspector.Cursor) bool {
	switch at.Node().(type) {
	case *ast.CaseClause, *ast.CommClause:
		return false
	}
	kind := at.ParentEdgeKind()
	return kind == edge.BlockStmt_List || kind == edge.CaseClause_Body || kind == edge.CommClause_Body
}

// mayEndFunction reports whether a statement may be the one that spares a function with results its last return.
func mayEndFunction(at inspector.Cursor) bool {
	for ; ; at = at.Parent() {
		switch n := at.Node().(type) {
		case *ast.FuncDecl:
			return n.Type.Results != nil
		case *ast.FuncLit:
			return n.Type.Results != nil
		}
		if _, followed := at.NextSibling(); followed && inStatementList(at) {
			return false
		}
	}
}

// leaves reports whether a return, defer or branch statement reaches beyond a piece of code that holds it.
func leaves(jump, code inspector.Cursor) bool {
	branch, _ := jump.Node().(*ast.BranchStmt)
	for around := range jump.Enclosing() {
		switch around.Node().(type) {
		case *ast.FuncLit:
			return false
		case *ast.ForStmt, *ast.RangeStmt:
			if branch != nil && branch.Label == nil {
				return false
			}
		case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
			if branch != nil && branch.Label == nil && branch.Tok != token.CONTINUE {
				return false
			}
		}
		if around == code {
			break
		}
	}
	return true
}
