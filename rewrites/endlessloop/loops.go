package endlessloop

import (
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	"github.com/fixlife/fixlife/internal/rule"
)

func (c checker) checkGo(stmt *ast.GoStmt) {
	if h := c.HelperOf(stmt); h != nil {
		c.reportHelper(h)
	} else if w := c.TimerWaitOf(stmt); w != nil {
		c.reportTimerWait(stmt, w)
	} else if g := c.EndlessGoroutine(stmt); g != nil && g.Driver != nil && c.ConstructorOf(stmt) == nil {
		c.checkGoroutines(stmt, []*proofs.Goroutine{g})
	}
}

// checkLoop judges a statement that may never end, and reports whether it is one.
func (c checker) checkLoop(stmt ast.Stmt) (endless bool) {
	own := c.EndlessLoop(stmt)
	if own == nil || c.isLeftToOthers(own) {
		return own != nil
	}
	started := c.GoroutinesOf(own.Body)
	switch {
	case c.ServesProcess(own):
		c.Note(stmt, "the loop handles the process's signals, for as long as that runs")
	case len(started) == 0:
		c.checkOwnLoop(own)
	case slices.ContainsFunc(started, func(g *proofs.Goroutine) bool { return c.ConstructorOf(g.Stmt) != nil }):
	case started[0].Loop == stmt && started[0].Driver == nil && c.isInSight(stmt, started[0]):
		c.checkGoroutines(stmt, started)
	}
	return true
}

// isLeftToOthers reports whether another rule, or checkBreak, has the finding for a loop.
func (c checker) isLeftToOthers(g *proofs.Goroutine) bool {
	if g.Loop == nil {
		return false
	}
	if ranged, ok := g.Loop.(*ast.RangeStmt); ok && !c.IsTimer(ranged.X) && c.LocalOf(ranged.X) != nil {
		return true // missing-stop closes the channel
	}
	return c.sleepsBesideContext(g.Loop) || c.MissedStopIn(g.Loop) != nil
}

// sleepsBesideContext reports whether the loop is one for sleep-context.
func (c checker) sleepsBesideContext(loop ast.Stmt) bool {
	return index.Some(index.Own[ast.Expr](loop), func(e ast.Expr) bool { return c.CallTo(e, "time.Sleep") != nil }) &&
		c.ContextAt(loop, contexts.Need{Channel: true, Near: []ast.Node{loop}}).Verdict != contexts.NoContext
}

// isInSight reports whether the file's text shows a loop to be worth a look. A plain range does not, without its go
// statement.
func (c checker) isInSight(loop ast.Node, g *proofs.Goroutine) bool {
	ranged, ok := loop.(*ast.RangeStmt)
	return !ok || g.Stmt != nil && c.FileOf(g.Stmt) == c.File || c.CallTo(ranged.X, "time.Tick") != nil ||
		c.VarOf(ranged.X) != nil && c.VarOf(ranged.X).Name() == "C"
}

// checkOwnLoop judges a loop that is not seen to be a goroutine's. It matters if its function is told when to stop.
func (c checker) checkOwnLoop(g *proofs.Goroutine) {
	choice := c.SignalFor(g)
	if !c.IsNeverMade(g.Unclosed) &&
		(choice.Verdict != contexts.Usable || g.Unclosed != nil || !c.isInSight(g.Site(), g) ||
			c.EndsOnlyOnReturn(choice.Var, g.Site())) {
		return
	}
	fix := c.NewFix()
	plan := c.StopGoroutine(fix, g, c.Options.AllowAPIChange).Plan
	message := "this loop has no way out, so " + c.Describe(g.Body) + " never returns"
	if choice.Verdict == contexts.Usable {
		message += ", even once " + ended(choice)
	}
	c.Report(rule.Finding{Node: g.Site(), Message: message, Fix: fix, Plan: plan})
}

// checkGoroutines judges one loop, which each of the goroutines runs.
func (c checker) checkGoroutines(site ast.Stmt, started []*proofs.Goroutine) {
	g := slices.MaxFunc(started, func(a, b *proofs.Goroutine) int {
		return int(c.HowOften(a.Stmt)) - int(c.HowOften(b.Stmt))
	})
	choice, often, stop := c.SignalFor(g), c.HowOften(g.Stmt), c.stopMethodOf(g)
	hasSignal := choice.Verdict == contexts.Usable
	// Another module can make and stop as many as it likes.
	isOthersToStop := stop != "" && c.IsAPI(c.ObjectServedBy(g).Obj()) &&
		(hasSignal && choice.Signal.Steps != "" || c.stoppedTicker(g) != nil)
	switch {
	case often <= proofs.Few && !isOthersToStop && !c.IsNeverMade(g.Unclosed):
		c.Note(site, "the goroutine is started at start-up, and lasts as long as the process")
		return
	case often == proofs.Unseen && !hasSignal && stop == "" && choice.Verdict != contexts.Unfit && !c.startsOnFirstUse(g):
		c.Note(site, "nothing ends the goroutine, and nothing says that its owner ends")
		return
	}
	finding := rule.Finding{Node: site, Message: c.message(g, choice), Fix: c.NewFix()}
	if g.Stmt != site && !index.Contains(g.Stmt, site) {
		finding.Trace = []rule.Step{{Node: g.Stmt, Text: "started here"}}
	}
	for _, each := range started {
		finding.Fix.Require(c.GoroutineMayEnd(each, c.SignalFor(each).Signal), "")
	}
	if choice.Verdict == contexts.NoContext && c.ObjectServedBy(g) != nil {
		finding.Fix.Refuse(c.recipe(g))
	}
	finding.Plan = c.StopGoroutine(finding.Fix, g, c.Options.AllowAPIChange).Plan
	c.Report(finding)
}

// startsOnFirstUse reports whether each object starts the goroutine lazily, itself or in a method that it hands to a
// sync.Once.
func (c checker) startsOnFirstUse(g *proofs.Goroutine) bool {
	return c.FirstUse(g.Stmt) != nil ||
		slices.ContainsFunc(c.Callers(c.FuncOf(g.Stmt)).Values, func(value ast.Expr) bool {
			call, passed := c.Parent(value).(*ast.CallExpr)
			return passed && library.RunsOnce(c.CalleeName(call))
		})
}

// stopMethodOf names the method that ends the goroutine's object, or returns "".
func (c checker) stopMethodOf(g *proofs.Goroutine) string {
	if object := c.ObjectServedBy(g); object != nil && library.StopMethodOf(object) != nil {
		return library.StopMethodOf(object).Name()
	}
	return ""
}

// stoppedTicker returns the call that stops the ticker which a loop waits for, or nil.
func (c checker) stoppedTicker(g *proofs.Goroutine) *ast.CallExpr {
	for channel := range index.Own[*ast.SelectorExpr](g.Site()) {
		if stop := c.StopOfClock(channel, g.Site()); stop != nil && c.FuncOf(stop) != g.Body {
			return stop
		}
	}
	return nil
}

func (c checker) message(g *proofs.Goroutine, choice contexts.Choice) string {
	switch stop := c.stoppedTicker(g); {
	case stop != nil:
		return fmt.Sprintf("%s (%s) does not wake this loop, so its goroutine stays blocked for ever", c.Brief(stop),
			c.Where(stop))
	case choice.Verdict == contexts.Usable:
		return "nothing can end this goroutine, so it goes on after " + ended(choice)
	case c.stopMethodOf(g) != "":
		return "nothing can end this goroutine, so it goes on after " + c.stopMethodOf(g)
	}
	return "nothing can end this goroutine, so each start leaks it and all that it refers to"
}

func (c checker) recipe(g *proofs.Goroutine) string {
	stop := c.stopMethodOf(g)
	if stop == "" {
		stop = "a new Close method"
	}
	return fmt.Sprintf("no context or stop signal is at hand; give %s a done channel that is made at each start "+
		"and closed once in %s, and select on it here", c.ObjectServedBy(g).Obj().Name(), stop)
}

func ended(choice contexts.Choice) string {
	if choice.IsChannel {
		return choice.Code + " has closed"
	}
	return choice.Code + " has ended"
}
