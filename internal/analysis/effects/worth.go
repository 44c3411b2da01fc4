package effects

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// CannotMatter says why the shipped program never runs n, or returns "". No rule reports such code.
func (a *Analysis) CannotMatter(n ast.Node) string {
	switch {
	case a.isDead(n):
		return "this code cannot run"
	case a.OnlyTestsRun(n):
		return "only tests run this"
	}
	return ""
}

// isDead reports whether no path leads to n, or to a function literal around it.
func (a *Analysis) isDead(n ast.Node) bool {
	for fn := a.FuncOf(n); fn != nil && fn.Body != nil; fn = a.FuncOf(n) {
		if !index.Contains(fn.Body, n) {
			return false
		}
		if a.Visited(n) != nil && !a.CanRun(n) || slices.ContainsFunc(a.Guards(n), a.neverHolds) {
			return true
		}
		if _, literal := fn.Node.(*ast.FuncLit); !literal {
			break
		}
		n = fn.Node
	}
	return false
}

// neverHolds reports whether a condition is false in every build. Another file's constant,
// such as runtime.GOOS, may vary.
func (a *Analysis) neverHolds(c control.Condition) bool {
	value := a.Constant(c.Expr)
	if c.Tag != nil || value == nil || value.Kind() != constant.Bool || constant.BoolVal(value) == c.Holds {
		return false
	}
	return a.isSameInEveryBuild(c.Expr)
}

func (a *Analysis) isSameInEveryBuild(e ast.Node) bool {
	return !index.Some(index.All[*ast.Ident](e), func(id *ast.Ident) bool {
		obj := a.ObjectOf(id)
		if obj == nil || obj.Parent() == types.Universe {
			return false
		}
		if _, isConstant := obj.(*types.Const); !isConstant || !index.DeclaredIn(obj, a.FileOf(e).Syntax) {
			return true
		}
		spec := index.Enclosing[*ast.ValueSpec](a.Index, a.Declaration(obj))
		for _, value := range spec.Values {
			if !a.isSameInEveryBuild(value) {
				return true
			}
		}
		return false
	})
}
