package nilmap

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/source"
)

// mapFields indexes by field the selectors of a package's non-test files that name a map.
func (c checker) mapFields(pkg *source.Package) map[*types.Var][]*ast.SelectorExpr {
	return index.Memo(c.Index, "map fields", pkg, func() map[*types.Var][]*ast.SelectorExpr {
		index := map[*types.Var][]*ast.SelectorExpr{}
		for selector, selection := range pkg.Info.Selections {
			if field, ok := selection.Obj().(*types.Var); ok && isMap(field.Type()) && c.FileOf(selector) != nil && !c.FileOf(selector).Test {
				index[field.Origin()] = append(index[field.Origin()], selector)
			}
		}
		for _, selectors := range index {
			slices.SortFunc(selectors, func(a, b *ast.SelectorExpr) int {
				if byFile := strings.Compare(c.FileOf(a).Path, c.FileOf(b).Path); byFile != 0 {
					return byFile
				}
				return int(a.Sel.Pos() - b.Sel.Pos())
			})
		}
		return index
	})
}

// selectorsOf lists the places that name k's map through its field, in this package and in the field's own.
func (c checker) selectorsOf(k keep) []*ast.SelectorExpr {
	found := c.mapFields(c.File.Pkg)[k.mapField()]
	if id := c.Declaration(k.field); id != nil && k.field.Pkg() != c.File.Pkg.Types {
		found = slices.Concat(found, c.mapFields(c.FileOf(id).Pkg)[k.mapField()])
	}
	if k.inner == nil {
		return found
	}
	return slices.DeleteFunc(slices.Clone(found), func(selector *ast.SelectorExpr) bool { return c.fieldBefore(selector) != k.field })
}

// fieldBefore returns f for x.f.g, also where f is embedded and left out.
func (c checker) fieldBefore(selector *ast.SelectorExpr) *types.Var {
	selection := c.Info(selector).Selections[selector]
	field, t := c.VarOf(selector.X), selection.Recv()
	for _, i := range selection.Index()[:len(selection.Index())-1] {
		field = structOf(t).Field(i)
		field, t = field.Origin(), field.Type()
	}
	return field
}

// unguardedWrite returns a place that adds an entry to k's map with nothing to rule out nil, or nil.
func (c checker) unguardedWrite(k keep) ast.Node {
	for _, selector := range c.selectorsOf(k) {
		if write := c.writeThrough(selector, maxHelpers); write != nil && c.canBeSameStruct(k, selector) && !c.isFilledFirst(k, selector) && !c.isInRangeOver(k.value, selector) {
			return write
		}
	}
	return nil
}

// isInRangeOver reports whether n is in a loop over the map m, which makes no pass if m is nil.
func (c checker) isInRangeOver(m ast.Expr, n ast.Node) bool {
	for parent := range c.Ancestors(n) {
		if loop, ok := parent.(*ast.RangeStmt); ok && c.ObjectOf(m) != nil && c.ObjectOf(loop.X) == c.ObjectOf(m) {
			return true
		}
	}
	return false
}

// canBeSameStruct reports whether selector may name the field of the very struct that k fills.
func (c checker) canBeSameStruct(k keep, selector *ast.SelectorExpr) bool {
	root := c.localAtRoot(selector)
	if root != nil && root == k.holder {
		return selector.Pos() > k.value.Pos()
	}
	if root != nil && root.Kind() == types.RecvVar {
		return !k.field.Exported() || isOwnField(root, k.field)
	}
	// An exported field is filled and written in many places that have nothing to do with each other.
	if k.field.Exported() {
		return false
	}
	definition, defined := c.Definition(root)
	_, builtThere := index.Unaddress(definition.Value).(*ast.CompositeLit)
	return !defined || !builtThere
}

// isOwnField reports whether v is, or points to, the struct that declares field.
func isOwnField(v, field *types.Var) bool {
	fields := structOf(v.Type())
	return fields != nil && index.Some(fields.Fields(), func(own *types.Var) bool { return own.Origin() == field })
}

// maxHelpers is how many calls or aliases may lie between a field and the write.
const maxHelpers = 2

// addingMethods are the names by which libraries' map types, such as sets and headers, add an entry.
var addingMethods = []string{"Set", "Add", "Insert"}

// writeThrough returns the node that adds an entry to the map e where e may be nil, or nil.
func (c checker) writeThrough(e ast.Expr, depth int) ast.Node {
	var write ast.Node
	switch parent := c.Parent(e).(type) {
	case *ast.ParenExpr:
		return c.writeThrough(parent, depth)
	case *ast.IndexExpr:
		assign, isAssign := c.Parent(parent).(*ast.AssignStmt)
		_, isCount := c.Parent(parent).(*ast.IncDecStmt)
		if parent.X == e && (isCount || isAssign && slices.Contains(assign.Lhs, ast.Expr(parent))) {
			write = parent
		}
	case *ast.SelectorExpr:
		if call := c.CallOf(parent); call != nil && c.Callee(call) != nil {
			if method := c.Called(call); method == nil && slices.Contains(addingMethods, parent.Sel.Name) && isMap(c.Callee(call).Signature().Recv().Type()) ||
				method != nil && c.writesVariable(method.Sig.Recv(), depth) != nil {
				write = call
			}
		}
	case *ast.CallExpr:
		i := slices.Index(parent.Args, e)
		if i == 0 && c.CallTo(parent, "maps.Copy", "maps.Insert", "golang.org/x/exp/maps.Copy") != nil {
			write = parent
		} else if helper := c.Called(parent); helper != nil && i >= 0 && i < helper.Sig.Params().Len() && c.writesVariable(helper.Sig.Params().At(i), depth) != nil {
			write = parent
		}
	case *ast.AssignStmt:
		write = c.writesVariable(c.LocalOf(c.AssignedTo(e, 0)), depth)
	}
	if write == nil || c.isNotNilAt(e) {
		return nil
	}
	return write
}

// writesVariable returns the write through v, a parameter or alias that holds one map throughout, or nil. v may be nil.
func (c checker) writesVariable(v *types.Var, depth int) ast.Node {
	if v == nil || depth == 0 || !isMap(v.Type()) {
		return nil
	}
	if _, once := c.Definition(v); !once && len(c.Assignments(v)) > 0 {
		return nil
	}
	for _, use := range c.Uses(v) {
		if write := c.writeThrough(use, depth-1); write != nil {
			return write
		}
	}
	return nil
}

// isNotNilAt reports whether the way to e shows that the map has been made: a test of it or of an entry, or a range over it.
func (c checker) isNotNilAt(e ast.Expr) bool {
	same := func(other ast.Expr) bool { return c.ObjectOf(other) != nil && c.ObjectOf(other) == c.ObjectOf(e) }
	if c.isInRangeOver(e, e) {
		return true
	}
	isEntry := func(x ast.Expr) bool {
		element, ok := ast.Unparen(x).(*ast.IndexExpr)
		return ok && same(element.X)
	}
	holdsEntry := func(x ast.Expr) bool {
		v := c.LocalOf(x)
		return isEntry(x) || v != nil && slices.ContainsFunc(c.Assignments(v), func(a index.Assignment) bool { return isEntry(a.Value) })
	}
	return slices.ContainsFunc(c.Guards(e), func(condition control.Condition) bool {
		if x, isNil := c.NilTest(condition); x != nil {
			return !isNil && (same(x) || holdsEntry(x))
		}
		if x, isEmpty := c.emptyTest(condition); x != nil {
			return !isEmpty && same(x)
		}
		return condition.Holds && holdsEntry(condition.Expr)
	})
}

// emptyTest returns x if the condition compares len(x) with 0, and whether it says that x is empty.
func (c checker) emptyTest(condition control.Condition) (x ast.Expr, isEmpty bool) {
	test, ok := ast.Unparen(condition.Expr).(*ast.BinaryExpr)
	if !ok || c.CallTo(test.X, "len") == nil || c.Constant(test.Y) == nil || c.Constant(test.Y).String() != "0" {
		return nil, false
	}
	return c.CallTo(test.X, "len").Args[0], (test.Op == token.EQL || test.Op == token.LEQ) == condition.Holds
}
