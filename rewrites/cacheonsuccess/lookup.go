package cacheonsuccess

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A lookup is a call that can fail, with the places that receive its outcome.
type lookup struct {
	call *ast.CallExpr
	fn   *index.Func
	// stmt is the assignment, value spec or return statement that makes the call.
	stmt ast.Node
	// err is nil where the error is assigned to blank.
	err     ast.Expr
	blank   *ast.Ident
	results []ast.Expr
}

// lookupAt returns the lookup that call is, or nil if it has no error or nothing receives its results.
func (c checker) lookupAt(call *ast.CallExpr) *lookup {
	errIndex := slices.IndexFunc(c.Results(call), index.IsError)
	if errIndex < 0 {
		return nil
	}
	l := &lookup{call: call, fn: c.FuncOf(call), stmt: c.Parent(call)}
	if l.fn == nil {
		return nil
	}
	for i := range c.Results(call) {
		target := c.AssignedTo(call, i)
		if ret, ok := l.stmt.(*ast.ReturnStmt); ok && len(ret.Results) == 1 {
			target = namedResult(l.fn, i)
		}
		id, _ := target.(*ast.Ident)
		switch isBlank := id != nil && id.Name == "_"; {
		case target == nil:
			return nil
		case i == errIndex && isBlank:
			l.blank = id
		case i == errIndex:
			l.err = target
		case !isBlank:
			l.results = append(l.results, target)
		}
	}
	for _, arg := range call.Args {
		if c.isOutParameter(arg) {
			l.results = append(l.results, index.Unaddress(arg))
		}
		if callback, ok := arg.(*ast.FuncLit); ok {
			l.results = append(l.results, c.filledBy(callback)...)
		}
	}
	return l
}

// filledBy lists the outer locals that a callback, as of a retry helper, assigns the results of a fallible call to.
func (c checker) filledBy(callback *ast.FuncLit) []ast.Expr {
	var filled []ast.Expr
	for assign := range index.Own[*ast.AssignStmt](callback) {
		for _, target := range assign.Lhs {
			if v := c.LocalOf(target); v != nil && !index.DeclaredIn(v, callback) && !index.IsError(v.Type()) && c.isFallible(assign.Rhs[0]) {
				filled = append(filled, target)
			}
		}
	}
	return filled
}

func namedResult(fn *index.Func, i int) ast.Expr {
	if fn.Type.Results == nil {
		return nil
	}
	for _, field := range fn.Type.Results.List {
		if i < len(field.Names) {
			return field.Names[i]
		}
		i -= len(field.Names)
	}
	return nil
}

// isOutParameter reports whether arg points to an empty local, for the callee to fill.
func (c checker) isOutParameter(arg ast.Expr) bool {
	v := c.LocalOf(index.Unaddress(arg))
	if _, isPointer := c.TypeOf(arg).(*types.Pointer); !isPointer || v == nil {
		return false
	}
	declaration, ok := c.AssignmentAt(c.Declaration(v))
	if !ok || declaration.Value == nil {
		return index.Unaddress(arg) != ast.Unparen(arg) && !index.IsParameter(v)
	}
	literal, isLiteral := index.Unaddress(declaration.Value).(*ast.CompositeLit)
	return isLiteral && len(literal.Elts) == 0 || c.CallTo(declaration.Value, "new", "make") != nil
}
