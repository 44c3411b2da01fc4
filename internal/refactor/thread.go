package refactor

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	edit "github.com/fixlife/fixlife/internal/ast"

	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A link is a function that gains a context parameter.
type link struct {
	fn *index.Func
	// points are the places in it that will use the parameter.
	points []ast.Node
	// outlives says that the work goes on after the function returns.
	outlives bool
	// depth counts the calls from it down to the first link.
	depth int
	name  string
}

// A handover is a call that gains an argument: code, or else the parameter of from.
type handover struct {
	call *ast.CallExpr
	code string
	from *link
}

// A Threading asks for a context where there is none.
type Threading struct {
	// Points are the places, all in one function, that will use it.
	Points []ast.Node
	// Outlives says that the work goes on after that function returns.
	Outlives       bool
	AllowAPIChange bool
	// Nearby goes only through unexported functions, all of whose callers have a context within two calls.
	Nearby bool
	// Rewritten, if set, is a call of that function which the rule rewrites itself.
	Rewritten *ast.CallExpr
}

type threader struct {
	*Analysis
	Threading

	fix       *edit.Change
	links     []*link
	byFunc    map[*index.Func]*link
	handovers []handover
	// sources names the contexts that the chain ends at.
	sources []string
	// held is a context or stop channel that a receiver on the way has of its own.
	held *types.Var
	// idleCommand is a call in a command that has no context to speak of; roots names those made for such commands.
	idleCommand *ast.CallExpr
	roots       map[*index.Func]string
}

// Thread adds to fix a leading context parameter on the function around the points, and on
// its callers up to those that have a usable context. It returns the parameter's name and a
// phrase that says what it did. If any part cannot be done, it refuses the fix.
func (a *Analysis) Thread(fix *edit.Change, request Threading) (name, plan string) {
	t := &threader{
		Analysis: a, Threading: request, fix: fix, byFunc: map[*index.Func]*link{}, roots: map[*index.Func]string{},
	}
	if !a.Program.Whole() {
		fix.Refuse("no context is in scope, and adding a parameter changes callers in other packages; run fixlife apply")
	}
	for _, point := range t.Points {
		t.require(point, t.Outlives, 0)
	}
	if fix.Err() != nil {
		return "ctx", ""
	}
	// The flag comes last, so that nobody passes it only to meet another obstacle.
	if t.idleCommand != nil && !t.AllowAPIChange {
		t.refuse(fmt.Sprintf("nothing cancels the command at %s; run it with ExecuteContext and a signal context, or pass --allow-api-change to add the parameters anyway", a.Where(t.idleCommand)))
	}
	if i := slices.IndexFunc(t.links, func(l *link) bool { return a.IsAPI(l.fn.Obj) }); i >= 0 && !t.AllowAPIChange {
		t.refuse(fmt.Sprintf("other modules can call %s; pass --allow-api-change to add the parameter anyway",
			a.FuncName(t.links[i].fn.Node)))
	}
	var names []string
	for _, l := range t.links {
		l.name = a.AddContextParameter(fix, l.fn, l.points)
		names = append(names, a.FuncName(l.fn.Node))
	}
	for _, h := range t.handovers {
		t.pass(h)
	}
	plan = "adds a context parameter to " + list(names)
	if len(t.sources) > 0 {
		plan += ", fed by " + list(t.sources)
	}
	return t.links[0].name, plan
}

func list(items []string) string {
	const shown = 4
	if len(items) > shown+1 {
		items = append(items[:shown:shown], fmt.Sprintf("%d more", len(items)-shown))
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

func (t *threader) refuse(obstacle string) { t.fix.Refuse("no context is in scope, and " + obstacle) }

// require makes the function around point take a context, and returns its link, or nil after a refusal.
func (t *threader) require(point ast.Node, outlives bool, depth int) *link {
	const nearby = 2
	fn := t.DeclOf(point)
	switch {
	case t.fix.Err() != nil:
	case fn == nil && t.FuncOf(point) != nil:
		t.refuse(fmt.Sprintf("the function literal at %s is used as a value, so it cannot gain one; make a context there",
			t.Where(point)))
	case fn == nil || fn.IsInit():
		t.refuse(fmt.Sprintf("a package initialiser (%s) has none to pass; start the work from main instead",
			t.Where(point)))
	case fn.IsMain() && t.ClosedChannelAt(point) != nil:
		t.refuse(fmt.Sprintf("main (%s) has only the stop channel %s; pass that down, or make a context that ends with it and run fixlife again",
			t.Where(point), t.ClosedChannelAt(point).Name()))
	case fn.IsMain():
		t.refuse(fmt.Sprintf("main (%s) has none to pass; make one there with signal.NotifyContext and run fixlife again",
			t.Where(point)))
	case t.Nearby && (fn.Obj.Exported() || depth == nearby):
		t.refuse("no caller nearby has one")
	case t.IsDeferred(point):
		t.refuse(fmt.Sprintf("one from a caller may be cancelled before the deferred code at %s runs; bound that with a timeout of its own", t.Where(point)))
	}
	if t.fix.Err() != nil {
		return nil
	}
	outlives = outlives || t.Detached(point, fn.Decl.Name)
	if at := t.FirstUse(point); at != nil && outlives {
		t.fix.Refuse(t.SharedReason(at))
		return nil
	}
	l := t.byFunc[fn]
	isNew := l == nil
	if isNew {
		l = &link{fn: fn, depth: depth}
		t.byFunc[fn], t.links = l, append(t.links, l)
	}
	l.points = append(l.points, point)
	if isNew || outlives && !l.outlives {
		l.outlives = outlives
		t.visitCallers(l)
	}
	return l
}

func (t *threader) visitCallers(l *link) {
	name := t.FuncName(l.fn.Node)
	matches := t.Search(l.fn.Obj, true)
	if t.held == nil && l.outlives && t.Rewritten == nil {
		t.held = t.HeldField(l.fn, func(field *types.Var) bool {
			return index.IsContext(field.Type()) ||
				index.IsSignalChannel(field.Type()) && library.IsStopName(field.Name())
		})
	}
	if directive := calls.LinkDirective(l.fn); directive != "" {
		t.refuse(fmt.Sprintf("%s cannot gain one because of its %s directive; give its work a context some other way",
			name, directive))
	} else if len(matches.Outside) > 0 {
		t.refuse(fmt.Sprintf("%s cannot gain one, as %s refers to it and this build leaves that file out; add the parameter by hand",
			name, t.Program.FileName(matches.Outside[0])))
	} else if iface := t.Satisfies(l.fn.Obj); iface != "" {
		t.refuse(fmt.Sprintf("%s cannot gain one, as it implements %s; keep a context in the struct, or change the interface", name, iface))
	}
	if id := t.Unresolved(matches.Files, l.fn.Obj); id != nil {
		t.refuse(fmt.Sprintf("errors hide whether %s calls %s; correct them first", t.Where(id), name))
	}
	called := false
	for _, use := range t.UsesIn(matches.Files, l.fn.Obj) {
		switch call := t.CallOf(use); {
		case call == nil:
			t.refuse(fmt.Sprintf("%s cannot gain one, as it is used as a value at %s; wrap it there in a closure that passes a context", name, t.Where(use)))
		case len(call.Args) == 1 && t.Argument(call, 0) == nil && l.fn.Sig.Params().Len() > 0:
			t.refuse(fmt.Sprintf("the call at %s takes all its arguments from another call; split it in two",
				t.Where(call)))
		case call == t.Rewritten:
		case t.FileOf(call).Test:
			t.hand(handover{call: call, code: t.testContext(call)})
		default:
			called = true
			t.supply(call, l)
		}
	}
	if !called && t.held != nil {
		t.refuseForHeld()
	}
	if !called && (l != t.links[0] || t.Nearby) && !t.IsAPI(l.fn.Obj) {
		t.refuse(fmt.Sprintf("nothing but tests calls %s, so there is none to pass; add the parameter by hand", name))
	}
}

func (t *threader) supply(call *ast.CallExpr, callee *link) {
	if t.fix.Err() != nil {
		return
	}
	outlives := callee.outlives || t.HowRun(call) == control.InGoroutine && !t.Joined(call)
	switch choice := t.ContextAt(call, contexts.Need{Outlives: outlives}); choice.Verdict {
	case contexts.Usable:
		if t.held != nil && choice.Signal.Last() != t.held && !t.Lasts(t.Owner(choice.Var)) {
			t.refuseForHeld()
		}
		t.feed(call, choice.Code)
	case contexts.NoContext:
		if stop := t.ContextAt(call, contexts.Need{Channel: true}); stop.IsChannel {
			t.refuse(fmt.Sprintf("the caller at %s has only the stop channel %s; pass that, or turn it into a context",
				t.Where(call), stop.Code))
		}
		if action := t.ActionAround(call); action != nil && !t.Nearby {
			t.feedFromCommand(call, action)
		} else {
			t.hand(handover{call: call, from: t.require(call, outlives, callee.depth+1)})
		}
	default:
		t.refuse(fmt.Sprintf("the caller at %s has none to pass: %s", t.Where(call), choice.Reason))
	}
}

func (t *threader) feed(call *ast.CallExpr, code string) {
	t.hand(handover{call: call, code: code})
	if source := code + " at " + t.Where(call); !slices.Contains(t.sources, source) {
		t.sources = append(t.sources, source)
	}
}

// feedFromCommand ends the chain in a command that nothing cancels yet. That
// changes little until something does, so it takes the user's explicit wish.
func (t *threader) feedFromCommand(call *ast.CallExpr, action *index.Func) {
	t.idleCommand = call
	if command := t.CommandAt(call); command != nil {
		t.feed(call, command.Name()+".Context()")
		return
	}
	if t.roots[action] == "" {
		t.roots[action] = t.fix.Fresh(action.Node, "ctx", "runCtx")
		pos := action.Body.Lbrace + 1
		t.fix.Prepend(action.Body, fmt.Sprintf("%s, %s := %s(%s())\ndefer %[2]s()\n\n", t.roots[action],
			t.fix.Fresh(action.Node, "cancel", "stop"),
			t.fix.Qualify(pos, "context", "WithCancel"), t.fix.Qualify(pos, "context", "Background")))
	}
	t.feed(call, t.roots[action])
}

func (t *threader) refuseForHeld() {
	t.refuse("a caller's may end before the field " + t.held.Name() +
		" does; end the work on that field, or pass a context by hand")
}

func (t *threader) hand(h handover) {
	if !slices.Contains(t.handovers, h) {
		t.handovers = append(t.handovers, h)
	}
}

func (t *threader) pass(h handover) {
	if h.from != nil {
		h.code = h.from.name
	}
	if selector, ok := ast.Unparen(h.call.Fun).(*ast.SelectorExpr); ok {
		if selection := t.Info(h.call).Selections[selector]; selection != nil && selection.Kind() == types.MethodExpr {
			t.fix.InsertAfter(h.call.Args[0], h.code)
			return
		}
	}
	t.fix.Prepend(h.call, h.code)
}
