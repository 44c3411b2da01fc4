package constructorgoroutine

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

// A mover carries one goroutine from its constructor into Run.
type mover struct {
	checker
	*goroutine

	fix      *rule.Fix
	owner    *owner
	pad      launchPad
	captures *captures
}

// moveIntoRun returns the plan, or else why the goroutine stays. Both are "" if there is no Run. It may also refuse the fix.
func (c checker) moveIntoRun(fix *rule.Fix, g *goroutine) (plan, whyNot string) {
	o := c.ownerOf(g)
	if o == nil {
		return "", ""
	}
	pad, whyNot := c.padIn(o.run)
	if whyNot == "" {
		whyNot = c.whyTied(g, o, pad)
	}
	if whyNot == "" {
		whyNot = c.whyNotRun(g, o)
	}
	if whyNot != "" {
		return "", whyNot
	}
	m := mover{checker: c, goroutine: g, fix: fix, owner: o, pad: pad, captures: c.capture(fix, g, o)}
	if fix.Err() != nil {
		return "", ""
	}
	m.captures.addFields(fix, g, o)
	fix.Remove(g.stmt)
	m.move()
	return fmt.Sprintf("moves it into %s, where it ends with %s", o.run.Obj.Name(), pad.ctx.Code), ""
}

// whyTied says why the goroutine has to start where it does, or returns "".
func (c checker) whyTied(g *goroutine, o *owner, pad launchPad) string {
	before, after := c.Siblings(g.stmt)
	receiver := o.run.Sig.Recv()
	literal, isLiteral := ast.Unparen(g.stmt.Call.Fun).(*ast.FuncLit)
	switch {
	case c.Parent(g.stmt) != g.constructor.Body || slices.ContainsFunc(before, func(stmt ast.Stmt) bool {
		return index.Some(index.Own[*ast.ReturnStmt](stmt), func(ret *ast.ReturnStmt) bool { return !c.IsNil(ret.Results[o.result]) })
	}):
		return "not every object starts it"
	case !c.isVisible(receiver, pad.before) || len(c.Assignments(receiver)) > 0:
		return o.run.Obj.Name() + " cannot name its receiver there"
	case isLiteral && g.call != g.stmt.Call && len(literal.Body.List) > 1, g.body != nil && g.body.Decl == nil && g.body.Node != ast.Node(literal):
		return "it does more than loop"
	case g.body != nil && g.body.Decl == nil && (g.never != nil || g.body.Sig.Results().Len() > 0):
		return "it has a signature of its own"
	case g.body != nil && g.driver != g.call && index.Some(g.body.Sig.Params().Variables(), func(v *types.Var) bool { return index.IsContext(v.Type()) }):
		return "it is given the constructor's context"
	}
	if once := c.find(g.stmt, 1, func(n ast.Node) bool {
		call, ok := n.(*ast.CallExpr)
		return ok && c.CallTo(call, "sync.WaitGroup.Done", "close") != nil && (c.HowRun(call) == control.Deferred || c.LoopOf(call) == nil)
	}); once != nil {
		return fmt.Sprintf("what it does at %s may happen only once", c.Where(once))
	}
	for _, stmt := range after {
		if wait := c.find(stmt, 1, func(n ast.Node) bool { return c.waits(n) && !c.isInOtherGoroutine(n) }); wait != nil {
			return fmt.Sprintf("the constructor may be waiting for it at %s", c.Where(wait))
		}
	}
	if read := c.readBeforeLaunch(g, pad); read != nil {
		return fmt.Sprintf("%s looks at its work before it could start it (%s)", o.run.Obj.Name(), c.Where(read))
	}
	return ""
}

func (c checker) isVisible(obj types.Object, at ast.Node) bool {
	return edit.Lookup(c.FileOf(at), at.Pos(), obj.Name()) == obj
}

// waits reports whether n waits for something that another goroutine does.
func (c checker) waits(n ast.Node) bool {
	if call, ok := n.(*ast.CallExpr); ok && c.Callee(call) != nil {
		name := c.Callee(call).Name()
		return strings.HasPrefix(name, "Wait") || strings.HasPrefix(name, "Poll") || name == "Sleep" || name == "Gosched"
	}
	loop, _ := n.(*ast.ForStmt)
	return c.channelOf(n) != nil || loop != nil && loop.Post == nil
}

func (c checker) isInOtherGoroutine(n ast.Node) bool {
	fn := c.DeclOf(n)
	return fn != nil && c.Detached(n, fn.Decl.Name) && index.Enclosing[*ast.GoStmt](c.Index, n) != nil
}

// readBeforeLaunch returns a place where Run, before it would start the loop, can fail on or wait for a field that the loop sets.
func (c checker) readBeforeLaunch(g *goroutine, pad launchPad) ast.Node {
	written := map[*types.Var]bool{}
	c.find(g.stmt, calleeDepth, func(n ast.Node) bool {
		if selector, ok := n.(*ast.SelectorExpr); ok && c.VarOf(selector) != nil {
			_, assigned := c.AssignmentAt(selector.Sel)
			written[c.VarOf(selector)] = written[c.VarOf(selector)] || assigned || c.Selects(selector, "Store") || strings.HasPrefix(index.TypeName(c.TypeOf(selector)), "sync/atomic.")
		}
		return false
	})
	before, _ := c.Siblings(pad.before)
	for _, stmt := range before {
		if _, starts := stmt.(*ast.GoStmt); starts || !index.Some(index.Own[ast.Node](stmt), func(n ast.Node) bool {
			_, returns := n.(*ast.ReturnStmt)
			return returns || c.waits(n)
		}) {
			continue
		}
		if read := c.find(stmt, calleeDepth, func(n ast.Node) bool {
			selector, ok := n.(*ast.SelectorExpr)
			if !ok || !written[c.VarOf(selector)] {
				return false
			}
			_, assigned := c.AssignmentAt(selector.Sel)
			return !assigned && !c.Selects(selector, "Store")
		}); read != nil {
			return read
		}
	}
	return nil
}

func (m mover) move() {
	pass, period, waitsFirst := m.asPasses()
	switch {
	case pass != nil:
		m.moveAsPasses(pass, period, waitsFirst)
	case m.driver == m.call:
		m.launchCall(func(ctx string) []string {
			args := m.arguments()
			switch i := slices.Index(m.call.Args, m.never); {
			case i < 0:
				return append(args, ctx+".Done()")
			case index.IsContext(m.TypeOf(m.never)):
				args[i] = ctx
			default:
				args[i] = ctx + ".Done()"
			}
			return args
		})
	case m.body.Decl != nil:
		name, _ := m.Thread(m.fix, refactor.Threading{Points: m.points(m.goroutine), Outlives: true, AllowAPIChange: m.Options.AllowAPIChange, Rewritten: m.call})
		m.connect(m.fix, m.goroutine, contexts.Choice{Code: name})
		m.launchCall(func(ctx string) []string { return slices.Insert(m.arguments(), 0, ctx) })
	default:
		m.moveAsLoop()
	}
}

// inRun returns the code of e as Run would write it.
func (m mover) inRun(e ast.Node) string {
	return m.fix.Copy(e, m.pad.before.Pos(), m.captures.through(m.owner.run.Sig.Recv().Name()))
}

func (m mover) arguments() []string {
	args := make([]string, len(m.call.Args))
	for i, arg := range m.call.Args {
		if arg == m.never {
			continue
		}
		if !m.isSteady(arg) || m.call.Ellipsis.IsValid() {
			m.fix.Refuse(fmt.Sprintf("the argument %s is worked out when the goroutine starts", m.Text(arg)))
		}
		args[i] = m.inRun(arg)
	}
	return args
}

// launchCall starts in Run the very call that the constructor made, with other arguments.
func (m mover) launchCall(arguments func(ctx string) []string) {
	callee := ""
	if m.driver == m.call && m.never == nil {
		callee = m.fix.Qualify(m.pad.before.Pos(), library.WaitPackage, "Until")
	} else if callee = m.inRun(m.call.Fun); !m.isSteady(m.call.Fun) {
		m.fix.Refuse(m.Text(m.call.Fun) + " is worked out when the goroutine starts")
	}
	m.launch(m.fix, m.owner.run, m.pad, m.fix.MoveComments(m.stmt), func(ctx string) string {
		return fmt.Sprintf("%s(%s)", callee, strings.Join(arguments(ctx), ", "))
	})
}

// isSteady reports whether e has the same value whenever it is evaluated, once the constructor has returned.
func (m mover) isSteady(e ast.Expr) bool {
	return m.Constant(e) != nil || !index.Some(index.All[ast.Node](e), func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			return !m.Info(n).Types[n.Fun].IsType()
		case *ast.FuncLit, *ast.StarExpr, *ast.IndexExpr:
			return true
		case *ast.Ident:
			v := m.VarOf(n)
			return v != nil && !index.IsLocal(v) && (m.Declaration(v) == nil || slices.ContainsFunc(m.Assignments(v), func(a index.Assignment) bool {
				_, initialises := a.Node.(*ast.KeyValueExpr)
				return !initialises && m.FuncOf(a.Node) != nil && (m.FuncOf(a.Node) != m.constructor || a.Node.Pos() > m.stmt.Pos())
			}))
		}
		return false
	})
}
