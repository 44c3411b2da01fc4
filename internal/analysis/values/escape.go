package values

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// An Escape says what becomes of the references to a loop variable: its
// address, a pointer into it, or a closure over it.
type Escape struct {
	// Reference is the first one that outlives its iteration or, if none does, the first of all.
	// It is nil if the loop's body takes none.
	Reference ast.Node
	// Path leads from Reference to where it escapes. It is empty if it does not.
	Path []Hop
	// Fate completes "the reference …", as in "reaches a goroutine".
	Fate string
	// Harmless says why references that do not escape are safe.
	Harmless []string
}

// An iteration judges the uses of the references that one pass of a loop takes.
type iteration struct {
	*Analysis

	loop ast.Stmt
	uses []Use
}

// EscapeOf follows the references to v that the body of its loop takes. It looks for a sure
// escape: a function that cannot be seen, and that no table lists, is taken to keep nothing.
func (a *Analysis) EscapeOf(v *types.Var, loop ast.Stmt) Escape {
	it := iteration{a, loop, a.UsesOfAddress(v, Query{Scope: index.LoopBody(loop)})}
	var found Escape
	for _, u := range it.uses {
		path := u.Trail()
		if len(path) == 0 {
			continue
		}
		fate, excuse := it.fateOf(u)
		switch {
		case fate != "" && (found.Fate == "" || path[0].Node.Pos() < found.Reference.Pos()):
			found.Reference, found.Path, found.Fate = path[0].Node, path, fate
		case found.Reference == nil:
			found.Reference = path[0].Node
		}
		if excuse != "" && !slices.Contains(found.Harmless, excuse) {
			found.Harmless = append(found.Harmless, excuse)
		}
	}
	return found
}

// LeavesUnchanged answers whether code leaves the local v as it is, and so does all that it hands a reference to.
// Callers that get one are taken not to write through it while that code still runs.
func (a *Analysis) LeavesUnchanged(code ast.Node, v *types.Var) index.Answer {
	// A receiver that writes through a pointer races with the sender, unless that waits for it.
	awaitsReply := index.Some(index.Own[ast.Expr](code), func(e ast.Expr) bool {
		operation, isUnary := e.(*ast.UnaryExpr)
		return isUnary && operation.Op == token.ARROW || a.MethodCall(e, "Wait") != nil
	})
	reads := func(everywhere bool) index.Answer {
		return index.Every(slices.Values(a.UsesOfAddress(v, Query{
			Scope: code, Everywhere: everywhere,
		})), func(u Use) index.Answer {
			call, _ := u.Node.(*ast.CallExpr)
			switch {
			case u.Kind == Overwritten,
				u.Kind == Builtin && a.CallTo(call, "copy", "clear") != nil && call.Args[0] == u.Value:
				return index.Refuted(u.Site(), "the body may change %s", v.Name())
			case u.Kind == Opaque && !everywhere, u.Kind == Lent && !u.Steps.Has(index.Inside),
				u.Kind == Sent && !u.Steps.Has(index.Inside) && (u.Frame != nil || awaitsReply):
				return index.Undecided(u.Site(), "the body may change %s", v.Name())
			}
			return index.Proved()
		})
	}
	return index.InTurn(func() index.Answer { return reads(false) }, func() index.Answer { return reads(true) })
}

// fateOf says how a use lets the reference outlive its iteration, or else why it does not. Both may be "".
func (it iteration) fateOf(u Use) (fate, excuse string) {
	call, _ := u.Site().(*ast.CallExpr)
	switch fate = it.wayOut(u); {
	case fate == "" && u.Frame != nil:
		return "", it.CalleeText(call) + " does not keep it"
	case fate == "" && call != nil && (u.Kind == Lent || u.Kind == Inspected):
		return "", it.CalleeText(call) + " is not known to keep it"
	case fate == "" && u.Kind == Returned:
		return "", "returning it leaves the loop"
	case fate == "":
		return "", ""
	case u.Kind == Stored && !u.Adds && u.Target != nil && u.Frame == nil && it.isReplacedUnread(u):
		return "", it.placeName(u) + " is replaced before it is read again"
	case !it.goesOnAfter(u, never):
		return "", "the loop ends in the iteration that hands it on"
	case (u.Kind == Spawned || u.Kind == Sent) && !it.goesOnAfter(u, it.joinerOf(u)):
		return "", "the iteration waits for the goroutine that has it"
	case !it.holdsForEveryCallee(u):
		return "", it.CalleeText(call) + " does not keep it"
	}
	return fate, ""
}

// wayOut words the way in which a use takes a reference out of the iteration, or returns "".
func (it iteration) wayOut(u Use) string {
	switch call, _ := u.Node.(*ast.CallExpr); {
	case u.Kind == Spawned:
		return "reaches a goroutine"
	case u.Kind == Sent:
		return "is sent on a channel"
	case u.Kind == Deferred && u.Frame == nil && it.FuncOf(u.Node) == it.FuncOf(it.loop):
		return "reaches a deferred call"
	case u.Kind == Stored && u.Target != nil:
		return "is stored in " + it.placeName(u)
	case u.Kind == Stored && u.Value == nil && call != nil:
		return fmt.Sprintf("is kept by %s", it.CalleeText(call))
	}
	return ""
}

func (it iteration) placeName(store Use) string { return it.Brief(store.Value) }

// holdsForEveryCallee reports whether, at each call through an interface on the way to a use,
// the reference escapes whichever method runs.
func (it iteration) holdsForEveryCallee(u Use) bool {
	escapesIn := func(callee *index.Func) bool {
		return slices.ContainsFunc(it.uses, func(other Use) bool {
			return it.wayOut(other) != "" && slices.ContainsFunc(other.Trail(), func(hop Hop) bool {
				return index.Contains(callee.Node, hop.Node)
			})
		})
	}
	for _, hop := range u.Trail() {
		if call, ok := hop.Node.(*ast.CallExpr); ok && it.IsDynamic(call) {
			if slices.ContainsFunc(it.Callees(call), func(callee *index.Func) bool { return !escapesIn(callee) }) {
				return false
			}
		}
	}
	return true
}

// isReplacedUnread reports whether nothing reads what a store left in its target once its iteration is over.
func (it iteration) isReplacedUnread(store Use) bool {
	body, target := index.LoopBody(it.loop), store.Target
	if index.Some(index.All[ast.Expr](it.loop), func(e ast.Expr) bool {
		return it.Same(e, store.Value) && !it.IsTarget(e) && !it.Dominates(store.Node, e)
	}) {
		return false
	}
	if index.IsLocal(target) && !index.IsParameter(target) {
		readOutside := slices.ContainsFunc(it.Uses(target), func(use *ast.Ident) bool {
			return !index.Contains(it.loop, use) && it.CanFollow(store.Node, use)
		})
		if target.Kind() == types.LocalVar && it.Owner(target) == it.FuncOf(it.loop) && !readOutside {
			return true
		}
	} else if _, rest := it.Siblings(it.Statement(store.Node)); !slices.ContainsFunc(rest, func(stmt ast.Stmt) bool {
		return it.Mentions(stmt, target)
	}) {
		return false // it was not put there for this pass, but for others to read
	}
	// If every pass stores, the last store holds the last element, as was meant.
	loop, ranges := it.loop.(*ast.RangeStmt)
	return ranges && it.FuncOf(store.Node) == it.FuncOf(body) && !it.Reaches(cmp.Or(loop.Value, loop.Key),
		func(m control.Move) bool { return m.Enter == it.loop || m.Outside(it.loop) && m.Return() == nil },
		func(m control.Move) bool { return m.Runs(store.Node) })
}
