package caches

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A Lookup is a call that can fail, with the places that receive its outcome.
type Lookup struct {
	Call *ast.CallExpr
	Func *index.Func
	// Stmt is the assignment, value spec or return statement that makes the call.
	Stmt ast.Node
	// Receive, if set, takes the outcome from a channel. Stmt is then the statement that does so.
	Receive *ast.UnaryExpr
	// Err receives the error. It is nil where that is assigned to Blank.
	Err   ast.Expr
	Blank ast.Expr
	// Results receive the other results, or are filled in by the call.
	Results []ast.Expr
}

// LookupAt returns the lookup that call is, or nil if it has no error or nothing receives its results.
func (a *Analysis) LookupAt(call *ast.CallExpr) *Lookup {
	errIndex := slices.IndexFunc(a.Results(call), index.IsError)
	if errIndex < 0 || a.FuncOf(call) == nil {
		return nil
	}
	l := &Lookup{Call: call, Func: a.FuncOf(call), Stmt: a.Parent(call)}
	for i := range a.Results(call) {
		target := a.AssignedTo(call, i)
		if ret, ok := l.Stmt.(*ast.ReturnStmt); ok && len(ret.Results) == 1 {
			target = a.namedResult(l.Func, i)
		}
		switch {
		case target == nil:
			return nil
		case i == errIndex && index.IsBlank(target):
			l.Blank = target
		case i == errIndex:
			l.Err = target
		case !index.IsBlank(target) && !library.SaysShared(a.resultVar(call, i)):
			l.Results = append(l.Results, target)
		}
	}
	l.Results = append(l.Results, a.FilledBy(call)...)
	return l
}

// resultVar returns the declaration of a call's result, or nil.
func (a *Analysis) resultVar(call *ast.CallExpr, i int) *types.Var {
	if callee := a.Callee(call); callee != nil && i < callee.Signature().Results().Len() {
		return callee.Signature().Results().At(i)
	}
	return nil
}

func (a *Analysis) namedResult(fn *index.Func, i int) ast.Expr {
	if results := fn.Sig.Results(); i < results.Len() && results.At(i).Name() != "" {
		if id := a.Declaration(results.At(i)); id != nil {
			return id
		}
	}
	return nil
}

// FilledBy lists the locals that a call fills in: empty ones that it is given a pointer to,
// and those that its callback, as of a retry helper, assigns the results of a fallible call to.
func (a *Analysis) FilledBy(call *ast.CallExpr) (filled []ast.Expr) {
	for _, arg := range call.Args {
		if a.isOutParameter(arg) {
			filled = append(filled, index.Unaddress(arg))
		}
		filled = append(filled, a.assignedFrom(arg)...)
	}
	return filled
}

// assignedFrom lists the outer locals to which e, if it is a function literal, assigns the results of a fallible call.
func (a *Analysis) assignedFrom(e ast.Expr) (filled []ast.Expr) {
	if callback, ok := e.(*ast.FuncLit); ok {
		for assign := range index.Own[*ast.AssignStmt](callback) {
			for _, target := range assign.Lhs {
				v := a.LocalOf(target)
				if v != nil && !index.DeclaredIn(v, callback) && !index.IsError(v.Type()) && a.IsFallible(assign.Rhs[0]) {
					filled = append(filled, target)
				}
			}
		}
	}
	return filled
}

func (a *Analysis) isOutParameter(arg ast.Expr) bool {
	v := a.LocalOf(index.Unaddress(arg))
	if _, isPointer := a.TypeOf(arg).(*types.Pointer); !isPointer || v == nil || index.IsParameter(v) {
		return false
	}
	var declaration index.Assignment
	if id := a.Declaration(v); id != nil {
		declaration, _ = a.AssignmentAt(id)
	}
	if declaration.Value == nil {
		return index.Unaddress(arg) != ast.Unparen(arg)
	}
	literal, isLiteral := index.Unaddress(declaration.Value).(*ast.CompositeLit)
	return isLiteral && len(literal.Elts) == 0 || a.CallTo(declaration.Value, "new", "make") != nil
}

// DependsOn reports whether e, which may be nil, is computed from the results or the error of a lookup.
func (a *Analysis) DependsOn(e ast.Expr, l *Lookup) bool {
	return e != nil && slices.ContainsFunc(index.Memo(a.Index, "sources", e, func() []ast.Expr {
		return a.SourcesOf(e)
	}), func(source ast.Expr) bool {
		return source == l.Call || l.Receive != nil && source == l.Receive
	})
}

// LookupName names the function that call runs, for a message.
func (a *Analysis) LookupName(call *ast.CallExpr) string {
	if obj := a.ObjectOf(call.Fun); obj != nil {
		return obj.Name()
	}
	if fn := a.Callee(call); fn != nil {
		return fn.Name()
	}
	return "the lookup"
}
