package refactor

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	edit "github.com/fixlife/fixlife/internal/ast"
)

// InterruptLoop makes a goroutine's own loop return at its pauses once done closes, and stop its tickers. It leaves
// out the tickers whose declarations are among moved, and it does not ask whether the goroutine may end.
func (a *Analysis) InterruptLoop(fix *edit.Change, g *proofs.Goroutine, done string, moved []ast.Stmt) {
	pauses := a.PausesOf(g)
	if !fix.Require(pauses.Answer, "") {
		return
	}
	stop := StopCase{Done: done, Body: a.QuietReturn(fix, g.Loop)}
	for _, wait := range pauses.Waits {
		if loop, ranges := wait.(*ast.RangeStmt); ranges {
			a.interruptRange(fix, loop, stop)
		} else {
			a.InterruptWait(fix, wait, stop)
		}
	}
	if pauses.Skippable {
		fix.Prepend(index.LoopBody(g.Loop), fmt.Sprintf("select {\ncase <-%s:\n%s\ndefault:\n}", stop.Done, stop.Body))
	}
	for _, ticker := range a.OwnTickers(g) {
		switch definition := a.SoleDefinition(ticker); {
		case a.FuncOf(definition) == g.Body:
			fix.InsertAfter(definition, "defer "+ticker.Name()+".Stop()")
		case !slices.Contains(moved, definition):
			fix.Prepend(g.Body.Body, "defer "+ticker.Name()+".Stop()")
		}
	}
}

// interruptRange turns a range over a ticker into a loop around a select.
func (a *Analysis) interruptRange(fix *edit.Change, loop *ast.RangeStmt, stop StopCase) {
	// A range evaluates its channel once, and a select each time round.
	prelude, channel := "", fix.Move(loop.X)
	if tick := a.CallTo(loop.X, "time.Tick"); tick != nil && a.isPositive(tick.Args[0]) {
		// NewTicker panics on a period at which Tick only blocks, so the period must be known.
		name := fix.Fresh(a.FuncOf(loop).Node, "ticker")
		prelude = fmt.Sprintf("%s := %s(%s)\ndefer %[1]s.Stop()\n", name, fix.Qualify(loop.Pos(), "time", "NewTicker"),
			fix.Move(tick.Args[0]))
		channel = name + ".C"
	} else if !a.isSameEachPass(loop.X) {
		name := fix.Fresh(a.FuncOf(loop).Node, "tick")
		prelude, channel = fmt.Sprintf("%s := %s\n", name, channel), name
	}
	if _, labelled := a.Parent(loop).(*ast.LabeledStmt); labelled && prelude != "" {
		fix.Refuse("the loop has a label, and its ticker has to be made first; make it above the label")
	}
	// After a range, the compiler wants a return that never runs. After a for, go vet objects to it.
	switch _, after := a.Siblings(a.Statement(loop)); {
	case len(after) == 0:
	case len(after) == 1 && a.Spelling(after[0]) == strings.ReplaceAll(stop.Body, " ", ""):
		fix.Remove(after[0])
	default:
		fix.Require(index.Refuted(after[0], "the code after the loop has never run"),
			"decide whether it should once the loop stops")
	}
	received := ""
	if key, ok := loop.Key.(*ast.Ident); ok && !index.IsBlank(key) {
		received = key.Name + " := "
	}
	fix.Replace(loop, fmt.Sprintf("%sfor {\nselect {\ncase <-%s:\n%s\ncase %s<-%s:\n%s\n}\n}",
		prelude, stop.Done, stop.Body, received, channel, fix.MoveBody(loop.Body)))
}

func (a *Analysis) isPositive(period ast.Expr) bool {
	d, known := a.Duration(period)
	return known && d > 0
}

// isSameEachPass reports whether e is an access path none of whose variables and fields is given a second value.
func (a *Analysis) isSameEachPass(e ast.Expr) bool {
	return a.PathOf(e).Root != nil && !index.Some(index.All[*ast.Ident](e), func(id *ast.Ident) bool {
		v := a.VarOf(id)
		return v != nil && a.Program.Owns(v.Pos()) && (index.IsLocal(v) && !a.IsFixed(v) || len(a.Assignments(v)) > 1)
	})
}

// OwnTickers lists the local tickers that only a goroutine's loop reads, and that nothing stops.
func (a *Analysis) OwnTickers(g *proofs.Goroutine) []*types.Var {
	var tickers []*types.Var
	for id := range index.Own[*ast.Ident](g.Loop) {
		v := a.LocalOf(id)
		if v == nil || slices.Contains(tickers, v) || index.DeclaredIn(v, g.Loop) ||
			a.CallTo(a.Resolve(id), "time.NewTicker") == nil || a.SoleDefinition(v) == nil {
			continue
		}
		shared := func(use *ast.Ident) bool { return !index.Contains(g.Loop, use) || a.Selects(use, "Stop") }
		if !slices.ContainsFunc(a.Uses(v), shared) &&
			(g.Stmt == nil && a.Owner(v) == g.Body || g.Stmt != nil && !a.Repeats(g.Stmt)) {
			tickers = append(tickers, v)
		}
	}
	return tickers
}
