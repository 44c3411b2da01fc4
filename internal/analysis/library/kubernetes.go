package library

import (
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// IsWatcher reports whether t has the methods of Kubernetes' watch.Interface.
func IsWatcher(t types.Type) bool {
	results := index.Method(t, "ResultChan")
	if results == nil || results.Signature().Results().Len() != 1 || index.Method(t, "Stop") == nil {
		return false
	}
	events, ok := results.Signature().Results().At(0).Type().Underlying().(*types.Chan)
	return ok && index.IsNamed(events.Elem(), WatchPackage+".Event")
}

// IsWorkQueue reports whether t has the methods of client-go's work queue.
func IsWorkQueue(t types.Type) bool {
	return index.Method(t, "Get") != nil && index.Method(t, "Done") != nil && index.Method(t, "ShuttingDown") != nil
}
