package proofs

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A Reading is what a predicate makes of a counter: where it holds the count against a limit, at any depth of helpers.
type Reading struct {
	// Tests are those comparisons in the predicate's own code, and its calls of helpers that make one.
	Tests []ast.Expr

	a  *Analysis
	fn *index.Func
	// whenLow has each comparison's value for a low count.
	whenLow map[ast.Expr]bool
	// unclear is a comparison that does not show which side means less load.
	unclear ast.Node
	// reads are the calls of the counter, and helpers the calls that are given it or its count.
	reads, helpers map[*ast.CallExpr]bool
	// trusted are the reads that give the count or tell of its health. Any other may be a rule of its own.
	trusted map[*ast.CallExpr]bool
	// holders are the expressions that are the counter, where it is compared with nil.
	holders map[ast.Expr]bool
	// signs are the flags by which the counter tells of its own health, such as isRunning: locals, or methods.
	signs    []types.Object
	followed map[ast.Expr]bool
}

// A count is a number that comes from the counter.
type count struct {
	// method names where it came from.
	method string
	// falls says that it shrinks as the count grows, and bare that no arithmetic has touched it.
	falls, bare bool
	// site is the call in the predicate through which it got into a helper, or nil.
	site ast.Node
}

// ReadCounter follows the uses of a counter in the predicate fn. isLive tells a call that gives a count
// from one that gives a setting.
func (a *Analysis) ReadCounter(fn *index.Func, counter *types.Var, isLive func(*ast.CallExpr) bool) *Reading {
	r := &Reading{
		a: a, fn: fn, whenLow: map[ast.Expr]bool{}, holders: map[ast.Expr]bool{}, followed: map[ast.Expr]bool{},
		reads: map[*ast.CallExpr]bool{}, helpers: map[*ast.CallExpr]bool{}, trusted: map[*ast.CallExpr]bool{},
	}
	skip := func(callee *index.Func) bool {
		return !IsPredicate(callee.Sig) ||
			callee.Sig.Recv() != nil && index.Method(counter.Type(), callee.Obj.Name()) != nil
	}
	for _, use := range a.Uses(counter) {
		if !index.Contains(fn.Body, use) {
			continue
		}
		for _, u := range a.UsesOf(a.Whole(use), values.Query{Scope: fn.Node, Skip: skip}) {
			call, _ := u.Node.(*ast.CallExpr)
			if selector, ok := u.Node.(*ast.SelectorExpr); ok {
				call = a.CallOf(selector)
			}
			switch site := r.enter(u, nil); {
			case u.Steps != "":
			case u.Kind == values.Compared:
				r.holders[u.Value] = true
			case call != nil && (u.Kind == values.Method || u.Kind == values.Selected || u.Kind == values.Called):
				r.reads[call] = true
				if counts := isNumber(a.Results(call)) && isLive(call); counts ||
					library.IsHealthName(a.ShortName(call)) {
					if r.trust(call); counts {
						r.follow(call, count{method: a.ShortName(call), bare: true, site: site})
					}
				}
			}
		}
	}
	if library.IsHeadroomName(counter.Name()) {
		r.unclear = fn.Node
	}
	return r
}

// isNumber reports whether the first of a call's results may be a count, or something whose length is.
func isNumber(results []types.Type) bool {
	return len(results) > 0 && !index.IsBool(results[0]) && !index.IsError(results[0])
}

// IsPredicate reports whether t is a function with one result, a boolean.
func IsPredicate(t types.Type) bool {
	sig, ok := t.Underlying().(*types.Signature)
	return ok && sig.Results().Len() == 1 && index.IsBool(sig.Results().At(0).Type())
}

// ShortName names the function that call runs, with no package or receiver.
func (a *Analysis) ShortName(call *ast.CallExpr) string {
	if callee := a.calleeObject(call); callee != nil {
		return callee.Name()
	}
	return "the call"
}

// enter records the helpers that lead to a use, and returns the outermost one's call, or nil.
func (r *Reading) enter(u values.Use, site ast.Node) ast.Node {
	for frame := u.Frame; frame != nil; frame = frame.Outer {
		r.helpers[frame.Call] = true
	}
	if site == nil && u.Frame != nil {
		return u.Site()
	}
	return site
}

// trust records a call whose flags and error tell only of the counter's health.
func (r *Reading) trust(call *ast.CallExpr) {
	r.trusted[call] = true
	for i, t := range r.a.Results(call) {
		sign := r.a.calleeObject(call)
		if v := r.a.LocalOf(r.a.AssignedTo(call, i)); v != nil && r.a.IsFixed(v) {
			sign = v
		} else if len(r.a.Results(call)) > 1 {
			continue
		}
		if index.IsBool(t) && sign != nil && !slices.Contains(r.signs, sign) {
			r.signs = append(r.signs, sign)
		}
	}
}

// follow goes on from a count, through arithmetic, to its comparisons.
func (r *Reading) follow(e ast.Expr, n count) {
	if r.followed[e] {
		return
	}
	r.followed[e] = true
	for _, u := range r.a.UsesOf(e, values.Query{Skip: func(callee *index.Func) bool {
		return !IsPredicate(callee.Sig)
	}}) {
		next := n
		next.site = r.enter(u, n.site)
		operation, isBinary := u.Node.(*ast.BinaryExpr)
		switch {
		case u.Kind == values.Builtin && r.a.CallTo(u.Node.(*ast.CallExpr), "len") != nil:
			r.follow(u.Node.(*ast.CallExpr), next)
		case !isBinary || u.Steps != "":
		case isComparison(operation.Op):
			r.compare(operation, u.Value, next)
		default:
			next.bare = false
			next.falls = n.falls != (u.Value == operation.Y && (operation.Op == token.SUB || operation.Op == token.QUO))
			if r.follow(operation, next); !r.isOnlyTheCount(u.Value) || !slices.Contains(monotone, operation.Op) {
				r.unclear = operation
			}
		}
	}
}

// monotone are the operators under which a count keeps its order, or reverses it.
var monotone = []token.Token{token.ADD, token.SUB, token.MUL, token.QUO, token.SHL, token.SHR}

func isComparison(op token.Token) bool { return op.Precedence() == token.EQL.Precedence() }

// isOnlyTheCount reports whether an operand that may be the count can be nothing else.
func (r *Reading) isOnlyTheCount(operand ast.Expr) bool {
	v := r.a.LocalOf(r.a.Unconvert(operand))
	if v == nil {
		return true
	}
	reaching, fromEntry := r.a.Reaching(v, operand)
	if fromEntry {
		return len(reaching) == 0
	}
	return len(reaching) == 1 && (reaching[0].Value == nil || r.isOnlyTheCount(reaching[0].Value))
}

// compare records a comparison of the count, which is the given operand, if the other is a limit.
func (r *Reading) compare(test *ast.BinaryExpr, operand ast.Expr, n count) {
	limit, above := test.Y, test.Op == token.GTR || test.Op == token.GEQ
	if operand == test.Y {
		limit, above = test.X, test.Op == token.LSS || test.Op == token.LEQ
	}
	number, ok := r.a.TypeOf(operand).Underlying().(*types.Basic)
	if !ok || number.Info()&types.IsNumeric == 0 || index.IsNamed(r.a.TypeOf(operand), "time.Duration") {
		return
	}
	headroom, bound := library.IsHeadroomName(n.method), r.a.Constant(limit)
	if bound != nil && constant.Sign(bound) <= 0 && n.bare && !headroom {
		return // a test for an empty or broken source
	}
	if !library.IsCountName(n.method) && !headroom && r.varies(limit) {
		return // the other side is the count, and this is a setting
	}
	whenLow := above == n.falls
	earlier, again := r.whenLow[test]
	// "count < 1" asks whether there is any, which is no question of load.
	asksForNone := bound != nil && n.bare && bound.String() == "1" &&
		above == (test.Op == token.GEQ || test.Op == token.LEQ)
	if test.Op == token.EQL || test.Op == token.NEQ || headroom ||
		library.IsHeadroomName(r.lastName(limit)) || asksForNone ||
		again && earlier != whenLow || !r.isOnlyTheCount(operand) {
		r.unclear = test
	}
	r.whenLow[test] = whenLow
	site, _ := n.site.(ast.Expr)
	if site == nil {
		site = test
	}
	if !slices.Contains(r.Tests, site) {
		r.Tests = append(r.Tests, site)
	}
}

// varies reports whether e, the other side of a comparison, may itself be a count.
func (r *Reading) varies(e ast.Expr) bool {
	fn := r.a.FuncOf(e)
	return !library.IsLimitName(r.lastName(e)) && index.Some(index.All[ast.Expr](e), func(part ast.Expr) bool {
		if call, ok := part.(*ast.CallExpr); ok {
			return r.a.Unconvert(call) == call
		}
		v := r.a.LocalOf(part)
		return v != nil && (index.DeclaredIn(v, fn.Node) || len(r.a.Assignments(v)) > 2)
	})
}

// lastName returns the name that ends e, such as Max for cfg.Max().
func (r *Reading) lastName(e ast.Expr) (name string) {
	if call, ok := r.a.Unconvert(e).(*ast.CallExpr); ok {
		return r.a.ShortName(call)
	}
	for id := range index.All[*ast.Ident](e) {
		name = id.Name
	}
	return name
}
