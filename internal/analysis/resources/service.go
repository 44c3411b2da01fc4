package resources

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A Service is a value of the main modules with a Stop: the signals that this gives, and the goroutines that heed them.
type Service struct {
	// Stopper is its Stop, or the function that it is. It is nil where that is a context's cancel function.
	Stopper *index.Func
	// StopFrame has the calls whose locals a Stopper that is a literal has captured.
	StopFrame  *calls.Frame
	Signals    []*Signal
	Goroutines []*Goroutine
	// Launches are the calls, in the function that has the value, that give it a goroutine.
	Launches []*ast.CallExpr
	// Unread is the code, past the limits of the search, that may start more goroutines.
	Unread []Site
	// UnreadStop is the code of Stop past those limits, which may give more signals.
	UnreadStop []Site

	a    *Analysis
	home *index.Func
	// instances give the value where it has its own type.
	instances []values.Value
}

// A Signal is something that Stop does to end a goroutine: it closes, sends, cancels, sets a flag or stops a part.
type Signal struct {
	Site

	// Subject is the channel, cancel function, flag or part.
	Subject ast.Expr
	// Flag is the value that a flag is given, and otherwise Unknown.
	Flag    index.Truth
	sources sources
}

// A Goroutine is one that a service starts, by the call that is its Node.
type Goroutine struct {
	Site

	// Body is what it runs, in BodyFrame. It is nil for a function that cannot be seen.
	Body      *index.Func
	BodyFrame *calls.Frame
	Wakes     []Wake
	// Unread is its code past the limits of the search, which may have more wakes.
	Unread []Site
}

func (a *Analysis) newService(stopper *index.Func, value values.Value, home *index.Func) *Service {
	s := &Service{Stopper: stopper, a: a, home: home, instances: a.concrete(value)}
	if stopper != nil && stopper.Decl == nil && len(s.instances) > 0 {
		s.StopFrame = s.instances[0].Frame
	}
	return s
}

// serviceOf describes a resource with the frames that lead from its function to its code.
func (a *Analysis) serviceOf(r *Resource) *Service {
	s := a.newService(r.kind.stopper, r.value, r.Func)
	s.findSignals()
	s.addGoroutines(r.Start)
	s.Launches = []*ast.CallExpr{r.Start}
	for call := range index.OwnIn[*ast.CallExpr](r.Func) {
		if call == r.Start || r.Place.Root == nil || !a.startsGoroutine(call) && a.launchedPlace(call) != r.Place {
			continue
		}
		known := len(s.Goroutines)
		if s.addGoroutines(call); slices.ContainsFunc(s.Goroutines[known:], func(g *Goroutine) bool {
			return len(g.Wakes) > 0
		}) {
			s.Launches = append(s.Launches, call)
		} else {
			s.Goroutines = s.Goroutines[:known]
		}
	}
	if slices.ContainsFunc(s.instances, func(v values.Value) bool {
		return !slices.Contains(a.stoppersOf(v.Expr), s.Stopper)
	}) {
		r.Known = index.Undecided(r.Start, "the value can be of several types, each with its own way to stop")
	}
	return s
}

// concrete follows a value back through calls and interfaces, to where it has a type of its own.
func (a *Analysis) concrete(v values.Value) (found []values.Value) {
	is := func(v values.Value) bool {
		_, isCall := ast.Unparen(v.Expr).(*ast.CallExpr)
		_, isLiteral := v.Expr.(*ast.FuncLit)
		t := a.TypeOf(v.Expr)
		return isLiteral || v.Steps == "" && !isCall && !a.IsNil(v.Expr) && !types.IsInterface(t) && !isStopFunc(t)
	}
	if is(v) {
		return []values.Value{v}
	}
	values.Trace(a.Values, v, struct{}{}, func(none struct{}, _ values.Value, e values.Edge) (struct{}, bool) {
		if stmt, ok := e.At.(*ast.ReturnStmt); ok && a.IsFailure(stmt) || isUnframedParameter(a.Index, e) {
			return none, false
		}
		if call, ok := e.From.Expr.(*ast.CallExpr); ok && e.Kind == values.Foreign {
			if _, conventional := library.UnseenRunnerOf(a.Index, call); conventional {
				return none, false
			}
		}
		if e.From.Expr != nil && e.Kind != values.Zero && (is(e.From) || e.IsOrigin()) {
			found = append(found, e.From)
			return none, false
		}
		return none, true
	})
	return found
}

func (s *Service) findSignals() {
	if s.Signals != nil {
		return
	}
	s.Signals = []*Signal{}
	if s.Stopper == nil {
		for _, cancel := range s.instances {
			s.Signals = append(s.Signals, &Signal{
				Site: Site{cancel.Expr, cancel.Frame}, Subject: cancel.Expr, sources: sources{{begin: cancel.Expr}},
			})
		}
		return
	}
	s.UnreadStop = s.a.Reach(s.Stopper.Body, s.StopFrame, func(site Site) {
		if subject, flag := s.a.SignalAt(site.Node); subject != nil {
			from := s.sourcesOf(values.Value{Expr: subject, Frame: site.Frame}, false)
			s.Signals = append(s.Signals, &Signal{Site: site, Subject: subject, Flag: flag, sources: from})
		}
	})
}

// SignalAt returns what n closes, sends on, cancels, stops or sets, or nil; and for a flag, its new value.
func (a *Analysis) SignalAt(n ast.Node) (subject ast.Expr, flag index.Truth) {
	setTo := func(place, value ast.Expr) (ast.Expr, index.Truth) {
		if set := a.Constant(value); set != nil && set.Kind() == constant.Bool && a.VarOf(place) != nil {
			return place, index.TruthOf(constant.BoolVal(set))
		}
		return nil, index.Unknown
	}
	switch n := n.(type) {
	case *ast.SendStmt:
		if IsFlagChannel(a.TypeOf(n.Chan)) {
			return n.Chan, index.Unknown
		}
	case *ast.AssignStmt:
		return setTo(n.Lhs[0], n.Rhs[0])
	case *ast.CallExpr:
		switch fn := a.Callee(n); {
		case a.CalleeName(n) == "close":
			return n.Args[0], index.Unknown
		case fn == nil && a.VarOf(n.Fun) != nil && (library.IsCancelFunc(a.TypeOf(n.Fun)) || isStopFunc(a.TypeOf(n.Fun))):
			return n.Fun, index.Unknown
		case a.Receiver(n) == nil:
		case library.IsStopMethod(fn.Name()) && library.BehaviourOf(fn) != library.Computes && a.Called(n) == nil:
			return a.Receiver(n), index.Unknown
		case library.BehaviourOf(fn) == library.Mutates && len(n.Args) > 0:
			return setTo(a.Receiver(n), n.Args[len(n.Args)-1])
		}
	}
	return nil, index.Unknown
}

// isSignalledBy reports whether a use gives one of Stop's signals, or with onlyClose, closes its channel. s may be nil.
func (s *Service) isSignalledBy(u values.Use, onlyClose bool) bool {
	if s == nil || u.Kind != values.Selected {
		return false
	}
	field := u.Node.(ast.Expr)
	n := s.a.Parent(field)
	if method, ok := n.(*ast.SelectorExpr); ok {
		n = s.a.Parent(method)
	}
	subject, flag := s.a.SignalAt(n)
	return subject == field && (!onlyClose || s.a.isClosed(field)) &&
		slices.ContainsFunc(s.Signals, func(signal *Signal) bool {
			return s.a.VarOf(signal.Subject) == s.a.VarOf(field) && signal.Flag == flag &&
				(flag == index.Unknown || s.heeds(signal))
		})
}

func (s *Service) heeds(signal *Signal) bool {
	return slices.ContainsFunc(s.Goroutines, func(g *Goroutine) bool {
		return slices.ContainsFunc(g.Wakes, func(w Wake) bool { return w.Signal == signal })
	})
}

func (s *Service) isHeeded() bool { return slices.ContainsFunc(s.Signals, s.heeds) }

// addGoroutines adds those that running root starts, and those that they start in turn.
func (s *Service) addGoroutines(root ast.Node) {
	const maxGoroutines = 16
	seen := map[ast.Node]bool{}
	var add func(Site)
	add = func(site Site) {
		call, ok := site.Node.(*ast.CallExpr)
		if !ok || !s.a.startsGoroutine(call) || seen[call] {
			return
		}
		if len(seen) == maxGoroutines {
			s.Unread = append(s.Unread, Site{s.a.Visited(call), site.Frame})
			return
		}
		seen[call] = true
		if s.findSignals(); len(s.Signals) == 0 {
			return
		}
		g, work := &Goroutine{Site: site}, call.Fun
		s.Goroutines = append(s.Goroutines, g)
		if s.a.Spawns(call) {
			work = call.Args[len(call.Args)-1]
		}
		if library.CallsBack(s.a.Callee(call)) || len(s.a.funcsOf(work, site.Frame)) == 0 {
			s.noteWake(g, site)
			return
		}
		g.Body = s.a.funcsOf(work, site.Frame)[0]
		g.BodyFrame = &calls.Frame{Call: call, Callee: g.Body, Outer: site.Frame}
		g.Unread = s.a.Reach(g.Body.Body, g.BodyFrame, func(inside Site) {
			if inner, ok := inside.Node.(*ast.CallExpr); ok && s.a.startsGoroutine(inner) {
				add(inside)
			} else {
				s.noteWake(g, inside)
			}
		})
	}
	unread := s.a.Reach(root, nil, add)
	s.Unread = append(s.Unread, unread...)
}
