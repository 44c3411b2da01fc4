package library

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

var (
	insists    = regexp.MustCompile(`^(Must|must)|OrDie|OrExit|OrFatal|(?i:fatal|^die$|^exit|^abort|^check(err)?$|^assert)`)
	startsUp   = regexp.MustCompile(`^(?i:init|setup|bootstrap|main|execute|run$|start|serve$|listen|register|configure|(load|read|parse|new|get)\w*(config|conf$|flags|settings|options))`)
	serves     = regexp.MustCompile(`^(Listen|Serve|Run|Start|Execute)`)
	deliberate = regexp.MustCompile(`(?i)leader|lease|invariant|corrupt|impossible|unreachable|never happen|\bbug\b|inconsisten|config|\bflag|cannot (continue|recover)|unrecoverable`)
)

// InsistsOnSuccess reports whether a function of this name says that it ends the process when it fails.
func InsistsOnSuccess(name string) bool { return insists.MatchString(name) }

// IsStartUpName reports whether a function of this name is by convention called as a program starts.
func IsStartUpName(name string) bool { return startsUp.MatchString(name) }

// Serves reports whether fn is named as one that takes a port or runs a server, without which a process
// has no purpose. fn may be nil.
func Serves(fn *types.Func) bool {
	return fn != nil && serves.MatchString(fn.Name()) && PackageOf(fn) != "os/exec"
}

// SaysExitIsMeant reports whether a message or comment speaks of lost leadership, a broken invariant or configuration.
func SaysExitIsMeant(text string) bool { return deliberate.MatchString(text) }

// SetsAction reports whether fn gives a command of kingpin, or of its fork, the function that it runs. fn may be nil.
func SetsAction(fn *types.Func) bool {
	return fn != nil && fn.Name() == "Action" &&
		(strings.Contains(PackageOf(fn), "kingpin") || strings.HasSuffix(PackageOf(fn), "/fisk"))
}

// Panics reports whether a call that MayExit does so by a panic, which a caller can recover from.
func Panics(x *index.Index, call *ast.CallExpr) bool {
	for ; call != nil; call, _ = x.Receiver(call).(*ast.CallExpr) {
		if fn := x.Callee(call); x.CalleeName(call) == "panic" || fn != nil && hasPrefix(fn.Name(), "Panic", "DPanic") {
			return true
		}
	}
	return false
}

// OnlyExits reports whether call ends the process with no message of its own.
func OnlyExits(x *index.Index, call *ast.CallExpr) bool {
	return slices.Contains([]string{"os.Exit", "syscall.Exit", "k8s.io/klog.FlushAndExit", "k8s.io/klog.OsExit"},
		x.CalleeName(call))
}

// remote are the packages, with those below them, of clients that Commands leaves out.
var remote = []string{
	"github.com/aws/aws-sdk-go", "github.com/aws/aws-sdk-go-v2/service", "cloud.google.com/go",
	"google.golang.org/api", "github.com/redis",
	"github.com/go-redis", "github.com/gomodule/redigo", "go.mongodb.org", "github.com/jackc",
	"github.com/jmoiron/sqlx", "github.com/nats-io",
	"github.com/gorilla/websocket", "github.com/go-resty", "github.com/google/go-github",
	"github.com/docker/docker/client",
	"github.com/hashicorp/consul/api", "github.com/hashicorp/vault/api", "github.com/rabbitmq",
	"github.com/streadway/amqp", "crypto/tls",
}

// MayFailInPassing reports whether a library's function does I/O, and so can fail now and succeed later. fn may be nil.
func MayFailInPassing(fn *types.Func) bool {
	if fn == nil || hasPrefix(fn.Name(), "New", "Parse", "Load", "Marshal", "Unmarshal", "Getwd",
		"Hostname", "Executable", "User", "Setenv") ||
		index.Is(fn, "database/sql.Open") || !index.Some(fn.Signature().Results().Variables(), func(v *types.Var) bool {
		return index.IsError(v.Type())
	}) {
		return false
	}
	behaviour, params := BehaviourOf(fn), fn.Signature().Params()
	return behaviour == Queries || behaviour == Commands || within(PackageOf(fn), remote...) ||
		behaviour == Unlisted && params.Len() > 0 && index.IsContext(params.At(0).Type())
}

// A LogLine is what a logger's call says.
type LogLine struct {
	// Format, if not nil, is a printf format for the Operands. Otherwise they are printed in turn.
	Format   ast.Expr
	Operands []ast.Expr
	// Fields are the keys and values of a structured logger, in pairs. The key of an error is nil.
	Fields [][2]ast.Expr
}

// LogLineOf reads a logger's call, with the calls that it is chained to. It reports false for a
// form that it does not know.
func LogLineOf(x *index.Index, call *ast.CallExpr) (line LogLine, ok bool) {
	fn, args := x.Callee(call), call.Args
	if fn == nil || call.Ellipsis.IsValid() {
		return line, false
	}
	if hasPrefix(index.Name(fn), "fmt.Fprint") {
		args = args[1:]
	}
	params := fn.Signature().Params()
	switch name := fn.Name(); {
	case len(args) == 0:
	case name[len(name)-1] == 'f':
		line.Format, line.Operands = args[0], args[1:]
	case params.Len() > 1 && index.IsError(params.At(0).Type()) && len(args) > 1: // logr's Error and klog's ErrorS
		line.Operands, line.Fields = args[1:2], [][2]ast.Expr{{nil, args[0]}}
		if !line.addPairs(x, args[2:]) {
			return line, false
		}
	case params.Len() > 1 && !hasPrefix(index.Name(fn), "fmt."):
		if line.Operands = args[:1]; !isText(params.At(0).Type()) || !line.addPairs(x, args[1:]) {
			return line, false
		}
	default:
		line.Operands = args
	}
	for link, _ := x.Receiver(call).(*ast.CallExpr); link != nil; link, _ = x.Receiver(link).(*ast.CallExpr) {
		if !line.addLink(x, link) {
			return line, false
		}
	}
	return line, true
}

// addLink takes in a call such as WithError(err) or Str("path", path).
func (line *LogLine) addLink(x *index.Index, link *ast.CallExpr) bool {
	switch args := link.Args; {
	case len(args) == 0 || len(args) == 1 && index.IsContext(x.TypeOf(args[0])):
	case len(args) == 1 && index.IsError(x.TypeOf(args[0])):
		line.Fields = slices.Insert(line.Fields, 0, [2]ast.Expr{nil, args[0]})
	case len(args) == 2 && x.Constant(args[0]) != nil && isText(x.TypeOf(args[0])):
		line.Fields = slices.Insert(line.Fields, 0, [2]ast.Expr{args[0], args[1]})
	default:
		return false
	}
	return true
}

// addPairs takes in keys and values in turn, or fields such as zap.String("path", path).
func (line *LogLine) addPairs(x *index.Index, args []ast.Expr) bool {
	for len(args) > 0 {
		field, _ := args[0].(*ast.CallExpr)
		switch {
		case field != nil && within(PackageOf(x.Callee(field)), loggers...) && len(field.Args) > 0:
			one := LogLine{}
			if !one.addLink(x, field) {
				return false
			}
			line.Fields, args = append(line.Fields, one.Fields...), args[1:]
		case len(args) > 1 && x.Constant(args[0]) != nil && isText(x.TypeOf(args[0])):
			line.Fields, args = append(line.Fields, [2]ast.Expr{args[0], args[1]}), args[2:]
		default:
			return false
		}
	}
	return true
}

func isText(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsString != 0
}
