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
	"github.com/fixlife/fixlife/internal/rule"
)

const (
	waitGroup = library.WaitPackage + ".Group"
	syncGroup = "sync.WaitGroup"
	errGroup  = "golang.org/x/sync/errgroup.Group"
)

// A launchPad is the place in Run from which the loop starts.
type launchPad struct {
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

// padIn chooses where and how Run starts the loop, or says why it cannot.
func (c checker) padIn(run *index.Func) (pad launchPad, whyNot string) {
	pad.before = c.BlockingStatement(run)
	earlier, _ := c.Siblings(pad.before)
	for _, stmt := range earlier {
		for ret := range index.Own[*ast.ReturnStmt](stmt) {
			if c.optsOut(run, ret) {
				return pad, fmt.Sprintf("%s can return at %s with nothing wrong, and the object would go without it", run.Obj.Name(), c.Where(ret))
			}
		}
	}
	pad.group, pad.wait = c.groupOf(run, pad.before)
	near := []ast.Node{pad.before}
	if shared := c.groupContext(pad.group); shared != nil {
		near = []ast.Node{shared}
	}
	if pad.ctx = c.ContextAt(pad.before, contexts.Need{Near: near}); pad.ctx.Verdict != contexts.Usable {
		return pad, pad.ctx.Reason
	}
	pad.needsCancel = !c.holdsUntil(pad.before, pad.ctx.Var, false, calleeDepth)
	// The loop may not hold up a Wait that could otherwise return.
	if pad.needsCancel && pad.group != nil && index.Contains(pad.before, pad.wait) {
		pad.group, pad.needsGroup = nil, true
	}
	return pad, ""
}

// optsOut reports whether an early return from Run follows from a setting, and not from a failure or cancellation.
func (c checker) optsOut(run *index.Func, ret *ast.ReturnStmt) bool {
	if run.ReturnsError() && (len(ret.Results) == 0 || !c.IsNil(ret.Results[len(ret.Results)-1])) {
		return false
	}
	guard := index.Enclosing[*ast.IfStmt](c.Index, ret)
	return guard != nil && !index.Some(index.Own[ast.Expr](guard.Cond), func(e ast.Expr) bool {
		call, isCall := c.Resolve(e).(*ast.CallExpr)
		return index.IsError(c.TypeOf(e)) || isCall && slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
			return index.IsContext(c.TypeOf(arg)) || index.IsSignalChannel(c.TypeOf(arg))
		})
	})
}

// groupOf returns a local group that run awaits, in or after the statement or by a defer.
func (c checker) groupOf(run *index.Func, stmt ast.Stmt) (*types.Var, *ast.CallExpr) {
	for call := range index.Own[*ast.CallExpr](run.Body) {
		group := c.LocalOf(c.MethodCall(call, "Wait"))
		if group == nil || index.IsParameter(group) || !slices.Contains([]string{waitGroup, syncGroup, errGroup}, index.TypeName(group.Type())) || !c.isVisible(group, stmt) {
			continue
		}
		waits := slices.DeleteFunc(slices.Clone(c.Uses(group)), func(use *ast.Ident) bool { return !c.Selects(use, "Wait") && !c.Selects(use, "SetLimit") })
		if deferred := c.HowRun(call) == control.Deferred; len(waits) == 1 && c.Parent(c.Statement(call)) == run.Body && deferred == (call.Pos() < stmt.Pos()) {
			return group, call
		}
	}
	return nil, nil
}

// groupContext returns the context that errgroup.WithContext gave along with group, or nil.
func (c checker) groupContext(group *types.Var) ast.Expr {
	if definition, ok := c.Definition(group); ok && c.CallTo(definition.Value, "golang.org/x/sync/errgroup.WithContext") != nil {
		return c.AssignedTo(definition.Value, 1)
	}
	return nil
}

// holdsUntil reports whether a statement cannot finish before ctx has ended. With
// failureCancels, it may also return an error, as that makes an errgroup end ctx.
func (c checker) holdsUntil(stmt ast.Stmt, ctx *types.Var, failureCancels bool, depth int) bool {
	ended := func(channel ast.Expr) bool { return c.EndsWith(channel, ctx) }
	switch stmt := stmt.(type) {
	case *ast.ExprStmt:
		return ended(index.Received(stmt)) || c.callHolds(index.CallStatement(stmt), ctx, failureCancels, depth)
	case *ast.ReturnStmt:
		return len(stmt.Results) == 1 && c.callHolds(asCall(stmt.Results[0]), ctx, failureCancels, depth)
	case *ast.AssignStmt:
		return c.callHolds(asCall(stmt.Rhs[0]), ctx, failureCancels, depth)
	case *ast.IfStmt:
		return stmt.Init != nil && c.holdsUntil(stmt.Init, ctx, failureCancels, depth)
	case *ast.ForStmt:
		return c.Unconditional(stmt) && !slices.ContainsFunc(c.WaysOut(stmt, stmt), func(way ast.Stmt) bool {
			clause := index.Enclosing[*ast.CommClause](c.Index, way)
			return (clause == nil || !ended(index.Received(clause.Comm))) && (!failureCancels || !c.fails(way))
		})
	}
	return false
}

func asCall(e ast.Expr) *ast.CallExpr {
	call, _ := ast.Unparen(e).(*ast.CallExpr)
	return call
}

// fails reports whether stmt returns an error that cannot be nil.
func (c checker) fails(stmt ast.Stmt) bool {
	ret, ok := stmt.(*ast.ReturnStmt)
	if !ok || len(ret.Results) == 0 {
		return false
	}
	err := ret.Results[len(ret.Results)-1]
	return c.CallTo(err, "fmt.Errorf", "errors.New") != nil || slices.ContainsFunc(c.Guards(ret), func(known control.Condition) bool {
		tested, isNil := c.NilTest(known)
		return tested != nil && !isNil && c.Same(tested, err)
	})
}

func (c checker) callHolds(call *ast.CallExpr, ctx *types.Var, failureCancels bool, depth int) bool {
	if call == nil || depth < 0 {
		return false
	}
	if group := c.LocalOf(c.MethodCall(call, "Wait")); group != nil {
		return c.groupHolds(group, call, ctx, depth)
	}
	given := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return c.EndsWith(arg, ctx) })
	if callee := c.Called(call); callee != nil {
		if given >= 0 && given < callee.Sig.Params().Len() {
			ctx = callee.Sig.Params().At(given)
		}
		return c.bodyHolds(callee, ctx, failureCancels, depth-1)
	}
	name := c.CalleeName(call)
	return given >= 0 && c.WaitsForEnd(call) && (strings.HasPrefix(name, library.WaitPackage+".") || strings.HasPrefix(name, library.CachePackage+"."))
}

func (c checker) bodyHolds(fn *index.Func, ctx *types.Var, failureCancels bool, depth int) bool {
	for _, stmt := range fn.Body.List {
		if c.holdsUntil(stmt, ctx, failureCancels, depth) {
			return true
		}
		if index.Some(index.Own[*ast.ReturnStmt](stmt), func(ret *ast.ReturnStmt) bool { return !failureCancels || !c.fails(ret) }) {
			return false
		}
	}
	return false
}

// groupHolds reports whether a group has a member, started whatever happens, that runs until ctx ends.
func (c checker) groupHolds(group *types.Var, wait *ast.CallExpr, ctx *types.Var, depth int) bool {
	shared := c.groupContext(group)
	if shared != nil && c.VarOf(shared) != ctx {
		return false
	}
	before, _ := c.Siblings(c.Statement(wait))
	return slices.ContainsFunc(before, func(stmt ast.Stmt) bool {
		if started, ok := stmt.(*ast.GoStmt); ok {
			return c.Mentions(started, group) && c.callHolds(started.Call, ctx, false, depth)
		}
		call := index.CallStatement(stmt)
		if call == nil || c.LocalOf(c.MethodCall(call, "Go", "Start", "StartWithContext", "StartWithChannel")) != group {
			return false
		}
		member, awaited := c.FuncValue(call.Args[len(call.Args)-1]), ctx
		if member != nil && len(call.Args) == 2 && c.EndsWith(call.Args[0], ctx) {
			awaited = member.Sig.Params().At(0)
		}
		return member != nil && c.bodyHolds(member, awaited, shared != nil, depth)
	})
}

// launch makes Run start a goroutine. work gives its statements, for the name of its context.
func (c checker) launch(fix *rule.Fix, run *index.Func, pad launchPad, comments string, work func(ctx string) string) {
	var code strings.Builder
	ctx, pos := pad.ctx.Code, pad.before.Pos()
	group, kind := "", ""
	switch {
	case pad.group != nil:
		group, kind = pad.group.Name(), index.TypeName(pad.group.Type())
	case pad.needsGroup:
		group, kind = fix.Fresh(run.Node, "loop"), syncGroup
		fmt.Fprintf(&code, "var %s %s\ndefer %[1]s.Wait()\n", group, fix.Qualify(pos, "sync", "WaitGroup"))
	}
	if pad.needsCancel {
		derived, cancel := fix.Fresh(run.Node, "loopCtx"), fix.Fresh(run.Node, "stopLoop")
		fmt.Fprintf(&code, "%s, %s := %s(%s)\ndefer %[2]s()\n", derived, cancel, fix.Qualify(pos, "context", "WithCancel"), ctx)
		if ctx = derived; pad.group != nil && c.HowRun(pad.wait) != control.Deferred {
			fix.InsertBefore(c.Statement(pad.wait), cancel+"()")
		}
	}
	body := work(ctx)
	switch {
	case group == "" && !strings.Contains(body, "\n"):
		fmt.Fprintf(&code, "go %s", body)
	case group == "":
		fmt.Fprintf(&code, "go func() {\n%s\n}()", body)
	case kind == waitGroup:
		fmt.Fprintf(&code, "%s.StartWithContext(%s, func(%[2]s %s) {\n%s\n})", group, ctx, fix.Qualify(pos, "context", "Context"), body)
	case kind == errGroup:
		fmt.Fprintf(&code, "%s.Go(func() error {\n%s\nreturn nil\n})", group, strings.ReplaceAll(body, "\nreturn\n", "\nreturn nil\n"))
	case pad.group != nil && slices.ContainsFunc(c.Uses(pad.group), func(use *ast.Ident) bool { return c.Selects(use, "Go") }):
		fmt.Fprintf(&code, "%s.Go(func() {\n%s\n})", group, body)
	default:
		fmt.Fprintf(&code, "%s.Add(1)\ngo func() {\ndefer %[1]s.Done()\n%s\n}()", group, body)
	}
	fix.InsertBefore(pad.before, comments+code.String())
}
