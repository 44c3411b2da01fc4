package nilmap

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

// nilGetters are Kubernetes' accessors that return nil for an object with no such entries.
var nilGetters = []string{"GetLabels", "GetAnnotations"}

// A tracer follows a map back, through callers and results, to a place where it can be nil.
type tracer struct {
	checker

	mapType types.Type
	seen    map[question]bool
}

// A question asks whether expr, or the field at the end of a path from it, can be nil.
type question struct {
	expr  ast.Expr
	field *types.Var
}

// nilOrigin returns a place where k's map can be nil, or nil if there is none to be seen.
func (c checker) nilOrigin(k keep) *rule.Step {
	t := tracer{checker: c, mapType: c.TypeOf(k.value), seen: map[question]bool{}}
	if k.inner != nil {
		t.mapType = k.inner.Type()
		return t.trace(k.value, []*types.Var{k.inner})
	}
	return t.trace(k.value, nil)
}

func (t tracer) step(n ast.Node, what string) *rule.Step {
	return &rule.Step{Node: n, Text: fmt.Sprintf("%s at %s", what, t.Where(n))}
}

// trace follows e, or the map that the path of fields leads to from e.
func (t tracer) trace(e ast.Expr, path []*types.Var) *rule.Step {
	q := question{expr: e}
	if len(path) > 0 {
		q.field = path[0]
	}
	if t.seen[q] || len(path) > maxHops {
		return nil
	}
	t.seen[q] = true

	switch e := index.Unaddress(t.unconvert(e)).(type) {
	case *ast.Ident:
		if t.IsNil(e) && len(path) == 0 {
			return t.step(e, "nil is passed")
		}
		return t.variable(e, path)
	case *ast.SelectorExpr:
		if field := t.VarOf(e); field != nil && field.IsField() && (len(path) > 0 || !t.isNotNilAt(e)) {
			return t.trace(e.X, slices.Concat(t.fieldsOf(e), path))
		}
	case *ast.CompositeLit:
		return t.literal(e, path)
	case *ast.StarExpr:
		return t.trace(e.X, path)
	case *ast.IndexExpr:
		if !isMap(t.TypeOf(e.X)) {
			return t.trace(e.X, path)
		}
		if len(path) == 0 && isMap(t.TypeOf(e)) && t.AssignedTo(e, 1) == nil {
			return t.step(e, "the key may be missing")
		}
	case *ast.TypeAssertExpr:
		if ok := t.AssignedTo(e, 1); ok != nil && types.ExprString(ok) == "_" && len(path) == 0 {
			return t.step(e, "the assertion can fail")
		}
		return t.trace(e.X, path)
	case *ast.CallExpr:
		return t.result(e, 0, path)
	}
	return nil
}

// fieldsOf lists the fields that a selector goes through, embedded ones included.
func (t tracer) fieldsOf(selector *ast.SelectorExpr) []*types.Var {
	selection := t.Info(selector).Selections[selector]
	var fields []*types.Var
	owner := selection.Recv()
	for _, i := range selection.Index() {
		field := structOf(owner).Field(i)
		fields, owner = append(fields, field.Origin()), field.Type()
	}
	return fields
}

func (t tracer) literal(literal *ast.CompositeLit, path []*types.Var) *rule.Step {
	if structOf(t.TypeOf(literal)) == nil || len(path) == 0 {
		return nil
	}
	for i := range literal.Elts {
		if field, value := t.element(literal, i); field == path[0] {
			return t.trace(value, path[1:])
		}
	}
	return t.unset(literal, path)
}

// unset reports a struct that leaves the path at its zero value, unless other code may fill it in later.
func (t tracer) unset(at ast.Node, path []*types.Var) *rule.Step {
	for i, field := range path {
		if _, isPointer := field.Type().Underlying().(*types.Pointer); isPointer && i < len(path)-1 {
			return nil
		}
	}
	return t.step(at, path[len(path)-1].Name()+" is left unset")
}

func (t tracer) result(call *ast.CallExpr, result int, path []*types.Var) *rule.Step {
	switch {
	case len(path) == 0 && len(call.Args) == 1 && t.Info(call).Types[call.Fun].IsType():
		return t.step(call, "nil is passed")
	case len(path) == 0 && t.MethodCall(call, nilGetters...) != nil && t.Called(call) == nil:
		return t.step(call, "an object may have none")
	case len(path) > 0 && t.CallTo(call, "new") != nil:
		return t.unset(call, path)
	case t.CallTo(call, "maps.Clone") != nil:
		return t.trace(call.Args[0], path)
	}
	callee := t.Called(call)
	if callee == nil {
		if len(path) > 0 && allExported(path) && !t.isMadeByConstructor(path[len(path)-1]) {
			return t.step(call, path[len(path)-1].Name()+" may be unset in the result")
		}
		return nil
	}
	for ret := range index.Own[*ast.ReturnStmt](callee.Body) {
		if len(ret.Results) != callee.Sig.Results().Len() || result >= len(ret.Results) {
			continue
		}
		// What comes with an error, or with false, is not used.
		if last := ret.Results[len(ret.Results)-1]; result < len(ret.Results)-1 && !t.IsNil(last) {
			continue
		}
		// A parameter that is handed back would lead to the callee's other callers.
		if t.isSupplied(index.Unaddress(ret.Results[result]), maxHops) {
			continue
		}
		if origin := t.trace(ret.Results[result], path); origin != nil {
			return origin
		}
	}
	return nil
}

func (t tracer) variable(id *ast.Ident, path []*types.Var) *rule.Step {
	v := t.VarOf(id)
	if v != nil && !index.IsLocal(v) {
		return t.global(v, path)
	}
	if v == nil || t.isLookedAfter(v, id, path) {
		return nil
	}
	if from := t.drawnFrom(v); from != nil {
		return t.trace(from, path)
	}
	if len(path) == 1 && t.takesOptions(v) {
		for _, a := range t.Assignments(path[0]) {
			if _, byOption := a.Node.(*ast.AssignStmt); byOption && a.Value != nil && t.isSupplied(a.Value, maxHops) {
				if origin := t.trace(a.Value, nil); origin != nil {
					return origin
				}
			}
		}
	}
	reaching, fromEntry := t.Reaching(v, id)
	for _, a := range reaching {
		var origin *rule.Step
		_, declares := a.Node.(*ast.ValueSpec)
		switch call, isCall := ast.Unparen(a.Value).(*ast.CallExpr); {
		case isCall && a.Result > 0:
			origin = t.result(call, a.Result, path)
		case a.Value != nil:
			origin = t.trace(a.Value, path)
		case declares && len(path) > 0 && t.isNeverAssigned(v):
			origin = t.unset(a.Node, path)
		case declares && isMap(v.Type()) && !t.isSetOnEveryBranch(v, reaching):
			origin = t.step(a.Node, v.Name()+" is declared with no map")
		}
		if origin != nil {
			return origin
		}
	}
	if index.IsParameter(v) && (fromEntry || t.addressTaken(v) && len(path) > 0) {
		return t.parameter(v, path)
	}
	if t.addressTaken(v) && len(path) > 0 {
		// Taking the address hid the declaration from Reaching.
		if declaration, ok := t.AssignmentAt(t.Declaration(v)); ok && declaration.Value != nil {
			return t.trace(declaration.Value, path)
		} else if ok && t.isNeverAssigned(v) {
			return t.unset(declaration.Node, path)
		}
	}
	return nil
}

// global follows a package's variable that has only the value of its declaration.
func (t tracer) global(v *types.Var, path []*types.Var) *rule.Step {
	if t.Declaration(v) == nil || len(t.Assignments(v)) != 1 || len(path) > 0 || !isMap(v.Type()) {
		return nil
	}
	declaration := t.Assignments(v)[0]
	if declaration.Value == nil {
		return t.step(declaration.Node, v.Name()+" is declared with no map")
	}
	return t.trace(declaration.Value, nil)
}

func (t tracer) addressTaken(v *types.Var) bool {
	return slices.ContainsFunc(t.Assignments(v), func(a index.Assignment) bool {
		_, ok := a.Node.(*ast.UnaryExpr)
		return ok
	})
}

func (t tracer) isNeverAssigned(v *types.Var) bool {
	return !slices.ContainsFunc(t.Assignments(v), func(a index.Assignment) bool { return a.Value != nil })
}

// isSetOnEveryBranch takes several assignments, or one through the address, to leave no way around them.
func (t tracer) isSetOnEveryBranch(v *types.Var, reaching []index.Assignment) bool {
	return t.addressTaken(v) || len(reaching) > 2
}

// isLookedAfter reports whether the function tests or sets the map that v leads to, before it uses v at a place.
func (t tracer) isLookedAfter(v *types.Var, at ast.Node, path []*types.Var) bool {
	if len(path) > 0 {
		return slices.ContainsFunc(t.Uses(v), func(use *ast.Ident) bool { return use.Pos() < at.Pos() && t.touches(use, path, maxHelpers) })
	}
	telling := index.Memo(t.Index, "tests and writes of a map", v, func() []*ast.Ident {
		return slices.DeleteFunc(slices.Clone(t.Uses(v)), func(use *ast.Ident) bool {
			return !isMap(v.Type()) || t.testOf(use) == nil && t.writeThrough(use, 0) == nil
		})
	})
	return slices.ContainsFunc(telling, func(use *ast.Ident) bool {
		return use.Pos() < at.Pos() && (t.testOf(use) != nil || t.Dominates(use, at))
	})
}

// touches reports whether the struct e has a field of the path tested or set, here or in a function that it is given to.
func (t tracer) touches(e ast.Expr, path []*types.Var, depth int) bool {
	var callee *index.Func
	var parameter *types.Var
	switch parent := t.Parent(e).(type) {
	case *ast.UnaryExpr:
		return t.touches(parent, path, depth)
	case *ast.SelectorExpr:
		if field := t.VarOf(parent); field != nil {
			_, assigned := t.AssignmentAt(parent.Sel)
			return slices.Contains(path, field) && (assigned || isMap(field.Type()) && t.testOf(parent) != nil || t.touches(parent, path, depth))
		}
		if call := t.CallOf(parent); call != nil && t.Called(call) != nil {
			callee = t.Called(call)
			parameter = callee.Sig.Recv()
		}
	case *ast.CallExpr:
		i := slices.Index(parent.Args, e)
		// A decoder or an option, which have no source here, may well leave a map unset.
		if callee = t.Called(parent); callee != nil && i >= 0 && i < callee.Sig.Params().Len() {
			parameter = callee.Sig.Params().At(i)
		}
	}
	return parameter != nil && depth > 0 && slices.ContainsFunc(t.Uses(parameter), func(use *ast.Ident) bool { return t.touches(use, path, depth-1) })
}
