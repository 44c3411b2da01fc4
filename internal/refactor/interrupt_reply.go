package refactor

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"strconv"

	"github.com/fixlife/fixlife/internal/analysis/index"
	edit "github.com/fixlife/fixlife/internal/ast"
)

// AwaitReply lets a stop case end the wait for a reply, unless that is already there:
//
//	select {
//	case err = <-reply:
//	case <-w.stop:
//		select {
//		case err = <-reply:
//		default:
//			return ErrClosed
//		}
//	}
func (a *Analysis) AwaitReply(fix *edit.Change, reply *ast.UnaryExpr, stop StopCase) {
	stmt, receive := a.Statement(reply), fix.Copy(reply, reply.Pos(), nil)
	wait := func(comm string) string {
		return fmt.Sprintf("select {\ncase %s:\ncase <-%s:\nselect {\ncase %[1]s:\ndefault:\n%[3]s\n}\n}",
			comm, stop.Done, cmp.Or(stop.Body, "return"))
	}
	declare := func(name string) string {
		return fmt.Sprintf("var %s %s\n", name, fix.TypeName(reply.Pos(), a.TypeOf(reply)))
	}
	assign, _ := stmt.(*ast.AssignStmt)
	switch {
	case index.Received(stmt) == nil || assign != nil && (len(assign.Rhs) > 1 || assign.Tok != token.DEFINE):
		names := []string{"result", "answer"}
		if index.IsError(a.TypeOf(reply)) {
			names = []string{"err", "result"}
		}
		name := fix.Fresh(a.FuncOf(reply).Node, names...)
		fix.InsertBefore(stmt, declare(name)+wait(name+" = "+receive))
		fix.Replace(reply, name)
	case assign != nil:
		name := a.Text(assign.Lhs[0])
		fix.Replace(stmt, declare(name)+wait(name+" = "+receive))
	default:
		fix.Replace(stmt, wait(receive))
	}
}

// NewError returns code that makes an error with a text, from the package of errors that the file already uses.
func (a *Analysis) NewError(fix *edit.Change, at ast.Node, text string) string {
	path, maker := "errors", "New"
	for _, spec := range a.FileOf(at).Syntax.Imports {
		switch imported, _ := strconv.Unquote(spec.Path.Value); imported {
		case "errors", "github.com/pkg/errors":
			return fmt.Sprintf("%s(%q)", fix.Qualify(at.Pos(), imported, "New"), text)
		case "fmt":
			path, maker = "fmt", "Errorf"
		}
	}
	return fmt.Sprintf("%s(%q)", fix.Qualify(at.Pos(), path, maker), text)
}
