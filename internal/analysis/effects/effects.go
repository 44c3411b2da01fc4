// Package effects says what code does: whether it blocks, exits, locks, signals, writes,
// does I/O, or does something that cannot be told, itself or at any depth of calls.
package effects

import (
	"go/ast"
	"go/types"
	"iter"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// Values names the analysis below, for values.Trace.
type Values = values.Analysis

// An Analysis adds effects to value flow.
type Analysis struct{ *Values }

// A Kind is one kind of effect, or a set of them.
type Kind uint32

// The kinds of effect.
const (
	// Unknown is a call whose body cannot be seen and that no table lists, or a limit.
	Unknown Kind = 1 << iota
	// Exits ends the process or panics, or may.
	Exits
	// Sleeps waits for a time: time.Sleep, or a receive from a timer or ticker.
	Sleeps
	// Receives takes from a channel, Sends puts on one, and Closes closes one.
	Receives
	Sends
	Closes
	// Waits blocks until other goroutines are done or wake it, or until a work queue has an item.
	Waits
	// Counts adds to a wait group.
	Counts
	// Signals can wake or stop another goroutine: Done, Broadcast, a cancel function, a work queue's Add.
	Signals
	Locks
	Unlocks
	// Assigns changes a local, or a value that only a local holds, of the function asked about or one around it.
	Assigns
	// Writes changes memory that other functions can see: a field, an element, a package's variable.
	Writes
	// Reads reads a field or a package's variable of the main modules.
	Reads
	// Spawns starts a goroutine. What that does is not listed.
	Spawns
	// Queries asks the world outside the process; Commands may change it.
	Queries
	Commands
	// Logs writes a log, a metric or a trace.
	Logs

	// Blocking are the effects that can keep a goroutine waiting for another.
	Blocking = Receives | Sends | Waits | Locks
	// Quiet are those that no other code can depend on.
	Quiet = Assigns | Reads | Logs
	// IO are those that reach outside the process.
	IO = Queries | Commands
)

// Has reports whether k and kinds have one in common.
func (k Kind) Has(kinds Kind) bool { return k&kinds != 0 }

// An Effect is one thing that code does.
type Effect struct {
	Kind Kind
	// Node is the call, statement or expression that does it.
	Node ast.Node
	// Subject is the field or variable that it is done to, where it is done, or nil. For an element it is the container.
	Subject *types.Var
	// Path is that place as the code asked about would name it, so far as arguments
	// tell. Otherwise its root is a local of a callee. For a call with no subject it is the receiver's.
	Path index.Path
	// Optional says that the channel operation is a case of a select that has another.
	Optional bool
	// Deferred says that a defer statement of the function asked about puts it off.
	Deferred bool
	// Frame has the calls that lead to Node. Frame.Site(Node) is the place in the code asked about.
	Frame *calls.Frame
}

// Site returns the place in the code asked about at which the effect happens, or the call through which it does.
func (e Effect) Site() ast.Node { return e.Frame.Site(e.Node) }

// Effects yields what running n may do, its own effects first and then its callees', nearest first. n is a
// statement or an expression, or a function's body. A function literal under n counts only where it is called, or
// given to a call that runs it before returning. Callees are loaded as they are reached, so stopping early is cheap.
func (a *Analysis) Effects(n ast.Node) iter.Seq[Effect] { return a.EffectsWithin(n, nil) }

// EffectsWithin is Effects, but a call for which enter says false is not gone into, and counts as Unknown.
func (a *Analysis) EffectsWithin(n ast.Node, enter func(*ast.CallExpr, *index.Func) bool) iter.Seq[Effect] {
	return func(yield func(Effect) bool) {
		w := &walk{Analysis: a, root: n, home: a.FuncOf(n), enter: enter, yield: yield, seen: map[activation]bool{}}
		w.run()
	}
}

// First returns the nearest effect of n that is of one of the kinds. Include Unknown to be sure of having none.
func (a *Analysis) First(n ast.Node, kinds Kind) (Effect, bool) {
	for e := range a.Effects(n) {
		if e.Kind.Has(kinds) {
			return e, true
		}
	}
	return Effect{}, false
}

// Only answers whether all that n does is of the allowed kinds.
func (a *Analysis) Only(n ast.Node, allowed Kind) index.Answer {
	if e, found := a.First(n, ^allowed); found {
		return a.Objection(e)
	}
	return index.Proved()
}

// Objection returns the answer for an effect that stands in the way of a proof: "c.flush sends on c.out".
func (a *Analysis) Objection(e Effect) index.Answer {
	if e.Kind == Unknown {
		return index.Undecided(e.Node, "%s", a.Explain(e))
	}
	return index.Refuted(e.Node, "%s", a.Explain(e))
}

// Explain words an effect as a clause.
func (a *Analysis) Explain(e Effect) string {
	doer := a.Brief(e.Site())
	if call, ok := e.Site().(*ast.CallExpr); ok {
		doer = a.CalleeText(call)
	}
	subject := "shared state"
	if e.Subject != nil {
		subject = e.Subject.Name()
	}
	switch call, _ := e.Node.(*ast.CallExpr); {
	case e.Kind == Unknown && e.Frame != nil && call != nil:
		return doer + " calls " + a.CalleeText(call) + ", whose effects cannot be seen"
	case e.Kind == Unknown:
		return "the effects of " + doer + " cannot be seen"
	case e.Kind.Has(Exits | Sleeps | Spawns | IO | Logs):
		return doer + " " + verbs[e.Kind]
	}
	return doer + " " + verbs[e.Kind] + " " + subject
}

var verbs = map[Kind]string{
	Exits: "may exit or panic", Sleeps: "sleeps", Spawns: "starts a goroutine", Logs: "logs",
	Queries: "does I/O", Commands: "may change something outside the process",
	Receives: "receives from", Sends: "sends on", Closes: "closes", Waits: "waits for",
	Counts: "adds to", Signals: "signals",
	Locks: "locks", Unlocks: "unlocks", Assigns: "assigns", Writes: "writes", Reads: "reads",
}
