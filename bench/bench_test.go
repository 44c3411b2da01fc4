package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/go/packages"
)

// actVariable makes the test binary act as a measured tool: one that fails, or one with findings.
const actVariable = "BENCH_TEST_ACT"

func TestMain(m *testing.M) {
	switch os.Getenv(actVariable) {
	case "":
		os.Exit(m.Run())
	case "fail":
		_, _ = os.Stderr.WriteString("the tool's complaint")
		os.Exit(2)
	default:
		// Like a tool with findings, it fills its cache and exits 1.
		text, _ := os.ReadFile("a.go")
		_ = os.MkdirAll(os.Getenv("FIXLIFE_CACHE"), 0o700)
		_ = os.WriteFile(filepath.Join(os.Getenv("FIXLIFE_CACHE"), "seen"), text, 0o600)
		os.Exit(1)
	}
}

func actingSession(t *testing.T, act string) session {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	s := session{
		tool: allTools(self, self)[0], module: t.TempDir(), caches: filepath.Join(t.TempDir(), "caches"),
		edit: "a.go", env: []string{actVariable + "=" + act},
	}
	if err := os.WriteFile(filepath.Join(s.module, "a.go"), []byte("package a\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestHookCaseEditsTheFileAndRestoresIt(t *testing.T) {
	s := actingSession(t, "find")
	if _, err := s.measure("warm"); err == nil {
		t.Error("the warm case ran with no caches")
	}
	for _, name := range []string{"cold", "warm", "hook"} {
		if r, err := s.measure(name); err != nil || r.scenario != name || r.wall <= 0 {
			t.Fatalf("%s: %+v, %v", name, r, err)
		}
	}
	if seen, _ := os.ReadFile(filepath.Join(s.caches, "fixlife", "seen")); !strings.Contains(string(seen), "const _") {
		t.Errorf("the tool saw %q", seen)
	}
	if text, _ := os.ReadFile(filepath.Join(s.module, "a.go")); string(text) != "package a\n" {
		t.Errorf("the file is left as %q", text)
	}
}

func TestFailedToolGivesNoFigure(t *testing.T) {
	if _, err := actingSession(t, "fail").measure("cold"); err == nil || !strings.Contains(err.Error(), "the tool's complaint") {
		t.Errorf("got %v", err)
	}
}

func TestTableComparesWithFixlifeInTheSameCase(t *testing.T) {
	got := table([]result{
		{"fixlife", "cold", 2 * time.Second, time.Second, 100 << 20},
		{"fixlife", "warm", time.Second, time.Second, 0},
		{"vet", "cold", 9 * time.Second, 3 * time.Second, 50 << 20},
		{"vet", "warm", time.Second, 2 * time.Second, 0},
	})
	for _, row := range []string{"| vet | cold | 9.00 | 3.00 | 50 | 4.5 / 3.0 / 0.5 |", "| vet | warm | 1.00 | 2.00 | 0 | 1.0 / 2.0 / - |"} {
		if !strings.Contains(got, row) {
			t.Errorf("no row %s in\n%s", row, got)
		}
	}
}

func TestGeneratedModulesTypeCheck(t *testing.T) {
	for _, shape := range shapes {
		dir := t.TempDir()
		if err := shape.write(dir, 2); err != nil {
			t.Fatal(err)
		}
		roots, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax, Dir: dir}, "./...")
		if err != nil || len(roots) == 0 || packages.PrintErrors(roots) > 0 {
			t.Errorf("%s does not load: %v", shape.name, err)
		}
	}
}

func TestEachToolGetsOneFigure(t *testing.T) {
	first, second := actingSession(t, "fail"), actingSession(t, "fail")
	first.tool.name, second.tool.name = "first", "second"
	if _, err := measureInTurn([]session{first, second}, "cold", 1); err == nil || !strings.Contains(err.Error(), "first, cold") {
		t.Errorf("a failing tool gives %v", err)
	}
	first.tool.command, second.tool.command = []string{"go", "version"}, []string{"go", "version"}
	medians, err := measureInTurn([]session{first, second}, "cold", 3)
	if err != nil || len(medians) != 2 || medians[0].tool != "first" || medians[1].tool != "second" {
		t.Errorf("got %+v, %v", medians, err)
	}
}
