package proofs

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// An end is a receive or a call that control may come out of because a signal has ended.
type end struct {
	node ast.Expr
	// scenario is what is known just behind it.
	scenario control.Scenario
	// incidental says that it also returns in the ordinary course of things, so that the rest of its loop is not late.
	incidental bool
}

func mayBeEnd(e ast.Expr) bool {
	operation, isUnary := e.(*ast.UnaryExpr)
	_, isCall := e.(*ast.CallExpr)
	return isCall || isUnary && operation.Op == token.ARROW
}

func (a *Analysis) endAt(candidate ast.Expr, e Ending) (end, bool) {
	found := end{node: candidate, scenario: a.Ended(e.Signal)}
	call, isCall := candidate.(*ast.CallExpr)
	if !isCall {
		channel := candidate.(*ast.UnaryExpr).X
		if a.SignalOf(channel) == e.Signal && e.Signal.Root != nil || a.IsStopSignal(channel) || a.mayHoldDone(channel) {
			found.scenario = a.Ended(a.SignalOf(channel))
			return found, a.mayEndWith(channel, e)
		}
		return found, !a.carriesWork(channel) && a.awaitsEnder(channel, e)
	}
	switch callee := a.Info(call).Types[call.Fun]; {
	case a.CalleeName(call) == "close":
		return found, index.IsSignalChannel(a.TypeOf(call.Args[0])) && a.mayCause(call.Args[0], e)
	case callee.IsType(), callee.IsBuiltin(), library.Logs(a.Index, call), a.HowRun(call) == control.InGoroutine:
		return found, false
	case library.IsCancelFunc(a.TypeOf(call.Fun)):
		return found, a.mayCause(call.Fun, e)
	case library.Joins(a.Callee(call)):
		return found, a.awaitsEnder(a.Receiver(call), e)
	case a.CalleeName(call) == "context.Context.Err":
		passedTo, passed := a.Parent(call).(*ast.CallExpr)
		found.scenario = a.failingAfter(call, a.SignalOf(a.Receiver(call)))
		return found, (!passed || library.ClassifiesError(a.Callee(passedTo))) && a.mayEndWith(a.Receiver(call), e)
	}
	return a.endOfCall(call, e)
}

// mayHoldDone matches a local such as "done := ctx.Done()", also if it is set to nil once it has fired.
func (a *Analysis) mayHoldDone(channel ast.Expr) bool {
	v := a.LocalOf(channel)
	return v != nil && slices.ContainsFunc(a.Assignments(v), func(each index.Assignment) bool {
		return a.DoneOf(each.Value) != nil
	})
}

// endOfCall judges a call by what its callee does once the signal ends.
func (a *Analysis) endOfCall(call *ast.CallExpr, e Ending) (end, bool) {
	found := end{node: call, scenario: a.Ended(e.Signal), incidental: true}
	told := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		return (index.IsContext(a.TypeOf(arg)) || index.IsSignalChannel(a.TypeOf(arg))) && a.mayEndWith(arg, e)
	})
	fn, how := a.Callee(call), staysOn
	if call == e.Start || !told && len(a.signalsGivenTo(call)) > 0 {
		return found, false
	}
	// A callee of another package that is told of no signal can have one only in a field.
	if fn == nil || told || fn.Pkg() == a.FileOf(call).Pkg.Types || library.IsRunName(fn.Name()) ||
		library.IsStopName(fn.Name()) {
		for _, callee := range a.Callees(call) {
			how = max(how, a.returnOnEnd(callee, e))
		}
	}
	switch how {
	case returnsAsUsual:
		found.incidental = !a.MayWaitForEnd(call)
		return found, true
	case returnsError:
		found.scenario = a.failingAfter(call, e.Signal)
		return found, true
	}
	// The callees are asked for last, as that loads their packages.
	found, may := a.endOfUnseen(found, told, e)
	return found, may && !a.CalleesKnown(call).Holds() && !a.onlySpawn(a.Callees(call))
}

// endOfUnseen judges a call by its name and type. told says that it is given the signal.
func (a *Analysis) endOfUnseen(found end, told bool, e Ending) (end, bool) {
	call := found.node.(*ast.CallExpr)
	fn := a.Callee(call)
	switch {
	case library.RunsUntilStopped(fn, told) != index.No:
		found.incidental = false
		return found, true
	case !told || library.BehaviourOf(fn) == library.Computes || library.BehaviourOf(fn) == library.Measures:
		return found, false
	case slices.ContainsFunc(a.Results(call), index.IsError):
		// Any request can fail. This one's failure is how an endless loop learns of the end.
		found.scenario = a.failingAfter(call, e.Signal)
		return found, a.LoopOf(call) != nil && a.Unconditional(a.LoopOf(call))
	}
	// A job that is handed in, such as work(ctx), may last until the end.
	return found, len(a.Results(call)) == 0 && fn == nil
}

// onlySpawn reports whether there are implementations of a method, and each leaves its work to a goroutine.
// One that is out of sight is taken to keep to the same contract.
func (a *Analysis) onlySpawn(implementations []*index.Func) bool {
	return len(implementations) > 0 && !slices.ContainsFunc(implementations, func(fn *index.Func) bool {
		return !index.Some(index.OwnIn[*ast.CallExpr](fn), a.runsAsGoroutine)
	})
}

func (a *Analysis) runsAsGoroutine(call *ast.CallExpr) bool {
	return a.HowRun(call) == control.InGoroutine || a.Spawns(call)
}

// failingAfter returns the scenario in which a call has failed, or said false, because a signal has ended.
func (a *Analysis) failingAfter(call *ast.CallExpr, signal index.Path) control.Scenario {
	failing, ended := a.Failing(call), a.Ended(signal)
	refuses := index.IsBool(a.TypeOf(call))
	if refuses {
		failing.Known = failing.Known.With(a.LocalOf(a.AssignedTo(call, 0)), index.No)
	}
	return control.Scenario{Known: failing.Known, Decide: func(e ast.Expr, s control.Scenario) index.Truth {
		if refuses && e == call {
			return index.No
		}
		if decided := failing.Decide(e, s); decided != index.Unknown {
			return decided
		}
		return ended.Decide(e, s)
	}}
}

// A reaction is how a function may return because of an end in it.
type reaction uint8

const (
	staysOn reaction = iota
	// returnsError stands for a lone false too.
	returnsError
	returnsAsUsual
)

func (a *Analysis) returnOnEnd(fn *index.Func, e Ending) reaction {
	type subject struct {
		fn     *index.Func
		signal index.Path
	}
	return index.Fixpoint(a.Index, "return on end", subject{fn, e.Signal}, staysOn, func() (how reaction) {
		for candidate := range index.OwnIn[ast.Expr](fn) {
			if how == returnsAsUsual || !mayBeEnd(candidate) {
				continue
			}
			if end, ok := a.endAt(candidate, e); ok {
				how = max(how, a.returnBehind(end))
			}
		}
		return how
	})
}

func (a *Analysis) returnBehind(end end) (how reaction) {
	note := func(stmt *ast.ReturnStmt, s control.Scenario) {
		refuses := len(stmt.Results) == 1 && index.IsBool(a.TypeOf(stmt.Results[0])) &&
			a.IsSet(stmt.Results[0], s) == index.No
		if how = max(how, returnsError); !refuses && a.Fails(stmt, s) != index.Yes && !a.IsFailure(stmt) {
			how = returnsAsUsual
		}
	}
	if stmt, ok := a.Visited(end.node).(*ast.ReturnStmt); ok {
		if len(stmt.Results) == 1 && stmt.Results[0] == end.node &&
			end.scenario.Decide(end.node, end.scenario) == index.Yes {
			return returnsError
		}
		note(stmt, end.scenario)
	}
	control.Simulate(a.Control, end.node, end.scenario, func(m control.Move, s control.Scenario) bool {
		if m.Return() != nil {
			note(m.Return(), s)
		}
		return how != returnsAsUsual
	})
	return how
}

// carriesWork reports whether a channel has anything but signals and errors on it.
func (a *Analysis) carriesWork(channel ast.Expr) bool {
	carrier, ok := a.TypeOf(channel).Underlying().(*types.Chan)
	return !ok || !index.IsSignalChannel(carrier) && !index.IsError(carrier.Elem()) && !index.IsBool(carrier.Elem())
}

// awaitsEnder reports whether a wait on a group or channel is for a goroutine,
// started in the same declaration, that returns when the signal ends.
func (a *Analysis) awaitsEnder(awaited ast.Expr, e Ending) bool {
	v := a.PathOf(awaited).Root
	return v != nil && index.Some(index.All[*ast.CallExpr](a.outermost(awaited)), func(call *ast.CallExpr) bool {
		if a.HowRun(call) != control.InGoroutine && !a.Spawns(call) || !a.Mentions(call, v) {
			return false
		}
		work := a.Called(call)
		if a.Spawns(call) {
			work = a.FuncValue(call.Args[len(call.Args)-1])
		}
		return work == nil || a.returnOnEnd(work, e) != staysOn
	})
}

// mayEndWith reports whether a context or channel may end together with an ending's signal. Only one that
// is made from nothing in its own function, such as the timeout of a cleanup, is known not to.
func (a *Analysis) mayEndWith(signal ast.Expr, e Ending) bool {
	if ctx := a.DoneOf(signal); ctx != nil {
		signal = ctx
	}
	if a.IsBackground(a.ValueAt(signal)) || library.IsNeverStop(a.ObjectOf(signal)) {
		return false
	}
	timeout := a.CallTo(a.ValueAt(signal), "context.WithTimeout", "context.WithDeadline")
	if timeout == nil || !a.IsBackground(timeout.Args[0]) && a.CallTo(timeout.Args[0], "context.WithoutCancel") == nil {
		return true
	}
	return e.Signal.Root != nil && a.makersOf(e.Signal)[timeout]
}

// mayCause reports whether calling a cancel function, or closing a channel, may end an ending's signal.
func (a *Analysis) mayCause(means ast.Expr, e Ending) bool {
	if p := a.PathOf(means); p.Last() != nil && p.Last() == e.Signal.Last() {
		return true
	}
	return slices.ContainsFunc(a.Origins(values.Value{Expr: means}), func(origin values.Edge) bool {
		maker, _ := origin.From.Expr.(*ast.CallExpr)
		switch {
		case maker == nil:
			return origin.IsOpaque()
		case e.Signal.Root == nil:
			return a.CallTo(maker, "context.WithTimeout", "context.WithDeadline", "make") == nil
		}
		// A field that is set in a literal without keys has no maker in sight.
		makers := a.makersOf(e.Signal)
		return makers[maker] || len(makers) == 0 && e.Signal.Steps != "" && a.PathOf(means).Steps != ""
	})
}

// makersOf lists the calls that may have made a signal, or one that it derives from.
func (a *Analysis) makersOf(signal index.Path) map[*ast.CallExpr]bool {
	return index.Memo(a.Index, "makers", signal, func() map[*ast.CallExpr]bool {
		makers := map[*ast.CallExpr]bool{}
		for queue := a.sourcesOf(signal); len(queue) > 0; queue = queue[1:] {
			for _, origin := range a.Origins(values.Value{Expr: queue[0]}) {
				if maker, ok := origin.From.Expr.(*ast.CallExpr); ok && !makers[maker] {
					makers[maker], queue = true, append(queue, a.signalsGivenTo(maker)...)
				}
			}
		}
		return makers
	})
}

// signalsGivenTo lists the contexts and stop channels among a call's receiver and arguments.
func (a *Analysis) signalsGivenTo(call *ast.CallExpr) []ast.Expr {
	return slices.DeleteFunc(append(slices.Clone(call.Args), a.Receiver(call)), func(e ast.Expr) bool {
		return e == nil || !index.IsContext(a.TypeOf(e)) && !index.IsSignalChannel(a.TypeOf(e))
	})
}
