package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// interruptingReader stands for a user who presses Ctrl-C at a prompt.
type interruptingReader struct {
	interrupt func()
	finished  <-chan struct{}
}

func (r interruptingReader) Read([]byte) (int, error) {
	r.interrupt()
	<-r.finished
	return 0, io.EOF
}

func TestInterruptAtPromptWritesNothing(t *testing.T) {
	dir := t.TempDir()
	if err := unpackProject(checkoutDir(t), dir); err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stderr strings.Builder
	p := process{stdin: interruptingReader{interrupt, t.Context().Done()}, stdout: io.Discard, stderr: &stderr, getenv: os.Getenv, dir: dir}

	if code := p.run(ctx, []string{"apply", "--interactive", "--no-cache"}); code != exitFailure || !strings.Contains(stderr.String(), "interrupted") {
		t.Errorf("exit status %d, with:\n%s", code, stderr.String())
	}
	if text, err := os.ReadFile(filepath.Join(dir, "poll", "poll.go")); err != nil || !strings.Contains(string(text), "time.Sleep") {
		t.Errorf("poll.go was written (%v):\n%s", err, text)
	}
}

func TestProgressShowsOnlyOnLongRunsAndLeavesNoTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		run := func(length time.Duration) string {
			bar := startProgress(&screen)
			bar.checked("example.com/app")
			time.Sleep(length)
			bar.stop()
			time.Sleep(time.Minute)
			return screen.String()
		}
		if got := run(progressDelay / 2); got != "" {
			t.Errorf("a short run printed %q", got)
		}
		if got, want := run(progressDelay+progressPeriod/2), eraseLine+"fixlife: packages checked: 1 (1s)"+eraseLine; got != want {
			t.Errorf("a long run printed %q, want %q", got, want)
		}
	})
}
