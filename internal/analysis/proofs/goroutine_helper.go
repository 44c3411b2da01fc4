package proofs

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A Helper is a goroutine, started for each pass of a loop or each call of a function,
// that only waits for a longer-lived context in order to stop that pass's resource.
//
//	go func() {
//		<-ctx.Done()
//		conn.Close()
//	}()
type Helper struct {
	Stmt *ast.GoStmt
	Body *index.Func
	Wait ast.Stmt
	// Context, which may be a stop channel, and Resource are as the code around Stmt names them.
	// Stop is the helper's call on the resource.
	Context  ast.Expr
	Resource *types.Var
	Stop     *ast.CallExpr
	// Loop is nil for a helper of each call.
	Loop ast.Stmt

	// Deferred says that the function defers the same stop. Otherwise Stops are the statements
	// with which a pass stops the resource itself, and Drains the loops that read it until it has finished.
	Deferred      bool
	Stops, Drains []ast.Stmt
}

// HelperOf describes the goroutine that stmt starts, or returns nil if it is no Helper.
func (a *Analysis) HelperOf(stmt *ast.GoStmt) *Helper {
	h := &Helper{Stmt: stmt, Body: a.FuncAt(ast.Unparen(stmt.Call.Fun)), Loop: a.RepeatingLoop(stmt)}
	wait, channel := a.firstWait(h.Body)
	if _, plain := wait.(*ast.ExprStmt); !plain || channel == nil {
		return nil
	}
	h.Wait, h.Context = wait, a.outsideHelper(h, cmp.Or(a.MethodCall(channel, "Done"), channel))
	for call := range index.OwnIn[*ast.CallExpr](h.Body) {
		v := a.LocalOf(a.outsideHelper(h, a.Receiver(call)))
		if h.Stop == nil && v != nil && len(call.Args) == 0 &&
			a.Owner(v) == a.FuncOf(stmt) && v.Kind() != types.RecvVar &&
			!index.IsContext(v.Type()) && !library.Logs(a.Index, call) && (h.Loop == nil || index.DeclaredIn(v, h.Loop)) {
			h.Resource, h.Stop = v, call
		}
	}
	if h.Stop == nil || !a.outlastsPass(h) {
		return nil
	}
	a.findEnds(h)
	ends := h.Deferred || len(h.Stops)+len(h.Drains) > 0
	switch fn := a.FuncOf(stmt); {
	case h.Loop != nil:
		// Over a list, it is one helper for each thing that is meant to live on.
		if !ends && a.isInCountedLoops(stmt) {
			return nil
		}
	case !ends:
		// A function that reads its resource until that fails is done with it, though it stops nothing.
		if a.HowOften(stmt) != Many || !a.Blocks(fn) {
			return nil
		}
	case a.HowOften(stmt) < Unseen, a.HowOften(stmt) == Unseen &&
		(a.Blocks(fn) || fn.Obj == nil || library.IsRunName(fn.Obj.Name())):
		return nil
	}
	return h
}

// outsideHelper returns the argument that e stands for, if it is one of the helper's parameters, and otherwise e.
func (a *Analysis) outsideHelper(h *Helper, e ast.Expr) ast.Expr {
	if v := a.LocalOf(e); v != nil && h.Body.ParamIndex(v) >= 0 {
		return a.Argument(h.Stmt.Call, h.Body.ParamIndex(v))
	}
	return e
}

// outlastsPass reports whether the helper's context goes on when its pass or call is over.
func (a *Analysis) outlastsPass(h *Helper) bool {
	signal := a.SignalOf(h.Context)
	if signal.Last() == nil && !index.IsContext(a.TypeOf(h.Context)) || signal.Root == nil {
		return false
	}
	var pass ast.Node = a.FuncOf(h.Stmt).Body
	if h.Loop != nil {
		pass = h.Loop
	}
	if slices.ContainsFunc(a.Assignments(signal.Last()), func(each index.Assignment) bool {
		return index.Contains(pass,
			each.Node)
	}) {
		return false
	}
	if !index.IsContext(a.TypeOf(h.Context)) {
		return signal.Steps != "" && signal.Root != h.Resource && !index.DeclaredIn(signal.Root, pass) &&
			signal.Root.Kind() == types.RecvVar && library.IsStopName(signal.Last().Name())
	}
	choice := a.ContextAt(h.Stmt, contexts.Need{Outlives: h.Loop == nil, Near: []ast.Node{h.Stmt}})
	return choice.Signal == signal && (choice.Verdict == contexts.Usable || choice.Verdict == contexts.Dead)
}

func (a *Analysis) findEnds(h *Helper) {
	fn := a.FuncOf(h.Stmt)
	for n := range index.OwnIn[ast.Stmt](fn) {
		switch n := n.(type) {
		case *ast.DeferStmt:
			h.Deferred = h.Deferred || h.Loop == nil && a.isSurelyStopped(h, n) &&
				(a.Dominates(n, h.Stmt) || a.Dominates(h.Stmt, n) && !a.Reaches(
					h.Stmt,
					func(m control.Move) bool { return m.Return() != nil },
					func(m control.Move) bool { return m.Node == n },
				))
		case *ast.RangeStmt:
			source := a.MethodCall(a.Resolve(n.X), "ResultChan")
			if a.LocalOf(source) == h.Resource && library.IsWatcher(h.Resource.Type()) &&
				a.isInPass(h, n) && !slices.ContainsFunc(a.WaysOut(n, n), func(way ast.Stmt) bool {
				return !isReturn(way)
			}) {
				h.Drains = append(h.Drains, n)
			}
		case *ast.ExprStmt, *ast.AssignStmt:
			if a.isInPass(h, n) && index.Some(index.Own[*ast.CallExpr](n), func(call *ast.CallExpr) bool {
				return a.stopsLike(h, call)
			}) {
				h.Stops = append(h.Stops, a.Statement(n))
			}
		}
	}
	// One release is enough where the pass goes on from a drain to a stop.
	h.Drains = slices.DeleteFunc(h.Drains, func(drain ast.Stmt) bool {
		return slices.ContainsFunc(h.Stops, func(stop ast.Stmt) bool {
			return a.Dominates(drain, stop) && !index.Contains(drain, stop)
		})
	})
}

func isReturn(stmt ast.Stmt) bool {
	_, ok := stmt.(*ast.ReturnStmt)
	return ok
}

// isInPass reports whether a statement comes after the helper's start, where a name that is declared there can be seen.
func (a *Analysis) isInPass(h *Helper, stmt ast.Stmt) bool {
	_, after := a.Siblings(h.Stmt)
	return slices.ContainsFunc(after, func(sibling ast.Stmt) bool { return index.Contains(sibling, stmt) })
}

func (a *Analysis) stopsLike(h *Helper, call *ast.CallExpr) bool {
	return a.LocalOf(a.Receiver(call)) == h.Resource && a.Callee(call) == a.Callee(h.Stop)
}

// isSurelyStopped reports whether a defer statement makes the helper's call, under no condition.
func (a *Analysis) isSurelyStopped(h *Helper, stmt *ast.DeferStmt) bool {
	if literal := a.FuncAt(ast.Unparen(stmt.Call.Fun)); literal != nil {
		return index.Some(index.OwnIn[*ast.CallExpr](literal), func(call *ast.CallExpr) bool {
			return a.stopsLike(h, call) && len(a.Guards(call)) == 0
		})
	}
	return a.stopsLike(h, stmt.Call)
}

// HelperMayEnd answers whether the helper can be called off where its resource has ended: it does
// nothing but stop that and log, and every pass that leads to another comes to such a place.
func (a *Analysis) HelperMayEnd(h *Helper) index.Answer {
	name := h.Resource.Name()
	advice := "end it with the pass, through a context or done channel of the pass's own"
	if !a.IsFixed(h.Resource) || index.Some(index.AllIn[*ast.DeferStmt](h.Body), func(*ast.DeferStmt) bool {
		return true
	}) {
		return index.Refuted(nil, "it does more than stop %s", name).Advise("%s", advice)
	}
	for e := range a.Effects(h.Body.Body) {
		if site := e.Site(); site != ast.Node(h.Stop) && !index.Contains(h.Wait, site) &&
			!e.Kind.Has(effects.Reads|effects.Logs) {
			return index.Refuted(site, "it does more than stop %s", name).Advise("%s", advice)
		}
	}
	if signal := a.SignalOf(h.Context).Last(); signal != nil &&
		slices.ContainsFunc(a.Uses(signal), func(use *ast.Ident) bool {
			_, sends := a.Parent(a.Whole(use)).(*ast.SendStmt)
			return sends
		}) {
		return index.Refuted(nil, "%s is sent to, and the sender may count on this goroutine to receive",
			a.Text(h.Context)).
			Advise("close that channel instead, and run fixlife again")
	}
	// A deferred release runs before the defers above it, which then have nothing to interrupt them.
	if defers, _ := a.DefersAt(h.Stmt); h.Deferred {
		for _, stmt := range defers {
			stopsLater := slices.ContainsFunc(defers, func(other *ast.DeferStmt) bool {
				return other != stmt && a.isSurelyStopped(h, other) && a.Dominates(other, stmt)
			})
			if stopsLater && !a.Only(stmt, effects.Quiet|effects.Unlocks|effects.Signals|effects.Closes).Holds() {
				return index.Refuted(stmt,
					"deferred code runs before %s is stopped, and may need this goroutine to end its wait", name).
					Advise("%s", advice)
			}
		}
	}
	ends := func(m control.Move) bool {
		return m.Exhausted != nil && slices.Contains(h.Drains, ast.Stmt(m.Exhausted)) ||
			m.Node != nil && slices.ContainsFunc(h.Stops, func(stop ast.Stmt) bool {
				return index.Contains(stop, m.Node)
			})
	}
	// A return that leaves the helper in place, from inside a loop, changes nothing and happens once.
	goesOn := func(m control.Move) bool {
		return h.Loop != nil && m.Enter == h.Loop || h.Loop == nil && m.Return() != nil
	}
	if !h.Deferred && a.Reaches(h.Stmt, goesOn, ends) {
		return index.Refuted(nil, "a pass can end with %s still open, and then only this goroutine stops it", name).
			Advise("select here on a done channel too, and close that wherever %s is finished with", name)
	}
	return index.Proved()
}

// FitsAfterFunc reports whether the helper's work can go to context.AfterFunc, as a closure with no parameters.
func (a *Analysis) FitsAfterFunc(h *Helper) bool {
	if !index.IsContext(a.TypeOf(h.Context)) || !library.CanUse(a.FileOf(h.Stmt), "context.AfterFunc") {
		return false
	}
	for i, arg := range h.Stmt.Call.Args {
		v := a.LocalOf(arg)
		if v == nil || h.Body.Sig.Variadic() || v.Name() != h.Body.Sig.Params().At(i).Name() || !a.IsFixed(v) ||
			h.Loop != nil && index.DeclaredIn(v, h.Loop) && !index.DeclaredIn(v, index.LoopBody(h.Loop)) {
			return false
		}
	}
	return true
}

// EndsOnce answers whether no pass comes to two of the places at which the helper's resource ends.
func (a *Analysis) EndsOnce(h *Helper) index.Answer {
	ends := slices.Concat(h.Stops, h.Drains)
	return index.Every(slices.Values(ends), func(first ast.Stmt) index.Answer {
		again := func(m control.Move) bool {
			return m.Node != nil && !index.Contains(first, m.Node) &&
				slices.ContainsFunc(ends, func(end ast.Stmt) bool { return index.Contains(end, m.Node) })
		}
		if a.RepeatingLoop(first) != h.Loop ||
			a.Reaches(first, again, func(m control.Move) bool { return m.Runs(h.Stmt) }) {
			return index.Refuted(first, "a pass can stop %s twice, and a done channel can be closed only once",
				h.Resource.Name()).
				Advise("give each pass a context of its own, and select on that here too")
		}
		return index.Proved()
	})
}
