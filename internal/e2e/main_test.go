// Package e2e tests fixlife as a whole: on the demo, against a real API server,
// over mutated fixtures and awkward files, and under faults. docs/guarantees.md
// says which test stands for which guarantee.
package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// scratch holds what several tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "fixlife-e2e-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	for name, value := range map[string]string{"FIXLIFE_CACHE": filepath.Join(scratch, "cache"), "GOWORK": "off"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

var buildFixlife = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(scratch, "fixlife.exe")
	return binary, runIn("../..", "go", "build", "-buildvcs=false", "-o", binary, "./cmd/fixlife")
})

// runIn is for shared set-up, which no one test's context may end.
func runIn(dir, name string, args ...string) error {
	cmd := exec.CommandContext(context.Background(), name, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, out)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// need returns the path of a program. Without it a test is skipped, except in CI.
func need(t *testing.T, program, advice string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("%s is not on PATH, and CI may not skip this test; %s", program, advice)
	}
	if err != nil {
		t.Skipf("%s is not on PATH; %s", program, advice)
	}
	return path
}

// A process is a run of the fixlife command.
type process struct {
	*exec.Cmd

	stdout, stderr bytes.Buffer
}

func fixlife(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	binary, err := buildFixlife()
	must(t, err)
	p := &process{Cmd: exec.CommandContext(t.Context(), binary, args...)}
	p.Dir, p.Stdout, p.Stderr = dir, &p.stdout, &p.stderr
	return p
}

// limited runs the process after a shell's ulimit commands.
func (p *process) limited(ulimits string) *process {
	p.Path, p.Args = "/bin/sh", append([]string{"sh", "-c", ulimits + ` && exec "$@"`, "sh"}, p.Args...)
	return p
}

// finish runs the process, or waits for it if it has started, and returns its exit code.
func (p *process) finish(t *testing.T) int {
	t.Helper()
	if p.Process == nil {
		must(t, p.Start())
	}
	if err := p.Wait(); !errors.As(err, new(*exec.ExitError)) {
		must(t, err)
	}
	return p.ProcessState.ExitCode()
}

// want checks the exit code, and that the output says each of the parts.
func (p *process) want(t *testing.T, code int, parts ...string) *process {
	t.Helper()
	got := p.finish(t)
	if got != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(p.output(), part) }) {
		t.Fatalf("fixlife exited with %d, want %d and %q:\n%.4000s", got, code, parts, p.output())
	}
	return p
}

func (p *process) output() string { return p.stderr.String() + p.stdout.String() }

// A tree maps the names of files, with slashes, to their text.
type tree map[string]string

func (tr tree) with(name, text string) tree {
	changed := maps.Clone(tr)
	changed[name] = text
	return changed
}

func (tr tree) unpack(t *testing.T) (dir string) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	tr.writeTo(t, dir)
	return dir
}

func (tr tree) writeTo(t *testing.T, dir string) {
	t.Helper()
	for name, text := range tr {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}

func readTree(t *testing.T, dir string) tree {
	t.Helper()
	tr := tree{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		tr[name] = string(text)
		return err
	}))
	return tr
}

// wantTree checks every file under dir, so it also notices litter.
func wantTree(t *testing.T, dir string, want tree) {
	t.Helper()
	got := readTree(t, dir)
	for _, name := range slices.Sorted(maps.Keys(got)) {
		if text, ok := want[name]; !ok || got[name] != text {
			t.Fatalf("%s is\n%.3000q\nwant\n%.3000q", name, got[name], text)
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d files are left of %d", len(got), len(want))
	}
}

// gitApply returns the tree with a diff applied by git.
func gitApply(t *testing.T, original tree, diff string) tree {
	t.Helper()
	dir := original.unpack(t)
	cmd := exec.CommandContext(t.Context(), need(t, "git", "install git"), "-c", "core.autocrlf=false", "apply", "--allow-empty", "--whitespace=nowarn")
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(diff)
	cmd.Env = append(os.Environ(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("git apply: %v\n%s", err, out)
	}
	return readTree(t, dir)
}
