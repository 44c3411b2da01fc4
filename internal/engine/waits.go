package engine

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

// The operations of a Wait that are no calls.
const (
	Sends    = "<- send"
	Receives = "<- receive"
	Selects  = "<- select"
)

// A Function is a declaration or a literal, known by where it starts.
type Function struct {
	Path         string
	Line, Column int
}

// A Wait is a place where a profile would show the goroutines that a bug leaves behind.
type Wait struct {
	// Function is on their stacks. Without one, Library is, as calls.Start names it.
	Function Function
	Library  string
	// Started says that they were started for Function or Library, by Creator if that is set.
	Started bool
	Creator Function
	// Operation is what Function is doing between Line and EndLine: the name that it calls, Sends,
	// Receives, or "" for anything.
	Operation     string
	Line, EndLine int
}

func waitsOf(a *refactor.Analysis, strands rule.Strands, f rule.Finding) (waits []Wait) {
	if strands == 0 || a.FuncOf(f.Node) == nil {
		return nil
	}
	code := f.Node
	if _, ok := code.(ast.Stmt); !ok {
		code = a.Statement(code)
	}
	starters := []ast.Node{code}
	if _, isGo := code.(*ast.GoStmt); !isGo {
		starters = append(starters, goStatementsUsing(a, code)...)
		if strands&rule.Callers != 0 {
			waits = append(waits, waitAt(a, f.Node, code))
		}
	}
	for _, step := range f.Trace {
		if send, ok := step.Node.(*ast.SendStmt); ok && strands&rule.Callers != 0 {
			waits = append(waits, waitAt(a, send, send))
		}
	}
	if _, isSend := code.(*ast.SendStmt); isSend || strands&rule.Started == 0 {
		return waits
	}
	for _, starter := range starters {
		for _, start := range a.StartedBy(starter) {
			waits = append(waits, Wait{
				Function: functionOf(a, start.Runs), Library: start.Library, Started: true,
				Creator: functionOf(a, start.Creator),
			})
		}
	}
	return waits
}

// goStatementsUsing returns the go statements that are given what a statement assigns, such as a watcher's reader.
func goStatementsUsing(a *refactor.Analysis, stmt ast.Node) (users []ast.Node) {
	for user := range index.All[*ast.GoStmt](a.FuncOf(stmt).Body) {
		if slices.ContainsFunc(assignedIn(stmt), func(target ast.Expr) bool {
			v := a.VarOf(target)
			return v != nil && !index.IsError(v.Type()) && a.Mentions(user, v)
		}) {
			users = append(users, user)
		}
	}
	return users
}

func assignedIn(stmt ast.Node) (targets []ast.Expr) {
	if decl, ok := stmt.(*ast.DeclStmt); ok {
		for spec := range index.Own[*ast.ValueSpec](decl) {
			targets = append(targets, index.AssignedBy(spec)...)
		}
		return targets
	}
	return index.AssignedBy(stmt)
}

func waitAt(a *refactor.Analysis, n, stmt ast.Node) Wait {
	at := placeOf(a, stmt)
	return Wait{Function: functionOf(a, a.FuncOf(n)), Operation: operationOf(a, n), Line: at.Line, EndLine: at.EndLine}
}

// operationOf names the one operation in which a finding's goroutines wait, or returns "".
func operationOf(a *refactor.Analysis, n ast.Node) string {
	for {
		switch n := n.(type) {
		case *ast.SendStmt:
			return Sends
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				return Receives
			}
		case *ast.CallExpr:
			results := a.Results(n)
			// A context or a channel is passed on, and a watcher is waited on later.
			if callee := a.Callee(n); callee != nil && (len(results) == 0 || !isWaitedOnLater(results[0])) {
				return callee.Name()
			}
		case ast.Stmt, nil:
			return ""
		}
		n = a.Parent(n)
	}
}

func isWaitedOnLater(t types.Type) bool {
	_, isChannel := t.Underlying().(*types.Chan)
	return isChannel || index.IsContext(t) || index.Method(t, "Stop") != nil
}

func functionOf(a *refactor.Analysis, fn *index.Func) Function {
	if fn == nil {
		return Function{}
	}
	at := placeOf(a, fn.Node)
	return Function{at.Path, at.Line, at.Column}
}
