package nilmap

import (
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

// repair gives the finding its fix, or the reason why there is none.
func (c checker) repair(finding *rule.Finding, k keep) {
	if finding.Reason = c.obstacle(k); finding.Reason != "" {
		return
	}
	stmt, value := c.Statement(k.value), c.unconvert(k.value)
	finding.Fix, finding.Plan = c.NewFix(), "make the map when it is nil; a caller's own map is still shared"
	fill := func(target string, t types.Type) string {
		return fmt.Sprintf("if %s == nil {\n%[1]s = make(%s)\n}", target, finding.Fix.TypeName(stmt.Pos(), t))
	}
	switch v := c.LocalOf(value); {
	case k.inner != nil:
		finding.Fix.InsertBefore(stmt, fill(c.Text(index.Unaddress(value))+"."+k.inner.Name(), c.innerType(k)))
	case v != nil && c.canFillVariable(v, k):
		finding.Fix.InsertBefore(stmt, fill(v.Name(), v.Type()))
	case k.target != nil && c.Parent(k.target) == stmt && !hasCall(k.target):
		finding.Fix.InsertAfter(stmt, fill(c.Text(k.target), c.TypeOf(k.target)))
	default:
		name := finding.Fix.Fresh(c.FuncOf(stmt).Node, lowerFirst(k.field.Name()), "own"+upperFirst(k.field.Name()))
		finding.Fix.InsertBefore(stmt, name+" := "+finding.Fix.Move(k.value)+"\n"+fill(name, c.TypeOf(k.value)))
		finding.Fix.Replace(k.value, name)
	}
}

// innerType returns the type of k's inner field, with any type arguments.
func (c checker) innerType(k keep) types.Type {
	for field := range structOf(c.TypeOf(k.value)).Fields() {
		if field.Origin() == k.inner {
			return field.Type()
		}
	}
	return k.inner.Type()
}

// obstacle says why no guard can go in unread, or returns "".
func (c checker) obstacle(k keep) string {
	if k.inner != nil {
		v := c.LocalOf(index.Unaddress(k.value))
		if _, shared := v.Type().Underlying().(*types.Pointer); shared || !index.DeclaredIn(v, c.FuncOf(k.value).Node) {
			return fmt.Sprintf("%s is shared with the caller, so filling in its map changes the caller's struct; do that here if it is safe, or guard the writes", v.Name())
		}
	}
	if c.encodesNil(k) {
		return fmt.Sprintf("%s is encoded as null when it is nil and as {} when it is empty; guard the writes instead", k.mapField().Name())
	}
	if !c.runsWithItsStatement(k.value) {
		return "no guard can go right before this expression; assign the map to a variable first, and make it when it is nil"
	}
	return ""
}

// encodesNil reports whether the field's JSON tag would show the difference between nil and empty.
func (c checker) encodesNil(k keep) bool {
	field, ok := c.declarer(k.mapField()).(*ast.Field)
	if !ok || field.Tag == nil {
		return false
	}
	tag, tagged := reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Lookup("json")
	return tagged && tag != "-" && !strings.Contains(tag, ",omitempty")
}

// runsWithItsStatement reports whether e is evaluated exactly once, and first thing, when its statement runs.
func (c checker) runsWithItsStatement(e ast.Expr) bool {
	stmt := c.Statement(e)
	for parent, child := range c.Ancestors(e) {
		switch parent := parent.(type) {
		case *ast.BinaryExpr, *ast.ForStmt, *ast.CaseClause, *ast.CommClause, *ast.LabeledStmt:
			return false
		case *ast.IfStmt:
			if child != parent.Init && parent.Init != nil || child == parent.Else {
				return false
			}
		case *ast.SwitchStmt:
			if child != parent.Init && parent.Init != nil {
				return false
			}
		}
		if parent == stmt {
			return true
		}
	}
	return false
}

// canFillVariable reports whether v itself may be given a map: it belongs to this
// call, and no other use of it can tell nil from empty.
func (c checker) canFillVariable(v *types.Var, k keep) bool {
	if !index.DeclaredIn(v, c.FuncOf(k.value).Node) || !isMap(v.Type()) || v.Kind() == types.ResultVar {
		return false
	}
	stmt := c.Statement(k.value)
	return !slices.ContainsFunc(c.Uses(v), func(use *ast.Ident) bool {
		if index.Contains(k.value, use) || use.Pos() < stmt.Pos() && c.LoopOf(stmt) == nil && c.FuncOf(use) == c.FuncOf(stmt) {
			return false
		}
		switch parent := c.Parent(use).(type) {
		case *ast.IndexExpr, *ast.RangeStmt:
			return c.FuncOf(use) != c.FuncOf(stmt)
		case *ast.CallExpr:
			return c.CallTo(parent, "len", "delete") == nil
		}
		return true
	})
}

func hasCall(e ast.Expr) bool {
	return index.Some(index.All[*ast.CallExpr](e), func(*ast.CallExpr) bool { return true })
}

func lowerFirst(name string) string {
	runes := []rune(name)
	for i := 0; i < len(runes) && unicode.IsUpper(runes[i]) && (i == 0 || i+1 == len(runes) || unicode.IsUpper(runes[i+1])); i++ {
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}

func upperFirst(name string) string {
	runes := []rune(name)
	runes[0] = unicode.ToUpper(runes[0])
	return string(runes)
}
