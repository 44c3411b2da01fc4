package library_test

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// function returns the callee of a call into the standard library, such as "time.Sleep(0)". A name with no
// parentheses, such as "k8s.io/klog/v2 Fatal" or "sync Once Do", gives a stand-in that returns an error.
func function(t *testing.T, spelling string) *types.Func {
	t.Helper()
	if strings.HasSuffix(spelling, ")") {
		c := analysistest.Load(t, "func f() { /*1*/ "+spelling+" }")
		return c.Callee(analysistest.Marked[*ast.CallExpr](c, "1"))
	}
	words := strings.Fields(spelling)
	pkg := types.NewPackage(words[0], "p")
	var recv *types.Var
	if len(words) == 3 {
		owner := types.NewTypeName(token.NoPos, pkg, words[1], nil)
		pkg.Scope().Insert(owner)
		recv = types.NewParam(token.NoPos, pkg, "", types.NewNamed(owner, types.NewStruct(nil, nil), nil))
	}
	anError := types.NewTuple(types.NewParam(token.NoPos, pkg, "", types.Universe.Lookup("error").Type()))
	fn := types.NewFunc(token.NoPos, pkg, words[len(words)-1], types.NewSignatureType(recv, nil, nil, anError, anError, false))
	if recv == nil {
		pkg.Scope().Insert(fn)
	}
	return fn
}

// check asks a table about functions, listed by the answer that they must get.
func check[T comparable](t *testing.T, ask func(*types.Func) T, table map[T][]string) {
	t.Helper()
	var none T
	if got := ask(nil); got != none {
		t.Errorf("no function: got %v", got)
	}
	for want, spellings := range table {
		for _, spelling := range spellings {
			if got := ask(function(t, spelling)); got != want {
				t.Errorf("%s: got %v, want %v", spelling, got, want)
			}
		}
	}
}

func TestBehaviour(t *testing.T) {
	check(t, library.BehaviourOf, map[library.Behaviour][]string{
		library.Computes: {
			`strings.ToLower("")`, `filepath.Join("")`, "context.TODO().Err()", "error(nil).Error()", "new(big.Int).Sign()",
			"k8s.io/api/core/v1 Pod DeepCopy", "github.com/cenkalti/backoff/v4 BackOff NextBackOff",
		},
		library.Measures: {"github.com/prometheus/client_golang/prometheus Counter Inc"},
		library.Loads:    {"new(atomic.Bool).Load()", "new(sync.Map).Load(0)", library.QueuePackage + " Typed Len"},
		library.Mutates: {
			"new(atomic.Bool).Store(true)", "new(sync.Map).Delete(0)", "sort.Float64s(nil)", `url.Values{}.Del("")`,
			"hex.Decode(nil, nil)", "github.com/prometheus/client_golang/prometheus Gauge Dec",
		},
		library.Locks:    {"new(sync.RWMutex).RLock()", "new(struct{ sync.Mutex }).Lock()"},
		library.Unlocks:  {"sync.Locker(nil).Unlock()"},
		library.Counts:   {"new(sync.WaitGroup).Add(1)"},
		library.Signals:  {"new(sync.WaitGroup).Done()", library.QueuePackage + " Typed Add"},
		library.Waits:    {"new(sync.WaitGroup).Wait()", library.QueuePackage + " Typed Get"},
		library.Sleeps:   {"time.Sleep(0)"},
		library.Decodes:  {"json.Unmarshal(nil, nil)", "errors.As(nil, nil)"},
		library.Queries:  {`os.ReadFile("")`, "k8s.io/client-go/kubernetes/typed/core/v1 PodInterface List"},
		library.Commands: {`os.Remove("")`, "fmt.Fprint(nil)", "k8s.io/client-go/kubernetes/typed/core/v1 PodInterface Delete"},
		library.Unlisted: {
			"new(big.Int).Add(nil, nil)", "new(bytes.Reader).Seek(0, 0)", "base64.StdEncoding.Decode(nil, nil)",
			"new(time.Time).UnmarshalJSON(nil)", `expvar.Publish("", nil)`, "k8s.io/api/core/v1 Pod DeepCopyInto",
			"k8s.io/apiserver/pkg/server GetConfig", "example.com/strings ToLower", "timely Now",
		},
	})
}

func TestRetention(t *testing.T) {
	check(t, library.RetentionOf, map[library.Retention][]string{
		library.KeepsNothing:   {"fmt.Sprint(0)", "slices.Contains([]int{}, 0)"},
		library.RunsLater:      {"time.AfterFunc(0, nil)", "new(sync.WaitGroup).Go(nil)", "github.com/panjf2000/ants/v2 Pool Submit"},
		library.KeptByReceiver: {"new(sync.Map).Store(0, 0)", "new(atomic.Pointer[int]).Store(nil)", "github.com/robfig/cron/v13 Cron AddJob"},
		library.KeptForGood:    {`http.Handle("", nil)`},
		library.KeptInResult:   {"context.WithValue(nil, 0, 0)"},
		library.MayKeep:        {"slices.Clone([]int{})", "sort.Float64s(nil)", `expvar.Publish("", nil)`, "example.com/lib Use"},
	})
}

func TestErrors(t *testing.T) {
	check(t, library.ErrorMakerOf, map[library.ErrorMaker][]string{
		library.AlwaysFails: {`errors.New("")`, `fmt.Errorf("")`, "google.golang.org/grpc/status Error"},
		library.Wraps:       {"errors.Join()", "github.com/pkg/errors Wrapf", "go.uber.org/multierr Append"},
		library.NoErrorMaker: {
			"errors.Unwrap(nil)", `os.NewSyscallError("", nil)`, "k8s.io/apimachinery/pkg/util/errors NewAggregate",
			"interface{ Errorf() *int }(nil).Errorf()",
		},
	})
	check(t, library.ClassifiesError, map[bool][]string{
		true:  {"errors.Is(nil, nil)", "os.IsNotExist(nil)", "k8s.io/apimachinery/pkg/api/errors IsNotFound"},
		false: {"os.IsPathSeparator(0)", "errors.Unwrap(nil)", "example.com/lib IsFine"},
	})
	check(t, library.IsMust, map[bool][]string{
		true:  {"k8s.io/apimachinery/pkg/util/runtime Must", "github.com/spf13/cobra CheckErr"},
		false: {"example.com/lib Check"},
	})
}

func TestGoroutines(t *testing.T) {
	check(t, library.Spawns, map[bool][]string{
		true:  {"new(sync.WaitGroup).Go(nil)", "golang.org/x/sync/errgroup Group Go", library.WaitPackage + " Group Start"},
		false: {"time.AfterFunc(0, nil)"},
	})
	check(t, library.Joins, map[bool][]string{true: {"new(sync.WaitGroup).Wait()"}, false: {"new(sync.Cond).Wait()"}})
	check(t, library.CallsBack, map[bool][]string{
		true: {"sort.Slice(nil, nil)", "new(sync.Once).Do(nil)", "new(sync.Map).Range(nil)", library.WaitPackage + " Poll"},
		false: {
			"time.AfterFunc(0, nil)", `strings.FieldsFuncSeq("", nil)`, "slices.Insert([]func(){}, 0, nil)",
			library.WaitPackage + " Group Start",
		},
	})
}

func TestRunsUntilStopped(t *testing.T) {
	for spelling, want := range map[string][2]index.Truth{
		`http.ListenAndServe("", nil)`:                                 {index.Yes, index.Yes},
		library.WaitPackage + " Forever":                               {index.Yes, index.Yes},
		library.WaitPackage + " UntilWithContext":                      {index.No, index.Yes},
		library.WaitPackage + " PollUntilContextCancel":                {index.No, index.No},
		library.CachePackage + " SharedInformer Run":                   {index.No, index.Yes},
		"sigs.k8s.io/controller-runtime/pkg/manager Manager Start":     {index.Yes, index.Yes},
		"sigs.k8s.io/controller-runtime/pkg/source Source Start":       {index.No, index.No},
		"sigs.k8s.io/controller-runtime/pkg/envtest Environment Start": {index.No, index.No},
		"k8s.io/client-go/tools/watch Until":                           {index.No, index.No},
		"example.com/lib Worker Run":                                   {index.No, index.Unknown},
	} {
		fn := function(t, spelling)
		if got := [2]index.Truth{library.RunsUntilStopped(fn, false), library.RunsUntilStopped(fn, true)}; got != want {
			t.Errorf("%s, without a signal and with one: got %v, want %v", spelling, got, want)
		}
	}
}

func TestLogsAndExits(t *testing.T) {
	const declarations = `
type appLogger interface { Infof(...any); Fatalf(...any); Rotate() }
type Log interface { Log(...any) }
type report interface { Info(...any); Fatal() bool }
`
	type verdict struct {
		logs  bool
		exits index.Truth
	}
	logs, exits, neither := verdict{true, index.No}, verdict{false, index.Yes}, verdict{false, index.No}
	for call, want := range map[string]verdict{
		"log.Print()": logs, `slog.Info("")`: logs, "println()": logs, "fmt.Fprintln(os.Stderr)": logs,
		"log.Fatal()": exits, "log.Default().Panicln()": exits, "os.Exit(1)": exits, "panic(0)": exits,
		"fmt.Fprintln(new(os.File))": neither, "fmt.Sprint()": neither, "func() {}()": neither,
		"appLogger(nil).Infof()": logs, "appLogger(nil).Fatalf()": exits, "appLogger(nil).Rotate()": neither,
		"Log(nil).Log()": neither, "report(nil).Info()": neither, "report(nil).Fatal()": neither,
	} {
		c := analysistest.Load(t, declarations+"func f() { /*1*/ "+call+" }")
		at := analysistest.Marked[*ast.CallExpr](c, "1")
		if got := (verdict{library.Logs(c.Index, at), library.MayExit(c.Index, at)}); got != want {
			t.Errorf("%s: got %+v", call, got)
		}
	}
}

// TestExitsOfLoggers declares what it needs of each logger, in a package that takes the logger's path.
func TestExitsOfLoggers(t *testing.T) {
	const (
		zap     = "go.uber.org/zap/zapcore"
		logrus  = "github.com/sirupsen/logrus"
		zerolog = "github.com/rs/zerolog"
		members = `package logger
type Level int
type Event struct{}
var OsExit func(int)
func Log(Level, string) {}
func Fatal() *Event
func Info() *Event
func (*Event) Err(error) *Event
func (*Event) Msg(string)
`
	)
	for _, each := range []struct {
		path, body string
		want       index.Truth
	}{
		{zap, `/*1*/ Log(2, "")`, index.No},
		{zap, `/*1*/ Log(3, "")`, index.Unknown},
		{zap, `fatal := Level(5); /*1*/ Log(fatal, "")`, index.Yes},
		{zap, `/*1*/ Log(level, "")`, index.Unknown},
		{logrus, `/*1*/ Log(0, "")`, index.Yes},
		{logrus, `/*1*/ Log(1, "")`, index.No},
		{zerolog, `/*1*/ Fatal().Err(nil).Msg("")`, index.Yes},
		{zerolog, `event := Fatal(); /*1*/ event.Err(nil).Msg("")`, index.Yes},
		{zerolog, `/*1*/ Fatal().Err(nil)`, index.No},
		{zerolog, `/*1*/ Info().Msg("")`, index.No},
		{"k8s.io/klog/v2", "/*1*/ OsExit(1)", index.Yes},
	} {
		c := analysistest.LoadAs(t, each.path, members+"func f(level Level) { "+each.body+" }")
		if got := library.MayExit(c.Index, analysistest.Marked[*ast.CallExpr](c, "1")); got != each.want {
			t.Errorf("%s: %s: got %v", each.path, each.body, got)
		}
	}
}

func TestTypesKnownByTheirMethods(t *testing.T) {
	c := analysistest.LoadAs(t, library.WatchPackage, `package watch
type Event struct{}
var (
	watcher interface{ Stop(); ResultChan() <-chan Event }
	other   interface{ Close(); Stop(); ResultChan() <-chan int }
	queue   interface{ Get(); Done(); ShuttingDown(); ShutDown() }
	cancel  context.CancelCauseFunc
	plain   func()
)`)
	for name, want := range map[string]struct {
		watcher, queue, cancel bool
		stop                   string
	}{
		"watcher": {watcher: true, stop: "Stop"}, "other": {stop: "Stop"}, "queue": {queue: true, stop: "ShutDown"},
		"cancel": {cancel: true}, "plain": {},
	} {
		typ, got := c.Var(name).Type(), want
		got.watcher, got.queue, got.cancel, got.stop = library.IsWatcher(typ), library.IsWorkQueue(typ), library.IsCancelFunc(typ), ""
		if method := library.StopMethodOf(typ); method != nil {
			got.stop = method.Name()
		}
		if got != want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
