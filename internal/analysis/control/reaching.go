package control

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// Reaching returns, in source order, the assignments to a local that may have given its value at a node,
// and whether the value may still be the one that it had on entry. A node's own assignment comes after it.
// An address that is taken, and an assignment in another function literal, reach all that can follow them.
// A return statement assigns the named results, which a deferred literal can see.
func (a *Analysis) Reaching(v *types.Var, at ast.Node) (reaching []index.Assignment, fromEntry bool) {
	reaching, fromEntry = a.assignmentsReaching(v, at)
	if returns := a.returnsReaching(v, at); len(returns) > 0 {
		reaching = slices.Concat(reaching, returns)
		slices.SortStableFunc(reaching, func(x, y index.Assignment) int {
			return cmp.Compare(x.Node.Pos(), y.Node.Pos())
		})
	}
	return reaching, fromEntry
}

// returnsReaching lists the return statements that may give the named result v its value in a literal.
func (a *Analysis) returnsReaching(v *types.Var, at ast.Node) (returns []index.Assignment) {
	owner := a.Owner(v)
	if v.Kind() != types.ResultVar || owner == nil {
		return nil
	}
	// An assignment in the literal itself replaces what was returned.
	outlives := false
	for n := at; a.FuncOf(n) != owner; n = a.FuncOf(n).Node {
		fn := a.FuncOf(n)
		if fn == nil || fn.Decl != nil || !a.walkBackTo(v, n, map[ast.Node]bool{}) {
			return nil
		}
		outlives = outlives || a.HowRun(fn.Node.(*ast.FuncLit)) != AtOnce
	}
	i := owner.ResultIndex(v)
	for stmt := range index.OwnIn[*ast.ReturnStmt](owner) {
		if !outlives || len(stmt.Results) == 0 {
			continue
		}
		each := index.Assignment{Node: stmt, Value: a.ReturnedAt(owner, stmt, i)}
		if len(stmt.Results) == 1 {
			each.Result = i
		}
		if _, made := a.vertexIn(owner, at); a.LocalOf(each.Value) != v && a.CanFollow(made, stmt) {
			returns = append(returns, each)
		}
	}
	return returns
}

func (a *Analysis) assignmentsReaching(v *types.Var, at ast.Node) (reaching []index.Assignment, fromEntry bool) {
	all, owner := a.Assignments(v), a.Owner(v)
	if owner == nil || len(all) == 0 {
		return all, true
	}
	// Most locals are assigned once, and need no search.
	if len(all) == 1 && declaresFor(all[0].Node, v, at) {
		return all, false
	}
	if only := all[0]; len(all) == 1 && a.FuncOf(only.Node) == owner && !index.Contains(only.Node, at) {
		if use, _ := a.vertexIn(owner, at); a.defines(only).dominates(use) {
			return all, false
		}
	}
	type question struct {
		v  *types.Var
		at ast.Node
	}
	type answer struct {
		reaching  []index.Assignment
		fromEntry bool
	}
	got := index.Memo(a.Index, "reaching", question{v, at}, func() (got answer) {
		found := map[ast.Node]bool{}
		got.fromEntry = a.searchBack(v, at, found)
		for _, each := range all {
			weak := a.defines(each) == nil ||
				a.FuncOf(each.Node) != owner && !index.Contains(a.FuncOf(each.Node).Node, at)
			if found[each.Node] || weak && a.mayPrecede(each.Node, at) {
				got.reaching = append(got.reaching, each)
			}
		}
		return got
	})
	return slices.Clone(got.reaching), got.fromEntry
}

// declaresFor reports whether an assignment declares v for the code at a node. It has then run on every
// way there, as no goto may jump over it.
func declaresFor(assignment ast.Node, v *types.Var, at ast.Node) bool {
	if !index.DeclaredIn(v, assignment) {
		return false
	}
	if loop, ok := assignment.(*ast.RangeStmt); ok {
		return at != loop.Body && index.Contains(loop.Body, at)
	}
	return index.InScope(v, at) && assignment.End() <= at.Pos()
}

// defines returns the vertex in which an assignment surely replaces the value, or nil for an address.
func (a *Analysis) defines(each index.Assignment) *vertex {
	if each.TakesAddress() {
		return nil
	}
	if loop, ok := each.Node.(*ast.RangeStmt); ok {
		return a.graphOf(a.FuncOf(loop)).passes[loop]
	}
	return a.vertexOf(each.Node)
}

// mayPrecede is CanFollow, but knows that deferred code comes after the rest of its function.
func (a *Analysis) mayPrecede(first, then ast.Node) bool {
	if literal := a.FuncOf(first); literal.Decl == nil && a.HowRun(literal.Node.(*ast.FuncLit)) == Deferred &&
		a.FuncOf(then) == a.FuncOf(literal.Node) {
		return false
	}
	return a.CanFollow(first, then)
}

// searchBack marks the assignments of v that a path leads from to at, in at's function and those around it.
func (a *Analysis) searchBack(v *types.Var, at ast.Node, found map[ast.Node]bool) (fromEntry bool) {
	fn := a.FuncOf(at)
	if fn == nil {
		return true
	}
	entered := a.walkBackTo(v, at, found)
	if !entered || fn == a.Owner(v) || fn.Decl != nil {
		return entered
	}
	// A literal that does not run on the spot sees later assignments too, and its own from an earlier run.
	if a.HowRun(fn.Node.(*ast.FuncLit)) != AtOnce || a.Repeats(fn.Node) {
		for _, each := range a.Assignments(v) {
			found[each.Node] = found[each.Node] || a.seesLater(v, fn, each.Node)
		}
	}
	return a.searchBack(v, fn.Node, found)
}

// walkBackTo is searchBack within one function.
func (a *Analysis) walkBackTo(v *types.Var, at ast.Node, found map[ast.Node]bool) (entered bool) {
	return WalkBack(a, at, struct{}{}, func(none struct{}, m Move) (struct{}, bool) {
		assigns := a.IsAssigned(m.Assigner(), v)
		found[m.Assigner()] = found[m.Assigner()] || assigns
		return none, !assigns
	})
}

// seesLater reports whether a literal that captures v may run after an assignment that follows its making.
func (a *Analysis) seesLater(v *types.Var, literal *index.Func, assignment ast.Node) bool {
	if index.Contains(literal.Node, assignment) {
		mode := a.HowRun(literal.Node.(*ast.FuncLit))
		return mode == AsValue || a.Repeats(literal.Node)
	}
	// A declaration that runs again makes another variable, which the literal has not captured.
	declaration := a.Declaration(v)
	if declaration != nil && !index.IsParameter(v) && index.Contains(assignment, declaration) {
		_, ranges := assignment.(*ast.RangeStmt)
		return ranges && !a.FileOf(assignment).GoAtLeast("go1.22") || index.Contains(assignment, literal.Node)
	}
	return a.CanFollow(literal.Node, assignment) || index.Contains(assignment, literal.Node)
}

// ValueAt returns the one expression that has surely given the local e its value where e stands, or else e.
// Unlike Resolve, it knows that a variable may still be zero, and looks past earlier assignments.
func (a *Analysis) ValueAt(e ast.Expr) ast.Expr {
	var seen []ast.Expr
	for e = ast.Unparen(e); a.LocalOf(e) != nil && !slices.Contains(seen, e); {
		reaching, fromEntry := a.Reaching(a.LocalOf(e), e)
		if fromEntry || len(reaching) != 1 || reaching[0].Value == nil || reaching[0].Result != 0 {
			break
		}
		seen, e = append(seen, e), ast.Unparen(reaching[0].Value)
	}
	return e
}
