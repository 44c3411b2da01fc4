package flow

import (
	"go/ast"
	"go/constant"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/cfg"
)

// A RunMode says when a call or function literal runs, relative to the code around it.
type RunMode int

// The run modes.
const (
	AtOnce RunMode = iota
	Deferred
	InGoroutine
	// AsValue is a literal that is stored or passed on, and may run at any time.
	AsValue
)

// spawners run their function argument in a new goroutine.
var spawners = []string{
	"sync.WaitGroup.Go", "golang.org/x/sync/errgroup.Group.Go", "golang.org/x/sync/errgroup.Group.TryGo",
	WaitPackage + ".Group.Start", WaitPackage + ".Group.StartWithContext", WaitPackage + ".Group.StartWithChannel",
}

// HowRun says when a call, or the body of a function literal, runs.
func (g *Graph) HowRun(e ast.Expr) RunMode {
	if _, isLiteral := e.(*ast.FuncLit); isLiteral {
		call := g.CallOf(e)
		if passedTo, ok := g.Parent(e).(*ast.CallExpr); call == nil && ok && slices.Contains(spawners, g.CalleeName(passedTo)) {
			return InGoroutine
		} else if call == nil {
			return AsValue
		}
		e = call
	}
	switch g.Parent(e).(type) {
	case *ast.GoStmt:
		return InGoroutine
	case *ast.DeferStmt:
		return Deferred
	}
	return AtOnce
}

// Statement returns the statement around n (or n itself) that stands directly
// in a block or clause, or nil if there is none inside the function.
func (g *Graph) Statement(n ast.Node) ast.Stmt {
	for parent, child := range g.Ancestors(n) {
		if stmt, ok := child.(ast.Stmt); ok && holdsStatement(parent, stmt) {
			return stmt
		}
	}
	return nil
}

func holdsStatement(parent ast.Node, stmt ast.Stmt) bool {
	switch stmt.(type) {
	case *ast.CaseClause, *ast.CommClause:
		return false
	}
	list := Statements(parent)
	return len(list) > 0 && stmt.Pos() >= list[0].Pos()
}

// Statements returns the statements of a block or clause, and nil for any other node.
func Statements(n ast.Node) []ast.Stmt {
	switch n := n.(type) {
	case *ast.BlockStmt:
		return n.List
	case *ast.CaseClause:
		return n.Body
	case *ast.CommClause:
		return n.Body
	}
	return nil
}

// Siblings returns the statements before and after stmt in its block or clause.
func (g *Graph) Siblings(stmt ast.Stmt) (before, after []ast.Stmt) {
	list := Statements(g.Parent(stmt))
	i, found := slices.BinarySearchFunc(list, stmt.Pos(), func(s ast.Stmt, pos token.Pos) int { return int(s.Pos() - pos) })
	if !found {
		return nil, nil
	}
	return list[:i], list[i+1:]
}

// Dominates reports whether the simple statement or expression a has always run before b does.
func (g *Graph) Dominates(a, b ast.Node) bool {
	if a.End() > b.Pos() {
		return false
	}
	for parent, child := range g.Ancestors(a) {
		if Contains(parent, b) {
			_, inClause := child.(*ast.CaseClause)
			_, inCommClause := child.(*ast.CommClause)
			_, inBranch := child.(*ast.BlockStmt)
			return !inClause && !inCommClause && (!inBranch || Statements(parent) != nil)
		}
		switch parent := parent.(type) {
		case *ast.FuncLit, *ast.CaseClause, *ast.CommClause:
			return false
		case *ast.BlockStmt:
			if Statements(g.Parent(parent)) == nil {
				return false
			}
		case *ast.IfStmt:
			if child == parent.Else {
				return false
			}
		}
	}
	return false
}

// loggers are the packages whose Fatal, Exit and Panic functions and methods do not return.
var loggers = []string{
	"log", "k8s.io/klog", "github.com/golang/glog", "go.uber.org/zap", "github.com/sirupsen/logrus",
	"github.com/apex/log", "github.com/charmbracelet/log", "testing",
}

// Exits reports whether call ends the process or panics.
func (g *Graph) Exits(call *ast.CallExpr) bool {
	name := g.CalleeName(call)
	if name == "panic" || name == "os.Exit" || name == "k8s.io/klog.FlushAndExit" || name != "" && slices.Contains(g.fatal, name) {
		return true
	}
	fn := g.Callee(call)
	if fn == nil {
		return false
	}
	if slices.Contains(loggers, PackagePath(fn.Pkg())) {
		return slices.ContainsFunc([]string{"Fatal", "Exit", "Panic"}, func(p string) bool { return strings.HasPrefix(fn.Name(), p) })
	}
	// Projects fork or wrap their logger, often behind an interface, and keep these names.
	if slices.Contains([]string{"Fatal", "Fatalf", "Fatalln", "Fatalw"}, fn.Name()) && fn.Signature().Variadic() && fn.Signature().Results().Len() == 0 {
		return true
	}
	if strings.HasPrefix(name, "github.com/rs/zerolog.Event.Msg") || name == "github.com/rs/zerolog.Event.Send" {
		return Some(Own[*ast.CallExpr](call.Fun), func(level *ast.CallExpr) bool {
			return strings.HasSuffix(g.CalleeName(level), ".Fatal") || strings.HasSuffix(g.CalleeName(level), ".Panic")
		})
	}
	callee := g.Source(fn)
	return callee != nil && callee.Sig.Results().Len() == 0 && Memo(g, "exits", callee, func() bool {
		if len(callee.Body.List) == 0 || Some(Own[*ast.ReturnStmt](callee.Body), func(*ast.ReturnStmt) bool { return true }) {
			return false
		}
		last := CallStatement(callee.Body.List[len(callee.Body.List)-1])
		return last != nil && g.Exits(last)
	})
}

// CallStatement returns the call that stmt consists of, or nil.
func CallStatement(stmt ast.Stmt) *ast.CallExpr {
	if expr, ok := stmt.(*ast.ExprStmt); ok {
		call, _ := ast.Unparen(expr.X).(*ast.CallExpr)
		return call
	}
	return nil
}

// Leaves reports whether control never runs off the end of the statements:
// every way through them returns, jumps or exits.
func (g *Graph) Leaves(list []ast.Stmt) bool {
	if len(list) == 0 {
		return false
	}
	switch last := list[len(list)-1].(type) {
	case *ast.ReturnStmt:
		return true
	case *ast.BranchStmt:
		return last.Tok != token.FALLTHROUGH
	case *ast.BlockStmt:
		return g.Leaves(last.List)
	case *ast.IfStmt:
		return last.Else != nil && g.Leaves(last.Body.List) && g.Leaves([]ast.Stmt{last.Else})
	case *ast.ExprStmt:
		call := CallStatement(last)
		return call != nil && g.Exits(call)
	}
	return false
}

// CFG returns fn's control-flow graph, in which a call that Exits has no successor.
func (g *Graph) CFG(fn *Func) *cfg.CFG {
	return Memo(g, "cfg", fn, func() *cfg.CFG {
		return cfg.New(fn.Body, func(call *ast.CallExpr) bool { return !g.Exits(call) })
	})
}

// Target returns the loop, switch or select that a break or continue refers to, or nil.
func (g *Graph) Target(branch *ast.BranchStmt) ast.Stmt {
	if branch.Tok != token.BREAK && branch.Tok != token.CONTINUE {
		return nil
	}
	for parent := range g.Ancestors(branch) {
		switch parent := parent.(type) {
		case *ast.LabeledStmt:
			if branch.Label != nil && parent.Label.Name == branch.Label.Name {
				return parent.Stmt
			}
		case *ast.ForStmt, *ast.RangeStmt:
			if branch.Label == nil {
				return parent.(ast.Stmt)
			}
		case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
			if branch.Label == nil && branch.Tok == token.BREAK {
				return parent.(ast.Stmt)
			}
		}
	}
	return nil
}

// LoopOf returns the innermost for or range statement around n in its own function, or nil.
func (g *Graph) LoopOf(n ast.Node) ast.Stmt {
	for parent := range g.Ancestors(n) {
		switch parent := parent.(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			return parent.(ast.Stmt)
		case *ast.FuncLit:
			return nil
		}
	}
	return nil
}

// LoopBody returns the body of a for or range statement, and nil for any other node.
func LoopBody(n ast.Node) *ast.BlockStmt {
	switch loop := n.(type) {
	case *ast.ForStmt:
		return loop.Body
	case *ast.RangeStmt:
		return loop.Body
	}
	return nil
}

// Unconditional reports whether loop is a for statement whose condition cannot end it.
func (g *Graph) Unconditional(loop ast.Node) bool {
	stmt, ok := loop.(*ast.ForStmt)
	if !ok || stmt.Cond == nil {
		return ok
	}
	value := g.Constant(stmt.Cond)
	return value != nil && value.Kind() == constant.Bool && constant.BoolVal(value)
}

// WaysOut lists the returns and jumps under n that leave loop.
func (g *Graph) WaysOut(loop ast.Stmt, n ast.Node) []ast.Stmt {
	var ways []ast.Stmt
	for stmt := range Own[ast.Stmt](n) {
		switch stmt := stmt.(type) {
		case *ast.ReturnStmt:
			ways = append(ways, stmt)
		case *ast.BranchStmt:
			target := g.Target(stmt)
			switch {
			case stmt.Tok == token.GOTO:
				if label := g.ObjectOf(stmt.Label); label == nil || !DeclaredIn(label, loop) {
					ways = append(ways, stmt)
				}
			case target == nil:
			case target == loop && stmt.Tok == token.BREAK, !Contains(loop, target):
				ways = append(ways, stmt)
			}
		}
	}
	return ways
}

// Received returns the channel that a statement receives from, as in "<-ch" and
// "v, ok := <-ch", or nil. stmt may be nil, as it is for a default case.
func Received(stmt ast.Stmt) ast.Expr {
	var e ast.Expr
	switch stmt := stmt.(type) {
	case *ast.ExprStmt:
		e = stmt.X
	case *ast.AssignStmt:
		e = stmt.Rhs[0]
	}
	if receive, ok := ast.Unparen(e).(*ast.UnaryExpr); ok && receive.Op == token.ARROW {
		return ast.Unparen(receive.X)
	}
	return nil
}

// DoneOf returns ctx if e is ctx.Done() or a local that holds it, and otherwise nil. e may be nil.
func (g *Graph) DoneOf(e ast.Expr) ast.Expr {
	if call := g.CallTo(g.Resolve(e), "context.Context.Done"); call != nil {
		return g.Receiver(call)
	}
	return nil
}
