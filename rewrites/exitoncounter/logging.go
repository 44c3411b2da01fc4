package exitoncounter

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	edit "github.com/fixlife/fixlife/internal/ast"
)

// onlyLogsAndExits answers whether the failure branch does nothing that would be wrong, or lost, if the process went on.
func (c checker) onlyLogsAndExits(s *start) index.Answer {
	before, after := c.Siblings(c.Statement(s.exit))
	var code []ast.Node
	for _, stmt := range slices.Concat(before, after) {
		if call := index.CallStatement(stmt); call == nil || !c.exits(call) {
			code = append(code, stmt)
		}
	}
	for _, arg := range s.exit.Args {
		code = append(code, arg)
	}
	doesMore := func(at ast.Node) index.Answer {
		return index.Refuted(at, "the failure branch does more than log and exit").
			Advise("decide whether that should still happen, %s", byHand)
	}
	for _, n := range code {
		for e := range c.Effects(n) {
			words := e.Kind == effects.Assigns && e.Path.Root != nil &&
				(e.Path.Root == s.err || index.DeclaredIn(e.Path.Root, s.failure))
			if !e.Kind.Has(effects.Reads|effects.Logs) && !words || e.Deferred {
				return doesMore(e.Site())
			}
		}
	}
	// A function of the project's own goes with the exit, unless the config vouches for it or
	// it has a twin that only logs.
	if name, _ := c.demote(s.exit); name == nil && c.Called(s.exit) != nil &&
		!slices.Contains(c.Options.FatalFunctions, c.CalleeName(s.exit)) {
		if e, found := c.First(c.Called(s.exit).Body, ^(effects.Quiet | effects.Exits | effects.Sleeps)); found {
			return doesMore(e.Site())
		}
	}
	return index.Proved()
}

// loggingOf says whether a statement writes a line to a log, and whether it calls a logger at all, as a flush does too.
func (c checker) loggingOf(stmt ast.Stmt) (writes, callsLogger bool) {
	for e := range c.Effects(stmt) {
		if call, ok := e.Node.(*ast.CallExpr); ok && library.Logs(c.Index, call) {
			writes, callsLogger = writes || len(call.Args) > 0, true
		}
	}
	return writes, callsLogger
}

// dropExit turns the failure branch into one that only logs, and returns the statements that a failed retry repeats.
func (r *rewrite) dropExit() (logs []string) {
	exit := r.Statement(r.exit)
	before, unreachable := r.Siblings(exit)
	logged := false
	for _, stmt := range before {
		writes, callsLogger := r.loggingOf(stmt)
		_, conditional := stmt.(*ast.IfStmt)
		if logged = logged || writes && !conditional; writes || !callsLogger {
			logs, r.captured = append(logs, r.source(stmt, nil)), append(r.captured, stmt)
		}
	}
	for _, stmt := range unreachable {
		r.fix.Remove(stmt)
	}
	switch name, instead := r.demote(r.exit); {
	case name != nil:
		r.fix.Replace(name, instead)
		logs, r.captured = append(logs, r.source(exit, map[ast.Node]string{name: instead})), append(r.captured, exit)
	case logged:
		r.fix.Remove(exit)
	default:
		logs = append(logs, r.newLog())
		r.fix.Replace(exit, logs[len(logs)-1])
	}
	return logs
}

// demote returns the name in a logger's call that makes it exit, and the name that logs an error instead.
// That is a function, as in log.Fatal(…) and log.Fatal().Msg(…), or a level, as in l.Log(zap.FatalLevel, …).
func (c checker) demote(exit *ast.CallExpr) (name *ast.Ident, instead string) {
	parts := []ast.Node{exit.Fun}
	if len(exit.Args) > 0 && c.Constant(exit.Args[0]) != nil {
		parts = append(parts, exit.Args[0])
	}
	for _, part := range parts {
		for id := range index.Own[*ast.Ident](part) {
			obj := c.ObjectOf(id)
			if _, isVar := obj.(*types.Var); obj == nil || obj.Pkg() == nil || isVar {
				continue
			}
			for _, milder := range library.MilderNames(id.Name) {
				twin := c.Program.Member(obj.Pkg(), milder)
				if selector, ok := c.Whole(id).(*ast.SelectorExpr); ok && c.Selection(selector) != nil {
					twin, _, _ = types.LookupFieldOrMethod(c.TypeOf(selector.X), true, obj.Pkg(), milder)
				}
				if twin != nil && types.Identical(twin.Type(), obj.Type()) {
					return id, milder
				}
			}
		}
	}
	return nil, ""
}

// ownLogger returns the function by which the code around the start already logs, such as "klog.Errorf".
// It is the standard one if there is none.
func (r *rewrite) ownLogger() (library.LogStyle, string) {
	around := index.Enclosing[ast.Decl](r.Index, r.FuncOf(r.call).Body)
	for _, scope := range []ast.Node{r.exit, around, r.File.Syntax} {
		for e := range index.All[ast.Expr](scope) {
			if style, known := library.LogStyles[index.TypeName(r.TypeOf(e))]; known && r.isReady(e) {
				r.captured = append(r.captured, e)
				return style, r.Text(e) + "." + style.Method
			}
		}
	}
	for _, spec := range r.File.Syntax.Imports {
		if name := r.Info(spec).PkgNameOf(spec); name != nil {
			if style, known := library.LogStyles[index.PackagePath(name.Imported())]; known {
				return style, r.fix.Qualify(r.exit.Pos(), name.Imported().Path(), style.Method)
			}
		}
	}
	return library.LogStyles["log"], r.fix.Qualify(r.exit.Pos(), "log", "Printf")
}

// isReady reports whether the logger e is a variable, or a field of one, that has its value by the time of the exit.
func (r *rewrite) isReady(e ast.Expr) bool {
	root := r.Root(e)
	if r.VarOf(e) == nil || root == nil || r.PathOf(e).Steps.Has(index.Element) ||
		edit.Lookup(r.File, r.exit.Pos(), root.Name) != r.ObjectOf(root) {
		return false
	}
	v := r.VarOf(root)
	if index.IsLocal(v) && slices.ContainsFunc(r.Uses(v), func(use *ast.Ident) bool {
		return r.IsTestedForEmpty(r.WholePath(use))
	}) {
		return false // it is optional
	}
	if declaration, assigned := r.AssignmentAt(root); assigned {
		return declaration.Value != nil && (!index.IsLocal(v) || r.Dominates(declaration.Node, r.exit)) &&
			r.FuncOf(e) == r.Owner(v)
	}
	return index.Contains(r.exit, e) || r.Declaration(v) == e && index.IsParameter(v) ||
		r.FuncOf(e) != nil && r.Dominates(e, r.exit) ||
		!index.IsLocal(v) && e == root && r.isInitialised(v)
}

// isInitialised reports whether a package's variable is declared with a value.
func (c checker) isInitialised(v *types.Var) bool {
	id := c.Declaration(v)
	if id == nil {
		return true
	}
	declaration, _ := c.AssignmentAt(id)
	return declaration.Value != nil
}

// newLog returns a statement that logs what a panic, or an exit with no log of its own, would have said.
func (r *rewrite) newLog() string {
	message, failure := r.ShortName(r.call)+" failed, retrying", r.err.Name()
	for _, arg := range r.exit.Args {
		if value := r.Constant(arg); value != nil && value.Kind() == constant.String &&
			!strings.Contains(constant.StringVal(value), "%") {
			message = strings.TrimRight(constant.StringVal(value), ": ")
		} else if index.IsError(r.TypeOf(arg)) {
			failure, r.captured = r.source(arg, nil), append(r.captured, arg)
		} else if call := r.CallTo(arg, "fmt.Sprintf"); call != nil && r.Mentions(call, r.err) {
			failure = r.source(call, map[ast.Node]string{call.Fun: r.fix.Qualify(call.Pos(), "fmt", "Errorf")})
			r.captured = append(r.captured, arg)
		}
	}
	style, function := r.ownLogger()
	if style.Args == "" {
		return fmt.Sprintf("%s(%s, %s)", function, strconv.Quote(message+": %v"), failure)
	}
	return fmt.Sprintf("%s(%s)", function, fmt.Sprintf(style.Args, strconv.Quote(message), failure))
}
