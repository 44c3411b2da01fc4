package load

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
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// goEnv is the part of "go env" that decides what a build contains.
type goEnv struct {
	Version    string `json:"GOVERSION"`
	Root       string `json:"GOROOT"`
	ModCache   string `json:"GOMODCACHE"`
	OS         string `json:"GOOS"`
	Arch       string `json:"GOARCH"`
	Flags      string `json:"GOFLAGS"`
	Cgo        string `json:"CGO_ENABLED"`
	Experiment string `json:"GOEXPERIMENT"`
}

// RequireGo fails unless the go command is on PATH.
func RequireGo() error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("the go command is not on PATH; fixlife needs it to find packages, so install Go or add it to PATH")
	}
	return nil
}

// environment is what the go command runs with for this target.
func (t *Target) environment() []string {
	work := t.workFile
	if work == "" {
		work = "off"
	}
	return append(os.Environ(), "GOWORK="+work, "GO111MODULE=on", "GOPACKAGESDRIVER=off", "PWD="+t.Root)
}

func (t *Target) readGoEnv(ctx context.Context) (goEnv, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", "env", "-json", "GOVERSION", "GOROOT", "GOMODCACHE", "GOOS", "GOARCH", "GOFLAGS", "CGO_ENABLED", "GOEXPERIMENT")
	cmd.Dir, cmd.Env, cmd.Stderr = t.Root, t.environment(), &stderr
	out, err := cmd.Output()
	if err != nil {
		return goEnv{}, fmt.Errorf("go env failed (%w): %s", err, strings.TrimSpace(stderr.String()))
	}
	var env goEnv
	if err := json.Unmarshal(out, &env); err != nil {
		return goEnv{}, fmt.Errorf("go env printed something unexpected: %w", err)
	}
	return env, checkToolchain(env.Version, runtime.Version())
}

// checkToolchain fails when the standard library is newer than this binary's type checker.
func checkToolchain(installed, builtWith string) error {
	language := func(v string) string {
		v, _, _ = strings.Cut(strings.TrimPrefix(v, "devel "), " ")
		return version.Lang(v)
	}
	theirs, ours := language(installed), language(builtWith)
	if ours != "" && version.Compare(theirs, ours) > 0 {
		return fmt.Errorf("this fixlife was built with %s and cannot read %s code; rebuild it with %s", ours, theirs, theirs)
	}
	return nil
}

// buildFlags overrides -mod=mod in GOFLAGS, under which go list would edit go.mod.
func (t *Target) buildFlags(env goEnv, tags []string) []string {
	var flags []string
	if len(tags) > 0 {
		flags = append(flags, "-tags="+strings.Join(tags, ","))
	}
	if strings.Contains(env.Flags, "-mod=mod") {
		mode := "readonly"
		if _, err := os.Stat(filepath.Join(t.Root, "vendor", "modules.txt")); err == nil {
			mode = "vendor"
		}
		flags = append(flags, "-mod="+mode)
	}
	return flags
}

// whyListFails recovers the go command's complaint, which go/packages can drop.
func whyListFails(ctx context.Context, t *Target, flags, patterns []string) error {
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{"list", "-e", "-deps", "-f={{if false}}{{end}}"}, flags, patterns)...)
	cmd.Dir, cmd.Env = t.Root, t.environment()
	out, _ := cmd.CombinedOutput()
	return errors.New(cmp.Or(strings.TrimSpace(string(out)), "go list found nothing"))
}
