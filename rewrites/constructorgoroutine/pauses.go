package constructorgoroutine

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

// isPause reports whether stmt does nothing but wait on the clock, or is a select or range that does.
func (c checker) isPause(stmt ast.Stmt) bool {
	switch stmt := stmt.(type) {
	case *ast.ExprStmt:
		return c.CallTo(stmt.X, "time.Sleep") != nil || index.Received(stmt) != nil && c.IsTimer(index.Received(stmt))
	case *ast.SelectStmt:
		return len(stmt.Body.List) > 0 && !slices.ContainsFunc(stmt.Body.List, func(clause ast.Stmt) bool {
			channel := index.Received(clause.(*ast.CommClause).Comm)
			return channel == nil || !c.IsTimer(channel)
		})
	case *ast.RangeStmt:
		return c.IsTimer(stmt.X) && stmt.Tok != token.ASSIGN
	}
	return false
}

// periodOf returns d if stmt is time.Sleep(d) or <-time.After(d), and otherwise nil.
func (c checker) periodOf(stmt ast.Stmt) ast.Expr {
	if expr, ok := stmt.(*ast.ExprStmt); ok {
		if call := c.CallTo(expr.X, "time.Sleep"); call != nil {
			return call.Args[0]
		}
		if call := c.CallTo(index.Received(stmt), "time.After"); call != nil {
			return call.Args[0]
		}
	}
	return nil
}

// pauses lists the waits at which a loop can stop without leaving a pass half done.
func (c checker) pauses(loop ast.Stmt) []ast.Stmt {
	if _, ranges := loop.(*ast.RangeStmt); ranges {
		if c.isPause(loop) {
			return []ast.Stmt{loop}
		}
		return nil
	}
	var pauses, midway []ast.Stmt
	body := index.LoopBody(loop)
	for stmt := range index.Own[ast.Stmt](body) {
		switch _, ranges := stmt.(*ast.RangeStmt); {
		case ranges || c.Statement(stmt) != stmt || c.LoopOf(stmt) != loop || !c.isPause(stmt):
		case stmt == body.List[0] || c.endsPass(stmt, loop):
			pauses = append(pauses, stmt)
		case c.Parent(stmt) == body:
			midway = append(midway, stmt)
		}
	}
	if len(midway) == 1 && !slices.ContainsFunc(pauses, func(p ast.Stmt) bool { return c.Parent(p) == body }) && c.onlyPrepares(midway[0]) {
		pauses = append(pauses, midway[0])
	}
	return pauses
}

// endsPass reports whether the next pass starts right after stmt.
func (c checker) endsPass(stmt, loop ast.Stmt) bool {
	if _, after := c.Siblings(stmt); len(after) > 0 {
		next, ok := after[0].(*ast.BranchStmt)
		return ok && next.Tok == token.CONTINUE && c.Target(next) == loop
	}
	outer := c.Statement(c.Parent(stmt))
	return c.Parent(stmt) == index.LoopBody(loop) || outer != nil && c.endsPass(outer, loop)
}

// onlyPrepares reports whether what comes before a wait leaves nothing for the code after it to undo:
// no object has a method called on both sides, as with Lock and Unlock, and no result is closed or cancelled later.
func (c checker) onlyPrepares(wait ast.Stmt) bool {
	before, after := c.Siblings(wait)
	begun := map[string]bool{}
	for _, stmt := range before {
		for inner := range index.Own[ast.Stmt](stmt) {
			if call := index.CallStatement(inner); call != nil && c.Receiver(call) != nil && !c.logs(call) {
				begun[c.Spelling(c.Receiver(call))] = true
			}
		}
	}
	return !slices.ContainsFunc(after, func(stmt ast.Stmt) bool {
		return index.Some(index.All[*ast.CallExpr](stmt), func(call *ast.CallExpr) bool {
			subject := call.Fun
			if receiver := c.Receiver(call); receiver != nil {
				if subject = receiver; begun[c.Spelling(receiver)] {
					return true
				}
			}
			v := c.LocalOf(subject)
			return v != nil && index.DeclaredIn(v, c.Parent(wait)) && v.Pos() < wait.Pos() && !strings.HasPrefix(index.TypeName(v.Type()), "time.")
		})
	})
}

func (c checker) logs(call *ast.CallExpr) bool {
	fn := c.Callee(call)
	return fn != nil && slices.ContainsFunc([]string{"Debug", "Info", "Warn", "Error", "Print"}, func(level string) bool { return strings.HasPrefix(fn.Name(), level) })
}

// continues lists the statements that start a loop's next pass.
func (c checker) continues(loop ast.Stmt) []*ast.BranchStmt {
	return slices.DeleteFunc(slices.Collect(index.Own[*ast.BranchStmt](loop)), func(branch *ast.BranchStmt) bool {
		return branch.Tok != token.CONTINUE || c.Target(branch) != loop
	})
}

// alwaysPauses reports whether every pass goes through one of the pauses.
func (c checker) alwaysPauses(loop ast.Stmt, pauses []ast.Stmt) bool {
	body := index.LoopBody(loop)
	return pauses[0] == loop || slices.ContainsFunc(pauses, func(p ast.Stmt) bool { return c.Parent(p) == body }) &&
		!slices.ContainsFunc(c.continues(loop), func(branch *ast.BranchStmt) bool {
			return !slices.ContainsFunc(pauses, func(p ast.Stmt) bool { return c.Dominates(p, branch) })
		})
}

// interrupt makes the goroutine's loop end when done closes.
func (c checker) interrupt(fix *rule.Fix, g *goroutine, done string) {
	var zeros []string
	for result := range g.Body.Sig.Results().Variables() {
		zeros = append(zeros, fix.Zero(g.Loop.Pos(), result.Type()))
	}
	stop := fmt.Sprintf("case <-%s:\nreturn %s\n", done, strings.Join(zeros, ", "))
	pauses := c.pauses(g.Loop)
	for _, pause := range pauses {
		switch pause := pause.(type) {
		case *ast.SelectStmt:
			fix.Prepend(pause.Body, strings.TrimSpace(stop))
		case *ast.RangeStmt:
			c.interruptRange(fix, pause, stop)
		case *ast.ExprStmt:
			var tick string
			if sleep := c.CallTo(pause.X, "time.Sleep"); sleep != nil {
				tick = fmt.Sprintf("%s(%s)", fix.Qualify(pause.Pos(), "time", "After"), fix.Move(sleep.Args[0]))
			} else {
				tick = fix.Move(index.Received(pause))
			}
			fix.Replace(pause, fmt.Sprintf("select {\n%scase <-%s:\n}", stop, tick))
		}
	}
	if !c.alwaysPauses(g.Loop, pauses) {
		fix.Prepend(index.LoopBody(g.Loop), fmt.Sprintf("select {\n%sdefault:\n}", stop))
	}
}

// stopTickers stops the loop's own tickers when it ends, apart from those whose declarations move.
func (c checker) stopTickers(fix *rule.Fix, g *goroutine, moved []ast.Stmt) {
	for _, ticker := range c.ownTickers(g) {
		switch definition := c.SoleDefinition(ticker); {
		case c.FuncOf(definition) == g.Body:
			fix.InsertAfter(definition, "defer "+ticker.Name()+".Stop()")
		case !slices.Contains(moved, definition):
			fix.Prepend(g.Body.Body, "defer "+ticker.Name()+".Stop()")
		}
	}
}

func (c checker) interruptRange(fix *rule.Fix, loop *ast.RangeStmt, stop string) {
	// A range evaluates its channel once, and a select each time round.
	prelude, channel := "", fix.Move(loop.X)
	if index.Some(index.All[*ast.CallExpr](loop.X), func(*ast.CallExpr) bool { return true }) {
		// NewTicker panics on a period at which Tick only blocks, so the period must be known.
		if tick := c.CallTo(loop.X, "time.Tick"); tick != nil && c.isPositive(tick.Args[0]) {
			name := fix.Fresh(c.FuncOf(loop).Node, "ticker")
			prelude = fmt.Sprintf("%s := %s(%s)\ndefer %[1]s.Stop()\n", name, fix.Qualify(loop.Pos(), "time", "NewTicker"), fix.Move(tick.Args[0]))
			channel = name + ".C"
		} else {
			name := fix.Fresh(c.FuncOf(loop).Node, "tick")
			prelude, channel = fmt.Sprintf("%s := %s\n", name, channel), name
		}
	}
	received := ""
	if key, ok := loop.Key.(*ast.Ident); ok && key.Name != "_" {
		received = key.Name + " := "
	}
	fix.Replace(loop, fmt.Sprintf("%sfor {\nselect {\n%scase %s<-%s:\n%s\n}\n}", prelude, stop, received, channel, fix.MoveBody(loop.Body)))
}

func (c checker) isPositive(period ast.Expr) bool {
	d, known := c.Duration(period)
	return known && d > 0
}

// ownTickers lists the tickers that only the loop reads and that nothing stops.
func (c checker) ownTickers(g *goroutine) []*types.Var {
	var tickers []*types.Var
	for id := range index.Own[*ast.Ident](g.Loop) {
		v := c.LocalOf(id)
		if v == nil || slices.Contains(tickers, v) || index.DeclaredIn(v, g.Loop) || c.CallTo(c.Resolve(id), "time.NewTicker") == nil || c.SoleDefinition(v) == nil {
			continue
		}
		if !slices.ContainsFunc(c.Uses(v), func(use *ast.Ident) bool { return !index.Contains(g.Loop, use) || c.Selects(use, "Stop") }) && c.LoopOf(g.Stmt) == nil {
			tickers = append(tickers, v)
		}
	}
	return tickers
}

// canLeave answers whether the goroutine's loop has a wait at which it can stop.
func (c checker) canLeave(g *goroutine) index.Answer {
	if g.Driver == nil && len(c.pauses(g.Loop)) == 0 {
		return index.Refuted(nil, "its loop has no wait between passes at which it can safely stop").Advise("choose a place, and select there on a context")
	}
	return index.Proved()
}
