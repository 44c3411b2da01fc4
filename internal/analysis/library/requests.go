package library

import (
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A ContextUse is what a call whose body is not read does with a context that it is given.
type ContextUse uint8

// The uses of a context.
const (
	// ReadsValues takes a logger, a span or the like out of it, or ignores it.
	ReadsValues ContextUse = iota
	// Binds puts it in its result, such as an HTTP request, for a later call to wait on.
	Binds
	// Awaits waits for an answer or a condition, and changes nothing that has to be seen through.
	Awaits
	// MayWrite waits too, for what may be a change.
	MayWrite
	// Keeps starts work that goes on, or stores it.
	Keeps
)

var (
	// inMemory are the packages, with those below them, whose calls take a context and wait for nothing.
	inMemory = []string{
		"context", "go.opentelemetry.io", "go.opencensus.io", "github.com/opentracing",
		"runtime", "golang.org/x/net/context",
		"github.com/open-policy-agent", "github.com/google/cel-go", "github.com/getkin/kin-openapi",
		"github.com/go-playground/validator",
		"k8s.io/apiextensions-apiserver/pkg/apis", "k8s.io/apiextensions-apiserver/pkg/apiserver", "github.com/a-h/templ",
		"github.com/hashicorp/terraform-plugin-framework", "github.com/looplab/fsm",
		"net/http/httputil", "github.com/go-openapi",
	}
	readVerbs = []string{
		"get", "list", "fetch", "query", "read", "lookup", "find", "search", "describe",
		"head", "stat", "ping", "probe", "check",
		"count", "exists", "has", "is", "load", "resolve", "discover", "verify", "inspect",
		"download", "select", "scan", "retrieve",
		"wait", "await", "poll", "until", "sleep", "dial", "lock", "acquire", "campaign", "health",
		"healthy", "ready", "version", "info",
	}
	writeVerbs = []string{
		"create", "update", "patch", "delete", "remove", "apply", "set", "add", "put",
		"post", "insert", "upsert", "write", "save",
		"store", "persist", "send", "publish", "push", "upload", "submit", "exec", "execute",
		"commit", "begin", "mark", "record",
		"append", "increment", "incr", "enqueue", "emit", "notify", "deliver", "charge",
		"pay", "refund", "debit", "credit", "transfer",
		"move", "rename", "copy", "evict", "pop", "claim", "reserve", "run", "process", "handle",
		"do", "deploy", "migrate", "provision",
	}
	recordWords = []string{
		"record", "mark", "status", "audit", "checkpoint", "ack", "commit", "complete",
		"completed", "finish", "finished", "result",
		"outcome", "report", "save", "persist", "failed", "failure", "succeeded",
		"success", "notify", "event", "offset", "log",
	}
	keepVerbs = []string{
		"start", "register", "subscribe", "watch", "setup", "init", "initialize",
		"listen", "serve", "schedule", "go", "async",
		"background", "keep", "consume", "informer",
	}
	makeVerbs    = []string{"new", "open", "connect", "build", "make", "client"}
	cleanupWords = []string{
		"shutdown", "cleanup", "rollback", "teardown", "stop", "close", "unlock", "release", "deregister",
	}
	streamMethods = []string{
		"Close", "Stop", "Recv", "Next", "Read", "Commit", "Wait", "Run", "Start", "Err", "Decode", "Scan",
	}
	changingSQL = regexp.MustCompile(`(?i)\b(insert|update|delete|merge|call)\s`)
)

// restResult is what client-go's Do gives. Its error comes out of a later call.
const restResult = "k8s.io/client-go/rest.Result"

// ContextUseOf classifies a call whose body is not read. One that can fail is taken to wait.
func ContextUseOf(x *index.Index, call *ast.CallExpr) ContextUse {
	fn, results, name := x.Callee(call), x.Results(call), NameOfCall(x, call)
	fails := slices.ContainsFunc(results, index.IsError) || len(results) == 1 && index.Method(results[0], "Err") != nil
	switch path := PackageOf(fn); {
	case Logs(x, call), within(path, inMemory...), strings.HasSuffix(path, "/fake"),
		ReadsContextValue(fn), name == "IndexField":
		return ReadsValues
	case len(results) > 0 && IsUnsentRequest(results[0]),
		len(results) == 1 && index.TypeName(results[0]) == restResult,
		len(results) == 1 && len(call.Args) == 1 &&
			slices.Contains([]string{"WithContext", "SetContext", "Context"}, name):
		return Binds
	case path == "golang.org/x/oauth2" && fails, path == WaitPackage && !Spawns(fn),
		path == "k8s.io/client-go/tools/leaderelection" && strings.HasPrefix(name, "Run"):
		return Awaits
	case hasWord(name, keepVerbs...) && !startsWith(name, readVerbs...), strings.HasPrefix(name, "GetInformer"):
		return Keeps
	case !fails && len(results) > 0 && startsWith(name, makeVerbs...):
		return Keeps
	case !fails:
		return ReadsValues
	case IsQueryName(name) && !slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		return changingSQL.MatchString(textOf(x, arg))
	}):
		return Awaits
	}
	return MayWrite
}

func textOf(x *index.Index, e ast.Expr) string {
	if value := x.Constant(x.Resolve(e)); value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}

// NameOfCall returns the name of the function, method, field or variable that a call runs, or "".
func NameOfCall(x *index.Index, call *ast.CallExpr) string {
	if fn := x.Callee(call); fn != nil {
		return fn.Name()
	}
	if v := x.VarOf(call.Fun); v != nil {
		return v.Name()
	}
	return ""
}

func startsWith(name string, verbs ...string) bool {
	words := wordsOf(name)
	return len(words) > 0 && slices.Contains(verbs, words[0])
}

// IsQueryName reports whether a function of this name by convention only reads or waits. GetOrCreate does not.
func IsQueryName(name string) bool {
	words := wordsOf(name)
	return len(words) > 0 && !slices.Contains(words, "and") && !slices.Contains(words, "or") && !IsWriteName(name) &&
		(slices.Contains(readVerbs, words[0]) ||
			slices.Contains(readVerbs, words[len(words)-1]) && len(words) == 2 && words[1] != "lock")
}

// IsWriteName reports whether a function of this name by convention changes something.
func IsWriteName(name string) bool { return startsWith(name, writeVerbs...) }

// IsRecordName reports whether a function of this name by convention records how other work went.
func IsRecordName(name string) bool { return hasWord(name, recordWords...) }

// IsCleanupName reports whether a function of this name by convention ends or undoes something.
func IsCleanupName(name string) bool { return IsUndoName(name) || hasWord(name, cleanupWords...) }

// IsUnsentRequest reports whether t is an HTTP request or a command, which is bound to its context until it has run.
func IsUnsentRequest(t types.Type) bool {
	return index.IsNamed(t, "net/http.Request") || index.IsNamed(t, "os/exec.Cmd")
}

// BindsRead reports whether a call makes an HTTP request whose method changes nothing.
func BindsRead(x *index.Index, call *ast.CallExpr) bool {
	if index.TypeName(x.TypeOf(call)) == restResult {
		return index.Some(index.Own[ast.Expr](call.Fun), func(e ast.Expr) bool { return x.MethodCall(e, "Get") != nil })
	}
	return len(x.Results(call)) > 0 && index.IsNamed(x.Results(call)[0], "net/http.Request") &&
		slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
			return textOf(x, arg) == "GET" || textOf(x, arg) == "HEAD"
		})
}

// RunsCommand reports whether a method of an exec.Cmd waits for the command to end.
func RunsCommand(name string) bool {
	return slices.Contains([]string{"Run", "Output", "CombinedOutput"}, name)
}

// GivesBoundResult reports whether the first result of a call may stop working when the call's context ends,
// as a response's body, a stream, a transaction or a client may. A connection that was dialled does not.
func GivesBoundResult(x *index.Index, call *ast.CallExpr) bool {
	results, name := x.Results(call), NameOfCall(x, call)
	if len(results) == 0 || index.IsError(results[0]) || startsWith(name, "dial") {
		return false
	}
	_, isBasic := results[0].Underlying().(*types.Basic)
	return IsLive(results[0]) || !isBasic && startsWith(name, makeVerbs...) && !IsKubernetesObject(results[0])
}

// IsLive reports whether a value of type t goes on reading or running after it was made, or has a field that does.
func IsLive(t types.Type) bool {
	isOne := func(t types.Type) bool {
		switch t.Underlying().(type) {
		case *types.Chan, *types.Signature:
			return true
		}
		return index.Named(t) != nil &&
			slices.ContainsFunc(streamMethods, func(name string) bool { return index.Method(t, name) != nil })
	}
	fields, isStruct := index.Deref(t).Underlying().(*types.Struct)
	return isOne(t) || isStruct && !IsKubernetesObject(t) && index.Some(fields.Fields(), func(field *types.Var) bool {
		return types.IsInterface(field.Type()) && isOne(field.Type())
	})
}

// IsKubernetesObject reports whether t is a type of the Kubernetes API, or an interface for those.
func IsKubernetesObject(t types.Type) bool { return index.Method(t, "DeepCopyObject") != nil }

// IsDeclarative reports whether a call writes a Kubernetes object, which a controller does again on its next pass.
func IsDeclarative(x *index.Index, call *ast.CallExpr) bool {
	return slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return IsKubernetesObject(x.TypeOf(arg)) })
}

// PassesOnFailure reports whether fn, as client.IgnoreNotFound does, returns a cancellation that
// it is given. fn may be nil.
func PassesOnFailure(fn *types.Func) bool {
	return PackageOf(fn) == "sigs.k8s.io/controller-runtime/pkg/client" && strings.HasPrefix(fn.Name(), "Ignore")
}

// SharesCall reports whether fn, as singleflight does, runs its argument once for several callers. fn may be nil.
func SharesCall(fn *types.Func) bool { return strings.HasSuffix(PackageOf(fn), "singleflight") }

// SaysShared reports whether v is singleflight's word that others got the same outcome, which says nothing about it.
func SaysShared(v *types.Var) bool {
	return v != nil && v.Pkg() != nil && strings.HasSuffix(v.Pkg().Path(), "singleflight") && index.IsBool(v.Type())
}

// MayRespond reports whether a call of a library sends an HTTP handler's answer, or a part of it.
func MayRespond(x *index.Index, call *ast.CallExpr) bool {
	isWriter := func(e ast.Expr) bool { return e != nil && index.IsNamed(x.TypeOf(e), "net/http.ResponseWriter") }
	return x.Called(call) == nil &&
		!slices.Contains([]string{"Header", "MaxBytesReader", "SetCookie"}, NameOfCall(x, call)) &&
		(isWriter(x.Receiver(call)) || slices.ContainsFunc(call.Args, isWriter))
}
