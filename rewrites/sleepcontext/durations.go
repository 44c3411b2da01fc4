package sleepcontext

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// longestSleep returns the longest that one sleep lasts, if that is known.
func (s *site) longestSleep() (time.Duration, bool) {
	passes, counted := s.attempts()
	if !counted {
		passes = math.Inf(1)
	}
	longest, known := s.atMost(s.duration, passes)
	return toDuration(longest), known
}

// totalSleep returns how long a loop with so many attempts sleeps in all, if that is known.
func (s *site) totalSleep(attempts float64) (time.Duration, bool) {
	const mostPasses = 100
	passes, total := min(attempts, mostPasses), 0.0
	for pass := 0.0; pass < passes; pass++ {
		one, known := s.atMost(s.duration, pass)
		if !known {
			return 0, false
		}
		total += one * attempts / passes
	}
	return toDuration(total), true
}

func toDuration(nanoseconds float64) time.Duration {
	if math.IsNaN(nanoseconds) {
		return math.MaxInt64
	}
	return time.Duration(min(nanoseconds, math.MaxInt64/2))
}

// atMost estimates the largest value of a number or duration once the loop has made so many passes.
func (s *site) atMost(e ast.Expr, passes float64) (float64, bool) {
	estimate := estimator{site: s, passes: passes, values: map[*types.Var]float64{}, known: true}
	value := estimate.of(e)
	return value, estimate.known
}

type estimator struct {
	*site

	passes float64
	values map[*types.Var]float64
	known  bool
	// helpers are the functions that have been looked into, each of them once.
	helpers []*index.Func
}

func (x *estimator) unknown() float64 {
	x.known = false
	return 0
}

func (x *estimator) of(e ast.Expr) float64 {
	if value := x.Constant(e); value != nil && constant.ToFloat(value).Kind() == constant.Float {
		number, _ := constant.Float64Val(constant.ToFloat(value))
		return number
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.BinaryExpr:
		if e.Op == token.SUB {
			return x.of(e.X)
		}
		return x.combine(x.of(e.X), e.Op, x.of(e.Y))
	case *ast.CallExpr:
		return x.ofCall(e)
	}
	if v := x.VarOf(e); v != nil && !v.IsField() && !index.IsParameter(v) {
		return x.ofVariable(v)
	}
	return x.unknown()
}

func (x *estimator) combine(a float64, op token.Token, b float64) float64 {
	switch op {
	case token.ADD, token.ADD_ASSIGN:
		return a + b
	case token.MUL, token.MUL_ASSIGN:
		return a * b
	case token.QUO, token.QUO_ASSIGN:
		return a / max(b, 1)
	case token.SHL, token.SHL_ASSIGN:
		return a * math.Pow(2, b)
	case token.SUB, token.SUB_ASSIGN:
		return a
	default:
		return x.unknown()
	}
}

func (x *estimator) ofCall(call *ast.CallExpr) float64 {
	switch name := x.CalleeName(call); {
	case x.Info(call).Types[call.Fun].IsType(), strings.HasPrefix(name, "math/rand.") && len(call.Args) == 1:
		return x.of(call.Args[0])
	case name == "math.Pow":
		return math.Pow(x.of(call.Args[0]), x.of(call.Args[1]))
	case name == library.WaitPackage+".Jitter":
		return x.of(call.Args[0]) * (1 + x.of(call.Args[1]))
	case name == "min" && len(call.Args) == 2:
		return min(x.of(call.Args[0]), x.of(call.Args[1]))
	}
	helper := x.Called(call)
	if helper == nil || helper.Sig.Results().Len() != 1 || slices.Contains(x.helpers, helper) {
		return x.unknown()
	}
	longest := 0.0
	x.helpers = append(x.helpers, helper)
	for stmt := range index.OwnIn[*ast.ReturnStmt](helper) {
		if len(stmt.Results) == 0 {
			return x.unknown()
		}
		longest = max(longest, x.of(stmt.Results[0]))
	}
	return longest
}

// ofVariable takes the largest value that v starts with, and applies the loop's changes to it once for each pass.
func (x *estimator) ofVariable(v *types.Var) float64 {
	if value, seen := x.values[v]; seen {
		return value
	}
	x.values[v] = 0
	if !index.IsLocal(v) {
		// A package's variable is as good as a constant that tests can shorten.
		if value := x.initialValue(v); value != nil {
			x.values[v] = x.of(value)
			return x.values[v]
		}
		return x.unknown()
	}
	var changes []index.Assignment
	for _, a := range x.Assignments(v) {
		_, declares := a.Node.(*ast.ValueSpec)
		loop, ranges := a.Node.(*ast.RangeStmt)
		switch {
		case ranges && x.LocalOf(loop.Value) == v:
			x.values[v] = x.largest(loop.X)
		case a.Result != 0:
			return x.unknown()
		case a.Value != nil && !x.Mentions(a.Value, v):
			x.values[v] = max(x.values[v], x.of(a.Value))
		case x.Owner(v) != x.fn && (a.Value != nil || !declares):
			return x.unknown() // how often a helper changes it is not counted
		case a.Value != nil || !declares:
			changes = append(changes, a)
		}
	}
	const mostSteps = 64
	steps := min(x.passes, mostSteps)
	if x.isOfOnePass(v) {
		steps = 1
	}
	for ; steps > 0; steps-- {
		for _, a := range changes {
			x.values[v] = max(x.values[v], x.changed(v, a))
		}
	}
	return x.values[v]
}

func (x *estimator) largest(list ast.Expr) (value float64) {
	literal := x.literalOf(list)
	if literal == nil {
		return x.unknown()
	}
	for _, element := range literal.Elts {
		value = max(value, x.of(element))
	}
	return value
}

// literalOf returns the composite literal that e is, or that it starts as; or nil.
func (s *site) literalOf(e ast.Expr) *ast.CompositeLit {
	if v := s.VarOf(e); v != nil && !index.IsLocal(v) {
		e = s.initialValue(v)
	}
	literal, _ := s.Resolve(e).(*ast.CompositeLit)
	return literal
}

// initialValue returns what a package's variable is declared with, or nil.
func (s *site) initialValue(v *types.Var) ast.Expr {
	if id := s.Declaration(v); id != nil {
		a, _ := s.AssignmentAt(id)
		return a.Value
	}
	return nil
}

func (x *estimator) changed(v *types.Var, a index.Assignment) float64 {
	switch stmt := a.Node.(type) {
	case *ast.IncDecStmt:
		return x.values[v] + 1
	case *ast.RangeStmt:
		if isInteger(x.TypeOf(stmt.X)) {
			return x.values[v] + 1
		}
	case *ast.AssignStmt:
		if a.Value != nil {
			return x.of(a.Value)
		}
		return x.combine(x.values[v], stmt.Tok, x.of(stmt.Rhs[0]))
	}
	return x.unknown()
}
