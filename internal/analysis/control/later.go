package control

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// CanChangeAfter reports whether write, which changes v or something that it leads to, can run after site has and
// get to the same variable. Unlike CanFollow, it knows that a declaration which runs again makes another variable.
func (a *Analysis) CanChangeAfter(site, write ast.Node, v *types.Var) bool {
	fn, writer := a.FuncOf(site), a.FuncOf(write)
	switch {
	case writer == nil:
		return false
	case writer != fn:
		return !index.Contains(writer.Node, site) && !index.DeclaredIn(v, writer.Node) || a.CanFollow(site, write)
	case fn.Decl == nil && !index.DeclaredIn(v, fn.Node) &&
		(a.HowRun(fn.Node.(*ast.FuncLit)) == AsValue || a.Repeats(fn.Node)):
		return true
	}
	// From Go 1.22 each pass has its own copy of a loop's variables.
	perPass := a.FileOf(site).GoAtLeast("go1.22")
	if loop, ok := a.Parent(write).(*ast.ForStmt); ok && perPass && loop.Init != nil && index.DeclaredIn(v, loop.Init) {
		return false
	}
	declares := func(m Move) bool {
		return (m.Enter == nil || perPass) &&
			slices.ContainsFunc(index.AssignedBy(m.Assigner()), func(target ast.Expr) bool {
				return target.Pos() == v.Pos()
			})
	}
	return a.Reaches(site, func(m Move) bool { return m.Enter == write || m.Runs(write) }, declares)
}
