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

// A Goroutine is one that never ends.
type Goroutine struct {
	// Stmt starts it. Call is the one that never returns: Stmt's own, or the last of the literal that Stmt starts.
	// Both are nil where Body loops in the goroutine of whoever calls it.
	Stmt *ast.GoStmt
	Call *ast.CallExpr

	// Either it has a Loop of its own, in Body…
	Body *index.Func
	Loop ast.Stmt
	// …or Driver is a call that would stop on Never, its context or channel. wait.Forever has none.
	Driver *ast.CallExpr
	Never  ast.Expr

	// Unclosed is a channel that the loop would end on, if anything made and closed it.
	Unclosed ast.Expr
	// Break is meant to end the loop, but leaves only a select.
	Break *ast.BranchStmt
}

// Start returns the go statement or, if there is none, the code that never ends.
func (g *Goroutine) Start() ast.Node {
	if g.Stmt != nil {
		return g.Stmt
	}
	return g.Site()
}

// Site returns the code that never ends.
func (g *Goroutine) Site() ast.Node {
	if g.Driver != nil {
		return g.Driver
	}
	return g.Loop
}

// isWrittenToStop reports whether the loop already has a case for a stop signal. Its users may not expect that.
func (g *Goroutine) isWrittenToStop() bool {
	return g.Loop != nil && (g.Never != nil || g.Break != nil)
}

// EndlessLoop describes a statement of a function's body that never ends, whoever calls the function, or returns nil.
func (a *Analysis) EndlessLoop(stmt ast.Stmt) *Goroutine {
	fn := a.FuncOf(stmt)
	if fn == nil || !slices.ContainsFunc(fn.Body.List, func(top ast.Stmt) bool { return unlabelled(top) == stmt }) {
		return nil
	}
	return index.Memo(a.Index, "endless loop", stmt, func() *Goroutine {
		if call := index.CallStatement(stmt); call != nil {
			return a.drivenBy(Goroutine{Body: fn}, call)
		}
		return a.loopingIn(Goroutine{Body: fn}, stmt)
	})
}

// GoroutinesOf lists the goroutines that never end because a function does not.
func (a *Analysis) GoroutinesOf(fn *index.Func) (started []*Goroutine) {
	for _, call := range a.Callers(fn).Calls {
		stmt := index.Enclosing[*ast.GoStmt](a.Index, call)
		if stmt != nil && a.EndlessGoroutine(stmt) != nil &&
			(a.EndlessGoroutine(stmt).Call == call || stmt.Call == call) {
			started = append(started, a.EndlessGoroutine(stmt))
		}
	}
	return started
}

func unlabelled(stmt ast.Stmt) ast.Stmt {
	if labelled, ok := stmt.(*ast.LabeledStmt); ok {
		return labelled.Stmt
	}
	return stmt
}

// EndlessGoroutine describes the goroutine that stmt starts, or returns nil if it may end.
func (a *Analysis) EndlessGoroutine(stmt *ast.GoStmt) *Goroutine {
	return index.Memo(a.Index, "endless goroutine", stmt, func() *Goroutine {
		g := Goroutine{Stmt: stmt, Call: stmt.Call}
		if literal := a.FuncAt(ast.Unparen(stmt.Call.Fun)); literal != nil && a.finalCall(literal) != nil {
			g.Call = a.finalCall(literal)
		}
		if driven := a.drivenBy(g, g.Call); driven != nil {
			return driven
		}
		if g.Body = a.Called(g.Call); g.Body == nil {
			return nil
		}
		if driven := a.drivenBy(g, a.finalCall(g.Body)); driven != nil {
			return driven
		}
		for _, top := range g.Body.Body.List {
			if looping := a.loopingIn(g, unlabelled(top)); looping != nil {
				return looping
			}
		}
		return nil
	})
}

// finalCall returns the call that is fn's last statement and can run, or nil.
func (a *Analysis) finalCall(fn *index.Func) *ast.CallExpr {
	if len(fn.Body.List) == 0 || slices.ContainsFunc(fn.Body.List, func(top ast.Stmt) bool {
		return index.LoopBody(unlabelled(top)) != nil && a.EndlessLoop(unlabelled(top)) != nil || !a.CanRun(top)
	}) {
		return nil
	}
	return index.CallStatement(fn.Body.List[len(fn.Body.List)-1])
}

// drivenBy returns g with its Driver, if call is one of package wait's loops with nothing to stop it. call may be nil.
func (a *Analysis) drivenBy(g Goroutine, call *ast.CallExpr) *Goroutine {
	if call == nil || !library.Repeats(a.Callee(call)) {
		return nil
	}
	g.Driver = call
	if i := slices.IndexFunc(call.Args, a.isNever); i >= 0 {
		g.Never = call.Args[i]
	} else if a.CallTo(call, library.WaitPackage+".Forever") == nil {
		return nil
	}
	return &g
}

// isNever reports whether e is written as a context or stop channel that cannot end.
func (a *Analysis) isNever(e ast.Expr) bool {
	if done := a.CallTo(e, "context.Context.Done"); done != nil {
		e = a.Receiver(done)
	}
	e = a.Resolve(e)
	return a.IsBackground(e) || index.Name(a.ObjectOf(e)) == library.WaitPackage+".NeverStop"
}

// loopingIn returns g with its Loop, if stmt is a loop that waits and is never left.
func (a *Analysis) loopingIn(g Goroutine, stmt ast.Stmt) *Goroutine {
	if ranged, ok := stmt.(*ast.RangeStmt); ok {
		if !a.IsTimer(ranged.X) && (!isChannel(a.TypeOf(ranged.X)) || a.mayWake(ranged.X, false)) {
			return nil
		}
	} else if !a.Unconditional(stmt) || !index.Some(index.Own[ast.Node](stmt), a.waitsOnClockOrChannel) {
		return nil
	}
	g.Loop = stmt
	for _, way := range a.WaysOut(stmt, stmt) {
		if a.restarts(way, stmt) {
			continue
		}
		clause := index.Enclosing[*ast.CommClause](a.Index, way)
		if clause == nil || !index.Contains(stmt, clause) || index.Received(clause.Comm) == nil {
			return nil
		}
		channel := index.Received(clause.Comm)
		if arg := a.signalArgument(&g, channel); arg != nil && a.isNever(arg) {
			g.Driver, g.Never = g.Call, arg
		} else if g.Unclosed = channel; a.mayWake(channel, true) {
			return nil
		}
	}
	return &g
}

// restarts reports whether a way out of a loop is a goto that only leads back to it.
func (a *Analysis) restarts(way, loop ast.Stmt) bool {
	jump, ok := way.(*ast.BranchStmt)
	return ok && jump.Tok == token.GOTO && !a.Reaches(way,
		func(m control.Move) bool { return m.Return() != nil }, func(m control.Move) bool { return m.Enter == loop },
	) && a.CanFollow(way, loop)
}

// signalArgument returns what the goroutine is given for the parameter that channel is, or is the Done of, or nil.
func (a *Analysis) signalArgument(g *Goroutine, channel ast.Expr) ast.Expr {
	if ctx := a.DoneOf(channel); ctx != nil {
		channel = ctx
	}
	if v := a.LocalOf(channel); v != nil && g.Call != nil && len(a.Assignments(v)) == 0 {
		return a.Argument(g.Call, g.Body.ParamIndex(v))
	}
	return nil
}

func (a *Analysis) waitsOnClockOrChannel(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.SendStmt:
		return true
	case *ast.UnaryExpr:
		return n.Op == token.ARROW
	case *ast.RangeStmt:
		return isChannel(a.TypeOf(n.X))
	case *ast.CallExpr:
		return a.CallTo(n, "time.Sleep") != nil
	}
	return false
}

// IsTimer reports whether e is the channel of a timer or ticker.
func (a *Analysis) IsTimer(e ast.Expr) bool {
	channel, ok := a.TypeOf(e).Underlying().(*types.Chan)
	return ok && channel.Dir() == types.RecvOnly && index.IsNamed(channel.Elem(), "time.Time")
}

func isChannel(t types.Type) bool {
	_, ok := t.Underlying().(*types.Chan)
	return ok
}

// mayWake reports whether anything could close a channel or, if sends count, send on it.
func (a *Analysis) mayWake(channel ast.Expr, sendsCount bool) bool {
	v := a.VarOf(channel)
	if v == nil || a.Declaration(v) == nil || index.IsParameter(v) || len(a.Assignments(v)) == 0 {
		return !a.IsNeverMade(channel)
	}
	return slices.ContainsFunc(a.Assignments(v), func(each index.Assignment) bool {
		made := a.CallTo(a.Resolve(each.Value), "make")
		return made == nil ||
			slices.ContainsFunc(a.UsesOf(made, values.Query{Everywhere: true}), func(u values.Use) bool {
				call, _ := u.Node.(*ast.CallExpr)
				// A closure over the channel is read where it stands, so where that goes does not matter.
				return u.Kind == values.SentOn && sendsCount ||
					u.Kind == values.Builtin && a.CallTo(call, "close") != nil ||
					u.Escapes() && !u.Steps.Has(index.Inside)
			})
	})
}

// IsNeverMade reports whether a channel is a field that nothing sets, so that it is always nil. channel may be nil.
func (a *Analysis) IsNeverMade(channel ast.Expr) bool {
	v := a.VarOf(channel)
	return v != nil && v.IsField() && !v.Exported() && a.Declaration(v) != nil && len(a.Assignments(v)) == 0 &&
		a.ModuleUsesKnown(v).Holds()
}
