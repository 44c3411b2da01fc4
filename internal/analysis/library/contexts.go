package library

import (
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A Scope is the call to which a framework ties a context.
type Scope struct {
	// What completes a sentence that starts with the context's name. It is "" for no scope.
	What string
	// Cancelled says that the framework cancels the context when the call returns. Otherwise it only may.
	Cancelled bool
}

// RequestScope is that of an HTTP request or an RPC stream.
var RequestScope = Scope{"belongs to one request", true}

var (
	reconcileScope = Scope{"belongs to one Reconcile", false}
	eventScope     = Scope{"belongs to one call of an event handler", true}
	admissionScope = Scope{"belongs to one admission request", true}
	grpcScope      = Scope{"belongs to one gRPC request", true}
	connectScope   = Scope{"belongs to one Connect request", true}
	collectorScope = Scope{"is for a collector component's start-up only", false}
	batchScope     = Scope{"belongs to one batch of telemetry", false}
	cycleScope     = Scope{"belongs to one scheduling cycle", true}
)

const controllerRuntime = "sigs.k8s.io/controller-runtime/pkg/"

// handlerTypes are the types that mark a function as a framework's handler, by package. No names means any.
var handlerTypes = []struct {
	path  string
	names []string
	scope Scope
}{
	{controllerRuntime + "reconcile", []string{"Result"}, reconcileScope},
	{controllerRuntime + "event", nil, eventScope},
	{controllerRuntime + "webhook/admission", []string{"Request", "Response", "Warnings"}, admissionScope},
	{controllerRuntime + "webhook/authentication", []string{"Request", "Response"}, RequestScope},
	{"k8s.io/api/admission", []string{"AdmissionRequest", "AdmissionResponse", "AdmissionReview"}, admissionScope},
	{"k8s.io/apiserver/pkg/admission", []string{"Attributes"}, admissionScope},
	{"k8s.io/apiserver/pkg/authorization/authorizer", []string{"Attributes"}, RequestScope},
	{"k8s.io/kubernetes/pkg/scheduler/framework", []string{"CycleState"}, cycleScope},
	{"k8s.io/kube-scheduler/framework", []string{"CycleState"}, cycleScope},
	{"google.golang.org/grpc", []string{
		"UnaryServerInfo", "UnaryHandler", "UnaryInvoker", "Streamer", "StreamDesc",
	}, grpcScope},
	{"google.golang.org/grpc/stats", []string{"RPCTagInfo", "RPCStats"}, grpcScope},
	{"google.golang.org/grpc/tap", []string{"Info"}, grpcScope},
	{"connectrpc.com/connect", connectMessages, connectScope},
	{"github.com/bufbuild/connect-go", connectMessages, connectScope},
	{"net/http", []string{"ResponseWriter"}, RequestScope},
	{"go.opentelemetry.io/collector/pdata", []string{"Logs", "Metrics", "Traces", "Profiles"}, batchScope},
	{"go.opentelemetry.io/collector", []string{"Host", "Settings", "CreateSettings"}, collectorScope},
}

var connectMessages = []string{
	"Request", "Response", "AnyRequest", "AnyResponse", "ClientStream", "ServerStream",
	"BidiStream", "StreamingHandlerConn",
}

// webhookMethods are those of controller-runtime's defaulters and validators, which may return only an error.
var webhookMethods = []string{"Default", "ValidateCreate", "ValidateUpdate", "ValidateDelete"}

// ScopeOfHandler returns the scope of the context that a framework gives a function of this shape.
func ScopeOfHandler(fn *index.Func) Scope {
	params, results := fn.Sig.Params(), fn.Sig.Results()
	for _, v := range slices.Concat(slices.Collect(params.Variables()), slices.Collect(results.Variables())) {
		if scope := scopeOfType(v.Type()); scope.What != "" {
			return scope
		}
	}
	if results.Len() == 1 && params.Len() == 2 {
		if list, ok := results.At(0).Type().Underlying().(*types.Slice); ok &&
			index.IsNamed(list.Elem(), controllerRuntime+"reconcile.Request") {
			return eventScope
		}
	}
	switch {
	case fn.Sig.Recv() == nil || !fn.Obj.Exported() || params.Len() < 2 || !fn.ReturnsError():
	case slices.Contains(webhookMethods, fn.Obj.Name()) && index.Method(params.At(1).Type(), "GetObjectKind") != nil:
		return admissionScope
	case params.Len() == 2 && results.Len() == 2 && isProtoMessage(params.At(1).Type()) &&
		isProtoMessage(results.At(0).Type()):
		return grpcScope
	}
	return Scope{}
}

func scopeOfType(t types.Type) Scope {
	named := index.Named(t)
	if named == nil || named.Obj().Pkg() == nil {
		return Scope{}
	}
	for _, row := range handlerTypes {
		if within(index.PackagePath(named.Obj().Pkg()), row.path) &&
			(row.names == nil || slices.Contains(row.names, named.Obj().Name())) {
			return row.scope
		}
	}
	return Scope{}
}

func isProtoMessage(t types.Type) bool {
	// Kubernetes objects are messages too, but are passed around far from any handler.
	return (index.Method(t, "ProtoMessage") != nil || index.Method(t, "ProtoReflect") != nil) &&
		index.Method(t, "DeepCopyObject") == nil
}

// IsRequestContext reports whether a value of type t is itself the context of one request.
func IsRequestContext(t types.Type) bool {
	name := index.TypeName(t)
	return name == "github.com/gin-gonic/gin.Context" || name == "github.com/valyala/fasthttp.RequestCtx"
}

// CarriesRequest reports whether t's Context method gives the context of one request or stream.
func CarriesRequest(t types.Type) bool {
	return index.Named(t) != nil && (index.IsNamed(t, "net/http.Request") ||
		types.IsInterface(t) && index.Method(t, "SetTrailer") != nil && index.Method(t, "Context") != nil)
}

// RequestField returns the field in which a web framework's argument for a handler holds the HTTP request, or nil.
func RequestField(t types.Type) *types.Var {
	if name := index.TypeName(t); name != "github.com/gin-gonic/gin.Context" &&
		name != "github.com/emicklei/go-restful.Request" {
		return nil
	}
	return index.FieldStep("Request").Field(t)
}

// lastingSuppliers are the packages whose callbacks get the context that the package was
// given, or one that lasts as long.
var lastingSuppliers = []string{
	WaitPackage, CachePackage, "k8s.io/client-go/tools/leaderelection", "k8s.io/client-go/tools/watch",
	controllerRuntime + "manager", controllerRuntime + "source", "github.com/urfave/cli",
}

// ScopeOfCallback returns the scope of the context that fn, whose body is not read, supplies to a function that
// it is given. One that the tables lack may end it as soon as the function returns. fn may be nil.
func ScopeOfCallback(fn *types.Func, name string) Scope {
	switch path := PackageOf(fn); {
	case fn != nil && strings.Contains(fn.Name(), "Timeout"):
		return Scope{"has a timeout", true}
	case path == "go.uber.org/fx":
		return Scope{"is for start-up only", true}
	case within(path, controllerRuntime+"handler"):
		return eventScope
	case slices.ContainsFunc(lastingSuppliers, func(root string) bool { return within(path, root) }):
		return Scope{}
	}
	return Scope{What: "comes from " + name + ", which may end it when the callback returns"}
}

// SetsDeadline reports whether the function of this name derives a context with a timeout.
func SetsDeadline(name string) bool {
	return hasPrefix(name, "context.WithTimeout", "context.WithDeadline")
}

// MakesRoot reports whether the function of this name makes a context that nothing can end.
func MakesRoot(name string) bool {
	return name == "context.Background" || name == "context.TODO" || name == "context.WithoutCancel"
}

// EndsOnSignal reports whether the library function of this name gives a context or channel that ends at shutdown,
// as signal.NotifyContext and the SetupSignalHandler of controller-runtime and k8s.io/apiserver do.
func EndsOnSignal(name string) bool {
	return name == "os/signal.NotifyContext" || strings.Contains(name, ".SetupSignal") ||
		strings.HasSuffix(name, "/signals.NewContext")
}

// IsCanceller reports whether a value of type t, returned beside a context, can end it: a cancel function or an errgroup.
func IsCanceller(t types.Type) bool {
	sig, isFunc := t.Underlying().(*types.Signature)
	return isFunc && sig.Results().Len() == 0 && (sig.Params().Len() == 0 || IsCancelFunc(t)) ||
		index.IsNamed(t, "golang.org/x/sync/errgroup.Group")
}

// RunsOnce reports whether the function of this name runs its argument for the first caller only.
func RunsOnce(name string) bool {
	return slices.Contains([]string{"sync.Once.Do", "sync.OnceFunc", "sync.OnceValue", "sync.OnceValues"}, name)
}

// CobraCommand is the type of a cobra command, as index.TypeName gives it.
const CobraCommand = "github.com/spf13/cobra.Command"

// CobraContextSetters are the methods through which a cobra command gets its context.
var CobraContextSetters = []string{"ExecuteContext", "ExecuteContextC", "SetContext"}

// IsActionField reports whether the field of this name holds what a command runs, and not one of its hooks.
func IsActionField(name string) bool { return name == "Run" || name == "RunE" || name == "Action" }

// IsTestHandle reports whether t is one of the testing package's types that have a Context method.
func IsTestHandle(t types.Type) bool {
	return slices.Contains([]string{"testing.T", "testing.B", "testing.F", "testing.TB"}, index.TypeName(t))
}

// ReadsContextValue reports whether fn is named as one that only takes a value out of a context. fn may be nil.
func ReadsContextValue(fn *types.Func) bool {
	return fn != nil &&
		(strings.Contains(fn.Name(), "FromContext") || fn.Name() == "Ctx" || index.Is(fn, "context.Cause"))
}

var (
	contextExcuse = regexp.MustCompile(`^//\s*nolint:[\w, -]*\bcontextcheck\b`)
	contextRemark = regexp.MustCompile(`(?i)context|ctx|cancel|detach|outliv|interrupt|even (if|when|after|during)|regardless|` +
		`must (\w+ )?(finish|complete)|surviv`)
	openTask = regexp.MustCompile(`^\W*(TODO|FIXME)\b`)
)

// ExcusesContext reports whether a comment is contextcheck's directive for a context that is detached on purpose.
func ExcusesContext(comment string) bool { return contextExcuse.MatchString(comment) }

// SpeaksOfContext reports whether a comment may give a reason for a call's context. A TODO gives none.
func SpeaksOfContext(comment string) bool {
	return contextRemark.MatchString(comment) && !openTask.MatchString(comment)
}
