package resources

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A Channel is where a channel is made, and all its ends in the main modules, tests aside.
type Channel struct {
	// Makes are the calls of make that may give it.
	Makes []*ast.CallExpr
	// The Node of a send is its statement, of a receive its expression or a range statement, and of a close its call.
	Sends, Receives, Closes []End
	// Measures are the calls of len and cap.
	Measures []End
	// IsForeign says that it may also be one that code out of sight has made.
	IsForeign bool
	// Seen answers whether it has no other ends. For a LocalChannel that means that it does not escape.
	Seen index.Answer
}

// An End is one operation on a channel.
type End struct {
	Node ast.Node
	// Frame has the calls through which the channel gets there from where it is made, or from a field.
	Frame *calls.Frame
	// Case is the clause whose communication this is, in a select that has another; or nil.
	Case *ast.CommClause
}

// Site returns the end itself or the outermost call that leads to it.
func (e End) Site() ast.Node { return e.Frame.Site(e.Node) }

// MakesChannel returns e if it is make(chan T, …), and otherwise nil. e may be nil.
func (a *Analysis) MakesChannel(e ast.Expr) *ast.CallExpr {
	if call := a.CallTo(e, "make"); call != nil && isChannel(a.TypeOf(call)) {
		return call
	}
	return nil
}

// Capacity returns the size of the buffer that a call of make gives its channel, if that is a constant.
func (a *Analysis) Capacity(maker *ast.CallExpr) (size int, known bool) {
	if len(maker.Args) < 2 {
		return 0, true
	}
	if value := a.Constant(maker.Args[1]); value != nil {
		size, known := constant.Int64Val(constant.ToInt(value))
		return int(size), known
	}
	return 0, false
}

// IsUnbuffered reports whether every send on a channel is sure to wait for a receive.
func (a *Analysis) IsUnbuffered(c *Channel) bool {
	return len(c.Makes) > 0 && !slices.ContainsFunc(c.Makes, func(maker *ast.CallExpr) bool {
		size, known := a.Capacity(maker)
		return !known || size > 0
	})
}

// LocalChannel follows the channel that a call of make gives through its function, that
// function's literals and its callees. Returning, storing or sending the channel is an escape.
func (a *Analysis) LocalChannel(maker *ast.CallExpr) *Channel {
	return index.Memo(a.Index, "local channel", maker, func() *Channel {
		c := &Channel{Makes: []*ast.CallExpr{maker}, Seen: index.Proved()}
		for _, u := range a.UsesOf(maker, values.Query{}) {
			if a.addUse(c, u); u.Kind == values.Returned || u.Kind == values.Sent || u.Kind == values.Stored {
				c.Seen = c.Seen.And(index.Refuted(u.Node, "the channel leaves its function in %s", a.Brief(u.Node)))
			} else if _, isMethodValue := u.Node.(*ast.SelectorExpr); u.Kind == values.Captured && isMethodValue {
				c.Seen = c.Seen.And(a.Unknown(u, "the channel"))
			}
		}
		return c
	})
}

// ChannelOf follows the channel e back to where it is made, and from there to wherever it goes.
// It does not tell apart the values of one field.
func (a *Analysis) ChannelOf(e ast.Expr) *Channel {
	return index.Memo(a.Index, "channel", e, func() *Channel {
		c := &Channel{Seen: index.Proved()}
		for _, origin := range a.Origins(values.Value{Expr: e}) {
			if maker := a.MakesChannel(origin.From.Expr); maker != nil && !slices.Contains(c.Makes, maker) {
				c.Makes = append(c.Makes, maker)
			} else if maker == nil && origin.Kind != values.Zero {
				c.IsForeign, c.Seen = true, c.Seen.And(a.Untraceable(origin, a.Brief(e)))
			}
		}
		var uses []values.Use
		for _, maker := range c.Makes {
			uses = append(uses, a.usesEverywhere(maker)...)
		}
		if v := a.VarOf(e); v != nil && !c.Seen.Holds() {
			uses = append(uses, a.UsesOfVar(v, values.Query{Everywhere: true})...)
		}
		for _, u := range uses {
			a.addUse(c, u)
		}
		return c
	})
}

func (a *Analysis) usesEverywhere(maker *ast.CallExpr) []values.Use {
	return index.Memo(a.Index, "uses of a channel", maker, func() []values.Use {
		return a.UsesOf(maker, values.Query{Everywhere: true})
	})
}

func (a *Analysis) addUse(c *Channel, u values.Use) {
	add := func(ends *[]End) {
		if end := (End{u.Node, u.Frame, a.CaseOf(u.Node)}); !slices.Contains(*ends, end) {
			*ends = append(*ends, end)
		}
	}
	switch call, _ := u.Node.(*ast.CallExpr); u.Kind {
	case values.SentOn:
		add(&c.Sends)
	case values.Received, values.Ranged:
		add(&c.Receives)
	case values.Builtin:
		if a.CalleeName(call) == "close" {
			add(&c.Closes)
		} else {
			add(&c.Measures)
		}
	case values.Lent:
		// Whoever is given a closure over the channel can only run that, and its ends are in sight.
		if _, isFunc := a.TypeOf(u.Value).Underlying().(*types.Signature); !isFunc {
			c.Seen = c.Seen.And(a.Unknown(u, "the channel"))
		}
	case values.Opaque, values.Exposed:
		c.Seen = c.Seen.And(a.Unknown(u, "the channel"))
	}
}

// CaseOf returns the clause whose communication a send or receive is, if its select has another; or nil.
func (a *Analysis) CaseOf(communication ast.Node) *ast.CommClause {
	clause := index.Enclosing[*ast.CommClause](a.Index, communication)
	if clause == nil || clause.Comm == nil || len(a.Rivals(clause)) == 0 {
		return nil
	}
	if receive, ok := communication.(*ast.UnaryExpr); clause.Comm == communication ||
		ok && index.Received(clause.Comm) == ast.Unparen(receive.X) {
		return clause
	}
	return nil
}

// Rivals lists the other clauses of a clause's select. clause may be nil.
func (a *Analysis) Rivals(clause *ast.CommClause) (rivals []*ast.CommClause) {
	if clause != nil {
		for _, other := range a.Parent(clause).(*ast.BlockStmt).List {
			if other != clause {
				rivals = append(rivals, other.(*ast.CommClause))
			}
		}
	}
	return rivals
}
