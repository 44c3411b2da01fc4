package resources

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A deed is a set of things that code does with a started value.
type deed uint16

const (
	// stopped calls its Stop, or the function that cancels it.
	stopped deed = 1 << iota
	// signalled does to one of its fields what a Stop method would.
	signalled
	// raised sets one of its flags, which may or may not be the one that ends it.
	raised
	// stored puts it in a variable that outlives the function.
	stored
	// kept sends it on a channel.
	kept
	// lent hands it to code that cannot be seen.
	lent
	returned
	// spawned starts a goroutine that uses it.
	spawned
	// readBlindly receives from its channel, and does not end quietly when that is closed.
	readBlindly
	// read receives from its channel.
	read

	ended     = stopped | signalled
	handedOff = stored | kept | lent
)

type event struct {
	node ast.Node
	deed deed
}

// A holder is a local of the tracked function that was given what is followed, at a node.
type holder struct {
	local *types.Var
	at    ast.Node
	route route
}

func (t *tracker) record(n ast.Node, d deed) {
	if d != 0 {
		t.deeds, t.events = t.deeds|d, append(t.events, event{n, d})
	}
}

// recordOwner records a deed if the value lets its new holder stop what is followed. A closure over it does not.
func (t *tracker) recordOwner(n ast.Node, r route, d deed) {
	if strings.HasSuffix(string(r), string(started)) {
		t.record(n, d)
	}
}

// observe records what is done with a started value or its channel. It reports whether there is no more to follow.
func (t *tracker) observe(e ast.Expr, f flowing) bool {
	switch parent := t.g.Parent(e); f.route {
	case feed:
		return t.observeRead(parent, e)
	case started:
		if selector, ok := parent.(*ast.SelectorExpr); ok {
			return t.observeSelected(selector, f)
		}
		if call, ok := parent.(*ast.CallExpr); ok && (call.Fun == e || t.g.CalleeName(call) == "close") {
			t.record(call, stopped)
			return true
		}
	}
	return false
}

func (t *tracker) observeSelected(selector *ast.SelectorExpr, f flowing) bool {
	call := t.g.CallOf(selector)
	if field := t.g.VarOf(selector); field != nil {
		if signals := t.g.signals(selector); signals && (index.IsBool(field.Type()) || index.TypeName(field.Type()) == "sync/atomic.Bool") {
			t.record(selector, raised)
		} else if signals {
			t.record(selector, signalled)
		} else if isEventChannel(field.Type()) {
			t.follow(selector, f.at(feed))
		}
		return true
	}
	switch {
	case slices.Contains(library.StopMethods, selector.Sel.Name):
		t.record(selector, stopped)
	case call == nil:
		t.follow(selector, f.at(opaque))
	case len(t.g.Results(call)) == 1 && isEventChannel(t.g.TypeOf(call)):
		t.follow(call, f.at(feed))
	default:
		t.passed(call, receiver, f)
	}
	return true
}

func isEventChannel(t types.Type) bool {
	_, ok := t.Underlying().(*types.Chan)
	return ok && !isFlagChannel(t)
}

// isFlagChannel reports whether t is a channel whose elements say nothing.
func isFlagChannel(t types.Type) bool {
	channel, ok := t.Underlying().(*types.Chan)
	return ok && (index.IsBool(channel.Elem()) || types.Identical(channel.Elem(), types.NewStruct(nil, nil)))
}

// signals reports whether a field is used here as a Stop method uses one: closed, cancelled, raised or stopped.
func (a *Analysis) signals(field *ast.SelectorExpr) bool {
	t := a.TypeOf(field)
	switch parent := a.Parent(field).(type) {
	case *ast.CallExpr:
		if sig, ok := t.Underlying().(*types.Signature); ok && parent.Fun == field {
			return index.TypeName(t) == "context.CancelCauseFunc" || sig.Params().Len() == 0 && sig.Results().Len() == 0
		}
		return a.CalleeName(parent) == "close"
	case *ast.SendStmt:
		return parent.Chan == field && isFlagChannel(t)
	case *ast.AssignStmt:
		return index.IsBool(t) && slices.Contains(parent.Lhs, ast.Expr(field))
	case *ast.SelectorExpr:
		name := parent.Sel.Name
		return slices.Contains(library.StopMethods, name) || index.TypeName(t) == "sync/atomic.Bool" && name != "Load"
	}
	return false
}

func (t *tracker) observeRead(parent ast.Node, channel ast.Expr) bool {
	var heeded bool
	switch parent := parent.(type) {
	case *ast.RangeStmt:
		if parent.X != channel {
			return false
		}
		heeded = t.g.endsQuietly(channel, func(m control.Move) bool { return m.Enter == parent })
	case *ast.UnaryExpr:
		if parent.Op != token.ARROW {
			return false
		}
		open := t.g.LocalOf(t.g.AssignedTo(parent, 1))
		heeded = open != nil && t.g.endsQuietly(parent, func(m control.Move) bool { return t.g.Says(m.Taken, open, true) })
	default:
		return false
	}
	if t.record(channel, read); !heeded {
		t.record(channel, readBlindly)
	}
	return true
}

// endsQuietly reports whether, once a channel is closed, its reader neither reads it again nor exits the process.
func (a *Analysis) endsQuietly(reading ast.Node, stillOpen func(control.Move) bool) bool {
	return !a.Reaches(reading, func(m control.Move) bool {
		stmt, _ := m.Node.(ast.Stmt)
		return m.Node != nil && index.Contains(m.Node, reading) || index.CallStatement(stmt) != nil && a.Exits(index.CallStatement(stmt))
	}, stillOpen)
}
