package nilmap

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"unicode"

	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

// guard returns the fix that makes k's map when it is nil.
func (c checker) guard(k keep) *rule.Fix {
	fix, stmt, value := c.NewFix(), c.Statement(k.value), c.Unconvert(k.value)
	if !fix.Require(c.isOwnStruct(k), "do that here if it is safe, or guard the writes") ||
		!fix.Require(c.runsWithItsStatement(k.value), "assign the map to a variable first, and make it when it is nil") ||
		!fix.Require(c.EmptyLikeNil(k.value, k.steps()), "make the map just before the write instead") {
		return fix
	}
	fill := func(target string, t types.Type) string {
		return fmt.Sprintf("if %s == nil {\n%[1]s = make(%s)\n}", target, fix.TypeName(stmt.Pos(), t))
	}
	switch {
	case k.inner != nil:
		config := index.Unaddress(value)
		if fix.Require(c.laterUsesAgree(config, k), "make the map just before the write instead") {
			member, _, _ := types.LookupFieldOrMethod(c.TypeOf(config), true, k.inner.Pkg(), k.inner.Name())
			fix.Prepare(stmt, k.value, fill(c.Text(config)+"."+k.inner.Name(), member.Type()))
		}
	case c.canFillVariable(value):
		fix.Prepare(stmt, k.value, fill(c.Text(value), c.TypeOf(value)))
	case k.target != nil && c.Parent(k.target) == stmt && len(index.AssignedBy(stmt)) == 1 && !hasCall(k.target):
		fix.InsertAfter(stmt, fill(c.Text(k.target), c.TypeOf(k.target)))
	case fix.Require(c.canBeReadFirst(k.value), "assign the map to a variable first, and make it when it is nil"):
		name := c.newLocal(fix, k)
		fix.Prepare(stmt, k.value, name+" := "+fix.Move(k.value)+"\n"+fill(name, c.TypeOf(k.value)))
		fix.Replace(k.value, name)
	}
	return fix
}

// newLocal names a variable for k's map, which no other fix of this pass declares in the same function.
func (c checker) newLocal(fix *rule.Fix, k keep) string {
	for fn := c.FuncOf(k.value); ; {
		name := fix.Fresh(fn.Node, lowerFirst(k.field.Name()), "own"+upperFirst(k.field.Name()))
		if !c.declared[local{fn, name}] {
			c.declared[local{fn, name}] = true
			return name
		}
	}
}

// isOwnStruct answers whether the struct that k's map comes in, if any, is this call's own copy.
func (c checker) isOwnStruct(k keep) index.Answer {
	v := c.LocalOf(index.Unaddress(k.value))
	if k.inner != nil && (index.IsPointer(v.Type()) || c.Owner(v) != c.FuncOf(k.value)) {
		return index.Refuted(nil,
			"%s is shared with the caller, so filling in its map changes the caller's struct", v.Name())
	}
	return index.Proved()
}

// runsWithItsStatement answers whether e is evaluated exactly once when its statement runs, in that statement's scope.
func (c checker) runsWithItsStatement(e ast.Expr) index.Answer {
	stmt := c.Statement(e)
	for parent, child := range c.Ancestors(e) {
		allowed := true
		switch parent := parent.(type) {
		case *ast.CompositeLit, *ast.KeyValueExpr, *ast.UnaryExpr, *ast.ParenExpr,
			*ast.StarExpr, *ast.CallExpr, *ast.SelectorExpr,
			*ast.IndexExpr, *ast.TypeAssertExpr, *ast.AssignStmt, *ast.ReturnStmt,
			*ast.ExprStmt, *ast.SendStmt, *ast.GoStmt,
			*ast.DeferStmt, *ast.RangeStmt, *ast.ValueSpec, *ast.DeclStmt:
		case *ast.GenDecl:
			allowed = child == parent.Specs[0]
		case *ast.IfStmt:
			allowed = child == parent.Init || parent.Init == nil && child == parent.Cond
		case *ast.SwitchStmt:
			allowed = child == parent.Init || parent.Init == nil && child == parent.Tag
		default:
			allowed = false
		}
		if !allowed {
			break
		}
		if parent == stmt {
			return index.Proved()
		}
	}
	return index.Undecided(nil, "no guard can go right before this expression")
}

// canBeReadFirst answers whether e has the same value before its statement as in it. Go leaves the order open,
// but compilers read a variable after the calls beside it, and code relies on that.
func (c checker) canBeReadFirst(e ast.Expr) index.Answer {
	root := c.localAtRoot(c.uncopied(e))
	for call := range index.Own[*ast.CallExpr](c.Statement(e)) {
		if root == nil || index.Contains(call, e) || index.Contains(e, call) || !c.Mentions(call, root) ||
			c.Visited(call) != c.Visited(e) {
			continue
		}
		for effect := range c.Effects(call) {
			if effect.Kind.Has(effects.Writes|effects.Assigns) && effect.Path.Covers(c.PathOf(c.uncopied(e))) {
				return index.Refuted(call, "%s can set %s in the same statement", c.CalleeText(call), c.Brief(e))
			}
		}
	}
	return index.Proved()
}

// laterUses lists the other uses of the local e that would see a map given to it just before e's statement.
func (c checker) laterUses(e ast.Expr) []*ast.Ident {
	stmt := c.Statement(e)
	return slices.DeleteFunc(slices.Clone(c.Uses(c.LocalOf(e))), func(use *ast.Ident) bool {
		return use == e || c.IsTarget(use) || !index.Contains(stmt, use) && !c.CanFollow(e, use)
	})
}

// isKeptAgain reports whether the statement around the local e can run again on the same variable.
func (c checker) isKeptAgain(e ast.Expr) bool {
	loop := c.LoopOf(e)
	return c.Repeats(e) && (loop == nil || !index.DeclaredIn(c.LocalOf(e), loop))
}

// canFillVariable reports whether e is a variable that may itself be given the map: it belongs to this call,
// and is only looked into afterwards.
func (c checker) canFillVariable(e ast.Expr) bool {
	v := c.LocalOf(e)
	if v == nil || c.Owner(v) != c.FuncOf(e) || !isMap(v.Type()) || v.Kind() == types.ResultVar ||
		c.IsVolatile(v) || c.isKeptAgain(e) {
		return false
	}
	return !slices.ContainsFunc(c.laterUses(e), func(use *ast.Ident) bool {
		switch parent := c.Parent(use).(type) {
		case *ast.IndexExpr, *ast.RangeStmt:
			return c.FuncOf(use) != c.FuncOf(e)
		case *ast.CallExpr:
			return c.CallTo(parent, "len", "delete") == nil
		}
		return true
	})
}

// laterUsesAgree answers whether filling in the map of the local struct config changes nothing but what k keeps.
func (c checker) laterUsesAgree(config ast.Expr, k keep) index.Answer {
	if c.isKeptAgain(config) {
		return index.Refuted(nil, "every pass of the loop would keep the one map that is made for %s", c.Text(config))
	}
	return index.Every(slices.Values(c.laterUses(config)), func(use *ast.Ident) index.Answer {
		return c.EmptyLikeNil(use, k.steps())
	})
}

func hasCall(e ast.Expr) bool {
	return index.Some(index.All[*ast.CallExpr](e), func(*ast.CallExpr) bool { return true })
}

func lowerFirst(name string) string {
	runes := []rune(name)
	for i := 0; i < len(runes) && unicode.IsUpper(runes[i]) &&
		(i == 0 || i+1 == len(runes) || unicode.IsUpper(runes[i+1])); i++ {
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}

func upperFirst(name string) string {
	runes := []rune(name)
	runes[0] = unicode.ToUpper(runes[0])
	return string(runes)
}
