// Package droppedcontext passes the context at hand to calls that wait on a background one.
package droppedcontext

import (
	"cmp"
	_ "embed"
	"fmt"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule rewrites
//
//	pod, err := pods.Get(context.TODO(), name, options)
//
// to
//
//	pod, err := pods.Get(ctx, name, options)
//
// provided that
//   - the call waits, and nothing keeps the context once the function has returned,
//   - it is not cleanup, shared between callers, or detached on purpose,
//   - it is no write that has to finish, and
//   - what follows its failure neither goes on as if it had worked, nor crashes, nor tries for ever.
var Rule = &rule.Rule{
	Name:    "dropped-context",
	Summary: "a call that waits ignores the context at hand",
	Doc:     doc,
	Candidate: func(text []byte, _ rule.Options) bool {
		return rule.Contains(text, `"context"`) && (rule.MayCallRoot(text) || rule.Contains(text, "WithCancel"))
	},
	Strands: rule.Callers,
	Run:     run,
}

// A checker is the rule's run over one file.
type checker struct{ *rule.Pass }

// A site is a Background or TODO that goes to calls which wait.
type site struct {
	contexts.Handling

	root   *ast.CallExpr
	choice contexts.Choice
	// obstacle answers whether the site may be rewritten.
	obstacle index.Answer
}

func (s *site) isThreaded() bool { return s.choice.Verdict == contexts.NoContext }

func run(pass *rule.Pass) {
	c := checker{pass}
	for decl := range index.Each[ast.Decl](c.Index, c.File.Syntax) {
		if _, topLevel := c.Parent(decl).(*ast.File); !topLevel {
			continue
		}
		var bare []*site
		for call := range index.Each[*ast.CallExpr](c.Index, decl) {
			switch s := c.siteAt(call); {
			case s == nil:
				c.checkChild(call)
			case s.isThreaded():
				bare = append(bare, s)
			default:
				c.replace(s)
			}
		}
		c.thread(bare)
	}
}

// siteAt returns the site that a call is the root of, or nil if there is nothing to report.
func (c checker) siteAt(root *ast.CallExpr) *site {
	if !c.IsBackground(root) || c.FuncOf(root) == nil || c.isDefault(root) || !c.mayHaveContext(root) {
		return nil
	}
	s := &site{root: root, Handling: c.HandlingOf(root)}
	if !s.Waits || c.feedsWatch(s) {
		return nil
	}
	silent := func(why string) *site {
		c.Note(root, c.Text(root)+" is left alone, as "+why)
		return nil
	}
	if why := c.whyMeant(s); why != "" {
		return silent(why)
	}
	s.choice = c.ContextAt(root, contexts.Need{Endless: s.Timeout != nil, Blank: c.isTODO(s)})
	if s.choice.Code == "_" {
		s.choice.Code = c.NewFix().Fresh(c.FuncOf(c.Declaration(s.choice.Var)).Node, "ctx", "callCtx")
	}
	if why := c.whyNoContext(s); why != "" {
		return silent(why)
	}
	for _, r := range s.Requests {
		if why := c.WhyDetached(r, s.choice.Signal); why != "" {
			return silent(why)
		}
	}
	if c.mustNotFail(s) {
		return silent("the code could not tell cancellation from another outcome")
	}
	return s
}

// mustNotFail reports whether a plain Background keeps cancellation from code that would mistake it, and so may be meant.
// A request's context ends so often that it is worth a word anyway.
func (c checker) mustNotFail(s *site) bool {
	if c.isTODO(s) || s.Timeout != nil || s.MayKeep ||
		s.choice.Var != nil && index.IsNamed(s.choice.Var.Type(), "net/http.Request") {
		return false
	}
	return slices.ContainsFunc(s.Requests, func(r contexts.Request) bool {
		return !r.Writes && c.RequestCanFail(r.Node, s.choice.Signal).Truth == index.No
	})
}

// isDefault matches "ctx = context.Background()", which stands in for a context that is missing or is to be dropped.
func (c checker) isDefault(root *ast.CallExpr) bool {
	v := c.VarOf(c.AssignedTo(root, 0))
	return v != nil && (!index.IsLocal(v) || index.IsParameter(v) || c.Assignments(v)[0].Value != root)
}

// mayHaveContext is a cheap test that spares most code of a program without contexts any further look.
func (c checker) mayHaveContext(root *ast.CallExpr) bool {
	fn := c.DeclOf(root)
	return fn != nil && !fn.Obj.Exported() && !fn.IsMain() ||
		c.ContextAt(root, contexts.Need{}).Verdict != contexts.NoContext
}

// feedsWatch reports whether the site is watch-context's.
func (c checker) feedsWatch(s *site) bool {
	for parent := range c.Ancestors(s.root) {
		if literal, ok := parent.(*ast.CompositeLit); ok && library.IsListWatch(c.TypeOf(literal)) {
			return true
		}
	}
	return slices.ContainsFunc(s.Requests, func(r contexts.Request) bool {
		call, ok := r.Node.(*ast.CallExpr)
		return ok && library.WatchCallOf(c.Index, call, c.Options.WatchFunctions) != library.NoWatchCall
	})
}

// whyMeant says what shows, in the site's own code, that it is to be detached; or returns "".
func (c checker) whyMeant(s *site) string {
	places := []ast.Node{s.root}
	for _, r := range s.Requests {
		places = append(places, r.Node)
	}
	switch {
	case c.IsExcused(places...), slices.ContainsFunc(places, c.IsExplained):
		return "a comment speaks of its context"
	case s.Keeps:
		return fmt.Sprintf("it may be in use after the function has returned (%s)", c.Where(s.Keeper))
	case s.Detach != nil:
		return "it gets a cancel function of its own"
	case c.IsCleanup(s.root):
		return "it is part of cleanup"
	case !c.isTODO(s) && c.IsProcessRoot(s.root) && c.FuncOf(s.root) == c.DeclOf(s.root):
		return "it is a root in main"
	}
	return ""
}

// whyNoContext says why the context at hand is not the right one, or returns "".
func (c checker) whyNoContext(s *site) string {
	switch choice := s.choice; {
	case s.isThreaded(), choice.NeedsChoosing && c.isTODO(s):
	case choice.Verdict != contexts.Usable:
		return choice.Reason
	case c.EndsOnlyOnReturn(choice.Var, s.root):
		return choice.Code + " ends only when the function returns"
	case c.outlivesOwner(s):
		return "it is started to outlive its caller"
	}
	return ""
}

// outlivesOwner reports whether the site is in a goroutine or stored closure that has no use for the chosen context.
func (c checker) outlivesOwner(s *site) bool {
	return c.RunsLater(s.root, c.Declaration(s.choice.Var)) &&
		!index.Some(index.AllIn[ast.Expr](c.FuncOf(s.root)), func(e ast.Expr) bool {
			return c.SignalOf(e) == s.choice.Signal
		})
}

func (c checker) isTODO(s *site) bool { return c.CallTo(s.root, "context.TODO") != nil }

// canEnd answers whether all that the site's context goes to may be cut short.
func (c checker) canEnd(s *site) index.Answer {
	if s.Unchecked != nil {
		return index.Refuted(s.Unchecked, "a cancelled stream would pass for one that was read to its end").
			Advise("check its Err after the loop, and run fixlife again")
	}
	context := cmp.Or(s.choice.Code, "the caller's context")
	if s.MayKeep {
		return index.Undecided(nil,
			"some implementations of an interface on the way keep the context after they have returned").
			Advise("pass %s if their work may end with it", context)
	}
	return index.Every(slices.Values(s.Requests), func(r contexts.Request) index.Answer {
		return index.InTurn(
			func() index.Answer { return c.RecordsNoOutcome(r, s.choice.Signal) },
			func() index.Answer { return c.isNotMeantToFinish(s, r) },
			func() index.Answer { return c.PreparesNoRecord(r.Node, s.choice.Signal) },
			func() index.Answer { return c.RequestCanFail(r.Node, s.choice.Signal) },
		)
	}).Advise("pass %s if it may be given up; if not, say why in a comment that speaks of the context", context)
}

// isNotMeantToFinish answers whether a Background can be no sign that a write has to be seen through.
func (c checker) isNotMeantToFinish(s *site, r contexts.Request) index.Answer {
	if c.isTODO(s) || c.RepeatsUntilEnd(r.Node, s.choice.Signal) {
		return index.Proved()
	}
	if !r.Writes {
		if write := c.DetachedWriteAhead(r.Node, s.choice.Signal); write != nil {
			return index.Undecided(write, "it leads up to a write that may be meant to finish")
		}
		return index.Proved()
	}
	// With no context beside it, Background was the only one to be had.
	call := r.Node.(*ast.CallExpr)
	if s.isThreaded() && c.IsAskedFor(call) && c.isQuestion(call, s) {
		return index.Proved()
	}
	return index.Undecided(nil, "%s may be a write that is meant to finish", c.CalleeText(call))
}

// isQuestion reports whether a call may be cut short as it is, by a timeout, and is not named as a write.
func (c checker) isQuestion(call *ast.CallExpr, s *site) bool {
	return s.Timeout != nil && !library.IsWriteName(library.NameOfCall(c.Index, call))
}

func (c checker) message(s *site) string {
	what, context := "this wait", cmp.Or(s.choice.Code, "its caller's context")
	if call, ok := s.Requests[0].Node.(*ast.CallExpr); ok {
		what = c.CalleeText(call)
	}
	if s.Timeout != nil {
		return fmt.Sprintf("%s does not see %s, so it runs on until its own timeout after that has ended", what, context)
	}
	return fmt.Sprintf("%s does not see %s, so it runs on after that is cancelled or times out", what, context)
}
