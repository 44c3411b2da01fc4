package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A stage is how far one object has got.
type stage uint8

const (
	// beforeGo is the constructor before its go statement.
	beforeGo stage = iota
	// beforeRun is from there to the call of Run.
	beforeRun
	// withManager is from when a manager is given the object until it is started.
	withManager
	inRun
	afterRun
)

// A progress is the state of one path.
type progress struct {
	stage   stage
	holders holders
	// dry says that the code is only being tried, to see whether it would call Run.
	dry bool
	// loop ranges over a slice that holds the object in an element. Its first pass stands for the one that gets it.
	loop    *ast.RangeStmt
	element *shape
	inPass  bool
}

// A seed is where the object comes from in a user: an expression's result, or a store through one of a call's arguments.
type seed struct {
	at     ast.Expr
	result int
	into   ast.Expr
	shape  *shape
}

// A handback is what has become of the object when a function returns.
type handback struct {
	stage stage
	// shape is that of a result, or of what the parameter into refers to if that is set.
	shape  *shape
	result int
	into   *types.Var
	// mayGiveUp says that the function can also fail without having called Run.
	mayGiveUp bool
}

// A handover is a handback that a function's callers have been given.
type handover struct {
	fn *index.Func
	handback
}

// An invocation is a function with the state in which it is entered.
type invocation struct {
	fn    *index.Func
	entry progress
}

const maxStartSteps = 50_000

// walk follows every path through fn from a node, and gives each return to leave.
func (p *startProof) walk(
	fn *index.Func, from ast.Node, origin seed, entry progress, leave func(*ast.ReturnStmt, handback),
) {
	step := func(before progress, m control.Move, origin seed) (progress, bool) {
		if p.steps++; p.steps > maxStartSteps {
			p.refuse(index.Undecided(nil, "the object goes to too many places"))
		}
		if !p.answer.Holds() {
			return before, false
		}
		e := &startMove{startProof: p, now: before, fn: fn, seed: origin, walked: map[*ast.CallExpr]bool{}}
		possible := e.move(m)
		if possible && (before.stage == e.now.stage || len(e.walked) > 0) {
			examined := before
			if p.examine(m, &examined, e.walked); examined.stage != before.stage {
				e.now.stage = examined.stage
			}
		}
		if stmt := m.Return(); stmt != nil {
			leave(stmt, e.handback(entry))
		} else if origin.shape == nil && from != fn.Body && before.isHeld() &&
			!e.now.isHeld() && e.now.stage == beforeRun {
			p.goesWithoutRun(m.Assigner())
		}
		return e.now, possible
	}
	more := true
	if from != fn.Body {
		// The seed counts once: when its statement runs again, it makes another object.
		if entry, more = step(entry, control.Move{Node: p.a.Visited(from)}, origin); more {
			origin = seed{}
		}
	}
	if more {
		control.Walk(p.a.Control, from, entry, func(before progress, m control.Move) (progress, bool) {
			return step(before, m, origin)
		})
	}
}

func (now progress) isHeld() bool { return now.holders != holders{} || now.loop != nil }

// goesWithoutRun records that a path ends at a node with Run not called. A test may do that, if it has not waited.
func (p *startProof) goesWithoutRun(at ast.Node) {
	if at == nil {
		at = p.Creation
	}
	p.note(&p.withoutRun, at)
}

// followUser walks a function that has come by the object, and then those that it hands the object up to.
func (p *startProof) followUser(fn *index.Func, from ast.Node, origin seed, entry progress) {
	var handed []handback
	runs := len(p.runs)
	goesOn := entry.stage > beforeRun
	p.walk(fn, from, origin, entry, func(stmt *ast.ReturnStmt, out handback) {
		switch {
		case out.shape == nil && out.stage != beforeRun, out.stage <= beforeRun && p.a.GivesUp(stmt):
			goesOn = goesOn || out.stage > beforeRun
		case out.stage == beforeGo:
			p.refuse(index.Refuted(stmt, "not every object starts it"))
		case out.shape == nil:
			p.goesWithoutRun(stmt)
		case out.stage == afterRun && !p.a.FileOf(stmt).Test:
			p.refuse(index.Refuted(stmt, "the object is handed on once %s has returned", p.name))
		default:
			if out.stage > beforeRun {
				p.note(&p.matters, stmt)
			}
			handed = append(handed, out)
		}
	})
	if !goesOn && len(handed) == 0 && len(p.runs) == runs && !p.someRunIn(fn) {
		p.goesWithoutRun(origin.at)
	}
	for _, out := range handed {
		if key := (handover{fn, out}); !p.handed[key] {
			p.handed[key] = true
			p.followCallers(fn, out)
		}
	}
}

// someRunIn reports whether a walk has seen fn start Run, which it may do without ever returning.
func (p *startProof) someRunIn(fn *index.Func) bool { return p.runs[fn.Node] }

// followCallers follows the object out of fn to each of its callers, in tests too.
func (p *startProof) followCallers(fn *index.Func, out handback) {
	invocations := p.a.InvocationsOf(fn)
	callers := slices.Clone(invocations.Calls)
	p.refuse(invocations.Seen)
	unseen := len(invocations.Handovers) > 0
	if fn.Obj != nil {
		p.refuse(p.leftOutUser(fn.Obj))
		unseen = unseen || p.a.IsAPI(fn.Obj)
		for _, use := range p.a.TestUses(fn.Obj) {
			if call := p.a.CallOf(use); call == nil {
				p.refuse(index.Undecided(use, "a test uses %s as a value", fn.Obj.Name()))
			} else if !slices.Contains(callers, call) {
				callers = append(callers, call)
			}
		}
	}
	if unseen && out.stage == beforeRun {
		p.refuse(p.unseenUsersRunIt(fn, out, len(invocations.Calls) > 0))
	} else if len(invocations.Calls) == 0 && out.stage == beforeRun && !p.a.FileOf(fn.Node).Test {
		p.refuse(index.Refuted(nil, "no user of the constructor is seen to call %s", p.name))
	}
	for _, call := range callers {
		origin := seed{at: call, result: out.result, shape: out.shape}
		if out.into != nil {
			origin.into, _ = p.a.Passed(call, fn, out.into)
		}
		if user := p.a.FuncOf(call); user == nil || p.a.Visited(call) == nil || out.into != nil && origin.into == nil ||
			p.a.HowRun(call) != control.AtOnce {
			p.refuse(index.Undecided(call, "the object cannot be followed from here to a call of %s", p.name))
		} else if p.answer.Holds() {
			p.followUser(user, call, origin, progress{stage: out.stage})
		}
	}
}

// unseenUsersRunIt answers whether code out of sight that is handed the object has nothing to do with it but run it.
func (p *startProof) unseenUsersRunIt(fn *index.Func, out handback, seenToRun bool) index.Answer {
	if out.into != nil {
		return index.Undecided(fn.Type, "code out of sight can call %s, and need not call %s", p.a.Describe(fn), p.name)
	}
	t, s := fn.Sig.Results().At(out.result).Type(), out.shape
	for s.step == index.Element {
		container, ok := t.Underlying().(interface{ Elem() types.Type })
		if !ok {
			break
		}
		t, s = container.Elem(), s.inner
	}
	if s.fn != nil {
		return index.Proved()
	}
	usable := func(what string) index.Answer {
		return index.Refuted(nil, "other modules can use %s from %s without calling %s", what, p.a.Describe(fn), p.name)
	}
	if fields, ok := index.Deref(t).Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			if _, isProduct := p.footprint.product(field); field.Exported() && !field.Embedded() &&
				(isProduct || s.field(field) != nil) {
				return usable(field.Name())
			}
		}
	}
	if !types.IsInterface(t) {
		t = types.NewPointer(index.Deref(t))
	}
	offersRun := false
	for selection := range types.NewMethodSet(t).Methods() {
		name := selection.Obj().Name()
		method, receiver := s.method(name)
		switch body := p.a.Source(method); {
		case !selection.Obj().Exported():
		case body == p.Run || body != nil && receiver != nil && p.wouldRun(body, holders{{body.Sig.Recv(), receiver}}):
			offersRun = true
		case p.mayNeedGoroutine(body, s, selection.Obj().(*types.Func)):
			return usable(name)
		}
	}
	if !offersRun || !seenToRun && !types.IsInterface(t) {
		return index.Refuted(nil, "no user of the constructor is seen to call %s", p.name)
	}
	return index.Proved()
}

// mayNeedGoroutine reports whether a method's result or effect may depend on the goroutine's work.
// body is nil for a method that is promoted from a field, or whose body is out of sight.
func (p *startProof) mayNeedGoroutine(body *index.Func, holder *shape, method *types.Func) bool {
	if body == nil && holder.named != nil {
		if concrete := index.Method(holder.named, method.Name()); concrete != nil {
			body = p.a.Source(concrete.Origin())
		}
	}
	if body == nil {
		return p.footprint.outside != nil || slices.ContainsFunc(p.footprint.products, func(made product) bool {
			return made.v.Embedded()
		})
	}
	return p.readsProduct(body.Body, nil) || p.footprint.outside != nil && !p.a.Only(body.Body, effects.Quiet).Holds() ||
		index.Some(index.AllIn[ast.Node](body), func(n ast.Node) bool {
			// What a method hands out, or starts, is used at a time of the caller's choosing.
			_, isLiteral := n.(*ast.FuncLit)
			_, starts := n.(*ast.GoStmt)
			stmt, returns := n.(*ast.ReturnStmt)
			return isLiteral || starts || returns && slices.ContainsFunc(stmt.Results, func(e ast.Expr) bool {
				return refers(p.a.TypeOf(e)) && !index.IsError(p.a.TypeOf(e)) && body.Sig.Recv() != nil &&
					p.a.Mentions(e, body.Sig.Recv())
			})
		})
}

// wouldRun reports whether a function may call Run, or hand the object back, if it is entered with these holders.
func (p *startProof) wouldRun(fn *index.Func, with holders) bool {
	out := p.invoke(fn, progress{stage: beforeRun, holders: with, dry: true})
	return out.stage != beforeRun || out.shape != nil && out.into == nil && out.shape.canRun()
}

// invoke walks a callee that is given the object, and merges what its paths do.
func (p *startProof) invoke(fn *index.Func, entry progress) handback {
	key := invocation{fn, entry}
	if known, ok := p.outcomes[key]; ok {
		return known
	}
	p.outcomes[key] = handback{stage: entry.stage} // recursion adds nothing that this walk will not find
	var merged *handback
	var withoutRun *ast.ReturnStmt
	mayGiveUp := false
	p.walk(fn, fn.Body, seed{}, entry, func(stmt *ast.ReturnStmt, out handback) {
		switch {
		case out.stage == entry.stage && p.a.GivesUp(stmt):
			mayGiveUp = true
			return
		case merged == nil:
			merged = &out
		case merged.shape != out.shape || merged.result != out.result || merged.into != out.into:
			p.lose(stmt, merged.shape)
			merged.shape = p.lose(stmt, out.shape)
		}
		if merged.stage = max(merged.stage, out.stage); out.stage == beforeRun {
			withoutRun = stmt
		}
	})
	if merged == nil {
		merged = &handback{stage: entry.stage}
		if p.someRunIn(fn) {
			merged.stage = max(entry.stage, inRun)
		}
	}
	if merged.stage > beforeRun && withoutRun != nil {
		p.goesWithoutRun(withoutRun)
	}
	merged.mayGiveUp = mayGiveUp && merged.stage != entry.stage
	p.outcomes[key] = *merged
	return *merged
}
