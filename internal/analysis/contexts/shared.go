package contexts

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// SharedReason says why work that FirstUse finds at a node must not get its caller's context.
func (a *Analysis) SharedReason(at ast.Node) string {
	return fmt.Sprintf("the work is started on first use (%s) and shared, so it must not end with the first caller's context; "+
		"give its owner a context of its own", a.Where(at))
}

// FirstUse returns what makes site run only for the first of many callers, or nil:
// a sync.Once, or a lookup that missed, whose hit would have been handed out.
func (a *Analysis) FirstUse(site ast.Node) ast.Node { return a.firstUse(site, nil) }

// firstUse is FirstUse for the functions from site out to the one that holds a declaration, if given.
func (a *Analysis) firstUse(site ast.Node, declaration *ast.Ident) ast.Node {
	for fn := a.FuncOf(site); fn != nil; site, fn = fn.Node, a.FuncOf(fn.Node) {
		if miss := a.missedLookup(fn, site); miss != nil {
			return miss
		}
		if declaration != nil && index.Contains(fn.Node, declaration) {
			break
		}
		if call, ok := a.Parent(fn.Node).(*ast.CallExpr); ok && library.RunsOnce(a.CalleeName(call)) {
			return call
		}
	}
	return nil
}

func (a *Analysis) missedLookup(fn *index.Func, site ast.Node) ast.Node {
	for _, c := range a.Guards(site) {
		value, lookup := a.missed(c)
		if a.startsLazily(fn, c) {
			return c.Expr
		}
		if value == nil {
			continue
		}
		// An exported method that goes on to use what it found does so on behalf of whoever calls it.
		serves := fn.Obj != nil && fn.Obj.Exported() && a.isKeyed(lookup) && a.usesHit(value, lookup)
		if serves || a.handsOut(fn, value, lookup) {
			return c.Expr
		}
	}
	return nil
}

// missed returns the lookup that a condition says found nothing, and where its value went.
func (a *Analysis) missed(c control.Condition) (value, lookup ast.Expr) {
	tested, isNil := a.NilTest(c)
	if isNil && index.IsError(a.TypeOf(tested)) {
		return nil, nil
	}
	if v := a.VarOf(tested); isNil && (v != nil && !index.IsLocal(v) || a.isKeyed(tested)) {
		return tested, tested
	}
	result := 0
	if !isNil {
		tested, result = c.Expr, 1
	}
	v := a.LocalOf(tested)
	if v == nil || !isNil && c.Holds {
		return nil, nil
	}
	reaching, _ := a.Reaching(v, tested)
	for _, each := range reaching {
		if stored := a.VarOf(each.Value); each.Value != nil && each.Result == result && (a.isKeyed(each.Value) || stored != nil && !index.IsLocal(stored)) {
			return a.AssignedTo(each.Value, 0), each.Value
		}
	}
	return nil, nil
}

// startsLazily reports whether c finds a stored flag unset, in a function that sets it and returns something stored.
func (a *Analysis) startsLazily(fn *index.Func, c control.Condition) bool {
	flag := ast.Unparen(c.Expr)
	if index, ok := flag.(*ast.IndexExpr); ok {
		flag = index.X
	}
	if v := a.VarOf(flag); c.Holds || v == nil || index.IsLocal(v) || fn.Sig.Results().Len() == 0 || index.IsError(fn.Sig.Results().At(0).Type()) {
		return false
	}
	_, returnsBasic := fn.Sig.Results().At(0).Type().Underlying().(*types.Basic)
	return !returnsBasic && index.Some(index.Own[*ast.AssignStmt](fn.Body), func(each *ast.AssignStmt) bool { return a.Spelling(each.Lhs[0]) == a.Spelling(c.Expr) })
}

// usesHit reports whether what a lookup found is used for anything but stopping it.
func (a *Analysis) usesHit(value, lookup ast.Expr) bool {
	v := a.LocalOf(value)
	return v != nil && slices.ContainsFunc(a.Uses(v), func(use *ast.Ident) bool {
		_, assigned := a.AssignmentAt(use)
		selector, selected := a.Parent(use).(*ast.SelectorExpr)
		if assigned || a.CallOf(use) != nil || selected && library.IsStopName(selector.Sel.Name) {
			return false
		}
		reaching, _ := a.Reaching(v, use)
		return slices.ContainsFunc(reaching, func(each index.Assignment) bool { return each.Value == lookup })
	})
}

// isKeyed reports whether e reads from a map, or calls a getter of the form (value, found).
func (a *Analysis) isKeyed(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		_, isMap := a.TypeOf(e.X).Underlying().(*types.Map)
		return isMap && (a.LocalOf(e.X) == nil || index.IsParameter(a.LocalOf(e.X)))
	case *ast.CallExpr:
		results := a.Results(e)
		return a.Receiver(e) != nil && len(results) == 2 && types.Identical(results[1], types.Typ[types.Bool])
	}
	return false
}

// handsOut reports whether fn can return what a lookup found.
func (a *Analysis) handsOut(fn *index.Func, value, lookup ast.Expr) bool {
	for ret := range index.Own[*ast.ReturnStmt](fn.Body) {
		for e := range index.Own[ast.Expr](ret) {
			if !a.Same(e, value) && a.Spelling(e) != a.Spelling(lookup) {
				continue
			}
			v := a.LocalOf(e)
			if v == nil {
				return true
			}
			if reaching, _ := a.Reaching(v, e); slices.ContainsFunc(reaching, func(each index.Assignment) bool { return each.Value == lookup }) {
				return true
			}
		}
	}
	return false
}
