package constructorgoroutine

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// An insertion is the place in Run from which the loop starts.
type insertion struct {
	// before is the statement in which Run blocks, and so comes after its early returns.
	before ast.Stmt
	ctx    contexts.Choice
	// group, if set, is Run's own group for the loop to join, and wait the call that awaits it.
	group *types.Var
	wait  *ast.CallExpr
	// needsCancel says that Run can end without ctx ending.
	needsCancel bool
	// needsGroup says that Run awaits its goroutines, but in a group that the loop cannot join.
	needsGroup bool
}

// insertionIn chooses where and how Run starts the loop. Its context may turn out not to be usable.
func (c checker) insertionIn(run *index.Func) (at insertion) {
	at.before = c.BlockingStatement(run)
	at.group, at.wait = c.groupOf(run, at.before)
	near := []ast.Node{at.before}
	if shared := c.groupContext(at.group); shared != nil {
		near = []ast.Node{shared}
	}
	at.ctx = c.ContextAt(at.before, contexts.Need{Near: near})
	at.needsCancel = c.ReturnBeforeEnd(at.before, at.ctx.Signal) != nil
	if at.group == nil || c.HowRun(at.wait) == control.Deferred {
		return at
	}
	// The loop may not hold up a Wait that could otherwise return.
	if !c.PassesEnd(at.before, at.wait, at.ctx.Signal) {
		if at.needsCancel = true; index.Contains(at.before, at.wait) {
			at.group, at.needsGroup = nil, true
		}
	}
	return at
}

// groupOf returns a local group that run awaits, in or after the statement or by a defer.
func (c checker) groupOf(run *index.Func, stmt ast.Stmt) (*types.Var, *ast.CallExpr) {
	for call := range index.OwnIn[*ast.CallExpr](run) {
		group := c.LocalOf(c.MethodCall(call, "Wait"))
		if group == nil || index.IsParameter(group) || !library.Joins(c.Callee(call)) || !c.isVisible(group, stmt) ||
			!slices.Contains([]string{library.WaitGroup, library.SyncGroup, library.ErrGroup},
				index.TypeName(group.Type())) {
			continue
		}
		waits := slices.DeleteFunc(slices.Clone(c.Uses(group)), func(use *ast.Ident) bool {
			return !c.Selects(use, "Wait") && !c.Selects(use, "SetLimit")
		})
		earlier := !index.Contains(stmt, call) && c.Dominates(call, stmt)
		if len(waits) == 1 && c.Parent(c.Statement(call)) == run.Body && earlier == (c.HowRun(call) == control.Deferred) {
			return group, call
		}
	}
	return nil, nil
}

// groupContext returns the context that errgroup.WithContext gave along with group, or nil.
func (c checker) groupContext(group *types.Var) ast.Expr {
	if definition, ok := c.Definition(group); ok && c.CallTo(definition.Value, library.ErrGroupWithContext) != nil {
		return c.AssignedTo(definition.Value, 1)
	}
	return nil
}

// launch makes Run start the goroutine, under the go statement's comments. work gives its statements, for the name of
// its context.
func (m mover) launch(work func(ctx string) string) {
	c, fix, run, at := m.checker, m.fix, m.owner.run, m.at
	var code strings.Builder
	ctx, pos := at.ctx.Code, at.before.Pos()
	group, kind := "", ""
	switch {
	case at.group != nil:
		group, kind = at.group.Name(), index.TypeName(at.group.Type())
	case at.needsGroup:
		group, kind = fix.Fresh(run.Node, "loop"), library.SyncGroup
		fmt.Fprintf(&code, "var %s %s\ndefer %[1]s.Wait()\n", group, fix.Qualify(pos, "sync", "WaitGroup"))
	}
	if at.needsCancel {
		derived, cancel := fix.Fresh(run.Node, "loopCtx"), fix.Fresh(run.Node, "stopLoop")
		fmt.Fprintf(&code, "%s, %s := %s(%s)\ndefer %[2]s()\n", derived,
			cancel, fix.Qualify(pos, "context", "WithCancel"), ctx)
		if ctx = derived; at.group != nil && c.HowRun(at.wait) != control.Deferred {
			fix.InsertBefore(c.Statement(at.wait), cancel+"()")
		}
	}
	body := work(ctx)
	code.WriteString(fix.MoveComments(m.Stmt))
	switch {
	case group == "" && !strings.Contains(body, "\n"):
		fmt.Fprintf(&code, "go %s", body)
	case group == "":
		fmt.Fprintf(&code, "go func() {\n%s\n}()", body)
	case kind == library.WaitGroup:
		fmt.Fprintf(&code, "%s.StartWithContext(%s, func(%[2]s %s) {\n%s\n})", group, ctx,
			fix.Qualify(pos, "context", "Context"), body)
	case kind == library.ErrGroup:
		fmt.Fprintf(&code, "%s.Go(func() error {\n%s\nreturn nil\n})", group,
			strings.ReplaceAll(body, "\nreturn\n", "\nreturn nil\n"))
	case at.group != nil && slices.ContainsFunc(c.Uses(at.group), func(use *ast.Ident) bool {
		return c.Selects(use, "Go")
	}):
		fmt.Fprintf(&code, "%s.Go(func() {\n%s\n})", group, body)
	default:
		fmt.Fprintf(&code, "%s.Add(1)\ngo func() {\ndefer %[1]s.Done()\n%s\n}()", group, body)
	}
	fix.InsertBefore(at.before, code.String())
}
