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
		if a.saysFirstUse(fn, c, nil) {
			return c.Expr
		}
	}
	return nil
}

// saysFirstUse reports whether a test in fn finds missing what later callers would be given. A helper may be told so.
func (a *Analysis) saysFirstUse(fn *index.Func, c control.Condition, seen []*index.Func) bool {
	if fn == nil || slices.Contains(seen, fn) {
		return false
	}
	if told := a.LocalOf(c.Expr); told != nil && fn.ParamIndex(told) >= 0 && fn.Obj != nil && !fn.Obj.Exported() {
		return slices.ContainsFunc(a.Callers(fn).Calls, func(call *ast.CallExpr) bool {
			passed, _ := a.Passed(call, fn, told)
			return slices.ContainsFunc(control.Condition{
				Expr: passed, Holds: c.Holds,
			}.Parts(), func(part control.Condition) bool {
				return a.saysFirstUse(a.FuncOf(call), part, append(seen, fn))
			})
		})
	}
	value, lookup := a.missed(c)
	if value == nil {
		return a.startsLazily(fn, c)
	}
	// An exported method that goes on to use what it found does so on behalf of whoever calls it.
	serves := fn.Obj != nil && fn.Obj.Exported() && a.isKeyed(lookup) && a.usesHit(value, lookup)
	return serves || a.startsLazily(fn, c) || a.handsOut(fn, value, lookup) || a.callerHandsOut(fn, lookup, nil)
}

// callerHandsOut reports whether fn only fills in a field or an element of one, which a caller then returns.
func (a *Analysis) callerHandsOut(fn *index.Func, lookup ast.Expr, seen []*index.Func) bool {
	if element, ok := ast.Unparen(lookup).(*ast.IndexExpr); ok {
		lookup = element.X
	}
	field := a.VarOf(lookup)
	if field == nil || !field.IsField() || fn == nil || fn.Obj == nil || fn.Obj.Exported() || slices.Contains(seen, fn) {
		return false
	}
	return slices.ContainsFunc(a.Callers(fn).Calls, func(call *ast.CallExpr) bool {
		caller := a.FuncOf(call)
		return caller != nil && (a.callerHandsOut(caller, lookup, append(seen, fn)) ||
			index.Some(index.OwnIn[*ast.ReturnStmt](caller), func(stmt *ast.ReturnStmt) bool {
				return len(stmt.Results) > 0 && !index.IsError(a.TypeOf(stmt.Results[0])) &&
					a.Mentions(stmt.Results[0], field)
			}))
	})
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
		if stored := a.VarOf(each.Value); each.Value != nil && each.Result == result &&
			(a.isKeyed(each.Value) || stored != nil && !index.IsLocal(stored)) {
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
	if v := a.VarOf(flag); c.Holds || v == nil || index.IsLocal(v) || fn.Sig.Results().Len() == 0 ||
		index.IsError(fn.Sig.Results().At(0).Type()) {
		return false
	}
	_, returnsBasic := fn.Sig.Results().At(0).Type().Underlying().(*types.Basic)
	return !returnsBasic && index.Some(index.OwnIn[*ast.AssignStmt](fn), func(each *ast.AssignStmt) bool {
		return a.Spelling(each.Lhs[0]) == a.Spelling(c.Expr)
	})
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
	for ret := range index.OwnIn[*ast.ReturnStmt](fn) {
		for e := range index.Own[ast.Expr](ret) {
			if !a.Same(e, value) && a.Spelling(e) != a.Spelling(lookup) {
				continue
			}
			v := a.LocalOf(e)
			if v == nil {
				return true
			}
			if reaching, _ := a.Reaching(v, e); slices.ContainsFunc(reaching, func(each index.Assignment) bool {
				return each.Value == lookup
			}) {
				return true
			}
		}
	}
	return false
}
