package effects

import (
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// FailureEndsProcess reports whether the process ends when fn fails, however the error gets to main: through
// returns, function values, a group or a channel. It goes by the callers in the main modules, and there must be one.
// It is a reason to keep quiet, and never one to rewrite.
func (a *Analysis) FailureEndsProcess(fn *index.Func) bool {
	_, ends := a.FatalCalls(fn)
	return ends
}

// FatalCalls is FailureEndsProcess, with the calls that the failure passes on its way.
func (a *Analysis) FatalCalls(fn *index.Func) (calls []*ast.CallExpr, ends bool) {
	f := &fatality{Analysis: a, seen: map[outcome]bool{}}
	ends = f.returning(fn, failureOf(fn))
	return f.calls, ends && f.exited
}

// ReturnEndsProcess is FailureEndsProcess for a return that is no failure.
func (a *Analysis) ReturnEndsProcess(fn *index.Func) bool {
	f := &fatality{Analysis: a, seen: map[outcome]bool{}}
	return f.isLastWork(fn) && f.exited
}

// isLastWork reports whether fn is main or a command's action, or all of its callers do nothing after it and are such.
func (f *fatality) isLastWork(fn *index.Func) bool {
	if f.ends(fn.IsMain()) || !f.visit(fn.Node, index.Unknown) {
		return true
	}
	callers := f.Callers(fn)
	if fn.Obj != nil && len(callers.Values) == 0 && f.IsAPI(fn.Obj) && !library.IsStartUpName(fn.Obj.Name()) {
		return false // the main in sight may be a library's example
	}
	return len(callers.Calls)+len(callers.Values) > 0 && all(callers.Values, f.isCommandHook) &&
		all(callers.Calls, func(call *ast.CallExpr) bool {
			if f.FuncOf(call) == nil || f.HowRun(call) != control.AtOnce || f.Repeats(call) {
				return false
			}
			goesOn := func(m control.Move) bool {
				return m.Select != nil || m.Enter != nil || m.Node != nil && f.MayWaitForEnd(m.Node)
			}
			return !f.Reaches(call, goesOn, nil) && f.isLastWork(f.FuncOf(call))
		})
}

// IsFatal is FailureEndsProcess for one call, whose callee need not be in sight.
func (a *Analysis) IsFatal(call *ast.CallExpr) bool {
	f := &fatality{Analysis: a, seen: map[outcome]bool{}}
	return f.giving(call, index.Yes) && f.exited
}

// failureOf says whether fn sets its last result when it fails.
func failureOf(fn *index.Func) index.Truth {
	switch results := fn.Sig.Results(); {
	case index.Some(results.Variables(), func(v *types.Var) bool { return index.IsError(v.Type()) }):
		return index.Yes
	case results.Len() > 0 && index.IsBool(results.At(results.Len()-1).Type()):
		return index.No
	}
	return index.Unknown
}

// A fatality follows one failure up the callers. Any way on which the process lives on ends the search.
type fatality struct {
	*Analysis

	seen  map[outcome]bool
	calls []*ast.CallExpr
	// exited says that some way has come to an end of the process, and not only back to itself.
	exited bool
}

// ends notes whether the search has come to an end of the process, and returns that.
func (f *fatality) ends(here bool) bool {
	f.exited = f.exited || here
	return here
}

// An outcome is a function, a call or a receive, with whether its verdict is set.
type outcome struct {
	node ast.Node
	set  index.Truth
}

func (f *fatality) visit(n ast.Node, set index.Truth) (first bool) {
	first = !f.seen[outcome{n, set}]
	f.seen[outcome{n, set}] = true
	return first
}

func all[T any](list []T, test func(T) bool) bool {
	return !slices.ContainsFunc(list, func(each T) bool { return !test(each) })
}

// returning reports whether the process ends once fn has returned.
func (f *fatality) returning(fn *index.Func, set index.Truth) bool {
	if f.ends(fn.IsMain()) || !f.visit(fn.Node, set) {
		return true
	}
	callers := f.Callers(fn)
	giving := func(call *ast.CallExpr) bool { return f.giving(call, set) }
	if !all(callers.Calls, giving) || !all(callers.Values, func(value ast.Expr) bool { return f.asValue(value, set) }) {
		return false
	}
	var indirect []*ast.CallExpr
	if fn.Obj != nil {
		indirect = f.InterfaceCalls(fn)
	}
	return len(callers.Calls)+len(callers.Values)+len(indirect) > 0 && all(indirect, giving)
}

// asValue is returning for the calls that a function value gets to.
func (f *fatality) asValue(value ast.Expr, set index.Truth) bool {
	if f.isCommandHook(value) {
		return true
	}
	runs := false
	for _, u := range f.UsesOf(value, values.Query{Everywhere: true}) {
		call, _ := u.Node.(*ast.CallExpr)
		field := strings.TrimPrefix(path.Ext(u.Steps.String()), ".")
		switch {
		case u.Steps.Has(index.Inside):
			continue
		case u.Kind == values.Called && u.Steps == "":
			if !f.giving(call, set) {
				return false
			}
		case u.Kind != values.Lent && u.Kind != values.Opaque:
			continue
		case f.ends(library.IsCommandHook(field)):
		case u.Kind == values.Opaque || u.Steps != "" || !f.handedOver(call, u.Value, set):
			return false
		}
		runs = true
	}
	return runs
}

// isCommandHook reports whether a function value is put straight in a field of a command.
func (f *fatality) isCommandHook(value ast.Expr) bool {
	if call, ok := f.Parent(value).(*ast.CallExpr); ok {
		return f.ends(library.SetsAction(f.Callee(call)))
	}
	if pair, ok := f.Parent(value).(*ast.KeyValueExpr); ok {
		return f.ends(library.IsCommand(f.TypeOf(f.Parent(pair).(ast.Expr))))
	}
	field, ok := f.AssignedTo(value, 0).(*ast.SelectorExpr)
	return f.ends(ok && library.IsCommand(f.TypeOf(field.X)))
}

// handedOver is returning for a function that is given to a library's call.
func (f *fatality) handedOver(call *ast.CallExpr, value ast.Expr, set index.Truth) bool {
	callee := f.Callee(call)
	switch collector := library.ErrorCollector(callee); {
	case set != index.Yes || callee == nil || library.Retries(callee):
		return false
	case library.CallsBack(callee):
		return f.giving(call, set)
	case collector != "" && f.VarOf(f.Receiver(call)) != nil:
		var waits []*ast.CallExpr
		for _, use := range f.Uses(f.VarOf(f.Receiver(call))) {
			if wait := f.MethodAt(f.Whole(use), collector); wait != nil {
				waits = append(waits, wait)
			}
		}
		if len(waits) > 0 {
			return all(waits, func(wait *ast.CallExpr) bool { return f.giving(wait, set) })
		}
	}
	return f.isPartOfMain(call, value)
}

// isPartOfMain reports whether main, or set-up that only main calls, gives a function to a framework such as a
// command-line parser, whose errors it is then taken to exit on. A handler is not that.
func (f *fatality) isPartOfMain(call *ast.CallExpr, value ast.Expr) bool {
	sig, _ := f.TypeOf(value).Underlying().(*types.Signature)
	owner := f.FuncOf(call)
	if sig == nil || sig.Results().Len() != 1 || owner == nil ||
		f.FileOf(call).Pkg.Types.Name() != "main" || f.Repeats(call) {
		return false
	}
	if index.Some(sig.Params().Variables(), func(v *types.Var) bool {
		return index.IsContext(v.Type()) || index.Method(v.Type(), "Request") != nil ||
			index.Method(v.Type(), "Context") != nil
	}) {
		return false
	}
	setUps := f.Callers(owner).Calls
	inMain := func(setUp *ast.CallExpr) bool { return f.FuncOf(setUp) != nil && f.FuncOf(setUp).IsMain() }
	return f.ends(len(setUps) > 0 && all(setUps, inMain)) || f.returning(owner, failureOf(owner))
}

// giving reports whether the process ends once a call or a receive has given its verdict.
func (f *fatality) giving(e ast.Expr, set index.Truth) bool {
	if !f.visit(e, set) {
		return true
	}
	if call, ok := e.(*ast.CallExpr); ok {
		if f.calls = append(f.calls, call); f.HowRun(call) != control.AtOnce {
			return false
		}
	}
	switch parent := f.Parent(e).(type) {
	case *ast.CallExpr:
		if f.ends(f.Exits(parent) || set == index.Yes && f.ExitsOnError(parent, e)) {
			return true
		}
	case *ast.SendStmt:
		return set == index.Yes && f.sent(parent)
	}
	return f.FuncOf(e) != nil && f.goesOnToExit(e, set)
}

// goesOnToExit follows the paths from e. Work that success would do as well shows that the failure was got over.
func (f *fatality) goesOnToExit(e ast.Expr, set index.Truth) bool {
	verdict := f.TypeOf(e)
	if results, several := verdict.(*types.Tuple); several && results.Len() > 0 {
		verdict = results.At(f.Verdict(e)).Type()
	}
	usual, success := map[control.Move]bool{}, f.Giving(e, index.TruthOf(!index.IsError(verdict)))
	control.SimulateAfter(f.Control, e, success, false, func(_ bool, m control.Move, _ control.Scenario) (bool, bool) {
		usual[m] = true
		return false, !m.Runs(e) // a later pass may fail
	})
	fn, ends := f.FuncOf(e), true
	control.SimulateAfter(f.Control, e, f.Giving(e, set), false, func(busy bool, m control.Move, s control.Scenario) (bool, bool) {
		stmt, _ := m.Node.(ast.Stmt)
		f.ends(m.Node != nil && index.Some(index.Own[*ast.CallExpr](m.Node), func(call *ast.CallExpr) bool {
			return slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
				return index.IsError(f.TypeOf(arg)) && f.ExitsOnError(call, arg)
			})
		}))
		send, _ := m.Node.(*ast.SendStmt)
		gotOver := busy && usual[m]
		switch call := index.CallStatement(stmt); {
		case m.Return() != nil && fn.ReturnsError():
			fails := f.Gives(m.Return(), s)
			if fails == index.Unknown && !gotOver && set == index.Yes {
				fails = index.Yes // it has been wrapped
			}
			ends = ends && (fails == index.Yes || !gotOver) && f.returning(fn, fails)
		case m.Return() != nil:
			ends = ends && !gotOver && f.returning(fn, f.Gives(m.Return(), s))
		case m.Runs(e), m.Select != nil && len(m.Select.Body.List) == 0,
			usual[m] && m.Enter != nil && f.Unconditional(m.Enter):
			ends = false
		case f.ends(call != nil && f.Exits(call)):
			ends = ends && !gotOver
		case send != nil && index.IsError(f.TypeOf(send.Value)) && f.IsSet(send.Value, s) == index.Yes && f.sent(send):
			return busy, false
		}
		return busy || usual[m] && f.works(m), ends
	})
	return ends
}

// works reports whether a move waits, or calls anything but a logger or a computation.
func (f *fatality) works(m control.Move) bool {
	return m.Select != nil || m.Node != nil && index.Some(index.Own[ast.Expr](m.Node), func(e ast.Expr) bool {
		switch e := e.(type) {
		case *ast.UnaryExpr:
			return e.Op == token.ARROW
		case *ast.CallExpr:
			callee := f.Info(e).Types[e.Fun]
			return !callee.IsType() && !callee.IsBuiltin() &&
				!library.IsCancelFunc(callee.Type) && !library.Logs(f.Index, e) &&
				library.BehaviourOf(f.Callee(e)) != library.Computes
		}
		return false
	})
}

// sent reports whether the process ends when an error is received from a send.
func (f *fatality) sent(send *ast.SendStmt) bool {
	channel := f.VarOf(send.Chan)
	if channel == nil {
		return false
	}
	uses := f.UsesOfVar(channel, values.Query{Everywhere: true})
	if index.IsParameter(channel) {
		for _, origin := range f.Origins(values.Value{Expr: send.Chan}) {
			if origin.Kind == values.Made {
				uses = append(uses, f.UsesOf(origin.From.Expr, values.Query{Everywhere: true})...)
			}
		}
	}
	uses = slices.DeleteFunc(uses, func(u values.Use) bool {
		return u.Kind != values.Received && u.Kind != values.Ranged
	})
	return len(uses) > 0 && all(uses, func(u values.Use) bool {
		return u.Kind == values.Received && f.giving(u.Node.(ast.Expr), index.Yes)
	})
}
