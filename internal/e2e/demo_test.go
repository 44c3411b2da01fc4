package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const demoDir = "../../testdata/demo"

// demoTests holds the demo's test binary, built before and after the fix.
type demoTests struct{ before, after string }

var buildDemo = sync.OnceValues(func() (demoTests, error) {
	dir := filepath.Join(scratch, "demo")
	built := demoTests{dir + "-before.exe", dir + "-after.exe"}
	binary, err := buildFixlife()
	compile := func(out string) error {
		return runIn(dir, "go", "test", "-c", "-race", "-vet=off", "-ldflags=-w", "-o", out)
	}
	for _, step := range []func() error{
		func() error { return err },
		func() error { return os.CopyFS(dir, os.DirFS(demoDir)) },
		func() error { return os.CopyFS(dir, os.DirFS("testdata/cluster")) },
		func() error { return compile(built.before) },
		func() error { return runIn(dir, binary, "apply") },
		func() error { return runIn(dir, binary, "check") },
		func() error { return compile(built.after) },
	} {
		if err := step(); err != nil {
			return built, err
		}
	}
	return built, nil
})

func builtDemo(t *testing.T) demoTests {
	t.Helper()
	if testing.Short() {
		t.Skip("compiles client-go")
	}
	built, err := buildDemo()
	must(t, err)
	return built
}

// runDemoTest gives one of the demo's tests a process of its own.
func runDemoTest(t *testing.T, binary, test string, env ...string) (output string, passed bool) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, "-test.v", "-test.timeout=3m", "-test.run=^"+test+"$")
	cmd.Env = append(append(os.Environ(), "GORACE=atexit_sleep_ms=0"), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil && strings.Contains(string(out), "--- PASS: "+test)
}

// wantMended checks that a test fails with the symptom before the fix, and passes after it.
func (d demoTests) wantMended(t *testing.T, test, symptom string, env ...string) {
	t.Helper()
	out, passed := runDemoTest(t, d.before, test, env...)
	if passed || !strings.Contains(out, symptom) {
		t.Errorf("before the fix, want a failure that says %q", symptom)
	}
	t.Logf("before the fix:\n%s", out)
	if out, passed = runDemoTest(t, d.after, test, env...); !passed {
		t.Error("fails after the fix")
	}
	t.Logf("after the fix:\n%s", out)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	demo := builtDemo(t)
	for test, symptom := range map[string]string{
		"TestWatchEndsWithRun":                 "the watch outlived the controller",
		"TestNoGoroutineOutlivesRun":           "a goroutine outlived the controller",
		"TestStartsWhileReportsAreUnavailable": "the process exited",
		"TestFailedLookupIsTriedAgain":         "the error was replayed",
	} {
		t.Run(test, func(t *testing.T) {
			t.Parallel()
			demo.wantMended(t, test, symptom)
		})
	}
}
