package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// judge checks what one statement or test does after the end. routine says that any event would lead to it.
func (p *path) judge(n ast.Node, level care, routine bool, s control.Scenario) {
	if again := p.a.reentry(n); again != nil && !index.Contains(p.start, again) && !routine && level != aware {
		p.object(p.respins(again))
	}
	if level == aware {
		return
	}
	home := p.a.FileOf(n).Pkg.Types
	enter := func(call *ast.CallExpr, callee *index.Func) bool {
		return !p.isBehind(call, s) && (level == strict || !routine && p.a.FileOf(callee.Node).Pkg.Types == home)
	}
	for call := range index.Own[*ast.CallExpr](n) {
		if !p.isBehind(call, s) && (p.a.Exits(call) || p.isFatalCheck(call, s)) {
			p.crashes(call)
		}
	}
	for e := range p.a.EffectsWithin(n, enter) {
		switch call, _ := e.Site().(*ast.CallExpr); {
		case !p.answer.Holds():
			return
		case index.Contains(p.start, e.Site()), e.Site() == p.from, call != nil && p.isBehind(call, s):
		case e.Kind == effects.Exits:
			p.crashes(e.Node)
		case routine:
		case e.Kind.Has(effects.Sends|effects.Closes) || e.Kind == effects.Signals && p.a.isGroup(e.Subject):
			p.wake(e, level, s)
		case level == strict && !p.a.isHarmless(e, p.ending, p.expected):
			p.goesOn(e)
		}
	}
}

func (p *path) goesOn(e effects.Effect) {
	objection := p.a.Objection(e)
	objection.At, objection.Why = e.Site(), "once "+p.what+", the code goes on as if all were well, and "+objection.Why
	p.object(objection.Advise("make it tell cancellation apart and give up then, and run fixlife again"))
}

// isBehind reports whether a call has been made already, or will do nothing:
// wait.Until on the ended signal, or a check such as must(err) of an error that is nil.
func (p *path) isBehind(call *ast.CallExpr, s control.Scenario) bool {
	return index.Contains(p.start, call) || library.ChecksBeforeWorking(p.a.Callee(call)) && p.a.isTold(call, p.ending) ||
		len(call.Args) == 1 && index.IsError(p.a.TypeOf(call.Args[0])) &&
			p.a.IsSet(call.Args[0], s) == index.No && p.a.ExitsOnError(call, call.Args[0])
}

// isFatalCheck matches must(err), where err may be set.
func (p *path) isFatalCheck(call *ast.CallExpr, s control.Scenario) bool {
	return slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		return index.IsError(p.a.TypeOf(arg)) && p.a.IsSet(arg, s) != index.No && p.a.ExitsOnError(call, arg)
	})
}

func (p *path) crashes(at ast.Node) {
	if call, _ := at.(*ast.CallExpr); p.startUp && p.a.DeclOf(at) != nil && p.a.DeclOf(at).IsMain() &&
		p.a.CallTo(call, "panic") == nil {
		return
	}
	p.object(index.Refuted(at, "once %s, %s would end the process", p.what, p.a.Brief(at)).
		Advise("make the code return when the context has ended, and run fixlife again"))
}

// isHarmless reports whether an effect could not matter to anyone if the work that it follows was cut short.
// expected says that even a sign that the work is over would be taken for success.
func (a *Analysis) isHarmless(e effects.Effect, ending Ending, expected bool) bool {
	const idle = effects.Reads | effects.Logs | effects.Sleeps | effects.Receives | effects.Waits | effects.Locks | effects.Unlocks | effects.Queries
	call, _ := e.Node.(*ast.CallExpr)
	switch {
	case e.Kind.Has(idle):
		return true
	case e.Kind == effects.Assigns && a.Owner(e.Path.Root) == a.FuncOf(e.Site()):
		return true
	case e.Kind == effects.Assigns, e.Kind == effects.Writes:
		return !expected && a.clears(e.Node)
	case call == nil:
		return false
	case a.Receiver(call) != nil && library.IsWatcher(a.TypeOf(a.Receiver(call))),
		library.RetrySource(a.Index, call) != nil:
		return true
	case e.Kind == effects.Signals:
		return !expected || library.IsCancelFunc(a.TypeOf(call.Fun))
	case e.Kind == effects.Commands, e.Kind == effects.Unknown:
		// A library does nothing more for a context that has ended.
		fn := a.Callee(call)
		return fn != nil && !a.Program.Owns(fn.Pos()) &&
			slices.ContainsFunc(a.Results(call), index.IsError) && a.isTold(call, ending)
	}
	return false
}

// clears reports whether a write only takes something back, as "c.running = false" and "delete(c.watchers, key)" do.
func (a *Analysis) clears(write ast.Node) bool {
	unset := func(e ast.Expr) bool {
		return (a.IsNil(e) || a.Constant(e) != nil) && a.IsSet(e, control.Scenario{}) == index.No
	}
	switch write := write.(type) {
	case *ast.AssignStmt:
		return !slices.ContainsFunc(write.Rhs, func(e ast.Expr) bool { return !unset(e) })
	case *ast.CallExpr:
		return a.CallTo(write, "delete") != nil ||
			a.MethodCall(write, "Store") != nil && len(write.Args) == 1 && unset(write.Args[0])
	}
	return false
}

// reentry returns a reference under n by which the function around n can come to run again, or nil.
func (a *Analysis) reentry(n ast.Node) ast.Node {
	home := a.FuncOf(n)
	seen := map[*index.Func]bool{}
	var leadsBack func(id *ast.Ident) bool
	leadsBack = func(id *ast.Ident) bool {
		obj := a.ObjectOf(id)
		if obj == nil || obj.Pkg() != a.FileOf(n).Pkg.Types || a.Info(id).Uses[id] == nil {
			return false
		}
		if _, callable := obj.Type().Underlying().(*types.Signature); !callable {
			return false
		}
		fn := a.FuncValue(a.Whole(id))
		if fn == nil || seen[fn] {
			return false
		}
		seen[fn] = true
		return index.Contains(fn.Node, home.Node) || index.Some(index.AllIn[*ast.Ident](fn), leadsBack)
	}
	for id := range index.All[*ast.Ident](n) {
		if leadsBack(id) {
			return id
		}
	}
	return nil
}

// leave follows a return: through the deferred calls, and into each caller.
func (p *path) leave(stmt *ast.ReturnStmt, level care, s control.Scenario) {
	fn := p.a.FuncOf(stmt)
	next := resumption{outcome: p.a.outcomeOf(stmt, s), care: level, expected: p.expected}
	if len(stmt.Results) == 1 && stmt.Results[0] == p.from && p.arrival == returned {
		next.outcome = p.outcome
	}
	next.failed = fn.ReturnsError() && next.outcome[min(fn.Sig.Results().Len(), maxResults)-1] == index.Yes
	next.expected = next.expected || !next.failed && p.arrival != returned && p.returnsData(stmt, next.outcome)
	if slices.Contains(p.usualOutcomes, next.outcome) || p.lastsOtherwise(fn) ||
		library.AnswersSync(fn.Obj) && next.care == strict && p.a.Satisfies(fn.Obj) != "" {
		next.care = aware
	}
	if next.care != aware {
		p.runDeferred(stmt, next, s)
	}
	if p.request && next.failed {
		if p.copesAlready(fn) {
			return
		}
		// Far up, it is one of the many errors that a caller has to expect.
		if next.reports = min(p.reports+1, maxReports); next.reports == maxReports {
			next.care = max(next.care, lenient)
		}
	}
	// One that gives no result has never told its callers whether a request worked.
	tells := !p.request || fn.Sig.Results().Len() > 0
	if unseen := p.intoCallers(fn, next); unseen && tells && next.care == strict && next.expected && !next.failed &&
		!p.standsOut(stmt, next.outcome) {
		p.object(index.Refuted(p.from, "once %s, %s returns as if it had seen what it was waiting for",
			p.what, p.a.Describe(fn)).
			Advise("make it return an error then, and run fixlife again"))
	}
}

// intoCallers resumes each call of a function, and reports whether there may be others.
func (p *path) intoCallers(fn *index.Func, next resumption) (unseen bool) {
	if p.frame != nil && p.frame.Callee == fn {
		next.from, next.frame = p.frame.Call, p.frame.Outer
		p.resume(next)
		return false
	}
	if p.frame != nil && index.Contains(p.frame.Callee.Node, fn.Node) {
		next.frame = p.frame
	}
	invocations := p.a.InvocationsOf(fn)
	for _, call := range invocations.Calls {
		next.from = call
		p.resume(next)
	}
	unseen = fn.IsMain() || !invocations.Seen.Holds() || !p.a.NamedCallersKnown(fn).Holds()
	for _, handover := range invocations.Handovers {
		next.from = handover.Node
		unseen = !p.resumeLibrary(next) || unseen
	}
	return unseen
}

// lastsOtherwise reports whether a function with no results would have gone on to run until
// it was told to stop. Its callers then take any return for that.
func (p *path) lastsOtherwise(fn *index.Func) bool {
	if fn.Sig.Results().Len() > 0 {
		return false
	}
	wait := p.a.BlockingStatement(fn)
	return wait != nil && !index.Contains(wait, p.start) && p.a.CanFollow(p.start, wait) &&
		index.Some(index.Own[ast.Expr](wait), func(e ast.Expr) bool { return p.a.HasEnded(e, p.ending) })
}

func (p *path) resume(next resumption) {
	if p.a.HowRun(next.from.(*ast.CallExpr)) == control.AtOnce {
		p.follow(next)
	}
}

// resumeLibrary follows a return into a library that has run the function. It reports whether the tables tell how.
func (p *path) resumeLibrary(next resumption) bool {
	call := next.from.(*ast.CallExpr)
	fn, last := p.a.Callee(call), index.Unknown
	if next.failed {
		last = index.Yes
	}
	switch {
	case library.Spawns(fn):
		p.wakeJoins(p.a.ReceiverPath(call).Last(),
			resumption{outcome: outcome{last}, care: next.care, failed: next.failed, expected: next.expected})
		return true
	case library.CallsRepeatedly(fn) && !p.a.isTold(call, p.ending) &&
		(!next.failed || library.PackageOf(fn) != library.WaitPackage):
		p.object(p.respins(call))
		return true
	case library.CallsRepeatedly(fn) && (len(p.a.Results(call)) == 0 || next.outcome[0] == index.No && !next.failed):
		return true // it ends on the signal, as it did before
	case library.CallsBack(fn):
		next.outcome = outcome{}
		next.outcome[min(p.a.countOf(call), maxResults)-1] = last
		p.resume(next)
		return true
	}
	return library.CallsOnce(fn) && p.a.FuncOf(p.start).Sig.Results().Len() == 0
}

// returnsData reports whether a return hands back something that was gathered.
func (p *path) returnsData(stmt *ast.ReturnStmt, o outcome) bool {
	fn := p.a.FuncOf(stmt)
	for i := range min(fn.Sig.Results().Len(), maxResults) {
		value := p.a.ReturnedAt(fn, stmt, i)
		if value != nil && o[i] != index.No && p.a.Constant(value) == nil &&
			!index.IsError(fn.Sig.Results().At(i).Type()) {
			return true
		}
	}
	return false
}

// standsOut reports whether a return gives false or nil where its function can also give something else.
func (p *path) standsOut(stmt *ast.ReturnStmt, o outcome) bool {
	fn := p.a.FuncOf(stmt)
	for i := range min(fn.Sig.Results().Len(), maxResults) {
		if o[i] == index.No && !index.IsError(fn.Sig.Results().At(i).Type()) &&
			index.Some(index.OwnIn[*ast.ReturnStmt](fn), func(other *ast.ReturnStmt) bool {
				return p.a.outcomeOf(other, control.Scenario{})[i] != index.No && !p.a.IsFailure(other)
			}) {
			return true
		}
	}
	return false
}

// runDeferred checks the deferred calls. They are meant for any way out, so they may do all but crash or
// start again, unless nothing tells this one from the end of a wait that was met.
func (p *path) runDeferred(stmt *ast.ReturnStmt, next resumption, s control.Scenario) {
	defers, _ := p.a.DefersAt(stmt)
	deferred := *p
	deferred.expected = next.expected
	mistaken := !p.request && next.care == strict && next.expected && !next.failed && !p.standsOut(stmt, next.outcome)
	for _, each := range defers {
		if again := p.a.reentry(each); again != nil {
			p.object(p.respins(again))
		}
		recovers := index.Some(index.All[ast.Expr](each), func(e ast.Expr) bool {
			return p.a.CallTo(e, "recover") != nil
		})
		for e := range p.a.EffectsWithin(each, func(_ *ast.CallExpr, fn *index.Func) bool {
			return p.a.FileOf(fn.Node).Pkg == p.a.FileOf(each).Pkg
		}) {
			switch {
			case e.Kind == effects.Exits && !recovers:
				p.crashes(e.Node)
			case e.Kind.Has(effects.Sends|effects.Closes) || e.Kind == effects.Signals && p.a.isGroup(e.Subject):
				deferred.wake(e, next.care, s)
			case mistaken && !recovers && !p.a.isHarmless(e, p.ending, true):
				p.goesOn(e)
			}
		}
	}
}

func (a *Analysis) isGroup(v *types.Var) bool {
	return v != nil && library.Joins(index.Method(v.Type(), "Wait"))
}

// wake follows a send, a close or a Done to the code that waits for it.
func (p *path) wake(e effects.Effect, level care, s control.Scenario) {
	next := resumption{care: level, expected: p.expected}
	var channel ast.Expr
	switch n := e.Node.(type) {
	case *ast.SendStmt:
		channel, next.outcome = n.Chan, outcome{p.a.IsSet(n.Value, s), index.Yes}
		next.failed = next.outcome[0] == index.Yes && index.IsError(p.a.TypeOf(n.Value))
	case *ast.CallExpr:
		if e.Kind == effects.Signals {
			p.wakeJoins(e.Subject, next)
			return
		}
		channel, next.arrival, next.outcome = n.Args[0], closed, outcome{index.No, index.No}
	}
	receives, complete := p.a.receivesOn(channel)
	for _, receive := range receives {
		woken := next
		woken.from, woken.frame = receive, nil
		woken.expected = next.expected ||
			next.arrival == closed && p.a.carriesWork(channel) && p.a.awaitsSomething(receive)
		p.follow(woken)
	}
	if !complete && level == strict && next.expected && !next.failed &&
		(next.outcome[0] != index.No || !index.IsBool(p.a.elementOf(channel))) {
		p.object(index.Refuted(e.Node, "once %s, %s says that what it was waiting for has happened",
			p.what, p.a.Brief(e.Node)).
			Advise("make it tell cancellation apart, and run fixlife again"))
	}
}

func (a *Analysis) elementOf(channel ast.Expr) types.Type {
	if carrier, ok := a.TypeOf(channel).Underlying().(*types.Chan); ok {
		return carrier.Elem()
	}
	return types.Typ[types.Invalid]
}

func (p *path) wakeJoins(group *types.Var, next resumption) {
	if group == nil {
		p.object(index.Undecided(p.from, "who waits for this goroutine cannot be told"))
		return
	}
	groups := []*types.Var{group}
	if id := p.a.Declaration(group); index.IsParameter(group) && id != nil {
		for _, origin := range p.a.Origins(values.Value{Expr: id}) {
			groups = append(groups, p.a.PathOf(origin.From.Expr).Last())
		}
	}
	for _, v := range groups {
		if v == nil {
			continue
		}
		for _, u := range p.a.UsesOfVar(v, values.Query{Everywhere: true}) {
			if call, ok := u.Node.(*ast.CallExpr); ok && u.Kind == values.Lent && library.Joins(p.a.Callee(call)) {
				next.from = call
				p.resume(next)
			}
		}
	}
}

// receivesOn lists the receive expressions and range statements that may read a channel, and says whether that is all.
func (a *Analysis) receivesOn(channel ast.Expr) (receives []ast.Node, complete bool) {
	var uses []values.Use
	complete = true
	for _, origin := range a.Origins(values.Value{Expr: channel}) {
		if origin.Kind == values.Made {
			uses = append(uses, a.UsesOf(origin.From.Expr, values.Query{Everywhere: true})...)
		} else if origin.Kind != values.Zero {
			complete = false
			if given := a.LocalOf(origin.From.Expr); given != nil && given != a.LocalOf(channel) {
				uses = append(uses, a.UsesOfVar(given, values.Query{Everywhere: true})...)
			}
		}
	}
	if v := a.PathOf(channel).Last(); !complete && v != nil {
		uses = append(uses, a.UsesOfVar(v, values.Query{Everywhere: true})...)
	}
	for _, u := range uses {
		switch {
		case u.Steps.Has(index.Inside):
		case u.Escapes():
			complete = false
		case (u.Kind == values.Received || u.Kind == values.Ranged) && !slices.Contains(receives, u.Node):
			receives = append(receives, u.Node)
		}
	}
	return receives, complete
}
