package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

func readArchive(t *testing.T, name string) tree {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", name))
	must(t, err)
	tr := tree{}
	for _, f := range archive.Files {
		tr[f.Name] = string(f.Data)
	}
	return tr
}

// buildLeaky returns a function that runs the program in dir, and gives what it printed.
func buildLeaky(t *testing.T, dir string) func(args ...string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "leaky")
	build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-o", binary, ".")
	if build.Dir = dir; strings.HasPrefix(runtime.Version(), "go1.26") {
		build.Env = append(os.Environ(), "GOEXPERIMENT=goroutineleakprofile")
	}
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), binary, args...)
		cmd.Env = append(os.Environ(), "GOTRACEBACK=all")
		run := cmd.CombinedOutput
		if args[0] == "count" || args[len(args)-1] == "0" {
			run = cmd.Output
		}
		// A crash is one of the ways to dump.
		out, _ := run()
		return string(out)
	}
}

func TestFromAProfileToAPatch(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no SIGQUIT")
	}
	t.Parallel()
	source := readArchive(t, "leaky.txtar")
	run := buildLeaky(t, source.unpack(t))
	if count := run("count"); count != "1268" {
		t.Fatalf("the program has %s goroutines", count)
	}
	// The source has moved on since the binary was built.
	source = source.with("work/work.go", "// Package work\n// has\n// gained\n// a comment.\n"+source["work/work.go"])
	stamped := func(log string) string {
		return strings.ReplaceAll("\n"+log, "\n", "\r\n2026-01-02T03:04:05Z app[7]: ")
	}
	const all = "[{newStore 1200} {Probe.Await 40} {Fetch 20}] [{Feed 7}]"
	// The runtime can prove only that a goroutine which is blocked has leaked, and not one that waits for a timer.
	const blocked = "[{Fetch 20}] [{Feed 7}]"
	for _, c := range []struct{ name, dump, want, left string }{
		{"protobuf", run("goroutine", "0"), all, "8"},
		{"debug=1", run("goroutine", "1"), all, "8"},
		{"debug=2", run("goroutine", "2"), all, "8"},
		{"SIGQUIT", run("sigquit"), all, "8"},
		{"panic", run("panic"), all, "8"},
		{"goleak", run("goleak"), all, "8"},
		{"debug=1 in a log", stamped(run("goroutine", "1")), all, "8"},
		{"two dumps in a log", stamped(strings.Repeat(run("sigquit"), 2)), all, "8"},
		{"leaks", run("goroutineleak", "0"), blocked, "1248"},
		{"leaks with debug=1", run("goroutineleak", "1"), blocked, "1248"},
		{"leaks with debug=2", run("goroutineleak", "2"), blocked, "1248"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := source.unpack(t)
			apply := fixlife(t, dir, "apply", "--profile", "-", "--format", "json")
			apply.Stdin = strings.NewReader(c.dump)
			var report struct {
				Findings, Unexplained []struct {
					Function   string
					Goroutines int
				}
			}
			must(t, json.Unmarshal(apply.want(t, 0).stdout.Bytes(), &report))
			if got := fmt.Sprint(report.Findings, report.Unexplained); got != c.want {
				t.Fatalf("got %s, want %s", got, c.want)
			}
			if left := buildLeaky(t, dir)("count"); left != c.left {
				t.Errorf("%s goroutines are left, want %s", left, c.left)
			}
			fixlife(t, dir, "check").want(t, 1, "newIndex")
		})
	}

	dir := source.with("dump.txt", run("sigquit")).unpack(t)
	fixlife(t, dir, "check", "--profile", "dump.txt").want(t, 1, "1,200 goroutines wait here", "unexplained: 7 goroutines wait here in Feed")
	fixlife(t, dir, "check", "--profile", "main.go").want(t, 2, "it holds no goroutine stacks")
	fixlife(t, dir, "check", "--profile", "http://localhost/debug/pprof/goroutine").want(t, 2, "opens no connection")
	other := tree{"go.mod": "module example.com/other\n", "main.go": "package main\n\nfunc main() {}\n", "dump.txt": run("goroutine", "1")}
	fixlife(t, other.unpack(t), "check", "--profile", "dump.txt").want(t, 2, "another program's")
}
