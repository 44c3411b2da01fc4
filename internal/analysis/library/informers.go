package library

import (
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

const (
	runtimeClient = "sigs.k8s.io/controller-runtime/pkg/client"
	metaPackage   = "k8s.io/apimachinery/pkg/apis/meta"
	unstructured  = metaPackage + "/v1/unstructured"
)

// ReadsInformerCache reports whether the method fn, called on a value of type t, returns the very objects that an
// informer keeps. A lister is known by its List method, so that generated ones count. A slice that it returns is new.
func ReadsInformerCache(fn *types.Func, t types.Type) bool {
	if fn == nil || fn.Signature().Results().Len() == 0 {
		return false
	}
	if IsStoreMethod(fn) {
		return slices.Contains([]string{"Get", "GetByKey", "List", "ByIndex", "Index"}, fn.Name())
	}
	if !hasPrefix(fn.Name(), "Get", "List") {
		return false
	}
	list := index.Method(t, "List")
	return list != nil && list.Signature().Params().Len() == 1 &&
		index.IsNamed(list.Signature().Params().At(0).Type(), "k8s.io/apimachinery/pkg/labels.Selector")
}

// IsStoreMethod reports whether fn is a method of client-go's Store or Indexer, which can hold values of any kind.
func IsStoreMethod(fn *types.Func) bool {
	if PackageOf(fn) != CachePackage || fn.Signature().Recv() == nil {
		return false
	}
	name := index.TypeName(fn.Signature().Recv().Type())
	return strings.HasSuffix(name, "Store") || strings.HasSuffix(name, "Indexer") || strings.HasSuffix(name, "Getter")
}

// IsHandlerField reports whether an informer calls the function in a field with the objects that it keeps. v may be nil.
func IsHandlerField(v *types.Var) bool {
	return v != nil && v.IsField() && index.PackagePath(v.Pkg()) == CachePackage &&
		slices.Contains([]string{"AddFunc", "UpdateFunc", "DeleteFunc", "FilterFunc"}, v.Name())
}

// IsHandlerMethod reports whether fn, which may be nil, is one of the three methods of an informer's event handler.
func IsHandlerMethod(fn *types.Func) bool {
	methods := []string{"OnAdd", "OnUpdate", "OnDelete"}
	return fn != nil && fn.Signature().Recv() != nil && slices.Contains(methods, fn.Name()) &&
		!slices.ContainsFunc(methods, func(name string) bool {
			return index.Method(fn.Signature().Recv().Type(), name) == nil
		})
}

// LendsCachedObjects reports whether fn, which may be nil, calls its last argument with objects that an informer keeps.
func LendsCachedObjects(fn *types.Func) bool {
	return index.Is(fn,
		CachePackage+".ListAll", CachePackage+".ListAllByNamespace",
		"sigs.k8s.io/controller-runtime/pkg/handler.EnqueueRequestsFromMapFunc",
		"sigs.k8s.io/controller-runtime/pkg/predicate.NewPredicateFuncs",
	)
}

// IsInformerEvent reports whether t is an event in which controller-runtime passes on an informer's objects uncopied.
func IsInformerEvent(t types.Type) bool {
	named := index.Named(t)
	return named != nil && index.PackagePath(named.Obj().Pkg()) == "sigs.k8s.io/controller-runtime/pkg/event" &&
		!strings.Contains(named.Obj().Name(), "Generic")
}

// TurnsOffCopies reports whether an option of this name tells controller-runtime's cache not to copy what it reads.
func TurnsOffCopies(name string) bool { return strings.HasSuffix(name, "DisableDeepCopy") }

// IsAPIObject reports whether t is a whole Kubernetes object, or an interface for one.
func IsAPIObject(t types.Type) bool {
	return index.Method(t, "DeepCopyObject") != nil ||
		index.Method(t, "GetResourceVersion") != nil && types.IsInterface(t)
}

// IsUnstructured reports whether t is Kubernetes' object without a schema, whose getters copy.
func IsUnstructured(t types.Type) bool { return index.IsNamed(t, unstructured+".Unstructured") }

// IsCopyName reports whether a method of this name by convention gives a value that shares nothing with its receiver.
func IsCopyName(name string) bool { return hasPrefix(name, "DeepCopy") }

// MetaField returns the steps from an object of type t to what one of Kubernetes' accessors, such as GetLabels or
// SetName, reads or writes. It reports false for any other function.
func MetaField(fn *types.Func, t types.Type) (index.Steps, bool) {
	if !within(PackageOf(fn), metaPackage) || fn.Signature().Recv() == nil || !hasPrefix(fn.Name(), "Get", "Set") {
		return "", false
	}
	field := index.Steps("").Append(index.FieldStep(fn.Name()[len("Get"):]))
	switch {
	case IsUnstructured(t):
		return index.Steps("").Append(index.FieldStep("Object")), true
	case fn.Name() == "GetObjectMeta", fn.Name() == "GetObjectKind":
		return "", true
	case index.IsNamed(t, metaPackage+"/v1.ObjectMeta"):
		return field, true
	}
	return field.Prepend(index.FieldStep("ObjectMeta")), true
}

// GivesPartOf reports whether fn, which may be nil, returns its first argument or a part of it, and no copy.
func GivesPartOf(fn *types.Func) bool {
	return index.Is(fn,
		"k8s.io/apimachinery/pkg/api/meta.Accessor", "k8s.io/apimachinery/pkg/api/meta.FindStatusCondition",
		unstructured+".NestedFieldNoCopy", metaPackage+"/v1.GetControllerOfNoCopy",
	)
}

// CopiesOneLevel reports whether fn, which may be nil, returns a new map or slice with the
// elements of its first argument.
func CopiesOneLevel(fn *types.Func) bool {
	return index.Is(fn,
		"maps.Clone", "slices.Clone", "golang.org/x/exp/maps.Clone",
		"golang.org/x/exp/slices.Clone", "github.com/samber/lo.Filter",
	)
}

// CopiesEntries reports whether a cache library keeps bytes of its own, and so shares nothing with its readers.
func CopiesEntries(pkg *types.Package) bool {
	return within(index.PackagePath(pkg), "github.com/allegro/bigcache", "github.com/coocood/freecache")
}

// OnlyNamesObject reports whether fn, which may be nil, takes no more from an object than which one it is.
func OnlyNamesObject(fn *types.Func) bool {
	path := PackageOf(fn)
	return path == CachePackage && (strings.HasSuffix(fn.Name(), "KeyFunc") || strings.HasSuffix(fn.Name(), "ToName")) ||
		within(path, "k8s.io/klog", "k8s.io/client-go/tools/record", "k8s.io/client-go/tools/events") ||
		index.Is(fn,
			runtimeClient+".ObjectKeyFromObject", metaPackage+"/v1.NewControllerRef",
		)
}

// Receiver stands for a call's receiver among the indexes of its arguments.
const Receiver = -1

// A Change is what a library's function does to the memory that one of its operands refers to.
type Change struct {
	// Operand is the index of the argument, or Receiver.
	Operand int
	// Inner lead from the operand to a map or slice whose contents change too.
	Inner index.Steps
	// Field leads to the field that is assigned. With none, anything may change.
	Field index.Steps
	// Sends says that the operand is sent to a server, whose reply is decoded into it.
	Sends bool
}

func fieldSteps(names ...string) (steps index.Steps) {
	for _, name := range names {
		steps = steps.Append(index.FieldStep(name))
	}
	return steps
}

const controllerUtil = "sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

var changes = func() map[string]Change {
	all := map[string]Change{}
	add := func(change Change, pkg string, names ...string) {
		for _, name := range names {
			all[pkg+"."+name] = change
		}
	}
	for _, prefix := range []string{"", "golang.org/x/exp/"} {
		add(Change{}, prefix+"maps", "Copy", "DeleteFunc", "Insert", "Clear")
		add(Change{}, prefix+"slices", "Sort", "SortFunc", "SortStableFunc", "Reverse", "Delete", "DeleteFunc",
			"Replace", "Compact", "CompactFunc")
	}
	add(Change{}, "sort", "Slice", "SliceStable", "Sort", "Stable", "Strings", "Ints", "Float64s")
	add(Change{}, unstructured, "SetNestedField", "SetNestedMap", "SetNestedSlice", "SetNestedStringMap",
		"SetNestedStringSlice", "RemoveNestedField")
	add(Change{Inner: index.Steps("").Append(index.Pointee)}, "k8s.io/apimachinery/pkg/api/meta", "SetStatusCondition")
	add(Change{}, "k8s.io/apimachinery/pkg/api/meta", "RemoveStatusCondition")
	add(Change{Inner: fieldSteps("Annotations")}, metaPackage+"/v1", "SetMetaDataAnnotation")
	add(Change{Inner: fieldSteps("Labels")}, metaPackage+"/v1", "SetMetaDataLabel")
	add(Change{Field: fieldSteps("ObjectMeta", "Finalizers")}, controllerUtil, "AddFinalizer", "RemoveFinalizer")
	add(Change{Operand: 1, Field: fieldSteps("ObjectMeta", "OwnerReferences")}, controllerUtil,
		"SetControllerReference", "SetOwnerReference", "RemoveOwnerReference", "RemoveControllerReference")
	add(Change{Operand: 2, Sends: true}, controllerUtil, "CreateOrUpdate", "CreateOrPatch")
	add(Change{}, "k8s.io/apimachinery/pkg/runtime", "Scheme.Default", "ObjectDefaulter.Default")
	add(Change{Operand: 1}, "encoding/json", "Unmarshal")
	add(Change{Operand: 1}, "sigs.k8s.io/yaml", "Unmarshal")
	return all
}()

// ChangeBy looks up a function whose body is not read, and which may be nil. t is the type of
// its receiver, if it has one.
func ChangeBy(fn *types.Func, t types.Type) (Change, bool) {
	if change, listed := index.Lookup(changes, fn); listed || fn == nil || fn.Signature().Recv() == nil {
		return change, listed
	}
	name, recv := fn.Name(), fn.Signature().Recv().Type()
	_, isMap := recv.Underlying().(*types.Map)
	switch field, isAccessor := MetaField(fn, t); {
	case PackageOf(fn) == runtimeClient:
		return Change{Operand: 1, Sends: true}, slices.Contains([]string{"Create", "Update", "Patch"}, name)
	case name == "DeepCopyInto":
		return Change{}, true
	case isAccessor && IsUnstructured(t):
		return Change{Operand: Receiver, Inner: field}, hasPrefix(name, "Set")
	case isAccessor:
		return Change{Operand: Receiver, Field: field}, hasPrefix(name, "Set")
	case isMap:
		return Change{Operand: Receiver},
			slices.Contains([]string{"Set", "Add", "Del", "Insert", "Delete", "Clear"}, name)
	}
	// The types of an API have no state but their fields, so a setter assigns those.
	isSetter := wordsOf(name + " x")[0] == "set" || slices.Contains([]string{"Add", "Sub", "Default", "Reset"}, name)
	return Change{Operand: Receiver}, isSetter &&
		(name == "SetGroupVersionKind" || index.IsPointer(recv) && index.Method(recv, "DeepCopy") != nil)
}

// IsLiveObject reports whether a value of type t has a lock, a channel, a function or a way to be stopped, itself or in
// a field. Such a value is meant to be shared and changed.
func IsLiveObject(t types.Type) bool {
	seen := map[types.Type]bool{}
	var live func(types.Type) bool
	live = func(t types.Type) bool {
		if t = index.Deref(t); seen[t] || IsTime(t) || index.Method(t, "DeepCopy") != nil {
			return false
		}
		seen[t] = true
		if named := index.Named(t); named != nil &&
			(within(index.PackagePath(named.Obj().Pkg()), "sync") || StopMethodOf(t) != nil) {
			return true
		}
		switch t := t.Underlying().(type) {
		case *types.Chan, *types.Signature:
			return true
		case *types.Struct:
			return index.Some(t.Fields(), func(field *types.Var) bool { return live(field.Type()) })
		case interface{ Elem() types.Type }:
			return live(t.Elem())
		}
		return false
	}
	return live(t)
}

// IsIdentity reports whether fn is one of the accessors that say which object this is, and that no update changes.
func IsIdentity(fn *types.Func) bool {
	return slices.Contains([]string{"GetName", "GetNamespace", "GetKind", "GetAPIVersion", "GetUID"}, fn.Name())
}

// IsSetByServer reports whether a field or accessor of this name is empty only in an object that no server has seen.
func IsSetByServer(name string) bool {
	return slices.Contains([]string{"ResourceVersion", "UID"}, strings.TrimPrefix(name, "Get"))
}

// IsUpdateName reports whether a function of this name by convention changes what is kept.
func IsUpdateName(name string) bool {
	return IsReadName(name) == index.No ||
		hasWord(name, "refresh", "touch", "change", "edit", "fill", "warm", "toggle", "merge", "clear")
}
