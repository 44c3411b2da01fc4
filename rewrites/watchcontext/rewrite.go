package watchcontext

import (
	"fmt"
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/rule"
)

// passContext gives each of a unit's sites its new context, and removes the locals that this leaves unused.
func (c checker) passContext(fix *rule.Fix, u *unit, choiceAt func(*site) contexts.Choice) {
	var gone []ast.Node
	for _, s := range u.sites {
		switch choice := choiceAt(s); {
		case s.isPlainRetry():
			c.convert(fix, s.call, choice.Code)
		case s.origin.decorated:
			c.replaceRoot(fix, u, s, choice)
		case c.CallTo(s.origin.root, "make") != nil && !c.isPrivate(u, s):
			fix.Refuse(fmt.Sprintf("other work waits on %s too, and would go on without the informer; close it when %s ends",
				c.Text(s.arg), choice.Code))
		default:
			if code := c.signalFor(fix, s.arg, choice); c.Spelling(s.arg) != code {
				fix.Replace(s.arg, code)
			}
			gone = append(gone, s.arg)
		}
	}
	c.RemoveOrphans(fix, gone...)
}

// replaceRoot puts the new context underneath the values that were added to the old one, which must stay.
func (c checker) replaceRoot(fix *rule.Fix, u *unit, s *site, choice contexts.Choice) {
	switch holder := c.LocalOf(c.AssignedTo(s.origin.root, 0)); {
	case !c.isPrivate(u, s):
		fix.Refuse(fmt.Sprintf("other work shares the context built at %s, and may be meant to outlast %s; derive one for this watch alone",
			c.Where(s.origin.root), choice.Code))
	case holder != nil && holder.Name() == choice.Code && c.SoleDefinition(holder) != nil && choice.Signal.Root == nil:
		// The local gives way to a new parameter. An existing context stays shadowed, out of reach
		// of the local's assignments.
		fix.Remove(c.SoleDefinition(holder))
	default:
		fix.Replace(s.origin.root, c.signalFor(fix, s.origin.root, choice))
	}
}

// signalFor writes a choice as a context or as a channel, whichever it replaces.
func (c checker) signalFor(fix *rule.Fix, replaced ast.Expr, choice contexts.Choice) string {
	switch {
	case !index.IsContext(c.TypeOf(replaced)):
		return choice.Done()
	case choice.IsChannel:
		return fmt.Sprintf("%s(%s)", fix.Qualify(replaced.Pos(), library.WaitPackage, "ContextForChannel"), choice.Code)
	}
	return choice.Code
}

// canBridge reports whether the module has the wait.ContextForChannel that returns only a context (apimachinery v0.27).
func (c checker) canBridge() bool {
	wait := c.Program.Import(c.File.Pkg, library.WaitPackage)
	if wait == nil {
		return false
	}
	bridge, ok := c.Program.Member(wait, "ContextForChannel").(*types.Func)
	return ok && bridge.Signature().Results().Len() == 1
}

// canConvert reports whether call is client-go's NewRetryWatcher, in a version that also has the one with a context.
func (c checker) canConvert(call *ast.CallExpr) bool {
	return c.CalleeName(call) == library.WatchToolsPackage+".NewRetryWatcher" &&
		c.Program.Member(c.Callee(call).Pkg(), library.RetryWatcherWithContext) != nil
}

// convert gives a plain retry watcher a context. One that cannot take any is stopped by its owner,
// or the fix has been refused.
func (c checker) convert(fix *rule.Fix, call *ast.CallExpr, context string) {
	if !c.canConvert(call) {
		return
	}
	name := ast.Unparen(call.Fun)
	if selector, ok := name.(*ast.SelectorExpr); ok {
		name = selector.Sel
	}
	fix.Replace(name, library.RetryWatcherWithContext)
	fix.Prepend(call, context)
	if source := library.RetrySource(c.Index, call); index.Method(c.TypeOf(source), "WatchWithContext") == nil {
		fix.Replace(source, fmt.Sprintf("%s(%s)",
			fix.Qualify(source.Pos(), library.CachePackage, "ToWatcherWithContext"), fix.Move(source)))
	}
}
