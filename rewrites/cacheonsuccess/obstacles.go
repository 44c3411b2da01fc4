package cacheonsuccess

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// obstacle says why the store cannot simply be skipped on failure, or returns "".
func (c checker) obstacle(r replay) string {
	if r.failure == notFound && r.onlyOnFailure {
		return "a branch of its own caches not-found, which may be meant; remove the store, or set keep-not-found"
	}
	if index.Contains(r.lookup.stmt, r.store.node) {
		return "the lookup assigns straight to the cache; assign to a variable, and store that once the error is nil"
	}
	if other := c.companion(r); other != nil {
		return fmt.Sprintf("the entry has a second part in another map (%s); skip both stores when the lookup has failed", c.Where(other.node))
	}
	if c.keepsVerdict(r) {
		return "the entry says whether the call failed, so failures may be meant as answers; cache only the kinds of error that last"
	}
	if c.storeStatement(r.store) == nil {
		return "the store is part of a statement that does more, or its result is used; skip only the store when the lookup has failed"
	}
	if read := c.readBack(r.store.cache, r.store.node, maxCallers); read != nil {
		return fmt.Sprintf("the entry is read back at %s, which would find nothing; return the failure directly, and store only successes", c.Where(read))
	}
	for a := r.store; a.wrapper != nil; a = a.inner {
		if effect := c.otherEffect(a.wrapper.Body, a.inner); effect != nil {
			return fmt.Sprintf("%s does more than store (%s); make it skip only the store when the lookup has failed",
				c.nameOf(a.node.(*ast.CallExpr)), c.Where(effect))
		}
	}
	return c.recordObstacle(r)
}

// keepsVerdict reports whether the stored value is "err == nil" or the like, and none of the lookup's results.
func (c checker) keepsVerdict(r replay) bool {
	return !c.keepsResult(r.store, r.lookup) && slices.ContainsFunc(c.sources(r.store.values), func(source ast.Expr) bool {
		return index.Some(index.All[*ast.BinaryExpr](source), func(test *ast.BinaryExpr) bool {
			x, _ := c.NilTest(control.Condition{Expr: test})
			return c.Same(x, r.lookup.err)
		})
	})
}

// storeStatement returns the statement that makes the store and does nothing else of note, or nil.
func (c checker) storeStatement(store *access) ast.Stmt {
	stmt := c.Statement(store.node)
	if stmt == nil || index.Some(index.All[*ast.UnaryExpr](store.node), func(e *ast.UnaryExpr) bool { return e.Op == token.ARROW }) {
		return nil
	}
	alone := false
	switch stmt := stmt.(type) {
	case *ast.ExprStmt, *ast.GoStmt, *ast.DeferStmt:
		alone = c.Parent(store.node) == stmt
	case *ast.AssignStmt:
		alone = len(stmt.Lhs) == 1 && stmt.Lhs[0] == store.node ||
			len(stmt.Rhs) == 1 && stmt.Rhs[0] == store.node && !slices.ContainsFunc(stmt.Lhs, func(e ast.Expr) bool { return types.ExprString(e) != "_" })
	case *ast.IfStmt:
		alone = c.onlyChecksStore(stmt, store)
	}
	if !alone {
		return nil
	}
	return stmt
}

// onlyChecksStore reports whether stmt is "if err := store(); err != nil {…}" or the like, with nothing that a skipped store would miss.
func (c checker) onlyChecksStore(stmt *ast.IfStmt, store *access) bool {
	condition := ast.Unparen(stmt.Cond)
	if not, ok := condition.(*ast.UnaryExpr); ok {
		condition = ast.Unparen(not.X)
	}
	if init, ok := stmt.Init.(*ast.AssignStmt); ok {
		if init.Tok != token.DEFINE || len(init.Rhs) != 1 || init.Rhs[0] != store.node {
			return false
		}
	} else if tested, _ := c.NilTest(control.Condition{Expr: condition}); stmt.Init != nil || condition != store.node && tested != store.node {
		return false
	}
	branches := []ast.Stmt{stmt.Body, stmt.Else}
	// What happens when the store fails goes away with the store.
	if tested, isNil := c.NilTest(control.Condition{Expr: stmt.Cond, Holds: true}); tested != nil && c.Resolve(tested) == store.node {
		if branches = branches[:1]; !isNil {
			branches = []ast.Stmt{stmt.Else}
		}
	}
	return !slices.ContainsFunc(branches, func(branch ast.Stmt) bool {
		return branch != nil && (c.otherEffect(branch, store) != nil || index.Some(index.Own[ast.Stmt](branch), func(s ast.Stmt) bool {
			_, assigns := s.(*ast.AssignStmt)
			return assigns || c.Leaves([]ast.Stmt{s})
		}))
	})
}

// readBack returns a read that counts on the entry that the store at node has just made, or nil.
func (c checker) readBack(cache place, node ast.Node, depth int) ast.Node {
	fn := c.FuncOf(node)
	if fn == nil {
		return nil
	}
	_, later := splitAt(c.accessesOf(cache, reads, fn), node.End())
	for _, read := range later {
		if c.canFollow(node, read.node) {
			return read.node
		}
	}
	if fn.Decl == nil && c.HowRun(fn.Node.(*ast.FuncLit)) != control.InGoroutine {
		if read := c.readBack(cache, fn.Node, depth); read != nil {
			return read
		}
	}
	if depth == 0 {
		return nil
	}
	for _, call := range c.Callers(fn).Calls {
		outer := c.seenByCaller(cache, fn, call)
		if outer.root == nil || c.takesValue(call) {
			continue
		}
		if read := c.readBack(outer, call, depth-1); read != nil && !c.hasSucceeded(call, read) {
			return read
		}
	}
	return nil
}

// takesValue reports whether the caller uses a result of call other than its error, and so has no need to look in the cache.
func (c checker) takesValue(call *ast.CallExpr) bool {
	if l := c.lookupAt(call); l != nil {
		return len(l.results) > 0
	}
	_, discarded := c.Parent(call).(*ast.ExprStmt)
	return !discarded && slices.ContainsFunc(c.Results(call), func(t types.Type) bool { return !index.IsError(t) })
}

// hasSucceeded reports whether a read in call's own function is out of reach once call has failed.
func (c checker) hasSucceeded(call *ast.CallExpr, read ast.Node) bool {
	l := c.lookupAt(call)
	if l == nil || !index.Contains(l.fn.Node, read) {
		return false
	}
	ways := c.follow(l, failed)
	return !ways.partial && !slices.ContainsFunc(ways.reached, func(n ast.Node) bool { return index.Contains(n, read) })
}

// canFollow reports whether later can run after earlier, in the same pass of any loop.
func (c checker) canFollow(earlier, later ast.Node) bool {
	if later.Pos() < earlier.End() {
		return false
	}
	for parent, child := range c.Ancestors(earlier) {
		if index.Contains(parent, later) {
			test, isIf := parent.(*ast.IfStmt)
			_, isClause := child.(*ast.CaseClause)
			return !isClause && (!isIf || child != test.Body)
		}
		if list := index.Statements(parent); c.Leaves(list) {
			if _, returns := list[len(list)-1].(*ast.ReturnStmt); returns {
				return false
			}
		}
	}
	return false
}

// signals matches the methods by which one goroutine lets another go on.
var signals = regexp.MustCompile(`^(close|sync\.(WaitGroup|Cond)\..*|sync/atomic\..*(Store|Swap).*|golang\.org/x/sync/.*|k8s\.io/client-go/util/workqueue\..*)$`)

// otherEffect returns something under root, other than the store and a cache's own bookkeeping, that other code may wait for or see.
func (c checker) otherEffect(root ast.Node, store *access) ast.Node {
	locks, unlock := 0, ast.Node(nil)
	for n := range index.All[ast.Node](root) {
		switch n := n.(type) {
		case *ast.SendStmt:
			return n
		case *ast.AssignStmt:
			if !index.Contains(n, store.node) && c.changesState(n) {
				return n
			}
		case *ast.IncDecStmt:
			if n.Tok == token.DEC && c.LocalOf(n.X) == nil {
				return n
			}
		case *ast.CallExpr:
			switch {
			case n == store.node:
			case c.MethodCall(n, "Lock", "RLock") != nil:
				locks++
			case c.MethodCall(n, "Unlock", "RUnlock") != nil:
				unlock = n
			case c.callHasOtherEffect(n, store):
				return n
			}
		}
	}
	if locks == 0 && unlock != nil {
		return unlock
	}
	return nil
}

func (c checker) callHasOtherEffect(call *ast.CallExpr, store *access) bool {
	if c.CallTo(call, "delete") != nil {
		return c.placeOf(call.Args[0]) != store.cache
	}
	_, isStatement := c.Parent(call).(ast.Stmt)
	if signals.MatchString(c.CalleeName(call)) || isStatement && c.VarOf(call.Fun) != nil && len(c.Results(call)) == 0 {
		return true
	}
	callee := c.Called(call)
	return callee != nil && index.Memo(c.Index, "signals", callee, func() bool {
		return index.Some(index.All[ast.Node](callee.Body), func(n ast.Node) bool {
			inner, isCall := n.(*ast.CallExpr)
			_, sends := n.(*ast.SendStmt)
			return sends || isCall && signals.MatchString(c.CalleeName(inner))
		})
	})
}

// changesState reports whether an assignment sets something shared, other than by growing it or making room.
func (c checker) changesState(assign *ast.AssignStmt) bool {
	for i, target := range assign.Lhs {
		root := c.rootOf(target)
		if root == nil || c.LocalOf(target) != nil || index.IsLocal(root) && !index.IsParameter(root) {
			continue
		}
		value := ast.Unparen(assign.Rhs[min(i, len(assign.Rhs)-1)])
		_, isLiteral := value.(*ast.CompositeLit)
		_, isSlice := value.(*ast.SliceExpr)
		if assign.Tok != token.ADD_ASSIGN && !isLiteral && !isSlice && c.CallTo(value, "make", "append") == nil && !isTimeType(c.TypeOf(value)) {
			return true
		}
	}
	return false
}
