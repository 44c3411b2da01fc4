package library

import (
	"go/types"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// An ErrorMaker says when the error that a library's function returns is not nil.
type ErrorMaker uint8

// The error makers.
const (
	// NoErrorMaker may return nil whatever it is given.
	NoErrorMaker ErrorMaker = iota
	AlwaysFails
	// Wraps fails if an error that it is given is not nil.
	Wraps
)

// ErrorMakerOf looks up a function with one result, an error. fn may be nil.
func ErrorMakerOf(fn *types.Func) ErrorMaker {
	if fn == nil || fn.Signature().Results().Len() != 1 ||
		index.Method(fn.Signature().Results().At(0).Type(), "Error") == nil {
		return NoErrorMaker
	}
	switch name, path := fn.Name(), PackageOf(fn); {
	case name == "Errorf", name == "Error" && strings.HasSuffix(path, "/status"):
		return AlwaysFails
	case !isErrorPackage(path), name == "NewAggregate":
		return NoErrorMaker
	case hasPrefix(name, "New") || name == "FromObject":
		return AlwaysFails
	case hasPrefix(name, "Wrap", "With", "Join", "Annotate", "Trace", "Append"):
		return Wraps
	}
	return NoErrorMaker
}

// ClassifiesError reports whether fn, as errors.Is, says of its first argument that it is some kind of error,
// and so is false for nil. fn may be nil.
func ClassifiesError(fn *types.Func) bool {
	if fn == nil || fn.Signature().Params().Len() == 0 || !index.IsError(fn.Signature().Params().At(0).Type()) {
		return false
	}
	path := PackageOf(fn)
	return (isErrorPackage(path) || path == "os" || path == "k8s.io/apimachinery/pkg/api/meta") &&
		hasPrefix(fn.Name(), "Is", "As")
}

func isErrorPackage(path string) bool {
	return strings.HasSuffix(path, "errors") || strings.HasSuffix(path, "multierror") ||
		strings.HasSuffix(path, "multierr")
}
