package world

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing/synctest"
	"time"
)

// lasting returns what is held or blocked at each of several moments, so not just for a part of some loop's pass.
func (w *World) lasting(p Program) []string {
	states := w.state(p)
	for range 7 {
		time.Sleep(1370 * time.Millisecond)
		now := w.state(p)
		states = slices.DeleteFunc(states, func(state string) bool { return !slices.Contains(now, state) })
	}
	return states
}

func (w *World) state(p Program) (states []string) {
	synctest.Wait()
	for _, lock := range p.Held() {
		states = append(states, "held: "+lock)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, held := range w.claims {
		if held {
			states = append(states, "held: the claim on "+key)
		}
	}
	return append(states, blocked()...)
}

var (
	waitReason = regexp.MustCompile(`^goroutine \d+ \[(chan \w+|select|sync\.[\w.]+)`)
	// ownFunction leaves out the numbers of closures, which a fix may change.
	ownFunction = regexp.MustCompile(`(?m)^example\.com/fixture/(?:before|after)/\w+\.((?:\(\*\w+\)\.)?\w+)`)
	watcher     = regexp.MustCompile(`(?m)^k8s\.io/apimachinery/pkg/watch\.(\S+)\(`)
)

// blocked names each waiting goroutine by the program's innermost function on its stack.
func blocked() (states []string) {
	dump := make([]byte, 1<<20)
	for stack := range strings.SplitSeq(string(dump[:runtime.Stack(dump, true)]), "\n\n") {
		reason, function := waitReason.FindStringSubmatch(stack), ownFunction.FindStringSubmatch(stack)
		if function == nil {
			function = watcher.FindStringSubmatch(stack)
		}
		if reason != nil && function != nil {
			states = append(states, "blocked in "+function[1])
		}
	}
	return states
}
