package library

import (
	"go/types"
	"regexp"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// Names of these kinds only ever block a fix.
var (
	undoName = regexp.MustCompile(`^(?i:r?unlock|release|close|stop|shutdown|cancel|abort|done|end|finish|finali[sz]e|` +
		`roll_?back|revert|undo|commit|flush|drain|kill|terminate|clean_?up|clean|disconnect|unsubscribe|unregister|` +
		`deregister|resign|unclaim|unmount|uncordon|unpause|unfreeze|unquiesce|thaw|resume|restore|reenable|revoke|destroy|` +
		`refund|compensate|dispose|teardown|free|return|give_?back|put_?back|requeue|n?ack)($|[A-Z_])`)
	saveName = regexp.MustCompile(`^(?i:save|persist|store|write|put|insert|append|publish|send|deliver|ship|upload|` +
		`post|push|emit|submit|record|notify|checkpoint|mark|enable)($|[A-Z_])`)
	takeName = regexp.MustCompile(`^(?i:take|[lr]?pop|drain|dequeue|claim|consume|swap|recv|receive|pull)($|[A-Z_])`)
)

// IsUndoName reports whether a function of this name by convention releases or undoes something, or sees it finished.
func IsUndoName(name string) bool { return undoName.MatchString(name) }

// IsSaveName reports whether a function of this name by convention hands on data that would otherwise be lost.
func IsSaveName(name string) bool { return saveName.MatchString(name) }

// IsTakeName reports whether a function of this name by convention removes what it returns from where it was kept.
func IsTakeName(name string) bool { return takeName.MatchString(name) }

// IsPanicName reports whether a function of this name, if it does not return, panics.
func IsPanicName(name string) bool { return strings.HasPrefix(strings.ToLower(name), "panic") }

// Undoes reports whether fn removes a file, or IsUndoName. Here and below, fn may be nil.
func Undoes(fn *types.Func) bool {
	return fn != nil &&
		(IsUndoName(fn.Name()) && index.Name(fn) != "context.Context.Done" || hasPrefix(index.Name(fn), "os.Remove"))
}

// RepeatsUntilStopped reports whether fn, such as wait.Until, runs its argument again and again until it is told to stop.
func RepeatsUntilStopped(fn *types.Func) bool {
	return PackageOf(fn) == WaitPackage && (strings.Contains(fn.Name(), "Until") || fn.Name() == "Forever")
}

// ReturnsCallbackError reports whether fn, such as wait.PollImmediate, returns the first error
// of a function that it runs.
func ReturnsCallbackError(fn *types.Func) bool {
	return PackageOf(fn) == WaitPackage && hasPrefix(fn.Name(), "Poll", "ExponentialBackoff") ||
		PackageOf(fn) == "path/filepath" || PackageOf(fn) == "io/fs"
}

// IsCancellationError reports whether obj is one of the errors of a context that has ended. obj may be nil.
func IsCancellationError(obj types.Object) bool {
	return index.Is(obj, "context.Canceled") || index.Is(obj, "context.DeadlineExceeded")
}

// AnswersRequest reports whether fn only tells an HTTP client that its request has failed.
func AnswersRequest(fn *types.Func) bool {
	return fn != nil && (index.Is(fn, "net/http.Error") || index.Is(fn, "net/http.ResponseWriter.WriteHeader"))
}

// IsHTTPHandler reports whether a function has the signature of an http.HandlerFunc.
func IsHTTPHandler(sig *types.Signature) bool {
	return sig.Params().Len() == 2 && index.IsNamed(sig.Params().At(0).Type(), "net/http.ResponseWriter") &&
		index.IsNamed(sig.Params().At(1).Type(), "net/http.Request")
}
