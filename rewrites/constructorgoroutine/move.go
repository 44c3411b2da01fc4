package constructorgoroutine

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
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
	at       insertion
	captures *captures
}

// moveIntoRun carries the goroutine into its owner's Run and returns the plan, or refuses the fix.
func (c checker) moveIntoRun(fix *rule.Fix, g *goroutine, o *owner) string {
	m := mover{checker: c, goroutine: g, fix: fix, owner: o, at: c.insertionIn(o.run)}
	if !fix.Require(m.at.ctx.Answer(), "") || !fix.Require(m.canBeWrittenInRun(), "") {
		return ""
	}
	if m.captures = c.capture(fix, g, o); fix.Err() != nil {
		return ""
	}
	start := proofs.LaterStart{Goroutine: g.Goroutine, Creation: o.creation, Run: o.run, Launch: m.at.before,
		Signal: m.at.ctx.Signal}
	if !fix.Require(c.MayStartLater(start), "") ||
		!fix.Require(c.GoroutineUnneededAfter(g.Goroutine, proofs.Ending{
			Signal: start.Signal, Start: o.creation,
		}, false), "") {
		return ""
	}
	m.captures.addFields(fix, g, o)
	fix.Remove(g.Stmt)
	m.move()
	return fmt.Sprintf("moves it into %s, where it ends with %s", o.run.Obj.Name(), m.at.ctx.Code)
}

// canBeWrittenInRun answers whether the go statement has one of the forms that move knows how to write.
func (m mover) canBeWrittenInRun() index.Answer {
	receiver := m.owner.run.Sig.Recv()
	literal, isLiteral := ast.Unparen(m.Stmt.Call.Fun).(*ast.FuncLit)
	inLiteral := m.Body != nil && m.Body.Decl == nil
	switch {
	case m.Parent(m.Stmt) != m.constructor.Body:
		return index.Refuted(nil, "not every object starts it")
	case !m.isVisible(receiver, m.at.before) || !m.IsFixed(receiver):
		return index.Refuted(nil, "%s cannot name its receiver there", m.owner.run.Obj.Name())
	case isLiteral && m.Call != m.Stmt.Call && len(literal.Body.List) > 1, inLiteral && m.Body.Node != ast.Node(literal):
		return index.Refuted(nil, "it does more than loop")
	case inLiteral && (m.Never != nil || m.Body.Sig.Results().Len() > 0):
		return index.Refuted(nil, "it has a signature of its own")
	case m.Body == nil || m.Driver == m.Call:
	case index.Some(m.Body.Sig.Params().Variables(), func(v *types.Var) bool { return index.IsContext(v.Type()) }):
		return index.Refuted(nil, "it is given the constructor's context")
	case !inLiteral && len(m.Callers(m.Body).Calls) > 1:
		return index.Refuted(nil, "%s is also started elsewhere", m.Body.Obj.Name())
	}
	return index.Proved()
}

func (c checker) isVisible(obj types.Object, at ast.Node) bool {
	return edit.Lookup(c.FileOf(at), at.Pos(), obj.Name()) == obj
}

func (m mover) move() {
	pass, period, waitsFirst := m.asPasses()
	switch {
	case pass != nil:
		m.moveAsPasses(pass, period, waitsFirst)
	case m.Driver == m.Call:
		m.launchCall(func(ctx string) []string {
			args := m.arguments()
			switch i := slices.Index(m.Call.Args, m.Never); {
			case i < 0:
				return append(args, ctx+".Done()")
			case index.IsContext(m.TypeOf(m.Never)):
				args[i] = ctx
			default:
				args[i] = ctx + ".Done()"
			}
			return args
		})
	case m.Body.Decl != nil:
		name, _ := m.Thread(m.fix, refactor.Threading{
			Points: m.StopPoints(m.Goroutine), Outlives: true,
			AllowAPIChange: m.Options.AllowAPIChange, Rewritten: m.Call,
		})
		m.ConnectGoroutine(m.fix, m.Goroutine, contexts.Choice{Code: name})
		m.launchCall(func(ctx string) []string { return slices.Insert(m.arguments(), 0, ctx) })
	default:
		m.moveAsLoop()
	}
}

// inRun returns the code of e as Run would write it.
func (m mover) inRun(e ast.Node) string {
	return m.fix.Copy(e, m.at.before.Pos(), m.captures.through(m.owner.run.Sig.Recv().Name()))
}

func (m mover) arguments() []string {
	args := make([]string, len(m.Call.Args))
	for i, arg := range m.Call.Args {
		if arg == m.Never {
			continue
		}
		if !m.isSteady(arg) || m.Call.Ellipsis.IsValid() {
			m.fix.Refuse(fmt.Sprintf("the argument %s is worked out when the goroutine starts", m.Text(arg)))
		}
		args[i] = m.inRun(arg)
	}
	return args
}

// launchCall starts in Run the very call that the constructor made, with other arguments.
func (m mover) launchCall(arguments func(ctx string) []string) {
	callee := ""
	if m.Driver == m.Call && m.Never == nil {
		callee = m.fix.Qualify(m.at.before.Pos(), library.WaitPackage, "Until")
	} else if callee = m.inRun(m.Call.Fun); !m.isSteady(m.Call.Fun) {
		m.fix.Refuse(m.Text(m.Call.Fun) + " is worked out when the goroutine starts")
	}
	m.launch(func(ctx string) string {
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
			return v != nil && !index.IsLocal(v) &&
				(m.Declaration(v) == nil || slices.ContainsFunc(m.Assignments(v), func(a index.Assignment) bool {
					_, initialises := a.Node.(*ast.KeyValueExpr)
					return !initialises && m.FuncOf(a.Node) != nil &&
						(m.FuncOf(a.Node) != m.constructor || m.CanFollow(m.Stmt, a.Node))
				}))
		}
		return false
	})
}
