package library

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// WatchToolsPackage holds client-go's retry watcher and its Until functions.
const WatchToolsPackage = "k8s.io/client-go/tools/watch"

// RetryWatcherWithContext is the constructor that client-go v0.33 added to WatchToolsPackage.
const RetryWatcherWithContext = "NewRetryWatcherWithContext"

// A WatchCall is a kind of call that starts, or waits for, a watch.
type WatchCall uint8

// The kinds of call, with what each does once its context or stop channel has ended.
const (
	NoWatchCall WatchCall = iota
	// OpensWatch returns a watcher, or fails. An open one sends an Error event that holds
	// a *metav1.Status, blocks until that is read or Stop is called, and then closes its channel.
	OpensWatch
	// OpensChannel returns a channel of events, as etcd does. It never fails, and just closes the channel.
	OpensChannel
	// RetriesWatch makes a retry watcher, which just closes its channel.
	RetriesWatch
	// WatchesUntil waits for a condition, and fails.
	WatchesUntil
	// RunsInformer returns, and StartsInformer has done so at once. An informer cannot be run again.
	RunsInformer
	StartsInformer
	// AwaitsSync returns false, or a map with false in it.
	AwaitsSync
	// ConfiguredWatch is a project's own function, whose work may go on after it returns.
	ConfiguredWatch
)

var etcdChannels = []string{
	"go.etcd.io/etcd/client.WatchChan", "go.etcd.io/etcd/clientv3.WatchChan", "github.com/coreos/etcd/clientv3.WatchChan",
}

// WatchCallOf classifies a call. configured lists a project's own watch functions.
func WatchCallOf(x *index.Index, call *ast.CallExpr, configured []string) WatchCall {
	fn, name, results := x.Callee(call), x.CalleeName(call), x.Results(call)
	if fn == nil {
		return NoWatchCall
	}
	watcher, listed := len(results) > 0 && IsWatcher(results[0]), slices.Contains(configured, name)
	switch method := strings.TrimSuffix(fn.Name(), "WithContext"); {
	case RetrySource(x, call) != nil:
		return RetriesWatch
	case watcher && (listed || strings.Contains(strings.ToLower(method), "watch")):
		return OpensWatch
	case listed:
		return ConfiguredWatch
	case method == "Watch" && len(results) == 1 && slices.Contains(etcdChannels, index.TypeName(results[0])):
		return OpensChannel
	case strings.HasPrefix(name, WatchToolsPackage+".Until"):
		return WatchesUntil
	case strings.HasPrefix(name, CachePackage+".WaitFor"):
		return AwaitsSync
	case x.Receiver(call) == nil || !IsInformer(x.TypeOf(x.Receiver(call))):
		return NoWatchCall
	case AnswersSync(fn):
		return AwaitsSync
	case method == "Start" && len(results) == 0:
		return StartsInformer
	case method == "Run", method == "Start", method == "ListAndWatch":
		return RunsInformer
	}
	return NoWatchCall
}

// IsInformer reports whether t is an informer, a reflector, or a factory or cache of informers.
func IsInformer(t types.Type) bool {
	return index.Method(t, "WaitForCacheSync") != nil || index.Method(t, "LastSyncResourceVersion") != nil
}

// AnswersSync reports whether fn is a factory's or a cache's WaitForCacheSync,
// whose callers expect it to give up when they tell it to. fn may be nil.
func AnswersSync(fn *types.Func) bool {
	return fn != nil && fn.Signature().Recv() != nil && fn.Signature().Results().Len() == 1 &&
		strings.HasPrefix(fn.Name(), "WaitForCacheSync")
}

var (
	cacheReads = []string{
		"Get", "GetByKey", "List", "ListKeys", "ByIndex", "Index", "IndexKeys", "ListIndexFuncValues", "WaitForCacheSync",
	}
	cacheViews = []string{"Informer", "Lister", "GetStore", "GetIndexer", "ForResource", "InformerFor"}
)

// ReadsCache reports whether a method of an informer, or of a view of one, depends on what its cache holds.
func ReadsCache(method *types.Func) bool { return slices.Contains(cacheReads, method.Name()) }

// AddsEventHandler reports whether a method of an informer registers a handler for its events.
func AddsEventHandler(method *types.Func) bool { return hasPrefix(method.Name(), "AddEventHandler") }

// GivesCacheView reports whether a method of a factory, an informer or a view of one gives another
// view of the same cache, as each step of factory.Core().V1().Pods().Lister().Pods(ns) does.
func GivesCacheView(method *types.Func) bool {
	if method.Signature().Results().Len() == 0 {
		return false
	}
	result := index.Named(method.Signature().Results().At(0).Type())
	if slices.Contains(cacheViews, method.Name()) || result == nil || !types.IsInterface(result) {
		return slices.Contains(cacheViews, method.Name())
	}
	name := result.Obj().Name()
	return strings.HasSuffix(name, "Informer") || strings.HasSuffix(name, "Lister") ||
		name == "Interface" && strings.Contains(index.PackagePath(result.Obj().Pkg()), "/informers")
}

// RetrySource returns what a call that makes a retry watcher is to watch, or nil.
func RetrySource(x *index.Index, call *ast.CallExpr) ast.Expr {
	if fn := x.Callee(call); fn != nil && MakesRetryWatcher(fn) {
		return x.Argument(call, sourceParameter(fn))
	}
	return nil
}

// MakesRetryWatcher reports whether fn goes from a cache.Watcher to a watch.Interface,
// as client-go's constructors and projects' forks of them do.
func MakesRetryWatcher(fn *types.Func) bool {
	results := fn.Signature().Results()
	return results.Len() > 0 && sourceParameter(fn) >= 0 && IsWatcher(results.At(0).Type())
}

func sourceParameter(fn *types.Func) int {
	return slices.IndexFunc(slices.Collect(fn.Signature().Params().Variables()), func(v *types.Var) bool {
		name := index.TypeName(v.Type())
		return name == CachePackage+".Watcher" || name == CachePackage+".WatcherWithContext"
	})
}

// IsListWatch reports whether t is cache.ListWatch, or points to one.
func IsListWatch(t types.Type) bool { return index.IsNamed(t, CachePackage+".ListWatch") }

// AdaptsListWatch reports whether fn, as cache.ToWatcherWithContext does, only gives its argument another type.
// Here and below, fn may be nil.
func AdaptsListWatch(fn *types.Func) bool {
	return PackageOf(fn) == CachePackage && hasPrefix(fn.Name(), "ToWatcher", "ToLister")
}

// MakesInformer reports whether fn is one of the cache package's constructors. From
// client-go v0.33 on, what they make calls a ListWatch with the context that it is run on.
func MakesInformer(fn *types.Func) bool {
	return PackageOf(fn) == CachePackage && hasPrefix(fn.Name(), "New")
}

// ContextAwareField returns the field of a ListWatch that is preferred to a plain one and passes a context, or "".
func ContextAwareField(plain string) string {
	return map[string]string{"ListFunc": "ListWithContextFunc", "WatchFunc": "WatchFuncWithContext"}[plain]
}

// IsNeverStop reports whether obj is wait.NeverStop. obj may be nil.
func IsNeverStop(obj types.Object) bool { return index.Is(obj, WaitPackage+".NeverStop") }

// statusMethods are those of *metav1.Status that interfaces ask for.
var statusMethods = []string{
	"GetObjectKind", "DeepCopyObject", "GroupVersionKind", "SetGroupVersionKind", "GetListMeta", "GetResourceVersion",
	"SetResourceVersion", "GetSelfLink", "SetSelfLink", "GetContinue", "SetContinue", "GetRemainingItemCount",
	"SetRemainingItemCount", "String",
}

// CanHoldStatus reports whether the object of an Error event can have type t.
func CanHoldStatus(t types.Type) bool {
	if _, isParameter := types.Unalias(t).(*types.TypeParam); isParameter {
		return false
	}
	if iface, ok := t.Underlying().(*types.Interface); ok {
		return !index.Some(iface.Methods(), func(m *types.Func) bool { return !slices.Contains(statusMethods, m.Name()) })
	}
	return index.IsPointer(t) && index.IsNamed(t, "k8s.io/apimachinery/pkg/apis/meta/v1.Status")
}

// CallsRepeatedly reports whether fn runs the function that it is given again and again, and not just a few times.
func CallsRepeatedly(fn *types.Func) bool {
	return !Spawns(fn) && PackageOf(fn) != "k8s.io/client-go/util/retry" &&
		(PackageOf(fn) == WaitPackage || CallsBack(fn) &&
			(strings.Contains(PackageOf(fn), "retry") || strings.Contains(PackageOf(fn), "backoff")))
}

// CallsOnce reports whether fn runs each function that it is given, or that is in what it is given, at most once.
func CallsOnce(fn *types.Func) bool {
	path := PackageOf(fn)
	return RetentionOf(fn) == RunsLater || path == "k8s.io/client-go/tools/leaderelection" ||
		path == "github.com/oklog/run" ||
		path == "github.com/spf13/cobra" || within(path, "github.com/urfave/cli") || index.Is(fn, "sync.Once.Do") ||
		path == "sigs.k8s.io/controller-runtime/pkg/manager" && fn.Name() == "Add"
}

// ChecksBeforeWorking reports whether fn, as wait.Until does, runs nothing if its signal has ended already.
func ChecksBeforeWorking(fn *types.Func) bool {
	return PackageOf(fn) == WaitPackage && !hasPrefix(fn.Name(), "Poll") && strings.Contains(fn.Name(), "Until")
}

// PollsWithoutLimit reports whether fn polls a condition with no timeout of its own.
func PollsWithoutLimit(fn *types.Func) bool {
	return PackageOf(fn) == WaitPackage && hasPrefix(fn.Name(), "Poll") &&
		(strings.Contains(fn.Name(), "Infinite") ||
			strings.Contains(fn.Name(), "Until") && !strings.HasSuffix(fn.Name(), "Timeout"))
}
