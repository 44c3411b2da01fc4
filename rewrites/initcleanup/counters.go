package initcleanup

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/fixlife/fixlife/internal/analysis/values"
	"github.com/fixlife/fixlife/internal/rule"
)

// startsCounter reports whether a call gives something that counts. Exiting over a counter is a
// bug of its own, and exit-on-counter turns that exit into a retry, so it excuses no leak.
func startsCounter(p *rule.Pass, call *ast.CallExpr) bool {
	results := p.Results(call)
	return len(results) > 1 &&
		slices.ContainsFunc(typeutil.IntuitiveMethodSet(results[0], nil), func(method *types.Selection) bool {
			sig := method.Obj().(*types.Func).Signature()
			if sig.Results().Len() == 0 {
				return false
			}
			count, ok := sig.Results().At(0).Type().Underlying().(*types.Basic)
			return ok && count.Info()&types.IsNumeric != 0
		}) && isReadByPredicate(p, call)
}

// isReadByPredicate reports whether a call's result is only read later, by a function literal, as a breaker's counter is.
func isReadByPredicate(p *rule.Pass, call *ast.CallExpr) (read bool) {
	for _, u := range p.UsesOf(call, values.Query{}) {
		if u.Kind != values.Method {
			continue
		}
		if p.FuncOf(u.Node) == p.FuncOf(call) {
			return false
		}
		read = read || p.FuncOf(u.Node).Decl == nil
	}
	return read
}
