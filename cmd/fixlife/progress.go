package main

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// progressDelay keeps short runs quiet.
	progressDelay  = time.Second
	progressPeriod = 200 * time.Millisecond
	eraseLine      = "\r\x1b[K"
)

// A progress keeps one line of a terminal up to date during a long run.
type progress struct {
	out   io.Writer
	start time.Time

	mu             sync.Mutex
	timer          *time.Timer
	packages       int
	shown, stopped bool
}

func (p process) newProgress() *progress {
	if !isTerminal(p.stderr) || !p.understandsEscapes() {
		return &progress{stopped: true}
	}
	return startProgress(p.stderr)
}

func startProgress(out io.Writer) *progress {
	p := &progress{out: out, start: time.Now()}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(progressDelay, p.draw)
	return p
}

func (p *progress) checked(string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.packages++
}

func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return
	}
	doing := "listing packages"
	if p.packages > 0 {
		doing = fmt.Sprintf("packages checked: %d", p.packages)
	}
	fmt.Fprintf(p.out, "%sfixlife: %s (%s)", eraseLine, doing, time.Since(p.start).Truncate(time.Second))
	p.shown = true
	p.timer.Reset(progressPeriod)
}

// stop erases the line for good. It may be called more than once.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprint(p.out, eraseLine)
	}
	p.shown, p.stopped = false, true
}
