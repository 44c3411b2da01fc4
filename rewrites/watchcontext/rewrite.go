package watchcontext

import (
	"fmt"
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/rule"
)

const retryWithContext = "NewRetryWatcherWithContext"

func (c checker) rewrite(fix *rule.Fix, u *unit, choice contexts.Choice) {
	for _, s := range u.sites {
		c.rewriteSite(fix, u, s, choice)
	}
}

func (c checker) rewriteSite(fix *rule.Fix, u *unit, s *site, choice contexts.Choice) {
	if s.kind == plainRetry {
		c.convert(fix, s.call, choice.Code)
		return
	}
	code := func(replaced ast.Expr) string {
		if index.IsContext(c.TypeOf(replaced)) {
			return choice.Code
		}
		return choice.Done()
	}
	locals, private := s.origin.locals, c.isPrivate(u, s)
	if s.origin.decorated {
		// The values must stay, so the new context goes in underneath them.
		holder := c.LocalOf(c.AssignedTo(s.origin.root, 0))
		switch {
		case !private:
			fix.Refuse(fmt.Sprintf("other work shares the context built at %s, and may be meant to outlast %s; derive one for this watch alone", c.Where(s.origin.root), choice.Code))
		case holder != nil && holder.Name() == choice.Code && c.SoleDefinition(holder) != nil && choice.Var == nil:
			// The local gives way to a new parameter. An existing context stays shadowed, out of reach of the local's assignments.
			fix.Remove(c.SoleDefinition(holder))
		default:
			fix.Replace(s.origin.root, code(s.origin.root))
		}
		return
	}
	if c.Spelling(s.arg) != code(s.arg) {
		fix.Replace(s.arg, code(s.arg))
	}
	if !private {
		return
	}
	for _, v := range locals {
		if definition := c.SoleDefinition(v); definition != nil && len(c.Assignments(v)) == 1 {
			fix.Remove(definition)
		} else {
			fix.Refuse(fmt.Sprintf("%s would be left unused, and is not declared in a statement of its own; pass %s by hand", v.Name(), choice.Code))
		}
	}
}

// canConvert reports whether call is client-go's NewRetryWatcher, in a version that also has the one with a context.
func (c checker) canConvert(call *ast.CallExpr) bool {
	return c.CalleeName(call) == watchTools+".NewRetryWatcher" && c.Program.Member(c.Callee(call).Pkg(), retryWithContext) != nil
}

// convert gives a plain retry watcher a context. One that cannot take any is stopped by its owner, or the fix has been refused.
func (c checker) convert(fix *rule.Fix, call *ast.CallExpr, context string) {
	if !c.canConvert(call) {
		return
	}
	name := ast.Unparen(call.Fun)
	if selector, ok := name.(*ast.SelectorExpr); ok {
		name = selector.Sel
	}
	fix.Replace(name, retryWithContext)
	fix.Prepend(call, context)
	if source := c.retrySource(call); index.Method(c.TypeOf(source), "WatchWithContext") == nil {
		fix.Replace(source, fmt.Sprintf("%s(%s)", fix.Qualify(source.Pos(), library.CachePackage, "ToWatcherWithContext"), fix.Move(source)))
	}
}
