package nilmap

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
	"github.com/fixlife/fixlife/internal/rule"
)

// A search walks back from a kept map for evidence that it can be nil. What cannot be traced is no evidence.
type search struct {
	checker

	keeper *index.Func
	// seen is a place where the map is nil, and unseen a function whose other callers are free to pass nil.
	seen, unseen *rule.Step
	cloned       map[ast.Expr]bool
}

// A route is what a search knows on its way back.
type route struct {
	// field is the last of the fields that lead to the map, if any do.
	field *types.Var
	// asserted is the type that an interface on the way must hold, at the end of assertedAt.
	asserted   types.Type
	assertedAt index.Steps
}

// nilOrigin returns a place where k's map can be nil, or nil if there is none to be seen.
func (c checker) nilOrigin(k keep) *rule.Step {
	s := &search{checker: c, keeper: c.DeclOf(k.value), cloned: map[ast.Expr]bool{}}
	if values.Trace(c.Values, values.Value{Expr: k.value, Steps: k.steps()}, route{field: k.inner}, s.step); s.seen != nil {
		return s.seen
	}
	return s.unseen
}

func (s *search) step(r route, to values.Value, e values.Edge) (route, bool) {
	if s.seen != nil || s.isMade(to) || s.isUnused(to, e) {
		return r, false
	}
	if field := s.VarOf(to.Expr); to.Steps == "" && field != nil && field.IsField() {
		r.field = field
	}
	switch e.Kind {
	case values.Zero:
		if _, asserts := e.At.(*ast.TypeAssertExpr); r.asserted == nil || asserts {
			s.found(e.At, s.whyZero(r, to, e))
		}
	case values.Foreign:
		s.foreign(r, e.From)
	case values.Entered:
		s.entered(r, e.From)
	}
	if e.IsOrigin() {
		return r, false
	}
	return s.narrow(r, to, e.From)
}

func (s *search) found(at ast.Node, what string) {
	if what != "" {
		s.seen = &rule.Step{Node: at, Text: fmt.Sprintf("%s at %s", what, s.Where(at))}
	}
}

// isMade reports whether the code around a value has seen to it that the map is not nil.
func (s *search) isMade(v values.Value) bool {
	if id, ok := v.Expr.(*ast.Ident); ok {
		return s.Info(id).Defs[id] == nil && s.isLookedAfter(id, v.Steps)
	}
	if literal, ok := v.Expr.(*ast.CompositeLit); ok && v.Steps != "" {
		// The search gets to a receiver's literals without passing the local that holds them.
		holder := s.LocalOf(s.AssignedTo(literal, 0))
		if address, ok := s.Parent(literal).(*ast.UnaryExpr); ok {
			holder = s.LocalOf(s.AssignedTo(address, 0))
		}
		return holder != nil && slices.ContainsFunc(s.Uses(holder), func(use *ast.Ident) bool {
			return s.looksAfter(use, v.Steps)
		})
	}
	return v.Steps == "" && s.VarOf(v.Expr) != nil && s.WasSeenMade(v.Expr, v.Expr)
}

// isUnused reports whether an edge leads to a value that cannot be expected to get to the keep.
func (s *search) isUnused(to values.Value, e values.Edge) bool {
	switch at := e.At.(type) {
	case *ast.ReturnStmt: // what comes with an error, or with false, is not used
		last := len(at.Results) - 1
		return to.Result < last && !s.IsNil(at.Results[last]) || s.FuncOf(at).ReturnsError() && s.IsFailure(at)
	case *ast.IndexExpr: // what a map holds was put there to be used
		return e.Kind == values.Part && isMap(s.TypeOf(at.X))
	case *ast.CallExpr:
		return e.Kind == values.Passed && s.OnlyTestsRun(at)
	case *ast.AssignStmt: // a store to the field of some other struct, unless it is an option's
		return e.Kind == values.Loaded && (!s.isSupplied(e.From.Expr) || s.localAtRoot(at.Lhs[0]) == nil ||
			!index.IsParameter(s.localAtRoot(at.Lhs[0])))
	case *ast.ValueSpec: // a variable that gets its map later
		v := s.VarOf(to.Expr)
		return e.Kind == values.Zero && v != nil && (index.IsLocal(v) && to.Steps == "" && s.IsVolatile(v) ||
			!index.IsLocal(v) && (to.Steps != "" || len(s.Assignments(v)) > 1))
	}
	return false
}

// narrow keeps track of type assertions, and reports whether a value can pass them.
func (s *search) narrow(r route, to, from values.Value) (route, bool) {
	before, after := s.TypeOf(to.Expr), s.TypeOf(from.Expr)
	isBox := func(t types.Type) bool { return types.IsInterface(t) || t == types.Typ[types.Invalid] }
	_, several := after.(*types.Tuple)
	switch {
	case several:
	case r.asserted == nil && !isBox(before) && isBox(after) && to.Steps == from.Steps:
		if pair, ok := before.(*types.Tuple); ok {
			before = pair.At(0).Type()
		}
		r.asserted, r.assertedAt = before, from.Steps
	case r.asserted != nil && from.Steps == r.assertedAt && !isBox(after):
		passes := types.Identical(after, r.asserted)
		r.asserted, r.assertedAt = nil, ""
		return r, passes
	}
	return r, true
}

// whyZero words a zero value that leaves the map nil. It returns "" for one that would panic
// sooner, as a nil pointer does.
func (s *search) whyZero(r route, to values.Value, e values.Edge) string {
	_, isLiteral := e.At.(*ast.CompositeLit)
	if steps := e.From.Steps; steps != "" {
		t := s.TypeOf(e.From.Expr)
		if expr, _ := e.At.(ast.Expr); isLiteral || s.CallTo(expr, "new") != nil || e.From.Expr != to.Expr {
			t = index.Deref(t)
		}
		for step, rest := steps.Split(); step != ""; step, rest = rest.Split() {
			if index.IsPointer(t) || step.Field(t) == nil {
				return ""
			}
			t = step.Field(t).Type()
		}
		if _, missing := e.At.(*ast.IndexExpr); missing || r.field == nil {
			return ""
		}
		return r.field.Name() + " is left unset"
	}
	switch at := e.At.(type) {
	case *ast.IndexExpr:
		return "the key may be missing"
	case *ast.TypeAssertExpr:
		return "the assertion can fail"
	case *ast.ValueSpec:
		return s.Brief(to.Expr) + " is declared with no map"
	case *ast.Ident:
		if s.IsNil(at) {
			return "nil is passed"
		}
	}
	return ""
}

// foreign looks at a result of a call whose body cannot be seen.
func (s *search) foreign(r route, v values.Value) {
	call, ok := v.Expr.(*ast.CallExpr)
	switch original := library.Cloned(s.Index, v.Expr); {
	case !ok || len(s.Callees(call)) > 0:
	case original != nil && !s.cloned[original]:
		s.cloned[original], v.Expr = true, original
		values.Trace(s.Values, v, r, s.step)
	case v.Steps == "" && library.MayReturnNilMap(s.Callee(call)):
		s.found(call, "an object may have none")
	case v.Steps.HasField() && s.isCallersToSet(r, v.Steps):
		s.found(call, r.field.Name()+" may be unset in the result")
	}
}

// entered looks at whether a parameter's function has callers that cannot be seen, and that are free to pass nil.
func (s *search) entered(r route, parameter values.Value) {
	fn := s.Owner(s.LocalOf(parameter.Expr))
	if s.unseen != nil || fn == nil || fn.Obj == nil || parameter.Frame.Entered(fn) ||
		!s.isCallersToSet(r, parameter.Steps) {
		return
	}
	if (s.IsAPI(fn.Obj) || s.Program.Whole() && !s.CallersKnown(fn).Holds()) &&
		(fn == s.keeper || !s.OnlyTestsRun(fn.Node)) {
		s.unseen = &rule.Step{Node: parameter.Expr, Text: "the callers of " + fn.Obj.Name() + " cannot all be seen"}
	}
}

// isCallersToSet reports whether code in other modules decides what is at the end of steps: the fields
// are exported, and their package has no constructor that makes the map, which such code is taken to use.
func (s *search) isCallersToSet(r route, steps index.Steps) bool {
	if !steps.HasField() {
		return true
	}
	for step, rest := steps.Split(); step != ""; step, rest = rest.Split() {
		if step.IsField() && !ast.IsExported(string(step[1:])) {
			return false
		}
	}
	return r.field != nil &&
		(s.Declaration(r.field) == nil || !slices.ContainsFunc(s.Assignments(r.field), func(a index.Assignment) bool {
			fn := s.DeclOf(a.Node)
			_, isLiteral := a.Value.(*ast.CompositeLit)
			return fn != nil && fn.Obj.Pkg() == r.field.Pkg() && fn.Sig.Recv() == nil && fn.Sig.Results().Len() > 0 &&
				isOwnField(fn.Sig.Results().At(0), r.field) && (isLiteral || s.CallTo(a.Value, "make") != nil)
		}))
}
