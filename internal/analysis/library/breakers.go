package library

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// loadGuardWords name a type or constructor whose predicate only protects the system from too much work.
// This convention licenses a fix, so only whole words count: a Gateway is no gate.
var loadGuardWords = []string{
	"breaker", "circuitbreaker", "gobreaker", "gate", "fuse", "limiter", "ratelimiter", "throttle", "throttler",
}

// hardRuleWords speak of a limit that is there for another reason than load, and must hold even with no count.
var hardRuleWords = []string{
	"login", "logins", "signin", "lockout", "locked", "password", "passwords", "auth",
	"attempt", "attempts", "guesses", "otp",
	"ban", "banned", "quota", "license", "licence", "licensed", "seat", "seats", "credit", "credits", "spend", "feature",
	"refs", "references", "unused", "orphan", "orphaned", "delete", "deletion", "deletions",
	"purge", "evict", "eviction", "evictions",
}

// IsLoadGuard reports whether a type or constructor of this name is by convention a guard on load.
func (e Extensions) IsLoadGuard(name string) bool {
	return hasWord(name, loadGuardWords...) || e.hasBreakerWord(name)
}

// NamesHardRule reports whether a name speaks of a lockout, a quota or a deletion, unless the
// config calls it a breaker's.
func (e Extensions) NamesHardRule(name string) bool {
	return hasWord(name, hardRuleWords...) && !e.hasBreakerWord(name)
}

func (e Extensions) hasBreakerWord(name string) bool {
	phrase := func(name string) string { return " " + strings.Join(wordsOf(name), " ") + " " }
	return slices.ContainsFunc(e.BreakerWords, func(word string) bool {
		return strings.Contains(phrase(name), phrase(word))
	})
}

// FullName returns the name by which a function or type is known: breaker.New is named by its
// package, as it says nothing itself.
func FullName(obj types.Object) string {
	if obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope() &&
		slices.Contains([]string{"New", "Config", "Options", "Settings"}, obj.Name()) {
		return obj.Pkg().Name() + "." + obj.Name()
	}
	return obj.Name()
}

// The words that Go programmers use for a count, for a limit, and for what is left under a limit.
var (
	countName    = regexp.MustCompile(`(?i)count|len|size|depth|flight|pending|active|total|^num|^load$|^value$|current|usage|used|backlog`)
	limitName    = regexp.MustCompile(`(?i:max|limit|threshold|^cap$|capacity|quota)`)
	headroomName = regexp.MustCompile(`(?i:remain|avail|free|left|idle|spare|headroom|tokens|budget|healthy|ready|quorum|required|needed|least)|^[mM]in([A-Z_]|imum|$)`)

	counterStartName = regexp.MustCompile(`(?i)^(start|watch|run|open|connect|dial|track)|counter|gauge|tracker|meter`)
	setterName       = regexp.MustCompile(`(?i)^set|breaker`)
	// fatalName matches the part of a logger's function or level that makes it exit.
	fatalName = regexp.MustCompile(`^(Fatal|Exit|Panic)`)
)

// IsCountName reports whether a method of this name by convention gives a count.
func IsCountName(name string) bool { return countName.MatchString(name) }

// IsLimitName reports whether a name is by convention that of a limit.
func IsLimitName(name string) bool { return limitName.MatchString(name) }

// IsHeadroomName reports whether a name is by convention that of a number of which more is better.
func IsHeadroomName(name string) bool { return headroomName.MatchString(name) }

// IsHealthName reports whether a counter's method of this name tells only whether the count can be trusted.
func IsHealthName(name string) bool {
	return hasWord(name, "running", "ready", "synced", "healthy", "alive", "connected",
		"started", "stale", "ok", "err", "ping")
}

// IsCounterStartName reports whether a function of this name sets something going, as opposed to reading it once.
func IsCounterStartName(name string) bool { return counterStartName.MatchString(name) }

// IsSetterName reports whether a function of this name by convention keeps the predicate that it is given.
func IsSetterName(name string) bool { return setterName.MatchString(name) }

// ConsumesPredicates reports whether a library's package calls a predicate to search, wait or
// filter, and builds no breaker.
func ConsumesPredicates(pkg *types.Package) bool {
	return within(index.PackagePath(pkg),
		"slices", "maps", "sort", "strings", "bytes", "sync",
		"k8s.io", "sigs.k8s.io/controller-runtime", "github.com/samber/lo")
}

// ExitWords are parts of the names of functions that exit.
var ExitWords = []string{
	"Exit", "exit", "Fatal", "fatal", "Panic", "panic", "Must(", "must(", "CheckErr",
	"checkErr", "Die", "die(", "Abort", "abort",
}

// IsFatalMethod reports whether call runs a logger's Fatal method through an interface, whatever its parameters.
func IsFatalMethod(x *index.Index, call *ast.CallExpr) bool {
	receiver := x.Receiver(call)
	return receiver != nil && types.IsInterface(x.TypeOf(receiver)) && strings.HasPrefix(x.Callee(call).Name(), "Fatal")
}

// MilderNames lists what a logger may call the function or level that logs an error, beside one of this name that exits.
func MilderNames(name string) []string {
	if !fatalName.MatchString(name) {
		return nil
	}
	return []string{fatalName.ReplaceAllString(name, "Error"), fatalName.ReplaceAllString(name, "Print")}
}

// A LogStyle says how a logging library reports an error.
type LogStyle struct {
	Method string
	// Args is a format for the arguments, with the message as operand 1 and the error as operand 2.
	// It is "" for a method that takes a format string.
	Args string
}

// LogStyles is keyed by the name of a logger's type, or by the path of a package whose functions log.
var LogStyles = map[string]LogStyle{
	"github.com/go-logr/logr.Logger":         {"Error", "%[2]s, %[1]s"},
	"log/slog.Logger":                        {"Error", `%s, "err", %s`},
	"go.uber.org/zap.Logger":                 {"Sugar().Errorw", `%s, "error", %s`},
	"go.uber.org/zap.SugaredLogger":          {"Errorw", `%s, "error", %s`},
	"github.com/sirupsen/logrus.Logger":      {"Errorf", ""},
	"github.com/sirupsen/logrus.Entry":       {"Errorf", ""},
	"github.com/sirupsen/logrus.FieldLogger": {"Errorf", ""},
	"log.Logger":                             {"Printf", ""},
	"k8s.io/klog":                            {"Errorf", ""},
	"github.com/golang/glog":                 {"Errorf", ""},
	"github.com/sirupsen/logrus":             {"Errorf", ""},
	"log/slog":                               {"Error", `%s, "err", %s`},
	"log":                                    {"Printf", ""},
}

// PanicsIfRepeated reports whether fn registers something under a name, and panics if that is taken. fn may be nil.
func PanicsIfRepeated(fn *types.Func) bool {
	switch path := PackageOf(fn); {
	case within(path, prometheus, "k8s.io/component-base/metrics", "sigs.k8s.io/controller-runtime/pkg/metrics"):
		return fn.Name() == "MustRegister" || strings.HasSuffix(path, "/promauto") && hasPrefix(fn.Name(), "New")
	case path == "expvar":
		return hasPrefix(fn.Name(), "New", "Publish")
	case path == "net/http":
		return fn.Name() == "Handle" || fn.Name() == "HandleFunc"
	}
	return index.Is(fn, "database/sql.Register")
}
