package caches

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A HitTest is a read from a cache whose hit can skip some later code of its function.
type HitTest struct {
	Read   *Access
	Target ast.Node
	// Hits are the ways round the target, each with its conditions.
	Hits [][]control.Condition
}

// Consults returns the hit test that a read is for a target, or nil if no hit skips that.
func (a *Analysis) Consults(read *Access, target ast.Node) *HitTest {
	from := a.Outermost(a.FuncOf(target), read.Node)
	if from == nil || index.Contains(target, from) {
		return nil
	}
	if slices.ContainsFunc(a.GuardsSince(from, target), func(c control.Condition) bool { return a.meansHit(read, c) }) {
		return nil
	}
	hits := slices.DeleteFunc(a.Bypasses(from, target), func(conditions []control.Condition) bool {
		return !slices.ContainsFunc(conditions, func(c control.Condition) bool { return a.TestsRead(read, c) })
	})
	if len(hits) == 0 {
		return nil
	}
	return &HitTest{read, target, hits}
}

// HitTestsIn lists the hit tests of a cache in target's own function.
func (a *Analysis) HitTestsIn(cache index.Path, target ast.Node) (found []*HitTest) {
	// Only the nearest reads are looked at, so that a function with many lookups costs no more than their number.
	const maxReads = 4
	fn := a.FuncOf(target)
	if fn == nil {
		return nil
	}
	reads := a.AccessesOf(cache, library.CacheRead, fn)
	earlier, _ := slices.BinarySearchFunc(reads, target, func(c *Access, n ast.Node) int {
		return int(c.Node.Pos() - n.Pos())
	})
	for _, read := range reads[max(0, earlier-maxReads):earlier] {
		if c := a.Consults(read, target); c != nil {
			found = append(found, c)
		}
	}
	return found
}

// HitTestsOf lists the nearest hitTests on the ways to target, in its function or up to two callers above.
func (a *Analysis) HitTestsOf(cache index.Path, target ast.Node) []*HitTest {
	const maxCallers = 2
	return a.hitTestsOf(cache, target, maxCallers)
}

func (a *Analysis) hitTestsOf(cache index.Path, target ast.Node, depth int) []*HitTest {
	fn := a.FuncOf(target)
	if fn == nil || cache.Root == nil {
		return nil
	}
	found := a.HitTestsIn(cache, target)
	if len(found) == 0 && fn.Decl == nil {
		found = a.hitTestsOf(cache, fn.Node, depth)
	}
	if len(found) == 0 && depth > 0 {
		for _, call := range a.Callers(fn).Calls {
			found = append(found, a.hitTestsOf(a.CacheForCaller(cache, fn, call), call, depth-1)...)
		}
	}
	return found
}

// TestsRead reports whether a condition depends on what a read gave.
func (a *Analysis) TestsRead(read *Access, c control.Condition) bool {
	return a.IsFromRead(read, c.Expr) || c.Tag != nil && a.IsFromRead(read, c.Tag)
}

// IsFromRead reports whether e is computed from what a read gave.
func (a *Analysis) IsFromRead(read *Access, e ast.Expr) bool {
	return slices.ContainsFunc(a.SourcesOf(e), func(source ast.Expr) bool {
		return ast.Unparen(source) == read.Node || !a.IsLookup(source) && index.Contains(source, read.Node)
	})
}

// resultIndex returns which of the read's results e is, or -1.
func (a *Analysis) resultIndex(read *Access, e ast.Expr) int {
	if ast.Unparen(e) == read.Node {
		return 0
	}
	if id, ok := ast.Unparen(e).(*ast.Ident); ok {
		for _, each := range a.definitionsOf(id) {
			if each.Value == read.Node {
				return each.Result
			}
		}
	}
	return -1
}

// presence returns which of the read's results says whether there was an entry, or -1.
func (a *Analysis) presence(read *Access) int {
	call, ok := read.Node.(*ast.CallExpr)
	if !ok {
		return 1
	}
	results := a.Results(call)
	first := slices.IndexFunc(results, index.IsBool)
	switch {
	case first < 0:
		return slices.IndexFunc(results, index.IsError)
	case len(results) == 1 && read.Wrapper != nil:
		if a.givesEntry(read) {
			return -1
		}
		return 0
	}
	// Of two flags, the one that is tested first tells whether the other means anything.
	firstUse := func(i int) ast.Node {
		if v := a.LocalOf(a.AssignedTo(call, i)); v != nil && len(a.Uses(v)) > 0 {
			return a.Uses(v)[0]
		}
		return nil
	}
	for i := first + 1; i < len(results); i++ {
		if index.IsBool(results[i]) && firstUse(i) != nil &&
			(firstUse(first) == nil || a.Dominates(firstUse(i), firstUse(first))) {
			first = i
		}
	}
	return first
}

// givesEntry reports whether a getter returns a stored flag itself, and not whether there is one.
func (a *Analysis) givesEntry(read *Access) bool {
	return index.Some(index.OwnIn[*ast.ReturnStmt](read.Wrapper), func(stmt *ast.ReturnStmt) bool {
		return len(stmt.Results) == 1 && a.inspects(read.Inner, nil, stmt.Results[0])
	})
}

// meansHit reports whether a condition says that the read found an entry.
func (a *Analysis) meansHit(read *Access, c control.Condition) bool {
	return a.Holds(c, a.Missing(read)) == index.No
}

// Missing returns the scenario in which a read has found no entry.
func (a *Analysis) Missing(read *Access) control.Scenario {
	presence := a.presence(read)
	return control.Scenario{Decide: func(e ast.Expr, _ control.Scenario) index.Truth {
		switch i, isError := a.resultIndex(read, e), index.IsError(a.TypeOf(e)); {
		case i >= 0 && i == presence:
			return index.TruthOf(isError)
		case i == 0 && !isError:
			return index.No
		}
		return index.Unknown
	}}
}

// TellsApart reports whether a hit test can go another way for the failure that a store keeps than for a success.
func (a *Analysis) TellsApart(c *HitTest, store *Access) bool {
	return slices.ContainsFunc(slices.Concat(c.Hits...), func(test control.Condition) bool {
		if test.Tag != nil {
			return a.comparesContent(c.Read, store, test.Tag, test.Expr)
		}
		return a.IsFromRead(c.Read, test.Expr) && a.inspects(c.Read, store, test.Expr)
	}) || a.getterInspects(c.Read, store)
}

// getterInspects reports whether a wrapper of the read answers a cached failure with a miss.
func (a *Analysis) getterInspects(read, store *Access) bool {
	if read.Wrapper == nil {
		return false
	}
	inspects := func(e ast.Expr) bool { return a.IsFromRead(read.Inner, e) && a.inspects(read.Inner, store, e) }
	isCachedError := func(e ast.Expr) bool { return index.IsError(a.TypeOf(e)) && a.IsFromRead(read.Inner, e) }
	return index.Some(index.OwnIn[*ast.ReturnStmt](read.Wrapper), func(stmt *ast.ReturnStmt) bool {
		for _, result := range stmt.Results {
			if _, compares := ast.Unparen(result).(*ast.BinaryExpr); compares && inspects(result) {
				return true
			}
		}
		test := index.Enclosing[*ast.IfStmt](a.Index, stmt)
		return test != nil && inspects(test.Cond) && !slices.ContainsFunc(stmt.Results, isCachedError)
	}) || a.getterInspects(read.Inner, store)
}

// inspects reports whether a test looks at more of an entry than that it is there, and its age. store may be nil.
func (a *Analysis) inspects(read, store *Access, test ast.Expr) bool {
	if i := a.resultIndex(read, test); i >= 0 {
		return i != a.presence(read)
	}
	switch e := ast.Unparen(test).(type) {
	case *ast.UnaryExpr:
		return a.inspects(read, store, e.X)
	case *ast.BinaryExpr:
		if index.IsBool(a.TypeOf(e.X)) {
			return a.inspects(read, store, e.X) || a.inspects(read, store, e.Y)
		}
		return a.comparesContent(read, store, e.X, e.Y) || a.comparesContent(read, store, e.Y, e.X) ||
			a.choosesAge(read, store, e)
	case *ast.Ident:
		definition, ok := a.Definition(a.LocalOf(e))
		return ok && index.DeclaredIn(a.LocalOf(e), definition.Node) && a.inspects(read, store, definition.Value)
	case *ast.SelectorExpr:
		return a.IsFromRead(read, e)
	case *ast.TypeAssertExpr:
		return a.IsFromRead(read, e) && !a.acceptsFailure(e, store)
	case *ast.CallExpr:
		return a.IsFromRead(read, e) && (a.callInspects(e) || a.choosesAge(read, store, e))
	}
	return false
}

// choosesAge reports whether the age limit in a test depends on what the entry holds.
func (a *Analysis) choosesAge(read, store *Access, test ast.Expr) bool {
	return index.Some(index.All[ast.Expr](test), func(limit ast.Expr) bool {
		if !index.IsNamed(a.TypeOf(limit), "time.Duration") {
			return false
		}
		if call, ok := limit.(*ast.CallExpr); ok {
			return a.IsFromRead(read, call) && a.callInspects(call)
		}
		return a.LocalOf(limit) != nil &&
			slices.ContainsFunc(a.Assignments(a.LocalOf(limit)), func(each index.Assignment) bool {
				return slices.ContainsFunc(a.Guards(each.Node), func(c control.Condition) bool {
					x, _ := a.NilTest(c)
					return x != nil && a.comparesContent(read, store, x, nil)
				})
			})
	})
}

// comparesContent reports whether x is part of the entry, and y a value that a failure may have. A nil y stands for nil.
func (a *Analysis) comparesContent(read, store *Access, x, y ast.Expr) bool {
	if !a.IsFromRead(read, x) || library.IsTime(a.TypeOf(x)) || y != nil && !a.IsConstantEntry(y) {
		return false
	}
	switch i := a.resultIndex(read, x); {
	case i >= 0 && i == a.presence(read):
		return false
	case i == 0 && (y == nil || a.IsNil(y)):
		return !a.isBoxed(read, store)
	}
	return true
}

// isBoxed reports whether a failure is kept inside an entry, which is not nil.
func (a *Analysis) isBoxed(read, store *Access) bool {
	if call, ok := read.Node.(*ast.CallExpr); ok && read.Wrapper == nil && read.Certain {
		if item := index.Named(a.Results(call)[0]); item != nil && library.IsCacheLibrary(item.Obj().Pkg()) {
			return true
		}
	}
	if store == nil {
		return true
	}
	if read.Wrapper == nil {
		store = store.Innermost()
	}
	return slices.ContainsFunc(store.Values, func(value ast.Expr) bool {
		value = a.Resolve(value)
		_, isLiteral := value.(*ast.CompositeLit)
		return isLiteral || index.Unaddress(value) != value
	})
}

// acceptsFailure reports whether a type assertion or switch has a case for the type in which a failure is kept.
func (a *Analysis) acceptsFailure(assertion *ast.TypeAssertExpr, store *Access) bool {
	cases := []ast.Expr{assertion.Type}
	if assertion.Type == nil {
		cases = nil
		for _, clause := range index.Enclosing[*ast.TypeSwitchStmt](a.Index, assertion).Body.List {
			cases = append(cases, clause.(*ast.CaseClause).List...)
		}
	}
	return store != nil &&
		slices.ContainsFunc(slices.Concat(store.Values, store.Innermost().Values), func(value ast.Expr) bool {
			return slices.ContainsFunc(cases, func(t ast.Expr) bool {
				return types.Identical(a.TypeOf(t), types.Default(a.TypeOf(value)))
			})
		})
}

// callInspects reports whether a call on an entry looks at more than its age.
func (a *Analysis) callInspects(call *ast.CallExpr) bool {
	if slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return index.IsError(a.TypeOf(arg)) }) {
		return true
	}
	callee := a.Called(call)
	return callee != nil && index.Some(index.AllIn[*ast.SelectorExpr](callee), func(selector *ast.SelectorExpr) bool {
		field := a.VarOf(selector)
		comparison, compared := a.Parent(selector).(*ast.BinaryExpr)
		return field != nil && field.IsField() &&
			(index.IsError(field.Type()) || index.IsBool(field.Type()) || compared && a.IsNil(comparison.Y))
	})
}

// AgeLimits lists, sorted, the times and durations by which a hit test and its getters take an entry for expired.
func (a *Analysis) AgeLimits(c *HitTest) (limits []string) {
	var tests []ast.Expr
	for _, condition := range slices.Concat(c.Hits...) {
		if a.TestsRead(c.Read, condition) {
			tests = append(tests, condition.Expr)
		}
	}
	for read := c.Read; read.Wrapper != nil; read = read.Inner {
		tests = append(tests, control.TestsIn(read.Wrapper.Body)...)
		for stmt := range index.OwnIn[*ast.ReturnStmt](read.Wrapper) {
			tests = append(tests, slices.DeleteFunc(slices.Clone(stmt.Results), func(e ast.Expr) bool {
				return !index.IsBool(a.TypeOf(e))
			})...)
		}
	}
	for _, test := range slices.DeleteFunc(a.SourcesOf(tests...), a.IsLookup) {
		for e := range index.All[ast.Expr](test) {
			call, _ := e.(*ast.CallExpr)
			switch v := a.VarOf(e); {
			case call != nil && call != c.Read.Node && a.Called(call) != nil && index.IsBool(a.TypeOf(call)):
				limits = append(limits, a.LookupName(call))
			case !library.IsTime(a.TypeOf(e)):
			case a.Constant(e) != nil:
				limits = append(limits, a.Constant(e).ExactString())
			case v != nil && !index.IsLocal(v):
				limits = append(limits, v.Name())
			}
		}
	}
	slices.Sort(limits)
	return slices.Compact(limits)
}
