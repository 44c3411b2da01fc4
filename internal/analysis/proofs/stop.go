package proofs

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// CanStop is the proof for an added call of Stop or Close. It answers whether the call may be made just before
// an exit, on the value or on each in its list, behind a nil test where NeedsNilTest says so:
//
//   - the value has started, and is neither stopped nor in other hands, on any way there;
//   - nothing uses it afterwards, but for a reader that then ends quietly;
//   - it is not meant to run on, and the call ends its goroutines;
//   - the call cannot block or panic there;
//   - the call, and what the goroutines do as they end, touch only what was made for the value.
func (a *Analysis) CanStop(r *resources.Resource, exit resources.Exit) index.Answer {
	p := &stopProof{a: a, r: r, s: r.Service, exit: exit}
	return index.InTurn(p.alone, p.namesakes)
}

// CanStopLocal is CanStop for an ordinary way out of a function that never hands the value on.
func (a *Analysis) CanStopLocal(r *resources.Resource, exit resources.Exit) index.Answer {
	p := &stopProof{a: a, r: r, s: r.Service, exit: exit, local: true}
	if r.What == library.Ticker {
		return p.tickerStops()
	}
	return index.InTurn(p.alone, p.namesakes)
}

// NeedsNilTest reports whether the value, or one in its list, may be nil at an exit.
func (a *Analysis) NeedsNilTest(r *resources.Resource, exit resources.Exit) (current, listed bool) {
	if r.What == library.Ticker {
		return a.tickerMayBeNil(r, exit), false
	}
	optional, _ := a.Nilness(r)
	optional = optional && isNillable(r.Type)
	tested := r.Place.Steps == "" && slices.ContainsFunc(a.Facts(exit.Node), func(c control.Condition) bool {
		return a.Implies(c, r.Place.Root, false)
	})
	return !tested && (optional || !a.HasStarted(r, exit.Node)), optional
}

// A stopProof is CanStop for one exit.
type stopProof struct {
	a *Analysis

	r *resources.Resource
	// s is nil for a library's value.
	s    *resources.Service
	exit resources.Exit
	// local says that the exit need be no failure.
	local bool

	// setUp is the code that may have run on the value, but for unreadSetUp.
	setUp, unreadSetUp []resources.Site
	// undone says that Stop takes the value out of something that its start put it in.
	undone bool
}

func (p *stopProof) alone() index.Answer {
	return index.InTurn(
		p.hasStop,
		func() index.Answer { return p.r.Known },
		p.isRunning,
		p.isNotHiddenNil,
		func() index.Answer { return index.Every(slices.Values(p.r.Uses), p.allows) },
		p.serviceStops,
		p.isNotRegistered,
		p.isNotMeantToRunOn,
	)
}

// stopName names the added call for a message.
func (p *stopProof) stopName() string {
	if p.r.Closes {
		return "close"
	} else if p.r.Stop == nil {
		return p.valueName()
	}
	return p.r.Stop.Name()
}

func (p *stopProof) valueName() string {
	if p.r.Place.Root == nil {
		return "the " + p.r.What
	}
	return p.r.Place.String()
}

func (p *stopProof) hasStop() index.Answer {
	switch stop := p.r.Stop; {
	case p.r.IsFunc(), p.r.Closes:
	case stop == nil || !stop.Exported() && stop.Pkg() != p.a.FileOf(p.r.Start).Pkg.Types:
		name := types.TypeString(p.r.Type, (*types.Package).Name)
		return index.Refuted(nil, "%s has no method that stops its %s", name, p.r.What).
			Advise("add one, and call it before each such return")
	case stop.Signature().Params().Len() > 0:
		return index.Refuted(nil, "%s takes arguments", stop.Name()).
			Advise("choose them, and call it before each such return")
	}
	return index.Proved()
}

// isRunning answers whether the value's name holds nil or a running value at the exit, and its list only such values.
func (p *stopProof) isRunning() index.Answer {
	switch at, root := p.exit.Node, p.r.Place.Root; {
	case p.exit.Earlier && !p.hasPlainList():
		return index.Undecided(at, "what earlier passes of the loop started is in no plain list of its own").
			Advise("collect it in one, and stop each")
	case p.exit.Settled:
		return index.Refuted(at, "some ways here have stopped it already or handed it on, and a second %s may panic",
			p.stopName()).
			Advise("stop it on the others")
	case !p.exit.Current:
	case root == nil:
		return index.Undecided(at, "no variable names the %s", p.r.What).Advise("keep it in one, and stop it there")
	case p.exit.Failed || !p.a.HasStarted(p.r, at) && !p.isNilUntilStarted():
		return index.Refuted(at, "some ways here have not started it").Advise("stop it on those that have")
	case p.r.Place.Steps == "" && p.a.IsVolatile(root) && isNillable(root.Type()) || p.isFieldReplaced():
		return index.Undecided(at, "other code may assign %s", p.r.Place)
	}
	return index.Proved()
}

// isFieldReplaced reports whether a callee that is given the value's holder may assign the field that names it.
func (p *stopProof) isFieldReplaced() bool {
	field := p.r.Place.Last()
	if field == nil || !field.IsField() {
		return false
	}
	return slices.ContainsFunc(p.a.UsesOfVar(p.r.Place.Root, values.Query{}), func(u values.Use) bool {
		selector, _ := u.Node.(*ast.SelectorExpr)
		return u.Kind == values.Selected && p.a.VarOf(selector) == field && p.a.IsTarget(selector) &&
			p.a.FuncOf(selector) != p.r.Func &&
			p.a.CanFollow(p.r.Start, u.Site()) && p.a.CanFollow(u.Site(), p.exit.Node)
	})
}

// isNilUntilStarted reports whether the value's variable is only ever nil, or given the result of a start.
func (p *stopProof) isNilUntilStarted() bool {
	root := p.r.Place.Root
	if p.r.Launched || p.r.Place.Steps != "" || index.IsParameter(root) || !isNillable(root.Type()) {
		return false
	}
	starts := p.startsOfName()
	return !slices.ContainsFunc(p.a.Assignments(root), func(each index.Assignment) bool {
		_, declares := each.Node.(*ast.ValueSpec)
		return (!declares || each.Value != nil) &&
			!slices.ContainsFunc(starts, func(r *resources.Resource) bool { return r.Start == each.Value })
	})
}

func (p *stopProof) startsOfName() []*resources.Resource {
	return p.a.Resources(p.r.Func, func(call *ast.CallExpr) bool {
		return p.a.IsAssigned(p.a.Visited(call), p.r.Place.Root)
	})
}

// namesakes answers for the other starts whose values the name may hold at the exit, since one
// call stops whichever it is.
func (p *stopProof) namesakes() index.Answer {
	if !p.exit.Current || p.r.Launched || p.r.Place.Steps != "" {
		return index.Proved()
	}
	reaching, _ := p.a.Reaching(p.r.Place.Root, p.exit.Node)
	return index.Every(slices.Values(p.startsOfName()), func(other *resources.Resource) index.Answer {
		if other == p.r || !slices.ContainsFunc(reaching, func(each index.Assignment) bool {
			return each.Value == other.Start
		}) {
			return index.Proved()
		}
		exits := p.a.Abandoning(other, func(n ast.Node) bool { return n == p.exit.Node })
		if len(exits) == 0 || other.Stop == nil != (p.r.Stop == nil) ||
			other.Stop != nil && other.Stop.Name() != p.stopName() {
			return index.Undecided(other.Start, "%s may also hold a value that is not to be stopped there", p.r.Place)
		}
		return (&stopProof{a: p.a, r: other, s: other.Service, exit: exits[0], local: p.local}).alone()
	})
}

// hasPlainList reports whether the value's list starts empty, and gets nothing but each value of the start, once.
func (p *stopProof) hasPlainList() bool {
	list := p.r.List
	if list == nil || index.IsParameter(list) {
		return false
	}
	container, ok := list.Type().Underlying().(interface{ Elem() types.Type })
	if !ok || p.r.Stop != nil && index.Method(container.Elem(), p.r.Stop.Name()) == nil {
		return false
	}
	_, isMap := container.(*types.Map)
	var additions []ast.Node
	for _, u := range p.a.UsesOfVar(list, values.Query{}) {
		switch access, _ := u.Node.(*ast.IndexExpr); {
		case !p.a.CanFollow(u.Site(), p.exit.Node):
		case u.Kind == values.Indexed && access != nil && p.a.IsTarget(access):
			if !isMap || u.Frame != nil || len(index.AssignedBy(p.a.Parent(access))) > 1 {
				return false
			}
			additions = append(additions, access)
		}
	}
	for _, each := range p.a.Assignments(list) {
		if call := p.a.CallTo(each.Value, "append"); call != nil && len(call.Args) == 2 &&
			p.a.LocalOf(call.Args[0]) == list {
			additions = append(additions, call)
		} else if !p.isEmpty(each, isMap) {
			return false
		}
	}
	if additions = slices.Compact(additions); len(additions) != 1 {
		return false
	}
	return p.addsOnlyTheStart(additions[0])
}

// addsOnlyTheStart reports whether an addition to the list runs at most once for each start, and
// only for one that succeeded.
func (p *stopProof) addsOnlyTheStart(addition ast.Node) bool {
	if index.Contains(p.a.Visited(addition), p.r.Start) {
		return true
	}
	adds := func(m control.Move) bool { return m.Runs(addition) }
	starts := func(m control.Move) bool { return m.Runs(p.r.Start) }
	exits := p.a.Abandoning(p.r, func(n ast.Node) bool { return n == p.a.Visited(addition) })
	return p.r.Place.Root != nil && len(p.a.Assignments(p.r.Place.Root)) <= 2 && p.a.Dominates(p.r.Start, addition) &&
		!p.a.Reaches(addition, adds, starts) &&
		!slices.ContainsFunc(exits, func(exit resources.Exit) bool { return exit.Failed })
}

func (p *stopProof) isEmpty(each index.Assignment, isMap bool) bool {
	if call := p.a.CallTo(each.Value, "make"); call != nil {
		return isMap || p.a.Constant(call.Args[1]) != nil && p.a.Constant(call.Args[1]).String() == "0"
	}
	if literal, ok := each.Value.(*ast.CompositeLit); ok {
		return len(literal.Elts) == 0
	}
	_, declares := each.Node.(*ast.ValueSpec)
	return declares && each.Value == nil
}

func isNillable(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Pointer, *types.Interface, *types.Signature, *types.Chan:
		return true
	}
	return false
}

func (p *stopProof) isNotHiddenNil() index.Answer {
	holder := p.r.Type
	if last := p.r.Place.Last(); last != nil && p.exit.Current {
		holder = last.Type()
	}
	hides := types.IsInterface(holder)
	if p.exit.Earlier {
		hides = hides || types.IsInterface(p.r.List.Type().Underlying().(interface{ Elem() types.Type }).Elem())
	}
	if _, typed := p.a.Nilness(p.r); typed && hides {
		return index.Refuted(nil, "the %s may be a nil pointer inside an interface, which a nil test would miss",
			p.r.What).
			Advise("keep it in a variable of its own type, and stop it before each such return")
	}
	if p.r.Stop != nil && index.Method(holder, p.r.Stop.Name()) == nil {
		return index.Refuted(nil, "%s has no method %s", p.valueName(), p.stopName()).
			Advise("keep the %s in a variable of its own type, and stop it before each such return", p.r.What)
	}
	return index.Proved()
}

// allows answers whether one use of the value is unharmed by the added call.
func (p *stopProof) allows(u resources.Use) index.Answer {
	switch within := index.Contains(p.exit.Node, u.At); {
	case within && (p.exit.After || p.exit.Deferred):
	case within && u.Value != nil:
		return index.Refuted(u.At, "the return still uses %s", p.valueName()).
			Advise("build the error first, then stop it")
	case within, !p.a.CanFollow(u.At, p.exit.Node):
		return index.Proved()
	}
	switch {
	case u.Steps.Has(index.Inside): // a closure, whose own uses are listed
		return index.Proved()
	case p.a.Stops(p.r, u) || p.a.HandsOn(p.r, u): // on another path, or else the exit would be Settled
		return index.Proved()
	}
	switch u.Kind {
	case values.Held, values.Captured, values.Spawned, values.Deferred, values.Compared, values.Inspected, values.Lent:
		return index.Proved()
	case values.Opaque, values.Exposed:
		return p.a.Unknown(u.Use, p.valueName())
	case values.SentOn:
		return p.allowsSend(u)
	}
	if u.Mode != control.AtOnce && !p.r.IsLaunch(u.At) {
		return p.allowsLater(u)
	}
	if selector, ok := u.Node.(*ast.SelectorExpr); ok && p.a.CallOf(selector) != nil &&
		library.RecordsEvent(p.a.Callee(p.a.CallOf(selector))) {
		return index.Refuted(u.Node, "%s could drop the event that was just recorded", p.stopName())
	}
	return index.Proved()
}

// allowsSend judges a send on a channel of the value. Closing that channel has the work finished, but no more sent.
func (p *stopProof) allowsSend(u resources.Use) index.Answer {
	closed := p.r.Closes || p.s != nil && slices.ContainsFunc(p.s.Signals, func(signal *resources.Signal) bool {
		call, _ := signal.Node.(*ast.CallExpr)
		return call != nil && p.a.CalleeName(call) == "close" &&
			p.a.VarOf(signal.Subject) == p.a.VarOf(p.a.Resolve(u.Value))
	})
	switch {
	case p.r.IsLaunch(u.At) && (u.Frame != nil || !closed), u.Mode == control.AtOnce && closed:
		return index.Proved()
	case u.Mode == control.AtOnce:
		return index.Refuted(u.At, "%s could drop the work that %s was given", p.stopName(), p.valueName()).
			Advise("decide whether that work must finish, and then stop it before each such return")
	}
	return p.stillUsed(u)
}

// allowsLater judges a use that can happen after the exit.
func (p *stopProof) allowsLater(u resources.Use) index.Answer {
	selector, _ := u.Node.(*ast.SelectorExpr)
	var call *ast.CallExpr
	if selector != nil {
		call = p.a.CallOf(selector)
	}
	switch isQueue := p.s == nil && p.r.What == library.WorkQueue; {
	case u.Kind == values.Ranged && u.Steps == "" && isChannelType(p.a.TypeOf(u.Value)):
		return p.readerEnds(u, u.Value, index.No)
	case u.Kind == values.Received:
		return p.readerEnds(u, u.Node.(ast.Expr), index.No)
	case u.Kind == values.Selected && isChannelType(p.a.TypeOf(selector)) && p.a.GivesChannel(u.Use),
		u.Kind == values.Method && p.a.GivesChannel(u.Use):
		return index.Proved() // what is done with the channel is listed
	case u.Kind == values.Method && isQueue && library.FeedsQueue(selector.Sel.Name):
		return index.Proved()
	case u.Kind == values.Method && isQueue && call != nil && selector.Sel.Name == "Get":
		return p.readerEnds(u, call, index.Yes)
	}
	return p.stillUsed(u)
}

func isChannelType(t types.Type) bool {
	_, ok := t.Underlying().(*types.Chan)
	return ok
}

func (p *stopProof) stillUsed(u resources.Use) index.Answer {
	user := map[control.RunMode]string{control.Deferred: "deferred code", control.InGoroutine: "a goroutine"}[u.Mode]
	if user == "" {
		user = "a function value that is handed on"
	}
	return index.Refuted(u.At, "%s could still use %s after %s", user, p.valueName(), p.stopName()).
		Advise("end that use first, or set it up after the last step that can fail, and stop the %s before each such return",
			p.r.What)
}

func (p *stopProof) isNotRegistered() index.Answer {
	if p.r.Shared == nil || p.undone {
		return index.Proved()
	}
	return index.Refuted(p.r.Shared, "its set-up lets other code use %s, and %s does not undo that",
		p.valueName(), p.stopName())
}

// isNotMeantToRunOn matters where the value does work that others see: it has goroutines of the main modules.
func (p *stopProof) isNotMeantToRunOn() index.Answer {
	if p.local {
		return p.isDoneWith()
	}
	if p.s == nil && !slices.ContainsFunc(p.r.Uses, func(u resources.Use) bool { return u.Kind == values.Spawned }) {
		return index.Proved()
	}
	const advice = "if it is not, stop it before each such return"
	if !p.a.HasOwner(p.r) {
		return index.Refuted(nil, "nothing stops or keeps %s on success either, so it may be meant to run on",
			p.valueName()).Advise(advice)
	}
	if stmt, ok := p.exit.Node.(*ast.ReturnStmt); ok {
		for id := range index.All[*ast.Ident](stmt) {
			if v := p.a.LocalOf(id); v != nil && isReference(v.Type()) && !index.IsError(v.Type()) &&
				p.a.Parent(id) == stmt && p.a.Mentions(p.r.Start, v) {
				return index.Refuted(stmt, "the return gives the caller %s, which %s works on",
					v.Name(), p.valueName()).Advise(advice)
			}
		}
	}
	branch := p.a.Parent(p.exit.Node)
	if branch == p.r.Func.Body {
		branch = p.exit.Node
	}
	if library.SaysItRunsOn(p.a.Text(branch)) {
		return index.Refuted(p.exit.Node, "the wording of the return suggests that %s is meant to run on",
			p.valueName()).Advise(advice)
	}
	return index.Proved()
}
