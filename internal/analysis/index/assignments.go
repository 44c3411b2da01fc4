package index

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// An Assignment gives a variable or field a value.
type Assignment struct {
	// Node is the statement, value spec or composite-literal element, or the expression that TakesAddress.
	Node ast.Node
	// Value is nil where no expression gives the value: x++, a range clause,
	// &x, or a declaration with none.
	Value ast.Expr
	// Result is which of Value's results is assigned.
	Result int
}

// TakesAddress reports whether the assignment is &x, or x.m for a method that is given &x and can replace x.
// A struct or array that a method or an assignment changes in part still counts as the same value.
func (each Assignment) TakesAddress() bool {
	switch each.Node.(type) {
	case *ast.UnaryExpr, *ast.SelectorExpr:
		return true
	}
	return false
}

// Assignments lists, in source order, where v is declared or may be given a
// value. A parameter's own declaration is not among them.
func (x *Index) Assignments(v *types.Var) []Assignment {
	return Memo(x, "assignments", v, func() (found []Assignment) {
		references := x.Uses(v)
		if id := x.Declaration(v); id != nil {
			references = slices.Concat([]*ast.Ident{id}, references)
		}
		for _, id := range references {
			if assignment, ok := x.AssignmentAt(id); ok {
				found = append(found, assignment)
			}
		}
		return found
	})
}

// AssignmentAt returns the assignment whose target id is, if there is one.
func (x *Index) AssignmentAt(id *ast.Ident) (Assignment, bool) {
	target := x.Whole(id)
	pick := func(node ast.Node, i, targets int, values []ast.Expr) Assignment {
		switch len(values) {
		case 0:
			return Assignment{Node: node}
		case targets:
			return Assignment{Node: node, Value: values[i]}
		}
		return Assignment{Node: node, Value: values[0], Result: i}
	}
	switch parent := x.Parent(target).(type) {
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
		v := x.VarOf(id)
		return Assignment{Node: parent, Value: parent.Value}, parent.Key == id && v != nil && v.IsField()
	case *ast.RangeStmt:
		return Assignment{Node: parent}, parent.X != target
	case *ast.IncDecStmt:
		return Assignment{Node: parent}, true
	case *ast.UnaryExpr:
		return Assignment{Node: parent}, parent.Op == token.AND
	case *ast.SelectorExpr:
		return Assignment{Node: parent}, x.replacesReceiver(parent)
	}
	return Assignment{}, false
}

// replacesReceiver reports whether selector is a pointer method of an operand that is no pointer, struct or array.
func (x *Index) replacesReceiver(selector *ast.SelectorExpr) bool {
	switch x.TypeOf(selector.X).Underlying().(type) {
	case *types.Pointer, *types.Struct, *types.Array:
		return false
	}
	method, ok := x.ObjectOf(selector).(*types.Func)
	return ok && method.Signature().Recv() != nil && IsPointer(method.Signature().Recv().Type())
}

// Whole returns the expression that id names: x.id for a selected name, with any parentheses.
func (x *Index) Whole(id *ast.Ident) ast.Expr {
	var e ast.Expr = id
	if selector, ok := x.Parent(id).(*ast.SelectorExpr); ok && selector.Sel == id {
		e = selector
	}
	for {
		paren, ok := x.Parent(e).(*ast.ParenExpr)
		if !ok {
			return e
		}
		e = paren
	}
}

// AssignedTo returns what receives the given result of e in an assignment or declaration, or nil.
func (x *Index) AssignedTo(e ast.Expr, result int) ast.Expr {
	var targets, values []ast.Expr
	switch parent := x.Parent(e).(type) {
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
func (x *Index) Definition(v *types.Var) (Assignment, bool) {
	if v == nil || !IsLocal(v) || IsParameter(v) {
		return Assignment{}, false
	}
	assignments := x.Assignments(v)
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

// IsFixed reports whether a local never changes once it has a value.
func (x *Index) IsFixed(v *types.Var) bool {
	if IsParameter(v) {
		return len(x.Assignments(v)) == 0
	}
	_, once := x.Definition(v)
	return once
}

// maxHops bounds a chain of locals: a = b and b = a would otherwise go round for ever.
const maxHops = 16

// Resolve follows locals that are assigned once to the expression that gave
// their value. That may be a call, of which the local is the first result.
func (x *Index) Resolve(e ast.Expr) ast.Expr {
	for range maxHops {
		definition, ok := x.Definition(x.LocalOf(e))
		if !ok || definition.Result != 0 {
			break
		}
		e = definition.Value
	}
	return ast.Unparen(e)
}

// SoleDefinition returns the statement that declares the local v and nothing else, or nil.
func (x *Index) SoleDefinition(v *types.Var) ast.Stmt {
	id := x.Declaration(v)
	if id == nil {
		return nil
	}
	switch stmt := x.Statement(id).(type) {
	case *ast.AssignStmt:
		if stmt.Tok == token.DEFINE && len(stmt.Lhs) == 1 && stmt.Lhs[0] == id {
			return stmt
		}
	case *ast.DeclStmt:
		if spec, ok := x.Parent(id).(*ast.ValueSpec); ok && len(spec.Names) == 1 &&
			len(stmt.Decl.(*ast.GenDecl).Specs) == 1 && x.Parent(spec) == stmt.Decl {
			return stmt
		}
	}
	return nil
}

// ErrorOf returns the local that receives the error of a call, which need not be its last result; or nil.
func (x *Index) ErrorOf(call *ast.CallExpr) *types.Var {
	for i, result := range slices.Backward(x.Results(call)) {
		if IsError(result) {
			return x.LocalOf(x.AssignedTo(call, i))
		}
	}
	return nil
}

// AssignedBy lists the places that running the statement or value spec n assigns. A range statement assigns on each pass.
func AssignedBy(n ast.Node) (targets []ast.Expr) {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return n.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{n.X}
	case *ast.ValueSpec:
		for _, name := range n.Names {
			targets = append(targets, name)
		}
	case *ast.RangeStmt:
		return slices.DeleteFunc([]ast.Expr{n.Key, n.Value}, func(e ast.Expr) bool { return e == nil })
	}
	return targets
}

// IsAssigned reports whether running n gives the local v a new value. Either may be nil.
func (x *Index) IsAssigned(n ast.Node, v *types.Var) bool {
	return v != nil && slices.ContainsFunc(AssignedBy(n), func(e ast.Expr) bool {
		// The name in a type switch has no object, as it declares one for each clause.
		return x.LocalOf(e) == v || e.Pos() == v.Pos() && IsLocal(v)
	})
}

// IsTarget reports whether e is the very place that a statement assigns.
func (x *Index) IsTarget(e ast.Expr) bool { return slices.Contains(AssignedBy(x.Parent(e)), e) }

// IsBlank reports whether e is the blank identifier.
func IsBlank(e ast.Expr) bool {
	id, ok := e.(*ast.Ident)
	return ok && id.Name == "_"
}
