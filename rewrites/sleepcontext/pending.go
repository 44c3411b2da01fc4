package sleepcontext

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// pendingCleanup says what leaving at the sleep would skip or repeat, or returns "".
func (s *site) pendingCleanup(existing *check) string {
	all := s.releases()
	for _, r := range all {
		switch {
		case r.isLock && s.isLetGoForSleep(r, all):
			return fmt.Sprintf("%s is unlocked for the sleep, and must be locked again before the function returns; select on the context, then lock it", s.Text(r.subject))
		case s.isDeferred(r.node) && r.node.Pos() < s.sleep.Pos():
		case existing != nil && index.Contains(existing.node, r.node):
			if s.isAcquiredIn(existing.loop, r) && !s.isPending(s.sleep, r, all) {
				return fmt.Sprintf("the loop's own branch for cancellation runs %s, which is not due here; write a select that does without it", s.Text(r.node))
			}
		case s.isSkipped(r, existing, all):
			return fmt.Sprintf("leaving here would skip %s (%s); defer that, or do it in a select's case for cancellation", firstLine(s.Text(r.node)), s.Where(r.node))
		}
	}
	return ""
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(line)
}

func (s *site) isDeferred(n ast.Node) bool {
	deferred := index.Enclosing[*ast.DeferStmt](s.Index, n)
	return deferred != nil && index.Contains(s.fn.Body, deferred)
}

// renews reports whether running n starts the life that r ends, so that r is not yet due before n.
func (s *site) renews(n ast.Node, r release) bool {
	return n != nil && !r.isOutcome && index.Some(index.Own[ast.Node](n), func(part ast.Node) bool {
		switch part := part.(type) {
		case *ast.Ident:
			_, assigns := s.AssignmentAt(part)
			_, addressed := s.Parent(part).(*ast.UnaryExpr)
			return s.LocalOf(part) != nil && assigns && !addressed && s.isAbout(r, s.LocalOf(part))
		case *ast.CallExpr:
			if !s.areOpposites(part, r) {
				return false
			}
		}
		return s.takes(part, r.subject)
	})
}

// isAbout reports whether v is what r releases: its subject or, as in queue.Done(item), its argument.
func (s *site) isAbout(r release, v *types.Var) bool {
	call, _ := r.node.(*ast.CallExpr)
	return s.Mentions(r.subject, v) || call != nil && len(call.Args) == 1 && s.LocalOf(call.Args[0]) == v && isWork(v.Type())
}

func (s *site) isAcquiredIn(loop ast.Stmt, r release) bool {
	return index.Some(index.Own[ast.Stmt](index.LoopBody(loop)), func(stmt ast.Stmt) bool { return !index.Contains(stmt, r.node) && s.renews(stmt, r) })
}

// isPending reports whether r, or its like elsewhere, can run after a node with nothing renewing it in between.
func (s *site) isPending(after ast.Node, r release, all []release) bool {
	return slices.ContainsFunc(all, func(like release) bool {
		return like.spelling == r.spelling && !s.isDeferred(like.node) && s.follows(after, like)
	})
}

func (s *site) follows(after ast.Node, r release) bool { return s.comesUnrenewed(after, r.node, r) }

// comesUnrenewed reports whether control can get from one node to another with nothing on the way that renews r.
func (s *site) comesUnrenewed(from, to ast.Node, r release) bool {
	type walk struct {
		from     ast.Node
		spelling string
	}
	reachable := index.Memo(s.Index, "reachable", from, func() map[ast.Node]bool { return s.reachedFrom(from, func(ast.Node) bool { return false }) })
	return reachable[s.Visited(to)] && index.Memo(s.Index, "unrenewed", walk{from, r.spelling}, func() map[ast.Node]bool {
		return s.reachedFrom(from, func(n ast.Node) bool { return s.renews(n, r) })
	})[s.Visited(to)]
}

// reachedFrom returns the nodes that can run after one, going no further than those that stop the walk.
func (s *site) reachedFrom(from ast.Node, stops func(ast.Node) bool) map[ast.Node]bool {
	reached := map[ast.Node]bool{}
	s.Reaches(from, never, func(m control.Move) bool {
		reached[m.Node] = true
		return stops(m.Node)
	})
	return reached
}

// isSkipped reports whether r is due at the sleep, and leaving there would do without it.
func (s *site) isSkipped(r release, existing *check, all []release) bool {
	// Following r takes a walk over the function, so it comes last.
	return s.isOwed(r, existing, all) && s.follows(s.sleep, r)
}

// isOwed reports whether leaving at the sleep must do r, if r is due there.
func (s *site) isOwed(r release, existing *check, all []release) bool {
	if existing != nil {
		if !index.Contains(existing.loop, r.node) {
			return false
		}
		// The loop's own branch either does it too, or shows that it can be skipped.
		repeated := slices.ContainsFunc(all, func(like release) bool {
			return index.Contains(existing.node, like.node) && like.spelling == r.spelling
		})
		return !repeated && !r.isOutcome && s.isAcquiredIn(existing.loop, r)
	}
	local := s.LocalOf(s.rootOf(r.subject))
	switch {
	case r.isLock:
		return true
	case s.isInFailureBranch(r.node) && (r.isOutcome || local == nil || index.IsParameter(local)):
		return false
	case r.isOutcome && !s.fn.ReturnsError():
		_, sends := r.node.(*ast.SendStmt)
		return !sends // awaited has more to say about those
	case r.isOutcome:
		return !index.Some(index.Own[*ast.ReturnStmt](s.body), s.IsFailure)
	}
	return local == nil || index.Contains(s.loop, r.node) || !s.isMadeByLoop(local)
}

func (s *site) rootOf(e ast.Expr) ast.Expr {
	if root := s.Root(e); root != nil {
		return root
	}
	return nil
}

// isMadeByLoop reports whether v is what the loop retries to get.
func (s *site) isMadeByLoop(v *types.Var) bool {
	return !index.IsParameter(v) && !slices.ContainsFunc(s.Assignments(v), func(a index.Assignment) bool {
		call, _ := a.Value.(*ast.CallExpr)
		return a.Value != nil && (!index.Contains(s.loop, a.Node) || call == nil || s.ErrorOf(call) == nil)
	}) && slices.ContainsFunc(s.Assignments(v), func(a index.Assignment) bool { return a.Value != nil })
}

// isInFailureBranch reports whether n belongs to the loop's own way of giving up.
func (s *site) isInFailureBranch(n ast.Node) bool {
	_, after := s.Siblings(s.Statement(n))
	if len(after) == 0 || !index.Contains(s.loop, n) {
		return false
	}
	stmt, returns := after[len(after)-1].(*ast.ReturnStmt)
	return returns && s.fn.ReturnsError() && s.IsFailure(stmt)
}

// isLetGoForSleep reports whether r unlocks, for the sleep, what must be locked when the function returns.
func (s *site) isLetGoForSleep(r release, all []release) bool {
	if r.node.Pos() > s.loop.End() || s.isDeferred(r.node) || !s.comesUnrenewed(r.node, s.sleep, r) {
		return false
	}
	first := all[slices.IndexFunc(all, func(other release) bool { return other.isLock && s.Spelling(other.subject) == s.Spelling(r.subject) })]
	return !s.isTouchedBefore(r.subject, first.node) || slices.ContainsFunc(all, func(other release) bool {
		return other.isLock && s.Spelling(other.subject) == s.Spelling(r.subject) && s.isDeferred(other.node) && other.node.Pos() < s.sleep.Pos()
	})
}
