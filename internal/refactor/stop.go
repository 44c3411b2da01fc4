package refactor

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	edit "github.com/fixlife/fixlife/internal/ast"
)

// Stops builds the one fix that stops what a function leaves running. Add to it what started last first.
type Stops struct {
	Fix *edit.Change

	a *Analysis
	// added keeps two starts that share a name from stopping it twice.
	added map[addedStop]bool
}

type addedStop struct {
	place index.Path
	at    ast.Node
	after bool
}

// NewStops returns a builder that adds to fix.
func (a *Analysis) NewStops(fix *edit.Change) *Stops {
	return &Stops{Fix: fix, a: a, added: map[addedStop]bool{}}
}

// CanWriteStop answers whether a stop can be written at an exit.
func (a *Analysis) CanWriteStop(r *resources.Resource, exit resources.Exit) index.Answer {
	pos := exit.Node.Pos()
	if exit.After {
		pos = exit.Node.End()
	}
	inScope := func(v *types.Var) bool { return v != nil && edit.Lookup(a.FileOf(r.Func.Node), pos, v.Name()) == v }
	_, labelled := a.Parent(exit.Node).(*ast.LabeledStmt)
	switch {
	case labelled:
		return index.Refuted(exit.Node, "jumps lead to the return").
			Advise("stop the %s on those that follow its start", r.What)
	case !a.IsImplicit(exit.Node) && a.Statement(exit.Node) != exit.Node:
		return index.Refuted(exit.Node, "no statement can go in front of %s", a.Brief(exit.Node))
	case exit.Current && !inScope(r.Place.Root) || exit.Earlier && !inScope(r.List):
		return index.Refuted(exit.Node, "no variable names the %s at the return", r.What).
			Advise("keep it in one, and stop it there")
	}
	return index.Proved()
}

// AtExits stops a value at each exit of a leak. It proves nothing.
func (s *Stops) AtExits(leak *resources.Leak) {
	for _, exit := range leak.Exits {
		testCurrent, testListed := s.a.NeedsNilTest(leak.Resource, exit)
		if once := (addedStop{leak.Place, exit.Node, exit.After}); exit.Current && !s.added[once] {
			s.added[once] = true
			s.insert(leak, exit, StopCode(leak.Resource, leak.Place.String(), exit.Deferred, testCurrent))
		}
		if exit.Earlier {
			item := itemName(leak)
			s.insert(leak, exit, fmt.Sprintf("for _, %s := range %s {\n%s\n}", item, leak.List.Name(),
				StopCode(leak.Resource, item, false, testListed)))
		}
	}
}

func (s *Stops) insert(leak *resources.Leak, exit resources.Exit, code string) {
	switch {
	case s.a.IsImplicit(exit.Node):
		s.Fix.Append(leak.Func.Body, code)
	case exit.After:
		s.Fix.InsertAfter(exit.Node, code)
	default:
		s.Fix.InsertBefore(exit.Node, code)
	}
}

// StopCode returns the statement that stops a resource by a name.
func StopCode(r *resources.Resource, name string, deferred, testNil bool) string {
	code := r.StopText(name)
	if deferred {
		code = "defer " + code
	} else if r.Stop != nil && r.Stop.Signature().Results().Len() == 1 &&
		index.IsError(r.Stop.Signature().Results().At(0).Type()) {
		code = "_ = " + code
	}
	if testNil {
		return fmt.Sprintf("if %s != nil {\n%s\n}", name, code)
	}
	return code
}

// itemName names the variable of a loop over the leak's list as the author named one value.
func itemName(leak *resources.Leak) string {
	if v := leak.Place.Root; v != nil && leak.Place.Steps == "" && v.Name() != leak.List.Name() {
		return v.Name()
	}
	return "started"
}

// OnEveryWay stops a value that its function keeps to itself: with a defer where nothing stops it yet, and
// otherwise on each way out that lacks it. It adds nothing unless the answer is Yes.
func (s *Stops) OnEveryWay(o *resources.Omission) (plan string, safe index.Answer) {
	var edits []func()
	if len(o.Exits) > 0 {
		if plan, safe, edits = s.inFunction(&o.Leak, o.Launch == nil); !safe.Holds() {
			return "", safe
		}
	}
	if o.Reader != nil {
		var more []func()
		if plan, safe, more = s.inReader(o); !safe.Holds() {
			return "", safe
		}
		edits = append(edits, more...)
	}
	for _, do := range edits {
		do()
	}
	return plan, safe
}

func (s *Stops) inFunction(leak *resources.Leak, mayDefer bool) (plan string, safe index.Answer, edits []func()) {
	a, r := s.a, leak.Resource
	if point := a.DeferPoint(r); mayDefer && point != nil && a.canDefer(leak) &&
		a.CanWriteStop(r, resources.Exit{Node: point, After: true, Current: true}).Holds() {
		optional, _ := a.NeedsNilTest(r, resources.Exit{Node: point, After: true})
		if mayBeNil, _ := a.Nilness(r); optional && !mayBeNil {
			optional = false
		}
		code := StopCode(r, r.Place.String(), true, optional)
		return "add defer " + r.StopText(r.Place.String()), a.CanDeferStop(r), []func(){func() {
			s.Fix.InsertAfter(point, code)
		}}
	}
	return s.onEachWay(leak)
}

// canDefer reports whether one deferred stop would be the only one, and would see to every exit.
func (a *Analysis) canDefer(leak *resources.Leak) bool {
	return !slices.ContainsFunc(leak.Uses, func(u resources.Use) bool { return a.Stops(leak.Resource, u) }) &&
		!slices.ContainsFunc(leak.Exits, func(exit resources.Exit) bool {
			_, returns := exit.Node.(*ast.ReturnStmt)
			return !returns
		})
}

// CanDeferStop answers whether a stop that is deferred right after the start is safe at every return.
func (a *Analysis) CanDeferStop(r *resources.Resource) index.Answer {
	return index.Every(slices.Values(a.ReturnsAfter(r)), func(exit resources.Exit) index.Answer {
		return a.CanStopLocal(r, exit)
	})
}

func (s *Stops) onEachWay(leak *resources.Leak) (plan string, safe index.Answer, edits []func()) {
	a, each := s.a, &resources.Leak{Resource: leak.Resource, Exits: slices.Clone(leak.Exits)}
	for i, exit := range each.Exits {
		// A return that still does work may need the value for it.
		if stmt, ok := exit.Node.(*ast.ReturnStmt); ok && !exit.After && !a.IsImplicit(stmt) {
			each.Exits[i].Deferred = !a.Only(stmt, effects.Quiet).Holds() && (leak.Service != nil || leak.Closes) ||
				slices.ContainsFunc(leak.Uses, func(u resources.Use) bool { return index.Contains(stmt, u.At) })
		}
	}
	safe = index.Every(slices.Values(each.Exits), func(exit resources.Exit) index.Answer {
		return a.CanWriteStop(leak.Resource, exit).And(a.CanStopLocal(leak.Resource, exit))
	})
	return "call " + leak.StopText(leak.Place.String()) + " on each way out that lacks it", safe, []func(){func() {
		s.AtExits(each)
	}}
}

// inReader stops a value in the goroutine that reads it.
func (s *Stops) inReader(o *resources.Omission) (plan string, safe index.Answer, edits []func()) {
	a, reader := s.a, o.Reader
	place := cmp.Or(reader.Place, o.Place)
	optional, _ := a.Nilness(o.Resource)
	plan = "add defer " + o.StopText(place.String()) + " to the goroutine that reads it"
	code := StopCode(o.Resource, place.String(), true, optional)
	switch {
	case reader.Place.Root != nil && a.canDefer(reader):
		return plan, a.CanDeferStop(reader.Resource), []func(){func() { s.Fix.Prepend(reader.Func.Body, code) }}
	case reader.Place.Root != nil:
		return s.onEachWay(reader)
	}
	stmt, _ := a.Parent(o.Launch).(*ast.GoStmt)
	if stmt == nil || o.Place.Root == nil || !a.IsFixed(o.Place.Root) || !a.canDefer(reader) ||
		!a.canRunLater(o.Launch, o.Place) {
		return "", index.Undecided(o.Launch, "the goroutine that reads it has no name for the %s", o.What).
			Advise("give it the %s itself, and have it defer the stop", o.What), nil
	}
	named := *reader.Resource
	named.Place = o.Place
	return plan, a.CanDeferStop(&named), []func(){func() {
		s.Fix.Replace(stmt, fmt.Sprintf("go func() {\n%s\n%s\n}()", code, s.Fix.Move(o.Launch)))
	}}
}

// canRunLater reports whether the operands of a call have the same values whenever they are evaluated.
func (a *Analysis) canRunLater(call *ast.CallExpr, value index.Path) bool {
	if a.Callee(call) == nil {
		return false
	}
	return !slices.ContainsFunc(append([]ast.Expr{a.Receiver(call)}, call.Args...), func(e ast.Expr) bool {
		if inner, ok := e.(*ast.CallExpr); ok && len(inner.Args) == 0 && a.PathOf(a.Receiver(inner)) == value {
			return false
		}
		return e != nil && a.Constant(e) == nil && !value.Covers(a.PathOf(e)) &&
			(a.LocalOf(e) == nil || !a.IsFixed(a.LocalOf(e)))
	})
}

// UseOwnChannel puts, in place of the signals that stmt and later code give to informers,
// a channel that closes when the function returns. It returns the plan for the finding.
func (a *Analysis) UseOwnChannel(fix *edit.Change, stmt ast.Stmt, signals ...ast.Expr) (plan string) {
	name := fix.Fresh(a.FuncOf(stmt).Body, "stop", "stopInformers")
	fix.InsertBefore(stmt, fmt.Sprintf("%s := make(chan struct{})\ndefer close(%[1]s)", name))
	for _, signal := range signals {
		fix.Replace(signal, name)
	}
	return "start it on a channel of its own, and defer the close of that"
}
