package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// An Assignment gives a variable or field a value.
type Assignment struct {
	// Node is the statement, value spec or composite-literal element.
	Node ast.Node
	// Value is nil where no expression gives the value: x++, a range clause,
	// &x, or a declaration with none.
	Value ast.Expr
	// Result is which of Value's results is assigned.
	Result int
}

// Assignments lists, in source order, where v is declared or may be given a
// value. A parameter's own declaration is not among them.
func (g *Graph) Assignments(v *types.Var) []Assignment {
	return Memo(g, "assignments", v, func() (found []Assignment) {
		references := g.Uses(v)
		if id := g.Declaration(v); id != nil {
			references = slices.Concat([]*ast.Ident{id}, references)
		}
		for _, id := range references {
			if assignment, ok := g.AssignmentAt(id); ok {
				found = append(found, assignment)
			}
		}
		return found
	})
}

// AssignmentAt returns the assignment whose target id is, if there is one.
func (g *Graph) AssignmentAt(id *ast.Ident) (Assignment, bool) {
	target := g.Whole(id)
	pick := func(node ast.Node, i, targets int, values []ast.Expr) Assignment {
		switch len(values) {
		case 0:
			return Assignment{Node: node}
		case targets:
			return Assignment{Node: node, Value: values[i]}
		}
		return Assignment{Node: node, Value: values[0], Result: i}
	}
	switch parent := g.Parent(target).(type) {
	case *ast.AssignStmt:
		switch i := slices.Index(parent.Lhs, target); {
		case i >= 0 && (parent.Tok == token.ASSIGN || parent.Tok == token.DEFINE):
			return pick(parent, i, len(parent.Lhs), parent.Rhs), true
		case i >= 0:
			return Assignment{Node: parent}, true
		}
	case *ast.ValueSpec:
		if i := slices.Index(parent.Names, id); i >= 0 {
			return pick(parent, i, len(parent.Names), parent.Values), true
		}
	case *ast.KeyValueExpr:
		v := g.VarOf(id)
		return Assignment{Node: parent, Value: parent.Value}, parent.Key == id && v != nil && v.IsField()
	case *ast.RangeStmt:
		return Assignment{Node: parent}, parent.X != target
	case *ast.IncDecStmt:
		return Assignment{Node: parent}, true
	case *ast.UnaryExpr:
		return Assignment{Node: parent}, parent.Op == token.AND
	}
	return Assignment{}, false
}

// Whole returns the expression that id names: x.id for a selected name, with any parentheses.
func (g *Graph) Whole(id *ast.Ident) ast.Expr {
	var e ast.Expr = id
	if selector, ok := g.Parent(id).(*ast.SelectorExpr); ok && selector.Sel == id {
		e = selector
	}
	for {
		paren, ok := g.Parent(e).(*ast.ParenExpr)
		if !ok {
			return e
		}
		e = paren
	}
}

// AssignedTo returns what receives the given result of e in an assignment or declaration, or nil.
func (g *Graph) AssignedTo(e ast.Expr, result int) ast.Expr {
	var targets, values []ast.Expr
	switch parent := g.Parent(e).(type) {
	case *ast.AssignStmt:
		targets, values = parent.Lhs, parent.Rhs
	case *ast.ValueSpec:
		values = parent.Values
		for _, name := range parent.Names {
			targets = append(targets, name)
		}
	}
	if i := slices.Index(values, e); i >= 0 && i+result < len(targets) {
		return targets[i+result]
	}
	return nil
}

// IsParameter reports whether v is a parameter or receiver.
func IsParameter(v *types.Var) bool { return v.Kind() == types.ParamVar || v.Kind() == types.RecvVar }

// Definition returns the only assignment that a local ever gets, if it has just one.
// A declaration with no value does not count.
func (g *Graph) Definition(v *types.Var) (Assignment, bool) {
	if v == nil || !IsLocal(v) || IsParameter(v) {
		return Assignment{}, false
	}
	assignments := g.Assignments(v)
	if len(assignments) == 2 && assignments[0].Value == nil {
		if _, declares := assignments[0].Node.(*ast.ValueSpec); declares {
			assignments = assignments[1:]
		}
	}
	if len(assignments) != 1 || assignments[0].Value == nil {
		return Assignment{}, false
	}
	return assignments[0], true
}

// Resolve follows locals that are assigned once to the expression that gave
// their value. That may be a call, of which the local is the first result.
func (g *Graph) Resolve(e ast.Expr) ast.Expr {
	const maxHops = 16 // x = y and y = x would otherwise go round for ever
	for range maxHops {
		definition, ok := g.Definition(g.LocalOf(e))
		if !ok || definition.Result != 0 {
			break
		}
		e = definition.Value
	}
	return ast.Unparen(e)
}

// Reaching returns the assignments to a local that may have given its value at
// a node, and whether the value may still be the one that it had on entry.
func (g *Graph) Reaching(v *types.Var, at ast.Node) (reaching []Assignment, fromEntry bool) {
	fromEntry = true
	// A later assignment matters if the code at the node can run after it.
	var repeats ast.Node
	for parent := range g.Ancestors(at) {
		if DeclaredIn(v, parent) {
			break
		}
		switch parent := parent.(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			repeats = parent
		case *ast.FuncLit:
			if g.HowRun(parent) != AtOnce {
				repeats = g.FileOf(at).Syntax
			}
		}
	}
	for _, a := range slices.Backward(g.Assignments(v)) {
		switch {
		case a.Node.End() > at.Pos():
			if repeats != nil && Contains(repeats, a.Node) {
				reaching = append(reaching, a)
			}
		case fromEntry:
			reaching = append(reaching, a)
			fromEntry = !g.Dominates(a.Node, at)
		}
	}
	return reaching, fromEntry
}

// Mentions reports whether obj is referred to under n.
func (g *Graph) Mentions(n ast.Node, obj types.Object) bool {
	return Some(All[*ast.Ident](n), func(id *ast.Ident) bool { return id.Name == obj.Name() && g.ObjectOf(id) == obj })
}

// Same reports whether a and b name the same variable, or the same field of the same variable.
func (g *Graph) Same(a, b ast.Expr) bool {
	if obj := g.ObjectOf(a); obj == nil || obj != g.ObjectOf(b) {
		return false
	}
	x, selectsA := ast.Unparen(a).(*ast.SelectorExpr)
	y, selectsB := ast.Unparen(b).(*ast.SelectorExpr)
	return selectsA == selectsB && (!selectsA || g.Same(x.X, y.X))
}
