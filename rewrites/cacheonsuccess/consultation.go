package cacheonsuccess

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A consultation is a read from the cache that store fills.
type consultation struct {
	checker
	read, store *access
}

// before says what the read does to the lookup at target.
func (c consultation) before(target ast.Node) reader {
	found := noReader
	for _, stmt := range c.statementsBetween(c.read.node, target) {
		if slices.ContainsFunc(c.imposedBy(stmt, target), c.meansHit) {
			return noReader
		}
		for _, condition := range conditionsOf(stmt) {
			if condition.End() > target.Pos() || !c.isFromRead(condition) || !c.decides(stmt, target) {
				continue
			}
			if c.inspects(condition) {
				return tellsApart
			}
			found = replays
		}
	}
	if found == replays && c.getterInspects() {
		return tellsApart
	}
	return found
}

// imposedBy lists what must hold for control to get through stmt to target.
func (c checker) imposedBy(stmt ast.Stmt, target ast.Node) []control.Condition {
	switch stmt := stmt.(type) {
	case *ast.IfStmt:
		inElse := stmt.Else != nil && index.Contains(stmt.Else, target)
		follows := stmt.End() <= target.Pos() && index.Contains(c.Parent(stmt), target) && c.Leaves(stmt.Body.List)
		if inBody := index.Contains(stmt.Body, target); inBody || inElse || follows {
			return control.Condition{Expr: stmt.Cond, Holds: inBody}.Parts()
		}
	case *ast.CaseClause:
		if len(stmt.List) == 1 && index.Contains(stmt, target) {
			return control.Condition{Expr: stmt.List[0], Holds: true}.Parts()
		}
	}
	return nil
}

// statementsBetween lists the statements of last's function, at any depth, that end after first starts and start before last.
func (c checker) statementsBetween(first, last ast.Node) (found []ast.Stmt) {
	ast.Inspect(c.FuncOf(last).Body, func(n ast.Node) bool {
		if _, isLiteral := n.(*ast.FuncLit); n == nil || isLiteral || n.End() < first.Pos() || n.Pos() > last.Pos() {
			return false
		}
		if stmt, ok := n.(ast.Stmt); ok {
			found = append(found, stmt)
		}
		return true
	})
	return found
}

// getterInspects reports whether a wrapper of the read answers a cached failure with a miss.
func (c consultation) getterInspects() bool {
	if c.read.wrapper == nil {
		return false
	}
	inner := consultation{c.checker, c.read.inner, c.store}
	for stmt := range index.Own[ast.Stmt](c.read.wrapper.Body) {
		switch stmt := stmt.(type) {
		case *ast.IfStmt:
			if inner.isFromRead(stmt.Cond) && inner.inspects(stmt.Cond) && c.Leaves(stmt.Body.List) && !inner.returnsCachedError(stmt.Body) {
				return true
			}
		case *ast.ReturnStmt:
			if slices.ContainsFunc(stmt.Results, func(e ast.Expr) bool { return isComparison(e) && inner.isFromRead(e) && inner.inspects(e) }) {
				return true
			}
		}
	}
	return inner.getterInspects()
}

func isComparison(e ast.Expr) bool {
	_, ok := ast.Unparen(e).(*ast.BinaryExpr)
	return ok
}

func (c consultation) returnsCachedError(body *ast.BlockStmt) bool {
	ret, ok := body.List[len(body.List)-1].(*ast.ReturnStmt)
	return ok && slices.ContainsFunc(ret.Results, func(e ast.Expr) bool { return index.IsError(c.TypeOf(e)) && c.isFromRead(e) })
}

// decides reports whether a branching statement can both lead to target and skip it.
func (c consultation) decides(stmt ast.Stmt, target ast.Node) bool {
	if index.Contains(stmt, target) {
		return true
	}
	jumps := index.Some(index.Own[ast.Stmt](stmt), func(s ast.Stmt) bool { return c.Leaves([]ast.Stmt{s}) })
	if !jumps || c.Leaves([]ast.Stmt{stmt}) {
		return false
	}
	for parent := range c.Ancestors(stmt) {
		if index.Contains(parent, target) {
			break
		}
		if c.Leaves(index.Statements(parent)) {
			return false
		}
	}
	return true
}

// isFromRead reports whether e depends on what the read gave.
func (c consultation) isFromRead(e ast.Expr) bool {
	return slices.ContainsFunc(c.sources([]ast.Expr{e}), func(source ast.Expr) bool {
		if c.isFallible(source) && !c.isPureCall(source) {
			return ast.Unparen(source) == c.read.node
		}
		return index.Contains(source, c.read.node)
	})
}

// resultIndex returns which of the read's results e is, or -1.
func (c consultation) resultIndex(e ast.Expr) int {
	if ast.Unparen(e) == c.read.node {
		return 0
	}
	if v := c.LocalOf(e); v != nil {
		reaching, _ := c.Reaching(v, e)
		if i := slices.IndexFunc(reaching, func(a index.Assignment) bool { return a.Value == c.read.node }); i >= 0 {
			return reaching[i].Result
		}
	}
	return -1
}

// presence returns which of the read's results says whether there was an entry, or -1.
func (c consultation) presence() int {
	call, ok := c.read.node.(*ast.CallExpr)
	if !ok {
		return 1
	}
	results := c.Results(call)
	var flags []int
	for i, t := range results {
		if isBool(t) {
			flags = append(flags, i)
		}
	}
	if len(flags) == 0 {
		return slices.IndexFunc(results, index.IsError)
	}
	// Of two flags, the one that is used first tells whether the other means anything.
	firstUse := func(i int) token.Pos {
		if v := c.LocalOf(c.AssignedTo(call, i)); v != nil && len(c.Uses(v)) > 0 {
			return c.Uses(v)[0].Pos()
		}
		return c.FuncOf(call).Body.End()
	}
	if len(results) == 1 && slices.ContainsFunc(c.store.values, func(e ast.Expr) bool { return isBool(c.TypeOf(e)) }) && c.read.wrapper != nil {
		return -1
	}
	return slices.MinFunc(flags, func(a, b int) int { return int(firstUse(a) - firstUse(b)) })
}

func isBool(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsBoolean != 0
}

// meansHit reports whether a condition says that the read found an entry.
func (c consultation) meansHit(condition control.Condition) bool {
	if x, isNil := c.NilTest(condition); x != nil {
		if index.IsError(c.TypeOf(x)) {
			return isNil && c.presence() >= 0 && c.resultIndex(x) == c.presence()
		}
		return !isNil && c.resultIndex(x) == 0
	}
	return condition.Holds && c.presence() >= 0 && c.resultIndex(condition.Expr) == c.presence()
}

// inspects reports whether a condition can come out differently for a cached failure than for a success.
func (c consultation) inspects(e ast.Expr) bool {
	if i := c.resultIndex(e); i >= 0 {
		return i != c.presence()
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		return c.inspects(e.X)
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			return c.inspects(e.X) || c.inspects(e.Y)
		}
		return c.comparesContent(e.X, e.Y) || c.comparesContent(e.Y, e.X)
	case *ast.Ident:
		value, _ := c.initialiser(e)
		return value != nil && c.inspects(value)
	case *ast.SelectorExpr:
		return c.isFromRead(e)
	case *ast.TypeAssertExpr:
		return c.isFromRead(e) && !c.acceptsFailure(e)
	case *ast.CallExpr:
		return c.isFromRead(e) && c.callInspects(e)
	}
	return false
}

// comparesContent reports whether x is part of the entry and y is a value that a failure may have.
func (c consultation) comparesContent(x, y ast.Expr) bool {
	if !c.isFromRead(x) || isTimeType(c.TypeOf(x)) || !c.isConstant(y) {
		return false
	}
	switch i := c.resultIndex(x); {
	case i >= 0 && i == c.presence():
		return false
	case i == 0 && c.IsNil(y):
		return !c.isBoxed()
	}
	return true
}

// isBoxed reports whether a failure is kept inside an entry, which is not nil.
func (c consultation) isBoxed() bool {
	if call, ok := c.read.node.(*ast.CallExpr); ok && c.read.wrapper == nil && c.read.certain {
		if named := index.Named(c.Results(call)[0]); named != nil && inAny(named.Obj().Pkg(), cacheLibraries) {
			return true
		}
	}
	store := c.store
	if c.read.wrapper == nil {
		store = store.innermost()
	}
	return slices.ContainsFunc(store.values, func(value ast.Expr) bool {
		value = c.Resolve(value)
		_, isLiteral := value.(*ast.CompositeLit)
		return isLiteral || index.Unaddress(value) != value
	})
}

// acceptsFailure reports whether a type assertion or switch has a case for the type in which a failure is kept.
func (c consultation) acceptsFailure(assertion *ast.TypeAssertExpr) bool {
	cases := []ast.Expr{assertion.Type}
	if assertion.Type == nil {
		cases = nil
		for _, clause := range index.Enclosing[*ast.TypeSwitchStmt](c.Index, assertion).Body.List {
			cases = append(cases, clause.(*ast.CaseClause).List...)
		}
	}
	return slices.ContainsFunc(slices.Concat(c.store.values, c.store.innermost().values), func(value ast.Expr) bool {
		return slices.ContainsFunc(cases, func(t ast.Expr) bool { return types.Identical(c.TypeOf(t), types.Default(c.TypeOf(value))) })
	})
}

// callInspects reports whether a call on an entry looks at more than its age.
func (c consultation) callInspects(call *ast.CallExpr) bool {
	if slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return index.IsError(c.TypeOf(arg)) }) {
		return true
	}
	callee := c.Called(call)
	return callee != nil && index.Some(index.All[*ast.SelectorExpr](callee.Body), func(selector *ast.SelectorExpr) bool {
		field := c.VarOf(selector)
		if field == nil || !field.IsField() {
			return false
		}
		comparison, compared := c.Parent(selector).(*ast.BinaryExpr)
		return index.IsError(field.Type()) || isBool(field.Type()) || compared && c.IsNil(comparison.Y)
	})
}
