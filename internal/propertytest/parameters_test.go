package propertytest

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/fixlife/fixlife/internal/source"
)

// A parameter is a local variable that extracted code uses.
type parameter struct {
	variable  *types.Var
	uses      []inspector.Cursor
	byPointer bool
}

// parametersOf fails for code that needs a local type or constant.
func parametersOf(file *source.File, code inspector.Cursor) (params []*parameter, ok bool) {
	info := file.Pkg.Info
	for use := range code.Preorder((*ast.Ident)(nil)) {
		obj := info.Uses[use.Node().(*ast.Ident)]
		if _, isImport := obj.(*types.PkgName); isImport || obj == nil || obj.Pkg() == nil || obj.Parent() == nil ||
			obj.Parent() == obj.Pkg().Scope() || code.Node().Pos() <= obj.Pos() && obj.Pos() < code.Node().End() {
			continue
		}
		v, ok := obj.(*types.Var)
		if !ok {
			return nil, false
		}
		i := slices.IndexFunc(params, func(p *parameter) bool { return p.variable == v })
		if i < 0 {
			i, params = len(params), append(params, &parameter{variable: v})
		}
		params[i].uses = append(params[i].uses, use)
		// A copy would miss a write by the code itself, or one made while a loop or closure of it still reads.
		params[i].byPointer = params[i].byPointer || isWritten(info, use) || isReadLater(use, code) && changes(info, v, code)
	}
	return params, true
}

func (p *parameter) dereferences() (edits []edit) {
	_, isStruct := p.variable.Type().Underlying().(*types.Struct)
	for _, use := range p.uses {
		if !isStruct || use.ParentEdgeKind() != edge.SelectorExpr_X {
			edits = append(edits, replace(use.Node().Pos(), use.Node().End(), "(*"+p.variable.Name()+")"))
		}
	}
	return edits
}

func isReadLater(use, code inspector.Cursor) bool {
	for around := range use.Enclosing((*ast.FuncLit)(nil), (*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)) {
		return code.Contains(around)
	}
	return false
}

// changes reports whether a variable may get a second value in the function around some code.
func changes(info *types.Info, v *types.Var, code inspector.Cursor) bool {
	for fn := range code.Enclosing((*ast.FuncDecl)(nil)) {
		for at := range fn.Preorder((*ast.Ident)(nil)) {
			id := at.Node().(*ast.Ident)
			_, inRange := at.Parent().Node().(*ast.RangeStmt)
			if info.Uses[id] == v && isWritten(info, at) || info.Defs[id] == v && inRange {
				return true
			}
		}
	}
	return v.Kind() == types.ResultVar
}

// isWritten reports whether an expression, or a part that lies within it, is assigned or has its address taken.
func isWritten(info *types.Info, at inspector.Cursor) bool {
	switch at.ParentEdgeKind() {
	case edge.AssignStmt_Lhs, edge.IncDecStmt_X, edge.RangeStmt_Key, edge.RangeStmt_Value:
		return true
	case edge.UnaryExpr_X:
		return at.Parent().Node().(*ast.UnaryExpr).Op == token.AND
	case edge.ParenExpr_X:
		return isWritten(info, at.Parent())
	case edge.SelectorExpr_X:
		selector := at.Parent().Node().(*ast.SelectorExpr)
		_, isStruct := info.TypeOf(selector.X).Underlying().(*types.Struct)
		return takesAddress(info, selector) || isStruct && isWritten(info, at.Parent())
	case edge.IndexExpr_X, edge.SliceExpr_X:
		_, isArray := info.TypeOf(at.Node().(ast.Expr)).Underlying().(*types.Array)
		return isArray
	}
	return false
}

// takesAddress reports whether a selector is a pointer method of an operand that is no pointer.
func takesAddress(info *types.Info, selector *ast.SelectorExpr) bool {
	method, ok := info.Uses[selector.Sel].(*types.Func)
	if !ok || method.Signature().Recv() == nil {
		return false
	}
	_, wantsPointer := method.Signature().Recv().Type().(*types.Pointer)
	_, isPointer := info.TypeOf(selector.X).Underlying().(*types.Pointer)
	return wantsPointer && !isPointer
}
