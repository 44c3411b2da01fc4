package proofs

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// setUpSites lists the code that may have run on the value by the exit: its function's, its maker's and its methods'.
func (p *stopProof) setUpSites() []resources.Site {
	if p.setUp != nil {
		return p.setUp
	}
	concerns := map[ast.Node]bool{p.a.Visited(p.r.Start): true}
	if definition, ok := p.a.Definition(p.r.Place.Root); ok {
		concerns[p.a.Visited(definition.Node)] = true
	}
	for _, u := range p.r.Uses {
		concerns[p.a.Visited(u.At)] = true
	}
	for n := range index.OwnIn[ast.Node](p.r.Func) {
		if p.a.Visited(n) == n && concerns[n] && p.a.CanFollow(n, p.exit.Node) {
			unread := p.a.Reach(n, nil, func(site resources.Site) { p.setUp = append(p.setUp, site) })
			p.unreadSetUp = append(p.unreadSetUp, unread...)
		}
	}
	return p.setUp
}

// hasRun reports whether some set-up is sure to have run by the exit, given that the start has.
func (p *stopProof) hasRun(site resources.Site) bool {
	n := site.Node
	for frame := site.Frame; frame != nil; n, frame = frame.Call, frame.Outer {
		skips := p.a.Reaches(frame.Callee.Body,
			func(m control.Move) bool { return m.Return() != nil && !p.givesNothing(m.Return()) },
			func(m control.Move) bool { return m.Runs(n) })
		if skips || p.a.HowRun(frame.Call) != control.AtOnce || p.a.Spawns(frame.Call) ||
			frame.Call != p.r.Start && p.mayHaveFailed(frame.Call) {
			return false
		}
	}
	return p.a.Dominates(n, p.exit.Node) || p.a.Dominates(n, p.r.Start) || p.a.Visited(n) == p.a.Visited(p.r.Start)
}

// givesNothing reports whether a maker's return is a failure, or gives no value to stop.
func (p *stopProof) givesNothing(stmt *ast.ReturnStmt) bool {
	return p.a.IsFailure(stmt) ||
		len(stmt.Results) > 0 && p.a.IsNil(stmt.Results[0]) && !index.IsError(p.a.FuncOf(stmt).Sig.Results().At(0).Type())
}

// mayHaveFailed reports whether the exit can be reached although a call of the set-up has failed.
func (p *stopProof) mayHaveFailed(call *ast.CallExpr) (reached bool) {
	if call == p.r.Start || !slices.ContainsFunc(p.a.Results(call), index.IsError) {
		return false
	}
	if p.a.FuncOf(call) != p.r.Func {
		return p.a.SwallowsFailure(call)
	}
	control.Simulate(p.a.Control, call, p.a.Giving(call, index.Yes), func(m control.Move, _ control.Scenario) bool {
		reached = reached || m.Node == p.exit.Node
		return !reached && !m.Runs(call)
	})
	return reached
}

func (p *stopProof) reliesOn(n ast.Node, what string) index.Answer {
	return index.Refuted(n, "%s could hang or crash this early, since it relies on %s", p.stopName(), what)
}

// isSet answers whether a field that Stop reads is tested for nil, or cannot be nil by the exit.
func (p *stopProof) isSet(e effects.Effect) index.Answer {
	read, _ := e.Node.(ast.Expr)
	field := p.a.VarOf(read)
	if field == nil || !field.IsField() {
		return index.Proved()
	}
	access, _ := p.a.Parent(read).(*ast.IndexExpr)
	switch field.Type().Underlying().(type) {
	case *types.Slice:
		if access != nil && !p.isWithinBounds(access) {
			return p.reliesOn(read, p.a.Brief(access))
		}
		return index.Proved()
	case *types.Map:
		if access == nil || !p.a.IsTarget(access) {
			return index.Proved()
		}
	case *types.Basic, *types.Struct, *types.Array:
		return index.Proved()
	}
	if p.isTestedForNil(read) {
		return index.Proved()
	}
	if p.isNotNil(values.Value{Expr: read, Frame: e.Frame}) ||
		slices.ContainsFunc(p.setUpSites(), func(site resources.Site) bool {
			target, _ := site.Node.(*ast.SelectorExpr)
			if target == nil || p.a.VarOf(target) != field {
				return false
			}
			set, _ := p.a.AssignmentAt(target.Sel)
			return set.Value != nil && p.hasRun(site) &&
				p.isNotNil(values.Value{Expr: set.Value, Result: set.Result, Frame: site.Frame})
		}) {
		return index.Proved()
	}
	return p.reliesOn(read, p.a.Brief(read))
}

// isWithinBounds reports whether an element of a slice is taken in a loop over it, or behind a test of it.
func (p *stopProof) isWithinBounds(access *ast.IndexExpr) bool {
	loop, _ := p.a.LoopOf(access).(*ast.RangeStmt)
	slice := p.a.VarOf(access.X)
	return loop != nil && p.a.Mentions(loop.X, slice) ||
		slices.ContainsFunc(p.a.Guards(access), func(c control.Condition) bool { return p.a.Mentions(c.Expr, slice) })
}

// isTestedForNil reports whether a read is a nil test, stands behind one, or goes to a local of which that is so.
func (p *stopProof) isTestedForNil(read ast.Expr) bool {
	if test, ok := p.a.Parent(read).(*ast.BinaryExpr); ok && (test.Op == token.EQL || test.Op == token.NEQ) {
		return true
	}
	if copied := p.a.LocalOf(p.a.AssignedTo(read, 0)); copied != nil && p.a.LocalOf(read) == nil {
		return !slices.ContainsFunc(p.a.Uses(copied), func(use *ast.Ident) bool {
			return !p.a.IsTarget(use) && !p.isTestedForNil(use)
		})
	}
	return p.a.IsNilAt(read, read) == index.No
}

// isNotNil reports whether a value is set, leaving out assignments to fields. What the function is given is taken to be.
func (p *stopProof) isNotNil(v values.Value) bool {
	failed := func(e ast.Expr) bool {
		call, ok := e.(*ast.CallExpr)
		return ok && p.mayHaveFailed(call)
	}
	set := !failed(v.Expr)
	p.s.Trace(v, func(e values.Edge) bool {
		if _, assigns := e.At.(*ast.AssignStmt); assigns && e.Kind == values.Loaded {
			return false
		}
		if e.Kind == values.Zero && p.isHolderAbsent(e) || e.Kind == values.Untraced {
			return false
		}
		set = set && e.Kind != values.Zero && (e.From.Steps != "" || !failed(e.From.Expr))
		return set
	})
	return set
}

// isHolderAbsent reports whether a zero is that of a pointer on the way to a field, which is judged where it is read.
func (p *stopProof) isHolderAbsent(zero values.Edge) bool {
	first, rest := zero.From.Steps.Split()
	if first == "" || zero.From.Expr == nil {
		return false
	}
	field := first.Field(p.a.TypeOf(zero.From.Expr))
	_, declared := zero.At.(*ast.ValueSpec)
	return p.a.IsNil(zero.From.Expr) || declared && isNillable(p.a.TypeOf(zero.From.Expr)) ||
		rest != "" && field != nil && isReference(field.Type())
}

// isFree answers whether a lock that Stop needs is not held at the exit, by the function or by any caller in sight.
func (p *stopProof) isFree(lock effects.Effect) index.Answer {
	operand, inPlace := p.operandOf(lock)
	mutex := lock.Subject
	if mutex == nil || index.IsLocal(mutex) || operand.Expr == nil ||
		p.a.CalleeName(lock.Node.(*ast.CallExpr)) == library.SemaphoreAcquire {
		return p.reliesOn(lock.Node, p.a.Brief(lock.Node))
	}
	own := p.touchesOwn(lock, p.stopName())
	if !own.Holds() && !inPlace && isReference(mutex.Type()) {
		return own // a lent lock goes by another name where it is held
	}
	seen := map[*index.Func]bool{}
	for queue := []ast.Node{p.exit.Node}; len(queue) > 0; queue = queue[1:] {
		held, entered := p.lockedBefore(queue[0], mutex)
		if held != nil {
			return index.Refuted(held, "%s takes the lock %s, which is held here", p.stopName(), mutex.Name()).
				Advise("stop the %s once that is released", p.r.What)
		}
		fn := p.a.FuncOf(queue[0])
		if !entered || own.Holds() || fn == nil || seen[fn] {
			continue
		}
		const maxCallers = 500
		invocations := p.a.InvocationsOf(fn)
		if seen[fn] = true; !invocations.Seen.Holds() || len(seen) > maxCallers {
			return index.Undecided(lock.Node, "%s takes the lock %s, and a caller of %s may hold it",
				p.stopName(), mutex.Name(), p.a.Describe(fn))
		}
		for _, call := range invocations.Calls {
			if p.a.HowRun(call) != control.InGoroutine {
				queue = append(queue, call)
			}
		}
		for _, handover := range invocations.Handovers {
			queue = append(queue, handover.Node)
		}
	}
	return index.Proved()
}

// lockedBefore returns code that may have taken a lock which is still held at n. entered
// says that a path from the function's entry gets to n and neither takes nor releases it.
func (p *stopProof) lockedBefore(n ast.Node, mutex *types.Var) (held ast.Node, entered bool) {
	helps := func(_ *ast.CallExpr, fn *index.Func) bool { return p.a.FileOf(fn.Node).Pkg.Types == mutex.Pkg() }
	entered = control.WalkBack(p.a.Control, n, struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
		if m.Node == nil {
			return none, true
		}
		var did effects.Kind
		for e := range p.a.EffectsWithin(m.Node, helps) {
			if e.Subject == mutex && !e.Deferred {
				did |= e.Kind & (effects.Locks | effects.Unlocks)
			}
		}
		if did == effects.Locks {
			held = m.Node
		}
		return none, did != effects.Locks && did != effects.Unlocks
	})
	return held, entered
}
