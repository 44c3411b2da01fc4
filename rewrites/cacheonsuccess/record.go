package cacheonsuccess

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// recordObstacle says what else would be lost with an entry that is more than a saved lookup, or returns "".
func (c checker) recordObstacle(r replay) string {
	const advice = "keep the entry, and repeat the lookup while its part is missing"
	ways := r.arrivals[0].routes
	for _, literal := range c.entryLiterals(r) {
		if state := c.stateOf(literal, r); state != nil {
			return fmt.Sprintf("the entry has state of its own (%s), which skipping the store would lose; %s", c.Where(state), advice)
		}
		if ways.reports {
			continue
		}
		if part := c.otherPart(literal, r); part != nil {
			return fmt.Sprintf("the function carries on with the rest of the entry (%s), which skipping the store would lose; %s", c.Text(part), advice)
		}
	}
	if !ways.reports {
		if walk := c.walkOver(r.store.innermost()); walk != nil {
			return fmt.Sprintf("the function carries on, and the loop at %s would then miss this key; %s", c.Where(walk), advice)
		}
	}
	return ""
}

// entryLiterals lists the struct literals that the store keeps, other than those of the lookup's own result type.
func (c checker) entryLiterals(r replay) (found []*ast.CompositeLit) {
	for _, source := range c.sources(r.store.values) {
		literal, ok := index.Unaddress(source).(*ast.CompositeLit)
		if !ok {
			continue
		}
		named := index.Named(c.TypeOf(literal))
		isResult := named != nil && slices.ContainsFunc(r.lookup.results, func(e ast.Expr) bool { return index.Named(c.TypeOf(e)) == named })
		if _, isStruct := c.TypeOf(literal).Underlying().(*types.Struct); isStruct && !isResult {
			found = append(found, literal)
		}
	}
	return found
}

// stateOf returns a place where a field that the lookup does not fill is changed once the entry is stored, or nil.
func (c checker) stateOf(literal *ast.CompositeLit, r replay) ast.Node {
	for field := range c.TypeOf(literal).Underlying().(*types.Struct).Fields() {
		field = field.Origin()
		if c.Declaration(field) == nil || isTimeType(field.Type()) || c.holdsOutcome(field, r) {
			continue
		}
		for _, use := range c.Uses(field) {
			building := literal.Pos() < use.Pos() && use.Pos() < r.store.node.End()
			if !building && c.changesField(use) {
				return use
			}
		}
	}
	return nil
}

// holdsOutcome reports whether the lookup's function gives field something made of the lookup's outcome.
func (c checker) holdsOutcome(field *types.Var, r replay) bool {
	return slices.ContainsFunc(c.Assignments(field), func(a index.Assignment) bool {
		return a.Value != nil && index.Contains(r.lookup.fn.Node, a.Node) && c.isOutcome(a.Value, r)
	})
}

// isOutcome reports whether e is made of the lookup's outcome at the store, after a failure or a success.
func (c checker) isOutcome(e ast.Expr, r replay) bool {
	return len(r.arrivals[0].routes.carrying(r.store.node, e)) > 0 || len(c.follow(r.lookup, succeeded).carrying(r.store.node, e)) > 0
}

// changesField reports whether a use of a field writes it, writes an element of it, or synchronises on it.
func (c checker) changesField(use *ast.Ident) bool {
	target := c.Whole(use)
	switch parent := c.Parent(target).(type) {
	case *ast.SendStmt:
		return parent.Chan == target
	case *ast.IndexExpr:
		if parent.X == target {
			target = parent
		}
	case *ast.SelectorExpr:
		return inAny(packageOfType(c.TypeOf(target)), []string{"sync"})
	}
	switch stmt := c.Parent(target).(type) {
	case *ast.AssignStmt:
		return slices.Contains(stmt.Lhs, target)
	case *ast.IncDecStmt:
		return true
	}
	return false
}

func packageOfType(t types.Type) *types.Package {
	if named := index.Named(t); named != nil {
		return named.Obj().Pkg()
	}
	return nil
}

// otherPart returns an element of the entry that is neither the outcome, the key nor a constant, or nil.
func (c checker) otherPart(literal *ast.CompositeLit, r replay) ast.Expr {
	for _, part := range literal.Elts {
		if pair, keyed := part.(*ast.KeyValueExpr); keyed {
			part = pair.Value
		}
		if !c.isConstant(part) && !c.isKeyOf(r.store, part) && !c.isOutcome(part, r) {
			return part
		}
	}
	return nil
}

// isKeyOf reports whether store files its entry under e.
func (c checker) isKeyOf(store *access, e ast.Expr) bool {
	if element, ok := store.node.(*ast.IndexExpr); ok {
		return c.Same(element.Index, e)
	}
	return slices.ContainsFunc(store.node.(*ast.CallExpr).Args, func(arg ast.Expr) bool { return c.Same(arg, e) })
}

// walkOver returns a loop over the map or sync.Map that store fills, other than one that evicts, or nil.
func (c checker) walkOver(store *access) ast.Node {
	var cache ast.Expr
	if element, ok := store.node.(*ast.IndexExpr); ok {
		cache = element.X
	} else {
		cache = c.Receiver(store.node.(*ast.CallExpr))
	}
	if cache == nil || c.VarOf(cache) == nil {
		return nil
	}
	for _, use := range c.Uses(c.VarOf(cache)) {
		whole := c.Whole(use)
		var walk ast.Node
		if loop, ok := c.Parent(whole).(*ast.RangeStmt); ok && loop.X == whole {
			walk = loop
		} else if call := c.MethodAt(whole, "Range"); call != nil {
			walk = call
		}
		if walk != nil && !c.evictsIn(c.FuncOf(walk), c.placeOf(whole)) {
			return walk
		}
	}
	return nil
}

func (c checker) evictsIn(fn *index.Func, cache place) bool {
	return fn != nil && len(c.accessesOf(cache, evicts, fn)) > 0
}
