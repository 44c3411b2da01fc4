package initcleanup

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/refactor"
)

// commands matches the types of command-line libraries, whose functions are a program's main in all but name.
var commands = regexp.MustCompile(`/(cobra|\w*cli)\.(Command|App)$`)

// fatalOnError are library functions that exit if their argument is an error.
var fatalOnError = []string{"github.com/spf13/cobra.CheckErr", "k8s.io/apimachinery/pkg/util/runtime.Must"}

// failureEndsProcess reports whether fn is called, and every caller in the module exits when it fails.
func failureEndsProcess(g *refactor.Analysis, fn *index.Func) bool {
	return fn.IsMain() || index.Memo(g.Index, "failure ends process", fn, func() bool {
		callers := g.Callers(fn)
		return len(callers.Calls)+len(callers.Values) > 0 &&
			!slices.ContainsFunc(callers.Values, func(value ast.Expr) bool { return !isCommand(g, value) && !isPartOfMain(g, value) }) &&
			!slices.ContainsFunc(callers.Calls, func(call *ast.CallExpr) bool { return !exitsOnFailure(g, call) })
	})
}

// isCommand reports whether a function value is put in a field of a command.
func isCommand(g *refactor.Analysis, value ast.Expr) bool {
	if id, ok := value.(*ast.Ident); ok {
		value = g.Whole(id)
	}
	var command ast.Expr
	if pair, ok := g.Parent(value).(*ast.KeyValueExpr); ok {
		command = g.Parent(pair).(ast.Expr)
	} else if field, ok := g.AssignedTo(value, 0).(*ast.SelectorExpr); ok {
		command = field.X
	}
	return command != nil && commands.MatchString(index.TypeName(g.TypeOf(command)))
}

var retries = regexp.MustCompile(`(?i)retry|backoff`)

// isPartOfMain reports whether main, or set-up that only main calls, hands a function literal to a framework,
// such as a run group or a command-line parser, whose errors it then exits on. Handlers and retries are not that.
func isPartOfMain(g *refactor.Analysis, value ast.Expr) bool {
	literal, isLiteral := value.(*ast.FuncLit)
	call, passed := g.Parent(value).(*ast.CallExpr)
	if !isLiteral || !passed || g.Called(call) != nil || g.Callee(call) == nil || retries.MatchString(g.CalleeName(call)) || g.LoopOf(call) != nil {
		return false
	}
	sig := g.FuncAt(literal).Sig
	serves := index.Some(sig.Params().Variables(), func(v *types.Var) bool {
		return index.IsContext(v.Type()) || index.Method(v.Type(), "Request") != nil || index.Method(v.Type(), "Context") != nil
	})
	owner := g.FuncOf(call)
	if serves || sig.Results().Len() != 1 || owner == nil || g.FileOf(call).Pkg.Types.Name() != "main" {
		return false
	}
	return failureEndsProcess(g, owner) || len(g.Callers(owner).Calls) > 0 && !slices.ContainsFunc(g.Callers(owner).Calls, func(setUp *ast.CallExpr) bool {
		return g.FuncOf(setUp) == nil || !g.FuncOf(setUp).IsMain()
	})
}

func exitsOnFailure(g *refactor.Analysis, call *ast.CallExpr) bool {
	caller := g.FuncOf(call)
	if caller == nil || g.HowRun(call) != control.AtOnce || startsCounter(g, call) {
		return false
	}
	if outer, ok := g.Parent(call).(*ast.CallExpr); ok {
		return g.Exits(outer) || slices.Contains(fatalOnError, g.CalleeName(outer))
	}
	last := g.Statement(call)
	if branch := g.FailureBranch(call); branch != nil && len(branch.List) > 0 {
		last = branch.List[len(branch.List)-1]
		if exit := index.CallStatement(last); exit != nil && g.Exits(exit) {
			return true
		}
	}
	if stmt, returns := last.(*ast.ReturnStmt); returns {
		passesOn := caller.ReturnsError() && (index.Contains(stmt, call) || g.IsFailure(stmt))
		return caller.IsMain() || passesOn && failureEndsProcess(g, caller)
	}
	return caller.IsMain() && g.Statement(call) == caller.Body.List[len(caller.Body.List)-1] && g.LoopOf(call) == nil
}

// startsCounter reports whether a call gives something that counts. Exiting over a counter is a
// bug of its own, and exit-on-counter turns that exit into a retry, so it excuses no leak.
func startsCounter(g *refactor.Analysis, call *ast.CallExpr) bool {
	results := g.Results(call)
	return len(results) > 1 && !isPutToWork(g, call) && slices.ContainsFunc(typeutil.IntuitiveMethodSet(results[0], nil), func(method *types.Selection) bool {
		answers := method.Obj().(*types.Func).Signature().Results()
		if answers.Len() == 0 {
			return false
		}
		count, ok := answers.At(0).Type().Underlying().(*types.Basic)
		return ok && count.Info()&types.IsNumeric != 0
	})
}

// isPutToWork reports whether the caller runs a method of a call's result itself. A counter is only read, later, by a breaker's predicate.
func isPutToWork(g *refactor.Analysis, call *ast.CallExpr) bool {
	result := g.LocalOf(g.AssignedTo(call, 0))
	return result != nil && slices.ContainsFunc(g.Uses(result), func(use *ast.Ident) bool {
		method, ok := g.Parent(use).(*ast.SelectorExpr)
		return ok && g.CallOf(method) != nil && g.FuncOf(use) == g.FuncOf(call)
	})
}
