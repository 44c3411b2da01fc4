package proofs

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// scenario returns what is known as a path begins.
func (p *path) scenario() control.Scenario {
	known := p.a.flagsAt(p.start)
	if from, isExpr := p.from.(ast.Expr); isExpr {
		for i, set := range p.outcome {
			if target := p.a.AssignedTo(from, i); set != index.Unknown && target != nil && i < p.a.countOf(from) {
				known = known.With(p.a.LocalOf(target), set)
			}
		}
	}
	return control.Scenario{Known: known, Decide: func(e ast.Expr, s control.Scenario) index.Truth {
		loop, _ := p.from.(*ast.RangeStmt)
		switch call, _ := e.(*ast.CallExpr); {
		case e == p.from && call != nil:
			return p.outcome[min(p.a.countOf(e), maxResults)-1]
		case e == p.from:
			return p.outcome[0]
		case loop != nil && p.arrival == falseEntry && p.a.LocalOf(e) != nil && p.a.LocalOf(e) == p.a.LocalOf(loop.Value):
			return index.No
		case loop != nil && p.arrival == returned && p.a.LocalOf(e) != nil && p.a.LocalOf(e) == p.a.LocalOf(loop.Key):
			return p.outcome[0]
		case p.isCancellationTest(e, s):
			return index.Yes
		}
		if p.request && p.a.decideCancelled(e, s) != index.Unknown {
			return p.a.decideCancelled(e, s)
		}
		if decided := p.a.decideEvent(e, p.arrival); decided != index.Unknown {
			return decided
		}
		return p.a.tellsOfEnd(e, p.ending)
	}}
}

// countOf returns the number of values that e gives, and 1 for none.
func (a *Analysis) countOf(e ast.Expr) int {
	if tuple, several := a.TypeOf(e).(*types.Tuple); several {
		return max(tuple.Len(), 1)
	}
	return 1
}

// isCancellationTest matches errors.Is(err, context.Canceled) for the error of a call that has failed for that reason.
func (p *path) isCancellationTest(e ast.Expr, s control.Scenario) bool {
	test := p.a.CallTo(e, "errors.Is")
	return test != nil && p.cancelled && p.a.IsSet(test.Args[0], s) == index.Yes &&
		index.Name(p.a.ObjectOf(test.Args[1])) == "context.Canceled"
}

// flagsAt knows the flags and pointers of n's function that nothing has changed by then, as "found" in a search.
func (a *Analysis) flagsAt(n ast.Node) (known control.Known) {
	const maxFlags = 3
	count := 0
	for id := range index.Own[*ast.Ident](a.FuncOf(n).Node) {
		v, declares := a.Info(id).Defs[id].(*types.Var)
		if !declares || count == maxFlags || !index.IsLocal(v) || index.IsParameter(v) || a.IsVolatile(v) ||
			!index.IsBool(v.Type()) && !index.IsPointer(v.Type()) || a.IsFixed(v) && v.Kind() != types.ResultVar &&
			a.Assignments(v)[0].Value != nil {
			continue
		}
		reaching, fromEntry := a.Reaching(v, n)
		set := index.Unknown
		switch {
		case fromEntry && len(reaching) == 0 && v.Kind() == types.ResultVar:
			set = index.No
		case fromEntry || len(reaching) != 1 || reaching[0].Result != 0:
		case reaching[0].Value != nil && (a.Constant(reaching[0].Value) != nil || a.IsNil(reaching[0].Value)):
			set = a.IsSet(reaching[0].Value, control.Scenario{})
		default:
			if _, declared := reaching[0].Node.(*ast.ValueSpec); declared && reaching[0].Value == nil {
				set = index.No
			}
		}
		if set != index.Unknown {
			known, count = known.With(v, set), count+1
		}
	}
	return known
}

// decideEvent says what a test of a watch's event gives for an Error event, or for the zero one of a closed channel.
func (a *Analysis) decideEvent(e ast.Expr, event arrival) index.Truth {
	if event != closed && event != statusEvent {
		return index.Unknown
	}
	if test, ok := e.(*ast.BinaryExpr); ok && (test.Op == token.EQL || test.Op == token.NEQ) {
		equal := a.hasType(test.X, test.Y, event)
		if equal == index.Unknown {
			equal = a.hasType(test.Y, test.X, event)
		}
		if test.Op == token.NEQ {
			return equal.Not()
		}
		return equal
	}
	if a.isEventObject(e) {
		return index.TruthOf(event == statusEvent)
	}
	if assertion := a.assertionBehind(e); assertion != nil && a.isEventObject(a.ValueAt(assertion.X)) {
		return index.TruthOf(event == statusEvent && library.CanHoldStatus(a.TypeOf(assertion.Type)))
	}
	return index.Unknown
}

// assertionBehind returns the assertion "v, ok := x.(T)" that has surely given the local e, v or ok, its value, or nil.
func (a *Analysis) assertionBehind(e ast.Expr) *ast.TypeAssertExpr {
	v := a.LocalOf(e)
	if v == nil || index.IsParameter(v) || a.IsTarget(e) {
		return nil
	}
	reaching, fromEntry := a.Reaching(v, e)
	if fromEntry || len(reaching) != 1 || reaching[0].Value == nil || a.countOf(reaching[0].Value) != 2 {
		return nil
	}
	assertion, _ := ast.Unparen(reaching[0].Value).(*ast.TypeAssertExpr)
	return assertion
}

func (a *Analysis) isEventObject(e ast.Expr) bool {
	selector, ok := ast.Unparen(e).(*ast.SelectorExpr)
	return ok && selector.Sel.Name == "Object" && index.TypeName(a.TypeOf(selector.X)) == library.WatchPackage+".Event"
}

func (a *Analysis) isEventType(e ast.Expr) bool {
	return index.TypeName(a.TypeOf(e)) == library.WatchPackage+".EventType" && a.Constant(e) == nil
}

// hasType says whether kind, if it is the type of an event, equals a constant.
func (a *Analysis) hasType(kind, other ast.Expr, event arrival) index.Truth {
	value := a.Constant(other)
	if !a.isEventType(kind) || value == nil || value.Kind() != constant.String {
		return index.Unknown
	}
	return index.TruthOf(constant.StringVal(value) == map[arrival]string{closed: "", statusEvent: "ERROR"}[event])
}

// contradicts reports whether a move belongs to a case of a switch that the event does not take.
func (a *Analysis) contradicts(m control.Move, event arrival) bool {
	if event != closed && event != statusEvent {
		return false
	}
	if m.Taken.Tag != nil {
		return a.hasType(m.Taken.Tag, m.Taken.Expr, event) == index.TruthOf(!m.Taken.Holds)
	}
	if m.Node == nil {
		return false
	}
	for parent, child := range a.Ancestors(m.Node) {
		if _, leaves := parent.(*ast.FuncLit); leaves {
			break
		}
		choice, ok := a.Parent(parent).(*ast.TypeSwitchStmt)
		if clause, inside := child.(*ast.CaseClause); ok && inside && a.switchesOnObject(choice) &&
			clause != a.clauseFor(choice, event) {
			return true
		}
	}
	return false
}

func (a *Analysis) switchesOnObject(choice *ast.TypeSwitchStmt) bool {
	return index.Some(index.Own[*ast.TypeAssertExpr](choice.Assign), func(assertion *ast.TypeAssertExpr) bool {
		return assertion.Type == nil && a.isEventObject(a.ValueAt(assertion.X))
	})
}

// clauseFor returns the clause of a type switch that an event's object takes, or nil.
func (a *Analysis) clauseFor(choice *ast.TypeSwitchStmt, event arrival) (otherwise *ast.CaseClause) {
	for _, each := range choice.Body.List {
		clause := each.(*ast.CaseClause)
		if clause.List == nil {
			otherwise = clause
		}
		if slices.ContainsFunc(clause.List, func(t ast.Expr) bool {
			return a.IsNil(t) == (event == closed) && (event == closed || library.CanHoldStatus(a.TypeOf(t)))
		}) {
			return clause
		}
	}
	return otherwise
}

func (a *Analysis) isChannel(e ast.Expr) bool {
	_, ok := a.TypeOf(e).Underlying().(*types.Chan)
	return ok
}
