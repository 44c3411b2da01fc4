package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A LaterStart is a plan to start a goroutine in the Run of the object that its constructor makes.
type LaterStart struct {
	Goroutine *Goroutine
	// Creation makes the object, in the function that now starts the goroutine.
	Creation ast.Expr
	Run      *index.Func
	// Launch is the statement of Run before which it will start, and Signal what will end it.
	Launch ast.Stmt
	Signal index.Path
}

// MayStartLater is the proof of a later start. Every object has the goroutine now, and on every path of every
// user Run is called once, before anything needs the goroutine, and lasts for as long as the object is used.
func (a *Analysis) MayStartLater(s LaterStart) index.Answer {
	p := &startProof{
		a: a, LaterStart: s, name: s.Run.Obj.Name(), footprint: a.footprintOf(s.Goroutine), answer: index.Proved(),
		shapes: map[shape]*shape{}, outcomes: map[invocation]handback{},
		runs: map[ast.Node]bool{}, handed: map[handover]bool{},
	}
	p.matters = p.footprint.outside
	p.object = p.intern(shape{named: index.Named(a.TypeOf(s.Creation)).Origin()})
	return index.InTurn(p.owesNothing, p.isOnlyCreation, p.alwaysLaunches, p.usersRunIt,
		p.allRunsFollowed, p.lastsLongEnough)
}

// A startProof follows the object from its creation, along every path, to the call of Run and beyond.
type startProof struct {
	a *Analysis
	LaterStart

	name      string
	footprint *footprint
	object    *shape
	// answer is the first obstacle that a walk has met.
	answer index.Answer

	shapes   map[shape]*shape
	outcomes map[invocation]handback
	handed   map[handover]bool
	steps    int
	// runs are the references to Run that the walks have come to.
	runs map[ast.Node]bool

	// The rest is evidence from outside tests, each the first place of its kind, or nil.

	// matters shows that the goroutine's work can be missed while Run is not running: the object is used
	// for something besides being run, or the goroutine changes something outside it.
	matters ast.Node
	// withoutRun ends a path on which Run has not been called.
	withoutRun ast.Node
	// lost puts the object where it cannot be followed.
	lost ast.Node
	// delay is a wait before Run, and lingering one that lasts after Run has returned.
	delay, lingering ast.Node
	// concurrent starts Run beside its caller, and leaderOnly does so on one replica alone.
	concurrent, leaderOnly ast.Node
	// fallible is a way for Run, or for what calls it, to give up while the context lives on.
	fallible ast.Node
}

func (p *startProof) refuse(a index.Answer) {
	if p.answer.Holds() {
		p.answer = a
	}
}

// note keeps n as evidence, unless there is some already or n lies in a test.
func (p *startProof) note(evidence *ast.Node, n ast.Node) {
	if *evidence == nil && !p.a.FileOf(n).Test {
		*evidence = n
	}
}

// owesNothing answers whether the goroutine tells nobody that it has begun or ended, which has to happen exactly once.
func (p *startProof) owesNothing() index.Answer {
	for _, e := range p.footprint.effects {
		if e.Kind.Has(effects.Closes|effects.Signals|effects.Sends|effects.Receives) &&
			(e.Deferred || p.Goroutine.isOutsideLoop(e.Site())) {
			return index.Refuted(e.Node, "%s, which may happen only once", p.a.Explain(e))
		}
	}
	return index.Proved()
}

// isOnlyCreation answers whether no object that can be run is made elsewhere, and so would gain the goroutine.
func (p *startProof) isOnlyCreation() index.Answer {
	if !p.a.Program.Whole() {
		return index.Undecided(nil, "that depends on callers in other packages")
	}
	named := p.object.named
	creations := p.a.Creations(named)
	if len(p.a.TestUses(p.Run.Obj)) > 0 {
		creations = slices.Concat(creations, p.a.TestCreations(named))
	}
	for _, other := range creations {
		// "var _ I = &T{}" only asserts.
		if spec := index.Enclosing[*ast.ValueSpec](p.a.Index, other); other != p.Creation &&
			(spec == nil || !index.IsBlank(spec.Names[0])) {
			return index.Refuted(other, "an object that is made elsewhere has no such goroutine")
		}
	}
	return p.a.ModuleUsesKnown(named.Obj())
}

// alwaysLaunches answers whether Run gets to the launch unless it gives up, and needs nothing
// of the goroutine on the way.
func (p *startProof) alwaysLaunches() index.Answer {
	control.Walk(p.a.Control, p.Run.Body, struct{}{}, func(none struct{}, m control.Move) (struct{}, bool) {
		if !m.Outside(p.Launch) && (m.Node != nil || m.Enter != nil) ||
			m.Select != nil && index.Contains(p.Launch, m.Select) {
			return none, false
		}
		if stmt := m.Return(); stmt != nil && p.a.GivesUp(stmt) {
			p.note(&p.fallible, stmt)
		} else if stmt != nil {
			p.refuse(index.Refuted(stmt, "%s can return with nothing wrong, and the object would go without it", p.name))
		}
		p.examine(m, &progress{stage: beforeRun}, nil)
		return none, p.answer.Holds()
	})
	if way := p.a.ReturnBeforeEnd(p.Launch, p.Signal); way != nil {
		p.note(&p.fallible, way)
	}
	return p.answer
}

func (p *startProof) usersRunIt() index.Answer {
	constructor := p.a.FuncOf(p.Goroutine.Stmt)
	p.followUser(constructor, constructor.Body, seed{at: p.Creation, shape: p.object}, progress{})
	if p.withoutRun != nil {
		p.refuse(index.Refuted(p.withoutRun, "on some path %s never calls %s", p.a.FuncName(p.withoutRun), p.name))
	}
	return p.answer
}

// allRunsFollowed answers whether no call of Run lies off the paths that were walked, where it could be a second one.
func (p *startProof) allRunsFollowed() index.Answer {
	var references []ast.Expr
	for _, id := range p.a.Uses(p.Run.Obj) {
		references = append(references, p.a.Whole(id))
	}
	if p.lost != nil {
		for _, call := range p.a.InterfaceCalls(p.Run) {
			references = append(references, call.Fun)
		}
	}
	for _, reference := range references {
		if !p.runs[ast.Unparen(reference)] {
			return index.Undecided(reference, "%s may be called more than once", p.name)
		}
	}
	if p.lost != nil {
		return p.a.ModuleUsesKnown(p.Run.Obj)
	}
	return index.Proved()
}

// lastsLongEnough answers whether Run is running whenever the goroutine's work can be missed.
func (p *startProof) lastsLongEnough() index.Answer {
	if p.matters == nil {
		return index.Proved()
	}
	used := "its work matters outside " + p.name + " (" + p.a.Where(p.matters) + ")"
	switch {
	case p.leaderOnly != nil:
		return index.Refuted(p.leaderOnly, "%s happens only on the leader, while the object serves every replica", p.name)
	case p.delay != nil:
		return index.Refuted(p.delay, "%s, and there is a wait before %s would start it", used, p.name)
	case p.lingering != nil:
		return index.Refuted(p.lingering, "%s, and the program goes on once %s has returned", used, p.name)
	case p.concurrent == nil:
		return index.Proved()
	case p.fallible != nil:
		return index.Refuted(p.fallible, "%s, which can end while the object is still in use", used)
	}
	return p.a.ContextAt(p.Launch, contexts.Need{Outlives: true, Endless: true, Near: p.mentionsOf(p.Signal)}).Answer()
}

// mentionsOf returns the place in Run that declares a signal, for a Need's Near.
func (p *startProof) mentionsOf(signal index.Path) []ast.Node {
	if id := p.a.Declaration(signal.Root); id != nil {
		return []ast.Node{id}
	}
	return nil
}

// examine looks at what a move does while the goroutine, which would be running today, would not be.
// walked has the calls that the walk has gone into itself.
func (p *startProof) examine(m control.Move, now *progress, walked map[*ast.CallExpr]bool) {
	at := m.Node
	if m.Select != nil {
		at = m.Select
	} else if m.Enter != nil {
		at = m.Enter
	}
	if _, deferred := at.(*ast.DeferStmt); at == nil || deferred || now.dry ||
		now.stage == beforeGo || now.stage == inRun {
		return
	}
	switch inTest := p.a.FileOf(at).Test; {
	case inTest && now.stage == afterRun:
	case len(walked) == 0 && p.a.MoveMayWaitForEnd(m):
		switch now.stage {
		case withManager:
			now.stage = inRun // the manager has been started
		case afterRun:
			p.note(&p.lingering, at)
		default:
			p.refuse(index.Refuted(at, "%s can run for as long as the program does, and %s has not been called",
				p.a.Brief(at), p.name))
		}
	case m.Node != nil && !p.a.IsImplicit(at):
		p.examineEffects(at, now, walked)
	}
}

func (p *startProof) examineEffects(n ast.Node, now *progress, walked map[*ast.CallExpr]bool) {
	if loop, ok := p.a.Parent(n).(*ast.RangeStmt); ok && isChannel(p.a.TypeOf(loop.X)) {
		p.waits(loop.X, now)
	}
	if _, isLiteral := n.(*ast.FuncLit); isLiteral {
		return
	}
	for id := range index.Own[*ast.Ident](n) {
		if v := p.a.LocalOf(id); v != nil && !p.onlyHandsOn(id) {
			p.reads(id, v, now)
		}
	}
	inTest, home := p.a.FileOf(n).Test, p.a.FileOf(p.Creation).Pkg
	// Code of a third package that is not given the object can miss only work that reaches outside it.
	everywhere := p.footprint.outside != nil || inTest || p.mentionsHolder(n, now.holders)
	for e := range p.a.EffectsWithin(n, func(call *ast.CallExpr, fn *index.Func) bool {
		return !walked[call] &&
			(everywhere || p.a.FileOf(fn.Node).Pkg == home || p.a.FileOf(fn.Node).Pkg == p.a.FileOf(n).Pkg)
	}) {
		call, _ := e.Node.(*ast.CallExpr)
		switch {
		case e.Kind == effects.Reads:
			p.reads(e.Site(), e.Subject, now)
		case e.Kind.Has(effects.Sleeps | effects.Receives | effects.Waits):
			if !e.Optional || !p.a.givesUpAtOnce(e.Node) {
				p.waits(e.Site(), now)
			}
		case inTest && e.Kind == effects.Unknown && call != nil && !walked[call] && p.mayPollInTest(call):
			p.waits(e.Site(), now)
		}
		if !p.answer.Holds() {
			return
		}
	}
}

// onlyHandsOn reports whether a use of a local puts it in a literal or a variable, and does not look at it.
func (p *startProof) onlyHandsOn(id *ast.Ident) bool {
	var e ast.Expr = id
	if address, ok := p.a.Parent(e).(*ast.UnaryExpr); ok && index.Unaddress(address) == e {
		e = address
	}
	_, inLiteral := p.a.Parent(e).(*ast.KeyValueExpr)
	return p.a.Info(id).Defs[id] != nil || refers(p.a.TypeOf(e)) && (inLiteral || p.a.AssignedTo(e, 0) != nil)
}

// mayPollInTest matches calls such as require.Eventually(t, func() bool { … }, …) and synctest.Wait().
func (p *startProof) mayPollInTest(call *ast.CallExpr) bool {
	fn := p.a.Callee(call)
	return p.a.isLibraryCall(call) && fn.Pkg() != nil && fn.Pkg().Path() != "testing" &&
		(fn.Pkg().Path() == "testing/synctest" || slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
			return isFunc(p.a.TypeOf(arg))
		}))
}

func (p *startProof) reads(at ast.Node, v *types.Var, now *progress) {
	switch made, isProduct := p.footprint.product(v); {
	case !isProduct, p.a.FileOf(at).Test: // a test has to wait before it can rely on what it reads
	case now.stage == afterRun:
		p.refuse(index.Refuted(at, "%s is still used once %s has returned", v.Name(), p.name))
	case made.supplied:
		p.refuse(index.Refuted(at, "%s looks at its work in %s before %s could start it", p.a.Describe(p.a.FuncOf(at)),
			v.Name(), p.name))
	case p.a.DeclOf(at) != p.Run:
		p.note(&p.matters, at)
	}
}

func (p *startProof) waits(at ast.Node, now *progress) {
	switch {
	case now.stage == afterRun:
	case p.a.FileOf(at).Test:
		p.refuse(index.Refuted(at, "a test may be waiting for it without having called %s", p.name))
	case p.a.DeclOf(at) == p.a.DeclOf(p.Creation):
		p.refuse(index.Refuted(at, "the constructor may be waiting for it"))
	case p.a.DeclOf(at) == p.Run && p.readsProduct(p.Run.Body, p.Launch):
		p.refuse(index.Refuted(at, "%s may be waiting for it before it could start it", p.name))
	default:
		p.note(&p.delay, at)
	}
}

// readsProduct reports whether a function's body may read what the goroutine changes, before a statement of it if that
// is not nil.
func (p *startProof) readsProduct(body *ast.BlockStmt, before ast.Stmt) bool {
	for _, stmt := range body.List {
		if stmt == before {
			break
		}
		if index.Some(p.a.Effects(stmt), func(e effects.Effect) bool {
			_, isProduct := p.footprint.product(e.Subject)
			return isProduct
		}) {
			return true
		}
	}
	return false
}

// leftOutUser returns the answer for a file, a test or not, that may use a function and is not in this build.
func (p *startProof) leftOutUser(fn *types.Func) index.Answer {
	if outside := p.a.Search(fn, true).Outside; len(outside) > 0 {
		return index.Undecided(nil, "%s may use %s, and this build leaves that file out",
			p.a.Program.FileName(outside[0]), fn.Name())
	}
	return p.a.ModuleUsesKnown(fn)
}
