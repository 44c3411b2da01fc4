// Fixlife finds lifecycle bugs in Kubernetes controllers and other Go daemons,
// and rewrites them. Run "fixlife --help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/fixlife/fixlife/internal/report"
)

// The exit codes.
const (
	exitClean    = 0
	exitFindings = 1
	exitFailure  = 2
)

// A process is all that a run takes from its surroundings.
type process struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string
	// dir is the working directory, and may be relative.
	dir string
	// args is the command line, once run has it.
	args []string
}

// An exitError ends a run that has already said all it has to say.
type exitError int

func (s exitError) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	// A server runs for days, so it is better off small than quick to start.
	if len(os.Args) < 2 || os.Args[1] != lspName {
		tuneCollector()
	}
	os.Exit(runProcess())
}

func runProcess() int {
	p := process{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv, dir: "."}
	if calledByVet(os.Args[1:]) {
		return p.runAsVetTool(os.Args[1:])
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal kills at once.
	context.AfterFunc(ctx, stop)
	// A closing terminal may send SIGHUP more than once, so it never kills. Under nohup it stays ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		var release context.CancelFunc
		ctx, release = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer release()
	}
	// With SIGPIPE caught, a closed stdout is a write error and not sudden death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return p.run(ctx, os.Args[1:])
}

// run carries out one command line and returns its exit code.
func (p process) run(ctx context.Context, args []string) int {
	p.args = args
	app := p.newApp()
	args, err := arrange(app.Commands, args)
	if err == nil {
		err = app.RunContext(ctx, append([]string{app.Name}, args...))
	}
	if status, ok := errors.AsType[exitError](err); ok {
		return int(status)
	}
	if err == nil {
		return exitClean
	}
	// A reader that has had enough, as in "fixlife check | head", needs no message.
	if !errors.Is(err, syscall.EPIPE) {
		p.warn(err.Error())
	}
	return exitFailure
}

// warn prints a message on stderr. If that fails, there is nowhere left to say so.
func (p process) warn(message string) {
	_, _ = fmt.Fprintf(p.stderr, "fixlife: %s\n", report.Printable(message))
}
