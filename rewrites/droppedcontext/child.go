package droppedcontext

import (
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/rule"
)

// checkChild rewrites
//
//	c.ctx, c.cancel = context.WithCancel(ctx)
//	go c.work(ctx)
//
// so that the work gets c.ctx, provided that Stop calls c.cancel and needs nothing of the work afterwards.
func (c checker) checkChild(derivation *ast.CallExpr) {
	child := c.ChildOf(derivation)
	if child == nil {
		return
	}
	var uses, waits []*ast.Ident
	for _, use := range c.Uses(child.Parent) {
		switch work := c.LastingWork(use); {
		case index.Contains(derivation, use) || !c.Dominates(derivation, use):
		case work != nil && !c.IsEndedOtherwise(work, child) && !c.IsExcused(work) && !c.IsExplained(work):
			uses = append(uses, use)
		case c.awaitsSync(use):
			waits = append(waits, use)
		}
	}
	if len(uses) == 0 {
		return
	}
	if other := c.otherWork(child); other != nil {
		c.Note(uses[0],
			fmt.Sprintf("this work may be meant to outlast that at %s, which has the child context", c.Where(other)))
		return
	}
	fix, code := c.NewFix(), c.Text(child.Holder)
	for _, use := range uses {
		fix.Require(c.canName(child, use), "keep the child in a local, and give the work that")
		fix.Require(c.WorkCanEndWith(c.LastingWork(use), child), "give it "+code+" if it may end there")
	}
	// A wait on the parent would hang on an informer that has stopped before it synced.
	for _, use := range slices.Concat(uses, waits) {
		fix.Replace(use, code)
	}
	c.Report(rule.Finding{Node: uses[0], Fix: fix, Plan: "passes " + code + " in place of " +
		child.Parent.Name(), Message: fmt.Sprintf(
		"this work gets %s and not the child that %s cancels, so it runs on after that",
		child.Parent.Name(), c.FuncName(child.Cancels[0]))})
}

func (c checker) awaitsSync(use *ast.Ident) bool {
	return slices.ContainsFunc(slices.Collect(index.Own[*ast.CallExpr](c.Statement(use))), func(call *ast.CallExpr) bool {
		return index.Contains(call, use) && library.WatchCallOf(c.Index, call, nil) == library.AwaitsSync
	})
}

// otherWork returns long-lived work that does get the child, or nil.
func (c checker) otherWork(child *contexts.Child) ast.Node {
	if holder := c.VarOf(child.Holder); holder != nil {
		for _, use := range c.Uses(holder) {
			if work := c.LastingWork(use); work != nil {
				return work
			}
		}
	}
	return nil
}

// canName answers whether the child can be read at a use of its parent. A goroutine would race with
// the next start for a field.
func (c checker) canName(child *contexts.Child, use *ast.Ident) index.Answer {
	root, holder := c.Root(child.Holder), c.VarOf(child.Holder)
	switch {
	case holder == nil || index.IsBlank(child.Holder):
		return index.Refuted(child.Derivation, "the child is dropped")
	case edit.Lookup(c.File, use.Pos(), root.Name) != c.ObjectOf(root):
		return index.Refuted(use, "%s is out of scope there", root.Name)
	case c.LocalOf(child.Holder) != nil && c.IsFixed(holder):
	case c.FuncOf(use) != c.FuncOf(child.Derivation) || !c.Unchanged(holder, c.Statement(child.Derivation), use):
		return index.Refuted(use, "%s may be assigned again before the work reads it", c.Text(child.Holder))
	}
	return index.Proved()
}
