package resources

import (
	"go/ast"
	"go/token"
	"slices"
	"sync"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A Wake is a place at which a goroutine learns of a Signal: a receive, the channel of a range, a call or a flag.
type Wake struct {
	Expr  ast.Expr
	Frame *calls.Frame
	// Gives is what the verdict of Expr then is, as for control's Giving.
	Gives  index.Truth
	Signal *Signal
	// IsTest says that it only looks at a flag or a context, and so tells of nothing but a signal.
	IsTest bool
}

func (s *Service) noteWake(g *Goroutine, site Site) {
	e, gives, subjects := s.a.waitAt(site.Node)
	for _, subject := range subjects {
		from := sync.OnceValue(func() sources {
			return s.sourcesOf(values.Value{Expr: subject, Frame: site.Frame}, true)
		})
		for _, signal := range s.Signals {
			isFlag := signal.Flag != index.Unknown
			if isFlag != (gives == index.Unknown && s.a.isFlagRead(e)) || !s.isAbout(signal, subject, from) {
				continue
			}
			if _, sends := signal.Node.(*ast.SendStmt); isFlag {
				gives = signal.Flag
			} else if sends {
				gives = index.Unknown
			}
			test := isFlag || s.a.CallTo(e, "context.Context.Err") != nil
			g.Wakes = append(g.Wakes, Wake{Expr: e, Frame: site.Frame, Gives: gives, Signal: signal, IsTest: test})
			return
		}
	}
}

// isAbout reports whether a signal can reach code that waits on subject. Its sources are traced only if need be.
func (s *Service) isAbout(signal *Signal, subject ast.Expr, from func() sources) bool {
	if signal.Flag != index.Unknown {
		return s.a.VarOf(subject) == s.a.VarOf(signal.Subject)
	}
	call, _ := signal.Node.(*ast.CallExpr)
	stopsPart := call != nil && s.a.Receiver(call) != nil
	if t := s.a.TypeOf(subject); !stopsPart && !isChannel(t) && !index.IsContext(t) {
		return false
	}
	return signal.sources.overlaps(from())
}

func (a *Analysis) isFlagRead(e ast.Expr) bool { return index.IsBool(a.TypeOf(e)) }

// waitAt returns the expression at which n may learn of a signal, the verdict that it then has, and what it waits on.
func (a *Analysis) waitAt(n ast.Node) (e ast.Expr, gives index.Truth, subjects []ast.Expr) {
	switch n := n.(type) {
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			return n, index.No, []ast.Expr{n.X}
		}
	case *ast.RangeStmt:
		if isChannel(a.TypeOf(n.X)) {
			return n.X, index.No, []ast.Expr{n.X}
		}
	case *ast.SelectorExpr:
		if a.VarOf(n) != nil && a.isFlagRead(n) && !a.IsTarget(n) {
			return n, index.Unknown, []ast.Expr{n}
		}
	case *ast.CallExpr:
		return a.waitAtCall(n)
	}
	return nil, index.Unknown, nil
}

func (a *Analysis) waitAtCall(call *ast.CallExpr) (e ast.Expr, gives index.Truth, subjects []ast.Expr) {
	fn, receiver := a.Callee(call), a.Receiver(call)
	if fn == nil && a.HowRun(call) != control.InGoroutine ||
		fn != nil && a.Program.Owns(fn.Pos()) && !a.IsDynamic(call) || library.Logs(a.Index, call) {
		return nil, index.Unknown, nil
	}
	if receiver != nil && !library.IsStopMethod(fn.Name()) {
		subjects = append(subjects, receiver)
	}
	for _, arg := range call.Args {
		if t := a.TypeOf(arg); index.IsContext(t) || index.IsSignalChannel(t) || a.hasStop(t) {
			subjects = append(subjects, arg)
		}
	}
	switch {
	case library.BehaviourOf(fn) == library.Loads && a.isFlagRead(call):
		return call, index.Unknown, subjects
	case slices.ContainsFunc(a.Results(call), index.IsError), library.BehaviourOf(fn) == library.Waits:
		return call, index.Yes, subjects
	case a.isFlagRead(call) && library.BehaviourOf(fn) == library.Commands: // scanner.Scan()
		return call, index.No, subjects
	case library.RunsUntilStopped(fn, true) != index.No, a.startsGoroutine(call):
		return call, index.Unknown, subjects
	}
	return nil, index.Unknown, nil
}
