package effects

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// An action is an effect of a function's own code, in its own names, or else a call that has to be followed.
type action struct {
	Effect

	// runs is the function that the call in Node runs: its callee, or an argument that it calls back.
	runs ast.Expr
	// indirect says that a write goes through a pointer, slice or map on its way from Path's root.
	indirect bool
}

// summaryOf lists what a function does itself, and whom it calls.
func (a *Analysis) summaryOf(fn *index.Func) []action {
	return index.Memo(a.Index, "summary", fn, func() []action { return a.actionsIn(fn.Body) })
}

type summariser struct {
	*Analysis

	actions []action
}

func (a *Analysis) actionsIn(root ast.Node) []action {
	s := &summariser{Analysis: a}
	if _, isLiteral := root.(*ast.FuncLit); isLiteral {
		return nil
	}
	for n := range index.Own[ast.Node](root) {
		s.visit(n)
	}
	return s.actions
}

// add records an effect on a place, which may be nil.
func (s *summariser) add(kind Kind, n ast.Node, place ast.Expr) *action {
	return s.addPath(kind, n, s.PathOf(place), s.subjectOf(place))
}

func (s *summariser) addPath(kind Kind, n ast.Node, path index.Path, subject *types.Var) *action {
	if path = s.Unalias(path); path.Last() != nil {
		subject = path.Last()
	}
	call, _ := n.(*ast.CallExpr)
	deferred := call != nil && s.HowRun(call) == control.Deferred
	s.actions = append(s.actions,
		action{Effect: Effect{Kind: kind, Node: n, Subject: subject, Path: path, Deferred: deferred}})
	return &s.actions[len(s.actions)-1]
}

// subjectOf returns the field or variable that a place is, or is an element of, even if it has no access path.
func (s *summariser) subjectOf(place ast.Expr) *types.Var {
	switch e := index.Unaddress(place).(type) {
	case *ast.IndexExpr:
		return s.subjectOf(e.X)
	case *ast.StarExpr:
		return s.subjectOf(e.X)
	case *ast.CallExpr:
		return s.subjectOf(s.DoneOf(e))
	default:
		return s.VarOf(e)
	}
}

func (s *summariser) visit(n ast.Node) {
	for _, target := range index.AssignedBy(n) {
		id, _ := target.(*ast.Ident)
		// The variable of a type switch is declared with no object.
		if _, declares := s.Info(target).Defs[id]; !declares && !index.IsBlank(target) {
			s.write(n, target, false)
		}
	}
	switch n := n.(type) {
	case *ast.CallExpr:
		s.call(n)
	case *ast.SendStmt:
		s.add(Sends, n, n.Chan).Optional = s.isOptional(n)
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			s.receive(n, n.X).Optional = s.isOptional(s.Parent(n))
		}
	case *ast.SelectStmt:
		if len(n.Body.List) == 0 {
			s.add(Waits, n, nil)
		}
	case *ast.Ident:
		s.read(n)
	}
	if loop, ok := s.Parent(n).(*ast.RangeStmt); ok && loop.X == n {
		switch s.TypeOf(loop.X).Underlying().(type) {
		case *types.Chan:
			s.receive(loop, loop.X)
		case *types.Signature:
			if call, ok := loop.X.(*ast.CallExpr); !ok || library.BehaviourOf(s.Callee(call)) != library.Computes {
				s.add(Unknown, loop.X, nil)
			}
		}
	}
}

func (s *summariser) read(id *ast.Ident) {
	v, _ := s.Info(id).Uses[id].(*types.Var)
	if v == nil || index.IsLocal(v) || !s.Program.Owns(v.Pos()) {
		return
	}
	whole := s.Whole(id)
	if pair, ok := s.Parent(id).(*ast.KeyValueExpr); ok && pair.Key == id && v.IsField() {
		return
	}
	if assign, ok := s.Parent(whole).(*ast.AssignStmt); !ok || assign.Tok != token.ASSIGN || !s.IsTarget(whole) {
		s.add(Reads, whole, whole)
	}
}

func (s *summariser) receive(n ast.Node, channel ast.Expr) *action {
	if carrier, ok := s.TypeOf(channel).Underlying().(*types.Chan); ok && index.IsNamed(carrier.Elem(), "time.Time") {
		return s.add(Sleeps, n, channel)
	}
	if ctx := s.DoneOf(channel); ctx != nil {
		channel = ctx
	}
	return s.add(Receives, n, channel)
}

// isOptional reports whether stmt is the communication of a select that has another case.
func (s *summariser) isOptional(stmt ast.Node) bool {
	clause, ok := s.Parent(stmt).(*ast.CommClause)
	return ok && clause.Comm == stmt && len(s.Parent(clause).(*ast.BlockStmt).List) > 1
}

// write records a change to a place or, with contents, to what a map, slice or pointer in that place refers to.
func (s *summariser) write(n ast.Node, place ast.Expr, contents bool) {
	indirect := contents
	for e := ast.Unparen(place); e != nil; e = ast.Unparen(e) {
		switch inner := e.(type) {
		case *ast.SelectorExpr:
			e, indirect = inner.X, indirect || s.Selection(inner) != nil && s.Selection(inner).Indirect()
		case *ast.IndexExpr:
			e, indirect = inner.X, indirect || !index.IsArray(s.TypeOf(inner.X))
		case *ast.StarExpr:
			e, indirect = inner.X, true
		default:
			e = nil
		}
	}
	written := s.add(Writes, n, place)
	if written.indirect = indirect; !indirect {
		written.Path = s.PathOf(place) // assigning a local leaves what it stood for as it was
		written.Subject = s.subjectOf(place)
	}
}

// mutate records that a call changes the value that it is given, or whose method it runs.
func (s *summariser) mutate(call *ast.CallExpr, operand ast.Expr) {
	addressed := index.Unaddress(operand)
	_, isStruct := s.TypeOf(addressed).Underlying().(*types.Struct)
	s.write(call, addressed, addressed == ast.Unparen(operand) && !isStruct)
}

func (s *summariser) call(call *ast.CallExpr) {
	callee := s.Info(call).Types[call.Fun]
	switch {
	case callee.IsType():
	case s.HowRun(call) == control.InGoroutine, s.RetentionAt(call) == library.RunsLater:
		s.addPath(Spawns, call, s.ReceiverPath(call), nil)
	case library.Logs(s.Index, call):
		s.add(Logs, call, nil)
	case library.MayExit(s.Index, call) != index.No, slices.Contains(s.Extensions.FatalFunctions, s.CalleeName(call)):
		s.add(Exits, call, nil)
	case callee.IsBuiltin():
		s.builtin(call)
	case library.IsCancelFunc(s.TypeOf(call.Fun)):
		s.add(Signals, call, call.Fun)
	case library.BehaviourOf(s.Callee(call)) != library.Unlisted:
		s.listed(call, library.BehaviourOf(s.Callee(call)))
		s.callbacks(call)
	case library.CallsBack(s.Callee(call)):
		s.add(Sleeps, call, nil) // the others are helpers that poll or retry
		s.callbacks(call)
	default:
		s.addPath(Unknown, call, s.ReceiverPath(call), nil).runs = call.Fun
	}
}

// callbacks records the functions that a library's call is given, as run by it.
func (s *summariser) callbacks(call *ast.CallExpr) {
	if retention := s.RetentionAt(call); retention == library.KeptInResult || retention == library.KeptByReceiver {
		return
	}
	for _, arg := range call.Args {
		if _, isFunc := s.TypeOf(arg).Underlying().(*types.Signature); isFunc {
			s.add(Unknown, call, nil).runs = arg
		}
	}
}

func (s *summariser) builtin(call *ast.CallExpr) {
	switch s.CalleeName(call) {
	case "close":
		s.add(Closes, call, call.Args[0])
	case "delete", "clear", "copy":
		s.write(call, call.Args[0], true)
	}
}

var kindOf = map[library.Behaviour]Kind{
	library.Measures: Logs, library.Loads: Reads, library.Locks: Locks, library.Unlocks: Unlocks, library.Counts: Counts,
	library.Signals: Signals, library.Waits: Waits, library.Sleeps: Sleeps,
	library.Queries: Queries, library.Commands: Commands,
}

// listed records a call that the library's tables know.
func (s *summariser) listed(call *ast.CallExpr, behaviour library.Behaviour) {
	operand, path := s.Receiver(call), s.ReceiverPath(call)
	if operand == nil && len(call.Args) > 0 {
		operand, path = call.Args[0], s.PathOf(call.Args[0])
	}
	switch {
	case behaviour == library.Computes:
	case behaviour == library.Decodes:
		s.mutate(call, call.Args[len(call.Args)-1])
	case behaviour == library.Mutates && operand != nil:
		s.mutate(call, operand)
		if written := &s.actions[len(s.actions)-1]; path != s.PathOf(operand) { // an embedded field's method
			written.Path, written.Subject = s.Unalias(path), path.Last()
		}
	case behaviour == library.Mutates:
		s.add(Unknown, call, nil)
	case behaviour == library.Counts && s.isNegative(call.Args[0]):
		s.addPath(Signals, call, path, s.subjectOf(operand))
	default:
		s.addPath(kindOf[behaviour], call, path, s.subjectOf(operand))
	}
}

func (s *summariser) isNegative(e ast.Expr) bool {
	negation, ok := ast.Unparen(e).(*ast.UnaryExpr)
	return ok && negation.Op == token.SUB
}
