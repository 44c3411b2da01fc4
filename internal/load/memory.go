package load

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// heapAllowance is how large the heap may grow whatever is in use.
	heapAllowance = 540 << 20
	// leastGrowthPercent is how far it may grow between collections once that is too little.
	leastGrowthPercent = 35
	// mostGrowthPercent lets the smallest heap reach 400 MiB. The first collection
	// starts late, as the runtime has no rate to go by, and would overshoot the allowance.
	mostGrowthPercent = 10_000
	// smallestHeap is the size to which the runtime applies the percentage when less is in use.
	smallestHeap = 4 << 20
)

// TuneCollector sets the process's garbage collector for loading, unless the user has set it.
// Most of what a load allocates stays in use, so early collections cost time and free little,
// and late ones set the peak.
func TuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		retune(struct{}{})
	}
}

func retune(struct{}) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), smallestHeap)
	debug.SetGCPercent(int(min(max(leastGrowthPercent, (heapAllowance-live)*100/live), mostGrowthPercent)))
	// The next collection frees this object. It holds a pointer so that it is not batched with others.
	runtime.AddCleanup(new(*byte), retune, struct{}{})
}
