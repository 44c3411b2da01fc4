// Package index is the ground floor of the analyses. It finds a node's parent, a name's
// declaration, uses and assignments, and the function around them, and it defines
// the access path and the three-valued answer. It loads packages only as questions reach them.
//
// Each analysis embeds the one below it, so its methods include theirs.
package index

import (
	"go/ast"
	"go/token"
	"go/types"
	"runtime"

	"github.com/fixlife/fixlife/internal/source"
)

// An Index memoises facts about one program. Its methods take syntax from any
// file of the main modules. It is not safe for concurrent use.
type Index struct {
	Program source.Program
	// Visiting is the node that Each last handed out, for the report of a crash.
	Visiting token.Pos
	// Interrupted, if not nil, is closed once nobody wants the answers. The question under way then ends in a panic.
	Interrupted <-chan struct{}

	// questions counts calls of checkpoint.
	questions int

	files map[*token.File]*fileIndex
	// These keep, by position, what was last looked up: a search in a large map mostly misses the processor's cache.
	recentFiles [1 << 10]*fileIndex
	recentNames [1 << 13]struct {
		name   *ast.Ident
		object types.Object
	}
	recentCalls [1 << 12]callTypes
	latestFunc  *Func

	names map[types.Object]string
	funcs map[ast.Node]*Func
	// implicitReturns maps the returns that ImplicitReturn made to their function's body.
	implicitReturns map[*ast.ReturnStmt]*ast.BlockStmt
	memos           memos
}

// New returns an empty index.
func New(prog source.Program) *Index {
	return &Index{
		Program: prog, files: map[*token.File]*fileIndex{}, funcs: map[ast.Node]*Func{}, names: map[types.Object]string{},
		implicitReturns: map[*ast.ReturnStmt]*ast.BlockStmt{}, memos: memos{tables: map[string]any{}},
	}
}

// checkpoint panics now and then if the run is Interrupted. It also turns runaway recursion
// into a panic, which spares the other rules: a stack overflow would end the process.
func (x *Index) checkpoint() {
	const interval, maxFrames = 1 << 16, 1 << 19
	if x.questions++; x.questions%interval != 0 {
		return
	}
	select {
	case <-x.Interrupted:
		panic("the run was interrupted")
	default:
	}
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		panic("its analysis does not end")
	}
}

// ImplicitReturn returns the statement that stands for running off the end of fn. It is not in
// the syntax tree, so it cannot be edited, but it has fn's body for its parent.
func (x *Index) ImplicitReturn(fn *Func) *ast.ReturnStmt {
	if fn.implicitReturn == nil {
		fn.implicitReturn = &ast.ReturnStmt{Return: fn.Body.Rbrace}
		x.implicitReturns[fn.implicitReturn] = fn.Body
	}
	return fn.implicitReturn
}

// IsImplicit reports whether n is some function's ImplicitReturn.
func (x *Index) IsImplicit(n ast.Node) bool {
	stmt, ok := n.(*ast.ReturnStmt)
	return ok && x.implicitReturns[stmt] != nil
}
