package propertytest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fixlife/fixlife/internal/ruletest"
)

// A pair is a program before and after a fix.
type pair struct {
	name          string
	before, after []byte
}

// link builds one binary that can run either version of each program, and returns its path.
func link(t *testing.T, s shape, pairs []pair) string {
	versions := map[string][]byte{}
	for _, p := range pairs {
		versions["before/"+p.name], versions["after/"+p.name] = p.before, p.after
	}
	files := map[string][]byte{}
	var imports, table string
	for i, name := range slices.Sorted(maps.Keys(versions)) {
		files[name+"/"+programFile] = versions[name]
		for _, file := range []string{"driver.go", "held.go"} {
			files[name+"/"+file] = s.render(t, file, nil)
		}
		imports += fmt.Sprintf("import p%d %q\n", i, "example.com/fixture/"+name)
		table += fmt.Sprintf("%q: p%d.Program,\n", name, i)
	}
	files["main_test.go"] = fmt.Appendf(nil, `package main
		import "testing"
		import "example.com/fixture/world"
		%s
		func TestProgram(t *testing.T) { world.Run(t, map[string]world.Program{%s}) }`, imports, table)
	dir := ruletest.Unpack(t, []*ruletest.Case{{Module: s.module, Files: files}})
	must(t, os.CopyFS(filepath.Join(dir, "world"), os.DirFS(filepath.Join("testdata", "world"))))

	binary := filepath.Join(dir, "programs.exe")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-o", binary, ".")
	// Without cgo the runtime notices a deadlock on a mutex, so no run needs a timeout.
	build.Dir, build.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the programs: %v\n%s", err, out)
	}
	return binary
}

// A scenario says when a program's calls fail and when its context ends, in virtual time.
type scenario struct {
	failFrom, failUntil, cancel time.Duration
}

func (s scenario) String() string {
	if s.failUntil == 0 {
		return fmt.Sprintf("cancelled at %v", s.cancel)
	}
	return fmt.Sprintf("failing from %v to %v and cancelled at %v", s.failFrom, s.failUntil, s.cancel)
}

// An outcome is what one run of a program showed.
type outcome struct {
	events []event
	// left lists what stayed held or blocked, long after the cancellation.
	left []string
	// crash is set if the program panicked, exited, deadlocked or spun.
	crash string
}

type event struct {
	at   time.Duration
	text string
}

func execute(t *testing.T, binary, program string, s scenario) (o outcome) {
	cmd := exec.CommandContext(t.Context(), binary, "-program", program,
		"-fail-from", s.failFrom.String(), "-fail-until", s.failUntil.String(), "-cancel", s.cancel.String())
	var stderr bytes.Buffer
	cmd.Stderr, cmd.Env = &stderr, append(os.Environ(), "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1", "GOGC=off")
	out, err := cmd.Output()
	if errors.As(err, new(*exec.ExitError)) {
		first, _, _ := strings.Cut(stderr.String(), "\n")
		o.crash = fmt.Sprint(err, ": ", first)
	} else {
		must(t, err)
	}
	for line := range strings.Lines(string(out)) {
		switch kind, rest, _ := strings.Cut(strings.TrimSpace(line), " "); kind {
		case "event":
			at, text, _ := strings.Cut(rest, " ")
			e := event{text: text}
			e.at, err = time.ParseDuration(at)
			must(t, err)
			o.events = append(o.events, e)
		case "end":
			o.left = append(o.left, rest)
		}
	}
	return o
}
