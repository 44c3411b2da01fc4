package library

import (
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A Behaviour is what a function outside the main modules is known to do, besides running functions that it is given.
type Behaviour uint8

// The behaviours. Those from Loads to Waits act on the receiver, or else on the first argument.
const (
	Unlisted Behaviour = iota
	// Computes only reads its arguments or the clock.
	Computes
	// Measures records a metric or a trace that nothing has to undo.
	Measures
	Loads
	Mutates
	Locks
	Unlocks
	// Counts adds to what others wait for.
	Counts
	// Signals can wake or stop another goroutine.
	Signals
	// Waits blocks until another goroutine acts.
	Waits
	Sleeps
	// Decodes fills in its last argument.
	Decodes
	// Queries asks the world outside the process, and changes nothing there.
	Queries
	// Commands may change the world outside the process.
	Commands
)

// byName lists single functions, and types whose methods all do one thing.
var byName = map[Behaviour][]string{
	Computes: {
		"error.Error", "fmt.Stringer.String", "context.Context", "sync.NewCond", "sync.OnceFunc",
		"sync.OnceValue", "sync.OnceValues",
		"sync.Once.Do", "os.Getenv", "os.LookupEnv", "os.Getpid", "os.IsExist", "os.IsNotExist",
		"os.IsPermission", "os.IsTimeout",
		"net.JoinHostPort", "net.SplitHostPort", "net.ParseIP", "net.ParseCIDR", "net.IP",
		"net.Addr", "net.Error", "io/fs.FileInfo",
		"net/http.Request.Context", "net/http.Request.WithContext",
		"net/http.NewRequest", "net/http.NewRequestWithContext",
		"net/http.Header.Get", "net/http.StatusText", "io.NopCloser", "runtime.Gosched",
		"runtime.NumCPU", "runtime.NumGoroutine",
		"runtime.KeepAlive", "runtime/debug.Stack", "time.Timer.Stop", "time.Timer.Reset",
		"time.Ticker.Stop", "time.Ticker.Reset",
		"encoding/json.Marshal", "encoding/json.MarshalIndent", "sigs.k8s.io/yaml.Marshal",
		"reflect.DeepEqual", "reflect.TypeOf",
		WaitPackage + ".Jitter", WaitPackage + ".Interrupted",
		WaitPackage + ".ContextForChannel", WaitPackage + ".Backoff",
		WatchPackage + ".Interface.ResultChan", CachePackage + ".MetaNamespaceKeyFunc",
		CachePackage + ".SplitMetaNamespaceKey",
		CachePackage + ".DeletionHandlingMetaNamespaceKeyFunc", "google.golang.org/grpc.ServerStream.Context",
		"github.com/cenkalti/backoff.BackOff", "github.com/cenkalti/backoff.ExponentialBackOff",
		"github.com/jpillora/backoff.Backoff",
	},
	Loads: {
		CachePackage + ".SharedInformer.HasSynced", CachePackage + ".Controller.HasSynced",
		"sync.Map.Load", "sync.Map.Range", "container/list.List.Len",
		"container/list.List.Front", "container/list.List.Back",
		"bytes.Buffer.Len", "bytes.Buffer.Bytes", "bytes.Buffer.String", "strings.Builder.Len", "strings.Builder.String",
	},
	Mutates: {
		"sync.Map", "sync.Pool", "container/list.List", "bytes.Buffer", "strings.Builder",
		"maps.Copy", "maps.DeleteFunc", "maps.Insert",
		"slices.Sort", "slices.SortFunc", "slices.SortStableFunc", "slices.Reverse", "slices.Delete", "slices.DeleteFunc",
		"slices.Insert", "slices.Replace", "slices.Compact", "slices.CompactFunc",
		"sort.Slice", "sort.SliceStable", "sort.Sort",
		"sort.Stable", "sort.Strings", "sort.Ints", "sort.Float64s", "sort.IntSlice.Sort", "sort.StringSlice.Sort",
		"container/heap.Push", "container/heap.Pop", "container/heap.Remove",
		"net/http.Header.Set", "net/http.Header.Add", "net/http.Header.Del", "net/url.Values.Set", "net/url.Values.Add",
		"net/url.Values.Del", "encoding/hex.Encode", "encoding/hex.Decode", "unicode/utf8.EncodeRune",
		// A gauge that was raised has to be lowered again.
		prometheus + ".Gauge.Dec", prometheus + ".Gauge.Sub",
	},
	Locks: {
		"sync.Mutex.Lock", "sync.Mutex.TryLock", "sync.RWMutex.Lock", "sync.RWMutex.RLock", "sync.RWMutex.TryLock",
		"sync.RWMutex.TryRLock", "sync.Locker.Lock", semaphore + ".Acquire", semaphore + ".TryAcquire",
	},
	Unlocks: {
		"sync.Mutex.Unlock", "sync.RWMutex.Unlock", "sync.RWMutex.RUnlock", "sync.Locker.Unlock", semaphore + ".Release",
	},
	Counts:  {"sync.WaitGroup.Add"},
	Signals: {"sync.WaitGroup.Done", "sync.Cond.Signal", "sync.Cond.Broadcast", WatchPackage + ".Interface.Stop"},
	Waits:   append([]string{"sync.Cond.Wait"}, joins...),
	Sleeps:  {"time.Sleep", "k8s.io/utils/clock.Clock.Sleep"},
	Decodes: {"encoding/json.Unmarshal", "encoding/xml.Unmarshal", "sigs.k8s.io/yaml.Unmarshal", "errors.As"},
	Queries: {
		"os.Stat", "os.Lstat", "os.ReadFile", "os.ReadDir", "os.Readlink", "os.Hostname", "os.Getwd", "os/exec.LookPath",
		"net/http.Get", "net/http.Head", "net/http.Client.Get", "net/http.Client.Head",
		"net.Resolver", "net.LookupHost", "net.LookupIP",
		"database/sql.DB.Ping", "database/sql.DB.PingContext", "path/filepath.Glob", "path/filepath.EvalSymlinks",
	},
}

const (
	prometheus = "github.com/prometheus/client_golang/prometheus"
	semaphore  = "golang.org/x/sync/semaphore.Weighted"
)

var behaviours = func() map[string]Behaviour {
	all := map[string]Behaviour{}
	for behaviour, names := range byName {
		for _, name := range names {
			all[name] = behaviour
		}
	}
	return all
}()

// computing are the packages, with those below them, whose functions Compute unless byName says otherwise.
var computing = []string{
	"bytes", "cmp", "context", "errors", "fmt", "maps", "math", "path", "regexp", "slices",
	"sort", "strconv", "strings", "time",
	"unicode", "net/netip", "net/url", "encoding/base64", "encoding/hex", "crypto/sha256", "github.com/pkg/errors",
	"golang.org/x/xerrors", "github.com/google/uuid", "google.golang.org/grpc/status", "google.golang.org/grpc/codes",
	"k8s.io/apimachinery/pkg/api/errors", "k8s.io/apimachinery/pkg/util/errors", "k8s.io/apimachinery/pkg/labels",
	"k8s.io/apimachinery/pkg/fields", "k8s.io/apimachinery/pkg/types", "k8s.io/apimachinery/pkg/runtime/schema",
	"k8s.io/utils/ptr", "k8s.io/utils/pointer",
}

var (
	measuring = []string{
		prometheus, "go.opentelemetry.io/otel/metric", "go.opentelemetry.io/otel/attribute",
		"expvar", "k8s.io/component-base/metrics",
	}
	// commanding are the packages, with those below them, that reach outside the process.
	commanding = []string{
		"os", "io", "bufio", "net", "syscall", "database/sql", "golang.org/x/sys", "google.golang.org/grpc", "go.etcd.io",
		"k8s.io/client-go/kubernetes", "k8s.io/client-go/dynamic",
		"k8s.io/client-go/discovery", "k8s.io/client-go/metadata",
		"sigs.k8s.io/controller-runtime/pkg/client",
	}
	// kubernetesObjects are the packages of API types, whose getters only read.
	kubernetesObjects = []string{"k8s.io/api", "k8s.io/apimachinery/pkg/apis/meta"}
	kubernetesClients = []string{"k8s.io/client-go", "sigs.k8s.io/controller-runtime/pkg/client"}
)

// BehaviourOf looks a function up in the tables. fn may be nil.
func BehaviourOf(fn *types.Func) Behaviour {
	if fn == nil {
		return Unlisted
	}
	if behaviour, listed := index.Lookup(behaviours, fn); listed {
		return behaviour
	}
	if recv := fn.Signature().Recv(); recv != nil && index.Named(recv.Type()) != nil {
		if behaviour, _ := index.Lookup(behaviours, index.Named(recv.Type()).Obj()); behaviour != Unlisted {
			return behaviour
		}
	}
	switch path, name := PackageOf(fn), fn.Name(); {
	case path == "sync/atomic" || path == "go.uber.org/atomic":
		if strings.HasPrefix(name, "Load") {
			return Loads
		}
		return Mutates
	case path == QueuePackage && fn.Signature().Recv() != nil:
		return queueBehaviour(name)
	case path == "fmt" && (hasPrefix(name, "Fprint") || strings.Contains(strings.ToLower(name), "scan")),
		path == "path/filepath" && hasPrefix(name, "Walk"), name == "WriteTo", name == "ReadFrom":
		return Commands
	case within(path, computing...),
		within(path, kubernetesObjects...) && hasPrefix(name, "Get", "DeepCopy", "Is", "String", "Now"):
		if changesOperand(fn) {
			return Unlisted
		}
		return Computes
	case isStringer(fn), isMapGetter(fn):
		return Computes
	case within(path, measuring...):
		if strings.Contains(name, "egister") || name == "Publish" {
			return Unlisted
		}
		return Measures
	case within(path, kubernetesClients...) && fn.Signature().Recv() != nil && (name == "Get" || name == "List"):
		return Queries
	case within(path, commanding...):
		return Commands
	}
	return Unlisted
}

// changesOperand picks out the functions of a computing package that write to their receiver or to an argument.
func changesOperand(fn *types.Func) bool {
	name := fn.Name()
	if hasPrefix(name, "Unmarshal", "Read", "Write", "Unread", "GobDecode") ||
		slices.Contains([]string{"DeepCopyInto", "Seek", "Reset", "Scan", "Swap", "Sort"}, name) {
		return true
	}
	switch index.Name(fn) {
	case "encoding/base64.Encoding.Encode", "encoding/base64.Encoding.Decode":
		return true
	}
	// Arithmetic on big numbers sets its receiver, and returns it.
	recv, results := fn.Signature().Recv(), fn.Signature().Results()
	return PackageOf(fn) == "math/big" && recv != nil && results.Len() > 0 &&
		types.Identical(results.At(0).Type(), recv.Type())
}

func queueBehaviour(method string) Behaviour {
	switch {
	case method == "Get":
		return Waits
	case slices.Contains([]string{"Len", "NumRequeues", "ShuttingDown"}, method):
		return Loads
	}
	return Signals
}

// IsCancelFunc reports whether t is one of the context package's cancel functions.
func IsCancelFunc(t types.Type) bool {
	return hasPrefix(index.TypeName(t), "context.Cancel")
}

// isStringer reports whether fn is the String method of a value, which by convention only spells it.
func isStringer(fn *types.Func) bool {
	sig := fn.Signature()
	return fn.Name() == "String" && sig.Recv() != nil && !index.IsPointer(sig.Recv().Type()) &&
		!types.IsInterface(sig.Recv().Type()) &&
		sig.Params().Len() == 0 && sig.Results().Len() == 1
}

// isMapGetter reports whether fn is the Get method of a map, as for headers or metadata.
func isMapGetter(fn *types.Func) bool {
	if fn.Name() != "Get" || fn.Signature().Recv() == nil {
		return false
	}
	_, isMap := fn.Signature().Recv().Type().Underlying().(*types.Map)
	return isMap
}
