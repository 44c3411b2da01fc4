package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// A Leak is something that a function starts, and that some of its failures leave running.
type Leak struct {
	// Start is the call that starts it.
	Start *ast.CallExpr
	// What names the part that runs, as "watch" or "work queue".
	What string
	// Local and Fields name the value, as in c.queue. Local is nil if it has no name.
	Local  *types.Var
	Fields []string
	// Launched says that Start does not make the value, but starts its goroutine.
	Launched bool
	// Type is the value's type, and Stop its method that ends it, or nil.
	Type types.Type
	Stop *types.Func
	// List is a slice or map, outside the loop around Start, that collects the values of all passes, or nil.
	List *types.Var
	// Failures are the error returns that abandon it, in source order.
	Failures []Failure
	// Reader, if not nil, is where a goroutine reads from it without ending once it is stopped.
	Reader ast.Node

	running *running
}

// A Failure is an error return that abandons a started value.
type Failure struct {
	Return *ast.ReturnStmt
	// Current says that the latest value is abandoned, and is not in the Leak's List.
	Current bool
	// Earlier says that values which an outer variable collected are abandoned.
	Earlier bool
	// Stopped says that on some way to the return the value is already stopped.
	Stopped bool
	// Failed says that on some way to the return the start itself had failed.
	Failed bool
}

// AbandonsOnFailure reports whether a call that fails can leave something
// running that its callee started, or that a function it calls did. Each retry
// of such a call leaks again. The Leak is the first one found, or nil.
func (g *Graph) AbandonsOnFailure(call *ast.CallExpr) *Leak {
	fn := g.Called(call)
	if fn == nil || !fn.ReturnsError() {
		return nil
	}
	return Memo(g, "abandons", fn, func() *Leak {
		if leaks := g.Leaks(fn); len(leaks) > 0 {
			return leaks[0]
		}
		for inner := range Own[*ast.CallExpr](fn.Body) {
			if leak := g.AbandonsOnFailure(inner); leak != nil {
				return leak
			}
		}
		return nil
	})
}

// Leaks lists what fn starts and then abandons on an error return, in source order.
func (g *Graph) Leaks(fn *Func) []*Leak {
	return Memo(g, "leaks", fn, func() (leaks []*Leak) {
		var failures []*ast.ReturnStmt
		for stmt := range Own[*ast.ReturnStmt](fn.Body) {
			if g.IsFailure(stmt) {
				failures = append(failures, stmt)
			}
		}
		if len(failures) == 0 {
			return nil
		}
		for call := range Own[*ast.CallExpr](fn.Body) {
			if !g.precedesFailure(call, failures) {
				continue
			}
			leak := g.leakOf(fn, call)
			// One Stop ends all the goroutines of a value.
			if leak != nil && !slices.ContainsFunc(leaks, func(first *Leak) bool { return leak.Launched && first.Launched && first.Local == leak.Local }) {
				leaks = append(leaks, leak)
			}
		}
		return leaks
	})
}

// precedesFailure is a cheap test that a call's result has somewhere to go, and that more than its own check can fail.
func (g *Graph) precedesFailure(call *ast.CallExpr, failures []*ast.ReturnStmt) bool {
	stmt := g.Statement(call)
	if _, returns := stmt.(*ast.ReturnStmt); returns || stmt == nil {
		return false
	}
	if g.LoopOf(call) != nil {
		return true
	}
	last := failures[len(failures)-1]
	if _, after := g.Siblings(stmt); len(after) > 0 && Contains(after[0], last) && g.ErrorOf(call) != nil {
		check, ok := after[0].(*ast.IfStmt)
		return !ok || check.Init != nil || !Contains(check.Body, last) || !g.Implies(Condition{check.Cond, true}, g.ErrorOf(call), false)
	}
	return last.Pos() > call.Pos()
}

func (g *Graph) leakOf(fn *Func, call *ast.CallExpr) *Leak {
	leak, t := &Leak{Start: call}, g.newTracker(fn)
	if leak.running = g.startedBy(call); leak.running != nil {
		leak.Type = g.Results(call)[0]
		leak.Local, leak.Fields = g.nameOf(call)
		t.resulted(call, 0, flowing{route: leak.running.route})
		if len(t.holders) == 0 {
			return nil
		}
	} else if leak.Local, leak.running = g.launchedBy(call); leak.running != nil {
		leak.Type, leak.Launched = leak.Local.Type(), true
		t.holders = []holder{{leak.Local, call, started}}
	} else {
		return nil
	}
	// A deferred closure that was set up before the start sees the variables too.
	for _, h := range t.holders {
		t.hold(h.local, h.at, flowing{route: h.route}, true)
	}
	leak.What = leak.running.what
	if leak.running.stop != "" {
		leak.Stop = Method(leak.Type, leak.running.stop)
	}
	// Nearly every controller holds a queue that only its Run shuts down. Until then it is idle.
	if leak.Stop == nil && leak.What == workQueue {
		return nil
	}
	w := newLeakWalk(g, fn, leak, t)
	if w.settledFromTheStart {
		return nil
	}
	Walk(g, call, w.first(), w.step)
	if leak.Failures = w.failures(); len(leak.Failures) == 0 || slices.ContainsFunc(w.enders, g.endsWithCall) {
		return nil
	}
	return leak
}

// nameOf returns the local, and the fields in it, that the first result of a call is put in.
func (g *Graph) nameOf(call *ast.CallExpr) (*types.Var, []string) {
	var fields []string
	for e := ast.Expr(call); ; {
		switch parent := g.Parent(e).(type) {
		case *ast.KeyValueExpr:
			field := g.VarOf(parent.Key)
			if field == nil || !field.IsField() {
				return nil, nil
			}
			e, fields = g.Parent(parent).(ast.Expr), slices.Insert(fields, 0, field.Name())
		case *ast.UnaryExpr:
			e = parent
		default:
			target := g.AssignedTo(e, 0)
			for {
				selector, ok := target.(*ast.SelectorExpr)
				if !ok {
					return g.LocalOf(target), fields
				}
				target, fields = selector.X, slices.Insert(fields, 0, selector.Sel.Name)
			}
		}
	}
}

// Name returns the way to write the value, or "".
func (l *Leak) Name() string {
	if l.Local == nil {
		return ""
	}
	return strings.Join(append([]string{l.Local.Name()}, l.Fields...), ".")
}

// ErrorOf returns the local that receives the error of a call, or nil.
func (g *Graph) ErrorOf(call *ast.CallExpr) *types.Var {
	results := g.Results(call)
	if len(results) == 0 || !IsError(results[len(results)-1]) {
		return nil
	}
	return g.LocalOf(g.AssignedTo(call, len(results)-1))
}

// Implies reports whether it follows from a condition that a local is nil, or that it is not.
func (g *Graph) Implies(c Condition, v *types.Var, isNil bool) bool {
	return v != nil && slices.ContainsFunc(c.Parts(), func(part Condition) bool {
		x, says := g.NilTest(part)
		return x != nil && says == isNil && g.LocalOf(x) == v
	})
}

// IsFailure reports whether a return surely gives up: its error is not nil or,
// in a function with no error result, it stands in the branch of a failed call.
func (g *Graph) IsFailure(stmt *ast.ReturnStmt) bool {
	fn := g.FuncOf(stmt)
	if !fn.ReturnsError() {
		return g.inErrorBranch(stmt) && !slices.ContainsFunc(stmt.Results, func(e ast.Expr) bool { return !g.IsNil(e) && g.Constant(e) == nil })
	}
	value := g.returnedAt(fn, stmt, fn.Sig.Results().Len()-1)
	if value == nil || g.IsNil(value) {
		return false
	}
	if v := g.LocalOf(value); v != nil {
		if slices.ContainsFunc(g.Conditions(stmt), func(c Condition) bool { return g.Implies(c, v, false) || g.classifies(c, v) }) {
			return true
		}
		reaching, fromEntry := g.Reaching(v, stmt)
		return !fromEntry && len(reaching) == 1 && reaching[0].Value != nil && g.makesError(reaching[0].Value, stmt)
	}
	return g.makesError(value, stmt)
}

// classifies reports whether a condition has found an error to be of some kind, as errors.Is does.
func (g *Graph) classifies(c Condition, err *types.Var) bool {
	call, ok := c.Expr.(*ast.CallExpr)
	return ok && c.Holds && len(call.Args) > 0 && g.LocalOf(call.Args[0]) == err && strings.HasSuffix(PackagePath(packageOf(g.Callee(call))), "errors")
}

// inErrorBranch reports whether the nearest if around n has found an error.
func (g *Graph) inErrorBranch(n ast.Node) bool {
	branch := Enclosing[*ast.IfStmt](g, n)
	return branch != nil && g.FuncOf(branch) == g.FuncOf(n) &&
		slices.ContainsFunc(Condition{branch.Cond, Contains(branch.Body, n)}.Parts(), func(c Condition) bool {
			x, isNil := g.NilTest(c)
			return x != nil && !isNil && IsError(g.TypeOf(x))
		})
}

// isOnErrorEvent reports whether n handles a watch's error event.
func (g *Graph) isOnErrorEvent(n ast.Node) bool {
	isErrorEvent := func(e ast.Expr) bool { return Name(g.ObjectOf(e)) == WatchPackage+".Error" }
	if clause := Enclosing[*ast.CaseClause](g, n); clause != nil && len(clause.List) == 1 && isErrorEvent(clause.List[0]) {
		return true
	}
	return slices.ContainsFunc(g.Conditions(n), func(c Condition) bool {
		test, ok := c.Expr.(*ast.BinaryExpr)
		return ok && (test.Op == token.EQL) == c.Holds && isErrorEvent(test.Y)
	})
}

// makesError reports whether e, which a return gives as its error, is never nil there.
func (g *Graph) makesError(e ast.Expr, stmt *ast.ReturnStmt) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok {
		_, literal := Unaddress(e).(*ast.CompositeLit)
		v := g.VarOf(e)
		return literal || v != nil && !IsLocal(v) && !v.IsField()
	}
	if ctx := g.MethodCall(call, "Err"); ctx != nil && IsContext(g.TypeOf(ctx)) {
		return g.IsCancelledAt(stmt, ctx)
	}
	fn := g.Callee(call)
	if fn == nil || len(g.Results(call)) != 1 {
		return false
	}
	wrapsError := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return IsError(g.TypeOf(arg)) })
	switch name, path := fn.Name(), PackagePath(fn.Pkg()); {
	case name == "Errorf", name == "Error" && strings.HasSuffix(path, "/status"):
		return true
	case strings.HasPrefix(name, "Ignore"), name == "NewAggregate":
		return false
	case wrapsError:
		return g.inErrorBranch(stmt) || g.isOnErrorEvent(stmt)
	default:
		return !types.IsInterface(g.TypeOf(call)) || strings.HasSuffix(path, "errors") && (strings.HasPrefix(name, "New") || name == "FromObject")
	}
}

// IsCancelledAt reports whether n runs only once ctx is done: in a select's case for it, after
// a plain receive from it, or behind a test of its Err. ctx may also be a stop channel.
func (g *Graph) IsCancelledAt(n ast.Node, ctx ast.Expr) bool {
	waits := func(stmt ast.Stmt) bool {
		channel := Received(stmt)
		return channel != nil && (g.Same(channel, ctx) || g.DoneOf(channel) != nil && g.Same(g.DoneOf(channel), ctx))
	}
	for parent, child := range g.Ancestors(n) {
		if clause, ok := parent.(*ast.CommClause); ok && waits(clause.Comm) {
			return true
		}
		if stmt, ok := child.(ast.Stmt); ok {
			if before, _ := g.Siblings(stmt); slices.ContainsFunc(before, waits) {
				return true
			}
		}
	}
	return slices.ContainsFunc(g.Conditions(n), func(c Condition) bool {
		x, isNil := g.NilTest(c)
		return x != nil && !isNil && g.MethodCall(g.Resolve(x), "Err") != nil && g.Same(g.MethodCall(g.Resolve(x), "Err"), ctx)
	})
}

// isAssigned reports whether running n gives v a new value.
func (g *Graph) isAssigned(n ast.Node, v *types.Var) bool {
	assign, ok := n.(*ast.AssignStmt)
	return ok && v != nil && (assign.Tok == token.ASSIGN || assign.Tok == token.DEFINE) &&
		slices.ContainsFunc(assign.Lhs, func(e ast.Expr) bool { return g.LocalOf(e) == v })
}
