package flow

import (
	"go/ast"
	"regexp"
	"slices"
)

// mustName matches the names that libraries give to a function that gives up if it is handed an error.
var mustName = regexp.MustCompile(`^(Must\w*|CheckErr(or)?|(Fatal|Exit|Panic)(If|On)Err(or)?|NoError)$`)

// ExitsOnError reports whether call is a helper such as must(err), which does not return if its argument err is set.
func (g *Graph) ExitsOnError(call *ast.CallExpr, err ast.Expr) bool {
	helper, i := g.Called(call), slices.Index(call.Args, err)
	if helper == nil {
		return g.Callee(call) != nil && mustName.MatchString(g.Callee(call).Name())
	}
	if i < 0 || i >= helper.Sig.Params().Len() {
		return false
	}
	return Some(Own[*ast.CallExpr](helper.Body), func(exit *ast.CallExpr) bool {
		conditions := g.Conditions(exit)
		return len(conditions) == 1 && g.Implies(conditions[0], helper.Sig.Params().At(i), false) && g.Exits(exit)
	})
}
