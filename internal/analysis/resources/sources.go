package resources

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// isUnframedParameter reports whether an edge leads to a parameter whose argument is not on the stack.
func isUnframedParameter(x *index.Index, e values.Edge) bool {
	return e.Kind == values.Entered && !e.From.Frame.Entered(x.Owner(x.VarOf(e.From.Expr)))
}

// Trace walks back from a value in the service's code. It takes Stop's receiver for the service itself, and
// goes no further than the function that has the service: a parameter there is passed to step, and ends the walk.
func (s *Service) Trace(v values.Value, step func(values.Edge) (more bool)) {
	seen := map[index.Steps]bool{}
	var trace func(values.Value)
	trace = func(v values.Value) {
		values.Trace(s.a.Values, v, struct{}{}, func(none struct{}, _ values.Value, e values.Edge) (struct{}, bool) {
			if stmt, ok := e.At.(*ast.ReturnStmt); ok && s.a.IsFailure(stmt) {
				return none, false
			}
			if !s.isSelf(e) {
				return none, step(e) && !isUnframedParameter(s.a.Index, e)
			}
			if !seen[e.From.Steps] {
				seen[e.From.Steps] = true
				for _, part := range s.Parts(e.From.Steps) {
					trace(part)
				}
			}
			return none, false
		})
	}
	trace(v)
}

// Parts returns the values of a part of the service.
func (s *Service) Parts(steps index.Steps) (parts []values.Value) {
	for _, instance := range s.instances {
		instance.Steps += steps
		parts = append(parts, instance)
	}
	return parts
}

// isSelf reports whether an edge leads to the receiver of a method of the service's type that no call on the stack gives.
func (s *Service) isSelf(e values.Edge) bool {
	if e.Kind != values.Entered || s.Stopper == nil {
		return false
	}
	recv, own := s.a.VarOf(e.From.Expr), s.Stopper.Sig.Recv()
	if own == nil || recv.Kind() != types.RecvVar || index.TypeName(recv.Type()) != index.TypeName(own.Type()) {
		return false
	}
	for frame := e.From.Frame; frame != nil; frame = frame.Outer {
		if frame.Callee == s.a.Owner(recv) {
			passed, _ := s.a.Passed(frame.Call, frame.Callee, recv)
			return passed == nil
		}
	}
	return s.a.Owner(recv) != s.home
}

// Owns answers whether a value was made for the service, and not lent to it or taken from something shared.
func (s *Service) Owns(v values.Value) index.Answer {
	answer := index.Proved()
	s.Trace(v, func(e values.Edge) bool {
		call, _ := e.From.Expr.(*ast.CallExpr)
		switch variable := s.a.VarOf(e.From.Expr); {
		case e.Kind == values.Untraced && s.declaresField(e.At): // no other module has had the value yet
		case isUnframedParameter(s.a.Index, e):
			answer = index.Refuted(e.At, "comes from %s", variable.Name())
		case variable != nil && !variable.IsField() && !index.IsLocal(variable) && !index.IsParameter(variable):
			answer = index.Refuted(e.At, "comes from %s, which is shared", variable.Name())
		case e.Kind == values.Foreign && call != nil && library.Opens(s.a.Index, call):
		case e.IsOpaque(), e.Kind == values.Made && s.pointsElsewhere(e.From.Expr):
			answer = index.Undecided(e.At, "comes from %s", s.a.Brief(e.At))
		}
		return answer.Holds()
	})
	return answer
}

// pointsElsewhere reports whether e is the address of anything but a literal or a plain local.
func (s *Service) pointsElsewhere(e ast.Expr) bool {
	address, ok := e.(*ast.UnaryExpr)
	if !ok {
		return false
	}
	_, isLiteral := ast.Unparen(address.X).(*ast.CompositeLit)
	return !isLiteral && s.a.LocalOf(address.X) == nil
}

func (s *Service) declaresField(n ast.Node) bool {
	id, ok := n.(*ast.Ident)
	return ok && s.a.Info(id).Defs[id] != nil && s.a.VarOf(id) != nil && s.a.VarOf(id).IsField()
}

// A source is a field that a value is read from, or a place where it begins.
type source struct {
	field *types.Var
	begin ast.Expr
	steps index.Steps
}

type sources []source

func (s sources) overlaps(other sources) bool {
	return slices.ContainsFunc(s, func(each source) bool { return slices.Contains(other, each) })
}

// MayBeSame reports whether two channels, groups or parts of the service may be one.
func (s *Service) MayBeSame(v, w values.Value) bool {
	return s.sourcesOf(v, false).overlaps(s.sourcesOf(w, false))
}

// sourcesOf lists where a value comes from. With derived, the result of a library's
// call comes from that call's operands too, as ctx.Done() ends with ctx, and a reader with its connection.
func (s *Service) sourcesOf(v values.Value, derived bool) (found sources) {
	if field := s.a.VarOf(index.Unaddress(v.Expr)); field != nil && field.IsField() && v.Steps == "" {
		found = append(found, source{field: field})
	}
	for queue := []values.Value{v}; len(queue) > 0; queue = queue[1:] {
		s.Trace(queue[0], func(e values.Edge) bool {
			from := source{begin: e.From.Expr}
			switch call, _ := e.From.Expr.(*ast.CallExpr); {
			case isUnframedParameter(s.a.Index, e):
				from.steps = e.From.Steps
			case e.Kind != values.Made && e.Kind != values.Foreign, slices.Contains(found, from):
				return true
			case derived && call != nil && e.Kind == values.Foreign && s.a.CalleeName(call) != "context.WithoutCancel":
				for _, operand := range append([]ast.Expr{s.a.Receiver(call)}, call.Args...) {
					if operand != nil && s.a.Constant(operand) == nil && mayEnd(s.a.TypeOf(operand)) {
						queue = append(queue, values.Value{Expr: operand, Frame: e.From.Frame})
					}
				}
			}
			found = append(found, from)
			return true
		})
	}
	return found
}

func mayEnd(t types.Type) bool {
	return index.IsContext(t) || isChannel(t) || library.StopMethodOf(t) != nil || index.Method(t, "Read") != nil
}

// Nilness says whether a start that has not failed can give nil, as when it makes a part that is switched off.
// typed says that this nil can be a pointer, which an interface that holds it hides from a test.
func (a *Analysis) Nilness(r *Resource) (mayBeNil, typed bool) {
	if r.Launched || r.Closes {
		return false, false
	}
	values.Trace(a.Values, r.value, false, func(pointer bool, to values.Value, e values.Edge) (bool, bool) {
		call, _ := to.Expr.(*ast.CallExpr)
		stmt, _ := e.At.(*ast.ReturnStmt)
		t := a.TypeOf(to.Expr)
		if results, several := t.(*types.Tuple); several {
			t = results.At(min(to.Result, results.Len()-1)).Type()
		}
		pointer = pointer || index.IsPointer(t)
		switch heeded := call != nil && (call == r.Start || !a.SwallowsFailure(call)); {
		case a.PathOf(to.Expr).Root != nil && a.IsNilAt(to.Expr, to.Expr) == index.No &&
			(!types.IsInterface(t) || e.IsOrigin()):
		case heeded && (e.Kind == values.Foreign || stmt != nil && a.givesError(stmt)), e.Kind == values.Made:
		case e.IsOrigin() || isUnframedParameter(a.Index, e):
			mayBeNil, typed = true, typed || pointer
		default:
			return pointer, true
		}
		return pointer, false
	})
	return mayBeNil, typed
}

// givesError is IsFailure for a function with an error among its results.
func (a *Analysis) givesError(stmt *ast.ReturnStmt) bool {
	fn := a.FuncOf(stmt)
	if fn.ReturnsError() {
		return a.IsFailure(stmt)
	}
	return index.Some(fn.Sig.Results().Variables(), func(v *types.Var) bool { return index.IsError(v.Type()) }) &&
		a.Gives(stmt, a.ScenarioAt(stmt)) == index.Yes
}
