package library

import (
	"cmp"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A Retention is what a function outside the main modules does with an argument after it has returned.
type Retention uint8

// The retentions.
const (
	// MayKeep is a function that the tables lack.
	MayKeep Retention = iota
	// KeepsNothing is done with its arguments when it returns, and has not changed them.
	KeepsNothing
	// RunsLater runs its argument in a goroutine.
	RunsLater
	KeptByReceiver
	KeptForGood
	KeptInResult
	// PassedThrough makes a result that stands for the argument.
	PassedThrough
)

// retentions is keyed by name, or by a package's path and a method's name where the method has several receivers.
var retentions = map[string]Retention{
	"time.AfterFunc":                                 RunsLater,
	"context.AfterFunc":                              RunsLater,
	"github.com/sourcegraph/conc.Go":                 RunsLater,
	"github.com/sourcegraph/conc/pool.Go":            RunsLater,
	"github.com/hashicorp/go-multierror.Go":          RunsLater,
	"github.com/gammazero/workerpool.Submit":         RunsLater,
	"github.com/panjf2000/ants.Submit":               RunsLater,
	"gopkg.in/tomb.v2.Go":                            RunsLater,
	"sync.Map.Store":                                 KeptByReceiver,
	"sync.Map.LoadOrStore":                           KeptByReceiver,
	"sync.Map.Swap":                                  KeptByReceiver,
	"sync.Pool.Put":                                  KeptByReceiver,
	"sync/atomic.Store":                              KeptByReceiver,
	"container/list.PushBack":                        KeptByReceiver,
	"container/list.PushFront":                       KeptByReceiver,
	"container/list.InsertBefore":                    KeptByReceiver,
	"container/list.InsertAfter":                     KeptByReceiver,
	"net/http.ServeMux.Handle":                       KeptByReceiver,
	"net/http.ServeMux.HandleFunc":                   KeptByReceiver,
	"testing.Cleanup":                                KeptByReceiver,
	"github.com/oklog/run.Add":                       KeptByReceiver,
	"github.com/robfig/cron.AddFunc":                 KeptByReceiver,
	"github.com/robfig/cron.AddJob":                  KeptByReceiver,
	"github.com/gorilla/mux.HandleFunc":              KeptByReceiver,
	"github.com/hashicorp/golang-lru.Add":            KeptByReceiver,
	"github.com/patrickmn/go-cache.Set":              KeptByReceiver,
	"k8s.io/utils/lru.Add":                           KeptByReceiver,
	CachePackage + ".Add":                            KeptByReceiver,
	CachePackage + ".Update":                         KeptByReceiver,
	CachePackage + ".AddEventHandler":                KeptByReceiver,
	QueuePackage + ".Add":                            KeptByReceiver,
	QueuePackage + ".AddAfter":                       KeptByReceiver,
	QueuePackage + ".AddRateLimited":                 KeptByReceiver,
	"sigs.k8s.io/controller-runtime/pkg/manager.Add": KeptByReceiver,
	"container/heap.Push":                            KeptForGood,
	"net/http.Handle":                                KeptForGood,
	"net/http.HandleFunc":                            KeptForGood,
	"github.com/onsi/ginkgo.It":                      KeptForGood,
	"context.WithValue":                              KeptInResult,
	"sync.OnceFunc":                                  KeptInResult,
	WatchPackage + ".Filter":                         PassedThrough,
	"sync.OnceValues":                                KeptInResult,
	"sync.OnceValue":                                 KeptInResult,
}

// RetentionOf looks a function up in the tables. fn may be nil.
func RetentionOf(fn *types.Func) Retention {
	switch {
	case fn == nil:
		return MayKeep
	case Spawns(fn):
		return RunsLater
	}
	if listed := cmp.Or(retentions[index.Name(fn)], retentions[PackageOf(fn)+"."+fn.Name()]); listed != MayKeep {
		return listed
	}
	// A result that is a number, text or an error cannot hand the argument back.
	plain := !index.Some(fn.Signature().Results().Variables(), func(v *types.Var) bool {
		_, basic := v.Type().Underlying().(*types.Basic)
		return !basic && !index.IsError(v.Type())
	})
	if behaviour := BehaviourOf(fn); plain && (behaviour == Computes || behaviour == Measures) {
		return KeepsNothing
	}
	return MayKeep
}
