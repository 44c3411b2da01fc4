package exitoncounter

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// hasAtomicBool reports whether the module's Go is sure to have the type. Older code gets an int32.
func (r *rewrite) hasAtomicBool() bool { return library.CanUse(r.File, "sync/atomic.Bool") }

func (r *rewrite) atomic(at ast.Node, member string) string {
	return r.fix.Qualify(at.Pos(), "sync/atomic", member)
}

func (r *rewrite) declareFlag() string {
	kind := "int32"
	if r.hasAtomicBool() {
		kind = r.atomic(r.Declaration(r.counter), "Bool")
	}
	return fmt.Sprintf("// While %s is set, only the retry may touch %s.\nvar %[1]s %[3]s", r.pending, r.counter.Name(), kind)
}

func (r *rewrite) setPending(value bool) string {
	if r.hasAtomicBool() {
		return fmt.Sprintf("%s.Store(%t)", r.pending, value)
	}
	return fmt.Sprintf("%s(&%s, %d)", r.atomic(r.exit, "StoreInt32"), r.pending, map[bool]int{true: 1}[value])
}

// pendingIs returns the test that the flag has a value.
func (r *rewrite) pendingIs(value bool, at ast.Node) string {
	if r.hasAtomicBool() {
		return map[bool]string{false: "!"}[value] + r.pending + ".Load()"
	}
	return fmt.Sprintf("%s(&%s) %s 0", r.atomic(at, "LoadInt32"), r.pending, map[bool]string{true: "!=", false: "=="}[value])
}

// guard makes a predicate answer without the counter while the flag is set.
func (r *rewrite) guard(p *predicate) {
	answer, _ := p.permissive()
	early := fmt.Sprintf("if %s {\nreturn %t\n}", r.pendingIs(true, p.node), answer != r.Options.RejectUntilCounting)
	if call, built := p.node.(*ast.CallExpr); built {
		r.wrapBuilder(p, call, early)
		return
	}
	if r.guardOperand(p) {
		return
	}
	// What the predicate decides before it turns to the counter still counts. Only where
	// it can already return is a return sure to leave nothing undone, such as an unlock.
	next := 0
	for i, stmt := range p.fn.Body.List {
		if index.Contains(stmt, p.uses[0]) {
			break
		}
		if r.onlyDecides(stmt) {
			next = i + 1
		}
	}
	r.fix.InsertBefore(p.fn.Body.List[next], early)
}

// onlyDecides reports whether stmt is an if that returns, and at most logs first.
func (c checker) onlyDecides(stmt ast.Stmt) bool {
	check, ok := stmt.(*ast.IfStmt)
	return ok && check.Else == nil && c.Leaves(check.Body.List) &&
		!slices.ContainsFunc(check.Body.List, func(s ast.Stmt) bool { return !isJump(s) && !c.logs(s) })
}

// guardOperand guards just the comparison, where it is one of several conditions that the predicate joins.
func (r *rewrite) guardOperand(p *predicate) bool {
	test := p.comparisons[0]
	joined, ok := r.Parent(test.expr).(*ast.BinaryExpr)
	if !ok || slices.ContainsFunc(p.uses, func(use *ast.Ident) bool { return !index.Contains(test.expr, use) }) {
		return false
	}
	op, flag := token.LAND, r.pendingIs(false, test.expr)
	if test.whenLow != r.Options.RejectUntilCounting {
		op, flag = token.LOR, r.pendingIs(true, test.expr)
	}
	code := fmt.Sprintf("%s %s %s", flag, op, r.fix.Move(test.expr))
	if joined.Op != op {
		code = "(" + code + ")"
	}
	r.fix.Replace(test.expr, code)
	return true
}

// wrapBuilder puts off a helper's call until the counter is up. It then runs for every question, so it must only return a func.
func (r *rewrite) wrapBuilder(p *predicate, call *ast.CallExpr, early string) {
	keepsState := index.Some(p.builder.Sig.Params().Variables(), func(v *types.Var) bool { return len(r.Assignments(v)) > 0 })
	changes := slices.ContainsFunc(append([]ast.Expr{call.Fun}, call.Args...), func(e ast.Expr) bool {
		return !index.Contains(e, p.uses[0]) && (!r.isPlain(e) || len(r.changesAfter(e, call)) > 0)
	})
	if !isPredicate(r.TypeOf(call)) || len(p.builder.Body.List) != 1 || keepsState || changes || p.fn.Sig.Variadic() {
		r.fix.Refuse(fmt.Sprintf("%s takes the counter once, and cannot be called again when it is up; have it read the counter through an atomic%s", r.nameOf(call), byHand))
		return
	}
	var parameters, arguments []string
	for v := range p.fn.Sig.Params().Variables() {
		names := []string{v.Name(), "arg"}
		if index.IsContext(v.Type()) {
			names = []string{"ctx", "callCtx"}
		} else if v.Name() == "" || v.Name() == "_" {
			names = names[1:]
		}
		name := r.fix.Reserve(func(name string) bool {
			return !index.Some(index.All[*ast.Ident](call), func(id *ast.Ident) bool { return id.Name == name })
		}, names...)
		parameters, arguments = append(parameters, name+" "+r.fix.TypeName(call.Pos(), v.Type())), append(arguments, name)
	}
	r.fix.Replace(call, fmt.Sprintf("func(%s) bool {\n%s\nreturn %s(%s)\n}", strings.Join(parameters, ", "), early, r.fix.Move(call), strings.Join(arguments, ", ")))
}
