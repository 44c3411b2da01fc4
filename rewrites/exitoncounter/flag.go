package exitoncounter

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/effects"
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
	return fmt.Sprintf("// While %s is set, only the retry may touch %s.\nvar %[1]s %[3]s",
		r.pending, r.counter.Name(), kind)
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
	return fmt.Sprintf("%s(&%s) %s 0", r.atomic(at, "LoadInt32"), r.pending,
		map[bool]string{true: "!=", false: "=="}[value])
}

// guard makes a predicate answer without the counter while the flag is set.
func (r *rewrite) guard(p *predicate) {
	if call, built := p.node.(*ast.CallExpr); built && !r.onlyReturnsPredicate(p) {
		r.fix.Require(r.takesCounterOnce(call), "")
		return
	}
	kept, low := r.keptStatements(p), !r.Options.RejectUntilCounting
	permissive, shown := p.Permissive(kept)
	if !r.fix.Require(shown, byHand) {
		return
	}
	answer := permissive == low
	early := p.CanAnswerEarly(kept, low, answer)
	if test := p.Tests[0]; p.builder == nil &&
		!slices.ContainsFunc(p.uses, func(use *ast.Ident) bool { return !index.Contains(test, use) }) {
		// Guarding just the comparison leaves the predicate's other rules at work.
		_, joined := r.Parent(test).(*ast.BinaryExpr)
		if value, assumed := p.CanAssume(test, low); assumed.Holds() && (joined || !early.Holds()) {
			r.guardOperand(test, value)
			return
		}
	}
	if !r.fix.Require(early, "skip only the test of the count while the counter is down, and retry in the background") {
		return
	}
	code := fmt.Sprintf("if %s {\nreturn %t\n}", r.pendingIs(true, p.node), answer)
	if call, built := p.node.(*ast.CallExpr); built {
		r.wrapBuilder(p, call, code)
	} else {
		r.fix.InsertBefore(p.fn.Body.List[len(kept)], code)
	}
}

// keptStatements returns the statements by which a predicate decides before it turns to the counter, which still count.
// They end with one that can return, since only there is a return sure to leave nothing undone, such as an unlock.
func (c checker) keptStatements(p *predicate) (kept []ast.Stmt) {
	for i, stmt := range p.fn.Body.List {
		if p.builder != nil || c.Mentions(stmt, p.counter) || index.Some(index.Own[*ast.BranchStmt](stmt), isGoto) {
			break
		}
		if check, ok := stmt.(*ast.IfStmt); ok && check.Else == nil && len(check.Body.List) > 0 {
			last := len(check.Body.List) - 1
			_, returns := check.Body.List[last].(*ast.ReturnStmt)
			if returns && !slices.ContainsFunc(check.Body.List[:last], func(s ast.Stmt) bool {
				return !c.Only(s, effects.Quiet).Holds()
			}) {
				kept = p.fn.Body.List[:i+1]
			}
		}
	}
	return kept
}

func isGoto(branch *ast.BranchStmt) bool { return branch.Tok == token.GOTO }

// guardOperand gives a test of the count a value of its own while the flag is set.
func (r *rewrite) guardOperand(test ast.Expr, value bool) {
	op := token.LAND
	if value {
		op = token.LOR
	}
	code := fmt.Sprintf("%s %s %s", r.pendingIs(value, test), op, r.fix.Move(test))
	joined, isBinary := r.Parent(test).(*ast.BinaryExpr)
	if _, negated := r.Parent(test).(*ast.UnaryExpr); negated || isBinary && joined.Op != op {
		code = "(" + code + ")"
	}
	r.fix.Replace(test, code)
}

// wrapBuilder puts off a helper's call until the counter is up. It then runs for every question, so
// it must only return a func.
func (r *rewrite) wrapBuilder(p *predicate, call *ast.CallExpr, early string) {
	keepsState := index.Some(p.builder.Sig.Params().Variables(), func(v *types.Var) bool { return !r.IsFixed(v) })
	changes := slices.ContainsFunc(append([]ast.Expr{call.Fun}, call.Args...), func(e ast.Expr) bool {
		return !index.Contains(e, p.uses[0]) && (!r.isPlain(e) || len(r.changesAfter(e, call)) > 0)
	})
	if keepsState || changes || p.fn.Sig.Variadic() {
		r.fix.Require(r.takesCounterOnce(call), "")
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
	r.fix.Replace(call, fmt.Sprintf("func(%s) bool {\n%s\nreturn %s(%s)\n}",
		strings.Join(parameters, ", "), early, r.fix.Move(call), strings.Join(arguments, ", ")))
}

// onlyReturnsPredicate reports whether a builder's body is "return func(…) bool { … }".
func (c checker) onlyReturnsPredicate(p *predicate) bool {
	stmt, ok := p.builder.Body.List[0].(*ast.ReturnStmt)
	return ok && len(stmt.Results) == 1 && c.Unconvert(stmt.Results[0]) == p.fn.Node
}

func (c checker) takesCounterOnce(builder *ast.CallExpr) index.Answer {
	return index.Refuted(nil, "%s takes the counter once, and cannot be called again when it is up",
		c.ShortName(builder)).
		Advise("have it read the counter through an atomic, %s", byHand)
}
