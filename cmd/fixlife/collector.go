package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// heapAllowance is how large the heap may grow whatever is in use.
	heapAllowance = 445 << 20
	// Once that is too little, it may grow between collections by growthPercent of what is in use beyond growthBase.
	growthPercent = 60
	growthBase    = 200 << 20
	// mostGrowthPercent lets the smallest heap reach 380 MiB. The first collection
	// starts late, as the runtime has no rate to go by, and would overshoot the allowance.
	mostGrowthPercent = 9_500
	// smallestHeap is the size to which the runtime applies the percentage when less is in use.
	smallestHeap = 4 << 20
	// retunePeriod is short beside the time between collections. A finalizer would be
	// too late, as it waits for the sweep, which a busy process leaves to the last.
	retunePeriod = 25 * time.Millisecond
)

// tuneCollector sets the process's garbage collector for loading, unless the user has set it.
// Most of what a load allocates stays in use, so early collections cost time and free little,
// and late ones set the peak.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		retune(0)
	}
}

func retune(current int) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), smallestHeap)
	room := max(heapAllowance-live, (live-growthBase)*growthPercent/100)
	percent := int(min(room*100/live, mostGrowthPercent))
	if percent != current {
		debug.SetGCPercent(percent)
	}
	time.AfterFunc(retunePeriod, func() { retune(percent) })
}
