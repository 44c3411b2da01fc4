package cacheonsuccess

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/rule"
)

// repair gives the finding its fix. all lists every lookup whose failure r's store keeps.
func (c checker) repair(finding *rule.Finding, r replay, all []replay) {
	fix, stmt := finding.Fix, c.Statement(r.store.Node)
	var described ast.Node
	switch guard, success := c.successOrNotFound(stmt, r); {
	case r.onlyOnFailure && (c.Dominates(r.lookup.Stmt, stmt) || c.needsAnyFailure(stmt)):
		finding.Plan, described = "remove the store", c.remove(fix, stmt)
	case guard != nil && len(all) == 1:
		fix.Replace(guard.Cond, c.Text(success))
		finding.Plan, described = "narrow the guard to "+c.Text(success), guard
	default:
		condition := c.guard(fix, stmt, all)
		if finding.Plan = "store only if " + condition; r.failure.Ending == caches.NotFound {
			described = stmt
		}
	}
	if described == nil {
		return
	}
	if comment := c.CommentOn(described); comment != nil {
		finding.Plan += fmt.Sprintf("; reread the comment at %s, which is kept", c.Where(comment))
		finding.Trace = append(finding.Trace, rule.Step{Node: comment, Text: "this comment is about the old behaviour"})
	}
}

// successOrNotFound returns the if around stmt and its first operand, if it reads "err == nil ||
// IsNotFound(err)" and guards nothing else.
func (c checker) successOrNotFound(stmt ast.Stmt, r replay) (guard *ast.IfStmt, success ast.Expr) {
	guard, ok := c.Parent(c.Parent(stmt)).(*ast.IfStmt)
	if !ok || r.failure.Ending != caches.NotFound || guard.Else != nil ||
		len(c.withOwnLock(stmt)) != len(guard.Body.List) {
		return nil, nil
	}
	for _, operand := range alternatives(guard.Cond) {
		if x, isNil := c.NilTest(control.Condition{Expr: operand, Holds: true}); x != nil &&
			isNil && c.Same(x, r.lookup.Err) {
			success = operand
		} else if !c.NamesNotFound(operand) {
			return nil, nil
		}
	}
	if success == nil {
		return nil, nil
	}
	return guard, success
}

func alternatives(e ast.Expr) []ast.Expr {
	if or, ok := ast.Unparen(e).(*ast.BinaryExpr); ok && or.Op == token.LOR {
		return append(alternatives(or.X), alternatives(or.Y)...)
	}
	return []ast.Expr{ast.Unparen(e)}
}

// guard makes stmt run only when all the lookups have succeeded, and returns the condition.
func (c checker) guard(fix *rule.Fix, stmt ast.Stmt, all []replay) string {
	stmt = c.launcher(stmt, all[0].lookup)
	var tests []string
	for _, r := range all {
		if test := c.errorAt(fix, stmt, r, all) + " == nil"; !slices.Contains(tests, test) {
			tests = append(tests, test)
		}
	}
	condition := strings.Join(tests, " && ")
	fix.Replace(stmt, fmt.Sprintf("if %s {\n%s\n}", condition, fix.Move(stmt)))
	return condition
}

// launcher returns the go statement whose goroutine does nothing but stmt, and otherwise stmt.
func (c checker) launcher(stmt ast.Stmt, l *caches.Lookup) ast.Stmt {
	fn := c.FuncOf(stmt)
	if fn == l.Func || c.Parent(stmt) != fn.Body || len(c.withOwnLock(stmt)) != len(fn.Body.List) {
		return stmt
	}
	if launch, ok := c.Statement(fn.Node).(*ast.GoStmt); ok && launch.Call.Fun == fn.Node && c.hasQuietArguments(launch) {
		return launch
	}
	return stmt
}

// errorAt returns the code for a variable that holds the lookup's error at stmt, or refuses the fix.
func (c checker) errorAt(fix *rule.Fix, stmt ast.Stmt, r replay, all []replay) string {
	if r.lookup.Err == nil {
		return c.nameDiscardedError(fix, stmt, r.lookup)
	}
	answer := index.Undecided(nil, "the error of %s is overwritten or out of scope at the store",
		c.LookupName(r.lookup.Call))
	for _, holder := range r.failure.ErrorsAt(c.firstMove(stmt, r)) {
		if edit.Lookup(c.File, stmt.Pos(), holder.Root.Name()) != holder.Root {
			continue
		}
		if answer = c.staysUntil(stmt, holder, r.lookup).And(c.isNilOtherwise(stmt, holder, r, all)); answer.Holds() {
			return holder.String()
		}
	}
	fix.Require(answer, "keep it, and store only when it is nil")
	return ""
}

// firstMove returns the node at which a guard around stmt would be tested.
func (c checker) firstMove(stmt ast.Stmt, r replay) ast.Node {
	if c.FuncOf(stmt) == c.FuncOf(r.store.Node) {
		return r.store.Node
	}
	return stmt
}

// staysUntil answers whether the error's variable keeps its value until stmt runs, which may be at some later time.
func (c checker) staysUntil(stmt ast.Stmt, holder index.Path, l *caches.Lookup) index.Answer {
	err := holder.Root
	for fn := c.FuncOf(stmt); fn != l.Func && !index.DeclaredIn(err, fn.Node); fn = c.FuncOf(fn.Node) {
		if mode := c.HowRun(fn.Node.(*ast.FuncLit)); mode == control.AtOnce || mode == control.Deferred {
			continue
		}
		if holder.Steps != "" || err.Kind() == types.ResultVar || !index.DeclaredIn(err, l.Func.Node) ||
			slices.ContainsFunc(c.Assignments(err), func(a index.Assignment) bool {
				return !index.DeclaredIn(err, a.Node) && c.CanFollow(fn.Node, a.Node)
			}) {
			return index.Refuted(nil, "%s may be assigned again before the store runs", err.Name()).
				Advise("test it before the goroutine or callback is started")
		}
	}
	return index.Proved()
}

// isNilOtherwise answers whether a guard on holder lets the store run after a success, and where no lookup was made.
func (c checker) isNilOtherwise(stmt ast.Stmt, holder index.Path, r replay, all []replay) index.Answer {
	answer, site := index.Proved(), c.Outermost(r.lookup.Func, stmt)
	refuse := func(at ast.Node) {
		answer = index.Undecided(at, "where the lookup is skipped or succeeds, %s may hold another error", holder).
			Advise("give the lookup a variable of its own, and test that")
	}
	if holder.Steps == "" && slices.Contains(c.successOf(r.lookup).ErrorsAt(c.firstMove(stmt, r)), holder) {
		refuse(stmt)
	}
	if c.Dominates(r.lookup.Stmt, site) || c.IsDeferred(stmt) && c.FuncOf(stmt) != r.lookup.Func {
		return answer
	}
	var entry control.Scenario
	if holder.Root.Kind() == types.ResultVar && c.Owner(holder.Root) == r.lookup.Func {
		entry.Known = entry.Known.With(holder.Root, index.No)
	}
	control.Simulate(c.Control, r.lookup.Func.Body, entry, func(m control.Move, s control.Scenario) bool {
		if m.Runs(c.Outermost(r.lookup.Func, r.store.Node)) &&
			(holder.Steps != "" || s.Known.Of(holder.Root) != index.No) {
			refuse(nil)
		}
		return !slices.ContainsFunc(all, func(other replay) bool { return m.Node == other.lookup.Stmt })
	})
	return answer
}

// nameDiscardedError turns "v, _ := lookup()" into "v, err := lookup()".
func (c checker) nameDiscardedError(fix *rule.Fix, stmt ast.Stmt, l *caches.Lookup) string {
	assign, ok := l.Stmt.(*ast.AssignStmt)
	scope := c.Parent(l.Stmt)
	if !ok || assign.Tok != token.DEFINE || !index.Contains(scope, stmt) || !c.Dominates(assign, stmt) {
		fix.Refuse(fmt.Sprintf("the error of %s is discarded; keep it, and store only when it is nil",
			c.LookupName(l.Call)))
		return ""
	}
	name := fix.Fresh(scope, "err", "lookupErr")
	fix.Replace(l.Blank, name)
	return name
}
