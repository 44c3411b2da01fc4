package resources

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A Tally is the most sends that some code makes on one channel.
type Tally struct {
	Fixed int
	// PerPass has a counted loop once for each send that a pass of it makes.
	PerPass []Count
	// Uncounted, if set, is a loop or a callback that may send any number of times more.
	Uncounted ast.Node
	// Twice, if set, is the later of two sends that one goroutine makes in a row.
	Twice ast.Node

	// streams says that one goroutine sends in a loop, and direct that the goroutine which runs the code sends.
	streams, direct bool
}

func (t Tally) sends() bool { return t.Fixed > 0 || len(t.PerPass) > 0 || t.Uncounted != nil }

func (t Tally) plus(u Tally) Tally {
	return Tally{
		Fixed: t.Fixed + u.Fixed, PerPass: slices.Concat(t.PerPass, u.PerPass),
		Uncounted: cmp.Or(t.Uncounted, u.Uncounted),
		Twice:     cmp.Or(t.Twice, u.Twice), streams: t.streams || u.streams, direct: t.direct || u.direct,
	}
}

// A Count is how many passes a loop makes: the value of Of, or its length.
type Count struct {
	Loop  ast.Stmt
	Of    ast.Expr
	IsLen bool
}

// CountOf matches a range over a collection or a number, "for i := 0; i < n; i++" and "for i := 1; i <= n; i++".
func (a *Analysis) CountOf(loop ast.Stmt) (Count, bool) {
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		switch t := a.TypeOf(loop.X).Underlying().(type) {
		case *types.Slice, *types.Array, *types.Map:
			return Count{loop, loop.X, true}, true
		case *types.Basic:
			return Count{loop, loop.X, false}, t.Info()&types.IsInteger != 0
		}
	case *ast.ForStmt:
		test, _ := loop.Cond.(*ast.BinaryExpr)
		step, _ := loop.Post.(*ast.IncDecStmt)
		if test == nil || step == nil || step.Tok != token.INC || a.LocalOf(step.X) == nil ||
			a.LocalOf(test.X) != a.LocalOf(step.X) {
			break
		}
		assignments := a.Assignments(a.LocalOf(step.X))
		if len(assignments) != 2 || assignments[0].Node != loop.Init || a.Constant(assignments[0].Value) == nil {
			break
		}
		first := a.Constant(assignments[0].Value).String()
		counted := first == "0" && test.Op == token.LSS || first == "1" && test.Op == token.LEQ
		if length := a.CallTo(test.Y, "len"); length != nil {
			return Count{loop, length.Args[0], true}, counted
		}
		return Count{loop, test.Y, false}, counted
	}
	return Count{}, false
}

// A counter adds up the sends on a channel that a function makes, or sets going.
type counter struct {
	*Analysis

	channel *Channel
	maker   *ast.CallExpr
	nodes   map[ast.Node]Tally
	funcs   map[*index.Func]Tally
	// steps are the sends that were counted, and the statements whose calls lead to them within one goroutine.
	steps []ast.Node
	// groups are the calls that run a sender and can tell others when it has returned.
	groups []*ast.CallExpr
}

func (c *counter) isSend(n ast.Node) bool {
	return slices.ContainsFunc(c.channel.Sends, func(send End) bool { return send.Node == n })
}

func (c *counter) followsPanic(n ast.Node) bool {
	return slices.ContainsFunc(c.Guards(n), func(guard control.Condition) bool {
		x, isNil := c.NilTest(guard)
		return x != nil && !isNil && c.CallTo(c.ValueAt(x), "recover") != nil
	})
}

// ofNode counts for one move.
func (c *counter) ofNode(n ast.Node) Tally {
	t, known := c.nodes[n]
	if known || n == nil || c.IsImplicit(n) {
		return t
	}
	if c.isSend(n) && c.followsPanic(n) {
		c.steps = append(c.steps, n) // it stands in for the send that the panic has skipped
	} else if c.isSend(n) {
		t = Tally{Fixed: 1, direct: true}
	}
	for e := range index.Own[ast.Expr](n) {
		if call, ok := e.(*ast.CallExpr); ok {
			t = t.plus(c.ofCall(call))
		} else if _, isFunc := c.TypeOf(e).Underlying().(*types.Signature); isFunc {
			t = t.plus(c.ofFuncValue(e))
		}
	}
	if c.nodes[n] = t; t.direct {
		c.steps = append(c.steps, n)
	}
	return t
}

func (c *counter) ofCall(call *ast.CallExpr) (t Tally) {
	var callees []*index.Func
	if literal := c.FuncValue(call.Fun); c.Callee(call) == nil && literal != nil && literal.Decl == nil {
		callees = append(callees, literal)
	}
	for _, send := range c.channel.Sends {
		for f := send.Frame; f != nil; f = f.Outer {
			// Below the first call, one frame stands for all calls of its function.
			same := f.Call == call ||
				f.Outer != nil && c.DeclOf(call) == c.DeclOf(f.Call) && c.Callee(call) == c.Callee(f.Call)
			if same && !slices.Contains(callees, f.Callee) {
				callees = append(callees, f.Callee)
			}
		}
	}
	for _, callee := range callees {
		t = t.plus(c.ofFunc(callee))
		if callee.Decl != nil && len(t.PerPass) > 0 {
			t.Uncounted, t.PerPass = t.PerPass[0].Loop, nil // its names mean nothing here
		}
	}
	t.direct = t.direct && c.HowRun(call) != control.InGoroutine
	return t
}

// ofFuncValue counts for a function literal that e hands to other code.
func (c *counter) ofFuncValue(e ast.Expr) Tally {
	_, isLiteral := e.(*ast.FuncLit)
	if !isLiteral && c.LocalOf(e) == nil || c.CallOf(e) != nil || c.IsTarget(e) {
		return Tally{}
	}
	literal := c.FuncValue(e)
	if name := c.AssignedTo(e, 0); literal == nil || literal.Decl != nil || name != nil && c.FuncValue(name) == literal {
		return Tally{}
	}
	t := c.ofFunc(literal)
	if !t.sends() {
		return t
	}
	call, _ := c.Parent(e).(*ast.CallExpr)
	switch t.direct = false; {
	case call == nil || !c.runsOnce(call, e, 0):
		t.Uncounted = cmp.Or(t.Uncounted, ast.Node(e))
	case c.CalleeName(call) != "time.AfterFunc":
		c.groups = append(c.groups, call)
	}
	return t
}

// runsOnce reports whether a call runs the function that it is given no more than once.
func (c *counter) runsOnce(call *ast.CallExpr, function ast.Expr, depth int) bool {
	const maxDepth = 3
	callee := c.Called(call)
	if callee == nil {
		return c.Spawns(call) || library.CallsOnce(c.Callee(call))
	}
	i := slices.Index(call.Args, function)
	if depth == maxDepth || i < 0 || callee.Sig.Variadic() {
		return false
	}
	uses := c.Uses(callee.Sig.Params().At(i))
	if len(uses) != 1 {
		return false
	}
	for n := ast.Node(uses[0]); n != callee.Node; n = c.FuncOf(n).Node {
		e := n.(ast.Expr)
		onward, passed := c.Parent(e).(*ast.CallExpr)
		if c.Repeats(e) || c.CallOf(e) == nil && (!passed || !c.runsOnce(onward, e, depth+1)) {
			return false
		}
	}
	return true
}

func (c *counter) ofFunc(fn *index.Func) Tally {
	if _, known := c.funcs[fn]; !known {
		c.funcs[fn] = Tally{} // while it is being counted
		t := c.after(fn.Body)
		if t.sends() && index.Some(index.AllIn[*ast.CallExpr](fn), func(call *ast.CallExpr) bool {
			return fn.Obj != nil && c.Callee(call) == fn.Obj ||
				fn.Obj == nil && c.LocalOf(call.Fun) != nil && c.FuncValue(call.Fun) == fn
		}) {
			t.Uncounted = fn.Type
		}
		c.funcs[fn] = t
	}
	return c.funcs[fn]
}

// loopOf returns the loop that repeats n for one and the same channel, or nil.
func (c *counter) loopOf(n ast.Node) ast.Stmt {
	if loop := c.RepeatingLoop(n); loop != nil && !index.Contains(loop, c.maker) {
		return loop
	}
	return nil
}

// after counts along the path from a node that sends most.
func (c *counter) after(from ast.Node) (total Tally) {
	const limit = 16
	type state struct {
		fixed, inPass int
		loop          ast.Stmt
		sent          bool
	}
	var loops []ast.Stmt
	perPass, counted := map[ast.Stmt]int{}, map[ast.Node]bool{}
	control.SimulateWith(c.Control, from, control.Scenario{}, state{}, func(now state, m control.Move, _ control.Scenario) (state, bool) {
		if m.Enter != nil && m.Enter == now.loop {
			now.inPass, now.sent = 0, false
		}
		t := c.ofNode(m.Node)
		if !t.sends() {
			return now, !m.Runs(c.maker)
		}
		if now.sent && t.direct {
			total.Twice = cmp.Or(total.Twice, m.Node)
		}
		now.sent = now.sent || t.direct
		if loop := c.loopOf(m.Node); loop == nil {
			now.fixed += t.Fixed
		} else {
			if now.loop != loop {
				now.loop, now.inPass = loop, 0
			}
			if _, seen := perPass[loop]; !seen {
				loops = append(loops, loop)
			}
			now.inPass += t.Fixed
			perPass[loop], t.streams = max(perPass[loop], now.inPass), t.streams || t.direct
			if len(t.PerPass) > 0 {
				t.Uncounted = loop
			}
		}
		if t.Fixed = 0; !counted[m.Node] {
			counted[m.Node], total = true, total.plus(t)
		}
		if total.Fixed = max(total.Fixed, now.fixed); max(now.fixed, now.inPass) > limit {
			total.Uncounted, total.streams = m.Node, total.direct
			return now, false
		}
		return now, true
	})
	for _, loop := range loops {
		if count, ok := c.CountOf(loop); ok && !c.isRepeated(loop) {
			total.PerPass = append(total.PerPass, slices.Repeat([]Count{count}, perPass[loop])...)
		} else {
			total.Uncounted = loop
		}
	}
	return total
}

// isRepeated reports whether a whole loop can run again for one channel.
func (c *counter) isRepeated(loop ast.Stmt) bool {
	outer := c.LoopOf(loop)
	return outer != nil && !index.Contains(outer, c.maker)
}
