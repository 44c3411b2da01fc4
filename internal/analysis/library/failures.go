package library

import (
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// commandHooks are the fields in which command-line libraries keep what a command runs.
var commandHooks = []string{
	"Run", "RunE", "PreRun", "PreRunE", "PersistentPreRun", "PersistentPreRunE", "Action", "Before", "Exec",
}

// IsCommandHook reports whether a field of that name holds, by convention, a program's main in all but name.
func IsCommandHook(field string) bool { return slices.Contains(commandHooks, field) }

// IsCommand reports whether t is the command, the application or the invocation of a command-line library.
func IsCommand(t types.Type) bool {
	pkg, name, _ := strings.Cut(path.Base(index.TypeName(t)), ".")
	return (pkg == "cobra" || strings.HasSuffix(pkg, "cli")) && (name == "Command" || name == "App" || name == "Context")
}

// Retries reports whether fn is named as one that calls its argument again when that fails. fn may be nil.
func Retries(fn *types.Func) bool {
	if fn == nil || PackageOf(fn) == WaitPackage {
		return false
	}
	name := strings.ToLower(index.Name(fn))
	return strings.Contains(name, "retry") || strings.Contains(name, "backoff")
}

// ErrorCollector returns the method of fn's receiver that returns the error of a function given to fn, or "".
func ErrorCollector(fn *types.Func) string {
	switch {
	case Spawns(fn):
		return "Wait"
	case index.Is(fn, "github.com/oklog/run.Group.Add"):
		return "Run"
	}
	return ""
}
