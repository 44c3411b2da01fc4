package calls

import (
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// OnlyTestsRun reports whether n is test support, which the shipped program never runs: its function takes a
// *testing.T, or only tests and other test support refer to it. If other modules can call the function, or an
// interface can, it or its package must also be named as test support. Code that nothing refers
// to is not, unless so named.
//
// It serves to keep a finding quiet, and licenses no fix. It is false inside a test file, where users have asked for
// findings. It follows callers into other packages, so ask it of a site that has matched.
func (a *Analysis) OnlyTestsRun(n ast.Node) bool {
	fn := a.DeclOf(n)
	return fn != nil && !a.FileOf(n).Test && a.isTestSupport(fn)
}

func (a *Analysis) isTestSupport(fn *index.Func) bool {
	if library.TakesTest(fn.Sig) {
		return true
	}
	named := library.IsTestSupport(fn.Obj) || library.IsTestSupportPackage(fn.Obj.Pkg())
	if fn.IsMain() || fn.IsInit() || LinkDirective(fn) != "" || !named && a.IsAPI(fn.Obj) {
		return false
	}
	return index.Fixpoint(a.Index, "test support", fn, true, func() bool {
		uses := slices.DeleteFunc(slices.Clone(a.Uses(fn.Obj)), func(use *ast.Ident) bool { return a.DeclOf(use) == fn })
		if slices.ContainsFunc(uses, func(use *ast.Ident) bool { return !a.OnlyTestsRun(use) }) ||
			!a.ModuleUsesKnown(fn.Obj).Holds() {
			return false
		}
		if fn.Sig.Recv() != nil && a.Satisfies(fn.Obj) != "" {
			return named && a.isTestType(fn)
		}
		return named || len(uses) > 0 || a.IsNamedInTests(fn.Obj)
	})
}

// isTestType reports whether only test support makes the type whose method fn is, so that no interface holds one.
func (a *Analysis) isTestType(fn *index.Func) bool {
	owner := index.Named(fn.Sig.Recv().Type())
	return owner != nil && !slices.ContainsFunc(a.Uses(owner.Obj()), func(use *ast.Ident) bool {
		user := a.DeclOf(use)
		if user == nil || user.Decl.Recv != nil && index.Contains(user.Decl.Recv, use) {
			spec := index.Enclosing[*ast.ValueSpec](a.Index, use)
			return spec != nil && !index.IsBlank(spec.Names[0])
		}
		return !a.OnlyTestsRun(use)
	})
}
