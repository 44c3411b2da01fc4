package library

import (
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// The groups that goroutines join.
const (
	WaitGroup = WaitPackage + ".Group"
	SyncGroup = "sync.WaitGroup"
	ErrGroup  = "golang.org/x/sync/errgroup.Group"
	// ErrGroupWithContext gives a group, and a context that ends when a member fails.
	ErrGroupWithContext = "golang.org/x/sync/errgroup.WithContext"
)

// LeaderElectionPackage is client-go's.
const LeaderElectionPackage = "k8s.io/client-go/tools/leaderelection"

// RunMethods are the methods in which an object by convention does its work, in order of preference.
var RunMethods = []string{"Run", "Start"}

var constructorName = regexp.MustCompile(`^([Mm]ust)?[Nn]ew([^a-z]|$)`)

// IsConstructorName reports whether a function of this name is by convention a constructor.
func IsConstructorName(name string) bool { return constructorName.MatchString(name) }

// WaitsForSync reports whether fn waits for informers, and so gives false only once it is told to stop.
// A project's own wrapper is known by the same words. Here and below, fn may be nil.
func WaitsForSync(fn *types.Func) bool {
	return fn != nil && strings.Contains(strings.ToLower(fn.Name()), "waitfor") &&
		strings.Contains(fn.Name(), "CacheSync")
}

// Repeats reports whether fn is one of package wait's loops, which run a function until a context or
// channel ends, if they take one.
func Repeats(fn *types.Func) bool {
	return PackageOf(fn) == WaitPackage && RunsUntilStopped(fn, true) == index.Yes
}

// A Manager is a kind of library call that takes work, to start it once later.
type Manager uint8

// The managers.
const (
	NoManager Manager = iota
	// StartsFunction calls its first argument.
	StartsFunction
	// StartsRunnable calls its argument's Start, on the leader alone unless its NeedLeaderElection says false.
	// A RunnableFunc has no such method.
	StartsRunnable
)

// ManagerOf looks up a function that is given work.
func ManagerOf(fn *types.Func) Manager {
	switch {
	case fn == nil || fn.Name() != "Add":
	case PackageOf(fn) == "github.com/oklog/run", PackageOf(fn) == "github.com/oklog/oklog/pkg/group":
		return StartsFunction
	case PackageOf(fn) == "sigs.k8s.io/controller-runtime/pkg/manager":
		return StartsRunnable
	}
	return NoManager
}

// IsLeaderCallback reports whether a field holds the function that client-go calls on the replica
// that has become the leader.
func IsLeaderCallback(field *types.Var) bool {
	return field != nil && field.Name() == "OnStartedLeading" && index.PackagePath(field.Pkg()) == LeaderElectionPackage
}

// OnlyRemoves reports whether the builtin or library function of this name takes entries out of a
// container, and puts none in.
func OnlyRemoves(name string) bool {
	return slices.Contains([]string{
		"delete", "clear", "maps.DeleteFunc", "sync.Map.Delete", "sync.Map.Clear",
		"sync.Map.LoadAndDelete", "sync.Map.CompareAndDelete",
		"container/list.List.Remove",
	}, name)
}

// TakesContents reports whether a library's method is named as one that empties its receiver. The
// name only ever blocks a fix.
func TakesContents(fn *types.Func) bool {
	return fn != nil && fn.Signature().Recv() != nil &&
		hasPrefix(fn.Name(), "Swap", "Reset", "Flush", "Sync", "Truncate", "Pop", "Drain", "WriteTo")
}
