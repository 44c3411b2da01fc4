package library

import (
	"go/ast"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// mapPackages are those whose functions do the same with a nil map as with an empty one, but for panicking on a write
// and for handing nil back.
var mapPackages = []string{
	"maps", "golang.org/x/exp/maps", "k8s.io/apimachinery/pkg/util/sets",
	"k8s.io/utils/set", "k8s.io/apimachinery/pkg/labels",
	"k8s.io/apimachinery/pkg/fields", "google.golang.org/grpc/metadata", prometheus,
}

var (
	mapTypes     = []string{"net/http.Header", "net/textproto.MIMEHeader", "net/url.Values"}
	mapFunctions = []string{
		"github.com/samber/lo.Keys", "github.com/samber/lo.Values",
		"github.com/samber/lo.Assign", "github.com/samber/lo.HasKey",
		// These take a nil map and an empty one for equal.
		"k8s.io/apimachinery/third_party/forked/golang/reflect.Equalities.DeepEqual",
		"k8s.io/apimachinery/third_party/forked/golang/reflect.Equalities.DeepDerivative",
		"errors.As", "errors.Is", "reflect.TypeOf", "runtime.KeepAlive",
		"runtime.SetFinalizer", "sort.Slice", "sort.SliceStable",
	}
)

// IgnoresNilMap reports whether call does the same with a nil map as with an empty one, wherever in its arguments
// that is. Its result may still be nil for nil.
func IgnoresNilMap(x *index.Index, call *ast.CallExpr) bool {
	fn := x.Callee(call)
	switch path := PackageOf(fn); {
	case Logs(x, call), MayExit(x, call) == index.Yes:
		return fn == nil || !mayPrintGoSyntax(x, call, fn)
	case fn == nil:
		return false
	case path == "fmt" || isErrorPackage(path) && !strings.HasPrefix(path, "k8s.io/"):
		return !strings.Contains(strings.ToLower(fn.Name()), "scan") && !mayPrintGoSyntax(x, call, fn)
	case fn.Signature().Recv() != nil && slices.Contains(mapTypes, index.TypeName(fn.Signature().Recv().Type())):
		return true
	default:
		return within(path, mapPackages...) || path == "slices" || index.Is(fn, mapFunctions...)
	}
}

// mayPrintGoSyntax reports whether a call with a format may use %#v, the one verb that prints a nil map differently.
func mayPrintGoSyntax(x *index.Index, call *ast.CallExpr, fn *types.Func) bool {
	format := x.Argument(call, fn.Signature().Params().Len()-2)
	if !strings.HasSuffix(fn.Name(), "f") || format == nil {
		return false
	}
	value := x.Constant(format)
	return value == nil || value.Kind() != constant.String || strings.Contains(constant.StringVal(value), "#v")
}

// AddsEntry reports whether fn adds an entry to the map that is its receiver, or else its first argument. fn may be nil.
func AddsEntry(fn *types.Func) bool {
	if fn == nil {
		return false
	}
	if recv := fn.Signature().Recv(); recv != nil {
		_, isMap := recv.Type().Underlying().(*types.Map)
		return isMap && slices.Contains([]string{"Set", "Add", "Insert"}, fn.Name())
	}
	return slices.Contains([]string{"maps.Copy", "maps.Insert", "golang.org/x/exp/maps.Copy"}, index.Name(fn))
}

// Cloned returns m if e is maps.Clone(m) or a library's m.Clone(), which give nil for nil. Otherwise it returns nil.
func Cloned(x *index.Index, e ast.Expr) ast.Expr {
	if call := x.CallTo(e, "maps.Clone", "golang.org/x/exp/maps.Clone"); call != nil {
		return call.Args[0]
	}
	if call := x.CallTo(e, "net/http.Header.Clone"); call != nil {
		return x.Receiver(call)
	}
	return nil
}

// MayReturnNilMap reports whether fn is one of Kubernetes' accessors that return nil for an object with no such entries.
func MayReturnNilMap(fn *types.Func) bool {
	return fn != nil && (fn.Name() == "GetLabels" || fn.Name() == "GetAnnotations")
}

// A Coding says how a function treats the exported fields of what it is given.
type Coding uint8

// The codings.
const (
	NoCoding Coding = iota
	// Encodes writes them out as their json tags say.
	Encodes
	// Fills decodes into them. It makes a map that is nil, and adds to one that is not.
	Fills
)

var (
	jsonPackages = []string{
		"encoding/json", "sigs.k8s.io/yaml", "sigs.k8s.io/json", "github.com/ghodss/yaml", "github.com/json-iterator/go",
		"github.com/goccy/go-json", "k8s.io/apimachinery/pkg/util/json", "k8s.io/apimachinery/pkg/util/yaml",
	}
	// yamlPackages write {} for a nil map and for an empty one.
	yamlPackages = []string{"gopkg.in/yaml.v2", "gopkg.in/yaml.v3", "go.yaml.in/yaml"}
)

// CodingOf looks a function up in the tables. Kubernetes' clients count as encoding the objects that they are given.
func CodingOf(fn *types.Func) Coding {
	switch path := PackageOf(fn); {
	case within(path, kubernetesClients...):
		return Encodes
	case !within(path, jsonPackages...) && !within(path, yamlPackages...):
		return NoCoding
	case hasPrefix(fn.Name(), "Marshal", "Encode"):
		return Encodes
	case hasPrefix(fn.Name(), "Unmarshal", "Decode"):
		return Fills
	}
	return NoCoding
}

// An Omission is what a field's tags tell encoders to do with a map in it.
type Omission uint8

// The omissions.
const (
	Untagged Omission = iota
	// Shown writes null for nil and {} for empty, or leaves out only nil.
	Shown
	// OmittedIfEmpty leaves out both.
	OmittedIfEmpty
	// AlwaysOmitted leaves out the field.
	AlwaysOmitted
)

// OmissionOf reads a struct field's tag. Where the encoders' tags differ, the one that shows most counts.
func OmissionOf(tag string) (omission Omission) {
	for _, key := range []string{"json", "bson", "msgpack", "cbor"} {
		value, tagged := reflect.StructTag(tag).Lookup(key)
		switch {
		case !tagged:
		case value == "-":
			if omission == Untagged {
				omission = AlwaysOmitted
			}
		case slices.Contains(strings.Split(value, ",")[1:], "omitempty"):
			omission = OmittedIfEmpty
		default:
			return Shown
		}
	}
	return omission
}
