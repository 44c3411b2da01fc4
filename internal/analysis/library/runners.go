package library

import (
	"go/ast"
	"go/types"
	"go/version"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A Runner is a kind of value that runs until it is stopped.
type Runner struct {
	// What names it for people, and Stop is its method that ends it, or "".
	What, Stop string
	// Cancellable says that it ends with the context or stop channel that its start is given.
	Cancellable bool
	// NeedsReader says that cancellation ends it only while something reads it. A Kubernetes
	// watch reports the cancellation as an event, and waits for that to be received or for Stop.
	NeedsReader bool
}

// The names of runners that analyses tell apart.
const (
	Watch       = "watch"
	WorkQueue   = "work queue"
	Goroutine   = "goroutine"
	Ticker      = "ticker"
	Informer    = "informer"
	Channel     = "channel"
	Broadcaster = "event broadcaster"
)

// KeepsTickers reports whether a ticker that is not stopped stays for good, which the module's go line decides.
func KeepsTickers(pkg *types.Package) bool {
	return pkg.GoVersion() != "" && version.Compare(version.Lang(pkg.GoVersion()), "go1.23") < 0
}

// MakesIdleQueue reports whether fn makes a work queue with no delays and no metrics, and so with
// no goroutine. fn may be nil.
func MakesIdleQueue(fn *types.Func) bool {
	return PackageOf(fn) == QueuePackage && (fn.Name() == "New" || fn.Name() == "NewTyped")
}

// AddsHandler reports whether an informer's method has it call a function from then on.
func AddsHandler(method string) bool { return hasPrefix(method, "AddEventHandler") }

// RunnerOf says what a library's call starts and gives as its first result. It reports false if that is nothing.
func RunnerOf(x *index.Index, call *ast.CallExpr) (Runner, bool) {
	fn, results := x.Callee(call), x.Results(call)
	if fn == nil || len(results) == 0 {
		return Runner{}, false
	}
	switch path, name, result := PackageOf(fn), fn.Name(), results[0]; {
	case IsWatcher(result) && hasPrefix(name, "NewRetryWatcher"):
		// The plain constructor takes no context, and retries a cancelled one for ever.
		return Runner{What: "retry watcher", Stop: "Stop", Cancellable: true}, true
	case IsWatcher(result) && hasPrefix(name, "Watch") && fn.Signature().Recv() != nil:
		return Runner{What: Watch, Stop: "Stop", Cancellable: true, NeedsReader: true}, true
	case path == QueuePackage && hasPrefix(name, "New", "TypedNew") && IsWorkQueue(result):
		wraps := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return mayHoldQueue(x, arg) })
		return Runner{What: WorkQueue, Stop: "ShutDown"}, !wraps
	case strings.Contains(path, "fsnotify") && strings.HasSuffix(name, "Watcher") && index.Method(result, "Close") != nil:
		return Runner{What: "file watcher", Stop: "Close"}, true
	case within(path, "k8s.io/client-go/tools/record", "k8s.io/client-go/tools/events") &&
		hasPrefix(name, "NewBroadcaster"):
		return Runner{What: Broadcaster, Stop: "Shutdown", Cancellable: true}, true
	}
	return Runner{}, false
}

// mayHoldQueue reports whether an argument of a work queue's constructor may be, or name, an existing
// queue for the new one to wrap. Shutting the wrapper down then shuts that one down.
func mayHoldQueue(x *index.Index, arg ast.Expr) bool {
	if call, ok := ast.Unparen(arg).(*ast.CallExpr); ok && IsWorkQueue(x.TypeOf(arg)) {
		_, fresh := RunnerOf(x, call)
		return !fresh
	}
	config, ok := x.TypeOf(arg).Underlying().(*types.Struct)
	if !ok || !index.Some(config.Fields(), func(field *types.Var) bool { return IsWorkQueue(field.Type()) }) {
		return IsWorkQueue(x.TypeOf(arg))
	}
	literal, ok := x.Resolve(arg).(*ast.CompositeLit)
	if !ok || x.LocalOf(arg) != nil && (len(x.Uses(x.LocalOf(arg))) > 1 || !definedAs(x, arg, literal)) {
		return true
	}
	return slices.ContainsFunc(literal.Elts, func(element ast.Expr) bool {
		_, value := x.FieldSet(literal, element)
		return value == nil || mayHoldQueue(x, value)
	})
}

func definedAs(x *index.Index, local, value ast.Expr) bool {
	definition, _ := x.Definition(x.LocalOf(local))
	return definition.Value == value
}

// UnseenRunnerOf is RunnerOf for a function value, or a method with no implementation in sight. One that can fail,
// and gives a Kubernetes watch or is named Watch… or Subscribe…, is taken to start what it gives.
func UnseenRunnerOf(x *index.Index, call *ast.CallExpr) (Runner, bool) {
	results := x.Results(call)
	if len(results) != 2 || !index.IsError(results[1]) || StopMethodOf(results[0]) == nil {
		return Runner{}, false
	}
	stop := StopMethodOf(results[0])
	wraps := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		return index.Method(x.TypeOf(arg), stop.Name()) != nil
	})
	named := x.ObjectOf(call.Fun) != nil && hasPrefix(strings.ToLower(x.ObjectOf(call.Fun).Name()), "watch", "subscribe")
	runner := Runner{What: Watch, Stop: stop.Name(), Cancellable: true, NeedsReader: IsWatcher(results[0])}
	return runner, !wraps && (named || IsWatcher(results[0]))
}

// FeedsQueue reports whether a work queue's method is one that may still be called, to no effect, after ShutDown.
func FeedsQueue(method string) bool {
	return hasPrefix(method, "Add") ||
		slices.Contains([]string{"Done", "Forget", "Len", "NumRequeues", "ShuttingDown"}, method)
}

// openers give a handle that is their caller's alone, and whose Close only releases it.
var openers = []string{
	"os.Open", "os.OpenFile", "os.Create", "os.CreateTemp", "net.Dial", "net.Dialer.Dial",
	"net.Listen", "net.ListenConfig.Listen",
	"crypto/tls.Dial", "crypto/tls.Listen", "database/sql.Open", "google.golang.org/grpc.Dial",
	"google.golang.org/grpc.NewClient",
	"go.etcd.io/etcd/client.New", "context.With", "os/signal.NotifyContext",
	"time.NewTi", "time.AfterFunc", "sync.NewCond",
	"golang.org/x/sync/errgroup.WithContext", "container/list.New",
}

// Opens reports whether a library's call gives a file, a connection, a context or the like that nobody else has.
func Opens(x *index.Index, call *ast.CallExpr) bool {
	_, starts := RunnerOf(x, call)
	_, seemsTo := UnseenRunnerOf(x, call)
	return starts || seemsTo || hasPrefix(x.CalleeName(call), openers...)
}

var runsOn = regexp.MustCompile(`(?i)still.?running|in.?progress|in.?(the.?)?background|(keeps?|left|leaves? \w+) (on )?(running|going|trying|retrying)`)

// SaysItRunsOn reports whether an error's name or text, or a comment, tells of work that is meant to go on.
func SaysItRunsOn(text string) bool { return runsOn.MatchString(text) }

var detaches = regexp.MustCompile(`(?i)background|foreground|detach|async|daemon|wait|block|follow|keep`)

// SpeaksOfDetaching reports whether a test is worded as the choice between waiting for work and leaving it to go on.
func SpeaksOfDetaching(text string) bool { return detaches.MatchString(text) }

// OnlyTakesInput reports whether a library's function is named as one that reads from a handle. fn may be nil.
func OnlyTakesInput(fn *types.Func) bool {
	return fn != nil && hasPrefix(fn.Name(), "Read", "Recv", "Receive", "Scan", "Decode", "Next", "Text", "Bytes",
		"Err", "NewReader", "NewScanner", "NewDecoder")
}

// GivesRecorder reports whether fn makes an event recorder, which works only while its broadcaster does. fn may be nil.
func GivesRecorder(fn *types.Func) bool {
	return fn != nil && fn.Name() == "NewRecorder" && within(PackageOf(fn), "k8s.io/client-go/tools")
}

// RecordsEvent reports whether fn queues an event, which its broadcaster's Shutdown may drop. fn may be nil.
func RecordsEvent(fn *types.Func) bool {
	return fn != nil && within(PackageOf(fn), "k8s.io/client-go/tools") && hasPrefix(fn.Name(), "Event", "AnnotatedEvent")
}

// SemaphoreAcquire is a lock of which a caller may hold a share.
const SemaphoreAcquire = semaphore + ".Acquire"

// awaiting are the verbs of functions that can wait for as long as a peer stays quiet.
var awaiting = []string{
	"Read", "Write", "Recv", "Receive", "Send", "Accept", "Scan", "Fscan", "Next", "Copy",
	"Decode", "Wait", "Await", "Sleep", "Poll",
	"Take", "Pop", "Fetch", "Consume", "Subscribe", "Watch", "Serve", "Listen", "Run",
	"Start", "Lock", "Acquire", "Campaign", "Retry",
}

// MayAwaitPeer reports whether a library's function is named as one that may not return for a long time.
func MayAwaitPeer(fn *types.Func) bool {
	onNamedFile := PackageOf(fn) == "os" && fn.Signature().Recv() == nil
	return !onNamedFile && hasPrefix(fn.Name(), awaiting...)
}
