package exitoncounter

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	edit "github.com/fixlife/fixlife/internal/ast"
)

var (
	// logName matches the functions by which loggers, and fmt, write.
	logName = regexp.MustCompile(`^((?i:log)([A-Z]\w*|f|ln)?|(F?[pP]rint|Error|Warn|Warning|Info|Debug)(f|ln|w|S|Context|Depth)?|Msgf?|Send|HandleError\w*)$`)
	// fatalName matches the part of a logger's function name that makes it exit.
	fatalName = regexp.MustCompile(`^(Fatal|Exit|Panic)`)
)

// callIn returns the call that stmt makes with no use for its results, or nil.
func callIn(stmt ast.Stmt) *ast.CallExpr {
	if assign, ok := stmt.(*ast.AssignStmt); ok && len(assign.Rhs) == 1 {
		if call, ok := assign.Rhs[0].(*ast.CallExpr); ok && !slices.ContainsFunc(assign.Lhs, func(e ast.Expr) bool { return types.ExprString(e) != "_" }) {
			return call
		}
	}
	return index.CallStatement(stmt)
}

func (c checker) logs(stmt ast.Stmt) bool {
	call := callIn(stmt)
	return call != nil && logName.MatchString(c.nameOf(call)) && c.CalleeName(call) != "net/http.Error" &&
		(c.nameOf(call) != "Send" || strings.Contains(c.CalleeName(call), "zerolog"))
}

// wordsMessage reports whether stmt only wraps the error, or formats a message into a new local.
func (c checker) wordsMessage(stmt ast.Stmt, err *types.Var) bool {
	assign, ok := stmt.(*ast.AssignStmt)
	return ok && len(assign.Lhs) == 1 && (assign.Tok == token.DEFINE || c.VarOf(assign.Lhs[0]) == err) &&
		c.CallTo(assign.Rhs[0], "fmt.Errorf", "fmt.Sprintf", "github.com/pkg/errors.Wrap", "github.com/pkg/errors.Wrapf") != nil
}

func (c checker) flushesLog(stmt ast.Stmt) bool {
	call := callIn(stmt)
	if call == nil || c.Callee(call) == nil || !strings.Contains(c.Callee(call).Pkg().Path(), "log") && !strings.Contains(c.CalleeName(call), "zap") {
		return false
	}
	return slices.Contains([]string{"Flush", "FlushLogs", "Sync"}, c.nameOf(call))
}

// demote returns the name in a logger's call that makes it exit, and the name that logs an error instead.
func (c checker) demote(exit *ast.CallExpr) (name *ast.Ident, instead string) {
	for call := range index.Own[*ast.CallExpr](exit) {
		fn := c.Callee(call)
		if fn == nil || !fatalName.MatchString(fn.Name()) || call != exit && !index.Contains(exit.Fun, call) {
			continue
		}
		if name, _ = ast.Unparen(call.Fun).(*ast.Ident); name == nil {
			selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr)
			if !ok {
				continue
			}
			name = selector.Sel
		}
		for _, level := range []string{"Error", "Print"} {
			sibling, _ := c.Program.Member(fn.Pkg(), fatalName.ReplaceAllString(fn.Name(), level)).(*types.Func)
			if receiver := c.Receiver(call); receiver != nil {
				sibling = index.Method(c.TypeOf(receiver), fatalName.ReplaceAllString(fn.Name(), level))
			}
			if sibling != nil && types.Identical(sibling.Signature(), fn.Signature()) {
				return name, sibling.Name()
			}
		}
	}
	return nil, ""
}

// A logStyle says how a logging library reports an error.
type logStyle struct {
	// owner is the package path of its functions, or the name of its logger type.
	owner, method string
	// args has the message as operand 1 and the error as operand 2; "" means a format string.
	args string
}

var logStyles = []logStyle{
	{"github.com/go-logr/logr.Logger", "Error", "%[2]s, %[1]s"},
	{"log/slog.Logger", "Error", `%s, "err", %s`},
	{"go.uber.org/zap.Logger", "Sugar().Errorw", `%s, "error", %s`},
	{"go.uber.org/zap.SugaredLogger", "Errorw", `%s, "error", %s`},
	{"github.com/sirupsen/logrus.Logger", "Errorf", ""},
	{"github.com/sirupsen/logrus.Entry", "Errorf", ""},
	{"github.com/sirupsen/logrus.FieldLogger", "Errorf", ""},
	{"log.Logger", "Printf", ""},
	{"k8s.io/klog", "Errorf", ""},
	{"github.com/golang/glog", "Errorf", ""},
	{"github.com/sirupsen/logrus", "Errorf", ""},
	{"log/slog", "Error", `%s, "err", %s`},
	{"log", "Printf", ""},
}

// ownLogger returns the logger that the function or its file already uses, as a prefix such as "klog.".
// It is the standard one if there is none.
func (r *rewrite) ownLogger() (logStyle, string) {
	styleOf := func(owner string) int {
		return slices.IndexFunc(logStyles, func(style logStyle) bool { return style.owner == owner })
	}
	around := r.FuncOf(r.call).Node
	if decl := r.DeclOf(r.call); decl != nil {
		around = decl.Node
	}
	for _, scope := range []ast.Node{r.exit, around, r.File.Syntax} {
		for e := range index.All[ast.Expr](scope) {
			if i := styleOf(index.TypeName(r.TypeOf(e))); i >= 0 && r.isVisible(e) {
				r.captured = append(r.captured, e)
				return logStyles[i], r.Text(e) + "." + logStyles[i].method
			}
		}
	}
	for _, spec := range r.File.Syntax.Imports {
		if name := r.Info(spec).PkgNameOf(spec); name != nil && styleOf(index.PackagePath(name.Imported())) >= 0 {
			style := logStyles[styleOf(index.PackagePath(name.Imported()))]
			return style, r.fix.Qualify(r.exit.Pos(), name.Imported().Path(), style.method)
		}
	}
	return logStyles[styleOf("log")], r.fix.Qualify(r.exit.Pos(), "log", "Printf")
}

// isVisible reports whether e is a variable, or a field of one, that has its value by the time of the exit.
func (r *rewrite) isVisible(e ast.Expr) bool {
	root := r.Root(e)
	if r.VarOf(e) == nil || root == nil || e.Pos() > r.exit.End() || edit.Lookup(r.File, r.exit.Pos(), root.Name) != r.ObjectOf(root) {
		return false
	}
	a, assigned := r.AssignmentAt(root)
	return !assigned || a.Value != nil
}

// newLog returns a statement that logs what a panic, or an exit with no log of its own, would have said.
func (r *rewrite) newLog() string {
	message, failure := r.nameOf(r.call)+" failed, retrying", r.err.Name()
	for _, arg := range r.exit.Args {
		if value := r.Constant(arg); value != nil && value.Kind() == constant.String && !strings.Contains(constant.StringVal(value), "%") {
			message = strings.TrimRight(constant.StringVal(value), ": ")
		} else if index.IsError(r.TypeOf(arg)) {
			failure, r.captured = r.source(arg, nil), append(r.captured, arg)
		} else if call := r.CallTo(arg, "fmt.Sprintf"); call != nil && r.Mentions(call, r.err) {
			failure = r.source(call, map[ast.Node]string{call.Fun: r.fix.Qualify(call.Pos(), "fmt", "Errorf")})
			r.captured = append(r.captured, arg)
		}
	}
	style, function := r.ownLogger()
	if style.args == "" {
		return fmt.Sprintf("%s(%s, %s)", function, strconv.Quote(message+": %v"), failure)
	}
	return fmt.Sprintf("%s(%s)", function, fmt.Sprintf(style.args, strconv.Quote(message), failure))
}
