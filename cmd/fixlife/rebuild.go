package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/fixlife/fixlife/internal/load/golist"
)

// sourceDir returns the checkout from which fixlife may rebuild itself, or "".
func (p process) sourceDir(self string) string {
	if dir := p.getenv("FIXLIFE_SOURCE"); dir != "" || p.getenv("PRE_COMMIT") == "" {
		return dir
	}
	// pre-commit installs a hook in ENVIRONMENT/bin inside its clone.
	clone := filepath.Dir(filepath.Dir(filepath.Dir(self)))
	if _, err := os.Stat(filepath.Join(clone, "cmd", "fixlife", "main.go")); err != nil {
		return ""
	}
	return clone
}

// rebuiltFor returns a fixlife that can read modules whose Go is too new for this one, and builds it on first use.
// It returns "" if none is needed, or the source is not at hand.
func (p process) rebuiltFor(ctx context.Context, dir string, args []string) (string, error) {
	self, err := os.Executable()
	source := p.sourceDir(self)
	if err != nil || dir == "" || source == "" || p.getenv(rebuiltVariable) != "" {
		return "", nil
	}
	toolchain := golist.NewerToolchain(ctx, dir, args)
	if toolchain == "" {
		return "", nil
	}
	binary := filepath.Join(filepath.Dir(self), toolchain, filepath.Base(self))
	if isFresh(binary, self) {
		return binary, nil
	}
	p.warn("this code needs " + toolchain + ", so fixlife is being built again with that")
	build := exec.CommandContext(ctx, "go", "build", "-C", source, "-buildvcs=false",
		"-trimpath", "-o", binary, "./cmd/fixlife")
	build.Env = append(os.Environ(), "GOTOOLCHAIN="+toolchain, "GOWORK=off", "GOFLAGS=-mod=readonly", "GOOS=", "GOARCH=")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build fixlife in %s with %s (%w); install one that was built with it:\n%s",
			source, toolchain, err, out)
	}
	return binary, nil
}

// isFresh reports whether binary was built since self was.
func isFresh(binary, self string) bool {
	built, err := os.Stat(binary)
	original, selfErr := os.Stat(self)
	return err == nil && selfErr == nil && built.ModTime().After(original.ModTime())
}

// rebuiltVariable keeps a rebuilt fixlife from rebuilding itself.
const rebuiltVariable = "FIXLIFE_REBUILT"

// handOver lets another binary carry out this command line.
func (p process) handOver(ctx context.Context, binary string) error {
	cmd := exec.CommandContext(ctx, binary, p.args...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), rebuiltVariable+"=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = p.stdin, p.stdout, p.stderr
	// Ctrl-C reaches it by itself, and a second SIGINT would kill it in the middle of a write.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGHUP) }
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exitError(exit.ExitCode())
	}
	return err
}
