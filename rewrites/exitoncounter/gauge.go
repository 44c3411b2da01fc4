package exitoncounter

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// maxHelpers is how many calls may lie between a predicate and its comparison.
const maxHelpers = 2

// A reading is what a function makes of a count.
type reading struct {
	// comparisons hold the count against a limit. A call of a helper that does so is one too.
	comparisons []comparison
	// answers are what the function returns for a low count, as each comparison suggests.
	answers []bool
	// unclear is set when some comparison suggests nothing.
	unclear bool
}

type comparison struct {
	expr ast.Expr
	// whenLow is its value for a low count.
	whenLow bool
}

// permissive returns the answer that lets work through, if the comparisons agree on one.
func (r reading) permissive() (answer, known bool) {
	if r.unclear || len(r.answers) == 0 {
		return false, false
	}
	return r.answers[0], !slices.Contains(r.answers, !r.answers[0])
}

func (r *reading) add(other reading) {
	r.comparisons, r.answers = append(r.comparisons, other.comparisons...), append(r.answers, other.answers...)
	r.unclear = r.unclear || other.unclear
}

// The words that Go programmers use for a count, for a limit, and for what is left under a limit.
var (
	countName    = regexp.MustCompile(`(?i)count|len|size|depth|flight|pending|active|total|^num|^load$|^value$|current|usage|used|backlog`)
	limitName    = regexp.MustCompile(`(?i:max|limit|threshold|^cap$|capacity|quota)`)
	headroomName = regexp.MustCompile(`(?i:remain|avail|free|left|idle|spare|headroom|tokens|budget|healthy|ready)|^[mM]in([A-Z_]|imum|$)`)
	// startName matches the functions that set something going, as opposed to reading it once.
	startName = regexp.MustCompile(`(?i)^(start|watch|run|open|connect|dial|track)|counter|gauge|tracker|meter`)
)

// A gauge follows a start's result to the comparisons of its count.
type gauge struct {
	checker
	start *start
	// followed holds the uses of locals that have been looked at.
	followed map[ast.Expr]bool
}

// usesAfter lists the uses of v that come after a place and have not been followed yet.
func (g gauge) usesAfter(v *types.Var, after token.Pos) []*ast.Ident {
	var uses []*ast.Ident
	for _, use := range g.Uses(v) {
		if use.Pos() > after && !g.followed[use] {
			uses, g.followed[use] = append(uses, use), true
		}
	}
	return uses
}

// A count is a number that comes from the counter.
type count struct {
	expr ast.Expr
	// method names where it came from.
	method string
	// falls says that it shrinks as the count grows, and bare that no arithmetic has touched it.
	falls, bare bool
}

// ofCounter reads what fn does with the counter that v holds.
func (g gauge) ofCounter(fn *index.Func, v *types.Var, depth int) (r reading) {
	for _, use := range g.Uses(v) {
		if !index.Contains(fn.Body, use) {
			continue
		}
		e := g.Whole(use)
		if selector, ok := g.Parent(e).(*ast.SelectorExpr); ok {
			e = selector
		}
		if call := g.CallOf(e); call != nil && g.isLive(call) {
			r.add(g.ofCount(count{expr: call, method: g.nameOf(call), bare: true}, depth))
		} else if helper, parameter := g.passedTo(e); helper != nil && depth > 0 {
			r.add(g.ofHelper(g.Parent(e).(*ast.CallExpr), g.ofCounter(helper, parameter, depth-1)))
		}
	}
	return r
}

// isLive tells a count from a setting. It wants two signs of four: the method's name, the start's name,
// a start that takes a context or stop channel, and a method that is more than a getter.
func (g gauge) isLive(call *ast.CallExpr) bool {
	name := g.nameOf(call)
	if limitName.MatchString(name) && !headroomName.MatchString(name) {
		return false
	}
	named := countName.MatchString(name) || headroomName.MatchString(name)
	runs := slices.ContainsFunc(g.start.call.Args, func(arg ast.Expr) bool {
		return index.IsContext(g.TypeOf(arg)) || index.IsSignalChannel(g.TypeOf(arg))
	})
	method := g.Called(call)
	works := method == nil || index.Some(index.All[*ast.CallExpr](method.Body), func(inner *ast.CallExpr) bool { return g.Callee(inner) != nil })
	signs := []bool{named, startName.MatchString(g.nameOf(g.start.call)), runs, works}
	return len(slices.DeleteFunc(signs, func(sign bool) bool { return !sign })) >= 2
}

// passedTo returns the function returning bool that e is an argument of, and its parameter.
func (g gauge) passedTo(e ast.Expr) (*index.Func, *types.Var) {
	call, ok := g.Parent(e).(*ast.CallExpr)
	if !ok {
		return nil, nil
	}
	helper, i := g.Called(call), slices.Index(call.Args, e)
	if helper == nil || !isPredicate(helper.Sig) || i < 0 || i >= helper.Sig.Params().Len() {
		return nil, nil
	}
	return helper, helper.Sig.Params().At(i)
}

func (g gauge) ofHelper(call *ast.CallExpr, inner reading) reading {
	if len(inner.comparisons) == 0 {
		return reading{}
	}
	answer, known := inner.permissive()
	return reading{comparisons: []comparison{{call, answer}}, answers: g.answers(call, answer), unclear: !known}
}

// ofCount follows a count through arithmetic, locals and helpers.
func (g gauge) ofCount(n count, depth int) (r reading) {
	if local := g.LocalOf(g.AssignedTo(n.expr, 0)); local != nil {
		return g.ofUses(g.usesAfter(local, n.expr.End()), n, depth)
	}
	e := n.expr
	switch parent := g.Parent(e).(type) {
	case *ast.ParenExpr:
		n.expr = parent
	case *ast.CallExpr:
		if helper, parameter := g.passedTo(e); helper != nil && depth > 0 {
			return g.ofHelper(parent, g.ofUses(g.Uses(parameter), n, depth-1))
		}
		if !g.Info(parent).Types[parent.Fun].IsType() && g.CalleeName(parent) != "len" {
			return r
		}
		n.expr = parent
	case *ast.BinaryExpr:
		if isBool(g.TypeOf(parent)) {
			return g.ofComparison(parent, n)
		}
		n.expr, n.bare = parent, false
		n.falls = n.falls != (e == parent.Y && (parent.Op == token.SUB || parent.Op == token.QUO))
	default:
		return r
	}
	return g.ofCount(n, depth)
}

func (g gauge) ofUses(uses []*ast.Ident, n count, depth int) (r reading) {
	for _, use := range uses {
		n.expr = use
		r.add(g.ofCount(n, depth))
	}
	return r
}

func (g gauge) ofComparison(test *ast.BinaryExpr, n count) reading {
	limit, above := test.Y, test.Op == token.GTR || test.Op == token.GEQ
	if n.expr == test.Y {
		limit, above = test.X, test.Op == token.LSS || test.Op == token.LEQ
	}
	number, ok := g.TypeOf(n.expr).Underlying().(*types.Basic)
	if !ok || number.Info()&types.IsNumeric == 0 || index.TypeName(g.TypeOf(n.expr)) == "time.Duration" {
		return reading{}
	}
	headroom := headroomName.MatchString(n.method)
	if value := g.Constant(limit); value != nil && constant.Sign(value) <= 0 && n.bare && !headroom {
		return reading{} // a test for an empty or broken source
	}
	if !countName.MatchString(n.method) && !headroom && g.varies(limit) {
		return reading{} // the other side is the count, and this is a setting
	}
	whenLow := above == n.falls
	return reading{
		comparisons: []comparison{{test, whenLow}},
		answers:     g.answers(test, whenLow),
		unclear:     test.Op == token.EQL || test.Op == token.NEQ || headroom || headroomName.MatchString(g.lastName(limit)),
	}
}

// varies reports whether e, the other side of a comparison, may itself be a count.
func (g gauge) varies(e ast.Expr) bool {
	if limitName.MatchString(g.lastName(e)) {
		return false
	}
	fn := g.FuncOf(e)
	return index.Some(index.All[ast.Expr](e), func(part ast.Expr) bool {
		if call, ok := part.(*ast.CallExpr); ok {
			return !g.Info(call).Types[call.Fun].IsType()
		}
		v := g.LocalOf(part)
		return v != nil && (index.DeclaredIn(v, fn.Node) || len(g.Assignments(v)) > 2)
	})
}

// lastName returns the name that ends e, such as Max for cfg.Max().
func (g gauge) lastName(e ast.Expr) string {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && !g.Info(call).Types[call.Fun].IsType() {
		return g.nameOf(call)
	}
	name := ""
	for id := range index.All[*ast.Ident](e) {
		name = id.Name
	}
	return name
}

// answers says what the function around the boolean e returns because e has the given value.
func (g gauge) answers(e ast.Expr, value bool) []bool {
	if local := g.LocalOf(g.AssignedTo(e, 0)); local != nil {
		var all []bool
		if local.Kind() == types.ResultVar {
			all = append(all, value)
		}
		for _, use := range g.usesAfter(local, e.End()) {
			all = append(all, g.answers(use, value)...)
		}
		return all
	}
	var branch []ast.Stmt
	switch parent := g.Parent(e).(type) {
	case *ast.ParenExpr:
		return g.answers(parent, value)
	case *ast.UnaryExpr:
		return g.answers(parent, !value)
	case *ast.BinaryExpr:
		if parent.Op == token.LAND || parent.Op == token.LOR {
			return g.answers(parent, value)
		}
	case *ast.ReturnStmt:
		// What a func inside the predicate returns says nothing of the predicate's own answer.
		if fn := g.FuncOf(parent); isPredicate(fn.Sig) && !g.isInPredicate(fn) {
			return []bool{value}
		}
	case *ast.IfStmt:
		branch = parent.Body.List
	case *ast.CaseClause:
		branch = parent.Body
	}
	if len(branch) == 0 {
		return nil
	}
	var results []ast.Expr
	switch last := branch[len(branch)-1].(type) {
	case *ast.ReturnStmt:
		results = last.Results
	case *ast.AssignStmt:
		results = last.Rhs
	}
	if len(results) != 1 || g.Constant(results[0]) == nil || g.Constant(results[0]).Kind() != constant.Bool {
		return nil
	}
	return g.answers(results[0], constant.BoolVal(g.Constant(results[0])) == value)
}

func (g gauge) isInPredicate(fn *index.Func) bool {
	outer := g.FuncOf(fn.Node)
	return outer != nil && isPredicate(outer.Sig) && !index.Contains(outer.Node, g.start.call)
}
