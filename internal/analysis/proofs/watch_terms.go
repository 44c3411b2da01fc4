package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A term is a place through which an informer comes to be run, with the informer and the signal as they are there.
// Going up from caller to caller finds which of the two is made more often.
type term struct {
	site     ast.Node
	informer values.Value
	// signal has no Expr if it has not been chosen yet, or has been made below site. birth then says where.
	signal values.Value
	birth  ast.Node
	// through is the call of the last step up, which tells two runs apart.
	through ast.Node
}

// A climb goes from a call that runs an informer up to where the informer is made.
type climb struct {
	a *Analysis

	informer informer
	seen     map[term]bool
	// runs has, for each maker or variable of an informer, the first term that ran it.
	runs map[index.Path]term
}

// runsOnce answers whether every use of an informer falls within the life of the one signal that it is run on.
func (a *Analysis) runsOnce(run *ast.CallExpr, signal index.Path, informer informer) index.Answer {
	c := &climb{a: a, informer: informer, seen: map[term]bool{}, runs: map[index.Path]term{}}
	first := term{site: run, informer: values.Value{Expr: a.Receiver(run)}}
	if signal.Root != nil {
		first.signal = a.valueOfSignal(signal, run)
	}
	return index.InTurn(
		func() index.Answer { return a.isNotStartedOnce(run, "informer") },
		func() index.Answer { return c.up(first) },
	)
}

// valueOfSignal returns an expression that stands for a signal at a site.
func (a *Analysis) valueOfSignal(signal index.Path, site ast.Node) values.Value {
	if reaching, _ := a.Reaching(signal.Root, site); signal.Steps == "" && len(reaching) > 0 && reaching[0].Value != nil {
		return values.Value{Expr: reaching[0].Value, Result: reaching[0].Result}
	}
	if id := a.Declaration(signal.Root); id != nil {
		return values.Value{Expr: id, Steps: signal.Steps}
	}
	return values.Value{}
}

// A source is where a value comes from, as seen from inside one function.
type source struct {
	// births are the places in that function at which it is made.
	births []ast.Node
	// outer is a parameter, a captured variable or a package's, with the steps into it, if it may be older.
	outer values.Value
}

// sourceIn traces a value back within fn. parent says what a library's call passes on, or nil if it makes something new.
func (c *climb) sourceIn(fn *index.Func, v values.Value, parent func(*ast.CallExpr) ast.Expr) (s source) {
	if v.Expr == nil {
		return s
	}
	isOuter := func(v values.Value) bool {
		variable := c.a.VarOf(v.Expr)
		return v.Frame == nil && variable != nil && !variable.IsField() &&
			(!index.DeclaredIn(variable, fn.Body) || !index.IsLocal(variable))
	}
	if !index.Contains(fn.Body, v.Expr) || isOuter(v) && len(c.assignedIn(fn, v)) == 0 {
		return source{outer: v}
	}
	values.Trace(c.a.Values, v, struct{}{}, func(none struct{}, to values.Value, e values.Edge) (struct{}, bool) {
		site := e.From.Frame.Site(e.At)
		call, _ := e.From.Expr.(*ast.CallExpr)
		switch {
		case e.Kind == values.Zero, e.Kind == values.Untraced && to.Steps != "",
			e.Kind == values.Loaded && !index.Contains(fn.Body, site):
			// A field is as old as what holds it, unless this function sets it.
		case !e.IsOrigin() && isOuter(e.From) && len(c.assignedIn(fn, e.From)) == 0,
			e.Kind == values.Entered && isOuter(e.From):
			s.outer = e.From
		case !e.IsOrigin():
			return none, true
		case call != nil && parent(call) != nil:
			inner := c.sourceIn(fn, values.Value{Expr: parent(call), Frame: e.From.Frame}, parent)
			if s.births = append(s.births, inner.births...); inner.outer.Expr != nil {
				s.outer = inner.outer
			}
		case index.Contains(fn.Body, site):
			s.births = append(s.births, site)
		}
		return none, false
	})
	return s
}

// assignedIn lists the statements of fn that set a variable from outside it.
func (c *climb) assignedIn(fn *index.Func, v values.Value) []index.Assignment {
	if v.Steps != "" || !c.a.Program.Owns(c.a.VarOf(v.Expr).Pos()) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.a.Assignments(c.a.VarOf(v.Expr))), func(each index.Assignment) bool {
		return c.a.FuncOf(each.Node) != fn
	})
}

func (c *climb) informerParent(call *ast.CallExpr) ast.Expr {
	if c.a.Called(call) == nil && c.a.Receiver(call) != nil {
		return c.a.Receiver(call)
	}
	return nil
}

func (c *climb) signalParent(call *ast.CallExpr) ast.Expr {
	if parents := c.a.signalsGivenTo(call); len(parents) > 0 && len(c.a.Results(call)) == 1 {
		return parents[0]
	}
	return nil
}

func (c *climb) up(t term) index.Answer {
	const maxTerms = 200
	fn := c.a.FuncOf(t.site)
	if c.seen[t] || fn == nil {
		return index.Proved()
	}
	if c.seen[t] = true; len(c.seen) > maxTerms {
		return index.Undecided(t.site, "too many calls lead to this informer to tell whether it is run again")
	}
	informer, signal := c.sourceIn(fn, t.informer, c.informerParent), c.sourceIn(fn, t.signal, c.signalParent)
	if made := c.madeJustBefore(t); made != nil {
		informer = source{births: []ast.Node{made}}
	}
	if len(signal.births) > 0 && t.birth == nil {
		t.birth, signal.outer = signal.births[0], values.Value{}
		if answer := c.hasNoOtherUser(t); !answer.Holds() {
			return answer
		}
	}
	for loop := c.a.LoopOf(t.site); loop != nil; loop = c.a.LoopOf(loop) {
		within := func(n ast.Node) bool { return index.Contains(loop, n) }
		newSignal := t.birth != nil && (within(t.birth) || !index.Contains(fn.Node, t.birth))
		if newSignal && !c.isNewInEachPass(t, informer, loop) {
			return c.runsAgain(loop)
		}
	}
	if informer.outer.Expr == nil {
		for _, birth := range informer.births {
			if answer := c.record(index.Path{Steps: index.Steps(c.a.Where(birth))}, t); !answer.Holds() {
				return answer
			}
		}
		return index.Proved()
	}
	t.informer, t.signal = informer.outer, signal.outer
	return c.intoCallers(fn, t)
}

// madeJustBefore returns an assignment of a new informer to the very field that a term runs, or nil.
func (c *climb) madeJustBefore(t term) ast.Node {
	field := c.a.PathOf(t.informer.Expr).Extend(t.informer.Steps).Last()
	if field == nil || !field.IsField() || !c.a.Program.Owns(field.Pos()) {
		return nil
	}
	for _, each := range c.a.Assignments(field) {
		if fn := c.a.FuncOf(each.Node); each.Value != nil && fn == c.a.FuncOf(t.site) &&
			c.a.Dominates(each.Node, t.site) {
			if c.sourceIn(fn, values.Value{Expr: each.Value, Result: each.Result}, c.informerParent).outer.Expr == nil {
				return each.Node
			}
		}
	}
	return nil
}

// isNewInEachPass reports whether each pass of a loop runs another informer: it makes one, or
// goes through a list of them.
func (c *climb) isNewInEachPass(t term, informer source, loop ast.Stmt) bool {
	if each, ranges := loop.(*ast.RangeStmt); ranges && c.a.LocalOf(each.Value) != nil &&
		c.a.PathOf(t.informer.Expr).Root == c.a.LocalOf(each.Value) {
		return true
	}
	return informer.outer.Expr == nil &&
		!slices.ContainsFunc(informer.births, func(n ast.Node) bool { return !index.Contains(loop, n) })
}

func (c *climb) runsAgain(at ast.Node) index.Answer {
	return index.Refuted(at,
		"the informer is older than the context, and cannot be run again when this code is, so its cache would stay frozen").
		Advise("run it once, on a context that lasts as long as it is used, or make a new one each time")
}

// record notes that a term runs the informer with this key, which no other may do on another signal.
func (c *climb) record(key index.Path, t term) index.Answer {
	first, again := c.runs[key]
	if !again {
		c.runs[key] = t
		return index.Proved()
	}
	sameSignal := first.birth == t.birth &&
		(t.birth == nil && c.a.SignalOf(first.signal.Expr) == c.a.SignalOf(t.signal.Expr) ||
			t.birth != nil && c.a.FuncOf(t.birth) == c.a.FuncOf(t.site) && c.a.FuncOf(first.site) == c.a.FuncOf(t.site))
	exclusive := c.a.FuncOf(first.site) == c.a.FuncOf(t.site) && first.site != t.site &&
		!c.a.CanFollow(first.site, t.site) && !c.a.CanFollow(t.site, first.site)
	if sameSignal || exclusive || first.site == t.site && first.through == t.through {
		return index.Proved()
	}
	return c.runsAgain(t.site)
}

func (c *climb) intoCallers(fn *index.Func, t term) index.Answer {
	invocations := c.a.InvocationsOf(fn)
	if len(invocations.Calls)+len(invocations.Handovers) == 0 {
		if fn.Decl == nil && c.a.FuncOf(fn.Node) != nil {
			t.site = fn.Node
			return c.up(t)
		}
		// Another module is taken to run it once.
		return c.record(c.a.PathOf(t.informer.Expr).Extend(t.informer.Steps+index.Steps(c.a.Where(fn.Node))), t)
	}
	for _, call := range invocations.Calls {
		next := term{site: call, informer: c.passedFor(t.informer, fn, call), signal: c.passedFor(t.signal, fn,
			call), birth: t.birth, through: t.site}
		if t.signal.Expr == nil && t.birth == nil && len(c.signalsInScope(call)) > 0 {
			next.signal = c.signalsInScope(call)[0]
		}
		if answer := c.up(next); !answer.Holds() {
			return answer
		}
	}
	for _, handover := range invocations.Handovers {
		call := handover.Node.(*ast.CallExpr)
		next := term{site: call, informer: t.informer, signal: t.signal, birth: t.birth, through: t.site}
		if v := c.a.VarOf(t.signal.Expr); v != nil && c.a.Owner(v) == fn {
			// The library supplies the signal: its own argument if it is a loop, and else one of its making.
			if next.signal = (values.Value{}); library.CallsBack(c.a.Callee(call)) && len(c.a.signalsGivenTo(call)) > 0 {
				next.signal.Expr = c.a.signalsGivenTo(call)[0]
			} else {
				next.birth = call
			}
		}
		if t.birth != nil && !library.CallsOnce(c.a.Callee(call)) {
			return c.runsAgain(call)
		}
		if answer := c.up(next); !answer.Holds() {
			return answer
		}
	}
	return index.Proved()
}

// signalsInScope lists the contexts that a call could be given if its callee gained a parameter, latest first.
func (c *climb) signalsInScope(call *ast.CallExpr) (signals []values.Value) {
	for fn := c.a.FuncOf(call); fn != nil; fn = c.a.FuncOf(fn.Node) {
		for _, id := range slices.Backward(slices.Collect(index.Own[*ast.Ident](fn.Node))) {
			if v, declares := c.a.Info(id).Defs[id].(*types.Var); declares && index.IsContext(v.Type()) &&
				v.Parent() != nil && v.Parent().Contains(call.Pos()) &&
				(index.IsParameter(v) || c.a.Dominates(id, call)) {
				signals = append(signals, c.a.valueOfSignal(index.Path{Root: v}, call))
			}
		}
	}
	return signals
}

// passedFor restates a value that starts at a parameter of fn in terms of a call. Any other stays as it is.
func (c *climb) passedFor(v values.Value, fn *index.Func, call *ast.CallExpr) values.Value {
	if param := c.a.VarOf(v.Expr); param != nil && index.IsParameter(param) && c.a.Owner(param) == fn {
		if arg, embedded := c.a.Passed(call, fn, param); arg != nil {
			return values.Value{Expr: arg, Steps: embedded + v.Steps}
		}
	}
	return v
}

// hasNoOtherUser answers whether all that reads the informer's cache is the work of the function that makes its signal.
func (c *climb) hasNoOtherUser(t term) index.Answer {
	owner := c.a.FuncOf(t.birth)
	maker, _ := c.a.Unwrapped(asExpr(t.birth))
	if call, _ := t.birth.(*ast.CallExpr); c.a.CallTo(maker, "context.WithCancel",
		"context.WithCancelCause", "make") == nil ||
		owner.IsMain() && c.a.isOnlyDeferred(c.a.LocalOf(c.a.AssignedTo(call, 1))) {
		return index.Proved()
	}
	return index.Every(slices.Values(c.informer.reads), func(read values.Use) index.Answer {
		if !c.a.runsUnder(read.Node, t.birth) {
			return index.Refuted(read.Node,
				"the informer's cache has another user, which may outlast the context made at %s", c.a.Where(t.birth))
		}
		return index.Proved()
	})
}

func (a *Analysis) isOnlyDeferred(cancel *types.Var) bool {
	return cancel != nil && !slices.ContainsFunc(a.Uses(cancel), func(use *ast.Ident) bool {
		return a.CallOf(use) == nil || a.HowRun(a.CallOf(use)) != control.Deferred
	})
}

// runsUnder reports whether every caller in sight gets to n through the function that makes a signal, and by no
// goroutine of that function's which is not told of the signal.
func (a *Analysis) runsUnder(n, birth ast.Node) bool {
	fn := a.FuncOf(n)
	if fn == nil || fn == a.FuncOf(birth) {
		signal := a.VarOf(a.AssignedTo(asExpr(birth), 0))
		return fn != nil && (!a.runsAside(n) || signal == nil || a.Mentions(n, signal))
	}
	type subject struct {
		fn    *index.Func
		birth ast.Node
	}
	return index.Fixpoint(a.Index, "runs under", subject{fn, birth}, true, func() bool {
		invocations := a.InvocationsOf(fn)
		return !fn.IsMain() && !slices.ContainsFunc(invocations.Calls, func(call *ast.CallExpr) bool {
			return !a.runsUnder(call, birth)
		}) &&
			!slices.ContainsFunc(invocations.Handovers, func(u values.Use) bool {
				return a.MethodCall(asExpr(u.Node), "AddEventHandler") == nil && !a.runsUnder(u.Node, birth)
			}) && (fn.Decl == nil || len(invocations.Calls)+len(invocations.Handovers) > 0 || !a.IsAPI(fn.Obj) ||
			a.isOnlyDeferred(a.LocalOf(a.AssignedTo(asExpr(birth), 1))))
	})
}
