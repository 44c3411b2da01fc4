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
)

// lockEffects says of each mutex whether running n leaves it locked (1) or unlocked (-1). What n defers counts too.
func (d *departure) lockEffects(n ast.Node) map[*types.Var]int {
	locks, unlocks, net := map[*types.Var]bool{}, map[*types.Var]bool{}, map[*types.Var]int{}
	for _, e := range d.effectsOf(n) {
		locks[e.Subject] = locks[e.Subject] || e.Kind == effects.Locks
		unlocks[e.Subject] = unlocks[e.Subject] || e.Kind == effects.Unlocks
	}
	for mutex := range locks {
		if locks[mutex] && !unlocks[mutex] {
			net[mutex] = 1
		} else if unlocks[mutex] && !locks[mutex] {
			net[mutex] = -1
		}
	}
	return net
}

// lockState says whether the function has last locked (1) or unlocked (-1) a mutex by the way out.
// It is -1 if any path has, and 0 if none touches it.
func (d *departure) lockState(mutex *types.Var) (state int) {
	control.WalkBack(d.Control, d.at, struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
		if _, deferred := m.Node.(*ast.DeferStmt); m.Node == nil || deferred || d.lockEffects(m.Node)[mutex] == 0 {
			return none, true
		}
		if state >= 0 {
			state = d.lockEffects(m.Node)[mutex]
		}
		return none, false
	})
	return state
}

// holdsNoLock answers whether every mutex is as the function would leave it: no later step
// unlocks one that is held here, and none that a defer or a caller unlocks has been let go.
func (d *departure) holdsNoLock() index.Answer {
	var mutexes []*types.Var
	for _, s := range d.steps() {
		for _, e := range d.effectsOf(s.node) {
			if d.lockEffects(s.node)[e.Subject] != 0 && !slices.Contains(mutexes, e.Subject) {
				mutexes = append(mutexes, e.Subject)
			}
		}
	}
	return index.Every(slices.Values(mutexes), d.isInBalance)
}

func (d *departure) isInBalance(mutex *types.Var) index.Answer {
	answer, name := index.Proved(), "a mutex"
	if mutex != nil {
		name = mutex.Name()
	}
	letGo := index.Refuted(nil, "%s is unlocked for the sleep, and must be locked again before the function returns", name).
		Advise("select on the context, then lock it")
	defers, _ := d.DefersAt(d.at)
	if slices.ContainsFunc(defers, func(stmt *ast.DeferStmt) bool { return d.lockEffects(stmt)[mutex] < 0 }) && d.lockState(mutex) < 0 {
		return letGo
	}
	control.Walk(d.Control, d.at, false, func(locked bool, m control.Move) (bool, bool) {
		if !answer.Holds() || d.isSite(m) {
			return locked, false
		}
		if d.endsSkipping(m) || m.Return() != nil && d.lockEffects(m.Node)[mutex] == 0 {
			if locked && !d.branchUnlocks(mutex) {
				answer = letGo
			}
			return locked, false
		}
		if m.Node == nil || d.lockEffects(m.Node)[mutex] == 0 {
			return locked, true
		}
		locks := d.lockEffects(m.Node)[mutex] > 0
		if !locks && !locked && !d.branchUnlocks(mutex) {
			answer = d.wouldSkip(m.Node)
		}
		return locks, true
	})
	return answer
}

func (d *departure) branchUnlocks(mutex *types.Var) bool {
	return d.like != nil && d.CanCopyBranch(d.like, d.at) && d.lockState(mutex) > 0 &&
		slices.ContainsFunc(d.like.Branch, func(stmt ast.Stmt) bool { return d.lockEffects(stmt)[mutex] < 0 })
}

// earlierAnywhere is earlier with, for a function literal, what the functions around it do before they make it.
func (d *departure) earlierAnywhere() []ast.Node {
	nodes := slices.Clone(d.earlier)
	for fn := d.fn; fn.Decl == nil && d.FuncOf(fn.Node) != nil; fn = d.FuncOf(fn.Node) {
		nodes = append(nodes, slices.DeleteFunc(d.nodesBefore(fn.Node, nil), func(n ast.Node) bool { return index.Contains(n, fn.Node) })...)
	}
	return nodes
}

// isDeferredEarlier reports whether a defer statement that has surely run by the way out sees to v.
func (d *departure) isDeferredEarlier(v *types.Var) bool {
	defers, sure := d.DefersAt(d.at)
	return slices.ContainsFunc(defers, func(stmt *ast.DeferStmt) bool {
		return sure[stmt] && d.Mentions(stmt, v) && !library.Logs(d.Index, stmt.Call)
	})
}

// dropsNothing answers whether a step neither deals with, nor hands on, a value that the function holds at the way out.
func (d *departure) dropsNothing(s skippedStep) index.Answer {
	for id := range index.All[*ast.Ident](s.node) {
		v := d.LocalOf(id)
		if v == nil || d.IsTarget(id) || index.DeclaredIn(v, s.node) || !isWork(v.Type()) || !d.carries(v, s.node) {
			continue
		}
		handedOn, worked := d.isHandedOn(id, s.node), d.isWorkedOn(id, s.node)
		if !handedOn && !worked {
			continue
		}
		source := d.sourceOf(v, d.at, nil)
		switch {
		case source == nil && handedOn:
			source = d.starterOf(v)
		case source == nil:
		case s.phase != restOfPass && d.cycle[source] && d.Dominates(source, d.at) && !d.accumulates(v):
			continue // each pass replaces it, so the loop drops it too
		}
		switch {
		case source == nil:
		case worked && !d.branchDoes(s.node):
			return index.Refuted(s.node, "the pass still has %s to deal with after the sleep, and leaving would drop it", v.Name()).
				Advise("decide what becomes of it on cancellation")
		case handedOn && !d.isDeferredEarlier(v) && !d.isHandedBack(v):
			return index.Refuted(source, "leaving here would abandon what %s gave", d.makerText(source)).
				Advise("stop that in a select's case for cancellation")
		}
	}
	// A bare return hands on the named results.
	if stmt, ok := s.node.(*ast.ReturnStmt); ok && len(stmt.Results) == 0 && d.like == nil {
		for v := range d.fn.Sig.Results().Variables() {
			if source := d.sourceOf(v, d.at, nil); source != nil && !d.cycle[source] && d.carries(v, stmt) && !d.isHandedBack(v) && !d.isDeferredEarlier(v) {
				return index.Refuted(source, "leaving here would abandon what %s gave", d.makerText(source)).
					Advise("stop that in a select's case for cancellation")
			}
		}
	}
	return index.Proved()
}

func isWork(t types.Type) bool {
	name := index.TypeName(t)
	return !index.IsError(t) && !index.IsBool(t) && !index.IsContext(t) && name != "time.Time" && name != "time.Duration"
}

func (d *departure) makerText(source ast.Node) string {
	for call := range index.Own[*ast.CallExpr](source) {
		return d.CalleeText(call)
	}
	return d.Brief(source)
}

func (d *departure) accumulates(v *types.Var) bool {
	return slices.ContainsFunc(d.Assignments(v), func(each index.Assignment) bool { return d.buildsOn(each.Node, v) })
}

// isHandedOn reports whether a step returns or stores id, or makes from it a value that a later step may.
func (d *departure) isHandedOn(id *ast.Ident, step ast.Node) bool {
	switch step := step.(type) {
	case *ast.ReturnStmt:
		return slices.ContainsFunc(step.Results, func(e ast.Expr) bool { return index.Contains(e, id) && !index.IsError(d.TypeOf(e)) })
	case *ast.AssignStmt:
		return !d.cycle[step] && slices.ContainsFunc(step.Rhs, func(e ast.Expr) bool { return index.Contains(e, id) }) &&
			(!d.acts(step) || d.kindsOf(step) == effects.Writes) &&
			slices.ContainsFunc(step.Lhs, func(e ast.Expr) bool { return !index.IsBlank(e) && isWork(d.TypeOf(e)) })
	}
	return false
}

// isWorkedOn reports whether a step sends id or passes it to a call, and would do so even after the signal has ended.
func (d *departure) isWorkedOn(id *ast.Ident, step ast.Node) bool {
	for parent, child := range d.Ancestors(id) {
		switch parent := parent.(type) {
		case *ast.SendStmt:
			return child == parent.Value
		case *ast.CallExpr:
			if child != parent.Fun && d.acts(parent) {
				return !d.signal.isHeededIn(step) && d.runsAfterStop(step)
			}
			// The methods of a client are how work gets done; those of what was received are the work.
			if child == parent.Fun && d.acts(parent) && !d.signal.isHeededIn(step) && d.isReceived(d.LocalOf(id)) {
				return true
			}
		}
		if parent == step {
			break
		}
	}
	return false
}

func (d *departure) isReceived(v *types.Var) bool {
	source := d.sourceOf(v, d.at, nil)
	return source != nil && d.kindsOf(source).Has(effects.Receives|effects.Waits)
}

// sourceOf returns the step at which the value that a local has at a node was taken from
// somewhere, or started; or nil if it was only computed, looked up or passed in.
func (d *departure) sourceOf(v *types.Var, at ast.Node, seen []*types.Var) ast.Node {
	if slices.Contains(seen, v) || !isWork(v.Type()) {
		return nil
	}
	reaching, _ := d.Reaching(v, at)
	for _, each := range reaching {
		from, step := each.Value, each.Node
		if loop, ranges := each.Node.(*ast.RangeStmt); ranges {
			from, step = loop.X, loop.X
		}
		call, _ := ast.Unparen(from).(*ast.CallExpr)
		if from == nil || call != nil && d.hasFailedAt(call) {
			continue
		}
		for id := range index.Own[*ast.Ident](from) {
			if other := d.LocalOf(id); other != nil && (call == nil || d.CallTo(call, "append") != nil) {
				if source := d.sourceOf(other, each.Node, append(seen, v)); source != nil {
					return source
				}
			}
		}
		needsClosing := library.IsCancelFunc(v.Type()) || library.StopMethodOf(v.Type()) != nil
		if call != nil && needsClosing || d.acts(from) {
			return step
		}
	}
	return nil
}

// hasFailedAt reports whether a call is known to have failed by the way out.
func (d *departure) hasFailedAt(call *ast.CallExpr) bool {
	err := d.ErrorOf(call)
	if err == nil || d.FuncOf(call) != d.fn || d.ScenarioAt(d.at).Known.Of(err) != index.Yes {
		return false
	}
	reaching, _ := d.Reaching(err, d.at)
	return slices.ContainsFunc(reaching, func(each index.Assignment) bool { return ast.Unparen(each.Value) == call }) &&
		(len(reaching) == 1 || d.Dominates(call, d.at) && d.Unchanged(err, d.Visited(call), d.at))
}

// starterOf returns an earlier step that sets the function's own value v going, as "cmd.Start()" does; or nil.
func (d *departure) starterOf(v *types.Var) ast.Node {
	if isPlain(v.Type()) || index.IsParameter(v) {
		return nil
	}
	for _, n := range d.earlier {
		if !d.cycle[n] && d.Mentions(n, v) && !d.IsAssigned(n, v) && d.isForEffect(n) &&
			d.kindsOf(n).Has(effects.Spawns|effects.Commands|effects.Unknown) {
			return n
		}
	}
	return nil
}

// isHandedBack reports whether the way out returns v.
func (d *departure) isHandedBack(v *types.Var) bool {
	if d.like != nil {
		return slices.ContainsFunc(d.like.Branch, func(stmt ast.Stmt) bool { return d.reads(stmt, v) })
	}
	results, _ := d.FailureResults(d.at)
	return slices.ContainsFunc(results, func(e ast.Expr) bool { return e != nil && d.Mentions(e, v) })
}

// isForEffect reports whether a step is there for what it does, and gives no value but an error.
func (d *departure) isForEffect(n ast.Node) bool {
	if _, deferred := n.(*ast.DeferStmt); deferred {
		return false
	}
	return !slices.ContainsFunc(index.AssignedBy(n), func(target ast.Expr) bool {
		return d.LocalOf(target) != nil && !index.IsBlank(target) && !index.IsError(d.TypeOf(target))
	})
}

// completesNothing answers whether a step is not the second of two that belong together.
func (d *departure) completesNothing(s skippedStep) index.Answer {
	if !d.acts(s.node) || d.branchDoes(s.node) || d.releasesFresh(s.node) {
		return index.Proved()
	}
	candidates := d.earlier
	if s.phase == restOfPass {
		candidates = slices.Concat(d.earlierInPass(), candidates)
	}
	if d.runsAfterStop(s.node) && d.canFinish() {
		candidates = slices.Concat(candidates, d.earlierAnywhere())
	}
	for _, first := range candidates {
		if !d.arePaired(first, s) {
			continue
		}
		if _, assigns := s.node.(*ast.AssignStmt); d.kindsOf(s.node) == effects.Writes && (assigns || s.phase != restOfPass) {
			return d.wouldSkip(s.node)
		}
		return index.Refuted(nil, "the sleep separates two steps (%s and %s), and leaving would do only the first", d.Where(first), d.Where(s.node)).
			Advise("decide whether the second must still run")
	}
	return index.Proved()
}

// earlierInPass lists the nodes that the current pass may have run.
func (d *departure) earlierInPass() (nodes []ast.Node) {
	control.WalkBack(d.Control, d.at, struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
		jump, _ := m.Node.(*ast.BranchStmt)
		if m.Node != nil && !d.cycle[m.Node] || d.loop == nil && jump != nil && jump.Tok == token.GOTO {
			return none, false
		}
		if n := d.nodeOf(m); n != nil {
			nodes = append(nodes, n)
		}
		return none, m.Enter == nil || m.Enter != d.loop
	})
	return nodes
}

func (d *departure) arePaired(first ast.Node, s skippedStep) bool {
	_, deferred := first.(*ast.DeferStmt)
	_, counts := s.node.(*ast.IncDecStmt)
	switch {
	case deferred, first == s.node, d.isAskedAgain(s.node):
		return false
	case s.phase == restOfPass && slices.Contains(d.earlierInPass(), first):
		return d.acts(first) && (!counts || d.writeSame(first, s.node))
	case d.like != nil && !index.Contains(d.like.Loop, first):
		return false // the loop's own check leaves with that begun too
	case s.repeats():
		// The step that is retried may be the one that undoes the first.
		return !d.cycle[first] && d.decidesExit(s.node) && (!d.signal.isHeededIn(s.node) || d.isNamedAsSave(s.node)) &&
			d.areRelated(first, s.node) && d.kindsOf(first).Has(effects.Unknown|effects.Commands)
	case d.cycle[first]:
		return d.writeSame(first, s.node) && !d.usesOutcome(s.node)
	}
	return d.writeSame(first, s.node) || d.areRelated(first, s.node) && d.kindsOf(first).Has(effects.Unknown|effects.Commands) &&
		d.kindsOf(s.node).Has(effects.Unknown|effects.Commands)
}

// isAskedAgain reports whether n repeats, for its results, a call that was made before the loop.
func (d *departure) isAskedAgain(n ast.Node) bool {
	assign, ok := n.(*ast.AssignStmt)
	return ok && !d.isForEffect(n) && slices.ContainsFunc(d.earlier, func(earlier ast.Node) bool {
		first, ok := earlier.(*ast.AssignStmt)
		return ok && !d.cycle[earlier] && d.Spelling(first.Rhs[0]) == d.Spelling(assign.Rhs[0])
	})
}

// writeSame reports whether two steps write one field or variable.
func (d *departure) writeSame(first, second ast.Node) bool {
	return slices.ContainsFunc(d.effectsOf(second), func(e effects.Effect) bool {
		if e.Kind != effects.Writes || e.Subject == nil || e.Frame.Entered(d.Owner(e.Path.Root)) {
			return false
		}
		near := e.Path.Root != nil && d.Mentions(first, e.Path.Root) || d.areRelated(first, second)
		return near && slices.ContainsFunc(d.effectsOf(first), func(other effects.Effect) bool {
			return other.Kind == effects.Writes && other.Subject == e.Subject
		})
	})
}

// areRelated reports whether first is made for its effect, on something that second acts on too.
func (d *departure) areRelated(first, second ast.Node) bool {
	if d.Spelling(first) == d.Spelling(second) && d.cycle[second] {
		return false
	}
	for a := range index.Own[*ast.CallExpr](first) {
		for b := range index.Own[*ast.CallExpr](second) {
			if library.Logs(d.Index, a) || library.Logs(d.Index, b) {
				continue
			}
			// Steps such as "old := setLevel(debug)" and "setLevel(old)", or "pause()" and "resume(ctx)".
			if d.ObjectOf(a.Fun) != nil && d.ObjectOf(a.Fun) == d.ObjectOf(b.Fun) && !d.cycle[second] && d.isForEffect(second) ||
				d.isForEffect(first) && d.isForEffect(second) && len(d.operandsOf(a))+len(d.operandsOf(b)) == 0 {
				return true
			}
		}
	}
	return d.isForEffect(first) && d.shareOperand(first, second)
}

// shareOperand reports whether two steps make calls on, or with, one thing.
func (d *departure) shareOperand(first, second ast.Node) bool {
	for a := range index.Own[*ast.CallExpr](first) {
		for b := range index.Own[*ast.CallExpr](second) {
			for _, p := range d.operandsOf(a) {
				if slices.ContainsFunc(d.operandsOf(b), func(q index.Path) bool { return p.Covers(q) || q.Covers(p) }) {
					return true
				}
			}
		}
	}
	return false
}

// operandsOf lists the receiver and arguments of a call, but for contexts, errors and the like.
func (d *departure) operandsOf(call *ast.CallExpr) (operands []index.Path) {
	if library.Logs(d.Index, call) {
		return nil
	}
	holder := d.Receiver(call)
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok && d.Selection(selector) != nil {
		holder = selector.X
	}
	for _, e := range append(slices.Clone(call.Args), holder) {
		if p := d.Unalias(d.PathOf(e)); p.Root != nil && isWork(d.TypeOf(e)) {
			operands = append(operands, p)
		}
	}
	return operands
}

// hasBegunNothing answers whether a failure here is nothing new to callers: the function
// has changed nothing so far, or it can already fail after each change that it has made.
func (d *departure) hasBegunNothing() index.Answer {
	if d.isSilent() || !d.canFinish() || d.canFailWithout(nil) {
		return index.Proved()
	}
	for _, n := range d.earlier {
		if _, deferred := n.(*ast.DeferStmt); deferred || d.cycle[n] || !d.isForEffect(n) {
			continue
		}
		begins := d.kindsOf(n).Has(effects.Unknown | effects.Commands | effects.Counts | effects.Sends | effects.Spawns)
		if !begins || d.kindsOf(n) == effects.Spawns && d.signal.isHeededIn(n) {
			continue
		}
		succeeded := control.Scenario{Decide: func(e ast.Expr, _ control.Scenario) index.Truth {
			if index.Contains(n, e) && index.IsError(d.TypeOf(e)) && d.LocalOf(e) == nil {
				return index.No
			}
			return index.Unknown
		}}
		for _, target := range index.AssignedBy(n) {
			succeeded.Known = succeeded.Known.With(d.LocalOf(target), index.No)
		}
		if !d.canFailFrom(n, succeeded, nil) {
			return index.Undecided(n, "the function never fails once it has run %s, so its callers may not clean up after that", d.Brief(n)).
				Advise("undo it in a select's case for cancellation")
		}
	}
	return index.Proved()
}

// abandonsNoDelivery answers, for a way out that tells nobody, whether the step that is retried hands on no data.
func (d *departure) abandonsNoDelivery() index.Answer {
	for _, s := range d.steps() {
		if !s.repeats() || !d.acts(s.node) || d.signal.isHeededIn(s.node) || !d.decidesExit(s.node) {
			continue
		}
		if d.isNamedAsSave(s.node) || index.Some(index.Own[*ast.CallExpr](s.node), func(call *ast.CallExpr) bool {
			return d.acts(call) && slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
				return d.LocalOf(index.Unaddress(arg)) != nil && isWork(d.TypeOf(arg))
			})
		}) {
			return index.Undecided(s.node, "%s works after cancellation too, and nobody would learn that it was given up", d.Brief(s.node)).
				Advise("decide whether it may be dropped")
		}
	}
	return index.Proved()
}

// defersStillFit answers whether the calls that are already deferred do right when they run at the way out.
func (d *departure) defersStillFit() index.Answer {
	defers, _ := d.DefersAt(d.at)
	return index.Every(slices.Values(defers), func(stmt *ast.DeferStmt) index.Answer {
		if answer := d.capturesAreReady(stmt); !answer.Holds() || d.canFailWithout(nil) {
			return answer
		}
		for _, e := range d.effectsOf(stmt) {
			cancels := e.Subject != nil && library.IsCancelFunc(e.Subject.Type())
			switch {
			case e.Kind == effects.Exits && e.Frame.Depth() <= 1 && !d.recovers(stmt):
				return index.Refuted(e.Node, "returning would run the deferred %s", d.Brief(e.Node)).
					Advise("tell cancellation apart there")
			case e.Kind.Has(effects.Closes|effects.Sends|effects.Signals) && !cancels && d.canFinish() &&
				!d.isUnshared(e, skippedStep{node: stmt}) && (e.Frame == nil || d.isSilent() || e.Kind != effects.Signals):
				return awaited(e.Node)
			}
		}
		return index.Proved()
	})
}

func (d *departure) recovers(stmt *ast.DeferStmt) bool {
	callee := d.Called(stmt.Call)
	return callee != nil && index.Some(index.Own[ast.Expr](callee.Body), func(e ast.Expr) bool { return d.CallTo(e, "recover") != nil })
}

// capturesAreReady answers whether a deferred closure finds the locals that it reads as it expects them on a failure.
func (d *departure) capturesAreReady(stmt *ast.DeferStmt) index.Answer {
	for id := range index.All[*ast.Ident](stmt) {
		v := d.LocalOf(id)
		_, addressed := d.Parent(id).(*ast.UnaryExpr)
		if v == nil || d.Owner(v) != d.fn || d.FuncOf(id) == d.fn && !addressed || d.IsTarget(id) {
			continue
		}
		setLater := slices.ContainsFunc(d.steps(), func(s skippedStep) bool { return d.IsAssigned(s.node, v) })
		switch {
		case index.IsError(v.Type()):
			if d.fn.ResultIndex(v) >= 0 || d.ScenarioAt(d.at).Known.Of(v) == index.Yes {
				continue
			}
		case !setLater, isPlain(v.Type()), d.canFailWithout(nil), d.IsNilAt(id, id) == index.No, d.isNilTested(id):
			continue
		}
		return index.Refuted(id, "deferred code reads %s, which would not be set as it expects", v.Name()).
			Advise("set it in a select's case for cancellation")
	}
	return index.Proved()
}

func (d *departure) isNilTested(id *ast.Ident) bool {
	test, _ := d.Parent(id).(ast.Expr)
	x, _ := d.NilTest(control.Condition{Expr: test})
	return x != nil
}

func isPlain(t types.Type) bool {
	_, ok := t.Underlying().(*types.Basic)
	return ok
}
