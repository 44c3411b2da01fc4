package proofs

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// serviceStops is the part of the proof that reads a Stop of the main modules, and the goroutines that it ends.
func (p *stopProof) serviceStops() index.Answer {
	if p.s == nil {
		return index.Proved()
	}
	return index.InTurn(
		func() index.Answer { return index.Every(p.stopEffects(), p.stopMayDo) },
		func() index.Answer { return index.Every(slices.Values(p.goroutines()), p.goroutineEnds) },
		p.signalsSurely,
		p.knowsAllGoroutines,
	)
}

// stopEffects yields what Stop does. A cancel function that is itself the Stop does nothing more.
func (p *stopProof) stopEffects() iter.Seq[effects.Effect] {
	if p.s.Stopper == nil {
		return slices.Values([]effects.Effect(nil))
	}
	return p.effectsIn(p.s.Stopper.Body, p.s.StopFrame)
}

// effectsIn is Effects for code that runs in a frame.
func (p *stopProof) effectsIn(n ast.Node, frame *calls.Frame) iter.Seq[effects.Effect] {
	var graft func(*calls.Frame) *calls.Frame
	graft = func(inner *calls.Frame) *calls.Frame {
		if inner == nil {
			return frame
		}
		return &calls.Frame{Call: inner.Call, Callee: inner.Callee, Outer: graft(inner.Outer)}
	}
	return func(yield func(effects.Effect) bool) {
		for e := range p.a.Effects(n) {
			if e.Frame = graft(e.Frame); !yield(e) {
				return
			}
		}
	}
}

// stopMayDo judges one effect of Stop itself.
func (p *stopProof) stopMayDo(e effects.Effect) index.Answer {
	const early = "make it safe to call this early, then call it before each such return"
	switch e.Kind {
	case effects.Reads:
		return p.isSet(e).Advise(early)
	case effects.Locks:
		return p.isFree(e)
	case effects.Unlocks:
		if index.Some(p.stopEffects(), func(lock effects.Effect) bool {
			return lock.Kind == effects.Locks && lock.Subject == e.Subject
		}) {
			return index.Proved()
		}
	case effects.Receives, effects.Sends, effects.Waits:
		if own := p.takesOwn(e, p.stopName()); !own.Holds() {
			return own
		}
		return p.isAnswered(e).Advise(early)
	}
	return p.onlyReleases(e, p.stopName())
}

// onlyReleases is the allow-list for what happens because of the added call, in Stop or in a goroutine that then ends.
func (p *stopProof) onlyReleases(e effects.Effect, doer string) index.Answer {
	call, _ := e.Node.(*ast.CallExpr)
	switch e.Kind {
	case effects.Logs, effects.Assigns:
		return index.Proved()
	case effects.Sleeps:
		if e.Optional || p.isBrief(e.Node) {
			return index.Proved()
		}
	case effects.Writes:
		if own := p.touchesOwn(e, doer); own.Holds() || !p.undoesStart(e) && !p.notesTheStop(e) {
			return own
		}
		return index.Proved()
	case effects.Closes, effects.Signals:
		return index.InTurn(
			func() index.Answer { return p.touchesOwn(e, doer) },
			func() index.Answer { return p.isUnshared(e, doer) },
		)
	case effects.Counts:
		return p.touchesOwn(e, doer)
	case effects.Unknown, effects.Commands:
		if call != nil && p.closesHandle(call, e.Frame) {
			return p.touchesOwn(e, doer)
		}
	}
	return index.Undecided(e.Node, "%s does more than release the %s: it runs %s", doer, p.r.What, p.a.Brief(e.Node)).
		Advise("if that is right there too, call %s before each such return; if not, add a way to abort", p.stopName())
}

// closesHandle reports whether call is a library's Close or its like, or runs a function that a library gave.
func (p *stopProof) closesHandle(call *ast.CallExpr, frame *calls.Frame) bool {
	if fn := p.a.Callee(call); fn != nil && (p.a.Receiver(call) == nil || !library.IsStopMethod(fn.Name())) {
		return false
	}
	operand, _ := p.operandOf(effects.Effect{Node: call, Frame: frame})
	foreign := true
	p.s.Trace(operand, func(e values.Edge) bool {
		if e.Kind == values.Made {
			named := index.Named(p.a.TypeOf(e.From.Expr))
			foreign = foreign && named != nil && !p.a.Program.Owns(named.Obj().Pos())
		}
		return foreign
	})
	return foreign
}

// operandOf returns what an effect is done to. inPlace says that this is a variable or field itself,
// and not what that refers to.
func (p *stopProof) operandOf(e effects.Effect) (operand values.Value, inPlace bool) {
	operand.Frame = e.Frame
	switch n := e.Node.(type) {
	case *ast.SendStmt:
		operand.Expr = n.Chan
	case *ast.UnaryExpr:
		operand.Expr = n.X
	case *ast.RangeStmt:
		operand.Expr = n.X
	case *ast.CallExpr:
		switch {
		case p.a.Receiver(n) != nil:
			operand.Expr = p.a.Receiver(n)
			if embedded := p.a.FieldsOf(ast.Unparen(n.Fun).(*ast.SelectorExpr)); len(embedded) > 0 &&
				isReference(embedded[len(embedded)-1].Type()) {
				operand.Steps = index.StepsOf(embedded...)
				return operand, false
			}
		case len(n.Args) > 0 && (p.a.Callee(n) != nil || p.a.Info(n).Types[n.Fun].IsBuiltin()):
			operand.Expr = n.Args[0]
		default:
			operand.Expr = n.Fun
		}
	default:
		return operand, false
	}
	addressed := index.Unaddress(operand.Expr)
	inPlace = addressed != ast.Unparen(operand.Expr) || !isReference(p.a.TypeOf(operand.Expr))
	operand.Expr = addressed
	return operand, inPlace
}

func isReference(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Struct, *types.Array, *types.Basic:
		return false
	}
	return true
}

// takesOwn is touchesOwn for a channel operation or a wait. Anyone may listen to a stop signal.
func (p *stopProof) takesOwn(e effects.Effect, doer string) index.Answer {
	if channel, _ := p.operandOf(e); e.Kind == effects.Receives && p.a.IsStopSignal(channel.Expr) {
		return index.Proved()
	}
	return p.touchesOwn(e, doer)
}

// touchesOwn answers whether an effect is done to something that was made for the value.
func (p *stopProof) touchesOwn(e effects.Effect, doer string) index.Answer {
	var answer index.Answer
	switch operand, inPlace := p.operandOf(e); {
	case len(index.AssignedBy(e.Node)) > 0:
		answer = index.Every(slices.Values(index.AssignedBy(e.Node)), func(place ast.Expr) index.Answer {
			return p.ownsPlace(place, e.Frame)
		})
	case operand.Expr == nil:
		answer = index.Undecided(e.Node, "cannot be traced")
	case inPlace:
		answer = p.ownsPlace(operand.Expr, e.Frame)
	default:
		answer = p.s.Owns(operand)
	}
	if answer.Holds() {
		return answer
	}
	return index.Undecided(e.Node, "%s runs %s, on something that %s and may be another's",
		doer, p.a.Brief(e.Node), answer.Why).
		Advise("end only the %s before each such return, or call %s if the rest is right there too",
			p.r.What, p.stopName())
}

// ownsPlace answers whether a variable, field or element lies in memory that was made for the value.
func (p *stopProof) ownsPlace(place ast.Expr, frame *calls.Frame) index.Answer {
	var holder values.Value
	switch e := ast.Unparen(place).(type) {
	case *ast.SelectorExpr:
		if p.a.Selection(e) == nil {
			return p.ownsPlace(e.Sel, frame)
		}
		fields := p.a.FieldsOf(e)
		for i, field := range fields[:len(fields)-1] {
			if isReference(field.Type()) {
				holder.Steps = index.StepsOf(fields[:i+1]...)
			}
		}
		holder.Expr = e.X
	case *ast.IndexExpr:
		holder.Expr = e.X
	case *ast.StarExpr:
		holder.Expr = e.X
	default:
		if v := p.a.LocalOf(e); v != nil || index.IsBlank(e) {
			return index.Proved()
		}
		return index.Refuted(place, "is shared")
	}
	if holder.Frame = frame; holder.Steps == "" && !isReference(p.a.TypeOf(holder.Expr)) {
		return p.ownsPlace(holder.Expr, frame)
	}
	return p.s.Owns(holder)
}

// isUnshared answers whether a channel that Stop closes, or a context that it
// cancels, has gone to nobody but the value, if the value's function made it.
func (p *stopProof) isUnshared(e effects.Effect, doer string) index.Answer {
	answer := index.Proved()
	operand, _ := p.operandOf(e)
	p.s.Trace(operand, func(origin values.Edge) bool {
		made, _ := origin.From.Expr.(*ast.CallExpr)
		if made == nil || !origin.IsOrigin() || p.a.FuncOf(made) != p.r.Func {
			return true
		}
		isContext := library.IsCancelFunc(p.a.TypeOf(operand.Expr))
		if !isContext && e.Kind != effects.Closes {
			return true
		}
		for _, u := range p.a.UsesOfPart(p.r.Func, made) {
			switch {
			case u.Steps != "" || !p.a.CanFollow(u.At, p.exit.Node):
			case isContext && p.sharesContext(u):
				answer = index.Refuted(u.At, "%s cancels a context that other code also has", doer)
			case !isContext && p.sharesChannel(u):
				answer = index.Refuted(u.At, "%s closes %s, which other code also has", doer, p.a.Brief(operand.Expr))
			}
		}
		return true
	})
	return answer
}

func (p *stopProof) sharesChannel(u resources.Use) bool {
	usedLater := u.Mode != control.AtOnce && (u.Kind == values.SentOn || u.Kind == values.Builtin || u.Reads())
	return !p.r.IsLaunch(u.At) && (usedLater || p.a.HandsOn(p.r, u))
}

// sharesContext reports whether a use leaves a context with code that cannot be seen, and that goes on.
func (p *stopProof) sharesContext(u resources.Use) bool {
	if call, ok := u.Node.(*ast.CallExpr); ok && u.Kind == values.Lent {
		return p.a.Callee(call) == nil && p.a.HowRun(call) == control.InGoroutine
	}
	return !p.r.IsLaunch(u.At) && (u.Kind == values.Stored || u.Kind == values.Sent)
}

// undoesStart reports whether a write deletes from, or counts down, a field that the start has surely written.
func (p *stopProof) undoesStart(e effects.Effect) bool {
	call, _ := e.Node.(*ast.CallExpr)
	step, _ := e.Node.(*ast.IncDecStmt)
	deletes := call != nil && (p.a.CalleeName(call) == "delete" || p.a.CalleeName(call) == "sync.Map.Delete")
	if e.Subject == nil || !deletes && (step == nil || step.Tok != token.DEC) {
		return false
	}
	undoes := index.Some(p.a.Effects(p.r.Start), func(done effects.Effect) bool {
		_, isCall := done.Node.(*ast.CallExpr)
		stores := !isCall || p.a.CalleeName(done.Node.(*ast.CallExpr)) == "sync.Map.Store"
		return done.Kind == effects.Writes && done.Subject == e.Subject && stores &&
			p.hasRun(resources.Site{Node: done.Node, Frame: done.Frame})
	})
	p.undone = p.undone || undoes && deletes
	return undoes
}

// notesTheStop reports whether a write only appends, to a list of the caller's, what the value was made with: a log
// by another name. That could mark work as done if the function ended its work with Stop, so the value must live on.
func (p *stopProof) notesTheStop(e effects.Effect) bool {
	assign, _ := e.Node.(*ast.AssignStmt)
	if assign == nil || len(assign.Lhs) != 1 || e.Frame != nil ||
		!slices.ContainsFunc(p.r.Uses, func(u resources.Use) bool { return u.Kind == values.Returned }) {
		return false
	}
	_, throughPointer := assign.Lhs[0].(*ast.StarExpr)
	call := p.a.CallTo(assign.Rhs[0], "append")
	if !throughPointer || call == nil || call.Ellipsis.IsValid() || len(call.Args) != 2 ||
		!p.a.Same(call.Args[0], assign.Lhs[0]) {
		return false
	}
	field := p.a.VarOf(call.Args[1])
	return p.a.Constant(call.Args[1]) != nil ||
		field != nil && field.IsField() && types.Identical(field.Type(), types.Typ[types.String]) &&
			!slices.ContainsFunc(p.a.Assignments(field), func(each index.Assignment) bool {
				_, made := each.Node.(*ast.KeyValueExpr)
				return !made
			})
}
