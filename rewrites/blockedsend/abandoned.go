package blockedsend

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/rule"
)

// inspectChannel gives a channel whose receiver can leave early a buffer for every send.
func (c checker) inspectChannel(maker *ast.CallExpr) {
	found := c.Abandoned(maker)
	if found == nil {
		return
	}
	// A loop that has a stop signal is mended, or left alone, at its send.
	if !found.IsReply && slices.ContainsFunc(found.Sends, func(send resources.End) bool {
		inLoop, _ := c.BlockedInLoop(send.Node.(*ast.SendStmt))
		return send.Case == nil && inLoop != nil
	}) {
		return
	}
	i := slices.IndexFunc(found.Ways, func(way resources.Departure) bool { return !c.endsProcess(maker, way) })
	if i < 0 {
		c.Note(maker, "the process ends when the receiver leaves")
		return
	}
	name := "this channel"
	if target := c.AssignedTo(maker, 0); target != nil {
		name = c.Brief(target)
	} else if field, ok := c.Parent(maker).(*ast.KeyValueExpr); ok {
		name = c.Brief(field.Key)
	}
	finding := rule.Finding{Node: maker, Message: c.message(found, name, found.Ways[i]), Fix: c.NewFix()}
	if finding.Fix.Require(c.CanBuffer(found), "") {
		size := c.size(finding.Fix, found)
		if len(maker.Args) > 1 {
			finding.Fix.Replace(maker.Args[1], size)
		} else {
			finding.Fix.Append(maker, size)
		}
		finding.Plan = fmt.Sprintf("give %s a buffer of %s, so that every send completes", name, size)
	}
	c.Report(finding)
}

// inspectRange reports a reader that leaves another function's stream half read.
func (c checker) inspectRange(loop *ast.RangeStmt) {
	way, send := c.Stranded(loop)
	if way == nil {
		return
	}
	if inLoop, _ := c.BlockedInLoop(send); inLoop != nil {
		return
	}
	if stmt, returns := way.(*ast.ReturnStmt); returns && c.endsProcess(loop.X, resources.Departure{Return: stmt}) {
		c.Note(loop.X, "the process ends when the receiver leaves")
		return
	}
	c.Report(rule.Finding{
		Node: loop.X,
		Message: fmt.Sprintf("a goroutine's send on %s (%s) blocks for ever when this loop is left early (%s)",
			c.Brief(loop.X), c.Where(send), c.Where(way)),
		Reason: fmt.Sprintf("the sender is another function's and has no way to be stopped; give it one, or drain %s in a goroutine before leaving",
			c.Brief(loop.X)),
	})
}

// endsProcess reports whether nothing outlives a way out of the function that gets a channel.
func (c checker) endsProcess(channel ast.Expr, way resources.Departure) bool {
	fn := c.FuncOf(channel)
	if c.Repeats(channel) || way.Return == nil && c.FuncOf(way.Case) != fn {
		return false
	}
	fails := way.Return != nil && (c.IsFailure(way.Return) || c.Fails(way.Return, c.ScenarioAt(way.Return)) != index.No)
	return fn.IsMain() || c.ActionAround(channel) == fn || fails && c.FailureEndsProcess(fn)
}

func (c checker) message(found *resources.Abandonment, name string, way resources.Departure) string {
	send := found.Sends[slices.IndexFunc(found.Sends, func(send resources.End) bool { return send.Case == nil })]
	fate := "blocks for ever"
	if c.ClosedByReceiver(found) != nil {
		fate = "panics"
	}
	var how string
	switch {
	case way.Case != nil:
		how = fmt.Sprintf("leaves on %s (%s)", c.Brief(way.Case.Comm), c.Where(way.Case))
	case way.Return == nil:
		how = "goes on to its next pass with a send still due"
	case c.IsImplicit(way.Return):
		how = "returns with a send still due"
	default:
		how = fmt.Sprintf("returns with a send still due (%s)", c.Where(way.Return))
	}
	return fmt.Sprintf("a goroutine's send on %s (%s) %s when the receiver %s", name, c.Where(send.Node), fate, how)
}

// size writes a tally as a sum, such as "2*len(hosts) + 1".
func (c checker) size(fix *rule.Fix, found *resources.Abandonment) string {
	var terms []string
	times := map[string]int{}
	for _, count := range found.Tally.PerPass {
		term := c.passes(fix, found.Maker, count)
		if times[term]++; times[term] == 1 {
			terms = append(terms, term)
		}
	}
	for i, term := range terms {
		if times[term] > 1 {
			terms[i] = fmt.Sprintf("%d*%s", times[term], term)
		}
	}
	if found.Tally.Fixed > 0 {
		terms = append(terms, strconv.Itoa(found.Tally.Fixed))
	}
	if len(terms) > 1 && slices.ContainsFunc(found.Tally.PerPass, func(count resources.Count) bool {
		return !count.IsLen && c.Constant(count.Of) == nil && !types.Identical(c.TypeOf(count.Of), types.Typ[types.Int])
	}) {
		fix.Refuse("the numbers of sends have different types; give the channel a buffer of their sum")
	}
	return strings.Join(terms, "+")
}

func (c checker) passes(fix *rule.Fix, maker *ast.CallExpr, count resources.Count) string {
	of := fix.Copy(count.Of, maker.Pos(), nil)
	if count.IsLen {
		return "len(" + of + ")"
	}
	number, _ := c.TypeOf(count.Of).Underlying().(*types.Basic)
	v := c.VarOf(count.Of)
	resolved := c.Resolve(count.Of)
	if c.Constant(resolved) != nil || c.CallTo(resolved, "len", "runtime.NumCPU", "runtime.GOMAXPROCS") != nil ||
		number.Info()&types.IsUnsigned != 0 ||
		slices.ContainsFunc(c.Guards(maker), func(guard control.Condition) bool { return c.Mentions(guard.Expr, v) }) {
		return of
	}
	// A loop takes a negative count for none, but make panics.
	if !library.BuildsOnlyFrom(c.File, "go1.21") {
		fix.Refuse(fmt.Sprintf("make panics if %s is negative; if it cannot be, give the channel a buffer of %[1]s", of))
	}
	return "max(" + of + ", 0)"
}
