package library

import "go/types"

// asserted maps methods to the interfaces by which the standard library finds them on any value that it is given.
// The package that declares such a method need not import the one that calls it.
var asserted = map[string]string{
	"Error": "error", "Unwrap": "errors.Unwrap", "Is": "errors.Is", "As": "errors.As",
	"String": "fmt.Stringer", "GoString": "fmt.GoStringer", "LogValue": "slog.LogValuer",
	"MarshalJSON": "json.Marshaler", "UnmarshalJSON": "json.Unmarshaler",
	"MarshalText": "encoding.TextMarshaler", "UnmarshalText": "encoding.TextUnmarshaler",
}

// AssertedInterface names the way in which the standard library may call a method unasked, or returns "".
func AssertedInterface(method *types.Func) string {
	if sig := method.Signature(); sig.Params().Len() > 1 || sig.Results().Len() == 0 {
		return ""
	}
	return asserted[method.Name()]
}
