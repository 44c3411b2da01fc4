package missingstop

import (
	"fmt"
	"go/ast"
	"go/token"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/rule"
)

// ticksOf returns the expression that gives the channel of an unnamed ticker: time.Tick(d) or time.NewTicker(d).C.
func ticksOf(p *rule.Pass, start *ast.CallExpr) ast.Expr {
	if selector, ok := p.Parent(start).(*ast.SelectorExpr); ok {
		return selector
	}
	return start
}

// isReadOnce matches <-time.Tick(d).
func isReadOnce(p *rule.Pass, start *ast.CallExpr) bool {
	receive, ok := p.Parent(ticksOf(p, start)).(*ast.UnaryExpr)
	return ok && receive.Op == token.ARROW
}

// hasPeriod answers whether another call does the same with the start's period. time.Tick alone never ticks
// for one that is not positive.
func hasPeriod(p *rule.Pass, start *ast.CallExpr) index.Answer {
	if period, fixed := p.Duration(p.Resolve(start.Args[0])); p.CalleeName(start) != "time.Tick" || fixed && period > 0 {
		return index.Proved()
	}
	return index.Undecided(nil, "%s may be zero, for which time.Tick alone never ticks", p.Brief(start.Args[0]))
}

// useAfter puts a timer in the place of a ticker that gives one tick.
func useAfter(p *rule.Pass, start *ast.CallExpr) {
	if !p.Repeats(start) && (!hasPeriod(p, start).Holds() || p.IsCleanup(start) || p.ReturnEndsProcess(p.FuncOf(start))) {
		p.Note(start, "nothing stops the ticker, but it is made once, at the end or for a wait that may be switched off")
		return
	}
	fix := p.NewFix()
	if fix.Require(hasPeriod(p, start), "if it cannot be, use time.After") {
		fix.Replace(ticksOf(p, start),
			fmt.Sprintf("%s(%s)", fix.Qualify(start.Pos(), "time", "After"), fix.Move(start.Args[0])))
	}
	p.Report(rule.Finding{
		Node: start, Fix: fix, Plan: "use time.After",
		Message: "each run of this makes a ticker for one tick, and before Go 1.23 a ticker that is not stopped stays for good",
	})
}

// nameTicker keeps, in a new variable, the ticker of "for range time.Tick(d)" or "ticks :=
// time.Tick(d)", and defers its Stop.
func nameTicker(p *rule.Pass, o *resources.Omission, fix *rule.Fix) (plan string, safe index.Answer) {
	const advice = "use time.NewTicker, and stop it on each way out"
	ticks := ticksOf(p, o.Start)
	stmt := p.Statement(ticks)
	assign, _ := stmt.(*ast.AssignStmt)
	_, ranges := stmt.(*ast.RangeStmt)
	if p.Parent(ticks) != stmt || !ranges && (assign == nil || len(assign.Rhs) > 1) ||
		o.Launch != nil || p.Repeats(o.Start) {
		return "", index.Undecided(nil, "no variable names the ticker").Advise(advice)
	}
	if safe = hasPeriod(p, o.Start).Advise("if it cannot be, %s", advice).And(p.CanDeferStop(o.Resource)); !safe.Holds() {
		return "", safe
	}
	name := fix.Fresh(o.Func.Body, "ticker")
	fix.InsertBefore(stmt, fmt.Sprintf("%s := %s(%s)\ndefer %[1]s.Stop()",
		name, fix.Qualify(stmt.Pos(), "time", "NewTicker"), fix.Move(o.Start.Args[0])))
	fix.Replace(ticks, name+".C")
	return "make it with time.NewTicker, and defer its Stop", safe
}

// giveStopChannel starts an informer on a channel that closes when the function returns.
func giveStopChannel(p *rule.Pass, o *resources.Omission, fix *rule.Fix) (plan string, safe index.Answer) {
	const advice = "start it on a channel or context that ends when this call is done with it"
	signal, stmt := o.Start.Args[0], p.DeferPoint(o.Resource)
	if stmt == nil || !index.IsSignalChannel(p.TypeOf(signal)) ||
		p.PathOf(signal).Root == nil && p.DoneOf(signal) == nil {
		return "", index.Undecided(nil, "no deferred close can stop it").Advise(advice)
	}
	// The old signal must still end the wait for the cache, and with it the call.
	if root := p.SignalOf(signal).Root; root == nil || len(p.Uses(root)) < 2 {
		return "", index.Undecided(nil, "nothing else in the call heeds %s", p.Brief(signal)).Advise(advice)
	}
	return p.UseOwnChannel(fix, stmt, signal), index.Proved()
}
