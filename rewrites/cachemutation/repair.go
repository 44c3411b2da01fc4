package cachemutation

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	"github.com/fixlife/fixlife/internal/rule"
)

// repair tries the locals on the way to the writes, nearest first. If none will do, the reason is the farthest one's.
func (c checker) repair(m *mutation) (fix *rule.Fix, plan string) {
	fix = c.NewFix()
	answer := index.Undecided(nil,
		"no one variable leads to all the writes, or it has no DeepCopy method and one level is not enough")
	advice := "write to a copy of all that is changed"
	var tried []*types.Var
	for _, use := range m.writes[0].Referent.Via {
		v := c.LocalOf(use.Expr)
		if slices.Contains(tried, v) {
			continue
		}
		tried = append(tried, v)
		uses := c.usesThrough(v, m.writes)
		made, ok := c.wayToCopy(v, uses)
		if !ok {
			continue
		}
		// A fix that is not used must add no import.
		advice = fmt.Sprintf("make a copy (%s) before any part of it is taken, and pass that on",
			c.code(c.NewFix(), made, use.Expr))
		if made.Before, answer = c.LatestCopies(v, uses, m.writes); answer.Holds() {
			answer = c.CanCopy(made, m.writes, m.source)
		}
		if answer.Holds() {
			return fix, c.insert(fix, made)
		}
	}
	fix.Require(answer, advice)
	return fix, ""
}

// usesThrough lists the use of v by which each write gets to the shared value, or nothing if one goes another way.
func (c checker) usesThrough(v *types.Var, writes []*caches.Write) (uses []caches.Ref) {
	for _, w := range writes {
		use, ok := proofs.Through(w, v, c.Index)
		if !ok {
			return nil
		}
		uses = append(uses, use)
	}
	return uses
}

// wayToCopy chooses a clone of one map or slice where that covers all the uses, and otherwise a deep copy.
func (c checker) wayToCopy(v *types.Var, uses []caches.Ref) (proofs.Copy, bool) {
	if len(uses) == 0 {
		return proofs.Copy{}, false
	}
	steps := uses[0].Steps
	part := index.Path{Root: v, Steps: steps}
	oneLevel := !slices.ContainsFunc(uses, func(use caches.Ref) bool { return use.Steps != steps }) &&
		c.isOwnPart(part, uses[0].Expr)
	if oneLevel && clonePackage(part.Last().Type()) != "" && library.CanUse(c.File, "maps.Clone") {
		return proofs.Copy{Var: v, Steps: steps}, true
	}
	return proofs.Copy{Var: v, Deep: true}, deepCopyOf(v, "") != ""
}

// isOwnPart reports whether a path is a local, or a field that can be assigned without writing to anybody else's memory.
func (c checker) isOwnPart(part index.Path, use ast.Expr) bool {
	t := part.Root.Type()
	if part.Steps != "" && index.IsPointer(t) && len(c.ReferentsOf(caches.Ref{Expr: use}).All) == 0 {
		t = index.Deref(t)
	}
	for step, rest := part.Steps.Split(); step != ""; step, rest = rest.Split() {
		field := step.Field(t)
		if field == nil || index.IsPointer(t) || !field.Exported() && field.Pkg() != c.File.Pkg.Types {
			return false
		}
		t = field.Type()
	}
	return true
}

func clonePackage(t types.Type) string {
	switch t.Underlying().(type) {
	case *types.Map:
		return "maps"
	case *types.Slice:
		return "slices"
	}
	return ""
}

// deepCopyOf returns the code for a deep copy of v, or "". typeName is how its type is written.
func deepCopyOf(v *types.Var, typeName string) string {
	if method := index.Method(v.Type(), "DeepCopy"); method != nil {
		switch sig := method.Signature(); {
		case sig.Params().Len() != 0 || sig.Results().Len() != 1:
		case types.AssignableTo(sig.Results().At(0).Type(), v.Type()):
			return v.Name() + ".DeepCopy()"
		case types.Identical(sig.Results().At(0).Type(), types.NewPointer(v.Type())):
			return "*" + v.Name() + ".DeepCopy()"
		}
	}
	method := index.Method(v.Type(), "DeepCopyObject")
	switch {
	case method == nil || !types.IsInterface(v.Type()) && !index.IsPointer(v.Type()):
		return ""
	case types.Identical(method.Signature().Results().At(0).Type(), v.Type()):
		return v.Name() + ".DeepCopyObject()"
	}
	return v.Name() + ".DeepCopyObject().(" + typeName + ")"
}

// code returns the assignment that makes a copy at a node.
func (c checker) code(fix *rule.Fix, made proofs.Copy, at ast.Node) string {
	v := made.Var
	if !made.Deep {
		part := index.Path{Root: v, Steps: made.Steps}
		name := shortest(part)
		return fmt.Sprintf("%s = %s(%[1]s)", name, fix.Qualify(at.Pos(), clonePackage(part.Last().Type()), "Clone"))
	}
	if plain := deepCopyOf(v, ""); plain == deepCopyOf(v, "T") {
		return v.Name() + " = " + plain
	}
	return v.Name() + " = " + deepCopyOf(v, fix.TypeName(at.Pos(), v.Type()))
}

// shortest spells a path as people do, without the embedded fields that Go fills in.
func shortest(path index.Path) string {
	text, from, t := path.Root.Name(), path.Root.Type(), path.Root.Type()
	for step, rest := path.Steps.Split(); step != ""; step, rest = rest.Split() {
		field := step.Field(t)
		t = field.Type()
		if next, _ := rest.Split(); field.Embedded() && next != "" {
			if promoted, _, _ := types.LookupFieldOrMethod(from, true, field.Pkg(), next.Field(t).Name()); promoted == next.Field(t) {
				continue
			}
		}
		text, from = text+"."+field.Name(), t
	}
	return text
}

// insert adds the copies to fix, and returns the plan.
func (c checker) insert(fix *rule.Fix, made proofs.Copy) (plan string) {
	// "next := *current" is a copy already, and only has to go deeper.
	given := slices.DeleteFunc(slices.Clone(c.Assignments(made.Var)), index.Assignment.TakesAddress)
	if len(given) == 1 && made.Deep && !index.IsPointer(made.Var.Type()) && !index.IsParameter(made.Var) {
		if star, ok := given[0].Value.(*ast.StarExpr); ok && c.LocalOf(star.X) != nil &&
			index.Method(c.TypeOf(star.X), "DeepCopy") != nil {
			deep := "*" + deepCopyOf(c.LocalOf(star.X), "")
			fix.Replace(star, deep)
			return "make the copy a deep one: " + deep
		}
	}
	for _, stmt := range made.Before {
		code := c.code(fix, made, stmt)
		fix.Copy(c.Uses(made.Var)[0], stmt.Pos(), nil) // refuses if the name is hidden there
		fix.InsertBefore(stmt, code)
		plan = "copy it before the first write: " + code
	}
	return plan
}
