package sleepcontext

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

var (
	releaseName = regexp.MustCompile(`^(?i:r?unlock|release|close|stop|shutdown|cancel|done|end|finish|rollback|commit|flush|kill|clean_?up|disconnect|unsubscribe|unregister|deregister|resign|unmount|uncordon|unpause|resume|restore|revoke|destroy|teardown|free)($|[A-Z])`)
	acquireName = regexp.MustCompile(`^(?i:(try)?r?lock|(try)?acquire|add|inc|start|begin|open|store|compareandswap|swap)`)
	// resetName matches what undoes something only if the function did it earlier.
	resetName = regexp.MustCompile(`^(Dec|Sub|Store|Swap|Delete|Remove|Put|Wait|delete)`)
	logName   = regexp.MustCompile(`^(?i:print|fprint|log|info|debug|warn|error|trace|msg|v$|with)`)
)

// A release is a statement's part that gives something back, or tells other code that the function is over.
type release struct {
	node     ast.Node
	spelling string
	// subject is what it acts on.
	subject ast.Expr
	isLock  bool
	// isOutcome marks a send or close, which a function that fails may skip.
	isOutcome bool
}

// releases lists those of the function's own body and its deferred calls.
func (s *site) releases() []release {
	return index.Memo(s.Index, "releases", s.fn, func() (all []release) {
		for n := range index.All[ast.Node](s.fn.Body) {
			if r := s.releaseAt(n); r.subject != nil && (s.FuncOf(n) == s.fn || s.isDeferred(n)) && !s.isLoopCondition(n) {
				r.node, r.spelling = n, s.Spelling(n)
				all = append(all, r)
			}
		}
		return all
	})
}

// isLoopCondition reports whether n decides if a loop goes on: it is then the work being retried, whatever its name.
func (s *site) isLoopCondition(n ast.Node) bool {
	loop := index.Enclosing[*ast.ForStmt](s.Index, n)
	return loop != nil && loop.Cond != nil && index.Contains(loop.Cond, n)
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
	case s.HowRun(call) == control.InGoroutine, len(results) == 1 && index.IsSignalChannel(results[0]):
	case name == "close":
		return release{subject: subject, isOutcome: true}
	case releaseName.MatchString(name):
		return release{subject: subject, isLock: strings.HasSuffix(name, "Unlock")}
	case s.VarOf(call.Fun) != nil && sig != nil && s.isCleanupValue(call.Fun, sig):
		return release{subject: call.Fun}
	case name == "Wait" && s.CallTo(call, "sync.WaitGroup.Wait", "golang.org/x/sync/errgroup.Group.Wait", library.WaitPackage+".Group.Wait") != nil,
		s.CallTo(call, "os.Remove", "os.RemoveAll") != nil:
		return release{subject: subject}
	case (resetName.MatchString(name) || s.subtracts(call)) && s.isTouchedBefore(subject, call):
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
		return name, index.Unaddress(call.Args[0])
	}
	return name, call.Fun
}

// isCleanupValue recognises a cancel function, and a func() that a call handed out.
func (s *site) isCleanupValue(fn ast.Expr, sig *types.Signature) bool {
	definition, _ := s.Definition(s.LocalOf(fn))
	_, fromCall := definition.Value.(*ast.CallExpr)
	return strings.HasPrefix(index.TypeName(s.TypeOf(fn)), "context.Cancel") || fromCall && sig.Params().Len() == 0 && sig.Results().Len() == 0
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
	type question struct {
		fn      *index.Func
		subject string
	}
	takers := index.Memo(s.Index, "takers", question{s.fn, s.Spelling(subject)}, func() []ast.Node {
		return slices.DeleteFunc(slices.Collect(index.Own[ast.Node](s.fn.Body)), func(n ast.Node) bool { return !s.takes(n, subject) })
	})
	return slices.ContainsFunc(takers, func(earlier ast.Node) bool {
		_, sameKind := earlier.(*ast.SendStmt)
		_, sends := n.(*ast.SendStmt)
		return earlier.End() <= n.Pos() && (!sameKind || !sends)
	})
}

// opposites gives, for the start of a release's name, what the calls that it undoes have in theirs.
var opposites = map[string][]string{
	"Unlock": {"Lock"}, "RUnlock": {"RLock"}, "Release": {"Acquire"}, "Done": {"Add"}, "Dec": {"Inc"}, "Add": {"Add"},
	"Store": {"Store", "Swap"}, "Stop": {"Start"}, "Close": {"Open"}, "Commit": {"Begin"}, "Rollback": {"Begin"},
}

// areOpposites reports whether r undoes calls of this name. Any other call merely uses its subject.
func (s *site) areOpposites(call *ast.CallExpr, r release) bool {
	undoing, ok := r.node.(*ast.CallExpr)
	if !ok || s.Spelling(call) == r.spelling {
		return false
	}
	name, _ := s.operation(call)
	undo, _ := s.operation(undoing)
	for prefix, words := range opposites {
		if strings.HasPrefix(undo, prefix) && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) }) {
			return true
		}
	}
	return false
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
		return (acquireName.MatchString(name) && !s.subtracts(n) || name == "Get") && same(own)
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
