package resources

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A Journey is where a value goes: through locals, fields, arguments and results of the main modules.
type Journey struct {
	// Ends are the expressions at which it is used and not just handed on.
	Ends []ast.Expr
	// Calls are those that it is an argument of, whether or not they were followed.
	Calls []*ast.CallExpr
	// Returned says that the function that made it returns it.
	Returned bool
	// Kept says that it is returned, stored or sent, and so outlives the function that made it.
	Kept bool
	// Lost says that code that cannot be seen may get hold of it.
	Lost bool
}

type traveller struct {
	*Analysis

	Journey
	home *index.Func
	seen map[ast.Node]bool
	vars map[*types.Var]bool
}

// Follow traces one result of e forwards. It does not tell apart two values in one variable.
func (a *Analysis) Follow(e ast.Expr, result int) Journey {
	t := traveller{Analysis: a, home: a.FuncOf(e), seen: map[ast.Node]bool{}, vars: map[*types.Var]bool{}}
	t.value(e, result, nil)
	return t.Journey
}

// value takes one step from e. entry is the call through which e's function was entered, if it was.
func (t *traveller) value(e ast.Expr, result int, entry *calls.Frame) {
	if t.seen[e] {
		return
	}
	t.seen[e] = true
	switch parent := t.Parent(e).(type) {
	case *ast.ParenExpr, *ast.StarExpr, *ast.TypeAssertExpr:
		t.value(parent.(ast.Expr), result, entry)
	case *ast.UnaryExpr:
		if parent.Op == token.AND {
			t.value(parent, 0, entry)
		} else {
			t.Ends = append(t.Ends, e)
		}
	case *ast.AssignStmt, *ast.ValueSpec:
		if target := t.AssignedTo(e, result); target != nil {
			t.store(target, entry)
		}
	case *ast.KeyValueExpr:
		if field := t.VarOf(parent.Key); parent.Value == e && field != nil && field.IsField() {
			t.field(field, e)
		} else if parent.Value == e {
			t.Kept, t.Lost = true, true
		}
	case *ast.CompositeLit:
		if fields, ok := t.TypeOf(parent).Underlying().(*types.Struct); ok {
			t.field(fields.Field(slices.Index(parent.Elts, e)), e)
		} else {
			t.value(parent, 0, entry)
		}
	case *ast.SendStmt:
		if parent.Chan == e {
			t.Ends = append(t.Ends, e)
		} else {
			t.Kept, t.Lost = true, true
		}
	case *ast.ReturnStmt:
		t.returned(t.FuncOf(parent), slices.Index(parent.Results, e)+result, entry)
	case *ast.CallExpr:
		t.passed(parent, e, entry)
	case *ast.IndexExpr:
		// A slice or map that holds the value stands for it.
		t.value(parent, 0, entry)
	case *ast.RangeStmt:
		if _, isChannel := t.TypeOf(e).Underlying().(*types.Chan); isChannel || parent.X != e {
			t.Ends = append(t.Ends, e)
		} else if parent.Value != nil {
			t.store(parent.Value, entry)
		}
	default:
		t.Ends = append(t.Ends, e)
	}
}

func (t *traveller) store(target ast.Expr, entry *calls.Frame) {
	if index, ok := ast.Unparen(target).(*ast.IndexExpr); ok {
		target, t.Kept = index.X, true
	}
	switch v := t.VarOf(target); {
	case v == nil:
		id, _ := target.(*ast.Ident)
		if id == nil || id.Name != "_" {
			t.Kept, t.Lost = true, true
		}
	case index.IsLocal(v):
		t.variable(v, entry)
	default:
		t.field(v, target)
	}
}

func (t *traveller) field(v *types.Var, at ast.Expr) {
	t.Kept = true
	if t.Declaration(v) == nil {
		t.Ends = append(t.Ends, at)
		return
	}
	// Methods of an embedded field are reached without naming it.
	t.Lost = t.Lost || t.IsAPI(v) || v.Embedded()
	t.variable(v, nil)
}

func (t *traveller) variable(v *types.Var, entry *calls.Frame) {
	if t.vars[v] {
		return
	}
	t.vars[v] = true
	if v.Kind() == types.ResultVar {
		fn := t.FuncOf(t.Declaration(v))
		t.returned(fn, slices.Index(slices.Collect(fn.Sig.Results().Variables()), v), entry)
	}
	for _, use := range t.Uses(v) {
		_, addressed := t.Parent(t.Whole(use)).(*ast.UnaryExpr)
		if _, assigned := t.AssignmentAt(use); !assigned || addressed {
			t.value(t.Whole(use), 0, entry)
		}
	}
}

func (t *traveller) returned(fn *index.Func, result int, entry *calls.Frame) {
	if entry != nil && entry.Callee == fn {
		t.value(entry.Call, result, entry.Outer)
		return
	}
	t.Kept, t.Returned = true, t.Returned || fn == t.home
	t.Lost = t.Lost || !t.CallersKnown(fn).Holds()
	for _, call := range t.Callers(fn).Calls {
		t.value(call, result, nil)
	}
}

func (t *traveller) passed(call *ast.CallExpr, e ast.Expr, entry *calls.Frame) {
	i, callee := slices.Index(call.Args, e), t.Called(call)
	if i >= 0 {
		t.Calls = append(t.Calls, call)
	}
	switch {
	case i >= 0 && (t.Info(call).Types[call.Fun].IsType() || t.CalleeName(call) == "append"):
		t.value(call, 0, entry)
	case i < 0 || callee == nil || t.Argument(call, i) != e || callee.Sig.Params().Len() == 0:
		t.Ends = append(t.Ends, e)
	default:
		t.Kept = t.Kept || t.HowRun(call) == control.InGoroutine && !t.Joined(call)
		t.variable(callee.Sig.Params().At(min(i, callee.Sig.Params().Len()-1)), &calls.Frame{Call: call, Callee: callee, Outer: entry})
	}
}
