package missingstop

import (
	"fmt"
	"go/ast"
	"slices"
	"time"

	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/rule"
)

// checkTimeout reports "case <-time.After(d)" where it is a long timeout, of which each value received leaves one behind.
func checkTimeout(p *rule.Pass, timeout *ast.CommClause) {
	after, loop := p.CallTo(index.Received(timeout.Comm), "time.After"), p.LoopOf(timeout)
	if after == nil || loop == nil || !library.KeepsTickers(p.File.Pkg.Types) || !p.LeavesLoop(timeout.Body, loop) {
		return
	}
	if d, known := p.Duration(p.Resolve(after.Args[0])); known && d < time.Minute {
		return
	}
	goRound := slices.DeleteFunc(p.Rivals(timeout), func(rival *ast.CommClause) bool {
		return p.LeavesLoop(rival.Body, loop)
	})
	if !slices.ContainsFunc(goRound, func(rival *ast.CommClause) bool {
		_, takesValue := rival.Comm.(*ast.AssignStmt)
		return takesValue
	}) {
		return
	}
	choice, fix := index.Enclosing[*ast.SelectStmt](p.Index, timeout), p.NewFix()
	const advice = "use time.NewTimer, and stop it in the other cases"
	if p.Statement(choice) != choice {
		fix.Refuse("the select has a label; " + advice)
	}
	fix.Require(p.Only(after.Args[0], effects.Reads), advice)
	name := fix.Fresh(p.FuncOf(choice).Body, "timer", "timeout")
	fix.InsertBefore(choice,
		fmt.Sprintf("%s := %s(%s)", name, fix.Qualify(choice.Pos(), "time", "NewTimer"), fix.Move(after.Args[0])))
	fix.Replace(after, name+".C")
	for _, rival := range goRound {
		fix.Prepend(rival, name+".Stop()")
	}
	p.Report(rule.Finding{
		Node: after, Fix: fix, Plan: advice,
		Message: "before Go 1.23 a timer stays until it fires, and each value that the loop receives leaves one of these behind",
	})
}
