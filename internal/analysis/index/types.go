package index

import (
	"go/types"
	"slices"
	"strings"
)

// PackagePath returns pkg's import path without a major version, so that one table entry serves all.
func PackagePath(pkg *types.Package) string {
	if pkg == nil {
		return ""
	}
	path := pkg.Path()
	if path == "golang.org/x/net/context" {
		return "context"
	}
	return Unversioned(path)
}

// Unversioned drops the major version from an import path.
func Unversioned(path string) string {
	for rest := path; ; {
		_, after, found := strings.Cut(rest, "/v")
		if !found {
			return path
		}
		if number, _, _ := strings.Cut(after, "/"); isMajorVersion(number) {
			return path[:len(path)-len(after)-len("/v")] + Unversioned(after[len(number):])
		}
		rest = after
	}
}

// isMajorVersion matches the numbers from 2, as v0 and v1 are not spelt in a module's path.
func isMajorVersion(number string) bool {
	return number != "" && number != "1" && number[0] != '0' &&
		!strings.ContainsFunc(number, func(r rune) bool { return r < '0' || r > '9' })
}

// Name returns "time.Sleep" for a package's member, "sync.Once.Do" for a method
// and "close" for a builtin, with the import path as PackagePath gives it.
// It returns "" for nil, a local or a field.
func Name(obj types.Object) string {
	return string(appendName(make([]byte, 0, usualName), obj))
}

// usualName is how long a Name may be and still be built on the stack.
const usualName = 128

func appendName(name []byte, obj types.Object) []byte {
	if isNone(obj) {
		return name
	}
	switch fn, _ := obj.(*types.Func); {
	case fn != nil && fn.Signature().Recv() != nil:
		if named := Named(fn.Signature().Recv().Type()); named != nil {
			name = appendName(name, named.Obj())
		}
		name = append(name, '.')
	case obj.Pkg() == nil:
	case obj.Parent() == obj.Pkg().Scope():
		name = append(append(name, PackagePath(obj.Pkg())...), '.')
	default:
		return name
	}
	return append(name, obj.Name()...)
}

// Lookup is table[Name(obj)], without that string's allocation.
func Lookup[V any](table map[string]V, obj types.Object) (V, bool) {
	value, listed := table[string(appendName(make([]byte, 0, usualName), obj))]
	return value, listed
}

// Named returns the named type that t is or points to, or nil.
func Named(t types.Type) *types.Named {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, _ := types.Unalias(t).(*types.Named)
	return named
}

// TypeName returns the Name of the named type that t is or points to, or "".
func TypeName(t types.Type) string {
	if named := Named(t); named != nil {
		return Name(named.Obj())
	}
	return ""
}

// IsNamed is TypeName(t) == name, and mostly spares building that string.
func IsNamed(t types.Type, name string) bool {
	named := Named(t)
	return named != nil && Is(named.Obj(), name)
}

// Is reports whether obj has one of the given Names, and mostly spares building its own. obj may be nil.
func Is(obj types.Object, names ...string) bool {
	return !isNone(obj) && slices.ContainsFunc(names, func(name string) bool {
		return strings.HasSuffix(name, obj.Name()) && Name(obj) == name
	})
}

// Method returns the method of t or *t with the given name, or nil.
func Method(t types.Type, name string) *types.Func {
	var pkg *types.Package
	if named := Named(t); named != nil {
		pkg = named.Obj().Pkg()
	}
	obj, _, _ := types.LookupFieldOrMethod(t, true, pkg, name)
	if fn, ok := obj.(*types.Func); ok {
		return fn
	}
	return nil
}

// IsContext reports whether t is context.Context.
func IsContext(t types.Type) bool {
	return IsNamed(t, "context.Context") && types.IsInterface(t)
}

// IsError reports whether t is error.
func IsError(t types.Type) bool { return types.Identical(t, types.Universe.Lookup("error").Type()) }

// IsSignalChannel reports whether t is a channel of struct{} that can be received from.
func IsSignalChannel(t types.Type) bool {
	channel, ok := t.Underlying().(*types.Chan)
	return ok && channel.Dir() != types.SendOnly && types.Identical(channel.Elem(), types.NewStruct(nil, nil))
}

// IsPointer reports whether t is a pointer.
func IsPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}

// IsArray reports whether t is an array.
func IsArray(t types.Type) bool {
	_, ok := t.Underlying().(*types.Array)
	return ok
}

// Deref returns what t points to, or t if it is no pointer.
func Deref(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// IsBool reports whether t is a boolean.
func IsBool(t types.Type) bool { return types.Identical(t.Underlying(), types.Typ[types.Bool]) }
