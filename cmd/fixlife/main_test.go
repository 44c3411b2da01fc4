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

func TestInterruptSparesTheModuleInHandAndReportsTheOneWritten(t *testing.T) {
	dir := t.TempDir()
	for _, module := range []string{"a", "b"} {
		if err := unpackProject(checkoutDir(t), filepath.Join(dir, module)); err != nil {
			t.Fatal(err)
		}
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stderr strings.Builder
	answers := io.MultiReader(strings.NewReader("y\n"), interruptingReader{interrupt, t.Context().Done()})
	p := process{stdin: answers, stdout: io.Discard, stderr: &stderr, getenv: os.Getenv, dir: dir}

	code := p.run(ctx, []string{"apply", "--interactive", "--no-cache"})
	if log := stderr.String(); code != exitFailure || !strings.Contains(log, "interrupted") || !strings.Contains(log, "Changed 1 file.") {
		t.Errorf("exit status %d, with:\n%s", code, log)
	}
	for module, wantFixed := range map[string]bool{"a": true, "b": false} {
		text, err := os.ReadFile(filepath.Join(dir, module, "poll", "poll.go"))
		if err != nil || strings.Contains(string(text), "ctx.Done()") != wantFixed {
			t.Errorf("module %s (%v):\n%s", module, err, text)
		}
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
