package load

import (
	"os"
	"runtime"
	"runtime/debug"
)

const (
	// firstCollectionBytes is how far memory may grow before it is first collected.
	firstCollectionBytes = 400 << 20
	// laterGrowthPercent is how far the heap may then grow between collections.
	laterGrowthPercent = 50
)

// TuneCollector sets the process's garbage collector for loading, unless the user has set it.
// Most of what a load allocates stays in use, so early collections cost time and free little,
// and late ones set the peak.
func TuneCollector() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	noLimit := debug.SetMemoryLimit(firstCollectionBytes)
	// The first collection frees this object. It holds a pointer so that it is not batched with others.
	runtime.AddCleanup(new(*byte), func(struct{}) {
		debug.SetGCPercent(laterGrowthPercent)
		debug.SetMemoryLimit(noLimit)
	}, struct{}{})
}
