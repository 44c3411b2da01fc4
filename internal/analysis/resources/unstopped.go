package resources

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// An Omission is a resource that its function keeps to itself, and leaves running on some ways out.
type Omission struct {
	// Leak has the ways out of the function, or of a pass of its loop. It may have none if there is a Reader.
	Leak
	// Reader, if not nil, is the resource as the one goroutine that reads it has it, with that goroutine's ways out.
	Reader *Leak
	// Launch starts that goroutine.
	Launch *ast.CallExpr
}

// FirstExit returns the way out that a message should name.
func (o *Omission) FirstExit() Exit {
	if o.Reader != nil {
		return o.Reader.Exits[0]
	}
	return o.Exits[0]
}

// Unstopped returns the ways out on which a resource is left running. If there are none, it
// returns nil, with the reason where that is other than a stop on every way.
func (a *Analysis) Unstopped(r *Resource) (o *Omission, excuse string) {
	if at := a.handover(r); at != nil {
		return nil, "the " + r.What + " is handed on at " + a.Where(at)
	}
	t := a.newTypestate(r)
	if t.settled || r.Stop == nil && !r.IsFunc() && !r.Closes && r.What != library.Ticker {
		return nil, ""
	}
	o = &Omission{Leak: Leak{Resource: r}}
	if o.Launch = a.soleReader(r); o.Launch != nil {
		t.events[a.Visited(o.Launch)] |= settles
		o.Reader = a.readerLeak(r, o.Launch)
	}
	o.Exits = t.uncancelled(t.waysOut, func(ast.Node) bool {
		return o.Launch == nil && slices.ContainsFunc(r.Uses, isReadByGoroutine)
	})
	if len(o.Exits) == 0 && o.Reader == nil {
		return nil, ""
	}
	if o.Launch == nil {
		o.Exits = slices.DeleteFunc(o.Exits, func(exit Exit) bool { return !a.hasNoMoreUse(r, exit) })
	}
	if len(o.Exits) == 0 && o.Reader == nil {
		return nil, "nothing stops the " + r.What + ", but it seems meant to run on"
	}
	return o, ""
}

// hasNoMoreUse reports whether a resource has served its purpose by an exit, as opposed to being left to work on.
func (a *Analysis) hasNoMoreUse(r *Resource, exit Exit) bool {
	inUse := slices.ContainsFunc(r.Uses, func(u Use) bool {
		method := a.methodOf(u)
		return a.CanFollow(u.At, exit.Node) && !r.IsLaunch(u.At) &&
			(u.Mode == control.InGoroutine && !a.IsJoined(u.At) ||
				method != nil && library.AddsHandler(method.Name()) && !a.onlyWakes(r.Func, u))
	})
	switch {
	case r.What == library.Channel:
		return slices.ContainsFunc(r.Uses, func(u Use) bool {
			return a.rangesToTheEnd(u) && a.CanFollow(u.At, exit.Node)
		})
	case r.What == library.Ticker:
		return !inUse
	case a.StopsInTheEnd(r) || a.IsCleanup(exit.Node):
		return true
	case inUse || a.makesIdleQueue(r.Start):
		return false
	}
	return r.Service == nil && r.What != library.Informer || a.Consumes(r) ||
		slices.ContainsFunc(r.Uses, func(u Use) bool { return a.onlyWakes(r.Func, u) })
}

func (a *Analysis) makesIdleQueue(start *ast.CallExpr) bool {
	inner, _ := a.Unwrapped(start)
	call, ok := inner.(*ast.CallExpr)
	return ok && library.MakesIdleQueue(a.Callee(call))
}

// IsJoined reports whether n lies in the start of a goroutine that its function waits for.
func (a *Analysis) IsJoined(n ast.Node) bool {
	launch := a.launchAround(n)
	return launch != nil && a.Joined(launch)
}

func (a *Analysis) launchAround(n ast.Node) *ast.CallExpr {
	if stmt := a.Statement(n); stmt != nil {
		for call := range index.Own[*ast.CallExpr](stmt) {
			if a.startsGoroutine(call) {
				return call
			}
		}
	}
	return nil
}

// StopsInTheEnd reports whether the function stops a resource on every way through the last
// statement of the block that starts it. The ways that miss the stop are then the early ones.
func (a *Analysis) StopsInTheEnd(r *Resource) bool {
	return index.Memo(a.Index, "stops in the end", r, func() bool {
		block := index.Statements(cmp.Or[ast.Node](a.passOf(r), r.Func.Body))
		last := block[len(block)-1]
		return slices.ContainsFunc(r.Uses, func(u Use) bool {
			return a.Stops(r, u) && !r.IsLaunch(u.At) && !a.leadsOnlyToFailure(u.At)
		}) &&
			!slices.ContainsFunc(a.newTypestate(r).waysOut(), func(exit Exit) bool {
				return exit.Node == last || a.IsImplicit(exit.Node)
			})
	})
}

func (a *Analysis) leadsOnlyToFailure(n ast.Node) bool {
	return a.Visited(n) != nil &&
		!a.Reaches(n, func(m control.Move) bool { return m.Return() != nil && !a.IsFailure(m.Return()) }, nil) &&
		a.Reaches(n, func(m control.Move) bool { return m.Return() != nil }, nil)
}

// waysOut lists, in source order, the returns, the ends of a pass and the assignments to its
// name that abandon the resource.
func (t *typestate) waysOut() []Exit {
	if t.settled {
		return nil
	}
	running, settled := t.ends(index.No)
	var failed map[Exit]bool
	if !t.r.inherited && slices.ContainsFunc(t.Results(t.r.Start), index.IsError) &&
		t.HowRun(t.r.Start) == control.AtOnce {
		failed, _ = t.ends(index.Yes)
	}
	exits := slices.SortedFunc(maps.Keys(running), func(a, b Exit) int { return cmp.Compare(a.Node.End(), b.Node.End()) })
	for i, exit := range exits {
		exits[i].Current, exits[i].Settled, exits[i].Failed = true, settled[exit], failed[exit]
	}
	return exits
}

// ends sorts the places at which the resource's name is lost by whether it still runs there.
func (t *typestate) ends(failed index.Truth) (running, settled map[Exit]bool) {
	found := map[bool]map[Exit]bool{false: {}, true: {}}
	pass, from := t.passOf(t.r), ast.Node(t.r.Start)
	if t.r.inherited {
		from = t.r.Func.Body
	}
	// Once its channel has closed it has ended by itself. A library's first Stop then does no harm, and no good.
	type progress struct{ closed, settled bool }
	record := func(now progress, exit Exit) {
		if now.settled || !now.closed || t.r.Service != nil {
			found[now.settled || now.closed][exit] = true
		}
	}
	control.SimulateWith(t.Control, from, t.scenario(failed), progress{}, func(now progress, m control.Move, _ control.Scenario) (progress, bool) {
		now.closed = now.closed || failed == index.No && t.seesClosed(m)
		if pass != nil && m.Outside(pass) {
			statements := index.Statements(pass)
			record(now, Exit{Node: statements[len(statements)-1], After: true})
			return now, false
		}
		if m.Node == nil {
			return now, true
		}
		now.settled = now.settled || t.events[m.Node]&(stops|settles) != 0
		switch jump, _ := m.Node.(*ast.BranchStmt); {
		case m.Return() != nil, jump != nil && pass != nil && t.leaves(jump, pass):
		case !m.Runs(t.r.Start) && (t.r.Place.Root == nil || !t.losesName(m.Node)):
			return now, true
		case t.hasSecondName():
			return now, false
		}
		record(now, Exit{Node: m.Node})
		return now, false
	})
	return found[false], found[true]
}

func (t *typestate) leaves(jump *ast.BranchStmt, block ast.Node) bool {
	switch jump.Tok {
	case token.GOTO:
		return !index.DeclaredIn(t.ObjectOf(jump.Label), block)
	case token.FALLTHROUGH:
		return t.Parent(jump) == block
	}
	return !index.Contains(block, t.Target(jump))
}

func (t *typestate) hasSecondName() bool {
	return slices.ContainsFunc(t.r.Uses, func(u Use) bool {
		return u.Kind == values.Held && u.Frame == nil && u.Target != t.r.Place.Root
	})
}

// soleReader returns the call that starts the one goroutine that reads a library's value, if nothing else does; or nil.
func (a *Analysis) soleReader(r *Resource) (launch *ast.CallExpr) {
	if r.Service != nil || r.Closes || !slices.ContainsFunc(r.Uses, Use.Reads) {
		return nil
	}
	for _, u := range r.Uses {
		switch here := a.launchAround(u.At); {
		case u.Mode != control.InGoroutine && u.Reads():
			return nil
		case u.Mode != control.InGoroutine:
		case here == nil || launch != nil && here != launch || a.LoopOf(here) != a.LoopOf(r.Start):
			return nil
		default:
			launch = here
		}
	}
	// A function that stops it after the launch is still its owner.
	if launch == nil || slices.ContainsFunc(r.Uses, func(u Use) bool {
		return u.Mode != control.InGoroutine && a.Stops(r, u) && (u.Mode != control.AtOnce || a.CanFollow(launch, u.At))
	}) {
		return nil
	}
	return launch
}

// readerLeak returns the ways out of the goroutine that a launch starts which leave a resource running, or nil.
func (a *Analysis) readerLeak(r *Resource, launch *ast.CallExpr) *Leak {
	work := launch.Fun
	if a.Spawns(launch) {
		work = launch.Args[len(launch.Args)-1]
	}
	inner := *r
	if inner.Func, inner.inherited = a.FuncValue(work), true; inner.Func == nil {
		return nil
	}
	var inside []values.Use
	for _, u := range r.Uses {
		if u.Frame = withoutCall(u.Frame, launch); u.Mode == control.InGoroutine &&
			index.Contains(inner.Func.Body, u.Site()) {
			inside = append(inside, u.Use)
		}
	}
	inner.Uses, inner.Place = a.place(inner.Func, inside), a.nameInside(r, launch, inner.Func)
	if slices.ContainsFunc(inner.Uses, func(u Use) bool { return u.Mode >= control.InGoroutine }) {
		return nil
	}
	t := a.newTypestate(&inner)
	leak := &Leak{Resource: &inner, Exits: t.waysOut()}
	if r.kind.Cancellable && !r.kind.NeedsReader {
		leak.Exits = slices.DeleteFunc(leak.Exits, func(exit Exit) bool { return a.IsCleanup(exit.Node) })
	}
	if len(leak.Exits) == 0 {
		return nil
	}
	return leak
}

// withoutCall returns a stack without its outermost frame, if that is for a call.
func withoutCall(frame *calls.Frame, call *ast.CallExpr) *calls.Frame {
	if frame == nil || frame.Outer == nil && frame.Call == call {
		return nil
	}
	return &calls.Frame{Call: frame.Call, Callee: frame.Callee, Outer: withoutCall(frame.Outer, call)}
}

// nameInside returns what a goroutine that only this launch runs calls a resource, or the zero Path.
func (a *Analysis) nameInside(r *Resource, launch *ast.CallExpr, body *index.Func) index.Path {
	if callers := a.Callers(body); r.Place.Root == nil || len(callers.Calls)+len(callers.Values) > 1 ||
		body.Decl != nil && !a.CallersKnown(body).Holds() {
		return index.Path{}
	}
	for v := range body.Sig.Params().Variables() {
		if arg, _ := a.Passed(launch, body, v); !a.Spawns(launch) && a.PathOf(arg) == r.Place &&
			types.Identical(v.Type(), a.TypeOf(arg)) {
			return index.Path{Root: v}
		}
	}
	if body.Decl == nil && a.IsFixed(r.Place.Root) {
		return r.Place
	}
	return index.Path{}
}

// DeferPoint returns the statement behind which a deferred stop would run once, for a value that has started; or nil.
func (a *Analysis) DeferPoint(r *Resource) ast.Stmt {
	stmt := a.Statement(r.Start)
	if r.inherited || stmt == nil || a.Repeats(r.Start) {
		return nil
	}
	if slices.ContainsFunc(a.Results(r.Start), index.IsError) && a.HowRun(r.Start) == control.AtOnce {
		branch := a.FailureBranch(r.Start)
		if branch == nil || !a.Leaves(branch.List) {
			return nil
		}
		check := a.Parent(branch).(*ast.IfStmt)
		if check.Else != nil ||
			a.Holds(control.Condition{Expr: check.Cond, Holds: true}, a.Failing(r.Start)) != index.Yes ||
			a.Holds(control.Condition{Expr: check.Cond, Holds: true}, a.Giving(r.Start, index.No)) != index.No {
			return nil
		}
		return check
	}
	switch stmt.(type) {
	case *ast.AssignStmt, *ast.DeclStmt, *ast.ExprStmt, *ast.GoStmt:
		return stmt
	}
	return nil
}

// ReturnsAfter lists the returns that can follow a start which has succeeded, as the exits of a deferred stop.
func (a *Analysis) ReturnsAfter(r *Resource) (exits []Exit) {
	from := ast.Node(r.Start)
	if r.inherited {
		from = r.Func.Body
	}
	control.Simulate(a.Control, from, a.newTypestate(r).scenario(index.No), func(m control.Move, _ control.Scenario) bool {
		if exit := (Exit{Node: m.Node, Current: true, Deferred: true}); m.Return() != nil &&
			!slices.Contains(exits, exit) {
			exits = append(exits, exit)
		}
		return true
	})
	return exits
}
