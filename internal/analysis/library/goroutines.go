package library

import (
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

var (
	spawners = []string{
		"sync.WaitGroup.Go", "golang.org/x/sync/errgroup.Group.Go", "golang.org/x/sync/errgroup.Group.TryGo",
		WaitPackage + ".Group.Start", WaitPackage + ".Group.StartWithContext", WaitPackage + ".Group.StartWithChannel",
	}
	joins = []string{"sync.WaitGroup.Wait", "golang.org/x/sync/errgroup.Group.Wait", WaitPackage + ".Group.Wait"}
	// synchronous are the packages that call the functions that they are given before they return, their spawners aside.
	synchronous = []string{
		WaitPackage, "k8s.io/client-go/util/retry", "sort", "slices", "maps",
		"strings", "bytes", "path/filepath", "io/fs",
		"github.com/cenkalti/backoff", "github.com/avast/retry-go", "github.com/sethvargo/go-retry",
	}
)

// Spawns reports whether fn, such as errgroup's Go, runs its argument in a goroutine that its receiver can wait for.
// Here and below, fn may be nil.
func Spawns(fn *types.Func) bool { return index.Is(fn, spawners...) }

// Joins reports whether fn waits for the goroutines of its receiver.
func Joins(fn *types.Func) bool { return index.Is(fn, joins...) }

// CallsBack reports whether fn is done with the functions that it is given when it returns.
func CallsBack(fn *types.Func) bool {
	if fn == nil || Spawns(fn) || index.Is(fn, "slices.Insert") || index.Is(fn, "slices.Replace") {
		return false
	}
	// An iterator or an option that is made of a function runs it later.
	wraps := index.Some(fn.Signature().Results().Variables(), func(result *types.Var) bool {
		_, isFunc := result.Type().Underlying().(*types.Signature)
		return isFunc
	})
	return !wraps && (slices.Contains(synchronous, PackageOf(fn)) ||
		index.Is(fn, "sync.Once.Do") || strings.HasSuffix(index.Name(fn), "Map.Range"))
}

var (
	// blockingName matches the functions of libraries and interfaces that run until their context or stop channel ends.
	blockingName = regexp.MustCompile(`^(Run(OrDie|WithContext)?|(NonSliding|Jitter|Backoff)?Until(WithContext)?)$`)
	// blockingPackages are those in which every function of such a name does.
	blockingPackages = []string{WaitPackage, CachePackage, "k8s.io/client-go/tools/leaderelection"}
)

// RunsUntilStopped says whether a function whose body is not read runs until it is told to stop, when all goes well.
// stoppable says that it is given a context or stop channel. One that is only named like such a function is Unknown.
func RunsUntilStopped(fn *types.Func, stoppable bool) index.Truth {
	if fn == nil {
		return index.No
	}
	path := PackageOf(fn)
	serves := hasPrefix(fn.Name(), "ListenAndServe") || fn.Name() == "Serve" || fn.Name() == "ServeTLS"
	switch {
	case within(path, "sigs.k8s.io/controller-runtime") && fn.Name() == "Start" &&
		!strings.HasSuffix(path, "/source") && !strings.HasSuffix(path, "/envtest"),
		index.Is(fn, "github.com/oklog/run.Group.Run", WaitPackage+".Forever"),
		serves && fn.Signature().Results().Len() == 1:
		return index.Yes
	case !stoppable || !blockingName.MatchString(fn.Name()) || path == "k8s.io/client-go/tools/watch":
		return index.No
	case slices.Contains(blockingPackages, path):
		return index.Yes
	}
	return index.Unknown
}

// NeedsNoReader reports whether a field is a library's channel whose sender copes with a reader
// that has left. It may be nil.
func NeedsNoReader(field *types.Var) bool {
	return field != nil && field.IsField() && field.Pkg() != nil && field.Pkg().Name() == "fsnotify" &&
		(field.Name() == "Events" || field.Name() == "Errors")
}

// IsExample reports whether a package's path says that it only shows how to use the module.
func IsExample(pkg *types.Package) bool {
	return pkg.Name() == "main" &&
		hasWord(pkg.Path()[strings.Index(pkg.Path(), "/")+1:], "example", "examples", "sample", "samples")
}

var chore = regexp.MustCompile(`clean|sweep|prune|evict|expire|purge|refresh|reload|renew|rotate|flush|resync|report|poll|probe|collect|delete`)

// ChoreIn returns a verb for the periodic work that a comment or some code speaks of, or "". It
// only ever names a new method.
func ChoreIn(text string) string {
	word := chore.FindString(strings.ToLower(text))
	if word == "clean" || word == "delete" {
		return "cleanup"
	}
	return word
}

// Unexported returns a name with its first word in lower case.
func Unexported(name string) string {
	words := wordsOf(name)
	if len(words) == 0 || !strings.HasPrefix(strings.ToLower(name), words[0]) {
		return name
	}
	return words[0] + name[len(words[0]):]
}
