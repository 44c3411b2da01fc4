package flow

import (
	"go/ast"
	"go/types"
	"slices"
)

var onceFunctions = []string{"sync.Once.Do", "sync.OnceFunc", "sync.OnceValue", "sync.OnceValues"}

// FirstUse returns what makes site run only for the first of many callers, or nil:
// a sync.Once, or a lookup that missed, whose hit would have been handed out.
func (g *Graph) FirstUse(site ast.Node) ast.Node { return g.firstUse(site, nil) }

// firstUse is FirstUse for the functions from site out to the one that holds a declaration, if given.
func (g *Graph) firstUse(site ast.Node, declaration *ast.Ident) ast.Node {
	for fn := g.FuncOf(site); fn != nil; site, fn = fn.Node, g.FuncOf(fn.Node) {
		if miss := g.missedLookup(fn, site); miss != nil {
			return miss
		}
		if declaration != nil && Contains(fn.Node, declaration) {
			break
		}
		if call, ok := g.Parent(fn.Node).(*ast.CallExpr); ok && g.CallTo(call, onceFunctions...) != nil {
			return call
		}
	}
	return nil
}

func (g *Graph) missedLookup(fn *Func, site ast.Node) ast.Node {
	for _, c := range g.Conditions(site) {
		value, lookup := g.missed(c)
		if g.startsLazily(fn, c) {
			return c.Expr
		}
		if value == nil {
			continue
		}
		// An exported method that goes on to use what it found does so on behalf of whoever calls it.
		serves := fn.Obj != nil && fn.Obj.Exported() && g.isKeyed(lookup) && g.usesHit(value, lookup)
		if serves || g.handsOut(fn, value, lookup) {
			return c.Expr
		}
	}
	return nil
}

// missed returns the lookup that a condition says found nothing, and where its value went.
func (g *Graph) missed(c Condition) (value, lookup ast.Expr) {
	tested, isNil := g.NilTest(c)
	if isNil && IsError(g.TypeOf(tested)) {
		return nil, nil
	}
	if v := g.VarOf(tested); isNil && (v != nil && !IsLocal(v) || g.isKeyed(tested)) {
		return tested, tested
	}
	result := 0
	if !isNil {
		tested, result = c.Expr, 1
	}
	v := g.LocalOf(tested)
	if v == nil || !isNil && c.Holds {
		return nil, nil
	}
	reaching, _ := g.Reaching(v, tested)
	for _, a := range reaching {
		if stored := g.VarOf(a.Value); a.Value != nil && a.Result == result && (g.isKeyed(a.Value) || stored != nil && !IsLocal(stored)) {
			return g.AssignedTo(a.Value, 0), a.Value
		}
	}
	return nil, nil
}

// startsLazily reports whether c finds a stored flag unset, in a function that sets it and returns something stored.
func (g *Graph) startsLazily(fn *Func, c Condition) bool {
	flag := ast.Unparen(c.Expr)
	if index, ok := flag.(*ast.IndexExpr); ok {
		flag = index.X
	}
	if v := g.VarOf(flag); c.Holds || v == nil || IsLocal(v) || fn.Sig.Results().Len() == 0 || IsError(fn.Sig.Results().At(0).Type()) {
		return false
	}
	_, returnsBasic := fn.Sig.Results().At(0).Type().Underlying().(*types.Basic)
	return !returnsBasic && Some(Own[*ast.AssignStmt](fn.Body), func(a *ast.AssignStmt) bool { return g.Spelling(a.Lhs[0]) == g.Spelling(c.Expr) })
}

// usesHit reports whether what a lookup found is used for anything but stopping it.
func (g *Graph) usesHit(value, lookup ast.Expr) bool {
	v := g.LocalOf(value)
	return v != nil && slices.ContainsFunc(g.Uses(v), func(use *ast.Ident) bool {
		_, assigned := g.AssignmentAt(use)
		selector, selected := g.Parent(use).(*ast.SelectorExpr)
		if assigned || g.CallOf(use) != nil || selected && stopName.MatchString(selector.Sel.Name) {
			return false
		}
		reaching, _ := g.Reaching(v, use)
		return slices.ContainsFunc(reaching, func(a Assignment) bool { return a.Value == lookup })
	})
}

// isKeyed reports whether e reads from a map, or calls a getter of the form (value, found).
func (g *Graph) isKeyed(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		_, isMap := g.TypeOf(e.X).Underlying().(*types.Map)
		return isMap && (g.LocalOf(e.X) == nil || IsParameter(g.LocalOf(e.X)))
	case *ast.CallExpr:
		results := g.Results(e)
		return g.Receiver(e) != nil && len(results) == 2 && types.Identical(results[1], types.Typ[types.Bool])
	}
	return false
}

// handsOut reports whether fn can return what a lookup found.
func (g *Graph) handsOut(fn *Func, value, lookup ast.Expr) bool {
	for ret := range Own[*ast.ReturnStmt](fn.Body) {
		for e := range Own[ast.Expr](ret) {
			if !g.Same(e, value) && g.Spelling(e) != g.Spelling(lookup) {
				continue
			}
			v := g.LocalOf(e)
			if v == nil {
				return true
			}
			if reaching, _ := g.Reaching(v, e); slices.ContainsFunc(reaching, func(a Assignment) bool { return a.Value == lookup }) {
				return true
			}
		}
	}
	return false
}
