package library

import (
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

var (
	// Not a regexp, which is slow for a test that most calls get.
	stopParts = []string{"stop", "quit", "done", "close", "closing", "shutdown", "cancel", "exit", "term"}
	runName   = regexp.MustCompile(`(?i)^(run|serve|start|listen|wait|loop|work|process)`)
)

// IsStopName reports whether a channel of this name, or a method, is by convention one that ends work.
func IsStopName(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(stopParts, func(part string) bool { return strings.Contains(name, part) })
}

// IsRunName reports whether a function of this name is by convention one that may run for long.
func IsRunName(name string) bool { return runName.MatchString(name) }

// StopMethods are the methods that by convention end a started value, in order of preference.
var StopMethods = []string{"Stop", "ShutDown", "Shutdown", "Close", "stop", "shutdown", "close", "ShutDownWithDrain"}

// StopMethodOf returns the first of the StopMethods that t has, or nil.
func StopMethodOf(t types.Type) *types.Func {
	for _, name := range StopMethods {
		if method := index.Method(t, name); method != nil {
			return method
		}
	}
	return nil
}

// IsStopMethod reports whether name is one of the StopMethods.
func IsStopMethod(name string) bool { return slices.Contains(StopMethods, name) }
