package watchcontext

import (
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/rule"
)

// checksFor lists the statements at which a unit's function has to return the context's error, and may:
// a wait for a cache whose result is dropped, and a loop that polls the cache.
func (c checker) checksFor(u *unit, choice contexts.Choice) (checks []ast.Stmt) {
	if !choice.Answer().Holds() || choice.IsChannel {
		return nil
	}
	for _, s := range u.sites {
		switch stmt := c.Statement(s.call); s.kind {
		case library.AwaitsSync:
			if index.CallStatement(stmt) == s.call && !c.WaitCanEnd(s.call, choice.Signal).Holds() &&
				c.CanFailAt(stmt, choice.Signal).Holds() {
				checks = append(checks, stmt)
			}
		case library.RunsInformer, library.StartsInformer:
			for _, poll := range c.PollsOf(s.call, choice.Signal) {
				if loop, _ := poll.(ast.Stmt); c.canCheckIn(loop, s, choice) && !slices.Contains(checks, loop) {
					checks = append(checks, loop)
				}
			}
		default:
		}
	}
	return checks
}

// canCheckIn reports whether each pass of a loop, which may be nil, can begin by returning the context's error.
func (c checker) canCheckIn(loop ast.Stmt, s *site, choice contexts.Choice) bool {
	body := index.LoopBody(loop)
	return body != nil && len(body.List) > 0 && c.FuncOf(loop) == c.FuncOf(s.call) &&
		c.isNameFor(choice.Signal.Root, body.Lbrace+1) && c.CanFailAt(body.List[0], choice.Signal).Holds()
}

// addChecks returns the context's error after each wait, and at the top of each loop. It returns a
// phrase for the plan, or "".
func (c checker) addChecks(fix *rule.Fix, checks []ast.Stmt, choice contexts.Choice) (plan string) {
	check := func(at ast.Node) string {
		return fmt.Sprintf("if %s.Err() != nil {\n%s\n}", choice.Code, c.ReturnStatement(fix, at, choice.Code+".Err()"))
	}
	for _, stmt := range checks {
		_, after := c.Siblings(stmt)
		switch body := index.LoopBody(stmt); {
		case body != nil:
			fix.Prepend(body, check(body.List[0]))
		case len(after) > 0 && slices.Contains(checks, after[0]) && c.Unconditional(after[0]):
			// The loop's own check comes first.
		default:
			fix.InsertAfter(stmt, check(stmt))
		}
		plan = ", and returns its error instead of going on with a cache that has stopped"
	}
	return plan
}
