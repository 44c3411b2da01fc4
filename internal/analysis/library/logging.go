package library

import (
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

const zerolog = "github.com/rs/zerolog"

// loggers are the packages, with those below them, that do nothing but log.
var loggers = []string{
	"log", "k8s.io/klog", "github.com/golang/glog", "go.uber.org/zap", "github.com/sirupsen/logrus", zerolog,
	"github.com/apex/log", "github.com/charmbracelet/log", "github.com/go-logr/logr", "github.com/go-kit/log",
	"github.com/go-kit/kit/log", "github.com/hashicorp/go-hclog", "golang.org/x/exp/slog",
	"github.com/inconshreveable/log15",
	"sigs.k8s.io/controller-runtime/pkg/log", "knative.dev/pkg/logging", "github.com/containerd/log",
}

var logFunctions = []string{
	"print", "println", "fmt.Print", "fmt.Printf", "fmt.Println", "sigs.k8s.io/controller-runtime.LoggerFrom",
	"k8s.io/apimachinery/pkg/util/runtime.HandleError", "k8s.io/apimachinery/pkg/util/runtime.HandleErrorWithContext",
	"k8s.io/apimachinery/pkg/util/runtime.HandleErrorWithLogger", "k8s.io/apimachinery/pkg/util/runtime.HandleCrash",
	"k8s.io/apimachinery/pkg/util/runtime.HandleCrashWithContext",
}

var (
	// loggerName matches the names of a project's own logging packages and types.
	loggerName = regexp.MustCompile(`^(?i:[a-z]?log|\w*logger|logging|logutils?|logs|verbose)$`)
	// logMethod matches the functions by which such a logger writes, or is refined.
	logMethod = regexp.MustCompile(`^((Print|Trace|Debug|Info|Notice|Warn|Warning|Error|Log)(f|ln|w|S|Ctx|fCtx|Context|Depth)?|` +
		`V|With([A-Z]\w*)?|Named|Enabled|FromContext\w*)$`)
	// mustName matches the names that libraries give to a function that gives up if it is handed an error.
	mustName = regexp.MustCompile(`^(Must\w*|CheckErr(or)?|(Fatal|Exit|Panic)(If|On)Err(or)?|NoError)$`)
)

// Logs reports whether call only writes to a log, or prepares to. That is taken on trust of a
// project's own logger too, if the function is named as a logger's and so is its type or package.
func Logs(x *index.Index, call *ast.CallExpr) bool {
	name, fn := x.CalleeName(call), x.Callee(call)
	switch {
	case slices.Contains(logFunctions, name):
		return true
	case fn == nil || MayExit(x, call) != index.No:
		return false
	case hasPrefix(name, "fmt.Fprint") && len(call.Args) > 0:
		return slices.Contains([]string{"os.Stderr", "os.Stdout"}, index.Name(x.ObjectOf(call.Args[0])))
	case within(PackageOf(fn), loggers...):
		return true
	}
	return index.Memo(x, "logs", fn, func() bool { return logMethod.MatchString(fn.Name()) && isLogger(fn) })
}

func isLogger(fn *types.Func) bool {
	if recv := fn.Signature().Recv(); recv != nil {
		named := index.Named(recv.Type())
		if named == nil {
			return false
		}
		// A type that is just called Log is as often a journal.
		if name := named.Obj().Name(); name != "Log" && name != "log" && loggerName.MatchString(name) {
			return true
		}
	}
	return fn.Pkg() != nil && loggerName.MatchString(fn.Pkg().Name())
}

// MayExit says whether call is one of a library that ends the process or panics.
// It is Unknown for a logger's call at a level that is not a constant.
func MayExit(x *index.Index, call *ast.CallExpr) index.Truth {
	name, fn := x.CalleeName(call), x.Callee(call)
	switch {
	case name == "panic" || name == "os.Exit" || name == "syscall.Exit" || name == "k8s.io/klog.FlushAndExit" ||
		name == "k8s.io/klog.OsExit":
		return index.Yes
	case fn == nil:
		return index.No
	case within(PackageOf(fn), zerolog):
		return index.TruthOf(sendsFatalEvent(x, call))
	case within(PackageOf(fn), loggers...) || PackageOf(fn) == "testing":
		if hasPrefix(fn.Name(), "Fatal", "Exit", "Panic") && fn.Signature().Results().Len() == 0 {
			return index.Yes
		}
		if hasPrefix(fn.Name(), "DPanic") {
			return index.Unknown // it panics in development only
		}
		return exitsAtLevel(x, call, fn)
	}
	// Projects fork or wrap their logger, often behind an interface, and keep these names.
	return index.TruthOf(slices.Contains([]string{"Fatal", "Fatalf", "Fatalln", "Fatalw"}, fn.Name()) &&
		fn.Signature().Variadic() && fn.Signature().Results().Len() == 0)
}

// sendsFatalEvent matches zerolog's log.Fatal().Err(err).Msg("…"), also where a local holds a part of it.
func sendsFatalEvent(x *index.Index, call *ast.CallExpr) bool {
	if !hasPrefix(x.Callee(call).Name(), "Msg", "Send") {
		return false
	}
	for seen := map[*ast.CallExpr]bool{}; call != nil && !seen[call]; {
		if fn := x.Callee(call); fn != nil && (fn.Name() == "Fatal" || fn.Name() == "Panic") {
			return true
		}
		seen[call] = true
		call, _ = x.Resolve(x.Receiver(call)).(*ast.CallExpr)
	}
	return false
}

// exitsAtLevel judges a call such as logger.Log(zap.FatalLevel, "…").
func exitsAtLevel(x *index.Index, call *ast.CallExpr, fn *types.Func) index.Truth {
	if !hasPrefix(fn.Name(), "Log", "Check") || len(call.Args) == 0 {
		return index.No
	}
	level := index.Named(x.TypeOf(call.Args[0]))
	if level == nil {
		return index.No
	}
	var exits func(level int64) index.Truth
	switch index.Name(level.Obj()) {
	case "go.uber.org/zap/zapcore.Level":
		const dPanic = 3 // which panics in development only
		exits = func(level int64) index.Truth {
			if level == dPanic || level > dPanic && fn.Name() == "Check" {
				return index.Unknown
			}
			return index.TruthOf(level > dPanic)
		}
	case "github.com/sirupsen/logrus.Level":
		exits = func(level int64) index.Truth { return index.TruthOf(level == 0) } // Log(FatalLevel) does not exit
	default:
		return index.No
	}
	if value := x.Constant(x.Resolve(call.Args[0])); value != nil {
		if level, exact := constant.Int64Val(value); exact {
			return exits(level)
		}
	}
	return index.Unknown
}

// IsMust reports whether fn, whose body is not read, is named as one that gives up on an error. fn may be nil.
func IsMust(fn *types.Func) bool { return fn != nil && mustName.MatchString(fn.Name()) }
