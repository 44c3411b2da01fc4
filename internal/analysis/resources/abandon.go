package resources

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A Leak is something that a function starts, and that some of its failures leave running.
type Leak struct {
	// Start is the call that starts it.
	Start *ast.CallExpr
	// What names the part that runs, as "watch" or "work queue".
	What string
	// Local and Fields name the value, as in c.queue. Local is nil if it has no name.
	Local  *types.Var
	Fields []string
	// Launched says that Start does not make the value, but starts its goroutine.
	Launched bool
	// Type is the value's type, and Stop its method that ends it, or nil.
	Type types.Type
	Stop *types.Func
	// List is a slice or map, outside the loop around Start, that collects the values of all passes, or nil.
	List *types.Var
	// Failures are the error returns that abandon it, in source order.
	Failures []Failure
	// Reader, if not nil, is where a goroutine reads from it without ending once it is stopped.
	Reader ast.Node

	running *running
}

// A Failure is an error return that abandons a started value.
type Failure struct {
	Return *ast.ReturnStmt
	// Current says that the latest value is abandoned, and is not in the Leak's List.
	Current bool
	// Earlier says that values which an outer variable collected are abandoned.
	Earlier bool
	// Stopped says that on some way to the return the value is already stopped.
	Stopped bool
	// Failed says that on some way to the return the start itself had failed.
	Failed bool
}

// AbandonsOnFailure reports whether a call that fails can leave something
// running that its callee started, or that a function it calls did. Each retry
// of such a call leaks again. The Leak is the first one found, or nil.
func (a *Analysis) AbandonsOnFailure(call *ast.CallExpr) *Leak {
	fn := a.Called(call)
	if fn == nil || !fn.ReturnsError() {
		return nil
	}
	return index.Memo(a.Index, "abandons", fn, func() *Leak {
		if leaks := a.Leaks(fn); len(leaks) > 0 {
			return leaks[0]
		}
		for inner := range index.Own[*ast.CallExpr](fn.Body) {
			if leak := a.AbandonsOnFailure(inner); leak != nil {
				return leak
			}
		}
		return nil
	})
}

// Leaks lists what fn starts and then abandons on an error return, in source order.
func (a *Analysis) Leaks(fn *index.Func) []*Leak {
	return index.Memo(a.Index, "leaks", fn, func() (leaks []*Leak) {
		var failures []*ast.ReturnStmt
		for stmt := range index.Own[*ast.ReturnStmt](fn.Body) {
			if a.IsFailure(stmt) {
				failures = append(failures, stmt)
			}
		}
		if len(failures) == 0 {
			return nil
		}
		for call := range index.Own[*ast.CallExpr](fn.Body) {
			if !a.precedesFailure(call, failures) {
				continue
			}
			leak := a.leakOf(fn, call)
			// One Stop ends all the goroutines of a value.
			if leak != nil && !slices.ContainsFunc(leaks, func(first *Leak) bool { return leak.Launched && first.Launched && first.Local == leak.Local }) {
				leaks = append(leaks, leak)
			}
		}
		return leaks
	})
}

// precedesFailure is a cheap test that a call's result has somewhere to go, and that more than its own check can fail.
func (a *Analysis) precedesFailure(call *ast.CallExpr, failures []*ast.ReturnStmt) bool {
	stmt := a.Statement(call)
	if _, returns := stmt.(*ast.ReturnStmt); returns || stmt == nil {
		return false
	}
	if a.LoopOf(call) != nil {
		return true
	}
	last := failures[len(failures)-1]
	if _, after := a.Siblings(stmt); len(after) > 0 && index.Contains(after[0], last) && a.ErrorOf(call) != nil {
		check, ok := after[0].(*ast.IfStmt)
		return !ok || check.Init != nil || !index.Contains(check.Body, last) || !a.Implies(control.Condition{Expr: check.Cond, Holds: true}, a.ErrorOf(call), false)
	}
	return last.Pos() > call.Pos()
}

// RunningAt returns a call, earlier in n's function, that started something which a
// return at n would abandon; or nil. What ends with the context done is left out.
func (a *Analysis) RunningAt(n ast.Node, done *types.Var) *ast.CallExpr {
	fn := a.FuncOf(n)
	starts := index.Memo(a.Index, "starts in", fn, func() (starts []*leakWalk) {
		for call := range index.Own[*ast.CallExpr](fn.Body) {
			if w := a.walkFromStart(fn, call); w != nil {
				starts = append(starts, w)
			}
		}
		return starts
	})
	for _, w := range starts {
		call := w.leak.Start
		if call.End() > n.Pos() || slices.ContainsFunc(w.enders, func(ender ast.Expr) bool { return a.VarOf(ender) == done }) {
			continue
		}
		running := false
		control.Walk(a.Control, call, w.first(), func(s leakState, m control.Move) (leakState, bool) {
			running = running || m.Node != nil && index.Contains(m.Node, n) && (s.phase == live || s.phase == collected || s.earlier)
			return w.step(s, m)
		})
		if running {
			return call
		}
	}
	return nil
}

func (a *Analysis) leakOf(fn *index.Func, call *ast.CallExpr) *Leak {
	w := a.walkFromStart(fn, call)
	if w == nil {
		return nil
	}
	control.Walk(a.Control, call, w.first(), w.step)
	if w.leak.Failures = w.failures(); len(w.leak.Failures) == 0 || slices.ContainsFunc(w.enders, a.EndsWithCall) {
		return nil
	}
	return w.leak
}

// walkFromStart prepares to follow what a call starts. It returns nil if that is nothing, or is not fn's to stop.
func (a *Analysis) walkFromStart(fn *index.Func, call *ast.CallExpr) *leakWalk {
	leak, t := &Leak{Start: call}, a.newTracker(fn)
	if leak.running = a.startedBy(call); leak.running != nil {
		leak.Type = a.Results(call)[0]
		leak.Local, leak.Fields = a.nameOf(call)
		t.resulted(call, 0, flowing{route: leak.running.route})
		if len(t.holders) == 0 {
			return nil
		}
	} else if leak.Local, leak.running = a.launchedBy(call); leak.running != nil {
		leak.Type, leak.Launched = leak.Local.Type(), true
		t.holders = []holder{{leak.Local, call, started}}
	} else {
		return nil
	}
	// A deferred closure that was set up before the start sees the variables too.
	for _, h := range t.holders {
		t.hold(h.local, h.at, flowing{route: h.route}, true)
	}
	leak.What = leak.running.what
	if leak.running.stop != "" {
		leak.Stop = index.Method(leak.Type, leak.running.stop)
	}
	// Nearly every controller holds a queue that only its Run shuts down. Until then it is idle.
	if leak.Stop == nil && leak.What == workQueue {
		return nil
	}
	if w := newLeakWalk(a, fn, leak, t); !w.settledFromTheStart {
		return w
	}
	return nil
}

// nameOf returns the local, and the fields in it, that the first result of a call is put in.
func (a *Analysis) nameOf(call *ast.CallExpr) (*types.Var, []string) {
	var fields []string
	for e := ast.Expr(call); ; {
		switch parent := a.Parent(e).(type) {
		case *ast.KeyValueExpr:
			field := a.VarOf(parent.Key)
			if field == nil || !field.IsField() {
				return nil, nil
			}
			e, fields = a.Parent(parent).(ast.Expr), slices.Insert(fields, 0, field.Name())
		case *ast.UnaryExpr:
			e = parent
		default:
			target := a.AssignedTo(e, 0)
			for {
				selector, ok := target.(*ast.SelectorExpr)
				if !ok {
					return a.LocalOf(target), fields
				}
				target, fields = selector.X, slices.Insert(fields, 0, selector.Sel.Name)
			}
		}
	}
}

// Name returns the way to write the value, or "".
func (l *Leak) Name() string {
	if l.Local == nil {
		return ""
	}
	return strings.Join(append([]string{l.Local.Name()}, l.Fields...), ".")
}
