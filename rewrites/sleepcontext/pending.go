package sleepcontext

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/flow"
)

var (
	releases = regexp.MustCompile(`^(?i:r?unlock|release|close|stop|shutdown|cancel|done|end|finish|rollback|commit|flush|kill|clean_?up|disconnect|unsubscribe|unregister|deregister|resign|unmount|uncordon|unpause|resume|restore|revoke|destroy|teardown|free)($|[A-Z])`)
	acquires = regexp.MustCompile(`^(?i:(try)?r?lock|(try)?acquire|add|inc|start|begin|open|store|compareandswap|swap)`)
	// resets undo something only if the function did it earlier.
	resets = regexp.MustCompile(`^(Dec|Sub|Store|Swap|Delete|Remove|Put|Wait|delete)`)
	logs   = regexp.MustCompile(`^(?i:print|fprint|log|info|debug|warn|error|trace|msg|v$|with)`)
)

// A release is a statement's part that gives something back, or tells other code that the function is over.
type release struct {
	node ast.Node
	// subject is what it acts on.
	subject ast.Expr
	isLock  bool
	// isOutcome marks a send or close, which a function that fails may skip.
	isOutcome bool
}

// pendingCleanup says what leaving at the sleep would skip or repeat, or returns "".
func (s *site) pendingCleanup(existing *check) string {
	all := s.releases()
	for _, r := range all {
		switch {
		case r.isLock && s.isLetGoForSleep(r, all):
			return fmt.Sprintf("%s is unlocked for the sleep, and must be locked again before the function returns; select on the context, then lock it", s.Text(r.subject))
		case s.isDeferred(r.node):
		case existing != nil && flow.Contains(existing.node, r.node):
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
	deferred := flow.Enclosing[*ast.DeferStmt](s.Graph, n)
	return deferred != nil && flow.Contains(s.fn.Body, deferred)
}

// releases lists those of the function's own body and its deferred calls.
func (s *site) releases() []release {
	return flow.Memo(s.Graph, "releases", s.fn, func() (all []release) {
		for n := range flow.All[ast.Node](s.fn.Body) {
			if r := s.releaseAt(n); r.subject != nil && (s.FuncOf(n) == s.fn || s.isDeferred(n)) {
				r.node = n
				all = append(all, r)
			}
		}
		return all
	})
}

func (s *site) releaseAt(n ast.Node) release {
	switch n := n.(type) {
	case *ast.CallExpr:
		return s.releaseByCall(n)
	case *ast.SendStmt:
		return release{subject: n.Chan, isOutcome: !s.isTouchedBefore(n.Chan, n)}
	case *ast.UnaryExpr:
		if n.Op == token.ARROW && s.isTouchedBefore(n.X, n) {
			return release{subject: n.X} // a semaphore
		}
	case *ast.IncDecStmt:
		if n.Tok == token.DEC && s.LocalOf(n.X) == nil && s.isTouchedBefore(n.X, n) {
			return release{subject: n.X}
		}
	case *ast.AssignStmt:
		value := s.Constant(n.Rhs[0])
		lowers := s.IsNil(n.Rhs[0]) || value != nil && value.Kind() == constant.Bool
		if lowers && n.Tok == token.ASSIGN && s.LocalOf(n.Lhs[0]) == nil && s.isTouchedBefore(n.Lhs[0], n) {
			return release{subject: n.Lhs[0]}
		}
	}
	return release{}
}

func (s *site) releaseByCall(call *ast.CallExpr) release {
	name, subject := s.operation(call)
	results := s.Results(call)
	switch sig, _ := s.TypeOf(call.Fun).Underlying().(*types.Signature); {
	case s.HowRun(call) == flow.InGoroutine, len(results) == 1 && flow.IsSignalChannel(results[0]):
	case name == "close":
		return release{subject: subject, isOutcome: true}
	case releases.MatchString(name):
		return release{subject: subject, isLock: strings.HasSuffix(name, "Unlock")}
	case s.VarOf(call.Fun) != nil && sig != nil && s.isCleanupValue(call.Fun, sig):
		return release{subject: call.Fun}
	case name == "Wait" && s.CallTo(call, "sync.WaitGroup.Wait", "golang.org/x/sync/errgroup.Group.Wait", flow.WaitPackage+".Group.Wait") != nil,
		s.CallTo(call, "os.Remove", "os.RemoveAll") != nil:
		return release{subject: subject}
	case (resets.MatchString(name) || s.subtracts(call)) && s.isTouchedBefore(subject, call):
		return release{subject: subject}
	}
	return release{}
}

// operation returns a call's name, and its receiver or else its first argument or else the function itself.
func (s *site) operation(call *ast.CallExpr) (name string, subject ast.Expr) {
	if obj := s.ObjectOf(call.Fun); obj != nil {
		name = obj.Name()
	}
	switch {
	case s.Receiver(call) != nil:
		return name, s.Receiver(call)
	case len(call.Args) > 0 && s.VarOf(call.Fun) == nil:
		return name, flow.Unaddress(call.Args[0])
	}
	return name, call.Fun
}

// isCleanupValue recognises a cancel function, and a func() that a call handed out.
func (s *site) isCleanupValue(fn ast.Expr, sig *types.Signature) bool {
	definition, _ := s.Definition(s.LocalOf(fn))
	_, fromCall := definition.Value.(*ast.CallExpr)
	return strings.HasPrefix(flow.TypeName(s.TypeOf(fn)), "context.Cancel") || fromCall && sig.Params().Len() == 0 && sig.Results().Len() == 0
}

func (s *site) subtracts(call *ast.CallExpr) bool {
	if name, _ := s.operation(call); !strings.HasPrefix(name, "Add") || len(call.Args) == 0 {
		return false
	}
	amount := s.Constant(call.Args[len(call.Args)-1])
	return amount != nil && amount.Kind() == constant.Int && constant.Sign(amount) < 0
}

// isTouchedBefore reports whether the function takes or sets the subject somewhere before n.
func (s *site) isTouchedBefore(subject ast.Expr, n ast.Node) bool {
	return flow.Some(flow.Own[ast.Node](s.fn.Body), func(earlier ast.Node) bool {
		_, sameKind := earlier.(*ast.SendStmt)
		_, sends := n.(*ast.SendStmt)
		return earlier.End() <= n.Pos() && !(sameKind && sends) && s.takes(earlier, subject)
	})
}

// takes reports whether n itself locks, starts or sets the subject.
func (s *site) takes(n ast.Node, subject ast.Expr) bool {
	same := func(e ast.Expr) bool {
		if index, ok := e.(*ast.IndexExpr); ok && s.Spelling(index.X) == s.Spelling(subject) {
			return true
		}
		return s.Spelling(e) == s.Spelling(subject)
	}
	switch n := n.(type) {
	case *ast.CallExpr:
		name, own := s.operation(n)
		return (acquires.MatchString(name) && !s.subtracts(n) || name == "Get") && same(own)
	case *ast.SendStmt:
		return same(n.Chan)
	case *ast.IncDecStmt:
		return n.Tok == token.INC && same(n.X)
	case *ast.AssignStmt:
		_, isChannel := s.TypeOf(subject).Underlying().(*types.Chan)
		return !isChannel && slices.ContainsFunc(n.Lhs, same)
	}
	return false
}

// renews reports whether running n starts the life that r ends, so that r is not yet due before n.
func (s *site) renews(n ast.Node, r release) bool {
	return n != nil && !flow.Contains(n, r.node) && flow.Some(flow.Own[ast.Node](n), func(part ast.Node) bool {
		if id, ok := part.(*ast.Ident); ok && s.LocalOf(id) != nil && !r.isOutcome {
			_, assigns := s.AssignmentAt(id)
			_, addressed := s.Parent(id).(*ast.UnaryExpr)
			return assigns && !addressed && !flow.IsError(s.TypeOf(id)) && s.Mentions(r.node, s.LocalOf(id))
		}
		return !r.isOutcome && s.takes(part, r.subject)
	})
}

func (s *site) isAcquiredIn(loop ast.Stmt, r release) bool {
	return flow.Some(flow.Own[ast.Stmt](flow.LoopBody(loop)), func(stmt ast.Stmt) bool { return s.renews(stmt, r) })
}

// isPending reports whether r, or its like elsewhere, can run after a node with nothing renewing it in between.
func (s *site) isPending(after ast.Node, r release, all []release) bool {
	return slices.ContainsFunc(all, func(like release) bool {
		return s.Spelling(like.node) == s.Spelling(r.node) && !s.isDeferred(like.node) && s.follows(after, like)
	})
}

func (s *site) follows(after ast.Node, r release) bool {
	return s.Reaches(after,
		func(m flow.Move) bool { return m.Node != nil && flow.Contains(m.Node, r.node) },
		func(m flow.Move) bool { return s.renews(m.Node, r) })
}

// isSkipped reports whether r is due at the sleep, and leaving there would do without it.
func (s *site) isSkipped(r release, existing *check, all []release) bool {
	if !s.follows(s.sleep, r) {
		return false
	}
	if existing != nil {
		// The loop's own branch either does it too, or shows that it can be skipped.
		repeated := slices.ContainsFunc(all, func(like release) bool {
			return flow.Contains(existing.node, like.node) && s.Spelling(like.node) == s.Spelling(r.node)
		})
		return !repeated && flow.Contains(existing.loop, r.node) && !r.isOutcome && s.isAcquiredIn(existing.loop, r)
	}
	local := s.LocalOf(s.rootOf(r.subject))
	switch {
	case r.isLock:
		return true
	case s.isInFailureBranch(r.node) && (r.isOutcome || local == nil || flow.IsParameter(local)):
		return false
	case r.isOutcome && !s.fn.ReturnsError():
		_, sends := r.node.(*ast.SendStmt)
		return !sends // awaited has more to say about those
	case r.isOutcome:
		return !flow.Some(flow.Own[*ast.ReturnStmt](s.body), s.IsFailure)
	}
	return local == nil || flow.Contains(s.loop, r.node) || !s.isMadeByLoop(local)
}

func (s *site) rootOf(e ast.Expr) ast.Expr {
	if root := s.Root(e); root != nil {
		return root
	}
	return nil
}

// isMadeByLoop reports whether v is what the loop retries to get.
func (s *site) isMadeByLoop(v *types.Var) bool {
	return !flow.IsParameter(v) && !slices.ContainsFunc(s.Assignments(v), func(a flow.Assignment) bool {
		call, _ := a.Value.(*ast.CallExpr)
		return a.Value != nil && (!flow.Contains(s.loop, a.Node) || call == nil || s.ErrorOf(call) == nil)
	}) && slices.ContainsFunc(s.Assignments(v), func(a flow.Assignment) bool { return a.Value != nil })
}

// isInFailureBranch reports whether n belongs to the loop's own way of giving up.
func (s *site) isInFailureBranch(n ast.Node) bool {
	_, after := s.Siblings(s.Statement(n))
	if len(after) == 0 || !flow.Contains(s.loop, n) {
		return false
	}
	stmt, returns := after[len(after)-1].(*ast.ReturnStmt)
	return returns && s.fn.ReturnsError() && s.IsFailure(stmt)
}

// isLetGoForSleep reports whether r unlocks, for the sleep, what must be locked when the function returns.
func (s *site) isLetGoForSleep(r release, all []release) bool {
	if s.isDeferred(r.node) || !s.Reaches(r.node, s.isSleep, func(m flow.Move) bool { return s.renews(m.Node, r) }) {
		return false
	}
	first := all[slices.IndexFunc(all, func(other release) bool { return other.isLock && s.Spelling(other.subject) == s.Spelling(r.subject) })]
	return !s.isTouchedBefore(r.subject, first.node) || slices.ContainsFunc(all, func(other release) bool {
		return other.isLock && s.Spelling(other.subject) == s.Spelling(r.subject) && s.isDeferred(other.node) && other.node.Pos() < s.sleep.Pos()
	})
}
