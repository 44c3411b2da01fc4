package golist

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/load/layout"
)

// goSettings names the part of "go env" that decides what a build contains.
var goSettings = []string{
	"GOVERSION", "GOROOT", "GOMODCACHE", "GOFLAGS", "GOOS", "GOARCH", "CGO_ENABLED", "GOEXPERIMENT", "GOFIPS140",
	"GO386", "GOAMD64", "GOARM", "GOARM64", "GOMIPS", "GOMIPS64", "GOPPC64", "GORISCV64", "GOWASM",
}

// Env holds the go command's values for goSettings.
type Env map[string]string

// Flag returns the value that GOFLAGS gives a flag, or "".
func (e Env) Flag(name string) (value string) {
	for field := range strings.FieldsSeq(e["GOFLAGS"]) {
		if rest, ok := strings.CutPrefix(strings.TrimLeft(strings.Trim(field, `'"`), "-"), name+"="); ok {
			value = rest
		}
	}
	return value
}

// Tags returns the build tags in GOFLAGS together with some more.
func (e Env) Tags(more []string) []string {
	return append(strings.FieldsFunc(e.Flag("tags"), func(r rune) bool { return r == ',' }), more...)
}

// RequireGo fails unless the go command is on PATH.
func RequireGo() error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("the go command is not on PATH; fixlife needs it to find packages, so install Go or add it to PATH")
	}
	return nil
}

// goEnvironment is what the go command runs with, in dir and under a go.work file or none.
func goEnvironment(dir, workFile string) []string {
	return append(os.Environ(), "GOWORK="+cmp.Or(workFile, "off"), "GO111MODULE=on", "GOPACKAGESDRIVER=off", "PWD="+dir)
}

// NewerToolchain returns the newest Go release that the go command selects for the arguments, if their
// go.mod or go.work asks for one that this binary cannot read. It leaves it to layout.Resolve
// and ReadEnv to report errors.
func NewerToolchain(ctx context.Context, dir string, args []string) (newest string) {
	tooNew := func(release string) bool { return checkToolchain(release, runtime.Version()) != nil }
	targets, _ := layout.Resolve(dir, args)
	for _, t := range targets {
		if !slices.ContainsFunc(t.Toolchains(), tooNew) {
			continue
		}
		env, _ := ReadEnv(ctx, t)
		if release, _, _ := strings.Cut(env["GOVERSION"], " "); tooNew(release) && version.Compare(release, newest) > 0 {
			newest = release
		}
	}
	return newest
}

// ReadEnv returns the settings together with the error if the Go release is too new.
func ReadEnv(ctx context.Context, t *layout.Target) (Env, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", append([]string{"env", "-json"}, goSettings...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = t.Root, goEnvironment(t.Root, t.WorkFile), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go env failed (%w): %s", err, strings.TrimSpace(stderr.String()))
	}
	var env Env
	if err := json.Unmarshal(out, &env); err != nil {
		return nil, fmt.Errorf("go env printed something unexpected: %w", err)
	}
	return env, checkToolchain(env["GOVERSION"], runtime.Version())
}

// checkToolchain fails when the standard library is newer than this binary's type checker.
func checkToolchain(installed, builtWith string) error {
	language := func(v string) string {
		v, _, _ = strings.Cut(strings.TrimPrefix(v, "devel "), " ")
		return version.Lang(v)
	}
	theirs, ours := language(installed), language(builtWith)
	if ours != "" && version.Compare(theirs, ours) > 0 {
		return fmt.Errorf("this fixlife was built with %s and cannot read %s code; rebuild it with %s",
			ours, theirs, theirs)
	}
	return nil
}
