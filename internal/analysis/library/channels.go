package library

import (
	"go/types"
	"regexp"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

var (
	releaseMethods = []string{"Close", "Stop", "Shutdown", "Release", "Unlock", "Rollback", "Cancel", "Kill", "Ack"}
	stoppedError   = regexp.MustCompile(`^[eE]rr(\w*?)(?:Is|Already)?(?:Closed|Stopped|Shutdown|ShutDown|ShuttingDown)$`)
	settleName     = regexp.MustCompile(`^(?i:n?ack|acknowledge|commit|mark|delete|remove|forget|checkpoint|truncate)($|[A-Z_])`)
)

// NeedsRelease reports whether a value of type t, or one in its fields, must by convention be closed or given back.
func NeedsRelease(t types.Type) bool { return needsRelease(t, 0, map[types.Type]bool{}) }

// needsRelease leaves out what a field's type keeps to itself, and the hooks of a field's value.
func needsRelease(t types.Type, depth int, seen map[types.Type]bool) bool {
	if sig, ok := t.Underlying().(*types.Signature); ok {
		return depth < 2 && sig.Params().Len() == 0
	}
	if seen[t] {
		return false
	}
	seen[t] = true
	for _, name := range releaseMethods {
		if index.Method(t, name) != nil {
			return true
		}
	}
	switch inner := index.Deref(t).Underlying().(type) {
	case *types.Slice:
		return needsRelease(inner.Elem(), depth+1, seen)
	case *types.Struct:
		return index.Some(inner.Fields(), func(field *types.Var) bool {
			return (depth == 0 || field.Exported()) && needsRelease(field.Type(), depth+1, seen)
		})
	}
	return false
}

// StoppedErrorOf returns the package's error that by convention says that a value
// of a type has been stopped, such as ErrClosed or errPoolStopped; or nil.
func StoppedErrorOf(owner *types.Named) types.Object {
	scope := owner.Obj().Pkg().Scope()
	for _, name := range scope.Names() {
		match := stoppedError.FindStringSubmatch(name)
		if match != nil && strings.HasSuffix(strings.ToLower(owner.Obj().Name()), strings.ToLower(match[1])) &&
			index.IsError(scope.Lookup(name).Type()) {
			return scope.Lookup(name)
		}
	}
	return nil
}

// IsSettleName reports whether a function of this name by convention gives up its source's copy of something.
func IsSettleName(name string) bool { return settleName.MatchString(name) }

// IsReceiveName reports whether a function of this name by convention reads the next message of a stream.
func IsReceiveName(name string) bool { return hasWord(name, "recv", "receive") }

// IsStopGetterName reports whether a method of this name by convention gives a channel that is closed to end work.
func IsStopGetterName(name string) bool {
	return IsStopName(name) || hasWord(name, "dying", "quiesce", "dead")
}

// IsCompletionName reports whether a channel of this name may by convention say that other work is complete.
func IsCompletionName(name string) bool { return hasWord(name, "done", "closed", "exited") }

// SaysUnbuffered reports whether a comment speaks of a channel's having no buffer.
func SaysUnbuffered(comment string) bool {
	comment = strings.ToLower(comment)
	return strings.Contains(comment, "unbuffered") || strings.Contains(comment, "no buffer") ||
		strings.Contains(comment, "not buffered") || strings.Contains(comment, "rendezvous")
}

// Noun returns the words of a type's name in lower case, as "timing wheel" for TimingWheel.
func Noun(typeName string) string { return strings.Join(wordsOf(typeName), " ") }
