package cacheonsuccess

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/rule"
)

// repair gives the finding its fix. all lists every lookup whose failure r's store keeps.
func (c checker) repair(finding *rule.Finding, r replay, all []replay) {
	fix, stmt := c.NewFix(), c.storeStatement(r.store)
	var described ast.Node
	switch guard, success := c.successOrNotFound(stmt, r); {
	case r.onlyOnFailure && (c.Dominates(r.lookup.stmt, stmt) || c.isErrorBranch(stmt)):
		finding.Plan, described = "remove the store", c.remove(fix, stmt)
	case guard != nil && len(all) == 1:
		fix.Replace(guard.Cond, c.Text(success))
		finding.Plan, described = "narrow the guard to "+c.Text(success), guard
	default:
		condition := c.guard(fix, stmt, all)
		if finding.Plan = "store only if " + condition; r.failure == notFound {
			described = stmt
		}
	}
	finding.Fix = fix
	if comment := c.commentOn(described); comment != nil {
		finding.Plan += fmt.Sprintf("; reread the comment at %s, which is kept", c.Where(comment))
		finding.Trace = append(finding.Trace, rule.Step{Node: comment, Text: "this comment is about the old behaviour"})
	}
}

// successOrNotFound returns the if around stmt and its first operand, if it reads "err == nil || IsNotFound(err)" and guards nothing else.
func (c checker) successOrNotFound(stmt ast.Stmt, r replay) (guard *ast.IfStmt, success ast.Expr) {
	guard, ok := c.Parent(c.Parent(stmt)).(*ast.IfStmt)
	if !ok || r.failure != notFound || guard.Else != nil || len(c.withOwnLock(stmt)) != len(guard.Body.List) {
		return nil, nil
	}
	for _, operand := range alternatives(guard.Cond) {
		if x, isNil := c.NilTest(control.Condition{Expr: operand, Holds: true}); x != nil && isNil && c.Same(x, r.lookup.err) {
			success = operand
		} else if !c.namesNotFound(operand) {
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
	if other := c.otherError(stmt, all); other != nil {
		fix.Refuse(fmt.Sprintf("where the lookup is skipped, the error's variable may still hold that of %s; give the lookup a variable of its own, and test that", c.Where(other)))
	}
	var tests []string
	for _, r := range all {
		if test := c.errorAt(fix, stmt, r) + " == nil"; !slices.Contains(tests, test) {
			tests = append(tests, test)
		}
	}
	condition := strings.Join(tests, " && ")
	fix.Replace(stmt, fmt.Sprintf("if %s {\n%s\n}", condition, fix.Move(stmt)))
	return condition
}

// otherError returns an earlier, unrelated failure that a guard at stmt would take for the lookup's, or nil.
func (c checker) otherError(stmt ast.Stmt, all []replay) ast.Node {
	for _, r := range all {
		err := c.LocalOf(r.lookup.err)
		if err == nil || c.FuncOf(stmt) != r.lookup.fn || c.Dominates(r.lookup.stmt, stmt) ||
			slices.ContainsFunc(c.Guards(stmt), func(condition control.Condition) bool { return c.Implies(condition, err, true) }) {
			continue
		}
		reaching, _ := c.Reaching(err, stmt)
		for _, a := range reaching {
			isLookup := slices.ContainsFunc(all, func(other replay) bool { return other.lookup.stmt == a.Node })
			if a.Value != nil && !c.IsNil(a.Value) && !isLookup && a.Node.Pos() < r.lookup.stmt.Pos() {
				return a.Node
			}
		}
	}
	return nil
}

// launcher returns the go statement whose goroutine does nothing but stmt, and otherwise stmt.
func (c checker) launcher(stmt ast.Stmt, l *lookup) ast.Stmt {
	fn := c.FuncOf(stmt)
	if literal, ok := fn.Node.(*ast.FuncLit); ok && fn != l.fn && c.Parent(stmt) == fn.Body && len(c.withOwnLock(stmt)) == len(fn.Body.List) {
		if launch, ok := c.Statement(literal).(*ast.GoStmt); ok && launch.Call.Fun == literal {
			return launch
		}
	}
	return stmt
}

// errorAt returns the code for a variable that holds the lookup's error at stmt, or refuses the fix.
func (c checker) errorAt(fix *rule.Fix, stmt ast.Stmt, r replay) string {
	if r.lookup.err == nil {
		return c.nameDiscardedError(fix, stmt, r.lookup)
	}
	ways := r.arrivals[0].routes
	holders := ^slotSet(0)
	for _, a := range r.arrivals {
		holders &= a.known.errors
	}
	reason := fmt.Sprintf("the error of %s is overwritten or out of scope at the store; keep it, and store only when it is nil", c.nameOf(r.lookup.call))
	for i, s := range ways.slots {
		if holders&(1<<i) == 0 || edit.Lookup(c.File, stmt.Pos(), s.root.Name()) != s.root {
			continue
		}
		if c.racesWith(stmt, s, r.lookup) {
			reason = fmt.Sprintf("%s may be assigned again before the store runs; test it before the goroutine or callback is started", s.root.Name())
			continue
		}
		if s.field != nil {
			return s.root.Name() + "." + s.field.Name()
		}
		return s.root.Name()
	}
	fix.Refuse(reason)
	return ""
}

// racesWith reports whether stmt runs at some later time, by when the error's variable may have been assigned again.
func (c checker) racesWith(stmt ast.Stmt, holder slot, l *lookup) bool {
	for fn := c.FuncOf(stmt); fn != l.fn && !index.DeclaredIn(holder.root, fn.Node); fn = c.FuncOf(fn.Node) {
		if mode := c.HowRun(fn.Node.(*ast.FuncLit)); mode == control.AtOnce || mode == control.Deferred {
			continue
		}
		loop := c.LoopOf(fn.Node)
		return holder.field != nil || holder.root.Kind() == types.ResultVar || !index.DeclaredIn(holder.root, l.fn.Node) ||
			loop != nil && !index.DeclaredIn(holder.root, loop) ||
			slices.ContainsFunc(c.Assignments(holder.root), func(a index.Assignment) bool { return a.Node.Pos() > fn.Node.Pos() })
	}
	return false
}

// nameDiscardedError turns "v, _ := lookup()" into "v, err := lookup()".
func (c checker) nameDiscardedError(fix *rule.Fix, stmt ast.Stmt, l *lookup) string {
	assign, ok := l.stmt.(*ast.AssignStmt)
	scope := c.Parent(l.stmt)
	if !ok || assign.Tok != token.DEFINE || !index.Contains(scope, stmt) || stmt.Pos() < assign.End() {
		fix.Refuse(fmt.Sprintf("the error of %s is discarded; keep it, and store only when it is nil", c.nameOf(l.call)))
		return ""
	}
	name := fix.Fresh(scope, "err", "lookupErr")
	fix.Replace(l.blank, name)
	return name
}

// commentOn returns the comment directly above n or at the end of its first line, or nil. n may be nil.
func (c checker) commentOn(n ast.Node) *ast.CommentGroup {
	if n == nil {
		return nil
	}
	line := func(pos token.Pos) int { return c.Program.FileSet().PositionFor(pos, false).Line }
	for _, group := range c.File.Syntax.Comments {
		if line(group.End()) == line(n.Pos())-1 || group.Pos() > n.Pos() && line(group.Pos()) <= line(n.End()) {
			return group
		}
	}
	return nil
}
