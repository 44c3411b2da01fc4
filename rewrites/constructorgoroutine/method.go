package constructorgoroutine

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// asPasses returns one pass of the goroutine and its period if wait.UntilWithContext can drive it, and otherwise nil.
func (m mover) asPasses() (pass *ast.BlockStmt, period ast.Expr, waitsFirst bool) {
	if waitPackage := m.Program.Import(m.File.Pkg, library.WaitPackage); waitPackage == nil ||
		m.Program.Member(waitPackage, "UntilWithContext") == nil {
		return nil, nil, false
	}
	if m.Driver == m.Call && m.CallTo(m.Call, library.WaitPackage+".Forever", library.WaitPackage+".Until") != nil {
		if literal, ok := ast.Unparen(m.Call.Args[0]).(*ast.FuncLit); ok && m.isSteady(m.Call.Args[1]) {
			return literal.Body, m.Call.Args[1], false
		}
	}
	loop, ok := m.Loop.(*ast.ForStmt)
	if !ok || m.Body.Decl != nil || len(m.captures.moved) > 0 || m.Body.Body.List[0] != loop ||
		len(m.Body.Body.List) > 1 || loop.Init != nil || loop.Post != nil {
		return nil, nil, false
	}
	pauses, list := m.PausesOf(m.Goroutine).Waits, loop.Body.List
	if len(pauses) != 1 || len(list) < 2 || m.periodOf(pauses[0]) == nil || !m.isSteady(m.periodOf(pauses[0])) {
		return nil, nil, false
	}
	period, waitsFirst = m.periodOf(pauses[0]), pauses[0] == list[0]
	switch {
	case !waitsFirst && (pauses[0] != list[len(list)-1] || len(m.continues(loop)) > 0):
	case index.Some(index.All[*ast.Ident](period), func(id *ast.Ident) bool {
		return m.ObjectOf(id) != nil &&
			index.DeclaredIn(m.ObjectOf(id), loop)
	}):
	case index.Some(index.Own[*ast.DeferStmt](loop), func(*ast.DeferStmt) bool { return true }):
	default:
		return loop.Body, period, waitsFirst
	}
	return nil, nil, false
}

// periodOf returns d if stmt is time.Sleep(d) or <-time.After(d), and otherwise nil.
func (c checker) periodOf(stmt ast.Stmt) ast.Expr {
	if expr, ok := stmt.(*ast.ExprStmt); ok {
		if call := cmp.Or(c.CallTo(expr.X, "time.Sleep"), c.CallTo(index.Received(stmt), "time.After")); call != nil {
			return call.Args[0]
		}
	}
	return nil
}

// continues lists the statements that start a loop's next pass.
func (c checker) continues(loop ast.Stmt) []*ast.BranchStmt {
	return slices.DeleteFunc(slices.Collect(index.Own[*ast.BranchStmt](loop)), func(branch *ast.BranchStmt) bool {
		return branch.Tok != token.CONTINUE || c.Target(branch) != loop
	})
}

// moveAsPasses has wait.UntilWithContext drive one pass: a closure if that is one call, and otherwise a new method.
func (m mover) moveAsPasses(pass *ast.BlockStmt, period ast.Expr, waitsFirst bool) {
	pos, receiver := m.at.before.Pos(), m.owner.run.Sig.Recv().Name()
	work := ""
	var pause ast.Stmt
	if m.Loop != nil {
		pause = m.PausesOf(m.Goroutine).Waits[0]
	}
	statements := slices.DeleteFunc(slices.Clone(pass.List), func(stmt ast.Stmt) bool { return stmt == pause })
	if len(statements) == 1 && index.CallStatement(statements[0]) != nil &&
		!strings.Contains(m.Text(statements[0]), "\n") && !m.HasComment(m.Stmt.Pos(), m.Stmt.End()) {
		work = fmt.Sprintf("func(%s) { %s }", m.fix.Qualify(pos, "context", "Context"), m.inRun(statements[0]))
	} else {
		body := m.fix.MoveBody(pass)
		if m.Loop != nil {
			m.fix.Remove(pause)
			for _, branch := range m.continues(m.Loop) {
				m.fix.Replace(branch, "return")
			}
			body = m.fix.MoveComments(m.Loop) + body
		}
		work = receiver + "." + m.addMethod("", "_", body, []ast.Node{pass}, pause)
	}
	every := m.inRun(period)
	m.launch(func(ctx string) string {
		code := fmt.Sprintf("%s(%s, %s, %s)",
			m.fix.Qualify(pos, library.WaitPackage, "UntilWithContext"), ctx, work, every)
		if waitsFirst {
			code = fmt.Sprintf("select {\ncase <-%s.Done():\nreturn\ncase <-%s(%s):\n}\n%s", ctx,
				m.fix.Qualify(pos, "time", "After"), every, code)
		}
		return code
	})
}

// moveAsLoop turns the goroutine's literal into a method that keeps its own loop.
func (m mover) moveAsLoop() {
	code, body := []ast.Node{m.Body.Body}, ""
	for _, definition := range m.captures.moved {
		m.fix.Remove(definition)
		code, body = append(code, definition), body+m.fix.Move(definition)+"\n"
		for _, ticker := range m.OwnTickers(m.Goroutine) {
			if index.DeclaredIn(ticker, definition) {
				body += "defer " + ticker.Name() + ".Stop()\n"
			}
		}
	}
	ctx := m.freeName(code, "ctx", "runCtx")
	m.InterruptLoop(m.fix, m.Goroutine, ctx+".Done()", m.captures.moved)
	name := m.addMethod("Loop", ctx, body+m.fix.MoveBody(m.Body.Body), code, nil)
	m.launch(func(ctx string) string {
		return fmt.Sprintf("%s.%s(%s)", m.owner.run.Sig.Recv().Name(), name, ctx)
	})
}

// addMethod declares a method below the constructor, and returns its name.
// code is what moves into its body, apart from dropped, which may be nil.
func (m mover) addMethod(suffix, ctx, body string, code []ast.Node, dropped ast.Stmt) string {
	receiver := m.freeName(code, m.owner.run.Sig.Recv().Name(), "owner")
	rename := m.captures.through(receiver)
	for _, n := range code {
		for id := range index.All[*ast.Ident](n) {
			if text, captured := rename[m.ObjectOf(id)]; captured && text != id.Name &&
				(dropped == nil || !index.Contains(dropped, id)) {
				m.fix.Replace(id, text)
			}
		}
	}
	verb := m.verb()
	name := m.fix.Reserve(func(name string) bool { return !m.hasMember(m.owner, name) }, verb+suffix,
		verb+cmp.Or(suffix, "Once"), verb+"Periodically")
	m.fix.InsertAfter(m.constructor.Decl, fmt.Sprintf("func (%s %s) %s(%s %s) {\n%s\n}",
		receiver, m.Text(m.owner.run.Decl.Recv.List[0].Type), name, ctx, m.fix.Qualify(m.constructor.Decl.Pos(),
			"context", "Context"), body))
	return name
}

// freeName returns a name for the method's receiver or parameter that nothing in the moved code has.
func (m mover) freeName(code []ast.Node, names ...string) string {
	return m.fix.Reserve(func(name string) bool {
		return !slices.ContainsFunc(code, func(n ast.Node) bool {
			return index.Some(index.All[*ast.Ident](n), func(id *ast.Ident) bool {
				obj := m.ObjectOf(id)
				_, renamed := m.captures.fields[obj]
				return id.Name == name && !renamed && (obj == nil || obj.Parent() != nil)
			})
		})
	}, names...)
}

// verb names the goroutine's job: from the words of its comment or its code, or else after the first thing that it calls.
func (m mover) verb() string {
	if chore := cmp.Or(library.ChoreIn(m.CommentOn(m.Stmt).Text()), library.ChoreIn(m.Text(m.Stmt))); chore != "" {
		return chore
	}
	for call := range index.All[*ast.CallExpr](m.Stmt) {
		callee := m.ObjectOf(call.Fun)
		if _, works := m.First(call, ^(effects.Quiet | effects.Sleeps | effects.Locks | effects.Unlocks)); callee != nil &&
			(works || m.Called(call) != nil) && m.Parent(call) != m.Stmt && call != m.Driver && callee.Pkg() != nil &&
			!library.Logs(m.Index, call) {
			return library.Unexported(callee.Name())
		}
	}
	return "update"
}
