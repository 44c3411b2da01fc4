package resources

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// An Abandonment is a channel on which a send can still be due when its receiver has left.
type Abandonment struct {
	*Channel

	Maker *ast.CallExpr
	Tally Tally
	// Steps are the sends, and the statements whose calls lead to them within one goroutine.
	Steps []ast.Node
	// Groups are the calls, such as errgroup's Go, that run a sender and can tell others when it has returned.
	Groups []*ast.CallExpr
	// IsReply says that the channel is handed to a goroutine that runs already, which answers on it.
	IsReply bool
	// Ways are how the receiver leaves.
	Ways []Departure
}

// A Departure is how a receiver leaves a send behind.
type Departure struct {
	// Return is nil where the receiver goes on to make another channel, or is another function.
	Return *ast.ReturnStmt
	// Case, if set, is the one that a select took in place of the receive.
	Case *ast.CommClause
}

// Abandoned returns how the channel that a call of make gives can be left with more sends than it has room for; or nil.
func (a *Analysis) Abandoned(maker *ast.CallExpr) *Abandonment {
	room, known := a.Capacity(maker)
	if !known || a.FuncOf(maker) == nil {
		return nil
	}
	if room > 0 && a.Repeats(maker) && a.LocalOf(a.AssignedTo(maker, 0)) == nil {
		return nil // it is one of a list, and which sends it gets is not counted
	}
	channel := a.LocalChannel(maker)
	if !channel.Seen.Holds() && len(channel.Sends) == 0 && room == 0 {
		return a.abandonedReply(maker)
	}
	c := &counter{
		Analysis: a, channel: channel, maker: maker, nodes: map[ast.Node]Tally{}, funcs: map[*index.Func]Tally{},
	}
	if !slices.ContainsFunc(channel.Sends, isBare) {
		return nil
	}
	t := c.after(maker)
	// A buffer is taken to be sized for the sends that cannot be counted, and one of more than 1 for a loop's.
	if t.direct || !t.sends() ||
		room > 0 && (t.Uncounted != nil || t.Fixed <= room && (room > 1 || len(t.PerPass) == 0)) {
		return nil
	}
	if !channel.Seen.Holds() {
		if a.LocalOf(a.AssignedTo(maker, 0)) == nil {
			return nil // it is part of an object, which lives on
		}
		if channel = a.ChannelOf(maker); len(channel.Receives) == 0 {
			return nil
		}
	}
	for _, send := range channel.Sends {
		if !slices.Contains(c.steps, send.Node) {
			t.Uncounted = cmp.Or(t.Uncounted, send.Node)
		}
	}
	found := &Abandonment{Channel: channel, Maker: maker, Tally: t, Steps: c.steps, Groups: c.groups}
	if found.Ways = (&receiver{counter: c, found: found, room: room}).ways(); len(found.Ways) == 0 {
		return nil
	}
	return found
}

func isBare(end End) bool { return end.Case == nil }

// abandonedReply is Abandoned for a channel that goes with a request, whose maker waits for the answer in a select.
func (a *Analysis) abandonedReply(maker *ast.CallExpr) *Abandonment {
	found := &Abandonment{Maker: maker, Tally: Tally{Fixed: 1}, IsReply: true}
	waits := a.LocalChannel(maker).Receives
	if len(waits) != 1 || waits[0].Frame != nil || a.FuncOf(waits[0].Node) != a.FuncOf(maker) {
		return nil
	}
	wait, rival := waits[0], a.GivesWayTo(waits[0])
	if loop := a.RepeatingLoop(wait.Node); rival == nil || loop != nil && !index.Contains(loop, maker) {
		return nil
	}
	found.Channel, found.Ways = a.ChannelOf(maker), []Departure{{Case: rival}}
	for _, send := range found.Sends {
		if found.Steps = append(found.Steps, send.Node); a.repeatsOnOneChannel(send.Node.(*ast.SendStmt)) {
			return nil // a subscription, not a reply
		}
	}
	if !slices.ContainsFunc(found.Sends, isBare) {
		return nil
	}
	return found
}

// repeatsOnOneChannel reports whether a loop repeats a send on one and the same channel.
func (a *Analysis) repeatsOnOneChannel(send *ast.SendStmt) bool {
	loop, root := a.RepeatingLoop(send), a.PathOf(send.Chan).Root
	return loop != nil && (root == nil || !index.DeclaredIn(root, loop)) && !a.PathOf(send.Chan).Steps.Has(index.Element)
}

// GivesWayTo returns a case for a timer or a stop signal by which a select is left for good, with
// its receive not made; or nil.
func (a *Analysis) GivesWayTo(receive End) *ast.CommClause {
	for _, rival := range a.Rivals(receive.Case) {
		if !a.isImpatient(rival) {
			continue
		}
		again := func(m control.Move) bool {
			return m.Select != nil && index.Contains(m.Select, receive.Node) ||
				m.Node != nil && index.Some(index.Own[*ast.UnaryExpr](m.Node), func(other *ast.UnaryExpr) bool {
					return other.Op == token.ARROW && a.Same(other.X, index.Received(receive.Case.Comm))
				})
		}
		if a.Reaches(rival.Comm, func(m control.Move) bool { return m.Return() != nil }, again) {
			return rival
		}
	}
	return nil
}

// isImpatient reports whether a case is for a timer or a stop signal.
func (a *Analysis) isImpatient(clause *ast.CommClause) bool {
	signal := index.Received(clause.Comm)
	if signal == nil {
		return false
	}
	channel, ok := a.TypeOf(signal).Underlying().(*types.Chan)
	return ok && library.IsTime(channel.Elem()) || a.IsStopSignal(signal)
}

// Stranded returns a way out of a range over another function's channel, and a send that it leaves waiting; or nil.
func (a *Analysis) Stranded(loop *ast.RangeStmt) (way ast.Stmt, send *ast.SendStmt) {
	if !isChannel(a.TypeOf(loop.X)) {
		return nil, nil
	}
	// A sender's error is its last word.
	ways := slices.DeleteFunc(a.WaysOut(loop, loop.Body), func(way ast.Stmt) bool {
		return slices.ContainsFunc(a.Guards(way), func(c control.Condition) bool {
			x, isNil := a.NilTest(c)
			return x != nil && !isNil && index.IsError(a.TypeOf(x)) && loop.Key != nil &&
				a.PathOf(a.Resolve(x)).Root == a.LocalOf(loop.Key)
		})
	})
	if v := a.LocalOf(loop.X); len(ways) == 0 || a.PathOf(loop.X).Root != nil && (v == nil || index.IsParameter(v)) {
		return nil, nil
	}
	channel := a.ChannelOf(loop.X)
	isHere := func(n ast.Node) bool { return a.DeclOf(n) == a.DeclOf(loop) }
	if slices.ContainsFunc(channel.Receives, func(other End) bool { return other.Node != loop && isHere(other.Node) }) {
		return nil, nil
	}
	for _, maker := range channel.Makes {
		own := a.LocalChannel(maker)
		if room, known := a.Capacity(maker); isHere(maker) || !known || room > 1 ||
			len(own.Closes) == 0 || len(own.Receives) > 0 {
			continue
		}
		for _, end := range own.Sends {
			if isBare(end) && (a.Repeats(end.Node) || a.Repeats(end.Site())) {
				return ways[0], end.Node.(*ast.SendStmt)
			}
		}
	}
	return nil, nil
}
